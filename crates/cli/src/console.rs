//! One debugging session at a command line: its state, and what a program drives it through.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use engine::{Engine, OwnSignals, Pid, Signal};

use crate::commands::{Displays, Examined, Listing, Preferences};
use crate::error::{Error, Result};
use crate::output::{Output, say};
use crate::prompt::Prompt;
use crate::script::{Script, UserCommand};
use crate::{commands, render};

/// The session is over, and the process should exit with this status.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Exit(pub u8);

/// One debugging session at a command line.
pub struct Console {
    pub(crate) engine: Engine,
    pub(crate) output: Rc<Output>,
    pub(crate) preferences: Preferences,
    pub(crate) prompt: Prompt,
    pub(crate) is_batch: bool,
    /// The lists of commands that are being run, innermost last.
    pub(crate) scripts: Vec<Script>,
    pub(crate) user_commands: BTreeMap<String, UserCommand>,
    /// The commands of the breakpoints at which the program has just stopped.
    pub(crate) due_commands: Option<Vec<String>>,
    /// How often the program has stopped, which tells a breakpoint's commands that they are stale.
    pub(crate) stops: u64,
    /// The last stop, or the signal of a core file, for `why`.
    pub(crate) last_stop: Option<engine::Stop>,
    /// The breakpoints of the last stop.
    pub(crate) stopped_at: Vec<u32>,
    /// What an empty line runs.
    pub(crate) repeatable: String,
    pub(crate) listing: Listing,
    pub(crate) displays: Displays,
    pub(crate) examined: Examined,
    /// Whether a command may run, by its full name and its arguments.
    pub(crate) allows: fn(&str, &str) -> bool,
    has_failed: bool,
}

/// A directory of the XDG convention, from its variable or its place under the home directory.
pub(crate) fn user_directory(variable: &str, default: &str) -> Option<PathBuf> {
    let named = std::env::var_os(variable).map(PathBuf::from);
    let base = named
        .filter(|path| path.is_absolute())
        .or_else(|| Some(std::env::home_dir()?.join(default)));
    base.filter(|path| path.is_absolute()).map(|path| path.join("wavebreak"))
}

impl Console {
    /// A session. In a batch one, no question is asked and less is said.
    pub fn new(
        signals: OwnSignals,
        backend: Option<Box<dyn gpu::Backend>>,
        is_batch: bool,
    ) -> Self {
        let output = Rc::new(Output::default());
        let for_notices = output.clone();
        Self {
            engine: Engine::new(
                signals,
                backend,
                Box::new(move |notice| render::notice(&for_notices, notice)),
            ),
            output,
            preferences: Preferences::default(),
            prompt: Prompt::new(),
            is_batch,
            scripts: Vec::new(),
            user_commands: BTreeMap::new(),
            due_commands: None,
            stops: 0,
            last_stop: None,
            stopped_at: Vec::new(),
            repeatable: String::new(),
            listing: Listing::default(),
            displays: Displays::default(),
            examined: Examined::default(),
            allows: |_, _| true,
            has_failed: false,
        }
    }

    /// The engine, for settings that come from the command line.
    pub fn engine(&mut self) -> &mut Engine {
        &mut self.engine
    }

    /// Whether the last thing that was asked of the session failed.
    pub fn has_last_command_failed(&self) -> bool {
        self.has_failed
    }

    /// Says what this is.
    pub fn greet(&self) {
        say!(
            self,
            "Wavebreak {}. Type \"help\" for the commands, which are gdb's.",
            env!("CARGO_PKG_VERSION")
        );
    }

    /// Runs the user's own start-up file, if there is one. The current directory has no say.
    pub fn read_init_file(&mut self) -> std::result::Result<(), Exit> {
        let path =
            user_directory("XDG_CONFIG_HOME", ".config").map(|directory| directory.join("init"));
        path.filter(|path| path.exists()).map_or(Ok(()), |path| self.run_file(&path))
    }

    /// Does what `file` does.
    pub fn load_program(&mut self, path: &Path) -> std::result::Result<(), Exit> {
        self.attempt(|console| commands::load_program(console, Some(path)))
    }

    /// Does what `core-file` does.
    pub fn load_core(&mut self, path: &Path) -> std::result::Result<(), Exit> {
        self.attempt(|console| commands::load_core(console, path))
    }

    /// Does what `attach` does.
    pub fn attach(&mut self, pid: Pid) -> std::result::Result<(), Exit> {
        self.attempt(|console| commands::attach_to(console, pid))
    }

    /// Does what `source` does.
    pub fn run_file(&mut self, path: &Path) -> std::result::Result<(), Exit> {
        self.attempt(|console| console.source(path))
    }

    /// Runs commands as if they were typed: one that fails does not keep the next from running.
    pub fn run_commands(&mut self, commands: Vec<String>) -> std::result::Result<(), Exit> {
        self.scripts.push(Script::typed(commands));
        let mut result = Ok(());
        while result.is_ok()
            && let Some(line) = self.next_script_line()
        {
            result = self.attempt(|console| console.execute(&line));
        }
        self.scripts.pop();
        result
    }

    /// Reads and runs commands until the user quits.
    pub fn interact(&mut self) -> Exit {
        loop {
            let done = self.attempt(|console| {
                let prompt = console.preferences.prompt.clone();
                let line = console.read_line(&prompt, true)?.unwrap_or_else(|| {
                    say!(console, "quit");
                    "quit".into()
                });
                let line = if line.trim().is_empty() { console.repeatable.clone() } else { line };
                console.execute(&line)
            });
            if let Err(exit) = done {
                return exit;
            }
        }
    }

    /// Does one thing that the user asked for, and reports its failure.
    fn attempt(
        &mut self,
        action: impl FnOnce(&mut Self) -> Result,
    ) -> std::result::Result<(), Exit> {
        let result = action(self);
        self.engine.warn_of_omissions();
        self.has_failed = result.is_err();
        if matches!(result, Err(Error::Interrupted)) {
            self.prompt.abandon_paste();
        }
        match result {
            Err(Error::Exit(exit)) => return Err(exit),
            Err(error) => self.output.complain(&error.to_string()),
            Ok(()) => {}
        }
        Ok(())
    }

    /// Whether the command comes from the user, rather than from a file or a batch.
    pub(crate) fn is_typed(&self) -> bool {
        !self.is_batch && self.scripts.last().is_none_or(Script::is_typed)
    }

    pub(crate) fn warn(&self, text: &str) {
        self.output.complain(&format!("warning: {text}"));
    }

    /// Ends a long command if the user has pressed Ctrl-C, and the session if it is told to end.
    pub(crate) fn check_interrupt(&mut self) -> Result {
        if self.output.is_closed.get() {
            return Err(interruption(Signal::PIPE));
        }
        match self.engine.next_own_signal() {
            Some(own) => Err(interruption(own.signal)),
            None => self.output.check_room(),
        }
    }

    /// Asks, if there is somebody to ask, and fails unless the answer is yes.
    pub(crate) fn confirm(&mut self, question: &str) -> Result {
        if !self.is_typed() || !self.preferences.confirm || !self.prompt.is_terminal() {
            return Ok(());
        }
        let (context, question) = question.rsplit_once('\n').unwrap_or(("", question));
        if !context.is_empty() {
            say!(self, "{context}");
        }
        loop {
            let answer = self.read_line(&format!("{question} (y or n) "), false)?;
            match answer.map(|answer| answer.trim().to_lowercase()).as_deref() {
                None | Some("y" | "yes") => return Ok(()),
                Some("n" | "no") => crate::error::bail!("Not confirmed."),
                Some(_) => say!(self, "Please answer y or n."),
            }
        }
    }
}

/// What a signal to the debugger does to the command that is running.
pub(crate) fn interruption(signal: Signal) -> Error {
    if signal == Signal::INT {
        Error::Interrupted
    } else {
        Error::Exit(Exit(signal.exit_status() as u8))
    }
}
