//! The callbacks, answered from the [`Target`] of the call that is under way on this thread.
//!
//! They trust their pointers as far as the standard lets them.

use std::cell::{Cell, RefCell};
use std::ffi::{CStr, c_char, c_int, c_void};
use std::ptr::{self, NonNull};

use ompd_abi::{Address, Callbacks, Opaque, Rc, ThreadIdKind, TypeSizes};

use crate::{Target, ThreadId};

const MAX_TRANSFER: u64 = 1 << 20;

/// A library only passes it back. A thread's context is its LWP.
pub const CONTEXT: Opaque = ptr::dangling_mut();

pub static TABLE: Callbacks = Callbacks {
    alloc_memory: Some(allocate),
    free_memory: Some(free),
    print_string: Some(print),
    sizeof_type: Some(type_sizes),
    symbol_addr_lookup: Some(symbol),
    read_memory: Some(read),
    write_memory: Some(write),
    read_string: Some(read_string),
    device_to_host: Some(convert),
    host_to_device: Some(convert),
    get_thread_context_for_thread_id: Some(thread_context),
};

thread_local! {
    static TARGET: Cell<Option<NonNull<dyn Target>>> = const { Cell::new(None) };
    static PRINTED: RefCell<String> = const { RefCell::new(String::new()) };
}

/// Runs `call` with the callbacks answering from `target`. Also returns what was printed.
pub fn serving(target: &dyn Target, call: impl FnOnce() -> Rc) -> (Rc, String) {
    // SAFETY: only the lifetime changes, and the pointer is taken back before that ends. `call`
    // cannot unwind past that: it is a C function.
    let target = unsafe {
        std::mem::transmute::<NonNull<dyn Target + '_>, NonNull<dyn Target>>(target.into())
    };
    let outer = TARGET.replace(Some(target));
    let code = call();
    TARGET.set(outer);
    (code, PRINTED.take())
}

fn with_target(failure: Rc, answer: impl FnOnce(&dyn Target) -> Option<()>) -> Rc {
    // SAFETY: `serving` keeps the target alive for as long as it is set.
    let target = TARGET.get().map(|target| unsafe { target.as_ref() });
    target.map_or(Rc::STALE_HANDLE, |target| answer(target).map_or(failure, |()| Rc::OK))
}

unsafe extern "C" fn allocate(size: u64, memory: *mut *mut c_void) -> Rc {
    // SAFETY: `memory` is a place for the result. LLVM's library reads members that it has not set.
    unsafe {
        *memory = libc::calloc(1, size.max(1) as usize);
        if (*memory).is_null() { Rc::NOMEM } else { Rc::OK }
    }
}

unsafe extern "C" fn free(memory: *mut c_void) -> Rc {
    // SAFETY: it came from `allocate`.
    unsafe { libc::free(memory) };
    Rc::OK
}

unsafe extern "C" fn print(text: *const c_char, _category: c_int) -> Rc {
    // SAFETY: it is a C string.
    PRINTED.set(unsafe { CStr::from_ptr(text) }.to_string_lossy().into_owned());
    Rc::OK
}

unsafe extern "C" fn type_sizes(_: Opaque, sizes: *mut TypeSizes) -> Rc {
    // SAFETY: it is a place for the result.
    unsafe { *sizes = TypeSizes::LP64 };
    Rc::OK
}

unsafe extern "C" fn symbol(
    _: Opaque,
    thread: Opaque,
    name: *const c_char,
    found: *mut Address,
    file: *const c_char,
) -> Rc {
    // SAFETY: the name is a C string, the file is one or null, and `found` is a place for the result.
    with_target(Rc::ERROR, |target| unsafe {
        let text =
            |text: *const c_char| (!text.is_null()).then(|| CStr::from_ptr(text).to_str().ok())?;
        let lwp = (!thread.is_null()).then_some(thread as u64);
        *found = target.symbol(text(name)?, text(file), lwp)?.into();
        Some(())
    })
}

unsafe extern "C" fn read(
    _: Opaque,
    _: Opaque,
    from: *const Address,
    size: u64,
    to: *mut c_void,
) -> Rc {
    // SAFETY: `from` points at an address, and `to` has room for `size` bytes.
    with_target(Rc::DEVICE_READ_ERROR, |target| unsafe {
        let bytes =
            (size <= MAX_TRANSFER).then(|| target.read((*from).address, size as usize))??;
        (bytes.len() as u64 == size).then(|| to.copy_from(bytes.as_ptr().cast(), bytes.len()))
    })
}

unsafe extern "C" fn read_string(
    space: Opaque,
    thread: Opaque,
    from: *const Address,
    size: u64,
    to: *mut c_void,
) -> Rc {
    for offset in 0..size.min(MAX_TRANSFER) {
        // SAFETY: as for `read`, of one of those bytes.
        unsafe {
            let byte = to.cast::<u8>().add(offset as usize);
            let code =
                read(space, thread, &(*from).address.wrapping_add(offset).into(), 1, byte.cast());
            if code != Rc::OK || *byte == 0 {
                return code;
            }
        }
    }
    Rc::INCOMPLETE
}

unsafe extern "C" fn write(
    _: Opaque,
    _: Opaque,
    to: *const Address,
    size: u64,
    from: *const c_void,
) -> Rc {
    // SAFETY: `to` points at an address, and `from` at `size` bytes.
    with_target(Rc::DEVICE_WRITE_ERROR, |target| unsafe {
        let bytes = (size <= MAX_TRANSFER)
            .then(|| std::slice::from_raw_parts(from.cast(), size as usize))?;
        target.write((*to).address, bytes).then_some(())
    })
}

/// The program has the debugger's byte order.
unsafe extern "C" fn convert(
    _: Opaque,
    from: *const c_void,
    unit: u64,
    count: u64,
    to: *mut c_void,
) -> Rc {
    let Some(size) = unit.checked_mul(count) else { return Rc::BAD_INPUT };
    // SAFETY: both have `count` units.
    unsafe { to.copy_from(from, size as usize) };
    Rc::OK
}

unsafe extern "C" fn thread_context(
    _: Opaque,
    kind: ThreadIdKind,
    size: u64,
    id: *const c_void,
    context: *mut Opaque,
) -> Rc {
    // SAFETY: the id has that size.
    let id = unsafe {
        match (kind, size) {
            (ThreadIdKind::PTHREAD, 8) => ThreadId::Pthread(id.cast::<u64>().read_unaligned()),
            (ThreadIdKind::LWP, 8) => ThreadId::Lwp(id.cast::<u64>().read_unaligned()),
            (ThreadIdKind::LWP, 4) => ThreadId::Lwp(id.cast::<u32>().read_unaligned().into()),
            (ThreadIdKind::PTHREAD | ThreadIdKind::LWP, _) => return Rc::BAD_INPUT,
            _ => return Rc::UNSUPPORTED,
        }
    };
    with_target(Rc::UNAVAILABLE, |target| {
        // SAFETY: `context` is a place for the result.
        target.lwp(id).map(|lwp| unsafe { *context = lwp as Opaque })
    })
}
