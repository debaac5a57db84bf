//! Which GPU a program gets, on made-up machines and without AMD's library.

use std::fs;
use std::path::Path;

use tempfile::TempDir;
use testkit::{Build, Program};

use crate::basics::basics;
use crate::harness::{Transcript, WAVEBREAK, merged};
use crate::offload::{kernels, right_result};

const DEBUGGABLE: u32 = 0x8000;
const DEVICES: [&str; 2] = ["dev/kfd", "dev/dri/renderD129"];

fn library(minor: u32) -> Program {
    let link = |(name, ..): &(&str, _, _)| format!(" -Wl,--defsym=amd_dbgapi_{name}=refuse");
    let links: String = dbgapi::api::FUNCTIONS.iter().map(link).collect();
    Build::new("false_dbgapi.c").flags(&format!("-shared -fPIC -DMINOR={minor}{links}")).compile()
}

fn put(root: &Path, file: &str, text: &str) {
    let path = root.join(file);
    fs::create_dir_all(path.parent().unwrap()).and_then(|()| fs::write(path, text)).unwrap();
}

/// A machine with a CPU, a gfx90a whose driver has this capability, and these device files.
fn machine(capability: u32, devices: &[&str]) -> TempDir {
    let root = tempfile::tempdir().unwrap();
    let gpu = format!(
        "simd_count 416\ngfx_target_version 90010\ncapability {capability}\ndrm_render_minor 129\n"
    );
    put(
        root.path(),
        "sys/class/kfd/kfd/topology/nodes/0/properties",
        "cpu_cores_count 8\nsimd_count 0\n",
    );
    put(root.path(), "sys/class/kfd/kfd/topology/nodes/1/properties", &gpu);
    devices.iter().for_each(|device| put(root.path(), device, ""));
    root
}

/// `words` start with the subcommand. `root` is also where ROCm is.
fn on(root: &TempDir, words: &str, program: &Program) -> Transcript {
    let mut command = merged(WAVEBREAK);
    command
        .env_remove("WAVEBREAK_GPU")
        .env_remove("WAVEBREAK_DBGAPI")
        .env("ROCM_PATH", root.path());
    command.args(words.split(' ')).arg("--system-root").arg(root.path());
    Transcript::of(command.arg(program.path()))
}

#[test]
fn auto_takes_a_usable_gpu_unless_something_needs_the_simulator() {
    let root = machine(DEBUGGABLE, &DEVICES);
    fs::create_dir(root.path().join("lib")).unwrap();
    fs::copy(library(81).path(), root.path().join("lib/librocm-dbgapi.so.0")).unwrap();
    let report = root.path().join("report.json");
    on(&root, &format!("run --report {}", report.display()), &basics());
    let report: serde_json::Value = serde_json::from_slice(&fs::read(report).unwrap()).unwrap();
    assert!(
        report["gpu"]["backend"] == "hardware" && report["gpu"]["kernels_run"].is_null(),
        "{report}"
    );
    on(&root, "-batch -nx -ex run", &basics()).has("warning: The GPU cannot be debugged: AMD's …");

    for (words, what) in [("check", "checking"), ("run --gpu-count 1", "--gpu-count")] {
        on(&root, words, &kernels("-O0"))
            .has("wavebreak: 2 kernels ran on the simulated …")
            .lacks("machine's");
        on(&root, &format!("{words} --gpu hardware"), &basics())
            .has(&format!("wavebreak: {what} needs the simulator, not a real GPU; use --gpu sim"));
    }
}

#[test]
fn an_unusable_gpu_is_explained() {
    let no_driver = tempfile::tempdir().unwrap();
    put(no_driver.path(), "sys/bus/pci/devices/0000:03:00.0/vendor", "0x1002\n");
    put(no_driver.path(), "sys/bus/pci/devices/0000:03:00.0/class", "0x038000\n");
    let old = format!("--dbgapi {}", library(76).path().display());
    for (root, cause) in [
        (no_driver, "the amdgpu driver does not offer …"),
        (
            machine(0, &DEVICES),
            "the amdgpu driver cannot debug on the gfx90a; that takes Linux 6.5 …",
        ),
        (machine(DEBUGGABLE, &DEVICES[1..]), "…/dev/kfd is missing; in a container, …"),
        (machine(DEBUGGABLE, &DEVICES[..1]), "…/dev/dri/renderD129 is missing; …"),
        (
            machine(DEBUGGABLE, &DEVICES),
            "… is version 0.76.1 …; install rocm-dbgapi from ROCm 6.3 or later…",
        ),
    ] {
        on(&root, &format!("run {old}"), &kernels("-O0")).has(&format!(
            "wavebreak: using the simulator, not this machine's GPU: {cause} \n {}",
            right_result()
        ));
        on(&root, &format!("run {old}"), &basics()).lacks("simulator");
        let refused = on(&root, &format!("run --gpu hardware {old}"), &basics());
        assert_eq!(refused.has(&format!("wavebreak: cannot use a real GPU: {cause}")).status, 125);
    }
    on(&tempfile::tempdir().unwrap(), "run --gpu hardware", &basics())
        .has("wavebreak: cannot use a real GPU: this machine has no AMD GPU. For the simulator, use --gpu sim");
}

#[test]
fn sim_dbgapi_never_does_without_the_library() {
    let (root, unfit) = (tempfile::tempdir().unwrap(), library(77));
    for (file, cause) in [
        (
            Path::new("/no/such/library.so"),
            "AMD's debugger library cannot be loaded: /no/such/library.so: …",
        ),
        (unfit.source(), "AMD's debugger library cannot be loaded: …invalid ELF header…"),
        (unfit.path(), "cannot put … on the simulator: it does not import `open`"),
    ] {
        let refused = on(
            &root,
            &format!("run --gpu sim-dbgapi --dbgapi {}", file.display()),
            &kernels("-O0"),
        );
        assert_eq!(refused.has(&format!("wavebreak: {cause}")).lacks("sum").status, 125);
    }
}
