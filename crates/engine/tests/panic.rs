//! A panic in the debugger leaves an attached program as it was.
//!
//! It has no harness, because the engine must block its signals before any other thread starts.

use std::io::{Read, Write};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::process::{Command, Stdio};

use engine::{BreakpointKind, Engine, Motion, Notice, OwnSignals, Place, Request};

fn main() {
    // The test runner asks for a list of tests, and this is one that needs no name.
    if std::env::args().any(|word| word == "--list") {
        return;
    }
    let signals = OwnSignals::block().unwrap();
    let program = testkit::Build::new("ticker.c").compile();
    let mut command = Command::new(program.path());
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let (mut input, mut output) = (child.stdin.take().unwrap(), child.stdout.take().unwrap());
    input.write_all(b"a").unwrap();
    output.read_exact(&mut [0]).unwrap();

    // The panic comes in the middle of a run, with the thread at a breakpoint.
    let observer = |notice| {
        if let Notice::Output(text) = notice {
            std::panic::resume_unwind(Box::new(text));
        }
    };
    let outcome = catch_unwind(AssertUnwindSafe(|| {
        let mut engine = Engine::new(signals, None, Box::new(observer));
        engine.attach(child.id() as i32).unwrap();
        let kind =
            BreakpointKind::Dprintf(Place::Function("tick".into(), None), "\"%c\", byte".into());
        engine.add_breakpoint(kind, Request::default()).unwrap();
        input.write_all(b"bcd").unwrap();
        engine.go(Motion::Continue).unwrap();
    }));
    assert_eq!(*outcome.unwrap_err().downcast::<String>().unwrap(), "b");

    drop(input);
    let mut rest = String::new();
    output.read_to_string(&mut rest).unwrap();
    assert_eq!(rest, "bcd");
    assert!(child.wait().unwrap().success());
}
