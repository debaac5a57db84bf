//! Runs a kernel on the vector unit: lane by lane, on lane 0 alone, or on all 64 lanes at once with
//! the host's vector instructions.
#![allow(unsafe_code)]

use std::mem::MaybeUninit;

use crate::LANES;
use crate::block::{Action, Cursor, Flow, Handler, Op, conjure};
use crate::kernel::{Input, Kernel, Output};
use crate::machine::Machine;
use crate::registers::{Feed, Registers, Row, Slot, Source};
use crate::wide::{Avx2, Avx512, GROUP, GROUPS, Group, Wide, part};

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

    /// Lets the compiler use these instructions for `work`, and for all that is inlined into it.
    #[inline(always)]
    pub(crate) fn vectorise<T>(self, work: impl FnOnce() -> T) -> T {
        #[inline(never)]
        fn portable<T>(work: impl FnOnce() -> T) -> T {
            work()
        }

        #[target_feature(enable = "avx2")]
        fn avx2<T>(work: impl FnOnce() -> T) -> T {
            work()
        }

        #[target_feature(enable = "avx512f,avx512vl,avx512dq")]
        fn avx512<T>(work: impl FnOnce() -> T) -> T {
            work()
        }

        match self.0 {
            Level::Portable => portable(work),
            // SAFETY: only `available` makes this level, after asking the processor.
            Level::Avx2 => unsafe { avx2(work) },
            // SAFETY: as above.
            Level::Avx512 => unsafe { avx512(work) },
        }
    }

    /// Runs a `kernel` that programs use a lot. It costs several copies of its code.
    pub(crate) fn fast<S, K: Kernel<S>>(self, kernel: K) -> Action {
        self.choose(arithmetic(kernel))
    }

    /// Runs `paths` in the best ways that this level allows.
    pub(crate) fn choose<P: Paths>(self, paths: P) -> Action {
        /// The handler for a level. Several lanes get a function of their own, so that one lane
        /// does not pay for their stack frame.
        macro_rules! handler {
            ($wide:ty, $features:literal) => {{
                #[target_feature(enable = $features)]
                fn first_lane<P: Paths>(
                    machine: &mut Machine,
                    cursor: Cursor,
                    registers: Registers,
                ) -> Flow {
                    // SAFETY: `choose` was given a value of the type.
                    let paths = unsafe { conjure::<P>() };
                    match registers.exec() {
                        1 if paths.first_lane(machine, cursor.op(), registers) => {
                            cursor.proceed(machine, registers)
                        }
                        _ => all_lanes::<P>(machine, cursor, registers),
                    }
                }

                #[target_feature(enable = $features)]
                #[inline(never)]
                fn all_lanes<P: Paths>(
                    machine: &mut Machine,
                    cursor: Cursor,
                    registers: Registers,
                ) -> Flow {
                    // SAFETY: as above.
                    let (paths, exec) = (unsafe { conjure::<P>() }, registers.exec());
                    let several = exec & exec.wrapping_sub(1) != 0;
                    if several && paths.all_lanes(<$wide>::new(), machine, cursor.op(), registers) {
                        cursor.proceed(machine, registers)
                    } else {
                        cursor.fall_back(machine, registers)
                    }
                }

                first_lane::<P>
            }};
        }

        fn portable<P: Paths>(machine: &mut Machine, op: &Op, registers: Registers) -> Flow {
            // SAFETY: as above.
            unsafe { conjure::<P>() }.each_lane(machine, op, registers)
        }

        let _ = paths;
        let handler: Handler = match self.0 {
            Level::Portable => return Action::indirect(portable::<P>),
            Level::Avx2 => handler!(Avx2, "avx2,fma,bmi1,bmi2,lzcnt"),
            Level::Avx512 => handler!(Avx512, "avx2,fma,bmi1,bmi2,lzcnt,avx512f,avx512vl,avx512dq"),
        };
        // SAFETY: only `available` makes these levels, after asking the processor.
        unsafe { Action::with_fallback(handler, portable::<P>) }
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
    #[inline(always)]
    fn first_lane(self, _: &Machine, _: &Op, _: Registers) -> bool {
        false
    }
    /// When several lanes are active. All that it calls with `wide` must be inlined.
    fn all_lanes<W: Wide>(
        self,
        wide: W,
        machine: &mut Machine,
        op: &Op,
        registers: Registers,
    ) -> bool;
}

/// The lanes in `mask`, from the lowest.
#[inline(always)]
pub fn each(mut mask: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lane = (mask != 0).then(|| mask.trailing_zeros() as usize % LANES);
        mask &= mask.wrapping_sub(1);
        lane
    })
}

/// Writes the active lanes of the vector register at `slot`.
pub(crate) fn commit(registers: Registers, slot: Slot, row: &Row) {
    match registers.exec() {
        u64::MAX => registers.set_row(slot, 0, row),
        exec => each(exec).for_each(|lane| registers.set_lane(slot, 0, lane, row[lane])),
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

/// One source of a kernel, of type `T`.
struct Operand<'a, W: Wide, T> {
    words: [Option<Feed<'a, W>>; 2],
    mask: u64,
    ty: std::marker::PhantomData<T>,
}

impl<'a, W: Wide, T: Input> Operand<'a, W, T> {
    #[inline(always)]
    fn new(
        wide: W,
        registers: &'a Registers,
        source: Source,
        [low, high]: &'a mut [MaybeUninit<W::Words>; 2],
    ) -> Self {
        let low = if T::WORDS > 0 { Some(registers.feed(wide, source.0, low)) } else { None };
        let high = if T::WORDS > 1 { Some(registers.feed(wide, source.1, high)) } else { None };
        let mask = if T::IS_FLAG { registers.first(source) } else { 0 };
        Self { words: [low, high], mask, ty: std::marker::PhantomData }
    }

    /// Its low and high words in one group of lanes.
    #[inline(always)]
    fn get(&self, wide: W, group: usize) -> [Group; 2] {
        let zero = wide.splat(0);
        let [low, high] = match self.words {
            [Some(low), Some(high)] => [low.get(group), high.get(group)],
            [Some(low), None] => [low.get(group), zero],
            _ => [wide.select(part(self.mask, group), wide.splat(1), zero), zero],
        };
        [wide.unpack(low), wide.unpack(high)]
    }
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
    fn all_lanes<W: Wide>(self, wide: W, _: &mut Machine, op: &Op, registers: Registers) -> bool {
        let (mut a, mut b, mut c) =
            ([MaybeUninit::uninit(); 2], [MaybeUninit::uninit(); 2], [MaybeUninit::uninit(); 2]);
        let a = Operand::<W, K::A>::new(wide, &registers, op.sources[0], &mut a);
        let b = Operand::<W, K::B>::new(wide, &registers, op.sources[1], &mut b);
        let c = Operand::<W, K::C>::new(wide, &registers, op.sources[2], &mut c);
        let (exec, result, mut flags) = (registers.exec(), op.result, 0);
        for group in 0..GROUPS {
            let (a, b, c) = (a.get(wide, group), b.get(wide, group), c.get(wide, group));
            let (mut low, mut high, mut signs) = ([0; GROUP], [0; GROUP], [0; GROUP]);
            for lane in 0..GROUP {
                let join = |words: &[Group; 2]| {
                    u64::from(words[0][lane]) | u64::from(words[1][lane]) << 32
                };
                let (bits, flag) = self.0.apply(join(&a), join(&b), join(&c));
                (low[lane], high[lane]) = (bits as u32, (bits >> 32) as u32);
                signs[lane] = u32::from(flag).wrapping_neg();
            }
            if K::Result::WORDS > 0 {
                registers.set_group((wide, exec), (result, 0, group), wide.pack(low));
            }
            if K::Result::WORDS > 1 {
                registers.set_group((wide, exec), (result, 1, group), wide.pack(high));
            }
            flags |= u64::from(wide.signs(wide.pack(signs))) << (GROUP * group);
        }
        if K::Result::HAS_FLAG {
            registers.set_pair(op.flag, flags & exec);
        }
        true
    }
}
