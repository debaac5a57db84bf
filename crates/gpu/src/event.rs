//! What a device reports.

use crate::{AddressSpace, Exceptions, WaveId};

/// Names an [`Event`], to acknowledge it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct EventId(pub u64);

/// Something that happened on a device. Each must be acknowledged once.
#[derive(Clone, Debug)]
pub struct Event {
    /// What to acknowledge.
    pub id: EventId,
    /// What happened.
    pub kind: EventKind,
}

/// The kinds of [`Event`].
#[derive(Clone, Debug)]
pub enum EventKind {
    /// The program started its GPU runtime. It waits for the acknowledgement.
    RuntimeLoaded,
    /// The runtime is gone, and with it every wave and code object.
    RuntimeUnloaded,
    /// The list of code objects changed. New code cannot run before the acknowledgement.
    CodeObjectsChanged,
    /// A wave stopped. It cannot be resumed before the acknowledgement.
    WaveStopped {
        /// The wave.
        wave: WaveId,
        /// Why. All false after [`stop_wave`](crate::Device::stop_wave).
        reasons: StopReasons,
    },
    /// A wave exited while it was being stepped or stopped. Its handle is already dead.
    WaveTerminated(WaveId),
    /// Checks are on, and one of the program's kernels waits for the acknowledgement to start.
    DispatchHeld(crate::DispatchId),
    /// The device has something to tell the user.
    Warning(String),
}

/// Why a wave stopped. Several may hold at once.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct StopReasons {
    /// It ran the breakpoint instruction; the pc is past it.
    pub breakpoint: bool,
    /// It finished a single step.
    pub single_step: bool,
    /// It used an address outside every aperture.
    pub address_error: bool,
    /// It touched memory that it has no access to.
    pub memory_violation: bool,
    /// It met an instruction that the device cannot run; the pc is at it.
    pub illegal_instruction: bool,
    /// It ran the trap that `assert` and `abort` use.
    pub assert_trap: bool,
    /// It ran any other trap.
    pub trap: bool,
    /// A check has found something; see [`Checked`](crate::Checked).
    pub violation: bool,
    /// It wrote to memory that a watchpoint covers. Without precise memory, it may have run on.
    pub watchpoint: bool,
    /// The enabled exceptions that its arithmetic raised. Without precise arithmetic, it may
    /// have run on.
    pub exceptions: Exceptions,
}

/// The exact cause of a wave's stop, which only a simulator knows.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Fault {
    /// The first access that was refused. The wave may have run on past it.
    Memory {
        /// The address of the instruction that made the access.
        pc: u64,
        /// The first lane that was refused.
        lane: u32,
        /// The address space of `address`.
        space: AddressSpace,
        /// What that lane asked for.
        address: u64,
        /// How many bytes.
        size: u32,
        /// What it wanted to do.
        access: Access,
    },
    /// An instruction that is invalid, or that the simulator lacks.
    Instruction {
        /// Its address.
        pc: u64,
        /// Its mnemonic, or its encoding and opcode when it has none.
        mnemonic: String,
    },
}

/// What an instruction does to memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    /// A load.
    Read,
    /// A store.
    Write,
    /// An atomic read-modify-write.
    Atomic,
    /// The fetch of the instruction itself.
    Execute,
}
