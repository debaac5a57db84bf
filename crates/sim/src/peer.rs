//! The process at the other end of a connection, and its ordinary memory.
#![allow(unsafe_code)]

use std::os::unix::net::UnixStream;
use std::sync::atomic::AtomicU8;
use std::{io, iter};

use proc_files::{parent_of, thread_ids};

const MOST_ANCESTORS: usize = 1024;

#[derive(Clone, Copy)]
pub struct Peer(i32);

#[derive(Clone, Copy)]
pub enum Direction {
    FromPeer,
    ToPeer,
}

impl Peer {
    pub fn of(socket: &UnixStream) -> io::Result<Self> {
        Ok(Self(rustix::net::sockopt::socket_peercred(socket)?.pid.as_raw_nonzero().get()))
    }

    pub fn pid(self) -> i32 {
        self.0
    }

    pub fn is_our_descendant(self) -> bool {
        let ancestors = iter::successors(parent_of(self.0), |&pid| parent_of(pid));
        ancestors.take(MOST_ANCESTORS).any(|pid| pid as u32 == std::process::id())
    }

    pub fn read(self, address: u64, size: usize) -> io::Result<Vec<u8>> {
        let mut bytes = vec![0; size];
        self.read_into(address, &mut bytes).map(|()| bytes)
    }

    pub fn read_into(self, address: u64, buffer: &mut [u8]) -> io::Result<()> {
        // SAFETY: `AtomicU8` has the layout of `u8`, and the borrow is exclusive.
        self.transfer(Direction::FromPeer, address, unsafe {
            &*(&raw mut *buffer as *const [AtomicU8])
        })
    }

    pub fn write(self, address: u64, bytes: &[u8]) -> io::Result<()> {
        // SAFETY: `AtomicU8` has the layout of `u8`, and in this direction they are only read.
        self.transfer(Direction::ToPeer, address, unsafe {
            &*(&raw const *bytes as *const [AtomicU8])
        })
    }

    /// Copies between `ours` and the peer's memory at `address`.
    pub fn transfer(self, direction: Direction, address: u64, ours: &[AtomicU8]) -> io::Result<()> {
        let through = |thread| transfer(thread, direction, address, ours);
        match through(self.0) {
            // A main thread that has exited no longer leads to the process's memory.
            Err(error) if error.raw_os_error() == Some(libc::ESRCH) => {
                thread_ids(self.0).into_iter().find_map(|thread| through(thread).ok()).ok_or(error)
            }
            result => result,
        }
    }
}

fn transfer(
    thread: i32,
    direction: Direction,
    mut address: u64,
    mut ours: &[AtomicU8],
) -> io::Result<()> {
    let call = match direction {
        Direction::FromPeer => libc::process_vm_readv,
        Direction::ToPeer => libc::process_vm_writev,
    };
    while !ours.is_empty() {
        let local = libc::iovec { iov_base: ours.as_ptr().cast_mut().cast(), iov_len: ours.len() };
        let remote = libc::iovec { iov_base: address as *mut _, iov_len: ours.len() };
        // SAFETY: the local range is `ours`, which may be written through a shared reference.
        match unsafe { call(thread, &local, 1, &remote, 1, 0) } {
            ..0 => return Err(io::Error::last_os_error()),
            0 => return Err(io::ErrorKind::UnexpectedEof.into()),
            done => (address, ours) = (address + done as u64, &ours[done as usize..]),
        }
    }
    Ok(())
}
