//! The traits that a GPU back end implements.

use std::ffi::OsString;
use std::os::fd::BorrowedFd;
use std::rc::Rc;
use std::sync::Arc;

use crate::{
    Agent, AgentId, CodeObject, Dispatch, Event, EventId, Fault, Host, MemoryView, Origin, Queue,
    Register, RegisterId, Watchpoint, WatchpointId, Wave, WaveId,
};

/// Why a device refused a request.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    /// The handle is dead.
    #[error("the wave has exited")]
    WaveExited,
    /// The request needs a stopped wave whose event was acknowledged.
    #[error("the wave is not stopped")]
    WaveNotStopped,
    /// The wave is stopped, or was already asked to stop.
    #[error("the wave is already stopped")]
    WaveAlreadyStopped,
    /// The device has no memory at this address.
    #[error("Cannot access memory at address {0:#x}")]
    Memory(u64),
    /// Every displaced-stepping buffer is in use; try again when one is free.
    #[error("no displaced-stepping buffer is free")]
    NoStepBuffer,
    /// Every hardware watchpoint is in use.
    #[error("all the GPU's watchpoints are in use")]
    NoWatchpoint,
    /// An agent lacks the feature.
    #[error("the GPU does not support this")]
    NotSupported,
    /// The device is that of a core file.
    #[error("The GPU's state in a core cannot be changed.")]
    ReadOnly,
    /// Anything else, in words for the user.
    #[error("{0}")]
    Other(String),
}

/// The result of a request to a device.
pub type Result<T> = std::result::Result<T, Error>;

/// A source of GPUs: the simulator, or the machine's own.
pub trait Backend {
    /// The name that reports use, such as `sim`.
    fn name(&self) -> &'static str;

    /// The variables to set for a program that is about to be launched.
    ///
    /// `architectures` names the GPU code found in the program, and `inherited` gives the value
    /// that a variable would have otherwise.
    fn launch_environment(
        &mut self,
        architectures: &[String],
        inherited: &dyn Fn(&str) -> Option<OsString>,
    ) -> Result<Vec<(OsString, OsString)>>;

    /// Starts to debug the GPU side of a stopped process, whether or not its runtime is up.
    ///
    /// Dropping the device detaches; a real driver allows that only while the process is traced.
    /// After an exec, drop it and attach again.
    fn attach(&mut self, host: Rc<dyn Host>) -> Result<Box<dyn Device>>;

    /// The GPUs in a core file, whose memory `core` has and whose note "AMDGPU" is `note`. Its
    /// waves are all stopped once its events are acknowledged, and nothing in it can be changed.
    fn open_core(&mut self, _core: Rc<dyn Host>, _note: &[u8]) -> Result<Box<dyn Device>> {
        Err(Error::NotSupported)
    }

    /// How many kernels of their own all launched programs and their descendants have started,
    /// debugged or not. Only a simulator knows.
    fn kernels_run(&self) -> Option<u64> {
        None
    }
}

/// How a wave goes on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Resume {
    /// Until something stops it.
    Continue,
    /// For one instruction, which may never finish (a barrier).
    SingleStep,
}

/// The GPUs of one process.
pub trait Device {
    /// Readable when [`next_event`](Self::next_event) may have something.
    fn notifier(&self) -> BorrowedFd<'_>;
    /// The next event. Once it has returned `None`, the notifier is clear until a new one comes.
    ///
    /// After any other request, waves may be held until a drain finds no event at all. So a caller
    /// that was given an event must drain once more before it waits.
    fn next_event(&mut self) -> Result<Option<Event>>;
    /// Says that an event was handled.
    fn acknowledge(&mut self, event: EventId) -> Result<()>;
    /// Says that a host thread is at a breakpoint that the device asked its [`Host`] for. The
    /// thread may go on once every event has been fetched and acknowledged.
    fn host_breakpoint_hit(&mut self, _address: u64) -> Result<()> {
        Ok(())
    }

    /// The agents; none until the runtime is up.
    fn agents(&self) -> Result<Vec<Agent>>;
    /// The live queues.
    fn queues(&self) -> Result<Vec<Queue>>;
    /// The dispatches that have waves.
    fn dispatches(&self) -> Result<Vec<Dispatch>>;
    /// The loaded code objects.
    fn code_objects(&self) -> Result<Vec<CodeObject>>;
    /// The live waves, in the order of their handles.
    fn waves(&self) -> Result<Vec<Wave>>;
    /// One live wave.
    fn wave(&self, wave: WaveId) -> Result<Wave>;
    /// An agent's instruction set.
    fn architecture(&self, agent: AgentId) -> Result<Arc<dyn Architecture>>;

    /// Asks a running wave to stop. Exactly one `WaveStopped` or `WaveTerminated` follows.
    fn stop_wave(&mut self, wave: WaveId) -> Result<()>;
    /// Lets a stopped wave go on. After a fault or an abort's trap, the runtime then aborts the
    /// program. An arithmetic exception is not passed on to it.
    fn resume_wave(&mut self, wave: WaveId, mode: Resume) -> Result<()>;
    /// Whether new waves may start. Once this has returned from `false`, none does.
    fn allow_wave_creation(&mut self, allow: bool) -> Result<()>;
    /// While `false`, waves may be held back so that a run of requests is cheap.
    fn require_forward_progress(&mut self, required: bool) -> Result<()>;
    /// Whether a faulting wave stops right after its access, rather than some time later.
    fn set_precise_memory(&mut self, enabled: bool) -> Result<()>;
    /// Whether a wave stops right after the instruction that raises an enabled exception.
    fn set_precise_arithmetic(&mut self, enabled: bool) -> Result<()>;

    /// Stops every wave that writes to some of `size` bytes of global memory. There are four
    /// watchpoints, and they go with the runtime.
    fn set_watchpoint(&mut self, address: u64, size: u64) -> Result<Watchpoint>;
    /// Frees a watchpoint.
    fn remove_watchpoint(&mut self, watchpoint: WatchpointId) -> Result<()>;
    /// The watchpoints that a stopped wave has stopped for.
    fn watchpoints_hit(&self, wave: WaveId) -> Result<Vec<WatchpointId>>;

    /// Prepares a stopped wave to run the instruction whose first bytes are `original`, in place
    /// of the breakpoint at its pc. Single-step it next; other waves still see the breakpoint.
    /// An instruction that can run only in its own place is [`Error::NotSupported`].
    fn start_displaced_step(&mut self, wave: WaveId, original: &[u8]) -> Result<()>;
    /// Ends a displaced step, finished or not. Skip it if the wave exited.
    fn complete_displaced_step(&mut self, wave: WaveId) -> Result<()>;

    /// The registers that a stopped wave has.
    fn registers(&self, wave: WaveId) -> Result<Vec<Register>>;
    /// A whole register of a stopped wave, little-endian.
    fn read_register(&self, wave: WaveId, register: RegisterId) -> Result<Vec<u8>>;
    /// Writes part of a register of a stopped wave, from byte `offset`.
    fn write_register(
        &mut self,
        wave: WaveId,
        register: RegisterId,
        offset: usize,
        bytes: &[u8],
    ) -> Result<()>;
    /// Fills `buffer` from memory that the device can reach.
    fn read_memory(&self, view: MemoryView, address: u64, buffer: &mut [u8]) -> Result<()>;
    /// Writes memory that the device can reach, code included.
    fn write_memory(&mut self, view: MemoryView, address: u64, bytes: &[u8]) -> Result<()>;

    /// What a core file needs, if the runtime is up. Every wave must be stopped, and none be
    /// allowed to start. The memory that it names can be read until the next event is asked for.
    fn dump(&mut self) -> Result<Option<crate::Dump>> {
        Err(Error::NotSupported)
    }

    /// The extras of a simulated device.
    fn simulated(&self) -> Option<&dyn Simulated>;
    /// The checks of a device that can make them.
    fn checked(&self) -> Option<&dyn crate::Checked> {
        None
    }
}

/// What a simulator knows and hardware does not.
pub trait Simulated {
    /// The cause of a stopped wave's memory violation or illegal instruction.
    fn fault(&self, wave: WaveId) -> Option<Fault>;
    /// What made a wave stop for a watchpoint or an arithmetic exception.
    fn origin(&self, wave: WaveId) -> Option<Origin>;
    /// Adds a screen, which lasts until its code is written to. A wave ignores screens while it
    /// steps, is checked, or traps on arithmetic.
    fn add_screen(&self, screen: crate::Screen);
    /// Whether a screen finds its condition false for a wave that is stopped at its pc.
    fn is_screened(&self, wave: WaveId) -> bool;
    /// Starts no turn of a workgroup while `is_held`, so that what the debugger finds at a stop
    /// does not depend on how quick it is.
    fn hold_waves(&self, is_held: bool);
    /// Lets every breakpoint stop every wave again.
    fn remove_screens(&self);
}

/// The facts about one instruction set that a debugger needs.
pub trait Architecture {
    /// Its name, such as `gfx906`.
    fn name(&self) -> &str;
    /// The bytes of the breakpoint instruction. After a hit, the pc is past them.
    fn breakpoint_instruction(&self) -> &[u8];
    /// The register with this DWARF number.
    fn dwarf_register(&self, number: u16) -> Option<RegisterId>;
    /// The instruction at the start of `bytes`, if they hold a valid one.
    fn disassemble(&self, address: u64, bytes: &[u8]) -> Option<Instruction>;
}

/// One disassembled instruction.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Instruction {
    /// Its size in bytes.
    pub size: usize,
    /// Its mnemonic and operands.
    pub text: String,
}
