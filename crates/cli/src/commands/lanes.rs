//! The lanes of a wave, and the GPU's agents, queues and dispatches.

use engine::{GpuContents, Lane, LaneState, ThreadId};
use gpu::FenceScope;

use super::threads::split_sweep;
use crate::Console;
use crate::command::{Command, command};
use crate::error::{Result, bail, error};
use crate::output::say;
use crate::render::table;

pub(super) const COMMANDS: &[Command] = &[
    command("info agents", info_agents, "List the GPUs.")
        .example("catch omp target\nrun\ninfo agents"),
    command("info queues", info_queues, "List the GPUs' queues.")
        .example("catch omp target\nrun\ninfo queues"),
    command("info dispatches", info_dispatches, "List the kernels that are running.")
        .example("break saxpy.c:11\nrun\ninfo dispatches"),
    command(
        "info lanes [-all | -active | -inactive] [N...]",
        info_lanes,
        "List the lanes of the selected wave: A is active, I inactive, and U, with -all, unused.",
    )
    .example("info lanes -inactive"),
    command("lane [N]", lane, "Select the lane whose values are shown, or say which is selected.")
        .example("lane 5"),
    command(
        "lane apply [all | N...] [-active | -inactive] [-q] [-c | -s] COMMAND",
        apply,
        "Run a command in several lanes. The flags are those of \"thread apply\".",
    )
    .example("lane apply 0-3 print i"),
];

/// The selected inferior's GPUs, and the selected wave.
fn contents(console: &Console) -> Result<(GpuContents, Option<gpu::Wave>)> {
    let wave = console.engine.selected_thread().and_then(|thread| console.engine.wave(thread));
    Ok((console.engine.gpu_contents(console.engine.selected_inferior().number)?, wave))
}

/// Each row says whether it is the selected one.
fn show_table<const N: usize>(
    console: &Console,
    noun: &str,
    heading: [&str; N],
    rows: Vec<(bool, [String; N])>,
) -> Result {
    if rows.is_empty() {
        say!(console, "No {noun} are currently active.");
        return Ok(());
    }
    let marked = |(is_selected, cells): (bool, [String; N])| {
        std::iter::once(if is_selected { "*" } else { " " }.into()).chain(cells).collect()
    };
    let all = std::iter::once((false, heading.map(String::from))).chain(rows);
    console.output.print(&table(&all.map(marked).collect::<Vec<_>>()));
    Ok(())
}

fn info_agents(console: &mut Console, _: &str) -> Result {
    let (contents, wave) = contents(console)?;
    let row = |agent: gpu::Agent| {
        let id = agent.id.0;
        let cells = [
            id.to_string(),
            "A".into(),
            format!("AMDGPU Agent (GPUID {})", agent.driver_id),
            agent.architecture,
            agent.name,
            agent.cores.to_string(),
            agent.wave_slots.to_string(),
            agent.location.unwrap_or_else(|| "-".into()),
        ];
        (wave.is_some_and(|wave| wave.agent.0 == id), cells)
    };
    let heading =
        ["Id", "State", "Target Id", "Architecture", "Device Name", "Cores", "Threads", "Location"];
    show_table(console, "agents", heading, contents.agents.into_iter().map(row).collect())
}

fn info_queues(console: &mut Console, _: &str) -> Result {
    let (contents, wave) = contents(console)?;
    let row = |queue: &gpu::Queue| {
        let cells = [
            queue.id.0.to_string(),
            format!("AMDGPU Queue {}:{} (QID {})", queue.agent.0, queue.id.0, queue.driver_id),
            "HSA".into(),
            queue.read_index.to_string(),
            queue.write_index.to_string(),
            queue.size.to_string(),
            format!("{:#018x}", queue.address),
        ];
        (wave.is_some_and(|wave| wave.queue == queue.id), cells)
    };
    let heading = ["Id", "Target Id", "Type", "Read", "Write", "Size", "Address"];
    show_table(console, "queues", heading, contents.queues.iter().map(row).collect())
}

fn info_dispatches(console: &mut Console, _: &str) -> Result {
    let (contents, wave) = contents(console)?;
    let row = |(dispatch, kernel): &(gpu::Dispatch, Option<String>)| {
        let agent = contents.queues.iter().find(|queue| queue.id == dispatch.queue);
        let agent = agent.map_or("?".into(), |queue| queue.agent.0.to_string());
        let fence = |letter, scope| match scope {
            FenceScope::None => None,
            FenceScope::Agent => Some(format!("{letter}a")),
            FenceScope::System => Some(format!("{letter}s")),
        };
        let fences = [
            dispatch.has_barrier.then(|| "B".into()),
            fence('A', dispatch.acquire),
            fence('R', dispatch.release),
        ];
        let cells = [
            dispatch.id.0.to_string(),
            format!(
                "AMDGPU Dispatch {agent}:{}:{} (PKID {})",
                dispatch.queue.0, dispatch.id.0, dispatch.packet
            ),
            format!("{:?}", dispatch.grid).replace(' ', ""),
            format!("{:?}", dispatch.workgroup).replace(' ', ""),
            fences.into_iter().flatten().collect::<Vec<_>>().join("|"),
            kernel.clone().unwrap_or_else(|| format!("{:#x}", dispatch.entry)),
        ];
        (wave.is_some_and(|wave| wave.dispatch == Some(dispatch.id)), cells)
    };
    let heading = ["Id", "Target Id", "Grid", "Workgroup", "Fence", "Kernel Function"];
    show_table(console, "dispatches", heading, contents.dispatches.iter().map(row).collect())
}

fn selected_thread(console: &Console) -> Result<ThreadId> {
    console.engine.selected_thread().ok_or_else(|| error!("No thread selected."))
}

/// The selected wave's lanes that `words` mean: numbers, ranges, and the flags for their states.
fn lanes_named(console: &mut Console, words: &[&str]) -> Result<Vec<Lane>> {
    let mut lanes = console.engine.lanes(selected_thread(console)?)?;
    let (flags, numbers): (Vec<&str>, Vec<&str>) =
        words.iter().filter(|word| **word != "all").partition(|word| word.starts_with('-'));
    let all: Vec<u32> = lanes.iter().map(|lane| lane.number).collect();
    let numbers = console.numbers(&numbers.join(" "), &all)?;
    let states = match flags[..] {
        [] if numbers.is_empty() => &[LaneState::Active, LaneState::Inactive][..],
        [] | ["-all"] => &[LaneState::Active, LaneState::Inactive, LaneState::Unused],
        ["-active"] => &[LaneState::Active],
        ["-inactive"] => &[LaneState::Inactive],
        _ => bail!("Give at most one of -all, -active and -inactive."),
    };
    lanes.retain(|lane| {
        states.contains(&lane.state) && (numbers.is_empty() || numbers.contains(&lane.number))
    });
    Ok(lanes)
}

impl Console {
    /// Does `work` for each lane with that lane selected, and then selects the earlier one again.
    pub(crate) fn for_each_lane(
        &mut self,
        lanes: &[Lane],
        mut work: impl FnMut(&mut Self, &Lane) -> Result,
    ) -> Result {
        let thread = selected_thread(self)?;
        let before = self.engine.current_lane(thread);
        let result = lanes.iter().try_for_each(|lane| {
            self.engine.select_lane(thread, lane.number)?;
            work(self, lane)
        });
        // The work may have let the wave run to its end.
        let _ = self.engine.select_lane(thread, before);
        result
    }
}

fn info_lanes(console: &mut Console, text: &str) -> Result {
    let lanes = lanes_named(console, &text.split_whitespace().collect::<Vec<_>>())?;
    let thread = selected_thread(console)?;
    let current = console.engine.current_lane(thread);
    let mut rows = Vec::new();
    console.for_each_lane(&lanes, |console, lane| {
        let (state, frame) = match (lane.state, console.engine.frame(thread, 0)?) {
            (LaneState::Active, Some(frame)) => ("A", console.frame_text(&frame)),
            (LaneState::Unused, _) => ("U", "<unused>".into()),
            _ => ("I", "<inactive>".into()),
        };
        rows.push((
            lane.number == current,
            [lane.number.to_string(), state.into(), lane.target_id.clone(), frame],
        ));
        Ok(())
    })?;
    if rows.is_empty() {
        say!(console, "No lanes match '{text}'.");
        return Ok(());
    }
    show_table(console, "lanes", ["Id  ", "State", "Target Id", "Frame"], rows)
}

fn lane(console: &mut Console, number: &str) -> Result {
    let thread = selected_thread(console)?;
    if !number.is_empty() {
        let number = console.integer(number)?;
        console.engine.select_lane(thread, number)?;
    }
    let lane =
        console.engine.lanes(thread)?.swap_remove(console.engine.current_lane(thread) as usize);
    let label = console.engine.thread_label(thread).unwrap_or_default();
    if number.is_empty() {
        say!(console, "[Current lane is {}, thread {label} ({})]", lane.number, lane.target_id);
        return Ok(());
    }
    say!(console, "[Switching to thread {label}, lane {} ({})]", lane.number, lane.target_id);
    if lane.state != LaneState::Active {
        console.warn(
            "Current lane is inactive, so its variables may belong to another place in the \
             program.",
        );
    }
    console.show_frame(&console.engine.selected_frame()?);
    Ok(())
}

fn apply(console: &mut Console, text: &str) -> Result {
    let (words, sweep) = split_sweep(text, "lane")?;
    let lanes = lanes_named(console, &words)?;
    console.for_each_lane(&lanes, |console, lane| {
        sweep.run(console, &format!("\nLane {} ({}):", lane.number, lane.target_id))
    })
}
