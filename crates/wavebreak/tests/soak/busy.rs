//! The program that works until it is told to end, and the result that it must then have.

use std::process::Command;

use testkit::{Build, Program};

use crate::harness::{Talk, send};

pub const ROUND: &str = "a round is done";

pub fn with_libgomp() -> Program {
    Build::new("busy.c").openmp().compile()
}

pub fn with_libomp() -> Program {
    Build::new("busy.c").compiler("clang-19").flags("-fopenmp").compile()
}

pub fn with_gpu() -> Program {
    Build::new("busy.c").offload("gfx906").flags("-DOFFLOAD").compile()
}

pub fn with_hip() -> Program {
    Build::new("busy.c").compiler("hipcc -x hip").flags("-O0 --offload-arch=gfx906").compile()
}

/// Returns once it is at work.
pub fn start(program: &Program) -> Talk {
    let mut process = Talk::start(&mut Command::new(program.path()));
    process.read_until(ROUND);
    process
}

/// Tells it to end. It gives the rounds of a right result, or the status of a failure.
#[track_caller]
pub fn end(mut process: Talk) -> Result<u64, i32> {
    send("USR2", process.pid());
    let output = process.finish();
    if output.status != 0 {
        return Err(output.status);
    }
    let rounds = output.text.split_once("after ").and_then(|it| it.1.split(' ').next());
    let rounds: u64 = rounds.expect(&output.text).parse().unwrap();
    let all_rounds = rounds * (rounds + 1) / 2;
    let total = 999 * 1000 / 2 * all_rounds + 1000 * rounds;
    let (tasks, offloaded) = (8 * rounds, 8 * all_rounds + 28 * rounds);
    output.has(&format!("after {rounds} rounds: {total} {tasks} {offloaded}."));
    Ok(rounds)
}
