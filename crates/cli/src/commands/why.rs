//! Explains the fault that the program has stopped for, or why it does not move.

use engine::{Reason, Signal, Stop};

use crate::Console;
use crate::command::{Command, command};
use crate::error::Result;
use crate::output::say;

pub(super) const COMMANDS: &[Command] = &[command(
    "why",
    why,
    "Explain the current fault again, or say why the program does not move.\nIt names threads \
     that wait for each other, their locks, and who holds those.",
)
.example("attach 4242\nwhy")];

fn why(console: &mut Console, _: &str) -> Result {
    let engine = &mut console.engine;
    let processes = engine.processes();
    if processes.is_empty() {
        return Err(engine::Error::NotRunning.into());
    }
    let faults = match console.last_stop.as_ref().filter(|it| engine.threads().contains(&it.thread))
    {
        Some(Stop { thread, reason: Reason::Signal(received) })
            if thread.is_wave()
                || diagnose::is_crash(received.signal) && received.signal != Signal::TRAP =>
        {
            vec![diagnose::explain(engine, *thread, received)]
        }
        Some(Stop { thread, reason: Reason::Violations(violations) }) => {
            violations.iter().map(|it| diagnose::explain_violation(engine, *thread, it)).collect()
        }
        _ => Vec::new(),
    };
    faults.iter().for_each(|finding| console.output.print(&finding.to_string()));
    for &(inferior, pid) in &processes {
        let diagnosis = diagnose::diagnose(&mut console.engine, inferior, None);
        if let Some(diagnosis) = diagnosis.filter(|it| faults.is_empty() || it.is_certain()) {
            if processes.len() > 1 {
                say!(console, "Inferior {inferior} (process {pid}):");
            }
            console.output.print(&diagnosis.to_string());
        }
    }
    Ok(())
}
