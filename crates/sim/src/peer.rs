//! The process at the other end of a connection, and its ordinary memory.
#![allow(unsafe_code)]

use std::os::unix::net::UnixStream;
use std::sync::atomic::AtomicU8;
use std::{fs, io, iter};

use isa::Arch;
use object::elf::{EM_AMDGPU, FileHeader64};
use object::{LittleEndian as LE, pod};

/// How much of a program is searched for GPU code.
const MOST_SEARCHED: usize = 256 << 20;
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
        let parent = |pid: &u32| {
            let stat = fs::read(format!("/proc/{pid}/stat")).ok()?;
            let after_name = stat.rsplit(|&byte| byte == b')').next()?;
            str::from_utf8(after_name).ok()?.split_whitespace().nth(1)?.parse().ok()
        };
        let ancestors = iter::successors(parent(&(self.0 as u32)), parent);
        ancestors.take(MOST_ANCESTORS).any(|pid| pid == std::process::id())
    }

    pub fn read(self, address: u64, size: usize) -> io::Result<Vec<u8>> {
        let mut bytes = vec![0; size];
        // SAFETY: `AtomicU8` has the layout of `u8`, and the borrow is exclusive.
        let atomics = unsafe { &*(&raw mut *bytes as *const [AtomicU8]) };
        self.transfer(Direction::FromPeer, address, atomics)?;
        Ok(bytes)
    }

    /// Copies between `ours` and the peer's memory at `address`.
    pub fn transfer(self, direction: Direction, address: u64, ours: &[AtomicU8]) -> io::Result<()> {
        let through = |thread| transfer(thread, direction, address, ours);
        match through(self.0) {
            // A main thread that has exited no longer leads to the process's memory.
            Err(error) if error.raw_os_error() == Some(libc::ESRCH) => {
                let threads = fs::read_dir(format!("/proc/{}/task", self.0))?;
                let mut threads =
                    threads.filter_map(|t| t.ok()?.file_name().to_str()?.parse().ok());
                threads.find_map(|thread| through(thread).ok()).ok_or(error)
            }
            result => result,
        }
    }

    /// The architecture of the first GPU image that we can run in the data of the peer's files.
    pub fn architecture(self) -> Option<Arch> {
        const PIECE: usize = 1 << 20;
        const AMDGPU_ELF: &[u8] = b"\x7fELF\x02\x01\x01\x40";
        let maps = fs::read(format!("/proc/{}/maps", self.0)).ok()?;
        let maps = String::from_utf8_lossy(&maps);
        let mappings = maps.lines().filter_map(|line| {
            let (range, rest) = line.split_once(' ')?;
            let (start, end) = range.split_once('-')?;
            let is_data = rest.starts_with("r--p") || rest.starts_with("rw-p");
            let range = u64::from_str_radix(start, 16).ok()?..u64::from_str_radix(end, 16).ok()?;
            (is_data && rest.contains('/')).then_some(range)
        });
        let pieces = mappings.flat_map(|range| {
            let overlap = size_of::<FileHeader64<LE>>();
            range
                .clone()
                .step_by(PIECE)
                .map(move |at| (at, (PIECE + overlap).min((range.end - at) as usize)))
        });
        let mut searched = 0;
        let mut pieces = pieces.take_while(|(_, size)| {
            searched += size;
            searched <= MOST_SEARCHED
        });
        pieces.find_map(|(address, size)| {
            let bytes = self.read(address, size).ok()?;
            memchr::memmem::find_iter(&bytes, AMDGPU_ELF).find_map(|at| {
                let (header, _) = pod::from_bytes::<FileHeader64<LE>>(&bytes[at..]).ok()?;
                Arch::from_elf_flags(header.e_flags.get(LE))
                    .filter(|_| header.e_machine.get(LE) == EM_AMDGPU)
            })
        })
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
