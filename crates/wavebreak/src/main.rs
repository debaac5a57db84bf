//! The `wavebreak` binary: arguments, wiring, and the choice of GPU.

mod arguments;
mod core_readers;
mod debugger;
mod doctor;
mod editor;
mod gpu_choice;
mod manual;
mod merge;
mod ompd_path;
mod progress;
mod report_file;
mod run;
mod stacks;

use std::process::ExitCode;

use arguments::Mode;

/// The exit status when Wavebreak itself could not do the job.
const FAILED: u8 = 125;

fn main() -> ExitCode {
    let result = match arguments::parse(std::env::args_os().collect()) {
        Ok(Mode::Debug(arguments, steps)) => debugger::debug(*arguments, steps),
        Ok(Mode::Run(arguments)) => run::run(arguments),
        Ok(Mode::Stacks(targets)) => stacks::stacks(&targets),
        Ok(Mode::Merge(folder, page)) => merge::merge(&folder, page.as_deref()),
        Ok(Mode::OmpdPath { preload }) => ompd_path::ompd_path(preload),
        Ok(Mode::Dap(_)) => editor::serve(),
        Ok(Mode::Doctor(program, machine)) => doctor::doctor(program.as_deref(), &machine),
        Ok(Mode::Completions(shell)) => manual::completions(shell),
        Ok(Mode::Manual) => manual::page(),
        Ok(Mode::ServeOmpd(library)) => {
            engine::serve_ompd(&library).map(|()| 0).map_err(Into::into)
        }
        Err(usage) => {
            // With the output closed there is nobody to tell.
            let _ = usage.print();
            Ok(if usage.use_stderr() { FAILED } else { 0 })
        }
    };
    ExitCode::from(result.unwrap_or_else(|cause| {
        complain(&format!("wavebreak: {cause}\n"));
        FAILED
    }))
}

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

/// Writes to standard error, which the program may have closed the reader of.
fn complain(text: &str) {
    let _ = write_text(std::io::stderr(), report::wants_colour(&std::io::stderr()), text);
}

/// Writes to standard output. A reader that has gone, as `head` does, is no failure.
fn print(text: &str) -> Result<()> {
    match write_text(std::io::stdout(), report::wants_colour(&std::io::stdout()), text) {
        Err(cause) if cause.kind() != std::io::ErrorKind::BrokenPipe => {
            Err(format!("cannot write the output: {}", engine::describe(&cause)).into())
        }
        _ => Ok(()),
    }
}

fn write_text(mut stream: impl std::io::Write, in_colour: bool, text: &str) -> std::io::Result<()> {
    let text = report::harmless(text);
    let text = if in_colour { report::coloured(&text).into() } else { text };
    stream.write_all(text.as_bytes())
}

/// Without a prompt, the engine's other notices are of no interest.
fn show_warning(notice: engine::Notice) {
    if let engine::Notice::Warning(text) = notice {
        complain(&format!("warning: {text}\n"));
    }
}
