//! An OMPD library for GCC's libgomp, as it is installed: stripped and unpatched.
//!
//! [`c_api`] is the standard interface, and what `libgompd.so` exports. Under it, [`Runtime`] finds
//! where libgomp keeps things and [`View`] reads them. A debugger may use those two for what OMPD
//! has no call for.

pub mod c_api;
mod companion;
mod devices;
mod display;
mod icvs;
mod layout;
mod machine;
mod program;
mod runtime;
mod symbols;
mod tasks;
mod teams;

pub use devices::Devices;
pub use layout::{Field, Global, Layout};
pub use program::{NativeId, Program};
pub use runtime::{Refusal, Runtime, View};
pub use tasks::{Task, TaskKind};
pub use teams::{Region, Thread};

/// A failure is one of the standard's codes.
pub type Result<T> = std::result::Result<T, ompd_abi::Rc>;
