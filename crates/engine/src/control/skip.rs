//! The functions that `step` passes over.

use regex_lite::Regex;

use crate::{Engine, StackFrame, ThreadId};

/// Functions that are not stepped into: those that match each pattern that is given.
#[derive(Clone, Debug)]
pub struct Skip {
    /// For the function's name.
    pub function: Option<Regex>,
    /// For the path of its source file.
    pub file: Option<Regex>,
}

impl Engine {
    pub(super) fn is_skipped(&self, StackFrame { frame, .. }: &StackFrame) -> bool {
        let matches = |pattern: &Option<Regex>, text: &dyn Fn() -> Option<String>| {
            pattern
                .as_ref()
                .is_none_or(|pattern| text().is_some_and(|text| pattern.is_match(&text)))
        };
        let path = || Some(frame.source()?.file.path.to_string_lossy().into());
        self.settings
            .skips
            .values()
            .any(|skip| matches(&skip.function, &|| frame.name()) && matches(&skip.file, &path))
    }

    /// Steps into the inlined function that starts at the thread's pc, if there is one to enter.
    pub(super) fn enter_hidden_frame(&mut self, thread: ThreadId) -> bool {
        let next =
            self.threads.get(thread).ok().and_then(|it| it.standing.hidden_frames.checked_sub(1));
        let is_wanted = |&index: &usize| {
            self.unwind(thread, index, true).ok().flatten().is_some_and(|it| !self.is_skipped(&it))
        };
        let (Some(next), Ok(thread)) = (next.filter(is_wanted), self.threads.get_mut(thread))
        else {
            return false;
        };
        thread.standing.hidden_frames = next;
        true
    }
}
