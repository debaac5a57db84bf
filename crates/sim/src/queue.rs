//! A queue: a ring of packets that the program writes, and that we therefore check.

use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};

use gpu::{AgentId, DispatchId, QueueId};
use hsa_wire::layout::{self, Barrier, CLOCK_RATE, PAGE, Packet, Signal};
use hsa_wire::{Pool, Status, limits};
use isa::Arch;
use rustix::time::{ClockId, clock_gettime};
use wave::{Apertures, GlobalSync};

use crate::Refusal;
use crate::checking::Clearance;
use crate::kernel::{Descriptor, Launch, workgroup_counts};
use crate::memory::{Memory, Owner};
use crate::scheduler::MAX_RESIDENT_WAVES;

pub const PACKET_SIZE: u64 = size_of::<Packet>() as u64;

/// It runs one packet at a time. Its size and read index are kept here, out of the program's reach.
pub struct Queue {
    /// Its handle, its agent, and its ring.
    pub facts: gpu::Queue,
    /// Of the `amd_queue_t`, one page before the ring.
    pub address: u64,
    read_index: u64,
    /// Set for good once a packet was refused.
    failed: bool,
    global_sync: Arc<GlobalSync>,
    pub running: Option<Running>,
    /// Whether a driver has taken it off the GPU, so that it starts no workgroup.
    pub is_suspended: bool,
}

/// A dispatch that has not finished.
pub struct Running {
    pub launch: Arc<Launch>,
    /// The handle of the signal to decrement at the end, or 0.
    completion: u64,
    start_time: u64,
    /// How many workgroups it has in all.
    pub workgroups: u64,
    pub started: u64,
    pub finished: u64,
    pub clearance: Clearance,
}

/// What a queue did when it was asked to go on.
pub enum Step {
    /// It has no packet, or is busy with a dispatch.
    Nothing,
    /// Its barrier waits for a signal.
    Waits,
    PassedBarrier,
    /// It started the kernel whose descriptor is at this address.
    Started(u64),
}

fn now() -> u64 {
    let time = clock_gettime(ClockId::Monotonic);
    time.tv_sec as u64 * CLOCK_RATE + time.tv_nsec as u64
}

/// The signal with this handle, or none for 0.
fn signal(memory: &Memory, handle: u64) -> Result<Option<&Signal>, String> {
    match memory.shared::<Signal>(handle).filter(|signal| signal.kind.load(Relaxed) == Signal::USER)
    {
        None if handle != 0 => Err(format!("there is no signal at {handle:#x}")),
        found => Ok(found),
    }
}

impl Running {
    /// Whether a workgroup has yet to start.
    pub fn has_more(&self) -> bool {
        self.started < self.workgroups
    }

    /// Whether one may start now.
    pub fn can_admit(&self) -> bool {
        self.has_more() && !self.clearance.is_held()
    }
}

impl Queue {
    pub fn create(
        memory: &Memory,
        id: QueueId,
        agent: AgentId,
        packets: u64,
    ) -> Result<Self, Refusal> {
        if !packets.is_power_of_two() || packets > limits::MAX_QUEUE_SIZE.into() {
            let most = limits::MAX_QUEUE_SIZE;
            let cause = format!("a queue's size is a power of two up to {most}, not {packets}");
            return Err((Status::INVALID_ARGUMENT, cause));
        }
        let packets = packets.max(limits::MIN_QUEUE_SIZE.into());
        let size = packets * PACKET_SIZE;
        let address = memory.allocate(Pool::Shared, PAGE + size, Owner::Simulator)?;
        let facts = gpu::Queue {
            id,
            agent,
            address: address + PAGE,
            size,
            driver_id: id.0,
            read_index: 0,
            write_index: 0,
        };
        let queue = Self {
            facts,
            address,
            read_index: 0,
            failed: false,
            global_sync: Arc::default(),
            running: None,
            is_suspended: false,
        };

        memory.store(address, &[0; size_of::<layout::Queue>()]).expect("it was just allocated");
        let shared = queue.shared(memory);
        shared.features.store(1, Relaxed);
        shared.ring.store(queue.facts.address, Relaxed);
        shared.size.store(packets as u32, Relaxed);
        shared.id.store(id.0, Relaxed);
        let apertures = Apertures::default();
        shared.local_aperture.store((apertures.shared >> 32) as u32, Relaxed);
        shared.private_aperture.store((apertures.private >> 32) as u32, Relaxed);
        let doorbell = address + std::mem::offset_of!(layout::Queue, doorbell) as u64;
        shared.doorbell_handle.store(doorbell, Relaxed);
        shared.doorbell.0.kind.store(Signal::DOORBELL, Relaxed);
        shared.doorbell.0.queue.store(address, Relaxed);
        for index in 0..packets {
            queue.packet(memory, index).1.header.store(Packet::INVALID.into(), Relaxed);
        }
        Ok(queue)
    }

    /// Its facts, with its indices as they are now.
    pub fn describe(&self, memory: &Memory) -> gpu::Queue {
        let write_index = self.shared(memory).write_index.load(Relaxed);
        gpu::Queue { read_index: self.read_index, write_index, ..self.facts }
    }

    /// The addresses of its read index and its write index.
    pub fn index_addresses(&self) -> [u64; 2] {
        use std::mem::offset_of;
        [offset_of!(layout::Queue, read_index), offset_of!(layout::Queue, write_index)]
            .map(|offset| self.address + offset as u64)
    }

    fn shared<'m>(&self, memory: &'m Memory) -> &'m layout::Queue {
        memory.shared(self.address).expect("queues are in shared memory")
    }

    fn packet<'m>(&self, memory: &'m Memory, index: u64) -> (u64, &'m Packet) {
        let address = self.facts.address + index.wrapping_mul(PACKET_SIZE) % self.facts.size;
        (address, memory.shared(address).expect("rings are in shared memory"))
    }

    /// Takes up the next packet, if the queue is idle and has one. A dispatch gets the handle `id`.
    pub fn step(&mut self, memory: &Memory, arch: Arch, id: DispatchId) -> Result<Step, Refusal> {
        let (_, packet) = self.packet(memory, self.read_index);
        let [kind, _, format, _] = packet.header.load(Acquire).to_le_bytes();
        let step = match kind {
            _ if self.failed || self.running.is_some() => return Ok(Step::Nothing),
            Packet::INVALID => return Ok(Step::Nothing),
            Packet::KERNEL_DISPATCH => {
                let kernel = packet.kernel.load(Relaxed);
                self.dispatch(memory, arch, kernel, id).map(|running| {
                    self.running = Some(running);
                    Step::Started(kernel)
                })
            }
            _ => self.barrier(memory, kind, format),
        };
        self.failed = step.is_err();
        step.map_err(|cause| {
            (Status::INVALID_PACKET_FORMAT, format!("the simulated GPU refused a packet: {cause}"))
        })
    }

    fn barrier(&mut self, memory: &Memory, kind: u8, format: u8) -> Result<Step, String> {
        let (address, packet) = self.packet(memory, self.read_index);
        let barrier: &Barrier = memory.shared(address).expect("rings are in shared memory");
        let words = barrier.words.each_ref().map(|word| word.load(Relaxed));
        let value = |handle| signal(memory, handle).map(|signal| Some(signal?.value.load(SeqCst)));
        let values = || {
            words
                .into_iter()
                .filter_map(|handle| value(handle).transpose())
                .collect::<Result<Vec<_>, _>>()
        };
        let is_open = match kind {
            Packet::BARRIER_AND => values()?.iter().all(|&value| value == 0),
            Packet::BARRIER_OR => values()?.contains(&0),
            _ if (kind, format) == Packet::BARRIER_VALUE => {
                let [handle, operand, mask, condition, _] = words;
                value(handle)?.is_none_or(|value| {
                    Signal::holds(condition as u32, value & mask as i64, operand as i64)
                })
            }
            _ => return Err(format!("it does not implement packets of type {kind}")),
        };
        if !is_open {
            return Ok(Step::Waits);
        }
        let completion = packet.completion.load(Relaxed);
        signal(memory, completion)?;
        self.retire(memory, completion, now());
        Ok(Step::PassedBarrier)
    }

    fn dispatch(
        &self,
        memory: &Memory,
        arch: Arch,
        kernel: u64,
        id: DispatchId,
    ) -> Result<Running, String> {
        let (packet_address, packet) = self.packet(memory, self.read_index);
        let descriptor = Descriptor::read(memory, kernel)
            .ok_or_else(|| format!("there is no kernel at {kernel:#x}"))?;

        let [xy, z] = packet.workgroup.each_ref().map(|word| word.load(Relaxed));
        let workgroup = [xy as u16, (xy >> 16) as u16, z as u16];
        let grid = packet.grid.each_ref().map(|size| size.load(Relaxed));
        let items: u64 = workgroup.map(u64::from).iter().product();
        if items == 0 || grid.contains(&0) {
            return Err(format!("grid {grid:?} or workgroup {workgroup:?} is empty"));
        }
        let local_size = packet.local_size.load(Relaxed).max(descriptor.local_size);
        let private_size = packet.private_size.load(Relaxed).max(descriptor.private_size);
        for (wanted, most, what) in [
            (items, limits::WORKGROUP_SIZE, "work-items in a workgroup"),
            (local_size.into(), limits::LOCAL_MEMORY, "bytes of LDS"),
            (private_size.into(), limits::PRIVATE_MEMORY, "bytes of scratch memory in a lane"),
        ] {
            if wanted > most.into() {
                return Err(format!("it asks for {wanted} {what}, and the limit is {most}"));
            }
        }
        let completion = packet.completion.load(Relaxed);
        signal(memory, completion)?;
        let arguments = packet.arguments.load(Relaxed);
        let preloaded = descriptor.preload(memory, arguments);
        let preloaded =
            preloaded.ok_or_else(|| format!("there are no arguments at {arguments:#x}"))?;

        let header = packet.header.load(Relaxed);
        let fence = |shift: u32| match header >> shift & 3 {
            0 => gpu::FenceScope::None,
            1 => gpu::FenceScope::Agent,
            _ => gpu::FenceScope::System,
        };
        let dispatch = gpu::Dispatch {
            id,
            queue: self.facts.id,
            grid,
            workgroup,
            entry: descriptor.entry,
            packet: self.read_index,
            has_barrier: header >> 8 & 1 == 1,
            acquire: fence(9),
            release: fence(11),
        };
        let workgroups = workgroup_counts(&dispatch).into_iter().try_fold(1, u64::checked_mul);
        let workgroups = workgroups.ok_or_else(|| format!("grid {grid:?} is too large"))?;
        // HIP copies memory on its cooperative queue too, so a larger grid runs, without the unit.
        let fits = workgroups <= u64::from(MAX_RESIDENT_WAVES) / items.div_ceil(wave::LANES as u64);
        let is_cooperative =
            self.shared(memory).kind.load(Relaxed) & layout::Queue::COOPERATIVE != 0;
        let launch = Arc::new(Launch {
            arch,
            agent: self.facts.agent,
            dispatch,
            descriptor,
            local_size,
            private_size,
            queue_address: self.address,
            packet_address,
            packet_index: self.read_index,
            arguments,
            preloaded,
            global_sync: (is_cooperative && fits).then(|| self.global_sync.clone()),
        });
        Ok(Running {
            launch,
            completion,
            start_time: now(),
            workgroups,
            started: 0,
            finished: 0,
            clearance: Clearance::Unchecked,
        })
    }

    /// Counts a finished workgroup, and tells whether it was the last of its dispatch.
    pub fn finish_workgroup(&mut self, memory: &Memory) -> bool {
        let is_last = |running: &mut Running| {
            running.finished += 1;
            running.finished == running.workgroups
        };
        let finished = self.running.take_if(is_last);
        finished
            .map(|running| self.retire(memory, running.completion, running.start_time))
            .is_some()
    }

    /// Frees the packet's slot, which a kernel may read until then, and signals its completion.
    fn retire(&mut self, memory: &Memory, completion: u64, start_time: u64) {
        self.packet(memory, self.read_index).1.header.store(Packet::INVALID.into(), Relaxed);
        self.read_index += 1;
        self.shared(memory).read_index.store(self.read_index, Release);
        if let Some(signal) = memory.shared::<Signal>(completion) {
            signal.complete([start_time, now()]);
            memory.wake_waiters();
        }
    }
}
