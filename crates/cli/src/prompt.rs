//! Reads lines from the user, with history and completion on a terminal.

use std::collections::VecDeque;
use std::io::{self, BufRead, IsTerminal, Read, Write};
use std::os::fd::AsFd;
use std::path::PathBuf;
use std::sync::mpsc;

use nix::sys::signal::{SigSet, Signal};
use rustix::event::{PollFd, PollFlags};
use rustyline::completion::Completer;
use rustyline::error::ReadlineError;
use rustyline::history::FileHistory;
use rustyline::{CompletionType, Config};

use crate::error::{Error, Result, error};
use crate::{Console, Exit};

const HISTORY_SIZE: usize = 1000;
/// Of piped input, which is read a byte at a time.
const MAX_LINE: usize = 1 << 20;

type Editor = rustyline::Editor<Completions, FileHistory>;

pub(crate) struct Prompt {
    /// Made at the first read from a terminal.
    editor: Option<Editor>,
    /// What is left of a paste, which the editor gives as one text.
    pasted: VecDeque<String>,
    /// Work for the thread that reads.
    reader: mpsc::Sender<Box<dyn FnOnce() + Send>>,
}

impl Prompt {
    /// At Ctrl-Z the editor signals the process, and takes the terminal again as soon as that call
    /// returns. Only the thread that takes the signal is stopped by then, so it must be the
    /// editor's: this thread, and those that it starts later, leave SIGTSTP to that one.
    pub fn new() -> Self {
        let (reader, work) = mpsc::channel::<Box<dyn FnOnce() + Send>>();
        // A batch needs no such thread, and the first read fails if there is none.
        let _ = std::thread::Builder::new().spawn(move || work.into_iter().for_each(|read| read()));
        // This fails only for a signal that does not exist.
        let _ = SigSet::from(Signal::SIGTSTP).thread_block();
        Self { editor: None, pasted: VecDeque::new(), reader }
    }

    /// Drops the pasted lines that have not run yet.
    pub fn abandon_paste(&mut self) {
        self.pasted.clear();
    }

    pub fn is_terminal(&self) -> bool {
        io::stdin().is_terminal()
    }
}

fn history_file() -> Option<PathBuf> {
    Some(crate::console::user_directory("XDG_STATE_HOME", ".local/state")?.join("history"))
}

/// The history is a convenience, so a file that cannot be read or written is no error.
fn new_editor() -> rustyline::Result<Editor> {
    let config =
        Config::builder().max_history_size(HISTORY_SIZE)?.completion_type(CompletionType::List);
    let mut editor = Editor::with_config(config.build())?;
    if let Some(path) = history_file() {
        let _ = path.parent().map(std::fs::create_dir_all);
        let _ = editor.load_history(&path);
    }
    Ok(editor)
}

fn read_plain_line() -> rustyline::Result<String> {
    // The program shares the input, so nothing past the line may be taken from it.
    let input = io::BufReader::with_capacity(
        1,
        std::fs::File::from(io::stdin().as_fd().try_clone_to_owned()?),
    );
    let mut bytes = Vec::new();
    match input.take(MAX_LINE as u64).read_until(b'\n', &mut bytes)? {
        0 => Err(ReadlineError::Eof),
        MAX_LINE => Err(io::Error::other("a line is longer than 1 MiB").into()),
        _ => Ok(String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}').trim_end().into()),
    }
}

impl Console {
    /// The next line from the user, or `None` at the end of the input.
    pub(crate) fn read_line(
        &mut self,
        prompt: &str,
        is_remembered: bool,
    ) -> Result<Option<String>> {
        if self.prompt.pasted.is_empty() {
            let Some(text) = self.read_text(prompt)? else { return Ok(None) };
            // An empty line would repeat the command before it.
            let lines = text.lines().filter(|line| !line.trim().is_empty());
            self.prompt.pasted = lines.map(String::from).collect();
        }
        let line = self.prompt.pasted.pop_front().unwrap_or_default();
        if let (Some(editor), true) = (&mut self.prompt.editor, is_remembered) {
            let _ = editor.add_history_entry(&line);
            let _ = history_file().map(|path| editor.append_history(&path));
        }
        Ok(Some(line))
    }

    /// What the user enters at one prompt: a line, or several that were pasted.
    fn read_text(&mut self, prompt: &str) -> Result<Option<String>> {
        let mut editor = self.prompt.editor.take();
        if self.prompt.is_terminal() {
            editor = editor.or_else(|| new_editor().ok());
        }
        if editor.is_none() {
            self.output.print_verbatim(prompt);
        }
        let prompt = prompt.to_owned();
        let (editor, line) = self.wait_for(move |completions| {
            let Some(mut editor) = editor else { return (None, read_plain_line()) };
            editor.set_helper(Some(completions));
            let line = editor.readline(&prompt);
            editor.set_helper(None);
            (Some(editor), line)
        })?;
        self.prompt.editor = editor;
        match line {
            Ok(line) => Ok(Some(line)),
            Err(ReadlineError::Eof) => Ok(None),
            Err(ReadlineError::Interrupted) => Err(Error::Interrupted),
            Err(cause) => {
                self.output.complain(&format!("Cannot read commands: {cause}."));
                Err(Error::Exit(Exit(1)))
            }
        }
    }

    /// Fails for a signal to end. Ctrl-C has nothing to interrupt here.
    fn heed_signals(&mut self) -> Result {
        loop {
            match self.check_interrupt() {
                Err(Error::Interrupted) => self.output.complain("Quit"),
                other => return other,
            }
        }
    }

    /// Runs `read` on another thread, so that a signal to end is acted on while it blocks. The
    /// engine stays on this one, which answers that thread's requests for completions.
    fn wait_for<T: Send + 'static>(
        &mut self,
        read: impl FnOnce(Completions) -> T + Send + 'static,
    ) -> Result<T> {
        // An editor that started after the end had begun would leave the terminal raw.
        self.heed_signals()?;
        let (mut bell, ringer) = io::pipe().map_err(|_| Error::Exit(Exit(1)))?;
        let ((asker, questions), (answerer, answers)) = (mpsc::channel(), mpsc::channel());
        let (finisher, result) = mpsc::channel();
        let work = move || drop(finisher.send(read(Completions { ringer, asker, answers })));
        if self.prompt.reader.send(Box::new(work)).is_err() {
            self.output.complain("There is no thread to read commands with; see `ulimit -u`.");
            return Err(Error::Exit(Exit(1)));
        }
        loop {
            // This comes first, since the engine may have read a signal during a completion.
            self.heed_signals()?;
            let sources = [bell.as_fd(), self.engine.own_signals().as_fd()];
            let mut sources = sources.map(|source| PollFd::from_borrowed_fd(source, PollFlags::IN));
            let _ = rustix::event::poll(&mut sources, None);
            if !sources[0].revents().is_empty() {
                let Some(line) = bell.read(&mut [0]).ok().and_then(|_| questions.recv().ok())
                else {
                    return result.recv().map_err(|_| error!("The line editor has failed."));
                };
                let _ = answerer.send(self.complete(&line));
            }
        }
    }
}

/// The reading thread's way to the console. Dropping it says that the line is read.
struct Completions {
    ringer: io::PipeWriter,
    asker: mpsc::Sender<String>,
    answers: mpsc::Receiver<(usize, Vec<String>)>,
}

impl Completer for Completions {
    type Candidate = String;

    fn complete(
        &self,
        line: &str,
        cursor: usize,
        _: &rustyline::Context,
    ) -> rustyline::Result<(usize, Vec<String>)> {
        let _ = self.asker.send(line[..cursor].into());
        (&self.ringer).write_all(&[0])?;
        Ok(self.answers.recv().unwrap_or_default())
    }
}

impl rustyline::hint::Hinter for Completions {
    type Hint = String;
}

impl rustyline::highlight::Highlighter for Completions {}
impl rustyline::validate::Validator for Completions {}
impl rustyline::Helper for Completions {}
