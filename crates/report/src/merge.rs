//! Folds the reports of a job's ranks into one. Each report is dropped once it has been added.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fmt;
use std::io::Read;
use std::path::Path;

use crate::run::tally;
use crate::{Excerpts, Finding, Kind, RankTree, Report, counted, numbered};

/// No report that Wavebreak writes comes near this.
const MAX_REPORT_SIZE: u64 = 64 << 20;
/// No job is larger, so a report that says so is not asked for its missing ranks.
const MAX_JOB_SIZE: u32 = 1 << 24;

/// One finding of several ranks.
#[derive(Debug)]
pub struct MergedFinding {
    /// As the first of them has it, with the count of all.
    pub finding: Finding,
    /// Each once.
    pub ranks: Vec<u32>,
}

/// Findings are the same if their kind and line are. Without a line, their message has to do.
type Identity = (Kind, Option<String>, Option<u32>, Option<String>);

/// The reports of a job. It displays as `wavebreak merge` prints it.
#[derive(Debug, Default)]
pub struct Merged {
    /// In the order of their first rank.
    pub findings: Vec<MergedFinding>,
    /// The stacks that the ranks have left.
    pub tree: RankTree,
    /// The ranks by how they ended, in words.
    pub endings: BTreeMap<String, Vec<u32>>,
    /// The ranks by the warnings that Wavebreak gave them.
    pub warnings: BTreeMap<String, Vec<u32>>,
    /// The files that are left out, each with the reason.
    pub damaged: Vec<(String, String)>,
    /// The programs that the ranks ran.
    pub programs: BTreeSet<String>,
    /// The source lines around the findings.
    pub sources: Excerpts,
    /// The files whose process had no rank, with the numbers that they go by.
    pub unranked: Vec<(String, u32)>,
    ranks: BTreeSet<u32>,
    job_sizes: BTreeSet<u32>,
    kernels_run: u64,
    /// Whether some rank has used a real GPU, where kernels are not counted.
    has_uncounted_kernels: bool,
    index: HashMap<Identity, usize>,
}

impl Merged {
    /// Merges the `*.json` files in a folder.
    pub fn of_folder(folder: &Path) -> std::io::Result<Self> {
        let mut names = Vec::new();
        for entry in folder.read_dir()? {
            names.push(entry?.file_name());
        }
        names.retain(|name| name.as_encoded_bytes().ends_with(b".json"));
        // This puts rank-9 before rank-10.
        names.sort_by(|a, b| (a.len(), a).cmp(&(b.len(), b)));
        let (mut merged, mut unranked) = (Self::default(), Vec::new());
        for name in names {
            let (path, name) = (folder.join(&name), name.to_string_lossy().into_owned());
            match read(&path) {
                Ok(report @ Report { rank: Some(rank), .. }) => merged.add(name, rank, report),
                Ok(_) => unranked.push((name, path)),
                Err(cause) => merged.damaged.push((name, cause)),
            }
        }
        // These are read again, since their numbers must not be any rank's.
        for (name, path) in unranked {
            let number = merged.ranks.last().map_or(0, |last| last.saturating_add(1));
            match read(&path) {
                Ok(report) => {
                    merged.unranked.push((name.clone(), number));
                    merged.add(name, number, report);
                }
                Err(cause) => merged.damaged.push((name, cause)),
            }
        }
        Ok(merged)
    }

    fn add(&mut self, name: String, rank: u32, report: Report) {
        if !self.ranks.insert(rank) {
            return self.damaged.push((name, format!("another file has rank {rank} too")));
        }
        self.endings.entry(report.ending()).or_default().push(rank);
        for warning in BTreeSet::from_iter(report.warnings) {
            self.warnings.entry(format!("warning: {warning}")).or_default().push(rank);
        }
        self.job_sizes.extend(report.job_size.filter(|size| *size <= MAX_JOB_SIZE));
        self.kernels_run = self.kernels_run.saturating_add(report.gpu.kernels_run.unwrap_or(0));
        self.has_uncounted_kernels |= report.gpu.kernels_run.is_none();
        self.tree.add(rank, &report.stacks);
        self.programs.insert(report.program);
        for (file, lines) in report.sources {
            self.sources.entry(file).or_default().extend(lines);
        }
        for finding in report.findings {
            let message = finding.line.is_none().then(|| finding.message.clone());
            let identity = (finding.kind, finding.file.clone(), finding.line, message);
            let at = *self.index.entry(identity).or_insert(self.findings.len());
            let Some(known) = self.findings.get_mut(at) else {
                self.findings.push(MergedFinding { finding, ranks: vec![rank] });
                continue;
            };
            known.finding.count = known.finding.count.saturating_add(finding.count);
            if known.ranks.last() != Some(&rank) {
                known.ranks.push(rank);
            }
        }
    }

    /// How many reports were merged.
    pub fn report_count(&self) -> usize {
        self.ranks.len()
    }

    /// The ranks of the job that no report was merged for.
    pub fn missing_ranks(&self) -> Vec<u32> {
        let job_size = self.job_sizes.last().copied().unwrap_or(0);
        (0..job_size).filter(|rank| !self.ranks.contains(rank)).collect()
    }

    /// What ranks were warned of, how they ended, and which have no report: the ranks and the words.
    pub fn fates(&self) -> Vec<(Vec<u32>, &str)> {
        let mut fates: Vec<_> =
            self.endings.iter().map(|(ending, ranks)| (ranks.clone(), ending.as_str())).collect();
        fates.push((self.missing_ranks(), "left no report that can be read"));
        fates.retain(|(ranks, _)| !ranks.is_empty());
        fates.sort();
        let warnings = self.warnings.iter().map(|(text, ranks)| (ranks.clone(), text.as_str()));
        warnings.chain(fates).collect()
    }

    /// What ran and how it went, in one line.
    pub fn summary(&self) -> String {
        let left_out = match self.damaged.len() {
            0 => String::new(),
            count => format!(", {count} left out"),
        };
        let kernels = match self.has_uncounted_kernels {
            true => "kernels on real GPUs are not counted".into(),
            false => format!("{} ran", counted(self.kernels_run, "kernel")),
        };
        let mixture = match (self.job_sizes.first(), self.job_sizes.last()) {
            (Some(least), Some(most)) if least != most => format!(
                "; they mix jobs of {least} and of {most} ranks, so empty the directory between \
                 jobs"
            ),
            _ => String::new(),
        };
        format!(
            "{} merged{left_out}; {kernels}; {}{mixture}",
            counted(self.ranks.len() as u64, "report"),
            tally(self.findings.iter().map(|it| &it.finding))
        )
    }
}

fn read(path: &Path) -> Result<Report, String> {
    let facts = path.metadata().map_err(|cause| cause.to_string())?;
    if !facts.is_file() {
        return Err("it is not a regular file".into());
    }
    if facts.len() > MAX_REPORT_SIZE {
        return Err(format!("it is larger than {} MiB", MAX_REPORT_SIZE >> 20));
    }
    let mut bytes = Vec::new();
    let opened = std::fs::File::open(path);
    let read = opened.and_then(|file| file.take(MAX_REPORT_SIZE).read_to_end(&mut bytes));
    read.map_err(|cause| cause.to_string())?;
    let text = String::from_utf8_lossy(&bytes);
    let report: Report = serde_json::from_str(text.trim_start_matches('\u{feff}'))
        .map_err(|cause| format!("it is damaged, or not a report: {cause}"))?;
    match report.format {
        Report::FORMAT => Ok(report),
        other => Err(format!("it has format {other}; merge it with the version that wrote it")),
    }
}

impl fmt::Display for Merged {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        for MergedFinding { finding, ranks } in &self.findings {
            writeln!(f, "{}: {finding}{}", numbered("rank", ranks), finding.stack)?;
        }
        if !self.tree.is_empty() {
            writeln!(f, "Stacks, from the outermost frame:\n{}", self.tree)?;
        }
        for (name, number) in &self.unranked {
            writeln!(f, "{name} has no rank, and is shown as rank {number}")?;
        }
        for (ranks, fate) in self.fates() {
            writeln!(f, "{}: {fate}", numbered("rank", &ranks))?;
        }
        writeln!(f, "{}", self.summary())
    }
}
