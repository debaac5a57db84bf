//! Lays a machine out for a core file, as the driver and the runtime would have it.
//!
//! Each queue gets context-save areas, and a copy of its waves' scratch memory in even slots. One
//! chip has slots for only half of the waves that can be resident, so a GPU may seem to have several.

use std::sync::atomic::Ordering::Relaxed;

use gpu::{Agent, Dump, Extent, Filling, QueueId};
use hsa_wire::layout::PAGE;
use kfd::abi::{DeviceEntry, QueueEntry};
use kfd::{CoreNote, Family, SavedGroup, ScratchSlot, WaveOrigin};

use crate::machine::Machine;
use crate::queue::Queue;
use crate::saving::{self, MADE_UP_MEMORY, SLOTS};
use crate::workgroup::{Control, Workgroup};

/// The workgroups of one queue on one chip.
type Chip<'a> = Vec<&'a Workgroup>;

struct Layout<'a> {
    machine: &'a Machine,
    family: Family,
    /// The first made-up address that is free.
    next: u64,
    areas: Vec<Extent>,
    scratch: Vec<Extent>,
}

/// `None` for an architecture whose layout is not known.
pub fn dump(machine: &Machine, agents: &[Agent], imprecise: &[u32]) -> Option<Dump> {
    let family = Family::of(Family::target_version(machine.arch.name())?)?;
    let mut spread: Vec<_> = machine.queues.keys().map(|&id| chips(machine, id)).collect();
    let most_chips = spread.iter().map(Vec::len).max().unwrap_or(1);
    spread.iter_mut().for_each(|chips| chips.resize(most_chips, Vec::new()));

    let (areas, scratch) = Default::default();
    let mut layout = Layout { machine, family, next: MADE_UP_MEMORY, areas, scratch };
    let device = |agent: &Agent| DeviceEntry {
        num_xcc: most_chips as u32,
        ..saving::device_entry(agent, !imprecise.contains(&(agent.driver_id as u32)))
    };
    let queues = machine.queues.values().zip(&spread);
    let note = CoreNote {
        version: saving::DRIVER_VERSION,
        runtime: saving::runtime_entry(machine.memory.notice().debug_list.load(Relaxed)),
        devices: agents.iter().map(device).collect(),
        queues: queues.map(|(queue, chips)| layout.add_queue(queue, chips)).collect(),
    };
    let mut memory = layout.areas;
    memory.extend(layout.scratch.into_iter().chain(machine.memory.map()));
    Some(Dump { note: note.bytes(), memory })
}

fn chips(machine: &Machine, queue: QueueId) -> Vec<Chip<'_>> {
    let (mut chips, mut chip, mut waves) = (Vec::new(), Chip::new(), 0);
    let is_its = |group: &&Workgroup| group.admission.launch.dispatch.queue == queue;
    for group in machine.scheduler.groups().filter(is_its) {
        let count = group.live_waves().count() as u32;
        if waves + count > SLOTS {
            chips.push(std::mem::take(&mut chip));
            waves = 0;
        }
        chip.push(group);
        waves += count;
    }
    chips.push(chip);
    chips
}

impl Layout<'_> {
    fn reserve(&mut self, size: u64) -> u64 {
        let start = self.next;
        self.next += size;
        start
    }

    fn add_queue(&mut self, queue: &Queue, chips: &[Chip]) -> QueueEntry {
        let slot_size = queue.running.as_ref().map_or(0, |it| it.launch.scratch_size());
        let slot_size = slot_size.min(ScratchSlot::LARGEST);
        let mut entry = saving::queue_entry(&queue.facts, queue.index_addresses());
        for (address, bytes) in saving::scratch_fields(&entry, self.next, slot_size) {
            self.machine.memory.store(address, &bytes).expect("a queue's memory is allocated");
        }
        let areas: Vec<_> = chips.iter().map(|it| self.save_chip(queue, it, slot_size)).collect();
        let size = (areas.iter().map(Vec::len).max().unwrap_or(0) as u64).next_multiple_of(PAGE);
        (entry.ctx_save_restore_address, entry.ctx_save_restore_area_size) =
            (self.next, size as u32);
        for mut bytes in areas {
            bytes.resize(size as usize, 0);
            let start = self.reserve(size);
            let addresses = start..start + size;
            self.areas.push(Extent { addresses, filling: Filling::Bytes(bytes) });
        }
        entry
    }

    /// Gives the waves their slots, and returns their context-save area.
    fn save_chip(&mut self, queue: &Queue, chip: &Chip, slot_size: u64) -> Vec<u8> {
        let (base, mut slots) = (self.reserve(u64::from(SLOTS) * slot_size), 0..);
        let mut groups = Vec::new();
        for group in chip {
            let address = group.admission.launch.packet_address;
            let packet = ((address - queue.facts.address) / crate::queue::PACKET_SIZE) as u32;
            let mut waves = Vec::new();
            for (wave, slot) in group.live_waves().zip(&mut slots) {
                let mut saved =
                    saving::save_registers(&wave.state, (slot_size > 0).then_some(slot));
                let (real, made_up) =
                    (wave.state.scratch.start, base + u64::from(slot) * slot_size);
                self.scratch.extend(self.machine.memory.extents(made_up, real..real + slot_size));
                // There the hardware sets the register, and AMD's library insists on its value.
                if self.family == Family::Gfx940 && slot_size > 0 && saved.flat_scratch == real {
                    saved.flat_scratch = made_up;
                }
                let place = wave.facts.workgroup.zip(wave.facts.number_in_workgroup);
                let (workgroup, number) = place.unwrap_or_default();
                saved.set_origin(self.family, WaveOrigin { packet, workgroup, number });
                if let Control::Stopped { cause, .. } = &wave.control {
                    saved.enter_trap_handler(self.family, cause.reasons());
                }
                waves.push(saved);
            }
            groups.push(SavedGroup { waves, lds: group.lds.clone(), is_lds_cut: false });
        }
        kfd::write_area(self.family, &groups, 0).bytes
    }
}
