//! OpenMP's threads, regions, tasks and control variables.

use engine::{OmpEvent, OmpSubject, OmpWave, Seat};

use crate::Console;
use crate::command::{Command, command};
use crate::error::Result;
use crate::output::say;
use crate::parse::{choice, path, required, split_word};
use crate::render::{label, state_text, table, task_text};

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
        "Allow an OMPD library to be loaded from a directory, or from any below it.\nThe program \
         names that library, so only the system's directories are allowed otherwise.",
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

fn threads(console: &mut Console, _: &str) -> Result {
    // The GPU's threads can be listed even where the host's runtime cannot be read.
    let (host, waves) = (host_threads(console), console.engine.omp_waves());
    match host {
        _ if waves.is_empty() => return host,
        Err(cause) => console.warn(&cause.to_string()),
        Ok(()) => {}
    }
    list_waves(console, waves);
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

fn list_waves(console: &mut Console, waves: Vec<OmpWave>) {
    let heading = [" ", "Id", "Team", "Num", "Size", "Level", "State", "Where"];
    let mut rows = vec![heading.map(String::from).to_vec()];
    for wave in waves {
        let numbers = |part: fn(&Seat) -> i64| {
            let mut numbers: Vec<_> = wave.seats.iter().map(|seat| part(seat) as u32).collect();
            numbers.dedup();
            if numbers.is_empty() { "-".into() } else { report::ranges(numbers, ",") }
        };
        rows.push(vec![
            if console.engine.selected_thread() == Some(wave.id) { "*" } else { " " }.into(),
            label(console, wave.id),
            wave.team.map_or("-".into(), |team| team.to_string()),
            numbers(|seat| seat.number),
            numbers(|seat| seat.size),
            numbers(|seat| seat.level),
            state_text(&wave.state),
            wave.source.as_ref().map_or("-".into(), ToString::to_string),
        ]);
    }
    say!(console, "On the GPU:");
    console.output.print(&table(&rows));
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
        let plural = report::plural(members.len() as u64);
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
            "Thread {thread} runs a target region on the host, which hides the regions around \
             that."
        );
    }
    Ok(())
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
