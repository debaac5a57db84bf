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
    /// Names a [`Watchpoint`](crate::Watchpoint).
    WatchpointId,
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
    /// The number by which its driver knows it.
    pub driver_id: u64,
    /// How many execution units it has.
    pub cores: u32,
    /// How many waves it can hold at once.
    pub wave_slots: u32,
    /// Its PCI address, if it has one.
    pub location: Option<String>,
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
    /// The number by which the driver knows it.
    pub driver_id: u64,
    /// How many packets the agent has finished.
    pub read_index: u64,
    /// How many the program has submitted.
    pub write_index: u64,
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
    /// Its packet's number in the queue.
    pub packet: u64,
    /// Whether it waited for the packets before it.
    pub has_barrier: bool,
    /// Whose writes it sees at its start.
    pub acquire: FenceScope,
    /// Who sees its writes at its end.
    pub release: FenceScope,
}

/// How far a memory fence reaches.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FenceScope {
    /// There is none.
    None,
    /// The one GPU.
    Agent,
    /// Every GPU and the host.
    System,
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

impl Wave {
    /// A lane's place in the workgroup, if the wave's is known. An unused lane has none.
    pub fn work_item(&self, dispatch: &Dispatch, lane: u32) -> Option<Option<[u32; 3]>> {
        let group = self.workgroup?;
        // The last workgroup in a direction may be cut short by the grid.
        let [x, y, z] = [0, 1, 2].map(|axis| {
            let full = u32::from(dispatch.workgroup[axis]);
            full.min(dispatch.grid[axis].saturating_sub(group[axis].saturating_mul(full))).into()
        });
        let index = u64::from(self.number_in_workgroup?) * u64::from(self.lanes) + u64::from(lane);
        let size: u64 = [x, y, z].iter().product();
        Some(
            (index < size).then(|| [index % x, index / x % y, index / (x * y)].map(|it| it as u32)),
        )
    }

    /// The target id of a lane, which is at `work_item` in the workgroup.
    pub fn lane_id(&self, lane: u32, work_item: Option<[u32; 3]>) -> String {
        let (group, item) = (coordinates(self.workgroup), coordinates(work_item));
        format!("AMDGPU Lane {}/{lane} ({group})[{item}]", self.handles())
    }

    fn handles(&self) -> String {
        let dispatch = self.dispatch.map_or("?".into(), |id| id.0.to_string());
        format!("{}:{}:{dispatch}:{}", self.agent.0, self.queue.0, self.id.0)
    }
}

fn coordinates(place: Option<[u32; 3]>) -> String {
    place.map_or("?,?,?".into(), |[x, y, z]| format!("{x},{y},{z}"))
}

impl fmt::Display for Wave {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let number = self.number_in_workgroup.map_or("?".into(), |number| number.to_string());
        write!(f, "AMDGPU Wave {} ({})/{number}", self.handles(), coordinates(self.workgroup))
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

/// An address space, by its DWARF number. A CPU has only [`AddressSpace::GLOBAL`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct AddressSpace(pub u32);

impl AddressSpace {
    /// Ordinary memory, which the whole device shares.
    pub const GLOBAL: Self = Self(0);
    /// Global memory, with windows onto local and private memory.
    pub const GENERIC: Self = Self(1);
    /// The workgroup's shared memory (LDS).
    pub const LOCAL: Self = Self(3);
    /// One lane's scratch memory.
    pub const PRIVATE_LANE: Self = Self(5);
    /// The whole wave's scratch memory, as laid out.
    pub const PRIVATE_WAVE: Self = Self(6);

    /// Whether its addresses are those of the whole device, and so have 64 bits.
    pub fn is_flat(self) -> bool {
        matches!(self, Self::GLOBAL | Self::GENERIC)
    }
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

/// Whether a kernel, or its descriptor, with this symbol is one that GCC's, LLVM's or HIP's runtime
/// launches for itself.
pub fn is_runtime_kernel(symbol: &str) -> bool {
    let name = symbol.trim_end_matches(".kd");
    ["_init_array", "_fini_array"].contains(&name)
        || ["amdgcn.device.", "__amd_rocclr_"].iter().any(|start| name.starts_with(start))
}
