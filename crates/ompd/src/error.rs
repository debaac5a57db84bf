//! What can go wrong.

use ompd_abi::Rc;

/// Why there is no answer.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// The library declined the question.
    #[error("{}", describe(*.0))]
    Code(Rc),
    /// The library cannot be used at all. The text is a clause that says why.
    #[error("{0}")]
    Unusable(String),
}

/// A result of this crate.
pub type Result<T> = std::result::Result<T, Error>;

fn describe(code: Rc) -> String {
    match code {
        Rc::UNAVAILABLE => "the OpenMP runtime does not record that".into(),
        Rc::STALE_HANDLE => "that thread, region or task has ended".into(),
        Rc::ERROR | Rc::DEVICE_READ_ERROR => {
            "the OpenMP runtime's memory is damaged or unreadable".into()
        }
        Rc::NEEDS_STATE_TRACKING => "the program was not started with OMP_DEBUG=enabled".into(),
        _ => format!("the OMPD library answered {}", code.name().unwrap_or(code.0.to_string())),
    }
}
