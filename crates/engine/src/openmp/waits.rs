//! The facts about a stopped thread from which its waits can be worked out.

use std::hash::{DefaultHasher, Hash, Hasher};

use host::GeneralRegisters;

use super::Seat;
use crate::error::bail;
use crate::{Engine, Result, StackFrame, ThreadId, ThreadKind};

/// How a host thread stands.
#[derive(Clone, Debug)]
pub struct Posture {
    /// Its integer registers.
    pub registers: GeneralRegisters,
    /// Its own frames, innermost first, with the runtime's.
    pub frames: Vec<StackFrame>,
    /// Its seats, innermost first, unless OMPD cannot tell. An idle worker has none.
    pub seats: Option<Vec<Seat>>,
    /// Whether an OpenMP runtime has started it.
    pub is_worker: bool,
    /// Whether it waits at a barrier of libgomp's that has not opened.
    pub is_at_closed_barrier: bool,
}

impl Engine {
    /// How a host thread stands.
    pub fn posture(&self, id: ThreadId) -> Result<Posture> {
        let (registers, outline) = (self.general_registers(id)?, self.outline(id));
        let is_at_barrier = |process: super::session::Process| {
            let pthread = registers.thread_pointer();
            process.libgomp().is_some_and(|it| it.is_at_barrier(&process, pthread, &registers.0))
        };
        Ok(Posture {
            registers,
            frames: outline.frames.clone(),
            seats: outline.seats.clone().ok(),
            is_worker: outline.passages.last().is_some_and(|it| it.is_thread_start),
            is_at_closed_barrier: outline.current_passage().is_some()
                && self.openmp_process(id.inferior).is_some_and(is_at_barrier),
        })
    }

    /// The value of an integer register in a frame, by its DWARF number.
    pub fn register_in(&self, frame: &StackFrame, number: u16) -> Option<u64> {
        let bytes = frame.frame.register(&self.view(frame.viewpoint), number).ok()?;
        Some(u64::from_le_bytes(bytes.try_into().ok()?))
    }

    /// A hash of all of a stopped wave's registers.
    pub fn wave_fingerprint(&self, id: ThreadId) -> Result<u64> {
        let ThreadKind::Wave(wave) = id.kind else { bail!("The thread is not a wave.") };
        let (device, mut hasher) = (self.gpu(id.inferior)?.device(), DefaultHasher::new());
        for register in device.registers(wave)? {
            device.read_register(wave, register.id)?.hash(&mut hasher);
        }
        Ok(hasher.finish())
    }
}
