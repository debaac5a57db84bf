//! What stays within reach while the engine is busy: the editor, its breakpoints, and the request
//! that is being worked on.

use std::cell::RefCell;
use std::rc::Rc;
use std::time::{Duration, Instant};

use engine::{Attendant, Engine, Stop};
use serde_json::json;

use crate::breakpoints::Breakpoints;
use crate::inbox::Inbox;
use crate::outbox::Outbox;
use crate::protocol::{Error, Incoming, Json, Request, Result, Ticket, error};
use crate::streams::Streams;
use crate::threads::{self, OfThread};

/// A console command gets this long before a request that waits behind it cuts it short.
const GRACE: Duration = Duration::from_secs(1);
/// More of a console command's text than this is not held back for its response.
const MAX_HELD_TEXT: usize = 1 << 20;

pub struct Link {
    pub inbox: Inbox,
    pub streams: Streams,
    pub breakpoints: RefCell<Breakpoints>,
    work: RefCell<Work>,
}

/// The request that is being worked on, and what has happened since it began.
#[derive(Default)]
pub struct Work {
    /// Gone once it is answered, which for a request that runs the program is before the run.
    ticket: Option<Ticket>,
    began: Option<Instant>,
    /// What a console command has printed for its response.
    held_text: Option<String>,
    pub has_resumed: bool,
    /// The thread that the editor has asked to pause.
    pub paused: Option<i64>,
    /// Whether it was cut short for a request that ends the program or the session.
    pub is_abandoned: bool,
    pub stop: Option<Stop>,
}

impl Link {
    pub fn new(inbox: Inbox, streams: Streams) -> Rc<Self> {
        Rc::new(Self { inbox, streams, breakpoints: RefCell::default(), work: RefCell::default() })
    }

    pub fn outbox(&self) -> &Outbox {
        &self.streams.outbox
    }

    pub fn begin(&self, ticket: Ticket) {
        let (ticket, began) = (Some(ticket), Some(Instant::now()));
        self.work.replace(Work { ticket, began, ..Work::default() });
    }

    /// Answers the request, or if that has been done reports its failure as text.
    pub fn finish(&self, result: Result) -> Work {
        let mut work = self.work.take();
        self.outbox().output("console", &work.held_text.take().unwrap_or_default());
        match (work.ticket.take(), result) {
            (Some(ticket), result) => self.outbox().respond(&ticket, result),
            (None, Ok(_) | Err(Error::Interrupted | Error::Exit(_))) => {}
            (None, Err(error)) => self.outbox().output("console", &format!("{error}\n")),
        }
        work
    }

    /// Takes text from the debugger's console.
    pub fn print(&self, text: &str) {
        match &mut self.work.borrow_mut().held_text {
            Some(held) if held.len() < MAX_HELD_TEXT => held.push_str(text),
            Some(held) => self.outbox().output("console", &std::mem::replace(held, text.into())),
            None => {
                self.streams.drain();
                self.outbox().output("console", text);
            }
        }
    }

    /// Keeps the console's text from now on for [`Self::console_answer`].
    pub fn hold_text(&self) {
        self.work.borrow_mut().held_text = Some(String::new());
    }

    /// The body of the response to a console command.
    pub fn console_answer(&self) -> Json {
        let text = self.work.borrow_mut().held_text.take().unwrap_or_default();
        json!({"result": text.trim_end_matches('\n'), "variablesReference": 0})
    }

    fn serve_while_running(&self, engine: &mut Engine, request: &Request) -> Result {
        match request.ticket.command.as_str() {
            "pause" => {
                self.work.borrow_mut().paused = Some(request.arguments::<OfThread>()?.thread_id);
                Ok(Json::Null)
            }
            "threads" => Ok(threads::while_running(engine)),
            command if Breakpoints::is_setter(command) => {
                engine.hold()?;
                self.breakpoints.borrow_mut().set(engine, request)
            }
            command => {
                Err(error!("Cannot do \"{command}\" while the program runs. Pause it first."))
            }
        }
    }
}

impl Attendant for Link {
    fn resumed(&self, engine: &Engine) {
        self.work.borrow_mut().has_resumed = true;
        let Some(ticket) = self.work.borrow_mut().ticket.take() else { return };
        let (body, is_implied) = match ticket.command.as_str() {
            "evaluate" => (self.console_answer(), false),
            "continue" => (json!({"allThreadsContinued": true}), true),
            command => (Json::Null, !matches!(command, "restart" | "terminate")),
        };
        self.outbox().respond(&ticket, Ok(body));
        if !is_implied {
            let id = engine.selected_thread().and_then(|id| engine.global_thread_number(id));
            self.outbox().event("continued", json!({"threadId": id, "allThreadsContinued": true}));
        }
    }

    fn attend(&self, engine: &mut Engine, is_running: bool) -> bool {
        if !self.work.borrow().has_resumed {
            // To the editor the program stands still, so its requests wait for their turn.
            let is_long = |began: Instant| is_running || began.elapsed() > GRACE;
            let is_urgent = |it: &Incoming| it.ends_the_run() || it.is("pause");
            return self.work.borrow().began.is_some_and(is_long)
                && self.inbox.waiting().iter().any(is_urgent);
        }
        self.breakpoints.borrow_mut().report_changes(engine, self.outbox());
        while self.work.borrow().paused.is_none() {
            let next = self.inbox.waiting().pop_front();
            match next {
                None => return false,
                Some(Incoming::Malformed(ticket, why)) => {
                    self.outbox().respond(&ticket, Err(Error::Refused(why)))
                }
                Some(Incoming::Request(request)) if !request.ends_the_run() => {
                    let result = self.serve_while_running(engine, &request);
                    self.outbox().respond(&request.ticket, result);
                }
                Some(last) => {
                    self.inbox.waiting().push_front(last);
                    self.work.borrow_mut().is_abandoned = true;
                    break;
                }
            }
        }
        true
    }

    fn stopped(&self, stop: &Stop) {
        self.work.borrow_mut().stop = Some(stop.clone());
    }
}
