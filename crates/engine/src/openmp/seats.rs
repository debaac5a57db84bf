//! A thread's places in its teams, and the `$_omp_*` variables that tell them.

use ompd::{Rc, State};
use runtimes::Runtime;
use symbols::Frame;

use super::session::Process;
use crate::{Engine, Result, ThreadId};

/// A bound on nesting and on team sizes, against a library that answers nonsense.
const LIMIT: i64 = 1 << 16;

/// A thread's place in the team of one parallel region.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Seat {
    /// As `omp_get_level` gives it. At zero there is no region.
    pub level: i64,
    /// As `omp_get_thread_num` gives it.
    pub number: i64,
    /// As `omp_get_num_threads` gives it.
    pub size: i64,
    /// The thread that opened the region, if it can be found.
    pub primary: Option<ThreadId>,
}

impl Process<'_> {
    /// The seats that `id` itself holds, innermost first: those of the regions that it has opened,
    /// and last that in which it is a worker or an initial thread. An idle thread has none.
    pub fn seats(&self, id: ThreadId) -> Result<Vec<Seat>> {
        let thread = match self.inspector()?.thread(ompd::ThreadId::Pthread(self.pthread(id)?)) {
            // The runtime has never seen it.
            Err(ompd::Error::Code(Rc::UNAVAILABLE)) => {
                return Ok(vec![Seat { level: 0, number: 0, size: 1, primary: Some(id) }]);
            }
            thread => thread?,
        };
        if self.is_idle(&thread)? {
            return Ok(Vec::new());
        }
        let (mut seats, mut region) = (Vec::new(), thread.region()?);
        loop {
            let (level, size) = (region.number("levels-var")?, region.number("team-size-var")?);
            let is_at =
                |&number: &i64| region.member(number).is_ok_and(|member| member.is(&thread));
            let number = match seats.is_empty() {
                true => thread.number("thread-num-var")?,
                false => (0..size.min(LIMIT)).find(is_at).ok_or(ompd::Error::Code(Rc::ERROR))?,
            };
            let other = || self.thread_with(region.member(0).ok()?.pthread().ok()?);
            seats.push(Seat {
                level,
                number,
                size,
                primary: if number == 0 { Some(id) } else { other() },
            });
            if number != 0 || level <= 0 || seats.len() as i64 > LIMIT {
                return Ok(seats);
            }
            region = region.enclosing()?;
        }
    }

    /// The number of the thread's team in its league, and the size of that.
    pub fn league(&self, id: ThreadId) -> Option<(i64, i64)> {
        let thread = self.thread(id).ok()?;
        Some((thread.number("team-num-var").ok()?, thread.number("league-size-var").ok()?))
    }

    fn is_idle(&self, thread: &ompd::Thread) -> Result<bool> {
        let is_said_idle = thread.state()?.0 == State::IDLE;
        if is_said_idle || self.runtime() != Some(Runtime::Libomp) {
            return Ok(is_said_idle);
        }
        // libomp leaves a worker in no team, or in its last one, which the primary thread has left.
        let Ok(region) = thread.region() else { return Ok(true) };
        if thread.number("thread-num-var")? == 0 {
            return Ok(false);
        }
        let primary =
            self.inspector()?.thread(ompd::ThreadId::Pthread(region.member(0)?.pthread()?))?;
        let around = std::iter::successors(primary.region().ok(), |inner| inner.enclosing().ok());
        Ok(!around.take(LIMIT as usize).any(|other| other.is(&region)))
    }
}

impl Engine {
    /// The value of `$name` if that is one of the `$_omp_*` variables and has one in `frame`.
    pub(crate) fn omp_variable(
        &mut self,
        id: ThreadId,
        frame: Option<&Frame>,
        name: &str,
    ) -> Option<i64> {
        let name = name.strip_prefix("_omp_")?;
        if id.is_wave() {
            return self.wave_variable(id, frame, name);
        }
        // While a condition is tested, other threads may be changing the teams that are read.
        self.read_omp_variable(id, frame, name).or_else(|| {
            self.stop_all().ok()?;
            self.read_omp_variable(id, frame, name)
        })
    }

    fn read_omp_variable(&self, id: ThreadId, frame: Option<&Frame>, name: &str) -> Option<i64> {
        let process = self.openmp_process(id.inferior)?;
        let is_outer = |frame: &&Frame| {
            self.innermost_frame(id).is_ok_and(|it| it.frame.physical_id() != frame.physical_id())
        };
        let seat = || match frame.filter(is_outer) {
            Some(frame) => self.outline(id).seat_of(frame),
            None => process.seats(id).ok()?.first().copied(),
        };
        match name {
            "thread_num" => seat().map(|seat| seat.number),
            "num_threads" => seat().map(|seat| seat.size),
            "level" => seat().map(|seat| seat.level),
            "team_num" => process.league(id).map(|(number, _)| number),
            _ => None,
        }
    }
}
