//! One session with an editor: its state, its loop, and which function answers which request.

use std::rc::Rc;

use cli::Console;
use engine::{Engine, Motion, Signal, ThreadId};
use rustix::event::{PollFd, PollFlags};
use serde_json::json;

use crate::ChooseGpu;
use crate::breakpoints::Breakpoints;
use crate::handles::Handles;
use crate::lifecycle::{Client, Configuration};
use crate::link::Link;
use crate::protocol::{Error, Incoming, Json, Request, Result, bail};
use crate::stops::Stopped;
use crate::threads::Roster;

/// How far a session has got.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Phase {
    New,
    Initialized,
    /// There is a program, which waits for the editor's breakpoints.
    Configuring,
    Started,
    /// The editor has been told that the program is gone.
    Ended,
}

pub struct Session {
    pub console: Console,
    pub link: Rc<Link>,
    pub choose_gpu: ChooseGpu,
    pub phase: Phase,
    pub client: Client,
    pub configuration: Configuration,
    pub roster: Roster,
    /// The thread that the editor was last sent to.
    pub focus: Option<ThreadId>,
    /// What is known of the current stop.
    pub handles: Handles,
    /// A stop that the editor has yet to hear of.
    pub unreported: Option<Stopped>,
    /// Events that must follow the response.
    pub sequels: Vec<(&'static str, Json)>,
    pub exit_status: Option<u8>,
    /// How SIGTERM was handled, if the program has been asked to end.
    pub policy_before_terminate: Option<engine::SignalPolicy>,
}

impl Session {
    pub fn new(mut console: Console, link: Rc<Link>, choose_gpu: ChooseGpu) -> Self {
        let for_text = link.clone();
        console.divert_output(move |text| for_text.print(text));
        console.engine().set_attendant(link.clone());
        Self {
            console,
            link,
            choose_gpu,
            phase: Phase::New,
            client: Client::default(),
            configuration: Configuration::default(),
            roster: Roster::default(),
            focus: None,
            handles: Handles::default(),
            unreported: None,
            sequels: Vec::new(),
            exit_status: None,
            policy_before_terminate: None,
        }
    }

    pub fn engine(&mut self) -> &mut Engine {
        self.console.engine()
    }

    /// Dropping the engine at the end kills what was launched, and lets go what was attached.
    pub fn serve(mut self) -> u8 {
        loop {
            if let Some(status) = self.exit_status {
                return status;
            }
            // Signals come first, so that the ring for a message that is missed below is not lost.
            if let Some(own) = self.engine().next_own_signal().filter(|it| it.signal != Signal::INT)
            {
                return own.signal.exit_status() as u8;
            }
            let next = self.link.inbox.waiting().pop_front();
            match next {
                Some(Incoming::Request(request)) => self.work_on(&request),
                Some(Incoming::Malformed(ticket, why)) => {
                    self.link.outbox().respond(&ticket, Err(Error::Refused(why)))
                }
                Some(Incoming::End) => return 0,
                None => {
                    let mut sources = [PollFd::new(self.engine().own_signals(), PollFlags::IN)];
                    // An interrupted wait is only a short one.
                    let _ = rustix::event::poll(&mut sources, None);
                }
            }
        }
    }

    fn work_on(&mut self, request: &Request) {
        self.link.begin(request.ticket.clone());
        let mut result =
            self.check_order(&request.ticket.command).and_then(|()| self.answer(request));
        if let Err(Error::Exit(cli::Exit(status))) = result {
            self.engine().release_all();
            self.exit_status = Some(status);
            if request.ticket.command == "evaluate" {
                result = Ok(self.link.console_answer());
            }
        }
        // The engine has told us of a stop in a called function, so its own record is spent.
        self.engine().take_stop_in_call();
        let work = self.link.finish(result);
        self.engine().warn_of_omissions();
        for (event, body) in self.sequels.drain(..) {
            self.link.outbox().event(event, body);
        }
        self.link
            .breakpoints
            .borrow_mut()
            .report_changes(self.console.engine(), self.link.outbox());
        self.report_state(work);
    }

    fn check_order(&self, command: &str) -> Result<()> {
        use Phase::{Configuring, Ended, Initialized, New, Started};
        let is_motion = ["continue", "next", "stepIn", "stepOut", "pause"].contains(&command);
        let missing = match (command, self.phase) {
            ("initialize", New) | ("disconnect", _) => return Ok(()),
            (_, New) => "initialize",
            ("initialize", _) | ("configurationDone", Started | Ended) => {
                bail!("\"{command}\" has been done already.")
            }
            ("launch" | "attach", Configuring | Started | Ended) => {
                bail!("This session has had its program. Use \"restart\", or a new session.")
            }
            ("configurationDone" | "restart" | "terminate", Initialized) => "launch",
            (_, Initialized) if is_motion => "launch",
            (_, Configuring) if is_motion => "configurationDone",
            _ => return Ok(()),
        };
        bail!("\"{missing}\" must come before \"{command}\".")
    }

    fn answer(&mut self, request: &Request) -> Result {
        match request.ticket.command.as_str() {
            "initialize" => self.initialize(request.arguments()?),
            "launch" => self.launch_or_attach(request.arguments()?, false),
            "attach" => self.launch_or_attach(request.arguments()?, true),
            "configurationDone" => self.start(),
            "restart" => self.restart(request.arguments()?),
            "terminate" => self.terminate(),
            "disconnect" => self.disconnect(request.arguments()?),
            "continue" => self.continue_(request.arguments()?),
            "next" => self.step(request.arguments()?, Motion::Next, Motion::NextInstruction),
            "stepIn" => self.step(request.arguments()?, Motion::Step, Motion::StepInstruction),
            "stepOut" => self.step(request.arguments()?, Motion::Finish, Motion::Finish),
            "pause" => Ok(Json::Null),
            "threads" => self.threads(),
            "stackTrace" => self.stack_trace(request.arguments()?),
            "exceptionInfo" => self.exception_info(request.arguments()?),
            "scopes" => self.scopes(request.arguments()?),
            "variables" => self.variables(request.arguments()?),
            "setVariable" => self.set_variable(request.arguments()?),
            "setExpression" => self.set_expression(request.arguments()?),
            "evaluate" => self.evaluate(request.arguments()?),
            "completions" => self.completions(request.arguments()?),
            "dataBreakpointInfo" => self.data_breakpoint_info(request.arguments()?),
            "readMemory" => self.read_memory(request.arguments()?),
            "writeMemory" => self.write_memory(request.arguments()?),
            "disassemble" => self.disassemble(request.arguments()?),
            command if Breakpoints::is_setter(command) => {
                self.link.breakpoints.borrow_mut().set(self.console.engine(), request)
            }
            command => bail!("Wavebreak does not know the request \"{command}\"."),
        }
    }

    /// Has the editor fetch its variables again.
    pub fn invalidate_variables(&mut self) {
        if self.client.supports_invalidated_event {
            self.sequels.push(("invalidated", json!({"areas": ["variables"]})));
        }
    }
}
