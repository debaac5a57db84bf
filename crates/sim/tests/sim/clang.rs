//! LLVM's OpenMP runtime, with programs that clang compiled.

use std::path::Path;

use gpu::Backend;
use sim::{Config, Simulator};
use testkit::Build;

use crate::harness::{ABORTED, command_on, run};
use crate::results::agrees_with_host;

pub fn clang(source: impl AsRef<Path>, architecture: &str, flags: &str) -> Build {
    Build::new(source).clang_offload(architecture).flags(flags)
}

#[test]
fn unoptimised() {
    agrees_with_host("features.c", clang("features.c", "gfx906", "-O0"), 8);
}

#[test]
fn optimised_for_each_later_architecture() {
    for architecture in ["gfx908", "gfx90a", "gfx942"] {
        agrees_with_host("features.c", clang("features.c", architecture, "-O2 -fno-math-errno"), 8);
    }
}

#[test]
fn host_pointers_fault_unless_memory_is_unified() {
    const RESULT: &str = "999000 1998\n";
    let program = clang("pointers.c", "gfx90a", "-O2").compile();
    let (output, _) = run(Config::default(), &program, "");
    assert!(output.stderr.contains("wavebreak: Memory access fault by GPU"), "{}", output.stderr);
    assert!(output.stderr.contains("at virtual address"), "LLVM's handler was not called");
    assert_eq!(output.status, ABORTED);

    let mut simulator = Simulator::new(Config { threads: 2, ..Config::default() });
    let output = testkit::run(command_on(&mut simulator, program.path()).env("HSA_XNACK", "1"));
    assert_eq!((&*output.success(), simulator.kernels_run()), (RESULT, Some(1)));

    let (output, kernels) =
        run(Config::default(), &clang("pointers.c", "gfx90a", "-O2 -DUNIFIED").compile(), "");
    assert_eq!((&*output.success(), kernels), (RESULT, 1));
}
