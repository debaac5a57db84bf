//! Parallel regions.

use std::ffi::{c_int, c_long, c_uint, c_void};
use std::sync::OnceLock;

use ompd_abi::State;
use ompd_abi::companion::REGION_EDGE;

use crate::announce::{ompd_bp_parallel_begin, ompd_bp_parallel_end};
use crate::libgomp::real;
use crate::track::{Body, in_runtime, in_task};

const CANCEL_PARALLEL: c_int = 1;

/// What libgomp is given in place of the region's data.
#[repr(C)]
struct Region {
    /// `GOMP_parallel_reductions` reads the first word of the data.
    reductions: usize,
    body: Body,
    data: *mut c_void,
    announced: OnceLock<()>,
}

/// Each member's implicit task. Both events find the region current, and none of its code running.
unsafe extern "C" fn run_member(region: *mut c_void) {
    // SAFETY: the opener keeps the region until all members are done, and the rest is what the
    // compiler would have had a member call.
    unsafe {
        let region = &*region.cast::<Region>();
        let is_primary = real!(omp_get_thread_num() -> c_int) == 0;
        in_task(region.body, || {
            if is_primary {
                in_runtime(State::OVERHEAD, REGION_EDGE, || ompd_bp_parallel_begin());
                region.announced.get_or_init(|| ());
            } else {
                region.announced.wait();
            }
            (region.body)(region.data);
            // The deferred tasks finish here. A cancelled barrier must never see every member.
            if !real!(GOMP_cancellation_point(CANCEL_PARALLEL => c_int) -> bool) {
                in_runtime(
                    State::WAIT_BARRIER_IMPLICIT_PARALLEL,
                    0,
                    || real!(GOMP_barrier_cancel() -> bool),
                );
            }
            if is_primary {
                in_runtime(State::OVERHEAD, REGION_EDGE, || ompd_bp_parallel_end());
            }
        });
    }
}

macro_rules! openers {
    ($($name:ident)*: $rest:tt) => { $(openers!(@one $name $rest, |_| 0);)* };
    (@one $name:ident ($($argument:ident: $type:ty),*) $(-> $result:ty)?, $first_word:expr) => {
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name(body: Body, data: *mut c_void, $($argument: $type),*) $(-> $result)? {
            let reductions = $first_word(data);
            let region = Region { reductions, body, data, announced: OnceLock::new() };
            // SAFETY: it is the caller's call, with a body that passes on to the caller's.
            in_runtime(State::OVERHEAD, 0, || unsafe {
                real!($name(run_member => Body, &region => &Region $(, $argument => $type)*) $(-> $result)?)
            })
        }
    };
}

openers!(GOMP_parallel: (threads: c_uint, flags: c_uint));
openers!(GOMP_parallel_sections: (threads: c_uint, count: c_uint, flags: c_uint));
openers!(
    GOMP_parallel_loop_static GOMP_parallel_loop_dynamic GOMP_parallel_loop_guided
    GOMP_parallel_loop_nonmonotonic_dynamic GOMP_parallel_loop_nonmonotonic_guided:
    (threads: c_uint, start: c_long, end: c_long, step: c_long, chunk: c_long, flags: c_uint)
);
openers!(
    GOMP_parallel_loop_runtime GOMP_parallel_loop_nonmonotonic_runtime
    GOMP_parallel_loop_maybe_nonmonotonic_runtime:
    (threads: c_uint, start: c_long, end: c_long, step: c_long, flags: c_uint)
);
openers!(@one GOMP_parallel_reductions (threads: c_uint, flags: c_uint) -> c_uint, first_word);

fn first_word(data: *mut c_void) -> usize {
    // SAFETY: the data of a region with task reductions begins with a pointer to them.
    unsafe { *data.cast() }
}
