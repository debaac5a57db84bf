//! Reaches the real libgomp behind the wrappers.

use std::ffi::{CStr, c_int, c_void};
use std::ptr;
use std::sync::OnceLock;

/// Calls libgomp's function of that name, given its signature. The result is unsafe to evaluate.
macro_rules! real {
    ($name:ident($($argument:expr => $type:ty),*) $(-> $result:ty)?) => {{
        static ADDRESS: std::sync::OnceLock<usize> = std::sync::OnceLock::new();
        let address = ADDRESS.get_or_init(|| $crate::libgomp::find(concat!(stringify!($name), "\0")));
        std::mem::transmute::<usize, unsafe extern "C" fn($($type),*) $(-> $result)?>(*address)($($argument),*)
    }};
}
pub(crate) use real;

/// The address of libgomp's function, whose name ends in a NUL.
pub fn find(name: &str) -> usize {
    // SAFETY: the handle is the loader's, and the name is a C string.
    let address = unsafe { libc::dlsym(handle(), name.as_ptr().cast()) };
    if address.is_null() {
        // The loader would have refused the program too, had we not defined the name.
        eprintln!("libgompd-preload.so: no loaded libgomp has {}", name.trim_end_matches('\0'));
        std::process::abort();
    }
    address as usize
}

/// `RTLD_NEXT` alone would miss a libgomp that was opened privately, as a Python module's is.
fn handle() -> *mut c_void {
    unsafe extern "C" fn visit(
        info: *mut libc::dl_phdr_info,
        _: usize,
        found: *mut c_void,
    ) -> c_int {
        // SAFETY: the loader describes a module by a C string, and `found` is the variable below.
        unsafe {
            let path = (*info).dlpi_name;
            let file = CStr::from_ptr(path).to_bytes().rsplit(|&byte| byte == b'/').next();
            let rest = file.and_then(|file| file.strip_prefix(b"libgomp"));
            let is_libgomp = rest.is_some_and(|rest| {
                matches!(rest, [b'.' | b'-', ..]) && !rest.starts_with(b"-plugin")
            });
            if is_libgomp {
                *found.cast() = path;
            }
            is_libgomp.into()
        }
    }

    static HANDLE: OnceLock<usize> = OnceLock::new();
    *HANDLE.get_or_init(|| {
        let mut path: *const libc::c_char = ptr::null();
        // SAFETY: `visit` stores a loaded module's name in `path`, and opening that runs no code.
        unsafe {
            libc::dl_iterate_phdr(Some(visit), (&raw mut path).cast());
            if path.is_null() {
                return libc::RTLD_NEXT as usize;
            }
            libc::dlopen(path, libc::RTLD_LAZY | libc::RTLD_NOLOAD) as usize
        }
    }) as *mut c_void
}

/// The address of the current task's control variables, which libgomp takes as a nest lock's owner.
pub fn task_icvs() -> u64 {
    let mut lock = [0u64; 2];
    // SAFETY: zeros are an unlocked `omp_nest_lock_t`, which is two words: counts, then the owner.
    unsafe { real!(omp_test_nest_lock(&mut lock => &mut [u64; 2]) -> c_int) };
    lock[1]
}
