//! Runs the programs that are their own OMPD tool, and that check each answer themselves.

use std::path::Path;
use std::process::Command;

use gompd_files::Files;
use testkit::{Build, Program};

/// No value is a default, so none is right by chance.
const SETTINGS: &str = "OMP_NUM_THREADS=4,3,2 OMP_PROC_BIND=spread,close OMP_SCHEDULE=guided,13 \
    OMP_MAX_ACTIVE_LEVELS=2 OMP_NESTED=true OMP_THREAD_LIMIT=50 OMP_DEFAULT_DEVICE=3 \
    OMP_CANCELLATION=true OMP_MAX_TASK_PRIORITY=11 OMP_STACKSIZE=3M OMP_WAIT_POLICY=passive \
    GOMP_SPINCOUNT=1234 OMP_NUM_TEAMS=6 OMP_TARGET_OFFLOAD=disabled";

pub fn files() -> Files {
    let cache = |name: &str| (name == "XDG_CACHE_HOME").then(|| env!("CARGO_TARGET_TMPDIR").into());
    gompd_files::install(&cache).unwrap()
}

/// A program that includes `tool.h`.
pub fn tool(source: &str) -> Build {
    let headers = testkit::run(Command::new("clang-19").arg("-print-resource-dir")).success();
    let library = files().library;
    Build::new(source).flags(&format!(
        "-no-pie -idirafter {}/include {}",
        headers.trim(),
        library.display()
    ))
}

pub fn build(source: &str, flags: &str) -> Program {
    tool(source).openmp().flags(flags).compile()
}

/// `libgomp` is a folder that holds another libgomp than the installed one.
pub fn run(program: &Program, libgomp: Option<&Path>, with_companion: bool) -> String {
    let mut command = Command::new(program.path());
    command.envs(SETTINGS.split_whitespace().filter_map(|setting| setting.split_once('=')));
    command.envs(libgomp.map(|folder| ("LD_LIBRARY_PATH", folder)));
    command.envs(with_companion.then(|| ("LD_PRELOAD", files().preload)));
    testkit::run(&mut command).success()
}

/// Runs with the companion and then without, and returns the output of the latter.
pub fn check(program: &Program, libgomp: Option<&Path>) -> String {
    run(program, libgomp, true);
    run(program, libgomp, false)
}

#[track_caller]
pub fn assert_lines(output: &str, lines: &[&str]) {
    for line in lines {
        assert!(output.lines().any(|other| other == *line), "no `{line}` in\n{output}");
    }
}

/// Checks what `answers.c` prints of the settings that no call returns.
pub fn assert_settings(output: &str, version: u32) {
    let checks = output.lines().last().and_then(|line| line.strip_suffix(" checks"));
    assert!(checks.unwrap().parse::<u32>().unwrap() > 10_000, "{output}");
    assert_lines(
        output,
        &["run-sched-var: guided,13", "gomp-spin-count-var: 1234", "OMP_THREAD_LIMIT=50"],
    );
    assert_lines(output, &["gomp-throttled-spin-count-var: 0"]);
    if version >= 12 {
        assert_lines(
            output,
            &["stacksize-var: 3145728", "wait-policy-var: passive", "nteams-var: 6"],
        );
        assert_lines(output, &["nthreads-var: 4,3,2", "bind-var: 4,3", "OMP_SCHEDULE=GUIDED,13"]);
        assert_lines(output, &["target-offload-var: disabled"]);
    } else {
        assert!(!output.contains("stacksize-var"), "{output}");
    }
}
