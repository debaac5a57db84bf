//! gdb and LLVM's unmodified plugin as the tool.

use std::collections::BTreeSet;
use std::process::Command;

use testkit::{Build, Program};

use crate::self_inspection::{assert_lines, files};

const PLUGIN: &str = "/usr/lib/llvm-19/share/gdb/python/ompd";

fn gdb(program: &Program, commands: &[&str]) -> String {
    let plugin = format!("source {PLUGIN}/__init__.py");
    let setup = [
        "set env OMP_NUM_THREADS=3,2",
        "set env OMP_WAIT_POLICY=passive",
        "set breakpoint pending on",
        &plugin,
    ];
    let output = testkit::gdb(program, &[&setup, commands].concat());
    let text = output.stdout + &output.stderr;
    assert!(!text.contains("Traceback") && !text.contains("An error occurred"), "{text}");
    text
}

fn preload() -> String {
    format!("set exec-wrapper env LD_PRELOAD={}", files().preload.display())
}

fn start_library() -> [String; 2] {
    [
        "source tests/programs/describe.py".into(),
        format!("python start('{}')", files().library.display()),
    ]
}

#[test]
fn the_eight_points_have_eight_addresses() {
    let symbols = testkit::run(Command::new("nm").arg("-D").arg(files().preload)).success();
    let points = symbols.lines().filter(|line| line.contains(" T ompd_bp_"));
    assert_eq!(points.filter_map(|line| line.split(' ').next()).collect::<BTreeSet<_>>().len(), 8);
}

#[test]
fn each_event_is_hit_once_and_described() {
    let program = Build::new("events.c").openmp().compile();
    let plugins = tempfile::tempdir().unwrap();
    let plugin = Build::new("plugin.c").flags("-shared -fPIC").compile();
    std::fs::copy(plugin.path(), plugins.path().join("libgomp-plugin-gcn.so.1")).unwrap();
    let search = format!("set env LD_LIBRARY_PATH={}", plugins.path().display());
    let [source, start] = start_library();
    let output =
        gdb(&program, &[&preload(), &search, "start", &source, &start, "python trace_events()"]);

    let events: Vec<_> =
        output.lines().filter_map(|line| line.strip_prefix("event: ")).map(str::trim).collect();
    let expected = [
        ("parallel", " level 1 size 3 from level 0 main._omp_fn.0", 1),
        ("parallel", " level 2 size 2 from level 1 main._omp_fn.3", 1),
        ("task", " level 1 size 3 main._omp_fn.1", 3),
        ("task", " level 1 size 3 main._omp_fn.2", 1),
        ("task", " level 2 size 2 main._omp_fn.4 final", 1),
        ("thread", "", 4),
        ("device", "", 1),
    ];
    for (kind, description, count) in expected {
        for event in [format!("{kind}_begin{description}"), format!("{kind}_end{description}")] {
            assert_eq!(
                events.iter().filter(|&&other| other == event).count(),
                count,
                "{event} in\n{output}"
            );
        }
    }
    assert_eq!(events.len(), 24, "{output}");
    let last = |event: &str| events.iter().rposition(|other| other.starts_with(event));
    assert!(last("task_end level 1") < last("parallel_end level 1"), "{output}");
}

#[test]
fn llvms_plugin_drives_the_library() {
    let program = Build::new("plugin_stop.c").openmp().compile();
    let stop = format!("break {}", program.at("task"));
    let output = gdb(
        &program,
        &[&preload(), "ompd init", &stop, "continue", "ompd threads", "ompd icvs", "ompd parallel"],
    );
    let output: String = output
        .lines()
        .map(|line| line.split_whitespace().collect::<Vec<_>>().join(" ") + "\n")
        .collect();
    assert_eq!(output.matches("is an OpenMP thread; state: ompt_state_").count(), 3, "{output}");
    assert_lines(
        &output,
        &["nthreads-var task 2", "team-size-var parallel 3", "implicit-task-var task 0"],
    );
    assert_lines(
        &output,
        &["run-sched-var task dynamic,1", "Parallel Region: Nesting Level 1: Team Size: 3"],
    );
    assert_eq!(output.matches(" main._omp_fn.0 ").count(), 3, "{output}");
}

#[test]
fn llvms_plugin_lists_a_large_team() {
    let program = Build::new("plugin_stop.c").openmp().flags("-DTHREADS=80").compile();
    let stop = format!("break {}", program.at("task"));
    let output = gdb(&program, &[&preload(), "ompd init", &stop, "continue", "ompd threads"]);
    assert_eq!(output.matches("is an OpenMP thread; state: ompt_state_").count(), 80, "{output}");
}

#[test]
fn llvms_api_tests_pass() {
    let script = std::fs::read_to_string(format!("{PLUGIN}/ompd.py")).unwrap();
    let mut names: Vec<_> =
        script.split("if arg == \"").skip(1).filter_map(|rest| rest.split('"').next()).collect();
    assert_eq!(names.len(), 35);
    names.sort_by_key(|&name| name == "ompd_finalize");
    let tests: Vec<_> = names.iter().map(|name| format!("ompdtestapi {name}")).collect();

    let program = Build::new("plugin_stop.c").openmp().compile();
    let (preload, stop) = (preload(), format!("break {}", program.at("task")));
    // One test wants a list of thread counts to be left inside the region.
    let commands = [&preload, "set env OMP_NUM_THREADS=3,2,2", "ompd init", &stop, "continue"];
    let output = gdb(
        &program,
        &commands.into_iter().chain(tests.iter().map(String::as_str)).collect::<Vec<_>>(),
    );
    assert!(!output.contains("Failed") && !output.contains("Warning, with"), "{output}");
    assert!(output.matches("Success").count() > 90, "{output}");
}

#[test]
fn a_core_is_read_without_the_companion() {
    let program = Build::new("plugin_stop.c").openmp().compile();
    let folder = tempfile::tempdir().unwrap();
    let core = folder.path().join("core").display().to_string();
    let stop = format!("break {}", program.at("task"));
    let dump = [
        "set env OMP_STACKSIZE=256K",
        &stop,
        "run",
        &format!("gcore {core}"),
        "kill",
        &format!("core {core}"),
    ];
    let [source, start] = start_library();
    let output = gdb(
        &program,
        &[&dump[..], &[&source, &start, "thread apply all -q python print(describe(False))"]]
            .concat(),
    );
    assert_eq!(output.matches("level 1 size 3\n").count(), 3, "{output}");
}
