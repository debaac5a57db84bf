//! The GPU's side of a core file.
//!
//! Besides AMD's note, a core that is written here has notes of our own, for what AMD's format has no
//! place for. They are a stored format: a kind keeps its meaning, and can only grow at its end. A
//! core opens without them. Their numbers have eight bytes each, little-endian.

use std::collections::HashMap;
use std::path::Path;
use std::rc::Rc;

use gpu::{CodeObject, CodeSource, EventKind, Extent, Filling, MemoryView};
use host::{AMD_NOTE, Core, NoteKind, Piece, Signal, Supplement};
use symbols::LoadedModule;

use super::device_host::DeviceHost;
use super::gpu_side::are_alike;
use super::{Gpu, Target, fault_note};
use crate::error::{bail, error};
use crate::sites::{Code, Sites};
use crate::thread::{State, Thread};
use crate::{Engine, ReceivedSignal, Result, ThreadId};

/// What was selected: nothing for a host thread, or else a wave's [`Address`], lane and signal.
const SELECTION: NoteKind = ("WAVEBREAK", 1);
/// A code object that its URI no longer leads to: its load bias, and then its image.
const IMAGE: NoteKind = ("WAVEBREAK", 2);
/// What is known of the cause of the selected wave's signal; see [`fault_note`].
const FAULT: NoteKind = ("WAVEBREAK", 3);

/// Names a wave for any reader: its queue's ring, its packet, its workgroup and its number there.
type Address = [u64; 6];

impl Code for Core {
    fn read(&self, address: u64, buffer: &mut [u8]) -> Result<()> {
        Ok(self.read_memory(address, buffer)?)
    }

    fn write(&self, address: u64, _: &[u8]) -> Result<()> {
        Err(host::Error::Memory(address).into())
    }
}

/// Finds the addresses of a device's waves.
fn addresses(gpu: &Gpu) -> Result<impl Fn(&gpu::Wave) -> Option<Address> + use<>> {
    let device = gpu.device();
    let (queues, dispatches) = (device.queues()?, device.dispatches()?);
    Ok(move |wave: &gpu::Wave| {
        let ring = queues.iter().find(|it| it.id == wave.queue)?.address;
        let packet = dispatches.iter().find(|it| Some(it.id) == wave.dispatch)?.packet;
        let [x, y, z] = wave.workgroup?.map(u64::from);
        Some([ring, packet, x, y, z, wave.number_in_workgroup?.into()])
    })
}

fn piece(gpu: &Gpu, Extent { addresses, filling }: Extent) -> Piece<'_> {
    let read: Option<host::PieceReader> = match filling {
        Filling::Zeros => None,
        Filling::Memory(start) => Some(Box::new(move |offset, buffer| {
            gpu.read(MemoryView::Global, start + offset, buffer).is_ok()
        })),
        Filling::Bytes(bytes) => Some(Box::new(move |offset, buffer| {
            let part = bytes.get(offset as usize..).and_then(|rest| rest.get(..buffer.len()));
            part.map(|part| buffer.copy_from_slice(part)).is_some()
        })),
    };
    Piece { addresses, read }
}

impl Engine {
    /// What a core of a process needs besides its host threads and their memory.
    pub(super) fn gpu_supplement(&self, number: u32) -> Result<Supplement<'_>> {
        let Some(gpu) = self.gpu(number).ok().filter(|gpu| gpu.sites().is_ok()) else {
            return Ok(Supplement::default());
        };
        let mut notes = vec![(SELECTION, self.describe_selection(gpu)?)];
        if let Some(wave) = self.selection.thread.and_then(|id| self.wave(id)) {
            let fault = gpu.device().simulated().and_then(|simulator| simulator.fault(wave.id));
            notes.push((FAULT, fault_note::write(fault, !gpu.has_precise_memory())));
        }
        let objects = gpu.device().code_objects()?;
        for object in objects {
            let loaded = gpu.modules.iter().find(|it| it.bias == object.load_bias);
            let Some(image) = loaded.map(|it| it.module.bytes()) else { continue };
            // A program may free an image once it is loaded.
            let found = self.read_code_object(number, &object.source);
            if !found.is_ok_and(|(_, bytes)| are_alike(&bytes, image)) {
                notes.push((IMAGE, [&object.load_bias.to_le_bytes(), image].concat()));
            }
        }
        let Some(dump) = gpu.device().dump()? else { return Ok(Supplement::default()) };
        notes.insert(0, (AMD_NOTE, dump.note));
        let memory = dump.memory.into_iter().map(|extent| piece(gpu, extent)).collect();
        Ok(Supplement { notes, memory })
    }

    fn describe_selection(&self, gpu: &Gpu) -> Result<Vec<u8>> {
        let address_of = addresses(gpu)?;
        let describe = |id: ThreadId| {
            let thread = self.threads.get(id).ok()?;
            let signal = thread.standing.reported_signal.map_or(0, |signal| signal.0 as u64);
            let rest = [self.current_lane(id).into(), signal];
            let words = address_of(&thread.wave?)?.into_iter().chain(rest);
            Some(words.flat_map(u64::to_le_bytes).collect())
        };
        Ok(self.selection.thread.and_then(describe).unwrap_or_default())
    }

    /// Adds the waves in an inferior's core. If one of them is why the core was written, it is
    /// selected, and its signal is returned. The program was at `former_program` in that process.
    pub(super) fn open_gpu_core(
        &mut self,
        number: u32,
        core: &Rc<Core>,
        former_program: Option<&Path>,
    ) -> Result<Option<Option<ReceivedSignal>>> {
        let Some(note) = core.notes(AMD_NOTE).next() else { return Ok(None) };
        let host =
            DeviceHost::new(core.pid(), Sites::new(core.clone(), host::BREAKPOINT_INSTRUCTION));
        let backend =
            self.backend.as_mut().ok_or_else(|| error!("GPUs are off; leave out --gpu off"))?;
        let mut gpu = Gpu::new(backend.open_core(host.clone(), note)?, host);
        let mut signals = HashMap::new();
        loop {
            let Some(event) = gpu.device().next_event()? else { break };
            match event.kind {
                EventKind::Warning(text) => self.warn(text),
                EventKind::WaveStopped { wave, reasons } => {
                    signals.extend(crate::control::signal_for(reasons).map(|it| (wave, it)));
                }
                _ => {}
            }
            gpu.device().acknowledge(event.id)?;
        }
        let Some(architecture) = gpu.start_runtime()? else { return Ok(None) };
        let (objects, waves) = {
            let device = gpu.device();
            (device.code_objects()?, device.waves()?)
        };
        let mut modules = Vec::new();
        for object in objects {
            match self.find_in_core(number, core, object, former_program) {
                Ok(loaded) => modules.push(loaded),
                Err(cause) => self.warn(format!("Cannot read a GPU code object. {cause}")),
            }
        }
        gpu.modules = modules.into();
        self.gpu_architecture = gpu.follow_architecture()?.or(Some(architecture));

        let choice = match core.notes(SELECTION).next() {
            Some(note) => recorded_choice(note, &waves, addresses(&gpu)?),
            // ROCm's runtime writes a core when a wave has failed.
            None => waves.iter().find_map(|it| Some((it.id, None, Some(*signals.get(&it.id)?)))),
        };
        if let Target::Core(core) = &mut self.inferior_mut(number).target {
            core.gpu = Some(gpu);
        }
        let chosen = choice.map(|(wave, ..)| ThreadId::wave(number, wave));
        self.add_saved_waves(number, &waves, chosen);
        self.modules_changed(number);
        let Some((id, (_, lane, signal))) = chosen.zip(choice) else { return Ok(None) };
        self.select_thread(id);
        // One that does not exist leaves the first active lane selected.
        let _ = lane.map(|lane| self.select_lane(id, lane));
        let note = core.notes(FAULT).next().unwrap_or_default();
        Ok(Some(signal.map(|signal| fault_note::read(note, signal))))
    }

    /// As in a process, the waves of a runtime's own kernels are not listed.
    fn add_saved_waves(&mut self, number: u32, waves: &[gpu::Wave], chosen: Option<ThreadId>) {
        let id_of = |facts: &gpu::Wave| ThreadId::wave(number, facts.id);
        let thread =
            |facts: &gpu::Wave| Thread { wave: Some(*facts), ..Thread::new(State::Stopped) };
        self.threads.all.extend(waves.iter().map(|facts| (id_of(facts), thread(facts))));
        let hidden = self.runtime_waves(number);
        for id in waves.iter().map(id_of) {
            if Some(id) == chosen || hidden.binary_search(&id).is_err() {
                self.number_thread(id);
            }
        }
    }

    fn find_in_core(
        &self,
        number: u32,
        core: &Core,
        CodeObject { load_bias: bias, mut source, .. }: CodeObject,
        former_program: Option<&Path>,
    ) -> Result<LoadedModule> {
        let saved = core.notes(IMAGE).find_map(|note| note.strip_prefix(&bias.to_le_bytes()));
        if let (None, CodeSource::File { path, .. }) = (saved, &mut source) {
            let program = self.inferiors[&number].program();
            if let Some(program) = program.filter(|_| Some(&**path) == former_program) {
                *path = program.to_owned();
            }
            if !path.is_file() {
                bail!("The file {path:?}, which held it, is not there.");
            }
        }
        let (name, bytes) = match saved {
            Some(image) => (format!("the code object at {bias:#x}"), image.to_vec()),
            None => self.read_code_object(number, &source)?,
        };
        Ok(LoadedModule { module: self.module_of_image(number, name, bytes)?, bias })
    }
}

/// The wave, the lane and the signal in a [`SELECTION`] note.
fn recorded_choice(
    note: &[u8],
    waves: &[gpu::Wave],
    address_of: impl Fn(&gpu::Wave) -> Option<Address>,
) -> Option<(gpu::WaveId, Option<u32>, Option<Signal>)> {
    let [address @ .., lane, signal] =
        note.as_chunks().0.first_chunk::<8>()?.map(u64::from_le_bytes);
    let wave = waves.iter().find(|wave| address_of(wave) == Some(address))?;
    let signal = (1..=64).contains(&signal).then_some(Signal(signal as i32));
    Some((wave.id, lane.try_into().ok(), signal))
}
