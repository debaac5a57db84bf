//! A snapshot of a thread's frames.

use std::fmt;

use serde::{Deserialize, Serialize};

/// One frame. It displays as a backtrace shows it, without its number.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Frame {
    /// The function, if it is known.
    pub function: Option<String>,
    /// The source file, if it is known.
    pub file: Option<String>,
    /// The line there.
    pub line: Option<u32>,
    /// The program counter, in hexadecimal: JSON's numbers cannot hold every address.
    pub address: String,
    /// The executable, library or GPU image.
    pub module: Option<String>,
}

impl fmt::Display for Frame {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let function = self.function.as_deref().unwrap_or("??");
        match (&self.file, self.line, &self.module) {
            (Some(file), Some(line), _) => write!(f, "{function} at {file}:{line}"),
            (.., Some(module)) => write!(f, "{} in {function} from {module}", self.address),
            _ => write!(f, "{} in {function}", self.address),
        }
    }
}

/// Frames from the innermost outward. It displays as indented, numbered lines.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Stack(pub Vec<Frame>);

impl fmt::Display for Stack {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.0
            .iter()
            .enumerate()
            .try_for_each(|(level, frame)| writeln!(f, "  #{level:<2} {frame}"))
    }
}
