//! Calls into an OMPD library as data, so that they can cross into another process.

use serde::{Deserialize, Serialize};

use crate::ThreadId;

/// The value of one of the library's pointers, in the process that it is loaded in.
pub(crate) type Raw = usize;

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) enum Kind {
    Thread,
    Region,
    Task,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) enum Link {
    CurrentRegion,
    EnclosingRegion,
    CurrentTask,
    GeneratingTask,
    RegionOfTask,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) enum Call {
    Open,
    Thread(Raw, ThreadId),
    Member(Raw, i32),
    MemberTask(Raw, i32),
    Follow(Link, Raw),
    Compare(Kind, Raw, Raw),
    Release(Kind, Raw),
    Pthread(Raw),
    State(Raw),
    Function(Raw),
    NextIcv(Raw, u64),
    IcvNumber { handle: Raw, scope: u32, id: u64 },
    IcvText { handle: Raw, scope: u32, id: u64 },
}

/// The return code of a call, and its results in the order of the C function's arguments.
#[derive(Debug, Default, Serialize, Deserialize)]
pub(crate) struct Answer {
    pub code: u32,
    pub numbers: [u64; 3],
    /// The string among the results. After a failure, what the library printed.
    pub text: String,
}
