//! One thing that went wrong in a program.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::{Kind, Severity, Stack};

/// Where the directive at fault is, such as the one with the wrong `map` clause.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Directive {
    /// Its source file.
    pub file: String,
    /// The line there.
    pub line: u32,
}

/// A further place that a finding is about: the other access of a race, or another thread of a
/// deadlock. It displays as indented lines, without the stack.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Related {
    /// What happens there, as words that "at FILE:LINE" can follow: "the earlier write".
    pub label: String,
    /// The source file.
    pub file: Option<String>,
    /// The line there.
    pub line: Option<u32>,
    /// The text of that line.
    pub source: Option<String>,
    /// The function there.
    pub function: Option<String>,
    /// The thread's target id.
    pub thread: String,
    /// The lane, if the thread is a wave.
    pub lane: Option<u32>,
    /// The thread's frames, if they are known.
    pub stack: Stack,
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
    /// The directive at fault, if there is one.
    #[serde(default)]
    pub directive: Option<Directive>,
    /// The other places that it is about.
    #[serde(default)]
    pub related: Vec<Related>,
}

impl Finding {
    /// A finding that was seen once, in a place that is not known.
    pub fn new(kind: Kind, message: String, thread: String) -> Self {
        let (file, line, source, function, variable, address, lane, advice, stack) =
            Default::default();
        Self {
            kind,
            severity: kind.severity(),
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
            directive: None,
            related: Vec::new(),
        }
    }

    /// Whether it fails the run.
    pub fn is_error(&self) -> bool {
        self.severity == Severity::Error
    }

    /// Where it happened, as a place without a label or a stack.
    pub fn place(&self) -> Related {
        Related {
            file: self.file.clone(),
            line: self.line,
            source: self.source.clone(),
            function: self.function.clone(),
            thread: self.thread.clone(),
            lane: self.lane,
            ..Related::default()
        }
    }

    /// Its own place with its stack, the related ones, and the directive.
    pub fn places(&self) -> Vec<Related> {
        let own = Related { stack: self.stack.clone(), ..self.place() };
        let directive = self.directive.as_ref().map(|it| Related {
            label: "the directive".into(),
            file: Some(it.file.clone()),
            line: Some(it.line),
            ..Related::default()
        });
        let own = (!self.is_told_by_related()).then_some(own);
        own.into_iter().chain(self.related.iter().cloned()).chain(directive).collect()
    }

    /// A hang lists every thread among the related places, its own first.
    fn is_told_by_related(&self) -> bool {
        matches!(self.kind, Kind::Deadlock | Kind::ForkAfterParallel | Kind::Hang)
            && !self.related.is_empty()
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}[{}]: {}", self.severity, self.kind, self.message)?;
        if self.count > 1 {
            write!(f, " ({} times)", self.count)?;
        }
        writeln!(f)?;
        if !self.is_told_by_related() {
            write!(f, "{}", self.place())?;
        }
        self.related.iter().try_for_each(|place| write!(f, "{place}"))?;
        self.advice.iter().try_for_each(|advice| writeln!(f, "  {advice}"))
    }
}

impl Related {
    /// Its function, thread and lane, as far as they are known.
    pub(crate) fn who(&self) -> String {
        let thread = Some(self.thread.clone()).filter(|thread| !thread.is_empty());
        let lane = self.lane.map(|lane| format!("lane {lane}"));
        [self.function.clone(), thread, lane].into_iter().flatten().collect::<Vec<_>>().join(", ")
    }
}

impl fmt::Display for Related {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, " ")?;
        if !self.label.is_empty() {
            write!(f, " {}", self.label)?;
        }
        if let (Some(file), Some(line)) = (&self.file, self.line) {
            write!(f, " at {file}:{line}")?;
        }
        let who = self.who();
        if !who.is_empty() {
            write!(f, " in {who}")?;
        }
        writeln!(f)?;
        if let (Some(line), Some(source)) = (self.line, &self.source) {
            writeln!(f, "  {line}\t{source}")?;
        }
        Ok(())
    }
}
