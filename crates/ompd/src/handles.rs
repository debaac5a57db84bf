//! Threads, regions and tasks. Each releases its handle when it is dropped.

use ompd_abi::{Rc, Scope, State};

use crate::call::{Call, Kind, Link, Raw};
use crate::{Error, Icv, Inspector, Result};

macro_rules! handles {
    ($($(#[$doc:meta])* $name:ident,)*) => {$(
        $(#[$doc])*
        pub struct $name<'a> {
            inspector: Inspector<'a>,
            raw: Raw,
        }

        impl<'a> $name<'a> {
            pub(crate) fn obtain(inspector: Inspector<'a>, call: Call) -> Result<Self> {
                Ok(Self { inspector, raw: inspector.number(call)? as Raw })
            }

            /// Whether both stand for the same one.
            pub fn is(&self, other: &Self) -> bool {
                self.inspector.space() == other.inspector.space()
                    && self.inspector.number(Call::Compare(Kind::$name, self.raw, other.raw)) == Ok(0)
            }
        }

        impl Drop for $name<'_> {
            fn drop(&mut self) {
                // A library that refuses has nothing left to free.
                let _ = self.inspector.call(Call::Release(Kind::$name, self.raw));
            }
        }
    )*};
}

handles! {
    /// An OpenMP thread.
    Thread,
    /// A parallel region. At level zero it is the implicit one around an initial thread.
    Region,
    /// An implicit or explicit task.
    Task,
}

/// A library may follow a wrong handle as a pointer, so `handle` must be of the ICV's own scope.
fn number(inspector: Inspector, icv: &Icv, handle: Raw) -> Result<i64> {
    Ok(inspector.number(Call::IcvNumber { handle, scope: icv.scope.0, id: icv.id })? as i64)
}

impl<'a> Thread<'a> {
    /// Its `pthread_t`.
    pub fn pthread(&self) -> Result<u64> {
        self.inspector.number(Call::Pthread(self.raw))
    }

    /// What it is doing, and what it waits for or zero.
    pub fn state(&self) -> Result<(State, u64)> {
        let [state, wait_id, _] = self.inspector.call(Call::State(self.raw))?.numbers;
        Ok((State(state as i64), wait_id))
    }

    /// Its innermost region.
    pub fn region(&self) -> Result<Region<'a>> {
        Region::obtain(self.inspector, Call::Follow(Link::CurrentRegion, self.raw))
    }

    /// The task that it is running.
    pub fn task(&self) -> Result<Task<'a>> {
        Task::obtain(self.inspector, Call::Follow(Link::CurrentTask, self.raw))
    }

    /// One of its own ICVs, such as `thread-num-var`. A library may keep it with the task.
    pub fn number(&self, name: &str) -> Result<i64> {
        match self.inspector.icv(name)? {
            icv if icv.scope == Scope::THREAD => number(self.inspector, icv, self.raw),
            _ => self.task()?.number(name),
        }
    }

    /// Any ICV as this thread sees it, in the library's words.
    pub fn icv_text(&self, icv: &Icv) -> Result<String> {
        let (scope, id) = (icv.scope.0, icv.id);
        let ask = |handle| match self.inspector.call(Call::IcvText { handle, scope, id }) {
            Ok(answer) => Ok(answer.text),
            // LLVM's library has no text for a number.
            Err(_) => {
                Ok((self.inspector.number(Call::IcvNumber { handle, scope, id })? as i64)
                    .to_string())
            }
        };
        match icv.scope {
            Scope::THREAD => ask(self.raw),
            Scope::PARALLEL => ask(self.region()?.raw),
            Scope::TASK => ask(self.task()?.raw),
            Scope::IMPLICIT_TASK => ask(self.region()?.task(self.number("thread-num-var")?)?.raw),
            _ => ask(self.inspector.space()),
        }
    }
}

impl<'a> Region<'a> {
    /// The region in which it was opened.
    pub fn enclosing(&self) -> Result<Self> {
        Self::obtain(self.inspector, Call::Follow(Link::EnclosingRegion, self.raw))
    }

    /// The thread with that number in its team.
    pub fn member(&self, number: i64) -> Result<Thread<'a>> {
        Thread::obtain(self.inspector, Call::Member(self.raw, number.try_into().unwrap_or(-1)))
    }

    /// The implicit task of that thread.
    pub fn task(&self, number: i64) -> Result<Task<'a>> {
        Task::obtain(self.inspector, Call::MemberTask(self.raw, number.try_into().unwrap_or(-1)))
    }

    /// One of its ICVs, such as `team-size-var`. A library may keep it with the tasks.
    pub fn number(&self, name: &str) -> Result<i64> {
        match self.inspector.icv(name)? {
            icv if icv.scope == Scope::PARALLEL => number(self.inspector, icv, self.raw),
            _ => self.task(0)?.number(name),
        }
    }
}

impl<'a> Task<'a> {
    /// The task that created it.
    pub fn generating(&self) -> Result<Self> {
        Self::obtain(self.inspector, Call::Follow(Link::GeneratingTask, self.raw))
    }

    /// The region that it belongs to.
    pub fn region(&self) -> Result<Region<'a>> {
        Region::obtain(self.inspector, Call::Follow(Link::RegionOfTask, self.raw))
    }

    /// The entry of its body.
    pub fn function(&self) -> Result<u64> {
        self.inspector.number(Call::Function(self.raw))
    }

    /// One of its ICVs, such as `implicit-task-var`.
    pub fn number(&self, name: &str) -> Result<i64> {
        match self.inspector.icv(name)? {
            icv if [Scope::TASK, Scope::IMPLICIT_TASK].contains(&icv.scope) => {
                number(self.inspector, icv, self.raw)
            }
            _ => Err(Error::Code(Rc::UNAVAILABLE)),
        }
    }
}
