//! Carries `libgompd.so` and its preload companion, and writes them out for other tools.
#![forbid(unsafe_code)]

use std::fs::{self, DirBuilder};
use std::io::{self, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

const LIBRARY: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/libgompd.so"));
const PRELOAD: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/libgompd_preload.so"));

/// Where the two are. They share a folder, which is how the companion finds the library.
#[derive(Clone, Debug)]
pub struct Files {
    /// `libgompd.so`.
    pub library: PathBuf,
    /// `libgompd-preload.so`.
    pub preload: PathBuf,
}

/// Makes both exist in a folder under `parent` that is named after their content.
pub fn install(parent: &Path) -> io::Result<Files> {
    let folder = parent.join(concat!("ompd-", env!("CONTENT_HASH")));
    DirBuilder::new().recursive(true).mode(0o700).create(&folder)?;
    let write = |name, bytes| {
        let path = folder.join(name);
        if fs::read(&path).ok().as_deref() != Some(bytes) {
            // A program may have the old file mapped, so it is replaced and not rewritten.
            let mut new = tempfile::NamedTempFile::new_in(&folder)?;
            new.write_all(bytes)?;
            new.persist(&path)?;
        }
        io::Result::Ok(path)
    };
    Ok(Files {
        library: write("libgompd.so", LIBRARY)?,
        preload: write("libgompd-preload.so", PRELOAD)?,
    })
}
