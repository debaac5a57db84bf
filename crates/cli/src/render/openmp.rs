//! OpenMP's states and tasks in words, and what a backtrace says between frames.

use engine::{Boundary, Launch, OmpState, OmpTask, Seat, ThreadId, Wait};

use crate::Console;
use crate::output::say;

pub(crate) fn label(console: &Console, thread: ThreadId) -> String {
    console.engine.thread_label(thread).unwrap_or("?".into())
}

/// What a thread is doing, in words.
pub fn state_text(state: &OmpState) -> String {
    let (wait, lock, name) = match state {
        OmpState::Working => return "working".into(),
        OmpState::Idle => return "idle".into(),
        OmpState::InRuntime => return "in the runtime".into(),
        OmpState::Waiting { wait, lock, name } => (wait, lock, name),
    };
    let what = match wait {
        Wait::Barrier => "waits at a barrier",
        Wait::ImplicitBarrier => "waits at an implicit barrier",
        Wait::Lock => "waits for lock",
        Wait::Critical => "waits for critical",
        Wait::Atomic => "waits for atomic",
        Wait::Ordered => "waits for ordered",
        Wait::Taskwait => "waits at taskwait",
        Wait::Taskgroup => "waits at taskgroup",
        Wait::Target => "waits for target",
    };
    match (name, lock.filter(|_| *wait == Wait::Lock)) {
        (Some(name), _) => format!("{what} {name}"),
        (None, Some(address)) => format!("{what} {address:#x}"),
        (None, None) => what.into(),
    }
}

/// A task's kind and body, in words.
pub fn task_text(task: &OmpTask) -> String {
    let kind = match (task.is_implicit, task.is_final) {
        (true, _) if task.level == 0 => return "initial task".into(),
        (true, _) => format!("implicit task of level {}", task.level),
        (false, true) => "final task".into(),
        (false, false) => "task".into(),
    };
    match &task.body {
        Some((name, Some(source))) => format!("{kind} {name} at {source}"),
        Some((name, None)) => format!("{kind} {name}"),
        None => kind,
    }
}

fn launch_text(console: &Console, launch: &Launch) -> String {
    match launch {
        Launch::Target(id) => format!("target region, launched by thread {}", label(console, *id)),
        Launch::OpenAcc(id) => {
            format!("OpenACC region, launched by thread {}", label(console, *id))
        }
        Launch::OneOf(threads) if threads.is_empty() => "the launcher is unknown".into(),
        Launch::OneOf(threads) => {
            let labels: Vec<_> = threads.iter().map(|&id| label(console, id)).collect();
            format!("the launcher is unknown; it may be thread {}", labels.join(" or "))
        }
        Launch::Asynchronous => "asynchronous launch, whose launcher has moved on".into(),
    }
}

impl Console {
    /// Says so if the selected frame is one of the host's, though the selected thread is a wave.
    pub(crate) fn note_host_frame(&self) {
        let engine = &self.engine;
        let in_wave = engine.selected_thread().filter(|id| id.is_wave());
        let owner = in_wave.and_then(|_| engine.selected_frame().ok()?.thread());
        if let Some(owner) = owner.filter(|id| !id.is_wave()) {
            say!(self, "[In host thread {}]", label(self, owner));
        }
    }

    /// Prints what the logical stack has folded after the frame at `level`.
    pub(crate) fn show_boundaries(&mut self, thread: ThreadId, level: usize) {
        for boundary in self.engine.boundaries(thread, level) {
            let text = self.boundary_text(boundary);
            say!(self, "    -- {text} --");
        }
        if let Some(complaint) = self.engine.take_openmp_complaint() {
            self.warn(&complaint);
        }
    }

    /// What lies between two frames of a logical stack, in words.
    pub fn boundary_text(&self, boundary: Boundary) -> String {
        match boundary {
            Boundary::Parallel { seat: None, .. } => "parallel region".into(),
            Boundary::Parallel { seat: Some(Seat { number, size, primary, .. }), league } => {
                let team = league
                    .map(|(team, teams)| format!(", team {team} of {teams}"))
                    .unwrap_or_default();
                let opener = primary
                    .filter(|_| number != 0)
                    .map(|it| format!(", opened by thread {}", label(self, it)));
                format!(
                    "parallel region, thread {number} of {size}{team}{}",
                    opener.unwrap_or_default()
                )
            }
            Boundary::OpenerUnknown => "the frames of its opener cannot be found".into(),
            Boundary::UndeferredTask => "undeferred task".into(),
            Boundary::AwaitedTask => "deferred task, run at its creator's taskwait".into(),
            Boundary::DeferredTask => "deferred task, taken from a queue".into(),
            Boundary::Teams => "teams region".into(),
            Boundary::HostTarget => "target region, run on the host".into(),
            Boundary::Runtime(Some(name)) => format!("OpenMP runtime, called as {name}"),
            Boundary::Runtime(None) => "OpenMP runtime".into(),
            Boundary::Launch(launch) => launch_text(self, &launch),
            Boundary::Idle => "idle OpenMP worker".into(),
        }
    }
}
