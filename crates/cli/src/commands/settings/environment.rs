//! The settings that are lists: the program's environment, and the rules for source paths.

use std::ffi::OsStr;

use crate::Console;
use crate::error::{Result, bail};
use crate::parse::{path, required, words};

pub(super) fn set(console: &mut Console, text: &str) -> Result {
    let text = required(text, "environment variable and value")?;
    let (name, value) = text.split_at(text.find(['=', ' ', '\t']).unwrap_or(text.len()));
    let value = value.trim_start();
    let name = required(name, "environment variable to set")?;
    let value = value.strip_prefix('=').unwrap_or(value).trim_start();
    console.engine.inferior_settings().environment.insert(name.into(), value.into());
    Ok(())
}

pub(super) fn show(console: &mut Console, name: &str) -> String {
    let environment = &console.engine.selected_inferior().settings.environment;
    if name.is_empty() {
        let lines = environment
            .iter()
            .map(|(name, value)| format!("{}={}", name.display(), value.display()));
        return lines.collect::<Vec<_>>().join("\n");
    }
    match environment.get(OsStr::new(name)) {
        Some(value) => format!("{name} = {}", value.display()),
        None => format!("Environment variable \"{name}\" not defined."),
    }
}

pub(super) fn unset(console: &mut Console, name: &str) -> Result {
    if name.is_empty() {
        console.confirm("Delete all environment variables?")?;
    }
    console
        .engine
        .inferior_settings()
        .environment
        .retain(|known, _| !name.is_empty() && known != name);
    Ok(())
}

pub(super) fn set_substitution(console: &mut Console, text: &str) -> Result {
    let [from, to] = words(text)[..] else {
        bail!("Incorrect usage: \"set substitute-path\" takes two paths.")
    };
    let (from, to) = (path(from), path(to));
    let rules = &mut console.engine.sources.substitutions;
    rules.retain(|(known, _)| *known != from);
    rules.push((from, to));
    Ok(())
}

pub(super) fn show_substitutions(console: &mut Console, _: &str) -> String {
    let rules = console.engine.sources.substitutions.iter();
    let rules: String = rules
        .map(|(from, to)| format!("\n  `{}' -> `{}'.", from.display(), to.display()))
        .collect();
    format!("List of all source path substitution rules:{rules}")
}

pub(super) fn unset_substitution(console: &mut Console, from: &str) -> Result {
    let rules = &mut console.engine.sources.substitutions;
    if !from.is_empty() && rules.iter().all(|(known, _)| *known != path(from)) {
        bail!("No substitution rule defined for `{from}'");
    }
    rules.retain(|(known, _)| !from.is_empty() && *known != path(from));
    Ok(())
}
