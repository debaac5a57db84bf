//! Tells the editor, after each request, whether the program has stopped or gone, and why.

use engine::{BreakpointKind, Exit, Hit, HitDetail, Reason, Stop, ThreadId};
use eval::Value;
use serde_json::json;

use crate::link::Work;
use crate::protocol::{Json, Result, error};
use crate::session::{Phase, Session};
use crate::threads::{self, OfThread};

/// A stop as the editor hears of it.
pub struct Stopped {
    reason: &'static str,
    thread: Option<ThreadId>,
    description: Option<String>,
    breakpoints: Option<Vec<u32>>,
    exception: Option<Exception>,
    /// What the function that was stepped out of has returned.
    returned: Option<Value>,
}

/// A finding or a caught event.
pub struct Exception {
    id: String,
    description: String,
    is_error: bool,
    details: Json,
}

impl From<report::Finding> for Exception {
    fn from(finding: report::Finding) -> Self {
        let text = finding.to_string();
        // The editor shows the kind itself, from the id.
        let description = text.find(&finding.message).map_or(&text[..], |at| &text[at..]);
        Self {
            id: finding.kind.to_string(),
            description: description.trim_end().into(),
            is_error: true,
            details: json!({
                "message": finding.message,
                "typeName": finding.kind,
                "evaluateName": finding.variable,
                "stackTrace": finding.stack.to_string(),
            }),
        }
    }
}

impl Stopped {
    pub fn new(reason: &'static str, thread: Option<ThreadId>) -> Self {
        let (description, breakpoints, exception, returned) = Default::default();
        Self { reason, thread, description, breakpoints, exception, returned }
    }

    pub fn for_exception(thread: ThreadId, exception: Exception) -> Self {
        Self { exception: Some(exception), ..Self::new("exception", Some(thread)) }
    }

    pub fn described(self, description: &str) -> Self {
        Self { description: Some(description.into()), ..self }
    }
}

impl Session {
    pub fn report_state(&mut self, work: Work) {
        let mut exit = None;
        match work.stop {
            Some(Stop { reason: Reason::Exited(_, how), .. }) if !self.has_program() => {
                exit = Some(how)
            }
            Some(stop) => self.unreported = Some(self.describe(stop, work.paused)),
            // The engine has failed on the way, and has stopped everything.
            None if work.has_resumed => self.unreported = Some(Stopped::new("pause", None)),
            None => {}
        }
        if !self.has_program() {
            self.report_end(exit);
        } else if let Some(stopped) = self.unreported.take_if(|_| !work.is_abandoned) {
            self.report_stop(stopped);
        }
    }

    fn has_program(&mut self) -> bool {
        self.engine().inferiors().any(|inferior| inferior.pid().is_some())
    }

    fn report_end(&mut self, exit: Option<Exit>) {
        if !matches!(self.phase, Phase::Configuring | Phase::Started) {
            return;
        }
        (self.phase, self.focus, self.unreported) = (Phase::Ended, None, None);
        self.handles.clear();
        self.link.streams.drain();
        if let Some(exit) = exit {
            let code = match exit {
                Exit::Code(code) => code,
                Exit::Signal(signal) => signal.exit_status(),
            };
            self.link.outbox().event("exited", json!({"exitCode": code}));
        }
        self.link.outbox().event("terminated", Json::Null);
    }

    fn report_stop(&mut self, stopped: Stopped) {
        (self.phase, self.focus) = (Phase::Started, self.living(stopped.thread));
        self.handles.clear();
        self.link.streams.drain();
        self.report_threads();
        let thread = self.focus.and_then(|id| self.console.engine().global_thread_number(id));
        let body = json!({
            "reason": stopped.reason,
            "description": stopped.description,
            "text": stopped.exception.as_ref().map(|exception| &exception.id),
            "threadId": thread,
            "allThreadsStopped": true,
            "hitBreakpointIds": stopped.breakpoints,
        });
        (self.handles.exception, self.handles.returned) = (stopped.exception, stopped.returned);
        self.link.outbox().event("stopped", body);
    }

    fn describe(&mut self, Stop { thread, reason }: Stop, paused: Option<i64>) -> Stopped {
        let plain = |reason| Stopped::new(reason, Some(thread));
        let engine = self.console.engine();
        match reason {
            Reason::Hit(hits) => self.describe_hits(thread, &hits),
            Reason::Stepped { .. } | Reason::Arrived | Reason::CallReturned(_) => plain("step"),
            Reason::Finished(function) => {
                // The console has said why, if it cannot be found.
                let returned = function.and_then(|it| engine.returned_value(thread, &it).ok()?);
                Stopped { returned, ..plain("step") }
            }
            Reason::Signal(received) => {
                Stopped::for_exception(thread, diagnose::explain(engine, thread, &received).into())
            }
            // The console has printed them all.
            Reason::Violations(violations) => {
                let first = violations.first();
                let finding = first.map(|it| diagnose::explain_violation(engine, thread, it));
                Stopped { exception: finding.map(Exception::from), ..plain("exception") }
            }
            Reason::FortranError => {
                let description = "The Fortran runtime has reported an error in the program's \
                                   output. The program ends when it is continued.";
                let (id, description) = ("fortran-error".into(), description.into());
                let exception = Exception { id, description, is_error: true, details: Json::Null };
                Stopped::for_exception(thread, exception)
            }
            Reason::Interrupted(_) => {
                let named = paused.and_then(|id| threads::find(engine, id).ok());
                Stopped::new("pause", named.or(Some(thread)))
            }
            Reason::ThreadExited | Reason::NothingRuns => {
                plain("step").described("The thread has ended")
            }
            Reason::Exited(pid, _) => plain("pause").described(&format!("Process {pid} has ended")),
        }
    }

    fn describe_hits(&self, thread: ThreadId, hits: &[Hit]) -> Stopped {
        let table = self.link.breakpoints.borrow();
        let numbers = hits.iter().map(|hit| hit.breakpoint.number);
        let plain = |reason| Stopped::new(reason, Some(thread));
        if numbers.clone().any(|number| Some(number) == table.entry) {
            return plain("entry");
        }
        let stopped = match hits.first().map(|hit| (&hit.breakpoint, &hit.detail)) {
            None => plain("breakpoint"),
            Some((_, HitDetail::OutOfScope)) => {
                plain("data breakpoint").described("The watched variable's scope has ended")
            }
            Some((breakpoint, _)) => match &breakpoint.kind {
                BreakpointKind::Watch(_) => plain("data breakpoint"),
                BreakpointKind::Catch(event) => {
                    let (id, details) = (event.name().into(), Json::Null);
                    let description = format!("Caught: {id}");
                    let exception = Exception { id, description, is_error: false, details };
                    Stopped::for_exception(thread, exception)
                }
                _ => plain(table.stop_reason(breakpoint.number)),
            },
        };
        Stopped { breakpoints: Some(numbers.collect()), ..stopped }
    }

    pub fn exception_info(&mut self, OfThread { thread_id }: OfThread) -> Result {
        let is_culprit = Some(threads::find(self.engine(), thread_id)?) == self.focus;
        let exception = self.handles.exception.as_ref().filter(|_| is_culprit);
        let exception = exception.ok_or_else(|| error!("Thread {thread_id} has no exception."))?;
        Ok(json!({
            "exceptionId": exception.id,
            "description": exception.description,
            "breakMode": if exception.is_error { "unhandled" } else { "always" },
            "details": exception.details,
        }))
    }
}
