//! As much of an editor as it takes to keep `wavebreak dap` at work.

use serde_json::{Value, json};
use testkit::Program;

/// A request as it goes over the wire, and a text of the message that says it is done.
pub type Exchange = (String, String);

fn request(command: &str, arguments: Value, sequel: &str) -> Exchange {
    let body = json!({"seq": 1, "type": "request", "command": command, "arguments": arguments});
    let body = body.to_string();
    (format!("Content-Length: {}\r\n\r\n{body}", body.len()), sequel.into())
}

/// A request that is done with its response.
pub fn ask(command: &str, arguments: Value) -> Exchange {
    request(command, arguments, &format!(r#""command":"{command}","request_seq""#))
}

/// A request that lets the program run to a stop.
pub fn go(command: &str) -> Exchange {
    request(command, json!({"threadId": 1}), r#""event":"stopped""#)
}

pub fn break_at(program: &Program, marks: &[&str]) -> Exchange {
    let lines: Vec<_> = marks.iter().map(|mark| json!({"line": program.line(mark)})).collect();
    ask("setBreakpoints", json!({"source": {"path": program.source()}, "breakpoints": lines}))
}
