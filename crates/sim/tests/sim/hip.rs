//! HIP's runtime, with a program that checks its own results.

use std::process::Command;

use sim::Config;
use testkit::{Build, Program};

use crate::harness::{ABORTED, in_own_process, run, scenarios};

fn program(flags: &str) -> Program {
    Build::new("runtime.hip").compiler("hipcc").flags(flags).compile()
}

fn optimised() -> Program {
    program("-O2 --offload-arch=gfx90a:xnack-")
}

#[test]
fn only_a_hip_program_asks_for_preloading() {
    assert!(sim::links_to_hip(optimised().path()) && !sim::links_to_hip(scenarios().path()));
}

#[test]
fn unoptimised() {
    let (output, kernels) = run(Config::default(), &program("-O0 --offload-arch=gfx906"), "");
    assert_eq!(output.stderr, "");
    assert_eq!((&*output.success(), kernels), ("the GPU says 42 and hello\n41\n", 9));
}

#[test]
fn optimised_on_two_agents() {
    let (output, kernels) =
        run(Config { agents: 2, threads: 3, preload: true, ..Config::default() }, &optimised(), "");
    assert_eq!(output.stderr, "");
    assert_eq!((&*output.success(), kernels), ("the GPU says 42 and hello\n411\n", 10));
}

#[test]
fn the_workgroups_of_a_cooperative_launch_wait_for_each_other() {
    for (threads, program) in [(1, program("-O0 --offload-arch=gfx906")), (3, optimised())] {
        let (output, kernels) =
            run(Config { threads, ..Config::default() }, &program, "cooperative");
        assert_eq!((&*output.success(), kernels), ("0\n", 3));
    }
    let (output, _) = run(Config::default(), &optimised(), "not-cooperative");
    assert!(output.stderr.contains("the instruction ds_gws_barrier"), "{}", output.stderr);
    assert_eq!(output.status, ABORTED);
}

#[test]
fn pitched_memory_works_and_images_are_refused() {
    let build = Build::new("pitched.hip").compiler("hipcc").flags("-O2 --offload-arch=gfx906");
    let (output, kernels) = run(Config::default(), &build.compile(), "");
    for function in ["hsa_ext_image_", "hsa_ext_sampler_create"] {
        assert!(output.stderr.contains(&format!("does not implement {function}")), "{output:?}");
    }
    assert_eq!((output.success(), kernels), ("pitch 256, 150 right\n".repeat(2), 2));
}

#[test]
fn a_failed_assertion_and_a_host_pointer_abort_the_program() {
    for (scenario, message) in
        [("assert", "Device-side assertion `*cell == expected"), ("host-pointer", "4-byte read")]
    {
        let (output, _) = run(Config::default(), &optimised(), scenario);
        assert!(output.stderr.contains(message), "{}", output.stderr);
        assert_eq!(output.status, ABORTED);
    }
}

#[test]
fn a_grid_of_a_hundred_million_runs_in_little_memory() {
    let program = optimised();
    in_own_process(Command::new, || {
        let (output, _) = run(Config { threads: 2, ..Config::default() }, &program, "huge");
        assert_eq!(output.success(), "99999999\n");
        let status = std::fs::read_to_string("/proc/self/status").unwrap();
        let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).unwrap();
        assert!(peak.trim_end_matches("kB").trim().parse::<u64>().unwrap() < 200_000, "{peak}");
    });
}
