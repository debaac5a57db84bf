//! Stacks in which a wait is one frame, so that threads which spin in the same call look the same.

use std::collections::HashMap;

use engine::Engine;
use report::{Frame, Stack, ThreadStack};

use super::libraries::depth_in_libraries;
use super::survey::{Activity, SHIM_LABEL, Thread};
use crate::snapshot::{describe, frames_of};

/// A thread's logical stack, with all that it is doing in a library as one frame.
pub(super) fn tidy_stack(engine: &Engine, thread: &Thread) -> Stack {
    let frames = frames_of(engine, thread.id);
    let depth = depth_in_libraries(frames.iter().map(|it| &it.frame));
    let name = match (&thread.activity, thread.called()) {
        (Activity::Helper, _) => "<a library's own thread>",
        (Activity::Shim, _) => SHIM_LABEL,
        (Activity::Idle, _) => "<idle OpenMP worker>",
        (Activity::Parked, _) => "<idle, or at the end of a parallel region>",
        (Activity::RegionEnd, _) => "<end of the parallel region>",
        (_, "") => "<in a library>",
        (_, name) => name,
    };
    let wait = Frame { function: Some(name.into()), ..Frame::default() };
    let own = frames.iter().skip(depth).filter(|_| !thread.is_bystander()).map(describe);
    Stack((depth > 0).then_some(wait).into_iter().chain(own).collect())
}

/// The stacks of all threads and waves. With `all`, those of the libraries' own threads too.
pub fn thread_stacks(engine: &Engine, all: bool) -> Vec<ThreadStack> {
    let (mut stacks, mut known) = (Vec::<ThreadStack>::new(), HashMap::new());
    for id in engine.threads() {
        let stack = match Thread::of(engine, id) {
            Some(thread) if thread.is_bystander() && !all => continue,
            Some(thread) => tidy_stack(engine, &thread),
            None => Stack(frames_of(engine, id).iter().map(describe).collect()),
        };
        let labels: Vec<_> = stack.0.iter().map(Frame::label).collect();
        let at = *known.entry((id.inferior, id.is_wave(), labels)).or_insert(stacks.len());
        if at == stacks.len() {
            let process = engine.inferior(id.inferior).ok().and_then(|it| it.pid()).unwrap_or(0);
            stacks.push(ThreadStack { process, threads: Vec::new(), is_wave: id.is_wave(), stack });
        }
        stacks[at].threads.extend(engine.thread_number(id));
    }
    stacks
}
