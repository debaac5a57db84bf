//! `set check` and `set suppressions`.

use diagnose::Suppressions;
use report::Kinds;

use crate::Console;
use crate::error::{Result, bail};
use crate::parse::{on_or_off, path};

pub(super) fn set(console: &mut Console, text: &str) -> Result {
    let kinds =
        match on_or_off(text).map(|on| if on { "all" } else { "none" }).unwrap_or(text).parse() {
            Ok::<Kinds, String>(kinds) => kinds,
            Err(cause) => bail!("Cannot choose those checks: {cause}."),
        };
    enable(console, &kinds);
    Ok(())
}

fn enable(console: &mut Console, kinds: &Kinds) {
    let suppressions = console.preferences.suppressions.clone().map(|(_, rules)| rules);
    diagnose::enable_checks(&mut console.engine, kinds, suppressions.unwrap_or_default());
}

pub(super) fn set_suppressions(console: &mut Console, text: &str) -> Result {
    let file = (!text.is_empty()).then(|| path(text));
    console.preferences.suppressions = match file.as_deref().map(Suppressions::read).transpose() {
        Ok(rules) => file.zip(rules),
        Err(cause) => bail!("Bad suppressions: {cause}."),
    };
    enable(console, &diagnose::enabled_checks(&console.engine));
    Ok(())
}

pub(super) fn show_suppressions(console: &mut Console, _: &str) -> String {
    match &console.preferences.suppressions {
        Some((file, _)) => format!("Checks pass over what \"{}\" lists.", file.display()),
        None => "No findings are suppressed.".into(),
    }
}

pub(super) fn show(console: &mut Console, _: &str) -> String {
    let kinds = diagnose::enabled_checks(&console.engine).0;
    match Vec::from_iter(kinds.iter().map(ToString::to_string)).join(", ") {
        names if names.is_empty() => "Checks are off.".into(),
        names => format!("Checks are on: {names}."),
    }
}
