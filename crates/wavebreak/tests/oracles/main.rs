//! The debugger on conda-forge's runtimes, which `make test-oracles` has installed.

use std::process::Command;

use testkit::{Build, Program};

fn installed(name: &str) -> String {
    let folder = std::env::var("WAVEBREAK_ORACLES").expect("run this through `make test-oracles`");
    format!("{folder}/{name}/lib")
}

/// The lines that the commands print, with single spaces.
fn debug(program: &Program, commands: &[&str]) -> String {
    let mut debugger = Command::new(env!("CARGO_BIN_EXE_wavebreak"));
    // libgomp 9 nests only when it is told to.
    debugger.env("OMP_WAIT_POLICY", "passive").env("OMP_NESTED", "true");
    debugger.args(["-batch", "-nx"]).args(commands.iter().flat_map(|&command| ["-ex", command]));
    let output = testkit::run(debugger.arg(program.path())).success();
    output
        .lines()
        .map(|line| line.split_whitespace().collect::<Vec<_>>().join(" ") + "\n")
        .collect()
}

/// Stops in the innermost worker of `omp_nested.c`, and then after its regions.
fn check_nested(program: &Program, setup: &str) -> String {
    let probe = format!(
        "dprintf {},\"probe %d %d %d = %d %d %d\\n\", thread, threads, level, $_omp_thread_num, $_omp_num_threads, $_omp_level",
        program.at("probe")
    );
    let [first, second] = ["innermost", "after"].map(|mark| format!("break {}", program.at(mark)));
    let look = [
        "run",
        "bt",
        "print unused",
        "info omp regions",
        "info omp icvs",
        "continue",
        "info omp threads",
        "info sharedlibrary",
    ];
    let output = debug(program, &[&[setup, &probe, &first, &second], &look[..]].concat());
    for expected in [
        "-- parallel region, thread 1 of 2, opened by thread ",
        "-- parallel region, thread 2 of 3, opened by thread 1 --\n#3 ",
        &format!("{} in main, team of 3: threads 1, ", program.at("outer-pragma")),
        &format!("{} in inner, team of 2: threads ", program.at("inner-pragma")),
        "$1 = 102\n",
        "run-sched-var task guided,13\n",
        "2 - - - idle -\n3 - - - idle -\n",
    ] {
        assert!(output.contains(expected), "no `{expected}` in\n{output}");
    }
    let probes: Vec<_> =
        output.lines().filter_map(|line| line.strip_prefix("probe ")?.split_once(" = ")).collect();
    assert!(probes.len() == 9 && probes.iter().all(|(theirs, ours)| theirs == ours), "{output}");
    output
}

#[test]
fn drives_llvms_library() {
    let folder = installed("llvm-openmp");
    let flags = format!("-fopenmp -L{folder} -Wl,-rpath,{folder}");
    let program = Build::new("omp_nested.c").compiler("clang-19").flags(&flags).compile();
    let output = check_nested(&program, &format!("add-auto-load-safe-path {folder}"));
    // Only LLVM's library has this one.
    assert!(output.contains("tool-var address_space"), "{output}");
}

#[test]
fn reads_the_oldest_and_the_newest_libgomp() {
    for version in [9, 16] {
        let library = format!("{}/libgomp.so.1.0.0", installed(&format!("libgomp-{version}")));
        let output = check_nested(
            &Build::new("omp_nested.c").openmp().compile(),
            &format!("set env LD_PRELOAD={library}"),
        );
        assert!(output.contains(&library) && !output.contains("libgomp.so.1\n"), "{output}");
    }
}
