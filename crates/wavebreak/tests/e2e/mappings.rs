//! What is mapped, and the findings about it, in every toolchain.

use std::process::Command;

use serde_json::Value;
use testkit::{Build, Output, Program};

use crate::harness::{WAVEBREAK, debug, with_marks};

const BOUNDS: &str = "out-of-bounds";
const FREED: &str = "use-after-free";
const UNMAPPED: &str = "unmapped-access";
const STALE: &str = "stale-device-copy";
const LOST: &str = "lost-result";
const ON_HOST: &str = "device-pointer-on-host";

const POOL: &str = "LIBOMPTARGET_MEMORY_MANAGER_THRESHOLD";

/// A case, its finding's kind, the mark of its line, its variable, and the mark of its directive.
type Case = (&'static str, &'static str, &'static str, &'static str, &'static str);

fn gcc(level: &str) -> Program {
    Build::new("maps.c").offload("gfx906").flags(level).compile()
}

fn clang(level: &str) -> Program {
    Build::new("maps.c").clang_offload("gfx906").flags(level).compile()
}

fn gfortran(level: &str) -> Program {
    Build::new("maps.f90").offload("gfx906").flags(level).compile()
}

fn hip(level: &str) -> Program {
    Build::new("maps.hip").compiler("hipcc").flags("--offload-arch=gfx906").flags(level).compile()
}

fn findings(mut command: Command, program: &Program, cases: &[&str]) -> (Output, Vec<Value>) {
    let file = tempfile::NamedTempFile::new().unwrap();
    let output =
        testkit::run(command.arg("--report").arg(file.path()).arg(program.path()).args(cases));
    let report: Value = serde_json::from_slice(&std::fs::read(file.path()).unwrap()).unwrap();
    (output, report["findings"].as_array().unwrap().clone())
}

fn wavebreak(mode: &str) -> Command {
    let mut command = Command::new(WAVEBREAK);
    command.arg(mode);
    command
}

/// Runs the cases in one go, and returns what is said about them.
#[track_caller]
fn expect(command: Command, program: &Program, cases: &[Case]) -> String {
    let mut names: Vec<_> = cases.iter().map(|case| case.0).collect();
    names.dedup();
    let (output, found) = findings(command, program, &names);
    let summary = |it: &Value| {
        let (kind, variable) =
            (it["kind"].as_str().unwrap(), it["variable"].as_str().unwrap_or(""));
        format!("{kind} {} {variable} {}", it["line"], it["directive"]["line"])
    };
    let wanted = cases.iter().map(|&(_, kind, line, variable, directive)| {
        let directive =
            if directive.is_empty() { "null".into() } else { program.line(directive).to_string() };
        format!("{kind} {} {variable} {directive}", program.line(line))
    });
    assert_eq!(
        Vec::from_iter(found.iter().map(summary)),
        Vec::from_iter(wanted),
        "{}",
        output.stderr
    );
    assert_eq!(output.status, if cases[0].1 == ON_HOST { 139 } else { 66 });
    output.stderr
}

/// `survivable` cases share a run, and each `fatal` one needs no check. Corrected, all are clean, as
/// are the `correct` ones. At -O0, the findings have these `sentences`.
fn verify(
    build: impl Fn(&str) -> Program,
    survivable: &[Case],
    fatal: &[Case],
    correct: &[&str],
    sentences: &[&str],
) {
    for (level, mode, sentences) in [("-O0", "run", sentences), ("-O2", "check", &[])] {
        let program = build(level);
        let mut said = expect(wavebreak("check"), &program, survivable);
        for &case in fatal {
            // Only a check sees into libomptarget's pool.
            let mut command = wavebreak(mode);
            command.envs((mode == "run").then_some((POOL, "0")));
            said += &expect(command, &program, &[case]);
        }
        for sentence in sentences {
            let file = format!(" {}:", program.source().file_name().unwrap().display());
            let sentence = with_marks(&program, sentence).replace(&file, " line ");
            assert!(said.contains(&sentence), "no `{sentence}` in:\n{said}");
        }

        let mut names: Vec<_> = survivable.iter().chain(fatal).map(|case| case.0).collect();
        names.dedup();
        names.extend(correct);
        let (output, found) =
            findings(wavebreak("check"), &program, &[&["fixed"], &names[..]].concat());
        assert!(
            found.is_empty() && output.stderr.contains(" kernels ran "),
            "{level}: {}",
            output.stderr
        );
        assert_eq!(
            output.success(),
            String::from_iter(names.iter().map(|name| format!("{name} right\n")))
        );
    }
}

fn openmp(build: fn(&str) -> Program) {
    let survivable = [
        ("section", BOUNDS, "section", "a", "section-map"),
        ("neighbour", BOUNDS, "neighbour-a", "a", "neighbour-map"),
        ("neighbour", BOUNDS, "neighbour-b", "b", "neighbour-map"),
        ("allocation", BOUNDS, "allocation", "buffer", "allocation-map"),
        ("stale", STALE, "stale", "a", "stale-map"),
        ("global", STALE, "global", "table", ""),
        ("lost", LOST, "lost", "a", "lost-map"),
        ("unwritten", "uninitialized-read", "unwritten", "a", "unwritten-map"),
    ];
    let fatal = [
        ("deep", UNMAPPED, "deep", "grid->cells", "deep-map"),
        ("pointer", UNMAPPED, "pointer", "a", "pointer-map"),
        ("unmapped", FREED, "fetch", "a", "unmapped-end"),
        ("freed", FREED, "fetch", "device", "freed-end"),
        ("on_host", ON_HOST, "on_host", "a", "on_host-map"),
    ];
    let correct = ["partly", "scratch", "overwritten", "released"];
    let sentences = [
        "`a[0:95]` is mapped at @section-map, and the kernel reads `a[95]`.",
        "so the target region at @stale-launch does not copy it again. Add `target update to(a[0:96])`",
        "`a[0:96]` is mapped `to` at @lost-map, which copies nothing back; use `tofrom`.",
        "`a[0:96]` is mapped `from` at @unwritten-map, which copies nothing to the GPU; use `tofrom`",
        "The target region at @deep-map maps `*grid`, but not the array that `grid->cells` points to.",
    ];
    verify(build, &survivable, &fatal, &correct, &sentences);
}

#[test]
fn mistakes_under_libgomp() {
    openmp(gcc);
}

#[test]
fn mistakes_under_libomptarget() {
    openmp(clang);
}

#[test]
fn mistakes_in_fortran() {
    let survivable = [
        ("section", BOUNDS, "section", "u", "section-map"),
        ("stale", STALE, "stale", "field", "stale-map"),
        ("lost", LOST, "lost", "a", "lost-map"),
    ];
    let fatal = [
        ("deep", UNMAPPED, "deep", "mesh%cells", "deep-map"),
        ("unmapped", FREED, "fetch", "a", "unmapped-end"),
        ("on_host", ON_HOST, "on_host", "a", "unmapped-map"),
    ];
    let sentence = "`u(1:4,1:2)` is mapped at @section-map, and the kernel reads `u(1,3)`.";
    verify(gfortran, &survivable, &fatal, &[], &[sentence]);
}

#[test]
fn mistakes_in_openacc() {
    let build = Build::new("maps.c").offload("gfx906").flags("-fno-openmp -fopenacc");
    let build = |level: &str| build.clone().flags(level).compile();
    let survivable = [
        ("acc_section", BOUNDS, "acc_section", "a", "acc_section-map"),
        ("acc_stale", STALE, "acc_stale", "a", "acc_stale-map"),
        ("acc_lost", LOST, "acc_lost", "a", "acc_lost-map"),
    ];
    let fatal = [
        ("acc_deep", UNMAPPED, "acc_deep", "mesh.cells", "acc_deep-map"),
        ("acc_freed", FREED, "acc_fetch", "device", "acc_freed-end"),
        ("acc_on_host", ON_HOST, "acc_on_host", "a", "acc_on_host-map"),
    ];
    let sentence = "is mapped `copyin` at @acc_lost-map, which copies nothing back; use `copy`.";
    verify(build, &survivable, &fatal, &["acc_queued"], &[sentence]);
}

#[test]
fn mistakes_in_hip() {
    let fatal = [
        ("freed", FREED, "fill", "numbers", "freed-end"),
        ("pointer", UNMAPPED, "fill", "", ""),
        ("on_host", ON_HOST, "on_host", "numbers", "numbers"),
    ];
    let survivable = [("allocation", BOUNDS, "fill", "numbers", "numbers")];
    verify(hip, &survivable, &fatal, &[], &["(0,0,0)/1, lane 36\n"]);
}

#[test]
fn memory_that_the_runtime_keeps_is_not_the_programs() {
    expect(wavebreak("check"), &gcc("-O2"), &[("partly", FREED, "fetch", "a", "partly-end")]);
    let mut pooled = wavebreak("check");
    pooled.env(POOL, "8192");
    let cases = [("unmapped", FREED, "fetch", "a", "unmapped-end")];
    expect(pooled, &clang("-O2"), &cases);
}

#[test]
fn mistakes_are_not_given_the_name_of_a_later_variable() {
    let program = Build::new("shared_slot.c").clang_offload("gfx906").flags("-O2").compile();
    let (output, found) = findings(wavebreak("check"), &program, &[]);
    assert_eq!(Vec::from_iter(found.iter().map(|it| &it["variable"])), ["probe"], "{output:?}");
}

#[test]
fn a_host_that_works_ahead_or_clears_its_buffer_is_only_warned() {
    let (output, found) = findings(wavebreak("check"), &gcc("-O0"), &["next_batch", "cleared"]);
    let kinds = Vec::from_iter(found.iter().map(|it| format!("{} {}", it["severity"], it["kind"])));
    assert_eq!(kinds, [r#""warning" "stale-device-copy""#; 2], "{}", output.stderr);
    assert_eq!(output.success(), "next_batch right\ncleared right\n");
}

#[test]
fn mappings_are_listed_named_and_compared() {
    for program in [gcc("-O0"), clang("-O0")] {
        let commands = "break @inside
            break @after
            break @empty
            run listed
            info omp maps
            print heap + 9
            compare -device heap
            continue
            print buffer
            compare -device square
            compare -device record
            compare -device mesh
            print &heap[8]
            info omp maps
            continue
            print buffer
            info omp maps";
        let transcript = debug(&program, commands);
        let listed = |pattern: &str| {
            transcript.lines(&with_marks(&program, pattern).replace(" maps.c", " …maps.c")).len()
        };
        assert_eq!(listed("0   table … 32 … inf  declare target"), 3, "{}", transcript.text);
        for (row, times) in [
            ("0   heap[8:16] … 64 … target enter data at @enter", 2),
            ("0   square[1:2][0:8]… 64 … target data at @data", 2),
            ("0   record.body … 32 … target data at @data", 2),
            ("0   *grid … 16 … target at @target", 1),
            ("0   other.cells[0:96] 384 … target at @target", 1),
            ("0   buffer[0:10] … 40    - … -    omp_target_alloc at @alloc", 2),
        ] {
            assert_eq!(listed(row), times, "{row}:\n{}", transcript.text);
        }
        transcript.has(
            "$1 = (int *) 0x… <device heap[9]>
             heap[8:16] differs in 1 of 16 elements on device 0:
             heap[10] -1   10
             $2 = (int *) 0x… <device buffer[0]>
             square[2][3] 0    7
             record.body is the same on the host and on device 0.
             mesh is not mapped to a GPU…
             $4 = (int *) 0x… <device buffer[0], freed>",
        );
        let start = transcript.lines("$3 = (int *) 0x…")[0].rsplit(' ').next().unwrap();
        assert_eq!(listed(&format!("0   heap[8:16] … {start}-0x…")), 2, "{}", transcript.text);
    }
}

#[test]
fn fortran_arrays_keep_their_bounds() {
    let program = gfortran("-O0");
    debug(&program, "break @inside \n run listed \n info omp maps \n compare -device field").has(
        &format!(
            "0   field … 48 … target enter data at …:{enter}
         0   descriptor of field 88 … target enter data at …:{enter}
         0   u … 48 … target data at …:{data}
         0   v(2:5) … 16 … target data at …:{data}
         field differs in 1 of 12 elements on device 0:
         field(3,2) -1   1",
            enter = program.line("enter"),
            data = program.line("data"),
        ),
    );
}

#[test]
fn hip_allocations_are_listed() {
    let program = hip("-O0");
    debug(&program, "break @fill \n break @empty \n run any \n info omp maps \n print out + 3 \n delete 1 \n continue \n info omp maps")
        .has(&format!(
            "-   numbers[0:100] … 400 … hipMalloc at …:{}
             -   buffers.values[0:200] 800 … hipMalloc at …
             -   buffers.rows[0:… hipMallocPitch at …
             $1 = (int *) 0x… <device numbers[3]>
             Nothing is mapped to a GPU or allocated on one.",
            program.line("numbers")
        ));
}

/// A core stands for an attach: no call was seen.
#[test]
fn the_tables_alone_give_ranges_and_names() {
    for program in [gcc("-O0"), clang("-O0")] {
        let folder = tempfile::tempdir().unwrap();
        let core = folder.path().join("core").display().to_string();
        debug(
            &program,
            &format!(
                "break @after \n run listed \n gcore {core} \n kill \n core {core} \n info omp maps"
            ),
        )
        .has("0   heap[8:16] … 64 … 1    ?")
        .lacks("buffer[0:10]");
    }
}

#[test]
fn the_debugger_stops_at_the_access_and_after_the_loss() {
    let program = gcc("-O0");
    debug(&program, "set check on \n run section lost \n print i \n continue \n continue").has(
        "error[out-of-bounds]: 4-byte read of `a[95]`, past the end of `a[0:95]`
         $1 = 95
         warning[lost-result]: 4-byte write of `a[…]`, which nothing reads or copies back
         [Inferior 1 (process …) exited normally]",
    );
}
