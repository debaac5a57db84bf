//! The requests and responses of `wavebreak dap`.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::time::Duration;

use serde_json::{Value as Json, json};

use super::{MIB, vast};
use crate::harness::capped;

/// Only a hang takes this long.
const DEADLINE: Duration = Duration::from_secs(120);

/// The editor's side of `wavebreak dap`.
struct Editor {
    adapter: Child,
    messages: Receiver<Json>,
    /// What has come and has not been asked for.
    unread: Vec<Json>,
}

impl Editor {
    fn start() -> Self {
        let mut adapter =
            capped().arg("dap").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let mut output = BufReader::new(adapter.stdout.take().unwrap());
        let (sender, messages) = mpsc::channel();
        std::thread::spawn(move || {
            while let Some(message) = read_message(&mut output) {
                let _ = sender.send(message);
            }
        });
        Self { adapter, messages, unread: Vec::new() }
    }

    /// The first message that `is_wanted`.
    fn receive(&mut self, is_wanted: impl Fn(&Json) -> bool) -> Json {
        loop {
            match self.unread.iter().position(&is_wanted) {
                Some(at) => return self.unread.remove(at),
                None => self.unread.push(self.messages.recv_timeout(DEADLINE).unwrap()),
            }
        }
    }

    /// The body of the response, or the message of a refusal.
    fn ask(&mut self, command: &str, arguments: Json) -> Result<Json, String> {
        self.ask_padded(command, arguments, 0)
    }

    /// The same for a request of at least `size` bytes.
    fn ask_padded(&mut self, command: &str, arguments: Json, size: usize) -> Result<Json, String> {
        let request =
            json!({"seq": 1, "type": "request", "command": command, "arguments": arguments});
        let body = request.to_string();
        let body = " ".repeat(size.saturating_sub(body.len())) + &body;
        let mut input = self.adapter.stdin.as_ref().unwrap();
        write!(input, "Content-Length: {}\r\n\r\n{body}", body.len()).unwrap();
        let mut response = self.receive(|it| it["type"] == "response");
        match response["success"] == true {
            true => Ok(response["body"].take()),
            false => Err(response["message"].as_str().unwrap().into()),
        }
    }
}

impl Drop for Editor {
    fn drop(&mut self) {
        let _ = self.adapter.kill();
        let _ = self.adapter.wait();
    }
}

fn read_message(output: &mut impl BufRead) -> Option<Json> {
    let header: Vec<_> = output.lines().take(2).collect::<Result<_, _>>().ok()?;
    let mut body = vec![0; header.first()?.strip_prefix("Content-Length: ")?.parse().ok()?];
    output.read_exact(&mut body).ok()?;
    serde_json::from_slice(&body).ok()
}

#[test]
fn an_editors_messages() {
    let mut editor = Editor::start();
    editor.ask_padded("initialize", json!({"adapterID": "wavebreak"}), 4 * MIB).unwrap();
    let refusal = editor.ask_padded("threads", json!({}), 4 * MIB + 1).unwrap_err();
    assert!(refusal.contains("at most 4194304 bytes"), "{refusal}");
    let program = vast();
    editor.ask("launch", json!({"program": program.path()})).unwrap();
    for (count, is_accepted) in [(1000, true), (1001, false)] {
        let lines = vec![json!({"line": program.line("bottom")}); count];
        let wanted = json!({"source": {"path": program.source()}, "breakpoints": lines});
        assert_eq!(editor.ask("setBreakpoints", wanted).is_ok(), is_accepted);
    }
}

#[test]
fn an_editors_pages_and_reads() {
    let (mut editor, program) = (Editor::start(), vast());
    editor.ask("initialize", json!({"adapterID": "wavebreak"})).unwrap();
    editor.ask("launch", json!({"program": program.path(), "args": ["10010"]})).unwrap();
    editor.ask("setFunctionBreakpoints", json!({"breakpoints": [{"name": "bottom"}]})).unwrap();
    editor.ask("configurationDone", json!({})).unwrap();
    let thread = editor.receive(|it| it["event"] == "stopped")["body"]["threadId"].take();
    let length = |list: &Json| list.as_array().unwrap().len();

    let mut stack = |start| {
        let wanted = json!({"threadId": thread, "startFrame": start, "levels": 10_001});
        editor.ask("stackTrace", wanted).unwrap()
    };
    let (first, rest) = (stack(0), stack(10_000));
    assert_eq!((length(&first["stackFrames"]), &first["totalFrames"]), (10_000, &Json::Null));
    assert_eq!(rest["totalFrames"], 10_000 + length(&rest["stackFrames"]));
    assert_eq!([11, 12].map(|at| &rest["stackFrames"][at]["name"]), ["descend", "start"]);

    let array =
        editor.ask("evaluate", json!({"expression": "letters", "context": "watch"})).unwrap();
    let wanted = json!({"variablesReference": array["variablesReference"], "count": 10_001});
    let page = editor.ask("variables", wanted).unwrap()["variables"].take();
    assert_eq!(length(&page), 10_001);
    assert_eq!([&page[9_999]["name"], &page[10_000]["value"]], ["[9999]", "more"]);

    let place = &array["memoryReference"];
    let mut read =
        |count| editor.ask("readMemory", json!({"memoryReference": place, "count": count}));
    assert_eq!(read(MIB).unwrap()["data"].as_str().unwrap().len(), MIB.div_ceil(3) * 4);
    assert_eq!(read(MIB + 1).unwrap_err(), "At most 1048576 bytes can be read at once.");
    for (offset, count) in [(0, 100_001), (-100_001, 1)] {
        let wanted = json!({"memoryReference": place, "instructionOffset": offset, "instructionCount": count});
        let refusal = editor.ask("disassemble", wanted).unwrap_err();
        assert!(refusal.starts_with("At most 100000 instructions"), "{refusal}");
    }
}
