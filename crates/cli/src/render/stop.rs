//! What is said when the program stops.

use engine::{
    Breakpoint, BreakpointKind, Catch, Exit, Hit, HitDetail, Reason, ReceivedSignal, Signal, Stop,
    ThreadId, ThreadInfo, Watch, WatchAccess,
};
use eval::{Options, Value};
use symbols::Function;

use super::{signal_message, thread_title};
use crate::Console;
use crate::console::interruption;
use crate::error::Result;
use crate::output::say;

/// `Breakpoint 1`, `Hardware watchpoint 2` and so on.
pub(crate) fn breakpoint_title(breakpoint: &Breakpoint) -> String {
    let kind = match (&breakpoint.kind, breakpoint.is_temporary) {
        (BreakpointKind::Code(_), false) => "Breakpoint",
        (BreakpointKind::Code(_), true) => "Temporary breakpoint",
        (BreakpointKind::Dprintf(..), _) => "Dprintf",
        (BreakpointKind::Catch(_), false) => "Catchpoint",
        (BreakpointKind::Catch(_), true) => "Temporary catchpoint",
        (BreakpointKind::Watch(watch), _) => match watch.access {
            WatchAccess::Write => "Hardware watchpoint",
            WatchAccess::Read => "Hardware read watchpoint",
            WatchAccess::Any => "Hardware access (read/write) watchpoint",
        },
    };
    format!("{kind} {}", breakpoint.number)
}

pub(crate) fn watch_text(watch: &Watch) -> String {
    format!("{}{}", if watch.is_location() { "-location " } else { "" }, watch.text)
}

fn lanes_text(mask: u64) -> String {
    format!("lanes [{}]", report::ranges(engine::lanes_in(mask), " "))
}

fn exception_text(exception: &engine::Exception) -> String {
    let place = match &exception.source {
        _ if exception.is_imprecise => ", at or shortly before this place".into(),
        Some(source) => format!(" at {source}"),
        None => String::new(),
    };
    exception.name() + &place
}

impl Console {
    /// Reports a stop. `before` is the thread that was selected when the program went on.
    pub(crate) fn show_stop(&mut self, stop: &Stop, before: Option<ThreadId>) -> Result {
        self.stops += 1;
        self.last_stop = Some(stop.clone());
        self.due_commands = None;
        self.stopped_at.clear();
        if let Some(hook) = self.user_commands.get("hook-stop") {
            match self.run_block(hook.body.clone()) {
                Err(exit @ crate::error::Error::Exit(_)) => return Err(exit),
                Err(cause) => {
                    self.output.complain(&format!("Error while running hook_stop:\n{cause}"))
                }
                Ok(()) => {}
            }
        }
        let thread = self.engine.thread_info(stop.thread);
        let switch = match thread.as_ref().filter(|it| before.is_some_and(|before| before != it.id))
        {
            Some(it) if it.id.is_wave() => {
                format!("[Switching to thread {} ({})]\n", it.label, it.target_id)
            }
            Some(it) => format!("[Switching to {}]\n", it.target_id),
            None => String::new(),
        };
        match &stop.reason {
            Reason::Hit(hits) => {
                self.stopped_at.extend(hits.iter().map(|hit| hit.breakpoint.number));
                let lists = hits.iter().flat_map(|hit| &hit.breakpoint.commands);
                self.due_commands = Some(lists.filter(|line| *line != "silent").cloned().collect());
                let is_loud = |hit: &&Hit| {
                    hit.breakpoint.commands.first().is_none_or(|line| line != "silent")
                };
                let loud: Vec<&Hit> = hits.iter().filter(is_loud).collect();
                if loud.is_empty() {
                    return Ok(());
                }
                self.output.print(&switch);
                self.show_hits(&loud, thread.as_ref());
            }
            Reason::Stepped { is_new_frame: false } if switch.is_empty() => {
                let frame = self.engine.selected_frame()?;
                if frame.frame.source().is_some() {
                    let address = if frame.is_mid_line() {
                        format!("{:#018x}\t", frame.frame.pc())
                    } else {
                        String::new()
                    };
                    self.show_source_of(&frame, &address);
                    return self.show_displays();
                }
            }
            Reason::Stepped { .. } | Reason::Finished(_) | Reason::Arrived => {
                self.output.print(&switch)
            }
            Reason::Signal(received) => {
                self.output.print(&(signal_message(thread.as_ref(), received.signal) + &switch));
                self.explain_fault(stop.thread, received);
            }
            Reason::Violations(violations) => {
                let who = thread.as_ref().map_or("Program".into(), thread_title);
                self.output.print(&format!("\n{who} stopped by a check.\n{switch}"));
                for violation in violations {
                    let finding =
                        diagnose::explain_violation(&mut self.engine, stop.thread, violation);
                    self.output.print(&finding.to_string());
                }
            }
            Reason::Interrupted(own) if own.signal == Signal::INT => {
                self.output.print(&signal_message(thread.as_ref(), own.signal));
                self.engine.select_inferior(self.engine.selected_inferior().number)?;
            }
            Reason::Interrupted(own) => return Err(interruption(own.signal)),
            Reason::FortranError => {
                say!(
                    self,
                    "{switch}\nStopped at a Fortran runtime error. The program ends when it is \
                     continued."
                );
                let frame = self.engine.selected_frame()?;
                self.show_frame(&frame);
                return self.show_displays();
            }
            Reason::CallReturned(_) => return Ok(()),
            Reason::ThreadExited => return self.say_last("Command aborted, thread exited."),
            Reason::NothingRuns => return self.say_last("No unwaited-for children left."),
            Reason::Exited(pid, exit) => {
                let who = format!("Inferior {} (process {pid})", stop.thread.inferior);
                return self.say_last(&match exit {
                    Exit::Code(0) => format!("[{who} exited normally]"),
                    Exit::Code(code) => format!("[{who} exited with code 0{code:o}]"),
                    Exit::Signal(signal) => format!(
                        "\nProgram terminated with signal {signal}, {}.\nThe program no longer \
                         exists.",
                        signal.description()
                    ),
                });
            }
        }
        self.show_position()?;
        if let Reason::Finished(Some(function)) = &stop.reason {
            self.show_result(stop.thread, function)?;
        }
        Ok(())
    }

    /// Prints the selected frame without its number, its source line, and the displays.
    pub(crate) fn show_position(&mut self) -> Result {
        let frame = self.engine.selected_frame()?;
        say!(self, "{}", self.frame_text(&frame));
        self.show_source_of(&frame, "");
        self.show_displays()
    }

    fn say_last(&self, text: &str) -> Result {
        say!(self, "{text}");
        Ok(())
    }

    /// Ends in the middle of a line if the frame is to follow on it.
    fn show_hits(&mut self, hits: &[&Hit], thread: Option<&ThreadInfo>) {
        for hit in hits {
            if let Some(cause) = &hit.condition_error {
                let number = hit.breakpoint.number;
                self.output.complain(&format!(
                    "Error in testing condition for breakpoint {number}:\n{cause}"
                ));
            }
        }
        let who = thread
            .filter(|it| !it.is_alone)
            .map(|it| thread_title(it) + " hit ")
            .unwrap_or_default();
        let mut first_other = None;
        for hit in hits {
            let title = format!("\n{who}{}", breakpoint_title(&hit.breakpoint));
            let event = match (&hit.breakpoint.kind, &hit.detail) {
                (BreakpointKind::Watch(watch), detail) => {
                    self.show_watch_hit(&title, hit.breakpoint.number, watch, detail);
                    if let (Some(wave), HitDetail::Changed(..)) =
                        (thread.filter(|it| it.id.is_wave()), detail)
                    {
                        self.show_writer(wave, hit.lanes);
                    }
                    continue;
                }
                (BreakpointKind::Catch(Catch::Vfork), HitDetail::Forked(pid)) => {
                    format!(" (vforked process {pid})")
                }
                (_, HitDetail::Exception(exception)) => format!(" ({})", exception_text(exception)),
                (_, HitDetail::Forked(pid)) => format!(" (forked process {pid})"),
                (_, HitDetail::Execed(path)) => format!(" (exec'd {})", path.display()),
                (BreakpointKind::Catch(Catch::Throw), _) => " (exception thrown)".into(),
                (BreakpointKind::Catch(Catch::Rethrow), _) => " (exception rethrown)".into(),
                (BreakpointKind::Catch(Catch::Catch), _) => " (exception caught)".into(),
                (BreakpointKind::Catch(Catch::Omp(event)), _) => format!(" ({})", event.name()),
                _ => String::new(),
            };
            let lanes = match (hit.lanes, &hit.detail) {
                (Some(mask), _) => Some(format!(" with {},", lanes_text(mask))),
                (None, HitDetail::Exception(_)) => Some(" in an unknown lane,".into()),
                (None, _) => None,
            };
            first_other.get_or_insert(format!("{title}{event},{} ", lanes.unwrap_or_default()));
        }
        self.output.print(&first_other.unwrap_or_default());
    }

    fn show_watch_hit(&mut self, title: &str, number: u32, watch: &Watch, detail: &HitDetail) {
        let options = Options { language: watch.language, ..self.preferences.print };
        let context = self.engine.context();
        let text = |value: &Option<Value>| match value {
            Some(value) => eval::format_variable(&Ok(value.clone()), &context, &options),
            None => "<unreadable>".into(),
        };
        let title = format!("{title}: {}\n", watch_text(watch));
        let message = match detail {
            HitDetail::Changed(old, new) => {
                format!("{title}\nOld value = {}\nNew value = {}", text(old), text(new))
            }
            HitDetail::Accessed(value) => format!("{title}\nValue = {}", text(value)),
            _ => format!(
                "\nWatchpoint {number} deleted because the program has left the block in\nwhich \
                 its expression is valid."
            ),
        };
        say!(self, "{message}");
    }

    fn show_writer(&mut self, wave: &ThreadInfo, lanes: Option<u64>) {
        let lanes = lanes.map_or("an unknown lane".into(), lanes_text);
        say!(self, "Written by {lanes} of {}.", wave.target_id);
        if !self.engine.precise_memory().1 {
            say!(
                self,
                "Warning: precise memory signal reporting is not enabled, watchpoint \
                 stop\nlocation may not be accurate.  See \"show amdgpu precise-memory\".\n"
            );
        }
    }

    pub(crate) fn explain_fault(&mut self, thread: ThreadId, received: &ReceivedSignal) {
        if received.fault.is_some() || received.signal == Signal::SEGV && !thread.is_wave() {
            let finding = diagnose::explain(&mut self.engine, thread, received);
            if received.fault.is_some() || finding.kind != report::Kind::Signal {
                self.output.print(&finding.to_string());
            }
        }
        if received.is_imprecise {
            say!(
                self,
                "Warning: precise memory violation signal reporting is not enabled, \
                 reported\nlocation may not be accurate.  See \"show amdgpu precise-memory\".\n"
            );
        }
    }

    fn show_result(&mut self, thread: ThreadId, function: &Function) -> Result {
        match self.engine.returned_value(thread, function) {
            Ok(Some(value)) => {
                let options = self.print_options();
                self.record_and_show("Value returned is ", &value, &options)?;
            }
            Ok(None) => {}
            Err(cause) => say!(self, "Cannot determine the value returned: {cause}"),
        }
        Ok(())
    }
}
