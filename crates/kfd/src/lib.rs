//! What AMD's kernel driver, KFD, shows a debugger of a gfx9 GPU. Core files hold the same.
//!
//! [`abi`] has the structures of its calls. When a queue is suspended, its waves are written to the
//! queue's context-save area: [`write_area`] makes one from [`SavedWave`]s, and [`read_area`] does
//! the reverse. A [`CoreNote`] leads to the areas in a core file.
#![forbid(unsafe_code)]

pub mod abi;
mod area;
mod family;
mod note;
mod saved;

pub use area::{Area, AreaContents, Record, SavedGroup, read_area, write_area};
pub use family::Family;
pub use note::CoreNote;
pub use saved::{LANES, SavedWave, ScratchSlot, WaveOrigin};
