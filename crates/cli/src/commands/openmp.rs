//! OpenMP's threads, regions, tasks and control variables, and its part in backtraces.

use engine::{Boundary, OmpEvent, OmpState, OmpSubject, OmpTask, Seat, ThreadId, Wait};

use crate::Console;
use crate::command::{Command, command};
use crate::error::Result;
use crate::output::say;
use crate::parse::{choice, path, required, split_word};
use crate::render::{plural, table};

pub(super) const COMMANDS: &[Command] = &[
    command(
        "info omp threads",
        threads,
        "List each thread's place in its team, and what it waits for.",
    )
    .example("break saxpy.c:11\nrun\ninfo omp threads"),
    command("info omp regions", regions, "Show the tree of open parallel regions.")
        .example("catch omp parallel begin\nrun\ninfo omp regions"),
    command(
        "info omp tasks",
        tasks,
        "Show the current task's ancestors, and the team's running and queued tasks.",
    )
    .example("catch omp task begin\nrun\ninfo omp tasks"),
    command("info omp icvs", icvs, "Show the internal control variables of the current thread.")
        .example("thread 2\ninfo omp icvs"),
    command(
        "add-auto-load-safe-path DIR",
        approve,
        "Allow an OMPD library to be loaded from a directory, or from any below it.\n\
         The program names that library, so only the system's directories are allowed otherwise.",
    )
    .example("add-auto-load-safe-path /opt/llvm/lib"),
];

pub(crate) const SUBJECTS: &[(OmpSubject, &str)] = &[
    (OmpSubject::Parallel, "parallel"),
    (OmpSubject::Task, "task"),
    (OmpSubject::Thread, "thread"),
    (OmpSubject::Target, "target"),
];

/// The event that the words after `catch omp` name, and what follows them.
pub(super) fn event(text: &str) -> Result<(OmpEvent, &str)> {
    let (subject, rest) = split_word(text);
    let subject = choice(subject, SUBJECTS)?;
    let (moment, after) = split_word(rest);
    let is_end = choice(moment, &[(false, "begin"), (true, "end")]);
    let (is_end, rest) = is_end.map_or((false, rest), |is_end| (is_end, after));
    Ok((OmpEvent { subject, is_end }, rest))
}

fn approve(console: &mut Console, folder: &str) -> Result {
    let folder = path(required(folder, "directory")?);
    console.engine.approved_folders().push(folder);
    Ok(())
}

pub(super) fn label(console: &Console, thread: ThreadId) -> String {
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

fn threads(console: &mut Console, _: &str) -> Result {
    // The GPU's threads can be listed even where the host's runtime cannot be read.
    let (host, waves) = (host_threads(console), console.engine.omp_waves());
    match host {
        _ if waves.is_empty() => return host,
        Err(cause) => console.warn(&cause.to_string()),
        Ok(()) => {}
    }
    super::device_openmp::list_waves(console, waves);
    Ok(())
}

fn host_threads(console: &mut Console) -> Result {
    let mut rows =
        vec![[" ", "Id", "Num", "Size", "Level", "State", "Where"].map(String::from).to_vec()];
    for thread in console.engine.omp_threads()? {
        let (seat, state) = match &thread.status {
            Ok((seat, state)) => (*seat, state_text(state)),
            Err(cause) => (None, format!("<{cause}>")),
        };
        let number = |part: fn(Seat) -> i64| seat.map_or("-".into(), |seat| part(seat).to_string());
        rows.push(vec![
            if console.engine.selected_thread() == Some(thread.id) { "*" } else { " " }.into(),
            label(console, thread.id),
            number(|seat| seat.number),
            number(|seat| seat.size),
            number(|seat| seat.level),
            state,
            thread.source.as_ref().map_or("-".into(), ToString::to_string),
        ]);
    }
    console.output.print(&table(&rows));
    Ok(())
}

fn regions(console: &mut Console, _: &str) -> Result {
    let regions = console.engine.omp_regions()?;
    let set_aside = console.engine.omp_threads_set_aside();
    if regions.is_empty() && set_aside.is_empty() {
        say!(console, "No parallel region is open.");
    }
    for region in regions {
        let source = region.source.map(|it| format!(" at {it}")).unwrap_or_default();
        let function = region.function.map(|name| format!(" in {name}")).unwrap_or_default();
        let members: Vec<_> =
            region.members.values().map(|&member| label(console, member)).collect();
        let missing = match region.size - members.len() as i64 {
            count @ 1.. => format!(", and {count} that cannot be found"),
            _ => String::new(),
        };
        let (level, size) = (region.level, region.size);
        let indent = "  ".repeat(level.clamp(1, 40) as usize - 1);
        let plural = plural(members.len() as u64);
        say!(
            console,
            "{indent}Level {level}{source}{function}, team of {size}: thread{plural} {}{missing}",
            members.join(", ")
        );
    }
    for thread in set_aside {
        let thread = label(console, thread);
        say!(
            console,
            "Thread {thread} runs a target region on the host, which hides the regions around that."
        );
    }
    Ok(())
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

fn tasks(console: &mut Console, _: &str) -> Result {
    let tasks = console.engine.omp_tasks()?;
    for (index, task) in tasks.chain.iter().enumerate() {
        say!(
            console,
            "{} {}",
            if index == 0 { "Current:" } else { "  created by" },
            task_text(task)
        );
    }
    if tasks.chain.last().is_some_and(|task| !task.is_implicit) {
        say!(console, "  created by a task that has ended");
    }
    say!(console, "Running in the team: {}", tasks.running.len());
    for (thread, task) in &tasks.running {
        say!(console, "  thread {}: {}", label(console, *thread), task_text(task));
    }
    let Some(queued) = tasks.queued else {
        say!(console, "Queued in the team: this runtime does not tell");
        return Ok(());
    };
    say!(console, "Queued in the team: {}", queued.len());
    for same in queued.chunk_by(|one, other| one.body == other.body) {
        let count = if same.len() > 1 { format!(" ({} times)", same.len()) } else { String::new() };
        say!(console, "  {}{count}", task_text(&same[0]));
    }
    Ok(())
}

fn icvs(console: &mut Console, _: &str) -> Result {
    let mut rows = vec![["Name", "Scope", "Value"].map(String::from).to_vec()];
    for icv in console.engine.omp_icvs()? {
        rows.push(vec![icv.name, icv.scope, icv.value.unwrap_or("<unavailable>".into())]);
    }
    console.output.print(&table(&rows));
    Ok(())
}

impl Console {
    /// Prints what the logical stack has folded after the frame at `level`.
    pub(super) fn show_boundaries(&mut self, thread: ThreadId, level: usize) {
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
            Boundary::Launch(launch) => super::device_openmp::launch_text(self, &launch),
            Boundary::Idle => "idle OpenMP worker".into(),
        }
    }
}
