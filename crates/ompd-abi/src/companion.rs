//! What the preload companion writes in the program, and `libgompd.so` reads.

use std::sync::atomic::{AtomicI64, AtomicU64};

/// The name under which the companion exports its [`Directory`]. It changes with these types.
pub const DIRECTORY: &str = "gompd_companion_1";
/// How many different task functions the companion can follow.
pub const THUNK_COUNT: usize = 4096;
/// The distance between two thunks.
pub const THUNK_SIZE: usize = 12;

/// The `wait_id` that, in the state of overhead, marks the beginning or the end of a region.
pub const REGION_EDGE: u64 = 1;

/// Where the companion keeps things.
#[repr(C)]
#[derive(Debug)]
pub struct Directory {
    /// From the thread pointer to a word that holds the thread's innermost [`Activation`], or zero.
    pub innermost: AtomicI64,
    /// The first of the thunks that libgomp is given in place of task functions.
    pub thunks: AtomicU64,
    /// The function that each thunk stands for.
    pub functions: [AtomicU64; THUNK_COUNT],
}

/// One entry into or out of the runtime that has not returned. It lives on the thread's stack, so
/// its address is that of a runtime frame.
#[repr(C)]
#[derive(Debug, Default)]
pub struct Activation {
    /// The one before it on the same thread, or zero.
    pub outer: u64,
    /// The task's function when the runtime calls a task. Zero when a task calls the runtime.
    pub function: u64,
    /// When the runtime calls a task: the address of that task's control variables.
    pub task_icvs: u64,
    /// When a task calls the runtime: the thread's [`State`](crate::State).
    pub state: i64,
    /// What it waits for in that state, or zero.
    pub wait_id: u64,
}
