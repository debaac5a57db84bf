//! The stack of an expression, and how its entries relate to the frame's registers.

use gimli::Reader as _;

use super::number::{Number, NumberType};
use super::{Evaluation, cost};
use crate::producers::{Producer, gcc, gcc_registers, llvm};
use crate::register::EXEC;
use crate::unwind::registers::{Registers, is_vector, register_size};
use crate::{AddressSpace, Architecture, Error, Location, Piece, Place, Result, dw, reader};

/// An entry of the stack. A register in it is the frame's, and is not yet looked up.
#[derive(Clone)]
pub(super) enum Item {
    Number(Number),
    Location(Location),
    /// The pieces of a composite so far.
    Pieces(Vec<Piece>),
}

pub(super) struct Machine<'a> {
    pub evaluation: Evaluation<'a>,
    pub stack: Vec<Item>,
    /// Set once the expression has shown that it names lanes and address spaces itself.
    pub is_heterogeneous: bool,
    /// The space of `DW_OP_addr`.
    pub address_space: AddressSpace,
}

impl<'a> Machine<'a> {
    pub fn new(evaluation: Evaluation<'a>) -> Self {
        let address_space = AddressSpace::GLOBAL;
        Self { evaluation, stack: Vec::new(), is_heterogeneous: false, address_space }
    }

    pub fn locate(
        mut self,
        mut code: &[u8],
        initial: Option<Location>,
        size: Option<u64>,
    ) -> Result<Location> {
        self.stack.extend(initial.map(Item::Location));
        if self.is_gpu_code_of(Producer::Other) {
            (code, self.address_space) = llvm::split_address_class(self.evaluation.unit()?, code);
        }
        self.run(code)?;
        if self.stack.is_empty() {
            return Ok(Location::unavailable());
        }
        let location = self.pop_location()?;
        if let (AddressSpace::LOCAL, Some((_, 0)), Some(variable)) =
            (self.address_space, location.address(), self.evaluation.owner)
        {
            let context = self.evaluation.context;
            llvm::check_local_origin(variable, context.frame, context.view)?;
        }
        let is_parameter =
            self.evaluation.owner.is_some_and(|die| die.tag() == dw::DW_TAG_formal_parameter);
        self.resolve(self.widened(location, size), is_parameter)
    }

    pub fn compute(mut self, code: &[u8], stack: &[u64]) -> Result<Number> {
        self.stack.extend(stack.iter().map(|&word| Item::Number(Number::generic(word))));
        self.run(code)?;
        match self.stack.last() {
            Some(Item::Location(location)) if location.address().is_none() => {
                let bits = self
                    .resolve(location.clone(), true)?
                    .read_number(self.evaluation.context.view, 8)?;
                Ok(Number::generic(bits as u64))
            }
            _ => self.pop_number(),
        }
    }

    pub fn run(&mut self, code: &[u8]) -> Result<()> {
        self.evaluation.check_depth()?;
        let mut rest = reader(code);
        while !rest.is_empty() {
            self.evaluation.budget.spend(1)?;
            let operation = dw::DwOp(rest.read_u8()?);
            if !matches!(operation, dw::DW_OP_skip | dw::DW_OP_bra) {
                match self.step(operation, &mut rest) {
                    // One piece that cannot be known does not spoil the others.
                    Err(Error::OptimizedOut | Error::NotSaved(_)) if self.skip_piece(&mut rest) => {
                    }
                    outcome => outcome?,
                }
                continue;
            }
            let distance = rest.read_i16()?;
            if operation == dw::DW_OP_skip || self.pop_number()?.bits != 0 {
                let target = (code.len() - rest.len()).checked_add_signed(distance.into());
                let target = target.and_then(|target| code.get(target..));
                rest = reader(
                    target.ok_or_else(|| Error::dwarf("an expression jumps out of itself"))?,
                );
            }
        }
        Ok(())
    }

    /// Moves to the next `DW_OP_piece`, if there is one, with nothing to put in it.
    fn skip_piece(&mut self, rest: &mut crate::Reader) -> bool {
        let Ok(unit) = self.evaluation.unit() else { return false };
        let mut next = *rest;
        while let Ok(operation) = gimli::Operation::parse(&mut next, unit.encoding()) {
            if matches!(operation, gimli::Operation::Piece { .. }) {
                self.stack.retain(|item| matches!(item, Item::Pieces(_)));
                return true;
            }
            *rest = next;
        }
        false
    }

    pub fn push_word(&mut self, word: u64) {
        self.stack.push(Item::Number(Number::generic(word)));
    }

    pub fn push_place(&mut self, place: Place) {
        self.stack.push(Item::Location(place.into()));
    }

    pub fn pop(&mut self) -> Result<Item> {
        self.stack.pop().ok_or_else(underflow)
    }

    pub fn pop_number(&mut self) -> Result<Number> {
        match self.pop()? {
            Item::Number(number) => Ok(number),
            Item::Location(location) => {
                let (space, address) = location.address().ok_or(Error::OptimizedOut)?;
                Ok(Number { space, ..Number::generic(address) })
            }
            Item::Pieces(_) => Err(underflow()),
        }
    }

    pub fn pop_location(&mut self) -> Result<Location> {
        Ok(match self.pop()? {
            Item::Number(number) => Location::memory(number.space, number.word()),
            Item::Location(location) => location,
            Item::Pieces(pieces) => Location { pieces },
        })
    }

    pub fn add_piece(&mut self, bit_size: u64, bit_offset: u64) -> Result<()> {
        let location = match self.stack.last() {
            None | Some(Item::Pieces(_)) => Location::unavailable(),
            _ => self.pop_location()?,
        };
        let pieces = self.widened(location, Some(bit_size / 8)).slice(bit_offset, bit_size);
        self.evaluation.budget.spend(cost(&pieces))?;
        // Each piece has a stack of its own. The extensions for GPUs keep operands below a composite.
        if self.architecture() != Architecture::Amdgpu {
            self.stack.retain(|item| matches!(item, Item::Pieces(_)));
        }
        match self.stack.last_mut() {
            Some(Item::Pieces(earlier)) => earlier.extend(pieces),
            _ => self.stack.push(Item::Pieces(pieces)),
        }
        Ok(())
    }

    /// Reads a number from a location of the stack.
    pub fn load(&self, location: Location, size: u8, kind: NumberType) -> Result<Number> {
        let location = self.resolve(self.widened(location, Some(size.into())), true)?;
        Ok(Number::new(location.read_number(self.evaluation.context.view, size.into())?, kind))
    }

    /// The value of a register that an address is based on.
    pub fn base_register(&self, number: u16) -> Result<u64> {
        let size = match self.is_gpu_code_of(Producer::Gcc) {
            true => 8,
            false => register_size(self.architecture(), number).min(8),
        };
        Ok(self.load(Place::Register(number).into(), size, NumberType::GENERIC)?.word())
    }

    pub fn frame_base(&self) -> Result<Number> {
        let function = self.evaluation.frame()?.physical_function().ok_or(Error::OptimizedOut)?;
        let evaluation = self.evaluation.of(function.die());
        let code = evaluation.expression(function.die(), dw::DW_AT_frame_base)?;
        let mut machine = Machine::new(evaluation);
        machine.run(code.ok_or(Error::OptimizedOut)?)?;
        let Some(Item::Location(Location { pieces })) = machine.stack.last() else {
            return machine.pop_number();
        };
        let [Piece { place: Place::Register(number), .. }] = pieces[..] else {
            return machine.pop_number();
        };
        let base = self.base_register(number)?;
        if !self.is_gpu_code_of(Producer::Other) {
            return Ok(Number::generic(base));
        }
        let is_narrow = self.evaluation.context.view.register(EXEC).is_ok_and(|it| it.len() == 4);
        let lanes = if is_narrow { 32 } else { 64 };
        let address = llvm::frame_address(base, function.die().module().gpu_name(), lanes);
        Ok(Number { space: AddressSpace::PRIVATE_LANE, ..Number::generic(address) })
    }

    fn architecture(&self) -> Architecture {
        self.evaluation.context.view.architecture()
    }

    fn producer(&self) -> Option<Producer> {
        self.evaluation.unit().ok().map(Producer::of)
    }

    fn is_gpu_code_of(&self, producer: Producer) -> bool {
        self.architecture() == Architecture::Amdgpu && self.producer() == Some(producer)
    }

    fn widened(&self, location: Location, size: Option<u64>) -> Location {
        match (&location.pieces[..], size) {
            (
                [Piece { place: Place::Register(first), bit_offset: 0, bit_size: None }],
                Some(size),
            ) if size > 4 && self.is_gpu_code_of(Producer::Gcc) => {
                gcc::spread_over_registers(*first, size)
            }
            _ => location,
        }
    }

    /// Whether a register that the expression names has its value even during a call.
    ///
    /// GCC ends a location before a call that overwrites it, if it tracks variables at all.
    /// clang ends it after.
    fn survives_calls(&self) -> bool {
        let Ok(unit) = self.evaluation.unit() else { return true };
        Producer::of(unit) == Producer::Gcc && unit.has_location_lists()
    }

    fn is_stale(&self, number: u16, is_input: bool) -> bool {
        let frame = self.evaluation.context.frame;
        let frame = frame.filter(|_| self.is_gpu_code_of(Producer::Gcc) && !self.survives_calls());
        frame.is_some_and(|frame| gcc_registers::is_stale(frame, number, is_input))
    }

    fn registers(&self) -> Result<&'a Registers> {
        match self.evaluation.unwinding {
            Some((registers, _)) => Ok(registers),
            None => Ok(self.evaluation.frame()?.registers()),
        }
    }

    /// Replaces each register by the place where the frame's value of it is now.
    ///
    /// `is_input` says that the registers hold what the function was given, and never assigns to.
    fn resolve(&self, location: Location, is_input: bool) -> Result<Location> {
        let mut pieces = Vec::with_capacity(location.pieces.len());
        for piece in location.pieces {
            let Place::Register(number) = piece.place else {
                pieces.push(piece);
                continue;
            };
            let registers = self.registers()?;
            let is_vouched_for = !registers.is_innermost() && self.survives_calls();
            let mut home = match self.is_stale(number, is_input) {
                true => Location::unavailable(),
                false => registers.home(number, is_vouched_for),
            };
            let lane =
                is_vector(number) && !self.is_heterogeneous && self.is_gpu_code_of(Producer::Other);
            if lane {
                let lane = u64::from(self.evaluation.context.view.lane());
                home = Location { pieces: home.slice(lane * 32, 32) };
            }
            pieces.extend(match piece.bit_size {
                Some(size) => home.slice(piece.bit_offset, size),
                None => home.offset_by(piece.bit_offset).pieces,
            });
        }
        Ok(Location { pieces })
    }
}

pub(super) fn underflow() -> Error {
    Error::dwarf("an expression takes more from its stack than it put there")
}
