//! Writes the libraries that the binary carries into a folder that is the user's alone.
//!
//! Any number of processes may do so at once, on any number of machines that share the folder.
#![forbid(unsafe_code)]

use std::ffi::OsString;
use std::fs::{self, DirBuilder};
use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};

use rustix::fs::StatVfsMountFlags;

/// Looks up an environment variable.
pub type Environment<'a> = &'a dyn Fn(&str) -> Option<OsString>;

/// Makes a folder called `name` hold `files`, in the first of the user's places that a loader can
/// use and trust: the cache, the runtime folder, the temporary folder. `name` must change with the
/// content, because other versions of Wavebreak use the same places.
pub fn unpack(name: &str, files: &[(&str, &[u8])], variable: Environment) -> io::Result<PathBuf> {
    let absolute = |name| variable(name).map(PathBuf::from).filter(|path| path.is_absolute());
    let cache = absolute("XDG_CACHE_HOME").or_else(|| Some(absolute("HOME")?.join(".cache")));
    // Under `sudo` these may be another user's, and must not be littered.
    let own = [cache, absolute("XDG_RUNTIME_DIR")].into_iter().flatten().filter(|path| {
        path.ancestors().find_map(|it| it.metadata().ok()).is_some_and(|it| it.uid() == user())
    });
    let temporary = absolute("TMPDIR").unwrap_or("/tmp".into());
    let places = own.map(|path| path.join("wavebreak"));
    let mut refusals = Vec::new();
    for place in places.chain([temporary.join(format!("wavebreak-{}", user()))]) {
        match store(&place, name, files) {
            Ok(folder) => return Ok(folder),
            Err(cause) => refusals.push(format!("{}: {cause}", place.display())),
        }
    }
    Err(io::Error::other(format!(
        "there is nowhere to put Wavebreak's libraries ({}). Set XDG_CACHE_HOME to a folder of \
         yours",
        refusals.join("; ")
    )))
}

fn user() -> u32 {
    rustix::process::geteuid().as_raw()
}

fn store(place: &Path, name: &str, files: &[(&str, &[u8])]) -> io::Result<PathBuf> {
    let refuse = |cause: &str| Err(io::Error::other(cause));
    if place.as_os_str().as_bytes().iter().any(|byte| b":;$ ".contains(byte)) {
        return refuse("the loader takes no path with a space, colon, semicolon or dollar sign");
    }
    let folder = place.join(name);
    for directory in [place, &folder] {
        DirBuilder::new().recursive(true).mode(0o700).create(directory)?;
        // Whoever made a link or a folder here first could change the code that programs load.
        let is_private = |found: fs::Metadata| found.uid() == user() && found.mode() & 0o022 == 0;
        if directory.symlink_metadata()?.uid() != user() || !is_private(directory.metadata()?) {
            return refuse("other users can write to it");
        }
    }
    if rustix::fs::statvfs(&folder)?.f_flag.contains(StatVfsMountFlags::NOEXEC) {
        return refuse("it is mounted noexec");
    }
    for (name, bytes) in files {
        let path = folder.join(name);
        if fs::read(&path).ok().as_deref() != Some(bytes) {
            // A program may have the old file mapped, so it is replaced and not rewritten.
            let mut new = tempfile::NamedTempFile::new_in(&folder)?;
            new.write_all(bytes)?;
            new.persist(path)?;
        }
    }
    Ok(folder)
}
