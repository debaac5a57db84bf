//! States and frames, with what the preload companion has tracked if the program has it.

use std::mem::offset_of;

use ompd_abi::companion::{Activation, Directory, REGION_EDGE, THUNK_COUNT, THUNK_SIZE};
use ompd_abi::{Rc, State};

use crate::tasks::MAX_LINKS;
use crate::{Field, Global, Result, Task, Thread, View};

/// The runtime's frames around a task's own. Zero means that there is none.
pub(crate) struct Frames {
    pub exit: u64,
    pub enter: u64,
}

macro_rules! read {
    ($view:expr, $base:expr, $structure:ident . $member:ident) => {
        $view.program.word($base, offset_of!($structure, $member) as u64)
    };
}

impl View<'_> {
    /// The state of `thread`, and what it waits for or zero.
    ///
    /// Of all waits, libgomp's memory shows only `taskwait`. The others count as work.
    pub(crate) fn state(&self, thread: Thread) -> Result<(State, u64)> {
        let Some(seat) = self.seat(thread)? else { return Ok((State::IDLE, 0)) };
        if let Ok(innermost @ 1..) = self.innermost(thread)
            && read!(self, innermost, Activation.function)? == 0
        {
            let state = State(read!(self, innermost, Activation.state)? as i64);
            let lock = |global| self.runtime.layout.global(global).unwrap_or(0);
            let wait_id = match (state, read!(self, innermost, Activation.wait_id)?) {
                (State::WAIT_CRITICAL, 0) => lock(Global::CriticalLock),
                (State::WAIT_ATOMIC, _) => lock(Global::AtomicLock),
                (State::OVERHEAD, _) => 0,
                (_, wait_id) => wait_id,
            };
            return state.name().map(|_| (state, wait_id)).ok_or(Rc::ERROR);
        }
        let task = self.get(thread.0, Field::CurrentTask)?;
        let state = match (task != 0).then(|| self.get(task, Field::Taskwait)) {
            Some(Ok(1..)) => State::WAIT_TASKWAIT,
            Some(Err(error)) if error != Rc::UNAVAILABLE => return Err(error),
            _ if seat.level == 0 => State::WORK_SERIAL,
            _ => State::WORK_PARALLEL,
        };
        Ok((state, 0))
    }

    /// The current task by the standard. Where a region begins or ends, that is the one that met the
    /// construct, though libgomp is in the primary thread's implicit task.
    pub(crate) fn bound_task(&self, thread: Thread) -> Result<Task> {
        let task = self.current_task(thread)?;
        let is_at_edge = self.innermost(thread).is_ok_and(|innermost| {
            read!(self, innermost, Activation.state) == Ok(State::OVERHEAD.0 as u64)
                && read!(self, innermost, Activation.wait_id) == Ok(REGION_EDGE)
        });
        if is_at_edge { self.generating(task) } else { Ok(task) }
    }

    pub(crate) fn frames(&self, task: Task) -> Result<Frames> {
        let (chain, index) = self.activation(task)?;
        let enter = index.checked_sub(1).map_or(0, |inner| chain[inner]);
        Ok(Frames { exit: chain[index], enter })
    }

    pub(crate) fn tracked_function(&self, task: Task) -> Result<u64> {
        read!(self, self.frames(task)?.exit, Activation.function)
    }

    /// The structure of the task that its thread left for `task`, or zero for an initial task.
    pub(crate) fn tracked_predecessor(&self, task: Task) -> Result<u64> {
        let (chain, index) = self.activation(task)?;
        for &outer in chain[index + 1..].iter().filter(|&&outer| outer != 0) {
            if let icvs @ 1.. = read!(self, outer, Activation.task_icvs)? {
                return Ok(icvs.wrapping_sub(self.offset(Field::Icvs)?));
            }
        }
        (task.region.level == 0).then_some(0).ok_or(Rc::UNAVAILABLE)
    }

    /// The function that libgomp was really asked to run.
    pub(crate) fn behind_thunk(&self, function: u64) -> Result<u64> {
        let Some(directory) = self.runtime.companion else { return Ok(function) };
        let index =
            function.wrapping_sub(read!(self, directory, Directory.thunks)?) / THUNK_SIZE as u64;
        if index >= THUNK_COUNT as u64 {
            return Ok(function);
        }
        read!(self, directory.wrapping_add(index * 8), Directory.functions)
    }

    /// The activations of the thread that runs `task`, and the index of the task's own. They go from
    /// the innermost to a final zero, which stands for the initial task.
    fn activation(&self, task: Task) -> Result<(Vec<u64>, usize)> {
        let region = task.region;
        if task.address == 0 {
            let chain = self.activations(region.witness)?;
            let last = chain.len() - 1;
            return Ok((chain, last));
        }
        self.runtime.companion.ok_or(Rc::NEEDS_STATE_TRACKING)?;
        let icvs = self.at(task.address, Field::Icvs)?;
        let members =
            (0..self.team_size(region)?).filter_map(|number| self.member(region, number).ok());
        for thread in [region.witness].into_iter().chain(members) {
            let chain = self.activations(thread)?;
            let runs_task =
                |&activation: &u64| read!(self, activation, Activation.task_icvs) == Ok(icvs);
            if let Some(index) = chain.iter().position(runs_task) {
                return Ok((chain, index));
            }
        }
        Err(Rc::UNAVAILABLE)
    }

    fn activations(&self, thread: Thread) -> Result<Vec<u64>> {
        let mut chain = vec![self.innermost(thread)?];
        while let Some(&last @ 1..) = chain.last() {
            if chain.len() > MAX_LINKS {
                return Err(Rc::ERROR);
            }
            chain.push(read!(self, last, Activation.outer)?);
        }
        Ok(chain)
    }

    fn innermost(&self, thread: Thread) -> Result<u64> {
        let directory = self.runtime.companion.ok_or(Rc::NEEDS_STATE_TRACKING)?;
        match read!(self, directory, Directory.innermost)? {
            // The companion has not started yet.
            0 => Ok(0),
            offset => self.program.word(self.thread_pointer(thread)?, offset),
        }
    }
}
