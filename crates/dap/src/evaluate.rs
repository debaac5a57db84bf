//! Watches, hovers and the debug console.

use engine::{Pid, ThreadId};
use eval::{Expression, Options, Part, Style};
use serde::Deserialize;
use serde_json::json;

use crate::handles::FrameAt;
use crate::protocol::{Result, ValueFormat, bail};
use crate::session::{Phase, Session};
use crate::stops::Stopped;
use crate::variables::{View, as_result};

const MAX_COMPLETIONS: usize = 500;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Evaluate {
    expression: String,
    frame_id: Option<i64>,
    context: Option<String>,
    format: Option<ValueFormat>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct SetExpression {
    expression: String,
    value: String,
    frame_id: Option<i64>,
    format: Option<ValueFormat>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Completions {
    frame_id: Option<i64>,
    text: String,
    column: usize,
    line: Option<usize>,
}

/// How an expression is taken.
#[derive(Default)]
struct Reading {
    is_read_only: bool,
    /// The editor has named no frame. That in focus serves only if the global scope does not.
    is_global: bool,
}

impl Session {
    pub fn evaluate(&mut self, wanted: Evaluate) -> Result {
        let (frame, text) = (self.frame_or_focus(wanted.frame_id)?, wanted.expression.trim());
        let (view, is_hex) = (View { frame, lane: None }, wanted.format.unwrap_or_default().hex);
        let context = wanted.context.as_deref();
        if context == Some("repl") {
            return self.console_input(frame, text, is_hex);
        }
        let is_read_only = matches!(context, Some("clipboard" | "hover"));
        let part = self.part_named(
            view,
            text,
            Reading { is_read_only, is_global: wanted.frame_id.is_none() },
        )?;
        match context {
            Some("clipboard") => self.whole_text(view, &part.value?, is_hex),
            _ => self.show(view, part, is_hex).map(as_result),
        }
    }

    pub fn set_expression(&mut self, change: SetExpression) -> Result {
        let view = View { frame: self.frame_or_focus(change.frame_id)?, lane: None };
        let reading = Reading { is_read_only: false, is_global: change.frame_id.is_none() };
        let part = self.part_named(view, &change.expression, reading)?;
        self.assign(view, part, &change.value, change.format)
    }

    /// It fails for a value that cannot be read. Otherwise its parts are read when they are shown.
    fn part_named(&mut self, view: View, text: &str, reading: Reading) -> Result<Part> {
        self.in_view(view, |engine, options| {
            let is_global = reading.is_global
                && Expression::parse(text, options.language, &engine.global_context()).is_ok();
            let context = if is_global { engine.global_context() } else { engine.context() };
            let context = if reading.is_read_only { context.read_only() } else { context };
            let value = Expression::parse(text, options.language, &context)?.evaluate(&context)?;
            let glimpse = Options { style: Style::Summary, ..options };
            eval::format_value(&value, &context, &glimpse)?;
            Ok(Part::new(text.into(), Ok(value), Some(text.into())))
        })
    }

    fn whole_text(&mut self, view: View, value: &eval::Value, is_hex: bool) -> Result {
        self.in_view(view, |engine, options| {
            let format = is_hex.then_some(eval::Format::Hex);
            let options =
                Options { style: Style::Nested, elements: None, repeats: None, format, ..options };
            let text = eval::format_value(value, &engine.context(), &options)?;
            Ok(json!({"result": text, "variablesReference": 0}))
        })
    }

    /// The protocol cannot move the editor to a frame. So the one that `up` or `frame` has chosen
    /// holds for the console until the user picks another.
    fn console_frame(&self, editors: Option<FrameAt>) -> Option<FrameAt> {
        let chosen = self.handles.console_frame.filter(|(then, _)| *then == editors);
        chosen.map(|(_, frame)| frame).or(editors)
    }

    fn console_input(&mut self, editors: Option<FrameAt>, text: &str, is_hex: bool) -> Result {
        let view = View { frame: self.console_frame(editors), lane: None };
        // A frame that cannot be read must not keep the user from commands.
        let _ = self.select(view.frame);
        let before = self.position();
        self.link.hold_text();
        let result = if self.is_expression(text) {
            self.part_named(view, text, Reading::default())
                .and_then(|it| self.show(view, it, is_hex))
                .map(as_result)
        } else {
            self.console.run_typed(text).map(|()| self.link.console_answer())
        };
        let after = self.position();
        if let Some((_, thread, _)) = after {
            let level = self.engine().selected_frame().map_or(0, |frame| frame.level);
            self.handles.console_frame = Some((editors, FrameAt { thread, level }));
            if after != before && self.phase != Phase::Configuring {
                self.unreported = Some(Stopped::new("goto", Some(thread)).described("Paused"));
            }
        }
        self.invalidate_variables();
        result
    }

    /// What the editor has to be told of if a command changes it.
    fn position(&mut self) -> Option<(Pid, ThreadId, u64)> {
        let engine = self.engine();
        let thread = engine.selected_thread()?;
        Some((engine.selected_inferior().pid()?, thread, engine.frame(thread, 0).ok()??.frame.pc()))
    }

    /// A command's whole name means the command, and so do `p` and `x` before an argument. Any other
    /// abbreviation yields to a variable of the program, so that `k` shows `k` rather than kills.
    fn is_expression(&mut self, text: &str) -> bool {
        let language = self.console.print_options().language;
        let is_command = self.console.knows_command(text);
        let end = text.find(|it: char| !it.is_alphanumeric() && it != '_').unwrap_or(text.len());
        let (word, rest) = text.split_at(end);
        let is_reserved = match word {
            "p" | "x" => rest.starts_with([' ', '/']),
            _ => self.console.is_command_name(word) && !rest.starts_with(['.', '-', '[', '%']),
        };
        let has_operator =
            rest.split_whitespace().next().is_some_and(|it| !it.contains(char::is_alphanumeric));
        let engine = self.engine();
        let executable = engine.selected_inferior().executable();
        let is_global = executable.is_some_and(|module| !module.symbols_named(word).is_empty());
        let context = engine.context();
        let parse = |text| Expression::parse(text, language, &context);
        let is_variable = is_global || parse(word).is_ok_and(|it| it.uses_frame(&context));
        match is_command {
            _ if text.is_empty() || text.contains('\n') => false,
            true => is_variable && !is_reserved && (has_operator || parse(text).is_ok()),
            // A mistyped command gets the console's suggestion.
            false => word.is_empty() || parse(word).is_ok() || parse(text).is_ok(),
        }
    }

    pub fn completions(&mut self, wanted: Completions) -> Result {
        let frame = self.frame_or_focus(wanted.frame_id)?;
        self.select(self.console_frame(frame))?;
        let (first_line, first_column) =
            (self.client.first_line() as usize, self.client.first_column() as usize);
        let index = wanted.line.unwrap_or(0).saturating_sub(first_line);
        let Some(line) = wanted.text.split('\n').nth(index) else {
            bail!("The text has no such line.");
        };
        let units = line.encode_utf16().take(wanted.column.saturating_sub(first_column));
        let typed = String::from_utf16_lossy(&units.collect::<Vec<_>>());

        let (start, mut words) = self.console.complete(&typed);
        if start == 0 && !typed.is_empty() {
            const AS_EXPRESSION: &str = "print ";
            let (start, names) = self.console.complete(&format!("{AS_EXPRESSION}{typed}"));
            let kept = typed.get(..start.saturating_sub(AS_EXPRESSION.len())).unwrap_or_default();
            words.extend(names.into_iter().map(|name| format!("{kept}{name}")));
        }
        let (kept, replaced) = typed.split_at_checked(start).unwrap_or((&typed, ""));
        let target = |word: &String| {
            json!({
                "label": word.trim_end(),
                "start": (!self.client.misreads_starts()).then(|| kept.encode_utf16().count() + first_column),
                "length": replaced.encode_utf16().count(),
            })
        };
        Ok(json!({"targets": words.iter().take(MAX_COMPLETIONS).map(target).collect::<Vec<_>>()}))
    }
}
