//! A frame's line in a backtrace, and its line of source.

use engine::StackFrame;
use eval::{Language, Options, Style};
use symbols::{FrameKind, SourceLine, ThreadView};

use crate::Console;
use crate::output::say;

impl Console {
    /// The print settings for values of `frame`.
    pub fn options_in(&self, frame: &StackFrame, style: Style) -> Options {
        let own = frame.frame.language().map(Language::from).unwrap_or_default();
        Options {
            language: self.preferences.language.unwrap_or(own),
            style,
            ..self.preferences.print
        }
    }

    /// `a=1, b=2`.
    pub(crate) fn arguments_text(&mut self, frame: &StackFrame) -> String {
        let style = self.preferences.frame_arguments;
        let options =
            Options { pretty: false, ..self.options_in(frame, style.unwrap_or_default()) };
        let context = self.engine.context_of(frame);
        let arguments =
            eval::frame_arguments(&context).into_iter().map(|(name, value)| match style {
                Some(_) => format!("{name}={}", eval::format_variable(&value, &context, &options)),
                None => format!("{name}=..."),
            });
        arguments.collect::<Vec<_>>().join(", ")
    }

    /// `0x0000555555555171 in f (x=3) at t.c:5`.
    pub(crate) fn frame_text(&mut self, shown: &StackFrame) -> String {
        let frame = &shown.frame;
        if shown.is_debugger_call {
            return "<function called from wavebreak>".into();
        }
        if frame.kind() == FrameKind::SignalTrampoline {
            return "<signal handler called>".into();
        }
        let address =
            if shown.is_mid_line() { format!("{:#018x} in ", frame.pc()) } else { String::new() };
        let name = frame.name().unwrap_or_else(|| "??".into());
        let mut is_library =
            |module| self.engine.context_of(shown).modules().first() != Some(module);
        let on_host = frame.module().filter(|it| it.module.gpu_name().is_none());
        let place = match (shown.source(), on_host) {
            (Some(source), _) => format!(" at {source}"),
            (None, Some(loaded)) if is_library(loaded) && loaded.module.path().is_absolute() => {
                format!(" from {}", loaded.module.path().display())
            }
            (None, _) => String::new(),
        };
        format!("{address}{name} ({}){place}", self.arguments_text(shown))
    }

    /// The same after its number.
    pub(crate) fn numbered_frame_text(&mut self, frame: &StackFrame) -> String {
        format!("#{:<2} {}", frame.level, self.frame_text(frame))
    }

    /// Prints a frame with its number, and its source line.
    pub(crate) fn show_frame(&mut self, frame: &StackFrame) {
        say!(self, "{}", self.numbered_frame_text(frame));
        self.show_source_of(frame, "");
    }

    /// Prints a frame's source line after `prefix`, and makes it the place that `list` starts from.
    pub(crate) fn show_source_of(&mut self, frame: &StackFrame, prefix: &str) {
        let is_code = !frame.is_debugger_call && frame.frame.kind() != FrameKind::SignalTrampoline;
        if let Some(source) = frame.source().filter(|_| is_code) {
            self.warn_of_newer_source(frame, &source);
            say!(self, "{prefix}{}", self.source_line_text(&source));
            self.listing.centre_on(source);
        }
    }

    pub(crate) fn source_line_text(&mut self, SourceLine { file, line }: &SourceLine) -> String {
        match self.engine.sources.text(file) {
            Ok(text) => match text.line(*line) {
                Some(source) => format!("{line}\t{source}"),
                None => format!(
                    "Line number {line} out of range; {} has {} lines.",
                    file.name,
                    text.line_count()
                ),
            },
            Err(cause) if self.listing.note_missing(file) => format!("{line}\t{cause}"),
            Err(_) => format!("{line}\tin {}", file.name),
        }
    }

    fn warn_of_newer_source(&mut self, frame: &StackFrame, source: &SourceLine) {
        let built =
            frame.frame.module().and_then(|it| it.module.path().metadata().ok()?.modified().ok());
        let edited = self.engine.sources.text(&source.file).ok().and_then(|text| text.modified);
        if built.zip(edited).is_some_and(|(built, edited)| edited > built)
            && self.listing.note_outdated(&source.file)
        {
            self.warn("Source file is more recent than executable.");
        }
    }
}
