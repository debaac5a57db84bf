//! The address-watch registers, which match an aligned power of two of bytes.

use std::ops::Range;

use gpu::{Error, Result, Watchpoint, WatchpointId};

pub const WATCHPOINTS: usize = hsa_wire::limits::WATCHPOINTS as usize;
/// The sizes that the masks of gfx9 can express.
const SMALLEST: u64 = 1 << 6;
const LARGEST: u64 = 1 << 30;

#[derive(Default)]
pub struct Watchpoints {
    slots: [Option<Watchpoint>; WATCHPOINTS],
    last_id: u64,
}

impl Watchpoints {
    pub fn set(&mut self, address: u64, size: u64) -> Result<Watchpoint> {
        let free = self.slots.iter_mut().find(|slot| slot.is_none()).ok_or(Error::NoWatchpoint)?;
        let differing = address ^ address.saturating_add(size.saturating_sub(1));
        let size = (differing.clamp(SMALLEST - 1, LARGEST - 1) + 1).next_power_of_two();
        let start = address - address % size;
        self.last_id += 1;
        let (id, range) = (WatchpointId(self.last_id), start..start.saturating_add(size));
        Ok(free.insert(Watchpoint { id, range }).clone())
    }

    pub fn remove(&mut self, id: WatchpointId) -> Result<()> {
        let removed = self.slots.iter_mut().find_map(|slot| slot.take_if(|it| it.id == id));
        removed.map(drop).ok_or_else(|| Error::Other(format!("there is no watchpoint {}", id.0)))
    }

    pub fn clear(&mut self) {
        self.slots = Default::default();
    }

    /// What each slot covers; nothing if it is free.
    pub fn ranges(&self) -> [Range<u64>; WATCHPOINTS] {
        self.slots.each_ref().map(|slot| slot.as_ref().map_or(0..0, |it| it.range.clone()))
    }

    /// The watchpoints of the slots that have their bit in `mask`.
    pub fn in_slots(&self, mask: u8) -> Vec<WatchpointId> {
        let chosen = self.slots.iter().enumerate().filter(|(slot, _)| mask >> slot & 1 != 0);
        chosen.filter_map(|(_, watchpoint)| Some(watchpoint.as_ref()?.id)).collect()
    }
}
