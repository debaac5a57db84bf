//! What a tool offers to an OMPD library.

use std::ffi::{c_char, c_int, c_void};

use crate::{Address, Opaque, Rc, ThreadIdKind};

type Read = unsafe extern "C" fn(Opaque, Opaque, *const Address, u64, *mut c_void) -> Rc;
type Write = unsafe extern "C" fn(Opaque, Opaque, *const Address, u64, *const c_void) -> Rc;
type Convert = unsafe extern "C" fn(Opaque, *const c_void, u64, u64, *mut c_void) -> Rc;
type Lookup =
    unsafe extern "C" fn(Opaque, Opaque, *const c_char, *mut Address, *const c_char) -> Rc;
type ThreadContext =
    unsafe extern "C" fn(Opaque, ThreadIdKind, u64, *const c_void, *mut Opaque) -> Rc;

/// `ompd_callbacks_t`. Those about the program take its context first, and then a thread's or null.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Callbacks {
    /// Allocates in the tool.
    pub alloc_memory: Option<unsafe extern "C" fn(u64, *mut *mut c_void) -> Rc>,
    /// Frees what `alloc_memory` gave.
    pub free_memory: Option<unsafe extern "C" fn(*mut c_void) -> Rc>,
    /// Shows a message of some category to the user.
    pub print_string: Option<unsafe extern "C" fn(*const c_char, c_int) -> Rc>,
    /// Gives the sizes of the program's basic types.
    pub sizeof_type: Option<unsafe extern "C" fn(Opaque, *mut TypeSizes) -> Rc>,
    /// Finds a symbol, in the named file if there is one.
    pub symbol_addr_lookup: Option<Lookup>,
    /// Reads the program's memory.
    pub read_memory: Option<Read>,
    /// Writes the program's memory.
    pub write_memory: Option<Write>,
    /// Reads up to and including a NUL.
    pub read_string: Option<Read>,
    /// Converts numbers from the program's byte order.
    pub device_to_host: Option<Convert>,
    /// Converts numbers to the program's byte order.
    pub host_to_device: Option<Convert>,
    /// Gives the context of the thread with a native id.
    pub get_thread_context_for_thread_id: Option<ThreadContext>,
}

/// `ompd_device_type_sizes_t`.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct TypeSizes {
    /// Of `char`.
    pub sizeof_char: u8,
    /// Of `short`.
    pub sizeof_short: u8,
    /// Of `int`.
    pub sizeof_int: u8,
    /// Of `long`.
    pub sizeof_long: u8,
    /// Of `long long`.
    pub sizeof_long_long: u8,
    /// Of a pointer.
    pub sizeof_pointer: u8,
}

impl TypeSizes {
    /// Those of Linux on x86-64.
    pub const LP64: Self = Self {
        sizeof_char: 1,
        sizeof_short: 2,
        sizeof_int: 4,
        sizeof_long: 8,
        sizeof_long_long: 8,
        sizeof_pointer: 8,
    };
}
