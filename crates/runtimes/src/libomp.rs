//! LLVM's runtime.

use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::path::PathBuf;
use std::sync::Arc;

use ompd::{Error, Result, Target};
use symbols::Module;

use crate::Runtime;

/// Without this setting it keeps nothing for OMPD.
pub const ENVIRONMENT: (&str, &str) = ("OMP_DEBUG", "enabled");

const LOCATIONS: &str = "ompd_dll_locations";
const MAX_LOCATIONS: u64 = 16;
const MAX_PATH: u64 = 4096;

/// Whether a program uses a libomp that is not known to be stripped. `modules` are the program and
/// those of its libraries that have been found.
pub fn may_support_ompd(modules: &[Arc<Module>]) -> bool {
    let needs_libomp = |module: &Arc<Module>| {
        module.dependencies().needed.iter().any(|name| name.starts_with("libomp."))
    };
    match modules.iter().find(|module| Runtime::of(module, false) == Some(Runtime::Libomp)) {
        Some(libomp) => !libomp.symbols_named(LOCATIONS).is_empty(),
        None => modules.iter().any(needs_libomp),
    }
}

/// The OMPD libraries that the runtime names.
pub fn ompd_libraries(target: &dyn Target) -> Result<Vec<PathBuf>> {
    let unusable = |reason: &str| Error::Unusable(reason.into());
    let word = |address: u64| Some(u64::from_le_bytes(target.read(address, 8)?.try_into().ok()?));
    let variable = |name| word(target.symbol(name, None, None)?);
    let list = variable(LOCATIONS).ok_or_else(|| {
        unusable(
            "its libomp is stripped of the symbols that OMPD needs. \
             Run it with an unstripped libomp, such as conda-forge's llvm-openmp",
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
