//! What OMPD does not tell about each OpenMP runtime: its frames, its entry points and its queues.
#![forbid(unsafe_code)]

pub mod device;
mod entries;
mod frames;
pub mod libgomp;
pub mod libomp;
pub mod maps;

pub use entries::{Entry, Wait};
pub use frames::{is_outlined, is_runtime_frame, is_system_frame, is_users_line, is_wrapper_frame};
use symbols::Module;

/// An OpenMP runtime on the host.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Runtime {
    /// GCC's.
    Libgomp,
    /// LLVM's, which also answers to GCC's calls.
    Libomp,
}

impl Runtime {
    /// The runtime that `module` is. An executable may hold a static one.
    pub fn of(module: &Module, is_executable: bool) -> Option<Self> {
        // Most libraries are ruled out by name, without a look at their symbols.
        let is_candidate = is_executable || is_library(module, &["libgomp", "libomp", "libiomp5"]);
        let defines = |name| is_candidate && !module.symbols_named(name).is_empty();
        if defines("__kmpc_fork_call") {
            Some(Self::Libomp)
        } else {
            defines("GOMP_parallel").then_some(Self::Libgomp)
        }
    }
}

/// Whether the file has one of these names, before a version or a Python wheel's hash.
fn is_library(module: &Module, names: &[&str]) -> bool {
    let file = module.path().file_name().unwrap_or_default().as_encoded_bytes();
    names.iter().any(|name| matches!(file.strip_prefix(name.as_bytes()), Some([b'.' | b'-', ..])))
}
