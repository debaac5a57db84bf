//! `wavebreak run` and `wavebreak check`.

use std::fs;
use std::path::{Path, PathBuf};

use engine::{Engine, OwnSignals, Settings, describe};
use report::{Gpu, Report};
use sim::Monitor;

use crate::{FAILED, Result, arguments, complain, gpu_choice, progress};

/// Where Open MPI, MPICH and its kin, and Slurm put a process's rank.
const RANK_VARIABLES: [&str; 4] = ["OMPI_COMM_WORLD_RANK", "PMI_RANK", "PMIX_RANK", "SLURM_PROCID"];

pub fn run(arguments: arguments::Run) -> Result<u8> {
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
    let mut engine = Engine::new(signals, backend, Box::new(drop));
    engine.settings = Settings::unattended();
    engine.set_program(1, Some(Path::new(program)))?;
    engine.inferior_settings().set_argument_words(words);

    let rank = RANK_VARIABLES.iter().find_map(|name| std::env::var(name).ok()?.parse().ok());
    let report_path = arguments.report.map(|path| prepare_report(path, rank)).transpose()?;
    let suppressions = arguments.suppressions.as_deref().map(diagnose::Suppressions::read);
    let suppressions = suppressions.transpose()?.unwrap_or_default();
    let options = diagnose::Options { checks: arguments.checks.unwrap_or_default(), suppressions };
    let outcome = diagnose::run(&mut engine, &options, |pid, stacks| {
        complain(&format!("Process {pid}:\n{stacks}"))
    })?;
    // A script may have hidden both the message and the status of a process that was refused.
    let refusal = monitor.as_ref().and_then(Monitor::refusal);
    let report = Report {
        format: Report::FORMAT,
        program: program.to_string_lossy().into(),
        rank,
        exit_status: if refusal.is_some() { FAILED.into() } else { outcome.exit_status },
        gpu: Gpu {
            backend: engine.backend().map_or("off", |backend| backend.name()).into(),
            arch: engine.gpu_architecture().map(String::from),
            kernels_run: engine.backend().map_or(Some(0), |backend| backend.kernels_run()),
            has_code: engine.has_seen_gpu_code(),
        },
        findings: outcome.findings,
    };
    for finding in &report.findings {
        complain(&format!("{finding}{}", finding.stack));
    }
    if outcome.own_status != 0 && refusal.is_none() {
        complain(&format!(
            "wavebreak: the program failed by itself, with status {}\n",
            outcome.own_status
        ));
    }
    match refusal {
        Some(cause) => complain(&format!("wavebreak: a process was refused: {cause}\n")),
        None => complain(&format!("wavebreak: {}\n", report.summary())),
    }
    if let Some(path) = report_path {
        fs::write(&path, report.to_json()).map_err(|cause| unwritable(&path, &cause))?;
    }
    Ok(report.exit_status as u8)
}

/// Finds out before a long run, not after it, that the report cannot be written.
fn prepare_report(mut path: PathBuf, rank: Option<u32>) -> Result<PathBuf> {
    if path.is_dir() || path.as_os_str().as_encoded_bytes().ends_with(b"/") {
        fs::create_dir_all(&path).map_err(|cause| unwritable(&path, &cause))?;
        path.push(match rank {
            Some(rank) => format!("rank-{rank}.json"),
            None => format!("process-{}.json", std::process::id()),
        });
    }
    let is_new = !path.exists();
    fs::File::options()
        .append(true)
        .create(true)
        .open(&path)
        .map_err(|cause| unwritable(&path, &cause))?;
    if is_new {
        fs::remove_file(&path)?;
    }
    Ok(path)
}

fn unwritable(path: &Path, cause: &std::io::Error) -> String {
    format!("cannot write the report to {}: {}", path.display(), describe(cause))
}
