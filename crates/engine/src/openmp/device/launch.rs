//! Finds the host thread that launched a kernel and still waits for it.
//!
//! A dispatch does not record its thread. So a launcher is a thread in one of the runtime's launch
//! functions, called for this very kernel, and there must be no other thread that could be meant.

use std::cell::RefCell;
use std::collections::HashMap;

use runtimes::device::{directive_line, kernel_named_by};
use symbols::{Frame, SourceLine};

use super::Walk;
use crate::openmp::logical::Whole;
use crate::openmp::{Boundary, directive};
use crate::{Engine, StackFrame, ThreadId};

/// Who started a kernel.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Launch {
    /// This thread, which waits at a `target` construct. Its frames follow.
    Target(ThreadId),
    /// The same at an OpenACC construct.
    OpenAcc(ThreadId),
    /// One of these, which wait for launches that may be this one. None are known while threads run.
    OneOf(Vec<ThreadId>),
    /// No thread waits where it was launched.
    Asynchronous,
}

type Frames = Vec<(StackFrame, Vec<Boundary>)>;
/// By inferior and dispatch, with the launcher's frames.
type Launches = HashMap<(u32, gpu::DispatchId), (Launch, Whole)>;
/// The epoch, and whether stacks go on past `main`.
type Stamp = (u64, bool);

/// Thousands of waves share one answer.
#[derive(Default)]
pub(in crate::openmp) struct Cache(RefCell<(Option<Stamp>, Launches)>);

/// A host thread with a launch under way.
struct Candidate {
    id: ThreadId,
    /// The frame that called the runtime, unless the runtime launches for a thread that has moved on.
    caller: Option<StackFrame>,
    is_openacc: bool,
    /// Whether it is known to be launching the kernel in question.
    is_certain: bool,
}

fn is_in(frame: &Frame, library: &str) -> bool {
    frame.module_name().starts_with(library)
}

impl Engine {
    pub(super) fn add_launcher(&self, whole: &mut Whole, walk: &Walk) {
        // A running thread has no stack to tell by, and may be the launcher.
        let mut threads = self.threads.on_host(walk.id.inferior).into_iter();
        if threads.any(|(id, _)| self.innermost_frame(id).is_err()) {
            return whole.add(Boundary::Launch(Launch::OneOf(Vec::new())));
        }
        let stamp = Some((self.epoch, self.settings.backtrace_past_main));
        let mut cache = self.openmp.launches.0.borrow_mut();
        if cache.0 != stamp {
            *cache = (stamp, HashMap::new());
        }
        let key = (walk.id.inferior, walk.dispatch.id);
        let (launch, host) = cache.1.entry(key).or_insert_with(|| self.find_launcher(walk));
        whole.add(Boundary::Launch(launch.clone()));
        whole.frames.extend(host.frames.iter().cloned());
        whole.end = host.end;
    }

    fn find_launcher(&self, walk: &Walk) -> (Launch, Whole) {
        let threads = self.threads.on_host(walk.id.inferior).into_iter();
        let candidates: Vec<_> = threads.filter_map(|(id, _)| self.candidate(id, walk)).collect();
        // With GCC some thread waits for every kernel. With clang none need do so.
        let is_gccs = crate::lanes::is_from_gcc(walk.image);
        let launch = match &candidates[..] {
            [Candidate { id, caller: Some(caller), is_openacc, is_certain }]
                if is_gccs || *is_certain =>
            {
                let mut host = self.follow_openers(*id);
                host.frames = from_caller(host.frames, caller, self.launch_line(walk, caller));
                if !host.frames.is_empty() {
                    return (
                        if *is_openacc { Launch::OpenAcc(*id) } else { Launch::Target(*id) },
                        host,
                    );
                }
                Launch::OneOf(vec![*id])
            }
            all if all.iter().all(|it| it.caller.is_none()) => Launch::Asynchronous,
            all => Launch::OneOf(all.iter().map(|it| it.id).collect()),
        };
        (launch, Whole::default())
    }

    /// The line of the kernel's directive. The line table often has another for the call.
    fn launch_line(&self, walk: &Walk, caller: &StackFrame) -> Option<SourceLine> {
        if let Some(line) = directive_line(&walk.kernel) {
            let file = walk.steps.last()?.frame.frame.function()?.die().declared_at()?.file;
            return Some(SourceLine { file, line });
        }
        let module = &caller.frame.module()?.module;
        directive::directive_line(module, module.symbols_named(&walk.kernel).pop()?.address)
    }

    /// The launch that a thread has under way, unless that is of another kernel.
    fn candidate(&self, id: ThreadId, walk: &Walk) -> Option<Candidate> {
        let frames: Vec<_> = self.physical_frames(id).collect();
        let has = |name: &str| frames.iter().any(|it| it.frame.symbol_name() == name);
        let is_openacc = has("GOMP_OFFLOAD_openacc_exec");
        let is_gccs = crate::lanes::is_from_gcc(walk.image);
        let library = match is_gccs {
            true if is_openacc || has("GOMP_OFFLOAD_run") => "libgomp",
            false if has("__tgt_target_kernel") => "libomptarget",
            // The plugin's own thread launches what is asynchronous. It sleeps when there is none.
            true => {
                let at = frames.iter().position(|it| is_in(&it.frame, "libgomp-plugin-gcn"))?;
                let is_asleep =
                    frames[..at].iter().any(|it| it.frame.symbol_name().contains("cond_wait"));
                let is_own = frames[at..].iter().all(|it| {
                    is_in(&it.frame, "libgomp-plugin-gcn") || runtimes::is_system_frame(&it.frame)
                });
                let helper = Candidate { id, caller: None, is_openacc, is_certain: false };
                return (is_own && !is_asleep).then_some(helper);
            }
            false => return None,
        };
        let is_runtimes = |it: &&StackFrame| is_in(&it.frame, library);
        let mut outward = frames.iter().skip_while(|it| !is_runtimes(it));
        let caller = outward.find(|it| !is_runtimes(it))?;
        let call = self.call_in(id.inferior, &caller.frame);
        let passed = call.and_then(|call| {
            self.address_passed(id.inferior, call, |name| kernel_named_by(name).is_some())
        });
        let passed = passed.and_then(|address| self.symbol_around(id.inferior, address));
        let kernel = passed.as_ref().and_then(|(symbol, _)| kernel_named_by(&symbol.name));
        if kernel.is_some_and(|kernel| kernel != walk.kernel) {
            return None;
        }
        // clang makes a task of a `nowait` construct, whose creator has moved on.
        let is_deferred = caller.frame.symbol_name().contains(".omp_task_entry.")
            || caller.frame.symbol_name().starts_with(".omp_outlined.");
        let caller = (!is_deferred).then(|| caller.clone());
        Some(Candidate { id, caller, is_openacc, is_certain: kernel.is_some() })
    }
}

/// The frames of a logical stack from `caller` on, with that on the line of its directive.
fn from_caller(mut frames: Frames, caller: &StackFrame, line: Option<SourceLine>) -> Frames {
    let first = frames.iter().position(|(it, _)| it.frame.id() == caller.frame.id());
    frames.drain(..first.unwrap_or(frames.len()));
    if let Some((first, _)) = frames.first_mut() {
        first.directive = line;
    }
    frames
}
