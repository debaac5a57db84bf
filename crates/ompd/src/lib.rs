//! The tool side of OMPD: loads a library, serves its callbacks and wraps its handles.
//!
//! The library for libgomp is linked in. Any other is code that the debugged program has named, so
//! it is loaded only from a [`Trust`]ed folder, and in a child process that may crash or hang.

mod call;
mod child;
mod error;
mod ffi;
mod handles;
mod session;
mod target;
mod trust;

pub use child::serve_as_child;
pub use error::{Error, Result};
pub use handles::{Region, Task, Thread};
pub use ompd_abi::{Rc, Scope, State};
pub use session::{Icv, Inspector, Session};
pub use target::{Target, ThreadId};
pub use trust::{SYSTEM_FOLDERS, Trust};
