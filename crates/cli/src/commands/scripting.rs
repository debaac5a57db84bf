//! Files of commands, user commands, control flow, the shell, and leaving.

use std::io::Write;
use std::process::Stdio;

use rustix::event::{PollFd, PollFlags, poll};

use crate::command::{self, Command, command};
use crate::console::interruption;
use crate::error::{Error, Result, bail, error, in_file};
use crate::output::say;
use crate::parse::{path, required};
use crate::script::nesting;
use crate::{Console, Exit};

pub(super) const COMMANDS: &[Command] = &[
    command("source FILE", source, "Run the commands in a file, until one fails.")
        .example("source points.wavebreak")
        .alias(&["so"]),
    command(
        "define NAME",
        define,
        "Define a command from the lines up to \"end\".\nIn them, $arg0, $arg1... are its \
         arguments and $argc is their number.\nOne called hook-stop runs at every stop.",
    )
    .example("define peek\nprint y[$arg0]\nend"),
    command(
        "document NAME",
        document,
        "Give a user command the help text in the lines up to \"end\".",
    )
    .example("document peek\nPrint one element of y.\nend"),
    command("if CONDITION", if_, "Run the lines up to \"else\" or \"end\" if a condition holds.")
        .example("if sum < 0\nbacktrace\nend"),
    command("while CONDITION", while_, "Run the lines up to \"end\" as long as a condition holds.")
        .example("while i < 10\nnext\nend"),
    command("loop_break", |_, _| Err(Error::LoopBreak), "Leave the innermost \"while\".")
        .example("while 1\nnext\nif sum < 0\nloop_break\nend\nend"),
    command(
        "loop_continue",
        |_, _| Err(Error::LoopContinue),
        "Start the next turn of the innermost \"while\".",
    )
    .example("while i < 10\nnext\nif i % 2\nloop_continue\nend\nprint sum\nend"),
    command("shell COMMAND", shell, "Run a shell command.\n\"!COMMAND\" does the same.")
        .example("shell make"),
    command("eval \"FORMAT\",EXPRESSION...", eval, "Run the command that \"printf\" would print.")
        .example("eval \"thread %d\", $_omp_num_threads"),
    command(
        "pipe COMMAND | SHELL_COMMAND",
        pipe,
        "Send a command's output to a shell command.\n\"| COMMAND | SHELL_COMMAND\" does the same.",
    )
    .example("pipe info threads | wc -l"),
    command(
        "cd DIRECTORY",
        cd,
        "Change the directory of the debugger and of the programs that it starts.",
    )
    .example("cd build"),
    command("pwd", pwd, "Show the working directory.").example("cd build\npwd"),
    command(
        "quit [STATUS]",
        quit,
        "Leave. Programs that were started are killed, and attached ones run on.",
    )
    .example("quit 1")
    .alias(&["q", "exit"]),
];

fn source(console: &mut Console, file: &str) -> Result {
    console.source(&path(required(file, "file name of commands to run")?))
}

fn define(console: &mut Console, name: &str) -> Result {
    let name = required(name, "name of command to define")?;
    // The body is read even if the name is refused, so that it does not run as commands.
    let body = console.read_block(&format!("Type commands for definition of \"{name}\"."))?;
    if command::first_word(name).0 != name {
        bail!("Junk in argument list: \"{name}\"");
    }
    if command::all().any(|command| command.name() == name) {
        bail!("Cannot redefine built-in command \"{name}\".");
    }
    console.user_commands.entry(name.into()).or_default().body = body;
    Ok(())
}

fn document(console: &mut Console, name: &str) -> Result {
    let help = console.read_block(&format!("Type documentation for \"{name}\"."))?;
    let user = console.user_commands.get_mut(name).ok_or_else(|| command::undefined(&[], name))?;
    user.help = help;
    Ok(())
}

fn holds(console: &mut Console, condition: &str) -> Result<bool> {
    Ok(console
        .expression(required(condition, "a condition")?)?
        .is_true(&console.engine.context())?)
}

fn if_(console: &mut Console, condition: &str) -> Result {
    let mut lines = console.read_block("")?;
    let mut depth = 0;
    let is_else = |line: &String| {
        depth += nesting(line);
        depth == 0 && line.trim() == "else"
    };
    let otherwise = match lines.iter().position(is_else) {
        Some(at) => lines.drain(at..).skip(1).collect(),
        None => Vec::new(),
    };
    let chosen = if holds(console, condition)? { lines } else { otherwise };
    console.run_block(chosen)
}

fn while_(console: &mut Console, condition: &str) -> Result {
    let body = console.read_block("")?;
    while holds(console, condition)? {
        console.check_interrupt()?;
        match console.run_block(body.clone()) {
            Err(Error::LoopBreak) => break,
            Err(Error::LoopContinue) => {}
            other => other?,
        }
    }
    Ok(())
}

fn eval(console: &mut Console, text: &str) -> Result {
    let language = console.language();
    let line = eval::printf(
        required(text, "format-control string and values")?,
        language,
        &console.engine.context(),
    )?;
    console.run_block(vec![line])
}

fn pipe(console: &mut Console, text: &str) -> Result {
    let (command, line) =
        text.split_once('|').ok_or_else(|| error!("Missing delimiter before SHELL_COMMAND"))?;
    let line = required(line.trim(), "a shell command")?;
    console.output.begin_capture();
    let result = console.run_block(vec![command.into()]);
    let printed = console.output.end_capture();
    result.and_then(|()| run_shell(console, line, Some(&printed)))
}

fn shell(console: &mut Console, line: &str) -> Result {
    run_shell(console, line, None)
}

fn run_shell(console: &mut Console, line: &str, input: Option<&str>) -> Result {
    let mut shell = std::process::Command::new("/bin/sh");
    if !line.is_empty() {
        shell.args(["-c", line]);
    }
    shell.stdin(if input.is_some() { Stdio::piped() } else { Stdio::inherit() });
    console.engine.own_signals().unblock_for(&mut shell);
    let failed = |cause| error!("Cannot run /bin/sh: {}.", engine::describe(&cause));
    let mut child = shell.spawn().map_err(failed)?;
    if let Some((mut pipe, text)) = child.stdin.take().zip(input.map(String::from)) {
        // A command such as `head` need not read it all.
        let feed = move || pipe.write_all(text.as_bytes());
        std::thread::Builder::new().spawn(feed).map_err(failed)?;
    }
    let mut outcome = Ok(());
    let status = loop {
        while let Some(own) = console.engine.next_own_signal() {
            outcome = Err(interruption(own.signal));
            // A key on the terminal has reached the command too, which may have a use for it.
            if !own.from_terminal {
                child.kill().map_err(failed)?;
            }
        }
        if let Some(status) = child.try_wait().map_err(failed)? {
            break status;
        }
        // An interrupted wait is only a short one.
        let _ = poll(&mut [PollFd::new(console.engine.own_signals(), PollFlags::IN)], None);
    };
    if let Some(code) = status.code() {
        console.engine.set_convenience("_shell_exitcode", eval::Value::integer(code.into()));
    }
    outcome
}

fn cd(console: &mut Console, directory: &str) -> Result {
    let directory = path(if directory.is_empty() { "~" } else { directory });
    std::env::set_current_dir(&directory).map_err(in_file(&directory))?;
    if console.is_typed() { pwd(console, "") } else { Ok(()) }
}

fn pwd(console: &mut Console, _: &str) -> Result {
    say!(
        console,
        "Working directory {}.",
        std::env::current_dir().map_err(in_file(".".as_ref()))?.display()
    );
    Ok(())
}

fn quit(console: &mut Console, status: &str) -> Result {
    let status: i64 = if status.is_empty() { 0 } else { console.integer(status)? };
    let fate = |it: &engine::Inferior| {
        let fate = if it.is_attached() { "detached" } else { "killed" };
        format!(
            "\tInferior {} [process {}] will be {fate}.\n",
            it.number,
            it.pid().unwrap_or_default()
        )
    };
    let fates: String = console.engine.inferiors().filter(|it| it.is_live()).map(fate).collect();
    if !fates.is_empty() {
        console.confirm(&format!("A debugging session is active.\n\n{fates}\nQuit anyway?"))?;
    }
    Err(Error::Exit(Exit(status as u8)))
}
