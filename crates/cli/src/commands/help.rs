//! Help, which comes from the commands' own table.

use super::{GROUPS, settings};
use crate::Console;
use crate::command::{self, Command, command};
use crate::error::Result;
use crate::output::say;
use crate::parse::required;

pub(super) const COMMANDS: &[Command] = &[
    command("help [COMMAND|CLASS]", help, "Describe a command, or list a class of commands.")
        .example("help info omp")
        .alias(&["h"]),
    command("apropos WORD", apropos, "List the commands whose help holds a word.")
        .example("apropos lane"),
    command("complete TEXT", complete, "List what Tab would make of the start of a command.")
        .example("complete info omp"),
    command("info SUBJECT", info, "Show something about the program or the debugger.")
        .example("info threads\ninfo")
        .alias(&["i", "inf"]),
];

/// One command's help.
pub struct Description {
    /// What the commands of its class are for.
    pub class: &'static str,
    /// Its words and arguments.
    pub usage: &'static str,
    /// What it does.
    pub help: &'static str,
}

/// The help for every command, class by class.
pub fn descriptions() -> impl Iterator<Item = Description> {
    GROUPS.iter().flat_map(|group| {
        let commands = group.commands.iter().copied().flatten();
        commands.map(|it| Description { class: group.summary, usage: it.usage, help: it.help })
    })
}

fn list<'a>(console: &Console, commands: impl Iterator<Item = &'a Command>) {
    for command in commands {
        say!(console, "{} -- {}", command.name(), command.help.lines().next().unwrap_or_default());
    }
}

fn help(console: &mut Console, topic: &str) -> Result {
    if topic.is_empty() {
        say!(console, "List of classes of commands:\n");
        GROUPS.iter().for_each(|group| say!(console, "{} -- {}.", group.name, group.summary));
        say!(
            console,
            "\nType \"help\" followed by a class for its commands, or by a command for its \
             description."
        );
        say!(
            console,
            "Type \"help all\" for every command. Unambiguous abbreviations are allowed."
        );
    } else if topic == "all" {
        list(console, command::all());
    } else if let Some(group) = GROUPS.iter().find(|group| group.name == topic) {
        say!(console, "{}.\n", group.summary);
        list(console, group.commands.iter().copied().flatten());
    } else if let Some(user) = console.user_commands.get(topic) {
        say!(
            console,
            "{}",
            if user.help.is_empty() { "User-defined.".into() } else { user.help.join("\n") }
        );
    } else {
        let (command, rest) = command::find(topic)?;
        let path: Vec<_> = command.words().collect();
        if matches!(path[..], ["set" | "show"]) && !rest.is_empty() {
            return settings::describe(console, rest);
        }
        say!(console, "Usage: {}\n{}", command.usage, command.help);
        if !command.aliases.is_empty() {
            say!(console, "Also: {}.", command.aliases.join(", "));
        }
        say!(console, "Example:\n  {}", command.example.replace('\n', "\n  "));
        list(console, command::words_after(&path).map(|(_, command)| command));
        if path == ["set"] {
            settings::describe(console, "")?;
        }
    }
    Ok(())
}

fn apropos(console: &mut Console, word: &str) -> Result {
    let word = required(word, "the word to look for")?.to_lowercase();
    list(
        console,
        command::all()
            .filter(|it| it.usage.contains(&word) || it.help.to_lowercase().contains(&word)),
    );
    Ok(())
}

fn complete(console: &mut Console, line: &str) -> Result {
    let (start, words) = console.complete(line);
    words.iter().for_each(|word| say!(console, "{}{}", &line[..start], word.trim_end()));
    Ok(())
}

fn info(console: &mut Console, subject: &str) -> Result {
    if subject.is_empty() {
        help(console, "info")
    } else {
        Err(command::undefined(&["info"], subject))
    }
}
