//! What hardware and the trap handler would do to a queue's waves, which the simulator does not.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use gpu::{QueueId, Resume, WaveId};
use kfd::{Area, Family, SavedGroup, SavedWave, ScratchSlot, WaveOrigin};
use sim::raw::{RawDevice, RawWave};
use sim::saving::{self, SLOTS};

/// Each needs a slot for its scratch memory. Those that are left over lead nowhere.
pub const MOST_WAVES: u32 = SLOTS - 16;
/// SCC, EXECZ, VCCZ and VALID, which are the bits of STATUS that the simulator has.
const SIMULATED_STATUS: u32 = 1 | 3 << 9 | 1 << 16;

/// The registers of a wave that the simulator lacks.
struct Shadow {
    ttmps: [u32; 16],
    status: u32,
    xnack_mask: u64,
    /// The hardware's pc while the wave is halted, which may be where the debugger has parked it.
    halted_at: Option<u64>,
    slot: Option<u32>,
}

impl Shadow {
    fn of(saved: &SavedWave, slot: Option<u32>) -> Self {
        let &SavedWave { ttmps, status, xnack_mask, pc, .. } = saved;
        Self { ttmps, status, xnack_mask, halted_at: saved.is_halted().then_some(pc), slot }
    }
}

pub struct Waves {
    family: Family,
    shadows: BTreeMap<WaveId, Shadow>,
    /// Where slot 0 seems to be.
    pub scratch_base: u64,
    /// Of each slot. A queue runs one dispatch at a time, so it is the same for all.
    pub scratch_size: u64,
    /// Where the memory of each used slot really is.
    slots: BTreeMap<u32, Range<u64>>,
}

impl Waves {
    pub fn new(family: Family, scratch_base: u64) -> Self {
        Self {
            family,
            shadows: BTreeMap::new(),
            scratch_base,
            scratch_size: 0,
            slots: BTreeMap::new(),
        }
    }

    /// The real scratch memory from the place that `address` stands for to the end of its slot.
    pub fn scratch_at(&self, address: u64) -> Option<Range<u64>> {
        let offset = address - self.scratch_base;
        let real = self.slots.get(&u32::try_from(offset.checked_div(self.scratch_size)?).ok()?)?;
        Some(real.start + offset % self.scratch_size..real.end)
    }

    /// What a core needs to show each used slot where it seems to be.
    pub fn scratch_extents(&self, device: &RawDevice) -> impl Iterator<Item = gpu::Extent> {
        self.slots.iter().flat_map(|(&slot, real)| {
            let made_up = self.scratch_base + u64::from(slot) * self.scratch_size;
            device.extents(made_up, real.start..real.end.min(real.start + self.scratch_size))
        })
    }

    /// The real and the made-up address of a slot, where FLAT_SCRATCH is expected to hold it.
    fn flat_scratch(&self, slot: Option<u32>) -> Option<[u64; 2]> {
        let slot = slot.filter(|_| self.family == Family::Gfx940)?;
        Some([
            self.slots.get(&slot)?.start,
            self.scratch_base + u64::from(slot) * self.scratch_size,
        ])
    }

    pub fn save(
        &mut self,
        device: &RawDevice,
        queue: QueueId,
        ring_packets: u64,
    ) -> Vec<SavedGroup> {
        let mut live = BTreeSet::new();
        device.visit(queue, |group| live.extend(group.waves.iter().map(|wave| wave.facts().id)));
        for (_, gone) in self.shadows.extract_if(.., |id, _| !live.contains(id)) {
            gone.slot.map(|slot| self.slots.remove(&slot));
        }
        let mut free = Vec::from_iter(
            (0..MOST_WAVES).filter(|slot| !self.slots.contains_key(slot)).take(live.len()),
        );
        let mut groups = Vec::new();
        device.visit(queue, |group| {
            let packet = (group.packet % ring_packets) as u32;
            let waves = group.waves.into_iter().map(|wave| self.save_wave(wave, packet, &mut free));
            groups.push(SavedGroup {
                waves: waves.collect(),
                lds: group.lds.to_vec(),
                is_lds_cut: false,
            });
        });
        groups
    }

    fn save_wave(
        &mut self,
        mut wave: RawWave,
        packet: u32,
        free_slots: &mut Vec<u32>,
    ) -> SavedWave {
        let (facts, stop) = (wave.facts(), wave.stop_reasons());
        let state = wave.state();
        let shadow = self.shadows.remove(&facts.id).unwrap_or_else(|| {
            let (workgroup, number) =
                facts.workgroup.zip(facts.number_in_workgroup).unwrap_or_default();
            let mut launched = SavedWave::default();
            launched.set_origin(self.family, WaveOrigin { packet, workgroup, number });
            self.scratch_size = (state.scratch.end - state.scratch.start).min(ScratchSlot::LARGEST);
            let slot = (self.scratch_size > 0).then(|| free_slots.pop().unwrap_or(MOST_WAVES));
            self.slots.extend(
                slot.filter(|&slot| slot < MOST_WAVES).map(|slot| (slot, state.scratch.clone())),
            );
            Shadow::of(&launched, slot)
        });
        let mut saved = SavedWave {
            pc: shadow.halted_at.unwrap_or(state.pc),
            flat_scratch: match self.flat_scratch(shadow.slot) {
                Some([real, made_up]) if state.flat_scratch() == real => made_up,
                _ => state.flat_scratch(),
            },
            xnack_mask: shadow.xnack_mask,
            status: shadow.status & !SIMULATED_STATUS | state.status(),
            ttmps: shadow.ttmps,
            ..saving::save_registers(state, shadow.slot)
        };
        if let (Some(reasons), None) = (stop, shadow.halted_at) {
            saved.enter_trap_handler(self.family, reasons);
            state.trap_status = saved.trap_status;
        }
        self.shadows.insert(facts.id, Shadow::of(&saved, shadow.slot));
        saved
    }

    /// Reads back what the `written` parts of the area that they were last saved to touch.
    pub fn restore(
        &mut self,
        device: &RawDevice,
        queue: QueueId,
        area: &Area,
        mut written: Vec<Range<usize>>,
    ) {
        // With each end raised to the furthest so far, one range tells for all before it.
        written.sort_unstable_by_key(|part| part.start);
        (1..written.len())
            .for_each(|at| written[at].end = written[at].end.max(written[at - 1].end));
        let touches = |part: &Range<usize>| {
            let before_end = &written[..written.partition_point(|it| it.start < part.end)];
            before_end.last().is_some_and(|it| part.start < it.end)
        };
        let mut records = area.records.iter();
        device.visit(queue, |group| {
            for (wave, record) in group.waves.into_iter().zip(&mut records) {
                if let Some(lds) = record.lds.clone().filter(touches) {
                    group.lds.iter_mut().zip(&area.bytes[lds]).for_each(|(to, from)| *to = *from);
                }
                if let Some(saved) =
                    touches(&record.registers).then(|| record.wave(&area.bytes)).flatten()
                {
                    self.restore_wave(wave, &saved);
                }
            }
        });
    }

    fn restore_wave(&mut self, mut wave: RawWave, saved: &SavedWave) {
        let id = wave.facts().id;
        let slot = self.shadows.get(&id).and_then(|shadow| shadow.slot);
        self.shadows.insert(id, Shadow::of(saved, slot));
        let motion = if saved.is_stepping() { Resume::SingleStep } else { Resume::Continue };
        wave.set_motion((!saved.is_halted()).then_some(motion));

        let state = wave.state();
        saving::restore_registers(state, self.family, saved);
        state.set_flat_scratch(match self.flat_scratch(slot) {
            Some([real, made_up]) if saved.flat_scratch == made_up => real,
            _ => saved.flat_scratch,
        });
    }
}
