//! The raw ptrace and wait calls, each behind a safe function.

use std::io;
use std::mem::MaybeUninit;

use libc::{c_uint, siginfo_t};

use crate::error::failed_to;
use crate::{Error, Exit, ExtendedRegisters, GeneralRegisters, Result, Signal, Tid};

const NT_X86_XSTATE: usize = 0x202;
/// More than any XSAVE area so far; the kernel says how much of it this CPU uses.
const XSAVE_LIMIT: usize = 16 << 10;
const DEBUG_REGISTERS_OFFSET: usize = std::mem::offset_of!(libc::user, u_debugreg);

/// How a stopped thread is let go.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Restart {
    Continue,
    SingleStep,
    UntilSyscall,
    /// Stay in the group-stop until SIGCONT.
    Listen,
    Detach,
}

/// # Safety
/// `address` and `data` must be what `request` expects; pointers must be valid for it.
unsafe fn ptrace(request: c_uint, tid: Tid, address: usize, data: usize) -> io::Result<i64> {
    // SAFETY: passed on to the caller. The raw call returns no data in its result, so -1 is an error.
    match unsafe { libc::syscall(libc::SYS_ptrace, request, tid, address, data) } {
        -1 => Err(io::Error::last_os_error()),
        result => Ok(result),
    }
}

fn with_numbers(request: c_uint, tid: Tid, address: usize, data: usize) -> io::Result<()> {
    // SAFETY: this module calls it only with requests that take both arguments as plain numbers.
    unsafe { ptrace(request, tid, address, data) }.map(drop)
}

/// # Safety
/// `request` must write no more than one `T`, and any bytes must be a valid `T`.
unsafe fn get<T>(request: c_uint, tid: Tid, address: usize) -> io::Result<T> {
    let mut value = MaybeUninit::<T>::zeroed();
    // SAFETY: passed on to the caller.
    unsafe {
        ptrace(request, tid, address, value.as_mut_ptr() as usize).map(|_| value.assume_init())
    }
}

fn checked<T>(action: &str, result: io::Result<T>) -> Result<T> {
    result.map_err(|error| match error.raw_os_error() {
        Some(libc::ESRCH) => Error::ThreadGone,
        _ => failed_to(action)(error),
    })
}

pub(crate) fn seize(tid: Tid, dies_with_us: bool) -> io::Result<()> {
    let options = libc::PTRACE_O_TRACECLONE
        | libc::PTRACE_O_TRACEFORK
        | libc::PTRACE_O_TRACEVFORK
        | libc::PTRACE_O_TRACEEXEC
        | libc::PTRACE_O_TRACEEXIT
        | libc::PTRACE_O_TRACESYSGOOD
        | if dies_with_us { libc::PTRACE_O_EXITKILL } else { 0 };
    with_numbers(libc::PTRACE_SEIZE, tid, 0, options as usize)
}

pub(crate) fn interrupt(tid: Tid) -> Result<()> {
    checked("stop the thread", with_numbers(libc::PTRACE_INTERRUPT, tid, 0, 0))
}

pub(crate) fn restart(tid: Tid, how: Restart, signal: Option<Signal>) -> Result<()> {
    let request = match how {
        Restart::Continue => libc::PTRACE_CONT,
        Restart::SingleStep => libc::PTRACE_SINGLESTEP,
        Restart::UntilSyscall => libc::PTRACE_SYSCALL,
        Restart::Listen => libc::PTRACE_LISTEN,
        Restart::Detach => libc::PTRACE_DETACH,
    };
    let signal = signal.map_or(0, |signal| signal.0 as usize);
    checked("resume the thread", with_numbers(request, tid, 0, signal))
}

pub(crate) fn event_message(tid: Tid) -> Result<u64> {
    // SAFETY: the request writes one word.
    checked("read the thread's event", unsafe { get(libc::PTRACE_GETEVENTMSG, tid, 0) })
}

pub(crate) fn signal_info(tid: Tid) -> Result<siginfo_t> {
    // SAFETY: the request writes one `siginfo_t`, which is plain data.
    checked("read the thread's signal", unsafe { get(libc::PTRACE_GETSIGINFO, tid, 0) })
}

pub(crate) fn set_signal_info(tid: Tid, info: &siginfo_t) -> Result<()> {
    // SAFETY: the request reads one `siginfo_t`.
    let result = unsafe { ptrace(libc::PTRACE_SETSIGINFO, tid, 0, &raw const *info as usize) };
    checked("set the thread's signal", result).map(drop)
}

/// Whether the thread has already trapped, but the signal that says so is still in its queue.
pub(crate) fn has_queued_trap(tid: Tid) -> bool {
    const BATCH: usize = 16;
    let mut queued = MaybeUninit::<[siginfo_t; BATCH]>::zeroed();
    let mut wanted = libc::ptrace_peeksiginfo_args { off: 0, flags: 0, nr: BATCH as i32 };
    loop {
        let (request, buffer) = (&raw const wanted as usize, queued.as_mut_ptr() as usize);
        // SAFETY: the request reads `wanted` and writes at most `nr` entries, which are plain data.
        let entries = unsafe {
            let count = ptrace(libc::PTRACE_PEEKSIGINFO, tid, request, buffer).unwrap_or(0);
            &queued.assume_init_ref()[..count as usize]
        };
        if entries.iter().any(|info| info.si_signo == libc::SIGTRAP && info.si_code > 0) {
            return true;
        }
        if entries.len() < BATCH {
            return false;
        }
        wanted.off += BATCH as u64;
    }
}

/// Whether the thread has stopped for a trap or an interrupt, and so has nothing under way.
pub(crate) fn is_stopped_for_us(tid: Tid) -> Result<bool> {
    let siginfo_t { si_signo, si_code, .. } = signal_info(tid)?;
    Ok(si_signo == libc::SIGTRAP && matches!(si_code >> 8, 0 | libc::PTRACE_EVENT_STOP))
}

pub(crate) fn signal_mask(tid: Tid) -> Result<u64> {
    // SAFETY: the request writes as many bytes as `address` says.
    checked("read the signal mask", unsafe { get(libc::PTRACE_GETSIGMASK, tid, 8) })
}

pub(crate) fn set_signal_mask(tid: Tid, mask: u64) -> Result<()> {
    // SAFETY: the request reads as many bytes as `address` says.
    let result = unsafe { ptrace(libc::PTRACE_SETSIGMASK, tid, 8, &raw const mask as usize) };
    checked("set the signal mask", result).map(drop)
}

pub(crate) fn general_registers(tid: Tid) -> Result<GeneralRegisters> {
    const { assert!(size_of::<GeneralRegisters>() == size_of::<libc::user_regs_struct>()) };
    // SAFETY: the request writes one `user_regs_struct`, whose size this array of words has.
    checked("read registers", unsafe { get(libc::PTRACE_GETREGS, tid, 0) })
}

pub(crate) fn set_general_registers(tid: Tid, registers: &GeneralRegisters) -> Result<()> {
    // SAFETY: the request reads one `user_regs_struct`.
    let result = unsafe { ptrace(libc::PTRACE_SETREGS, tid, 0, registers.0.as_ptr() as usize) };
    checked("write registers", result).map(drop)
}

pub(crate) fn set_pc(tid: Tid, pc: u64) -> Result<()> {
    let offset = std::mem::offset_of!(libc::user_regs_struct, rip);
    checked("write registers", with_numbers(libc::PTRACE_POKEUSER, tid, offset, pc as usize))
}

pub(crate) fn extended_registers(tid: Tid) -> Result<ExtendedRegisters> {
    let mut area = vec![0u8; XSAVE_LIMIT];
    let mut vector = libc::iovec { iov_base: area.as_mut_ptr().cast(), iov_len: area.len() };
    // SAFETY: the request writes within the vector's buffer, and shortens the vector.
    let result =
        unsafe { ptrace(libc::PTRACE_GETREGSET, tid, NT_X86_XSTATE, &raw mut vector as usize) };
    checked("read vector registers", result)?;
    area.truncate(vector.iov_len);
    Ok(ExtendedRegisters(area))
}

pub(crate) fn set_extended_registers(tid: Tid, registers: &ExtendedRegisters) -> Result<()> {
    let area = &registers.0;
    let mut vector = libc::iovec { iov_base: area.as_ptr().cast_mut().cast(), iov_len: area.len() };
    // SAFETY: the request only reads the vector's buffer.
    let result =
        unsafe { ptrace(libc::PTRACE_SETREGSET, tid, NT_X86_XSTATE, &raw mut vector as usize) };
    checked("write vector registers", result).map(drop)
}

pub(crate) fn debug_register(tid: Tid, number: usize) -> Result<u64> {
    // SAFETY: the raw request writes one word.
    let result = unsafe { get(libc::PTRACE_PEEKUSER, tid, DEBUG_REGISTERS_OFFSET + 8 * number) };
    checked("read a debug register", result)
}

pub(crate) fn set_debug_register(tid: Tid, number: usize, value: u64) -> Result<()> {
    let offset = DEBUG_REGISTERS_OFFSET + 8 * number;
    checked(
        "set a hardware watchpoint",
        with_numbers(libc::PTRACE_POKEUSER, tid, offset, value as usize),
    )
}

/// A wait status, decoded.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Status {
    Ended(Exit),
    /// A signal is about to be delivered.
    Signal(Signal),
    /// The stop after an interrupt, a thread's first stop, or the end of a group-stop.
    Paused,
    GroupStop,
    /// At the entry of a system call, or at its exit.
    Syscall,
    Cloned,
    Forked,
    Vforked,
    Execed,
    Exiting,
}

impl Status {
    fn decode(status: i32) -> Self {
        if libc::WIFEXITED(status) {
            return Self::Ended(Exit::Code(libc::WEXITSTATUS(status)));
        }
        if libc::WIFSIGNALED(status) {
            return Self::Ended(Exit::Signal(Signal(libc::WTERMSIG(status))));
        }
        let signal = Signal(libc::WSTOPSIG(status));
        match status >> 16 {
            libc::PTRACE_EVENT_CLONE => Self::Cloned,
            libc::PTRACE_EVENT_FORK => Self::Forked,
            libc::PTRACE_EVENT_VFORK => Self::Vforked,
            libc::PTRACE_EVENT_EXEC => Self::Execed,
            libc::PTRACE_EVENT_EXIT => Self::Exiting,
            libc::PTRACE_EVENT_STOP if signal.stops_the_process() => Self::GroupStop,
            libc::PTRACE_EVENT_STOP => Self::Paused,
            _ if signal.0 == libc::SIGTRAP | 0x80 => Self::Syscall,
            _ => Self::Signal(signal),
        }
    }
}

/// The one place that waits. `None` for `tid` means any child; `None` back means no news.
pub(crate) fn wait(tid: Option<Tid>, block: bool) -> Option<(Tid, Status)> {
    let flags = libc::__WALL | if block { 0 } else { libc::WNOHANG };
    loop {
        let mut status = 0;
        // SAFETY: the call writes one integer.
        match unsafe { libc::waitpid(tid.unwrap_or(-1), &mut status, flags) } {
            -1 if io::Error::last_os_error().kind() == io::ErrorKind::Interrupted => {}
            -1 | 0 => return None,
            tid => return Some((tid, Status::decode(status))),
        }
    }
}

pub(crate) fn send_to_thread(pid: i32, tid: Tid, signal: Signal) {
    // SAFETY: the call takes no pointer. It fails only if the thread is gone, which is no loss.
    unsafe { libc::syscall(libc::SYS_tgkill, pid, tid, signal.0) };
}

pub(crate) fn send(pid: i32, signal: Signal) {
    // SAFETY: the call takes no pointer. It fails only if the process is gone, which is no loss.
    unsafe { libc::kill(pid, signal.0) };
}
