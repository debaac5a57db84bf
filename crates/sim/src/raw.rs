//! The GPUs as a kernel driver sees them: queues that can be taken off them, and bare waves.

use std::ops::{Deref, DerefMut, Range};
use std::os::fd::OwnedFd;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use gpu::{Device, QueueId, Result, Resume, StopReasons, WaveId};
use wave::Code;

use crate::Config;
use crate::device::SimulatedDevice;
use crate::machine::Machine;
use crate::process::{Process, State};
use crate::scheduler::MAX_RESIDENT_WAVES;
use crate::server::Shared;
use crate::stop::Cause;
use crate::workgroup::{Control, Progress, Resident};

/// Leads to the GPUs of each process of a simulator.
#[derive(Clone)]
pub struct Bus(pub(crate) Arc<Shared>);

impl Bus {
    /// Takes charge of a process's GPUs. Events that come later also send a byte to `pipe`.
    pub fn attach(&self, pid: i32, pipe: OwnedFd) -> Result<RawDevice> {
        let process = self.0.process(pid);
        let device = SimulatedDevice::attach(process.clone())?;
        if let Some(debugger) = &mut process.lock().debugger {
            debugger.echo = Some(pipe);
        }
        Ok(RawDevice { device, process })
    }
}

/// A process's GPUs. It dereferences to their [`Device`], for all that does not touch a wave.
pub struct RawDevice {
    device: SimulatedDevice,
    process: Arc<Process>,
}

/// A resident workgroup.
pub struct RawGroup<'a> {
    /// Its live waves.
    pub waves: Vec<RawWave<'a>>,
    /// Its shared memory.
    pub lds: &'a mut [u8],
    /// The number of its dispatch's packet in the queue.
    pub packet: u64,
}

/// A live wave.
pub struct RawWave<'a>(&'a mut Resident);

impl RawWave<'_> {
    /// Where it belongs.
    pub fn facts(&self) -> gpu::Wave {
        self.0.facts
    }

    /// Its registers.
    pub fn state(&mut self) -> &mut wave::Wave {
        &mut self.0.state
    }

    /// Why it has stopped, if it has.
    pub fn stop_reasons(&self) -> Option<StopReasons> {
        match &self.0.control {
            Control::Stopped { cause, .. } => Some(cause.reasons()),
            _ => None,
        }
    }

    /// Says how it goes on when its queue does, or with `None` that it does not.
    pub fn set_motion(&mut self, motion: Option<Resume>) {
        self.0.control = match (motion, &self.0.control) {
            (None, Control::Stopped { .. }) | (Some(Resume::SingleStep), Control::FinishStep) => {
                return;
            }
            (None, _) => Control::Stopped { cause: Cause::Request, event: None },
            (Some(Resume::SingleStep), _) => Control::Step,
            (Some(Resume::Continue), _) => Control::Free,
        };
    }
}

impl Deref for RawDevice {
    type Target = dyn Device;
    fn deref(&self) -> &Self::Target {
        &self.device
    }
}

impl DerefMut for RawDevice {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.device
    }
}

/// The keys of a queue's workgroups.
fn groups_of(machine: &Machine, queue: QueueId) -> Vec<WaveId> {
    let all = machine.scheduler.groups().map(|group| &group.admission);
    all.filter(|it| it.launch.dispatch.queue == queue).map(|it| it.first_wave).collect()
}

impl RawDevice {
    /// What is simulated.
    pub fn config(&self) -> &Config {
        &self.process.config
    }

    /// Whether the program that used the GPUs has ended or called exec.
    pub fn is_abandoned(&self) -> bool {
        self.process.has_hung_up()
    }

    /// The address of the runtime's `r_debug`, while the runtime is up.
    pub fn debug_list(&self) -> Option<u64> {
        Some(self.process.lock().machine.as_ref()?.memory.notice().debug_list.load(Relaxed))
    }

    /// Starts no workgroup that would make more than `most` waves resident, while the runtime is up.
    pub fn limit_waves(&self, most: u32) {
        if let Some(machine) = &mut self.process.lock().machine {
            machine.scheduler.withheld_waves = MAX_RESIDENT_WAVES.saturating_sub(most);
        }
    }

    /// The addresses of a queue's read index and write index.
    pub fn indices(&self, queue: QueueId) -> Option<[u64; 2]> {
        Some(self.process.lock().machine.as_ref()?.queues.get(&queue)?.index_addresses())
    }

    /// What a core needs of the memory that the GPUs reach and the program's own mappings lack.
    pub fn memory_map(&self) -> Vec<gpu::Extent> {
        self.process.lock().machine.as_ref().map(|it| it.memory.map()).unwrap_or_default()
    }

    /// What it needs to show the whole pages `source` of an allocation from `address` on.
    pub fn extents(&self, address: u64, source: Range<u64>) -> Vec<gpu::Extent> {
        let state = self.process.lock();
        state.machine.as_ref().map(|it| it.memory.extents(address, source)).unwrap_or_default()
    }

    /// Takes a queue off the GPU or puts it back, and tells whether it exists.
    pub fn set_suspended(&self, id: QueueId, is_suspended: bool) -> bool {
        let State { machine: Some(machine), debugger, .. } = &mut *self.process.pause() else {
            return false;
        };
        let Some(queue) = machine.queues.get_mut(&id) else { return false };
        queue.is_suspended = is_suspended;
        for key in groups_of(machine, id) {
            if let Some(group) = machine.scheduler.get(key) {
                group.is_suspended = is_suspended;
            }
            machine.settle(key, debugger.as_mut());
        }
        true
    }

    /// If a queue has more than `least` workgroups, runs each wave that can run for one slice.
    pub fn run_once_if_over(&self, queue: QueueId, least: usize) {
        let State { machine: Some(machine), debugger, .. } = &mut *self.process.pause() else {
            return;
        };
        let keys = groups_of(machine, queue);
        if keys.len() <= least || machine.is_halted() {
            return;
        }
        let around = machine.surroundings(debugger.as_ref());
        for key in keys {
            let Some(group) = machine.scheduler.get(key) else { continue };
            for index in 0..group.waves.len() {
                group.run(index, &around);
            }
            machine.settle(key, debugger.as_mut());
        }
    }

    /// Shows each workgroup of a suspended queue to `visit`, oldest first.
    pub fn visit(&self, queue: QueueId, mut visit: impl FnMut(RawGroup)) {
        let Some(machine) = &mut self.process.pause().machine else { return };
        for key in groups_of(machine, queue) {
            let Some(group) = machine.scheduler.get(key) else { continue };
            let live = group.waves.iter_mut().filter(|wave| wave.progress != Progress::Ended);
            let packet = group.admission.launch.dispatch.packet;
            visit(RawGroup { waves: live.map(RawWave).collect(), lds: &mut group.lds, packet });
        }
    }

    /// Writes at `address` in `buffer`: addresses outside all memory, which a queue's waves can execute.
    pub fn write_instructions(
        &self,
        queue: QueueId,
        buffer: Range<u64>,
        address: u64,
        bytes: &[u8],
    ) {
        if let Some(machine) = &mut self.process.pause().machine {
            let arch = machine.arch;
            let make =
                || Code::new(arch, buffer.start, &vec![0; (buffer.end - buffer.start) as usize]);
            machine.buffer(queue, make).patch(address, bytes);
        }
    }

    /// Has the runtime abort the program for the first of a queue's waves that has failed.
    pub fn raise_failure(&self, queue: QueueId) {
        let Some(machine) = &mut self.process.pause().machine else { return };
        let waves = machine.scheduler.groups().flat_map(|group| group.live_waves());
        let failure = waves.filter(|wave| wave.facts.queue == queue).find_map(Resident::failure);
        if let Some(failure) = failure {
            machine.halt(&failure);
        }
    }
}
