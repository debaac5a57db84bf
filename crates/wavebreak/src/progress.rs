//! Tells a user at a terminal how far long work has come.

use std::io::{self, IsTerminal, Write};
use std::thread;
use std::time::Duration;

use sim::{Monitor, Progress};

use crate::complain;

const FIRST_PAUSE: u64 = 3;
const LONGEST_PAUSE: u64 = 60;

/// Writes whole lines, ever more rarely, so that the program's own output stays as it is.
pub fn show(monitor: Monitor) -> io::Result<()> {
    let report = move || {
        let (mut seconds, mut reported) = (0, 0);
        loop {
            let pause = seconds.clamp(FIRST_PAUSE, LONGEST_PAUSE);
            thread::sleep(Duration::from_secs(pause));
            seconds += pause;
            let Progress { kernels, workgroups, finished } = monitor.progress();
            let after = format!("wavebreak: after {seconds} s, kernel {kernels}");
            if kernels > 0 && workgroups > 0 {
                complain(&format!("{after} has finished {finished} of {workgroups} workgroups\n"));
            } else if kernels > reported {
                complain(&format!("{after} has finished\n"));
            }
            reported = kernels;
        }
    };
    if io::stderr().is_terminal() {
        thread::Builder::new().name("progress".into()).spawn(report)?;
    }
    Ok(())
}

/// Writes a passing note after the cursor, and puts the cursor back: a line may be half written.
pub fn show_for_symbols() {
    const NAME_WIDTH: usize = 40;
    if io::stderr().is_terminal() && std::env::var_os("TERM").is_some_and(|name| name != "dumb") {
        symbols::observe_progress(|news| {
            let note = news.map(|(path, percent)| {
                let name = path.file_name().unwrap_or_default().to_string_lossy();
                format!(
                    "Reading symbols from {:.NAME_WIDTH$}... {percent}%",
                    report::harmless(&name)
                )
            });
            let _ = write!(io::stderr(), "\x1b7\x1b[K{}\x1b8", note.unwrap_or_default());
        });
    }
}
