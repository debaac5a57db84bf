//! Runs the instruction under a breakpoint out of line.
//!
//! The breakpoint stays in memory, so other threads can keep running without missing it.

use iced_x86::{Encoder, InstructionInfoFactory, Register};

use crate::ptrace::{self, Restart, Status};
use crate::{
    Error, Flow, GeneralRegisters, Instruction, Process, Result, Signal, Tid, Tracer, WatchRange,
};

/// How a step over a breakpoint ended.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum StepOver {
    /// The instruction ran, and touched these watched ranges.
    Done(Vec<WatchRange>),
    /// The thread is on its way into a system call, and is past the breakpoint.
    InSystemCall,
    /// The instruction faulted or the thread was killed. [`Tracer::next_event`] says which.
    Preempted,
}

/// A copy of an instruction that does the same at another address.
struct Moved {
    bytes: Vec<u8>,
    /// A register that stands in for the program counter, and the value it needs.
    borrowed: Option<(&'static str, u64)>,
}

impl Tracer {
    /// Runs one instruction of a stopped thread, whose bytes without breakpoints are `original`.
    ///
    /// Asynchronous signals wait until after it: a handler would return to the breakpoint, and the
    /// one hit would count twice.
    pub fn step_over(&mut self, process: &Process, tid: Tid, original: &[u8]) -> Result<StepOver> {
        let before = self.general_registers(tid)?;
        let instruction = Instruction::decode(before.pc(), original);
        let moved = match &instruction {
            Some(instruction) => relocate(instruction, original)?,
            None => Moved { bytes: original.to_vec(), borrowed: None },
        };
        // The entry point's code runs only once. Its first byte is where called functions return.
        let scratch = process.auxv().entry().ok_or(Error::Memory(0))? + 2;
        let mut saved = vec![0; moved.bytes.len()];
        process.read_memory(scratch, &mut saved)?;
        process.write_memory(scratch, &moved.bytes)?;
        let outcome = self.run_moved(process, tid, scratch, &moved, before, instruction);
        // Only a process that has died refuses this, and then nothing is left to mend.
        let _ = process.write_memory(scratch, &saved);
        outcome
    }

    fn run_moved(
        &mut self,
        process: &Process,
        tid: Tid,
        scratch: u64,
        moved: &Moved,
        before: GeneralRegisters,
        instruction: Option<Instruction>,
    ) -> Result<StepOver> {
        let mut registers = before;
        registers.set_pc(scratch);
        if let Some((name, value)) = moved.borrowed {
            registers[name] = value;
        }
        self.set_general_registers(tid, registers)?;
        let mask = ptrace::signal_mask(tid)?;
        let asynchronous = Signal::all().filter(|signal| !signal.is_synchronous());
        ptrace::set_signal_mask(
            tid,
            asynchronous.fold(mask, |mask, signal| mask | 1 << (signal.0 - 1)),
        )?;

        // A system call may block for ever, so follow it only to its entry.
        let is_system_call = instruction.is_some_and(|instruction| instruction.is_system_call());
        let how = if is_system_call { Restart::UntilSyscall } else { Restart::SingleStep };
        let repeats = instruction.is_some_and(|instruction| instruction.0.is_string_instruction());
        let mut watched = Vec::new();
        let outcome = loop {
            match self.restart_and_wait(tid, how)? {
                Status::Paused | Status::GroupStop => {}
                Status::Syscall => break StepOver::InSystemCall,
                Status::Signal(Signal::TRAP) if self.finished_step(tid)? => {
                    watched.extend(self.take_watch_hits(tid)?);
                    if !repeats || self.general_registers(tid)?.pc() != scratch {
                        break StepOver::Done(watched);
                    }
                }
                status => {
                    self.postpone(tid, status);
                    if !matches!(status, Status::Signal(_)) {
                        return Ok(StepOver::Preempted);
                    }
                    break StepOver::Preempted;
                }
            }
        };
        ptrace::set_signal_mask(tid, mask)?;

        let mut after = self.general_registers(tid)?;
        let next = before
            .pc()
            .wrapping_add(instruction.map_or(0, |instruction| instruction.size() as u64));
        let flow = instruction.map_or(Flow::Next, |instruction| instruction.flow());
        let ran = after.pc() != scratch || outcome != StepOver::Preempted;
        after["rip"] = match flow {
            _ if !ran => before.pc(),
            Flow::Next => next,
            Flow::Branch(_) | Flow::Call(Some(_)) => {
                after.pc().wrapping_sub(scratch).wrapping_add(before.pc())
            }
            Flow::Call(None) | Flow::Computed => after.pc(),
        };
        if ran && matches!(flow, Flow::Call(_)) {
            process.write_memory(after.sp(), &next.to_le_bytes())?;
        }
        if let Some((name, _)) = moved.borrowed {
            after[name] = before[name];
        }
        self.set_general_registers(tid, after)?;
        Ok(outcome)
    }
}

/// The scratch area may be too far for a 32-bit displacement, so an operand that is relative to the
/// program counter goes through a register that the instruction does not use.
fn relocate(instruction: &Instruction, original: &[u8]) -> Result<Moved> {
    let Some(address) = instruction.data_address() else {
        return Ok(Moved { bytes: original[..instruction.size()].to_vec(), borrowed: None });
    };
    // These need no REX prefix, which an instruction that names `%ah` could not take.
    let candidates = [
        (Register::RSI, "rsi"),
        (Register::RDI, "rdi"),
        (Register::RBP, "rbp"),
        (Register::RBX, "rbx"),
    ];
    let mut factory = InstructionInfoFactory::new();
    let used = factory.info(&instruction.0).used_registers();
    let is_free = |register| used.iter().all(|used| used.register().full_register() != register);
    let unmovable = || {
        Error::Refused(format!(
            "Cannot step over `{}`; delete the breakpoint on it.",
            instruction.text()
        ))
    };
    let (register, name) =
        candidates.into_iter().find(|candidate| is_free(candidate.0)).ok_or_else(unmovable)?;

    let mut copy = instruction.0;
    copy.set_memory_base(register);
    copy.set_memory_displacement64(0);
    copy.set_memory_displ_size(1);
    let mut encoder = Encoder::new(64);
    encoder.encode(&copy, 0).map_err(|_| unmovable())?;
    Ok(Moved { bytes: encoder.take_buffer(), borrowed: Some((name, address)) })
}
