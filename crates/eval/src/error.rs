//! The crate's one error type.

/// The result of anything that can fail in this crate.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why an expression has no value. Its text is the whole message for the user.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// Memory, a register or debug information cannot be had.
    #[error(transparent)]
    Symbols(#[from] symbols::Error),
    /// Nothing in scope has this name.
    #[error("No symbol \"{0}\" in current context.")]
    NoSymbol(String),
    /// Anything else, also from a [`Context`](crate::Context).
    #[error("{0}")]
    Message(String),
}

macro_rules! error {
    ($($text:tt)*) => { $crate::Error::Message(format!($($text)*)) };
}

macro_rules! bail {
    ($($text:tt)*) => { return Err($crate::error::error!($($text)*)) };
}

pub(crate) use {bail, error};
