//! Runs the debugger in a batch or at its prompt, and checks transcripts.

use std::ffi::OsStr;
use std::fmt::Display;
use std::io::{Read, Write};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use testkit::Program;

/// Only a hang takes this long.
const DEADLINE: Duration = Duration::from_secs(120);
pub const PROMPT: &str = "(wavebreak) ";

pub const WAVEBREAK: &str = env!("CARGO_BIN_EXE_wavebreak");

/// The back end that `scripts/test-scenarios` has chosen, or the simulator.
pub fn backend() -> String {
    std::env::var("WAVEBREAK_GPU").unwrap_or("sim".into())
}

/// `program`, with its errors among its output in the order that they happen. Its locale and its
/// signals are the same however the tests were started, be it under `nohup` or in the background.
pub fn merged(program: impl AsRef<OsStr>) -> Command {
    let mut command = Command::new("sh");
    command.args(["-c", "exec /usr/bin/env --default-signal \"$0\" \"$@\" 2>&1"]).arg(program);
    command.env("LC_ALL", "C.UTF-8");
    command
}

/// The debugger, which the system ends once it takes 1 GiB of memory or 20 s of CPU time.
pub fn capped() -> Command {
    capped_at(1)
}

/// The same with so many GiB.
pub fn capped_at(memory: u64) -> Command {
    let mut command = merged("prlimit");
    command.arg(format!("--data={}", memory << 30)).args(["--cpu=20", "--core=0", WAVEBREAK]);
    // The stacks of its threads count too, and a large machine would start hundreds.
    command.env("RAYON_NUM_THREADS", "2").env("WAVEBREAK_GPU", "sim");
    command
}

/// What a debugger printed, and its exit status.
pub struct Transcript {
    pub text: String,
    pub status: i32,
}

impl Transcript {
    #[track_caller]
    pub fn of(command: &mut Command) -> Self {
        let output = testkit::run(command);
        Self { text: output.stdout, status: output.status }
    }

    /// Each line of `expected` matches a later line than the one before. `…` stands for any text.
    /// One that starts with `[sim]` needs what only the simulator knows, and counts only there.
    #[track_caller]
    pub fn has(&self, expected: &str) -> &Self {
        let mut lines = self.text.lines();
        let expected = testkit::retarget(expected);
        let patterns = expected.lines().map(str::trim).filter(|pattern| !pattern.is_empty());
        for pattern in patterns.filter(|it| !it.starts_with("[sim] ") || backend() == "sim") {
            let pattern = pattern.trim_start_matches("[sim] ");
            let found = lines.any(|line| matches(pattern, line.trim()));
            assert!(found, "no line `{pattern}` in its place in:\n{}", self.text);
        }
        self
    }

    /// The checkout's own path does not count, as any word may be in it.
    #[track_caller]
    pub fn lacks(&self, text: &str) -> &Self {
        let checkout = env!("CARGO_MANIFEST_DIR").trim_end_matches("/crates/wavebreak");
        assert!(!self.text.replace(checkout, "").contains(text), "`{text}` is in:\n{}", self.text);
        self
    }

    /// The lines that match a pattern as in [`Self::has`].
    pub fn lines(&self, pattern: &str) -> Vec<&str> {
        self.text.lines().filter(|line| matches(pattern, line.trim())).collect()
    }
}

pub fn matches(pattern: &str, line: &str) -> bool {
    let Some((head, rest)) = pattern.split_once('…') else { return pattern == line };
    let Some(line) = line.strip_prefix(head) else { return false };
    (0..=line.len()).any(|start| line.get(start..).is_some_and(|tail| matches(rest, tail)))
}

/// Adds each line of `commands` as an `-ex`.
pub fn with_commands<'a>(command: &'a mut Command, commands: &str) -> &'a mut Command {
    let lines = commands.lines().map(str::trim).filter(|line| !line.is_empty());
    command.args(["-batch", "-nx"]).args(lines.flat_map(|line| ["-ex", line]))
}

/// Runs commands, one on each line, in a batch. `@name` stands for the place of `mark: name`.
#[track_caller]
pub fn debug(program: &Program, commands: &str) -> Transcript {
    Transcript::of(
        with_commands(&mut merged(WAVEBREAK), &with_marks(program, commands)).arg(program.path()),
    )
}

/// The same in gdb.
#[track_caller]
pub fn gdb(program: &Program, commands: &str) -> Transcript {
    let mut gdb = merged("gdb");
    gdb.args(["-iex", "set debuginfod enabled off"]);
    if program.path().starts_with("/usr") {
        // The system's programs bring scripts that print their values in their own way.
        gdb.args(["-iex", "set auto-load python-scripts off"]);
    }
    Transcript::of(with_commands(&mut gdb, &with_marks(program, commands)).arg(program.path()))
}

/// Replaces each ` @name` by the `FILE:LINE` of that mark.
#[track_caller]
pub fn with_marks(program: &Program, text: &str) -> String {
    let mut parts = text.split(" @");
    let mut result = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        let end = part.find(|it: char| !it.is_alphanumeric() && it != '-' && it != '_');
        let (mark, rest) = part.split_at(end.unwrap_or(part.len()));
        result += &format!(" {}{rest}", program.at(mark));
    }
    result
}

/// Polls until `check` gives something.
#[track_caller]
pub fn eventually<T>(what: &str, mut check: impl FnMut() -> Option<T>) -> T {
    let started = Instant::now();
    loop {
        match check() {
            Some(found) => return found,
            None => assert!(started.elapsed() < DEADLINE, "gave up waiting for {what}"),
        }
        std::thread::sleep(Duration::from_millis(10));
    }
}

/// Sends a signal, by its name, to a process that the test has started, or to its group as `-PID`.
#[track_caller]
pub fn send(signal: &str, pid: impl Display) {
    testkit::run(Command::new("sh").args(["-c", &format!("kill -{signal} {pid}")])).success();
}

/// Whether a process has ended, even if nobody has collected it.
pub fn has_ended(pid: u32) -> bool {
    let status = std::fs::read_to_string(format!("/proc/{pid}/status"));
    !status.is_ok_and(|status| !status.contains("State:\tZ"))
}

/// A process that a test talks to through pipes. It is killed when it is dropped.
pub struct Talk {
    child: Child,
    output: Receiver<Vec<u8>>,
    unread: String,
}

impl Talk {
    pub fn start(command: &mut Command) -> Self {
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let mut stdout = child.stdout.take().unwrap();
        let (sender, output) = mpsc::channel();
        std::thread::spawn(move || {
            let mut buffer = [0; 4096];
            while let Ok(count @ 1..) = stdout.read(&mut buffer) {
                let _ = sender.send(buffer[..count].to_vec());
            }
        });
        Self { child, output, unread: String::new() }
    }

    /// The debugger at its first prompt.
    #[track_caller]
    pub fn debugger(arguments: &[impl AsRef<OsStr>]) -> Self {
        let mut talk = Self::start(merged(WAVEBREAK).args(["-nx", "-q"]).args(arguments));
        talk.answer();
        talk
    }

    pub fn pid(&self) -> u32 {
        self.child.id()
    }

    pub fn say(&mut self, line: &str) {
        self.write(&format!("{line}\n"));
    }

    pub fn write(&mut self, text: &str) {
        self.child.stdin.as_ref().unwrap().write_all(text.as_bytes()).unwrap();
    }

    /// More output, unless the wait that `started` then is a hang: output may also never end.
    fn receive(&self, started: Instant) -> Result<Vec<u8>, RecvTimeoutError> {
        let left = DEADLINE.checked_sub(started.elapsed()).ok_or(RecvTimeoutError::Timeout)?;
        self.output.recv_timeout(left)
    }

    /// What comes before the next `end`.
    #[track_caller]
    pub fn read_until(&mut self, end: &str) -> Transcript {
        let started = Instant::now();
        loop {
            if let Some((text, rest)) = self.unread.clone().split_once(end) {
                self.unread = rest.into();
                return Transcript { text: text.into(), status: 0 };
            }
            match self.receive(started) {
                Ok(bytes) => self.unread += &String::from_utf8_lossy(&bytes),
                Err(cause) => panic!("no `{end}` ({cause}) after:\n{}", self.unread),
            }
        }
    }

    /// What comes before the debugger's next prompt.
    #[track_caller]
    pub fn answer(&mut self) -> Transcript {
        self.read_until(PROMPT)
    }

    #[track_caller]
    pub fn ask(&mut self, command: &str) -> Transcript {
        self.say(command);
        self.answer()
    }

    /// Ends its input, and reads the rest of its output. That ends once every process has ended
    /// that shares it.
    #[track_caller]
    pub fn finish(&mut self) -> Transcript {
        let started = Instant::now();
        self.child.stdin = None;
        loop {
            match self.receive(started) {
                Ok(bytes) => self.unread += &String::from_utf8_lossy(&bytes),
                Err(RecvTimeoutError::Timeout) => panic!("no end after:\n{}", self.unread),
                Err(RecvTimeoutError::Disconnected) => {
                    return Transcript {
                        text: std::mem::take(&mut self.unread),
                        status: self.wait(),
                    };
                }
            }
        }
    }

    /// Its exit status as a shell gives it.
    #[track_caller]
    pub fn wait(&mut self) -> i32 {
        use std::os::unix::process::ExitStatusExt;
        let status = eventually("the process to end", || self.child.try_wait().unwrap());
        status.code().or(status.signal().map(|signal| 128 + signal)).unwrap()
    }
}

impl Drop for Talk {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
