//! The limits of docs/limits.md: input at one works, and input past it is refused, both under caps.

mod commands;
mod editors;
mod files;
mod programs;
mod system;
mod values;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;
use testkit::{Build, Program};

use crate::harness::{Transcript, capped, with_commands, with_marks};

const MIB: usize = 1 << 20;

/// The debugger's working directory.
struct Folder(TempDir);

impl Folder {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    fn write(&self, name: &str, bytes: impl AsRef<[u8]>) -> PathBuf {
        let path = self.0.path().join(name);
        fs::write(&path, bytes).unwrap();
        path
    }

    /// Compiles a program that is too regular to be worth keeping.
    fn compile(&self, name: &str, source: &str) -> PathBuf {
        self.write(name, source);
        self.shell(&format!("gcc -g {name} -o program"));
        self.0.path().join("program")
    }

    fn shell(&self, line: &str) {
        testkit::run(Command::new("sh").args(["-c", line]).current_dir(&self.0)).success();
    }

    fn wavebreak(&self, arguments: &str) -> Transcript {
        Transcript::of(capped().current_dir(&self.0).args(arguments.split(' ')))
    }

    #[track_caller]
    fn debug(&self, program: Option<&Path>, commands: &str) -> Transcript {
        survive(capped().current_dir(&self.0).args(program), commands)
    }

    #[track_caller]
    fn source(&self, script: &str) -> Transcript {
        self.write("script", script);
        self.debug(None, "source script")
    }
}

#[track_caller]
fn survive(debugger: &mut Command, commands: &str) -> Transcript {
    let commands = format!("{commands} \n echo \\nsurvived\\n");
    let transcript = Transcript::of(with_commands(debugger, &commands));
    transcript.has("survived");
    transcript
}

fn vast() -> Program {
    Build::new("vast.c").compile()
}

#[track_caller]
fn in_vast(commands: &str) -> Transcript {
    let program = vast();
    survive(capped().arg(program.path()), &with_marks(&program, commands))
}

/// The piece of text for each number below `count`, joined.
fn each(count: usize, piece: impl Fn(usize) -> String) -> String {
    (0..count).map(piece).collect()
}
