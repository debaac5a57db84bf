//! `wavebreak doctor`.

use std::process::Command;

use crate::basics::basics;
use crate::harness::{Transcript, WAVEBREAK, merged};
use crate::offload::kernels;

fn doctor_after(shell_command: &str) -> Command {
    let mut command = merged("/bin/sh");
    command.args(["-c", &format!("{shell_command}; exec \"$0\" doctor \"$@\""), WAVEBREAK]);
    command
}

#[test]
fn it_finds_what_the_tests_use() {
    let report = Transcript::of(doctor_after(":").arg(kernels("-O0").path()));
    report.has(
        "yes  ptrace …
         yes  simulated GPU …gfx942.
         yes  OMPD …/libgomp.so.1.
         yes  gcc …-foffload=amdgcn-amdhsa…
         yes  gfortran …
         yes  clang …
         yes  hipcc …
         yes  debug info …
         yes  GPU code …gfx906 in kernels: … kernels, with debug information. The simulator runs it.",
    );
    assert_eq!(report.status, 0);
}

#[test]
fn the_flags_that_it_gives_build_a_program_that_can_be_debugged() {
    let report = Transcript::of(&mut doctor_after(":"));
    let folder = tempfile::tempdir().unwrap();
    let program = folder.path().join("root");
    for subject in ["gcc", "clang"] {
        let line = report.lines(&format!("yes  {subject} …"))[0];
        let (before, flags) = line.split_once(" offloads with ").unwrap();
        let compiler = if subject == "gcc" { subject } else { before.rsplit(' ').next().unwrap() };
        let mut build = Command::new(compiler);
        build.arg("tests/programs/root.c").args(flags.split(' ')).arg("-o").arg(&program);
        testkit::run(&mut build).success();
        Transcript::of(merged(WAVEBREAK).arg("run").arg(&program))
            .has("3 \n wavebreak: 1 kernel ran on the simulated gfx906; no errors");

        let mut build = Command::new(compiler);
        build.arg("../../examples/saxpy.c").args(flags.split(' ')).arg("-o").arg(&program);
        testkit::run(&mut build).success();
        let commands = ["-ex", "break saxpy.c:11 if i == 100", "-ex", "run", "-ex", "print t"];
        Transcript::of(merged(WAVEBREAK).args(["-nx", "-batch"]).args(commands).arg(&program))
            .has("[Switching to thread … (AMDGPU Wave …] \n $1 = 200");
    }
}

#[test]
fn it_gives_the_remedy_for_what_is_missing() {
    let folder = tempfile::tempdir().unwrap();
    let stripped = folder.path().join("stripped");
    testkit::run(Command::new("strip").arg(basics().path()).arg("-o").arg(&stripped)).success();
    std::os::unix::fs::symlink("/usr/bin/true", folder.path().join("true")).unwrap();
    let node = folder.path().join("sys/class/kfd/kfd/topology/nodes/1");
    std::fs::create_dir_all(&node).unwrap();
    let properties =
        "simd_count 4\ngfx_target_version 90010\ncapability 32768\ndrm_render_minor 128\n";
    std::fs::write(node.join("properties"), properties).unwrap();
    let machine = ["--dbgapi", "/absent.so", "--system-root", folder.path().to_str().unwrap()];
    let restricted = format!("ulimit -v 8000000; PATH={}", folder.path().display());
    Transcript::of(doctor_after(&restricted).args(machine).arg(&stripped)).has(
        "yes  ptrace …
         no   simulated GPU …80 GiB…
         ulimit -v unlimited…
         no   AMD GPU …/dev/kfd is missing.
         In a container, pass /dev/kfd…
         no   AMD's library …/absent.so…
         Install rocm-dbgapi…
         no   gfortran …not on PATH.
         sudo apt install gfortran
         sudo apt install clang-19 …
         no   debug info …stripped.
         Compile and link it with -g…
         no   GPU code …",
    );
    let refusal = Transcript::of(doctor_after(":").arg("/etc/passwd"));
    assert_eq!(refusal.has("wavebreak: …/etc/passwd…").status, 125);
}
