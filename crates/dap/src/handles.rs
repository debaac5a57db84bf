//! The numbers by which the editor names frames and variables. They last for one stop.

use std::collections::HashMap;

use engine::ThreadId;
use eval::Value;

use crate::protocol::{Result, error};
use crate::stops::Exception;
use crate::variables::Container;

/// A frame of a logical stack.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct FrameAt {
    pub thread: ThreadId,
    pub level: usize,
}

/// Numbers are not used twice, so one from an earlier stop is refused rather than misread.
pub struct Table<T> {
    first: i64,
    items: Vec<T>,
}

impl<T> Default for Table<T> {
    fn default() -> Self {
        Self { first: 1, items: Vec::new() }
    }
}

impl<T> Table<T> {
    pub fn add(&mut self, item: T) -> i64 {
        self.items.push(item);
        self.first + self.items.len() as i64 - 1
    }

    pub fn get(&mut self, number: i64) -> Result<&mut T> {
        let index = number.checked_sub(self.first).and_then(|index| usize::try_from(index).ok());
        let item = index.and_then(|index| self.items.get_mut(index));
        item.ok_or_else(|| error!("The reference {number} is not one of this stop's."))
    }

    pub fn clear(&mut self) {
        self.first += self.items.len() as i64;
        self.items.clear();
    }
}

#[derive(Default)]
pub struct Handles {
    /// A label between frames has none.
    frames: Table<Option<FrameAt>>,
    /// By the thread's id, and the row in its stack.
    frame_ids: HashMap<(i64, usize), i64>,
    pub containers: Table<Container>,
    /// The editor's frame at the last console command, and the one which that command left selected.
    pub console_frame: Option<(Option<FrameAt>, FrameAt)>,
    pub exception: Option<Exception>,
    pub returned: Option<Value>,
}

impl Handles {
    pub fn frame_id(&mut self, thread_id: i64, row: usize, frame: Option<FrameAt>) -> i64 {
        *self.frame_ids.entry((thread_id, row)).or_insert_with(|| self.frames.add(frame))
    }

    pub fn frame(&mut self, id: i64) -> Result<Option<FrameAt>> {
        self.frames.get(id).copied()
    }

    pub fn clear(&mut self) {
        self.frames.clear();
        self.frame_ids.clear();
        self.containers.clear();
        (self.console_frame, self.exception, self.returned) = (None, None, None);
    }
}
