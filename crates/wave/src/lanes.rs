//! Runs a kernel on the vector unit: lane by lane, on lane 0 alone, or on all 64 lanes at once with
//! the host's vector instructions.
#![allow(unsafe_code)]

use crate::LANES;
use crate::block::{Action, AnyLanes, Cursor, Flow, Op, conjure};
use crate::kernel::{Input, Kernel, Output};
use crate::machine::Machine;
use crate::registers::{Registers, Row, Slot, Source};

/// Vector instructions that this host has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Simd(Level);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Level {
    Portable,
    Avx2,
    Avx512,
}

impl Simd {
    /// Every choice that works here, from none at all to the best. They give the same results.
    pub fn available() -> Vec<Self> {
        use std::arch::is_x86_feature_detected as has;
        let avx2 = has!("avx2") && has!("fma") && has!("bmi1") && has!("bmi2") && has!("lzcnt");
        let avx512 = avx2 && has!("avx512f") && has!("avx512vl") && has!("avx512dq");
        let levels = [(Level::Portable, true), (Level::Avx2, avx2), (Level::Avx512, avx512)];
        levels.into_iter().filter(|&(_, works)| works).map(|(level, _)| Self(level)).collect()
    }

    /// The fastest choice.
    pub fn best() -> Self {
        Self::available().pop().unwrap_or(Self(Level::Portable))
    }

    /// Runs a `kernel` that programs use a lot. It costs several copies of its code.
    pub(crate) fn fast<S, K: Kernel<S>>(self, kernel: K) -> Action {
        self.choose(arithmetic(kernel))
    }

    /// Runs `paths` in the best ways that this level allows.
    pub(crate) fn choose<P: Paths>(self, paths: P) -> Action {
        #[target_feature(enable = "avx2,fma,bmi1,bmi2,lzcnt")]
        fn first_lane<P: Paths>(
            machine: &mut Machine,
            cursor: Cursor,
            registers: Registers,
        ) -> Flow {
            // SAFETY: `choose` was given a value of the type.
            let paths = unsafe { conjure::<P>() };
            if registers.exec() == 1 && paths.first_lane(machine, cursor.op(), registers) {
                cursor.proceed(machine, registers)
            } else {
                cursor.fall_back(machine, registers)
            }
        }

        #[inline(never)]
        fn portable<P: Paths>(machine: &mut Machine, op: &Op, registers: Registers) -> Flow {
            // SAFETY: as above.
            unsafe { conjure::<P>() }.each_lane(machine, op, registers)
        }

        #[inline(always)]
        fn wide<P: Paths>(machine: &mut Machine, op: &Op, registers: Registers) -> Flow {
            let exec = registers.exec();
            let several = exec & exec.wrapping_sub(1) != 0;
            // SAFETY: as above.
            if several && unsafe { conjure::<P>() }.all_lanes(machine, op, registers) {
                Flow::Next
            } else {
                portable::<P>(machine, op, registers)
            }
        }

        #[target_feature(enable = "avx2,fma,bmi1,bmi2,lzcnt")]
        fn avx2<P: Paths>(machine: &mut Machine, op: &Op, registers: Registers) -> Flow {
            wide::<P>(machine, op, registers)
        }

        #[target_feature(enable = "avx2,fma,bmi1,bmi2,lzcnt,avx512f,avx512vl,avx512dq")]
        fn avx512<P: Paths>(machine: &mut Machine, op: &Op, registers: Registers) -> Flow {
            wide::<P>(machine, op, registers)
        }

        let _ = paths;
        let any_lanes: AnyLanes = match self.0 {
            Level::Portable => return Action::indirect(portable::<P>),
            Level::Avx2 => avx2::<P>,
            Level::Avx512 => avx512::<P>,
        };
        // SAFETY: only `available` makes these levels, after asking the processor.
        unsafe { Action::with_fallback(first_lane::<P>, any_lanes) }
    }
}

/// Runs a `kernel` that is rare, or that vector instructions would not help, lane by lane.
pub(crate) fn plain<S, K: Kernel<S>>(kernel: K) -> Action {
    let _ = kernel;
    Action::indirect(|machine, op, registers| {
        // SAFETY: `plain` was given a value of the type.
        arithmetic::<S, K>(unsafe { conjure() }).each_lane(machine, op, registers)
    })
}

/// The ways to run one vector operation. A quick way may decline, by returning `false`.
pub(crate) trait Paths: Copy {
    /// For any active lanes.
    fn each_lane(self, machine: &mut Machine, op: &Op, registers: Registers) -> Flow;
    /// When lane 0 alone is active, as in GCC's scalar code.
    fn first_lane(self, machine: &Machine, op: &Op, registers: Registers) -> bool;
    /// When several lanes are active, in fixed loops that the compiler vectorises.
    fn all_lanes(self, machine: &mut Machine, op: &Op, registers: Registers) -> bool;
}

/// The lanes in `mask`, from the lowest.
#[inline(always)]
pub(crate) fn each(mut mask: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lane = (mask != 0).then(|| mask.trailing_zeros() as usize % LANES);
        mask &= mask.wrapping_sub(1);
        lane
    })
}

/// `new` in the lanes of `mask`, and `old` in the others.
#[inline(always)]
pub(crate) fn blend(mask: u64, new: &Row, old: &Row) -> Row {
    let mut row = [0; LANES];
    for half in 0..2 {
        let bits = (mask >> (32 * half)) as u32;
        for bit in 0..32 {
            let lane = 32 * half + bit;
            row[lane] = if bits & 1 << bit != 0 { new[lane] } else { old[lane] };
        }
    }
    row
}

/// Writes the active lanes of the vector register that is `word` after `slot`.
#[inline(always)]
pub(crate) fn commit(registers: Registers, slot: Slot, word: usize, row: &Row) {
    match registers.exec() {
        u64::MAX => registers.set_row(slot, word, row),
        exec => registers.set_row(slot, word, &blend(exec, row, &registers.row(slot, word))),
    }
}

/// The ways to run `kernel` in each active lane.
#[inline(always)]
pub(crate) fn arithmetic<S, K: Kernel<S>>(kernel: K) -> impl Paths {
    Arithmetic::<S, K>(kernel, std::marker::PhantomData)
}

struct Arithmetic<S, K>(K, std::marker::PhantomData<fn(S)>);

impl<S, K: Copy> Clone for Arithmetic<S, K> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<S, K: Copy> Copy for Arithmetic<S, K> {}

/// Lanes are computed in groups that fit the host's registers, and half a mask.
const GROUP: usize = 32;

/// The low and high words of a source in one group of lanes.
#[inline(always)]
fn group<T: Input>(registers: Registers, source: Source, index: usize) -> [[u32; GROUP]; 2] {
    let mut words = [[0; GROUP]; 2];
    if T::IS_FLAG {
        let bits = registers.get(if index == 0 { source.0 } else { source.1 }, 0);
        for (bit, word) in words[0].iter_mut().enumerate() {
            *word = bits >> bit;
        }
    }
    if T::WORDS > 0 {
        words[0] = registers.group(source.0, index);
    }
    if T::WORDS > 1 {
        words[1] = registers.group(source.1, index);
    }
    words
}

impl<S, K: Kernel<S>> Paths for Arithmetic<S, K> {
    #[inline(always)]
    fn each_lane(self, _: &mut Machine, op: &Op, registers: Registers) -> Flow {
        let mut flags = 0;
        for lane in each(registers.exec()) {
            let read = |is_flag, source| match is_flag {
                true => registers.first(source) >> lane,
                false => registers.in_lane(source, lane),
            };
            let [a, b, c] = op.sources;
            let (bits, flag) = self.0.apply(
                read(K::A::IS_FLAG, a),
                read(K::B::IS_FLAG, b),
                read(K::C::IS_FLAG, c),
            );
            for word in 0..K::Result::WORDS {
                registers.set_lane(op.result, word, lane, (bits >> (32 * word)) as u32);
            }
            flags |= u64::from(flag) << lane;
        }
        if K::Result::HAS_FLAG {
            registers.set_pair(op.flag, flags);
        }
        Flow::Next
    }

    #[inline(always)]
    fn first_lane(self, _: &Machine, op: &Op, registers: Registers) -> bool {
        let read = |index: usize| registers.first(op.sources[index]);
        let (bits, flag) = self.0.apply(read(0), read(1), read(2));
        for word in 0..K::Result::WORDS {
            registers.set_lane(op.result, word, 0, (bits >> (32 * word)) as u32);
        }
        if K::Result::HAS_FLAG {
            registers.set_pair(op.flag, flag.into());
        }
        true
    }

    #[inline(always)]
    fn all_lanes(self, _: &mut Machine, op: &Op, registers: Registers) -> bool {
        let (mut low, mut high, mut flags) = ([0; LANES], [0; LANES], 0);
        for index in 0..LANES / GROUP {
            let a = group::<K::A>(registers, op.sources[0], index);
            let b = group::<K::B>(registers, op.sources[1], index);
            let c = group::<K::C>(registers, op.sources[2], index);
            let mut group_flags = 0_u32;
            for lane in 0..GROUP {
                let join = |words: &[[u32; GROUP]; 2]| {
                    u64::from(words[0][lane]) | u64::from(words[1][lane]) << 32
                };
                let (bits, flag) = self.0.apply(join(&a), join(&b), join(&c));
                low[index * GROUP + lane] = bits as u32;
                high[index * GROUP + lane] = (bits >> 32) as u32;
                group_flags |= u32::from(flag) << lane;
            }
            flags |= u64::from(group_flags) << (index * GROUP);
        }
        for (word, row) in [&low, &high].into_iter().enumerate().take(K::Result::WORDS) {
            commit(registers, op.result, word, row);
        }
        if K::Result::HAS_FLAG {
            registers.set_pair(op.flag, flags & registers.exec());
        }
        true
    }
}
