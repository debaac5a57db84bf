//! The crate's one error type.

use std::path::PathBuf;

/// The result of anything that can fail in this crate.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a file, a value or a frame cannot be had.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// A file cannot serve as a module.
    #[error("{}: {reason}.", path.display())]
    Open {
        /// The file.
        path: PathBuf,
        /// The cause.
        reason: OpenError,
    },
    /// Memory at this address is unreadable.
    #[error("Cannot access memory at address {0:#x}")]
    Memory(u64),
    /// The compiler kept no copy of the value at this point.
    #[error("value has been optimized out")]
    OptimizedOut,
    /// The register, by DWARF number, was overwritten by a function that this frame called.
    #[error("value is not saved in this frame")]
    NotSaved(u16),
    /// The thread has no register with this DWARF number.
    #[error("The thread has no DWARF register {0}.")]
    NoRegister(u16),
    /// The value lives in a frame, and none was given.
    #[error("No frame selected.")]
    NoFrame,
    /// The variable belongs to this function, which is not on the thread's stack.
    #[error("No frame is currently executing in block {0}.")]
    OtherFrame(String),
    /// The variable's function is not among so many frames, and the stack goes on.
    #[error(
        "Its function is not within {0} frames of the selected one. Select a frame nearer to it."
    )]
    FarFrame(usize),
    /// The debug information is damaged, or uses something that is not understood.
    #[error("Cannot use the debug information: {0}.")]
    Dwarf(String),
    /// The caller of a frame cannot be found. The text is what follows "Backtrace stopped: ".
    #[error("{0}")]
    Unwind(String),
    /// Any other failure of a [`ThreadView`](crate::ThreadView), as a whole message.
    #[error("{0}")]
    Target(String),
}

/// Why a file cannot serve as a module.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum OpenError {
    /// There is no such file.
    #[error("No such file or directory")]
    Missing,
    /// It is a directory.
    #[error("is a directory, not a program")]
    Directory,
    /// The system refused, for this reason.
    #[error("{0}")]
    Unreadable(String),
    /// It starts with `#!` and this interpreter.
    #[error("is a script, not an ELF program; debug its interpreter with `--args {0} SCRIPT`")]
    Script(String),
    /// It lacks ELF's magic number.
    #[error("not in executable format: file format not recognized")]
    NotElf,
    /// Its headers describe more than it holds.
    #[error("file is truncated or damaged; build or copy it again")]
    Truncated,
    /// It is for this other machine.
    #[error("built for {0}; only x86-64 and AMDGPU programs can be debugged")]
    WrongArchitecture(String),
    /// It is an object file or a core file.
    #[error("is {0}, not a program or a shared library")]
    WrongKind(&'static str),
}

impl Error {
    pub(crate) fn dwarf(problem: impl Into<String>) -> Self {
        Self::Dwarf(problem.into())
    }
}

impl From<gimli::Error> for Error {
    fn from(error: gimli::Error) -> Self {
        Self::Dwarf(error.to_string().trim_end_matches('.').to_lowercase())
    }
}
