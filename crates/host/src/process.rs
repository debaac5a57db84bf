//! What `/proc` tells of a traced process: its memory, mappings and files.

use std::fs::{self, File};
use std::os::unix::fs::FileExt;
use std::path::PathBuf;

use proc_files::{Mapping, leader_first, status_field};

use crate::error::failed_to;
use crate::{Error, Pid, Result, Signal, Tid, ptrace};

/// One address space of a traced process. Open it again after an exec.
#[derive(Debug)]
pub struct Process {
    pid: Pid,
    memory: File,
    auxv: Auxv,
    executable: PathBuf,
}

impl Process {
    /// Opens a process that is traced and stopped.
    pub fn open(pid: Pid) -> Result<Self> {
        let folders = leader_first(pid).map(|tid| format!("/proc/{pid}/task/{tid}"));
        let mut live = folders
            .filter_map(|folder| Some((fs::read_link(format!("{folder}/exe")).ok()?, folder)));
        let (executable, folder) = live.next().ok_or(Error::ThreadGone)?;
        let memory = File::options().read(true).write(true).open(format!("{folder}/mem"));
        let memory = memory.map_err(failed_to("open the program's memory"))?;
        let auxv =
            fs::read(format!("{folder}/auxv")).map_err(failed_to("read the auxiliary vector"))?;
        Ok(Self { pid, memory, auxv: Auxv(auxv), executable })
    }

    /// Its id.
    pub fn pid(&self) -> Pid {
        self.pid
    }

    /// The file that it executes.
    pub fn executable(&self) -> &PathBuf {
        &self.executable
    }

    /// What the kernel told it at its start.
    pub fn auxv(&self) -> &Auxv {
        &self.auxv
    }

    /// Fills `buffer`, or names the first address that cannot be read.
    pub fn read_memory(&self, address: u64, buffer: &mut [u8]) -> Result<()> {
        transfer(address, buffer.len(), |at, done| self.memory.read_at(&mut buffer[done..], at))
    }

    /// Writes memory, read-only pages included.
    pub fn write_memory(&self, address: u64, bytes: &[u8]) -> Result<()> {
        transfer(address, bytes.len(), |at, done| self.memory.write_at(&bytes[done..], at))
    }

    /// The name that a thread has given itself, or the program's.
    pub fn thread_name(&self, tid: Tid) -> Option<String> {
        proc_files::thread_name(tid)
    }

    /// Whether a signal would end the process, because it neither handles nor ignores it.
    pub fn would_die_of(&self, signal: Signal) -> bool {
        let has = |field| {
            let mask =
                status_field(self.pid, field).and_then(|hex| u64::from_str_radix(&hex, 16).ok());
            mask.is_some_and(|mask| mask >> (signal.0 - 1) & 1 == 1)
        };
        signal.ends_the_process() && !has("SigCgt") && !has("SigIgn")
    }

    /// Sends the process a signal.
    pub fn send(&self, signal: Signal) {
        ptrace::send(self.pid, signal);
    }

    /// Its mappings, in address order.
    pub fn mappings(&self) -> Vec<Mapping> {
        Mapping::all_of(self.pid)
    }
}

/// Moves `size` bytes in as many parts as it takes, each given its address and the count so far.
pub(crate) fn transfer(
    address: u64,
    size: usize,
    mut part: impl FnMut(u64, usize) -> std::io::Result<usize>,
) -> Result<()> {
    let mut done = 0;
    while done < size {
        let at = address.wrapping_add(done as u64);
        done += part(at, done).ok().filter(|&count| count > 0).ok_or(Error::Memory(at))?;
    }
    Ok(())
}

/// The auxiliary vector, as the kernel lays it out.
#[derive(Clone, Debug, Default)]
pub struct Auxv(pub Vec<u8>);

impl Auxv {
    /// The loaded address of the executable's entry point.
    pub fn entry(&self) -> Option<u64> {
        self.get(libc::AT_ENTRY)
    }

    /// Where the dynamic linker was loaded, if there is one.
    pub fn interpreter_base(&self) -> Option<u64> {
        self.get(libc::AT_BASE).filter(|&base| base != 0)
    }

    /// Where the vDSO's ELF image is.
    pub fn vdso(&self) -> Option<u64> {
        self.get(libc::AT_SYSINFO_EHDR)
    }

    fn get(&self, key: u64) -> Option<u64> {
        let pairs = self.0.as_chunks::<8>().0.as_chunks::<2>().0;
        pairs
            .iter()
            .find(|[found, _]| *found == key.to_le_bytes())
            .map(|[_, value]| u64::from_le_bytes(*value))
    }
}
