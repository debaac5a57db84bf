//! Tells the violations that are no fault of the program.
//!
//! The simulator sees only instructions. Which of them are a runtime's, and which stand for a
//! directive, is known here.

use gpu::{Check, Violation};

use super::trail::Trail;

pub(super) fn is_excused(violation: &Violation, here: &Trail, earlier: Option<&Trail>) -> bool {
    match (violation.check, earlier) {
        (Check::BarrierDivergence, Some(earlier)) => !barriers_differ(here, earlier),
        _ => false,
    }
}

/// The words of an OpenMP or OpenACC directive, in lower case, if `line` starts one.
fn directive(line: &str) -> Option<Vec<String>> {
    let line = line.trim_start().to_lowercase();
    let rest = match line.strip_prefix('#') {
        Some(rest) => rest.trim_start().strip_prefix("pragma")?,
        None => ["!$", "c$", "*$"].iter().find_map(|sentinel| line.strip_prefix(sentinel))?,
    };
    let mut words = rest.split(|it: char| !it.is_alphanumeric() && it != '_');
    words.find(|word| !word.is_empty()).filter(|word| matches!(*word, "omp" | "acc"))?;
    Some(words.filter(|word| !word.is_empty()).map(String::from).collect())
}

/// Whether the program itself asks for the barrier. The runtimes pair theirs across different
/// instructions, as when idle threads wait for the one that opens a region.
fn is_explicit_barrier(trail: &Trail) -> bool {
    let words = trail.culprit().source(0).and_then(directive).unwrap_or_default();
    let is_called = |name: &str| name.starts_with("__syncthreads") || name == "GOMP_barrier";
    let is_cancellable = trail.steps.iter().any(|step| step.function().ends_with("_cancel"));
    let is_written = words.first().is_some_and(|word| word == "barrier");
    !is_cancellable && (is_written || trail.steps.iter().any(|step| is_called(step.function())))
}

/// A compiler may copy one barrier of the source into several instructions.
fn barriers_differ(one: &Trail, other: &Trail) -> bool {
    let [a, b] = [one, other].map(|trail| {
        let places = trail.steps.iter().map(|step| (&step.frame.file, step.frame.line));
        places.filter(|(_, line)| line.is_some()).collect::<Vec<_>>()
    });
    (is_explicit_barrier(one) || is_explicit_barrier(other)) && (a != b || a.is_empty())
}
