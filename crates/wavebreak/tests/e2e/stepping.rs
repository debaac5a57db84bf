//! Steps stop where gdb's do, in C, C++ and Fortran from GCC and clang, at -O0 and -O2.

use testkit::{Build, Program};

use crate::basics::basics;
use crate::differential::same_places_as_gdb;
use crate::harness::debug;

fn walks(source: &str, compiler: &str) -> [Program; 2] {
    ["-O0", "-O2"].map(|level| Build::new(source).compiler(compiler).flags(level).compile())
}

/// Without libc's debug information, neither debugger steps into it.
const START: &str = "set debug-file-directory /nowhere \n start \n";

/// `steps` and `nexts` end before the program's longjmp or exception, where gdb may lose it.
fn compare_walks(source: &str, compiler: &str, steps: usize, nexts: usize) {
    for program in walks(source, compiler) {
        let repeated = |command: &str, times| format!("{command} \n bt \n").repeat(times);
        let runs = [
            repeated("step", steps),
            repeated("step", 2) + &repeated("next", nexts),
            repeated("stepi", 40),
            repeated("step", 1) + &repeated("nexti", 10),
            "tbreak @bottom \n continue \n bt \n finish \n next \n next \n step \n bt \n".into(),
        ];
        let commands: String = runs.iter().map(|run| format!("{START}{run}")).collect();
        let transcript = same_places_as_gdb(&program, &commands);
        assert!(transcript.lines("#0 …").len() > steps + nexts + 50, "{}", transcript.text);
    }
}

#[test]
fn c_from_gcc() {
    compare_walks("walk.c", "gcc", 70, 6);
}

#[test]
fn c_from_clang() {
    compare_walks("walk.c", "clang-19", 70, 6);
}

#[test]
fn cpp_from_gcc() {
    compare_walks("walk.cpp", "g++", 17, 4);
}

#[test]
fn cpp_from_clang() {
    compare_walks("walk.cpp", "clang++-19", 17, 4);
}

#[test]
fn fortran() {
    compare_walks("walk.f90", "gfortran", 24, 4);
}

#[test]
fn until_advance_and_finish_respect_frames() {
    let commands = "tbreak @inlined \n continue \n bt \n finish \n tbreak factorial \n continue \n until @bottom \n bt
                    advance halve \n until \n until \n until \n until \n advance @halved \n finish \n next 2 \n stepi 2";
    for program in walks("walk.c", "gcc") {
        same_places_as_gdb(&program, &format!("{START}{commands}")).has("Value returned is $… = …");
    }
}

#[test]
fn next_stops_where_a_longjmp_or_an_exception_lands() {
    for (source, compiler) in [("walk.c", "gcc"), ("walk.cpp", "g++")] {
        for program in walks(source, compiler) {
            debug(&program, &format!("tbreak @jump \n run \n {}", "next \n".repeat(2)))
                .has(&format!("{}\t…", program.line("caught")));
        }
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

#[test]
fn a_large_program_that_others_wrote() {
    let commands = format!(
        "set print frame-arguments none \n break builtin_divmod_impl \n run -I -c 'divmod(7,2)'
         print x->ob_type->tp_name \n print *(PyLongObject *)y \n bt \n finish \n {} {}
         up 4 \n watch -l tstate->recursion_remaining \n continue \n continue \n bt",
        "next \n".repeat(12),
        "step \n".repeat(25)
    );
    let python = Program::installed("/usr/bin/python3.11d");
    same_places_as_gdb(&python, &commands).has("$1 = 0x… \"int\" \n Old value = …");
}

#[test]
fn a_stop_at_a_function_comes_before_the_region_that_it_starts_with() {
    let program = Build::new("first_region.c").openmp().compile();
    for commands in ["break greet \n run", "break @call \n run \n step"] {
        debug(&program, commands)
            .has(&format!("…greet (unused=7) at …{}", program.at("region")))
            .lacks("inside\n");
    }
}
