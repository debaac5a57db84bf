//! The crate's one error type.

/// Why a request failed. Its text is the whole message for the user.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The request needs a live process.
    #[error("The program is not being run.")]
    NotRunning,
    /// The request needs a frame.
    #[error("No stack.")]
    NoStack,
    /// The stack has more frames than this. The text can follow "Backtrace stopped: ".
    #[error("the limit is {0} frames (endless recursion?); \"set backtrace limit N\" changes it")]
    FrameLimit(usize),
    /// No module has this place, though one that is loaded later might.
    #[error("{0}")]
    NoSuchPlace(String),
    /// From the process.
    #[error(transparent)]
    Host(#[from] host::Error),
    /// From the GPU.
    #[error(transparent)]
    Gpu(#[from] gpu::Error),
    /// From a file or its debug information.
    #[error(transparent)]
    Symbols(#[from] symbols::Error),
    /// From an expression.
    #[error(transparent)]
    Eval(#[from] eval::Error),
    /// Anything else.
    #[error("{0}")]
    Message(String),
}

/// The result of a request.
pub type Result<T, E = Error> = std::result::Result<T, E>;

impl Error {
    /// Whether a thread died under us, which an event is about to tell.
    pub(crate) fn is_thread_gone(&self) -> bool {
        matches!(self, Self::Host(host::Error::ThreadGone) | Self::Gpu(gpu::Error::WaveExited))
    }
}

impl From<Error> for symbols::Error {
    fn from(error: Error) -> Self {
        match error {
            Error::Host(host::Error::Memory(address)) | Error::Gpu(gpu::Error::Memory(address)) => {
                Self::Memory(address)
            }
            Error::Symbols(error) => error,
            other => Self::Target(other.to_string()),
        }
    }
}

impl From<Error> for eval::Error {
    fn from(error: Error) -> Self {
        match error {
            Error::Eval(error) => error,
            other => symbols::Error::from(other).into(),
        }
    }
}

macro_rules! error {
    ($($text:tt)*) => { $crate::Error::Message(format!($($text)*)) };
}

macro_rules! bail {
    ($($text:tt)*) => { return Err($crate::error::error!($($text)*)) };
}

pub(crate) use {bail, error};
