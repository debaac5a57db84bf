//! Threads and the regions that they are in.
//!
//! libgomp never clears a worker's state: an idle one still names its last team, which may have been
//! freed or reused. So a worker is in a team only if the team and its primary thread agree.

use ompd_abi::Rc;

use crate::runtime::locked;
use crate::{Field, Result, View};

const MAX_LEVEL: u64 = 1 << 16;
const MAX_TEAM_SIZE: u64 = 1 << 22;

/// A thread, as the address of its `gomp_thread`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Thread(pub(crate) u64);

/// A parallel region. At level zero it is the implicit one around an initial thread.
#[derive(Clone, Copy, Debug)]
pub struct Region {
    pub(crate) level: u64,
    pub(crate) team: u64,
    /// A thread within it, through which the rest is found.
    pub(crate) witness: Thread,
}

impl Region {
    /// Equal for the same region, whichever way it was reached.
    pub(crate) fn identity(&self) -> u64 {
        if self.level == 0 { self.witness.0 } else { self.team }
    }
}

/// A `gomp_team_state`: the place of a thread, or of its ancestor, in a team.
#[derive(Clone, Copy)]
pub(crate) struct Seat {
    pub address: u64,
    pub level: u64,
    pub team: u64,
    pub member: u64,
}

impl View<'_> {
    /// The innermost region that `thread` is in. An idle thread has none.
    pub fn region(&self, thread: Thread) -> Result<Region> {
        let Seat { level, team, .. } = self.seat(thread)?.ok_or(Rc::UNAVAILABLE)?;
        Ok(Region { level, team, witness: thread })
    }

    pub(crate) fn enclosing(&self, region: Region) -> Result<Region> {
        if region.level == 0 {
            return Err(Rc::UNAVAILABLE);
        }
        let Seat { level, team, .. } = self.outer_seat(region.team, region.level)?;
        let witness = match self.member(region, 0) {
            Err(Rc::UNAVAILABLE) if level > 0 => region.witness,
            primary => primary?,
        };
        Ok(Region { level, team, witness })
    }

    /// The witness's seat in `region`, as long as that has not ended.
    pub(crate) fn seat_in(&self, region: Region) -> Result<Seat> {
        let seat = self.seat(region.witness)?.ok_or(Rc::STALE_HANDLE)?;
        let (seat, _) = self.ancestor(seat, region.level)?;
        let is_current =
            seat.level == region.level && (seat.level == 0 || seat.team == region.team);
        is_current.then_some(seat).ok_or(Rc::STALE_HANDLE)
    }

    pub(crate) fn team_size(&self, region: Region) -> Result<u64> {
        if region.level == 0 { Ok(1) } else { self.size_of(region.team) }
    }

    pub(crate) fn member(&self, region: Region, number: u64) -> Result<Thread> {
        if number >= self.team_size(region)? {
            return Err(Rc::BAD_INPUT);
        }
        if region.level == 0 {
            return Ok(region.witness);
        }
        let (seat, is_own) = self.ancestor(self.recorded_seat(region.witness)?, region.level)?;
        if is_own && seat.member == number {
            return Ok(region.witness);
        }
        let thread = self.occupant(Seat { member: number, ..seat }, region.witness)?;
        // The team's list holds leftovers until a new thread has started.
        (self.is_within(thread, region.team) == Ok(true)).then_some(thread).ok_or(Rc::UNAVAILABLE)
    }

    /// Follows pointers alone, so it is right even while `thread` is half way into another team.
    fn is_within(&self, thread: Thread, team: u64) -> Result<bool> {
        let mut state = self.at(thread.0, Field::TeamState)?;
        for _ in 0..MAX_LEVEL {
            match self.get(state, Field::Team)? {
                0 => return Ok(false),
                inner if inner == team => return Ok(true),
                inner => state = self.at(inner, Field::OuterState)?,
            }
        }
        Err(Rc::ERROR)
    }

    /// Whether `thread` is the primary thread of every team around it.
    fn is_initial(&self, thread: Thread) -> Result<bool> {
        Ok(self.ancestor(self.recorded_seat(thread)?, 0)?.1)
    }

    /// The word that threads sleep on in the barrier of `region`.
    pub fn barrier_futex(&self, region: Region) -> Result<u64> {
        Ok(self.at(region.team, Field::Barrier)?.wrapping_add(4))
    }

    /// Where `thread` is now, unless it is idle.
    pub(crate) fn seat(&self, thread: Thread) -> Result<Option<Seat>> {
        let seat = self.recorded_seat(thread)?;
        let is_seated = seat.member == 0
            || match self.is_still_member(thread, seat) {
                Ok(is_member) => is_member,
                // The layout has too few members to tell.
                Err(Rc::UNAVAILABLE) => true,
                // A nested team is freed while its workers are on their way out.
                Err(_) if seat.level > 1 => false,
                Err(error) => return Err(error),
            };
        Ok(is_seated.then_some(seat))
    }

    fn is_still_member(&self, worker: Thread, seat: Seat) -> Result<bool> {
        let pool = self.get(worker.0, Field::Pool)?;
        if pool == 0 || self.get(pool, Field::EndedTeam)? == seat.team {
            return Ok(false);
        }
        match self.occupant(Seat { member: 0, ..seat }, worker) {
            Ok(primary) if self.is_within(primary, seat.team)? => {}
            // A `target` region that runs on the host sets the thread's state aside meanwhile.
            Ok(primary)
                if self.get(primary.0, Field::Pool)? != pool && self.is_initial(primary)? => {}
            Ok(_) => return Ok(false),
            Err(Rc::UNAVAILABLE) => {}
            Err(error) => return Err(error),
        }
        Ok(seat.member < self.size_of(seat.team)? && self.occupant(seat, worker)? == worker)
    }

    /// Whom the teams name for a seat. `relative` is any thread under the same initial thread.
    fn occupant(&self, mut seat: Seat, relative: Thread) -> Result<Thread> {
        while seat.member == 0 && seat.level > 0 {
            seat = self.outer_seat(seat.team, seat.level)?;
        }
        if seat.level > 0 {
            if seat.member >= self.size_of(seat.team)? {
                return Err(Rc::ERROR);
            }
            let release =
                self.program.word(self.get(seat.team, Field::Releases)?, seat.member * 8)?;
            return Ok(Thread(release.wrapping_sub(self.offset(Field::Release)?)));
        }
        let pool = self.get(relative.0, Field::Pool)?;
        let threads = self.get(pool, Field::PoolThreads)?;
        if threads != 0 {
            return self.program.word(threads, 0).map(Thread);
        }
        // A pool lists its owner only once an outermost team has had workers.
        let owns_pool = |&thread: &Thread| {
            self.get(thread.0, Field::Pool) == Ok(pool) && self.is_initial(thread) == Ok(true)
        };
        let seen = locked(&self.runtime.seen).clone();
        seen.into_iter().find(owns_pool).ok_or(Rc::UNAVAILABLE)
    }

    /// The seat at `level` or below from which `seat` descends, and whether one thread has both.
    pub(crate) fn ancestor(&self, mut seat: Seat, level: u64) -> Result<(Seat, bool)> {
        let mut is_own = true;
        while seat.level > level {
            is_own &= seat.member == 0;
            seat = self.outer_seat(seat.team, seat.level)?;
        }
        Ok((seat, is_own))
    }

    /// Where the primary thread of `team` was before.
    fn outer_seat(&self, team: u64, level: u64) -> Result<Seat> {
        let outer = self.read_seat(self.at(team, Field::OuterState)?)?;
        (outer.level + 1 == level).then_some(outer).ok_or(Rc::ERROR)
    }

    fn recorded_seat(&self, thread: Thread) -> Result<Seat> {
        self.read_seat(self.at(thread.0, Field::TeamState)?)
    }

    fn read_seat(&self, address: u64) -> Result<Seat> {
        let (team, member) = (self.get(address, Field::Team)?, self.get(address, Field::Member)?);
        // Without the member, all that is known is whether there is a region. See `level`.
        let level = match self.get(address, Field::Level) {
            Err(Rc::UNAVAILABLE) => u64::from(team != 0),
            level => level?,
        };
        let is_possible = match level {
            0 => member == 0,
            _ => level <= MAX_LEVEL && team != 0 && member < MAX_TEAM_SIZE,
        };
        is_possible.then_some(Seat { address, level, team, member }).ok_or(Rc::ERROR)
    }

    /// The level of `region`, if libgomp's own record of it can be read.
    pub(crate) fn level(&self, region: Region) -> Result<u64> {
        self.get(self.seat_in(region)?.address, Field::Level)
    }

    fn size_of(&self, team: u64) -> Result<u64> {
        let size = self.get(team, Field::TeamSize)?;
        // The list of members follows the implicit tasks, which no damaged team gets right.
        let is_whole = match (self.get(team, Field::Releases), self.implicit_task(team, size)) {
            (Err(Rc::UNAVAILABLE), _) | (_, Err(Rc::UNAVAILABLE)) => true,
            (list, end) => list? == end?,
        };
        (is_whole && (1..=MAX_TEAM_SIZE).contains(&size)).then_some(size).ok_or(Rc::ERROR)
    }

    pub(crate) fn implicit_task(&self, team: u64, member: u64) -> Result<u64> {
        let offset = member.wrapping_mul(self.offset(Field::TaskSize)?);
        Ok(self.at(team, Field::ImplicitTasks)?.wrapping_add(offset))
    }
}
