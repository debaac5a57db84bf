//! The tool's callbacks, as a [`Program`].

use std::ffi::{CString, c_char, c_void};
use std::ptr;
use std::sync::Mutex;

use ompd_abi::{Address, Callbacks, Opaque, Rc, ThreadIdKind, TypeSizes};

use crate::runtime::locked;
use crate::{NativeId, Program, Result};

static CALLBACKS: Mutex<Option<Callbacks>> = Mutex::new(None);

/// Returns whether there were callbacks before.
pub(super) fn set_callbacks(callbacks: Option<Callbacks>) -> bool {
    std::mem::replace(&mut *locked(&CALLBACKS), callbacks).is_some()
}

/// Calls the tool, which gave its callbacks to `ompd_initialize` to be called this way.
macro_rules! call {
    ($name:ident($($argument:expr),*)) => {{
        let callback = locked(&CALLBACKS).and_then(|callbacks| callbacks.$name);
        // SAFETY: each use passes what the standard prescribes for that callback.
        callback.ok_or(Rc::CALLBACK_ERROR).and_then(|callback| unsafe { callback($($argument),*) }.result())
    }};
}

/// The tool's context for one process.
#[derive(Clone, Copy)]
pub(super) struct Context(pub usize);

impl Context {
    fn raw(self) -> Opaque {
        self.0 as Opaque
    }

    pub fn type_sizes(self) -> Result<TypeSizes> {
        let mut sizes = TypeSizes::default();
        call!(sizeof_type(self.raw(), &mut sizes)).map(|()| sizes)
    }

    /// It is never kept: those of LLVM's gdb plugin move.
    pub fn thread(self, id: NativeId) -> Result<Opaque> {
        let (kind, id) = match id {
            NativeId::Pthread(id) => (ThreadIdKind::PTHREAD, id),
            NativeId::Lwp(id) => (ThreadIdKind::LWP, id),
        };
        let mut thread = ptr::null_mut();
        let mut ask = |size| {
            call!(get_thread_context_for_thread_id(
                self.raw(),
                kind,
                size,
                (&raw const id).cast(),
                &mut thread
            ))
        };
        match ask(8) {
            // Tools differ on the width of an LWP.
            Err(Rc::BAD_INPUT) if kind == ThreadIdKind::LWP => ask(4),
            answer => answer,
        }?;
        Ok(thread)
    }
}

impl Program for Context {
    fn read(&self, address: u64, buffer: &mut [u8]) -> Result<()> {
        let (size, to) = (buffer.len() as u64, buffer.as_mut_ptr().cast());
        call!(read_memory(self.raw(), ptr::null_mut(), &address.into(), size, to))
            .map_err(|_| Rc::DEVICE_READ_ERROR)
    }

    fn symbol(&self, name: &str, thread: Option<NativeId>) -> Option<u64> {
        let thread = thread.map_or(Ok(ptr::null_mut()), |id| self.thread(id)).ok()?;
        let (name, mut found) = (CString::new(name).ok()?, Address::default());
        call!(symbol_addr_lookup(self.raw(), thread, name.as_ptr(), &mut found, ptr::null()))
            .ok()?;
        // Some tools report success whatever happened.
        Some(found.address).filter(|&address| address != 0 && address != u64::MAX)
    }
}

/// A copy of `bytes` in memory that the tool owns.
pub(super) fn give(bytes: &[u8]) -> Result<*mut c_void> {
    let mut copy = ptr::null_mut();
    call!(alloc_memory(bytes.len() as u64, &mut copy))?;
    if copy.is_null() {
        return Err(Rc::NOMEM);
    }
    // SAFETY: the tool has just allocated that many bytes.
    unsafe { ptr::copy_nonoverlapping(bytes.as_ptr(), copy.cast(), bytes.len()) };
    Ok(copy)
}

pub(super) fn give_text(text: &str) -> Result<*const c_char> {
    give(&[text.as_bytes(), b"\0"].concat()).map(|copy| copy.cast_const().cast())
}

pub(super) fn free(memory: *mut c_void) -> Result<()> {
    call!(free_memory(memory))
}

pub(super) fn print(message: &str) {
    // The code that is returned with it says enough to a tool that cannot print.
    let _ = CString::new(message).map(|message| call!(print_string(message.as_ptr(), 0)));
}
