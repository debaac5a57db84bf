//! Signals: values in shared memory, with one futex to wait for any of them.

use std::ffi::c_void;
use std::sync::atomic::AtomicI64;
use std::sync::atomic::Ordering::SeqCst;
use std::time::{Duration, Instant};

use hsa_wire::layout::{PAGE, SHARED, Signal};
use hsa_wire::{Pool, Request, Status};

use crate::abi::{Out, Result, array, call, in_every_order, require};
use crate::agent::Agent;
use crate::runtime::Runtime;
use crate::{fork, queue};

/// How long a wait may go without looking whether the simulator is still there, or whether a
/// value was changed behind the library's back.
const LONGEST_SLEEP: Duration = Duration::from_millis(100);

/// The live signal with this handle.
pub fn find(runtime: &Runtime, handle: u64) -> Result<&'static Signal> {
    let shared = SHARED.contains(&handle.wrapping_sub(runtime.connection.window));
    if !(shared || fork::is_child()) || !handle.is_multiple_of(align_of::<Signal>() as u64) {
        return Err(Status::INVALID_SIGNAL);
    }
    // SAFETY: any aligned part of the shared memory is a valid `Signal`, and so is a handle.
    let signal = unsafe { (handle as *const Signal).as_ref() };
    signal.filter(|signal| signal.kind.load(SeqCst) == Signal::USER).ok_or(Status::INVALID_SIGNAL)
}

/// Tells threads and queues that a signal has changed.
pub fn announce() {
    let Some(runtime) = Runtime::get() else { return };
    let notice = runtime.notice();
    notice.changes.fetch_add(1, SeqCst);
    // SAFETY: the futex is a live word, and waking only reads it.
    unsafe { libc::syscall(libc::SYS_futex, &notice.changes, libc::FUTEX_WAKE, i32::MAX) };
    if notice.queues_wait.load(SeqCst) != 0 && !fork::is_child() {
        runtime.connection.send(Request::Ring);
    }
}

/// Returns early if a signal changes, or if a host signal or a debugger interrupts the thread.
pub fn sleep(runtime: &Runtime, changes: u32, time: Duration) {
    let time = libc::timespec { tv_sec: 0, tv_nsec: time.min(LONGEST_SLEEP).as_nanos() as i64 };
    // SAFETY: the futex is a live word, and the timeout a live structure.
    unsafe {
        libc::syscall(libc::SYS_futex, &runtime.notice().changes, libc::FUTEX_WAIT, changes, &time)
    };
}

#[unsafe(no_mangle)]
extern "C" fn hsa_signal_create(
    value: i64,
    count: u32,
    consumers: *const c_void,
    handle: Out<u64>,
) -> Status {
    call(|runtime| {
        require(handle.is_wanted() && (count == 0 || !consumers.is_null()))?;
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
        signal.mailbox.store(signal.mail.as_ptr() as u64, SeqCst);
        handle.set(address)
    })
}

#[unsafe(no_mangle)]
extern "C" fn hsa_amd_signal_create(
    value: i64,
    count: u32,
    consumers: *const c_void,
    _attributes: u64,
    handle: Out<u64>,
) -> Status {
    hsa_signal_create(value, count, consumers, handle)
}

#[unsafe(no_mangle)]
extern "C" fn hsa_signal_destroy(handle: u64) -> Status {
    call(|runtime| {
        require(handle != 0)?;
        let (objects, signal) = (&mut *runtime.objects(), find(runtime, handle)?);
        signal.kind.store(0, SeqCst);
        objects.background.forget(signal);
        objects.free_signals.push(handle);
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn hsa_amd_signal_value_pointer(handle: u64, pointer: Out<*mut i64>) -> Status {
    call(|runtime| pointer.set(find(runtime, handle)?.value.as_ptr()))
}

fn times_of(runtime: &Runtime, handle: u64) -> Result<[u64; 2]> {
    Ok(find(runtime, handle)?.times.each_ref().map(|time| time.load(SeqCst)))
}

#[unsafe(no_mangle)]
extern "C" fn hsa_amd_profiling_get_async_copy_time(handle: u64, times: Out<[u64; 2]>) -> Status {
    call(|runtime| times.set(times_of(runtime, handle)?))
}

#[unsafe(no_mangle)]
extern "C" fn hsa_amd_profiling_get_dispatch_time(
    agent: u64,
    handle: u64,
    times: Out<[u64; 2]>,
) -> Status {
    call(|runtime| {
        Agent::from_handle(runtime, agent).and_then(|_| times.set(times_of(runtime, handle)?))
    })
}

/// Times are always recorded.
#[unsafe(no_mangle)]
extern "C" fn hsa_amd_profiling_async_copy_enable(_enable: bool) -> Status {
    call(|_| Ok(()))
}

fn load(signal: &Signal) -> i64 {
    if let Some(runtime) = Runtime::get() {
        runtime.heed_failure();
    }
    signal.value.load(SeqCst)
}

/// Makes a `change`, which gives the old value, and passes it on to those who wait for it.
fn update(signal: &Signal, change: impl FnOnce(&AtomicI64) -> i64) -> i64 {
    let old = change(&signal.value);
    match Runtime::get() {
        Some(runtime) if signal.kind.load(SeqCst) == Signal::DOORBELL => {
            queue::ring(runtime, signal.queue.load(SeqCst), signal.value.load(SeqCst) as u64);
        }
        _ => announce(),
    }
    old
}

/// Waits until `look` finds something, or the time is up.
fn wait_for<T>(nanoseconds: u64, mut look: impl FnMut() -> Option<T>) -> Option<T> {
    let (runtime, start) = (Runtime::get()?, Instant::now());
    loop {
        let changes = runtime.notice().changes.load(SeqCst);
        if let Some(found) = look() {
            return Some(found);
        }
        if fork::is_child() {
            fork::refuse();
        }
        runtime.connection.check_alive();
        sleep(runtime, changes, Duration::from_nanos(nanoseconds).checked_sub(start.elapsed())?);
    }
}

fn value_if(signal: &Signal, condition: u32, operand: i64) -> Option<i64> {
    Some(load(signal)).filter(|&value| Signal::holds(condition, value, operand))
}

#[unsafe(no_mangle)]
unsafe extern "C" fn hsa_amd_signal_wait_any(
    count: u32,
    signals: *const &Signal,
    conditions: *const u32,
    operands: *const i64,
    nanoseconds: u64,
    _state: u32,
    value: Out<i64>,
) -> u32 {
    // SAFETY: the caller passes so many of each.
    let arrays =
        unsafe { (array(signals, count), array(conditions, count), array(operands, count)) };
    let (Ok(signals), Ok(conditions), Ok(operands)) = arrays else { return u32::MAX };
    let met = |at: usize| Some((at as u32, value_if(signals[at], conditions[at], operands[at])?));
    let found = wait_for(nanoseconds, || (0..signals.len()).find_map(met));
    found.and_then(|(index, seen)| value.offer(seen).ok().and(Some(index))).unwrap_or(u32::MAX)
}

// C declares most of the changes without a result, and ignores it.
in_every_order! {
    "hsa_signal_load"(signal: &Signal) -> i64 { load(signal) }
    "hsa_signal_silent_store"(signal: &Signal, new: i64) -> i64 { signal.value.swap(new, SeqCst) }
    "hsa_signal_store"(signal: &Signal, new: i64) -> i64 { update(signal, |it| it.swap(new, SeqCst)) }
    "hsa_signal_exchange"(signal: &Signal, new: i64) -> i64 { update(signal, |it| it.swap(new, SeqCst)) }
    "hsa_signal_add"(signal: &Signal, n: i64) -> i64 { update(signal, |it| it.fetch_add(n, SeqCst)) }
    "hsa_signal_subtract"(signal: &Signal, n: i64) -> i64 { update(signal, |it| it.fetch_sub(n, SeqCst)) }
    "hsa_signal_and"(signal: &Signal, n: i64) -> i64 { update(signal, |it| it.fetch_and(n, SeqCst)) }
    "hsa_signal_or"(signal: &Signal, n: i64) -> i64 { update(signal, |it| it.fetch_or(n, SeqCst)) }
    "hsa_signal_xor"(signal: &Signal, n: i64) -> i64 { update(signal, |it| it.fetch_xor(n, SeqCst)) }
    "hsa_signal_cas"(signal: &Signal, expected: i64, new: i64) -> i64 {
        update(signal, |it| it.compare_exchange(expected, new, SeqCst, SeqCst).unwrap_or_else(|old| old))
    }
    "hsa_signal_wait"(signal: &Signal, condition: u32, operand: i64, limit: u64, _state: u32) -> i64 {
        wait_for(limit, || value_if(signal, condition, operand)).unwrap_or_else(|| load(signal))
    }
}
