//! Pairs a host core with the file in which ROCm's runtime saves the GPU's side.

use std::path::{Path, PathBuf};

use crate::Pid;

/// Where the GPU's file may be for the core at `path`, by the names of newer and older runtimes.
pub fn gpu_files(path: &Path, pid: Pid) -> [PathBuf; 4] {
    let names = [format!("gpucore.{pid}"), format!("gpucore.{pid}.gpu"), format!("core.{pid}.gpu")];
    let [first, second, third] = names.map(|name| path.with_file_name(name));
    [path.with_added_extension("gpu"), first, second, third]
}

/// Where the host's core may be for the GPU's file at `path`. One of them need not be its own.
pub fn host_files(path: &Path) -> Vec<PathBuf> {
    let name = path.file_name().and_then(|name| name.to_str()).unwrap_or_default();
    let stem = name.strip_suffix(".gpu").unwrap_or(name);
    let names = [stem, stem.strip_prefix("gpu").unwrap_or(stem), "core"];
    names.into_iter().filter(|it| *it != name).map(|it| path.with_file_name(it)).collect()
}
