//! What the library has to say: kept for the user, and written to a file on request.

use std::collections::VecDeque;
use std::fs::File;
use std::io::Write;
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};

use crate::api::{LOG_LEVEL_FATAL_ERROR, LOG_LEVEL_VERBOSE, LOG_LEVEL_WARNING};

/// So many wait to be shown; a library that repeats itself must not fill the memory.
const MOST_WARNINGS: usize = 100;

static FILE: LazyLock<Option<File>> = LazyLock::new(|| {
    File::options().append(true).create(true).open(std::env::var_os("WAVEBREAK_DBGAPI_LOG")?).ok()
});
static WARNINGS: Mutex<VecDeque<String>> = Mutex::new(VecDeque::new());

fn warnings() -> MutexGuard<'static, VecDeque<String>> {
    WARNINGS.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The level up to which the library should speak.
pub fn level() -> u32 {
    let asked = std::env::var("WAVEBREAK_DBGAPI_LOG_LEVEL").ok().and_then(|it| it.parse().ok());
    asked.unwrap_or(0).clamp(LOG_LEVEL_WARNING, LOG_LEVEL_VERBOSE)
}

/// Adds a line to the file, if there is one.
pub fn write(kind: &str, text: &str) {
    if let Some(mut file) = FILE.as_ref() {
        // A full disk must not end the session. One write keeps processes' lines apart.
        let _ = file.write_all(format!("{} {kind}: {text}\n", std::process::id()).as_bytes());
    }
}

/// Takes in a message of the library's.
pub fn message(level: u32, text: &str) {
    let kind = match level {
        LOG_LEVEL_FATAL_ERROR => "error",
        LOG_LEVEL_WARNING => "warning",
        _ => return write("info", text),
    };
    write(kind, text);
    // A fatal error goes on with a backtrace of the library.
    warn(format!("amd-dbgapi: {}", text.lines().next().unwrap_or_default()));
}

/// Keeps something for the user.
pub fn warn(text: String) {
    let mut warnings = warnings();
    if warnings.len() < MOST_WARNINGS {
        warnings.push_back(text);
    }
}

/// The oldest warning that the user has not seen.
pub fn take_warning() -> Option<String> {
    warnings().pop_front()
}
