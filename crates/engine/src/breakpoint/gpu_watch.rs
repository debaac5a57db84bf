//! The GPU's part in watchpoints: its address-watch registers, and the lanes that set one off.

use std::ops::Range;

use gpu::{MemoryView, WaveId};
use isa::{Encoding, Form, Operand, Part, Segment};
use symbols::register::{EXEC, FIRST_VGPR, VCC, sgpr};
use symbols::{AddressSpace, ThreadView};

use super::{BreakpointKind, Trigger, Watch};
use crate::error::{bail, error};
use crate::{Engine, Notice, Result, StackFrame, ThreadId, lanes_in};

/// The size of every instruction that writes to global memory by lanes' own addresses.
const STORE_SIZE: u64 = 8;

/// A wave's write to memory that one of the GPU's watchpoints covers.
#[derive(Clone, Debug)]
pub(crate) struct Write {
    /// What those watchpoints cover.
    covered: Vec<Range<u64>>,
    /// What each lane wrote, if that is known.
    lanes: Option<Vec<(u32, Range<u64>)>>,
}

fn overlap(a: &Range<u64>, b: &Range<u64>) -> bool {
    a.start < b.end && b.start < a.end
}

impl Watch {
    fn depends_on(&self, range: &Range<u64>) -> bool {
        self.memory.iter().any(|own| overlap(own, range))
    }
}

/// The DWARF number of a gfx9 register.
fn dwarf_number(operand: Operand, word: u8) -> Option<u16> {
    Some(match operand {
        Operand::Vector(first, _) => FIRST_VGPR + u16::from(first) + u16::from(word),
        Operand::Scalar(first @ ..102, _) => sgpr(first.into()) + u16::from(word),
        _ => return None,
    })
}

/// The value that an operand of one or two words has in each lane. An absent one is zero.
fn lane_values(view: &dyn ThreadView, operand: Operand) -> Option<[u64; 64]> {
    let (count, mut values) = match operand {
        Operand::None => (0, [0; 64]),
        Operand::Scalar(isa::register::VCC, 2) => {
            (0, [u64::from_le_bytes(view.register(VCC).ok()?.try_into().ok()?); 64])
        }
        Operand::Scalar(_, count) | Operand::Vector(_, count) => (count.min(2), [0; 64]),
        _ => return None,
    };
    for word in 0..count {
        let bytes = view.register(dwarf_number(operand, word)?).ok()?;
        for (value, part) in values.iter_mut().zip(bytes.as_chunks().0.iter().cycle()) {
            *value |= u64::from(u32::from_le_bytes(*part)) << (32 * word);
        }
    }
    Some(values)
}

impl Engine {
    /// The address of an object that a wave sees, if a watchpoint can cover it.
    pub(super) fn global_address(
        &self,
        frame: &StackFrame,
        text: &str,
        place: Option<(AddressSpace, u64)>,
    ) -> Result<u64> {
        let wave = frame.viewpoint.thread_id()?;
        let gpu = self.gpu(wave.inferior)?;
        // A generic address in one of the windows is no global address.
        let is_global = |address| gpu.read(MemoryView::Global, address, &mut [0]).is_ok();
        match place {
            Some((AddressSpace::GLOBAL | AddressSpace::GENERIC, address))
                if is_global(address) && !self.gcc_stack(wave).contains(&address) =>
            {
                Ok(address)
            }
            _ => bail!(
                "Cannot watch `{text}': a GPU can watch only objects in global memory, and not \
                 registers, stacks or shared memory. Use a breakpoint with a condition."
            ),
        }
    }

    /// GCC keeps a wave's stack in global memory, which later waves use again.
    fn gcc_stack(&self, wave: ThreadId) -> Range<u64> {
        const STACK_POINTER: Operand = Operand::Scalar(16, 2);
        let bottom = self.physical_frames(wave).filter_map(|it| it.frame.cfa()).min();
        let top = lane_values(&self.view(wave), STACK_POINTER).map(|values| values[0]);
        let stack = bottom.zip(top).filter(|_| self.lanes_as_threads(wave).is_none());
        stack.map_or(0..0, |(bottom, top)| bottom..top)
    }

    /// Makes an inferior's GPUs watch what its watchpoints depend on, and no more.
    pub(crate) fn update_gpu_watchpoints(&mut self, inferior: u32) -> Result<()> {
        let watches = self.enabled_watches().filter(|(_, watch)| watch.stops_waves_of(inferior));
        let wanted: Vec<_> = watches.flat_map(|(_, watch)| watch.memory.clone()).collect();
        let Some(gpu) = self.gpu_mut(inferior).ok().filter(|gpu| gpu.sites().is_ok()) else {
            return Ok(());
        };
        let is_idle = |it: &mut gpu::Watchpoint| !wanted.iter().any(|own| overlap(own, &it.range));
        for idle in gpu.watchpoints.extract_if(.., is_idle).collect::<Vec<_>>() {
            gpu.device().remove_watchpoint(idle.id)?;
        }
        for Range { mut start, end } in wanted {
            while start < end {
                if let Some(known) = gpu.watchpoints.iter().find(|it| it.range.contains(&start)) {
                    start = known.range.end;
                    continue;
                }
                let added = gpu.device().set_watchpoint(start, end - start);
                let added = added.map_err(|cause| {
                    error!("Cannot watch that on the GPU: {cause}. Delete another watchpoint.")
                })?;
                start = added.range.end.max(start + 1);
                gpu.watchpoints.push(added);
            }
        }
        Ok(())
    }

    /// Deletes the watchpoints on the memory of a GPU runtime that has gone.
    pub(crate) fn forget_gpu_watches(&mut self, inferior: u32) {
        let is_its = |kind: &BreakpointKind| match kind {
            BreakpointKind::Watch(watch) => watch.is_on_gpu() && watch.stops_waves_of(inferior),
            _ => false,
        };
        let gone = self.breakpoints.all.extract_if(.., |_, breakpoint| is_its(&breakpoint.kind));
        for number in gone.map(|(number, _)| number).collect::<Vec<_>>() {
            self.notify(Notice::WatchpointLostGpu(number));
        }
    }

    /// What a wave that has just stopped for a watchpoint wrote.
    pub(crate) fn watched_write(&self, id: ThreadId, wave: WaveId) -> Result<Write> {
        let gpu = self.gpu(id.inferior)?;
        let hit = gpu.device().watchpoints_hit(wave)?;
        let covered = gpu.watchpoints.iter().filter(|it| hit.contains(&it.id));
        let previous = self.pc(id)?.wrapping_sub(STORE_SIZE);
        // Without precise memory, only a simulator can say that the wave has not run on.
        let is_precise = gpu.has_precise_memory() || {
            let origin = gpu.device().simulated().and_then(|simulator| simulator.origin(wave));
            origin.is_some_and(|origin| origin.pc == previous)
        };
        Ok(Write {
            covered: covered.map(|it| it.range.clone()).collect(),
            lanes: is_precise.then(|| self.written_by(id, previous)).flatten(),
        })
    }

    /// What each lane wrote with the instruction at `pc`, which is the last that the wave ran.
    fn written_by(&self, id: ThreadId, pc: u64) -> Option<Vec<(u32, Range<u64>)>> {
        let view = self.view(id);
        let name = self.gpu(id.inferior).ok()?.architecture().ok()?.name();
        let store = isa::decode(isa::Arch::from_name(name)?, &view.fetch(pc).ok()?).ok()?;
        let (addressing, address) = (store.addressing, store.sources[0]);
        (store.encoding == Encoding::Flat && addressing.segment != Segment::Scratch)
            .then_some(())?;
        let words = u64::from(store.row.sources[1].words());
        let size = match store.row.form {
            Form::Store(Part::Whole) => 4 * words,
            Form::Store(_) if store.row.name.contains("byte") => 1,
            Form::Store(_) => 2,
            Form::Atomic(isa::Atomic::CompareSwap) => 2 * words,
            Form::Atomic(_) => 4 * words,
            _ => return None,
        };
        // An atomic operation may have put its result where the address was.
        if let (Operand::Vector(a, m), Operand::Vector(b, n)) = (address, store.result) {
            let [a, m, b, n] = [a, m, b, n].map(u64::from);
            (!overlap(&(a..a + m), &(b..b + n))).then_some(())?;
        }
        let (own, base) = (lane_values(&view, address)?, lane_values(&view, addressing.base)?[0]);
        let base = base.wrapping_add_signed(addressing.offset?.into());
        let written = |lane: u32| {
            let start = base.wrapping_add(own[lane as usize]);
            (lane, start..start.saturating_add(size))
        };
        Some(lanes_in(view.register_word(EXEC).ok()?).map(written).collect())
    }

    /// The watchpoints that stop a wave for its write.
    pub(crate) fn gpu_watch_triggers(
        &mut self,
        wave: ThreadId,
        write: &Write,
    ) -> Result<Vec<Trigger>> {
        let writers = |watch: &Watch| -> Option<u64> {
            let lanes = write.lanes.as_ref()?.iter().filter(|(_, range)| watch.depends_on(range));
            Some(lanes.map(|(lane, _)| 1 << lane).sum())
        };
        let touched = self.enabled_watches().filter(|(_, watch)| {
            watch.stops_waves_of(wave.inferior)
                && write.covered.iter().any(|range| watch.depends_on(range))
                && writers(watch) != Some(0)
        });
        let touched: Vec<_> = touched.map(|(number, watch)| (number, writers(watch))).collect();
        // Most hits are on the neighbours of a watched value, and need not disturb the others.
        if touched.is_empty() {
            return Ok(Vec::new());
        }
        self.stop_all()?;
        let mut triggers = Vec::new();
        for (number, lanes) in touched {
            triggers.extend(self.watch_trigger(number, wave, lanes, &[])?);
        }
        self.update_watched_ranges()?;
        Ok(triggers)
    }
}
