//! Pairs of instructions that compilers emit together, and that one operation can stand for.
//!
//! Nothing can happen between the two: neither faults, and a breakpoint on one replaces it.

use isa::opcodes::{Sop2, Sopp, Vop2};
use isa::{Instruction, Modifiers, Opcode};

use super::integer::add_with_carry;
use crate::Simd;
use crate::block::{Action, Flow, Op};
use crate::kernel::{Kernel, scalar};
use crate::registers::{Slot, Source};

/// The operation for two instructions in a row, each of which comes with its own last operation.
pub(crate) fn fuse(
    simd: Simd,
    (first, first_op): (&Instruction, &Op),
    (second, second_op): (&Instruction, &Op),
) -> Option<Op> {
    let is_plain = |it: &Instruction| {
        it.modifiers == Modifiers::default() && it.sdwa.is_none() && it.dpp.is_none()
    };
    (is_plain(first) && is_plain(second)).then_some(())?;
    let compares =
        matches!(first.row.opcode, Opcode::Sopc(_)) || first.row.name.starts_with("s_cmpk");
    match (first.row.opcode, second.row.opcode) {
        (Opcode::Vop2(Vop2::v_add_co_u32), Opcode::Vop2(Vop2::v_addc_co_u32)) => {
            addition(simd.fast(add_pairs), first_op, second_op)
        }
        (Opcode::Sop2(Sop2::s_add_u32), Opcode::Sop2(Sop2::s_addc_u32)) => {
            addition(scalar(add_pairs), first_op, second_op)
        }
        (_, Opcode::Sopp(branch @ (Sopp::s_cbranch_scc0 | Sopp::s_cbranch_scc1))) if compares => {
            let Op { action, sources, .. } = *first_op;
            let words = taken_if(branch == Sopp::s_cbranch_scc1);
            Some(Op { action, sources, words, ..*second_op })
        }
        _ => None,
    }
}

/// The `words` of a comparison that branches to its immediate if it has this outcome.
#[inline(always)]
fn taken_if(outcome: bool) -> u8 {
    1 + u8::from(outcome)
}

/// A comparison of the scalar unit, which can take the branch after it.
pub(super) fn comparison<S, K: Kernel<S>>(kernel: K) -> Action {
    Action::new(move |machine, op, registers| {
        let (a, b) = (registers.first(op.sources[0]), registers.first(op.sources[1]));
        let (_, outcome) = kernel.apply(a, b, 0);
        registers.set(Slot::SCC, 0, outcome.into());
        match op.words == taken_if(outcome) {
            true => machine.leave(op, op.immediate, Flow::Jump),
            false => Flow::Next,
        }
    })
}

/// Word by word, as that is how registers hold the numbers.
#[inline(always)]
fn add_pairs(a: u64, b: u64) -> (u64, bool) {
    let (low, carry) = (a as u32).overflowing_add(b as u32);
    let (high, carry) = add_with_carry((a >> 32) as u32, (b >> 32) as u32, carry);
    (u64::from(low) | u64::from(high) << 32, carry)
}

/// The two halves of a 64-bit addition, if the second takes nothing from the first but its carry.
fn addition(action: Action, low: &Op, high: &Op) -> Option<Op> {
    let [a, b, carry] = high.sources.map(|source| source.0);
    let written = [low.result, low.flag, low.flag.after(1)];
    let is_chained = carry == low.flag && high.flag == low.flag && low.flag != Slot::EXEC;
    let is_apart = !written.contains(&a) && !written.contains(&b);
    let sources = [Source(low.sources[0].0, a), Source(low.sources[1].0, b), Source::ZERO];
    (is_chained && is_apart && high.result == low.result.after(1)).then_some(Op {
        action,
        sources,
        result: low.result,
        ..*high
    })
}
