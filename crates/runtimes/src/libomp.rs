//! LLVM's runtime.

use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use ompd::{Error, Result, Target};
use symbols::{DebugSearch, Module};

use crate::Runtime;

/// Without this setting it keeps nothing for OMPD.
pub const ENVIRONMENT: (&str, &str) = ("OMP_DEBUG", "enabled");

const LOCATIONS: &str = "ompd_dll_locations";
const MAX_LOCATIONS: u64 = 16;
const MAX_PATH: u64 = 4096;

/// Whether a program uses a libomp that is not known to be stripped. `modules` are the program and
/// those of its libraries that are not the system's.
pub fn may_support_ompd(modules: &[Arc<Module>], search: &DebugSearch) -> bool {
    let has_symbols = |libomp: &Module| !libomp.symbols_named(LOCATIONS).is_empty();
    if let Some(libomp) = modules.iter().find(|it| Runtime::of(it, false) == Some(Runtime::Libomp))
    {
        return has_symbols(libomp);
    }
    let needed = modules.iter().flat_map(|module| module.dependencies().needed);
    needed.filter(|name| name.starts_with("libomp.")).any(|name| {
        let mut paths = ompd::SYSTEM_FOLDERS.iter().map(|folder| Path::new(folder).join(&name));
        paths.find_map(|path| Module::open(path, search).ok()).is_none_or(|it| has_symbols(&it))
    })
}

/// The shared memory by which it notices a second copy of itself. Only `exit` removes it.
pub fn registration_file(pid: i32, user: u32) -> PathBuf {
    format!("/dev/shm/__KMP_REGISTERED_LIB_{pid}_{user}").into()
}

/// The OMPD libraries that the runtime names.
pub fn ompd_libraries(target: &dyn Target) -> Result<Vec<PathBuf>> {
    let unusable = |reason: &str| Error::Unusable(reason.into());
    let word = |address: u64| Some(u64::from_le_bytes(target.read(address, 8)?.try_into().ok()?));
    let variable = |name| word(target.symbol(name, None, None)?);
    let list = variable(LOCATIONS).ok_or_else(|| {
        unusable(
            "its libomp is stripped of the symbols that OMPD needs. Run it with an unstripped \
             libomp, such as conda-forge's llvm-openmp",
        )
    })?;
    if list == 0 {
        return Err(unusable("its libomp has not started yet. Run to the first OpenMP construct"));
    }
    if variable("ompd_state") == Some(0) {
        return Err(unusable(
            "its libomp keeps no state for OMPD. Start it with OMP_DEBUG=enabled",
        ));
    }
    let path = |address: u64| {
        let bytes =
            (0..MAX_PATH).map_while(|offset| target.read(address.wrapping_add(offset), 1)?.pop());
        OsString::from_vec(bytes.take_while(|&byte| byte != 0).collect()).into()
    };
    let addresses = (0..MAX_LOCATIONS).map_while(|index| word(list.wrapping_add(8 * index)));
    Ok(addresses.take_while(|&address| address != 0).map(path).collect())
}
