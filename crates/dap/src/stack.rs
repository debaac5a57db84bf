//! Logical stacks, in pages, with a label where the OpenMP runtime's frames are folded.

use engine::{StackFrame, ThreadId};
use serde::Deserialize;
use serde_json::json;
use symbols::FrameKind;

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
}

enum Row {
    Frame(FrameAt, Box<StackFrame>),
    Label(String),
}

impl Session {
    pub fn stack_trace(&mut self, wanted: StackTrace) -> Result {
        let start = wanted.start_frame.unwrap_or(0);
        let count = wanted.levels.filter(|&count| count > 0).unwrap_or(MAX_PAGE).min(MAX_PAGE);
        let end = start.saturating_add(count);
        let rows = if wanted.thread_id == threads::UNLISTED {
            vec![Row::Label("\"thread N\" in the debug console brings wave N into the list".into())]
        } else {
            let thread = threads::find(self.engine(), wanted.thread_id)?;
            self.rows_past(thread, end)
        };
        // Counting the rest would mean unwinding it.
        let total = (rows.len() <= end).then_some(rows.len());
        let page = rows.into_iter().enumerate().skip(start).take(count);
        let frames: Vec<_> =
            page.map(|(at, row)| self.show_row(wanted.thread_id, at, row)).collect();
        if let Some(complaint) = self.engine().take_openmp_complaint() {
            self.link.print(&format!("warning: {complaint}\n"));
        }
        Ok(json!({"stackFrames": frames, "totalFrames": total}))
    }

    /// More than `count` rows, or all that there are.
    fn rows_past(&mut self, thread: ThreadId, count: usize) -> Vec<Row> {
        let (mut rows, mut level) = (Vec::new(), 0);
        while rows.len() <= count {
            match self.engine().frame(thread, level) {
                Ok(Some(frame)) => rows.push(Row::Frame(FrameAt { thread, level }, frame.into())),
                Ok(None) => break,
                Err(cause) => {
                    rows.push(Row::Label(format!("Backtrace stopped: {cause}")));
                    break;
                }
            }
            let boundaries = self.engine().boundaries(thread, level).into_iter();
            rows.extend(boundaries.map(|it| Row::Label(self.console.boundary_text(it))));
            level += 1;
        }
        rows
    }

    fn show_row(&mut self, thread_id: i64, index: usize, row: Row) -> Json {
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
            _ => (shown.frame.name().unwrap_or_else(|| pc.clone()), shown.source()),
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
