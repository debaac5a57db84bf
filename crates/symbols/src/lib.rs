//! ELF and DWARF: the index, lines, scopes, locations and unwinding. It knows nothing of processes.
//!
//! Everything is read when a question first needs it. Damaged debug information reads as absent,
//! unless a [`Result`] is returned.

mod address;
mod breakpoints;
mod calls;
mod die;
mod dwarf;
mod elf;
mod error;
mod expression;
mod function;
mod location;
mod lookup;
mod module;
mod naming;
mod parallel;
mod producers;
mod progress;
mod prologue;
pub mod register;
mod scope;
mod source;
mod tables;
mod unwind;
mod variable;
mod view;

pub use address::{FileAddress, LoadedModule};
pub use breakpoints::{CodeLocation, LineMatch};
pub use die::{Attribute, Die, Language};
pub use elf::compressed::take_omissions;
pub use elf::dynamic::Dependencies;
pub use elf::images::GpuImage;
pub use elf::separate::DebugSearch;
pub use elf::symbols::{Symbol, SymbolKind};
pub use elf::{Segment, TlsSegment};
pub use error::{Error, OpenError, Result};
pub use expression::{Context, Expression};
pub use function::Function;
/// The names of DWARF's tags, attributes and encodings: `dw::DW_TAG_member`, `dw::DwAt`.
pub use gimli::constants as dw;
pub use gpu::AddressSpace;
pub use location::{Contents, Location, Piece, Place};
pub use lookup::NameKind;
pub use module::Module;
pub use naming::demangle;
pub use parallel::map_in_parallel;
pub use progress::{ProgressObserver, observe_progress};
pub use scope::{Scope, ScopeKind};
pub use source::{LineEntry, SourceFile, SourceLine};
pub use unwind::{CodeCache, Frame, FrameId, FrameKind};
pub use view::{Architecture, ThreadView};

type Reader<'a> = gimli::EndianSlice<'a, gimli::LittleEndian>;

fn reader(bytes: &[u8]) -> Reader<'_> {
    Reader::new(bytes, gimli::LittleEndian)
}
