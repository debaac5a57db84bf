//! Reads each queue: its own structure, the waves in its context-save areas, and their packets.

use std::collections::HashSet;
use std::ops::Range;
use std::rc::Rc;

use gpu::{Dispatch, DispatchId, FenceScope, QueueId, WaveId};
use kfd::abi::{self, AreaHeader, QueueEntry, Structure};
use kfd::{CoreNote, SavedGroup, SavedWave, ScratchSlot, WaveOrigin};
use wave::Apertures;

use crate::{CoreDevice, Gpu, MOST_GPUS, Wave};

const PACKET_SIZE: u64 = 64;
/// Where a kernel's descriptor has the distance to its first instruction.
const ENTRY_FIELD: u64 = 16;
/// How many bytes of saved waves are read in all. Eight of the largest GPUs need under half.
const MOST_SAVED: usize = 4 << 30;
const MOST_WAVES: usize = 1 << 18;

/// What is left of those two limits.
struct Room {
    bytes: usize,
    waves: usize,
}

/// One chip's part of a queue.
struct Part<'a> {
    gpu: Gpu,
    queue: QueueId,
    entry: &'a QueueEntry,
    chip: u32,
    /// Whether a launch tells a wave where it belongs.
    has_origins: bool,
}

/// What was left out of a queue's waves.
#[derive(Default)]
struct Losses {
    cut_off: usize,
    damaged: usize,
    without_lds: usize,
    without_place: usize,
    without_scratch: usize,
}

impl CoreDevice {
    pub(crate) fn read_queues(&mut self, note: &CoreNote) {
        let is_for_kernels =
            |it: &&QueueEntry| it.queue_type == abi::KFD_IOC_QUEUE_TYPE_COMPUTE_AQL;
        let mut room = Room { bytes: MOST_SAVED, waves: MOST_WAVES };
        for (number, entry) in (1..).zip(note.queues.iter().filter(is_for_kernels)) {
            let gpu = self.gpus.iter().find(|gpu| gpu.entry.gpu_id == entry.gpu_id).copied();
            let Some(gpu) = gpu.filter(|it| (1..=MOST_GPUS as u32).contains(&it.entry.num_xcc))
            else {
                if gpu.is_some() || note.devices.iter().all(|it| it.gpu_id != entry.gpu_id) {
                    self.report_damage(format!(
                        "The waves of GPU queue {number} are missing: its GPU's entry in the core \
                         is damaged."
                    ));
                }
                continue;
            };
            let queue = QueueId(number);
            match self.queue(queue, gpu, entry) {
                Some(facts) => self.queues.push(facts),
                None => self.report_damage(format!("GPU queue {number} is not in the core.")),
            }
            let has_origins = note.runtime.ttmp_setup != 0
                || gpu.entry.debug_prop & abi::HSA_DBG_DISPATCH_INFO_ALWAYS_VALID != 0;
            let mut losses = Losses::default();
            let parts =
                (0..gpu.entry.num_xcc).map(|chip| Part { gpu, queue, entry, chip, has_origins });
            let failures = parts.filter_map(|it| self.read_part(&it, &mut room, &mut losses).err());
            if let Some(cause) = failures.reduce(|first, _| first) {
                self.report_damage(format!(
                    "Waves of GPU queue {number} may be missing: in its context-save area, {cause}."
                ));
            }
            self.report_losses(queue, &losses);
        }
    }

    fn report_losses(&mut self, queue: QueueId, losses: &Losses) {
        for (count, what) in [
            (losses.cut_off, "the registers"),
            (losses.damaged, "intact registers"),
            (losses.without_lds, "the local memory"),
            (losses.without_place, "the dispatch"),
            (losses.without_scratch, "the place of the private memory"),
        ] {
            if count > 0 {
                let waves = if count == 1 { "wave" } else { "waves" };
                let text =
                    format!("The core lacks {what} of {count} {waves} of GPU queue {}.", queue.0);
                self.report_damage(text);
            }
        }
    }

    fn queue(&self, id: QueueId, gpu: Gpu, entry: &QueueEntry) -> Option<gpu::Queue> {
        Some(gpu::Queue {
            id,
            agent: gpu.id,
            address: entry.ring_base_address,
            size: entry.ring_size.into(),
            driver_id: entry.queue_id.into(),
            read_index: self.memory.word(entry.read_pointer_address, 0)?,
            write_index: self.memory.word(entry.write_pointer_address, 0)?,
        })
    }

    fn read_part(
        &mut self,
        part: &Part,
        room: &mut Room,
        losses: &mut Losses,
    ) -> Result<(), &'static str> {
        const TOO_LARGE: &str = "the state of the core's waves passes the limit of 4 GiB";
        const TOO_MANY: &str = "the core's waves pass the limit of 262144";
        let area_size = part.entry.ctx_save_restore_area_size;
        let offset = u64::from(part.chip) * u64::from(area_size);
        let address = part.entry.ctx_save_restore_address.wrapping_add(offset);
        let header = self.memory.bytes::<{ size_of::<AreaHeader>() }>(address);
        let header = AreaHeader::read(&header.ok_or("even the header is not in the core")?);
        let stack_end = header.control_stack_offset.checked_add(header.control_stack_size);
        let waves_start = header.wave_state_offset.checked_sub(header.wave_state_size);
        if stack_end.is_none() || stack_end != waves_start || header.wave_state_offset > area_size {
            return Err("the header is damaged");
        }
        if header.control_stack_size == 0 && header.wave_state_size == 0 {
            return Ok(());
        }
        room.bytes = room.bytes.checked_sub(header.wave_state_offset as usize).ok_or(TOO_LARGE)?;
        let area = self.memory.read_up_to(address, header.wave_state_offset as usize);
        let contents = kfd::read_area(part.gpu.family, &area)?;
        if contents.groups.is_empty() && contents.missing_waves == 0 && header.wave_state_size > 0 {
            return Err("the header is damaged");
        }
        losses.cut_off += contents.missing_waves;
        let mut slots = HashSet::new();
        let all = contents.groups.iter().flat_map(|group| &group.waves);
        let mut used = all.filter_map(|wave| wave.scratch);
        let slots_differ = used.all(|slot| slots.insert((slot.engine, slot.number)));
        for group in contents.groups {
            room.waves = room.waves.checked_sub(group.waves.len()).ok_or(TOO_MANY)?;
            self.add_group(part, group, slots_differ, losses);
        }
        Ok(())
    }

    fn add_group(
        &mut self,
        part: &Part,
        mut group: SavedGroup,
        has_slots: bool,
        losses: &mut Losses,
    ) {
        let (family, lds) = (part.gpu.family, Rc::<[u8]>::from(group.lds));
        if !part.has_origins {
            group.waves.iter_mut().for_each(|wave| wave.forget_origin(family));
        }
        let origins: Vec<_> = group.waves.iter().map(|wave| wave.origin(family)).collect();
        let dispatch = self.place_group(part, &origins);
        if dispatch.is_none() && origins.iter().any(Option::is_some) {
            losses.without_place += origins.len();
        }
        for (saved, origin) in group.waves.iter().zip(origins) {
            if !saved.program_counter(family).is_multiple_of(4) {
                losses.damaged += 1;
                continue;
            }
            let state = wave::Wave::new(saved.sgprs.len(), saved.vgprs.len());
            let mut state = state.with_agprs(saved.agprs.len());
            sim::saving::restore_registers(&mut state, family, saved);
            match self.scratch(part, saved).filter(|_| has_slots) {
                Some(scratch) => state.scratch = scratch,
                None => losses.without_scratch += usize::from(saved.scratch.is_some()),
            }
            losses.without_lds += usize::from(group.is_lds_cut);
            let origin = origin.filter(|_| dispatch.is_some());
            let entry = &part.gpu.entry;
            self.waves.push(Wave {
                facts: gpu::Wave {
                    id: WaveId(self.waves.len() as u64 + 1),
                    agent: part.gpu.id,
                    queue: part.queue,
                    dispatch,
                    workgroup: origin.map(|it| it.workgroup),
                    number_in_workgroup: origin.map(|it| it.number),
                    lanes: kfd::LANES as u32,
                },
                state,
                status: saved.own_status(family),
                reasons: saved.stop_reasons(family).unwrap_or_default(),
                lds: lds.clone(),
                apertures: Apertures { shared: entry.lds_base, private: entry.scratch_base },
            });
        }
    }

    /// The dispatch of a workgroup, if its waves agree on a place that it has.
    fn place_group(&mut self, part: &Part, origins: &[Option<WaveOrigin>]) -> Option<DispatchId> {
        let WaveOrigin { packet, workgroup, .. } = (*origins.first()?)?;
        let dispatch = self.dispatch(part.queue, packet)?;
        let items: u64 = dispatch.workgroup.map(u64::from).iter().product();
        let mut numbers = HashSet::new();
        let agrees = |it: WaveOrigin| {
            (it.packet, it.workgroup) == (packet, workgroup)
                && u64::from(it.number) * (kfd::LANES as u64) < items
        };
        let is_in_grid = |axis: usize| {
            u64::from(workgroup[axis]) * u64::from(dispatch.workgroup[axis])
                < dispatch.grid[axis].into()
        };
        let mut all = origins.iter();
        if !(0..3).all(is_in_grid)
            || !all.all(|origin| origin.is_some_and(|it| agrees(it) && numbers.insert(it.number)))
        {
            return None;
        }
        let id = dispatch.id;
        if id.0 > self.dispatches.len() as u64 {
            self.dispatches.push(dispatch);
        }
        Some(id)
    }

    /// The dispatch whose packet is in this slot of a ring. A new one has the next handle.
    fn dispatch(&self, queue: QueueId, slot: u32) -> Option<Dispatch> {
        let ring = self.queues.last().filter(|it| it.id == queue)?;
        let slots = Some(ring.size / PACKET_SIZE).filter(|&slots| u64::from(slot) < slots)?;
        let ahead = (u64::from(slot) + slots - ring.read_index % slots) % slots;
        let packet = ring.read_index.checked_add(ahead).filter(|&it| it < ring.write_index)?;
        let mut own = self.dispatches.iter().rev().take_while(|it| it.queue == queue);
        if let Some(known) = own.find(|it| it.packet == packet) {
            return Some(known.clone());
        }
        let address = ring.address.wrapping_add(u64::from(slot) * PACKET_SIZE);
        let bytes = self.memory.bytes::<{ PACKET_SIZE as usize }>(address)?;
        let short = |index: usize| u16::from_le_bytes(bytes.as_chunks().0[index]);
        let descriptor = u64::from_le_bytes(bytes.as_chunks().0[4]);
        let scopes = [FenceScope::None, FenceScope::Agent, FenceScope::System, FenceScope::System];
        let fence = |shift: u32| scopes[usize::from(short(0) >> shift & 3)];
        Some(Dispatch {
            id: DispatchId(self.dispatches.len() as u64 + 1),
            queue,
            grid: [3, 4, 5].map(|index| u32::from_le_bytes(bytes.as_chunks().0[index])),
            workgroup: [2, 3, 4].map(short),
            entry: descriptor.wrapping_add(self.memory.word(descriptor, ENTRY_FIELD)?),
            packet,
            has_barrier: short(0) >> 8 & 1 == 1,
            acquire: fence(9),
            release: fence(11),
        })
    }

    /// The addresses of a wave's scratch memory, which the queue's own structure describes.
    fn scratch(&self, part: &Part, wave: &SavedWave) -> Option<Range<u64>> {
        let field = |offset| self.memory.word(part.entry.read_pointer_address, offset);
        let ring_size = field(ScratchSlot::RING_SIZE_FIELD)? as u32;
        let (base, chip_size) =
            (field(ScratchSlot::BACKING_FIELD)?, field(ScratchSlot::BACKING_FIELD + 8)?);
        let gpu = &part.gpu.entry;
        let engines = gpu.array_count.checked_div(gpu.simd_arrays_per_engine)?;
        let slot = wave.scratch.filter(|slot| slot.engine < engines)?;
        // Hardware itself goes wrong if the slots cannot be shared out evenly.
        if !(ring_size & 0xfff).is_multiple_of(engines) {
            return None;
        }
        let (offset, size) = slot.extent(ring_size, engines)?;
        let start =
            base.checked_add(chip_size.checked_mul(part.chip.into())?)?.checked_add(offset)?;
        Some(start..start.checked_add(size)?)
    }
}
