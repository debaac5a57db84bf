//! Expressions on a program's file, with no process. The debugger's own tests run programs.

mod file;
mod limits;
mod literals;
mod spaces;
