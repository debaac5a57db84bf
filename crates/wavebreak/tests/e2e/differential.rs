//! Runs the same commands in gdb and in Wavebreak, and compares what they print.

use testkit::Program;

use crate::harness::{Transcript, debug, gdb};

/// Both print the same, but for spacing, stack and library addresses, and process ids.
#[track_caller]
pub fn same_as_gdb(program: &Program, commands: &str) -> Transcript {
    compare(program, commands, |line| line.into())
}

/// The same, apart from the spelling of functions and their arguments, and the `.2` of `Breakpoint 1.2`.
#[track_caller]
pub fn same_places_as_gdb(program: &Program, commands: &str) -> Transcript {
    compare(program, commands, |line| {
        match (line.split_once(['(', '<']), line.rsplit_once(") at ")) {
            (Some((start, _)), Some((_, place))) => {
                let without_location = start.split_once('.').zip(start.split_once(','));
                let start = without_location
                    .map_or(start.into(), |((hit, _), (_, name))| format!("{hit},{name}"));
                format!("{} at {place}", start.replace("walk::", "").trim_end())
            }
            _ => line.into(),
        }
    })
}

#[track_caller]
fn compare(program: &Program, commands: &str, simplify: fn(&str) -> String) -> Transcript {
    let (ours, theirs) = (debug(program, commands), gdb(program, commands));
    let [our_lines, their_lines] = [&ours, &theirs].map(|transcript| {
        let is_gdbs_own =
            |line: &&str| line.contains("libthread_db") || line.ends_with("not from terminal]");
        let lines = transcript.text.lines().filter(|line| !is_gdbs_own(line));
        lines.map(|line| steady(&simplify(line))).collect::<Vec<_>>()
    });
    let mut indices = 0..our_lines.len().max(their_lines.len());
    if let Some(at) = indices.find(|&at| our_lines.get(at) != their_lines.get(at)) {
        let around =
            |lines: &[String]| lines[at.saturating_sub(6)..lines.len().min(at + 4)].join("\n");
        let name = program.path().display();
        panic!(
            "{name} differs\n--- ours\n{}\n--- gdb's\n{}",
            around(&our_lines),
            around(&their_lines)
        );
    }
    assert_eq!(ours.status, theirs.status);
    ours
}

fn steady(line: &str) -> String {
    let mut words: Vec<&str> = line.split_whitespace().collect();
    for index in 0..words.len() {
        let is_id = matches!(words[index.saturating_sub(1)], "(process" | "(LWP") && index > 0;
        if is_id || words[index].contains("0x7ff") || words[index].contains("0x00007ff") {
            words[index] = "…";
        }
    }
    words.join(" ")
}
