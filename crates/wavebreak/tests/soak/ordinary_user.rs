//! Every mode works without privileges. Root runs them as `nobody`.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use serde_json::json;
use tempfile::TempDir;

use crate::harness::{Talk, Transcript, WAVEBREAK, merged, with_commands, with_marks};
use crate::{busy, editor};

/// A user with a home of their own, which holds all that they run: the build may be out of reach.
struct User {
    folder: TempDir,
}

impl User {
    fn new(files: &[(&str, &OsStr)]) -> Self {
        let folder = tempfile::tempdir().unwrap();
        fs::set_permissions(&folder, fs::Permissions::from_mode(0o777)).unwrap();
        for (name, path) in files {
            testkit::run(Command::new("install").arg(path).arg(folder.path().join(name))).success();
        }
        let user = Self { folder };
        testkit::run(user.runs("mkdir").args(["-m", "700", "home", "tmp"])).success();
        assert_ne!(testkit::run(user.runs("id").arg("-u")).success(), "0\n");
        user
    }

    fn runs(&self, program: &str) -> Command {
        let mut command = merged("setpriv");
        if rustix::process::geteuid().is_root() {
            command.args(["--reuid=nobody", "--regid=nogroup", "--clear-groups"]);
        }
        let folder = self.folder.path();
        command.env_clear().env("PATH", "/usr/bin:/bin").env("WAVEBREAK_GPU", "sim");
        command.env("HOME", folder.join("home")).env("TMPDIR", folder.join("tmp"));
        command.current_dir(folder).arg(program);
        command
    }

    #[track_caller]
    fn wavebreak(&self, arguments: &str) -> Transcript {
        Transcript::of(self.runs("./wavebreak").args(arguments.split(' ')))
    }

    #[track_caller]
    fn debugs(&self, program: &str, commands: &str) -> Transcript {
        Transcript::of(with_commands(&mut self.runs("./wavebreak"), commands).arg(program))
    }
}

#[test]
fn every_mode_works() {
    let (cpu, gpu) = (busy::with_libgomp(), busy::with_gpu());
    let faulty = testkit::Build::new("kernels.c").offload("gfx906").flags("-O0").compile();
    let user = User::new(&[
        ("wavebreak", WAVEBREAK.as_ref()),
        ("cpu", cpu.path().as_ref()),
        ("gpu", gpu.path().as_ref()),
        ("faulty", faulty.path().as_ref()),
    ]);
    user.wavebreak("doctor gpu").has("yes  ptrace … \n yes  simulated GPU … \n yes  OMPD …");

    let commands = "break @kernel if cell == 5 \n run \n print round \n gcore core \n kill
                    core-file core \n print cell";
    user.debugs("./gpu", &with_marks(&gpu, commands))
        .has("[Switching to thread … (AMDGPU Wave …)] \n $1 = 1 \n $2 = 5");
    user.wavebreak("stacks gpu core").has(&format!("…{}", gpu.at("kernel")));

    let mut process = Talk::start(&mut user.runs("./cpu"));
    process.read_until(busy::ROUND);
    let pid = process.pid();
    user.wavebreak(&format!("stacks {pid}")).has(&format!("Process {pid}: \n …main at …"));
    let commands = format!("attach {pid} \n watch tasks \n continue \n print $_omp_level");
    user.debugs("./cpu", &commands).has("New value = … \n $1 = 1 \n …detached]");

    let mut adapter = Talk::start(user.runs("./wavebreak").arg("dap"));
    for (request, sequel) in [
        editor::ask("initialize", json!({})),
        editor::ask("attach", json!({"pid": pid})),
        editor::break_at(&cpu, &["task"]),
        editor::go("configurationDone"),
    ] {
        adapter.write(&request);
        adapter.read_until(&sequel);
    }
    assert_eq!(adapter.finish().status, 0);
    busy::end(process).unwrap();

    assert_eq!(user.wavebreak("check --report home/out/ ./faulty unmapped").status, 66);
    user.wavebreak("merge home/out").has("…error[unmapped-access]: … \n 1 report merged…");
    let library = user.wavebreak("ompd-path").text;
    assert!(library.starts_with(user.folder.path().join("home").to_str().unwrap()), "{library}");
    assert_eq!(fs::read_dir(user.folder.path().join("tmp")).unwrap().count(), 0);
}
