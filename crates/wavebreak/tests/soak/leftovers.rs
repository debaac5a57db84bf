//! Finds what a debugger has started, and what it has left behind.

use std::fs;
use std::path::Path;

pub const SHARED_MEMORY: &str = "/dev/shm";

pub fn children(pid: u32) -> Vec<u32> {
    let list = fs::read_to_string(format!("/proc/{pid}/task/{pid}/children")).unwrap();
    list.split_whitespace().map(|child| child.parse().unwrap()).collect()
}

pub fn names_in(folder: impl AsRef<Path>) -> Vec<String> {
    let entries = fs::read_dir(folder).unwrap().flatten();
    entries.map(|entry| entry.file_name().to_string_lossy().into_owned()).collect()
}

/// The files in shared memory at some moment. The whole machine shares them.
pub struct SharedMemory(Vec<String>);

impl SharedMemory {
    pub fn now() -> Self {
        Self(names_in(SHARED_MEMORY))
    }

    /// Those that have come since, and are named after Wavebreak or one of these processes.
    pub fn gained_from(&self, pids: &[u32]) -> Vec<String> {
        let is_theirs = |name: &String| {
            let mut numbers = name.split(|it: char| !it.is_ascii_digit()).flat_map(str::parse);
            name.contains("wavebreak") || numbers.any(|number| pids.contains(&number))
        };
        Self::now().0.into_iter().filter(|name| is_theirs(name) && !self.0.contains(name)).collect()
    }
}
