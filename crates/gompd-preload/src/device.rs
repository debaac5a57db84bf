//! Offload devices. libgomp starts one at its first use, and ends them all at exit.

use std::ffi::{c_int, c_uint};
use std::sync::{Mutex, PoisonError};

use ompd_abi::State;

use crate::announce::{ompd_bp_device_begin, ompd_bp_device_end};
use crate::libgomp::real;
use crate::track::in_runtime;

const DEFAULT_DEVICE: c_int = -1;

static STARTED: Mutex<Vec<c_int>> = Mutex::new(Vec::new());

fn note_use(device: c_int) {
    extern "C" fn at_exit() {
        ompd_bp_device_end();
    }

    // Lower numbers ask for the host, and counting the devices would load their plugins.
    if device < DEFAULT_DEVICE {
        return;
    }
    // SAFETY: both only report, and the call that is being wrapped would make them too.
    let (device, count) = unsafe {
        let count = real!(omp_get_num_devices() -> c_int);
        let default = || real!(omp_get_default_device() -> c_int);
        (if device == DEFAULT_DEVICE { default() } else { device }, count)
    };
    let mut started = STARTED.lock().unwrap_or_else(PoisonError::into_inner);
    if (0..count).contains(&device) && !started.contains(&device) {
        started.push(device);
        ompd_bp_device_begin();
        // SAFETY: a preloaded library is never unloaded. libgomp registered its own handler when
        // it counted the devices, so ours runs before the device ends.
        unsafe { libc::atexit(at_exit) };
    }
}

macro_rules! users {
    ($($state:ident: $name:ident($($argument:ident: $type:ty),*);)*) => {$(
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name(device: c_int, $($argument: $type),*) {
            in_runtime(State::$state, 0, || {
                note_use(device);
                // SAFETY: it is the caller's call.
                unsafe { real!($name(device => c_int $(, $argument => $type)*)) }
            })
        }
    )*};
}

users! {
    WAIT_TARGET: GOMP_target_ext(body: usize, count: usize, addresses: usize, sizes: usize,
        kinds: usize, flags: c_uint, depend: usize, arguments: usize);
    WAIT_TARGET_MAP: GOMP_target_data_ext(count: usize, addresses: usize, sizes: usize, kinds: usize);
    WAIT_TARGET_MAP: GOMP_target_enter_exit_data(count: usize, addresses: usize, sizes: usize,
        kinds: usize, flags: c_uint, depend: usize);
    WAIT_TARGET_UPDATE: GOMP_target_update_ext(count: usize, addresses: usize, sizes: usize,
        kinds: usize, flags: c_uint, depend: usize);
}
