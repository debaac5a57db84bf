//! The debugger: does what the command line asks in gdb's order, then hands over to the prompt.

use std::path::{Path, PathBuf};

use cli::{Console, Exit};
use engine::OwnSignals;

use crate::Result;
use crate::arguments::{Debugger, Step};

pub fn debug(arguments: Debugger, steps: Vec<Step>) -> Result<u8> {
    let signals = OwnSignals::block()?;
    crate::progress::show_for_symbols();
    if let Some(directory) = &arguments.cd {
        let refused = |cause| format!("{}: {}", directory.display(), engine::describe(&cause));
        std::env::set_current_dir(directory).map_err(refused)?;
    }
    let program = arguments.program.as_deref().or(arguments.args.first().map(Path::new));
    let backend = arguments.gpu.backend(program)?;
    let mut console = Console::new(signals, backend, arguments.batch);
    let Exit(status) = match start_up(&mut console, &arguments, steps) {
        Ok(()) if arguments.batch => Exit(console.has_last_command_failed().into()),
        Ok(()) => console.interact(),
        Err(exit) => exit,
    };
    Ok(status)
}

fn start_up(
    console: &mut Console,
    arguments: &Debugger,
    steps: Vec<Step>,
) -> std::result::Result<(), Exit> {
    if !arguments.quiet && !arguments.batch {
        console.greet();
    }
    if !arguments.nx {
        console.read_init_file()?;
    }
    arguments.ix.iter().try_for_each(|path| console.run_file(path))?;
    console.run_commands(arguments.iex.clone())?;
    console.engine().sources.directories.splice(..0, arguments.directory.iter().cloned());

    let from_args = arguments.args.split_first();
    if let Some((_, words)) = from_args {
        console.engine().inferior_settings().set_argument_words(words);
    }
    if let Some(program) =
        arguments.program.as_deref().or(from_args.map(|(program, _)| Path::new(program)))
    {
        console.load_program(program)?;
    }
    let second = arguments.core_or_pid.as_ref();
    let as_pid = |path: &PathBuf| path.to_str()?.parse().ok().filter(|_| !path.exists());
    match (arguments.pid.or(second.and_then(as_pid)), arguments.core.as_ref().or(second)) {
        (Some(pid), _) => console.attach(pid)?,
        (None, Some(core)) => console.load_core(core)?,
        (None, None) => {}
    }

    // Neighbouring commands go together, so that one can open a block and a later one end it.
    let mut commands = Vec::new();
    for step in steps {
        match step {
            Step::Command(command) => commands.push(command),
            Step::File(path) => {
                console.run_commands(std::mem::take(&mut commands))?;
                console.run_file(&path)?;
            }
        }
    }
    console.run_commands(commands)
}
