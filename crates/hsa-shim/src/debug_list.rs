//! The list of loaded code objects that AMD's runtime keeps for debuggers, in the form of the
//! dynamic linker's `r_debug`.

use std::collections::BTreeMap;
use std::ffi::{CStr, CString, c_int, c_void};
use std::os::unix::ffi::OsStringExt;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicU32, AtomicU64};

use hsa_wire::layout::Notice;

/// The version of the trap handler's conventions.
const VERSION: u32 = 10;
const CONSISTENT: u32 = 0;
const ADDING: u32 = 1;
const DELETING: u32 = 2;

/// An `r_debug`.
#[repr(C)]
struct Head {
    version: u32,
    first: AtomicU64,
    breakpoint: extern "C" fn(),
    state: AtomicU32,
    loader_base: u64,
}

static HEAD: Head = Head {
    version: VERSION,
    first: AtomicU64::new(0),
    breakpoint: loader_debug_state,
    state: AtomicU32::new(CONSISTENT),
    loader_base: 0,
};

/// A `link_map`, and the name that it points at.
#[repr(C)]
struct Link {
    bias: u64,
    name: u64,
    dynamic_section: u64,
    next: AtomicU64,
    previous: AtomicU64,
    uri: CString,
}

/// A debugger stops here before and after each change.
#[inline(never)]
extern "C" fn loader_debug_state() {
    std::hint::black_box(&HEAD);
}

/// Tells the simulator where the list is.
pub fn publish(notice: &Notice) {
    notice.debug_list.store(&raw const HEAD as u64, SeqCst);
}

/// The links, by the handle of their code object.
#[derive(Default)]
pub struct DebugList(BTreeMap<u64, Box<Link>>);

impl DebugList {
    pub fn add(&mut self, code_object: u64, bias: u64, uri: CString) {
        let (name, [next, previous]) = (uri.as_ptr() as u64, Default::default());
        let link = Box::new(Link { bias, name, dynamic_section: 0, next, previous, uri });
        self.change(ADDING, |links| drop(links.insert(code_object, link)));
    }

    pub fn remove(&mut self, code_object: u64) {
        self.change(DELETING, |links| drop(links.remove(&code_object)));
    }

    fn change(&mut self, state: u32, change: impl FnOnce(&mut BTreeMap<u64, Box<Link>>)) {
        HEAD.state.store(state, SeqCst);
        loader_debug_state();
        change(&mut self.0);
        let (mut pointer, mut previous) = (&HEAD.first, 0);
        for link in self.0.values() {
            link.previous.store(previous, SeqCst);
            previous = &raw const **link as u64;
            pointer.store(previous, SeqCst);
            pointer = &link.next;
        }
        pointer.store(0, SeqCst);
        HEAD.state.store(CONSISTENT, SeqCst);
        loader_debug_state();
    }
}

/// An image is named by its file if it lies in a read-only segment of one, and else by its address.
pub fn uri(address: u64, size: u64) -> CString {
    let uri = match file_of(address, size) {
        Some((path, offset)) => {
            let encode = |&byte: &u8| match byte.is_ascii_alphanumeric() || b"/-_.~".contains(&byte)
            {
                true => char::from(byte).to_string(),
                false => format!("%{byte:02X}"),
            };
            let path: String = path.iter().map(encode).collect();
            format!("file://{path}#offset={offset}&size={size}")
        }
        None => format!("memory://{}#offset={address:#x}&size={size}", std::process::id()),
    };
    CString::new(uri).unwrap_or_default()
}

struct Search {
    address: u64,
    size: u64,
    found: Option<(Vec<u8>, u64)>,
}

fn file_of(address: u64, size: u64) -> Option<(Vec<u8>, u64)> {
    unsafe extern "C" fn visit(
        file: *mut libc::dl_phdr_info,
        _: usize,
        search: *mut c_void,
    ) -> c_int {
        // SAFETY: the dynamic linker passes a file's headers and name, and our search.
        let (file, search, segments, name) = unsafe {
            let segments = std::slice::from_raw_parts((*file).dlpi_phdr, (*file).dlpi_phnum.into());
            (&*file, &mut *search.cast::<Search>(), segments, CStr::from_ptr((*file).dlpi_name))
        };
        for segment in
            segments.iter().filter(|it| it.p_type == libc::PT_LOAD && it.p_flags & libc::PF_W == 0)
        {
            let offset = search.address.wrapping_sub(file.dlpi_addr.wrapping_add(segment.p_vaddr));
            if offset.saturating_add(search.size) <= segment.p_filesz {
                search.found = Some((name.to_bytes().into(), segment.p_offset + offset));
            }
        }
        search.found.is_some().into()
    }
    let mut search = Search { address, size, found: None };
    // SAFETY: `visit` takes its last argument for the search, which outlives the call.
    unsafe { libc::dl_iterate_phdr(Some(visit), (&raw mut search).cast()) };
    let (name, offset) = search.found?;
    // The executable has no name there.
    let name = if name.is_empty() { b"/proc/self/exe".into() } else { name };
    let path = std::fs::canonicalize(std::ffi::OsString::from_vec(name)).ok()?;
    Some((path.into_os_string().into_vec(), offset))
}
