//! Programs compute on the simulator what they compute on the host.

use std::process::Command;

use sim::Config;
use testkit::Build;

use crate::harness::{ABORTED, SUM, run, scenarios};

fn check(source: &str, architecture: &str, flags: &str, kernels: u64) {
    agrees_with_host(source, Build::new(source).offload(architecture).flags(flags), kernels);
}

/// Compares with the host, with one thread and with several.
pub fn agrees_with_host(source: &str, offloaded: Build, kernels: u64) {
    let host = Build::new(source).openmp().flags("-lm").compile();
    let expected = testkit::run(&mut Command::new(host.path())).success();
    assert!(!expected.is_empty());
    let program = offloaded.compile();
    for threads in [1, 3] {
        let (output, kernels_run) = run(Config { threads, ..Config::default() }, &program, "");
        assert_eq!(output.stderr, "");
        assert_eq!((output.success(), kernels_run), (expected.clone(), kernels));
    }
}

#[test]
fn c_unoptimised_on_gfx900() {
    check("features.c", "gfx900", "-O0", 9);
}

#[test]
fn c_optimised_on_gfx900() {
    check("features.c", "gfx900", "-O2", 9);
}

#[test]
fn c_unoptimised_on_gfx906() {
    check("features.c", "gfx906", "-O0", 9);
}

#[test]
fn c_optimised_on_gfx906() {
    check("features.c", "gfx906", "-O2", 9);
}

#[test]
fn openacc_in_c() {
    check("histogram.c", "gfx900", "-O0 -fno-openmp -fopenacc", 1);
    check("histogram.c", "gfx906", "-O2 -fno-openmp -fopenacc", 1);
}

#[test]
fn openmp_in_fortran() {
    check("stencil.f90", "gfx900", "-O0", 2);
    check("stencil.f90", "gfx906", "-O2", 2);
}

#[test]
fn openacc_in_fortran() {
    check("powers.f90", "gfx900", "-O2 -fno-openmp -fopenacc", 2);
    check("powers.f90", "gfx906", "-O0 -fno-openmp -fopenacc", 2);
}

#[test]
fn openmp_in_cpp() {
    check("gangs.cpp", "gfx900", "-O2", 2);
}

#[test]
fn openacc_in_cpp() {
    check("gangs.cpp", "gfx906", "-O0 -fno-openmp -fopenacc", 2);
    check("gangs.cpp", "gfx906", "-O2 -fno-openmp -fopenacc", 2);
}

#[test]
fn abort_on_the_device_aborts_the_program() {
    let (output, kernels) = run(Config::default(), &scenarios(), "abort");
    assert_eq!((output.status, kernels), (ABORTED, 1));
    assert!(!output.stderr.contains("wavebreak"), "{}", output.stderr);
}

#[test]
fn each_agent_has_its_own_globals() {
    let (output, kernels) =
        run(Config { agents: 3, ..Config::default() }, &scenarios(), "each-device");
    assert_eq!((&*output.success(), kernels), ("2\n12\n22\n", 3));
}

#[test]
fn a_forked_child_exits_cleanly_and_cannot_use_its_parents_gpu() {
    let (output, kernels) = run(Config::default(), &scenarios(), "fork");
    assert!(output.stderr.contains("a forked child cannot use the GPU"), "{}", output.stderr);
    assert_eq!((output.success(), kernels), (format!("1560 7 -{} {SUM}", libc::SIGABRT), 2));
}

#[test]
fn an_image_in_a_library_that_is_opened_later_runs() {
    let library = Build::new("plugin.c").offload("gfx900").flags("-shared -fPIC").compile();
    let opener = Build::new("opener.c").compile();
    let (output, kernels) = run(Config::default(), &opener, library.path().to_str().unwrap());
    assert_eq!((&*output.success(), kernels), ("49\n", 1));
}
