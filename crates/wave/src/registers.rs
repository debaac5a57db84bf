//! One array of words holds all of a wave's registers, with constants and temporaries, so that an
//! operand of any kind is an index.
#![allow(unsafe_code)]

use std::cell::RefCell;
use std::marker::PhantomData;
use std::mem::MaybeUninit;

use isa::{INLINE_FLOATS, register};

use crate::LANES;
use crate::wide::{GROUP, GROUPS, Wide, part};

/// One word for each lane.
pub(crate) type Row = [u32; LANES];

const SCALAR_TEMPORARIES: u16 = 130;
const FIRST_CONSTANT: u16 = 192;
const FIRST_VECTOR: u16 = 320;
const FIRST_VGPR: u16 = FIRST_VECTOR + 2 * Temporary::COUNT * LANES as u16;

/// The inline constants, and the masks that modifiers need.
const CONSTANTS: [u32; (FIRST_VECTOR - FIRST_CONSTANT) as usize] = {
    let masks = [0x8000, 0x7fff, 0xffff, 0xffff_0000, 1 << 31, !0 >> 1, INLINE_FLOATS[8].2 as u32];
    let mut all = [0; _];
    let mut index = 0;
    while index <= 80 {
        all[index] = (index as i32 - 16) as u32;
        if index < INLINE_FLOATS.len() {
            let (half, single, double) = INLINE_FLOATS[index];
            all[81 + 3 * index] = half as u32;
            all[82 + 3 * index] = single;
            all[83 + 3 * index] = (double >> 32) as u32;
        }
        if index < masks.len() {
            all[108 + index] = masks[index];
        }
        index += 1;
    }
    all
};

/// The index of a scalar word, or of one lane of a vector register.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Slot(u16);

impl Slot {
    pub(crate) const FLAT_SCRATCH: Self = Self::scalar(register::FLAT_SCRATCH);
    pub(crate) const VCC: Self = Self::scalar(register::VCC);
    pub(crate) const M0: Self = Self::scalar(register::M0);
    pub(crate) const EXEC: Self = Self::scalar(register::EXEC);
    pub(crate) const SCC: Self = Self(128);
    pub(crate) const ZERO: Self = Self(FIRST_CONSTANT + 16);

    pub(crate) const fn scalar(number: u8) -> Self {
        Self(number as u16 % 128)
    }

    pub(crate) const fn vgpr(number: u8) -> Self {
        Self(FIRST_VGPR + number as u16 * LANES as u16)
    }

    /// Accumulator registers follow the last vector register.
    pub(crate) const fn agpr(number: u8) -> Self {
        Self(Self::vgpr(number).0 + register::VGPR_COUNT * LANES as u16)
    }

    /// One of several scalar pairs that last for an instruction.
    pub(crate) fn scalar_temporary(number: u16) -> Self {
        Self(SCALAR_TEMPORARIES + 2 * number % (FIRST_CONSTANT - SCALAR_TEMPORARIES))
    }

    /// The slot that always holds `value`, if there is one.
    pub(crate) fn constant(value: u32) -> Option<Self> {
        let index = CONSTANTS.iter().position(|&constant| constant == value)?;
        Some(Self(FIRST_CONSTANT + index as u16))
    }

    pub(crate) fn index(self) -> usize {
        self.0.into()
    }

    #[inline(always)]
    pub(crate) fn is_vector(self) -> bool {
        self.0 >= FIRST_VECTOR
    }

    /// The register that comes `count` after this one.
    pub(crate) fn after(self, count: u8) -> Self {
        Self(self.0 + u16::from(count) * if self.is_vector() { LANES as u16 } else { 1 })
    }

    /// One lane of this register, for use as a scalar.
    pub(crate) fn lane(self, lane: u8) -> Self {
        Self(self.0 + u16::from(self.lane_offset(lane.into())))
    }

    /// How far `lane` is from this slot: a scalar is the same for every lane.
    #[inline(always)]
    pub(crate) fn lane_offset(self, lane: usize) -> u8 {
        if self.is_vector() { (lane % LANES) as u8 } else { 0 }
    }
}

/// A pair of vector registers that lasts for an instruction.
#[derive(Clone, Copy)]
pub(crate) enum Temporary {
    First,
    Second,
    Third,
    Result,
    Spare,
}

impl Temporary {
    const COUNT: u16 = Self::Spare as u16 + 1;
    pub(crate) const SOURCES: [Self; 3] = [Self::First, Self::Second, Self::Third];

    pub(crate) fn slot(self) -> Slot {
        Slot(FIRST_VECTOR + 2 * self as u16 * LANES as u16)
    }
}

/// The slots of a value's low and high word.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Source(pub(crate) Slot, pub(crate) Slot);

impl Source {
    pub(crate) const ZERO: Self = Self(Slot::ZERO, Slot::ZERO);

    /// One register, extended with zeros.
    pub(crate) fn word(slot: Slot) -> Self {
        Self(slot, Slot::ZERO)
    }

    /// A register and the next.
    pub(crate) fn pair(low: Slot) -> Self {
        Self(low, low.after(1))
    }
}

#[derive(Clone, Copy, Debug)]
#[repr(C, align(64))]
struct AlignedRow(Row);

/// A wave's words.
#[derive(Clone, Debug)]
pub(crate) struct File(Vec<AlignedRow>);

/// As many as a workgroup has waves.
const SPARE_FILES: usize = 16;

thread_local! {
    /// The room of waves that have ended. For a short kernel, allocating it takes as long as running.
    static SPARE: RefCell<Vec<Vec<AlignedRow>>> = const { RefCell::new(Vec::new()) };
}

impl Drop for File {
    fn drop(&mut self) {
        // A thread that is ending keeps nothing.
        let _ = SPARE.try_with(|spare| {
            if spare.borrow().len() < SPARE_FILES {
                self.0.clear();
                spare.borrow_mut().push(std::mem::take(&mut self.0));
            }
        });
    }
}

impl File {
    pub(crate) fn new(vgpr_count: usize) -> Self {
        let mut file = Self(SPARE.with_borrow_mut(Vec::pop).unwrap_or_default());
        file.grow(Slot(FIRST_VGPR + (vgpr_count * LANES) as u16));
        file.words_mut()[FIRST_CONSTANT.into()..FIRST_VECTOR.into()].copy_from_slice(&CONSTANTS);
        file
    }

    /// How many rows hold `highest` and the 256 words after it.
    #[inline(always)]
    fn rows_for(highest: Slot) -> usize {
        highest.index() / LANES + 5
    }

    #[cold]
    pub(crate) fn grow(&mut self, highest: Slot) {
        let (old, more) = (self.0.len(), Self::rows_for(highest).saturating_sub(self.0.len()));
        self.0.reserve(more);
        // SAFETY: there is room for the rows, and zeros are a row. Unlike `resize`, this uses the
        // host's widest stores.
        unsafe {
            self.0.as_mut_ptr().add(old).write_bytes(0, more);
            self.0.set_len(old + more);
        }
    }

    pub(crate) fn words(&self) -> &[u32] {
        // SAFETY: a row is nothing but words.
        unsafe { std::slice::from_raw_parts(self.0.as_ptr().cast(), self.0.len() * LANES) }
    }

    pub(crate) fn words_mut(&mut self) -> &mut [u32] {
        // SAFETY: a row is nothing but words.
        unsafe { std::slice::from_raw_parts_mut(self.0.as_mut_ptr().cast(), self.0.len() * LANES) }
    }

    /// Two adjacent scalar registers.
    #[inline(always)]
    pub(crate) fn pair(&self, low: Slot) -> u64 {
        let words = &self.words()[low.index()..];
        u64::from(words[0]) | u64::from(words[1]) << 32
    }

    /// Opens the words for access without checks, making room for `highest` first.
    ///
    /// # Safety
    ///
    /// The result must be given no vector register's slot above `highest`.
    #[inline(always)]
    pub(crate) unsafe fn open(&mut self, highest: Slot) -> Registers<'_> {
        if self.0.len() < Self::rows_for(highest) {
            self.grow(highest);
        }
        Registers { words: self.0.as_mut_ptr().cast(), file: PhantomData }
    }
}

/// An open [`File`]. Every access is to a slot plus less than 256, for which the file has room.
#[derive(Clone, Copy)]
pub(crate) struct Registers<'a> {
    words: *mut u32,
    file: PhantomData<&'a mut File>,
}

impl Registers<'_> {
    #[inline(always)]
    fn read<T: Copy>(self, slot: Slot, offset: u8) -> T {
        // SAFETY: see the type. `T` is made of at most one row of words.
        unsafe { self.words.add(slot.index()).add(offset.into()).cast::<T>().read_unaligned() }
    }

    #[inline(always)]
    fn write<T: Copy>(self, slot: Slot, offset: u8, value: T) {
        // SAFETY: see the type. `T` is made of at most one row of words.
        unsafe {
            self.words.add(slot.index()).add(offset.into()).cast::<T>().write_unaligned(value)
        }
    }

    #[inline(always)]
    pub(crate) fn get(self, slot: Slot, offset: u8) -> u32 {
        self.read(slot, offset)
    }

    #[inline(always)]
    pub(crate) fn set(self, slot: Slot, offset: u8, value: u32) {
        self.write(slot, offset, value);
    }

    /// Two adjacent scalar registers.
    #[inline(always)]
    pub(crate) fn pair(self, slot: Slot) -> u64 {
        self.read(slot, 0)
    }

    #[inline(always)]
    pub(crate) fn set_pair(self, slot: Slot, value: u64) {
        self.write(slot, 0, value);
    }

    #[inline(always)]
    pub(crate) fn exec(self) -> u64 {
        self.pair(Slot::EXEC)
    }

    /// A scalar source, or lane 0 of a vector one.
    #[inline(always)]
    pub(crate) fn first(self, Source(low, high): Source) -> u64 {
        u64::from(self.get(low, 0)) | u64::from(self.get(high, 0)) << 32
    }

    /// A source as `lane` sees it.
    #[inline(always)]
    pub(crate) fn in_lane(self, Source(low, high): Source, lane: usize) -> u64 {
        let [low, high] = [low, high].map(|slot| self.get(slot, slot.lane_offset(lane)));
        u64::from(low) | u64::from(high) << 32
    }

    /// One lane of the vector register that is `word` after `slot`, up to 3.
    #[inline(always)]
    pub(crate) fn lane(self, slot: Slot, word: usize, lane: usize) -> u32 {
        self.get(slot, (word * LANES + lane) as u8)
    }

    #[inline(always)]
    pub(crate) fn set_lane(self, slot: Slot, word: usize, lane: usize, value: u32) {
        self.set(slot, (word * LANES + lane) as u8, value);
    }

    /// Every lane of the vector register that is `word` after `slot`, up to 3.
    #[inline(always)]
    pub(crate) fn row(self, slot: Slot, word: usize) -> Row {
        self.read(slot, (word * LANES) as u8)
    }

    #[inline(always)]
    pub(crate) fn set_row(self, slot: Slot, word: usize, row: &Row) {
        self.write(slot, (word * LANES) as u8, *row);
    }

    /// A scalar or vector word as every lane sees it.
    #[inline(always)]
    pub(crate) fn broadcast(self, slot: Slot) -> Row {
        if slot.is_vector() { self.row(slot, 0) } else { [self.get(slot, 0); LANES] }
    }

    /// One group of lanes of the vector register that is `word` after `slot`, up to 3.
    #[inline(always)]
    pub(crate) fn group<W: Wide>(self, slot: Slot, word: usize, group: usize) -> W::Words {
        self.read(slot, (word * LANES + group % GROUPS * GROUP) as u8)
    }

    /// Writes those lanes of the same that are in `exec`.
    #[inline(always)]
    pub(crate) fn set_group<W: Wide>(
        self,
        (wide, exec): (W, u64),
        (slot, word, group): (Slot, usize, usize),
        new: W::Words,
    ) {
        let words = wide.merge(part(exec, group), new, self.group::<W>(slot, word, group));
        self.write(slot, (word * LANES + group % GROUPS * GROUP) as u8, words);
    }

    /// A scalar or vector word, group by group. A scalar is spread over `spare`.
    #[inline(always)]
    pub(crate) fn feed<'s, W: Wide>(
        &'s self,
        wide: W,
        slot: Slot,
        spare: &'s mut MaybeUninit<W::Words>,
    ) -> Feed<'s, W> {
        let (first, stride) = match slot.is_vector() {
            true => (self.words.wrapping_add(slot.index()).cast_const(), GROUP),
            false => (std::ptr::from_ref(spare.write(wide.splat(self.get(slot, 0)))).cast(), 0),
        };
        Feed { first, stride, words: PhantomData }
    }
}

/// The groups of a source. Reading them all through one kind of pointer keeps branches, which the
/// compiler does not vectorise across, out of a kernel's loop.
#[derive(Clone, Copy)]
pub(crate) struct Feed<'a, W: Wide> {
    first: *const u32,
    stride: usize,
    words: PhantomData<&'a W::Words>,
}

impl<W: Wide> Feed<'_, W> {
    #[inline(always)]
    pub(crate) fn get(self, group: usize) -> W::Words {
        // SAFETY: it points to a row of an open file, or with no stride to one group's words.
        unsafe { self.first.add(group % GROUPS * self.stride).cast::<W::Words>().read_unaligned() }
    }
}
