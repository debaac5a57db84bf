//! One thing that went wrong in a program.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::Stack;

/// What went wrong. It displays as its name in JSON.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Kind {
    /// The GPU touched an address that it has no access to.
    UnmappedAccess,
    /// It went past the end of the workgroup's shared memory.
    OutOfBounds,
    /// It went past the end of a lane's stack.
    StackOverflow,
    /// It ran a trap.
    DeviceAbort,
    /// Any other crash.
    Signal,
}

/// Whether a finding fails the run. It displays as its name in JSON.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Severity {
    /// It does.
    Error,
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.serialize(f)
    }
}

impl fmt::Display for Severity {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.serialize(f)
    }
}

/// One thing that went wrong. It displays as its explanation, without the stack.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Finding {
    /// What went wrong.
    pub kind: Kind,
    /// Whether it fails the run.
    pub severity: Severity,
    /// How often it was seen.
    pub count: u64,
    /// The facts, in one line.
    pub message: String,
    /// The source file of the access or the crash.
    pub file: Option<String>,
    /// The line there.
    pub line: Option<u32>,
    /// The text of that line.
    pub source: Option<String>,
    /// The function there.
    pub function: Option<String>,
    /// The variable concerned, if it is known.
    pub variable: Option<String>,
    /// The address at fault, in hexadecimal.
    pub address: Option<String>,
    /// The thread's target id.
    pub thread: String,
    /// The lane, if the thread is a wave.
    pub lane: Option<u32>,
    /// What to look at or to change.
    pub advice: Option<String>,
    /// The thread's frames.
    pub stack: Stack,
}

impl Finding {
    /// An error that was seen once, in a place that is not known.
    pub fn new(kind: Kind, message: String, thread: String) -> Self {
        let (file, line, source, function, variable, address, lane, advice, stack) =
            Default::default();
        Self {
            kind,
            severity: Severity::Error,
            count: 1,
            message,
            file,
            line,
            source,
            function,
            variable,
            address,
            thread,
            lane,
            advice,
            stack,
        }
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        writeln!(f, "{}[{}]: {}", self.severity, self.kind, self.message)?;
        write!(f, " ")?;
        if let (Some(file), Some(line)) = (&self.file, self.line) {
            write!(f, " at {file}:{line}")?;
        }
        let function = self.function.as_ref().map(|name| format!("{name}, ")).unwrap_or_default();
        write!(f, " in {function}{}", self.thread)?;
        self.lane.iter().try_for_each(|lane| write!(f, ", lane {lane}"))?;
        writeln!(f)?;
        if let (Some(line), Some(source)) = (self.line, &self.source) {
            writeln!(f, "  {line}\t{source}")?;
        }
        self.advice.iter().try_for_each(|advice| writeln!(f, "  {advice}"))
    }
}
