//! Frames and locations in live programs, against gdb, however the debug information is stored.

use testkit::{Build, Program};

use crate::harness::{Transcript, debug, gdb};

fn source(name: &str) -> Build {
    Build::new(format!("{}/../symbols/tests/programs/{name}", env!("CARGO_MANIFEST_DIR")))
}

/// The printed values, and the frames that are not libc's, without what differs between runs.
fn essence(transcript: &Transcript) -> Vec<String> {
    let is_kept = |line: &&str| match line.starts_with('#') {
        true => line.contains("/programs/") || !line.contains(" at "),
        false => line.starts_with('$') || line.starts_with("Backtrace stopped"),
    };
    let word = |word: &str| match word.split_once('=') {
        // Only the value counts, not whether it is known to be the one passed.
        Some((name, value)) => {
            let value = value.split_once("@entry=").map_or(value, |(_, value)| value);
            format!("{name}={}", if value.starts_with("0x7fff") { "STACK" } else { value })
        }
        None => word.to_owned(),
    };
    let line = |line: &str| line.split_whitespace().skip(1).map(word).collect::<Vec<_>>().join(" ");
    transcript.text.lines().filter(is_kept).map(line).collect()
}

#[track_caller]
fn same_frames_as_gdb(program: &Program, commands: &str) -> Transcript {
    let ours = debug(program, commands);
    assert_eq!(essence(&ours), essence(&gdb(program, commands)), "{}", ours.text);
    ours
}

/// Stops under a forgetful caller, a tail call, a split argument, an inlined call, a callback from
/// libc and a signal handler.
const TOUR: &str = "handle SIGUSR1 nostop noprint
    break leaf
    tbreak compares
    run
    bt
    up
    print passed
    continue
    bt
    continue
    bt
    up
    print pair
    print squares
    continue
    bt
    up
    print doubled
    continue
    bt
    continue
    bt
    print per_thread";

#[test]
fn gcc_frames() {
    same_frames_as_gdb(&source("calls.c").openmp().flags("-O0").compile(), TOUR).has(
        "#1 … in twice (value=25) at …
         #1 … in handles (number=10) at …
         #2  <signal handler called>
         #… in main (argc=1, argv=0x…) at …",
    );
    same_frames_as_gdb(&source("calls.c").openmp().flags("-O2").compile(), TOUR).has(
        "$1 = 42
         #2 … in jumps (value=value@entry=5) at …
         $2 = {first = 11, second = 20}",
    );
}

#[test]
fn clang_frames() {
    same_frames_as_gdb(&source("calls.c").compiler("clang-19").flags("-O0").compile(), TOUR)
        .has("$3 = {0, 1, 4}");
    // gdb reads `scale` from a register that the callee was free to overwrite.
    debug(&source("calls.c").compiler("clang-19").flags("-O2").compile(), TOUR).has(
        "#1 … in forgets (passed=passed@entry=42, scale=<optimized out>) at …
         #2 … in jumps (value=value@entry=5) at …
         #1 … in splits (pair=..., count=count@entry=3) at …
         #1 … in twice (…) at …
         #2  descends (depth=…) at …
         #2  <signal handler called>",
    );
}

#[test]
fn every_format_gives_the_same_values() {
    for compiler in ["gcc", "clang-19"] {
        let tour = |format| {
            let program = source("calls.c").compiler(compiler).flags("-O2").flags(format).compile();
            essence(&debug(&program, TOUR))
        };
        let expected = tour("");
        assert!(expected.contains(&"= 42".into()), "{expected:#?}");
        for format in ["-gdwarf-4", "-gz", "-gsplit-dwarf", "-gsplit-dwarf -gdwarf-4"] {
            assert_eq!(tour(format), expected, "{compiler} {format}");
        }
    }
}

#[test]
fn cpp_and_fortran_frames() {
    let commands = "break @overload\nbreak @method\nbreak @template\nrun\nbt\ncontinue\nbt
        print *this\ncontinue\nbt\ncontinue\nbt";
    for compiler in ["g++", "clang++-19"] {
        same_frames_as_gdb(&source("classes.cpp").compiler(compiler).compile(), commands)
            .has("#1 … in (anonymous namespace)::hidden (shape=..., unit=geometry::Unit::metre) …");
    }
    same_frames_as_gdb(&source("modules.f90").compile(), "break @module\nrun\nbt\nup\nprint start")
        .has("#1 … in drop::report (times=3) at …\n$1 = 100");
}

#[test]
fn a_region_sees_its_own_variables() {
    let program = source("calls.c").openmp().flags("-O0").compile();
    debug(&program, "handle SIGUSR1 nostop noprint\nbreak @region if i == 3\nrun\ninfo locals")
        .has("Thread 2 … hit Breakpoint 1, main._omp_fn.0 () at …\nterm = 4\ni = 3\nargc = 1");
}

#[test]
fn damaged_stacks_end() {
    let program = source("corrupt.c").compile();
    same_frames_as_gdb(&program, "run w\nbt")
        .has("#0  0x0000000000000000 in ?? ()\n#3 … in main …");
    debug(&program, "run i\nbt")
        .has("#2 … in passes …\nBacktrace stopped: previous frame inner to this frame…");
    debug(&program, "run c\nbt").has("Backtrace stopped: previous frame identical to this…");
    debug(&program, "run f\nbt")
        .has("#2  0x4141414141414141 in ?? ()\nBacktrace stopped: Cannot access memory at…");
}

#[test]
fn code_without_frame_rules_is_unwound_by_its_frame_pointer() {
    let program = source("corrupt.c").flags("-g0 -fno-asynchronous-unwind-tables").compile();
    let commands = "break *damages\nrun\nbt\nstepi\nbt\nstepi\nbt\ncontinue\nbt";
    same_frames_as_gdb(&program, commands).has("#0 … in crashes ()\n#3 … in main ()");
}

#[test]
fn a_wave_unwinds_through_device_functions() {
    for (level, x) in [("-O0", "2"), ("-O2", "<optimized out>")] {
        let program = source("kernel.c").flags(level).offload("gfx906").compile();
        debug(&program, "break scale if k == 3\nrun\nbt\nframe 2\nprint i\nprint values\ncontinue")
            .has(&format!(
                "[Switching to thread … (AMDGPU Wave …)]
                 #0  scale (x=2, k=3) at …
                 #1 … in shift (x={x}, k=2) at …{}
                 #2 … in main._omp_fn.1 () at …{}
                 #… in main._omp_fn.0 () at …
                 $1 = 2
                 $2 = {{3, 6, 2, 3, 4, 5, 6, 7}}
                 38 0",
                program.at("shift"),
                program.at("body")
            ))
            .lacks("Backtrace stopped");
    }
}

#[test]
fn what_only_the_standard_writes_is_read() {
    let program = Build::new("standard.s").flags("-g0").compile();
    debug(&program, "run \n info locals \n up \n print $rbx")
        .has(
            "bounded = 2
         by_default = 1
         spaced = {…-1, 3, 5}
         by_bits = {…-1, 4}
         columns = {…{…-1, 2}, {…3, 4}, {…5, 6}}
         text = …he…
         typed = -1
         untidy = 257
         rounded = 1568669697
         passed = 9
         pointed = 255
         #1 … main ()
         $1 = 77",
        )
        .lacks("hel");
}

#[test]
fn unusual_numbers_are_right_or_unknown() {
    debug(&Build::new("unusual_types.cpp").compile(), "print wide").has("$1 = Wide::large");
    debug(&Build::new("big_endian.c").compile(), "print header")
        .has("$1 = {length = <…>, kind = 107 'k'}");
}
