//! Opens the files that a user names, which may be pipes.

use std::fs::{File, OpenOptions};
use std::io;
use std::os::unix::fs::FileTypeExt;
use std::path::Path;
use std::sync::mpsc;
use std::time::Duration;

/// How long a command that was started beside the debugger gets to open its end of a pipe.
const PATIENCE: Duration = Duration::from_secs(2);

/// Like [`OpenOptions::open`], which waits for ever for the other end of a named pipe. Not even
/// Ctrl-C would end that, since the debugger blocks its signals.
pub fn open_named(path: &Path, options: &OpenOptions) -> io::Result<File> {
    if !path.metadata().is_ok_and(|file| file.file_type().is_fifo()) {
        return options.open(path);
    }
    let (sender, opened) = mpsc::channel();
    let (pipe, options) = (path.to_owned(), options.clone());
    std::thread::Builder::new().spawn(move || drop(sender.send(options.open(pipe))))?;
    opened.recv_timeout(PATIENCE).unwrap_or_else(|_| {
        // This is both ends, and so lets the thread go.
        let _ = File::options().read(true).write(true).open(path);
        Err(io::Error::other("it is a pipe, and nothing has opened its other end"))
    })
}
