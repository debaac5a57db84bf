//! What the debugger provides.

use serde::{Deserialize, Serialize};

/// What the system calls a thread.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum ThreadId {
    /// Its `pthread_t`.
    Pthread(u64),
    /// The kernel's id.
    Lwp(u64),
}

/// A stopped x86-64 Linux process, or its core.
pub trait Target {
    /// The bytes at `address`, if all can be read.
    fn read(&self, address: u64, size: usize) -> Option<Vec<u8>>;
    /// Changes memory, and tells whether it could.
    fn write(&self, address: u64, bytes: &[u8]) -> bool;
    /// The LWP of a thread, if there is such a thread.
    fn lwp(&self, thread: ThreadId) -> Option<u64>;
    /// Where a symbol is, in the named file if there is one. A thread-local symbol needs `lwp`.
    fn symbol(&self, name: &str, file: Option<&str>, lwp: Option<u64>) -> Option<u64>;
}
