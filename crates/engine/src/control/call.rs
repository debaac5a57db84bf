//! Calls the program's functions in one of its threads.

use eval::{CallArguments, ReturnRegisters};
use host::{Register, Registers};
use symbols::AddressSpace;

use super::{Cause, Company, Run};
use crate::error::{bail, error};
use crate::sites::Site;
use crate::thread::Standing;
use crate::view::Viewpoint;
use crate::{Engine, Reason, Result, SchedulerLocking, Stop, ThreadId};

pub(crate) const ARGUMENT_REGISTERS: [&str; 6] = ["rdi", "rsi", "rdx", "rcx", "r8", "r9"];
const DIRECTION_FLAG: u64 = 1 << 10;
/// A condition that calls a function with the same breakpoint in it would nest for ever.
const MAX_NESTING: usize = 32;

/// What a thread was doing when the debugger made it call a function.
pub(crate) struct Call {
    /// Where the function returns to: the program's entry point, which nothing runs twice.
    pub site: Site,
    pub registers: Registers,
    /// The stack pointer after the return.
    stack_pointer: u64,
    standing: Standing,
    cause: Option<Cause>,
}

impl Engine {
    /// A call in an expression. If it is cut short, the thread stays where that happened.
    pub(crate) fn call_for_user(
        &mut self,
        point: Viewpoint,
        address: u64,
        arguments: &CallArguments,
    ) -> Result<ReturnRegisters> {
        let thread = point.thread_id().ok().filter(|_| self.live(point.inferior).is_ok());
        let thread =
            thread.ok_or_else(|| error!("You can't do that without a process to debug."))?;
        if thread.is_wave() {
            bail!(
                "Functions cannot be called on the GPU. Select a host thread to call the host's."
            );
        }
        let name = self.name_of(thread, address);
        let stop = match self.call(thread, address, arguments, false)? {
            Ok(returned) => return Ok(returned),
            Err(stop) => stop,
        };
        let unwinds = self.settings.unwind_on_signal && stop.thread == thread;
        let (what, then) = match &stop.reason {
            Reason::Signal(received) if unwinds => {
                self.pop_call(thread)?;
                let signal = received.signal;
                bail!(
                    "The program being debugged received signal {signal}, {}\nwhile in a function \
                     called from the debugger, which has restored the context to what it \
                     was\nbefore the call. Evaluation of the expression containing the \
                     function\n({name}) will be abandoned.",
                    signal.description()
                );
            }
            Reason::Exited(..) => ("exited", ""),
            Reason::Signal(_) => (
                "was signaled",
                "\nThe thread remains in the frame where the signal was received; \"set \
                 unwindonsignal on\"\nchanges that. When the function is done executing, it will \
                 silently stop.",
            ),
            _ => ("stopped", "\nWhen the function is done executing, it will silently stop."),
        };
        self.present(&stop);
        self.stop_in_call = Some(stop);
        bail!(
            "The program being debugged {what} while in a function called from the \
             debugger.\nEvaluation of the expression containing the function\n({name}) will be \
             abandoned.{then}"
        )
    }

    /// A call for the debugger's own purposes, which leaves no trace even if it crashes.
    pub(crate) fn call_quietly(
        &mut self,
        thread: ThreadId,
        address: u64,
        arguments: &CallArguments,
    ) -> Result<ReturnRegisters> {
        match self.call(thread, address, arguments, true)? {
            Ok(returned) => return Ok(returned),
            Err(Stop { reason: Reason::Exited(pid, exit), thread }) => {
                self.queue(thread, Cause::Exited(pid, exit))
            }
            Err(Stop { reason: Reason::Interrupted(signal), .. }) => {
                self.interruptions.push_front(signal)
            }
            Err(_) => {}
        }
        self.pop_call(thread)?;
        bail!("The function did not return.")
    }

    fn call(
        &mut self,
        thread: ThreadId,
        address: u64,
        arguments: &CallArguments,
        is_quiet: bool,
    ) -> Result<Result<ReturnRegisters, Stop>> {
        let depth = self.threads.get(thread)?.calls.len();
        if depth >= MAX_NESTING {
            bail!("Calls from the debugger are nested {MAX_NESTING} deep; no more can be made.");
        }
        self.push_call(thread, address, arguments)?;
        let company = match self.settings.scheduler_locking {
            _ if is_quiet => Company::Never,
            SchedulerLocking::On => Company::Never,
            SchedulerLocking::Off => Company::Always,
            SchedulerLocking::Auto | SchedulerLocking::Step => Company::WhenNeeded,
        };
        let stop =
            self.drive(Run { thread, plan: None, company, waited: Default::default(), is_quiet })?;
        let is_back = self.threads.get(thread).is_ok_and(|it| it.calls.len() == depth);
        Ok(match stop.reason {
            Reason::CallReturned(returned) if stop.thread == thread && is_back => Ok(returned),
            _ => Err(stop),
        })
    }

    fn push_call(&mut self, id: ThreadId, address: u64, arguments: &CallArguments) -> Result<()> {
        let live = self.live(id.inferior)?;
        let entry =
            live.process.auxv().entry().ok_or_else(|| error!("The program has no entry point."))?;
        let site = live.sites.plant(entry)?;
        let saved = self.view(id).host_registers(true)?;

        let mut registers = saved.clone();
        let stack_pointer = arguments.stack_pointer;
        self.view(id).write(
            AddressSpace::GLOBAL,
            stack_pointer.wrapping_sub(8),
            &entry.to_le_bytes(),
        )?;
        registers.general.set_pc(address);
        registers.general["rsp"] = stack_pointer.wrapping_sub(8);
        registers.general["rax"] = arguments.sse.len() as u64;
        registers.general["eflags"] &= !DIRECTION_FLAG;
        for (name, value) in ARGUMENT_REGISTERS.into_iter().zip(&arguments.integer) {
            registers.general[name] = *value;
        }
        for (number, value) in arguments.sse.iter().enumerate() {
            Register::named(&format!("xmm{number}"))
                .and_then(|it| it.write(&mut registers, 0, value));
        }
        self.set_host_registers(id, &registers)?;

        let cause = self.take_causes(|owner, _| owner == id).pop();
        let thread = self.threads.get_mut(id)?;
        let standing = std::mem::take(&mut thread.standing);
        thread.calls.push(Call { site, registers: saved, stack_pointer, standing, cause });
        Ok(())
    }

    /// If a thread at `pc` has returned from a call, undoes that and gives the result.
    pub(super) fn finish_call(&mut self, id: ThreadId, pc: u64) -> Result<Option<ReturnRegisters>> {
        let sp = self.general_registers(id)?.sp();
        let calls = &mut self.threads.get_mut(id)?.calls;
        let is_it = |call: &Call| call.site.address() == pc && call.stack_pointer == sp;
        let Some(index) = calls.iter().rposition(is_it) else { return Ok(None) };
        // Those above it were left by a longjmp or an exception.
        calls.truncate(index + 1);
        let returned = self.return_registers(id)?;
        self.pop_call(id)?;
        Ok(Some(returned))
    }

    /// Puts a thread back as it was before its innermost call. Returns whether it was in one.
    pub(crate) fn pop_call(&mut self, id: ThreadId) -> Result<bool> {
        let thread = self.threads.get_mut(id)?;
        let Some(call) = thread.calls.pop() else { return Ok(false) };
        thread.standing = call.standing;
        self.set_host_registers(id, &call.registers)?;
        if let Some(cause) = call.cause {
            self.queue(id, cause);
        }
        Ok(true)
    }

    fn name_of(&self, thread: ThreadId, address: u64) -> String {
        let symbol = self.symbol_around(thread.inferior, address);
        symbol.map_or_else(|| format!("at {address:#x}"), |(symbol, _)| symbol.demangled())
    }
}
