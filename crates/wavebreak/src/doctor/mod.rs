//! `wavebreak doctor`: what this machine can debug, and what to do about the rest.

mod compilers;
mod machine;
mod program;

use std::fmt::{self, Write as _};
use std::io::Write;
use std::path::Path;

use crate::gpu_choice::Machine;
use crate::{FAILED, Result};

/// What was found out about one thing.
struct Verdict {
    subject: &'static str,
    fact: String,
    /// What to do, if the thing does not work.
    remedy: Option<String>,
}

fn works(subject: &'static str, fact: impl Into<String>) -> Verdict {
    Verdict { subject, fact: fact.into(), remedy: None }
}

fn lacks(subject: &'static str, fact: impl Into<String>, remedy: impl Into<String>) -> Verdict {
    Verdict { subject, fact: fact.into(), remedy: Some(remedy.into()) }
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let mark = if self.remedy.is_some() { "no " } else { "yes" };
        let remedy = self.remedy.iter().flat_map(|remedy| remedy.lines());
        let mut lines = self.fact.lines().chain(remedy);
        writeln!(f, "{mark}  {:<17}{}", self.subject, lines.next().unwrap_or_default())?;
        lines.try_for_each(|line| writeln!(f, "{:22}{line}", ""))
    }
}

/// The status is 0 unless nothing at all can be debugged here.
pub fn doctor(program: Option<&Path>, hardware: &Machine) -> Result<u8> {
    let of_program = program.map(program::examine).transpose()?;
    let tracing = machine::tracing();
    let status = if tracing.remedy.is_some() { FAILED } else { 0 };
    let mut verdicts = vec![tracing];
    if status == 0 {
        verdicts.extend([machine::attaching(), machine::simulator(), machine::ompd()]);
    }
    verdicts.extend([machine::real_gpu(hardware), machine::amd_library(hardware)]);
    verdicts.extend(compilers::examine());

    let mut text = String::from("This machine:\n");
    verdicts.iter().try_for_each(|verdict| write!(text, "{verdict}"))?;
    if let Some((path, verdicts)) = program.zip(of_program) {
        writeln!(text, "\n{}:", path.display())?;
        verdicts.iter().try_for_each(|verdict| write!(text, "{verdict}"))?;
    }
    std::io::stdout().write_all(report::harmless(&text).as_bytes())?;
    Ok(status)
}
