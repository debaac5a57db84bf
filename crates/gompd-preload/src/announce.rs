//! The symbols that the standard asks of a runtime.

use std::ffi::{CStr, CString, OsStr, c_char};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::Path;
use std::ptr;
use std::sync::atomic::{AtomicPtr, Ordering};

macro_rules! points {
    ($($name:ident)*) => {$(
        #[unsafe(no_mangle)]
        #[inline(never)]
        pub extern "C" fn $name() {
            // Functions with equal bodies would be merged at one address.
            std::hint::black_box(stringify!($name));
        }
    )*};
}

points! {
    ompd_dll_locations_valid
    ompd_bp_parallel_begin ompd_bp_parallel_end
    ompd_bp_task_begin ompd_bp_task_end
    ompd_bp_thread_begin ompd_bp_thread_end
    ompd_bp_device_begin ompd_bp_device_end
}

#[unsafe(export_name = "ompd_dll_locations")]
static LOCATIONS: AtomicPtr<*const c_char> = AtomicPtr::new(ptr::null_mut());

#[used]
#[unsafe(link_section = ".init_array")]
static ON_LOAD: extern "C" fn() = on_load;

extern "C" fn on_load() {
    crate::track::publish();
    if let Some(library) = library_beside_us() {
        let list = Box::leak(Box::new([library.into_raw().cast_const(), ptr::null()]));
        LOCATIONS.store(list.as_mut_ptr(), Ordering::Release);
        ompd_dll_locations_valid();
    }
}

fn library_beside_us() -> Option<CString> {
    // SAFETY: zeros are a valid `Dl_info`, and on success its file name is a C string.
    let own = unsafe {
        let mut info: libc::Dl_info = std::mem::zeroed();
        (libc::dladdr(on_load as *const _, &mut info) != 0).then(|| CStr::from_ptr(info.dli_fname))
    };
    let own = std::path::absolute(Path::new(OsStr::from_bytes(own?.to_bytes()))).ok()?;
    CString::new(own.with_file_name("libgompd.so").into_os_string().into_vec()).ok()
}
