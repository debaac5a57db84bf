//! The library's events and reasons for a stop, in the terms of the contract.

use gpu::{Device, Error, Event, EventId, EventKind, Exceptions, Result, StopReasons, WaveId};

use crate::api::{self, Handle};
use crate::device::Process;
use crate::log;

/// Names the events that are made up here. The library never uses it.
pub const OWN_EVENT: EventId = EventId(0);

const ARITHMETIC: [(u32, Exceptions); 7] = [
    (api::WAVE_STOP_REASON_FP_INVALID_OPERATION, Exceptions::INVALID),
    (api::WAVE_STOP_REASON_FP_INPUT_DENORMAL, Exceptions::INPUT_DENORMAL),
    (api::WAVE_STOP_REASON_FP_DIVIDE_BY_0, Exceptions::DIVIDE_BY_ZERO),
    (api::WAVE_STOP_REASON_FP_OVERFLOW, Exceptions::OVERFLOW),
    (api::WAVE_STOP_REASON_FP_UNDERFLOW, Exceptions::UNDERFLOW),
    (api::WAVE_STOP_REASON_FP_INEXACT, Exceptions::INEXACT),
    (api::WAVE_STOP_REASON_INT_DIVIDE_BY_0, Exceptions::INTEGER_DIVIDE_BY_ZERO),
];
const BROKEN: u32 = api::WAVE_STOP_REASON_ECC_ERROR | api::WAVE_STOP_REASON_FATAL_HALT;

fn stop_reasons(bits: u32) -> StopReasons {
    let has = |reason| bits & reason != 0;
    let raised = ARITHMETIC.into_iter().filter(|(reason, _)| has(*reason));
    StopReasons {
        breakpoint: has(api::WAVE_STOP_REASON_BREAKPOINT),
        single_step: has(api::WAVE_STOP_REASON_SINGLE_STEP),
        address_error: has(api::WAVE_STOP_REASON_ADDRESS_ERROR),
        memory_violation: has(api::WAVE_STOP_REASON_MEMORY_VIOLATION),
        illegal_instruction: has(api::WAVE_STOP_REASON_ILLEGAL_INSTRUCTION),
        assert_trap: has(api::WAVE_STOP_REASON_ASSERT_TRAP),
        trap: has(api::WAVE_STOP_REASON_TRAP | api::WAVE_STOP_REASON_DEBUG_TRAP | BROKEN),
        watchpoint: has(api::WAVE_STOP_REASON_WATCHPOINT),
        exceptions: raised.fold(Exceptions::NONE, |all, (_, one)| all | one),
        ..StopReasons::default()
    }
}

/// What the runtime would have heard of a stop if there had been no debugger.
pub fn exceptions_for(reasons: u32) -> u32 {
    let fatal = [
        (api::WAVE_STOP_REASON_MEMORY_VIOLATION, api::EXCEPTION_WAVE_MEMORY_VIOLATION),
        (api::WAVE_STOP_REASON_ADDRESS_ERROR, api::EXCEPTION_WAVE_ADDRESS_ERROR),
        (api::WAVE_STOP_REASON_ILLEGAL_INSTRUCTION, api::EXCEPTION_WAVE_ILLEGAL_INSTRUCTION),
        (api::WAVE_STOP_REASON_ASSERT_TRAP, api::EXCEPTION_WAVE_ABORT),
        (api::WAVE_STOP_REASON_TRAP | BROKEN, api::EXCEPTION_WAVE_TRAP),
    ];
    fatal.into_iter().filter(|(reason, _)| reasons & reason != 0).map(|it| it.1).sum()
}

impl Process {
    /// The next event that is the debugger's business. The others are acknowledged here.
    pub fn fetch_event(&mut self) -> Result<Option<Event>> {
        loop {
            let own = log::take_warning().map(EventKind::Warning).or_else(|| {
                std::mem::take(&mut self.has_unannounced_code)
                    .then_some(EventKind::CodeObjectsChanged)
            });
            if let Some(kind) = own {
                return Ok(Some(Event { id: OWN_EVENT, kind }));
            }
            // This comes first, so that the notifier is set again by an event that is missed below.
            while rustix::io::read(self.notifier(), &mut [0; 4096]) == Ok(4096) {}
            self.hold()?;
            let (next, mut id, mut kind) = (self.session.api.process_next_pending_event, 0, 0);
            // SAFETY: it writes the two numbers.
            self.session.check(unsafe { next(self.id, &mut id, &mut kind) })?;
            if kind == api::EVENT_KIND_NONE {
                return Ok(None);
            }
            match self.translate(id, kind) {
                Ok(Some(kind)) => return Ok(Some(Event { id: EventId(id), kind })),
                ignored => self.acknowledge(EventId(id)).and(ignored).map(drop)?,
            }
        }
    }

    fn translate(&mut self, event: Handle, kind: u32) -> Result<Option<EventKind>> {
        let (session, query) = (self.session.clone(), self.session.api.event_get_info);
        Ok(match kind {
            api::EVENT_KIND_WAVE_STOP | api::EVENT_KIND_WAVE_COMMAND_TERMINATED => {
                Some(self.wave_event(WaveId(session.get(query, event, api::EVENT_INFO_WAVE)?))?)
            }
            api::EVENT_KIND_CODE_OBJECT_LIST_UPDATED => Some(EventKind::CodeObjectsChanged),
            api::EVENT_KIND_RUNTIME => {
                self.runtime_event(session.get(query, event, api::EVENT_INFO_RUNTIME_STATE)?)?
            }
            api::EVENT_KIND_QUEUE_ERROR => {
                let queue: Handle = session.get(query, event, api::EVENT_INFO_QUEUE)?;
                Some(EventKind::Warning(format!("GPU queue {queue} has failed.")))
            }
            // The thread at the runtime's breakpoint goes on once no event is left.
            _ => None,
        })
    }

    /// A command also counts as terminated when a step was cancelled, and the wave then lives on.
    fn wave_event(&mut self, wave: WaveId) -> Result<EventKind> {
        match self.stop_bits(wave) {
            Ok(bits) => {
                if bits & BROKEN != 0 {
                    log::warn(format!("A hardware error has stopped wave {}.", wave.0));
                }
                self.finish_overlapping_call(wave)?;
                Ok(EventKind::WaveStopped { wave, reasons: stop_reasons(bits) })
            }
            Err(Error::WaveExited) => {
                self.displaced.remove(&wave);
                self.call_targets.remove(&wave);
                Ok(EventKind::WaveTerminated(wave))
            }
            Err(other) => Err(other),
        }
    }

    fn runtime_event(&mut self, state: u32) -> Result<Option<EventKind>> {
        let had_runtime = self.has_runtime;
        self.has_runtime = state == api::RUNTIME_STATE_LOADED_SUCCESS;
        Ok(match state {
            api::RUNTIME_STATE_LOADED_SUCCESS if self.agents()?.is_empty() => {
                Some(EventKind::Warning(
                    "AMD's debugger library supports none of the program's GPUs, so its kernels \
                     cannot be debugged."
                        .into(),
                ))
            }
            api::RUNTIME_STATE_LOADED_SUCCESS => {
                log::write("info", "the program's GPU runtime is up");
                // What was loaded before an attach gets no event from the library.
                let list = self.session.api.process_code_object_list;
                self.has_unannounced_code = !self.handles(list)?.is_empty();
                Some(EventKind::RuntimeLoaded)
            }
            api::RUNTIME_STATE_UNLOADED => had_runtime.then_some(EventKind::RuntimeUnloaded),
            _ => Some(EventKind::Warning(
                "The program's kernels cannot be debugged: another debugger has the GPU, or its \
                 runtime does not match AMD's debugger library."
                    .into(),
            )),
        })
    }

    pub fn stop_bits(&self, wave: WaveId) -> Result<u32> {
        self.session.get(self.session.api.wave_get_info, wave.0, api::WAVE_INFO_STOP_REASON)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_hardware_error_reaches_the_runtime_as_a_trap() {
        for reasons in [api::WAVE_STOP_REASON_ECC_ERROR, api::WAVE_STOP_REASON_FATAL_HALT, BROKEN] {
            assert_eq!(exceptions_for(reasons), api::EXCEPTION_WAVE_TRAP);
        }
    }
}
