//! `wavebreak stacks`: one look at a running process or at a core.

use std::process::Command;

use crate::hangs::{LOCK_CYCLE, placed, with_libgomp, with_libomp};
use crate::harness::{Talk, Transcript, WAVEBREAK, eventually, merged, send, with_commands};

fn stacks(targets: &[&str]) -> Transcript {
    Transcript::of(merged(WAVEBREAK).arg("stacks").args(targets))
}

/// Looks at a process that has just been started, again and again until `text` is seen.
fn stacks_with(text: &str, pid: &str) -> Transcript {
    eventually(text, || {
        let seen = stacks(&[pid]);
        assert_eq!(seen.status, 0, "{}", seen.text);
        seen.text.contains(text).then_some(seen)
    })
}

#[test]
fn a_process_survives_looks_in_the_middle_of_an_exec() {
    let process = Talk::start(Command::new(with_libgomp("stuck.c", "-O0").path()).arg("execs"));
    for _ in 0..20 {
        stacks_with("Process", &process.pid().to_string());
    }
}

#[test]
fn explains_a_process_from_outside_at_the_prompt_and_from_its_core() {
    for program in [with_libgomp("stuck.c", "-O2"), with_libomp("stuck.c", "-O0")] {
        let process = Talk::start(Command::new(program.path()).arg("locks"));
        let pid = process.pid().to_string();
        let cycle =
            placed(&program, &format!("Deadlock: 2 threads wait for each other…\n{LOCK_CYCLE}"));
        let seen = stacks_with("Deadlock", &pid);
        seen.has(&format!("Process {pid}: \n omp_set_lock \n {cycle}"));
        let status = std::fs::read_to_string(format!("/proc/{pid}/status")).unwrap();
        assert!(
            seen.status == 0 && status.contains("TracerPid:\t0\n") && !status.contains("stop"),
            "{status}"
        );

        let folder = tempfile::tempdir().unwrap();
        let core = folder.path().join("core").display().to_string();
        let commands = format!("why \n gcore {core}");
        Transcript::of(with_commands(&mut merged(WAVEBREAK), &commands).args(["-p", &pid]))
            .has(&cycle);
        stacks(&[program.path().to_str().unwrap(), &core]).has(&cycle);
    }
}

#[test]
fn one_look_does_not_call_a_moving_program_deadlocked() {
    for program in [with_libgomp("stuck.c", "-O2"), with_libomp("stuck.c", "-O2")] {
        let process = Talk::start(Command::new(program.path()).arg("drains"));
        let pid = process.pid().to_string();
        stacks_with("waits in fread", &pid);
        let seen = stacks_with("the barrier", &pid);
        seen.has("Nothing shows that it is stuck for good: thread 2 waits at a barrier that … has not reached.")
            .has("thread 1 waits in fread at …")
            .lacks("eadlock");
    }
}

#[test]
fn stacks_points_to_sigusr1_for_a_program_that_wavebreak_runs() {
    let program = with_libgomp("stuck.c", "-O0");
    let script = format!("echo $$ is it; exec {} asleep", program.path().display());
    let mut run = Talk::start(merged(WAVEBREAK).args(["run", "sh", "-c", &script]));
    let refusal = stacks(&[&run.read_until(" is it").text, "0"]);
    refusal.has(&format!(
        "…is run by another wavebreak; `kill -USR1 {}` … \n …no such process.",
        run.pid()
    ));
    assert_eq!(refusal.status, 125);
    send("USR1", run.pid());
    run.read_until("Process ");
}
