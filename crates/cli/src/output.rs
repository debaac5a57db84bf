//! Where text goes: the terminal, a log file, or the command that is collecting it.

use std::cell::{Cell, RefCell};
use std::fs::File;
use std::io::{self, Write};
use std::sync::LazyLock;

static STDOUT_WANTS_COLOUR: LazyLock<bool> = LazyLock::new(|| report::wants_colour(&io::stdout()));

/// How much of one command's output is collected.
const MAX_CAPTURED: usize = 64 << 20;

/// A failed write to the terminal is not reported, since there is nobody to tell.
#[derive(Default)]
pub(crate) struct Output {
    pub log: RefCell<Option<File>>,
    /// Whether text goes only to the log, while there is one.
    pub redirects: Cell<bool>,
    pub hides_thread_events: Cell<bool>,
    pub hides_inferior_events: Cell<bool>,
    /// Whether the user has turned colour off.
    pub is_plain: Cell<bool>,
    /// Whether the reader of the output has gone, as `head` does.
    pub is_closed: Cell<bool>,
    captures: RefCell<Vec<String>>,
    /// What takes the terminal's place.
    pub sink: RefCell<Option<Sink>>,
}

type Sink = Box<dyn Fn(&str)>;

impl Output {
    /// Prints text that may come from the program or its files.
    pub fn print(&self, text: &str) {
        self.print_verbatim(&report::harmless(text));
    }

    /// Prints text whose control characters the user has asked for.
    pub fn print_verbatim(&self, text: &str) {
        match self.captures.borrow_mut().last_mut() {
            Some(captured) => captured.push_str(text),
            None => self.write(&mut io::stdout(), *STDOUT_WANTS_COLOUR, text),
        }
    }

    /// Prints an error or a warning, and ends its line.
    pub fn complain(&self, text: &str) {
        self.write(
            &mut io::stderr(),
            report::wants_colour(&io::stderr()),
            &format!("{}\n", report::harmless(text)),
        );
    }

    /// Collects what is printed from now until the matching [`Self::end_capture`].
    pub fn begin_capture(&self) {
        self.captures.borrow_mut().push(String::new());
    }

    /// Ends a command that has printed more than is worth holding in memory.
    pub fn check_room(&self) -> crate::error::Result {
        if self.captures.borrow().iter().map(String::len).sum::<usize>() > MAX_CAPTURED {
            crate::error::bail!(
                "More than {} MiB of output cannot be collected. Run the command by itself, with \
                 \"set logging\".",
                MAX_CAPTURED >> 20
            );
        }
        Ok(())
    }

    pub fn end_capture(&self) -> String {
        self.captures.borrow_mut().pop().unwrap_or_default()
    }

    /// It flushes, because the program writes to the same place.
    fn write(&self, stream: &mut dyn Write, wants_colour: bool, text: &str) {
        let logged = self.log.borrow_mut().as_mut().map(|log| log.write_all(text.as_bytes()));
        match logged {
            Some(Ok(())) if self.redirects.get() => return,
            Some(Err(cause)) => {
                self.log.take();
                self.complain(&format!(
                    "warning: Logging has stopped: {}.",
                    engine::describe(&cause)
                ));
            }
            _ => {}
        }
        if let Some(sink) = self.sink.borrow().as_ref() {
            return sink(text);
        }
        let coloured = (wants_colour && !self.is_plain.get()).then(|| report::coloured(text));
        let text = coloured.as_deref().unwrap_or(text);
        let written = stream.write_all(text.as_bytes()).and_then(|()| stream.flush());
        if written.is_err_and(|cause| cause.kind() == io::ErrorKind::BrokenPipe) {
            self.is_closed.set(true);
        }
    }
}

/// Prints a line on a console.
macro_rules! say {
    ($console:expr, $($text:tt)*) => {{
        let line = format!($($text)*) + "\n";
        $console.output.print(&line)
    }};
}

pub(crate) use say;
