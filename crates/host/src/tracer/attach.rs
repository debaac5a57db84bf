//! Attaches to a running process, or says why the system will not allow it.

use std::io;

use proc_files::{status_field, thread_ids, tracer_of};

use super::{Task, Tracer};
use crate::error::describe;
use crate::{Error, Pid, Result, Tid, ptrace};

impl Tracer {
    /// Starts to trace every thread of a process. They keep running, and are returned in order.
    pub fn attach(&mut self, pid: Pid) -> Result<Vec<Tid>> {
        match status_field(pid, "Tgid") {
            None => {
                return Err(Error::Refused(format!(
                    "Cannot attach to process {pid}: there is no such process."
                )));
            }
            Some(owner) if owner != pid.to_string() => {
                return Err(Error::Refused(format!(
                    "{pid} is a thread of process {owner}. Attach to that."
                )));
            }
            Some(_) => {}
        }
        let mut seized = Vec::new();
        let mut refusal = None;
        // Threads appear meanwhile. One that a seized thread creates is traced from birth and
        // refuses a second seize, so a pass that gains nothing has found them all.
        loop {
            let known = seized.len();
            for tid in thread_ids(pid) {
                if self.tasks.contains_key(&tid) {
                    continue;
                }
                match ptrace::seize(tid, false) {
                    Ok(()) => {
                        self.tasks.insert(tid, Task::new(pid));
                        seized.push(tid);
                    }
                    Err(error) => refusal = Some(error),
                }
            }
            if seized.len() == known {
                break;
            }
        }
        if seized.is_empty() {
            let reason = refusal
                .map_or("it is being debugged here already.".into(), |error| explain(pid, &error));
            return Err(Error::Refused(format!("Cannot attach to process {pid}: {reason}")));
        }
        Ok(seized)
    }
}

/// The value of `kernel.yama.ptrace_scope`, if it restricts attaching.
pub fn ptrace_scope() -> Option<u32> {
    let text = std::fs::read_to_string("/proc/sys/kernel/yama/ptrace_scope").ok()?;
    text.trim().parse().ok().filter(|&scope| scope != 0)
}

fn explain(pid: Pid, error: &io::Error) -> String {
    let field = |name| status_field(pid, name).unwrap_or_default();
    let our_user = rustix::process::geteuid().as_raw();
    let users = field("Uid");
    if pid == std::process::id() as Pid {
        "it is the debugger itself.".into()
    } else if field("State").starts_with('Z') {
        "it has exited, and its parent has not yet collected its status.".into()
    } else if let Some(tracer) = tracer_of(pid) {
        format!("it is already traced by process {tracer}. Detach that debugger first.")
    } else if our_user != 0 && users.split_whitespace().any(|user| user != our_user.to_string()) {
        "it belongs to another user. Run the debugger as that user, or as root.".into()
    } else if let Some(scope) = ptrace_scope() {
        format!(
            "kernel.yama.ptrace_scope is {scope}. Allow it with \
             `sudo sysctl kernel.yama.ptrace_scope=0`, or start the program from the debugger."
        )
    } else {
        format!("{}. In a container, allow ptrace with --cap-add=SYS_PTRACE.", describe(error))
    }
}
