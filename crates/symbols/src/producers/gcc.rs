//! GCC's code for AMD GPUs.
//!
//! A thread is a whole wave whose scalars are in lane 0, so a vector register needs no offset.
//! The stack is ordinary memory and grows upward.

use std::ops::Range;

use crate::unwind::registers::{PC, sgpr};
use crate::unwind::rules::{Rule, Rules};
use crate::{Location, Place};

/// The pair that a call leaves its return address in.
const LINK: u16 = sgpr(18);
const STACK_POINTER: u16 = sgpr(16);
/// `DW_OP_bregx s19`, with which GCC's rule for the pc starts.
const RETURN_RULE: [u8; 2] = [0x92, LINK as u8 + 1];

/// GCC names only the first register of a value that fills several.
pub(crate) fn spread_over_registers(first: u16, size: u64) -> Location {
    let registers: Range<u16> = first..first.saturating_add(size.div_ceil(4).min(16) as u16);
    let pieces = registers.flat_map(|number| Location::from(Place::Register(number)).slice(0, 32));
    Location { pieces: pieces.collect() }
}

/// Corrects the call frame rules, if they are GCC's.
pub(crate) fn correct_rules(rules: &mut Rules) {
    if matches!(rules.get(PC), Some(Rule::Expression(rule)) if rule.starts_with(&RETURN_RULE)) {
        // The rule gives a value where it claims a place, and ignores that the pair gets saved.
        rules.set(PC, Rule::CallerPair(LINK));
        rules.set(STACK_POINTER, Rule::CfaBits(0));
        rules.set(STACK_POINTER + 1, Rule::CfaBits(32));
    }
}
