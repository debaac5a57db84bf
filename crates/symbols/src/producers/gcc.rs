//! GCC, mostly its code for AMD GPUs.
//!
//! There a thread is a whole wave whose scalars are in lane 0, so a vector register needs no offset.
//! The stack is ordinary memory and grows upward.

use std::ops::Range;

use crate::register::{PC, sgpr};
use crate::unwind::rules::{CfaRule, Rule, Rules};
use crate::{FileAddress, Location, Module, Place, TlsSegment, dw};

/// The pair that a call leaves its return address in.
const LINK: u16 = sgpr(18);
const STACK_POINTER: u16 = sgpr(16);
const FRAME_POINTER: u16 = sgpr(14);

/// The second source operand of a scalar instruction.
const CONSTANT: u32 = 0xff00;
/// `s_add_u32 s16, s16, CONSTANT`
const GROW_STACK: u32 = 0x8010_0010;
/// `s_addc_u32 s15, s17, CONSTANT`
const FINISH_FRAME_POINTER: u32 = 0x820f_0011;
/// `s_sub_u32 s16, s16, CONSTANT` and `s_sub_u32 s16, s14, CONSTANT`
const SHRINK_STACK: [u32; 2] = [0x8090_0010, 0x8090_000e];
/// `s_setpc_b64 s[18:19]`
const RETURN: u32 = 0xbe80_1d12;
/// In words: enough to save or restore every register.
const LONGEST_FRAME_CODE: usize = 1024;

/// In split DWARF, GCC gives a thread-local variable's address in the template for its offset.
pub(crate) fn tls_offset(constant: u64, module: &Module) -> u64 {
    let offset = |tls: TlsSegment| constant.checked_sub(tls.address.0).filter(|&at| at < tls.size);
    module.tls().and_then(offset).unwrap_or(constant)
}

/// GCC names only the first register of a value that fills several.
pub(crate) fn spread_over_registers(first: u16, size: u64) -> Location {
    let registers: Range<u16> = first..first.saturating_add(size.div_ceil(4).min(16) as u16);
    let pieces = registers.flat_map(|number| Location::from(Place::Register(number)).slice(0, 32));
    Location { pieces: pieces.collect() }
}

/// Corrects the call frame rules for `address`, if they are GCC's.
pub(crate) fn correct_rules(rules: &mut Rules, module: &Module, address: FileAddress) {
    let CfaRule::Expression(cfa) = &rules.cfa else { return };
    let is_initial = *cfa == pair(STACK_POINTER);
    if !cfa.starts_with(&pair(STACK_POINTER)) && !cfa.starts_with(&pair(FRAME_POINTER)) {
        return;
    }
    // The rule for the pc gives a value where it claims a place, and none restores the stack pointer.
    rules.set(PC, Rule::CallerPair(LINK));
    rules.set(STACK_POINTER, Rule::CfaBits(0));
    rules.set(STACK_POINTER + 1, Rule::CfaBits(32));

    // The rules lag behind the prologue, and ignore the epilogue.
    let start = rules.start.unwrap_or(address);
    let executed = module.stored_at(start).get(..(address.0 - start.0) as usize);
    let (words, _) = executed.unwrap_or_default().as_chunks();
    let words = words.iter().map(|word| u32::from_le_bytes(*word));
    let next = module.stored_at(address).first_chunk().map(|word| u32::from_le_bytes(*word));
    let is_half_set = next.is_some_and(|word| word & !CONSTANT == FINISH_FRAME_POINTER);
    let grown =
        if is_initial || is_half_set { growth(words) } else { is_in_epilogue(words).then_some(0) };
    if let Some(bytes) = grown {
        let minus = [&[dw::DW_OP_const4u.0][..], &bytes.to_le_bytes(), &[dw::DW_OP_minus.0]];
        rules.cfa = CfaRule::Expression([&pair(STACK_POINTER)[..], &minus.concat()].concat());
    }
}

/// GCC's expression for the 64-bit value of two registers.
fn pair(low: u16) -> [u8; 10] {
    let (low, bregx) = (low as u8, dw::DW_OP_bregx.0);
    [bregx, low + 1, 0, dw::DW_OP_const1u.0, 32, dw::DW_OP_shl.0, bregx, low, 0, dw::DW_OP_plus.0]
}

/// What the prologue has added to the stack pointer.
fn growth(words: impl Iterator<Item = u32>) -> Option<u32> {
    let mut words =
        words.take(LONGEST_FRAME_CODE).skip_while(|word| word & !CONSTANT != GROW_STACK);
    match (words.next()? & CONSTANT) >> 8 {
        inline @ 128..=192 => Some(inline - 128),
        _ => words.next(),
    }
}

fn is_in_epilogue(words: impl DoubleEndedIterator<Item = u32>) -> bool {
    let mut since_return = words.rev().take(LONGEST_FRAME_CODE).take_while(|&word| word != RETURN);
    since_return.any(|word| SHRINK_STACK.contains(&(word & !CONSTANT)))
}
