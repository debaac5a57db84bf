//! Our side of a program's window: one mapping, which stays valid whatever is allocated in it.
#![allow(unsafe_code)]

use std::io;
use std::ops::Range;
use std::os::fd::{BorrowedFd, OwnedFd};
use std::sync::atomic::AtomicU8;

use hsa_wire::layout::{Barrier, Notice, Packet, Queue, SHARED, Signal, WINDOW_SIZE};
use rustix::fs::{MemfdFlags, SealFlags};
use rustix::mm::{Advice, MapFlags, ProtFlags};

/// A structure that any bytes are a valid value of, even while another process changes them.
///
/// # Safety
///
/// All its fields must be atomic integers.
pub unsafe trait Overlay {}
// SAFETY: its fields are atomic integers.
unsafe impl Overlay for Notice {}
// SAFETY: its fields are atomic integers.
unsafe impl Overlay for Signal {}
// SAFETY: its fields are atomic integers, and a signal.
unsafe impl Overlay for Queue {}
// SAFETY: its fields are atomic integers.
unsafe impl Overlay for Packet {}
// SAFETY: its fields are atomic integers.
unsafe impl Overlay for Barrier {}

/// Copies between equally long parts of a window, which may overlap.
pub fn copy(to: &[AtomicU8], from: &[AtomicU8]) {
    // SAFETY: both have that many bytes, and atomics may be written through a shared reference.
    // A race with a kernel can only change their value, which is plain data.
    unsafe { std::ptr::copy(from.as_ptr(), to.as_ptr().cast_mut(), to.len().min(from.len())) };
}

/// Makes the file behind a window's shared part. The seals keep a program from shrinking it, which
/// would make our accesses raise SIGBUS.
pub fn shared_file() -> io::Result<OwnedFd> {
    let flags = MemfdFlags::CLOEXEC | MemfdFlags::ALLOW_SEALING;
    let file = rustix::fs::memfd_create("wavebreak-gpu", flags)?;
    rustix::fs::ftruncate(&file, SHARED.end)?;
    rustix::fs::fcntl_add_seals(&file, SealFlags::SHRINK | SealFlags::GROW | SealFlags::SEAL)?;
    Ok(file)
}

/// The shared part is the file, and device memory is private to this process.
pub struct Window {
    /// The mapping's address.
    start: usize,
    pub shared_file: OwnedFd,
}

impl Window {
    pub fn new(shared_file: BorrowedFd) -> io::Result<Self> {
        let (size, access) = (WINDOW_SIZE as usize, ProtFlags::READ | ProtFlags::WRITE);
        let (private, shared) =
            (MapFlags::PRIVATE | MapFlags::NORESERVE, MapFlags::SHARED | MapFlags::FIXED);
        let kept = shared_file.try_clone_to_owned()?;
        // SAFETY: the first call makes a new mapping, and the others change only that.
        unsafe {
            let start = rustix::mm::mmap_anonymous(std::ptr::null_mut(), size, access, private)?;
            let window = Self { start: start.expose_provenance(), shared_file: kept };
            rustix::mm::mmap(start, SHARED.end as usize, access, shared, shared_file, 0)?;
            rustix::mm::madvise(start, size, Advice::LinuxDontDump)?;
            rustix::mm::madvise(start, size, Advice::LinuxDontFork)?;
            Ok(window)
        }
    }

    fn all(&self) -> &[AtomicU8] {
        let start = std::ptr::with_exposed_provenance(self.start);
        // SAFETY: the mapping lives as long as `self`, and is only ever used through atomics.
        unsafe { std::slice::from_raw_parts(start, WINDOW_SIZE as usize) }
    }

    pub fn bytes(&self, offsets: Range<u64>) -> &[AtomicU8] {
        &self.all()[offsets.start as usize..offsets.end as usize]
    }

    /// The structure at `offset`, if that is an aligned place in the shared part.
    pub fn overlay<T: Overlay>(&self, offset: u64) -> Option<&T> {
        let bytes = self.bytes(SHARED).get(offset as usize..)?.get(..size_of::<T>())?;
        let pointer = bytes.as_ptr().cast::<T>();
        // SAFETY: the bytes are mapped, aligned and enough, and any bytes are a valid `T`.
        pointer.is_aligned().then(|| unsafe { &*pointer })
    }

    /// What a wave needs to use `offsets` directly, which it sees at `address`.
    pub fn region(&self, address: u64, offsets: Range<u64>, writable: bool) -> wave::Region<'_> {
        let bytes = self.bytes(offsets);
        // SAFETY: the bytes are atomics, and stay mapped for writing as long as `self` is borrowed.
        unsafe {
            wave::Region::new(address, bytes.as_ptr().cast_mut().cast(), bytes.len(), writable)
        }
    }

    /// Gives whole pages back to the system. They read as zeros afterwards.
    pub fn discard(&self, offsets: Range<u64>) {
        let advice = if SHARED.contains(&offsets.start) {
            Advice::LinuxRemove
        } else {
            Advice::LinuxDontNeed
        };
        let bytes = self.bytes(offsets);
        // SAFETY: the pages stay mapped, and to their users this is a store of zeros.
        // If it fails they stay committed, which is harmless.
        let _ =
            unsafe { rustix::mm::madvise(bytes.as_ptr().cast_mut().cast(), bytes.len(), advice) };
    }
}

impl Drop for Window {
    fn drop(&mut self) {
        // SAFETY: the mapping is ours, and nothing borrows it any more.
        let _ = unsafe { rustix::mm::munmap(self.start as *mut _, WINDOW_SIZE as usize) };
    }
}
