//! The C types of OMPD 5.1, which a tool and an OMPD library share.
//!
//! Enumerations are plain numbers with named constants, because the other side may pass any value.
#![forbid(unsafe_code)]

mod callbacks;
mod codes;
pub mod companion;

pub use callbacks::{Callbacks, TypeSizes};
pub use codes::{Rc, Scope, State, ThreadIdKind};

/// The version of the interface in OpenMP 5.0, which LLVM's side still asks for.
pub const VERSION_5_0: i64 = 201811;
/// The version of the interface in OpenMP 5.1.
pub const VERSION_5_1: i64 = 202011;

/// A handle that the library owns, or a context that the tool owns. Its content is private.
pub type Opaque = *mut std::ffi::c_void;

/// `ompd_address_t`.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
pub struct Address {
    /// Zero on the host.
    pub segment: u64,
    /// The address within the segment.
    pub address: u64,
}

impl From<u64> for Address {
    fn from(address: u64) -> Self {
        Self { segment: 0, address }
    }
}

/// `ompd_frame_info_t`.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
pub struct FrameInfo {
    /// Zero if there is no such frame.
    pub frame_address: Address,
    /// Whose frame it is, and what kind of address.
    pub frame_flag: i64,
}

impl FrameInfo {
    /// The flag for some address within a frame of the runtime.
    pub const STACK_ADDRESS: i64 = 0x30;
}
