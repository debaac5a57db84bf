//! Runs a program to its end, with nobody at a prompt.

use engine::{Engine, Exit, Motion, Pid, Reason, Result, Signal, Stop};
use report::{Finding, Kinds, StackTree};

use crate::explain::explain_death;
use crate::{explain, merged_stacks};

/// The exit status for a GPU fault or any other error finding.
const FOUND_ERRORS: i32 = 66;
/// The inferior that was launched. The others are its descendants.
const ROOT: u32 = 1;

/// What to look for in a run.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// The checks to switch on. Crashes and GPU faults are reported without any.
    pub checks: Kinds,
    /// What they are not to report.
    pub suppressions: crate::Suppressions,
}

/// How a run went.
#[derive(Clone, Debug)]
pub struct Outcome {
    /// The status to exit with.
    pub exit_status: i32,
    /// The status that the program exited with, or 0 if it did not get to.
    pub own_status: i32,
    /// What went wrong.
    pub findings: Vec<Finding>,
}

/// Runs the program of an unattended engine. `show_stacks` gets each process's after a SIGUSR1.
pub fn run(
    engine: &mut Engine,
    options: &Options,
    mut show_stacks: impl FnMut(Pid, StackTree),
) -> Result<Outcome> {
    // Where the GPU can stop right at a fault, the stack is the access's.
    engine.request_precise_memory(true)?;
    crate::enable_checks(engine, &options.checks, options.suppressions.clone());
    let mut tally = crate::checks::Tally::default();
    engine.launch()?;
    let mut findings: Vec<Finding> = Vec::new();
    let mut fatal_signal = None;
    let own_status = loop {
        let Stop { thread, reason } = engine.go(Motion::Continue)?;
        match reason {
            Reason::Exited(_, Exit::Code(code)) => break code,
            Reason::Exited(pid, Exit::Signal(signal)) => {
                // SIGKILL gives no chance to look.
                if fatal_signal.replace(signal) != Some(signal) {
                    findings.push(explain_death(pid, signal));
                }
                break 0;
            }
            Reason::Violations(violations) => tally.add(engine, thread, violations),
            Reason::Signal(received) if thread.is_wave() => {
                add(&mut findings, explain(engine, thread, &received));
                engine.kill(thread.inferior)?;
                if thread.inferior == ROOT {
                    break 0;
                }
            }
            // Scripts end their helpers with signals as a matter of course, but not with these.
            Reason::Signal(received) if thread.inferior == ROOT || is_crash(received.signal) => {
                add(&mut findings, explain(engine, thread, &received));
                fatal_signal = Some(received.signal);
            }
            Reason::Interrupted(own) if own.signal == Signal::USR1 => {
                for (inferior, tree) in merged_stacks(engine) {
                    show_stacks(engine.inferior(inferior)?.pid().unwrap_or_default(), tree);
                }
            }
            // What comes from the terminal has reached the program too.
            Reason::Interrupted(own) if !own.from_terminal => {
                engine.send_signal(ROOT, own.signal)?
            }
            _ => {}
        }
        engine.select_inferior(ROOT)?;
    };
    engine.release_all();
    findings.splice(..0, tally.into_findings());
    let exit_status = match fatal_signal {
        Some(signal) => 128 + signal.0,
        None if findings.iter().any(Finding::is_error) => FOUND_ERRORS,
        None => own_status,
    };
    Ok(Outcome { exit_status, own_status, findings })
}

fn is_crash(signal: Signal) -> bool {
    signal.is_synchronous() || signal == Signal::ABRT
}

/// There is one finding for each kind and line.
fn add(findings: &mut Vec<Finding>, new: Finding) {
    let is_same =
        |old: &&mut Finding| (old.kind, &old.file, old.line) == (new.kind, &new.file, new.line);
    match findings.iter_mut().find(is_same) {
        Some(old) => old.count += 1,
        None => findings.push(new),
    }
}
