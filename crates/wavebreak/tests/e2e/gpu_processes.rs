//! GPUs across fork, exec and several inferiors.

use testkit::{Build, Program};

use crate::harness::{Talk, debug, with_marks};

const SHOW: &str = "show amdgpu precise-memory";

fn with_gpu() -> Program {
    Build::new("relay_gpu.c").offload("gfx906").compile()
}

fn without_gpu() -> Program {
    Build::new("relay.c").compile()
}

fn precise_memory(request: &str, state: &str) -> String {
    format!("AMDGPU precise memory access reporting is {request} (currently {state}).")
}

#[test]
fn a_program_without_gpu_code_hands_over_to_one_with() {
    let gpu = with_gpu();
    let (kernel, path) = (gpu.at("kernel"), gpu.path().display());
    for (way, setting) in [
        ("exec", "follow-exec-mode same"),
        ("exec", "follow-exec-mode new"),
        ("fork", "follow-fork-mode child"),
    ] {
        let commands = format!(
            "set {setting} \n set amdgpu precise-memory on \n set breakpoint pending on
             tbreak {kernel} \n run {way} {path} \n {SHOW} \n continue"
        );
        debug(&without_gpu(), &commands).has(&format!(
            "process … is executing new program: {path}
             [Switching to thread … (AMDGPU Wave …)]
             {}
             result 10 \n result 20",
            precise_memory("on", "enabled")
        ));
    }
}

#[test]
fn a_program_with_gpu_code_hands_over_to_one_without() {
    let plain = without_gpu();
    let (place, path) = (plain.at("relay"), plain.path().display());
    for (way, setting) in [("exec", "follow-exec-mode same"), ("fork", "follow-fork-mode child")] {
        let commands = format!(
            "set {setting} \n set amdgpu precise-memory on \n set breakpoint pending on \n break {place}
             tbreak @kernel \n run {way} {path} \n catch fpe \n continue \n info agents \n {SHOW} \n continue"
        );
        debug(&with_gpu(), &commands).has(&format!(
            "[Switching to thread … (AMDGPU Wave …)]
             result 10
             …Breakpoint 1, main (…) at …{place}
             No agents are currently active.
             {}
             [Inferior … exited normally]",
            precise_memory("on", "disabled")
        ));
    }
}

#[test]
fn the_parent_keeps_its_gpu_when_a_child_that_is_let_go_uses_one() {
    let program = with_gpu();
    let path = program.path().display();
    debug(&program, &format!("break @kernel if round == 2 \n run fork {path} \n continue"))
        .has(
            "result 10 \n result 10 \n result 20
         [Switching to thread … (AMDGPU Wave …)] \n result 20",
        )
        .has("the child ended with 0");
}

#[test]
fn a_clone_inherits_precise_memory_and_two_inferiors_stop_in_kernels() {
    let commands = format!(
        "set amdgpu precise-memory on \n add-inferior \n clone-inferior \n inferior 2 \n {SHOW}
         inferior 1 \n break @kernel if round == 1 \n run \n inferior 3 \n run \n {SHOW}
         info threads \n continue \n inferior 1 \n continue"
    );
    debug(&with_gpu(), &commands).has(&format!(
        "{} \n {}
         1.… AMDGPU Wave …
         * 3.… AMDGPU Wave …
         result 20 \n [Inferior 3 (process …) exited normally]
         result 20 \n [Inferior 1 (process …) exited normally]",
        precise_memory("off", "disabled"),
        precise_memory("on", "enabled")
    ));
}

#[test]
fn a_breakpoint_stops_on_each_of_two_agents() {
    let program = with_gpu();
    let mut session = Talk::debugger(&["--gpu-count", "2", program.path().to_str().unwrap()]);
    session.ask(&with_marks(&program, "break @kernel"));
    for (command, device) in [("run", 0), ("continue", 1)] {
        session.ask(command).has("[Switching to thread … (AMDGPU Wave …)]");
        session.ask("print device").has(&format!("$… = {device}"));
        let agents = session.ask("info agents");
        let rows = agents.lines("… AMDGPU Agent …");
        assert!(rows.len() == 2 && rows[device].starts_with('*'), "{}", agents.text);
    }
    session.ask("delete 1");
    session.ask("continue").has("result 21");
}
