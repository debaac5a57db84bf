//! The things a GPU holds, and their handles. Handles count from 1 and are never reused.

use std::fmt;
use std::path::PathBuf;

macro_rules! handles {
    ($($(#[$doc:meta])* $name:ident),* $(,)?) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(pub u64);
    )*};
}

handles! {
    /// Names an [`Agent`].
    AgentId,
    /// Names a [`Queue`].
    QueueId,
    /// Names a [`Dispatch`].
    DispatchId,
    /// Names a [`Wave`], until it exits.
    WaveId,
    /// Names a [`CodeObject`].
    CodeObjectId,
    /// Names a [`Register`].
    RegisterId,
}

/// One GPU.
#[derive(Clone, Debug)]
pub struct Agent {
    /// Its handle.
    pub id: AgentId,
    /// The product name.
    pub name: String,
    /// The instruction set, such as `gfx906`.
    pub architecture: String,
}

/// A ring of packets that the program submits to an agent.
#[derive(Clone, Debug)]
pub struct Queue {
    /// Its handle.
    pub id: QueueId,
    /// The agent that runs its packets.
    pub agent: AgentId,
    /// The address of the ring.
    pub address: u64,
    /// The size of the ring in bytes.
    pub size: u64,
}

/// One launch of a kernel that has not finished.
#[derive(Clone, Debug)]
pub struct Dispatch {
    /// Its handle.
    pub id: DispatchId,
    /// The queue it came from.
    pub queue: QueueId,
    /// The size of the grid in work-items.
    pub grid: [u32; 3],
    /// The size of one workgroup in work-items.
    pub workgroup: [u16; 3],
    /// The address of the kernel's first instruction.
    pub entry: u64,
}

/// Where a wave belongs. It displays as the wave's target id.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Wave {
    /// Its handle.
    pub id: WaveId,
    /// The agent it runs on.
    pub agent: AgentId,
    /// The queue that launched it.
    pub queue: QueueId,
    /// Its dispatch, if known.
    pub dispatch: Option<DispatchId>,
    /// Its workgroup's place in the grid, if known.
    pub workgroup: Option<[u32; 3]>,
    /// Its place in the workgroup, if known.
    pub number_in_workgroup: Option<u32>,
    /// How many lanes it has.
    pub lanes: u32,
}

impl fmt::Display for Wave {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let or_unknown = |part: Option<String>| part.unwrap_or_else(|| "?".into());
        let dispatch = or_unknown(self.dispatch.map(|id| id.0.to_string()));
        let group = self.workgroup.map_or("?,?,?".into(), |[x, y, z]| format!("{x},{y},{z}"));
        let number = or_unknown(self.number_in_workgroup.map(|n| n.to_string()));
        let (agent, queue, wave) = (self.agent.0, self.queue.0, self.id.0);
        write!(f, "AMDGPU Wave {agent}:{queue}:{dispatch}:{wave} ({group})/{number}")
    }
}

/// An ELF image that is loaded on an agent.
#[derive(Clone, Debug)]
pub struct CodeObject {
    /// Its handle.
    pub id: CodeObjectId,
    /// What to add to an address in the image to get the address on the device.
    pub load_bias: u64,
    /// Where the image's bytes came from.
    pub source: CodeSource,
}

/// Where the ELF image of a [`CodeObject`] can be read.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum CodeSource {
    /// A range of a file.
    File {
        /// The file.
        path: PathBuf,
        /// Where the image starts in it.
        offset: u64,
        /// The image's size, or `None` for the rest of the file.
        size: Option<u64>,
    },
    /// A range of the process's memory, readable while the load event is unacknowledged.
    Memory {
        /// Where the image starts.
        address: u64,
        /// The image's size.
        size: u64,
    },
}

/// One register of a wave.
#[derive(Clone, Debug)]
pub struct Register {
    /// Its handle.
    pub id: RegisterId,
    /// Its name, such as `s4`, `v0`, `exec` or `pc`.
    pub name: String,
    /// Its size in bytes. A vector register holds every lane, lane 0 first.
    pub size: usize,
}

/// An address space, by its DWARF number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct AddressSpace(pub u32);

impl AddressSpace {
    /// Memory that the whole device shares.
    pub const GLOBAL: Self = Self(0);
    /// Global memory, with windows onto local and private memory.
    pub const GENERIC: Self = Self(1);
    /// The workgroup's shared memory (LDS).
    pub const LOCAL: Self = Self(3);
    /// One lane's scratch memory.
    pub const PRIVATE_LANE: Self = Self(5);
    /// The whole wave's scratch memory, as laid out.
    pub const PRIVATE_WAVE: Self = Self(6);
}

/// Through whose eyes memory is read or written.
#[derive(Clone, Copy, Debug)]
pub enum MemoryView {
    /// Global memory, with no wave. It includes code.
    Global,
    /// An address space as one lane of a stopped wave sees it.
    Lane {
        /// The wave.
        wave: WaveId,
        /// The lane.
        lane: u32,
        /// The address space.
        space: AddressSpace,
    },
}
