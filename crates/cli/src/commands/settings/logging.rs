//! Copies the debugger's output to a file.

use std::fs::File;

use crate::Console;
use crate::error::{Result, in_file};
use crate::output::say;
use crate::parse::on_or_off;

pub(super) fn enable(console: &mut Console, state: &str) -> Result {
    let path = console.preferences.log_file.clone();
    let was_on = console.output.log.borrow().is_some();
    let on = on_or_off(state)?;
    let message = match (was_on, on) {
        (true, true) => "Already logging to",
        (true, false) => "Done logging to",
        (false, true) if console.output.redirects.get() => "Redirecting output to",
        (false, true) => "Copying output to",
        (false, false) => return Ok(()),
    };
    let appends = !console.preferences.overwrites_log;
    let mut options = File::options();
    options.create(true).write(true).append(appends).truncate(!appends);
    let log = match console.output.log.take() {
        None => Some(engine::open_named(&path, &options).map_err(in_file(&path))?),
        open => open.filter(|_| on),
    };
    if console.is_typed() {
        say!(console, "{message} {}.", path.display());
    }
    console.output.log.replace(log);
    Ok(())
}
