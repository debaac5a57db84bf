//! What is known at one instruction of a function, and what an instruction does to that.

use std::collections::HashMap;

use iced_x86::{Instruction, InstructionInfoFactory, Mnemonic, OpAccess, OpKind, Register};

use super::term::{Base, Place, Term};
use super::{PRESERVED, RAX, RBP, RSP, dwarf_number};

/// The registers that hold a call's integer arguments.
const ARGUMENTS: [usize; 6] = [5, 4, 1, 2, 8, 9];
/// More of a frame is not followed.
const MAX_SLOTS: usize = 512;

/// The taking or the release of a lock.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Deed {
    /// Its address.
    pub lock: Term,
    /// The address of the call.
    pub site: u64,
    /// Whether every path to here has it.
    pub is_sure: bool,
}

#[derive(Clone, Debug)]
pub(super) struct State {
    pub registers: [Term; 16],
    /// What it has written to its frame, with the size, by address.
    pub slots: HashMap<Term, (usize, Term)>,
    /// The locks that it has taken and not released, oldest first.
    pub held: Vec<Deed>,
    /// Those that it has released for its callers.
    pub released: Vec<Deed>,
}

pub(super) fn is_write(access: OpAccess) -> bool {
    !matches!(access, OpAccess::None | OpAccess::Read | OpAccess::CondRead | OpAccess::NoMemAccess)
}

/// Adds the deeds of another path. One that only one of the two has is not sure.
pub(super) fn merge_deeds(own: &mut Vec<Deed>, other: &[Deed]) {
    let mut unmatched = other.to_vec();
    for deed in own.iter_mut() {
        let twin = unmatched.iter().position(|it| it.lock == deed.lock);
        deed.is_sure &= twin.is_some_and(|at| unmatched.remove(at).is_sure);
    }
    own.extend(unmatched.into_iter().map(|deed| Deed { is_sure: false, ..deed }));
}

impl State {
    pub fn at_entry() -> Self {
        let registers = std::array::from_fn(|number| Base::Argument(number).into());
        Self { registers, slots: HashMap::new(), held: Vec::new(), released: Vec::new() }
    }

    /// The places that hold something else in `other`.
    pub fn differences(&self, other: &Self) -> Vec<Place> {
        let registers = (0..16).filter(|&at| self.registers[at] != other.registers[at]);
        let slots = self.slots.keys().chain(other.slots.keys());
        let slots = slots.filter(|&at| self.slots.get(at) != other.slots.get(at));
        registers.map(Place::Register).chain(slots.cloned().map(Place::Slot)).collect()
    }

    /// Gives a place a value of which only this is known: that it came about at `address`.
    pub fn blur(&mut self, place: Place, address: u64) {
        let unknown = Term::from(Base::Unknown(address, place.clone()));
        match place {
            Place::Register(number) => self.registers[number] = unknown,
            Place::Slot(at) => {
                let size = self.slots.get(&at).map_or(8, |(size, _)| *size);
                self.slots.insert(at, (size, unknown.extended(size, false)));
            }
        }
    }

    /// Takes in another path that leads to `address`.
    pub fn merge(&mut self, other: &Self, address: u64) {
        self.differences(other).into_iter().for_each(|place| self.blur(place, address));
        merge_deeds(&mut self.held, &other.held);
        merge_deeds(&mut self.released, &other.released);
    }

    pub fn load(&self, address: Term, size: usize) -> Term {
        match self.slots.get(&address) {
            Some((stored, value)) if *stored >= size => value.extended(size, false),
            _ => Base::Load(address, size).into(),
        }
    }

    fn store(&mut self, address: Term, size: usize, value: Term) {
        let frame = [&self.registers[RSP].base, &Term::from(Base::Argument(RSP)).base];
        if frame.contains(&&address.base) {
            self.slots.retain(|at, _| {
                at.base != address.base || at.offset.wrapping_sub(address.offset) >= size as u64
            });
            if size <= 8 && self.slots.len() < MAX_SLOTS {
                self.slots.insert(address, (size, value.extended(size, false)));
            }
        }
    }

    fn register(&self, register: Register) -> Option<Term> {
        let is_high_byte = (Register::AH..=Register::BH).contains(&register);
        let whole = &self.registers[dwarf_number(register).filter(|_| !is_high_byte)?];
        Some(whole.extended(register.size(), false))
    }

    fn address(&self, instruction: &Instruction) -> Option<Term> {
        (!matches!(instruction.segment_prefix(), Register::FS | Register::GS)).then_some(())?;
        let part = |register| match register {
            Register::None | Register::RIP => Some(Term::default()),
            _ => self.register(register),
        };
        let index = part(instruction.memory_index())?;
        let index = index.times(instruction.memory_index_scale().into());
        let address = part(instruction.memory_base())?.plus(&index);
        Some(address.moved(instruction.memory_displacement64()))
    }

    fn operand(&self, instruction: &Instruction, index: u32) -> Option<Term> {
        (index < instruction.op_count()).then_some(())?;
        match instruction.op_kind(index) {
            OpKind::Register => self.register(instruction.op_register(index)),
            OpKind::Memory => {
                Some(self.load(self.address(instruction)?, instruction.memory_size().size()))
            }
            _ => instruction.try_immediate(index).ok().map(Term::constant),
        }
    }

    /// What the instruction writes to its first operand, if it is one that addresses are made with.
    fn result(&self, instruction: &Instruction) -> Option<Term> {
        let operand = |index| self.operand(instruction, index);
        let constant = |index| operand(index).filter(|it| it.base.is_none()).map(|it| it.offset);
        let source_size = || match instruction.op1_kind() {
            OpKind::Register => instruction.op1_register().size(),
            _ => instruction.memory_size().size(),
        };
        let result = match instruction.mnemonic() {
            Mnemonic::Mov | Mnemonic::Movzx => operand(1)?,
            Mnemonic::Movsx | Mnemonic::Movsxd => operand(1)?.extended(source_size(), true),
            Mnemonic::Lea => self.address(instruction)?,
            Mnemonic::Add => operand(0)?.plus(&operand(1)?),
            Mnemonic::Sub => operand(0)?.plus(&operand(1)?.times(u64::MAX)),
            Mnemonic::Shl => operand(0)?.times(1_u64.checked_shl(constant(1)? as u32)?),
            Mnemonic::Imul => operand(1)?.times(constant(2)?),
            Mnemonic::Xor if operand(0)? == operand(1)? => Term::default(),
            _ => return None,
        };
        Some(result).filter(|it| !it.is_too_large())
    }

    /// Carries out an instruction that is not a call.
    pub fn execute(&mut self, instruction: &Instruction, factory: &mut InstructionInfoFactory) {
        let (ip, result) = (instruction.ip(), self.result(instruction));
        let unknown = || Term::from(Base::Unknown(ip, Place::Register(RSP)));
        match instruction.mnemonic() {
            Mnemonic::Push => {
                let value = self.operand(instruction, 0).unwrap_or_else(unknown);
                self.registers[RSP] = self.registers[RSP].moved(8_u64.wrapping_neg());
                return self.store(self.registers[RSP].clone(), 8, value);
            }
            Mnemonic::Pop | Mnemonic::Leave => {
                let is_pop = instruction.mnemonic() == Mnemonic::Pop;
                let top = self.registers[if is_pop { RSP } else { RBP }].clone();
                self.registers[RSP] = top.moved(8);
                let target =
                    if is_pop { dwarf_number(instruction.op0_register()) } else { Some(RBP) };
                return target
                    .into_iter()
                    .for_each(|at| self.registers[at] = self.load(top.clone(), 8));
            }
            Mnemonic::Cdqe => {
                self.registers[RAX] = self.registers[RAX].extended(4, false).extended(4, true);
                return;
            }
            _ => {}
        }
        let info = factory.info(instruction);
        if instruction.op0_kind() == OpKind::Memory
            && is_write(info.op0_access())
            && let Some(address) = self.address(instruction)
        {
            let value = result.clone().unwrap_or_else(unknown);
            self.store(address, instruction.memory_size().size(), value);
        }
        let written = info.used_registers().iter().filter(|it| is_write(it.access()));
        for number in written.filter_map(|it| dwarf_number(it.register())) {
            self.blur(Place::Register(number), ip);
        }
        let target = instruction.op0_register();
        if let (Some(number), Some(result), 4..) = (dwarf_number(target), result, target.size()) {
            self.registers[number] = result.extended(target.size(), false);
        }
    }

    /// Forgets what the call at `address` may change: registers, and variables passed by address.
    pub fn pass_call(&mut self, address: u64) {
        for number in ARGUMENTS {
            if self.slots.contains_key(&self.registers[number]) {
                self.blur(Place::Slot(self.registers[number].clone()), address);
            }
        }
        let lost = (0..16).filter(|number| !PRESERVED.contains(number));
        lost.for_each(|number| self.blur(Place::Register(number), address));
    }

    /// Notes a release. A lock that is not seen to be a held one is taken for the newest that it
    /// could be, since locks are mostly released in the reverse order.
    pub fn release(&mut self, deed: Deed) {
        let same = self.held.iter().rposition(|it| it.lock == deed.lock);
        match same.or_else(|| self.held.iter().rposition(|it| it.lock.base != deed.lock.base)) {
            Some(at) if deed.is_sure => drop(self.held.remove(at)),
            Some(at) => self.held[at].is_sure = false,
            None => self.released.push(deed),
        }
    }
}
