//! The loads and stores of many lanes at once, with one check of bounds for all of them.
//!
//! The host's gathers are slow, but the lanes of a group mostly read near each other. So a load
//! fetches the stretch of memory that they share, and permutes its words.
#![allow(unsafe_code)]

use gpu::AddressSpace;

use crate::LANES;
use crate::access::{deliver, stored};
use crate::block::Op;
use crate::lanes::each;
use crate::machine::Machine;
use crate::memory::swizzle;
use crate::registers::{Registers, Slot, Source};
use crate::wide::{GROUP, GROUPS, Group, Wide, part, steps};

const GROUP_BYTES: usize = size_of::<Group>();
const ROW_BYTES: usize = 4 * LANES;

/// Where the accesses of all lanes go.
enum Target<W: Wide> {
    Spread(Spread<W>),
    /// To the same aligned place of their private memory, so that each word is a row from here on.
    Rows(*mut u8),
}

/// Each lane's offset in the `size` bytes at `start`, which may be accessed. It is unchecked, and
/// an inactive lane has that of an active one.
struct Spread<W: Wide> {
    start: *mut u8,
    size: u64,
    offsets: [W::Words; GROUPS],
}

/// Finds where accesses of `N` bytes go, if all addresses have the same high word.
#[inline(always)]
fn target<W: Wide, const N: usize>(
    wide: W,
    machine: &mut Machine,
    op: &Op,
    registers: Registers,
    write: bool,
) -> Option<Target<W>> {
    let (exec, source @ Source(low, high)) = (registers.exec(), op.sources[0]);
    let first = registers.in_lane(source, exec.trailing_zeros() as usize);
    let (space, address) = op.space.split(machine, first.wrapping_add(op.immediate));
    let (region, place) = match space {
        AddressSpace::LOCAL => (machine.lds, address),
        AddressSpace::GLOBAL => (machine.region(op, address), address),
        _ => {
            let scratch = registers.pair(Slot::FLAT_SCRATCH);
            let place = scratch.wrapping_add(swizzle(address as u32, 0));
            (machine.region(op, place), place)
        }
    };

    let zero = wide.splat(0);
    let (mut distances, mut strays) = ([zero; GROUPS], zero);
    if high.is_vector() {
        for group in 0..GROUPS {
            let words = registers.group::<W>(high, 0, group);
            let difference = wide.subtract(words, wide.splat((first >> 32) as u32));
            strays = wide.or(strays, wide.select(part(exec, group), difference, zero));
        }
        if wide.has(strays, u32::MAX) {
            return None;
        }
    }
    if low.is_vector() {
        for (group, distance) in distances.iter_mut().enumerate() {
            let words =
                wide.subtract(registers.group::<W>(low, 0, group), wide.splat(first as u32));
            *distance = wide.select(part(exec, group), words, zero);
        }
    }
    if space == AddressSpace::PRIVATE_LANE {
        let is_row =
            N >= 4 && address.is_multiple_of(4) && !wide.has(any(wide, distances), u32::MAX);
        return region
            .pointer(place, (N * LANES) as u64, write)
            .filter(|_| is_row)
            .map(Target::Rows);
    }
    // Only the part of the region that the low word reaches without wrapping is of use.
    let (before, pointer, after) = region.around(place, write)?;
    let low = first & 0xffff_ffff;
    let (before, after) = (before.min(low), after.min((1 << 32) - low));
    for distance in &mut distances {
        *distance = wide.subtract(*distance, wide.splat((before as u32).wrapping_neg()));
    }
    let start = pointer.wrapping_sub(before as usize);
    Some(Target::Spread(Spread { start, size: before + after, offsets: distances }))
}

/// The bits that any group has.
#[inline(always)]
fn any<W: Wide>(wide: W, [a, b, c, d]: [W::Words; GROUPS]) -> W::Words {
    wide.or(wide.or(a, b), wide.or(c, d))
}

impl<W: Wide> Spread<W> {
    /// Whether every lane's `count` bytes are inside.
    #[inline(always)]
    fn holds(&self, wide: W, count: u64) -> bool {
        let ([a, b, c, d], Some(last)) = (self.offsets, self.size.checked_sub(count)) else {
            return false;
        };
        !wide.exceeds(wide.max(wide.max(a, b), wide.max(c, d)), last as u32)
    }

    /// The offset of a group's first lane, and how far each of its lanes is from that.
    #[inline(always)]
    fn relative(&self, wide: W, group: usize) -> (usize, W::Words) {
        let first = wide.unpack(self.offsets[group])[0];
        (first as usize, wide.subtract(self.offsets[group], wide.splat(first)))
    }

    /// Loads by permutation, if each group's words are among the first 16 or 32 from its first lane's.
    #[inline(always)]
    fn pick<const N: usize>(&self, wide: W, op: &Op, registers: Registers, gap: u32) -> bool {
        let (mut firsts, mut distances) = ([0; GROUPS], self.offsets);
        for group in 0..GROUPS {
            (firsts[group], distances[group]) = self.relative(wide, group);
        }
        let end = firsts[0].max(firsts[1]).max(firsts[2].max(firsts[3]))
            + place::<N>(N.div_ceil(4) - 1, gap);
        let (bits, lanes, result) = (any(wide, distances), (wide, registers.exec()), op.result);
        let is_short = !wide.has(bits, !(GROUP_BYTES as u32 - 4));
        let length = if is_short { GROUP_BYTES } else { 2 * GROUP_BYTES };
        if (end + length) as u64 > self.size || !is_short && wide.has(bits, !(length as u32 - 4)) {
            return false;
        }
        for group in 0..GROUPS {
            for word in 0..N / 4 {
                let table = self.start.wrapping_add(firsts[group] + place::<N>(word, gap));
                // SAFETY: `length` bytes from each table's start are inside, and are plain data.
                let words = unsafe {
                    match is_short {
                        true => wide.pick(read(table), distances[group]),
                        false => wide.pick_of_two(read(table), distances[group]),
                    }
                };
                registers.set_group(lanes, (result, word, group), words);
            }
        }
        true
    }

    /// Loads lane by lane.
    #[inline(always)]
    fn load<const N: usize>(&self, wide: W, op: &Op, registers: Registers, gap: u32) -> bool {
        if !self.holds(wide, N as u64 + u64::from(gap)) {
            return false;
        }
        let (offsets, result) = (self.by_lane(wide), op.result);
        for lane in each(registers.exec()) {
            let first = self.start.wrapping_add(offsets.as_flattened()[lane] as usize);
            if N < 4 {
                // SAFETY: every lane's bytes are inside, and are plain data.
                deliver::<N>(op, registers, lane, unsafe { read(first) });
            }
            for word in 0..N / 4 {
                // SAFETY: as above.
                let value = unsafe { read(first.wrapping_add(place::<N>(word, gap))) };
                registers.set_lane(result, word, lane, value);
            }
        }
        true
    }

    #[inline(always)]
    fn by_lane(&self, wide: W) -> [Group; GROUPS] {
        let [a, b, c, d] = self.offsets;
        [wide.unpack(a), wide.unpack(b), wide.unpack(c), wide.unpack(d)]
    }

    /// Stores lane by lane from the lowest, or a whole group if its data are adjacent.
    #[inline(always)]
    fn store<const N: usize>(&self, wide: W, op: &Op, registers: Registers) -> bool {
        if !self.holds(wide, N as u64) {
            return false;
        }
        let (data, mut left) = (op.sources[1].0, registers.exec());
        let (mut firsts, mut misfits) = ([0; GROUPS], self.offsets);
        for group in 0..GROUPS {
            let (first, distances) = self.relative(wide, group);
            firsts[group] = first;
            misfits[group] = wide.subtract(distances, wide.pack(const { steps(0, N as i32) }));
        }
        for group in 0..GROUPS {
            if !matches!(N, 4 | 8)
                || part(left, group) != u16::MAX
                || wide.has(misfits[group], u32::MAX)
            {
                break;
            }
            let (to, low) =
                (self.start.wrapping_add(firsts[group]), registers.group::<W>(data, 0, group));
            let halves = [low, registers.group::<W>(data, 1, group)];
            // SAFETY: these are exactly the bytes of the group's lanes, which are inside.
            unsafe {
                match N {
                    4 => write(to, low),
                    _ => write(
                        to,
                        [
                            wide.pick_of_two(halves, wide.pack(const { interleaved(0) })),
                            wide.pick_of_two(halves, wide.pack(const { interleaved(GROUP / 2) })),
                        ],
                    ),
                }
            }
            left &= !(0xffff << (GROUP * group));
        }
        if left != 0 {
            let offsets = self.by_lane(wide);
            for lane in each(left) {
                let to = self.start.wrapping_add(offsets.as_flattened()[lane] as usize);
                // SAFETY: every lane's bytes are inside.
                unsafe { write(to, stored::<N>(op, registers, lane)) };
            }
        }
        true
    }
}

/// The offsets, in a table of low words and then high words, of the pairs from lane `first` on.
const fn interleaved(first: usize) -> Group {
    let (mut offsets, mut index) = ([0; GROUP], 0);
    while index < GROUP {
        offsets[index] = (4 * (first + index / 2) + index % 2 * GROUP_BYTES) as u32;
        index += 1;
    }
    offsets
}

/// # Safety
///
/// The bytes must be readable, and any bytes must be a `T`. A race can then only change its value.
#[inline(always)]
unsafe fn read<T>(from: *mut u8) -> T {
    // SAFETY: the caller vouches for it.
    unsafe { from.cast::<T>().read_unaligned() }
}

/// # Safety
///
/// The bytes must be writable.
#[inline(always)]
unsafe fn write<T>(to: *mut u8, value: T) {
    // SAFETY: the caller vouches for it.
    unsafe { to.cast::<T>().write_unaligned(value) }
}

/// Where the `word`th word of `N` bytes is, if a `gap` follows their first half.
#[inline(always)]
fn place<const N: usize>(word: usize, gap: u32) -> usize {
    4 * word + if 8 * word < N { 0 } else { gap as usize }
}

/// Where a group's `word`th word is in the rows of private memory.
#[inline(always)]
fn in_rows(rows: *mut u8, word: usize, group: usize) -> *mut u8 {
    rows.wrapping_add(word * ROW_BYTES + group * GROUP_BYTES)
}

/// Loads `N` bytes for each active lane, or does nothing and gives `false`. A `gap` of whole words
/// may follow their first half.
#[inline(always)]
pub(crate) fn load<W: Wide, const N: usize>(
    wide: W,
    machine: &mut Machine,
    op: &Op,
    registers: Registers,
    gap: u32,
) -> bool {
    match target::<W, N>(wide, machine, op, registers, false) {
        Some(Target::Spread(spread)) => {
            N >= 4 && spread.pick::<N>(wide, op, registers, gap)
                || spread.load::<N>(wide, op, registers, gap)
        }
        Some(Target::Rows(rows)) if gap == 0 => {
            for word in 0..N / 4 {
                for group in 0..GROUPS {
                    // SAFETY: `target` checked all the rows.
                    let words = unsafe { read(in_rows(rows, word, group)) };
                    registers.set_group((wide, registers.exec()), (op.result, word, group), words);
                }
            }
            true
        }
        _ => false,
    }
}

/// Stores `N` bytes for each active lane, or does nothing and gives `false`.
#[inline(always)]
pub(crate) fn store<W: Wide, const N: usize>(
    wide: W,
    machine: &mut Machine,
    op: &Op,
    registers: Registers,
) -> bool {
    match target::<W, N>(wide, machine, op, registers, true) {
        Some(Target::Spread(spread)) => spread.store::<N>(wide, op, registers),
        Some(Target::Rows(rows)) => {
            for word in 0..N / 4 {
                for group in 0..GROUPS {
                    let (to, lanes) = (in_rows(rows, word, group), part(registers.exec(), group));
                    let new = registers.group::<W>(op.sources[1].0, word, group);
                    // SAFETY: `target` checked all the rows, and no other wave uses them.
                    unsafe { write(to, wide.merge(lanes, new, read(to))) };
                }
            }
            true
        }
        None => false,
    }
}
