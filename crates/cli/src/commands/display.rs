//! Expressions that are printed at every stop.

use std::collections::BTreeMap;

use eval::Expression;
use symbols::Die;

use super::values::Layout;
use crate::Console;
use crate::command::{Command, command};
use crate::error::{Result, bail};
use crate::output::say;

pub(super) const COMMANDS: &[Command] = &[
    command(
        "display[/FORMAT] [EXPRESSION]",
        display,
        "Print a value at every stop in its scope, or print them all now.\nWith a size, /i or /s, \
         it examines memory as \"x\" does.",
    )
    .example("display/i $pc")
    .alias(&["disp"]),
    command(
        "undisplay [N...]",
        |it, list| change(it, list, None),
        "Remove displays, or all of them.",
    )
    .example("undisplay 1"),
    command(
        "delete display [N...]",
        |it, list| change(it, list, None),
        "Remove displays, or all of them.",
    )
    .example("delete display 1"),
    command("enable display [N...]", |it, list| change(it, list, Some(true)), "Turn displays on.")
        .example("enable display 1"),
    command(
        "disable display [N...]",
        |it, list| change(it, list, Some(false)),
        "Turn displays off.",
    )
    .example("disable display 1"),
    command("info display", info_display, "List the displays.")
        .example("display sum\ninfo display"),
];

#[derive(Clone)]
struct Display {
    expression: Expression,
    layout: Layout,
    /// The block whose variables it uses.
    scope: Option<Die>,
    is_enabled: bool,
}

#[derive(Default)]
pub(crate) struct Displays {
    all: BTreeMap<u32, Display>,
    last_number: u32,
}

impl Display {
    fn examines(&self) -> bool {
        self.layout.size.is_some() || matches!(self.layout.letter, Some('i' | 's'))
    }

    /// Its format with the slash and a space, or nothing.
    fn format(&self) -> String {
        let Layout { count, letter, size, .. } = self.layout;
        let size = Layout::SIZES.iter().find(|it| Some(it.1) == size).map(|it| it.0);
        let count =
            count.filter(|&count| count != 1).map(|count| count.to_string()).unwrap_or_default();
        let format: String = count.chars().chain(letter).chain(size).collect();
        if format.is_empty() { format } else { format!("/{format} ") }
    }
}

impl Console {
    pub(crate) fn show_displays(&mut self) -> Result {
        self.displays
            .all
            .clone()
            .iter()
            .try_for_each(|(&number, display)| self.show_display(number, display))
    }

    fn is_in_scope(&self, display: &Display) -> bool {
        let holds = |scope: &Die| {
            self.engine
                .selected_frame()
                .is_ok_and(|it| it.frame.scopes().iter().any(|it| it.die == *scope))
        };
        display.scope.as_ref().is_none_or(holds)
    }

    fn show_display(&mut self, number: u32, display: &Display) -> Result {
        if !display.is_enabled || !self.is_in_scope(display) {
            return Ok(());
        }
        let (format, text) = (display.format(), display.expression.text());
        let options = self.print_options();
        let context = self.engine.context();
        let value = display.expression.evaluate(&context);
        if !display.examines() {
            let options = display.layout.for_value("display", options)?;
            let shown = value.and_then(|value| eval::format_value(&value, &context, &options));
            say!(
                self,
                "{number}: {format}{text} = {}",
                shown.unwrap_or_else(|cause| format!("<error: {cause}>"))
            );
            return Ok(());
        }
        let gap = if display.layout.letter == Some('i') || display.layout.count > Some(1) {
            "\n"
        } else {
            "  "
        };
        self.output.print(&format!("{number}: x{format}{text}{gap}"));
        let address = value.and_then(|value| value.as_address(&context));
        let saved = self.examined;
        if let Err(cause) =
            address.map_err(Into::into).and_then(|at| self.examine(display.layout, at))
        {
            say!(self, "<error: {cause}>");
        }
        self.examined = saved;
        Ok(())
    }
}

fn display(console: &mut Console, text: &str) -> Result {
    let (layout, text) = Layout::split(text)?;
    if text.is_empty() {
        return console.show_displays();
    }
    let expression = console.expression(text)?;
    let scope = expression.local_scope(&console.engine.context());
    let display = Display { expression, layout, scope, is_enabled: true };
    console.show_display(console.displays.last_number + 1, &display)?;
    console.displays.last_number += 1;
    console.displays.all.insert(console.displays.last_number, display);
    Ok(())
}

/// Turns displays on or off, or with `None` removes them.
fn change(console: &mut Console, list: &str, on: Option<bool>) -> Result {
    let all: Vec<u32> = console.displays.all.keys().copied().collect();
    for number in if list.is_empty() { all } else { console.numbers(list, &all)? } {
        match (console.displays.all.get_mut(&number), on) {
            (None, _) => bail!("No display number {number}."),
            (Some(display), Some(on)) => display.is_enabled = on,
            (Some(_), None) => drop(console.displays.all.remove(&number)),
        }
    }
    Ok(())
}

fn info_display(console: &mut Console, _: &str) -> Result {
    match console.displays.all.is_empty() {
        true => say!(console, "There are no auto-display expressions now."),
        false => say!(console, "Auto-display expressions now in effect:\nNum Enb Expression"),
    }
    for (number, display) in &console.displays.all {
        let state = if display.is_enabled { "y" } else { "n" };
        let note = if console.is_in_scope(display) {
            ""
        } else {
            " (cannot be evaluated in the current context)"
        };
        say!(
            console,
            "{number}:   {state}  {}{}{note}",
            display.format(),
            display.expression.text()
        );
    }
    Ok(())
}
