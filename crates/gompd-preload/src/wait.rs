//! The calls in which a thread waits, so that its state can be told.

use ompd_abi::State;

use crate::libgomp::real;
use crate::track::in_runtime;

macro_rules! waits {
    ($($state:ident: $name:ident($($object:ident)?) $(-> $result:ty)?;)*) => {$(
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name($($object: u64)?) $(-> $result)? {
            // SAFETY: it is the caller's call.
            in_runtime(State::$state, 0 $(+ $object)?, || unsafe {
                real!($name($($object => u64)?) $(-> $result)?)
            })
        }
    )*};
}

waits! {
    // GCC also calls this one for some implicit barriers.
    WAIT_BARRIER: GOMP_barrier();
    WAIT_BARRIER: GOMP_barrier_cancel() -> bool;
    WAIT_BARRIER_IMPLICIT_WORKSHARE: GOMP_loop_end();
    WAIT_BARRIER_IMPLICIT_WORKSHARE: GOMP_loop_end_cancel() -> bool;
    WAIT_BARRIER_IMPLICIT_WORKSHARE: GOMP_sections_end();
    WAIT_BARRIER_IMPLICIT_WORKSHARE: GOMP_sections_end_cancel() -> bool;
    WAIT_TASKWAIT: GOMP_taskwait();
    WAIT_TASKGROUP: GOMP_taskgroup_end();
    WAIT_CRITICAL: GOMP_critical_start();
    WAIT_CRITICAL: GOMP_critical_name_start(lock);
    WAIT_ATOMIC: GOMP_atomic_start();
    WAIT_ORDERED: GOMP_ordered_start();
    WAIT_LOCK: omp_set_lock(lock);
    WAIT_LOCK: omp_set_lock_(lock);
    WAIT_LOCK: omp_set_nest_lock(lock);
    WAIT_LOCK: omp_set_nest_lock_(lock);
}
