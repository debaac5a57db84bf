//! The selected inferior's threads, regions, tasks and control variables.

use std::collections::BTreeMap;

use ompd::Scope;
use runtimes::{Entry, Wait, is_outlined, libgomp};
use symbols::SourceLine;

use super::Seat;
use super::directive::{Directive, directive_line};
use super::outline::Outline;
use super::session::Process;
use crate::error::{bail, error};
use crate::{Engine, Error, Result, StackFrame, ThreadId};

const MAX_ANCESTORS: usize = 1000;

/// What a thread is doing.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum OmpState {
    /// It runs the program's code.
    Working,
    /// It is a worker that waits for a region.
    Idle,
    /// It is in the runtime for no known wait, as when it joins or leaves a team.
    InRuntime,
    /// It waits.
    Waiting {
        /// In what.
        wait: Wait,
        /// The address of the lock.
        lock: Option<u64>,
        /// The name of the lock's variable, or of the critical section.
        name: Option<String>,
    },
}

/// One host thread.
#[derive(Clone, Debug)]
pub struct OmpThread {
    /// Which.
    pub id: ThreadId,
    /// Its innermost seat, unless it is idle, and its state. Or why they cannot be read.
    pub status: Result<(Option<Seat>, OmpState), String>,
    /// The innermost line of the program that it is in.
    pub source: Option<SourceLine>,
}

/// An open parallel region.
#[derive(Clone, Debug)]
pub struct OmpRegion {
    /// Its nesting level, from 1.
    pub level: i64,
    /// The size of its team.
    pub size: i64,
    /// The threads that have joined it, by their numbers in the team.
    pub members: BTreeMap<i64, ThreadId>,
    /// The line of its directive, or else that of the call which led there.
    pub source: Option<SourceLine>,
    /// The function that has that line.
    pub function: Option<String>,
}

/// A task.
#[derive(Clone, Debug)]
pub struct OmpTask {
    /// Whether it is a thread's share of a region, or at level zero the initial task.
    pub is_implicit: bool,
    /// Whether it is final.
    pub is_final: bool,
    /// The level of its region.
    pub level: i64,
    /// The name and first line of its body.
    pub body: Option<(String, Option<SourceLine>)>,
}

/// The tasks around one thread.
#[derive(Clone, Debug)]
pub struct OmpTasks {
    /// Its current task, then the one that created that, and so on while they have not ended.
    pub chain: Vec<OmpTask>,
    /// The explicit tasks that the members of its team are in.
    pub running: Vec<(ThreadId, OmpTask)>,
    /// Those that are ready to run, unless the runtime does not tell.
    pub queued: Option<Vec<OmpTask>>,
}

/// An internal control variable.
#[derive(Clone, Debug)]
pub struct OmpIcv {
    /// Its standard name.
    pub name: String,
    /// What it belongs to: `address_space`, `thread`, `parallel` or `task`.
    pub scope: String,
    /// Its value, if the runtime has one.
    pub value: Option<String>,
}

impl Engine {
    /// Every host thread.
    pub fn omp_threads(&self) -> Result<Vec<OmpThread>> {
        let process = self.inspectable(self.selection.inferior)?;
        let describe = |id| {
            let outline = self.outline(id);
            let status = self.omp_status(&process, id, &outline).map_err(|cause| cause.to_string());
            let first = outline.current_passage().map_or(0, |passage| passage.levels.end);
            let mut frames =
                outline.frames[first..].iter().filter(|it| !runtimes::is_system_frame(&it.frame));
            let own = frames.find_map(StackFrame::source);
            let of_region = || self.opener_frame(status.as_ref().ok()?.0?)?.source();
            OmpThread { id, source: own.or_else(of_region), status }
        };
        Ok(self.own_host_threads().map(describe).collect())
    }

    /// The open regions, each followed by those that its members have opened.
    pub fn omp_regions(&self) -> Result<Vec<OmpRegion>> {
        self.inspectable(self.selection.inferior)?;
        let mut seats = BTreeMap::new();
        for id in self.own_host_threads() {
            seats.insert(id, self.outline(id).seats.clone().map_err(Error::Message)?);
        }
        // A thread opens one region at a level, so the two name it.
        let mut regions = BTreeMap::new();
        for (&id, seat) in seats.iter().flat_map(|(id, own)| own.iter().map(move |seat| (id, seat)))
        {
            if seat.level > 0 {
                let new = || {
                    let opener = self.opener_frame(*seat);
                    OmpRegion {
                        level: seat.level,
                        size: seat.size,
                        members: BTreeMap::new(),
                        source: opener.as_ref().and_then(StackFrame::source),
                        function: opener.and_then(|it| it.frame.name()),
                    }
                };
                let region = regions.entry((seat.primary, seat.level)).or_insert_with(new);
                region.members.insert(seat.number, id);
                // A function that ends in its construct has left the stack, but the body tells.
                if let Some(Directive { source, parent: Some(parent) }) =
                    self.outline(id).body_of(seat.level).and_then(Directive::of_frame)
                    && region.source.as_ref() != Some(&source)
                {
                    (region.source, region.function) =
                        (Some(source), parent.name().map(String::from));
                }
            }
        }
        let mut tree = Vec::new();
        while let Some(&root) = regions.keys().min_by_key(|(primary, level)| (*level, *primary)) {
            let mut pending = vec![root];
            while let Some(key) = pending.pop() {
                let Some(region) = regions.remove(&key) else { continue };
                pending.extend(
                    region.members.values().rev().map(|&member| (Some(member), region.level + 1)),
                );
                tree.push(region);
            }
        }
        Ok(tree)
    }

    /// The threads whose regions are hidden, since they run a `target` region on the host in them.
    pub fn omp_threads_set_aside(&self) -> Vec<ThreadId> {
        self.own_host_threads().filter(|&id| self.outline(id).hides_regions()).collect()
    }

    /// The tasks around the selected thread.
    pub fn omp_tasks(&self) -> Result<OmpTasks> {
        let process = self.inspectable(self.selection.inferior)?;
        let id = self.working_thread()?;
        let thread = process.thread(id)?;
        let ancestors = std::iter::successors(Some(thread.task()?), |task| task.generating().ok());
        let describe = |(index, task)| self.describe_task(id, &task, index == 0);
        let chain =
            ancestors.take(MAX_ANCESTORS).enumerate().map(describe).collect::<Result<Vec<_>>>()?;

        let region = thread.region()?;
        let mut running = Vec::new();
        for other in self.own_host_threads() {
            let task = process.thread(other).ok().and_then(|thread| thread.task().ok());
            if let Some(task) = task.filter(|task| task.region().is_ok_and(|it| it.is(&region))) {
                running.push((other, self.describe_task(other, &task, true)?));
            }
        }
        running.retain(|(_, task)| !task.is_implicit);

        let level = region.number("levels-var")?;
        let mut bodies = BTreeMap::new();
        let ready = |entry: Option<u64>| {
            let body = bodies.entry(entry).or_insert_with(|| self.body_at(id, entry?)).clone();
            OmpTask { is_implicit: false, is_final: false, level, body }
        };
        let pthread = process.pthread(id)?;
        let queued =
            process.libgomp().map(|libgomp| libgomp.queued_tasks(&process, pthread)).transpose()?;
        Ok(OmpTasks {
            chain,
            running,
            queued: queued.map(|entries| entries.into_iter().map(ready).collect()),
        })
    }

    /// The control variables as the selected thread has them.
    pub fn omp_icvs(&self) -> Result<Vec<OmpIcv>> {
        let process = self.inspectable(self.selection.inferior)?;
        let thread = process.thread(self.working_thread()?)?;
        let describe = |icv: &ompd::Icv| {
            let value = match thread.icv_text(icv) {
                Err(fatal @ ompd::Error::Unusable(_)) => return Err(fatal.into()),
                text => text.ok(),
            };
            let scope = if icv.scope == Scope::GLOBAL { Scope::ADDRESS_SPACE } else { icv.scope };
            Ok(OmpIcv { name: icv.name.clone(), scope: scope.name().unwrap_or_default(), value })
        };
        // LLVM's library repeats some under the names of OpenMP 5.0.
        process
            .inspector()?
            .icvs()
            .iter()
            .filter(|icv| !icv.name.starts_with("ompd-"))
            .map(describe)
            .collect()
    }

    fn own_host_threads(&self) -> impl Iterator<Item = ThreadId> {
        self.threads()
            .into_iter()
            .filter(|id| id.inferior == self.selection.inferior && !id.is_wave())
    }

    fn working_thread(&self) -> Result<ThreadId> {
        let id = self.selection.thread.filter(|id| !id.is_wave());
        let id = id.ok_or_else(|| error!("Select a host thread first."))?;
        if self.outline(id).seats.clone().map_err(Error::Message)?.is_empty() {
            bail!(
                "This thread is idle, so it has no task. \"info omp threads\" shows those that \
                 work."
            );
        }
        Ok(id)
    }

    /// The frame that opened the region of `seat`.
    pub(crate) fn opener_frame(&self, seat: Seat) -> Option<StackFrame> {
        let outline = self.outline(seat.primary?);
        let passage = &outline.passages[outline.opening(seat.level)?];
        outline.frames.get(passage.levels.end).filter(|_| !passage.is_thread_start).cloned()
    }

    fn omp_status(
        &self,
        process: &Process,
        id: ThreadId,
        outline: &Outline,
    ) -> Result<(Option<Seat>, OmpState)> {
        let seats = outline.seats.clone().map_err(Error::Message)?;
        let Some(&seat) = seats.first() else { return Ok((None, OmpState::Idle)) };
        let Some(passage) = outline.current_passage() else {
            return Ok((Some(seat), OmpState::Working));
        };

        let (registers, pthread) = (self.general_registers(id)?, process.pthread(id)?);
        let (state, wait_id) =
            process.thread(id).ok().and_then(|thread| thread.state().ok()).unzip();
        let is_at_barrier =
            || process.libgomp().is_some_and(|it| it.is_at_barrier(process, pthread, &registers.0));
        let wait = match (state.and_then(Wait::of), passage.entry) {
            (Some(wait), _) | (None, Some(Entry::Wait(wait))) => wait,
            (None, Some(Entry::Target)) => Wait::Target,
            _ if is_at_barrier() => Wait::ImplicitBarrier,
            _ => return Ok((Some(seat), OmpState::InRuntime)),
        };
        let in_register =
            || process.libgomp().and_then(|_| libgomp::awaited_lock(process, registers["rdi"]));
        let has_lock = matches!(wait, Wait::Lock | Wait::Critical);
        let lock = has_lock.then(|| wait_id.filter(|&id| id != 0).or_else(in_register)).flatten();
        let name = lock.and_then(|lock| self.symbol_around(id.inferior, lock)).and_then(
            |(symbol, offset)| match wait {
                Wait::Critical => libgomp::critical_name(&symbol.name).map(String::from),
                _ => Some(symbol.name_with(offset)),
            },
        );
        Ok((Some(seat), OmpState::Waiting { wait, lock, name }))
    }

    fn describe_task(&self, id: ThreadId, task: &ompd::Task, is_current: bool) -> Result<OmpTask> {
        let level = task.region()?.number("levels-var")?;
        // libgomp has no record of most bodies, but that of a current task is on its thread's stack.
        let on_stack = || {
            let outline = self.outline(id);
            let passage =
                outline.passages.iter().find(|it| it.calls_back).filter(|_| is_current)?;
            (level > 0 || matches!(passage.entry, Some(Entry::Task(_)))).then_some(())?;
            let frame = &outline.frames.get(passage.levels.start.checked_sub(1)?)?.frame;
            let is_body = frame.symbol().is_some_and(|symbol| is_outlined(&symbol.name));
            is_body.then(|| frame.physical_id().function)
        };
        let entry = task.function().ok().filter(|&entry| entry != 0).or_else(on_stack);
        Ok(OmpTask {
            is_implicit: task.number("implicit-task-var")? != 0,
            is_final: task.number("final-task-var")? != 0,
            level,
            body: entry.and_then(|entry| self.body_at(id, entry)),
        })
    }

    fn body_at(&self, id: ThreadId, entry: u64) -> Option<(String, Option<SourceLine>)> {
        let loaded = self.inferiors.get(&id.inferior)?.module_at(entry)?;
        let (module, address) = (&loaded.module, loaded.to_file(entry));
        let described =
            module.function_at(address).map(|it| it.name()).filter(|name| !name.is_empty());
        let name = described.or_else(|| Some(module.symbol_at(address)?.demangled()));
        Some((name.unwrap_or_else(|| format!("{entry:#x}")), directive_line(module, address)))
    }
}
