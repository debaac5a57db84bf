//! The GPUs in a core file, as a [`gpu::Device`] that can only be read. It needs nothing from AMD.
//!
//! The core's note leads to the runtime's list of `code` objects and to the `queues`, whose
//! context-save areas hold the waves. None of it is trusted: what is cut off or makes no sense is
//! left out, with a warning.
#![forbid(unsafe_code)]

mod code;
mod device;
mod queues;

use std::collections::VecDeque;
use std::os::fd::OwnedFd;
use std::rc::Rc;

use gpu::{Agent, AgentId, CodeObject, Error, EventKind, Host, Result, StopReasons};
use isa::Arch;
use kfd::abi::{self, DeviceEntry};
use kfd::{CoreNote, Family};
use rustix::event::EventfdFlags;
use wave::Apertures;

/// No process has more GPUs, or a GPU more chips.
const MOST_GPUS: usize = 256;
const MOST_QUEUES: usize = 4096;

/// The GPUs of the process that a core came from.
pub struct CoreDevice {
    memory: Memory,
    notifier: OwnedFd,
    events: VecDeque<EventKind>,
    unknown_architecture: Option<String>,
    is_damaged: bool,
    code_objects: Vec<CodeObject>,
    /// In these three lists, a handle is one more than the index.
    gpus: Vec<Gpu>,
    dispatches: Vec<gpu::Dispatch>,
    waves: Vec<Wave>,
    /// Those whose own structure is in the core.
    queues: Vec<gpu::Queue>,
}

#[derive(Clone, Copy)]
struct Gpu {
    id: AgentId,
    entry: DeviceEntry,
    family: Family,
    arch: Arch,
}

struct Wave {
    facts: gpu::Wave,
    state: wave::Wave,
    /// It has bits that `state` lacks.
    status: u32,
    reasons: StopReasons,
    lds: Rc<[u8]>,
    apertures: Apertures,
}

/// The memory in the core.
struct Memory(Rc<dyn Host>);

impl Memory {
    /// Fills as much of `buffer` as it can, and tells how much that is.
    fn read_some(&self, address: u64, buffer: &mut [u8]) -> usize {
        let (mut done, mut size) = (0, buffer.len());
        while size > 0 {
            match self.0.read_memory(address.wrapping_add(done as u64), &mut buffer[done..][..size])
            {
                true => done += size,
                false => size /= 2,
            }
            size = size.min(buffer.len() - done);
        }
        done
    }

    /// The same for a `size` that may be a lie, and so is not allocated at once.
    fn read_up_to(&self, address: u64, size: usize) -> Vec<u8> {
        const PIECE: usize = 1 << 20;
        let mut bytes = Vec::new();
        for start in (0..size).step_by(PIECE) {
            let mut piece = vec![0; PIECE.min(size - start)];
            let count = self.read_some(address.wrapping_add(start as u64), &mut piece);
            bytes.extend_from_slice(&piece[..count]);
            if count < piece.len() {
                break;
            }
        }
        bytes
    }

    fn bytes<const N: usize>(&self, address: u64) -> Option<[u8; N]> {
        let mut bytes = [0; N];
        self.0.read_memory(address, &mut bytes).then_some(bytes)
    }

    /// The eight bytes that are `offset` past `address`.
    fn word(&self, address: u64, offset: u64) -> Option<u64> {
        self.bytes(address.wrapping_add(offset)).map(u64::from_le_bytes)
    }
}

impl Gpu {
    fn known(id: AgentId, entry: DeviceEntry) -> Option<Self> {
        let family = Family::of(entry.gfx_target_version)?;
        let nearest = if family == Family::Gfx940 { Arch::Gfx942 } else { Arch::Gfx900 };
        let arch = Arch::from_name(&Family::architecture(entry.gfx_target_version));
        Some(Self { id, entry, family, arch: arch.unwrap_or(nearest) })
    }

    fn describe(&self) -> Agent {
        let DeviceEntry { vendor_id, device_id, location_id: slot, simd_count, .. } = self.entry;
        let architecture = Family::architecture(self.entry.gfx_target_version);
        Agent {
            id: self.id,
            name: match device_id {
                0 => format!("Simulated {architecture}"),
                _ => format!("PCI device {vendor_id:04x}:{device_id:04x}"),
            },
            architecture,
            driver_id: self.entry.gpu_id.into(),
            cores: simd_count,
            wave_slots: simd_count.saturating_mul(self.entry.max_waves_per_simd),
            location: (slot != 0)
                .then(|| format!("{:02x}:{:02x}.{}", slot >> 8, slot >> 3 & 31, slot & 7)),
        }
    }
}

impl CoreDevice {
    /// The GPUs that `note` describes, with their state in the memory of `core`.
    pub fn open(core: Rc<dyn Host>, note: &[u8]) -> Result<Self> {
        let refuse = |cause| Error::Other(format!("its note \"AMDGPU\" cannot be read: {cause}"));
        let note = CoreNote::parse(note).map_err(refuse)?;
        if note.devices.len() > MOST_GPUS || note.queues.len() > MOST_QUEUES {
            return Err(refuse(format!("it has over {MOST_GPUS} GPUs or {MOST_QUEUES} queues")));
        }
        if note.runtime.runtime_state != abi::DEBUG_RUNTIME_STATE_ENABLED {
            return Err(Error::Other("the GPU's runtime was not up for debugging".into()));
        }
        let notifier = rustix::event::eventfd(0, EventfdFlags::CLOEXEC);
        let mut device = Self {
            memory: Memory(core),
            notifier: notifier.map_err(|cause| Error::Other(cause.to_string()))?,
            events: [EventKind::RuntimeLoaded, EventKind::CodeObjectsChanged].into(),
            unknown_architecture: None,
            is_damaged: false,
            code_objects: Vec::new(),
            gpus: Vec::new(),
            dispatches: Vec::new(),
            waves: Vec::new(),
            queues: Vec::new(),
        };
        for entry in &note.devices {
            match Gpu::known(AgentId(device.gpus.len() as u64 + 1), *entry) {
                Some(gpu) => device.gpus.push(gpu),
                // A GPU that the program did not use, such as a desktop's own, is no loss.
                None if note.queues.iter().all(|queue| queue.gpu_id != entry.gpu_id) => {}
                None => {
                    device.unknown_architecture =
                        Some(Family::architecture(entry.gfx_target_version));
                }
            }
        }
        device.read_code_objects(note.runtime.r_debug);
        device.read_queues(&note);
        let stops = device.waves.iter().map(|it| (it.facts.id, it.reasons));
        device.events.extend(stops.map(|(wave, reasons)| EventKind::WaveStopped { wave, reasons }));
        Ok(device)
    }

    /// The architecture of a GPU with queues that was left out because its layout is not known.
    pub fn unknown_architecture(&self) -> Option<&str> {
        self.unknown_architecture.as_deref()
    }

    /// Whether something was left out because it is cut off or makes no sense.
    pub fn is_damaged(&self) -> bool {
        self.is_damaged
    }

    /// Adds a warning to its events.
    pub fn warn(&mut self, text: String) {
        self.events.push_back(EventKind::Warning(text));
    }

    fn report_damage(&mut self, text: String) {
        self.is_damaged = true;
        self.warn(text);
    }
}
