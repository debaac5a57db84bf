//! Numbers and writes responses and events, from any thread.

use std::fs::File;
use std::io::Write;
use std::sync::{Mutex, PoisonError};

use serde_json::json;

use crate::framing::encode;
use crate::protocol::{Json, Result, Ticket};

/// The stream to the editor, and the number of the last message in it.
pub struct Outbox(Mutex<(File, i64)>);

impl Outbox {
    pub fn new(output: File) -> Self {
        Self(Mutex::new((output, 0)))
    }

    pub fn respond(&self, ticket: &Ticket, result: Result) {
        let (body, message) = match result {
            Ok(body) => (body, None),
            // The protocol has editors show the body's text, and not the message.
            Err(error) => {
                let text = error.to_string();
                (json!({"error": {"id": 1, "format": text}}), Some(text))
            }
        };
        self.send(json!({
            "type": "response",
            "request_seq": ticket.seq,
            "command": ticket.command,
            "success": message.is_none(),
            "message": message,
            "body": body,
        }));
    }

    pub fn event(&self, event: &str, body: Json) {
        self.send(json!({"type": "event", "event": event, "body": body}));
    }

    pub fn output(&self, category: &str, text: &str) {
        if !text.is_empty() {
            self.event("output", json!({"category": category, "output": text}));
        }
    }

    fn send(&self, mut message: Json) {
        drop_nulls(&mut message);
        let (output, last) = &mut *self.0.lock().unwrap_or_else(PoisonError::into_inner);
        *last += 1;
        message["seq"] = (*last).into();
        // An editor that has gone has also closed our input, which ends the session.
        let _ = output.write_all(encode(&message.to_string()).as_bytes());
    }
}

/// The protocol leaves out what is absent, except that it spells out a missing `dataId`.
fn drop_nulls(json: &mut Json) {
    match json {
        Json::Object(fields) => {
            fields.retain(|name, value| !value.is_null() || name == "dataId");
            fields.values_mut().for_each(drop_nulls);
        }
        Json::Array(items) => items.iter_mut().for_each(drop_nulls),
        _ => {}
    }
}
