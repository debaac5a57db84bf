//! What `/proc` tells of a traced process: its memory, mappings and files.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::FileExt;
use std::path::PathBuf;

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
        // The files of a leader that has exited are empty, so use any thread that has them.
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
        let (mut name, path) = ([0; 64], format!("/proc/{}/task/{tid}/comm", self.pid));
        let size = File::open(path).ok()?.read_at(&mut name, 0).ok()?;
        Some(String::from_utf8_lossy(&name[..size]).trim_end_matches('\n').to_owned())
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
        let of_thread = |tid| fs::read(format!("/proc/{}/task/{tid}/maps", self.pid)).ok();
        let text = leader_first(self.pid).filter_map(of_thread).find(|text| !text.is_empty());
        text.unwrap_or_default().split(|&byte| byte == b'\n').filter_map(Mapping::parse).collect()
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

/// The threads that a process has now, the leader first.
pub(crate) fn thread_ids(pid: Pid) -> Vec<Tid> {
    let entries = fs::read_dir(format!("/proc/{pid}/task")).into_iter().flatten().flatten();
    entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).collect()
}

/// The same, but listing the others only if the leader will not do: there may be thousands.
fn leader_first(pid: Pid) -> impl Iterator<Item = Tid> {
    [pid].into_iter().chain(std::iter::once_with(move || thread_ids(pid)).flatten())
}

/// One field of a thread's `status` file.
pub(crate) fn status_field(tid: Tid, field: &str) -> Option<String> {
    let status = fs::read(format!("/proc/{tid}/status")).ok()?;
    let status = String::from_utf8_lossy(&status);
    let value = status.lines().find_map(|line| line.strip_prefix(field)?.strip_prefix(':'))?;
    Some(value.trim().to_owned())
}

/// The thread that traces a process, if one does.
pub fn tracer_of(pid: Pid) -> Option<Tid> {
    status_field(pid, "TracerPid")?.parse().ok().filter(|&tracer| tracer != 0)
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

/// One range of an address space.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Mapping {
    /// Its addresses.
    pub range: std::ops::Range<u64>,
    /// As `maps` spells them, such as `r-xp`.
    pub permissions: String,
    /// Where it starts in its file.
    pub offset: u64,
    /// Its file, a name such as `[stack]`, or nothing.
    pub path: PathBuf,
}

impl Mapping {
    pub(crate) fn parse(line: &[u8]) -> Option<Self> {
        let mut fields = line.splitn(6, |&byte| byte == b' ');
        let mut text = || str::from_utf8(fields.next()?).ok();
        let hex = |digits| u64::from_str_radix(digits, 16).ok();
        let (start, end) = text()?.split_once('-')?;
        let (permissions, offset) = (text()?.to_owned(), hex(text()?)?);
        let path = OsStr::from_bytes(fields.nth(2).unwrap_or_default().trim_ascii_start()).into();
        Some(Self { range: hex(start)?..hex(end)?, permissions, offset, path })
    }
}
