//! Writes a core at a stop, and compares what it shows with what the process showed.

use std::path::{Path, PathBuf};

use tempfile::TempDir;
use testkit::Program;

use crate::harness::{Transcript, WAVEBREAK, merged, with_commands, with_marks};

/// A core, and what the process that it came from answered.
pub struct Saved<'a> {
    pub program: &'a Program,
    pub folder: TempDir,
    pub live: Transcript,
    questions: String,
}

/// The answers between the two marks, without the handles, which a reader gives out anew.
pub fn answers(transcript: &Transcript) -> Vec<String> {
    let is_handles = |word: &str| {
        word.contains(':') && word.chars().all(|it| it.is_ascii_digit() || ":/".contains(it))
    };
    let lines = transcript.text.lines().skip_while(|line| *line != "from").skip(1);
    let plain = |line: &str| {
        let without_id = line.split_once("AMDGPU Dispatch").map_or(line, |(_, rest)| rest);
        Vec::from_iter(without_id.split_whitespace().filter(|it| !is_handles(it))).join(" ")
    };
    lines.take_while(|line| *line != "to").map(plain).collect()
}

impl<'a> Saved<'a> {
    /// Runs `to_stop` with these options, writes the core, asks `questions`, and lets it go on.
    #[track_caller]
    pub fn at(program: &'a Program, options: &[&str], to_stop: &str, questions: &str) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let questions = format!("echo from\\n \n {questions} \n echo to\\n");
        let core = folder.path().join("core");
        let commands =
            format!("{to_stop} \n gcore {} \n {questions} \n delete \n continue", core.display());
        let mut debugger = merged(WAVEBREAK);
        with_commands(debugger.args(options), &with_marks(program, &commands));
        let live = Transcript::of(debugger.arg(program.path()));
        live.has("Saved corefile …").lacks("nothing of the GPU");
        Self { program, folder, live, questions }
    }

    pub fn core(&self) -> PathBuf {
        self.folder.path().join("core")
    }

    #[track_caller]
    pub fn examine(&self, options: &[&str], core: &Path, commands: &str) -> Transcript {
        let mut debugger = merged(WAVEBREAK);
        with_commands(debugger.args(options), commands).arg(self.program.path()).arg(core);
        let transcript = Transcript::of(&mut debugger);
        assert!(transcript.status < 2, "{}", transcript.text);
        transcript
    }

    /// Asks a core the same questions.
    #[track_caller]
    pub fn ask(&self, options: &[&str], core: &Path) -> Transcript {
        self.examine(options, core, &self.questions)
    }

    /// The same, where it must give the same answers.
    #[track_caller]
    pub fn agrees(&self, options: &[&str], core: &Path) -> Transcript {
        let transcript = self.ask(options, core);
        let (live, saved) = (answers(&self.live), answers(&transcript));
        let mut opening = transcript.text.lines().take_while(|line| *line != "from");
        assert!(!opening.any(|line| line.starts_with("warning:")), "{}", transcript.text);
        for (live, saved) in live.iter().zip(&saved) {
            assert_eq!(live, saved, "in:\n{}", transcript.text);
        }
        assert!(!live.is_empty() && live.len() == saved.len(), "{}", transcript.text);
        transcript
    }
}
