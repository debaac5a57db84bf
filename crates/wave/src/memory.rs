//! What a wave can reach: global memory, its workgroup's LDS, and the windows between them.
#![allow(unsafe_code)]

use std::marker::PhantomData;
use std::sync::atomic::{AtomicU8, AtomicU32, AtomicU64, Ordering};

use gpu::AddressSpace;

use crate::LANES;

/// Everything outside a wave that its instructions use.
pub struct Environment<'a> {
    /// Global memory, which holds scratch memory too.
    pub memory: &'a dyn Memory,
    /// The workgroup's shared memory.
    pub lds: &'a mut [u8],
    /// Where generic addresses lead to LDS and to scratch memory.
    pub apertures: Apertures,
    /// Whether a refused access yields at once, rather than at the next wait, barrier or end.
    pub precise_memory: bool,
    /// Up to four ranges of global memory, for waves that have [`ADDRESS_WATCH`](crate::ADDRESS_WATCH).
    pub watched: &'a [std::ops::Range<u64>],
}

/// Global memory.
pub trait Memory {
    /// What is at `address`. A wave keeps a region until the call that runs it returns.
    fn resolve(&self, address: u64) -> Mapping<'_>;
    /// Reads [`Mapping::Indirect`] memory, or refuses with `false`.
    fn read(&self, address: u64, buffer: &mut [u8]) -> bool;
    /// Writes [`Mapping::Indirect`] memory, or refuses with `false`.
    fn write(&self, address: u64, bytes: &[u8]) -> bool;
    /// Does an atomic operation on [`Mapping::Indirect`] memory: `change` turns the old bytes,
    /// which are as long as `buffer`, into the new ones.
    fn update(&self, address: u64, buffer: &mut [u8], change: &mut dyn FnMut(&mut [u8])) -> bool;
}

/// How an address is reached.
#[derive(Clone, Copy, Debug)]
pub enum Mapping<'a> {
    /// By loads and stores on this region, which holds the address.
    Direct(Region<'a>),
    /// Through [`Memory::read`], [`Memory::write`] and [`Memory::update`].
    Indirect,
    /// Not at all.
    Refused,
}

/// A range of device addresses that lies in this process's memory.
#[derive(Clone, Copy, Debug)]
pub struct Region<'a> {
    address: u64,
    start: *mut u8,
    readable: u64,
    writable: u64,
    memory: PhantomData<&'a [AtomicU8]>,
}

impl<'a> Region<'a> {
    pub(crate) const EMPTY: Self = Self {
        address: 0,
        start: std::ptr::dangling_mut(),
        readable: 0,
        writable: 0,
        memory: PhantomData,
    };

    /// The `size` bytes at `start`, which the device sees at `address`. Atomic operations need
    /// the two to be equal modulo 8.
    ///
    /// # Safety
    ///
    /// For `'a`, the bytes must stay mapped (for writing too, if `writable`), and no Rust
    /// reference other than to atomics may point into them.
    pub unsafe fn new(address: u64, start: *mut u8, size: usize, writable: bool) -> Self {
        let size = size as u64;
        let writable = if writable { size } else { 0 };
        Self { address, start, readable: size, writable, memory: PhantomData }
    }

    /// Writable memory made of `words`, which the device sees at `address`.
    pub fn from_words(address: u64, words: &'a [AtomicU64]) -> Self {
        // SAFETY: the words are borrowed for `'a`, and atomics may be written through `&`.
        unsafe { Self::new(address, words.as_ptr().cast_mut().cast(), size_of_val(words), true) }
    }

    /// Bytes whose addresses start at zero.
    pub(crate) fn from_bytes(bytes: &'a mut [u8]) -> Self {
        // SAFETY: the bytes are borrowed exclusively for `'a`.
        unsafe { Self::new(0, bytes.as_mut_ptr(), bytes.len(), true) }
    }

    /// Where the `size` bytes at `address` are, if all of them may be read, or written.
    #[inline(always)]
    fn pointer(&self, address: u64, size: u64, write: bool) -> Option<*mut u8> {
        let limit = if write { self.writable } else { self.readable };
        let offset = address.wrapping_sub(self.address);
        (offset.checked_add(size)? <= limit).then(|| self.start.wrapping_add(offset as usize))
    }

    pub(crate) fn contains(&self, address: u64) -> bool {
        self.holds(address, 1, false)
    }

    #[inline(always)]
    pub(crate) fn holds(&self, address: u64, size: u64, write: bool) -> bool {
        self.pointer(address, size, write).is_some()
    }

    #[inline(always)]
    pub(crate) fn load<const N: usize>(&self, address: u64) -> Option<[u8; N]> {
        let pointer = self.pointer(address, N as u64, false)?;
        // SAFETY: the bytes are inside the region. A race in the kernel can only change their
        // value, which is plain data.
        Some(unsafe { pointer.cast::<[u8; N]>().read_unaligned() })
    }

    #[inline(always)]
    pub(crate) fn store<const N: usize>(&self, address: u64, bytes: [u8; N]) -> Option<()> {
        let pointer = self.pointer(address, N as u64, true)?;
        // SAFETY: the bytes are inside the region, which is writable.
        unsafe { pointer.cast::<[u8; N]>().write_unaligned(bytes) };
        Some(())
    }

    /// Changes an aligned number of 4 or 8 bytes atomically, and returns what it was.
    pub(crate) fn update(
        &self,
        address: u64,
        size: u64,
        change: impl Fn(u64) -> u64,
    ) -> Option<u64> {
        const ORDER: Ordering = Ordering::SeqCst;
        let pointer = self.pointer(address, size, true)?;
        match size {
            4 if pointer.cast::<u32>().is_aligned() => {
                // SAFETY: the number is aligned and inside the region, which is writable.
                let number = unsafe { AtomicU32::from_ptr(pointer.cast()) };
                Some(number.update(ORDER, ORDER, |old| change(old.into()) as u32).into())
            }
            8 if pointer.cast::<u64>().is_aligned() => {
                // SAFETY: as above.
                Some(unsafe { AtomicU64::from_ptr(pointer.cast()) }.update(ORDER, ORDER, change))
            }
            _ => None,
        }
    }

    /// One access for each lane, with one check of bounds: lane L uses the `N` bytes at
    /// `address + (keys[L] - keys.lowest)`.
    #[inline(always)]
    pub(crate) fn spread<'k, const N: usize>(
        &self,
        address: u64,
        keys: &'k Keys,
        write: bool,
    ) -> Option<Spread<'k, N>>
    where
        'a: 'k,
    {
        let size = keys.span(N);
        let origin = self.pointer(address, size, write)?.wrapping_sub(keys.lowest as usize);
        Some(Spread { origin, keys, writable: write })
    }
}

/// The low words of the lanes' addresses, and their bounds.
pub(crate) struct Keys {
    keys: [u32; LANES],
    lowest: u32,
    highest: u32,
}

impl Keys {
    #[inline(always)]
    pub(crate) fn new(keys: [u32; LANES]) -> Self {
        let lowest = keys.iter().fold(u32::MAX, |lowest, &key| lowest.min(key));
        let highest = keys.iter().fold(0, |highest, &key| key.max(highest));
        Self { keys, lowest, highest }
    }

    pub(crate) fn lowest(&self) -> u32 {
        self.lowest
    }

    /// How many bytes accesses of `size` bytes each stretch over.
    #[inline(always)]
    pub(crate) fn span(&self, size: usize) -> u64 {
        u64::from(self.highest - self.lowest) + size as u64
    }

    /// Whether each lane's `size` bytes follow those of the lane before.
    #[inline(always)]
    pub(crate) fn are_adjacent(&self, size: usize) -> bool {
        let misfit = |lane: usize| self.keys[lane].wrapping_sub(self.lowest) ^ (lane * size) as u32;
        (0..LANES).fold(0, |misfits, lane| misfits | misfit(lane)) == 0
    }
}

/// An access of `N` bytes for each lane, all known to be inside a region.
pub(crate) struct Spread<'a, const N: usize> {
    origin: *mut u8,
    keys: &'a Keys,
    writable: bool,
}

impl<const N: usize> Spread<'_, N> {
    #[inline(always)]
    fn pointer(&self, lane: usize) -> *mut [u8; N] {
        self.origin.wrapping_add(self.keys.keys[lane] as usize).cast()
    }

    /// What each lane reads.
    #[inline(always)]
    pub(crate) fn load(&self) -> [[u8; N]; LANES] {
        // SAFETY: every key is within the bounds that `Region::spread` checked, and a
        // contiguous access is exactly the lanes' accesses together.
        unsafe {
            if self.keys.lowest == self.keys.highest {
                [self.pointer(0).read_unaligned(); LANES]
            } else if self.keys.are_adjacent(N) {
                self.pointer(0).cast::<[[u8; N]; LANES]>().read_unaligned()
            } else {
                let mut values = [[0; N]; LANES];
                for (lane, value) in values.iter_mut().enumerate() {
                    *value = self.pointer(lane).read_unaligned();
                }
                values
            }
        }
    }

    /// Writes the values of the `active` lanes, the highest lane last.
    #[inline(always)]
    pub(crate) fn store(&self, active: u64, values: &[[u8; N]; LANES]) {
        assert!(self.writable);
        // SAFETY: as for `load`, and the bounds were those for writing.
        unsafe {
            if active == u64::MAX && self.keys.are_adjacent(N) {
                self.pointer(0).cast::<[[u8; N]; LANES]>().write_unaligned(*values);
            } else {
                crate::lanes::each(active)
                    .for_each(|lane| self.pointer(lane).write_unaligned(values[lane]));
            }
        }
    }
}

/// The bases of the two 4 GiB windows in the generic address space. Each is a multiple of 2^48,
/// because `SH_MEM_BASES` holds only their top 16 bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Apertures {
    /// The window onto the workgroup's LDS.
    pub shared: u64,
    /// The window onto a lane's scratch memory.
    pub private: u64,
}

impl Default for Apertures {
    /// The bases that Linux sets on gfx9.
    fn default() -> Self {
        Self { shared: 1 << 48, private: 2 << 48 }
    }
}

impl Apertures {
    /// The space that a generic address lies in, and the address there.
    pub(crate) fn split(self, address: u64) -> (AddressSpace, u64) {
        let offset = address & 0xffff_ffff;
        match address - offset {
            base if base == self.shared => (AddressSpace::LOCAL, offset),
            base if base == self.private => (AddressSpace::PRIVATE_LANE, offset),
            _ => (AddressSpace::GLOBAL, address),
        }
    }
}

/// Where a lane's private `address` is in the wave's scratch memory, which interleaves words.
#[inline(always)]
pub(crate) fn swizzle(address: u32, lane: usize) -> u64 {
    u64::from(address & !3) * LANES as u64 + 4 * lane as u64 + u64::from(address & 3)
}

/// Where an address of some address space leads; see [`Wave::locate`](crate::Wave::locate).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    /// To this address of global memory.
    Global(u64),
    /// To this offset in the workgroup's LDS.
    Local(u64),
}
