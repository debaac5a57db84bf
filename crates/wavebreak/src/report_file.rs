//! Where a run's report goes: a process's rank in its job, and a file that is never half written.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};

use report::Report;

use crate::Result;

/// Where Open MPI, MPICH and its kin, PMIx and Slurm put a process's rank and the job's size.
/// Slurm comes last, since a launcher that runs in a batch job passes the job's variables on.
const VARIABLES: [(&str, &str); 4] = [
    ("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"),
    ("PMI_RANK", "PMI_SIZE"),
    ("PMIX_RANK", "SLURM_STEP_NUM_TASKS"),
    ("SLURM_PROCID", "SLURM_STEP_NUM_TASKS"),
];

#[derive(Clone, Copy)]
pub struct Rank {
    pub number: u32,
    pub job_size: Option<u32>,
}

impl Rank {
    pub fn from_launcher() -> Option<Self> {
        let number = |name| std::env::var(name).ok()?.parse().ok();
        let of = |(rank, size)| Some(Self { number: number(rank)?, job_size: number(size) });
        VARIABLES.into_iter().find_map(of)
    }
}

pub struct ReportFile {
    path: PathBuf,
    /// Where it is written before it is moved into place. A pipe or a device cannot be replaced.
    staging: Option<PathBuf>,
    /// Otherwise it is kept open, since the reader of a pipe leaves once that is closed.
    opened: Option<fs::File>,
}

impl ReportFile {
    /// Finds out before a long run, not after it, that the report cannot be written.
    pub fn prepare(mut path: PathBuf, rank: Option<Rank>) -> Result<Self> {
        let pid = std::process::id();
        if path.is_dir() || path.as_os_str().as_encoded_bytes().ends_with(b"/") {
            fs::create_dir_all(&path).map_err(|cause| unwritable(&path, &cause))?;
            path.push(match rank {
                Some(rank) => format!("rank-{}.json", rank.number),
                None => format!("process-{pid}.json"),
            });
        }
        // Processes on different nodes may have the same id.
        let name = format!(".wavebreak-{}-{pid}.part", rank.map_or(0, |rank| rank.number));
        let is_plain = !path.symlink_metadata().is_ok_and(|file| !file.is_file());
        let can_stage = |it: &PathBuf| fs::write(it, "").and_then(|()| fs::remove_file(it)).is_ok();
        let staging = is_plain.then(|| path.with_file_name(name)).filter(can_stage);
        let open = || engine::open_named(&path, fs::File::options().append(true).create(true));
        let opened = staging.is_none().then(open).transpose();
        Ok(Self { opened: opened.map_err(|cause| unwritable(&path, &cause))?, path, staging })
    }

    pub fn write(&self, report: &Report) -> Result<()> {
        let written = match (&self.staging, self.opened.as_ref()) {
            (Some(staging), _) => fs::write(staging, report.to_json())
                .and_then(|()| fs::rename(staging, &self.path))
                .inspect_err(|_| drop(fs::remove_file(staging))),
            (_, Some(mut pipe)) if !self.path.is_file() => {
                pipe.write_all(report.to_json().as_bytes())
            }
            _ => fs::write(&self.path, report.to_json()),
        };
        Ok(written.map_err(|cause| unwritable(&self.path, &cause))?)
    }

    /// Writes a report that a later one replaces. A failure shows when that one is written.
    pub fn write_draft(&self, report: &Report) {
        if self.staging.is_some() {
            let _ = self.write(report);
        }
    }

    /// Takes back a draft, which would say that the rank was killed.
    pub fn withdraw_draft(&self) {
        if self.staging.is_some() && Rank::from_launcher().is_some() {
            // There may be none yet.
            let _ = fs::remove_file(&self.path);
        }
    }
}

fn unwritable(path: &Path, cause: &std::io::Error) -> String {
    format!("cannot write the report to {}: {}", path.display(), engine::describe(cause))
}
