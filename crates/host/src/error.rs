//! What can go wrong with a process.

use std::io;

/// Why a request failed.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The thread was killed under us. Its exit event is on its way.
    #[error("The thread has exited.")]
    ThreadGone,
    /// The process has no memory at this address.
    #[error("Cannot access memory at address {0:#x}")]
    Memory(u64),
    /// A system call failed.
    #[error("Cannot {action}: {cause}.", cause = describe(.source))]
    System {
        /// What was being done, as a verb phrase.
        action: String,
        /// The system's reason.
        source: io::Error,
    },
    /// A whole message, with the remedy.
    #[error("{0}")]
    Refused(String),
}

/// The result of a request.
pub type Result<T> = std::result::Result<T, Error>;

/// The system's text for an error, without the number that Rust appends.
pub fn describe(error: &io::Error) -> String {
    let text = error.to_string();
    text.split(" (os error").next().unwrap_or_default().to_owned()
}

/// For `map_err`: names the action that failed.
pub(crate) fn failed_to<E: Into<io::Error>>(action: &str) -> impl FnOnce(E) -> Error {
    move |source| Error::System { action: action.to_owned(), source: source.into() }
}
