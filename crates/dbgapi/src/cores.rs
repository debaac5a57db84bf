//! Core files: what the library tells of a process for one, and how it is told of one.

use std::ffi::c_void;
use std::rc::Rc;

use gpu::{Device, Dump, Error, Extent, Host, Result};
use proc_files::Mapping;

use crate::Hardware;
use crate::api::{self, CoreState, Status};
use crate::device::Process;
use crate::session::take;

/// Lists the memory of a process, by its id, that only its GPUs' driver can vouch for.
pub type MemoryMap = fn(i32) -> Vec<Extent>;

/// The driver's mappings, which the kernel leaves out of a core.
pub fn mapped_by_driver(pid: i32) -> Vec<Extent> {
    let is_drivers = |it: &Mapping| it.path.to_string_lossy().starts_with("/dev/dri/renderD");
    let mappings = Mapping::all_of(pid).into_iter().filter(is_drivers);
    let mut extents: Vec<_> = mappings.map(|it| Extent::of_memory(it.range)).collect();
    extents.sort_by_key(|extent| extent.addresses.end - extent.addresses.start);
    extents
}

/// Answers the library's question for a core's note.
///
/// # Safety
///
/// `value` has room for a [`CoreState`].
pub unsafe fn give_note(note: &[u8], value: *mut c_void) -> Status {
    // SAFETY: the copy gets memory of its own size, which the library frees.
    unsafe {
        let data = libc::malloc(note.len()).cast::<u8>();
        if data.is_null() {
            return api::STATUS_ERROR;
        }
        data.copy_from_nonoverlapping(note.as_ptr(), note.len());
        let state = CoreState { endianness: api::ENDIAN_LITTLE, size: note.len(), data };
        value.cast::<CoreState>().write_unaligned(state);
    }
    api::STATUS_SUCCESS
}

impl Hardware {
    /// Takes `memory_map` for the driver's word on what memory a core needs.
    pub fn with_memory_map(self, memory_map: MemoryMap) -> Self {
        Self { memory_map, ..self }
    }

    pub(crate) fn device_of_core(&mut self, core: Rc<dyn Host>, note: &[u8]) -> Result<Process> {
        // The library trusts the note's counts.
        kfd::CoreNote::parse(note).map_err(|cause| {
            Error::Other(format!("its note \"AMDGPU\" cannot be read: {cause}"))
        })?;
        let mut device =
            Process::attach(self.session()?, core, Some(note.into()), self.memory_map)?;
        // Its queues can never be resumed.
        device.require_forward_progress(false)?;
        Ok(device)
    }
}

impl Process {
    /// The queues stay held after this, with all that the library had cached written back.
    pub fn freeze_for_core(&self) -> Result<Dump> {
        self.hold()?;
        let (session, api) = (&self.session, &self.session.api);
        // SAFETY: it takes only a number.
        session.check(unsafe { (api.process_freeze)(self.id) })?;
        let state =
            session.get::<CoreState>(api.process_get_info, self.id, api::PROCESS_INFO_CORE_STATE);
        // SAFETY: the library has allocated that many bytes for us.
        let note = state.map(|state| unsafe { take(state.data, state.size) });
        // SAFETY: it takes only a number.
        session.check(unsafe { (api.process_unfreeze)(self.id) })?;
        Ok(Dump { note: note?, memory: (self.memory_map)(self.client.host.pid()) })
    }

    /// The library would change its own copy of a core's state, and no file.
    pub fn check_writable(&self) -> Result<()> {
        if self.client.core_note.is_some() { Err(Error::ReadOnly) } else { Ok(()) }
    }
}
