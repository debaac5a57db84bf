//! Many threads at once: their values side by side, and their stacks as one tree.

use engine::{LaneState, StackFrame, ThreadId};
use eval::{Expression, Options};

use super::values::Layout;
use crate::Console;
use crate::command::{Command, command};
use crate::error::Result;
use crate::output::say;
use crate::parse::required;

pub(super) const COMMANDS: &[Command] = &[
    command(
        "compare[/FORMAT] [-device] EXPRESSION",
        compare,
        "Print a value for each thread of the team, or each active lane of the wave.\nEqual \
         values share a line.\nWith -device, list the elements in which a variable differs from \
         its copy on the GPU.",
    )
    .example("compare/x sum\ncompare -device a"),
    command(
        "stacks",
        stacks,
        "Show the stacks of all threads and waves as one tree, outermost frames first.",
    )
    .example("attach 4242\nstacks"),
];

/// A wider value does not push the other lines' threads to the right.
const MAX_ALIGNED_WIDTH: usize = 40;

fn value_in(
    console: &mut Console,
    frame: &StackFrame,
    expression: &Expression,
    options: &Options,
) -> String {
    let context = console.engine.context_of(frame);
    let text = expression
        .evaluate(&context)
        .and_then(|value| eval::format_value(&value, &context, options));
    text.unwrap_or_else(|cause| format!("<error: {cause}>"))
}

fn compare(console: &mut Console, text: &str) -> Result {
    let (layout, text) = Layout::split(text)?;
    let options =
        Options { pretty: false, ..layout.for_value("compare", console.print_options())? };
    if let ("-device", variable) = text.split_once(' ').unwrap_or((text, "")) {
        return super::maps::compare(console, variable, &options);
    }
    let expression = console.expression(required(text, "expression to compare")?)?;
    let selected = console.engine.selected_frame()?;
    let thread = console.engine.selected_thread().ok_or(engine::Error::NoStack)?;

    let mut values: Vec<(String, u32)> = Vec::new();
    let noun = if console.engine.lanes_as_threads(thread).is_some() {
        let mut lanes = console.engine.lanes(thread)?;
        lanes.retain(|lane| lane.state == LaneState::Active);
        console.for_each_lane(&lanes, |console, lane| {
            let frame = console.engine.selected_frame()?;
            values.push((value_in(console, &frame, &expression, &options), lane.number));
            Ok(())
        })?;
        "lane"
    } else {
        for member in team(console, thread) {
            console.check_interrupt()?;
            let own = if member == thread {
                Some(selected.clone())
            } else {
                counterpart(console, member, &selected)
            };
            let elsewhere = || format!("<not in {}>", selected.frame.name().unwrap_or_default());
            let value = own
                .map_or_else(elsewhere, |frame| value_in(console, &frame, &expression, &options));
            values.extend(console.engine.thread_number(member).map(|number| (value, number)));
        }
        "thread"
    };

    let mut groups: Vec<(String, Vec<u32>)> = Vec::new();
    for (value, number) in values {
        match groups.iter_mut().find(|(known, _)| *known == value) {
            Some((_, numbers)) => numbers.push(number),
            None => groups.push((value, vec![number])),
        }
    }
    let width = groups
        .iter()
        .map(|(value, _)| value.chars().count())
        .filter(|&it| it <= MAX_ALIGNED_WIDTH)
        .max();
    for (value, numbers) in groups {
        let who = report::numbered(noun, &numbers);
        say!(console, "{text} = {value:0$}   {who}", width.unwrap_or(0));
    }
    Ok(())
}

/// The waves of a wave's workgroup, or the members of a host thread's innermost region. Outside
/// any region, all host threads.
fn team(console: &Console, thread: ThreadId) -> Vec<ThreadId> {
    let engine = &console.engine;
    let regions =
        if thread.is_wave() { Vec::new() } else { engine.omp_regions().unwrap_or_default() };
    let own = regions.into_iter().filter(|region| region.members.values().any(|&id| id == thread));
    if let Some(innermost) = own.max_by_key(|region| region.level) {
        return innermost.members.into_values().collect();
    }
    let workgroup = |id| engine.wave(id).map(|wave| (wave.dispatch, wave.workgroup));
    let mut threads = engine.threads();
    threads.retain(|&id| id.inferior == thread.inferior && workgroup(id) == workgroup(thread));
    threads
}

/// A thread's innermost frame in the function of `model`.
fn counterpart(console: &Console, thread: ThreadId, model: &StackFrame) -> Option<StackFrame> {
    console.engine.frames(thread).find(|it| it.frame.id().function == model.frame.id().function)
}

fn stacks(console: &mut Console, _: &str) -> Result {
    let trees = diagnose::merged_stacks(&console.engine);
    if trees.is_empty() {
        return Err(engine::Error::NoStack.into());
    }
    for (inferior, tree) in &trees {
        if trees.len() > 1 {
            say!(console, "Inferior {inferior}:");
        }
        console.output.print(&tree.to_string());
    }
    Ok(())
}
