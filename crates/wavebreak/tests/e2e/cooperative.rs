//! A barrier of the whole grid, under the checks and under the debugger.

use std::process::Command;

use testkit::{Build, Program};

use crate::harness::{WAVEBREAK, debug};

fn program() -> Program {
    Build::new("cooperative.hip").compiler("hipcc").flags("-O0 --offload-arch=gfx906").compile()
}

#[test]
fn it_orders_the_accesses_of_different_workgroups() {
    let program = program();
    let mut check = Command::new(WAVEBREAK);
    let output = testkit::run(check.arg("check").arg(program.path()));
    assert_eq!(output.success(), "saw 129\n");
    let output = testkit::run(check.arg("hasty"));
    assert!(output.status == 66 && output.stderr.contains("error[data-race]"), "{output:?}");
}

#[test]
fn a_wave_that_has_passed_it_sees_what_the_last_workgroup_wrote() {
    debug(&program(), "break @after\nrun\nprint written[383]\ndelete\ncontinue")
        .has("$1 = 384")
        .has("saw 129");
}
