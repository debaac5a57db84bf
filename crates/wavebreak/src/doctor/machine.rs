//! Tries the debugger's own parts on a program that every machine has.

use std::path::Path;

use dbgapi::{Library, Obstacle};
use engine::{BreakpointKind, Engine, Motion, OwnSignals, Place, Reason, Request};
use eval::{Expression, Language};
use gpu::Backend;
use sim::{Config, Simulator};

use super::{Verdict, lacks, works};
use crate::Result;
use crate::gpu_choice::Machine;

/// `true` with `library` loaded into it, stopped just before it ends.
fn trial(library: &str, backend: Option<Box<dyn Backend>>) -> Result<Engine> {
    let mut engine = Engine::new(OwnSignals::block()?, backend, Box::new(drop));
    engine.inferior_settings().arguments = format!("LD_PRELOAD={library} true 2>/dev/null").into();
    engine.set_program(1, Some(Path::new("/usr/bin/env")))?;
    engine.add_breakpoint(BreakpointKind::Code(Place::Symbol("exit")), Request::default())?;
    engine.launch()?;
    match engine.go(Motion::Continue)?.reason {
        Reason::Hit(_) => Ok(engine),
        _ => Err("The trial program ran past its breakpoint.".into()),
    }
}

pub fn tracing() -> Verdict {
    match trial("", None) {
        Ok(_) => works("ptrace", "A program was started, and stopped at a breakpoint."),
        // The engine's refusal has the remedy.
        Err(cause) => lacks("ptrace", cause.to_string(), ""),
    }
}

pub fn attaching() -> Verdict {
    match engine::ptrace_scope() {
        None => works("attach", "You may attach to your own processes."),
        _ if rustix::process::geteuid().is_root() => works("attach", "You are root."),
        Some(scope) => lacks(
            "attach",
            format!(
                "kernel.yama.ptrace_scope is {scope}, which refuses -p and `wavebreak stacks`."
            ),
            "sudo sysctl kernel.yama.ptrace_scope=0",
        ),
    }
}

pub fn simulator() -> Verdict {
    let simulator = Simulator::new(Config::default());
    let monitor = simulator.monitor();
    let start = || -> Result<i128> {
        let mut engine = trial("\"$HSA_RUNTIME_LIB\"", Some(Box::new(simulator)))?;
        let context = engine.context();
        let call = Expression::parse("(int) hsa_init()", Language::C, &context)?;
        Ok(call.evaluate(&context)?.as_integer(&context)?)
    };
    let subject = "simulated GPU";
    match (start(), monitor.refusal()) {
        (_, Some(cause)) => lacks(
            subject,
            format!("It is refused: {cause}."),
            "ulimit -v unlimited -f unlimited; sudo sysctl vm.overcommit_memory=0",
        ),
        (Ok(0), _) => {
            works(subject, format!("It starts, and runs {}.", sim::ARCHITECTURES.join(", ")))
        }
        (Ok(status), _) => {
            lacks(subject, format!("It does not start: HSA status {status:#x}."), "")
        }
        (Err(cause), _) => lacks(subject, cause.to_string(), ""),
    }
}

pub fn ompd() -> Verdict {
    let subject = "OMPD";
    let engine = match trial("libgomp.so.1", None) {
        Ok(engine) => engine,
        Err(cause) => return lacks(subject, cause.to_string(), ""),
    };
    let modules = engine.selected_inferior().all_modules();
    let Some(libgomp) = modules.iter().find(|it| it.path().ends_with("libgomp.so.1")) else {
        return lacks(subject, "The loader finds no libgomp.so.1.", "sudo apt install libgomp1");
    };
    let path = libgomp.path().display();
    match engine.omp_threads() {
        Ok(_) => works(subject, format!("OpenMP's state can be read from {path}.")),
        Err(cause) => {
            lacks(subject, format!("{path}: {cause}"), "Use the libgomp of GCC 9 or later.")
        }
    }
}

/// The refusals of `dbgapi` are a cause and a remedy, with a semicolon between them.
fn refused(subject: &'static str, refusal: &dyn ToString) -> Verdict {
    let sentence = |text: &str| {
        let (first, rest) = text.split_at_checked(1).unwrap_or_default();
        format!("{}{rest}.", first.to_uppercase())
    };
    let text = refusal.to_string();
    let (cause, remedy) = text.rsplit_once("; ").unwrap_or((&text, "use the simulator"));
    lacks(subject, sentence(cause), sentence(remedy))
}

pub fn real_gpu(machine: &Machine) -> Verdict {
    let survey = dbgapi::survey(&machine.system_root);
    let usable = survey.gpus.iter().filter(|gpu| gpu.is_debuggable);
    let names: Vec<_> = usable.map(|gpu| gpu.architecture.as_str()).collect();
    match survey.obstacle {
        None => works("AMD GPU", format!("The driver can debug on: {}.", names.join(", "))),
        Some(Obstacle::NoGpu) => {
            lacks("AMD GPU", "There is none, so kernels run on the simulator.", "")
        }
        Some(obstacle) => refused("AMD GPU", &obstacle),
    }
}

pub fn amd_library(machine: &Machine) -> Verdict {
    let subject = "AMD's library";
    match Library::find(machine.dbgapi.as_deref()) {
        Ok(Library { version, path, .. }) => {
            works(subject, format!("{version}, in {}.", path.display()))
        }
        Err(cause) => {
            let refusal = refused(subject, &cause);
            Verdict { fact: refusal.fact + " Only a real GPU needs it.", ..refusal }
        }
    }
}
