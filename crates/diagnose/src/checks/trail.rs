//! The source of an instruction and of the calls that led to it, which the simulator has kept.

use std::rc::Rc;

use engine::{Engine, SourceText, ThreadId};
use gpu::{Occurrence, Violation};
use report::{Frame, Related, Stack};
use symbols::{LoadedModule, SourceLine};

use crate::snapshot::frame_at;

/// Where compilers and their libraries keep their headers.
const SYSTEM_FOLDERS: [&str; 4] = ["/usr/include/", "/usr/lib/", "/opt/rocm", "/include/hip/"];

/// One function on a trail, called or inlined.
pub(super) struct Step {
    pub frame: Frame,
    /// The text of its source file, if that is at hand.
    pub text: Option<Rc<SourceText>>,
}

impl Step {
    pub fn function(&self) -> &str {
        self.frame.function.as_deref().unwrap_or_default()
    }

    /// The source line that is `back` before its own.
    pub fn source(&self, back: u32) -> Option<&str> {
        self.text.as_ref()?.line(self.frame.line?.checked_sub(back)?)
    }

    fn is_in_system_header(&self) -> bool {
        let path = self.text.as_ref().map(|text| text.path.to_string_lossy());
        let path = path.as_deref().or(self.frame.file.as_deref()).unwrap_or_default();
        SYSTEM_FOLDERS.iter().any(|folder| path.contains(folder))
    }
}

/// An occurrence, with its functions from the innermost.
pub(super) struct Trail<'a> {
    pub occurrence: &'a Occurrence,
    pub steps: Vec<Step>,
    lanes_are_threads: bool,
}

/// The functions at `pc`, each with its line.
fn functions_at(loaded: &LoadedModule, pc: u64) -> Vec<(Option<String>, Option<SourceLine>)> {
    let address = loaded.to_file(pc);
    let mut line = loaded.module.line_at(address).map(|entry| entry.source);
    let mut functions = Vec::new();
    for function in loaded.module.functions_at(address) {
        functions.push((Some(function.name()), std::mem::replace(&mut line, function.call_site())));
    }
    if functions.is_empty() {
        functions.push((loaded.module.symbol_at(address).map(|it| it.demangled()), line));
    }
    functions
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
            let loaded = modules.iter().find(|loaded| loaded.contains(inside));
            for (name, line) in loaded.map_or(vec![(None, None)], |it| functions_at(it, inside)) {
                let line = line.filter(|line| line.line != 0);
                let text = line.as_ref().and_then(|line| engine.sources.text(&line.file).ok());
                steps.push(Step { frame: frame_at(pc, name, line.as_ref(), loaded), text });
            }
        }
        Self { occurrence, steps, lanes_are_threads: engine.lanes_as_threads(thread).is_some() }
    }

    /// The innermost function that the user wrote, as far as can be told.
    pub fn culprit(&self) -> &Step {
        let own = || self.steps.iter().filter(|step| !step.is_in_system_header());
        let with_line = || own().find(|step| step.frame.line.is_some());
        own().find(|step| step.text.is_some()).or_else(with_line).unwrap_or(&self.steps[0])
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
