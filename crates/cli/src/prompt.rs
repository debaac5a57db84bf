//! Reads lines from the user, with history and completion on a terminal.

use std::io::{self, BufRead, IsTerminal, Read};
use std::os::fd::AsFd;
use std::path::PathBuf;
use std::sync::Arc;

use rustix::event::{PollFd, PollFlags};
use rustyline::completion::Completer;
use rustyline::error::ReadlineError;
use rustyline::history::FileHistory;
use rustyline::{CompletionType, Config};
use symbols::{Module, Scope};

use crate::error::{Error, Result, error};
use crate::{Console, Exit, command};

const HISTORY_SIZE: usize = 1000;

type Editor = rustyline::Editor<Completions, FileHistory>;

#[derive(Default)]
pub(crate) struct Prompt {
    /// Made at the first read from a terminal.
    editor: Option<Editor>,
}

impl Prompt {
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
    match input.take(crate::script::MAX_SIZE).read_until(b'\n', &mut bytes)? as u64 {
        0 => Err(ReadlineError::Eof),
        crate::script::MAX_SIZE => Err(io::Error::other("a line is too long").into()),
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
        let mut editor = self.prompt.editor.take();
        if self.prompt.is_terminal() {
            let modules = self.engine.selected_inferior().all_modules();
            let scopes =
                self.engine.selected_frame().map(|it| it.frame.scopes()).unwrap_or_default();
            editor = editor.or_else(|| new_editor().ok());
            if let Some(editor) = &mut editor {
                editor.set_helper(Some(Completions { modules, scopes }));
            }
        }
        if editor.is_none() {
            self.output.print_verbatim(prompt);
        }
        let prompt = prompt.to_owned();
        let (mut editor, line) = self.wait_for(move || {
            let line =
                editor.as_mut().map_or_else(read_plain_line, |editor| editor.readline(&prompt));
            (editor, line)
        })?;
        if let (Some(editor), Ok(line), true) = (&mut editor, &line, is_remembered) {
            let _ = editor.add_history_entry(line);
            let _ = history_file().map(|path| editor.append_history(&path));
        }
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

    /// Runs `read` on another thread, so that a signal to end is acted on while it blocks.
    fn wait_for<T: Send + 'static>(
        &mut self,
        read: impl FnOnce() -> T + Send + 'static,
    ) -> Result<T> {
        let (finished, finishing) = io::pipe().map_err(|_| Error::Exit(Exit(1)))?;
        let reader = std::thread::spawn(move || {
            let _closed_at_the_end = finishing;
            read()
        });
        loop {
            let sources = [finished.as_fd(), self.engine.own_signals().as_fd()];
            let mut sources = sources.map(|source| PollFd::from_borrowed_fd(source, PollFlags::IN));
            let _ = rustix::event::poll(&mut sources, None);
            if !sources[0].revents().is_empty() {
                return reader.join().map_err(|_| error!("The line editor has failed."));
            }
            match self.check_interrupt() {
                Err(Error::Interrupted) => self.output.complain("Quit"),
                other => other?,
            }
        }
    }
}

/// Completes the words of commands, and after them the program's names.
struct Completions {
    modules: Vec<Arc<Module>>,
    scopes: Vec<Scope>,
}

impl Completions {
    fn names(&self, prefix: &str) -> Vec<String> {
        let members = self.scopes.iter().flat_map(Scope::members);
        let locals = members.filter_map(|die| die.name().map(String::from));
        let files = self.modules.iter().take(1).flat_map(|module| module.source_files());
        let files = files.filter_map(|file| Some(file.path.file_name()?.to_str()?.to_owned()));
        let globals = self.modules.iter().flat_map(|module| module.complete(prefix));
        locals.chain(files).filter(|name| name.starts_with(prefix)).chain(globals).collect()
    }
}

impl Completer for Completions {
    type Candidate = String;

    fn complete(
        &self,
        line: &str,
        cursor: usize,
        _: &rustyline::Context,
    ) -> rustyline::Result<(usize, Vec<String>)> {
        let line = &line[..cursor];
        let before = line.trim_end_matches(|it: char| !it.is_whitespace());
        let (path, takes_files) = match command::find(before) {
            Ok((command, "")) => (Some(command.words().collect()), command.usage.contains("FILE")),
            Ok((command, _)) => (None, command.usage.contains("FILE")),
            Err(_) => (Some(before.split_whitespace().collect::<Vec<_>>()), false),
        };
        let subcommands =
            path.iter().flat_map(|path| command::words_after(path).map(|(word, _)| word));
        let mut found: Vec<String> = subcommands
            .filter(|it| it.starts_with(&line[before.len()..]))
            .map(|it| format!("{it} "))
            .collect();
        let mut start = before.len();
        if found.is_empty() && takes_files {
            let (start, files) =
                rustyline::completion::FilenameCompleter::new().complete_path(line, cursor)?;
            return Ok((start, files.into_iter().map(|file| file.replacement).collect()));
        }
        if found.is_empty() && !before.trim().is_empty() {
            start =
                line.trim_end_matches(|it: char| it.is_alphanumeric() || "_:.".contains(it)).len();
            let prefix = Some(&line[start..]).filter(|prefix| !prefix.is_empty());
            found.extend(prefix.into_iter().flat_map(|prefix| self.names(prefix)));
        }
        found.sort();
        found.dedup();
        Ok((start, found.iter().map(|name| report::harmless(name).into()).collect()))
    }
}

impl rustyline::hint::Hinter for Completions {
    type Hint = String;
}

impl rustyline::highlight::Highlighter for Completions {}
impl rustyline::validate::Validator for Completions {}
impl rustyline::Helper for Completions {}
