//! Catchpoints on OpenMP events.
//!
//! A stock libgomp announces nothing. So there are sites on the runtime's entry points, which lead to
//! sites on the bodies that they are given and on the places that they return to. There are none
//! while no such catchpoint is enabled.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::{Rc, Weak};

use runtimes::Entry;

use crate::breakpoint::Trigger;
use crate::sites::{Site, Sites};
use crate::{BreakpointKind, Catch, Engine, HitDetail, Result, ThreadId};

/// glibc calls it in each thread that ends, and in `exit`.
const THREAD_END: &str = "__call_tls_dtors";

/// What begins or ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum OmpSubject {
    /// A parallel region, once for its whole team.
    Parallel,
    /// An explicit task.
    Task,
    /// An OpenMP thread.
    Thread,
    /// A `target` region, as the host sees it.
    Target,
}

/// An OpenMP event that can be caught.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct OmpEvent {
    /// Of what.
    pub subject: OmpSubject,
    /// Whether it is the end, and not the beginning.
    pub is_end: bool,
}

impl OmpEvent {
    /// The words that name it in a command.
    pub fn name(self) -> &'static str {
        let names = match self.subject {
            OmpSubject::Parallel => ["omp parallel begin", "omp parallel end"],
            OmpSubject::Task => ["omp task begin", "omp task end"],
            OmpSubject::Thread => ["omp thread begin", "omp thread end"],
            OmpSubject::Target => ["omp target begin", "omp target end"],
        };
        names[usize::from(self.is_end)]
    }
}

#[derive(Clone, Copy)]
enum Hook {
    Entry(Entry),
    /// The first instruction of a region's or a task's body.
    Body(OmpSubject),
    ThreadEnd,
}

/// An event that happens when `thread` reaches `site`.
struct Pending {
    thread: ThreadId,
    site: Site,
    /// The stack pointer that it must have then, so that recursion does not fool it.
    stack_pointer: Option<u64>,
    event: OmpEvent,
}

pub(super) struct Hooks {
    table: Weak<Sites>,
    wanted: BTreeSet<OmpEvent>,
    sites: BTreeMap<u64, (Site, Hook)>,
    pending: Vec<Pending>,
    /// The threads that are past their beginning.
    begun: BTreeSet<ThreadId>,
}

impl Hooks {
    fn wants(&self, subject: OmpSubject) -> bool {
        self.wanted.iter().any(|event| event.subject == subject)
    }

    /// An address that cannot be written is one that the program is about to crash on.
    fn plant(&self, address: u64) -> Option<Site> {
        self.table.upgrade()?.plant(address).ok()
    }

    fn hook(&mut self, address: u64, hook: Hook) {
        self.sites.extend(self.plant(address).map(|site| (address, (site, hook))));
    }

    fn expect(
        &mut self,
        thread: ThreadId,
        address: u64,
        stack_pointer: Option<u64>,
        event: OmpEvent,
    ) {
        if self.wanted.contains(&event) {
            self.pending.extend(self.plant(address).map(|site| Pending {
                thread,
                site,
                stack_pointer,
                event,
            }));
        }
    }
}

impl Engine {
    /// Brings an inferior's sites in line with the catchpoints and its libraries.
    pub(crate) fn arm_omp_catchpoints(&mut self, number: u32) {
        let event = |it: &crate::Breakpoint| match it.kind {
            BreakpointKind::Catch(Catch::Omp(event)) if it.is_enabled => Some(event),
            _ => None,
        };
        let wanted: BTreeSet<OmpEvent> = self.breakpoints().filter_map(event).collect();
        let old = self.openmp.hooks.remove(&number);
        let Some(table) = self
            .live(number)
            .ok()
            .filter(|_| !wanted.is_empty())
            .map(|live| Rc::downgrade(&live.sites))
        else {
            return;
        };
        let old = old.filter(|old| old.table.ptr_eq(&table));
        let is_new = old.as_ref().is_none_or(|old| old.wanted != wanted);
        let mut hooks = Hooks {
            table,
            wanted,
            sites: BTreeMap::new(),
            pending: Vec::new(),
            begun: BTreeSet::new(),
        };
        if let Some(mut old) = old {
            old.pending
                .retain(|it| hooks.wanted.contains(&it.event) && self.threads.is_alive(it.thread));
            old.sites.retain(|_, (_, hook)| {
                !is_new
                    || matches!(hook, Hook::Body(OmpSubject::Task)) && hooks.wants(OmpSubject::Task)
            });
            (hooks.sites, hooks.pending, hooks.begun) = (old.sites, old.pending, old.begun);
        }
        if self.openmp_process(number).is_some() {
            self.hook_runtime(number, &mut hooks);
            if is_new {
                self.hook_work_under_way(number, &mut hooks);
            }
        }
        self.openmp.hooks.insert(number, hooks);
    }

    fn hook_runtime(&self, number: u32, hooks: &mut Hooks) {
        let address = |name| self.inferiors[&number].symbol_address(name);
        for &(entry, names) in Entry::ALL {
            let is_needed = match entry {
                Entry::Parallel(_) => {
                    hooks.wants(OmpSubject::Parallel) || hooks.wants(OmpSubject::Thread)
                }
                Entry::Task(_) => hooks.wants(OmpSubject::Task),
                Entry::Target => hooks.wants(OmpSubject::Target),
                Entry::Teams(_) | Entry::Wait(_) => false,
            };
            for address in names.iter().filter(|_| is_needed).filter_map(|name| address(name)) {
                hooks.hook(address, Hook::Entry(entry));
            }
        }
        if let Some(address) =
            hooks.wants(OmpSubject::Thread).then(|| address(THREAD_END)).flatten()
        {
            hooks.hook(address, Hook::ThreadEnd);
        }
    }

    /// Finds the threads, regions and tasks that began before there was a catchpoint.
    fn hook_work_under_way(&self, number: u32, hooks: &mut Hooks) {
        let Some(process) = self.openmp_process(number) else { return };
        let threads = self.threads.on_host(number);
        for &(id, _) in &threads {
            let outline = self.outline(id);
            if outline.passages.iter().any(|it| it.is_thread_start || !it.regions.is_empty()) {
                hooks.begun.insert(id);
            }
            for passage in &outline.passages {
                let mut expect_return = |level: usize, subject| {
                    let (Some(callee), Some(caller)) =
                        (level.checked_sub(1), outline.frames.get(level))
                    else {
                        return;
                    };
                    let (cfa, event) =
                        (outline.frames[callee].frame.cfa(), OmpEvent { subject, is_end: true });
                    if !hooks
                        .pending
                        .iter()
                        .any(|it| (it.thread, it.stack_pointer, it.event) == (id, cfa, event))
                    {
                        hooks.expect(id, caller.frame.pc(), cfa, event);
                    }
                };
                match passage.entry {
                    Some(Entry::Parallel(_)) => {
                        expect_return(passage.levels.end, OmpSubject::Parallel)
                    }
                    Some(Entry::Target) => expect_return(passage.levels.end, OmpSubject::Target),
                    _ => {}
                }
                if passage.calls_back
                    && (!passage.is_direct || matches!(passage.entry, Some(Entry::Task(_))))
                {
                    expect_return(passage.levels.start, OmpSubject::Task);
                }
            }
            let queued =
                || process.libgomp()?.queued_tasks(&process, process.pthread(id).ok()?).ok();
            for body in
                hooks.wants(OmpSubject::Task).then(queued).flatten().into_iter().flatten().flatten()
            {
                hooks.hook(body, Hook::Body(OmpSubject::Task));
            }
        }
    }

    /// The catchpoints that stop `thread` at `pc`, where there is a site.
    pub(crate) fn omp_triggers(&mut self, thread: ThreadId, pc: u64) -> Result<Vec<Trigger>> {
        let Some(mut hooks) =
            (!thread.is_wave()).then(|| self.openmp.hooks.remove(&thread.inferior)).flatten()
        else {
            return Ok(Vec::new());
        };
        let events = self.pass_hooks(&mut hooks, thread, pc);
        self.openmp.hooks.insert(thread.inferior, hooks);
        let mut triggers = Vec::new();
        for event in events? {
            triggers.extend(self.triggers_of(thread, Catch::Omp(event), &HitDetail::Code(None))?);
        }
        Ok(triggers)
    }

    fn pass_hooks(&self, hooks: &mut Hooks, thread: ThreadId, pc: u64) -> Result<Vec<OmpEvent>> {
        let (inferior, registers) =
            (&self.inferiors[&thread.inferior], self.general_registers(thread)?);
        let begin = |subject| OmpEvent { subject, is_end: false };
        let expect_return = |hooks: &mut Hooks, subject| -> Result<()> {
            let (address, after) =
                (inferior.read_word(registers.sp())?, registers.sp().wrapping_add(8));
            hooks.expect(thread, address, Some(after), OmpEvent { subject, is_end: true });
            Ok(())
        };
        // A beginning is shown where the body's variables can be read. By GCC's line table, a
        // prologue can reach into code that only some threads run.
        let past_prologue = |body: u64| {
            let loaded = inferior.module_at(body);
            let end =
                loaded.map_or(body, |it| it.to_loaded(it.module.after_prologue(it.to_file(body))));
            self.straight_end(thread.inferior, body, end)
        };
        let mut events = Vec::new();
        match hooks.sites.get(&pc).map(|&(_, hook)| hook) {
            Some(Hook::Entry(Entry::Parallel(register))) => {
                let body = registers[register];
                hooks.expect(thread, past_prologue(body), None, begin(OmpSubject::Parallel));
                expect_return(hooks, OmpSubject::Parallel)?;
                if hooks.wants(OmpSubject::Thread) {
                    hooks.hook(body, Hook::Body(OmpSubject::Thread));
                }
            }
            Some(Hook::Entry(Entry::Task(register))) => {
                hooks.hook(registers[register], Hook::Body(OmpSubject::Task))
            }
            Some(Hook::Entry(_)) => {
                events.push(begin(OmpSubject::Target));
                expect_return(hooks, OmpSubject::Target)?;
            }
            Some(Hook::Body(OmpSubject::Task)) => {
                hooks.expect(thread, past_prologue(pc), None, begin(OmpSubject::Task));
                expect_return(hooks, OmpSubject::Task)?;
            }
            Some(Hook::Body(subject)) if hooks.begun.insert(thread) => {
                hooks.expect(thread, past_prologue(pc), None, begin(subject))
            }
            Some(Hook::ThreadEnd) if hooks.begun.remove(&thread) => {
                events.push(OmpEvent { subject: OmpSubject::Thread, is_end: true })
            }
            _ => {}
        }
        let is_due = |it: &mut Pending| {
            it.thread == thread
                && it.site.address() == pc
                && it.stack_pointer.is_none_or(|it| it == registers.sp())
        };
        events.extend(hooks.pending.extract_if(.., is_due).map(|due| due.event));
        Ok(events)
    }
}
