//! Runs a wave until it needs its scheduler.

use gpu::{Exceptions, Fault};
use isa::opcodes::Sopp;
use isa::{Encoding, Instruction, MAX_SIZE, Opcode, Operand};

use crate::block::Flow;
use crate::machine::Machine;
use crate::registers::{File, Slot};
use crate::semantics::control::{INDEXING, VSKIP};
use crate::translate::{self, FloatMode};
use crate::traps::Traps;
use crate::{Code, Environment, Raised, Wave, screen, speculation};

/// The bits of MODE under which translated blocks do not hold: rounding, indexed registers, and
/// skipping of vector instructions.
pub(crate) const UNUSUAL_MODES: u32 = 0xf | INDEXING | VSKIP;

/// Why a wave stopped running. Unless a variant says otherwise, the pc is past the instruction.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Yield {
    /// It used up its budget, or finished its single step.
    Budget,
    /// It reached `s_barrier`. Run it again when the rest of its workgroup has too, or has ended.
    Barrier,
    /// It ran `s_sleep`, or began to wait for someone else, so let others run.
    Sleep,
    /// It ran nothing: it is halted, or still waits at a global barrier or semaphore.
    Held,
    /// It ran `s_endpgm`, and must not run again.
    End,
    /// It ran `s_trap` with this id: 1 is a breakpoint, 2 an abort.
    Trap(u8),
    /// It ran `s_sendmsg` with this operand (1 is an interrupt). The payload is in M0.
    Message(u16),
    /// With [`Fault::Memory`], an access was refused. The pc is past it with precise memory, and
    /// otherwise at the next wait, barrier or end, which has not run yet. The wave can run on.
    ///
    /// With [`Fault::Instruction`], the pc is at an instruction that cannot be executed.
    Fault(Fault),
    /// It raised an exception that MODE enables. The wave can run on.
    Raised(Raised),
    /// The pc is not the address of an instruction in this [`Code`].
    OutsideCode,
}

/// Runs `wave` for about `budget` instructions: it stops at the first end of a block after that.
pub fn run(wave: &mut Wave, code: &Code, environment: &mut Environment, budget: u64) -> Yield {
    if wave.waiting.holds() {
        return Yield::Held;
    }
    let mut machine = Machine::new(wave, environment);
    let limit = machine.executed.saturating_add(budget);
    let mut reason = None;
    while reason.is_none() && machine.executed < limit {
        reason = if machine.fault.is_some() || machine.mode & UNUSUAL_MODES != 0 {
            run_one(&mut machine, &mut wave.file, code, &[])
        } else {
            let flow = match code.has_screens() {
                true => screen::run_blocks(&mut machine, wave, code, limit),
                false => run_blocks(&mut machine, &mut wave.file, code, limit),
            };
            match flow {
                // This comes often, and passing a whole `Yield` on is slow.
                Some(Flow::Barrier) => {
                    machine.save(wave);
                    return Yield::Barrier;
                }
                Some(Flow::Jump) => None,
                // Running it alone names it.
                Some(Flow::Unsupported) => run_one(&mut machine, &mut wave.file, code, &[]),
                Some(flow) => self::reason(&mut machine, flow),
                None => Some(Yield::OutsideCode),
            }
        };
    }
    let traps = machine.save(wave);
    conclude(wave, code, environment, &[], reason, &traps)
}

/// Runs exactly one instruction.
pub fn step(wave: &mut Wave, code: &Code, environment: &mut Environment) -> Yield {
    step_displaced(wave, code, environment, &[])
}

/// Runs one instruction as if the code at the pc began with `original`, such as the four bytes
/// that a breakpoint replaced. The rest of a longer instruction comes from `code`.
pub fn step_displaced(
    wave: &mut Wave,
    code: &Code,
    environment: &mut Environment,
    original: &[u8],
) -> Yield {
    if wave.waiting.holds() {
        return Yield::Held;
    }
    let mut machine = Machine::new(wave, environment);
    let reason = run_one(&mut machine, &mut wave.file, code, original);
    let traps = machine.save(wave);
    conclude(wave, code, environment, original, reason, &traps)
}

/// Drops an arithmetic exception that no lane minds, and notes any other in TRAPSTS.
pub(crate) fn conclude(
    wave: &mut Wave,
    code: &Code,
    environment: &Environment,
    original: &[u8],
    reason: Option<Yield>,
    traps: &Traps,
) -> Yield {
    let Some(Yield::Raised(mut raised)) = reason else { return reason.unwrap_or(Yield::Budget) };
    let bytes = patched(code.bytes_at(raised.origin.pc).unwrap_or_default(), original);
    if let (0, Ok(cause)) = (raised.watches, isa::decode(code.target().arch, &bytes)) {
        let lanes = &mut raised.origin.lanes;
        *lanes = speculation::lanes_that_mind(wave, code, environment, &cause, *lanes);
        // A report names one exception, which is that of the first lane.
        let first = *lanes & lanes.wrapping_neg();
        let Some(bit) = traps.kinds.iter().position(|who| who & first != 0) else {
            return Yield::Budget;
        };
        *lanes &= traps.kinds[bit];
        raised.exceptions = Exceptions(1 << bit);
    }
    wave.trap_status |= raised.status();
    Yield::Raised(raised)
}

/// An instruction's worth of `present`, with `original` in place of its first bytes.
pub(crate) fn patched(present: &[u8], original: &[u8]) -> Vec<u8> {
    original.iter().chain(present.iter().skip(original.len())).take(MAX_SIZE).copied().collect()
}

/// Follows jumps until `limit` instructions have run. Gives nothing if one leads out of the code.
fn run_blocks(machine: &mut Machine, file: &mut File, code: &Code, limit: u64) -> Option<Flow> {
    let mode = FloatMode(machine.mode);
    loop {
        let start = machine.pc;
        let block = code.block(start, mode)?;
        loop {
            match block.run(machine, file) {
                Flow::Jump if machine.executed >= limit => return Some(Flow::Jump),
                Flow::Jump if machine.pc == start => {}
                Flow::Jump => break,
                flow => return Some(flow),
            }
        }
    }
}

/// Translates and runs one instruction, with `original` in place of its first bytes.
pub(crate) fn run_one(
    machine: &mut Machine,
    file: &mut File,
    code: &Code,
    original: &[u8],
) -> Option<Yield> {
    let pc = machine.pc;
    let Some(present) = code.bytes_at(pc) else {
        return Some(machine.fault.take().map_or(Yield::OutsideCode, Yield::Fault));
    };
    let bytes = patched(present, original);
    let illegal = |mnemonic| Some(Yield::Fault(Fault::Instruction { pc, mnemonic }));
    let mut instruction = match isa::decode(code.target().arch, &bytes) {
        Ok(instruction) => instruction,
        Err(invalid) => return illegal(invalid.to_string()),
    };
    if waits_for_memory(&instruction)
        && let Some(fault) = machine.fault.take()
    {
        return Some(Yield::Fault(fault));
    }
    let m0 = file.words()[Slot::M0.index()];
    if machine.mode & INDEXING != 0 && index_registers(&mut instruction, m0).is_none() {
        return illegal(instruction.mnemonic());
    }
    let block = match machine.mode & VSKIP != 0 && !instruction.row.name.starts_with("s_") {
        true => translate::skipped(pc, instruction.size),
        false => translate::single(code.target(), FloatMode(machine.mode), pc, &instruction),
    };
    match block.run(machine, file) {
        Flow::Unsupported => illegal(instruction.mnemonic()),
        flow => reason(machine, flow),
    }
}

pub(crate) fn reason(machine: &mut Machine, flow: Flow) -> Option<Yield> {
    match flow {
        Flow::Barrier => Some(Yield::Barrier),
        Flow::Sleep => Some(Yield::Sleep),
        Flow::Raised => Some(Yield::Raised(machine.traps.raised)),
        Flow::End => Some(Yield::End),
        Flow::Trap => Some(Yield::Trap(machine.argument as u8)),
        Flow::Message => Some(Yield::Message(machine.argument)),
        _ if machine.precise_memory => machine.fault.take().map(Yield::Fault),
        _ => None,
    }
}

fn waits_for_memory(instruction: &Instruction) -> bool {
    use Sopp::*;
    let Opcode::Sopp(opcode) = instruction.row.opcode else { return false };
    let ends = matches!(opcode, s_endpgm | s_endpgm_saved | s_endpgm_ordered_ps_done | s_setkill);
    ends || matches!(opcode, s_waitcnt | s_barrier | s_sethalt | s_sendmsghalt)
}

/// Adds the index in M0 to the vector registers that M0 selects, unless that leads past the last.
pub(crate) fn index_registers(instruction: &mut Instruction, m0: u32) -> Option<()> {
    use Encoding::{Vop1, Vop2, Vop3, Vop3p, Vopc};
    if !matches!(instruction.encoding, Vop1 | Vop2 | Vop3 | Vop3p | Vopc) {
        return Some(());
    }
    let operands = instruction.sources.iter_mut().chain([&mut instruction.result]);
    for (bit, operand) in operands.enumerate() {
        if let Operand::Vector(first, count) = operand
            && m0 >> (12 + bit) & 1 != 0
        {
            *first = first.checked_add(m0 as u8)?;
            first.checked_add(*count - 1)?;
        }
    }
    Some(())
}
