//! What ptrace(2) warns a tracer of.

use std::process::Command;

use testkit::{Build, Program};

use crate::harness::{Talk, debug, eventually, gdb, has_ended};

fn traced() -> Program {
    Build::new("traced.c").flags("-pthread").compile()
}

/// The program, once it has printed `ready`.
fn started(case: &str, ready: &str) -> Talk {
    let mut program = Talk::start(Command::new(traced().path()).arg(case));
    program.read_until(ready);
    program
}

#[test]
fn a_signal_reaches_a_thread_that_has_not_stopped_for_one() {
    debug(&traced(), "break @waiting \n run signal \n thread 2 \n signal SIGUSR1")
        .has("the worker got it \n [Inferior 1 (process …) exited normally]")
        .lacks("received signal");
}

#[test]
fn a_fault_keeps_its_details_over_a_call() {
    debug(&traced(), "run fault \n print twice(4) \n continue")
        .has("$1 = 8 \n fault at 0x1234, unmapped");
}

#[test]
fn an_exec_is_followed_in_a_process_that_had_lost_its_leader() {
    let mut program = started("exec", "the leader is gone");
    eventually("the leader to end", || has_ended(program.pid()).then_some(()));
    let mut session = Talk::debugger(&["-p", &program.pid().to_string()]);
    program.say("");
    session.ask("continue").has(
        "process … is executing new program: … \n [Inferior 1 (process …) exited with code 04]",
    );
}

#[test]
fn a_detached_process_whose_leader_has_left_ends_for_its_parent() {
    let mut program = started("leave", "ready");
    let mut session = Talk::debugger(&["-p", &program.pid().to_string()]);
    session.ask(&format!("break {}", traced().at("alone")));
    program.say("");
    session.ask("continue").has("… hit Breakpoint 1, outlive …");
    session.ask("detach");
    program.say("");
    assert_eq!(program.wait(), 3);
}

#[test]
fn the_first_step_of_a_program_runs_an_instruction() {
    let commands = "starti \n set $first = (char *) $pc \n stepi \n print (char *) $pc - $first";
    let [ours, theirs] = [debug, gdb].map(|debugger| debugger(&traced(), commands));
    assert_eq!(ours.lines("$1 = …"), theirs.has("$1 = …").lines("$1 = …"));
}
