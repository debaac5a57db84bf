//! `wavebreak ompd-path`: hands the OMPD library for libgomp to other tools.

use std::io::Write;
use std::os::unix::ffi::OsStrExt;

use crate::Result;

pub fn ompd_path(preload: bool) -> Result<u8> {
    let files = gompd_files::install(&|name| std::env::var_os(name))?;
    let path = if preload { files.preload } else { files.library };
    std::io::stdout().write_all(&[path.as_os_str().as_bytes(), b"\n"].concat())?;
    Ok(0)
}
