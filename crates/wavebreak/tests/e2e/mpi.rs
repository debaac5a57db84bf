//! A real MPI job with OpenMP offload, under Open MPI on this machine, and other launchers' habits.

use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;

use serde_json::Value;
use testkit::{Build, Program};

use crate::harness::{Talk, Transcript, WAVEBREAK, merged, send};
use crate::merging::merge;

fn job() -> Program {
    Build::new("job.c").compiler("mpicc").offload("gfx906").compile()
}

/// `mpirun`, with shared memory as its only network.
fn mpirun() -> Command {
    let mut command = merged("mpirun");
    command.env("OMPI_ALLOW_RUN_AS_ROOT", "1").env("OMPI_ALLOW_RUN_AS_ROOT_CONFIRM", "1");
    command.args(
        "--oversubscribe --mca pml ob1 --mca btl self,vader --mca mpi_yield_when_idle 1".split(' '),
    );
    command.args(["--mca", "oob_tcp_if_include", "lo"]);
    command
}

/// Checks a job of four ranks, and merges their reports.
fn check(options: &[&str], arguments: &[&str]) -> (Transcript, Transcript) {
    let folder = tempfile::tempdir().unwrap();
    let mut command = mpirun();
    command.args(["-n", "4", WAVEBREAK, "check", "--report"]).arg(folder.path()).args(options);
    let output = Transcript::of(command.arg(job().path()).args(arguments));
    (output, merge(folder.path()))
}

#[test]
fn a_correct_job_is_clean() {
    let (output, merged) = check(&[], &[]);
    assert_eq!(output.has(&format!("total {}", 255 * 256 / 2)).status, 0);
    assert_eq!(
        merged.text,
        "ranks 0-3: exited with status 0\n4 reports merged; 4 kernels ran; no errors\n"
    );
}

#[test]
fn a_crash_is_the_only_finding_when_the_launcher_ends_the_rest() {
    let (output, merged) = check(&[], &["crash", "2"]);
    assert_ne!(output.status, 0);
    merged.has(&format!(
        "rank 2: error[signal]: SIGSEGV, …
         at …{} in main, …
         rank 2: exited with status 139
         4 reports merged; … ran; 1 error",
        job().at("crash")
    ));
}

#[test]
fn a_gpu_fault_of_several_ranks_is_one_finding() {
    // The launcher may end some of them before they get to it.
    let (output, merged) = check(&[], &["unmapped", "3"]);
    merged.has(&format!("rank…: error[unmapped-access]: … \n at …{} in …", job().at("sum")));
    assert_eq!((output.status, merged.lines("…error[…").len()), (66, 1), "{}", merged.text);
}

#[test]
fn the_odd_rank_of_a_hang_stands_out() {
    let (program, (output, merged)) = (job(), check(&["--hang-after", "3"], &["hang", "1"]));
    assert_eq!(output.status, 66, "{}", output.text);
    merged.has(&format!(
        "ranks 0,2-3
         main at …{}
         MPI_Barrier
         rank 1   <== the odd one out
         exchange at …{}
         MPI_Recv",
        program.at("barrier"),
        program.at("receive")
    ));
    merged.has("rank…: error[hang]: no progress for 3s: thread 1 waits in MPI_…");
}

#[test]
fn sigusr1_to_the_launcher_prints_the_stacks_of_each_rank() {
    let mut command = mpirun();
    command.args(["-n", "2", WAVEBREAK, "run", "sh", "-c", "echo begun; exec tail -f /dev/null"]);
    let mut job = Talk::start(command.env("NO_COLOR", "1"));
    (0..2).for_each(|_| drop(job.read_until("begun")));
    send("USR1", job.pid());
    (0..2).for_each(|_| drop(job.read_until(": Process ")));
    send("TERM", job.pid());
    job.wait();
}

#[test]
fn one_rank_is_debugged_while_the_others_run() {
    let program = job();
    let mut command = mpirun();
    command.args(["--stdin", "1", "-n", "1", WAVEBREAK, "run"]).arg(program.path());
    command.args([":", "-n", "1", WAVEBREAK, "-nx", "-q"]).arg(program.path());
    // Open MPI gives its ranks a terminal for their output.
    let mut job = Talk::start(command.env("NO_COLOR", "1"));
    job.answer();
    job.ask(&format!("tbreak {}", program.at("sum")));
    job.ask("run").has("[Switching to thread … (AMDGPU Wave …");
    job.ask(&format!("break {}", program.at("barrier")));
    job.ask("continue");
    job.ask("print rank").has("$1 = 1");
    job.ask("print total").has(&format!("$2 = {}", 127 * 128 / 2));
    job.ask("continue").has("…exited normally]");
    job.say("quit");
    assert_eq!(job.wait(), 0);
}

/// A rank in a process group of its own, as launchers start them, once its script has begun.
fn rank(variables: &[(&str, &str)], folder: &Path, script: &str) -> Talk {
    let mut command = merged(WAVEBREAK);
    command.process_group(0).envs(variables.iter().copied());
    command.args(["run", "--gpu", "sim", "--report"]).arg(folder);
    let mut rank = Talk::start(command.args(["sh", "-c", script]));
    rank.read_until("begun");
    rank
}

fn signal_group(signal: &str, leader: &Talk) {
    send(signal, format!("-{}", leader.pid()));
}

#[test]
fn a_rank_that_is_killed_leaves_a_whole_report_and_no_finding() {
    let folder = tempfile::tempdir().unwrap();
    let mpich = [("PMI_RANK", "0"), ("PMI_SIZE", "4"), ("SLURM_PROCID", "7")];
    let slurm = |rank| [("SLURM_PROCID", rank), ("SLURM_STEP_NUM_TASKS", "4")];
    let mut terminated = rank(&mpich, folder.path(), "echo begun; read line");
    signal_group("TERM", &terminated);
    assert_eq!(terminated.wait(), 128 + 15);

    let mut killed = rank(&slurm("1"), folder.path(), "echo begun; read line");
    signal_group("KILL", &killed);
    killed.wait();

    let script = "trap 'echo not yet' TERM; echo begun; while :; do read line; done";
    let mut stubborn = rank(&slurm("2"), folder.path(), script);
    signal_group("TERM", &stubborn);
    stubborn.read_until("not yet");
    signal_group("KILL", &stubborn);
    stubborn.wait();

    merge(folder.path()).has(
        "ranks 0,2: ended from outside, by SIGTERM
         rank 1: killed without warning, or still running
         rank 3: left no report that can be read
         3 reports merged; 0 kernels ran; no errors",
    );
    let report = std::fs::read(folder.path().join("rank-0.json")).unwrap();
    assert_eq!(serde_json::from_slice::<Value>(&report).unwrap()["stacks"][0]["threads"][0], 1);
}

#[test]
fn sigusr1_to_a_whole_rank_only_prints_its_stacks() {
    let folder = tempfile::tempdir().unwrap();
    let mut rank =
        rank(&[("PMIX_RANK", "3")], folder.path(), "echo begun; read line; echo got $line");
    signal_group("USR1", &rank);
    rank.read_until("rank 3: Process ");
    rank.say("it");
    rank.read_until("got it");
    assert_eq!(rank.wait(), 0);
}

#[test]
fn the_launchers_descriptors_reach_the_program() {
    let script = "PMI_RANK=0 PMI_FD=7 \"$0\" run sh -c 'echo through >&$PMI_FD' 7>&1 >/dev/null";
    Transcript::of(merged("sh").args(["-c", script, WAVEBREAK])).has("through");
}
