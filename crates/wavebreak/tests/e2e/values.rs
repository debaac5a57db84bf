//! Values, types and expressions, with gdb as the oracle.
//!
//! Each program has a script of commands, whose answers must be gdb's. A line `COMMAND ==> ANSWER`
//! is one of the differences in docs/expressions.md. A line that starts with
//! `[gcc]`, `[clang -O0]` and so on is only for those builds.

use std::path::Path;

use testkit::{Build, Program};

use crate::harness::{Transcript, debug, gdb, matches};

const SEPARATOR: &str = "=====";

/// The commands that run the program, of which only the values in the report are compared.
const RUNNING: [&str; 4] = ["break", "run", "continue", "finish"];

struct Step<'a> {
    command: &'a str,
    own_answer: Option<&'a str>,
}

impl Step<'_> {
    fn is_running(&self) -> bool {
        RUNNING.iter().any(|word| self.command.starts_with(word))
    }

    /// Some of the differences would crash gdb, but it must keep up with the program.
    fn is_for_gdb(&self) -> bool {
        self.own_answer.is_none() || self.is_running()
    }
}

fn steps<'a>(script: &'a str, build: &str) -> Vec<Step<'a>> {
    let step = |line: &'a str| {
        let (only, line) =
            line.strip_prefix('[').and_then(|rest| rest.split_once("] ")).unwrap_or(("", line));
        let (command, own_answer) =
            line.split_once(" ==> ").map_or((line, None), |(a, b)| (a, Some(b)));
        build.contains(only).then_some(Step { command, own_answer })
    };
    script
        .lines()
        .filter(|line| !line.is_empty() && !line.starts_with('#'))
        .filter_map(step)
        .collect()
}

/// What each command printed.
fn answers<'a>(
    debugger: fn(&Program, &str) -> Transcript,
    program: &Program,
    steps: impl Iterator<Item = &'a Step<'a>>,
) -> Vec<String> {
    let steps: Vec<_> = steps.collect();
    let script: String =
        steps.iter().map(|step| format!("echo {SEPARATOR}\n{}\n", step.command)).collect();
    let text = debugger(program, &script).text;
    let answers: Vec<_> = text.split(SEPARATOR).skip(1).collect();
    assert_eq!(answers.len(), steps.len(), "the debugger ended early:\n{text}");
    steps.iter().zip(answers).map(|(step, answer)| comparable(step, answer)).collect()
}

fn comparable(step: &Step, answer: &str) -> String {
    let lines = answer.lines().filter_map(|line| match line.strip_prefix("Value returned is ") {
        None if step.is_running() => line
            .split_once(" at ")
            .and_then(|(frame, _)| frame.find(" (").map(|at| &frame[at + 1..]))
            .filter(|_| line.starts_with("Breakpoint")),
        returned => returned.or(Some(line)),
    });
    // The history's numbers differ, since gdb is not asked everything.
    let without_number = |line: &str| match line.split_once(" = ") {
        Some((number, value)) if number.starts_with('$') => value.to_owned(),
        _ => line.to_owned(),
    };
    let text = lines.map(without_number).collect::<Vec<_>>().join("\n");
    // Each debugger gives the program its own environment, which moves the stack.
    let mut parts = text.split("0x7fff");
    let start = parts.next().unwrap().to_owned();
    parts.fold(start, |text, part| {
        text + "STACK" + part.trim_start_matches(|c: char| c.is_ascii_hexdigit())
    })
}

fn check(source: &str, compiler: &str, flags: &str) {
    let path = Path::new("values").join(source);
    let program = Build::new(path).compiler(compiler).flags(flags).compile();
    let script = std::fs::read_to_string(program.source().with_extension("gdb")).unwrap();
    let family = if compiler.starts_with("clang") { "clang" } else { "gcc" };
    let steps = steps(&script, &format!("{family} {flags}"));
    let mut theirs =
        answers(gdb, &program, steps.iter().filter(|step| step.is_for_gdb())).into_iter();
    let mut differences = String::new();
    for (step, ours) in steps.iter().zip(answers(debug, &program, steps.iter())) {
        let from_gdb = step.is_for_gdb().then(|| theirs.next().unwrap());
        let expected =
            step.own_answer.map(|answer| answer.replace('⏎', "\n")).or(from_gdb).unwrap();
        if ours != expected && !(step.own_answer.is_some() && matches(&expected, &ours)) {
            differences +=
                &format!("{}\n  expected: {expected}\n  got:      {ours}\n", step.command);
        }
    }
    assert!(differences.is_empty(), "{differences}");
}

macro_rules! builds {
    ($($test:ident: $source:literal, $compiler:literal, $flags:literal;)*) => {$(
        #[test]
        fn $test() {
            check($source, $compiler, $flags);
        }
    )*};
}

builds! {
    c_from_gcc: "kinds.c", "gcc", "-O0";
    c_from_gcc_optimised: "kinds.c", "gcc", "-O2 -gdwarf-4";
    c_from_clang: "kinds.c", "clang-19", "-O0";
    c_from_clang_optimised: "kinds.c", "clang-19", "-O2";
    classes_from_gcc: "classes.cpp", "g++", "-O0";
    classes_from_gcc_optimised: "classes.cpp", "g++", "-O2";
    classes_from_clang: "classes.cpp", "clang++-19", "-O0";
    classes_from_clang_optimised: "classes.cpp", "clang++-19", "-O2";
    containers_from_gcc: "containers.cpp", "g++", "-O0";
    containers_from_gcc_optimised: "containers.cpp", "g++", "-O2";
    containers_from_clang: "containers.cpp", "clang++-19", "-O0 -fstandalone-debug";
    containers_from_clang_optimised: "containers.cpp", "clang++-19", "-O2 -fstandalone-debug";
    damaged_objects_from_gcc: "damaged.cpp", "g++", "-O0";
    damaged_objects_from_clang: "damaged.cpp", "clang++-19", "-O0";
    fortran: "arrays.f90", "gfortran", "-O0 -fopenmp -foffload=disable";
    fortran_optimised: "arrays.f90", "gfortran", "-O2 -fopenmp -foffload=disable";
    pieces_and_results_from_gcc: "optimised.c", "gcc", "-O2";
    pieces_and_results_from_clang: "optimised.c", "clang-19", "-O2";
}

/// By default clang describes no member of `std::string`, and gdb cannot print one.
#[test]
fn strings_need_no_description() {
    let program = Build::new("values/containers.cpp").compiler("clang++-19").compile();
    debug(&program, "break @filled\nrun\nprint items")
        .has(r#"$1 = std::vector … = {{id = 1, name = "one"}, {id = 2, name = "two"}}"#);
}

#[test]
fn a_large_program_that_others_wrote() {
    let commands = "break builtin_len
        run -c pass
        echo =====
        print *obj->ob_type->tp_as_sequence
        print/x PyLong_Type.tp_flags
        print _PyOpcode_Deopt
        print _Py_ctype_table
        print _PyRuntime.preconfig
        print PYMEM_DOMAIN_OBJ
        print PyObject_Size(obj)
        print stdout->_fileno
        ptype PyTypeObject
        ptype struct _expr";
    let python = Program::installed("/usr/bin/python3.11-dbg");
    let [ours, theirs] = [debug, gdb].map(|debugger| {
        debugger(&python, commands).text.split_once(SEPARATOR).unwrap().1.to_owned()
    });
    assert!(theirs.contains("$8 = 1\n"), "{theirs}");
    assert_eq!(ours, theirs);
}

#[test]
fn a_kernel_computes_with_what_was_assigned() {
    let program = Build::new("values/kernel.c").offload("gfx906").flags("-O0").compile();
    let commands = "break @kernel
        run
        print *second
        print second - cells
        print copy.flags = 10
        print *weights@2
        set var weights[2] = 10
        set var second->heat = 0.25
        print (int *)local#0x10 + 1
        print *(int *)local#0x100000
        continue";
    debug(&program, commands).has(
        "[Switching to thread … (AMDGPU Wave …)]
         $1 = {heat = 2.5, phase = SOLID, flags = 1, name = \"cd\\000\"}
         $2 = 1
         $3 = 2
         $4 = {1, 2}
         $5 = (int *) local#0x14
         Cannot access memory at address …0x100000
         total 15.25",
    );
}
