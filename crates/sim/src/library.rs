//! Puts the embedded HSA library where a program's loader finds it before any installed one.

use std::ffi::OsString;
use std::fs::{self, DirBuilder, File};
use std::io::{self, Write};
use std::os::fd::AsRawFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, symlink};
use std::path::{Path, PathBuf};

use rustix::fs::{MemfdFlags, StatVfsMountFlags};

const BYTES: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/shim.so"));
const NAME: &str = "libhsa-runtime64.so.1";

pub enum Library {
    /// In this folder of the user's cache, which is named after the library's content.
    Cached(PathBuf),
    /// In memory, for a user who has no usable cache. Only GCC's plugin can be pointed at it.
    InMemory(File),
}

impl Library {
    pub fn install(variable: &dyn Fn(&str) -> Option<OsString>) -> io::Result<Self> {
        let absolute = |name| variable(name).map(PathBuf::from).filter(|path| path.is_absolute());
        let cache = absolute("XDG_CACHE_HOME").or_else(|| Some(absolute("HOME")?.join(".cache")));
        if let Some(folder) = cache.map(|cache| cache.join("wavebreak").join(env!("SHIM_HASH")))
            && store(&folder).is_ok()
        {
            return Ok(Self::Cached(folder));
        }
        let mut file = File::from(rustix::fs::memfd_create(NAME, MemfdFlags::CLOEXEC)?);
        file.write_all(BYTES)?;
        Ok(Self::InMemory(file))
    }

    pub fn variables(
        &self,
        preload: bool,
        inherited: &dyn Fn(&str) -> Option<OsString>,
    ) -> Vec<(OsString, OsString)> {
        let joined = |name: &str, parts: [Option<OsString>; 2]| {
            let parts: Vec<_> =
                parts.into_iter().flatten().filter(|part| !part.is_empty()).collect();
            (name.into(), parts.join(":".as_ref()))
        };
        let (file, folder): (OsString, _) = match self {
            Self::Cached(folder) => (folder.join(NAME).into(), Some(folder)),
            Self::InMemory(file) => {
                (format!("/proc/{}/fd/{}", std::process::id(), file.as_raw_fd()).into(), None)
            }
        };
        let searched = folder
            .map(|it| joined("LD_LIBRARY_PATH", [Some(it.into()), inherited("LD_LIBRARY_PATH")]));
        let preloaded =
            preload.then(|| joined("LD_PRELOAD", [inherited("LD_PRELOAD"), Some(file.clone())]));
        [Some(("HSA_RUNTIME_LIB".into(), file)), searched, preloaded]
            .into_iter()
            .flatten()
            .collect()
    }
}

/// Makes `folder` hold the library, and fails if a loader could not use it or should not trust it.
fn store(folder: &Path) -> io::Result<()> {
    // Under `sudo` the home may be another user's: neither litter it nor load code from it.
    let nearest = folder.ancestors().find_map(|path| fs::metadata(path).ok());
    let is_ours = nearest.is_some_and(|found| found.uid() == rustix::process::geteuid().as_raw());
    let is_special_to_loader = |byte| b":;$ ".contains(byte);
    if !is_ours || folder.as_os_str().as_bytes().iter().any(is_special_to_loader) {
        return Err(io::ErrorKind::Unsupported.into());
    }
    DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
    if rustix::fs::statvfs(folder)?.f_flag.contains(StatVfsMountFlags::NOEXEC) {
        return Err(io::ErrorKind::Unsupported.into());
    }
    let path = folder.join(NAME);
    if !fs::read(&path).is_ok_and(|bytes| bytes == BYTES) {
        let mut file = tempfile::NamedTempFile::new_in(folder)?;
        file.write_all(BYTES)?;
        file.persist(path)?;
    }
    // LLVM's runtime asks for it without the version.
    match symlink(NAME, folder.join(NAME.trim_end_matches(".1"))) {
        Err(error) if error.kind() != io::ErrorKind::AlreadyExists => Err(error),
        _ => Ok(()),
    }
}
