//! The debugger's contract, over waves that will never run again.

use std::os::fd::{AsFd, BorrowedFd};
use std::sync::Arc;

use gpu::{
    Agent, AgentId, Architecture, CodeObject, Device, Dispatch, Error, Event, EventId, MemoryView,
    Queue, Register, RegisterId, Result, Resume, Simulated, Watchpoint, WatchpointId, WaveId,
};
use sim::registers::{self, InstructionSet};
use wave::Place;

use crate::{CoreDevice, Gpu, Wave};

impl CoreDevice {
    fn saved(&self, wave: WaveId) -> Result<&Wave> {
        self.waves.get(wave.0.wrapping_sub(1) as usize).ok_or(Error::WaveExited)
    }

    /// Fills the start of `buffer` with bytes that are contiguous, and tells how many there are.
    fn read_piece(&self, view: MemoryView, address: u64, buffer: &mut [u8]) -> Result<usize> {
        let MemoryView::Lane { wave, lane, space } = view else {
            return Ok(self.memory.read_some(address, buffer));
        };
        let wave = self.saved(wave)?;
        Ok(match wave.state.locate(wave.apertures, lane, space, address) {
            Some((Place::Global(start), contiguous)) => {
                let size = contiguous.min(buffer.len() as u64) as usize;
                self.memory.read_some(start, &mut buffer[..size])
            }
            Some((Place::Local(offset), _)) => {
                let rest = wave.lds.get(offset as usize..).unwrap_or_default();
                let size = rest.len().min(buffer.len());
                buffer[..size].copy_from_slice(&rest[..size]);
                size
            }
            None => 0,
        })
    }
}

/// Defines methods that would change something.
macro_rules! refused {
    ($($name:ident($($argument:ty),*) -> $result:ty;)*) => {$(
        fn $name(&mut self, $(_: $argument),*) -> Result<$result> {
            Err(Error::ReadOnly)
        }
    )*};
}

impl Device for CoreDevice {
    fn notifier(&self) -> BorrowedFd<'_> {
        self.notifier.as_fd()
    }

    fn next_event(&mut self) -> Result<Option<Event>> {
        let id = EventId(self.events.len() as u64);
        Ok(self.events.pop_front().map(|kind| Event { id, kind }))
    }

    fn acknowledge(&mut self, _: EventId) -> Result<()> {
        Ok(())
    }

    fn agents(&self) -> Result<Vec<Agent>> {
        Ok(self.gpus.iter().map(Gpu::describe).collect())
    }

    fn queues(&self) -> Result<Vec<Queue>> {
        Ok(self.queues.clone())
    }

    fn dispatches(&self) -> Result<Vec<Dispatch>> {
        Ok(self.dispatches.clone())
    }

    fn code_objects(&self) -> Result<Vec<CodeObject>> {
        Ok(self.code_objects.clone())
    }

    fn waves(&self) -> Result<Vec<gpu::Wave>> {
        Ok(self.waves.iter().map(|wave| wave.facts).collect())
    }

    fn wave(&self, wave: WaveId) -> Result<gpu::Wave> {
        Ok(self.saved(wave)?.facts)
    }

    fn architecture(&self, agent: AgentId) -> Result<Arc<dyn Architecture>> {
        match self.gpus.get(agent.0.wrapping_sub(1) as usize) {
            Some(gpu) => Ok(Arc::new(InstructionSet(gpu.arch))),
            None => Err(Error::Other(format!("there is no GPU {}", agent.0))),
        }
    }

    fn watchpoints_hit(&self, _: WaveId) -> Result<Vec<WatchpointId>> {
        Ok(Vec::new())
    }

    fn registers(&self, wave: WaveId) -> Result<Vec<Register>> {
        Ok(registers::list(&self.saved(wave)?.state))
    }

    fn read_register(&self, wave: WaveId, register: RegisterId) -> Result<Vec<u8>> {
        let wave = self.saved(wave)?;
        if registers::is_status(register) {
            return Ok(wave.status.to_le_bytes().into());
        }
        let missing = || Error::Other("the wave has no such register".into());
        registers::read(&wave.state, register).ok_or_else(missing)
    }

    fn read_memory(&self, view: MemoryView, address: u64, buffer: &mut [u8]) -> Result<()> {
        let mut done = 0;
        while done < buffer.len() {
            let at = address.wrapping_add(done as u64);
            match self.read_piece(view, at, &mut buffer[done..])? {
                0 => return Err(Error::Memory(at)),
                size => done += size,
            }
        }
        Ok(())
    }

    fn simulated(&self) -> Option<&dyn Simulated> {
        None
    }

    refused! {
        stop_wave(WaveId) -> ();
        resume_wave(WaveId, Resume) -> ();
        allow_wave_creation(bool) -> ();
        require_forward_progress(bool) -> ();
        set_precise_memory(bool) -> ();
        set_precise_arithmetic(bool) -> ();
        set_watchpoint(u64, u64) -> Watchpoint;
        remove_watchpoint(WatchpointId) -> ();
        start_displaced_step(WaveId, &[u8]) -> ();
        complete_displaced_step(WaveId) -> ();
        write_register(WaveId, RegisterId, usize, &[u8]) -> ();
        write_memory(MemoryView, u64, &[u8]) -> ();
    }
}
