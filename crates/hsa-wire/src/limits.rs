//! The size of a simulated agent. The shim reports these, and the simulator enforces them.

/// Runtimes choose their default number of teams from this, and each team costs time to start.
pub const COMPUTE_UNITS: u32 = 4;
/// Bytes of device memory.
pub const DEVICE_MEMORY: u64 = 16 << 30;
/// Bytes of LDS in one workgroup.
pub const LOCAL_MEMORY: u32 = 64 << 10;
/// Bytes of scratch memory in one lane.
pub const PRIVATE_MEMORY: u32 = 128 << 10;
/// Lanes in one wave.
pub const LANES: u32 = 64;
/// Work-items in one workgroup.
pub const WORKGROUP_SIZE: u32 = 1024;
/// Address-watch registers.
pub const WATCHPOINTS: u32 = 4;
/// Live queues in one process.
pub const QUEUES: u32 = 1024;
/// Packets in the smallest queue.
pub const MIN_QUEUE_SIZE: u32 = 64;
/// Packets in the largest queue.
pub const MAX_QUEUE_SIZE: u32 = 4096;
/// Ranges of host memory that are pinned at once.
pub const PINNED_RANGES: usize = 1 << 16;
