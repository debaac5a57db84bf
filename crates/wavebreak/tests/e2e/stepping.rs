//! Steps stop where gdb's do, in C, C++ and Fortran from GCC and clang, at -O0 and -O2.

use testkit::{Build, Program};

use crate::basics::{basics, same_as_gdb};
use crate::harness::debug;

fn walks(source: &str, compiler: &str) -> [Program; 2] {
    ["-O0", "-O2"].map(|level| Build::new(source).compiler(compiler).flags(level).compile())
}

/// Repeats a command, for which a failure once the program has ended is no difference.
fn walk(program: &Program, command: &str, times: usize) {
    let stop_in_the_program = "tbreak @start \n run \n tbreak @end \n";
    let steps = format!("{command} \n bt \n").repeat(times);
    let transcript = same_as_gdb(
        program,
        &format!("set debug-file-directory /nowhere \n {stop_in_the_program} {steps}"),
    );
    assert!(transcript.lines("#0 …").len() >= times.min(4), "{}", transcript.text);
}

fn compare_walks(source: &str, compiler: &str, [steps, nexts]: [usize; 2]) {
    for program in walks(source, compiler) {
        walk(&program, "step", steps);
        walk(&program, "next", nexts);
        walk(&program, "nexti", 8);
        walk(&program, "stepi", 12);
        same_as_gdb(
            &program,
            "break @bottom \n run \n bt \n delete \n finish \n next \n next \n step \n bt",
        );
    }
}

#[test]
fn c_from_gcc() {
    compare_walks("walk.c", "gcc", [60, 4]);
}

#[test]
fn c_from_clang() {
    compare_walks("walk.c", "clang-19", [60, 4]);
}

#[test]
fn cpp_from_gcc() {
    compare_walks("walk.cpp", "g++", [10, 4]);
}

#[test]
fn cpp_from_clang() {
    compare_walks("walk.cpp", "clang++-19", [10, 4]);
}

#[test]
fn fortran() {
    compare_walks("walk.f90", "gfortran", [16, 3]);
}

#[test]
fn until_advance_and_finish_respect_frames() {
    for program in walks("walk.c", "gcc") {
        same_as_gdb(
            &program,
            "tbreak @inlined \n run \n bt \n finish \n tbreak factorial \n continue \n until @bottom \n bt
             advance halve \n until \n until \n until \n until \n advance @halved \n finish \n next 2 \n step 3",
        );
    }
}

#[test]
fn next_stops_where_a_longjmp_or_an_exception_lands() {
    for (source, compiler) in [("walk.c", "gcc"), ("walk.cpp", "g++")] {
        let [program, _] = walks(source, compiler);
        same_as_gdb(&program, "tbreak @jump \n run \n next \n next \n next").lacks("exited");
    }
}

#[test]
fn exceptions_can_be_caught() {
    let [program, _] = walks("walk.cpp", "g++");
    debug(&program, "catch throw \n catch catch \n run \n up \n continue \n up").has(&format!(
        "Catchpoint 1 (exception thrown), …__cxa_throw …
         #1  0x… in refuse (code=3) at …{}
         Catchpoint 2 (exception caught), …
         #1  0x… in main () …",
        program.at("throw")
    ));
}

#[test]
fn next_over_a_long_loop_on_one_line_ends() {
    let program = basics();
    debug(&program, "break @long-line \n run \n delete \n next \n print sum")
        .has(&format!("{}\t… \n $1 = 1500042", program.line("end")));
}

#[test]
fn a_fortran_runtime_error_stops_in_the_statement() {
    let program = Build::new("walk.f90").flags("-fcheck=bounds").compile();
    debug(&program, "run bounds \n print i \n run input \n run fine").has(&format!(
        "Stopped at a Fortran runtime error. …
         #… numbers::fill (…) at …{}
         $1 = 5
         Stopped at a Fortran runtime error. …
         #… walk () at …{}
         STOP 3
         [Inferior 1 (process …) exited with code 03]",
        program.at("fill"),
        program.at("read")
    ));
}
