//! Tells the violations that are no fault of the program.
//!
//! The simulator sees only instructions. Which of them are a runtime's, and which stand for a
//! directive, is known here.

use gpu::{Access, AddressSpace, Check, Touched, Violation};
use runtimes::device::KERNEL_PREFIX;

use super::trail::{Step, Trail};

/// How the names of the GPU runtimes' functions start. C reserves the first for its libraries.
const RUNTIME_PREFIXES: [&str; 7] = ["_", "gomp_", "GOMP_", "GOACC_", "omp_", "acc_", "ompx::"];
/// The C library's functions that keep state for all threads.
const LIBRARY_FUNCTIONS: [&str; 10] = [
    "printf", "fprintf", "puts", "putchar", "fwrite", "write", "malloc", "calloc", "realloc",
    "free",
];

pub(super) fn is_excused(violation: &Violation, here: &Trail, earlier: Option<&Trail>) -> bool {
    match (violation.check, earlier) {
        (Check::BarrierDivergence, Some(earlier)) => !barriers_differ(here, earlier),
        (Check::DataRace, Some(earlier)) => {
            let both = [here, earlier];
            both.into_iter().any(|it| is_runtimes(it) || changes_team_state(it))
                || both.into_iter().all(may_be_atomic)
        }
        _ => false,
    }
}

/// Whether a runtime does it for its own purposes. What `memcpy` does for the program does not count.
fn is_runtimes(trail: &Trail) -> bool {
    let below_program = trail.steps.iter().take_while(|step| !step.is_the_programs());
    let is_runtimes = |name: &str| {
        LIBRARY_FUNCTIONS.contains(&name)
            || RUNTIME_PREFIXES.iter().any(|start| name.starts_with(start))
                && !name.contains("_MOD_")
    };
    below_program.map(Step::function).any(is_runtimes)
}

/// LLVM's runtime keeps a team's state in shared memory. It is inlined, with the line of the
/// directive that calls it, and that is all that tells it from the program.
fn changes_team_state(trail: &Trail) -> bool {
    let is_shared_write =
        |it: Touched| it.space == AddressSpace::LOCAL && it.access == Access::Write;
    trail.occurrence.touched.is_some_and(is_shared_write)
        && calls(trail, KERNEL_PREFIX)
        && trail.culprit().source(0).is_none_or(|line| directive(line).is_some())
}

/// The first word of an OpenMP or OpenACC directive, in lower case, if `line` starts one.
fn directive(line: &str) -> Option<String> {
    let line = line.trim_start().to_lowercase();
    let rest = match line.strip_prefix('#') {
        Some(rest) => rest.trim_start().strip_prefix("pragma")?,
        None => ["!$", "c$", "*$", "_pragma"].iter().find_map(|start| line.strip_prefix(start))?,
    };
    let mut words = rest.split(|it: char| !it.is_alphanumeric()).filter(|word| !word.is_empty());
    words.next().filter(|word| matches!(*word, "omp" | "acc")).and(words.next()).map(String::from)
}

/// clang's atomic stores, and its atomic loads from shared memory, are plain instructions. Only the
/// source tells them apart, and without that an OpenMP store gets the benefit of the doubt.
fn may_be_atomic(trail: &Trail) -> bool {
    /// A directive may be parted from its statement by comments, or govern a short block.
    const REACH: u32 = 4;
    let culprit = trail.culprit();
    let Some(own) = culprit.source(0) else {
        let is_store = trail.occurrence.touched.is_some_and(|it| it.access == Access::Write);
        return is_store && calls(trail, KERNEL_PREFIX);
    };
    let before = (1..=REACH).map_while(|back| culprit.source(back));
    let statement = before.take_while(|line| !line.contains([';', '='])).chain([own]);
    let inside = trail.steps.iter().take_while(|step| !step.is_the_programs());
    statement.filter_map(directive).any(|word| word == "atomic")
        || ["atomic_store", "atomic_load"].iter().any(|name| own.contains(name))
        || inside.map(Step::function).any(|name| name.contains("atomic"))
}

fn calls(trail: &Trail, start: &str) -> bool {
    trail.steps.iter().any(|step| step.function().starts_with(start))
}

/// Whether two waves are at different barriers of the program. The runtimes pair theirs across
/// different instructions, as when the threads that a team does not need wait for its end.
fn barriers_differ(one: &Trail, other: &Trail) -> bool {
    let both = [one, other];
    let is_written = |trail: &Trail| {
        trail.culprit().source(0).and_then(directive).is_some_and(|word| word == "barrier")
    };
    let is_of_team = |trail: &Trail| {
        calls(trail, "gomp_team_barrier_wait") && !calls(trail, "gomp_team_barrier_wait_cancel")
    };
    let are_comparable = both.into_iter().all(|trail| calls(trail, "__syncthreads"))
        || both.into_iter().all(is_of_team) && both.into_iter().any(|it| calls(it, "GOMP_barrier"))
        || both.into_iter().all(is_written)
        || both.into_iter().any(is_written)
            && one.culprit().function() == other.culprit().function();
    // A compiler may copy a barrier, and the threads of a team come to its region in different ways.
    let [a, b] = both.map(|trail| {
        let region = trail.steps.iter().position(Step::is_region).unwrap_or(usize::MAX - 1);
        let own = trail.steps.iter().take(region + 1).filter(|step| step.is_the_programs());
        let place = |Step { frame, .. }: &Step| {
            (frame.file.clone(), frame.line.ok_or_else(|| frame.address.clone()))
        };
        own.map(place).collect::<Vec<_>>()
    });
    are_comparable && a != b
}
