//! Lines typed at the prompt, over a core.

use std::cell::Cell;
use std::rc::Rc;

use engine::{Attendant, Engine, Stop};

use crate::session;

/// A user who presses Ctrl-C after a while, so only a command that does not listen is a hang.
struct Impatient(Cell<u32>);

impl Attendant for Impatient {
    fn resumed(&self, _: &Engine) {}

    fn attend(&self, _: &mut Engine, _: bool) -> bool {
        self.0.replace(self.0.get() + 1) > 300
    }

    fn stopped(&self, _: &Stop) {}
}

pub fn seeds() -> Vec<Vec<u8>> {
    session::scripts(include_str!("../../seeds/commands.txt"))
}

pub fn run(input: &[u8]) -> bool {
    let mut console = session::console_in(session::place_for(input));
    console.engine().set_attendant(Rc::new(Impatient(0.into())));
    let text = String::from_utf8_lossy(input);
    console.run_commands(text.lines().map(String::from).collect()).unwrap();
    let last = text.lines().last().unwrap_or_default();
    assert!(last.is_char_boundary(console.complete(last).0));
    !console.has_last_command_failed()
}
