//! Sixteen lanes at a time, in the vector registers of the host.
//!
//! The compiler vectorises a kernel by itself, but not what surrounds it: masks and moves between
//! lanes. Those are spelled out here, once for each level of the host.
#![allow(unsafe_code)]

use std::arch::asm;
use std::arch::x86_64::*;
use std::mem::transmute;

/// How many lanes are computed together.
pub(crate) const GROUP: usize = 16;

/// How many groups a wave has.
pub(crate) const GROUPS: usize = crate::LANES / GROUP;

/// A word for each lane of a group.
pub(crate) type Group = [u32; GROUP];

/// A level of vector instructions. A value of the type proves that the host has them. Its methods
/// are quick only when they are inlined into a function that enables that level.
pub(crate) trait Wide: Copy {
    /// A [`Group`] in registers. Any 64 bytes are one.
    type Words: Copy;

    fn pack(self, group: Group) -> Self::Words;
    fn unpack(self, words: Self::Words) -> Group;
    fn splat(self, word: u32) -> Self::Words;
    fn or(self, a: Self::Words, b: Self::Words) -> Self::Words;
    fn subtract(self, a: Self::Words, b: Self::Words) -> Self::Words;
    fn max(self, a: Self::Words, b: Self::Words) -> Self::Words;
    /// Whether any lane has one of these `bits`.
    fn has(self, a: Self::Words, bits: u32) -> bool;
    /// Whether any lane is above `limit`.
    fn exceeds(self, a: Self::Words, limit: u32) -> bool;
    /// The top bit of each lane.
    fn signs(self, a: Self::Words) -> u16;
    /// `new` in the lanes of `mask`, and `old` in the others.
    fn select(self, mask: u16, new: Self::Words, old: Self::Words) -> Self::Words;
    /// The same, for a result that is stored where `old` was read.
    fn merge(self, mask: u16, new: Self::Words, old: Self::Words) -> Self::Words;
    /// For each lane, the word of `table` at its offset in bytes, modulo 64.
    fn pick(self, table: Self::Words, offsets: Self::Words) -> Self::Words;
    /// The same from a table that is twice as long.
    fn pick_of_two(self, table: [Self::Words; 2], offsets: Self::Words) -> Self::Words;
}

/// Defines methods of [`Wide`], each of which uses the instructions of its level.
macro_rules! methods {
    ($(fn $name:ident($self:ident $(, $parameter:ident: $ty:ty)*) -> $result:ty $body:block)*) => {
        $(#[inline(always)]
        #[allow(unused_unsafe, reason = "some only call others")]
        fn $name($self $(, $parameter: $ty)*) -> $result {
            // SAFETY: `self` proves that the host has the instructions, and none touches memory.
            unsafe { $body }
        })*

        #[inline(always)]
        fn pack(self, group: Group) -> Self::Words {
            // SAFETY: both are 64 bytes of plain data.
            unsafe { transmute(group) }
        }

        #[inline(always)]
        fn unpack(self, words: Self::Words) -> Group {
            // SAFETY: as above.
            unsafe { transmute(words) }
        }
    };
}

#[derive(Clone, Copy)]
pub(crate) struct Avx512(());

impl Avx512 {
    #[target_feature(enable = "avx512f,avx512dq")]
    #[inline]
    pub(crate) fn new() -> Self {
        Self(())
    }
}

impl Wide for Avx512 {
    type Words = __m512i;

    methods! {
        fn splat(self, word: u32) -> __m512i {
            _mm512_set1_epi32(word as i32)
        }
        fn or(self, a: __m512i, b: __m512i) -> __m512i {
            _mm512_or_si512(a, b)
        }
        fn subtract(self, a: __m512i, b: __m512i) -> __m512i {
            _mm512_sub_epi32(a, b)
        }
        fn max(self, a: __m512i, b: __m512i) -> __m512i {
            _mm512_max_epu32(a, b)
        }
        fn has(self, a: __m512i, bits: u32) -> bool {
            _mm512_test_epi32_mask(a, self.splat(bits)) != 0
        }
        fn exceeds(self, a: __m512i, limit: u32) -> bool {
            _mm512_cmpgt_epu32_mask(a, self.splat(limit)) != 0
        }
        fn signs(self, a: __m512i) -> u16 {
            _mm512_movepi32_mask(a)
        }
        fn select(self, mask: u16, new: __m512i, old: __m512i) -> __m512i {
            _mm512_mask_blend_epi32(mask, old, new)
        }
        fn merge(self, mask: u16, new: __m512i, old: __m512i) -> __m512i {
            self.select(mask, new, old)
        }
        fn pick(self, table: __m512i, offsets: __m512i) -> __m512i {
            _mm512_permutexvar_epi32(_mm512_srli_epi32::<2>(offsets), table)
        }
        fn pick_of_two(self, table: [__m512i; 2], offsets: __m512i) -> __m512i {
            _mm512_permutex2var_epi32(table[0], _mm512_srli_epi32::<2>(offsets), table[1])
        }
    }
}

type Halves = [__m256i; 2];

#[derive(Clone, Copy)]
pub(crate) struct Avx2(());

impl Avx2 {
    #[target_feature(enable = "avx2")]
    #[inline]
    pub(crate) fn new() -> Self {
        Self(())
    }

    /// `set` in the lanes whose `choice` has its top bit after a shift, and `clear` in the others.
    #[inline(always)]
    fn by_bit<const SHIFT: i32>(self, choice: __m256i, set: __m256i, clear: __m256i) -> __m256i {
        // SAFETY: `self` proves that the host has the instructions.
        unsafe {
            let choice = _mm256_castsi256_ps(_mm256_slli_epi32::<SHIFT>(choice));
            let (set, clear) = (_mm256_castsi256_ps(set), _mm256_castsi256_ps(clear));
            _mm256_castps_si256(_mm256_blendv_ps(clear, set, choice))
        }
    }
}

/// Hides from the compiler how `words` were computed. Unlike `black_box`, it keeps them in a register.
#[target_feature(enable = "avx2")]
#[inline]
fn opaque(mut words: __m256i) -> __m256i {
    // SAFETY: it has no instruction.
    unsafe {
        asm!("/* {} */", inout(ymm_reg) words, options(pure, nomem, nostack, preserves_flags))
    };
    words
}

/// An array of `$value` for each `$half` of a group.
macro_rules! both {
    ($half:ident => $value:expr) => {
        [
            {
                let $half = 0;
                $value
            },
            {
                let $half = 1;
                $value
            },
        ]
    };
}

impl Wide for Avx2 {
    type Words = Halves;

    methods! {
        fn splat(self, word: u32) -> Halves {
            [_mm256_set1_epi32(word as i32); 2]
        }
        fn or(self, a: Halves, b: Halves) -> Halves {
            both!(half => _mm256_or_si256(a[half], b[half]))
        }
        fn subtract(self, a: Halves, b: Halves) -> Halves {
            both!(half => _mm256_sub_epi32(a[half], b[half]))
        }
        fn max(self, a: Halves, b: Halves) -> Halves {
            both!(half => _mm256_max_epu32(a[half], b[half]))
        }
        fn has(self, a: Halves, bits: u32) -> bool {
            _mm256_testz_si256(_mm256_or_si256(a[0], a[1]), self.splat(bits)[0]) == 0
        }
        fn exceeds(self, a: Halves, limit: u32) -> bool {
            let (highest, limit) = (_mm256_max_epu32(a[0], a[1]), self.splat(limit)[0]);
            _mm256_movemask_epi8(_mm256_cmpeq_epi32(_mm256_max_epu32(highest, limit), limit)) != -1
        }
        fn signs(self, a: Halves) -> u16 {
            let [low, high] = both!(half => _mm256_movemask_ps(_mm256_castsi256_ps(a[half])));
            (low | high << 8) as u16
        }
        fn select(self, mask: u16, new: Halves, old: Halves) -> Halves {
            let shifts = self.pack(const { steps(31, -1) });
            let mask = _mm256_set1_epi32(mask.into());
            both!(half => self.by_bit::<0>(_mm256_sllv_epi32(mask, shifts[half]), new[half], old[half]))
        }
        fn merge(self, mask: u16, new: Halves, old: Halves) -> Halves {
            // The compiler would make a masked store of it, which is slow on AMD's Zen 2 and 3.
            let merged = self.select(mask, new, old);
            both!(half => opaque(merged[half]))
        }
        fn pick(self, table: Halves, offsets: Halves) -> Halves {
            both!(half => {
                let indices = _mm256_srli_epi32::<2>(offsets[half]);
                let [low, high] = both!(part => _mm256_permutevar8x32_epi32(table[part], indices));
                self.by_bit::<26>(offsets[half], high, low)
            })
        }
        fn pick_of_two(self, table: [Halves; 2], offsets: Halves) -> Halves {
            let (low, high) = (self.pick(table[0], offsets), self.pick(table[1], offsets));
            both!(half => self.by_bit::<25>(offsets[half], high[half], low[half]))
        }
    }
}

/// `first` in the first lane, and `step` more in each of the others.
pub(crate) const fn steps(first: u32, step: i32) -> Group {
    let (mut group, mut lane) = ([0; GROUP], 0);
    while lane < GROUP {
        group[lane] = first.wrapping_add_signed(step * lane as i32);
        lane += 1;
    }
    group
}

/// The bits of a wave's `mask` for one of its groups.
#[inline(always)]
pub(crate) fn part(mask: u64, group: usize) -> u16 {
    (mask >> (GROUP * group)) as u16
}
