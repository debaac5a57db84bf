//! Branches, waits, traps and hardware registers.

use std::sync::atomic::{Ordering, fence};

use isa::Instruction;
use isa::opcodes::Sopp;

use crate::block::{Action, Flow, Op};
use crate::machine::{Machine, status};
use crate::registers::{Registers, Slot, Source};
use crate::translate::{Builder, slot};

/// The bit of MODE that turns on indexing of vector registers.
pub(crate) const INDEXING: u32 = 1 << 27;

/// The bit of MODE that makes the wave pass over vector instructions.
pub(crate) const VSKIP: u32 = 1 << 28;
/// The lowest of the three bits of MODE that count the paths that forks have put aside.
const FORK_DEPTH: u32 = 29;

// The numbers of hardware registers.
const MODE: u32 = 1;
const STATUS: u32 = 2;
const TRAPSTS: u32 = 3;
const HW_ID: u32 = 4;
const IB_STS: u32 = 7;
const SH_MEM_BASES: u32 = 15;
const XCC_ID: u32 = 20;

pub(crate) fn sopp(builder: &mut Builder, instruction: &Instruction, opcode: Sopp) -> Option<()> {
    use Sopp::*;
    let target = instruction.branch_target(builder.pc);
    let immediate = instruction.immediate.into();
    match opcode {
        s_branch => builder.end(branch_if(|_| true), target),
        s_cbranch_scc0 => builder.effect(branch_if(|it| it.get(Slot::SCC, 0) == 0), target),
        s_cbranch_scc1 => builder.effect(branch_if(|it| it.get(Slot::SCC, 0) != 0), target),
        s_cbranch_vccz => builder.effect(branch_if(vcc_is_zero), target),
        s_cbranch_vccnz => builder.effect(branch_if(|it| !vcc_is_zero(it)), target),
        s_cbranch_execz => builder.effect(branch_if(|it| it.exec() == 0), target),
        s_cbranch_execnz => builder.effect(branch_if(|it| it.exec() != 0), target),
        s_setkill | s_sethalt if immediate & 1 == 0 => return Some(()),
        s_sethalt => builder.end(halts(|| Flow::Sleep), 0),
        s_sendmsghalt => builder.end(halts(|| Flow::Message), immediate),
        s_endpgm | s_endpgm_saved | s_endpgm_ordered_ps_done | s_setkill => {
            builder.end(yields(|| Flow::End), 0)
        }
        s_barrier => builder.end(yields(|| Flow::Barrier), 0),
        s_sleep => builder.end(yields(|| Flow::Sleep), 0),
        s_trap => builder.end(yields(|| Flow::Trap), immediate),
        s_sendmsg => builder.end(yields(|| Flow::Message), immediate),
        s_set_gpr_idx_off => builder.end(Action::new(set_indexing::<false>), 0),
        s_set_gpr_idx_mode => {
            let mode = builder.constant(immediate & 15);
            set_m0_bits(builder, mode, 12, 4);
            return Some(());
        }
        // Accesses finish at once, nothing is timed, and the conditions for debugging are never set.
        s_nop
        | s_waitcnt
        | s_wakeup
        | s_setprio
        | s_icache_inv
        | s_incperflevel
        | s_decperflevel
        | s_ttracedata
        | s_cbranch_cdbgsys
        | s_cbranch_cdbguser
        | s_cbranch_cdbgsys_or_user
        | s_cbranch_cdbgsys_and_user => return Some(()),
    };
    Some(())
}

/// GCC writes the halves of VCC apart, and the host is slow to read such a pair as one.
fn vcc_is_zero(registers: Registers) -> bool {
    registers.get(Slot::VCC, 0) == 0 && registers.get(Slot::VCC, 1) == 0
}

fn branch_if(condition: impl Fn(Registers) -> bool + Copy) -> Action {
    Action::new(move |machine, op, registers| match condition(registers) {
        true => machine.leave(op, op.immediate, Flow::Jump),
        false => Flow::Next,
    })
}

fn yields(flow: impl Fn() -> Flow + Copy) -> Action {
    Action::new(move |machine, op, _| {
        machine.argument = op.immediate as u16;
        machine.leave(op, op.next_pc(), flow())
    })
}

fn halts(flow: impl Fn() -> Flow + Copy) -> Action {
    Action::new(move |machine, op, _| {
        (machine.argument, machine.waiting.halted) = (op.immediate as u16, true);
        machine.leave(op, op.next_pc(), flow())
    })
}

/// Jumps to `target`, and leaves the return address in the instruction's result, if it has one.
pub(super) fn call(builder: &mut Builder, instruction: &Instruction, target: Source) {
    let jump = Action::new(|machine, op, registers| {
        let target = registers.first(op.sources[0]);
        registers.set_pair(op.result, op.next_pc());
        machine.leave(op, target, Flow::Jump)
    });
    let op = builder.end(jump, 0);
    (op.result, op.sources[0]) = (slot(instruction.result), target);
}

/// There are no caches, but what a program flushes it expects other threads to see in order.
pub(super) fn flush_cache(builder: &mut Builder) {
    builder.effect(Action::simple(|_, _| fence(Ordering::SeqCst)), 0);
}

pub(super) fn set_indexing<const ON: bool>(machine: &mut Machine, op: &Op, _: Registers) -> Flow {
    machine.mode = machine.mode & !INDEXING | if ON { INDEXING } else { 0 };
    machine.leave(op, op.next_pc(), Flow::Reconsider)
}

pub(super) fn set_vskip(machine: &mut Machine, op: &Op, registers: Registers) -> Flow {
    let [bits, position, _] = op.sources.map(|source| registers.get(source.0, 0));
    machine.mode = machine.mode & !VSKIP | ((bits.wrapping_shr(position) & 1) * VSKIP);
    machine.leave(op, op.next_pc(), Flow::Reconsider)
}

/// The four scalar registers, EXEC then pc, of the path that is put aside at MODE's depth.
fn forked_path(machine: &Machine) -> [Slot; 2] {
    [0, 2].map(|word| Slot::scalar(4 * (machine.mode >> FORK_DEPTH) as u8 + word))
}

/// Sends the lanes of `mask` to `target`. The path with fewer lanes runs first.
pub(super) fn fork(builder: &mut Builder, mask: Source, target: Source) {
    let action = Action::new(|machine, op, registers| {
        let (exec, [mask, target, _]) =
            (registers.exec(), op.sources.map(|it| registers.first(it)));
        let (taken, rest) = ((exec & mask, target), (exec & !mask, op.next_pc()));
        let (now, later) = match (taken.0.count_ones(), rest.0.count_ones()) {
            (_, 0) => return machine.leave(op, target, Flow::Jump),
            (0, _) => return machine.leave(op, op.next_pc(), Flow::Jump),
            (passed, failed) if failed < passed => (rest, taken),
            _ => (taken, rest),
        };
        let [lanes, pc] = forked_path(machine);
        registers.set_pair(lanes, later.0);
        registers.set_pair(pc, later.1);
        registers.set_pair(Slot::EXEC, now.0);
        machine.mode = machine.mode.wrapping_add(1 << FORK_DEPTH);
        machine.leave(op, now.1, Flow::Jump)
    });
    builder.end(action, 0).sources = [mask, target, Source::ZERO];
}

/// Takes up the last path that was put aside, unless the depth is back at `depth`.
pub(super) fn join(builder: &mut Builder, depth: Source) {
    let action = Action::new(|machine, op, registers| {
        if machine.mode >> FORK_DEPTH == registers.get(op.sources[0].0, 0) {
            return Flow::Next;
        }
        machine.mode = machine.mode.wrapping_sub(1 << FORK_DEPTH);
        let [lanes, pc] = forked_path(machine).map(|slot| registers.pair(slot));
        registers.set_pair(Slot::EXEC, lanes);
        machine.leave(op, pc, Flow::Jump)
    });
    builder.effect(action, 0).sources[0] = depth;
}

pub(super) fn set_m0_bits(builder: &mut Builder, value: Source, offset: u32, width: u32) {
    let insert = Action::simple(|op, registers| {
        let value = registers.get(op.sources[0].0, 0);
        registers.set(Slot::M0, 0, insert(registers.get(Slot::M0, 0), value, op));
    });
    builder.effect(insert, field_mask(offset, width)).sources[0] = value;
}

fn field_mask(offset: u32, width: u32) -> u64 {
    ((1 << width) - 1) << offset & 0xffff_ffff
}

/// Puts `value` into the bits of `old` that the immediate masks.
fn insert(old: u32, value: u32, op: &Op) -> u32 {
    let mask = op.immediate as u32;
    old & !mask | value.wrapping_shl(mask.trailing_zeros()) & mask
}

pub(super) fn get_hardware_register(
    builder: &mut Builder,
    instruction: &Instruction,
) -> Option<()> {
    fn read(register: impl Fn(&Machine, Registers) -> u32 + Copy) -> Action {
        Action::new(move |machine, op, registers| {
            let mask = op.immediate as u32;
            let field = (register(machine, registers) & mask).wrapping_shr(mask.trailing_zeros());
            registers.set(op.result, 0, field);
            Flow::Next
        })
    }
    let (register, offset, width) = instruction.hardware_field();
    let action = match register {
        MODE => read(|machine, _| machine.mode),
        STATUS => read(|_, it| status(it.get(Slot::SCC, 0) != 0, it.exec(), it.pair(Slot::VCC))),
        TRAPSTS => read(|machine, _| machine.trap_status),
        // No access is ever unfinished, and every wave says that it runs in the first place.
        IB_STS | HW_ID => read(|_, _| 0),
        SH_MEM_BASES => read(|machine, _| {
            (machine.apertures.private >> 48 | machine.apertures.shared >> 48 << 16) as u32
        }),
        XCC_ID if instruction.arch >= isa::Arch::Gfx942 => read(|_, _| 0),
        _ => return None,
    };
    builder.emit(action, slot(instruction.result), &[]).immediate = field_mask(offset, width);
    Some(())
}

pub(super) fn set_hardware_register(
    builder: &mut Builder,
    instruction: &Instruction,
) -> Option<()> {
    let (register, offset, width) = instruction.hardware_field();
    let action = match register {
        MODE => Action::new(|machine, op, registers| {
            machine.mode = insert(machine.mode, registers.get(op.sources[0].0, 0), op);
            machine.leave(op, op.next_pc(), Flow::Reconsider)
        }),
        TRAPSTS => Action::new(|machine, op, registers| {
            machine.trap_status =
                insert(machine.trap_status, registers.get(op.sources[0].0, 0), op);
            Flow::Next
        }),
        // Without privilege, none of the others has a bit that can be changed.
        _ => return Some(()),
    };
    let sources = builder.sources(instruction)?;
    builder.end(action, field_mask(offset, width)).sources = sources;
    Some(())
}
