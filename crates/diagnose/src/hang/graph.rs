//! Who waits for whom among the threads of one process, and who can therefore never go on.

use std::collections::BTreeSet;

use engine::{Engine, Seat};

use super::survey::{Activity, Thread};
use crate::code::{Code, Holdings, LockCall, LockKind, Locks};

/// Where glibc's mutex keeps the id of its owner.
const MUTEX_OWNER: u64 = 8;
/// The value of a lock of libgomp's that threads sleep on.
const CONTENDED: u64 = 0xffff_ffff;

/// Who has a lock. Threads are named by their places in the survey.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Owner {
    /// The lock says so.
    Recorded(usize),
    /// The thread's code says so: it took the lock at `site`, on every path or on some.
    Inferred {
        thread: usize,
        site: u64,
        is_sure: bool,
    },
    /// The lock names a thread that does not exist.
    Gone(i32),
    Unknown,
}

impl Owner {
    pub fn thread(self) -> Option<usize> {
        match self {
            Self::Recorded(thread) | Self::Inferred { thread, .. } => Some(thread),
            Self::Gone(_) | Self::Unknown => None,
        }
    }
}

/// The lock that a thread waits for.
#[derive(Clone, Copy, Debug)]
pub(super) struct Claim {
    pub kind: LockKind,
    pub address: Option<u64>,
    pub owner: Owner,
}

/// What must happen before a thread can go on.
enum Need {
    /// Nothing that is known.
    Nothing,
    /// Each of these must move.
    Each(Vec<usize>),
    /// One of the threads that the runtime has in its teams must.
    Teammate,
    /// Some other thread must.
    Anyone,
}

pub(super) struct Graph {
    pub threads: Vec<Thread>,
    pub claims: Vec<Option<Claim>>,
    needs: Vec<Need>,
}

impl Graph {
    pub fn new(engine: &Engine, code: Code, threads: Vec<Thread>) -> Self {
        let is_ownerless =
            |it: &Thread| matches!(it.activity, Activity::Lock(kind) if kind != LockKind::Mutex);
        let mut holdings = Vec::new();
        if threads.iter().any(is_ownerless) {
            let mut locks = Locks::new(engine, code);
            holdings.extend(threads.iter().map(|it| locks.of_thread(&it.posture.frames)));
        }
        let claims = claims(code, &threads, &holdings);
        let mut graph = Self { threads, claims, needs: Vec::new() };
        graph.needs = (0..graph.threads.len()).map(|at| graph.need(at)).collect();
        graph
    }

    /// The thread's seat in its innermost team, if OMPD tells.
    pub fn seat(&self, at: usize) -> Option<Seat> {
        self.threads[at].posture.seats.as_ref()?.first().copied()
    }

    /// The members of a waiting thread's team that have not come to its barrier.
    pub fn absent(&self, at: usize) -> Vec<usize> {
        let (activity, own) = (&self.threads[at].activity, self.seat(at));
        let is_absent = |&other: &usize| {
            let thread = &self.threads[other];
            let Some(own) = own else {
                let is_with_it =
                    *activity == Activity::RegionEnd && thread.activity == Activity::Parked;
                return thread.is_in_team() && thread.activity != *activity && !is_with_it;
            };
            let is_same = |seat: &Seat| (seat.primary, seat.level) == (own.primary, own.level);
            let depth = thread.posture.seats.iter().flatten().position(is_same);
            depth.is_some_and(|depth| depth > 0 || thread.activity != *activity)
        };
        (0..self.threads.len()).filter(is_absent).collect()
    }

    /// The one thread that this one waits for, at a lock or a join.
    pub fn awaited(&self, at: usize) -> Option<usize> {
        match self.threads[at].activity {
            Activity::Join(tid) => self.threads.iter().position(|it| it.tid == tid),
            _ => self.claims[at]?.owner.thread(),
        }
    }

    fn need(&self, at: usize) -> Need {
        match (&self.threads[at].activity, self.claims[at].map(|claim| claim.owner)) {
            (_, Some(Owner::Gone(_))) => Need::Each(vec![at]),
            (Activity::Lock(_) | Activity::Join(_), _) if let Some(other) = self.awaited(at) => {
                Need::Each(vec![other])
            }
            (Activity::Barrier | Activity::RegionEnd, _) => {
                match self.seat(at).map(|_| self.absent(at)) {
                    Some(absent) if !absent.is_empty() => Need::Each(absent),
                    None if self.threads[at].activity == Activity::Barrier => Need::Teammate,
                    _ => Need::Anyone,
                }
            }
            (Activity::Parked | Activity::Idle, _) => Need::Teammate,
            (Activity::Lock(LockKind::Mutex), _) => Need::Nothing,
            (Activity::Lock(_) | Activity::OpenMp(Some(_)), _) => Need::Anyone,
            _ => Need::Nothing,
        }
    }

    /// Whether one look shows that the thread's wait is not just ending.
    fn is_surely_waiting(&self, at: usize) -> bool {
        let Thread { futex, posture, activity, .. } = &self.threads[at];
        let spins_at_barrier = posture.is_at_closed_barrier
            && posture.registers.system_call().is_none()
            && matches!(self.needs[at], Need::Each(_));
        let owner = self.claims[at].map(|claim| claim.owner);
        futex.is_some()
            || spins_at_barrier
            || *activity == Activity::Idle
            || matches!(owner, Some(Owner::Inferred { is_sure: true, .. }))
    }

    /// The threads that can never go on. With `is_stalled`, it is known that no wait is just ending.
    pub fn stuck(&self, is_stalled: bool, has_waves: bool) -> BTreeSet<usize> {
        let all = 0..self.threads.len();
        let mut stuck: BTreeSet<usize> =
            all.clone().filter(|&at| is_stalled || self.is_surely_waiting(at)).collect();
        // A thread that has only just been born looks like a library's own, but it does not wait.
        let may_be_new = |it: &Thread| {
            let registers = &it.posture.registers;
            it.activity == Activity::Helper
                && !registers.is_in_system_call()
                && !registers.is_cut_short()
        };
        // A kernel's end can complete a task.
        let help_may_come = has_waves || !is_stalled && self.threads.iter().any(may_be_new);
        loop {
            let free: Vec<_> =
                all.clone().filter(|at| !stuck.contains(at)).map(|at| &self.threads[at]).collect();
            let anyone_moves = help_may_come || free.iter().any(|it| !it.is_bystander());
            let teammate_moves = help_may_come || free.iter().any(|it| it.is_in_team());
            let stays = |at: &usize| match &self.needs[*at] {
                Need::Nothing => false,
                Need::Each(others) => others.iter().any(|other| stuck.contains(other)),
                // Whoever opens the next region wakes it.
                Need::Teammate if !self.holds_up_a_team(*at, &stuck) => !anyone_moves,
                Need::Teammate => !teammate_moves,
                Need::Anyone => !anyone_moves,
            };
            let kept: BTreeSet<usize> = stuck.iter().copied().filter(stays).collect();
            if kept.len() == stuck.len() {
                return kept;
            }
            stuck = kept;
        }
    }

    /// Whether the thread may belong to a team that has a member stuck at a barrier.
    fn holds_up_a_team(&self, at: usize, stuck: &BTreeSet<usize>) -> bool {
        self.threads[at].activity != Activity::Idle
            && stuck.iter().any(|&other| self.threads[other].activity == Activity::Barrier)
    }

    /// A ring of stuck threads that each wait for the next, at a lock or a join.
    pub fn cycle(&self, stuck: &BTreeSet<usize>) -> Option<Vec<usize>> {
        stuck.iter().find_map(|&start| {
            let chain = std::iter::successors(self.awaited(start), |&at| self.awaited(at));
            let chain: Vec<_> = chain.take(stuck.len()).collect();
            let length = chain.iter().position(|&at| at == start)?;
            Some([start].into_iter().chain(chain.into_iter().take(length)).collect())
        })
    }
}

fn claims(code: Code, threads: &[Thread], holdings: &[Holdings]) -> Vec<Option<Claim>> {
    let address = |at: usize| {
        let (thread, call) = (&threads[at], LockCall::named(threads[at].called()));
        // Fortran's nest lock only points to the lock that is slept on.
        let slept_on = thread.futex.filter(|&futex| match call {
            Some(_) => {
                code.read(futex, 4) == Some(CONTENDED) && thread.called() != "omp_set_nest_lock_"
            }
            None => true,
        });
        let unnamed = call.filter(|call| call.is_unnamed()).map(|_| LockCall::UNNAMED);
        unnamed.or(slept_on).or(holdings.get(at).and_then(|it| it.wanted))
    };
    let is_waiter = |at: usize| matches!(threads[at].activity, Activity::Lock(_));
    let addresses: Vec<_> =
        (0..threads.len()).map(|at| address(at).filter(|_| is_waiter(at))).collect();
    let claim = |(at, thread): (usize, &Thread)| {
        let Activity::Lock(kind) = thread.activity else { return None };
        let owner = addresses[at].map_or(Owner::Unknown, |lock| match kind {
            LockKind::Mutex => recorded_owner(code, threads, lock),
            _ => inferred_owner(holdings, &addresses, lock, kind),
        });
        Some(Claim { kind, address: addresses[at], owner })
    };
    threads.iter().enumerate().map(claim).collect()
}

fn recorded_owner(code: Code, threads: &[Thread], mutex: u64) -> Owner {
    let tid = code.read(mutex.wrapping_add(MUTEX_OWNER), 4).unwrap_or(0) as i32;
    match threads.iter().position(|it| it.tid == tid) {
        Some(thread) => Owner::Recorded(thread),
        // The mutex may be shared with another process.
        None if tid <= 0 || std::path::Path::new(&format!("/proc/{tid}")).exists() => {
            Owner::Unknown
        }
        None => Owner::Gone(tid),
    }
}

/// The one thread that surely holds a lock, or else the only one that may.
fn inferred_owner(
    holdings: &[Holdings],
    wanted: &[Option<u64>],
    lock: u64,
    kind: LockKind,
) -> Owner {
    let mut candidates = Vec::new();
    for (thread, own) in holdings.iter().enumerate() {
        let best = own.held.iter().filter(|it| it.lock == lock).min_by_key(|it| !it.is_sure);
        let is_waiter = wanted[thread] == Some(lock);
        // Its owner never waits for a nest lock.
        if let Some(held) = best.filter(|_| !(is_waiter && kind == LockKind::Nest)) {
            let owner = Owner::Inferred { thread, site: held.site, is_sure: held.is_sure };
            candidates.push(((!held.is_sure, !held.is_sure && is_waiter), owner));
        }
    }
    candidates.sort_by_key(|(doubt, _)| *doubt);
    match candidates[..] {
        [(_, only)] => only,
        [(doubt, best), (next, _), ..] if doubt < next => best,
        _ => Owner::Unknown,
    }
}
