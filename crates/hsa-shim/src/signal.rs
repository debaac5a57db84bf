//! Signals: values in shared memory, with a futex to wait on.

use std::ffi::c_void;
use std::sync::atomic::Ordering::SeqCst;
use std::time::{Duration, Instant};

use hsa_wire::layout::{PAGE, SHARED, Signal};
use hsa_wire::{Pool, Request, Status};

use crate::abi::{Out, call};
use crate::runtime::Runtime;
use crate::{fork, queue};

/// How long a wait may go without looking whether the simulator is still there.
const LONGEST_SLEEP: Duration = Duration::from_millis(100);

/// Stores to a signal and wakes its waiters.
pub fn store(signal: &Signal, value: i64) {
    signal.value.store(value, SeqCst);
    signal.changes.fetch_add(1, SeqCst);
    // SAFETY: the futex is a live word, and waking only reads it.
    unsafe { libc::syscall(libc::SYS_futex, &signal.changes, libc::FUTEX_WAKE, i32::MAX) };
}

/// Returns early if the signal changes, or if a host signal or a debugger interrupts the thread.
fn sleep(signal: &Signal, changes: u32, time: Duration) {
    let time = libc::timespec { tv_sec: 0, tv_nsec: time.min(LONGEST_SLEEP).as_nanos() as i64 };
    // SAFETY: the futex is a live word, and the timeout a live structure.
    unsafe { libc::syscall(libc::SYS_futex, &signal.changes, libc::FUTEX_WAIT, changes, &time) };
}

#[unsafe(no_mangle)]
extern "C" fn hsa_signal_create(
    value: i64,
    _consumer_count: u32,
    _consumers: *const c_void,
    handle: Out<u64>,
) -> Status {
    call(|runtime| {
        let free = runtime.objects().free_signals.pop();
        let address = match free {
            Some(address) => address,
            None => {
                let page = runtime.make(Request::Allocate { pool: Pool::Shared, size: PAGE })?;
                let others = (page..page + PAGE).step_by(size_of::<Signal>()).skip(1);
                runtime.objects().free_signals.extend(others);
                page
            }
        };
        // SAFETY: the address is an aligned slot of a page that is never freed.
        let signal = unsafe { &*(address as *const Signal) };
        signal.kind.store(Signal::USER, SeqCst);
        signal.value.store(value, SeqCst);
        handle.set(address)
    })
}

#[unsafe(no_mangle)]
extern "C" fn hsa_signal_destroy(handle: u64) -> Status {
    call(|runtime| {
        let shared = SHARED.contains(&handle.wrapping_sub(runtime.connection.window));
        if !(shared || fork::is_child()) || !handle.is_multiple_of(align_of::<Signal>() as u64) {
            return Err(Status::INVALID_SIGNAL);
        }
        // SAFETY: any aligned part of the shared memory is a valid `Signal`, and so is a handle.
        let signal = unsafe { (handle as *const Signal).as_ref() }.ok_or(Status::INVALID_SIGNAL)?;
        let retired = signal.kind.compare_exchange(Signal::USER, 0, SeqCst, SeqCst);
        retired.map_err(|_| Status::INVALID_SIGNAL)?;
        runtime.objects().free_signals.push(handle);
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn hsa_signal_load_acquire(signal: &Signal) -> i64 {
    if let Some(runtime) = Runtime::get() {
        runtime.heed_failure();
    }
    signal.value.load(SeqCst)
}

#[unsafe(no_mangle)]
extern "C" fn hsa_signal_store_release(signal: &Signal, value: i64) {
    match Runtime::get() {
        Some(runtime) if signal.kind.load(SeqCst) == Signal::DOORBELL => {
            signal.value.store(value, SeqCst);
            queue::ring(runtime, signal.queue.load(SeqCst), value as u64);
        }
        _ => store(signal, value),
    }
}

#[unsafe(no_mangle)]
extern "C" fn hsa_signal_store_relaxed(signal: &Signal, value: i64) {
    hsa_signal_store_release(signal, value);
}

#[unsafe(no_mangle)]
extern "C" fn hsa_signal_wait_acquire(
    signal: &Signal,
    condition: u32,
    operand: i64,
    nanoseconds: u64,
    _wait_state: u32,
) -> i64 {
    const EQUAL: u32 = 0;
    const NOT_EQUAL: u32 = 1;
    const LESS: u32 = 2;
    let start = Instant::now();
    loop {
        let changes = signal.changes.load(SeqCst);
        let value = hsa_signal_load_acquire(signal);
        let met = match condition {
            EQUAL => value == operand,
            NOT_EQUAL => value != operand,
            LESS => value < operand,
            _ => value >= operand,
        };
        if met {
            return value;
        }
        if fork::is_child() {
            fork::refuse();
        }
        if let Some(runtime) = Runtime::get() {
            runtime.connection.check_alive();
        }
        match Duration::from_nanos(nanoseconds).checked_sub(start.elapsed()) {
            Some(left) => sleep(signal, changes, left),
            None => return value,
        }
    }
}
