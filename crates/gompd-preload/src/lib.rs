//! The preload companion: gives a stock libgomp the symbols that OMPD tools look for.
//!
//! It wraps libgomp's entry points, announces events at the `ompd_bp_*` functions, and keeps the
//! little that libgomp's own memory lacks. It knows none of libgomp's structures.
//!
//! The wrappers trust their arguments as far as libgomp does: the compiler made them.
#![allow(unsafe_code)]

mod announce;
mod device;
mod libgomp;
mod parallel;
mod task;
mod track;
mod wait;
