//! Interprets a function of the program, without running or changing the program.
//!
//! It knows the integer instructions that compilers use for small C functions. Stores go to a
//! memory of its own, and the caller decides what the other loads see.

use std::collections::HashMap;
use std::collections::hash_map::Entry;

use iced_x86::{ConditionCode, Decoder, FlowControl, Instruction, Mnemonic, OpKind, Register};
use ompd_abi::Rc;

use crate::program::sign_extend;
use crate::{Program, Result};

/// The thread pointer that the function sees. Like the stack, it is not a possible address.
pub(crate) const THREAD_POINTER: u64 = 0x7100_0000_0000_0000;
/// Memory that the function may be told to write its results to.
pub(crate) const SCRATCH: u64 = 0x7200_0000_0000_0000;
const RETURN_ADDRESS: u64 = 1;
/// An accessor takes under a thousand steps. Dozens are tried, and in damaged code each may loop.
const USUAL_STEPS: u32 = 1 << 13;
/// In bytes. Only a stack that does not end needs more.
const MOST_STORED: usize = 1 << 16;
const CHUNK: u64 = 64;
const RAX: usize = 0;
const RSP: usize = 4;
const RBP: usize = 5;
const ARGUMENTS: [usize; 6] = [7, 6, 2, 1, 8, 9];

/// Answers a load, given its address and size.
pub(crate) type Loads<'a> = dyn FnMut(u64, usize) -> Result<u64> + 'a;

/// Why the machine has paused.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Event {
    /// The function has returned.
    Returned,
    /// It has just called a function of its own module.
    Called,
    /// It has just called into another module, where the machine cannot follow.
    Imported,
    /// It has gone once round a spin loop.
    Spun,
}

#[derive(Default)]
struct Flags {
    zero: bool,
    sign: bool,
    carry: bool,
    overflow: bool,
}

pub(crate) struct Machine<'a> {
    program: &'a dyn Program,
    loads: &'a mut Loads<'a>,
    code: HashMap<u64, [u8; CHUNK as usize]>,
    stored: HashMap<u64, u8>,
    registers: [u64; 16],
    flags: Flags,
    pc: u64,
    steps_left: u32,
}

impl<'a> Machine<'a> {
    pub fn new(
        program: &'a dyn Program,
        function: u64,
        arguments: &[u64],
        loads: &'a mut Loads<'a>,
    ) -> Self {
        let mut machine = Self {
            program,
            loads,
            code: HashMap::new(),
            stored: HashMap::new(),
            registers: [0; 16],
            flags: Flags::default(),
            pc: function,
            steps_left: USUAL_STEPS,
        };
        for (register, &value) in ARGUMENTS.into_iter().zip(arguments) {
            machine.registers[register] = value;
        }
        machine.registers[RSP] = SCRATCH;
        machine.push(RETURN_ADDRESS);
        machine.store(THREAD_POINTER, 8, THREAD_POINTER);
        // The stack protector's canary.
        machine.store(THREAD_POINTER + 0x28, 8, 0);
        machine
    }

    /// For a function that is more than an accessor.
    pub fn with_steps(self, steps_left: u32) -> Self {
        Self { steps_left, ..self }
    }

    /// The arguments of the function that was just called.
    pub fn arguments(&self) -> [u64; 6] {
        ARGUMENTS.map(|register| self.registers[register])
    }

    pub fn result(&self) -> u64 {
        self.registers[RAX]
    }

    /// Returns from the function that was just called, without running it.
    pub fn skip_call(&mut self) -> Result<()> {
        for register in ARGUMENTS.into_iter().chain([RAX]) {
            self.registers[register] = 0;
        }
        self.pc = self.pop()?;
        Ok(())
    }

    pub fn run(&mut self) -> Result<Event> {
        while self.pc != RETURN_ADDRESS {
            if self.steps_left == 0 || self.stored.len() > MOST_STORED {
                return Err(Rc::INCOMPATIBLE);
            }
            self.steps_left -= 1;
            let instruction = self.fetch()?;
            self.pc = instruction.next_ip();
            if let Some(event) = self.execute(&instruction)? {
                return Ok(event);
            }
        }
        Ok(Event::Returned)
    }

    /// Runs until the function returns or leaves its module.
    pub fn finish(&mut self) -> Result<Event> {
        loop {
            if let event @ (Event::Returned | Event::Imported) = self.run()? {
                return Ok(event);
            }
        }
    }

    fn fetch(&mut self) -> Result<Instruction> {
        let mut bytes = Vec::new();
        for chunk in [self.pc / CHUNK, self.pc / CHUNK + 1] {
            bytes.extend(*match self.code.entry(chunk) {
                Entry::Occupied(known) => known.into_mut(),
                Entry::Vacant(slot) => {
                    let mut code = [0; CHUNK as usize];
                    self.program.bytes(chunk.wrapping_mul(CHUNK), &mut code)?;
                    slot.insert(code)
                }
            });
            let instruction =
                Decoder::with_ip(64, &bytes[(self.pc % CHUNK) as usize..], self.pc, 0).decode();
            if !instruction.is_invalid() {
                return Ok(instruction);
            }
        }
        Err(Rc::INCOMPATIBLE)
    }

    fn execute(&mut self, instruction: &Instruction) -> Result<Option<Event>> {
        use Mnemonic::*;
        let condition = instruction.condition_code();
        match instruction.mnemonic() {
            Nop | Endbr64 => {}
            Pause => return Ok(Some(Event::Spun)),
            Call | Jmp => return self.transfer(instruction),
            Ret => self.pc = self.pop()?,
            Push => self.get(instruction, 0).map(|value| self.push(value))?,
            Pop => self.pop().and_then(|value| self.set(instruction, 0, value))?,
            Leave => {
                self.registers[RSP] = self.registers[RBP];
                self.registers[RBP] = self.pop()?;
            }
            Cdqe => self.registers[RAX] = sign_extend(self.registers[RAX], 4) as u64,
            Xchg => {
                let (first, second) = (self.get(instruction, 0)?, self.get(instruction, 1)?);
                self.set(instruction, 0, second)?;
                self.set(instruction, 1, first)?;
            }
            Cmpxchg => {
                let (size, found) = (operand_size(instruction, 0), self.get(instruction, 0)?);
                self.add(truncate(self.registers[RAX], size), found, false, true, size);
                match self.flags.zero {
                    true => {
                        self.get(instruction, 1).and_then(|new| self.set(instruction, 0, new))?
                    }
                    false => self.registers[RAX] = found,
                }
            }
            Cmp | Test | Bt => _ = self.compute(instruction)?,
            _ if instruction.flow_control() == FlowControl::ConditionalBranch => {
                if self.holds(condition)? {
                    self.pc = instruction.near_branch_target();
                }
            }
            _ => self.compute(instruction).and_then(|value| self.set(instruction, 0, value))?,
        }
        Ok(None)
    }

    fn transfer(&mut self, instruction: &Instruction) -> Result<Option<Event>> {
        let is_call = instruction.mnemonic() == Mnemonic::Call;
        let return_address = self.pc;
        let is_import = instruction.is_ip_rel_memory_operand();
        if !is_import {
            self.pc = self.get(instruction, 0)?;
        }
        if is_call {
            self.push(return_address);
        }
        Ok(is_import.then_some(Event::Imported).or(is_call.then_some(Event::Called)))
    }

    /// The new value of the first operand.
    fn compute(&mut self, instruction: &Instruction) -> Result<u64> {
        use Mnemonic::*;
        let (mnemonic, size) = (instruction.mnemonic(), operand_size(instruction, 0));
        let last = instruction.op_count().checked_sub(1).ok_or(Rc::INCOMPATIBLE)?;
        let condition = instruction.condition_code();
        match mnemonic {
            Lea => return self.address(instruction),
            Mov | Movzx => return self.get(instruction, 1),
            Movsx | Movsxd => {
                return Ok(
                    sign_extend(self.get(instruction, 1)?, operand_size(instruction, 1)) as u64
                );
            }
            // `setcc` has one operand, and `cmovcc` two.
            _ if condition != ConditionCode::None => {
                let holds = self.holds(condition)?;
                return if last == 0 {
                    Ok(holds.into())
                } else {
                    self.get(instruction, holds.into())
                };
            }
            _ => {}
        }
        let left = self.get(instruction, last.saturating_sub(1))?;
        let right = truncate(self.get(instruction, last)?, size);
        let (count, carry) = (right % if size == 8 { 64 } else { 32 }, self.flags.carry);
        let bits = match mnemonic {
            Add | Adc => return Ok(self.add(left, right, mnemonic == Adc && carry, false, size)),
            Sub | Cmp | Sbb => {
                return Ok(self.add(left, right, mnemonic == Sbb && carry, true, size));
            }
            Neg => return Ok(self.add(0, right, false, true, size)),
            Inc | Dec => {
                let result = self.add(left, 1, false, mnemonic == Dec, size);
                self.flags.carry = carry;
                return Ok(result);
            }
            Not => return Ok(!left),
            Bt => {
                self.flags.carry = left >> count & 1 == 1;
                return Ok(left);
            }
            And | Test => left & right,
            Or => left | right,
            Xor => left ^ right,
            Shl => left << count,
            Shr => left >> count,
            Sar => (sign_extend(left, size) >> count) as u64,
            Imul if last > 0 => left.wrapping_mul(right),
            _ => return Err(Rc::INCOMPATIBLE),
        };
        let signed = sign_extend(bits, size);
        self.flags = Flags { zero: signed == 0, sign: signed < 0, ..Flags::default() };
        Ok(bits)
    }

    fn add(&mut self, left: u64, right: u64, carry: bool, subtract: bool, size: usize) -> u64 {
        let sum = |left: i128, right: i128| {
            left + (right + i128::from(carry)) * if subtract { -1 } else { 1 }
        };
        let unsigned = sum(left.into(), right.into());
        let signed = sum(sign_extend(left, size).into(), sign_extend(right, size).into());
        let result = truncate(unsigned as u64, size);
        self.flags = Flags {
            zero: result == 0,
            sign: sign_extend(result, size) < 0,
            carry: unsigned != result.into(),
            overflow: signed != sign_extend(result, size).into(),
        };
        result
    }

    fn holds(&self, condition: ConditionCode) -> Result<bool> {
        use ConditionCode::*;
        let Flags { zero, sign, carry, overflow } = self.flags;
        Ok(match condition {
            e | ne => zero == (condition == e),
            s | ns => sign == (condition == s),
            b | ae => carry == (condition == b),
            be | a => (carry || zero) == (condition == be),
            l | ge => (sign != overflow) == (condition == l),
            le | g => (zero || sign != overflow) == (condition == le),
            _ => return Err(Rc::INCOMPATIBLE),
        })
    }

    fn address(&self, instruction: &Instruction) -> Result<u64> {
        let operand =
            (0..instruction.op_count()).find(|&n| instruction.op_kind(n) == OpKind::Memory);
        let address =
            instruction.virtual_address(operand.ok_or(Rc::INCOMPATIBLE)?, 0, |register, _, _| {
                match register {
                    Register::FS => Some(THREAD_POINTER),
                    _ if register.is_segment_register() => Some(0),
                    _ => slot(register).ok().map(|(index, _)| self.registers[index]),
                }
            });
        address.ok_or(Rc::INCOMPATIBLE)
    }

    fn get(&mut self, instruction: &Instruction, operand: u32) -> Result<u64> {
        let size = operand_size(instruction, operand);
        match instruction.op_kind(operand) {
            OpKind::Register => {
                let (index, shift) = slot(instruction.op_register(operand))?;
                Ok(truncate(self.registers[index] >> shift, size))
            }
            OpKind::Memory => self.load(self.address(instruction)?, size),
            OpKind::NearBranch64 => Ok(instruction.near_branch_target()),
            _ => instruction.try_immediate(operand).map_err(|_| Rc::INCOMPATIBLE),
        }
    }

    fn set(&mut self, instruction: &Instruction, operand: u32, value: u64) -> Result<()> {
        let size = operand_size(instruction, operand);
        if instruction.op_kind(operand) == OpKind::Memory {
            self.store(self.address(instruction)?, size, value);
            return Ok(());
        }
        let (index, shift) = slot(instruction.op_register(operand))?;
        // A write of four bytes clears the upper half; a narrower one leaves the rest alone.
        let kept = if size >= 4 { 0 } else { !(truncate(!0, size) << shift) };
        self.registers[index] = self.registers[index] & kept | truncate(value, size) << shift;
        Ok(())
    }

    fn load(&mut self, address: u64, size: usize) -> Result<u64> {
        if size > 8 {
            return Err(Rc::INCOMPATIBLE);
        }
        let stored = (0..size as u64).rev().try_fold(0, |value: u64, offset| {
            Some(value << 8 | u64::from(*self.stored.get(&address.wrapping_add(offset))?))
        });
        stored.map_or_else(|| (self.loads)(address, size).map(|value| truncate(value, size)), Ok)
    }

    fn store(&mut self, address: u64, size: usize, value: u64) {
        let addresses = (0..size as u64).map(|offset| address.wrapping_add(offset));
        self.stored.extend(addresses.zip(value.to_le_bytes()));
    }

    fn push(&mut self, value: u64) {
        self.registers[RSP] = self.registers[RSP].wrapping_sub(8);
        self.store(self.registers[RSP], 8, value);
    }

    fn pop(&mut self) -> Result<u64> {
        let value = self.load(self.registers[RSP], 8)?;
        self.registers[RSP] = self.registers[RSP].wrapping_add(8);
        Ok(value)
    }
}

/// Which of the sixteen registers holds `register`, and from which bit.
fn slot(register: Register) -> Result<(usize, u32)> {
    let is_high_byte =
        matches!(register, Register::AH | Register::BH | Register::CH | Register::DH);
    let slot = || (register.full_register().number(), if is_high_byte { 8 } else { 0 });
    register.is_gpr().then(slot).ok_or(Rc::INCOMPATIBLE)
}

fn operand_size(instruction: &Instruction, operand: u32) -> usize {
    match instruction.op_kind(operand) {
        OpKind::Register => instruction.op_register(operand).size(),
        _ => instruction.memory_size().size(),
    }
}

fn truncate(value: u64, size: usize) -> u64 {
    if size >= 8 { value } else { value & !(!0 << (8 * size)) }
}
