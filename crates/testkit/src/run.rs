//! Runs a command to its end, with a deadline so that a hang fails one test instead of the suite.

use std::io::{Read, Seek, Write};
use std::os::unix::process::ExitStatusExt;
use std::process::Command;
use std::sync::mpsc;
use std::time::Duration;

use crate::Program;

const DEADLINE: Duration = Duration::from_secs(180);

/// What a command printed, and how it ended.
#[derive(Clone, Debug)]
pub struct Output {
    /// The exit status as a shell gives it: 128 + N for signal N.
    pub status: i32,
    /// Its standard output.
    pub stdout: String,
    /// Its standard error.
    pub stderr: String,
}

impl Output {
    /// The standard output of a command that had to succeed.
    #[track_caller]
    pub fn success(self) -> String {
        assert_eq!(self.status, 0, "stdout:\n{}\nstderr:\n{}", self.stdout, self.stderr);
        self.stdout
    }
}

/// Runs `command` with empty input.
#[track_caller]
pub fn run(command: &mut Command) -> Output {
    run_with_input(command, b"")
}

/// Runs `command` with `input` on its standard input.
#[track_caller]
pub fn run_with_input(command: &mut Command, input: &[u8]) -> Output {
    let [mut stdin, stdout, stderr] = [(); 3].map(|()| tempfile::tempfile().unwrap());
    stdin.write_all(input).unwrap();
    stdin.rewind().unwrap();
    command.stdin(stdin).stdout(stdout.try_clone().unwrap()).stderr(stderr.try_clone().unwrap());
    let mut child = match command.spawn() {
        Ok(child) => child,
        Err(error) => panic!("cannot run {command:?}: {error}; `make test` installs the tools"),
    };

    let pid = child.id().to_string();
    let (finished, waiting) = mpsc::channel::<()>();
    let watchdog = std::thread::spawn(move || {
        let late = waiting.recv_timeout(DEADLINE) == Err(mpsc::RecvTimeoutError::Timeout);
        if late {
            Command::new("sh").args(["-c", "kill -KILL $0", &pid]).status().unwrap();
        }
        late
    });
    let status = child.wait().unwrap();
    drop(finished);

    let [stdout, stderr] = [stdout, stderr].map(|mut file| {
        let mut bytes = Vec::new();
        file.rewind().unwrap();
        file.read_to_end(&mut bytes).unwrap();
        String::from_utf8_lossy(&bytes).into_owned()
    });
    assert!(!watchdog.join().unwrap(), "{command:?} hung\nstdout:\n{stdout}\nstderr:\n{stderr}");
    let status = status.code().or(status.signal().map(|signal| 128 + signal)).unwrap();
    Output { status, stdout, stderr }
}

/// Runs `commands` on `program` in gdb's batch mode.
#[track_caller]
pub fn gdb(program: &Program, commands: &[impl AsRef<str>]) -> Output {
    let mut gdb = Command::new("gdb");
    gdb.args(["-batch", "-nx", "-iex", "set debuginfod enabled off"]);
    for command in commands {
        gdb.args(["-ex", command.as_ref()]);
    }
    run(gdb.arg(program.path()))
}
