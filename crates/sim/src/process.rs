//! The GPU side of one process, and how threads share it.
//!
//! One lock guards everything. A worker takes a workgroup out, runs it without the lock, and puts
//! it back. Whoever needs to see every wave pauses the workers, which takes at most one slice.

use std::net::Shutdown;
use std::ops::{Deref, DerefMut};
use std::os::unix::net::UnixStream;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, OnceLock, PoisonError, Weak};
use std::time::{Duration, Instant};

use gpu::EventKind;
use rustix::event::{PollFd, PollFlags, Timespec};

use crate::Config;
use crate::events::Debugger;
use crate::machine::{Machine, Turn};
use crate::workgroup::Workgroup;

/// How often a queue that waits looks at its signal.
const POLL_INTERVAL: Duration = Duration::from_millis(10);

pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

pub struct Process {
    pub config: Config,
    /// Set once the program has connected, and dead once its session is over.
    socket: OnceLock<Weak<UnixStream>>,
    state: Mutex<State>,
    /// How many threads wait for the workers to put their workgroups back.
    pausing: AtomicUsize,
    work_arrived: Condvar,
    workers_paused: Condvar,
    acknowledged: Condvar,
}

#[derive(Default)]
pub struct State {
    /// `None` while the runtime is not up.
    pub machine: Option<Machine>,
    pub debugger: Option<Debugger>,
    busy_workers: usize,
    sleeping_workers: usize,
}

impl State {
    fn lets_waves_run(&self) -> bool {
        self.debugger.as_ref().is_none_or(Debugger::lets_waves_run)
    }

    fn needs_a_worker(&self) -> bool {
        self.sleeping_workers > 0
            && self.lets_waves_run()
            && self
                .machine
                .as_ref()
                .is_some_and(|machine| machine.may_have_work() || machine.needs_polling)
    }
}

/// The locked state. Releasing it wakes a worker if there may be something to run.
pub struct Locked<'a> {
    process: &'a Process,
    state: MutexGuard<'a, State>,
}

impl Deref for Locked<'_> {
    type Target = State;
    fn deref(&self) -> &State {
        &self.state
    }
}

impl DerefMut for Locked<'_> {
    fn deref_mut(&mut self) -> &mut State {
        &mut self.state
    }
}

impl Drop for Locked<'_> {
    fn drop(&mut self) {
        if self.state.needs_a_worker() {
            self.process.work_arrived.notify_one();
        }
    }
}

impl Process {
    pub fn new(config: Config) -> Self {
        Self {
            config,
            socket: OnceLock::new(),
            state: Mutex::default(),
            pausing: AtomicUsize::new(0),
            work_arrived: Condvar::new(),
            workers_paused: Condvar::new(),
            acknowledged: Condvar::new(),
        }
    }

    /// Records the program's connection, and tells whether it is the first.
    pub fn connect(&self, socket: &Arc<UnixStream>) -> bool {
        self.socket.set(Arc::downgrade(socket)).is_ok()
    }

    /// Whether the program has ended or called exec, even if its session has not noticed yet.
    pub fn has_hung_up(&self) -> bool {
        let is_closed = |socket: Arc<UnixStream>| {
            let sockets = &mut [PollFd::new(&socket, PollFlags::RDHUP)];
            rustix::event::poll(sockets, Some(&Timespec::default())) == Ok(1)
        };
        self.socket.get().is_some_and(|socket| socket.upgrade().is_none_or(is_closed))
    }

    pub fn hang_up(&self) {
        if let Some(socket) = self.socket.get().and_then(Weak::upgrade) {
            // It fails only if the other end was quicker.
            let _ = socket.shutdown(Shutdown::Both);
        }
    }

    /// Locks the state while workgroups may be out with workers.
    pub fn lock(&self) -> Locked<'_> {
        Locked { process: self, state: lock(&self.state) }
    }

    /// Locks the state with every workgroup in its seat.
    pub fn pause(&self) -> Locked<'_> {
        self.pausing.fetch_add(1, Relaxed);
        let state =
            self.workers_paused.wait_while(lock(&self.state), |state| state.busy_workers > 0);
        self.pausing.fetch_sub(1, Relaxed);
        Locked { process: self, state: state.unwrap_or_else(PoisonError::into_inner) }
    }

    /// Makes a change, tells the debugger if there is one, and waits until it has dealt with it.
    pub fn announce<T, E>(
        &self,
        kind: EventKind,
        change: impl FnOnce(&mut State) -> Result<T, E>,
    ) -> Result<T, E> {
        let mut state = self.pause();
        let result = change(&mut state)?;
        if let Some(event) = state.debugger.as_mut().map(|debugger| debugger.post(kind)) {
            drop(state);
            let is_open = |state: &mut State| {
                state.debugger.as_ref().is_some_and(|debugger| !debugger.is_acknowledged(event))
            };
            drop(self.acknowledged.wait_while(lock(&self.state), is_open));
        }
        Ok(result)
    }

    /// Wakes the thread in [`announce`](Self::announce).
    pub fn note_acknowledgement(&self) {
        self.acknowledged.notify_all();
    }

    /// Ends every wave, and sends the workers home.
    pub fn shut_down(&self) {
        let state = &mut *self.pause();
        if let Some(mut machine) = state.machine.take() {
            while let Some(&queue) = machine.queues.keys().next() {
                machine.destroy_queue(queue, state.debugger.as_mut());
            }
            if let Some(debugger) = &mut state.debugger {
                debugger.watchpoints.clear();
                debugger.post(EventKind::RuntimeUnloaded);
            }
        }
        self.work_arrived.notify_all();
    }

    /// The life of a worker thread.
    pub fn work(&self) {
        let (mut state, mut polled) = (lock(&self.state), Instant::now());
        loop {
            let may_run = state.lets_waves_run() && self.pausing.load(Relaxed) == 0;
            let busy_workers = state.busy_workers;
            let State { machine: Some(machine), debugger, .. } = &mut *state else { return };
            if machine.needs_polling && polled.elapsed() >= POLL_INTERVAL {
                machine.advance_queues();
                polled = Instant::now();
            }
            let is_alone = busy_workers == 0;
            if is_alone {
                machine.clear_dispatches(debugger.as_mut());
            }
            let may_run = may_run && (is_alone || !machine.is_checking);
            let Some(turn) = may_run.then(|| machine.next_turn(debugger.as_ref())).flatten() else {
                let longest = if machine.needs_polling { POLL_INTERVAL } else { Duration::MAX };
                state.sleeping_workers += 1;
                let woken = self.work_arrived.wait_timeout(state, longest);
                state = woken.unwrap_or_else(PoisonError::into_inner).0;
                state.sleeping_workers -= 1;
                continue;
            };
            let around = machine.surroundings(debugger.as_ref());
            state.busy_workers += 1;
            // This wakes the next worker, if there is more to run.
            drop(Locked { process: self, state });

            let mut group = match turn {
                Turn::New(admission) => Box::new(Workgroup::new(admission)),
                Turn::Next(group) => group,
            };
            // A bug in the interpreter must not leave the program and the debugger waiting.
            let used_up =
                catch_unwind(AssertUnwindSafe(|| group.take_turn(&around, &self.pausing)));
            drop(around);

            state = lock(&self.state);
            state.busy_workers -= 1;
            if let State { machine: Some(machine), debugger, .. } = &mut *state {
                let key = group.admission.first_wave;
                machine.scheduler.put_back(group, matches!(used_up, Ok(true)));
                machine.settle(key, debugger.as_mut());
                if used_up.is_err() {
                    machine.fail("the simulator failed; please report this as a bug".into());
                }
            }
            if state.busy_workers == 0 && self.pausing.load(Relaxed) > 0 {
                self.workers_paused.notify_all();
            }
        }
    }
}
