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
    /// The program counter, in hexadecimal: JSON's numbers cannot hold every address. It is empty
    /// where the frame stands for a whole call into a library.
    pub address: String,
    /// The executable, library or GPU image.
    pub module: Option<String>,
}

impl Frame {
    /// It without its address, which differs between processes that are at the same place.
    pub fn label(&self) -> String {
        let function = self.function.as_deref().unwrap_or("??");
        match (&self.file, self.line, self.module.as_ref().and_then(|it| it.rsplit('/').next())) {
            (Some(file), Some(line), _) => format!("{function} at {file}:{line}"),
            (.., Some(module)) => format!("{function} from {module}"),
            _ => function.into(),
        }
    }
}

impl fmt::Display for Frame {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let function = self.function.as_deref().unwrap_or("??");
        match (&self.file, self.line, &self.module) {
            (Some(_), Some(_), _) => f.write_str(&self.label()),
            _ if self.address.is_empty() => f.write_str(&self.label()),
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

/// Threads or waves of one process that have the same frames.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ThreadStack {
    /// The id of the process.
    pub process: i32,
    /// Their numbers there.
    pub threads: Vec<u32>,
    /// Whether they run on a GPU.
    pub is_wave: bool,
    /// The frames of the first.
    pub stack: Stack,
}
