//! Stands in for the functions of libc by which AMD's library reaches the driver and a process.
//!
//! Only that library's table of imports is changed, so the rest of the process is not affected.
#![allow(unsafe_code)]

use std::collections::BTreeMap;
use std::error::Error;
use std::ffi::{CStr, c_char, c_int, c_ulong};
use std::os::unix::fs::FileExt;
use std::sync::{Mutex, PoisonError};
use std::{fs, slice};

use dbgapi::Library;
use object::read::elf::ElfFile64;
use object::{LittleEndian, Object, ObjectSymbol, ObjectSymbolTable, RelocationTarget};
use rustix::io::Errno;
use sim::raw::Bus;

use crate::calls::Driver;
use crate::target::Transfer;

/// What a descriptor of the library's is open on.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Opened {
    Driver,
    Memory(i32),
    Other,
}

struct System {
    driver: Driver,
    /// An entry outlives its descriptor, until the library gets that number again.
    opened: BTreeMap<c_int, Opened>,
}

static SYSTEM: Mutex<Option<System>> = Mutex::new(None);

fn with_system<T>(act: impl FnOnce(&mut System) -> Option<T>) -> Option<T> {
    SYSTEM.lock().unwrap_or_else(PoisonError::into_inner).as_mut().and_then(act)
}

/// What a real driver would have mapped into a process.
pub fn memory_map(pid: i32) -> Vec<gpu::Extent> {
    with_system(|system| Some(system.driver.target(pid)?.memory_map())).unwrap_or_default()
}

/// Has the simulator behind `bus` answer `library`'s calls to the driver.
pub fn redirect(library: &Library, bus: Bus) -> Result<(), Box<dyn Error>> {
    let stand_ins = [
        ("open", open as *const ()),
        ("ioctl", ioctl as *const ()),
        ("pread", pread as *const ()),
        ("pwrite", pwrite as *const ()),
    ];
    let bytes = fs::read(&library.path)?;
    let file = ElfFile64::<LittleEndian>::parse(&*bytes)?;
    let symbols = file.dynamic_symbol_table().ok_or("it has no dynamic symbols")?;
    let import = |(slot, relocation): (u64, object::Relocation)| {
        let RelocationTarget::Symbol(index) = relocation.target() else { return None };
        Some((slot, symbols.symbol_by_index(index).ok()?.name().ok()?))
    };
    let imports: Vec<_> =
        file.dynamic_relocations().into_iter().flatten().filter_map(import).collect();

    let system = System { driver: Driver::new(bus), opened: BTreeMap::new() };
    *SYSTEM.lock().unwrap_or_else(PoisonError::into_inner) = Some(system);
    // The table is read-only by now, which does not stop a write through this file.
    let memory = fs::File::options().write(true).open("/proc/self/mem")?;
    for (name, function) in stand_ins {
        let is_it = |(_, import): &&(u64, &str)| import.trim_end_matches("64") == name;
        let mut slots = imports.iter().filter(is_it).peekable();
        // Then it has another way to the driver, which must not be left open.
        slots.peek().ok_or_else(|| format!("it does not import `{name}`"))?;
        for (slot, _) in slots {
            memory.write_all_at(&(function as usize).to_ne_bytes(), library.address + slot)?;
        }
    }
    Ok(())
}

/// Gives a result as libc does.
fn returned(result: Result<usize, Errno>) -> isize {
    result.map(|value| value as isize).unwrap_or_else(|errno| {
        // SAFETY: it is this thread's `errno`.
        unsafe { *libc::__errno_location() = errno.raw_os_error() };
        -1
    })
}

unsafe extern "C" fn open(path: *const c_char, flags: c_int, mode: libc::mode_t) -> c_int {
    // SAFETY: the caller passes a C string.
    let path = unsafe { CStr::from_ptr(path) };
    let pid = |path: &str| path.strip_prefix("/proc/")?.strip_suffix("/mem")?.parse().ok();
    let (path, opened) = match path.to_str().ok().and_then(pid) {
        _ if path == c"/dev/kfd" => (c"/dev/null", Opened::Driver),
        Some(pid) => (path, Opened::Memory(pid)),
        None => (path, Opened::Other),
    };
    // SAFETY: this is the call that the library made, or the same on a harmless file.
    let file = unsafe { libc::open(path.as_ptr(), flags, mode) };
    with_system(|system| system.opened.insert(file, opened));
    file
}

unsafe extern "C" fn ioctl(file: c_int, request: c_ulong, argument: *mut u8) -> c_int {
    let request = request as u32;
    let answer = with_system(|system| {
        (system.opened.get(&file) == Some(&Opened::Driver)).then(|| {
            // SAFETY: a request's number holds the size of its argument, and the caller's
            // pointers in that are as valid as the kernel would need them to be.
            unsafe {
                let size = (request >> 16 & 0x3fff) as usize;
                system.driver.call(request, slice::from_raw_parts_mut(argument, size))
            }
        })
    });
    returned(answer.unwrap_or(Err(Errno::NOTTY))) as c_int
}

/// The real driver lets a process's memory file reach its GPUs' memory. `None` for other memory.
fn transfer(file: c_int, address: i64, transfer: Transfer) -> Option<isize> {
    with_system(|system| match *system.opened.get(&file)? {
        Opened::Memory(pid) => system.driver.target(pid)?.transfer(address as u64, transfer),
        _ => None,
    })
    .map(returned)
}

unsafe extern "C" fn pread(file: c_int, buffer: *mut u8, size: usize, address: i64) -> isize {
    // SAFETY: the caller passes room for `size` bytes.
    unsafe {
        transfer(file, address, Transfer::Read(slice::from_raw_parts_mut(buffer, size)))
            .unwrap_or_else(|| libc::pread(file, buffer.cast(), size, address))
    }
}

unsafe extern "C" fn pwrite(file: c_int, bytes: *const u8, size: usize, address: i64) -> isize {
    // SAFETY: the caller passes `size` bytes.
    unsafe {
        transfer(file, address, Transfer::Write(slice::from_raw_parts(bytes, size)))
            .unwrap_or_else(|| libc::pwrite(file, bytes.cast(), size, address))
    }
}
