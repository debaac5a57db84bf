//! `uninitialized-read`: a value from memory that nothing wrote is used.

mod shadow;

pub use shadow::{Mark, Shadow};
