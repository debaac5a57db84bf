//! Attaching to a program whose threads come and go, and leaving it as it was.

use std::process::Command;

use crate::harness::{Talk, Transcript, WAVEBREAK, eventually, merged, send, with_commands};
use crate::threads::{read_pid, threads};

fn busy_program() -> Talk {
    let mut program = Talk::start(Command::new(threads().path()).arg("spawn"));
    read_pid(&mut program, "spawning");
    program
}

/// A breakpoint that was left behind would kill it, as it passes there once more before it ends.
#[track_caller]
fn assert_ends_well(mut program: Talk) {
    send("USR2", program.pid());
    program.read_until("spawn is done");
    assert_eq!(program.wait(), 0);
}

#[test]
fn attaches_stops_and_detaches_again_and_again() {
    let program = busy_program();
    let round = format!(
        "attach {} \n continue \n next \n thread apply all -q -s bt \n detach \n",
        program.pid()
    );
    let transcript = Transcript::of(with_commands(
        &mut merged(WAVEBREAK),
        &format!("break visit \n {}", round.repeat(20)),
    ));
    assert!(
        transcript.lines("… hit Breakpoint 1, visit (id=0) …").len() >= 20,
        "{}",
        transcript.text
    );
    assert_eq!(
        transcript.lines("[Inferior 1 (process …) detached]").len(),
        20,
        "{}",
        transcript.text
    );
    assert_ends_well(program);
}

#[test]
fn an_attached_program_runs_on_however_the_debugger_ends() {
    for (ending, is_running) in
        [("quit", false), ("TERM", false), ("HUP", false), ("ALRM", false), ("TERM", true)]
    {
        let program = busy_program();
        let mut session = Talk::debugger(&["-p", &program.pid().to_string()]);
        session.ask("watch told_to_end");
        session.ask("break visit");
        session.ask("continue").has("… hit Breakpoint 2, visit …");
        if is_running {
            session.ask("condition 2 id == 7");
            session.say("continue");
            session.read_until("Continuing.");
        }
        match ending {
            "quit" => session.say(ending),
            signal => send(signal, session.pid()),
        }
        session.read_until("detached]");
        session.wait();
        assert_ends_well(program);
    }
}

#[test]
fn a_refused_attach_says_why() {
    let program = busy_program();
    let pid = program.pid().to_string();
    let first = Talk::debugger(&["-p", &pid]);
    let commands = format!("attach {pid} \n attach 99999999 \n attach nonsense");
    Transcript::of(with_commands(&mut merged(WAVEBREAK), &commands)).has(&format!(
        "Cannot attach to process {pid}: it is already traced by process {}. Detach that debugger first.
         Cannot attach to process 99999999: there is no such process.
         Illegal process-id: nonsense.",
        first.pid()
    ));
}

#[test]
fn a_program_that_has_stopped_itself_runs_when_it_is_continued() {
    let mut program = Talk::start(Command::new(threads().path()).arg("suspend"));
    let pid = read_pid(&mut program, "suspending");
    let status = || std::fs::read_to_string(format!("/proc/{pid}/status")).unwrap();
    eventually("it to stop", || status().contains("State:\tT").then_some(()));
    Transcript::of(with_commands(
        &mut merged(WAVEBREAK),
        &format!("attach {pid} \n break visit \n continue \n continue"),
    ))
    .has("Breakpoint 1, visit (id=3) … \n [Inferior 1 (process …) exited normally]");
}
