//! `wavebreak ompd-path`: hands the OMPD library for libgomp to other tools.

use std::io::Write;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use crate::Result;

pub fn ompd_path(preload: bool) -> Result<u8> {
    let absolute =
        |name| std::env::var_os(name).map(PathBuf::from).filter(|path| path.is_absolute());
    let cache = absolute("XDG_CACHE_HOME").or_else(|| Some(absolute("HOME")?.join(".cache")));
    let folder = cache
        .ok_or("there is nowhere to put the library. Set HOME or XDG_CACHE_HOME")?
        .join("wavebreak");
    let files = gompd_files::install(&folder).map_err(|cause| {
        format!(
            "cannot write to {}: {cause}. Set XDG_CACHE_HOME to another directory",
            folder.display()
        )
    })?;
    let path = if preload { files.preload } else { files.library };
    std::io::stdout().write_all(&[path.as_os_str().as_bytes(), b"\n"].concat())?;
    Ok(0)
}
