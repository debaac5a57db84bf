//! `wavebreak dap`, driven by a real client. The tests themselves are in `editors/tests`.

use std::path::Path;
use std::process::Command;

use serde_json::json;
use testkit::{Build, Program};

use crate::harness::WAVEBREAK;

/// Runs one file of tests, which finds the programs by these names.
fn in_node(file: &str, programs: &[(&str, Program)]) {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    let mut install = Command::new(root.join("scripts/install-node-packages"));
    testkit::run(install.arg("--omit=dev")).success();
    let mut given = json!({"wavebreak": WAVEBREAK});
    for (name, program) in programs {
        given["programs"][name] = json!({"path": program.path(), "source": program.source()});
    }
    let mut node = Command::new("node");
    node.arg(file).current_dir(root.join("editors")).env("WAVEBREAK_TEST", given.to_string());
    print!("{}", testkit::run(&mut node).success());
}

fn cpp() -> (&'static str, Program) {
    ("cpp", Build::new("editor.cpp").openmp().compile())
}

#[test]
fn sessions_start_and_end_and_survive_bad_messages() {
    in_node("tests/protocol.js", &[cpp()]);
}

#[test]
fn breakpoints_steps_and_the_console_control_the_program() {
    let loader = Build::new("loader.c").flags("-pthread").compile();
    let plugin = Build::new("plugin.c").flags("-shared -fPIC").compile();
    in_node("tests/control.js", &[cpp(), ("loader", loader), ("plugin", plugin)]);
}

#[test]
fn values_are_opened_and_changed() {
    in_node("tests/values.js", &[cpp(), ("fortran", Build::new("editor.f90").compile())]);
}

#[test]
fn kernels_are_debugged_on_the_gpu() {
    let kernels = crate::offload::kernels("-O0");
    in_node("tests/gpu.js", &[("kernels", kernels), ("crowd", crate::lanes::crowd())]);
}
