//! `wavebreak check`: races, undefined values, barriers, aborts and overflows, in every toolchain.

use std::collections::BTreeSet;
use std::path::Path;
use std::process::Command;

use serde_json::Value;
use testkit::{Build, Output, Program};

use crate::harness::{WAVEBREAK, debug};
use crate::merging::merge;

const RACE: &str = "data-race";
const UNDEFINED: &str = "uninitialized-read";
const BARRIER: &str = "barrier-divergence";
/// The mappings of these programs are not what is tested here.
const KINDS: &str = "no-lost-result";

/// A finding's kind, and the marks of its places in any order.
type Expected = (&'static str, &'static [&'static str]);

const SUM: Expected = (RACE, &["race-sum", "race-sum"]);
const TEAMS: Expected = (RACE, &["race-teams", "race-teams"]);
const NO_BARRIER: Expected = (RACE, &["race-early", "race-late"]);
const PRODUCT: Expected = (UNDEFINED, &["undefined-product"]);
const BRANCH: Expected = (UNDEFINED, &["undefined-kept", "undefined-branch"]);
const DIVERGENCE: Expected = (BARRIER, &["barrier-one", "barrier-other"]);

fn check(options: &[&str], program: &Program, mode: &str) -> (Output, Vec<Value>) {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("report.json");
    let mut command = Command::new(WAVEBREAK);
    command.arg("check").args(options).arg("--report").arg(&path).arg(program.path()).arg(mode);
    let output = testkit::run(&mut command);
    let report: Value = serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap();
    assert!(report["gpu"]["kernels_run"].as_u64() > Some(0), "{output:?}");
    (output, report["findings"].as_array().unwrap().clone())
}

fn kinds_and_lines(findings: &[Value]) -> BTreeSet<(String, Vec<u64>)> {
    let summary = |finding: &Value| {
        let places = finding["related"].as_array().unwrap().iter().chain([finding]);
        let mut lines: Vec<_> = places.map(|place| place["line"].as_u64().unwrap()).collect();
        lines.sort();
        (finding["kind"].as_str().unwrap().into(), lines)
    };
    findings.iter().map(summary).collect()
}

fn lines_of(program: &Program, expected: &[Expected]) -> BTreeSet<(String, Vec<u64>)> {
    let lines = |marks: &[&str]| marks.iter().map(|mark| program.line(mark).into()).collect();
    expected.iter().map(|(kind, marks)| (kind.to_string(), lines(marks))).collect()
}

/// An optimiser may move one of a finding's two instructions to another line.
fn share_lines(some: &BTreeSet<(String, Vec<u64>)>, others: &BTreeSet<(String, Vec<u64>)>) -> bool {
    some.iter().all(|(kind, lines)| {
        others.iter().any(|other| other.0 == *kind && lines.iter().any(|it| other.1.contains(it)))
    })
}

/// The faulty twin gives just `expected`, and the correct one prints `result` and is clean.
fn verify(build: impl Fn(&str) -> Program, expected: &[Expected], result: &str) {
    for level in ["-O0", "-O2"] {
        let program = build(level);
        let (output, findings) = check(&["--checks", KINDS], &program, "faulty");
        let (found, wanted) = (kinds_and_lines(&findings), lines_of(&program, expected));
        let is_near =
            level != "-O0" && share_lines(&found, &wanted) && share_lines(&wanted, &found);
        assert!(found == wanted || is_near, "{level}: not {wanted:?}:\n{}", output.stderr);
        assert_eq!(output.status, 66);

        let (output, findings) = check(&["--checks", KINDS], &program, "correct");
        assert!(findings.is_empty(), "{}", output.stderr);
        assert_eq!(output.success(), format!("descended 1\n{result}\n"));

        let (output, findings) = check(&[], &program, "abort");
        let abort = lines_of(&program, &[("device-abort", &["abort"])]);
        assert_eq!(kinds_and_lines(&findings), abort, "{}", output.stderr);

        let (output, findings) = check(&[], &program, "overflow");
        let [overflow] = &findings[..] else { panic!("{}", output.stderr) };
        assert_eq!(overflow["kind"], "stack-overflow");
        assert!(overflow["function"].as_str().unwrap().ends_with("descend"), "{overflow}");
        assert_eq!(overflow["stack"][1]["line"], program.line("descend"), "{}", output.stderr);
    }
}

const OPENMP_FINDINGS: [Expected; 6] = [SUM, TEAMS, NO_BARRIER, PRODUCT, BRANCH, DIVERGENCE];
const OPENMP_RESULT: &str = "sum 2096128\ncounted 2176 2048 1 1 5\nfound 128";

fn gcc(level: &str) -> Program {
    Build::new("check_threads.c").offload("gfx906").flags(level).compile()
}

fn hip(level: &str) -> Program {
    let build = Build::new("check_threads.hip").compiler("hipcc");
    build.flags("--offload-arch=gfx906").flags(level).compile()
}

#[test]
fn openmp_from_gcc() {
    verify(gcc, &OPENMP_FINDINGS, OPENMP_RESULT);
}

#[test]
fn openmp_from_clang() {
    let build = Build::new("check_threads.c").clang_offload("gfx90a");
    verify(|level| build.clone().flags(level).compile(), &OPENMP_FINDINGS, OPENMP_RESULT);
}

#[test]
fn openmp_from_gfortran() {
    let build = Build::new("check_threads.f90").offload("gfx906");
    let build = build.flags("-foffload-options=-lgfortran");
    verify(
        |level| build.clone().flags(level).compile(),
        &[SUM, PRODUCT, DIVERGENCE],
        "sum 2098176",
    );
}

#[test]
fn openacc() {
    let build = Build::new("check_gangs.c").offload("gfx900").flags("-fno-openmp -fopenacc");
    verify(|level| build.clone().flags(level).compile(), &[SUM, PRODUCT], "sum 2096128");
}

#[test]
fn hip_kernels() {
    let expected = [
        (RACE, &["race-count", "race-count"][..]),
        (RACE, &["race-lanes", "race-lanes"]),
        TEAMS,
        NO_BARRIER,
        PRODUCT,
        BRANCH,
        (UNDEFINED, &["undefined-counter"]),
        (UNDEFINED, &["undefined-shared"]),
        ("out-of-bounds", &["shared-overrun"]),
        DIVERGENCE,
    ];
    verify(hip, &expected, "sums 512 4 512\nfound 128");
}

#[test]
fn a_null_pointer_in_hip_is_not_blamed_on_gcc() {
    let said = check(&[], &hip("-O2"), "null").0.stderr;
    assert!(said.contains("That is a null pointer. Check where it is set"), "{said}");
}

/// They use tasks, locks, `malloc`, `printf`, host calls and grid barriers. The flags are those of
/// the simulator's own tests, so that the builds are shared.
#[test]
fn the_runtimes_raise_no_alarm() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).with_file_name("sim").join("tests/programs");
    let build = |name: &str| Build::new(folder.join(name));
    let hip = build("runtime.hip").compiler("hipcc").flags("-O0 --offload-arch=gfx906").compile();
    for (program, mode) in [
        (&build("features.c").offload("gfx906").flags("-O2").compile(), ""),
        (&build("stencil.f90").offload("gfx906").flags("-O2").compile(), ""),
        (&hip, ""),
        (&hip, "cooperative"),
    ] {
        let (output, findings) = check(&["--checks", KINDS], program, mode);
        assert!(findings.is_empty() && output.status == 0, "{output:?}");
    }
}

#[test]
fn a_kernel_that_is_checked_only_in_part_is_said_to_be() {
    let source = Build::new("many_barriers.hip");
    let program = source.compiler("hipcc").flags("-O2 --offload-arch=gfx906").compile();
    for (count, is_past_limit) in [("1000000", false), ("1100000", true)] {
        let folder = tempfile::tempdir().unwrap();
        let mut command = Command::new(WAVEBREAK);
        command.args(["check", "--report"]).arg(folder.path()).arg(program.path()).arg(count);
        let (said, merged) = (testkit::run(&mut command).stderr, merge(folder.path()));
        merged.has("1 report merged; 1 kernel ran; no errors");
        let warning = "warning: A kernel has too many barriers and atomic operations";
        assert_eq!(said.contains(warning), is_past_limit, "{said}");
        assert_eq!(merged.text.contains(&format!("rank 0: {warning}")), is_past_limit);
    }
}

#[test]
fn findings_repeat_and_are_counted() {
    let program = gcc("-O2");
    let facts = || {
        let findings = check(&["--checks", KINDS], &program, "faulty").1.into_iter();
        Vec::from_iter(
            findings.map(|it| ["kind", "line", "count", "thread"].map(|key| it[key].clone())),
        )
    };
    let first = facts();
    assert_eq!(first, facts());
    let product = first.iter().find(|facts| facts[1] == program.line("undefined-product"));
    assert_eq!(product.unwrap()[2], 2048, "each element is used once");
}

#[test]
fn kinds_are_chosen_and_places_suppressed() {
    let (program, folder) = (gcc("-O2"), tempfile::tempdir().unwrap());
    let path = folder.path().join("known.txt");
    let rules = format!("data-race {}\n* between_*\n{UNDEFINED} *.f90\n", program.at("race-late"));
    std::fs::write(&path, rules).unwrap();
    let kinds = format!("{RACE},{UNDEFINED}");
    let options = ["--checks", &kinds, "--suppressions", path.to_str().unwrap()];
    let findings = check(&options, &program, "faulty").1;
    assert_eq!(kinds_and_lines(&findings), lines_of(&program, &[SUM, PRODUCT, BRANCH]));

    std::fs::write(&path, "# A slip:\nraces mesh.c\n").unwrap();
    let output = testkit::run(Command::new(WAVEBREAK).arg("check").args(options).arg("true"));
    assert_eq!(output.status, 125);
    assert!(output.stderr.contains("known.txt:2: there is no kind of finding"), "{output:?}");
}

#[test]
fn the_debugger_stops_before_the_access() {
    let (program, folder) = (hip("-O0"), tempfile::tempdir().unwrap());
    let path = folder.path().join("known.txt");
    std::fs::write(&path, "data-race count_in_one_wave").unwrap();
    let commands = format!(
        "set check on
         set suppressions {}
         break @race-lanes
         run faulty
         next
         print $_lane
         print out[1]
         next
         print out[1]
         set check off
         show check
         continue",
        path.display()
    );
    let line = program.line("race-lanes");
    debug(&program, &commands).has(&format!(
        "Thread … hit Breakpoint 1, …
         Thread … stopped by a check.
         error[data-race]: 4-byte write of … races with a write by another lane
         …store_in_one_wave (…) at …:{line}
         $1 = 1
         $2 = 0
         $3 = 3
         Checks are off.
         [Inferior 1 (process …) exited normally]"
    ));
}
