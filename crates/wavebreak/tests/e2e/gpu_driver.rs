//! What a driver has to get right beside breakpoints: attaching, and the state of saved waves.

use crate::harness::{Talk, debug, send, with_marks};
use crate::lanes::lanes;
use crate::offload::{kernels, right_result};

#[test]
fn attaches_to_a_kernel_that_is_running() {
    let program = kernels("-O0");
    let mut session = Talk::debugger(&[program.path()]);
    session.ask(&with_marks(&program, "tbreak @endless"));
    session.ask("run endless").has("[Switching to thread … (AMDGPU Wave …)]");
    let detached = session.ask("detach").text;
    let pid = detached.split(['(', ')']).nth(1).and_then(|it| it.strip_prefix("process "));
    session.ask(&format!("attach {}", pid.unwrap()));
    let threads = session.ask("info threads");
    let wave = threads.lines(&format!("… AMDGPU Wave … at …{}", program.at("endless")));
    assert_eq!(wave.len(), 1, "{}", threads.text);
    session.ask(&format!("thread {}", wave[0].split_whitespace().next().unwrap()));
    session.ask("set var spins = 0");
    session.ask("continue").has(&right_result());
}

#[test]
fn a_process_that_is_killed_under_its_stopped_waves_can_be_run_again() {
    let program = kernels("-O0");
    let mut session = Talk::debugger(&[program.path()]);
    session.ask(&with_marks(&program, "break @kernel if i == 3"));
    session.ask("run").has("[Switching to thread … (AMDGPU Wave …)]");
    let inferiors = session.ask("info inferiors").text;
    let pid = inferiors.split_once("process ").and_then(|it| it.1.split_whitespace().next());
    send("KILL", pid.unwrap());
    session.ask("print scaled");
    session.ask("continue").has("Program terminated with signal SIGKILL…");
    session.ask("run");
    session.ask("print scaled").has("$… = 1.5");
}

#[test]
fn a_detach_undoes_breakpoints_watchpoints_and_precise_memory() {
    let program = kernels("-O0");
    let mut session = Talk::debugger(&[program.path()]);
    session.ask("set amdgpu precise-memory on");
    session.ask(&with_marks(&program, "break @kernel"));
    session.ask("run").has("[Switching to thread … (AMDGPU Wave …)]");
    session.ask("watch values[60]").has("Hardware watchpoint 2: …");
    session.say("detach");
    session.read_until(&right_result());
}

#[test]
fn writes_reach_private_and_shared_memory_and_registers() {
    debug(
        &lanes(),
        "tbreak @branch if i == 0 \n run \n set var tile[95] = 1234 \n lane 1 \n set var i = 190
         set $kept = $s4 \n set var $s4 = 77 \n print $s4 \n set var $s4 = $kept \n continue",
    )
    .has("$1 = 77 \n first 1234 0 last 96");
}

#[test]
fn steps_over_a_breakpoint_on_an_invalid_instruction() {
    let commands =
        "tbreak @endless \n run \n set var *(unsigned *)$pc = 0xffffffff \n break *$pc \n continue";
    debug(&kernels("-O0"), commands).has("Thread … received signal SIGILL, Illegal instruction.");
}

#[test]
fn a_detach_hands_a_fault_to_the_runtime() {
    let program = kernels("-O0");
    let mut session = Talk::debugger(&[program.path()]);
    session.ask("run unmapped").has("Thread … received signal SIGSEGV, Segmentation fault.");
    session.say("detach");
    session.read_until("Memory access fault by GPU");
}
