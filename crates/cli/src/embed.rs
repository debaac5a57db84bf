//! What a front end with a console of its own, such as an editor, drives a session through.

use engine::{Motion, Reason};

use crate::error::{Error, Result};
use crate::script::Script;
use crate::{Console, Exit, command};

/// Why something that was asked of a session did not end well.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Failure {
    /// It failed, with this message.
    #[error("{0}")]
    Refused(String),
    /// It was cut short as by Ctrl-C.
    #[error("Interrupted.")]
    Interrupted,
    /// The session is over.
    #[error("The session is over.")]
    Exit(Exit),
}

impl<Cause: Into<Error>> From<Cause> for Failure {
    fn from(cause: Cause) -> Self {
        match cause.into() {
            Error::Exit(exit) => Self::Exit(exit),
            Error::Interrupted => Self::Interrupted,
            other => Self::Refused(other.to_string()),
        }
    }
}

impl Console {
    /// Hands all text to `sink` instead of the terminal.
    pub fn divert_output(&mut self, sink: impl Fn(&str) + 'static) {
        self.output.sink.replace(Some(Box::new(sink)));
    }

    /// Refuses each command that `allows`, given its full name and its arguments, does not approve,
    /// however it was spelt or reached.
    pub fn restrict(&mut self, allows: fn(&str, &str) -> bool) {
        self.allows = allows;
    }

    /// Runs the lines of `text` as if they were typed, until one fails.
    pub fn run_typed(&mut self, text: &str) -> std::result::Result<(), Failure> {
        self.scripts.push(Script::typed(text.lines().map(String::from).collect()));
        let mut result = Ok(());
        while result.is_ok()
            && let Some(line) = self.next_script_line()
        {
            result = self.execute(&line);
        }
        self.scripts.pop();
        Ok(result?)
    }

    /// Lets the program go, and runs the commands of the breakpoints that it stops at. The end of a
    /// step and a pause, which the front end shows itself, are not reported.
    pub fn resume(&mut self, motion: Motion) -> std::result::Result<(), Failure> {
        Ok(self.resume_tersely(motion)?)
    }

    fn resume_tersely(&mut self, motion: Motion) -> Result {
        let before = self.engine.selected_thread();
        let stop = self.engine.go(motion)?;
        self.output.begin_capture();
        let shown = self.show_stop(&stop, before);
        let report = self.output.end_capture();
        if !matches!(stop.reason, Reason::Stepped { .. } | Reason::Interrupted(_)) {
            self.output.print_verbatim(&report);
        }
        shown.and_then(|()| self.execute(""))
    }

    /// Whether `line` starts with a command, or with an abbreviation of one or of several.
    pub fn knows_command(&self, line: &str) -> bool {
        let (word, _) = command::first_word(line);
        let starts =
            |it: &command::Command| it.words().take(1).any(|first| first.starts_with(word));
        line.starts_with(['!', '|', '#'])
            || self.user_commands.contains_key(word)
            || !word.is_empty() && (command::find(word).is_ok() || command::all().any(starts))
    }

    /// Whether `word` is the whole name of a command.
    pub fn is_command_name(&self, word: &str) -> bool {
        command::all().any(|it| it.words().next() == Some(word))
    }
}
