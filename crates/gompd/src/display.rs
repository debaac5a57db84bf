//! What `omp_display_env` would print, found by interpreting it. From libgomp 12 on, that is the
//! one way to the settings that no accessor returns.

use ompd_abi::Rc;

use crate::machine::{Event, Machine};
use crate::{Program, Result, View};

const MAX_TEXT: usize = 1 << 20;
/// It looks at each processor for each place.
const MAX_STEPS: u32 = 1 << 22;

/// The addresses that it takes.
#[derive(Clone, Copy)]
pub(crate) struct Display {
    pub function: u64,
    pub stderr: u64,
}

impl View<'_> {
    /// The host's settings, as names and values.
    pub(crate) fn displayed(&self) -> Result<Vec<(String, String)>> {
        let mut text = String::new();
        // If the machine gets stuck, the lines so far are still true.
        let _ = self.runtime.display.ok_or(Rc::UNAVAILABLE)?.print(self.program, &mut text);
        let mut settings = Vec::new();
        for (head, value) in
            text.lines().filter_map(|line| line.trim().strip_suffix('\'')?.split_once(" = '"))
        {
            let (device, name) = head.split_once(' ').unwrap_or(("[host]", head));
            let is_host_set = || text.contains(&format!("[host] {name} "));
            if device == "[host]" || device == "[all]" && !is_host_set() {
                settings.push((name.into(), value.into()));
            }
        }
        Ok(settings)
    }

    pub(crate) fn displayed_value(&self, name: &str) -> Result<String> {
        let found = self.displayed()?.into_iter().find(|(other, _)| other == name);
        found.map(|(_, value)| value).ok_or(Rc::UNAVAILABLE)
    }
}

impl Display {
    fn print(self, program: &dyn Program, text: &mut String) -> Result<()> {
        let stream = program.word(self.stderr, 0)?;
        let mut loads = |address, size| program.number(address, 0, size);
        let mut machine =
            Machine::new(program, self.function, &[1], &mut loads).with_steps(MAX_STEPS);
        while text.len() < MAX_TEXT {
            let event = machine.run()?;
            if event == Event::Returned {
                break;
            }
            // The place of the stream among the arguments tells the functions of stdio apart.
            match machine.arguments() {
                [to, 0..=2, pattern, rest @ ..] if to == stream => {
                    format(program, pattern, &rest, text)?
                }
                [to, pattern, rest @ ..] if to == stream => format(program, pattern, &rest, text)?,
                [byte @ 0..=127, to, ..] if to == stream => text.push(char::from(byte as u8)),
                [string, to, ..] | [string, 1, _, to, ..] if to == stream => {
                    *text += &program.text(string)?
                }
                _ if event == Event::Imported => {}
                _ => continue,
            }
            machine.skip_call()?;
        }
        Ok(())
    }
}

fn format(program: &dyn Program, pattern: u64, arguments: &[u64], text: &mut String) -> Result<()> {
    let pattern = program.text(pattern)?;
    let mut pieces = pattern.split('%');
    text.extend(pieces.next());
    for (piece, &argument) in pieces.zip(arguments) {
        let (conversion, rest) =
            piece.split_at_checked(1 + usize::from(piece.starts_with('l'))).ok_or(Rc::ERROR)?;
        *text += &match conversion {
            "s" => program.text(argument)?,
            "d" => (argument as i32).to_string(),
            "u" => (argument as u32).to_string(),
            "ld" => (argument as i64).to_string(),
            "lu" => argument.to_string(),
            _ => return Err(Rc::ERROR),
        };
        *text += rest;
    }
    Ok(())
}
