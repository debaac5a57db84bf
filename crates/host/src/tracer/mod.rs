//! The traced threads and their states. Every wait goes through here.

mod attach;
mod delivery;
mod events;

use std::cell::Cell;
use std::collections::{HashMap, HashSet, VecDeque};

pub use attach::ptrace_scope;
pub use events::{Event, Exit, Spawn, Trap};

use self::delivery::Deliveries;
use crate::ptrace::{self, Restart, Status};
use crate::{
    Error, ExtendedRegisters, GeneralRegisters, Launch, OwnSignals, Pid, Result, Signal, Tid,
    WatchRange, debug_registers,
};

#[derive(Debug)]
struct Task {
    pid: Pid,
    /// How it was last let go, to let it go the same way after a stop that is nobody's business.
    restart: Restart,
    /// Its last move was a single step, so the processor traps after its next instruction too.
    has_trap_flag: bool,
    stop_requested: bool,
    /// It will never stop again: only its exit status is still to come.
    exiting: bool,
    registers: Cell<Option<GeneralRegisters>>,
    /// A program counter that is in `registers`, and goes to the kernel when the thread does.
    unwritten_pc: Option<u64>,
    watching: Vec<WatchRange>,
    deliveries: Deliveries,
}

impl Task {
    fn new(pid: Pid) -> Self {
        Self {
            pid,
            restart: Restart::Continue,
            has_trap_flag: false,
            stop_requested: false,
            exiting: false,
            registers: Cell::new(None),
            unwritten_pc: None,
            watching: Vec::new(),
            deliveries: Deliveries::default(),
        }
    }
}

/// Controls every traced process.
#[derive(Debug, Default)]
pub struct Tracer {
    tasks: HashMap<Tid, Task>,
    /// Statuses that were collected while waiting for something else.
    postponed: VecDeque<(Tid, Status)>,
    /// The threads that were asked to stop, in that order.
    expected: VecDeque<Tid>,
    /// The first stops of new threads that came before their parent's event.
    early: HashMap<Tid, Status>,
    /// The processes that were let go with a stop signal, and so are to rest until SIGCONT. One that
    /// was stopped before the attach is not among them: resuming it means that it should run.
    suspended: HashSet<Pid>,
}

impl Tracer {
    /// Starts a program, stopped before its first instruction. It dies when the debugger does.
    pub fn launch(&mut self, launch: &Launch, signals: &OwnSignals) -> Result<Pid> {
        let pid = launch.start(signals)?;
        self.tasks.insert(pid, Task::new(pid));
        Ok(pid)
    }

    /// Lets a stopped thread run, delivering `signal`.
    pub fn resume(&mut self, tid: Tid, single_step: bool, signal: Option<Signal>) -> Result<()> {
        let how = if single_step { Restart::SingleStep } else { Restart::Continue };
        let task = self.task_mut(tid)?;
        task.restart = how;
        let pid = task.pid;
        if signal.is_some_and(Signal::stops_the_process) {
            self.suspended.insert(pid);
        }
        self.restart(tid, how, signal)
    }

    /// Asks a running thread to stop. Some event of that thread, or of its process, follows.
    pub fn request_stop(&mut self, tid: Tid) {
        if let Ok(task) = self.task_mut(tid) {
            task.stop_requested = true;
            // It fails only for a thread that has died, whose exit is then the event.
            let _ = ptrace::interrupt(tid);
            self.expected.push_back(tid);
        }
    }

    /// Lets a stopped thread go for good, delivering `signal`.
    pub fn detach(&mut self, tid: Tid, signal: Option<Signal>) -> Result<()> {
        self.watch(tid, &[])?;
        self.restart(tid, Restart::Detach, signal)?;
        self.tasks.remove(&tid);
        Ok(())
    }

    /// Makes a stopped thread fit to run on by itself, as it would if the debugger were killed.
    pub fn settle(&mut self, tid: Tid) -> Result<()> {
        self.watch(tid, &[])?;
        let task = self.task_mut(tid)?;
        if !task.has_trap_flag || !ptrace::is_stopped_for_us(tid)? {
            return task.unwritten_pc.take().map_or(Ok(()), |pc| ptrace::set_pc(tid, pc));
        }
        // Only resuming clears the flag. The interrupt stops it again before any instruction.
        ptrace::interrupt(tid)?;
        match self.restart_and_wait(tid, Restart::Continue)? {
            Status::Paused | Status::GroupStop => {}
            status => self.postpone(tid, status),
        }
        Ok(())
    }

    /// Kills a process and waits until it is gone. None of its events is reported after this.
    pub fn kill(&mut self, pid: Pid) {
        let mut others = VecDeque::new();
        if self.tasks.values().any(|task| task.pid == pid) {
            ptrace::send(pid, Signal::KILL);
        }
        let mut remaining = self.tasks.values().filter(|task| task.pid == pid).count();
        while remaining > 0 {
            let Some((tid, status)) =
                self.postponed.pop_front().or_else(|| ptrace::wait(None, true))
            else {
                break;
            };
            match self.tasks.get(&tid) {
                Some(task) if task.pid != pid => others.push_back((tid, status)),
                // The leader is reported last. A thread that was in an exec is never reported.
                Some(_) if matches!(status, Status::Ended(_)) && tid == pid => break,
                Some(_) if matches!(status, Status::Ended(_)) => remaining -= 1,
                Some(_) => drop(ptrace::restart(tid, Restart::Continue, None)),
                None => self.note_stranger(tid, status),
            }
        }
        self.tasks.retain(|_, task| task.pid != pid);
        others.append(&mut self.postponed);
        self.postponed = others;
    }

    /// Whether a thread that stopped has since been woken by SIGKILL.
    pub fn is_dying(&self, tid: Tid) -> bool {
        matches!(ptrace::event_message(tid), Err(Error::ThreadGone))
    }

    /// The integer registers of a stopped thread.
    pub fn general_registers(&self, tid: Tid) -> Result<GeneralRegisters> {
        let cache = &self.tasks.get(&tid).ok_or(Error::ThreadGone)?.registers;
        let registers = cache.get().map_or_else(|| ptrace::general_registers(tid), Ok)?;
        cache.set(Some(registers));
        Ok(registers)
    }

    /// Replaces the integer registers of a stopped thread.
    pub fn set_general_registers(&mut self, tid: Tid, registers: GeneralRegisters) -> Result<()> {
        // The kernel ignores some bits, so read back what it kept.
        let task = self.task_mut(tid)?;
        (task.registers, task.unwritten_pc) = Default::default();
        ptrace::set_general_registers(tid, &registers)
    }

    /// Moves a stopped thread. However often that is done, it costs one system call.
    pub fn set_pc(&mut self, tid: Tid, pc: u64) -> Result<()> {
        let mut registers = self.general_registers(tid)?;
        registers["rip"] = pc;
        let task = self.task_mut(tid)?;
        (task.registers, task.unwritten_pc) = (Cell::new(Some(registers)), Some(pc));
        Ok(())
    }

    /// The floating-point and vector registers of a stopped thread.
    pub fn extended_registers(&self, tid: Tid) -> Result<ExtendedRegisters> {
        ptrace::extended_registers(tid)
    }

    /// Replaces the floating-point and vector registers of a stopped thread.
    pub fn set_extended_registers(
        &mut self,
        tid: Tid,
        registers: &ExtendedRegisters,
    ) -> Result<()> {
        ptrace::set_extended_registers(tid, registers)
    }

    /// Makes a stopped thread watch exactly these ranges. It is free if nothing changes.
    pub fn watch(&mut self, tid: Tid, ranges: &[WatchRange]) -> Result<()> {
        let task = self.task_mut(tid)?;
        if task.watching != ranges {
            task.watching.clear();
            debug_registers::install(tid, ranges)?;
            task.watching.extend(ranges);
        }
        Ok(())
    }

    fn task_mut(&mut self, tid: Tid) -> Result<&mut Task> {
        self.tasks.get_mut(&tid).ok_or(Error::ThreadGone)
    }

    fn restart(&mut self, tid: Tid, how: Restart, signal: Option<Signal>) -> Result<()> {
        let task = self.task_mut(tid)?;
        task.has_trap_flag = how == Restart::SingleStep;
        task.registers.set(None);
        task.unwritten_pc.take().map_or(Ok(()), |pc| ptrace::set_pc(tid, pc))?;
        let signal = signal.map(|signal| task.deliveries.prepare(task.pid, tid, signal));
        ptrace::restart(tid, how, signal.transpose()?.flatten())
    }

    pub(crate) fn restart_and_wait(&mut self, tid: Tid, how: Restart) -> Result<Status> {
        self.restart(tid, how, None)?;
        self.wait_for(tid).ok_or(Error::ThreadGone)
    }

    /// Waits for a thread that is sure to stop or die soon.
    fn wait_for(&mut self, tid: Tid) -> Option<Status> {
        // A dead leader is reported only after its threads, so they must be collected meanwhile.
        let is_leader = self.tasks.get(&tid).is_some_and(|task| task.pid == tid);
        loop {
            match ptrace::wait((!is_leader).then_some(tid), true)? {
                (reported, status) if reported == tid => return Some(status),
                (other, status) => {
                    if status == Status::Exiting {
                        let _ = ptrace::restart(other, Restart::Continue, None);
                    }
                    self.postpone(other, status);
                }
            }
        }
    }

    pub(crate) fn postpone(&mut self, tid: Tid, status: Status) {
        self.postponed.push_back((tid, status));
    }

    pub(crate) fn take_watch_hits(&self, tid: Tid) -> Result<Vec<WatchRange>> {
        debug_registers::take_hits(tid, &self.tasks.get(&tid).ok_or(Error::ThreadGone)?.watching)
    }

    /// Whether the SIGTRAP that a thread is stopped with comes from a single step.
    pub(crate) fn finished_step(&self, tid: Tid) -> Result<bool> {
        Ok(matches!(ptrace::signal_info(tid)?.si_code, libc::TRAP_TRACE | libc::TRAP_HWBKPT))
    }
}
