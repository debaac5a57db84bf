//! What signals do, and sending one.

use engine::{Motion, Signal};

use crate::Console;
use crate::command::{Command, command};
use crate::error::{Result, bail, error};
use crate::output::say;
use crate::parse::{choice, required};

pub(super) const COMMANDS: &[Command] = &[
    command(
        "handle SIGNAL... ACTION...",
        handle,
        "Say what a signal does.\nThe actions are stop, print and pass, and each with \"no\" \
         before it. \"all\" means every\nsignal but SIGINT and SIGTRAP.",
    )
    .example("handle SIGUSR1 nostop noprint pass"),
    command(
        "signal SIGNAL",
        signal,
        "Go on with a signal, or with 0 without the one that stopped the thread.",
    )
    .example("signal SIGUSR1"),
    command("info signals [SIGNAL]", info_signals, "Show what signals do.")
        .example("info signals SIGFPE")
        .alias(&["handle"]),
];

#[derive(Clone, Copy)]
enum Action {
    Stop(bool),
    Print(bool),
    Pass(bool),
}

const ACTIONS: [(Action, &str); 8] = [
    (Action::Stop(true), "stop"),
    (Action::Stop(false), "nostop"),
    (Action::Print(true), "print"),
    (Action::Print(false), "noprint"),
    (Action::Pass(true), "pass"),
    (Action::Pass(false), "nopass"),
    (Action::Pass(false), "ignore"),
    (Action::Pass(true), "noignore"),
];

fn named(word: &str) -> Result<Signal> {
    let by_number =
        word.parse::<i32>().ok().and_then(|number| Signal::all().find(|signal| signal.0 == number));
    let unknown =
        || error!("Unknown signal \"{word}\". Use \"info signals\" for a list of signals.");
    by_number.or_else(|| Signal::from_name(word)).ok_or_else(unknown)
}

fn handle(console: &mut Console, arguments: &str) -> Result {
    let (mut signals, mut actions) = (Vec::new(), Vec::new());
    for word in required(arguments, "signal to handle")?.split_whitespace() {
        match (named(word), choice(word, &ACTIONS)) {
            _ if word == "all" => signals
                .extend(Signal::all().filter(|it| !matches!(*it, Signal::INT | Signal::TRAP))),
            (Ok(signal), _) => signals.push(signal),
            (_, Ok(action)) => actions.push(action),
            _ => bail!("Unrecognized flag word: \"{word}\"."),
        }
    }
    for &signal in &signals {
        let mut policy = console.engine.settings.signal_policy(signal);
        for action in &actions {
            match *action {
                Action::Stop(stop) => (policy.stop, policy.print) = (stop, policy.print || stop),
                Action::Print(print) => (policy.print, policy.stop) = (print, policy.stop && print),
                Action::Pass(pass) => policy.pass = pass,
            }
        }
        console.engine.settings.set_signal_policy(signal, policy);
    }
    if console.is_typed() {
        list(console, signals);
    }
    Ok(())
}

fn list(console: &Console, signals: Vec<Signal>) {
    say!(console, "Signal        Stop\tPrint\tPass to program\tDescription");
    for signal in signals {
        let policy = console.engine.settings.signal_policy(signal);
        let [stop, print, pass] =
            [policy.stop, policy.print, policy.pass].map(|it| if it { "Yes" } else { "No" });
        say!(console, "{signal:<14}{stop}\t{print}\t{pass}\t\t{}", signal.description());
    }
}

fn info_signals(console: &mut Console, name: &str) -> Result {
    list(console, if name.is_empty() { Signal::all().collect() } else { vec![named(name)?] });
    Ok(())
}

fn signal(console: &mut Console, name: &str) -> Result {
    console.require_process()?;
    let signal = (required(name, "signal number")? != "0").then(|| named(name)).transpose()?;
    console.engine.set_signal(signal)?;
    match signal {
        _ if !console.is_typed() => {}
        Some(signal) => say!(console, "Continuing with signal {signal}."),
        None => say!(console, "Continuing with no signal."),
    }
    console.go(Motion::Continue)
}
