//! Keeps each thread's chain of entries into and out of the runtime.

use std::cell::Cell;
use std::ffi::c_void;
use std::hint::black_box;
use std::sync::atomic::{AtomicI64, AtomicU64, Ordering};

use ompd_abi::State;
use ompd_abi::companion::{Activation, Directory, THUNK_COUNT};

use crate::announce::{ompd_bp_thread_begin, ompd_bp_thread_end};

/// The body of a region or a task.
pub type Body = unsafe extern "C" fn(*mut c_void);

#[unsafe(export_name = "gompd_companion_1")]
pub static DIRECTORY: Directory = Directory {
    innermost: AtomicI64::new(0),
    thunks: AtomicU64::new(0),
    functions: [const { AtomicU64::new(0) }; THUNK_COUNT],
};

struct Lifetime;

impl Drop for Lifetime {
    fn drop(&mut self) {
        ompd_bp_thread_end();
    }
}

thread_local! {
    static INNERMOST: Cell<u64> = const { Cell::new(0) };
    static LIFETIME: Lifetime = {
        ompd_bp_thread_begin();
        Lifetime
    };
}

/// A preloaded library's thread-local data is at one offset in every thread.
pub fn publish() {
    // SAFETY: it has no preconditions. On x86-64 its result is the thread pointer.
    let thread_pointer = unsafe { libc::pthread_self() } as i64;
    let innermost = INNERMOST.with(|cell| cell.as_ptr() as i64);
    DIRECTORY.innermost.store(innermost - thread_pointer, Ordering::Relaxed);
    DIRECTORY.thunks.store(crate::task::thunks as *const () as u64, Ordering::Relaxed);
}

/// Runs `work` as the task that libgomp has just made current, whose body is `function`.
#[inline(always)]
pub fn in_task(function: Body, work: impl FnOnce()) {
    let (function, task_icvs) = (function as usize as u64, crate::libgomp::task_icvs());
    within(Activation { function, task_icvs, ..Activation::default() }, work);
}

/// Runs `work` as a call of the current task into the runtime.
#[inline(always)]
pub fn in_runtime<T>(state: State, wait_id: u64, work: impl FnOnce() -> T) -> T {
    within(Activation { state: state.0, wait_id, ..Activation::default() }, work)
}

#[inline(always)]
fn within<T>(activation: Activation, work: impl FnOnce() -> T) -> T {
    let outer = INNERMOST.get();
    if outer == 0 {
        // It fails once the thread has ended, when destructors may still use OpenMP.
        let _ = LIFETIME.try_with(|_| ());
    }
    let activation = Activation { outer, ..activation };
    // Only a debugger reads it, which the compiler must not learn.
    INNERMOST.set(std::ptr::from_ref(black_box(&activation)) as u64);
    INNERMOST.with(|cell| _ = black_box(cell));
    let result = work();
    INNERMOST.set(outer);
    result
}
