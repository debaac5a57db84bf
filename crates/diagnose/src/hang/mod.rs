//! Says why a process does not move.

mod graph;
mod libraries;
mod progress;
mod stacks;
mod survey;
mod waves;
mod words;

use std::collections::BTreeSet;
use std::fmt;
use std::time::Duration;

use engine::Engine;
use graph::{Graph, Owner};
pub(crate) use libraries::is_library_frame;
pub(crate) use progress::{Turn, Watch};
use report::{Finding, Kind, Related};
pub use stacks::thread_stacks;
use survey::Activity;
pub(crate) use survey::{SHIM_LABEL, is_shim};
use words::{Teller, agreeing};

use crate::code::{Code, LockKind};

/// How many groups of threads a finding lists. The stacks have the rest.
const MAX_PLACES: usize = 40;

/// What the threads of a process wait for. It displays as `why` prints it.
#[derive(Clone, Debug)]
pub struct Diagnosis {
    /// The cause, or of kind `hang` only the likeliest suspect.
    pub finding: Finding,
    /// Of several processes that are not stuck for good, the one with the least is the one to show.
    pub(crate) obscurity: usize,
}

impl Diagnosis {
    /// Whether the process can never go on.
    pub fn is_certain(&self) -> bool {
        self.finding.kind != Kind::Hang
    }
}

impl fmt::Display for Diagnosis {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Finding { kind, message, related, advice, .. } = &self.finding;
        match kind {
            Kind::Deadlock => writeln!(f, "Deadlock: {message}.")?,
            Kind::ForkAfterParallel => writeln!(f, "Deadlock after a fork: {message}.")?,
            _ => writeln!(f, "Nothing shows that it is stuck for good: {message}.")?,
        }
        related.iter().try_for_each(|place| write!(f, "{place}"))?;
        advice.iter().try_for_each(|advice| writeln!(f, "  {advice}"))
    }
}

struct Verdict {
    kind: Kind,
    message: String,
    /// The threads to list first. The finding is placed at the first of them.
    leading: Vec<usize>,
    advice: Option<&'static str>,
    obscurity: usize,
}

/// Looks at a stopped process or a core, which is known to have made no progress for `stalled`.
pub fn diagnose(
    engine: &mut Engine,
    inferior: u32,
    stalled: Option<Duration>,
) -> Option<Diagnosis> {
    let code = Code(engine.inferior(inferior).ok()?);
    let graph = Graph::new(engine, code, survey::survey(engine, inferior));
    let mut teller = Teller::new(engine, &graph, inferior);
    let (is_stalled, has_waves) = (stalled.is_some(), !teller.waves().is_empty());
    let stuck = graph.stuck(is_stalled, has_waves);
    let mut verdict = (lost_workers(&graph, is_stalled))
        .or_else(|| deadlock(&mut teller, &stuck))
        .or_else(|| suspect(&mut teller))?;
    if verdict.kind == Kind::Hang {
        match stalled {
            Some(time) => {
                verdict.message = format!("no progress for {time:?}: {}", verdict.message)
            }
            None if graph.stuck(true, has_waves).is_empty() => verdict.advice = None,
            None => verdict.advice = Some(ONE_LOOK),
        }
    }

    let is_listed = |at: &usize| {
        let thread = &graph.threads[*at];
        !verdict.leading.contains(at) && !thread.is_bystander() && thread.activity != Activity::Idle
    };
    let others = (0..graph.threads.len()).filter(is_listed);
    let listed: Vec<_> = verdict.leading.iter().copied().chain(others).collect();
    let mut related = teller.places(&listed);
    related.truncate(MAX_PLACES);
    related.extend(teller.wave_places());
    let first = *verdict.leading.first()?;
    let Related { file, line, source, function, thread, stack, .. } = teller.place(first);
    let claim = graph.claims[first];
    let lock = claim.filter(|it| it.kind != LockKind::Critical).and_then(|it| it.address);
    let finding = Finding {
        file,
        line,
        source,
        function,
        stack,
        related,
        variable: claim.and_then(|claim| teller.variable(claim)),
        address: lock.map(|address| format!("{address:#x}")),
        advice: verdict.advice.map(String::from),
        ..Finding::new(verdict.kind, verdict.message, thread)
    };
    Some(Diagnosis { finding, obscurity: verdict.obscurity })
}

const ONE_LOOK: &str = "These threads seem to wait for each other. But some spin, and one look \
                        cannot tell whether they are about to go on. Look again later, or use \
                        \"wavebreak run --hang-after\".";

/// libgomp keeps its pool of workers across a fork, though the child does not get their threads.
fn lost_workers(graph: &Graph, is_stalled: bool) -> Option<Verdict> {
    // One look cannot tell a worker that has only just been born from any other thread.
    let workers = match is_stalled {
        true => graph.threads.iter().filter(|it| it.posture.is_worker).count() as i64,
        false => graph.threads.len() as i64 - 1,
    };
    let (at, seat) = graph.threads.iter().enumerate().find_map(|(at, thread)| {
        let is_waiting =
            is_stalled || thread.futex.is_some() || thread.posture.is_at_closed_barrier;
        let is_at_barrier = matches!(thread.activity, Activity::Barrier | Activity::RegionEnd);
        let seat = graph.seat(at).filter(|seat| seat.number == 0 && seat.size > workers + 1)?;
        // While it starts a team, it may sleep in the C library.
        let is_in_runtime = runtimes::is_runtime_frame(&thread.posture.frames.first()?.frame);
        (is_waiting && is_at_barrier && is_in_runtime).then_some((at, seat))
    })?;
    Some(Verdict {
        kind: Kind::ForkAfterParallel,
        message: format!(
            "a team of {} waits for {} that this process does not have, so it seems to have been \
             forked after a parallel region",
            seat.size,
            report::counted((seat.size - workers - 1) as u64, "thread")
        ),
        leading: vec![at],
        advice: Some(
            "libgomp's workers do not survive a fork. Fork before the first parallel region, call \
             omp_pause_resource_all(omp_pause_hard) before the fork, or let the child exec.",
        ),
        obscurity: 0,
    })
}

fn deadlock(teller: &mut Teller, stuck: &BTreeSet<usize>) -> Option<Verdict> {
    let graph = teller.graph;
    let find = |test: &dyn Fn(usize) -> bool| stuck.iter().copied().find(|&at| test(at));
    let is_at_barrier = |at: usize| graph.threads[at].activity == Activity::Barrier;
    let number = |at: usize| graph.threads[at].number;
    // The lock at the end of a chain of waits, unless a barrier holds its owner up.
    let abandoned = find(&|at| {
        let is_last = |other: usize| graph.awaited(other).is_none() && !is_at_barrier(other);
        graph.claims[at].is_some() && graph.awaited(at).is_none_or(is_last)
    });
    let (message, leading, advice) = if let Some(cycle) = graph.cycle(stuck) {
        let claims: Vec<_> = cycle.iter().filter_map(|&at| graph.claims[at]).collect();
        let locks: Vec<_> = claims.iter().take(4).map(|&claim| teller.lock(claim)).collect();
        let is_inferred = claims.iter().any(|it| matches!(it.owner, Owner::Inferred { .. }));
        let how = if is_inferred { " (inferred)" } else { "" };
        match (&cycle[..], &locks[..]) {
            (&[only], [lock]) => (
                format!("thread {} waits for {lock}, which it holds itself{how}", number(only)),
                cycle,
                "Release it on every path first, or use a nest lock or a recursive mutex. \
                 Critical sections that nest need different names.",
            ),
            _ => {
                let more = if claims.len() > locks.len() { " and more" } else { "" };
                let over = if locks.is_empty() { "" } else { ", over " };
                let (count, locks) =
                    (cycle.len(), locks.join(if locks.len() == 2 { " and " } else { ", " }));
                (
                    format!("{count} threads wait for each other{over}{locks}{more}{how}"),
                    cycle,
                    "Take these locks in the same order in every thread.",
                )
            }
        }
    } else if let Some((at, Some(claim))) = abandoned.map(|at| (at, graph.claims[at])) {
        let why = match (claim.owner, claim.owner.thread()) {
            (Owner::Gone(tid), _) => {
                format!("whose owner, LWP {tid}, is not in this process any more")
            }
            (_, Some(owner)) => {
                format!("and thread {}, which seems to hold it, waits too", number(owner))
            }
            _ => "and no thread that could release it can go on".into(),
        };
        (
            format!("thread {} waits for {}, {why}", number(at), teller.lock(claim)),
            vec![at],
            "Look for a path that takes the lock and does not release it, or that waits while it \
             holds it. A lock that was never initialised can look held too.",
        )
    } else if let Some(at) = find(&is_at_barrier) {
        let (who, team) = team_at(graph, at);
        (
            format!("{who} at a barrier that the rest of the team never reaches"),
            team,
            "Every thread of a team must meet the same barriers and worksharing constructs, and \
             none may hold a lock there that another needs on its way.",
        )
    } else {
        let is_parked =
            |at: usize| matches!(graph.threads[at].activity, Activity::Idle | Activity::Parked);
        let at = find(&|at| !is_parked(at) && graph.threads[at].activity != Activity::RegionEnd);
        (
            "every thread waits for another".into(),
            vec![at.or(find(&|at| !is_parked(at)))?],
            "Look for a construct that only part of the team meets, or a task that never \
             completes.",
        )
    };
    Some(Verdict { kind: Kind::Deadlock, message, leading, advice: Some(advice), obscurity: 0 })
}

/// `threads 1-3 wait` for those that are at a barrier with this one; and they, then the absent.
fn team_at(graph: &Graph, at: usize) -> (String, Vec<usize>) {
    let team = |at: usize| graph.seat(at).map(|seat| (seat.primary, seat.level));
    let is_with_it = |&other: &usize| {
        graph.threads[other].activity == graph.threads[at].activity && team(other) == team(at)
    };
    let mut members: Vec<_> = (0..graph.threads.len()).filter(is_with_it).collect();
    let numbers: Vec<_> = members.iter().map(|&it| graph.threads[it].number).collect();
    members.extend(graph.absent(at));
    (
        format!("{} {}", report::numbered("thread", &numbers), agreeing("waits", numbers.len())),
        members,
    )
}

/// The wait that says most about a process which is not known to be stuck.
fn suspect(teller: &mut Teller) -> Option<Verdict> {
    /// `wait4`, `waitid` and `rt_sigsuspend`, in which a parent waits for its children.
    const PARENTAL: [Option<u64>; 3] = [Some(61), Some(247), Some(130)];
    let graph = teller.graph;
    let obscurity = |at: usize| {
        let thread = &graph.threads[at];
        Some(match thread.activity {
            Activity::Gpu => 1,
            Activity::Mpi => 2,
            Activity::Barrier if !graph.absent(at).is_empty() => 3,
            Activity::Lock(_) => 4,
            Activity::Running => 5,
            Activity::System if PARENTAL.contains(&thread.posture.registers.system_call()) => 9,
            Activity::System if thread.own_frame().is_some_and(|it| it.source().is_some()) => 6,
            Activity::System => 7,
            Activity::Helper | Activity::Shim => return None,
            _ => 8,
        })
    };
    let (obscurity, at) =
        (0..graph.threads.len()).filter_map(|at| Some((obscurity(at)?, at))).min()?;
    let mut message = format!("thread {} {}", graph.threads[at].number, teller.doing(at));
    let mut leading = vec![at];
    let advice = match graph.threads[at].activity {
        Activity::Gpu => {
            "The waves repeat the same steps, or wait at a barrier. Look at what they wait for."
        }
        Activity::Mpi => {
            "It waits for another rank. \"wavebreak merge\" shows where the others are."
        }
        Activity::Barrier => {
            let (who, team) = team_at(graph, at);
            (message, leading) =
                (format!("{who} at a barrier that the rest of the team has not reached"), team);
            "Look at what keeps the others from the barrier."
        }
        _ => "If a wait this long is in order, give --hang-after a longer time.",
    };
    Some(Verdict { kind: Kind::Hang, message, leading, advice: Some(advice), obscurity })
}
