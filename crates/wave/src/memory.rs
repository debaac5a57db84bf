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
        start: std::ptr::null_mut(),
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
    pub(crate) fn pointer(&self, address: u64, size: u64, write: bool) -> Option<*mut u8> {
        let limit = if write { self.writable } else { self.readable };
        let offset = address.wrapping_sub(self.address);
        (offset.checked_add(size)? <= limit).then(|| self.start.wrapping_add(offset as usize))
    }

    #[inline(always)]
    pub(crate) fn contains(&self, address: u64) -> bool {
        self.pointer(address, 1, false).is_some()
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

    /// How many bytes before `address` and from it on may be read, or written, and where it is.
    #[inline(always)]
    pub(crate) fn around(&self, address: u64, write: bool) -> Option<(u64, *mut u8, u64)> {
        let (pointer, offset) =
            (self.pointer(address, 1, write)?, address.wrapping_sub(self.address));
        Some((offset, pointer, if write { self.writable } else { self.readable } - offset))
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
    #[inline(always)]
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
    (u64::from(address & !3) * LANES as u64) | (lane as u64) << 2 | u64::from(address & 3)
}

/// Where an address of some address space leads; see [`Wave::locate`](crate::Wave::locate).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    /// To this address of global memory.
    Global(u64),
    /// To this offset in the workgroup's LDS.
    Local(u64),
}
