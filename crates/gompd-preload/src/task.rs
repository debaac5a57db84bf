//! Explicit tasks.
//!
//! libgomp copies a task's data and writes into it, so nothing of ours can travel there. Instead
//! each task function gets a thunk of its own, whose address says which function it stands for.

use std::ffi::{c_int, c_long, c_uint, c_ulong, c_void};
use std::sync::atomic::Ordering::{AcqRel, Acquire};

use ompd_abi::State;
use ompd_abi::companion::{THUNK_COUNT, THUNK_SIZE};

use crate::announce::{ompd_bp_task_begin, ompd_bp_task_end};
use crate::libgomp::real;
use crate::track::{Body, DIRECTORY, in_runtime, in_task};

/// The thunks. Each passes an address within itself on to `run_task`.
#[unsafe(naked)]
pub unsafe extern "C" fn thunks() {
    std::arch::naked_asm!(
        ".cfi_startproc",
        ".rept {count}",
        "lea rsi, [rip]",
        // A jump that the assembler cannot shorten.
        ".byte 0xe9",
        ".long {run} - . - 4",
        ".endr",
        ".cfi_endproc",
        count = const THUNK_COUNT,
        run = sym run_task,
    );
}

unsafe extern "C" fn run_task(data: *mut c_void, in_thunk: usize) {
    let index = (in_thunk - thunks as *const () as usize) / THUNK_SIZE;
    // SAFETY: `thunk_for` stored a task's function before it gave this thunk out.
    let body =
        unsafe { std::mem::transmute::<u64, Body>(DIRECTORY.functions[index].load(Acquire)) };
    in_task(body, || {
        ompd_bp_task_begin();
        // SAFETY: libgomp meant this call.
        unsafe { body(data) };
        ompd_bp_task_end();
    });
}

/// Once the thunks are used up, further functions run as they are, without events.
fn thunk_for(body: Body) -> Body {
    let address = body as usize;
    let mut candidates = (0..THUNK_COUNT).map(|step| (address / 16 + step) % THUNK_COUNT);
    let index = candidates.find(|&index| {
        let slot = &DIRECTORY.functions[index];
        let claim = || slot.compare_exchange(0, address as u64, AcqRel, Acquire).err();
        let holder = Some(slot.load(Acquire)).filter(|&holder| holder != 0).or_else(claim);
        holder.is_none_or(|holder| holder == address as u64)
    });
    let thunk = |index| thunks as *const () as usize + index * THUNK_SIZE;
    // SAFETY: a thunk takes the same argument as a body.
    index.map_or(body, |index| unsafe { std::mem::transmute::<usize, Body>(thunk(index)) })
}

macro_rules! creator {
    ($name:ident($($argument:ident: $type:ty),*)) => {
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name(
            body: Body, data: usize, copy: usize, size: c_long, alignment: c_long, $($argument: $type),*
        ) {
            // SAFETY: it is the caller's call, with a body that passes on to the caller's.
            in_runtime(State::OVERHEAD, 0, || unsafe {
                real!($name(
                    thunk_for(body) => Body, data => usize, copy => usize, size => c_long,
                    alignment => c_long $(, $argument => $type)*
                ))
            })
        }
    };
}

// Older compilers pass fewer arguments. Their flags then tell libgomp not to look at the others.
creator!(GOMP_task(deferrable: u8, flags: c_uint, depend: usize, priority: c_int, detach: usize));
creator!(GOMP_taskloop(flags: c_uint, tasks: c_ulong, priority: c_int, start: i64, end: i64, step: i64));
creator!(GOMP_taskloop_ull(flags: c_uint, tasks: c_ulong, priority: c_int, start: u64, end: u64, step: u64));
