//! OpenMP's threads on a GPU, and the launches of kernels in backtraces.

use engine::{Launch, OmpWave, Seat};

use super::openmp::{label, state_text};
use crate::Console;
use crate::output::say;
use crate::render::table;

pub(super) fn launch_text(console: &Console, launch: &Launch) -> String {
    match launch {
        Launch::Target(id) => format!("target region, launched by thread {}", label(console, *id)),
        Launch::OpenAcc(id) => {
            format!("OpenACC region, launched by thread {}", label(console, *id))
        }
        Launch::OneOf(threads) if threads.is_empty() => "the launcher is unknown".into(),
        Launch::OneOf(threads) => {
            let labels: Vec<_> = threads.iter().map(|&id| label(console, id)).collect();
            format!("the launcher is unknown; it may be thread {}", labels.join(" or "))
        }
        Launch::Asynchronous => "asynchronous launch, whose launcher has moved on".into(),
    }
}

/// Says so if the selected frame is one of the host's, though the selected thread is a wave.
pub(super) fn note_host_frame(console: &mut Console) {
    let engine = &console.engine;
    let in_wave = engine.selected_thread().filter(|id| id.is_wave());
    let owner = in_wave.and_then(|_| engine.selected_frame().ok()?.thread());
    if let Some(owner) = owner.filter(|id| !id.is_wave()) {
        say!(console, "[In host thread {}]", label(console, owner));
    }
}

/// The GPU's part of `info omp threads`.
pub(super) fn list_waves(console: &mut Console, waves: Vec<OmpWave>) {
    let heading = [" ", "Id", "Team", "Num", "Size", "Level", "State", "Where"];
    let mut rows = vec![heading.map(String::from).to_vec()];
    for wave in waves {
        let numbers = |part: fn(&Seat) -> i64| {
            let mut numbers: Vec<_> = wave.seats.iter().map(|seat| part(seat) as u32).collect();
            numbers.dedup();
            if numbers.is_empty() { "-".into() } else { report::ranges(numbers, ",") }
        };
        rows.push(vec![
            if console.engine.selected_thread() == Some(wave.id) { "*" } else { " " }.into(),
            label(console, wave.id),
            wave.team.map_or("-".into(), |team| team.to_string()),
            numbers(|seat| seat.number),
            numbers(|seat| seat.size),
            numbers(|seat| seat.level),
            state_text(&wave.state),
            wave.source.as_ref().map_or("-".into(), ToString::to_string),
        ]);
    }
    say!(console, "On the GPU:");
    console.output.print(&table(&rows));
}
