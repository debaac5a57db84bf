//! The library from its initialisation to its end: its callbacks, and safe forms of its queries.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::ffi::{CStr, CString, c_char, c_void};
use std::rc::Rc;
use std::sync::Arc;
use std::{ptr, slice};

use gpu::{Error, Host, Result};

use crate::api::{self, Callbacks, Functions, Handle, Query, Status};
use crate::{Library, log};

/// What the library knows a process by, and hands to the callbacks.
pub struct Client {
    pub host: Rc<dyn Host>,
    /// The note "AMDGPU", if it is a core and not a process.
    pub core_note: Option<Vec<u8>>,
    /// The address of each breakpoint that the library has in host code.
    pub breakpoints: RefCell<BTreeMap<Handle, u64>>,
}

static CALLBACKS: Callbacks = Callbacks {
    allocate_memory: libc::malloc,
    deallocate_memory: libc::free,
    client_process_get_info,
    insert_breakpoint,
    remove_breakpoint,
    xfer_global_memory,
    log_message,
};

/// # Safety
///
/// `client` is what a device gave to `process_attach`. It keeps that until it has detached.
unsafe fn client<'a>(client: *const c_void) -> &'a Client {
    // SAFETY: as above.
    unsafe { &*client.cast() }
}

fn status_of(succeeded: bool, failure: Status) -> Status {
    if succeeded { api::STATUS_SUCCESS } else { failure }
}

unsafe extern "C" fn client_process_get_info(
    process: *const c_void,
    query: u32,
    size: usize,
    value: *mut c_void,
) -> Status {
    // SAFETY: the library passes a client of ours.
    if let Some(note) = &unsafe { client(process) }.core_note {
        if query != api::CLIENT_PROCESS_INFO_CORE_STATE || size != size_of::<api::CoreState>() {
            return api::STATUS_ERROR_NOT_AVAILABLE;
        }
        // SAFETY: the library passes room for `size` bytes.
        return unsafe { crate::cores::give_note(note, value) };
    }
    if query != api::CLIENT_PROCESS_INFO_OS_PID || size != size_of::<i32>() {
        return api::STATUS_ERROR_NOT_AVAILABLE;
    }
    // SAFETY: the library passes a client of ours, and room for `size` bytes.
    unsafe { value.cast::<i32>().write_unaligned(client(process).host.pid()) };
    api::STATUS_SUCCESS
}

unsafe extern "C" fn insert_breakpoint(process: *const c_void, address: u64, id: Handle) -> Status {
    // SAFETY: the library passes a client of ours.
    let client = unsafe { client(process) };
    let is_inserted = client.host.insert_breakpoint(address);
    client.breakpoints.borrow_mut().extend(is_inserted.then_some((id, address)));
    status_of(is_inserted, api::STATUS_ERROR)
}

unsafe extern "C" fn remove_breakpoint(process: *const c_void, id: Handle) -> Status {
    // SAFETY: the library passes a client of ours.
    let client = unsafe { client(process) };
    let address = client.breakpoints.borrow_mut().remove(&id);
    status_of(address.map(|it| client.host.remove_breakpoint(it)).is_some(), api::STATUS_ERROR)
}

unsafe extern "C" fn xfer_global_memory(
    process: *const c_void,
    address: u64,
    size: *mut u64,
    read: *mut u8,
    write: *const u8,
) -> Status {
    // SAFETY: the library passes a client of ours, and one buffer of `size` bytes.
    unsafe {
        let (host, wanted) = (&client(process).host, *size as usize);
        let done = transfer_start(wanted, |offset, count| {
            let address = address.wrapping_add(offset as u64);
            match read.is_null() {
                true => host.write_memory(address, slice::from_raw_parts(write.add(offset), count)),
                false => {
                    host.read_memory(address, slice::from_raw_parts_mut(read.add(offset), count))
                }
            }
        });
        *size = done as u64;
        status_of(done > 0 || wanted == 0, api::STATUS_ERROR_MEMORY_ACCESS)
    }
}

/// Transfers as many of the first `size` bytes as it can, by pieces that succeed or fail as a whole.
fn transfer_start(size: usize, mut piece: impl FnMut(usize, usize) -> bool) -> usize {
    let (mut done, mut step) = (0, size);
    while step > 0 {
        if piece(done, step) {
            done += step
        } else {
            step /= 2
        }
        step = step.min(size - done);
    }
    done
}

unsafe extern "C" fn log_message(level: u32, text: *const c_char) {
    // SAFETY: the library passes a C string.
    log::message(level, &unsafe { CStr::from_ptr(text) }.to_string_lossy());
}

/// What a query can answer with.
///
/// # Safety
///
/// Any bytes are a valid value.
pub unsafe trait Plain: Default {}

macro_rules! plain {
    ($($type:ty),*) => {$(
        // SAFETY: it consists of integers and raw pointers.
        unsafe impl Plain for $type {}
    )*};
}

plain!(u16, u32, i32, u64, usize, [u16; 3], [u32; 3], *mut u8, *mut c_char, api::WatchpointList);
plain!(api::CoreState);

/// Moves `count` items out of memory that the library allocated for us, and frees that.
///
/// # Safety
///
/// `items` is such memory with that many, or there are none.
pub unsafe fn take<T: Copy>(items: *mut T, count: usize) -> Vec<T> {
    // SAFETY: as above, and the library allocates with `malloc`.
    unsafe {
        let taken = (0..count).map(|index| items.add(index).read()).collect();
        libc::free(items.cast());
        taken
    }
}

/// The same for a string.
///
/// # Safety
///
/// `text` is a C string that the library allocated for us.
pub unsafe fn take_text(text: *mut c_char) -> CString {
    // SAFETY: as above.
    unsafe {
        let taken = CStr::from_ptr(text).to_owned();
        libc::free(text.cast());
        taken
    }
}

/// The initialised library. It is not thread-safe, so all that holds one stays on its thread.
pub struct Session {
    pub api: Functions,
}

impl Session {
    pub fn start(library: &Library) -> Result<Arc<Self>> {
        let api = library.functions;
        // SAFETY: the callbacks are static, and of the types that the library expects.
        let status = unsafe {
            (api.set_log_level)(log::level());
            (api.initialize)(&CALLBACKS)
        };
        match status {
            api::STATUS_SUCCESS => Ok(Arc::new(Self { api })),
            _ => Err(unexpected(&api, status)),
        }
    }

    /// A status that correct use of the library cannot cause is logged too.
    #[track_caller]
    pub fn check(&self, status: Status) -> Result<()> {
        Err(match status {
            api::STATUS_SUCCESS => return Ok(()),
            api::STATUS_ERROR_INVALID_WAVE_ID | api::STATUS_ERROR_PROCESS_EXITED => {
                Error::WaveExited
            }
            api::STATUS_ERROR_WAVE_STOPPED | api::STATUS_ERROR_WAVE_OUTSTANDING_STOP => {
                Error::WaveAlreadyStopped
            }
            api::STATUS_ERROR_DISPLACED_STEPPING_BUFFER_NOT_AVAILABLE => Error::NoStepBuffer,
            api::STATUS_ERROR_NO_WATCHPOINT_AVAILABLE => Error::NoWatchpoint,
            api::STATUS_ERROR_NOT_SUPPORTED | api::STATUS_ERROR_NOT_AVAILABLE => {
                Error::NotSupported
            }
            api::STATUS_ERROR_REGISTER_NOT_AVAILABLE => no_register(),
            api::STATUS_ERROR_WAVE_NOT_STOPPED => {
                unexpected(&self.api, status);
                Error::WaveNotStopped
            }
            _ => unexpected(&self.api, status),
        })
    }

    /// The answer to a query. The library refuses it if `T` has the wrong size.
    #[track_caller]
    pub fn get<T: Plain>(&self, function: Query, object: Handle, query: u32) -> Result<T> {
        let mut value = T::default();
        // SAFETY: it writes no more than the given size, and any bytes are a valid `T`.
        self.check(unsafe { function(object, query, size_of::<T>(), (&raw mut value).cast()) })?;
        Ok(value)
    }

    /// The same where the library may not know.
    #[track_caller]
    pub fn known<T: Plain>(
        &self,
        function: Query,
        object: Handle,
        query: u32,
    ) -> Result<Option<T>> {
        match self.get(function, object, query) {
            Err(Error::NotSupported) => Ok(None),
            answer => answer.map(Some),
        }
    }

    /// The answer to a query for a name.
    ///
    /// # Safety
    ///
    /// The header says that the query gives a string.
    #[track_caller]
    pub unsafe fn text(&self, function: Query, object: Handle, query: u32) -> Result<CString> {
        // SAFETY: such a string is allocated for us.
        Ok(unsafe { take_text(self.get(function, object, query)?) })
    }

    /// The handles that one of the library's lists has, in their order.
    ///
    /// # Safety
    ///
    /// `list` passes its arguments to such a function, as the count and the array.
    #[track_caller]
    pub unsafe fn list(
        &self,
        list: impl FnOnce(*mut usize, *mut *mut Handle) -> Status,
    ) -> Result<Vec<Handle>> {
        let (mut count, mut handles) = (0, ptr::null_mut());
        self.check(list(&mut count, &mut handles))?;
        // SAFETY: it has succeeded, so it has allocated that many.
        Ok(unsafe { take(handles, count) })
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        // SAFETY: every process has detached, since each holds the session.
        let _ = self.check(unsafe { (self.api.finalize)() });
    }
}

pub fn no_register() -> Error {
    Error::Other("the wave has no such register".into())
}

#[track_caller]
fn unexpected(api: &Functions, status: Status) -> Error {
    let mut text = c"unknown status".as_ptr();
    // SAFETY: it leaves the pointer alone, or sets it to a static C string.
    let text = unsafe {
        (api.get_status_string)(status, &mut text);
        CStr::from_ptr(text).to_string_lossy()
    };
    let text = text.trim_end_matches('.');
    log::write("error", &format!("{text} ({status}), at {}", std::panic::Location::caller()));
    let detail = log::take_warning().map(|it| format!(" ({it})")).unwrap_or_default();
    Error::Other(format!("AMD's debugger library refused a request: {text}{detail}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Has 100 bytes, each of which holds its address.
    struct Short;

    impl Host for Short {
        fn pid(&self) -> i32 {
            0
        }
        fn read_memory(&self, address: u64, buffer: &mut [u8]) -> bool {
            buffer.iter_mut().zip(address..).for_each(|(byte, at)| *byte = at as u8);
            self.write_memory(address, buffer)
        }
        fn write_memory(&self, address: u64, bytes: &[u8]) -> bool {
            address + bytes.len() as u64 <= 100
        }
        fn insert_breakpoint(&self, _: u64) -> bool {
            false
        }
        fn remove_breakpoint(&self, _: u64) {}
    }

    #[test]
    fn a_transfer_goes_as_far_as_the_memory() {
        let client =
            Client { host: Rc::new(Short), core_note: None, breakpoints: RefCell::default() };
        let read = |address| {
            let (mut bytes, mut size, client) = ([0; 64], 64, (&raw const client).cast());
            // SAFETY: it is a client, and the buffer has that size.
            let status = unsafe {
                xfer_global_memory(client, address, &mut size, bytes.as_mut_ptr(), ptr::null())
            };
            (status, bytes[..size as usize].to_vec())
        };
        assert_eq!(read(0), (api::STATUS_SUCCESS, (0..64).collect()));
        assert_eq!(read(63), (api::STATUS_SUCCESS, (63..100).collect()));
        assert_eq!(read(100), (api::STATUS_ERROR_MEMORY_ACCESS, Vec::new()));
    }
}
