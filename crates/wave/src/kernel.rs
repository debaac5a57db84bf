//! An instruction's meaning is a plain function, its kernel. Its types tell which registers it uses.

use half::f16;

use crate::block::Action;
use crate::registers::Source;

/// A source of a kernel. A `bool` is SCC to the scalar unit, and a lane's bit to the vector unit.
pub(crate) trait Input: Copy {
    /// How many registers it fills; none for a `bool`.
    const WORDS: usize;
    const IS_FLAG: bool = false;
    fn from_bits(bits: u64) -> Self;
}

/// The result of a kernel: a number, a `bool`, or both.
pub(crate) trait Output: Copy {
    const WORDS: usize;
    const HAS_FLAG: bool;
    fn into_bits(self) -> (u64, bool);
}

macro_rules! numbers {
    ($($number:ty: $bits:ty),*) => {$(
        impl Input for $number {
            const WORDS: usize = size_of::<Self>().div_ceil(4);
            #[inline(always)]
            fn from_bits(bits: u64) -> Self {
                Self::from_ne_bytes((bits as $bits).to_ne_bytes())
            }
        }

        impl Output for $number {
            const WORDS: usize = <Self as Input>::WORDS;
            const HAS_FLAG: bool = false;
            #[inline(always)]
            fn into_bits(self) -> (u64, bool) {
                (<$bits>::from_ne_bytes(self.to_ne_bytes()).into(), false)
            }
        }
    )*};
}

numbers!(u16: u16, i16: u16, f16: u16, u32: u32, i32: u32, f32: u32, u64: u64, i64: u64, f64: u64);

impl Input for () {
    const WORDS: usize = 0;
    fn from_bits(_: u64) {}
}

impl Input for bool {
    const WORDS: usize = 0;
    const IS_FLAG: bool = true;
    #[inline(always)]
    fn from_bits(bits: u64) -> Self {
        bits & 1 != 0
    }
}

impl Output for bool {
    const WORDS: usize = 0;
    const HAS_FLAG: bool = true;
    #[inline(always)]
    fn into_bits(self) -> (u64, bool) {
        (0, self)
    }
}

impl<T: Output> Output for (T, bool) {
    const WORDS: usize = T::WORDS;
    const HAS_FLAG: bool = true;
    #[inline(always)]
    fn into_bits(self) -> (u64, bool) {
        (self.0.into_bits().0, self.1)
    }
}

/// A function of one, two or three sources that captures nothing.
pub(crate) trait Kernel<Sources>: Copy {
    type A: Input;
    type B: Input;
    type C: Input;
    type Result: Output;

    fn call(self, a: Self::A, b: Self::B, c: Self::C) -> Self::Result;

    /// The same on bits.
    #[inline(always)]
    fn apply(self, a: u64, b: u64, c: u64) -> (u64, bool) {
        self.call(Input::from_bits(a), Input::from_bits(b), Input::from_bits(c)).into_bits()
    }
}

macro_rules! arity {
    ($($name:ident: $source:ident),*; $b:ty, $c:ty; $($unused:tt),*) => {
        impl<F: Fn($($source),*) -> R + Copy, $($source: Input,)* R: Output> Kernel<($($source,)*)> for F {
            type A = A;
            type B = $b;
            type C = $c;
            type Result = R;

            #[inline(always)]
            fn call(self, $($name: $source,)* $($unused: ()),*) -> R {
                self($($name),*)
            }
        }
    };
}

arity!(a: A; (), (); _, _);
arity!(a: A, b: B; B, (); _);
arity!(a: A, b: B, c: C; B, C;);

/// Runs `kernel` on the scalar unit.
pub(crate) fn scalar<S, K: Kernel<S>>(kernel: K) -> Action {
    Action::simple(move |op, registers| {
        let read = |source: Source| registers.first(source);
        let (bits, flag) =
            kernel.apply(read(op.sources[0]), read(op.sources[1]), read(op.sources[2]));
        match K::Result::WORDS {
            0 => {}
            1 => registers.set(op.result, 0, bits as u32),
            _ => registers.set_pair(op.result, bits),
        }
        if K::Result::HAS_FLAG {
            registers.set(op.flag, 0, flag.into());
        }
    })
}
