//! Reads the editor's messages on a thread of their own, and keeps them until their turn.

use std::cell::{RefCell, RefMut};
use std::collections::VecDeque;
use std::fs::File;
use std::io::Read;
use std::sync::mpsc::{self, Receiver, SyncSender};

use crate::framing::Decoder;
use crate::protocol::{Incoming, Ticket};

/// An editor that is this many messages ahead has to wait.
const MAX_WAITING: usize = 256;

pub struct Inbox {
    arriving: Receiver<Incoming>,
    waiting: RefCell<VecDeque<Incoming>>,
}

impl Inbox {
    pub fn reading(input: File) -> std::io::Result<Self> {
        let (sender, arriving) = mpsc::sync_channel(MAX_WAITING);
        std::thread::Builder::new().spawn(move || read(input, &sender))?;
        Ok(Self { arriving, waiting: RefCell::default() })
    }

    /// With all that will ever arrive.
    pub fn holding(input: &[u8]) -> Self {
        let messages = decode(&mut Decoder::default(), input).chain([Incoming::End]);
        Self { arriving: mpsc::channel().1, waiting: RefCell::new(messages.collect()) }
    }

    /// The messages that have arrived, oldest first.
    pub fn waiting(&self) -> RefMut<'_, VecDeque<Incoming>> {
        let mut waiting = self.waiting.borrow_mut();
        let room = MAX_WAITING.saturating_sub(waiting.len());
        waiting.extend(self.arriving.try_iter().take(room));
        waiting
    }
}

fn decode(decoder: &mut Decoder, bytes: &[u8]) -> impl Iterator<Item = Incoming> + use<> {
    decoder.push(bytes).into_iter().map(|message| match message {
        Ok(body) => Incoming::parse(&body),
        Err(fault) => Incoming::Malformed(Ticket::default(), fault.to_string()),
    })
}

fn read(mut input: File, sender: &SyncSender<Incoming>) {
    let deliver = |message| {
        // With the session gone, the process is about to end.
        let _ = sender.send(message);
        engine::ring();
    };
    let (mut decoder, mut buffer) = (Decoder::default(), vec![0; 1 << 16]);
    while let Ok(count @ 1..) = input.read(&mut buffer) {
        decode(&mut decoder, &buffer[..count]).for_each(deliver);
    }
    deliver(Incoming::End);
}
