//! Puts the embedded HSA library where a program's loader finds it before any installed one.

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, Write};
use std::os::fd::AsRawFd;
use std::os::unix::fs::symlink;
use std::path::PathBuf;

use rustix::fs::MemfdFlags;

const BYTES: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/shim.so"));
const NAME: &str = "libhsa-runtime64.so.1";

pub enum Library {
    /// In this private folder of the user's, which is named after the library's content.
    Cached(PathBuf),
    /// In memory, for a user who has no usable folder. Only GCC's plugin can be pointed at it.
    InMemory(File),
}

impl Library {
    pub fn install(variable: &dyn Fn(&str) -> Option<OsString>) -> io::Result<Self> {
        if let Ok(folder) = store(variable) {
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

fn store(variable: unpack::Environment) -> io::Result<PathBuf> {
    let folder = unpack::unpack(env!("CONTENT_HASH"), &[(NAME, BYTES)], variable)?;
    // LLVM's runtime asks for it without the version.
    match symlink(NAME, folder.join(NAME.trim_end_matches(".1"))) {
        Err(error) if error.kind() != io::ErrorKind::AlreadyExists => Err(error),
        _ => Ok(folder),
    }
}
