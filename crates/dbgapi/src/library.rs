//! Finds AMD's library, and loads it if it is new enough.

use std::ffi::{CStr, OsStr};
use std::fmt;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use crate::api::Functions;

const SONAME: &str = "librocm-dbgapi.so.0";
/// The first with today's callbacks and numbers of queries.
const OLDEST: Version = Version { major: 0, minor: 77, patch: 0 };
const REMEDY: &str = "install rocm-dbgapi from ROCm 6.3 or later, and if it is in an unusual place, \
                      set ROCM_PATH or give --dbgapi FILE";

/// A version of the library's interface.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Version {
    /// 0 so far.
    pub major: u32,
    /// It goes up with each change of the interface.
    pub minor: u32,
    /// It goes up with other changes.
    pub patch: u32,
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}.{}.{}", self.major, self.minor, self.patch)
    }
}

/// Why there is no library to use. Each displays with its remedy.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum LoadError {
    /// It is in none of the usual places.
    #[error("AMD's debugger library, {SONAME}, was not found; {REMEDY}")]
    NotFound,
    /// A file cannot be loaded, or is another library. This is the dynamic linker's message.
    #[error("AMD's debugger library cannot be loaded: {0}; {REMEDY}")]
    Unloadable(String),
    /// Its version is older than 0.77, or is not 0.x.
    #[error(
        "{} is version {version} of AMD's debugger library, but 0.77 or a later 0.x is needed; \
         {REMEDY}",
        path.display()
    )]
    WrongVersion {
        /// Its file.
        path: PathBuf,
        /// Its version.
        version: Version,
    },
}

/// AMD's `librocm-dbgapi`, loaded for good.
#[derive(Clone)]
pub struct Library {
    /// The file that holds its code.
    pub path: PathBuf,
    /// Where that file is loaded in this process.
    pub address: u64,
    /// Its version.
    pub version: Version,
    pub(crate) functions: Functions,
}

impl Library {
    /// Loads `chosen`, or else the first usable one under `ROCM_PATH`, on the dynamic linker's
    /// path, or under `/opt/rocm`.
    pub fn find(chosen: Option<&Path>) -> Result<Self, LoadError> {
        if let Some(path) = chosen {
            // Without a slash, the dynamic linker would search for it.
            return Self::load(&Path::new(".").join(path));
        }
        let under = |root: PathBuf| Some(root.join("lib").join(SONAME)).filter(|it| it.exists());
        let rocm_path = std::env::var_os("ROCM_PATH").and_then(|root| under(root.into()));
        let mut refusal = None;
        for path in [rocm_path, Some(SONAME.into()), under("/opt/rocm".into())].iter().flatten() {
            match Self::load(path) {
                Ok(library) => return Ok(library),
                Err(LoadError::Unloadable(cause)) if cause.starts_with(SONAME) => {}
                Err(other) => refusal = refusal.or(Some(other)),
            }
        }
        Err(refusal.unwrap_or(LoadError::NotFound))
    }

    fn load(path: &Path) -> Result<Self, LoadError> {
        type GetVersion = unsafe extern "C" fn(&mut u32, &mut u32, &mut u32);
        let unloadable = |cause: libloading::Error| LoadError::Unloadable(cause.to_string());
        // SAFETY: the file is the user's or the system's amd-dbgapi, whose constructors are sound.
        let library = unsafe { libloading::Library::new(path) }.map_err(unloadable)?;
        // SAFETY: every version has this function with this type.
        let get_version: GetVersion =
            *unsafe { library.get(b"amd_dbgapi_get_version\0") }.map_err(unloadable)?;
        let mut version = Version::default();
        // SAFETY: it only writes the three numbers.
        unsafe { get_version(&mut version.major, &mut version.minor, &mut version.patch) };
        let (path, address) = home_of(get_version as *const _).unwrap_or((path.into(), 0));
        if version < OLDEST || version.major > OLDEST.major {
            return Err(LoadError::WrongVersion { path, version });
        }
        // SAFETY: the version was checked, and the library is leaked.
        let functions = unsafe { Functions::of(Box::leak(Box::new(library))) };
        Ok(Self { path, address, version, functions: functions.map_err(unloadable)? })
    }
}

/// The file that holds `code`, and where it is loaded.
fn home_of(code: *const libc::c_void) -> Option<(PathBuf, u64)> {
    // SAFETY: zeros are a valid `Dl_info`, and on success it holds a C string of the linker's.
    unsafe {
        let mut info: libc::Dl_info = std::mem::zeroed();
        (libc::dladdr(code, &mut info) != 0).then(|| {
            let name = OsStr::from_bytes(CStr::from_ptr(info.dli_fname).to_bytes());
            (name.into(), info.dli_fbase as u64)
        })
    }
}
