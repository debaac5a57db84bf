//! Types, values, and the expressions of C, C++ and Fortran, with gdb's formats and messages.
//!
//! The program is reached through a [`Context`]. Text becomes an [`Expression`], which evaluates to
//! a [`Value`], which [`format_value`] turns into text again.
#![forbid(unsafe_code)]

mod containers;
mod context;
mod env;
mod error;
mod evaluate;
mod explore;
mod expression;
mod float;
mod format;
mod language;
mod names;
mod naming;
mod opener;
mod shape;
mod survey;
mod syntax;
mod types;
mod value;
mod variables;

pub use context::{CallArguments, Context, Register, RegisterKind, ReturnRegisters};
pub use error::{Error, Result};
pub use evaluate::return_value;
pub use explore::{Part, Shape};
pub use expression::{Expression, MemoryRange};
pub use format::{
    Format, Options, Style, address_text, examine, format_value, format_variable, printable,
    printf, symbolic_address,
};
pub use language::Language;
pub use naming::{ObjectName, name_object};
pub use shape::ObjectShape;
pub use survey::{shapes_in_frame, shapes_in_text, shapes_of_global};
pub use syntax::unescape;
pub use types::Type;
pub use value::Value;
pub use variables::{Variable, arguments, frame_arguments, locals};
