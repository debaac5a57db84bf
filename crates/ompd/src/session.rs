//! One OMPD library at work on one process.

use std::cell::RefCell;
use std::path::Path;
use std::process::Command;

use ompd_abi::{Rc, Scope};

use crate::call::{Answer, Call, Raw};
use crate::child::Child;
use crate::ffi::Library;
use crate::{Error, Result, Target, Thread, ThreadId};

const MAX_ICVS: usize = 1000;

/// An internal control variable that the library offers.
#[derive(Clone, Debug)]
pub struct Icv {
    /// Such as `nthreads-var`.
    pub name: String,
    /// What it belongs to.
    pub scope: Scope,
    pub(crate) id: u64,
}

enum Backend {
    BuiltIn(Library),
    Foreign(Child),
}

/// An OMPD library that has accepted a process.
pub struct Session {
    backend: RefCell<Backend>,
    space: Raw,
    icvs: Vec<Icv>,
}

impl Session {
    /// Uses the built-in library for libgomp.
    pub fn for_libgomp(target: &dyn Target) -> Result<Self> {
        Self::open(Backend::BuiltIn(Library::built_in()), target)
    }

    /// Uses the library at `path`, which [`Trust`](crate::Trust) has chosen. `host` must be a
    /// command that passes one more argument on to [`serve_as_child`](crate::serve_as_child).
    pub fn with_library(path: &Path, host: Command, target: &dyn Target) -> Result<Self> {
        let child = Child::start(path, host).map_err(|error| {
            Error::Unusable(format!("no process can be started for {}: {error}", path.display()))
        })?;
        Self::open(Backend::Foreign(child), target)
    }

    fn open(backend: Backend, target: &dyn Target) -> Result<Self> {
        let mut session = Self { backend: backend.into(), space: 0, icvs: Vec::new() };
        let answer = session.answer(target, Call::Open)?;
        session.space = match Rc(answer.code) {
            Rc::OK => answer.numbers[0] as Raw,
            code if code == Rc::UNAVAILABLE || answer.text.is_empty() => {
                return Err(Error::Code(code));
            }
            _ => return Err(Error::Unusable(answer.text.trim_end_matches(['.', '\n']).into())),
        };
        let mut more = true;
        while more && session.icvs.len() < MAX_ICVS {
            let after = session.icvs.last().map_or(0, |icv| icv.id);
            let Answer { numbers: [id, scope, rest], text: name, .. } =
                session.on(target).call(Call::NextIcv(session.space, after))?;
            session.icvs.push(Icv { name, scope: Scope(scope as u32), id });
            more = rest != 0;
        }
        Ok(session)
    }

    /// Asks questions of `target`, which must be the process that the session was opened on.
    pub fn on<'a>(&'a self, target: &'a dyn Target) -> Inspector<'a> {
        Inspector { session: self, target }
    }

    fn answer(&self, target: &dyn Target, call: Call) -> Result<Answer> {
        match &mut *self.backend.borrow_mut() {
            Backend::BuiltIn(library) => Ok(library.call(target, call)),
            Backend::Foreign(child) => child.call(target, call),
        }
    }
}

/// A session and its process, for as long as that stays stopped.
#[derive(Clone, Copy)]
pub struct Inspector<'a> {
    session: &'a Session,
    target: &'a dyn Target,
}

impl<'a> Inspector<'a> {
    /// The OpenMP thread with that id.
    pub fn thread(self, id: ThreadId) -> Result<Thread<'a>> {
        Thread::obtain(self, Call::Thread(self.session.space, id))
    }

    /// The control variables that the library offers.
    pub fn icvs(self) -> &'a [Icv] {
        &self.session.icvs
    }

    pub(crate) fn space(self) -> Raw {
        self.session.space
    }

    pub(crate) fn call(self, call: Call) -> Result<Answer> {
        let answer = self.session.answer(self.target, call)?;
        match (Rc(answer.code), call) {
            // The number is then the first of a list.
            (Rc::OK, _) | (Rc::INCOMPLETE, Call::IcvNumber { .. }) => Ok(answer),
            (code, _) => Err(Error::Code(code)),
        }
    }

    pub(crate) fn number(self, call: Call) -> Result<u64> {
        Ok(self.call(call)?.numbers[0])
    }

    /// The ICV under its standard name, or under that of OpenMP 5.0.
    pub(crate) fn icv(self, name: &str) -> Result<&'a Icv> {
        let is_shortened = |older: &str| {
            name.strip_suffix("-task-var")
                .is_some_and(|stem| older.strip_suffix("-var") == Some(stem))
        };
        let is_named = |icv: &&Icv| match icv.name.strip_prefix("ompd-") {
            Some(older) => older == name || is_shortened(older),
            None => icv.name == name,
        };
        self.icvs().iter().find(is_named).ok_or(Error::Code(Rc::UNAVAILABLE))
    }
}
