//! The commands, one file for each subject.

mod breakpoint_list;
mod breakpoints;
mod compare;
mod display;
mod help;
mod inferiors;
mod lanes;
mod machine;
mod maps;
mod names;
mod openmp;
mod running;
mod scripting;
mod settings;
mod signals;
mod source;
mod stack;
mod symbols;
mod threads;
mod values;
mod why;

pub(crate) use display::Displays;
pub use help::{Description, descriptions};
pub(crate) use inferiors::{attach_to, load_core, load_program};
pub(crate) use machine::Examined;
pub(crate) use openmp::SUBJECTS as OMP_SUBJECTS;
pub(crate) use settings::{Preferences, setting_words};
pub(crate) use source::Listing;

use crate::command::Command;

/// Commands that `help` lists together.
pub(crate) struct Group {
    pub name: &'static str,
    pub summary: &'static str,
    pub commands: &'static [&'static [Command]],
}

const fn group(
    name: &'static str,
    summary: &'static str,
    commands: &'static [&'static [Command]],
) -> Group {
    Group { name, summary, commands }
}

pub(crate) const GROUPS: &[Group] = &[
    group(
        "breakpoints",
        "Making the program stop",
        &[breakpoints::COMMANDS, breakpoint_list::COMMANDS],
    ),
    group("running", "Running the program", &[running::COMMANDS, signals::COMMANDS]),
    group("stack", "Examining the stack", &[stack::COMMANDS]),
    group("data", "Examining data", &[values::COMMANDS, display::COMMANDS, machine::COMMANDS]),
    group(
        "threads",
        "Threads and GPU waves",
        &[threads::COMMANDS, lanes::COMMANDS, compare::COMMANDS, why::COMMANDS],
    ),
    group(
        "openmp",
        "OpenMP's teams, tasks and control variables",
        &[openmp::COMMANDS, maps::COMMANDS],
    ),
    group("processes", "Programs, processes and core files", &[inferiors::COMMANDS]),
    group(
        "files",
        "Source files and symbols",
        &[source::COMMANDS, symbols::COMMANDS, names::COMMANDS],
    ),
    group(
        "support",
        "Settings, scripts and help",
        &[settings::COMMANDS, scripting::COMMANDS, help::COMMANDS],
    ),
];
