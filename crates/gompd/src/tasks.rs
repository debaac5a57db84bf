//! Tasks: their ancestry, their functions and their queues.

use ompd_abi::Rc;

use crate::{Field, Region, Result, Thread, View};

/// A bound on the length of any list, so that a cycle ends.
pub(crate) const MAX_LINKS: usize = 1 << 16;
/// A task has one `priority_node` for each queue that it can be in.
const TEAM_NODE: u64 = 0;
const CHILD_NODE: u64 = 16;

/// A task of a region.
#[derive(Clone, Copy, Debug)]
pub struct Task {
    /// Zero for an initial task, for which libgomp makes a structure only when it must.
    pub(crate) address: u64,
    pub(crate) region: Region,
}

impl Task {
    pub(crate) fn identity(&self) -> u64 {
        if self.address == 0 { self.region.identity() } else { self.address }
    }
}

/// libgomp's `gomp_task_kind`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TaskKind {
    /// A thread's share of a region, or an initial task.
    Implicit,
    /// Explicit, and run at once by the thread that met it.
    Undeferred,
    /// Deferred, and not started.
    Waiting,
    /// Deferred, and started.
    Tied,
    /// Running on a device.
    OnDevice,
    /// Its body has ended, but its event has not been fulfilled.
    Detached,
}

impl View<'_> {
    /// The task that `thread` is running. An idle thread has none.
    pub fn current_task(&self, thread: Thread) -> Result<Task> {
        self.task_at(self.get(thread.0, Field::CurrentTask)?, self.region(thread)?)
    }

    fn task_at(&self, address: u64, region: Region) -> Result<Task> {
        if address == 0 && region.level > 0 {
            return Err(Rc::ERROR);
        }
        let is_initial = region.level == 0 && self.kind_at(address) == Ok(TaskKind::Implicit);
        Ok(Task { address: if is_initial { 0 } else { address }, region })
    }

    /// What kind of task it is.
    pub fn kind(&self, task: Task) -> Result<TaskKind> {
        self.kind_at(task.address)
    }

    fn kind_at(&self, address: u64) -> Result<TaskKind> {
        use TaskKind::*;
        let number = if address == 0 { 0 } else { self.get(address, Field::Kind)? };
        let kinds = [Implicit, Undeferred, Waiting, Tied, OnDevice, Detached];
        kinds.get(number as usize).copied().ok_or(Rc::ERROR)
    }

    pub(crate) fn member_task(&self, region: Region, number: u64) -> Result<Task> {
        if number >= self.team_size(region)? {
            return Err(Rc::BAD_INPUT);
        }
        let address = if region.level == 0 { 0 } else { self.implicit_task(region.team, number)? };
        Ok(Task { address, region })
    }

    /// The task that created `task`. libgomp forgets it when it ends.
    pub(crate) fn generating(&self, task: Task) -> Result<Task> {
        if task.address == 0 {
            return Err(Rc::UNAVAILABLE);
        }
        let parent = self.get(task.address, Field::Parent)?;
        match self.kind(task)? {
            _ if parent == task.address => Err(Rc::ERROR),
            TaskKind::Implicit => self.task_at(parent, self.enclosing(task.region)?),
            TaskKind::Undeferred => self.task_at(parent, task.region),
            _ if parent == 0 => Err(Rc::UNAVAILABLE),
            _ => self.task_at(parent, task.region),
        }
    }

    /// The task that was current on the same thread before `task` began. By the standard, an
    /// implicit task has none.
    pub(crate) fn scheduling(&self, task: Task) -> Result<Task> {
        match self.kind(task)? {
            TaskKind::Implicit => Err(Rc::UNAVAILABLE),
            TaskKind::Undeferred => self.generating(task),
            _ => self.task_at(self.tracked_predecessor(task)?, task.region),
        }
    }

    /// The entry of the function that is the body of `task`.
    pub fn function(&self, task: Task) -> Result<u64> {
        match self.kind(task)? {
            // The runtime does not call an initial task.
            TaskKind::Implicit if task.region.level == 0 => Err(Rc::UNAVAILABLE),
            // A member that has yet to enter it has no record, but the primary thread has one by then.
            // That is only the fallback, since a tool need not have stopped the primary thread.
            TaskKind::Implicit => self
                .tracked_function(task)
                .or_else(|_| self.tracked_function(self.member_task(task.region, 0)?)),
            TaskKind::Undeferred => self.tracked_function(task),
            _ => match self.get(task.address, Field::Function)? {
                // A deferred `target` construct.
                0 => Err(Rc::UNAVAILABLE),
                function => self.behind_thunk(function),
            },
        }
    }

    /// The `gomp_task` of `task`, or zero for an initial task that still has none.
    pub(crate) fn structure(&self, task: Task) -> Result<u64> {
        if task.address != 0 {
            return Ok(task.address);
        }
        let thread = task.region.witness;
        let (outermost, _) = self.ancestor(self.seat(thread)?.ok_or(Rc::STALE_HANDLE)?, 1)?;
        let mut address = match outermost.level {
            0 => self.get(thread.0, Field::CurrentTask)?,
            _ => self.get(self.implicit_task(outermost.team, 0)?, Field::Parent)?,
        };
        for _ in 0..MAX_LINKS {
            if self.kind_at(address)? == TaskKind::Implicit {
                return Ok(address);
            }
            address = self.get(address, Field::Parent)?;
        }
        Err(Rc::ERROR)
    }

    /// Fails unless `task` has yet to end.
    pub(crate) fn check_task(&self, task: Task) -> Result<()> {
        self.seat_in(task.region)?;
        let current = |thread: Thread| self.get(thread.0, Field::CurrentTask);
        if task.address == 0 || current(task.region.witness)? == task.address {
            return Ok(());
        }
        let size = self.team_size(task.region)?;
        let is_alive = match self.kind(task).map_err(|_| Rc::STALE_HANDLE)? {
            TaskKind::Implicit => match self.implicit_task(task.region.team, 0) {
                Ok(first) => {
                    (first..self.implicit_task(task.region.team, size)?).contains(&task.address)
                }
                Err(_) => true,
            },
            TaskKind::Undeferred => {
                let members = (0..size).filter_map(|number| self.member(task.region, number).ok());
                let mut threads = [task.region.witness].into_iter().chain(members);
                threads.any(|thread| {
                    let parent = |&task: &u64| self.get(task, Field::Parent).ok();
                    let chain = std::iter::successors(current(thread).ok(), parent);
                    chain.take(MAX_LINKS).any(|other| other == task.address)
                })
            }
            _ => match self.get(task.address, Field::Parent)? {
                0 => true,
                parent => {
                    let siblings = self.queue(self.at(parent, Field::Children)?, CHILD_NODE);
                    siblings.is_ok_and(|siblings| siblings.contains(&task.address))
                }
            },
        };
        is_alive.then_some(()).ok_or(Rc::STALE_HANDLE)
    }

    /// The tasks of `region` that are ready and wait for a thread, highest priority first.
    pub fn queued_tasks(&self, region: Region) -> Result<Vec<Task>> {
        if region.team == 0 {
            return Ok(Vec::new());
        }
        let addresses = self.queue(self.at(region.team, Field::Queue)?, TEAM_NODE)?;
        Ok(addresses.into_iter().map(|address| Task { address, region }).collect())
    }

    /// Reads a `priority_queue`: one ring of tasks, or a tree with a ring for each priority.
    fn queue(&self, queue: u64, node: u64) -> Result<Vec<u64>> {
        let word = |base, offset| self.program.word(base, offset);
        let mut rings = vec![(0, word(queue, 16)?)];
        let mut branches = vec![word(queue, 0)?];
        while let Some(branch) = branches.pop() {
            if rings.len() > MAX_LINKS {
                return Err(Rc::ERROR);
            }
            if branch != 0 {
                rings.push((word(branch, 0)? as i32, word(branch, 8)?));
                branches.extend([word(branch, 24)?, word(branch, 32)?]);
            }
        }
        rings.sort_by_key(|&(priority, _)| std::cmp::Reverse(priority));

        let offset = self.offset(Field::QueueNodes)? + node;
        let mut tasks = Vec::new();
        for (_, first) in rings.into_iter().filter(|&(_, first)| first != 0) {
            let mut link = first;
            loop {
                tasks.push(link.wrapping_sub(offset));
                link = word(link, 0)?;
                if tasks.len() > MAX_LINKS {
                    return Err(Rc::ERROR);
                } else if link == first {
                    break;
                }
            }
        }
        Ok(tasks)
    }
}
