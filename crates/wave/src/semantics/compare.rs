//! The vector unit's comparisons. The low bits of an opcode are the outcomes for which it holds.

use half::f16;
use isa::{Row, Type};

use super::float::{Float, is_in_class};
use crate::Simd;
use crate::block::Action;
use crate::kernel::Input;
use crate::lanes::plain;

const LESS: u16 = 1;
const EQUAL: u16 = 2;
const GREATER: u16 = 4;
const UNORDERED: u16 = 8;

/// The kernel, and whether it takes the sources in reverse.
pub(super) fn kernel(simd: Simd, row: &Row) -> (Action, bool) {
    let (number, ty) = (row.number, row.sources[0]);
    if number < 0x20 {
        let class = match ty {
            Type::F16 => plain(is_in_class::<f16>),
            Type::F32 => simd.fast(is_in_class::<f32>),
            _ => simd.fast(is_in_class::<f64>),
        };
        return (class, false);
    }
    // "Greater" is "less" with the sources reversed, which halves the number of kernels.
    let reversed = number & (LESS | GREATER) == GREATER;
    let outcomes = if reversed { number ^ (LESS | GREATER) } else { number } & 15;
    // To an integer comparison, the bit for "unordered" means "unsigned".
    let action = match (ty, outcomes & 8 != 0) {
        (Type::F16, _) => half(outcomes),
        (Type::F32, _) => float::<f32>(simd, outcomes),
        (Type::F64, _) => float::<f64>(simd, outcomes),
        (Type::B16, false) => integer::<i16, u16>(simd, outcomes),
        (Type::B16, true) => integer::<u16, u16>(simd, outcomes),
        (Type::B32, false) => integer::<i32, u32>(simd, outcomes),
        (Type::B32, true) => integer::<u32, u32>(simd, outcomes),
        (_, false) => integer::<i64, u64>(simd, outcomes),
        (_, true) => integer::<u64, u64>(simd, outcomes),
    };
    (action, reversed)
}

#[inline(always)]
fn holds<T: PartialOrd, const OUTCOMES: u16>(a: T, b: T) -> bool {
    let (less, equal, greater) = (a < b, a == b, a > b);
    let wanted = |outcome| OUTCOMES & outcome != 0;
    less & wanted(LESS)
        | equal & wanted(EQUAL)
        | greater & wanted(GREATER)
        | !(less | equal | greater) & wanted(UNORDERED)
}

fn constant(value: bool) -> Action {
    if value { plain(|(): ()| true) } else { plain(|(): ()| false) }
}

/// Equality is the same for `T` and its `Unsigned` twin.
fn integer<T: Input + Ord, Unsigned: Input + Ord>(simd: Simd, outcomes: u16) -> Action {
    match outcomes & 7 {
        1 => simd.fast(holds::<T, 1>),
        2 => simd.fast(holds::<Unsigned, 2>),
        3 => simd.fast(holds::<T, 3>),
        5 => simd.fast(holds::<Unsigned, 5>),
        all_or_none => constant(all_or_none != 0),
    }
}

macro_rules! float_kernel {
    ($run:expr, $ty:ty, $outcomes:expr) => {
        float_kernel!($run, $ty, $outcomes, 1 2 3 5 7 8 9 10 11 13)
    };
    ($run:expr, $ty:ty, $outcomes:expr, $($each:literal)*) => {
        match $outcomes {
            $($each => $run(holds::<$ty, $each>),)*
            all_or_none => constant(all_or_none != 0),
        }
    };
}

fn float<F: Float>(simd: Simd, outcomes: u16) -> Action {
    float_kernel!(|kernel| simd.fast(kernel), F, outcomes)
}

fn half(outcomes: u16) -> Action {
    float_kernel!(plain, f16, outcomes)
}
