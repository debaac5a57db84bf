//! Reads what Linux's `/proc` says of a process or a thread. One that is gone has nothing to say.
//!
//! A program chooses the bytes of its threads' names and of its paths, so no file is taken to be UTF-8.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::Read;
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::time::Duration;

fn read(id: i32, file: &str) -> Option<Vec<u8>> {
    fs::read(format!("/proc/{id}/{file}")).ok()
}

/// One field of a file with lines of the form `name: value`.
fn field(text: &[u8], name: &str) -> Option<String> {
    let text = String::from_utf8_lossy(text);
    let value = text.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(':'))?;
    Some(value.trim().to_owned())
}

/// The threads that a process has now, the leader first.
pub fn thread_ids(pid: i32) -> Vec<i32> {
    let entries = fs::read_dir(format!("/proc/{pid}/task")).into_iter().flatten().flatten();
    entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).collect()
}

/// The same, but listing the others only if the leader will not do: there may be thousands.
/// The files of a leader that has exited are empty.
pub fn leader_first(pid: i32) -> impl Iterator<Item = i32> {
    [pid].into_iter().chain(std::iter::once_with(move || thread_ids(pid)).flatten())
}

/// One field of a thread's `status` file.
pub fn status_field(tid: i32, name: &str) -> Option<String> {
    field(&read(tid, "status")?, name)
}

/// The process that has started this one, or adopted it.
pub fn parent_of(pid: i32) -> Option<i32> {
    status_field(pid, "PPid")?.parse().ok()
}

/// The thread that traces a process, if one does.
pub fn tracer_of(pid: i32) -> Option<i32> {
    status_field(pid, "TracerPid")?.parse().ok().filter(|&tracer| tracer != 0)
}

/// The name that a thread has given itself, or its program's.
pub fn thread_name(tid: i32) -> Option<String> {
    // One read, since this is asked of thousands of threads at once.
    let mut name = [0; 64];
    let size = File::open(format!("/proc/{tid}/comm")).ok()?.read(&mut name).ok()?;
    Some(String::from_utf8_lossy(&name[..size]).trim_end_matches('\n').to_owned())
}

/// The words that a process was started with, each followed by a zero.
pub fn command_line(pid: i32) -> Vec<u8> {
    read(pid, "cmdline").unwrap_or_default()
}

/// How many bytes a process has read and written so far, together.
pub fn bytes_moved(pid: i32) -> Option<u64> {
    let text = read(pid, "io")?;
    ["rchar", "wchar"].iter().map(|name| field(&text, name)?.parse::<u64>().ok()).sum()
}

/// What the scheduler has done with a thread so far.
#[derive(Clone, Copy, Debug)]
pub struct Schedule {
    /// Its time on a processor.
    pub running: Duration,
    /// Its time in the queue for one.
    pub queued: Duration,
    /// How often it has got one.
    pub turns: u64,
}

impl Schedule {
    /// That of a thread.
    pub fn of(tid: i32) -> Option<Self> {
        let text = String::from_utf8(read(tid, "schedstat")?).ok()?;
        let mut words = text.split_whitespace();
        let mut number = || words.next()?.parse().ok();
        let [running, queued] = [number()?, number()?].map(Duration::from_nanos);
        Some(Self { running, queued, turns: number()? })
    }
}

/// One range of an address space.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Mapping {
    /// Its addresses.
    pub range: Range<u64>,
    /// As `maps` spells them, such as `r-xp`.
    pub permissions: String,
    /// Where it starts in its file.
    pub offset: u64,
    /// Its file, a name such as `[stack]`, or nothing.
    pub path: PathBuf,
}

impl Mapping {
    /// Those of a process, in address order.
    pub fn all_of(pid: i32) -> Vec<Self> {
        let mut texts = leader_first(pid).filter_map(|tid| read(tid, "maps"));
        let text = texts.find(|text| !text.is_empty()).unwrap_or_default();
        text.split(|&byte| byte == b'\n').filter_map(Self::parse).collect()
    }

    /// Reads a line of `maps` or of `smaps`.
    pub fn parse(line: &[u8]) -> Option<Self> {
        let mut fields = line.splitn(6, |&byte| byte == b' ');
        let mut text = || str::from_utf8(fields.next()?).ok();
        let hex = |digits| u64::from_str_radix(digits, 16).ok();
        let (start, end) = text()?.split_once('-')?;
        let (permissions, offset) = (text()?.to_owned(), hex(text()?)?);
        let path = OsStr::from_bytes(fields.nth(2).unwrap_or_default().trim_ascii_start()).into();
        Some(Self { range: hex(start)?..hex(end)?, permissions, offset, path })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_that_is_not_text_hides_no_field() {
        fs::write("/proc/thread-self/comm", b"a) 1 \xff\nPPid: 1").unwrap();
        let folder = fs::read_link("/proc/thread-self").unwrap();
        let tid = folder.file_name().unwrap().to_str().unwrap().parse().unwrap();
        assert!(thread_ids(std::process::id() as i32).contains(&tid));
        assert_eq!(thread_name(tid).unwrap(), "a) 1 \u{fffd}\nPPid: 1");
        assert_eq!(parent_of(tid), Some(std::os::unix::process::parent_id() as i32));
    }

    #[test]
    fn code_is_mapped_from_the_executable() {
        let (code, mappings) =
            (read as *const () as u64, Mapping::all_of(std::process::id() as i32));
        let mapping = mappings.iter().find(|it| it.range.contains(&code)).unwrap();
        assert_eq!(mapping.permissions, "r-xp");
        assert_eq!(mapping.path, std::env::current_exe().unwrap());
    }
}
