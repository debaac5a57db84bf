//! An editor's requests about a core. A line of the input is a command, a space and its arguments.

use std::cell::Cell;

use dap::framing::{Decoder, encode};
use serde_json::{Value, json};

use crate::fixtures;
use crate::session::{self, CoreReader};

pub fn seeds() -> Vec<Vec<u8>> {
    session::scripts(include_str!("../../seeds/requests.txt"))
}

/// Those to the `count` messages in `stream`. Only the first `attach` or `launch` can get a program,
/// and only if `may_open`.
pub fn responses(stream: &[u8], count: usize, may_open: bool) -> Vec<Value> {
    let may_open = Cell::new(may_open);
    let choose_gpu: dap::ChooseGpu = Box::new(move |_, _| match may_open.take() {
        true => Ok(Some(Box::new(CoreReader))),
        false => Err("No program may be started here.".into()),
    });
    let (output, path) = fixtures::file_with(&[]);
    dap::replay(session::console(), choose_gpu, stream, output.try_clone().unwrap());

    let bodies = Decoder::default().push(&std::fs::read(path).unwrap());
    let messages = bodies.into_iter().map(|it| serde_json::from_slice(&it.unwrap()).unwrap());
    let responses: Vec<_> = messages.filter(|it: &Value| it["type"] == "response").collect();
    let has_left = responses.last().is_some_and(|last| last["command"] == "disconnect");
    assert!(has_left || responses.len() == count, "{count} messages got {responses:#?}");
    responses
}

pub fn run(input: &[u8]) -> bool {
    let place = session::place_for(input);
    let attach = json!({"program": place.program.path(), "core": place.core});
    let text = String::from_utf8_lossy(input);
    let text = format!("initialize {{}}\nattach {attach}\nconfigurationDone {{}}\n{text}");
    let lines = text.lines().filter(|line| !line.starts_with('#'));
    let message = |(seq, (command, arguments))| {
        encode(&format!(
            r#"{{"seq":{seq},"type":"request","command":"{command}","arguments":{arguments}}}"#
        ))
    };
    let messages: Vec<_> =
        (1..).zip(lines.filter_map(|line| line.split_once(' '))).map(message).collect();
    let responses = responses(messages.concat().as_bytes(), messages.len(), true);
    assert_eq!(responses[1]["success"], true, "{}", responses[1]);
    responses[3..].iter().any(|response| response["success"] == true)
}
