//! What each operation does.

use gimli::Reader as _;

use super::cost;
use super::machine::{Item, Machine, underflow};
use super::number::{Class, Number, NumberType};
use crate::calls::Parameter;
use crate::dwarf::Entry;
use crate::producers::{Producer, gcc};
use crate::unwind::counted;
use crate::{
    AddressSpace, Die, Error, FileAddress, Location, Piece, Place, Reader, Result, dw, reader,
};

const DW_OP_LLVM_USER: dw::DwOp = dw::DwOp(0xe9);
const DW_OP_GNU_UNINIT: dw::DwOp = dw::DwOp(0xf0);
const DW_OP_GNU_VARIABLE_VALUE: dw::DwOp = dw::DwOp(0xfd);

/// The operand of `DW_OP_LLVM_user`.
mod user {
    pub const NOP: u64 = 1;
    pub const FORM_ASPACE_ADDRESS: u64 = 2;
    pub const PUSH_LANE: u64 = 3;
    pub const OFFSET: u64 = 4;
    pub const OFFSET_UCONST: u64 = 5;
    pub const BIT_OFFSET: u64 = 6;
    pub const CALL_FRAME_ENTRY_REG: u64 = 7;
    pub const UNDEFINED: u64 = 8;
    pub const ASPACE_BREGX: u64 = 9;
    pub const PIECE_END: u64 = 10;
    pub const EXTEND: u64 = 11;
    pub const SELECT_BIT_PIECE: u64 = 12;
}

/// The memory at as many low bits of `address` as `space` has.
fn in_space(space: AddressSpace, address: u64) -> Location {
    Location::memory(space, if space.is_flat() { address } else { address & 0xffff_ffff })
}

impl<'a> Machine<'a> {
    pub(super) fn step(&mut self, operation: dw::DwOp, code: &mut Reader) -> Result<()> {
        if let Some(number) = self.number_operation(operation, code)? {
            self.stack.push(Item::Number(number));
            return Ok(());
        }
        let top = self.stack.len();
        match operation {
            dw::DW_OP_nop | DW_OP_GNU_UNINIT => {}
            dw::DW_OP_dup => self.pick(0)?,
            dw::DW_OP_over => self.pick(1)?,
            dw::DW_OP_pick => self.pick(code.read_u8()?)?,
            dw::DW_OP_drop => drop(self.pop()?),
            dw::DW_OP_swap => {
                self.stack[top.checked_sub(2).ok_or_else(underflow)?..].rotate_right(1)
            }
            dw::DW_OP_rot => {
                self.stack[top.checked_sub(3).ok_or_else(underflow)?..].rotate_right(1)
            }
            dw::DwOp(byte @ 0x50..=0x6f) => self.push_place(Place::Register((byte - 0x50).into())),
            dw::DW_OP_regx => self.push_place(Place::Register(code.read_uleb128_u16()?)),
            dw::DW_OP_piece => self.add_piece(code.read_uleb128()?.saturating_mul(8), 0)?,
            dw::DW_OP_bit_piece => self.add_piece(code.read_uleb128()?, code.read_uleb128()?)?,
            dw::DW_OP_implicit_value => {
                let value = Location::value(counted(code)?.to_vec());
                self.spend(cost(&value.pieces))?;
                self.stack.push(Item::Location(value));
            }
            dw::DW_OP_stack_value => {
                let bytes = self.pop_number()?.bytes();
                self.push_place(Place::Value(bytes));
            }
            dw::DW_OP_implicit_pointer | dw::DW_OP_GNU_implicit_pointer => {
                let target = self.section_reference(code)?;
                self.push_place(Place::ImplicitPointer { target, offset: code.read_sleb128()? });
            }
            dw::DW_OP_push_object_address => {
                let object = self.evaluation.context.object.ok_or(Error::OptimizedOut)?;
                self.stack.push(Item::Location(object.clone()));
            }
            dw::DW_OP_call_frame_cfa => {
                self.stack.push(Item::Location(self.evaluation.frame()?.cfa_location()?));
            }
            dw::DW_OP_call2 => self.call(&self.unit_reference(code.read_u16()?.into())?)?,
            dw::DW_OP_call4 => self.call(&self.unit_reference(code.read_u32()?.into())?)?,
            dw::DW_OP_call_ref => self.call(&self.section_reference(code)?)?,
            DW_OP_LLVM_USER => self.heterogeneous(code.read_uleb128()?, code)?,
            // AMD's compilers gave these operations codes of their own before DW_OP_LLVM_user.
            dw::DwOp(byte @ 0xe1..=0xe8) => self.heterogeneous(u64::from(byte - 0xdf), code)?,
            dw::DwOp(byte @ 0xea..=0xec) => self.heterogeneous(u64::from(byte - 0xe0), code)?,
            _ => return Err(Error::dwarf(format!("operation {:#x} is not known", operation.0))),
        }
        Ok(())
    }

    /// Runs `operation` if it is one that pushes a number.
    fn number_operation(
        &mut self,
        operation: dw::DwOp,
        code: &mut Reader,
    ) -> Result<Option<Number>> {
        let word = Number::generic;
        Ok(Some(match operation {
            dw::DwOp(byte @ 0x30..=0x4f) => word((byte - 0x30).into()),
            dw::DW_OP_const1u => word(code.read_u8()?.into()),
            dw::DW_OP_const1s => word(code.read_i8()? as u64),
            dw::DW_OP_const2u => word(code.read_u16()?.into()),
            dw::DW_OP_const2s => word(code.read_i16()? as u64),
            dw::DW_OP_const4u => word(code.read_u32()?.into()),
            dw::DW_OP_const4s => word(code.read_i32()? as u64),
            dw::DW_OP_const8u | dw::DW_OP_const8s => word(code.read_u64()?),
            dw::DW_OP_constu => word(code.read_uleb128()?),
            dw::DW_OP_consts => word(code.read_sleb128()? as u64),
            dw::DW_OP_constx | dw::DW_OP_GNU_const_index => {
                let (constant, owner) = (self.indexed(code)?, self.evaluation.owner()?);
                let is_gcc = Producer::of(self.evaluation.unit()?) == Producer::Gcc;
                word(if is_gcc { gcc::tls_offset(constant, owner.module()) } else { constant })
            }
            dw::DW_OP_addr => self.address(code.read_u64()?, code)?,
            dw::DW_OP_addrx | dw::DW_OP_GNU_addr_index => {
                self.address(self.indexed(code)?, code)?
            }
            dw::DW_OP_form_tls_address | dw::DW_OP_GNU_push_tls_address => {
                let offset = self.pop_number()?.word();
                word(self.evaluation.context.view.tls_address(self.evaluation.module()?, offset)?)
            }
            dw::DwOp(byte @ 0x70..=0x8f) => word(self.based((byte - 0x70).into(), code)?),
            dw::DW_OP_bregx => word(self.based(code.read_uleb128_u16()?, code)?),
            dw::DW_OP_fbreg => {
                let offset = word(code.read_sleb128()? as u64);
                self.frame_base()?.binary(dw::DW_OP_plus, offset)?
            }
            dw::DW_OP_plus_uconst => {
                let offset = word(code.read_uleb128()?);
                self.pop_number()?.binary(dw::DW_OP_plus, offset)?
            }
            dw::DW_OP_abs | dw::DW_OP_neg | dw::DW_OP_not => self.pop_number()?.unary(operation)?,
            // DW_OP_and to DW_OP_xor.
            dw::DwOp(0x1a..=0x27) => {
                let right = self.pop_number()?;
                self.pop_number()?.binary(operation, right)?
            }
            // DW_OP_eq to DW_OP_ne.
            dw::DwOp(0x29..=0x2e) => {
                let right = self.pop_number()?;
                self.pop_number()?.compare(operation, right)?
            }
            dw::DW_OP_deref => self.dereference(8, NumberType::GENERIC)?,
            dw::DW_OP_deref_size => self.dereference(code.read_u8()?, NumberType::GENERIC)?,
            dw::DW_OP_deref_type | dw::DW_OP_GNU_deref_type => {
                self.dereference(code.read_u8()?, self.number_type(code)?)?
            }
            dw::DW_OP_xderef | dw::DW_OP_xderef_size | dw::DW_OP_xderef_type => {
                let size = if operation == dw::DW_OP_xderef { 8 } else { code.read_u8()? };
                let is_typed = operation == dw::DW_OP_xderef_type;
                let kind = if is_typed { self.number_type(code)? } else { NumberType::GENERIC };
                let address = self.pop_number()?.word();
                let space = AddressSpace(self.pop_number()?.word() as u32);
                self.load(Location::memory(space, address), size, kind)?
            }
            dw::DW_OP_const_type | dw::DW_OP_GNU_const_type => {
                let kind = self.number_type(code)?;
                let size = code.read_u8()?;
                self.load(Location::value(code.split(size.into())?.to_vec()), size, kind)?
            }
            dw::DW_OP_regval_type | dw::DW_OP_GNU_regval_type => {
                let register = Place::Register(code.read_uleb128_u16()?);
                let kind = self.number_type(code)?;
                self.load(register.into(), kind.size, kind)?
            }
            dw::DW_OP_convert | dw::DW_OP_GNU_convert => {
                let kind = self.number_type(code)?;
                self.pop_number()?.convert(kind)?
            }
            dw::DW_OP_reinterpret | dw::DW_OP_GNU_reinterpret => {
                let kind = self.number_type(code)?;
                Number::new(self.pop_number()?.bits, kind)
            }
            dw::DW_OP_entry_value | dw::DW_OP_GNU_entry_value => {
                self.entry_value(&counted(code)?)?
            }
            dw::DW_OP_GNU_parameter_ref => {
                let parameter = self.unit_reference(code.read_u32()?.into())?;
                self.passed(&Parameter::Declared(parameter), NumberType::GENERIC)?
            }
            DW_OP_GNU_VARIABLE_VALUE => {
                word(self.evaluation.integer_variable(&self.section_reference(code)?)? as u64)
            }
            _ => return Ok(None),
        }))
    }

    fn heterogeneous(&mut self, operation: u64, code: &mut Reader) -> Result<()> {
        if operation == user::NOP {
            return Ok(());
        }
        self.is_heterogeneous = true;
        let location = match operation {
            user::PUSH_LANE => {
                self.push_word(self.evaluation.context.view.lane().into());
                return Ok(());
            }
            user::FORM_ASPACE_ADDRESS => {
                let space = AddressSpace(self.pop_number()?.word() as u32);
                in_space(space, self.pop_number()?.word())
            }
            user::ASPACE_BREGX => {
                let address = self.based(code.read_uleb128_u16()?, code)?;
                in_space(AddressSpace(self.pop_number()?.word() as u32), address)
            }
            user::OFFSET => self.pop_number().and_then(|n| self.moved(n.word() as i64, 8))?,
            user::OFFSET_UCONST => self.moved(code.read_uleb128()? as i64, 8)?,
            user::BIT_OFFSET => self.pop_number().and_then(|n| self.moved(n.word() as i64, 1))?,
            user::CALL_FRAME_ENTRY_REG => {
                let number = code.read_uleb128_u16()?;
                self.evaluation.frame()?.register_at_entry(self.evaluation.context.view, number)?
            }
            user::UNDEFINED => Location::unavailable(),
            user::PIECE_END => self.pop_location()?,
            user::EXTEND => {
                let (size, count) = (code.read_uleb128()?, code.read_uleb128()?);
                let part = self.pop_location()?.slice(0, size);
                self.spend(count.saturating_mul(cost(&part) + 1))?;
                Location { pieces: (0..count).flat_map(|_| part.clone()).collect() }
            }
            user::SELECT_BIT_PIECE => {
                let (size, count) = (code.read_uleb128()?, code.read_uleb128()?.min(128));
                let mask = self.pop_number()?.bits;
                let (set, clear) = (self.pop_location()?, self.pop_location()?);
                self.spend(cost(&set.pieces) + cost(&clear.pieces) + count)?;
                let chosen = |index: u64| if mask >> index & 1 == 1 { &set } else { &clear };
                let pieces = (0..count).flat_map(|i| chosen(i).slice(i.saturating_mul(size), size));
                let pieces: Vec<_> = pieces.collect();
                self.spend(cost(&pieces))?;
                Location { pieces }
            }
            _ => return Err(Error::dwarf(format!("LLVM's operation {operation} is not known"))),
        };
        self.stack.push(Item::Location(location));
        Ok(())
    }

    fn spend(&self, operations: u64) -> Result<()> {
        self.evaluation.budget.spend(operations)
    }

    /// The location on top, moved by `count` units of `unit` bits.
    fn moved(&mut self, count: i64, unit: i64) -> Result<Location> {
        let (location, bits) = (self.pop_location()?, count.saturating_mul(unit));
        let [Piece { ref place, bit_offset, bit_size: None }] = location.pieces[..] else {
            // A composite keeps nothing of what lies before it.
            return Ok(bits
                .try_into()
                .map_or(Location::unavailable(), |it| location.offset_by(it)));
        };
        let bits = bits.saturating_add_unsigned(bit_offset);
        match (place, u64::try_from(bits)) {
            (&Place::Memory { space, address }, _) => {
                let address = address.wrapping_add_signed(bits.div_euclid(8));
                Ok(Location::memory(space, address).offset_by(bits.rem_euclid(8) as u64))
            }
            (_, Ok(bits)) => Ok(Location::from(place.clone()).offset_by(bits)),
            (Place::Unavailable, _) => Ok(location),
            _ => Err(Error::dwarf("an expression moves a location before its start")),
        }
    }

    fn pick(&mut self, depth: u8) -> Result<()> {
        let item = self.stack.iter().rev().nth(depth.into()).ok_or_else(underflow)?.clone();
        if let Item::Location(Location { pieces }) | Item::Pieces(pieces) = &item {
            self.spend(cost(pieces))?;
        }
        self.stack.push(item);
        Ok(())
    }

    fn based(&self, register: u16, code: &mut Reader) -> Result<u64> {
        let offset = code.read_sleb128()?;
        Ok(self.base_register(register)?.wrapping_add_signed(offset))
    }

    fn dereference(&mut self, size: u8, kind: NumberType) -> Result<Number> {
        let location = self.pop_location()?;
        self.load(location, size, kind)
    }

    fn indexed(&self, code: &mut Reader) -> Result<u64> {
        let address = self.evaluation.unit()?.indexed_address(code.read_uleb128()? as usize);
        address.ok_or_else(|| Error::dwarf("an address is missing from its table"))
    }

    fn address(&self, address: u64, rest: &Reader) -> Result<Number> {
        let next = rest.first().map(|&byte| dw::DwOp(byte));
        let is_tls =
            matches!(next, Some(dw::DW_OP_form_tls_address | dw::DW_OP_GNU_push_tls_address));
        if is_tls || self.address_space != AddressSpace::GLOBAL {
            return Ok(Number { space: self.address_space, ..Number::generic(address) });
        }
        // What linkers write for a variable that they discarded.
        if address == 0 || address >= u64::MAX - 1 {
            return Err(Error::OptimizedOut);
        }
        Ok(Number::generic(self.evaluation.module()?.to_loaded(FileAddress(address))))
    }

    fn referred(&self, entry: Option<Entry>) -> Result<Die> {
        let entry = entry.ok_or_else(|| Error::dwarf("an expression refers to no entry"))?;
        Ok(self.evaluation.owner()?.related(entry))
    }

    fn unit_reference(&self, offset: u64) -> Result<Die> {
        self.referred(self.evaluation.unit()?.entry(offset as usize))
    }

    fn section_reference(&self, code: &mut Reader) -> Result<Die> {
        let unit = self.evaluation.unit()?;
        self.referred(unit.entry_in_section(code.read_offset(unit.encoding().format)?))
    }

    fn number_type(&self, code: &mut Reader) -> Result<NumberType> {
        let base = match code.read_uleb128()? {
            0 => return Ok(NumberType::GENERIC),
            offset => self.unit_reference(offset)?,
        };
        let class = match base.unsigned(dw::DW_AT_encoding).map(|code| dw::DwAte(code as u8)) {
            Some(dw::DW_ATE_float) => Class::Float,
            Some(dw::DW_ATE_signed | dw::DW_ATE_signed_char) => Class::Signed,
            Some(dw::DW_ATE_complex_float | dw::DW_ATE_decimal_float) => {
                return Err(Error::OptimizedOut);
            }
            _ => Class::Unsigned,
        };
        match base.unsigned(dw::DW_AT_byte_size) {
            Some(size @ 1..=16) => Ok(NumberType { class, size: size as u8 }),
            _ => Err(Error::OptimizedOut),
        }
    }

    /// Runs the location of `procedure` on this stack.
    fn call(&mut self, procedure: &Die) -> Result<()> {
        let mut inner = Machine::new(self.evaluation.of(procedure));
        let code = inner.evaluation.expression(procedure, dw::DW_AT_location)?;
        inner.stack = std::mem::take(&mut self.stack);
        let outcome = inner.run(code.unwrap_or_default());
        self.stack = inner.stack;
        outcome
    }

    fn entry_value(&self, block: &[u8]) -> Result<Number> {
        let code = &mut reader(block);
        let (parameter, kind) = match (dw::DwOp(code.read_u8()?), code.slice()) {
            (dw::DW_OP_regval_type | dw::DW_OP_GNU_regval_type, _) => {
                (Parameter::Register(code.read_uleb128_u16()?), self.number_type(code)?)
            }
            // DW_OP_bregN 0, then DW_OP_deref or DW_OP_deref_size.
            (dw::DwOp(byte @ 0x70..=0x8f), rest @ ([0, 0x06] | [0, 0x94, 1..=8])) => {
                let kind =
                    NumberType { class: Class::Unsigned, size: rest.get(2).copied().unwrap_or(8) };
                let value = self.passed(&Parameter::PointedToBy((byte - 0x70).into()), kind)?;
                return value.convert(NumberType::GENERIC);
            }
            (dw::DwOp(byte @ 0x70..=0x8f), [0]) => {
                (Parameter::Register((byte - 0x70).into()), NumberType::GENERIC)
            }
            _ => (Parameter::in_register(block).ok_or(Error::OptimizedOut)?, NumberType::GENERIC),
        };
        self.passed(&parameter, kind)
    }

    fn passed(&self, parameter: &Parameter, kind: NumberType) -> Result<Number> {
        let bytes = self.evaluation.passed_value(parameter)?;
        let size = kind.size.min(bytes.len() as u8);
        self.load(Location::value(bytes), size, kind)
    }
}
