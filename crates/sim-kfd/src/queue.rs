//! A queue, and the memory through which a debugger reaches its waves while it is suspended.
//!
//! That memory is made up here, at addresses that no program uses: the context-save area, and
//! above it the waves' scratch memory in the even slots that hardware would have put it in.

use std::ops::Range;

use gpu::{Extent, QueueId};
use kfd::abi::{self, QueueEntry, exception_bit};
use kfd::{Area, Family};
use sim::raw::RawDevice;
use sim::saving::{self, MADE_UP_MEMORY};

use crate::target::Transfer;
use crate::waves::Waves;

/// How many made-up addresses each queue has.
const SPAN: u64 = 1 << 35;
/// As many as there can be queues.
const SPANS: u64 = 1 << 10;
/// More than all resident waves need.
const AREA_SIZE: u32 = 1 << 30;
/// The library takes 32 bytes for each instruction that is being stepped out of line.
const DEBUGGER_SIZE: usize = 128 << 10;
const DEBUGGER_MEMORY: Range<usize> = Area::DEBUGGER_OFFSET..Area::DEBUGGER_OFFSET + DEBUGGER_SIZE;

pub struct Queue {
    pub entry: QueueEntry,
    family: Family,
    waves: Waves,
    area: Area,
    /// Whether the simulator holds it.
    is_frozen: bool,
    /// While it is suspended, the parts of `area` that the debugger has written since the save.
    written: Option<Vec<Range<usize>>>,
}

impl Queue {
    /// `None` if it has just been destroyed.
    pub fn new(
        device: &RawDevice,
        facts: &gpu::Queue,
        is_taken: impl Fn(u64) -> bool,
    ) -> Option<Self> {
        let indices = device.indices(facts.id)?;
        let architecture = device.architecture(facts.agent).ok()?;
        let family = Family::of(Family::target_version(architecture.name())?)?;
        // Spans are used in turn, since the library may still know a queue that is gone.
        let spans = (facts.id.0..).map(|number| MADE_UP_MEMORY + number % SPANS * SPAN);
        let base = spans.take(SPANS as usize).find(|&base| !is_taken(base))?;
        let entry = QueueEntry {
            exception_status: exception_bit(abi::EC_QUEUE_NEW),
            ctx_save_restore_address: base,
            ctx_save_restore_area_size: AREA_SIZE,
            ..saving::queue_entry(facts, indices)
        };
        let waves = Waves::new(family, base + u64::from(AREA_SIZE));
        let area = kfd::write_area(family, &[], DEBUGGER_SIZE);
        Some(Self { entry, family, waves, area, is_frozen: false, written: None })
    }

    fn id(&self) -> QueueId {
        QueueId(self.entry.queue_id.into())
    }

    pub fn freeze(&mut self, device: &RawDevice) {
        self.is_frozen = self.is_frozen || device.set_suspended(self.id(), true);
    }

    /// Holds it for the debugger, which is about to suspend it, so that what that finds does not
    /// depend on its speed. On hardware, many waves stop at once. Here they would stop one by one,
    /// with all of them saved each time, unless they get to catch up first.
    pub fn hold_at_stop(&mut self, device: &RawDevice) {
        const MANY_WORKGROUPS: usize = 64;
        if !self.is_frozen {
            device.run_once_if_over(self.id(), MANY_WORKGROUPS);
        }
        self.freeze(device);
    }

    /// Writes the waves of a frozen queue to its area, unless they are there.
    pub fn save(&mut self, device: &mut RawDevice) {
        if self.written.is_some() {
            return;
        }
        let ring_packets = u64::from(self.entry.ring_size / 64);
        let groups = self.waves.save(device, self.id(), ring_packets);
        let old =
            std::mem::replace(&mut self.area, kfd::write_area(self.family, &groups, DEBUGGER_SIZE));
        self.area.bytes[DEBUGGER_MEMORY].copy_from_slice(&old.bytes[DEBUGGER_MEMORY]);
        self.written = Some(Vec::new());

        // The runtime describes the scratch memory in the queue's own structure.
        let (base, size) = (self.waves.scratch_base, self.waves.scratch_size);
        for (address, bytes) in saving::scratch_fields(&self.entry, base, size) {
            Transfer::Write(&bytes).with_device(device, address, usize::MAX);
        }
    }

    /// Lets it go on, with what the debugger has changed.
    pub fn resume(&mut self, device: &RawDevice) {
        if let Some(written) = self.written.take().filter(|written| !written.is_empty()) {
            self.waves.restore(device, self.id(), &self.area, written);
        }
        if std::mem::take(&mut self.is_frozen) {
            device.set_suspended(self.id(), false);
        }
    }

    /// What a core needs of the memory that it owns.
    pub fn extents(&self, device: &RawDevice) -> impl Iterator<Item = Extent> {
        let base = self.entry.ctx_save_restore_address;
        let area = Extent::of_memory(base..base + self.area.bytes.len() as u64);
        std::iter::once(area).chain(self.waves.scratch_extents(device))
    }

    pub fn owns(&self, address: u64) -> bool {
        address.wrapping_sub(self.entry.ctx_save_restore_address) < SPAN
    }

    /// Transfers the bytes at an address that it owns, and tells how many there were.
    pub fn transfer(
        &mut self,
        device: &mut RawDevice,
        address: u64,
        mut transfer: Transfer,
    ) -> Option<usize> {
        if address >= self.waves.scratch_base {
            let real = self.waves.scratch_at(address)?;
            return transfer.with_device(device, real.start, (real.end - real.start) as usize);
        }
        let (id, base) = (self.id(), self.entry.ctx_save_restore_address);
        let start = (address - base) as usize;
        let part = start..self.area.bytes.len().min(start.saturating_add(transfer.size()));
        let saved = self.area.bytes.get_mut(part.clone()).filter(|saved| !saved.is_empty())?;
        match transfer {
            Transfer::Read(buffer) => buffer[..saved.len()].copy_from_slice(saved),
            Transfer::Write(bytes) => {
                saved.copy_from_slice(&bytes[..saved.len()]);
                if start < DEBUGGER_MEMORY.end {
                    let buffer =
                        base + DEBUGGER_MEMORY.start as u64..base + DEBUGGER_MEMORY.end as u64;
                    device.write_instructions(id, buffer, address, saved);
                } else if let Some(written) = &mut self.written {
                    written.push(part.clone());
                }
            }
        }
        Some(part.len())
    }
}
