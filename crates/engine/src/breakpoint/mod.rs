//! The user's breakpoints, watchpoints and catchpoints.

mod exceptions;
mod gpu_watch;
mod hit;
mod place;
mod resolve;
mod screens;
mod watch;

use std::collections::BTreeMap;
use std::sync::Arc;

use eval::{Expression, Language, Value};
pub(crate) use exceptions::Arming;
pub use exceptions::Exception;
pub(crate) use gpu_watch::Write;
pub(crate) use hit::Trigger;
pub use place::Place;
use symbols::{CodeLocation, Module};
pub use watch::{Watch, WatchAccess};

use crate::error::{bail, error};
use crate::sites::Site;
use crate::{Engine, Notice, Result, ThreadId};

/// What a breakpoint waits for.
#[derive(Clone, Debug)]
pub enum BreakpointKind {
    /// A thread at a place.
    Code(Place),
    /// The same, to print these `printf` arguments and go on.
    Dprintf(Place, String),
    /// An access to memory.
    Watch(Box<Watch>),
    /// An event.
    Catch(Catch),
}

/// An event that can be caught.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Catch {
    /// A C++ exception is thrown.
    Throw,
    /// One is thrown again.
    Rethrow,
    /// One is caught.
    Catch,
    /// The program forks.
    Fork,
    /// The program vforks.
    Vfork,
    /// The program executes another.
    Exec,
    /// Arithmetic on a GPU is invalid, divides by zero or overflows.
    Fpe,
    /// Something of OpenMP's begins or ends.
    Omp(crate::OmpEvent),
}

impl Catch {
    /// Each event, with the word that names it in a command.
    pub const ALL: [(Self, &str); 7] = [
        (Self::Throw, "throw"),
        (Self::Rethrow, "rethrow"),
        (Self::Catch, "catch"),
        (Self::Fork, "fork"),
        (Self::Vfork, "vfork"),
        (Self::Exec, "exec"),
        (Self::Fpe, "fpe"),
    ];

    /// The word that names it in a command.
    pub fn name(self) -> &'static str {
        if let Self::Omp(event) = self {
            return event.name();
        }
        Self::ALL.iter().find(|(event, _)| *event == self).map_or("", |(_, name)| name)
    }
}

impl BreakpointKind {
    fn place(&self) -> Option<Place> {
        match self {
            Self::Code(place) | Self::Dprintf(place, _) => Some(place.clone()),
            Self::Catch(Catch::Throw) => Some(Place::Symbol("__cxa_throw")),
            Self::Catch(Catch::Rethrow) => Some(Place::Symbol("__cxa_rethrow")),
            Self::Catch(Catch::Catch) => Some(Place::Symbol("__cxa_begin_catch")),
            Self::Catch(_) | Self::Watch(_) => None,
        }
    }
}

/// The options of a new breakpoint.
#[derive(Clone, Debug, Default)]
pub struct Request {
    /// It is deleted at its first stop.
    pub is_temporary: bool,
    /// It stops only if this is true.
    pub condition: Option<String>,
    /// It stops only this thread.
    pub thread: Option<ThreadId>,
}

/// A breakpoint, watchpoint or catchpoint.
#[derive(Clone, Debug)]
pub struct Breakpoint {
    /// Its number.
    pub number: u32,
    /// What it waits for.
    pub kind: BreakpointKind,
    /// Whether it is deleted at its next stop.
    pub is_temporary: bool,
    /// Whether it is disabled at its next stop.
    pub is_for_once: bool,
    /// Whether it is active.
    pub is_enabled: bool,
    /// It stops only if this is true.
    pub condition: Option<String>,
    /// It stops only this thread.
    pub thread: Option<ThreadId>,
    /// How many more hits do not stop.
    pub ignore_count: u64,
    /// How many do not stop after each that does.
    pub ignore_again: u64,
    /// How often it was hit in this run with its condition true.
    pub hit_count: u64,
    /// What a front end runs when it stops.
    pub commands: Vec<String>,
    /// Where its place is in the code. With none, a breakpoint is pending.
    pub locations: Vec<Location>,
    /// The condition of one that has no place.
    test: Option<Expression>,
    matches: place::Matches,
}

/// One address at which a breakpoint stops.
#[derive(Clone, Debug)]
pub struct Location {
    /// The inferior.
    pub inferior: u32,
    /// The file or GPU image, unless the breakpoint is on a bare address.
    pub module: Option<Arc<Module>>,
    /// Its address there, its function and its line.
    pub code: CodeLocation,
    /// Where that is in memory. A GPU image has no place until the program loads it.
    pub address: Option<u64>,
    /// Whether the user has left it active.
    pub is_enabled: bool,
    /// The condition as it reads here, or why it makes no sense here, which disables the location.
    test: Option<Result<Expression, String>>,
    site: Option<Site>,
    has_warned: bool,
}

impl Location {
    /// The architecture of its code, if that is for a GPU.
    pub fn gpu(&self) -> Option<&'static str> {
        self.module.as_ref()?.gpu_name()
    }

    /// Whether the breakpoint's condition makes no sense here.
    pub fn has_invalid_condition(&self) -> bool {
        matches!(self.test, Some(Err(_)))
    }
}

#[derive(Default)]
pub(crate) struct Breakpoints {
    all: BTreeMap<u32, Breakpoint>,
    last_number: u32,
    pub screens: screens::Screens,
}

fn missing(number: u32) -> crate::Error {
    error!("No breakpoint number {number}.")
}

impl Breakpoints {
    pub fn clear_hit_counts(&mut self) {
        self.all.values_mut().for_each(|breakpoint| breakpoint.hit_count = 0);
    }

    fn get_mut(&mut self, number: u32) -> Result<&mut Breakpoint> {
        self.all.get_mut(&number).ok_or_else(|| missing(number))
    }
}

impl Engine {
    /// Every breakpoint, by number.
    pub fn breakpoints(&self) -> impl Iterator<Item = &Breakpoint> {
        self.breakpoints.all.values()
    }

    /// The breakpoint with this number.
    pub fn breakpoint(&self, number: u32) -> Result<&Breakpoint> {
        self.breakpoints.all.get(&number).ok_or_else(|| missing(number))
    }

    /// The number of the latest breakpoint, which may be gone.
    pub fn last_breakpoint_number(&self) -> Option<u32> {
        Some(self.breakpoints.last_number).filter(|&number| number > 0)
    }

    /// Adds a breakpoint and returns its number. If no module has its place yet, it is pending.
    pub fn add_breakpoint(&mut self, kind: BreakpointKind, request: Request) -> Result<u32> {
        let number = self.breakpoints.last_number + 1;
        let mut breakpoint = Breakpoint {
            number,
            kind,
            is_temporary: request.is_temporary,
            is_for_once: false,
            is_enabled: true,
            condition: None,
            thread: request.thread,
            ignore_count: 0,
            ignore_again: 0,
            hit_count: 0,
            commands: Vec::new(),
            locations: Vec::new(),
            test: None,
            matches: place::Matches::default(),
        };
        for inferior in self.inferiors().map(|inferior| inferior.number).collect::<Vec<_>>() {
            self.resolve(&mut breakpoint, inferior);
        }
        self.apply_condition(&mut breakpoint, request.condition)?;
        self.breakpoints.all.insert(number, breakpoint);
        if let Err(error) = self.update_watched_ranges() {
            self.delete_breakpoint(number)?;
            return Err(error);
        }
        self.breakpoints.last_number = number;
        self.set_convenience("bpnum", Value::integer(number.into()));
        Ok(number)
    }

    /// Deletes a breakpoint.
    pub fn delete_breakpoint(&mut self, number: u32) -> Result<()> {
        self.breakpoint(number)?;
        self.breakpoints.all.remove(&number);
        self.update_watched_ranges()
    }

    /// Turns a breakpoint on or off, or only its `location`, counted from 1.
    pub fn enable_breakpoint(
        &mut self,
        number: u32,
        location: Option<usize>,
        on: bool,
    ) -> Result<()> {
        self.with_breakpoint(number, |engine, breakpoint| {
            let flag = match location {
                None => &mut breakpoint.is_enabled,
                Some(index) => match breakpoint.locations.get_mut(index.wrapping_sub(1)) {
                    Some(location) => &mut location.is_enabled,
                    None => bail!("Bad breakpoint location number '{index}'"),
                },
            };
            *flag = on;
            engine.plant(breakpoint);
            if let (BreakpointKind::Watch(watch), true) = (&mut breakpoint.kind, on) {
                engine.refresh_watch(watch);
            }
            Ok(())
        })?;
        self.update_watched_ranges()
            .inspect_err(|_| drop(self.enable_breakpoint(number, None, false)))
    }

    /// Makes a breakpoint's next stop its last: it is then deleted, or with `keep` only disabled.
    pub fn expire_at_next_stop(&mut self, number: u32, keep: bool) -> Result<()> {
        let breakpoint = self.breakpoints.get_mut(number)?;
        (breakpoint.is_for_once, breakpoint.is_temporary) = (keep, !keep);
        Ok(())
    }

    /// Sets or removes a breakpoint's condition.
    pub fn set_condition(&mut self, number: u32, condition: Option<String>) -> Result<()> {
        self.with_breakpoint(number, |engine, breakpoint| {
            engine.apply_condition(breakpoint, condition)
        })
    }

    /// Lets a breakpoint's next `count` hits pass.
    pub fn set_ignore_count(&mut self, number: u32, count: u64) -> Result<()> {
        self.breakpoints.get_mut(number).map(|breakpoint| breakpoint.ignore_count = count)
    }

    /// Lets `count` hits of a breakpoint pass after each that stops.
    pub fn set_ignore_again(&mut self, number: u32, count: u64) -> Result<()> {
        self.breakpoints.get_mut(number).map(|breakpoint| breakpoint.ignore_again = count)
    }

    /// Sets what a front end runs when a breakpoint stops.
    pub fn set_commands(&mut self, number: u32, commands: Vec<String>) -> Result<()> {
        self.breakpoints.get_mut(number).map(|breakpoint| breakpoint.commands = commands)
    }

    /// Deletes the breakpoints that make no sense without a thread that has ended.
    pub(crate) fn forget_thread_in_breakpoints(&mut self, thread: ThreadId) {
        let is_its = |breakpoint: &&Breakpoint| breakpoint.thread == Some(thread);
        for number in self.breakpoints().filter(is_its).map(|it| it.number).collect::<Vec<_>>() {
            let label = self.thread_info(thread).map(|info| info.label).unwrap_or_default();
            self.breakpoints.all.remove(&number);
            self.notify(Notice::BreakpointLostThread(number, label));
        }
        self.breakpoints.all.retain(|_, breakpoint| match &breakpoint.kind {
            BreakpointKind::Watch(watch) => !watch.is_on_stack_of(thread),
            _ => true,
        });
        // Fewer watchpoints cannot need more registers.
        let _ = self.update_watched_ranges();
    }

    /// Takes a breakpoint out of the table while `change` works on it with the rest of the engine.
    fn with_breakpoint<T>(
        &mut self,
        number: u32,
        change: impl FnOnce(&mut Self, &mut Breakpoint) -> Result<T>,
    ) -> Result<T> {
        let mut breakpoint = self.breakpoints.all.remove(&number).ok_or_else(|| missing(number))?;
        let result = change(self, &mut breakpoint);
        self.breakpoints.all.insert(number, breakpoint);
        result
    }

    /// A condition must make sense at one location at least, or nothing changes.
    fn apply_condition(
        &mut self,
        breakpoint: &mut Breakpoint,
        condition: Option<String>,
    ) -> Result<()> {
        if !matches!(breakpoint.kind, BreakpointKind::Code(_) | BreakpointKind::Dprintf(..)) {
            let context = self.context();
            let parse = |text: &String| Expression::parse(text, Language::of(&context), &context);
            breakpoint.test = condition.as_ref().map(parse).transpose()?;
        } else {
            let parse = |location| condition.as_ref().map(|text| self.parse_at(text, location));
            let tests: Vec<_> = breakpoint.locations.iter().map(parse).collect();
            let failure = |test: &Option<Result<_, String>>| test.as_ref()?.as_ref().err().cloned();
            if let Some([first, ..]) =
                tests.iter().map(failure).collect::<Option<Vec<_>>>().as_deref()
            {
                bail!("{first}");
            }
            for (index, (location, test)) in breakpoint.locations.iter_mut().zip(tests).enumerate()
            {
                location.test = test;
                self.warn_of_invalid_condition(breakpoint.number, index, location);
            }
        }
        breakpoint.condition = condition;
        self.plant(breakpoint);
        Ok(())
    }
}
