//! Ties the checks to a machine: which dispatches they watch, and what the debugger may ask of them.

use std::sync::{Arc, Mutex};

use checks::{Checker, Kernel};
use gpu::{Checked, Checks, EventId, EventKind, Fault, Label, Simulated, Violation, WaveId};
use hsa_wire::limits::LANES;

use crate::device::SimulatedDevice;
use crate::events::Debugger;
use crate::kernel::{Launch, workgroup_counts};
use crate::machine::Machine;
use crate::memory::GUARD;
use crate::process::{Process, lock};

/// Only the one worker that runs while checks are on, or whoever has paused it, takes the lock.
pub type SharedChecker = Arc<Mutex<Checker>>;

/// How far a dispatch has come with the checks.
#[derive(Clone, Copy)]
pub enum Clearance {
    /// It started while they were off.
    Unchecked,
    /// They have yet to hear of it. The debugger may be bringing labels up to date.
    Held(Kernel, Option<EventId>),
    Checked(Kernel),
}

impl Clearance {
    /// For a dispatch that starts while checks are on.
    pub fn new(launch: &Launch, is_own: bool, is_from_gcc: bool) -> Self {
        let items: u32 = launch.dispatch.workgroup.map(u32::from).iter().product();
        let kernel = Kernel {
            dispatch: launch.dispatch.id,
            is_own,
            lanes_are_threads: !is_from_gcc,
            workgroups: workgroup_counts(&launch.dispatch),
            waves_per_workgroup: items.div_ceil(LANES),
            local_size: launch.local_size,
        };
        Self::Held(kernel, None)
    }

    pub fn is_held(self) -> bool {
        matches!(self, Self::Held(..))
    }

    pub fn kernel(self) -> Option<Kernel> {
        if let Self::Checked(kernel) = self { Some(kernel) } else { None }
    }
}

impl Machine {
    /// Tells the debugger of the dispatches that are held, and lets go of those it has dealt with.
    pub fn clear_dispatches(&mut self, mut debugger: Option<&mut Debugger>) {
        for running in self.queues.values_mut().filter_map(|queue| queue.running.as_mut()) {
            let Clearance::Held(kernel, event) = &mut running.clearance else { continue };
            if let Some(debugger) = debugger.as_deref_mut().filter(|_| kernel.is_own) {
                let held = EventKind::DispatchHeld(kernel.dispatch);
                let event = *event.get_or_insert_with(|| debugger.post(held));
                if !debugger.is_acknowledged(event) {
                    continue;
                }
            }
            lock(&self.checker).begin_dispatch(kernel);
            running.clearance = Clearance::Checked(*kernel);
        }
    }

    fn is_from_gcc(&self, pc: u64) -> bool {
        self.code_objects.values().any(|(loaded, _)| loaded.is_gcc_code(pc))
    }

    /// No thread may be running a workgroup.
    pub fn choose_checks(&mut self, checks: Checks) {
        lock(&self.checker).choose(checks);
        self.is_checking = !checks.is_empty();
    }
}

impl Process {
    /// Tells the checks something between two slices, if any is on.
    pub fn tell_checks(&self, tell: impl FnOnce(&mut Checker)) {
        if self.lock().machine.as_ref().is_some_and(|machine| machine.is_checking)
            && let Some(machine) = &self.pause().machine
        {
            tell(&mut lock(&machine.checker));
        }
    }
}

/// Until the runtime is up there is nothing to check, and these do nothing.
impl Checked for SimulatedDevice {
    fn choose_checks(&self, checks: Checks) {
        if let Some(machine) = &mut self.process.pause().machine {
            machine.choose_checks(checks);
        }
    }

    fn label(&self, label: Label) {
        self.process.tell_checks(|checker| checker.label(label));
    }

    fn unlabel(&self, id: u64, address: u64) {
        self.process.tell_checks(|checker| checker.unlabel(id, address));
    }

    fn lost_results(&self, is_ending: bool) -> Vec<Violation> {
        let mut lost = Vec::new();
        self.process.tell_checks(|checker| lost = checker.lost_results(is_ending));
        lost
    }

    fn violations(&self, wave: WaveId) -> Vec<Violation> {
        let mut state = self.process.pause();
        let found = state.machine.as_mut().and_then(|machine| machine.scheduler.find(wave));
        let violations = found.and_then(|(it, index)| Some(it.checks.as_ref()?.violations(index)));
        violations.unwrap_or_default().to_vec()
    }

    /// GCC's stacks grow upwards, and s[16:17] points to the top.
    fn has_overrun_stack(&self, wave: WaveId) -> bool {
        let overrun = || {
            let Fault::Memory { pc, address, .. } = self.fault(wave)? else { return None };
            let mut state = self.process.pause();
            let machine = state.machine.as_mut().filter(|machine| machine.is_from_gcc(pc))?;
            let (group, index) = machine.scheduler.find(wave)?;
            let wave = &group.waves[index].state;
            let &[low, high] = wave.sgprs().get(16..)?.first_chunk()?;
            let top = (u64::from(high) << 32 | u64::from(low)).max(wave.scratch.end);
            let past = wave.scratch.end..top.saturating_add(GUARD);
            Some(!wave.scratch.is_empty() && past.contains(&address))
        };
        overrun().unwrap_or(false)
    }
}

impl checks::Memories for crate::memory::Memory {
    fn read_host(&self, address: u64, buffer: &mut [u8]) -> bool {
        self.host.peek(address, buffer)
    }

    fn read_device(&self, address: u64, buffer: &mut [u8]) -> bool {
        self.load(address, buffer).is_ok()
    }

    fn is_runtimes(&self, address: u64) -> bool {
        self.is_in_window(address)
    }
}
