//! Runs lines: one command, a file, a block, a user's command, a breakpoint's commands.

use std::fs::File;
use std::io::Read;
use std::os::fd::AsFd;
use std::path::Path;

use rustix::event::{PollFd, PollFlags};

use crate::Console;
use crate::command::{self, Repeat, first_word};
use crate::error::{Error, Result, bail, error, in_file};

/// How deep files, blocks and user commands may nest.
const MAX_DEPTH: usize = 200;
/// The bytes and the lines of all the files, blocks and user commands that are under way.
const MAX_SIZE: usize = 16 << 20;
const MAX_LINES: usize = 1_000_000;

/// How much text some commands are.
#[derive(Clone, Copy, Default)]
struct Size {
    bytes: usize,
    lines: usize,
}

impl Size {
    fn of(lines: &[String]) -> Self {
        Self { bytes: lines.iter().map(String::len).sum(), lines: lines.len() }
    }

    /// Fails past the limit.
    fn plus(self, more: Self) -> Result<Self> {
        let sum = Self { bytes: self.bytes + more.bytes, lines: self.lines + more.lines };
        if sum.bytes > MAX_SIZE || sum.lines > MAX_LINES { Err(too_large()) } else { Ok(sum) }
    }
}

fn too_large() -> Error {
    error!(
        "The commands under way come to more than {} MiB or {MAX_LINES} lines -- command aborted.",
        MAX_SIZE >> 20
    )
}

fn too_deep() -> Error {
    error!("Commands are nested more than {MAX_DEPTH} deep -- command aborted.")
}

/// A list of commands that is being run.
pub(crate) struct Script {
    lines: std::vec::IntoIter<String>,
    lines_read: usize,
    origin: Origin,
    /// With that of the scripts around it.
    size: Size,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Origin {
    CommandLine,
    Breakpoint,
    Other,
}

impl Script {
    fn new(lines: Vec<String>, origin: Origin) -> Self {
        Self { size: Size::of(&lines), lines: lines.into_iter(), lines_read: 0, origin }
    }

    pub fn typed(lines: Vec<String>) -> Self {
        Self::new(lines, Origin::CommandLine)
    }

    pub fn is_typed(&self) -> bool {
        self.origin == Origin::CommandLine
    }
}

/// A command that the user has defined.
#[derive(Clone, Default)]
pub(crate) struct UserCommand {
    pub body: Vec<String>,
    pub help: Vec<String>,
}

/// How a line changes the depth of blocks.
pub(crate) fn nesting(line: &str) -> isize {
    const OPENERS: [&str; 5] = ["if", "while", "commands", "define", "document"];
    match line.trim() {
        "end" => -1,
        line => {
            command::find(line).is_ok_and(|(it, _)| OPENERS.contains(&it.name().as_str())).into()
        }
    }
}

impl Console {
    /// Runs one line, and then the commands of any breakpoints that it has stopped at.
    pub(crate) fn execute(&mut self, line: &str) -> Result {
        self.check_interrupt()?;
        let result = self.dispatch(line.trim());
        self.engine.warn_of_omissions();
        if let Some(stop) = self.engine.take_stop_in_call() {
            self.show_stop(&stop, None)?;
            self.due_commands = None;
        }
        result?;
        // A list that resumes the program ends there, and the next one starts from here.
        if self.scripts.iter().all(|script| script.origin != Origin::Breakpoint) {
            while let Some(commands) = self.due_commands.take() {
                self.run_script(Script::new(commands, Origin::Breakpoint))
                    .map_err(|(_, error)| error)?;
            }
        }
        Ok(())
    }

    fn dispatch(&mut self, line: &str) -> Result {
        if line.is_empty() || line.starts_with('#') {
            return Ok(());
        }
        if self.preferences.traces_commands {
            crate::output::say!(self, "+{line}");
        }
        let is_at_prompt = self.scripts.is_empty();
        let (word, rest) = first_word(line);
        if let Some(user) = self.user_commands.get(word) {
            let body = substitute(&user.body, &crate::parse::words(rest))?;
            let result = self.run_block(body);
            if is_at_prompt {
                self.repeatable = line.into();
            }
            return result;
        }
        let shell = [('!', "shell"), ('|', "pipe")]
            .iter()
            .find_map(|(sign, name)| Some(format!("{name} {}", line.strip_prefix(*sign)?)));
        let found = command::find(shell.as_deref().unwrap_or(line));
        let repeatable = match &found {
            Ok((command, _)) if command.repeat == Repeat::Whole => line.into(),
            Ok((command, _)) if command.repeat == Repeat::Bare => command.name(),
            _ => String::new(),
        };
        let result = found.and_then(|(command, arguments)| match command.name() {
            name if (self.allows)(&name, arguments) => (command.run)(self, arguments),
            name => bail!("\"{name}\" is not allowed in this session."),
        });
        if is_at_prompt {
            self.repeatable = repeatable;
        }
        result
    }

    /// Runs lines until one fails.
    pub(crate) fn run_block(&mut self, lines: Vec<String>) -> Result {
        self.run_script(Script::new(lines, Origin::Other)).map_err(|(_, error)| error)
    }

    /// Runs a file of commands until one fails.
    pub(crate) fn source(&mut self, path: &Path) -> Result {
        let (bytes, name) = (self.read_file(path)?, path.display());
        if bytes.contains(&0) {
            bail!("{name}: is not a UTF-8 text file. If it holds commands, save it as UTF-8.");
        }
        let text = String::from_utf8_lossy(&bytes);
        let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n");
        let lines = Vec::from_iter(
            text.split_terminator(['\n', '\r']).take(MAX_LINES + 1).map(String::from),
        );
        if lines.len() > MAX_LINES {
            bail!("{name}: a file of commands may have at most {MAX_LINES} lines.");
        }
        let script = Script::new(lines, Origin::Other);
        self.run_script(script).map_err(|(line, error)| match error {
            Error::Exit(_) | Error::Interrupted => error,
            // A file that sources itself would otherwise be named once for each level.
            _ if error.to_string().contains("Error in sourced command file") => error,
            _ => error!("{name}:{line}: Error in sourced command file:\n{error}"),
        })
    }

    /// It may be a pipe whose writer is silent, so signals are heard meanwhile.
    fn read_file(&mut self, path: &Path) -> Result<Vec<u8>> {
        let mut file =
            engine::open_named(path, File::options().read(true)).map_err(in_file(path))?;
        let (mut bytes, mut chunk) = (Vec::new(), vec![0; 1 << 16]);
        while bytes.len() <= MAX_SIZE {
            self.check_interrupt()?;
            let sources = [file.as_fd(), self.engine.own_signals().as_fd()];
            let mut sources = sources.map(|source| PollFd::from_borrowed_fd(source, PollFlags::IN));
            let _ = rustix::event::poll(&mut sources, None);
            if !sources[0].revents().is_empty() {
                match file.read(&mut chunk).map_err(in_file(path))? {
                    0 => return Ok(bytes),
                    count => bytes.extend_from_slice(&chunk[..count]),
                }
            }
        }
        bail!("{}: a file of commands may have at most {} MiB.", path.display(), MAX_SIZE >> 20)
    }

    /// An error comes with the number of its line.
    fn run_script(&mut self, mut script: Script) -> std::result::Result<(), (usize, Error)> {
        if self.scripts.len() >= MAX_DEPTH {
            return Err((0, too_deep()));
        }
        let around = self.scripts.last().map(|outer| outer.size).unwrap_or_default();
        script.size = script.size.plus(around).map_err(|error| (0, error))?;
        let ends_at_stop = (script.origin == Origin::Breakpoint).then_some(self.stops);
        self.scripts.push(script);
        let mut result = Ok(());
        while result.is_ok() && ends_at_stop.is_none_or(|stops| stops == self.stops) {
            let Some(line) = self.next_script_line() else { break };
            result = self.execute(&line);
        }
        let line = self.scripts.pop().map_or(0, |script| script.lines_read);
        result.map_err(|error| (line, error))
    }

    /// The next line of the innermost script, joined with those that backslashes continue it on.
    pub(crate) fn next_script_line(&mut self) -> Option<String> {
        let script = self.scripts.last_mut()?;
        let mut line = script.lines.next()?;
        script.lines_read += 1;
        while script.origin != Origin::CommandLine
            && line.ends_with('\\')
            && !line.ends_with("\\\\")
        {
            let Some(more) = script.lines.next() else { break };
            script.lines_read += 1;
            line.pop();
            line.push_str(&more);
        }
        Some(line)
    }

    /// The lines up to the `end` of the block that the running command opens.
    pub(crate) fn read_block(&mut self, invitation: &str) -> Result<Vec<String>> {
        if self.scripts.is_empty() && !invitation.is_empty() {
            crate::output::say!(self, "{invitation}\nEnd with a line saying just \"end\".");
        }
        let mut lines = Vec::new();
        let (mut depth, mut size) = (0, Ok(Size::default()));
        loop {
            let line = match self.scripts.is_empty() {
                true => {
                    self.read_line(&format!("{:1$}>", "", MAX_DEPTH.min(depth as usize)), true)?
                }
                false => self.next_script_line(),
            };
            // As in gdb, the end of the input ends every block.
            let Some(line) = line else { return size.map(|_| lines) };
            let (line, step) = (line.trim(), nesting(&line));
            let indent = depth + step.min(0) - isize::from(line == "else");
            depth += step;
            if depth < 0 {
                return size.map(|_| lines);
            }
            // A block that is refused is still read to its end, so that its lines do not run.
            if depth >= MAX_DEPTH as isize {
                size = size.and_then(|_| Err(too_deep()));
            }
            if size.is_ok() && !line.is_empty() && !line.starts_with('#') {
                let line = "  ".repeat(indent.max(0) as usize) + line;
                size = size?.plus(Size { bytes: line.len(), lines: 1 });
                lines.push(line);
            }
        }
    }
}

/// Replaces `$argc` and `$arg0`, `$arg1` and so on.
fn substitute(body: &[String], arguments: &[&str]) -> Result<Vec<String>> {
    let replace = |part: &str| {
        let (digits, rest) =
            part.split_at(part.find(|it: char| !it.is_ascii_digit()).unwrap_or(part.len()));
        match (
            part.strip_prefix('c'),
            digits.parse().ok().and_then(|index: usize| arguments.get(index)),
        ) {
            (Some(rest), _) => format!("{}{rest}", arguments.len()),
            (_, Some(argument)) => format!("{argument}{rest}"),
            _ => format!("$arg{part}"),
        }
    };
    // A command that passes `$arg0$arg0` to itself doubles the text at each level.
    let mut room = MAX_SIZE;
    let line = |line: &String| {
        let mut parts = line.split("$arg");
        let parts = parts.next().map(String::from).into_iter().chain(parts.map(replace));
        let counted = |part: String| {
            room = room.checked_sub(part.len()).ok_or_else(too_large)?;
            Ok(part)
        };
        parts.map(counted).collect::<Result<String>>()
    };
    body.iter().map(line).collect()
}
