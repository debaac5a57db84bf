//! How a command can end early.

use crate::Exit;

#[derive(Debug, thiserror::Error)]
pub(crate) enum Error {
    #[error("{0}")]
    Message(String),
    #[error(transparent)]
    Engine(#[from] engine::Error),
    #[error(transparent)]
    Eval(#[from] eval::Error),
    /// The user pressed Ctrl-C.
    #[error("Quit")]
    Interrupted,
    #[error("The debugger is exiting.")]
    Exit(Exit),
    #[error("\"loop_break\" is only valid inside \"while\".")]
    LoopBreak,
    #[error("\"loop_continue\" is only valid inside \"while\".")]
    LoopContinue,
}

pub(crate) type Result<T = ()> = std::result::Result<T, Error>;

/// For `map_err`: names the file that the system refused.
pub(crate) fn in_file(path: &std::path::Path) -> impl FnOnce(std::io::Error) -> Error {
    move |cause| Error::Message(format!("{}: {}.", path.display(), engine::describe(&cause)))
}

macro_rules! error {
    ($($text:tt)*) => { $crate::error::Error::Message(format!($($text)*)) };
}

macro_rules! bail {
    ($($text:tt)*) => { return Err($crate::error::error!($($text)*)) };
}

pub(crate) use {bail, error};
