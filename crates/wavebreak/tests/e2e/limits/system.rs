//! The system's own limits, as a cluster's login node sets them.

use std::process::Command;

use super::Folder;
use crate::basics::basics;
use crate::harness::{Transcript, WAVEBREAK, merged, with_commands};
use crate::offload::kernels;

/// No thread can have such a stack. `ulimit -u` would count the user's other processes too.
const NO_THREADS: &str = "export RUST_MIN_STACK=1000000000000000";

fn after(shell_command: &str, folder: &Folder) -> Command {
    let mut command = merged("/bin/sh");
    command.args(["-c", &format!("{shell_command}; exec \"$0\" \"$@\""), WAVEBREAK]);
    command.current_dir(&folder.0);
    command
}

#[test]
fn what_needs_no_second_thread_works_without_one() {
    let (folder, program) = (Folder::new(), kernels("-O0"));
    let lacking = || after(NO_THREADS, &folder);
    let commands = format!("break {}", program.at("kernel"));
    Transcript::of(with_commands(lacking().arg(program.path()), &commands))
        .has("Breakpoint 1 at …");
    let prompt = Transcript::of(lacking().arg("-nx"));
    assert_eq!(prompt.has("…There is no thread to read commands with; …").status, 1);
    assert_eq!(Transcript::of(lacking().arg("dap")).lacks("panicked").status, 125);
    let check = Transcript::of(lacking().arg("check").arg(program.path()));
    assert_eq!(check.lacks("panicked").lacks("no errors").status, 125);
}

#[test]
fn a_file_that_grows_too_large_does_not_end_the_session() {
    let folder = Folder::new();
    let commands = "start \n gcore core \n set logging file /dev/full \n set logging redirect on
        set logging enabled on \n print 1";
    let mut command = after("ulimit -f 100", &folder);
    let transcript = Transcript::of(with_commands(command.arg(basics().path()), commands));
    transcript.has(
        "…File too large… \n warning: Logging has stopped: No space left on device. \n $1 = 1",
    );
    assert_eq!(transcript.status, 0);
}

#[test]
fn output_that_is_lost_is_a_failure() {
    let folder = Folder::new();
    folder.write("rank-5.json", include_str!("../../reports/first-release.json"));
    let transcript = Transcript::of(after("exec >/dev/full", &folder).args(["merge", "."]));
    assert_eq!(transcript.has("wavebreak: cannot write the output: No space …").status, 125);
}
