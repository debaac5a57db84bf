//! The socket to the simulator, and the window of addresses that comes with it.

use std::io::{self, BufReader, Write};
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd, RawFd};
use std::os::linux::net::SocketAddrExt;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::net::{SocketAddr, UnixStream};
use std::ptr;
use std::sync::Mutex;

use hsa_wire::layout::{LARGE_PAGE, Notice, SHARED, WINDOW_SIZE};
use hsa_wire::{Answer, Request, SOCKET_VARIABLE};

use crate::abi::say;

pub struct Connection {
    socket: UnixStream,
    /// Held from a request until its answer.
    turn: Mutex<()>,
    shared_file: OwnedFd,
    /// Where the window starts.
    pub window: u64,
}

impl Connection {
    pub fn open() -> io::Result<Self> {
        let name = std::env::var_os(SOCKET_VARIABLE)
            .ok_or_else(|| io::Error::other(format!("{SOCKET_VARIABLE} is not set")))?;
        let address = SocketAddr::from_abstract_name(name.as_bytes())?;
        let socket = uninterrupted(|| UnixStream::connect_addr(&address))?;
        let shared_file = receive_file(&socket)?;

        let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE;
        // SAFETY: a new mapping at an address that the kernel picks replaces nothing.
        let window = unsafe {
            libc::mmap(
                ptr::null_mut(),
                (WINDOW_SIZE + LARGE_PAGE) as usize,
                libc::PROT_NONE,
                flags,
                -1,
                0,
            )
        };
        if window == libc::MAP_FAILED {
            // The simulator words the refusal, and remembers it in case a script hides our status.
            (&socket).write_all(&Request::Start { window: 0, xnack: false }.encode())?;
            return Err(refusal(&socket));
        }
        let window = (window as u64).next_multiple_of(LARGE_PAGE);
        let connection = Self { socket, turn: Mutex::new(()), shared_file, window };
        connection.map_shared_part(libc::MAP_SHARED)?;
        Ok(connection)
    }

    pub fn notice(&self) -> &Notice {
        // SAFETY: the window stays mapped for good, and starts with a notice, which is all atomics.
        unsafe { &*(self.window as *const Notice) }
    }

    fn map_shared_part(&self, sharing: libc::c_int) -> io::Result<()> {
        let start = self.window as *mut libc::c_void;
        let access = libc::PROT_READ | libc::PROT_WRITE;
        let flags = sharing | libc::MAP_FIXED | libc::MAP_NORESERVE;
        let file = self.shared_file.as_raw_fd();
        // SAFETY: the window is ours, and what lies in its shared part is reached only by atomics.
        let failed = unsafe {
            libc::mmap(start, SHARED.end as usize, access, flags, file, 0) == libc::MAP_FAILED
                // Dumping untouched shared memory would commit it.
                || libc::madvise(start, WINDOW_SIZE as usize, libc::MADV_DONTDUMP) != 0
        };
        if failed { Err(io::Error::last_os_error()) } else { Ok(()) }
    }

    /// Cuts a forked child off from its parent's GPU. It must send nothing afterwards.
    pub fn leave_to_parent(&self) {
        // SAFETY: the connection is never dropped, so nothing closes this descriptor again.
        unsafe { libc::close(self.socket.as_raw_fd()) };
        if let Err(cause) = self.map_shared_part(libc::MAP_PRIVATE) {
            say(format_args!("cannot separate a forked child from its parent's GPU: {cause}"));
            std::process::abort();
        }
    }

    /// Sends a request and waits for its answer.
    pub fn ask(&self, request: Request) -> Answer {
        let _turn = self.turn.lock();
        self.send(request);
        // Only one answer is ever on its way, so the buffer cannot swallow the start of another.
        hsa_wire::read_answer(&mut BufReader::new(&self.socket))
            .unwrap_or_else(|_| simulator_is_gone())
    }

    /// Sends a request without waiting. One small `send` is never split, so this needs no turn.
    pub fn send(&self, request: Request) {
        let bytes = request.encode();
        let socket = self.socket.as_raw_fd();
        let sent = uninterrupted(|| {
            // SAFETY: the pointer and length are those of `bytes`.
            checked(unsafe {
                libc::send(socket, bytes.as_ptr().cast(), bytes.len(), libc::MSG_NOSIGNAL)
            })
        });
        if sent.ok() != Some(bytes.len()) {
            simulator_is_gone();
        }
    }

    /// Ends the program if the simulator has, since its kernels will never finish.
    pub fn check_alive(&self) {
        let mut socket = libc::pollfd { fd: self.socket.as_raw_fd(), events: 0, revents: 0 };
        // SAFETY: the array has the one element that is announced.
        if unsafe { libc::poll(&mut socket, 1, 0) } > 0 {
            simulator_is_gone();
        }
    }
}

/// Returning an error instead would make libgomp exit, and deadlock on its own device lock.
fn simulator_is_gone() -> ! {
    give_up("the simulated GPU is gone, because wavebreak has ended; this program cannot go on")
}

/// Ends the program with the status that blames wavebreak.
pub fn give_up(cause: &str) -> ! {
    const WAVEBREAK_FAILED: i32 = 125;
    say(cause);
    // SAFETY: `_exit` has no preconditions.
    unsafe { libc::_exit(WAVEBREAK_FAILED) }
}

/// Ends the program with the simulator's reason for serving it no further, if it gives one.
fn refusal(socket: &UnixStream) -> io::Error {
    match hsa_wire::read_answer(&mut BufReader::new(socket)) {
        Ok(Err((_, cause))) => give_up(&cause),
        _ => io::Error::other("it serves only the processes that its wavebreak started"),
    }
}

fn receive_file(socket: &UnixStream) -> io::Result<OwnedFd> {
    #[repr(C)]
    struct Rights {
        header: libc::cmsghdr,
        file: RawFd,
    }
    let mut byte = 0u8;
    let mut data = libc::iovec { iov_base: (&raw mut byte).cast(), iov_len: 1 };
    // SAFETY: both are C structures for which all zeros is a valid value.
    let (mut rights, mut message): (Rights, libc::msghdr) = unsafe { std::mem::zeroed() };
    message.msg_iov = &mut data;
    message.msg_iovlen = 1;
    message.msg_control = (&raw mut rights).cast();
    message.msg_controllen = size_of::<Rights>();
    uninterrupted(|| {
        // SAFETY: `message` points at buffers of the sizes that it states.
        checked(unsafe { libc::recvmsg(socket.as_raw_fd(), &mut message, libc::MSG_CMSG_CLOEXEC) })
    })?;
    if message.msg_flags & libc::MSG_CTRUNC != 0 {
        return Err(io::Error::from_raw_os_error(libc::EMFILE));
    }
    if rights.header.cmsg_type != libc::SCM_RIGHTS {
        return Err(refusal(socket));
    }
    // SAFETY: the kernel has just installed this descriptor for us.
    Ok(unsafe { OwnedFd::from_raw_fd(rights.file) })
}

fn checked(result: isize) -> io::Result<usize> {
    usize::try_from(result).map_err(|_| io::Error::last_os_error())
}

/// Repeats a system call that a signal or a debugger's stop cut short.
fn uninterrupted<T>(mut call: impl FnMut() -> io::Result<T>) -> io::Result<T> {
    loop {
        match call() {
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            result => return result,
        }
    }
}
