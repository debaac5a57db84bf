//! The source of an instruction and of the calls that led to it, which the simulator has kept.

use std::rc::Rc;

use engine::{Engine, SourceText, ThreadId};
use gpu::{Occurrence, Violation};
use report::{Frame, Related, Stack};
use runtimes::device::KERNEL_PREFIX;
use runtimes::is_users_line;
use symbols::LoadedModule;

use crate::snapshot::{frame_at, functions_at};

/// One function on a trail, called or inlined.
pub(super) struct Step {
    pub frame: Frame,
    /// The text of its source file, if that is at hand.
    text: Option<Rc<SourceText>>,
    has_own_line: bool,
}

impl Step {
    pub fn function(&self) -> &str {
        self.frame.function.as_deref().unwrap_or_default()
    }

    /// The source line that is `back` before its own.
    pub fn source(&self, back: u32) -> Option<&str> {
        self.text.as_ref()?.line(self.frame.line?.checked_sub(back)?)
    }

    /// Whether it is the body of an OpenMP or OpenACC construct.
    pub fn is_region(&self) -> bool {
        ["._omp_fn.", "omp_outlined", KERNEL_PREFIX].iter().any(|it| self.function().contains(it))
    }

    /// Whether the user is known to have written it.
    pub fn is_the_programs(&self) -> bool {
        self.has_own_line || self.is_region()
    }
}

/// An occurrence, with its functions from the innermost.
pub(super) struct Trail<'a> {
    pub occurrence: &'a Occurrence,
    pub steps: Vec<Step>,
    lanes_are_threads: bool,
}

impl<'a> Trail<'a> {
    /// Those of where a violation's wave is, and of what happened earlier.
    pub fn both(
        engine: &mut Engine,
        thread: ThreadId,
        violation: &'a Violation,
    ) -> (Self, Option<Self>) {
        let earlier = violation.earlier.as_ref().map(|it| Self::new(engine, thread, it));
        (Self::new(engine, thread, &violation.here), earlier)
    }

    pub fn new(engine: &mut Engine, thread: ThreadId, occurrence: &'a Occurrence) -> Self {
        let modules = engine.inferior(thread.inferior).map(|it| it.modules_for(true).clone());
        let modules = modules.unwrap_or_default();
        let calls = occurrence.callers.iter().map(|&pc| (pc, pc.wrapping_sub(1)));
        let mut steps = Vec::new();
        for (pc, inside) in [(occurrence.pc, occurrence.pc)].into_iter().chain(calls) {
            let loaded = LoadedModule::holding(&modules, inside);
            for (name, line) in loaded.map_or(vec![(None, None)], |it| functions_at(it, inside)) {
                let line = line.filter(|line| line.line != 0);
                let text = line.as_ref().and_then(|line| engine.sources.text(&line.file).ok());
                let has_own_line = line.as_ref().is_some_and(is_users_line);
                let frame = frame_at(pc, name, line.as_ref(), loaded);
                steps.push(Step { frame, text, has_own_line });
            }
        }
        Self { occurrence, steps, lanes_are_threads: engine.lanes_as_threads(thread).is_some() }
    }

    /// The innermost function that the user wrote, as far as can be told.
    pub fn culprit(&self) -> &Step {
        let own = || self.steps.iter().filter(|step| step.is_the_programs());
        let with_line = own().find(|step| step.has_own_line);
        with_line.or_else(|| own().next()).unwrap_or(&self.steps[0])
    }

    pub fn place(&self) -> Related {
        let Occurrence { workgroup: [x, y, z], wave, lane, .. } = *self.occurrence;
        let culprit = self.culprit();
        let Frame { function, file, line, .. } = culprit.frame.clone();
        Related {
            label: String::new(),
            file,
            line,
            source: culprit.source(0).map(String::from),
            function,
            thread: format!("wave ({x},{y},{z})/{wave}"),
            lane: lane.filter(|&lane| self.lanes_are_threads || lane != 0),
            stack: Stack(self.steps.iter().map(|step| step.frame.clone()).collect()),
        }
    }
}
