//! Puts into words what threads wait for, and where.

use std::collections::{BTreeMap, HashMap};

use engine::{Engine, OmpRegion, StackFrame, ThreadId, Wait};
use report::{Related, Stack};
use symbols::SourceLine;

use super::MAX_PLACES;
use super::graph::{Claim, Graph, Owner};
use super::stacks::tidy_stack;
use super::survey::Activity;
use crate::code::{Code, LockCall, LockKind};
use crate::snapshot::{describe, frames_of, functions_at};

/// How many frames of a thread are searched for a lock's variable.
const MAX_NAMING_FRAMES: usize = 12;
/// How many threads are, of those that wait for it.
const MAX_NAMING_THREADS: usize = 4;
/// How many places are listed for the waves.
const MAX_WAVE_PLACES: usize = 8;
/// How far a directive is looked for after the line that its call is given.
const MAX_LINES_TO_DIRECTIVE: u32 = 8;

/// Describes the threads of one graph.
pub(super) struct Teller<'a> {
    pub engine: &'a mut Engine,
    pub graph: &'a Graph,
    inferior: u32,
    /// By address.
    names: HashMap<u64, Option<String>>,
}

/// A phrase that starts with a verb in the singular, for `count` subjects.
pub(super) fn agreeing(phrase: &str, count: usize) -> String {
    match phrase.split_once(' ').unwrap_or((phrase, "")) {
        _ if count == 1 => phrase.into(),
        ("is", rest) => format!("are {rest}"),
        (verb, rest) => format!("{} {rest}", verb.trim_end_matches('s')).trim_end().into(),
    }
}

fn is_lock_type(name: &str) -> bool {
    matches!(name, "omp_lock_t" | "omp_nest_lock_t" | "pthread_mutex_t" | "mtx_t")
        || name.starts_with("std::") && name.ends_with("mutex")
}

impl<'a> Teller<'a> {
    pub fn new(engine: &'a mut Engine, graph: &'a Graph, inferior: u32) -> Self {
        Self { engine, graph, inferior, names: HashMap::new() }
    }

    fn code(&self) -> Option<Code<'_>> {
        self.engine.inferior(self.inferior).ok().map(Code)
    }

    /// The variable of a lock, or the name of a critical section.
    pub fn variable(&mut self, claim: Claim) -> Option<String> {
        let address = claim.address?;
        if !self.names.contains_key(&address) {
            let symbol = self.code()?.symbol(address);
            let name = match (claim.kind, symbol) {
                (LockKind::Critical, symbol) => {
                    runtimes::libgomp::critical_name(&symbol?.0.name).map(String::from)
                }
                (_, symbol) => self
                    .name_in_frames(claim)
                    .or_else(|| symbol.map(|(it, offset)| it.name_with(offset))),
            };
            self.names.insert(address, name);
        }
        self.names.get(&address)?.clone()
    }

    fn name_in_frames(&mut self, claim: Claim) -> Option<String> {
        let (graph, address) = (self.graph, claim.address?);
        let is_waiter =
            |&at: &usize| graph.claims[at].is_some_and(|it| it.address == claim.address);
        let waiters = (0..graph.threads.len()).filter(is_waiter).take(MAX_NAMING_THREADS);
        let mut names = Vec::new();
        for at in waiters.chain(claim.owner.thread()) {
            let frames = frames_of(self.engine, graph.threads[at].id);
            let own = frames.iter().filter(|it| !super::is_library_frame(&it.frame));
            for frame in own.take(MAX_NAMING_FRAMES) {
                names.extend(eval::name_object(
                    &self.engine.context_of(frame),
                    address,
                    is_lock_type,
                ));
            }
        }
        // The outermost name is the one that all threads share.
        let best =
            names.into_iter().rev().min_by_key(|it| (it.text.contains("__"), it.remoteness))?;
        // A pointer may lead elsewhere in each thread.
        Some(if best.remoteness == 0 { best.text } else { format!("{} ({address:#x})", best.text) })
    }

    /// `lock b`, `critical section update`, and so on.
    pub fn lock(&mut self, claim: Claim) -> String {
        let noun = match claim.kind {
            LockKind::Simple => "lock",
            LockKind::Nest => "nest lock",
            LockKind::Critical => "critical section",
            LockKind::Mutex => "mutex",
        };
        let has_symbol = |address| self.code().is_some_and(|code| code.symbol(address).is_some());
        let is_unnamed = claim.kind == LockKind::Critical
            && claim.address.is_some_and(|it| it == LockCall::UNNAMED || has_symbol(it));
        match (self.variable(claim), claim.address) {
            (Some(name), _) => format!("{noun} {name}"),
            _ if is_unnamed => format!("the unnamed {noun}"),
            (None, Some(address)) => format!("{noun} {address:#x}"),
            (None, None) => format!("a {noun}"),
        }
    }

    /// What a thread does, as words that follow its name.
    pub fn doing(&mut self, at: usize) -> String {
        let thread = &self.graph.threads[at];
        let within = match thread.called() {
            "" => "a library",
            name => name,
        };
        match &thread.activity {
            _ if let Some(claim) = self.graph.claims[at] => {
                format!("waits for {}", self.lock(claim))
            }
            Activity::Barrier => "waits at the barrier".into(),
            Activity::RegionEnd => "waits at the end of the parallel region".into(),
            Activity::Parked => "is idle, or at the end of the parallel region".into(),
            Activity::Idle => "is idle".into(),
            Activity::OpenMp(Some(Wait::Taskwait | Wait::Taskgroup)) => "waits for tasks".into(),
            Activity::OpenMp(Some(Wait::Ordered)) => "waits for a turn in an ordered loop".into(),
            Activity::OpenMp(_) => "is in the OpenMP runtime".into(),
            Activity::Join(_) => match self.graph.awaited(at) {
                Some(other) => {
                    format!("waits for thread {} to end", self.graph.threads[other].number)
                }
                None => "waits for a thread to end".into(),
            },
            Activity::Gpu if self.waves().is_empty() => "waits for the GPU".into(),
            Activity::Gpu => "waits for a kernel".into(),
            Activity::Mpi | Activity::System => format!("waits in {within}"),
            _ if self.is_polling(at) => "spins in a loop that only waits".into(),
            _ => "runs".into(),
        }
    }

    fn is_polling(&self, at: usize) -> bool {
        let pc = self.graph.threads[at].caller().map(|it| it.frame.pc());
        self.code().zip(pc).is_some_and(|(code, pc)| code.exits_of_idle_loop(pc).is_some())
    }

    pub fn waves(&self) -> Vec<ThreadId> {
        let is_own_wave = |id: &ThreadId| id.inferior == self.inferior && id.is_wave();
        self.engine.threads().into_iter().filter(is_own_wave).collect()
    }

    /// Where a thread is, without a label.
    pub fn place(&mut self, at: usize) -> Related {
        let thread = &self.graph.threads[at];
        let tail_call = thread.entrance.as_ref().and_then(|it| it.tail_call);
        let logical = frames_of(self.engine, thread.id);
        // A wave's stack goes on in its launcher's, on the line of the directive.
        let launched = self.waves().first().map(|&wave| frames_of(self.engine, wave));
        let own = thread.own_frame().map(|own| {
            let mut known = launched.iter().flatten().filter(|_| thread.activity == Activity::Gpu);
            known.find(|it| it.frame.id() == own.frame.id()).unwrap_or(own)
        });
        let frame = own.or_else(|| logical.iter().find(|it| !super::is_library_frame(&it.frame)));
        let place = match tail_call {
            _ if let Some(region) = self.region_ended_by(at) => {
                self.place_at(region.source, region.function)
            }
            Some(site) => self.place_of_call(site, thread.called()),
            None => {
                let line = frame.and_then(StackFrame::source);
                let line = line.map(|line| match self.launch_line(thread.called()) {
                    Some(number) => SourceLine { line: number, ..line },
                    None => self.directive_from(line, thread.called()),
                });
                self.place_at(line, frame.and_then(|it| it.frame.name()))
            }
        };
        let info = self.engine.thread_info(thread.id);
        let mut stack = tidy_stack(self.engine, thread);
        // The stack shows the same line as the finding.
        let is_it =
            |it: &&mut report::Frame| it.function == place.function && it.file == place.file;
        stack.0.iter_mut().filter(is_it).take(1).for_each(|it| it.line = place.line);
        Related { thread: info.map(|it| it.target_id).unwrap_or_default(), stack, ..place }
    }

    /// clang has the directive's line in a kernel's name. It fits if there is only that one launch.
    fn launch_line(&self, called: &str) -> Option<u32> {
        let waiters = self.graph.threads.iter().filter(|it| it.activity == Activity::Gpu).count();
        (called == "__tgt_target_kernel" && waiters == 1).then_some(())?;
        match &self.engine.gpu_contents(self.inferior).ok()?.dispatches[..] {
            [(_, Some(kernel))] => runtimes::device::directive_line(kernel),
            _ => None,
        }
    }

    /// The region at whose end a thread waits. Its opener may have left the stack by a tail call.
    fn region_ended_by(&self, at: usize) -> Option<OmpRegion> {
        let (thread, seat) = (&self.graph.threads[at], self.graph.seat(at)?);
        let is_selected = self.engine.selected_inferior().number == self.inferior;
        (thread.activity == Activity::RegionEnd && is_selected).then_some(())?;
        let is_it = |it: &OmpRegion| {
            it.level == seat.level && it.members.get(&seat.number) == Some(&thread.id)
        };
        self.engine.omp_regions().ok()?.into_iter().find(is_it).filter(|it| it.source.is_some())
    }

    fn place_of_call(&mut self, site: u64, called: &str) -> Related {
        let loaded = self.code().and_then(|code| code.0.module_at(site));
        let innermost = loaded.and_then(|loaded| functions_at(loaded, site).into_iter().next());
        let (function, line) = innermost.unwrap_or_default();
        let line = line.map(|line| self.directive_from(line, called));
        self.place_at(line, function)
    }

    /// GCC gives the call that enters a critical section the line of the statement before it.
    fn directive_from(&mut self, line: SourceLine, called: &str) -> SourceLine {
        let text = self.engine.sources.text(&line.file).ok();
        let is_directive = |number: &u32| {
            let words = text.as_ref().and_then(|it| it.line(*number)).unwrap_or("").to_lowercase();
            let words: Vec<_> = words.split(|it: char| !it.is_alphanumeric()).collect();
            words.windows(2).any(|pair| pair == ["omp", "critical"])
        };
        let mut near = line.line..line.line.saturating_add(MAX_LINES_TO_DIRECTIVE);
        let found = near.find(is_directive).filter(|_| called.starts_with("GOMP_critical"));
        SourceLine { line: found.unwrap_or(line.line), ..line }
    }

    fn place_at(&mut self, line: Option<SourceLine>, function: Option<String>) -> Related {
        Related {
            source: line.as_ref().and_then(|line| self.engine.sources.line(line)),
            file: line.as_ref().map(|it| it.file.name.to_string()),
            line: line.map(|it| it.line),
            function,
            ..Related::default()
        }
    }

    /// Who has the lock that a thread waits for, and how that is known.
    fn holder(&mut self, claim: Claim) -> Option<Related> {
        let (lock, owner) = (self.lock(claim), &self.graph.threads[claim.owner.thread()?]);
        let number = owner.number;
        let Owner::Inferred { site, is_sure, .. } = claim.owner else {
            return Some(Related {
                label: format!("thread {number} holds {lock}"),
                ..Related::default()
            });
        };
        let called = self.code().and_then(|code| code.callee(&code.instruction(site)?));
        let place = self.place_of_call(site, &called.map(|it| it.name).unwrap_or_default());
        let holds = if is_sure { "holds" } else { "probably holds" };
        let taken = if place.line.is_some() { ", taken" } else { "" };
        let label = format!("thread {number} {holds} {lock} (inferred from its code){taken}");
        Some(Related { label, ..place })
    }

    /// One place for each group of these threads that do the same on the same line, in their order.
    pub fn places(&mut self, threads: &[usize]) -> Vec<Related> {
        let mut groups: Vec<(_, usize, Vec<u32>)> = Vec::new();
        for &at in threads {
            let thread = &self.graph.threads[at];
            let tail_call = thread.entrance.as_ref().and_then(|it| it.tail_call);
            let line = thread.own_frame().and_then(StackFrame::source);
            let region = self.graph.seat(at).map(|seat| (seat.primary, seat.level));
            let lock = self.graph.claims[at].map(|claim| claim.address);
            let key = match thread.activity {
                Activity::RegionEnd => (self.doing(at), None, None, region, lock),
                _ => (self.doing(at), line.filter(|_| tail_call.is_none()), tail_call, None, lock),
            };
            match groups.iter_mut().find(|(known, ..)| *known == key) {
                Some((.., numbers)) => numbers.push(thread.number),
                None => groups.push((key, at, vec![thread.number])),
            }
        }
        let (mut places, mut explained) = (Vec::new(), Vec::new());
        for ((doing, ..), first, numbers) in groups {
            let label = format!(
                "{} {}",
                report::numbered("thread", &numbers),
                agreeing(&doing, numbers.len())
            );
            let mut place = Related { label, ..self.place(first) };
            if numbers.len() > 1 {
                place.thread.clear();
            }
            places.push(place);
            if let Some(claim) =
                self.graph.claims[first].filter(|it| !explained.contains(&it.address))
            {
                explained.push(claim.address);
                places.extend(self.holder(claim));
            }
        }
        places
    }

    /// Where the waves are, those in the program's own code first.
    pub fn wave_places(&mut self) -> Vec<Related> {
        let mut groups: BTreeMap<_, (ThreadId, u64)> = BTreeMap::new();
        for id in self.waves() {
            let Ok(Some(innermost)) = self.engine.frame(id, 0) else { continue };
            // Waves in one barrier of a runtime may have come from different lines of the program.
            let mut frames = self.engine.unfiltered_frames(id).take(MAX_NAMING_FRAMES);
            let own = frames.find(|it| it.source().is_some_and(|it| runtimes::is_users_line(&it)));
            let (line, function) = match own {
                Some(own) => (own.source().map(|it| (it.file.name, it.line)), own.frame.name()),
                None => (None, innermost.frame.name()),
            };
            groups.entry((line.is_none(), line, function)).or_insert((id, 0)).1 += 1;
        }
        let describe_group = |(id, count): (ThreadId, u64)| {
            let frames = frames_of(self.engine, id);
            let has_text = |it: &&StackFrame| {
                it.source().is_some_and(|line| self.engine.sources.text(&line.file).is_ok())
            };
            let own = frames.iter().take_while(|it| {
                it.frame.module().is_some_and(|it| it.module.gpu_name().is_some())
            });
            let shown = own.clone().find(has_text).or(frames.first());
            let place = self
                .place_at(shown.and_then(StackFrame::source), shown.and_then(|it| it.frame.name()));
            let info = self.engine.thread_info(id).filter(|_| count == 1);
            Related {
                label: format!(
                    "{} {}",
                    report::counted(count, "wave"),
                    if count == 1 { "is" } else { "are" }
                ),
                thread: info.map(|it| it.target_id).unwrap_or_default(),
                stack: Stack(frames.iter().map(describe).collect()),
                ..place
            }
        };
        let mut places: Vec<_> =
            groups.into_values().take(MAX_PLACES).map(describe_group).collect();
        places.sort_by_key(|place| place.source.is_none());
        places.truncate(MAX_WAVE_PLACES);
        places
    }
}
