//! `set check`.

use report::Kinds;

use crate::Console;
use crate::error::{Result, bail};
use crate::parse::on_or_off;

pub(super) fn set(console: &mut Console, text: &str) -> Result {
    let kinds =
        match on_or_off(text).map(|on| if on { "all" } else { "none" }).unwrap_or(text).parse() {
            Ok::<Kinds, String>(kinds) => kinds,
            Err(cause) => bail!("Cannot choose those checks: {cause}."),
        };
    diagnose::enable_checks(&mut console.engine, &kinds);
    Ok(())
}

pub(super) fn show(console: &mut Console, _: &str) -> String {
    let kinds = diagnose::enabled_checks(&console.engine).0;
    match Vec::from_iter(kinds.iter().map(ToString::to_string)).join(", ") {
        names if names.is_empty() => "Checks are off.".into(),
        names => format!("Checks are on: {names}."),
    }
}
