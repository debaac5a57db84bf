//! `wavebreak run` and `wavebreak check`.

use std::cell::RefCell;
use std::path::Path;
use std::rc::Rc;
use std::time::Duration;

use diagnose::{News, Outcome};
use engine::{Engine, Notice, OwnSignals, Settings, Signal};
use report::{EXCERPT_REACH, Excerpts, Finding, Gpu, Report};
use sim::Monitor;

use crate::report_file::{Rank, ReportFile};
use crate::{FAILED, Result, arguments, complain, gpu_choice, progress, show_warning, stacks};

/// How long a rank that hangs waits for the others, beyond what their looks can differ by.
const LINGER: (Duration, Duration) = (Duration::from_secs(1), Duration::from_secs(15));
/// How many different warnings a report holds.
const MOST_WARNINGS: usize = 100;

pub fn run(arguments: arguments::Run) -> Result<u8> {
    // It may be a pipe, so it is read while a signal can still end the wait.
    let suppressions = arguments.suppressions.as_deref().map(diagnose::Suppressions::read);
    let signals = OwnSignals::block()?;
    let (program, words) = arguments.command.split_first().ok_or("name the program to run")?;
    let cores = std::thread::available_parallelism()?.get();
    let has_checks = arguments.checks.is_some();
    let purpose =
        gpu_choice::Purpose { program: Some(Path::new(program)), threads: cores, has_checks };
    let gpu_choice::Chosen { backend, monitor } = arguments.gpu.choose(purpose)?;
    if let Some(monitor) = &monitor {
        progress::show(monitor.clone())?;
    }
    let warnings = Rc::new(RefCell::new(Vec::new()));
    let mut engine = Engine::new(signals, backend, Box::new(showing_and_keeping(warnings.clone())));
    engine.settings = Settings::unattended();
    engine.set_program(1, Some(Path::new(program)))?;
    engine.inferior_settings().set_argument_words(words);

    let (program, rank) = (program.to_string_lossy(), Rank::from_launcher());
    let file = arguments.report.map(|path| ReportFile::prepare(path, rank)).transpose()?;
    let options = diagnose::Options {
        checks: arguments.checks.unwrap_or_default(),
        suppressions: suppressions.transpose()?.unwrap_or_default(),
        hang_after: arguments.hang_after,
        is_rank: rank.is_some(),
    };
    let who = rank.map(|rank| format!("rank {}: ", rank.number)).unwrap_or_default();
    let outcome = diagnose::run(&mut engine, &options, |engine, news| match (news, &file) {
        (News::StacksWanted, _) => complain(&stacks::describe_all(engine, &who, false)),
        (News::SoFar(outcome), Some(file)) => {
            let mut report = make_report(engine, &program, rank, outcome, &warnings);
            if outcome.fatal_signal.is_none() {
                (report.unfinished, report.exit_status) = (true, Signal::KILL.exit_status());
            }
            file.write_draft(&report);
        }
        (News::SoFar(_), None) => {}
    });
    let outcome = outcome.inspect_err(|_| file.iter().for_each(ReportFile::withdraw_draft))?;

    engine.warn_of_omissions();

    // A script may have hidden both the message and the status of a process that was refused.
    let refusal = monitor.as_ref().and_then(Monitor::refusal);
    let mut report = make_report(&engine, &program, rank, &outcome, &warnings);
    if refusal.is_some() {
        report.exit_status = FAILED.into();
    }
    // The file comes first, as writing to a launcher's pipe may take until the rank is killed.
    let written = file.map(|file| file.write(&report)).transpose();
    let mut text: String =
        report.findings.iter().map(|it| format!("{who}{it}{}", it.stack)).collect();
    if let (Some(status @ 1..), None) = (outcome.own_status, refusal) {
        text += &format!("wavebreak: {who}the program failed by itself, with status {status}\n");
    }
    if let Some(signal) = outcome.dismissal {
        text += &format!("wavebreak: {who}the program was ended from outside, by {signal}\n");
    }
    text += &match refusal {
        Some(cause) => format!("wavebreak: a process was refused: {cause}\n"),
        None => format!("wavebreak: {}\n", report.summary()),
    };
    complain(&text);
    if let (Some(spread), Some(_)) = (outcome.hung, rank) {
        // The launcher ends the whole job as soon as one rank exits.
        std::thread::sleep(spread.saturating_add(LINGER.0).min(LINGER.1));
    }
    written?;
    Ok(report.exit_status as u8)
}

type Warnings = Rc<RefCell<Vec<String>>>;

fn showing_and_keeping(warnings: Warnings) -> impl FnMut(Notice) {
    move |notice| {
        let mut kept = warnings.borrow_mut();
        if let Notice::Warning(text) = &notice
            && kept.len() < MOST_WARNINGS
            && !kept.contains(text)
        {
            kept.push(text.clone());
        }
        show_warning(notice);
    }
}

fn make_report(
    engine: &Engine,
    program: &str,
    rank: Option<Rank>,
    outcome: &Outcome,
    warnings: &Warnings,
) -> Report {
    Report {
        format: Report::FORMAT,
        program: program.into(),
        rank: rank.map(|rank| rank.number),
        exit_status: outcome.exit_status(),
        gpu: Gpu {
            backend: engine.backend().map_or("off", |backend| backend.name()).into(),
            arch: engine.gpu_architecture().map(String::from),
            kernels_run: engine.backend().map_or(Some(0), |backend| backend.kernels_run()),
            has_code: engine.has_seen_gpu_code(),
        },
        findings: outcome.findings.clone(),
        warnings: warnings.borrow().clone(),
        job_size: rank.and_then(|rank| rank.job_size),
        ended_by: outcome.dismissal.map(|signal| signal.to_string()),
        unfinished: false,
        stacks: outcome.stacks.clone(),
        sources: excerpts(engine, &outcome.findings),
    }
}

/// The reports may be merged where the source files are not.
fn excerpts(engine: &Engine, findings: &[Finding]) -> Excerpts {
    let mut excerpts = Excerpts::new();
    for place in findings.iter().flat_map(Finding::places) {
        let (Some(file), Some(line)) = (place.file, place.line) else { continue };
        // Another file may have the same name.
        let is_same =
            |source: Option<&str>| place.source.is_none() || place.source.as_deref() == source;
        if let Some(text) = engine.sources.already_read(&file).filter(|it| is_same(it.line(line))) {
            let around = line.saturating_sub(EXCERPT_REACH)..=line.saturating_add(EXCERPT_REACH);
            let lines = around.filter_map(|number| Some((number, text.line(number)?.into())));
            excerpts.entry(file).or_default().extend(lines);
        }
    }
    excerpts
}
