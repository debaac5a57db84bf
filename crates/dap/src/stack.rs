//! Logical stacks, in pages, with a label where the OpenMP runtime's frames are folded.

use std::ops::Range;

use engine::{StackFrame, ThreadId};
use serde::Deserialize;
use serde_json::json;
use symbols::FrameKind;

use crate::frame_name::FrameFormat;
use crate::handles::FrameAt;
use crate::protocol::{Json, Result};
use crate::session::Session;
use crate::{sources, threads};

/// The most rows in one response, however deep a recursion has gone.
const MAX_PAGE: usize = 10_000;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct StackTrace {
    thread_id: i64,
    start_frame: Option<usize>,
    levels: Option<usize>,
    format: Option<FrameFormat>,
}

enum Row {
    Frame(FrameAt, Box<StackFrame>),
    Label(String),
}

impl Session {
    pub fn stack_trace(&mut self, wanted: StackTrace) -> Result {
        let (start, format) = (wanted.start_frame.unwrap_or(0), wanted.format.unwrap_or_default());
        let count = wanted.levels.filter(|&count| count > 0).unwrap_or(MAX_PAGE).min(MAX_PAGE);
        let end = start.saturating_add(count);
        let (page, total) = if wanted.thread_id == threads::UNLISTED {
            let hint = "\"thread N\" in the debug console brings wave N into the list";
            (Vec::from_iter((start == 0).then(|| Row::Label(hint.into()))), Some(1))
        } else {
            let thread = threads::find(self.engine(), wanted.thread_id)?;
            self.rows(thread, start..end)
        };
        let frames: Vec<_> = (start..end)
            .zip(page)
            .map(|(at, row)| self.show_row(wanted.thread_id, at, row, format))
            .collect();
        if let Some(complaint) = self.engine().take_openmp_complaint() {
            self.link.print(&format!("warning: {complaint}\n"));
        }
        Ok(json!({"stackFrames": frames, "totalFrames": total}))
    }

    /// The rows of one page, and how many there are in all if none follows it. Counting the rest
    /// would mean unwinding it.
    fn rows(&mut self, thread: ThreadId, page: Range<usize>) -> (Vec<Row>, Option<usize>) {
        let (mut rows, mut count) = (Vec::new(), 0);
        let mut add = |row| {
            rows.extend(page.contains(&count).then_some(row));
            count += 1;
            count
        };
        let (mut level, mut seen) = (0, 0);
        while seen <= page.end {
            match self.engine().frame(thread, level) {
                Ok(Some(frame)) => seen = add(Row::Frame(FrameAt { thread, level }, frame.into())),
                Ok(None) => break,
                Err(cause) => {
                    seen = add(Row::Label(format!("Backtrace stopped: {cause}")));
                    break;
                }
            }
            for boundary in self.engine().boundaries(thread, level) {
                seen = add(Row::Label(self.console.boundary_text(boundary)));
            }
            level += 1;
        }
        (rows, (seen <= page.end).then_some(seen))
    }

    fn show_row(&mut self, thread_id: i64, index: usize, row: Row, format: FrameFormat) -> Json {
        let (at, shown) = match row {
            Row::Frame(at, shown) => (at, shown),
            Row::Label(name) => {
                let id = self.handles.frame_id(thread_id, index, None);
                return json!({"id": id, "name": name, "line": 0, "column": 0, "presentationHint": "label"});
            }
        };
        let pc = format!("{:#x}", shown.frame.pc());
        let (name, line) = match shown.frame.kind() {
            _ if shown.is_debugger_call => ("<function called from wavebreak>".into(), None),
            FrameKind::SignalTrampoline => ("<signal handler called>".into(), None),
            _ => (self.frame_name(&shown, format), shown.source()),
        };
        let place = line.and_then(|it| Some((sources::path_of(self.engine(), &it.file)?, it.line)));
        let line =
            place.as_ref().map(|(_, line)| line.saturating_sub(1) + self.client.first_line());
        json!({
            "id": self.handles.frame_id(thread_id, index, Some(at)),
            "name": name,
            "source": place.as_ref().map(|(path, _)| sources::source(path)),
            "line": line.unwrap_or(0),
            "column": line.map_or(0, |_| self.client.first_column()),
            "instructionPointerReference": pc,
            "presentationHint": place.is_none().then_some("subtle"),
        })
    }

    /// The frame with this id. Without one, or for a label, it is the innermost in focus.
    pub fn frame_or_focus(&mut self, id: Option<i64>) -> Result<Option<FrameAt>> {
        let named = id.map(|id| self.handles.frame(id)).transpose()?.flatten();
        Ok(named.or_else(|| Some(FrameAt { thread: self.living(self.focus)?, level: 0 })))
    }

    pub fn select(&mut self, frame: Option<FrameAt>) -> Result<()> {
        if let Some(FrameAt { thread, level }) = frame {
            self.engine().select_thread(thread);
            self.engine().select_frame(level)?;
        }
        Ok(())
    }
}
