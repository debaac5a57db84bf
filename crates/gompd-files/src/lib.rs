//! Carries `libgompd.so` and its preload companion, and writes them out for other tools.
#![forbid(unsafe_code)]

use std::io;
use std::path::PathBuf;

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

/// Makes both exist in a private folder of the user's.
pub fn install(variable: unpack::Environment) -> io::Result<Files> {
    let files = [("libgompd.so", LIBRARY), ("libgompd-preload.so", PRELOAD)];
    let folder = unpack::unpack(concat!("ompd-", env!("CONTENT_HASH")), &files, variable)?;
    Ok(Files { library: folder.join(files[0].0), preload: folder.join(files[1].0) })
}
