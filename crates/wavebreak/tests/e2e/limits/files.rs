//! Suppressions and reports, and devices and pipes in place of files.

use std::fs;

use super::{Folder, MIB, vast};
use crate::harness::{Talk, send};

#[test]
fn suppressions_and_reports() {
    let folder = Folder::new();
    let check = || folder.wavebreak("check --suppressions rules true");
    folder.write("rules", "* mesh.c:123456\n".repeat(MIB / 16));
    assert_eq!(check().status, 0);
    folder.write("rules", "\n".repeat(MIB + 1));
    check().has("wavebreak: rules is larger than 1 MiB; …");

    let report = include_str!("../../reports/first-release.json");
    folder.write("at.json", report.to_owned() + &" ".repeat(64 * MIB - report.len()));
    folder.write("deep.json", report.replacen('{', &format!("{{\"more\": {}", "[".repeat(MIB)), 1));
    folder.shell("truncate --size 67108865 past.json && mkfifo pipe.json");
    folder.wavebreak("merge .").has(
        "warning: ./deep.json is left out: it is damaged, …
         warning: ./past.json is left out: it is larger than 64 MiB
         warning: ./pipe.json is left out: it is not a regular file
         1 report merged, 3 left out; …",
    );
}

#[test]
fn devices_and_idle_pipes_are_refused() {
    let (folder, program) = (Folder::new(), vast());
    let endless =
        "source /dev/zero \n set suppressions /dev/zero \n file /dev/zero \n core-file /dev/zero";
    folder.debug(None, endless).has(
        "/dev/zero: a file of commands may have at most 16 MiB.
         Bad suppressions: /dev/zero is larger than 1 MiB…
         /dev/zero: not in executable format: …
         \"/dev/zero\" is not a core dump: it is not a regular file",
    );
    let idle = "…it is a pipe, and nothing has opened its other end…";
    let uses = [
        ("source pipe", idle),
        ("set suppressions pipe", idle),
        ("set logging file pipe \n set logging on", idle),
        ("break main \n save breakpoints pipe", idle),
        ("starti \n gcore pipe", idle),
        ("file pipe \n core-file pipe", "pipe: not in executable … \n … is not a regular file"),
    ];
    let with_pipe = || {
        let folder = Folder::new();
        folder.shell("mkfifo pipe");
        folder
    };
    std::thread::scope(|scope| {
        for (commands, refusal) in uses {
            let program = program.path();
            scope.spawn(move || {
                with_pipe().debug(Some(program), commands).has(refusal);
            });
        }
        with_pipe().wavebreak("run --report pipe true").has(idle);
    });
}

#[test]
fn pipes_in_use_are_read_and_written() {
    let folder = Folder::new();
    folder.shell("mkfifo pipe");
    let pipe = folder.0.path().join("pipe");
    let report = std::thread::scope(|scope| {
        let reader = scope.spawn(|| fs::read_to_string(&pipe).unwrap());
        assert_eq!(folder.wavebreak("run --report pipe true").status, 0);
        reader.join().unwrap()
    });
    assert!(report.contains("\"exit_status\": 0"), "{report}");

    let mut session = Talk::debugger(&[] as &[&str]);
    session.say(&format!("source {}", pipe.display()));
    fs::write(&pipe, "print 1\n").unwrap();
    session.answer().has("$1 = 1");
    session.say(&format!("source {}", pipe.display()));
    let _silent_writer = fs::File::create(&pipe).unwrap();
    send("INT", session.pid());
    session.answer().has("Quit");
}
