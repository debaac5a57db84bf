//! Turns wait statuses into events, and hides the stops that are only ptrace's own business.

use proc_files::{parent_of, status_field};

use super::{Task, Tracer};
use crate::ptrace::{self, Restart, Status};
use crate::{Pid, Result, Signal, SignalInfo, Tid, WatchRange};

/// How a process ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    /// It exited with this status.
    Code(i32),
    /// A signal ended it.
    Signal(Signal),
}

/// What a thread created.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Spawn {
    /// A thread.
    Thread,
    /// A process with a copy of the memory.
    Fork,
    /// A process that borrows the memory until it execs or exits. The parent cannot be stopped
    /// again before then, so it should not be resumed.
    Vfork,
}

/// Why a thread is stopped.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Trap {
    /// It was asked to stop.
    Requested,
    /// It ran a breakpoint instruction, and its program counter is past that.
    Breakpoint,
    /// It finished a single step, or touched these watched ranges, or both.
    Stepped(Vec<WatchRange>),
    /// It is about to receive a signal.
    Signal(SignalInfo),
    /// It created a thread or a process, which is stopped too.
    Spawned(Spawn, Tid),
}

/// Something that happened to a traced process.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Event {
    /// A thread stopped.
    Stopped(Tid, Trap),
    /// A thread is gone. The process may live on, even without its leader.
    ThreadExited(Tid),
    /// A process has a new program and one stopped thread, whose id is the process's.
    Execed(Pid),
    /// A process is gone.
    Exited(Pid, Exit),
}

impl Tracer {
    /// The next event, without blocking. SIGCHLD announces that there may be another.
    pub fn next_event(&mut self) -> Option<Event> {
        loop {
            let (tid, status) = self.postponed.pop_front().or_else(|| self.next_status())?;
            // An error means that the thread was killed while stopped; its exit will follow.
            if let Ok(Some(event)) = self.interpret(tid, status) {
                return Some(event);
            }
        }
    }

    /// A wait for any thread makes the kernel look at every one, so those that are expected to stop
    /// are asked for by id first.
    fn next_status(&mut self) -> Option<(Tid, Status)> {
        while let Some(tid) = self.expected.pop_front() {
            if self.tasks.get(&tid).is_some_and(|task| task.stop_requested && !task.exiting) {
                if let status @ Some(_) = ptrace::wait(Some(tid), false) {
                    return status;
                }
                self.expected.push_back(tid);
                break;
            }
        }
        ptrace::wait(None, false)
    }

    fn interpret(&mut self, tid: Tid, status: Status) -> Result<Option<Event>> {
        if status == Status::Execed && self.tasks.values().any(|task| task.pid == tid) {
            // Whichever thread called exec is the only one, and has the id of the leader, even of one
            // that was not traced.
            self.tasks.retain(|_, task| task.pid != tid);
            self.tasks.insert(tid, Task::new(tid));
            return Ok(Some(Event::Execed(tid)));
        }
        let Some(task) = self.tasks.get_mut(&tid) else {
            self.note_stranger(tid, status);
            return Ok(None);
        };
        let (pid, restart) = (task.pid, task.restart);
        let trap = match status {
            Status::Ended(exit) => return Ok(self.ended(tid, exit)),
            Status::Exiting => {
                task.exiting = true;
                if self.is_foreign_leader_leaving(pid, tid) {
                    let _ = self.detach(tid, None);
                } else {
                    let _ = ptrace::restart(tid, Restart::Continue, None);
                }
                return Ok(Some(Event::ThreadExited(tid)));
            }

            // The stop overtook the signal of a breakpoint or a step. Fetch that instead: until
            // then the program counter is wrong, and a detach would leave the signal to kill.
            Status::Paused | Status::GroupStop if ptrace::has_queued_trap(tid) => {
                return self.restart(tid, restart, None).map(|()| None);
            }
            Status::Paused | Status::GroupStop if task.stop_requested => {
                self.suspended.remove(&pid);
                Trap::Requested
            }
            Status::GroupStop if self.suspended.contains(&pid) => {
                return self.restart(tid, Restart::Listen, None).map(|()| None);
            }
            Status::Paused | Status::GroupStop | Status::Syscall | Status::Execed => {
                return self.restart(tid, restart, None).map(|()| None);
            }
            Status::Signal(signal) => {
                if task.deliveries.take_sent(signal) {
                    // Any stop uses up a request for one.
                    if task.stop_requested {
                        ptrace::interrupt(tid)?;
                    }
                    return self.restart(tid, restart, Some(signal)).map(|()| None);
                }
                self.classify_signal(tid, signal, restart)?
            }
            Status::Cloned | Status::Forked | Status::Vforked => {
                self.adopt_child(pid, tid, status)?
            }
        };
        self.task_mut(tid)?.stop_requested = false;
        Ok(Some(Event::Stopped(tid, trap)))
    }

    /// Whether the leader of another's child ends while its other threads go on. As a zombie it
    /// could not be detached, and would keep the end of the process from its parent.
    fn is_foreign_leader_leaving(&self, pid: Pid, tid: Tid) -> bool {
        let call = || ptrace::general_registers(tid).ok()?.system_call();
        tid == pid
            && self.tasks.values().any(|task| task.pid == pid && !task.exiting)
            && call() == Some(libc::SYS_exit as u64)
            && parent_of(pid) != Some(std::process::id() as Pid)
    }

    fn ended(&mut self, tid: Tid, exit: Exit) -> Option<Event> {
        let task = self.tasks.remove(&tid)?;
        // A process whose leader has exited and is not traced ends with its last thread.
        let is_last = !self.tasks.contains_key(&task.pid)
            && self.tasks.values().all(|other| other.pid != task.pid);
        if is_last || tid == task.pid {
            self.tasks.retain(|_, other| other.pid != task.pid);
            return Some(Event::Exited(task.pid, exit));
        }
        (!task.exiting).then_some(Event::ThreadExited(tid))
    }

    fn classify_signal(&mut self, tid: Tid, signal: Signal, restart: Restart) -> Result<Trap> {
        let info = ptrace::signal_info(tid)?;
        let from_kernel = info.si_code > 0;
        if signal == Signal::TRAP && info.si_code == libc::SI_KERNEL {
            return Ok(Trap::Breakpoint);
        }
        if signal == Signal::TRAP && from_kernel {
            let watched = self.take_watch_hits(tid)?;
            if restart == Restart::SingleStep || !watched.is_empty() {
                return Ok(Trap::Stepped(watched));
            }
        }
        let has_address = matches!(signal, Signal::SEGV | Signal::BUS)
            && from_kernel
            && info.si_code != libc::SI_KERNEL;
        // SAFETY: for these signals and codes the kernel fills the address member of the union.
        let fault_address = has_address.then(|| unsafe { info.si_addr() } as u64);
        self.task_mut(tid)?.deliveries.withhold(info);
        Ok(Trap::Signal(SignalInfo { signal, fault_address }))
    }

    fn adopt_child(&mut self, pid: Pid, parent: Tid, status: Status) -> Result<Trap> {
        let child = ptrace::event_message(parent)? as Tid;
        // The event's kind follows the child's exit signal, which does not say if it is a thread.
        let spawn = match status {
            Status::Vforked => Spawn::Vfork,
            _ if std::fs::exists(format!("/proc/{pid}/task/{child}")).unwrap_or(false) => {
                Spawn::Thread
            }
            _ => Spawn::Fork,
        };
        let postponed = self.postponed.iter().position(|&(tid, _)| tid == child);
        let first = (self.early.remove(&child))
            .or_else(|| self.postponed.remove(postponed?).map(|(_, status)| status))
            .or_else(|| ptrace::wait(Some(child), true).map(|(_, status)| status))
            .unwrap_or(Status::Ended(Exit::Signal(Signal::KILL)));
        self.tasks.insert(child, Task::new(if spawn == Spawn::Thread { pid } else { child }));
        if !matches!(first, Status::Paused | Status::GroupStop) {
            self.postponed.push_front((child, first));
        }
        Ok(Trap::Spawned(spawn, child))
    }

    /// A status of an unknown thread: one that reported before its parent's event did, one whose
    /// parent was killed before it could, or a detached child that has ended.
    pub(super) fn note_stranger(&mut self, tid: Tid, status: Status) {
        match status {
            Status::Ended(_) => drop(self.early.remove(&tid)),
            Status::Exiting => {
                self.early.remove(&tid);
                let _ = ptrace::restart(tid, Restart::Continue, None);
            }
            _ if status_field(tid, "State").is_some() => drop(self.early.insert(tid, status)),
            _ => {}
        }
    }
}
