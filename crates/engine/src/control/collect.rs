//! Takes in what processes and devices report, and keeps the books.

use std::os::fd::AsFd;
use std::time::Duration;

use eval::Value;
use host::{Event, Exit, Pid, Signal, Spawn, Tid, Trap};
use rustix::event::{PollFd, PollFlags, Timespec};

use super::Cause;
use crate::error::bail;
use crate::thread::State;
use crate::{Engine, Notice, ReceivedSignal, Result, ThreadId};

/// How long threads get to stop before the user may give up on them.
const PATIENCE: Duration = Duration::from_secs(2);

impl Engine {
    /// Stops every thread and wave. Those that stop for reasons of their own get a queued cause.
    pub(crate) fn stop_all(&mut self) -> Result<()> {
        self.has_idle_threads = true;
        for (id, thread) in &mut self.threads.all {
            if let (crate::ThreadKind::Host(tid), State::Running) = (id.kind, thread.state) {
                self.tracer.request_stop(tid);
                thread.state = State::Stopping;
            }
        }
        for inferior in self.live_inferiors() {
            self.stop_waves(inferior)?;
        }
        while !self.is_at_rest() {
            if !self.collect(Some(PATIENCE))? && !self.interruptions.is_empty() {
                bail!(
                    "A thread does not stop. It may be waiting for a disk or a network file \
                     system."
                );
            }
        }
        for inferior in self.inferiors.values() {
            [false, true]
                .into_iter()
                .flat_map(|on_gpu| inferior.sites(on_gpu))
                .for_each(|it| it.forget_retired());
        }
        Ok(())
    }

    /// Takes in the end of a thread that was killed while it stood still, or of a wave's process.
    pub(super) fn notice_kill(&mut self, id: ThreadId) -> Result<()> {
        if id.is_wave() {
            let threads = self.threads.on_host(id.inferior);
            if threads.first().is_some_and(|&(_, tid)| self.tracer.is_dying(tid)) {
                for (id, _) in threads {
                    self.threads.get_mut(id)?.state = State::Stopping;
                }
            }
        }
        if let (crate::ThreadKind::Host(tid), Ok(thread)) = (id.kind, self.threads.get_mut(id))
            && self.tracer.is_dying(tid)
        {
            thread.state = State::Stopping;
        }
        self.drain()?;
        if self.is_at_rest() { Ok(()) } else { self.stop_all() }
    }

    /// Whether a stopped thread or wave has been killed, though its end may not be known yet.
    pub(super) fn has_vanished(&self, id: ThreadId) -> bool {
        match id.kind {
            crate::ThreadKind::Host(tid) => {
                self.threads.get(id).is_ok_and(|it| it.state == State::Stopped)
                    && self.tracer.is_dying(tid)
            }
            crate::ThreadKind::Wave(wave) => self
                .gpu(id.inferior)
                .is_ok_and(|gpu| matches!(gpu.device().wave(wave), Err(gpu::Error::WaveExited))),
        }
    }

    /// A process without threads is about to report its end.
    pub(super) fn is_at_rest(&self) -> bool {
        let has_threads = |number: u32| {
            let from_first = self.threads.all.range(ThreadId::host(number, 0)..);
            let mut own = from_first.take_while(|(id, _)| id.inferior == number && !id.is_wave());
            own.any(|(_, thread)| thread.state != State::Exited)
        };
        self.threads
            .all
            .values()
            .all(|thread| matches!(thread.state, State::Stopped | State::Exited))
            && self.live_inferiors().into_iter().all(has_threads)
    }

    /// Waits for news, at most for `timeout`, and returns whether there was any.
    pub(super) fn collect(&mut self, timeout: Option<Duration>) -> Result<bool> {
        // A device may hold its waves back until a drain finds nothing, so only that leads to a wait.
        if self.drain()? {
            return Ok(true);
        }
        if timeout == Some(Duration::ZERO) {
            return Ok(false);
        }
        let gpus =
            self.inferiors.values().filter(|it| it.is_live()).flat_map(|inferior| inferior.gpu());
        let devices: Vec<_> = gpus.map(|gpu| gpu.device()).collect();
        let sources =
            devices.iter().map(|device| device.notifier()).chain([self.own_signals.as_fd()]);
        let mut sources: Vec<_> =
            sources.map(|fd| PollFd::from_borrowed_fd(fd, PollFlags::IN)).collect();
        let timeout = timeout.and_then(|timeout| Timespec::try_from(timeout).ok());
        // An interrupted wait is only a short one.
        let ready = rustix::event::poll(&mut sources, timeout.as_ref()) != Ok(0);
        drop(devices);
        Ok(self.drain()? || ready)
    }

    fn drain(&mut self) -> Result<bool> {
        // This comes first, so that a SIGCHLD for an event that is missed below stays readable.
        let mut has_news = self.read_own_signals();
        while let Some(event) = self.tracer.next_event() {
            match self.take_host_event(event) {
                Err(error) if !error.is_thread_gone() => return Err(error),
                _ => has_news = true,
            }
        }
        for inferior in self.live_inferiors() {
            has_news |= self.drain_device(inferior)?;
        }
        Ok(has_news)
    }

    fn take_host_event(&mut self, event: Event) -> Result<()> {
        match event {
            Event::Stopped(tid, trap) => self.thread_stopped(tid, trap),
            Event::ThreadExited(tid) => {
                let id = self.find_thread(tid)?;
                // The leader's end is the process's, which has a message of its own.
                let is_leader = self.inferiors[&id.inferior].pid() == Some(tid);
                if let Some(info) = self.thread_info(id).filter(|_| !is_leader) {
                    self.notify(Notice::ThreadExited(info));
                }
                self.bury_thread(id);
                Ok(())
            }
            Event::Execed(pid) => self.process_execed(self.find_process(pid)?, pid),
            Event::Exited(pid, exit) => {
                self.process_exited(self.find_process(pid)?, pid, exit);
                Ok(())
            }
        }
    }

    fn find_thread(&self, tid: Tid) -> Result<ThreadId> {
        let live = self.inferiors.values().filter(|inferior| inferior.is_live());
        let mut ids = live.map(|inferior| ThreadId::host(inferior.number, tid));
        Ok(ids.find(|&id| self.threads.is_alive(id)).ok_or(host::Error::ThreadGone)?)
    }

    fn find_process(&self, pid: Pid) -> Result<u32> {
        let found = self.inferiors.values().find(|it| it.is_live() && it.pid() == Some(pid));
        Ok(found.ok_or(host::Error::ThreadGone)?.number)
    }

    fn thread_stopped(&mut self, tid: Tid, trap: Trap) -> Result<()> {
        let id = self.find_thread(tid)?;
        self.epoch += 1;
        let registers = self.general_registers(id);
        let thread = self.threads.get_mut(id)?;
        if let Ok(registers) = &registers {
            thread.handle.set(registers.thread_pointer());
        }
        thread.state = State::Stopped;
        if let (Ok(registers), false) = (&registers, trap == Trap::Breakpoint) {
            self.leave_detour(id, tid, registers.pc())?;
        }
        let cause = match trap {
            Trap::Requested => return Ok(()),
            Trap::Breakpoint => match self.sites_of(id)?.that_trapped(registers?.pc()) {
                Some(address) => {
                    self.tracer.set_pc(tid, address)?;
                    Cause::Site
                }
                None => Cause::Signal(Signal::TRAP.into()),
            },
            Trap::Stepped(touched) => Cause::Stepped(touched),
            Trap::Signal(info) => {
                Cause::Signal(ReceivedSignal { address: info.fault_address, ..info.signal.into() })
            }
            Trap::Spawned(Spawn::Thread, tid) => {
                let child = self.add_host_thread(id.inferior, tid, State::Stopped);
                if let Some(info) = self.thread_info(child) {
                    self.notify(Notice::ThreadStarted(info));
                }
                self.queue(child, Cause::Idle);
                Cause::Idle
            }
            Trap::Spawned(spawn, child) => {
                Cause::Forked(self.note_fork(id, child, spawn == Spawn::Vfork)?)
            }
        };
        self.queue(id, cause);
        Ok(())
    }

    fn process_exited(&mut self, number: u32, pid: Pid, exit: Exit) {
        let is_hidden = self.inferiors[&number].is_hidden();
        self.tidy_up_after(number, pid);
        self.lose_process(number);
        if self.settings.unattended && number != 1 {
            // Stopping the rest for each helper process would disturb them.
            self.inferiors.remove(&number);
            if self.selection.inferior == number {
                let _ = self.select_inferior(1);
            }
        } else if !is_hidden {
            let (set, unset, value) = match exit {
                Exit::Code(code) => ("_exitcode", "_exitsignal", code),
                Exit::Signal(signal) => ("_exitsignal", "_exitcode", signal.0),
            };
            self.set_convenience(set, Value::integer(value.into()));
            self.unset_convenience(unset);
            self.queue(ThreadId::host(number, pid), Cause::Exited(pid, exit));
        }
    }
}
