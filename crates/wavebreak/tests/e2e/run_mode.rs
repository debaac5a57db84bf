//! `wavebreak run`: its last line, its exit status and its report.

use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};
use testkit::{Build, Output};

use crate::basics::basics;
use crate::harness::{Talk, WAVEBREAK, backend, merged, send};
use crate::offload::{kernels, right_result};
use crate::threads::threads;

fn run(options: &[&str], program: &Path, arguments: &[&str]) -> (Output, Value) {
    let folder = tempfile::tempdir().unwrap();
    let report = folder.path().join("report.json");
    let mut command = Command::new(WAVEBREAK);
    command.arg("run").args(options).arg("--report").arg(&report).arg(program).args(arguments);
    let output = testkit::run_with_input(&mut command, b"typed\n");
    let report: Value =
        serde_json::from_slice(&std::fs::read(report).unwrap_or(b"null".into())).unwrap();
    assert!(report.is_null() || report["exit_status"] == output.status, "{report} {output:?}");
    (output, report)
}

fn last_line(output: &Output) -> &str {
    output.stderr.lines().last().unwrap_or_default()
}

/// What the last line says of a program that has run two kernels, and the report's part on it.
fn two_kernels() -> (String, Value) {
    let (backend, arch) = (backend(), testkit::retarget("gfx906"));
    let (text, count) = match backend.as_str() {
        "sim" => (format!("2 kernels ran on the simulated {arch}"), Some(2)),
        "hardware" => (format!("the program used the {arch}; its kernels were not counted"), None),
        _ => (format!("the program used the simulated {arch}; its kernels were not counted"), None),
    };
    (text, json!({"backend": backend, "arch": arch, "kernels_run": count, "has_code": true}))
}

#[test]
fn a_good_run_says_what_ran() {
    for optimisation in ["-O0", "-O2"] {
        let program = kernels(optimisation);
        let (output, report) = run(&[], program.path(), &[]);
        let (ran, gpu) = two_kernels();
        assert_eq!(output.stderr, format!("wavebreak: {ran}; no errors\n"));
        assert_eq!(output.success(), format!("hello from the kernel\n{}\n", right_result()));
        let path = program.path();
        assert_eq!(
            report,
            json!({"format": 1, "program": path, "rank": null, "exit_status": 0, "gpu": gpu, "findings": []})
        );
    }
}

#[test]
fn a_gpu_fault_is_a_finding() {
    for optimisation in ["-O0", "-O2"] {
        let program = kernels(optimisation);
        let (output, report) = run(&[], program.path(), &["unmapped"]);
        assert_eq!(output.status, 66);
        assert_eq!(last_line(&output), format!("wavebreak: {}; 1 error", two_kernels().0));
        let [finding] = &report["findings"].as_array().unwrap()[..] else { panic!("{report}") };
        assert_eq!(
            (&finding["kind"], &finding["severity"]),
            (&json!("unmapped-access"), &json!("error"))
        );
        assert_eq!(finding["line"], program.line("unmapped"));
        assert_eq!(finding["stack"][0]["function"], "through_host_pointer._omp_fn.0");
        let address = output.stdout.trim().strip_prefix("last is at ").unwrap();
        assert_eq!(finding["address"].as_str(), (backend() == "sim").then_some(address));
    }
}

#[test]
fn gpu_code_that_did_not_run_is_pointed_out() {
    let (output, _) = run(&[], kernels("-O0").path(), &["no-kernel"]);
    assert_eq!(output.status, 7);
    let unused = if backend() == "sim" { "none of it ran" } else { "no use of a GPU was seen" };
    assert_eq!(
        last_line(&output),
        format!("wavebreak: the program holds GPU code, but {unused}; no errors")
    );
    let (output, _) = run(&["--gpu", "off"], kernels("-O0").path(), &[]);
    assert!(last_line(&output).contains("none of it ran: the GPU is off"), "{output:?}");
}

#[test]
fn a_host_crash_gives_its_signal_and_line() {
    let program = basics();
    let (output, report) = run(&[], program.path(), &["crash"]);
    assert_eq!(output.status, 128 + 11);
    assert!(
        output.stderr.starts_with("error[signal]: SIGSEGV, Segmentation fault, at address 0x0\n"),
        "{output:?}"
    );
    assert_eq!(report["findings"][0]["line"], program.line("crash"));
    assert_eq!(report["findings"][0]["stack"][1]["function"], "main");
}

#[test]
fn the_program_keeps_its_arguments_input_and_status() {
    let (output, _) =
        run(&[], basics().path(), &["echo", "--report", "two words", "", "it's $HOME > *"]);
    assert!(
        output.stdout.starts_with("[--report][two words][][it's $HOME > *][unset][typed]\n"),
        "{output:?}"
    );
    assert_eq!(run(&[], basics().path(), &["fail"]).0.status, 9);
}

#[test]
fn follows_a_script_to_the_program_that_faults() {
    let script = format!(
        "{} > /dev/null; {} unmapped; echo went on",
        basics().path().display(),
        kernels("-O0").path().display()
    );
    let (output, report) = run(&[], Path::new("sh"), &["-c", &script]);
    assert_eq!(output.status, 66, "{output:?}");
    assert!(output.stdout.ends_with("went on\n"), "{output:?}");
    assert_eq!(report["findings"][0]["kind"], "unmapped-access");
}

#[test]
fn a_script_does_not_hide_that_its_program_cannot_be_simulated() {
    let hip = Build::new("lanes.hip").compiler("hipcc").flags("--offload-arch=gfx1030").compile();
    let clang = Build::new("first_region.c").clang_offload("gfx1030").compile();
    for (options, program, built_for) in [
        (&[][..], hip, "is for gfx1030"),
        (&[], clang, "is for gfx1030"),
        (&["--gpu-arch", "gfx900"], kernels("-O0"), "is for gfx906"),
    ] {
        let (direct, _) = run(options, program.path(), &[]);
        let cause = last_line(&direct).strip_prefix("wavebreak: ").unwrap();
        assert!(cause.contains(built_for) && cause.contains("rebuild with"), "{direct:?}");

        let script = format!("{} 2>&1; echo $?", program.path().display());
        let (output, _) = run(options, Path::new("sh"), &["-c", &script]);
        assert_eq!(output.stdout, format!("wavebreak: {cause}\n125\n"));
        assert_eq!(output.stderr, format!("wavebreak: a process was refused: {cause}\n"));
        assert_eq!(output.status, 125);
    }
}

#[test]
fn its_own_failures_give_125() {
    let program = kernels("-O0");
    for (options, program, cause) in [
        (&[][..], Path::new("/no/such/program"), "/no/such/program: No such file or directory"),
        (&[], program.source(), "not in executable format"),
        (&["--gpu-arch", "gfx900"], program.path(), "GPU code is for gfx906"),
        (&["--gpu", "hardware", "--gpu-count", "2"], program.path(), "use --gpu sim"),
        (&["--no-such-option"], program.path(), "--no-such-option"),
    ] {
        let (output, report) = run(options, program, &[]);
        assert!(
            output.status == 125 && output.stderr.contains(cause) && report.is_null(),
            "{output:?}"
        );
    }
}

#[test]
fn each_rank_writes_its_own_report() {
    let folder = tempfile::tempdir().unwrap();
    for rank in ["0", "12"] {
        let mut command = Command::new(WAVEBREAK);
        command.current_dir(&folder).env("OMPI_COMM_WORLD_RANK", rank);
        testkit::run(command.args(["run", "--report", "reports/"]).arg(basics().path())).success();
        let text = std::fs::read(folder.path().join(format!("reports/rank-{rank}.json"))).unwrap();
        assert_eq!(serde_json::from_slice::<Value>(&text).unwrap()["rank"].to_string(), rank);
    }
}

#[test]
fn sigusr1_prints_stacks_and_other_signals_reach_the_program() {
    let mut run = Talk::start(merged(WAVEBREAK).arg("run").arg(threads().path()).arg("spawn"));
    run.read_until("spawning");
    send("USR1", run.pid());
    run.read_until("main at ");
    send("USR2", run.pid());
    run.read_until("spawn is done");
    assert_eq!(run.wait(), 0);
}

#[test]
fn an_abort_on_the_gpu_names_its_line() {
    for (optimisation, how) in [("-O2", "abort"), ("-O0", "trap")] {
        let program = kernels(optimisation);
        let (output, report) = run(&[], program.path(), &[how]);
        assert_eq!((output.status, &report["findings"][0]["kind"]), (66, &json!("device-abort")));
        assert_eq!(report["findings"][0]["line"], program.line(how), "{output:?}");
    }
}

#[test]
fn a_failure_that_leaves_no_stack_is_still_named() {
    let (output, report) = run(&[], Path::new("sh"), &["-c", "kill -KILL $$"]);
    assert_eq!(
        (output.status, &report["findings"][0]["message"]),
        (137, &json!("SIGKILL, Killed"))
    );
    let (output, _) = run(&[], basics().path(), &["fail"]);
    assert!(output.stderr.contains("the program failed by itself, with status 9"), "{output:?}");
}

#[test]
fn what_happens_in_a_gpus_library_is_placed_on_the_users_line() {
    let program = Build::new("in_device_library.c").offload("gfx906").flags("-O0").compile();
    let (output, report) = run(&[], program.path(), &[]);
    let fault = &report["findings"][0];
    assert_eq!(fault["stack"][0]["function"], "memset", "{output:?}");
    assert_eq!(fault["line"], program.line("memset"), "{output:?}");

    let (output, _) = run(&["--hang-after", "0.2"], program.path(), &["wait"]);
    for (waves, mark) in [("1 wave is", "one"), ("2 waves are", "two")] {
        let place = format!("{waves} at {}:{} in", program.source().display(), program.line(mark));
        assert!(output.stderr.contains(&place), "{output:?}");
    }
}

#[test]
fn a_gpu_that_cannot_start_is_not_taken_for_a_clean_run() {
    let program = kernels("-O0");
    let limit = "ulimit -S -v 4000000";
    for (on_debugger, on_program) in
        [(limit, "ulimit -S -v unlimited"), (":", limit), ("ulimit -f 1000000", ":")]
    {
        let script =
            format!("{on_debugger}; exec \"$0\" run sh -c '{on_program}; \"$0\"; true' \"$1\"");
        let output =
            testkit::run(Command::new("sh").args(["-c", &script, WAVEBREAK]).arg(program.path()));
        let said = last_line(&output);
        assert!(said.contains("refused") && said.contains("`ulimit -v`"), "{output:?}");
        assert_eq!((output.status, output.stdout.as_str()), (125, ""), "{output:?}");
    }
}
