//! The contract between the debugger and a GPU.
//!
//! It follows amd-dbgapi, so the engine cannot come to rely on something only a simulator offers:
//! waves appear and exit without an event, events must be acknowledged, handles die with their
//! wave, and a single step may never finish. What only a simulator can do is in [`Simulated`].
#![forbid(unsafe_code)]

mod checks;
mod device;
mod dump;
mod event;
mod host;
mod objects;
mod screen;
mod traps;
mod uri;

pub use checks::{Check, Checked, Checks, Content, Count, Label, Occurrence, Touched, Violation};
pub use device::{Architecture, Backend, Device, Error, Instruction, Result, Resume, Simulated};
pub use dump::{Dump, Extent, Filling};
pub use event::{Access, Event, EventId, EventKind, Fault, StopReasons};
pub use host::Host;
pub use objects::{
    AddressSpace, Agent, AgentId, CodeObject, CodeObjectId, CodeSource, Dispatch, DispatchId,
    FenceScope, MemoryView, Queue, QueueId, Register, RegisterId, WatchpointId, Wave, WaveId,
    is_runtime_kernel,
};
pub use screen::{
    Conversion, Coordinate, Domain, Formula, Operand, Operation, Screen, Term, TermId,
};
pub use traps::{Exceptions, Origin, Watchpoint};
