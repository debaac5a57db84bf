//! The outcome of one run of a program.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::{Finding, ThreadStack, counted};

/// Lines of source text, by file and number.
pub type Excerpts = BTreeMap<String, BTreeMap<u32, String>>;

/// What the program did on the GPU.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Gpu {
    /// `sim`, `hardware`, `sim-dbgapi`, or `off`.
    pub backend: String,
    /// The architecture, if the program started its GPU runtime.
    pub arch: Option<String>,
    /// How many of the program's own kernels started. AMD's debugger library does not tell.
    pub kernels_run: Option<u64>,
    /// Whether the program or one of its libraries holds code for a GPU.
    pub has_code: bool,
}

/// The outcome of one run.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Report {
    /// The version of this layout.
    pub format: u32,
    /// The program as the user named it.
    pub program: String,
    /// Its rank in an MPI job.
    pub rank: Option<u32>,
    /// The status that Wavebreak exits with.
    pub exit_status: i32,
    /// What it did on the GPU.
    pub gpu: Gpu,
    /// What went wrong.
    pub findings: Vec<Finding>,
    /// Wavebreak's own warnings, each once, such as that a kernel was checked only in part.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
    /// How many ranks its job has.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub job_size: Option<u32>,
    /// The signal with which the job's launcher ended it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ended_by: Option<String>,
    /// Whether this was written while the program ran, in case there is no time afterwards.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub unfinished: bool,
    /// Where its threads were at a hang. A rank also has them at a crash and when it is ended.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub stacks: Vec<ThreadStack>,
    /// The lines around the places that the findings name.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub sources: Excerpts,
}

impl Report {
    /// The value of `format`.
    pub const FORMAT: u32 = 1;

    /// The contents of a report file.
    pub fn to_json(&self) -> String {
        serde_json::to_string_pretty(self).expect("a report is plain data") + "\n"
    }

    /// How the run ended, in words that fit one rank or several.
    pub(crate) fn ending(&self) -> String {
        match (&self.ended_by, self.unfinished) {
            (Some(signal), _) => format!("ended from outside, by {signal}"),
            (None, true) => "killed without warning, or still running".into(),
            (None, false) => format!("exited with status {}", self.exit_status),
        }
    }

    /// What ran and how it went, in one line.
    pub fn summary(&self) -> String {
        let Gpu { backend, arch, kernels_run, has_code } = &self.gpu;
        let ran = match (kernels_run, has_code) {
            (None, _) if let Some(arch) = arch => {
                let simulated = if backend == "hardware" { "" } else { "simulated " };
                format!("the program used the {simulated}{arch}; its kernels were not counted")
            }
            (None, true) => "the program holds GPU code, but no use of a GPU was seen".into(),
            (None | Some(0), false) => "no kernels ran, as the program holds no GPU code".into(),
            (Some(0), true) if backend == "off" => {
                "the program holds GPU code, but none of it ran: the GPU is off".into()
            }
            (Some(0), true) => "the program holds GPU code, but none of it ran".into(),
            (Some(kernels_run), _) => {
                let arch = arch.as_deref().unwrap_or("GPU");
                format!("{} ran on the simulated {arch}", counted(*kernels_run, "kernel"))
            }
        };
        format!("{ran}; {}", tally(self.findings.iter()))
    }
}

/// "no errors", or "2 errors, 1 warning".
pub(crate) fn tally<'a>(findings: impl Iterator<Item = &'a Finding>) -> String {
    let (errors, warnings): (Vec<_>, Vec<_>) = findings.partition(|finding| finding.is_error());
    let errors = match errors.len() {
        0 => "no errors".into(),
        count => counted(count as u64, "error"),
    };
    match warnings.len() {
        0 => errors,
        count => format!("{errors}, {}", counted(count as u64, "warning")),
    }
}
