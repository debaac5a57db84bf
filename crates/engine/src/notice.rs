//! What happens on the way to a stop.

use std::path::PathBuf;

use host::{Pid, Signal};

use crate::ThreadInfo;

/// Something that the user may want to know, but that does not stop the program.
#[derive(Clone, Debug)]
pub enum Notice {
    /// A host thread has started. Waves start in silence, because there can be thousands.
    ThreadStarted(ThreadInfo),
    /// A host thread has ended, or a wave that was being stepped.
    ThreadExited(ThreadInfo),
    /// A thread got a signal that is set to print but not to stop.
    Signal(ThreadInfo, Signal),
    /// The breakpoint with this number is deleted, because the thread with this label has ended.
    BreakpointLostThread(u32, String),
    /// The watchpoint with this number is deleted, because its GPU runtime has ended.
    WatchpointLostGpu(u32),
    /// The text of a `dprintf`.
    Output(String),
    /// A step starts in this function, which has no lines, and so goes on until it returns.
    SteppingOutOf(String),
    /// The child of a fork is let go.
    ChildDetached {
        /// The child.
        child: Pid,
        /// Whether it was a vfork.
        vfork: bool,
    },
    /// The child of a fork takes its parent's place as the selected inferior.
    ChildFollowed {
        /// The thread that forked.
        parent: ThreadInfo,
        /// The child.
        child: Pid,
        /// Whether it was a vfork.
        vfork: bool,
    },
    /// A fork or an exec has made an inferior, with this number and process.
    InferiorAdded(u32, Pid),
    /// The inferior with this number and process runs on by itself.
    Detached(u32, Pid),
    /// A process has replaced its program.
    Execed(Pid, PathBuf),
    /// The program's file has changed, and was read again.
    Reread(PathBuf),
    /// Something is amiss.
    Warning(String),
}
