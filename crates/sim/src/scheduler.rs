//! Which workgroups are resident, and whose turn it is.
//!
//! A workgroup is started only when the others cannot run or one has used up a turn. Short ones so
//! run one after another in a warm cache, and those that wait for each other all get to run.

use std::collections::{BTreeMap, VecDeque};

use gpu::{QueueId, WaveId};
use hsa_wire::Pool;

use crate::Refusal;
use crate::memory::{Memory, Owner};
use crate::queue::{Queue, Running};
use crate::workgroup::{Admission, Progress, Workgroup};

pub const MAX_RESIDENT_WAVES: u32 = 4096;

struct Seat {
    /// `None` while a thread runs it.
    group: Option<Box<Workgroup>>,
    is_ready: bool,
}

#[derive(Default)]
pub struct Scheduler {
    /// By the handle of the workgroup's first wave, which is the key that methods take.
    seats: BTreeMap<WaveId, Seat>,
    /// The workgroups that may be able to run, in their order.
    ready: VecDeque<WaveId>,
    resident_waves: u32,
    /// How many of [`MAX_RESIDENT_WAVES`] may not be used.
    pub withheld_waves: u32,
    last_wave: u64,
    /// The queue that last started a workgroup.
    last_queue: u64,
    turn_was_used_up: bool,
    spare_scratch: SpareScratch,
}

impl Scheduler {
    /// The resident workgroups that no thread is running.
    pub fn groups(&self) -> impl Iterator<Item = &Workgroup> {
        self.seats.values().filter_map(|seat| seat.group.as_deref())
    }

    /// The workgroup of a live wave, and the wave's place in it.
    pub fn find(&mut self, wave: WaveId) -> Option<(&mut Workgroup, usize)> {
        let (first, seat) = self.seats.range_mut(..=wave).next_back()?;
        let (group, index) = (seat.group.as_deref_mut()?, (wave.0 - first.0) as usize);
        (group.waves.get(index)?.progress != Progress::Ended).then_some((group, index))
    }

    pub fn get(&mut self, key: WaveId) -> Option<&mut Workgroup> {
        self.seats.get_mut(&key)?.group.as_deref_mut()
    }

    pub fn has_ready(&self) -> bool {
        !self.ready.is_empty()
    }

    pub fn wants_another(&self) -> bool {
        self.turn_was_used_up || self.ready.is_empty()
    }

    /// Reserves a seat for the next workgroup of the queue whose turn it is, if there is room.
    pub fn admit(
        &mut self,
        queues: &mut BTreeMap<QueueId, Queue>,
        memory: &Memory,
    ) -> Option<Result<Admission, Refusal>> {
        let (&id, _) = queues
            .iter()
            .filter(|(_, queue)| queue.running.as_ref().is_some_and(Running::can_admit))
            .filter(|(_, queue)| !queue.is_suspended)
            .min_by_key(|(id, _)| id.0 <= self.last_queue)?;
        let running = queues.get_mut(&id)?.running.as_mut()?;
        let launch = running.launch.clone();
        let tile = launch.tile(running.started);
        if self.resident_waves + self.withheld_waves + tile.waves() > MAX_RESIDENT_WAVES {
            return None;
        }
        let pool = Pool::Device(launch.agent.0 - 1);
        let scratch =
            match self.spare_scratch.take(memory, pool, launch.scratch_size(), tile.waves()) {
                Ok(scratch) => scratch,
                // A resident workgroup will give its scratch memory back.
                Err(_) if !self.seats.is_empty() => return None,
                Err(refusal) => return Some(Err(refusal)),
            };
        running.started += 1;
        let first_wave = WaveId(self.last_wave + 1);
        self.last_wave += u64::from(tile.waves());
        self.resident_waves += tile.waves();
        (self.last_queue, self.turn_was_used_up) = (id.0, false);
        self.seats.insert(first_wave, Seat { group: None, is_ready: false });
        Some(Ok(Admission {
            launch,
            tile,
            first_wave,
            scratch,
            checked: running.clearance.kernel(),
        }))
    }

    /// Takes out the workgroup whose turn it is.
    pub fn take_ready(&mut self) -> Option<Box<Workgroup>> {
        while let Some(key) = self.ready.pop_front() {
            if let Some(seat) = self.seats.get_mut(&key) {
                seat.is_ready = false;
                if let Some(group) = seat.group.take_if(|group| group.can_run()) {
                    return Some(group);
                }
            }
        }
        None
    }

    /// Takes back a workgroup that has run. It goes on first, unless it used up its turn.
    pub fn put_back(&mut self, group: Box<Workgroup>, used_up_turn: bool) {
        let key = group.admission.first_wave;
        self.seats.insert(key, Seat { group: Some(group), is_ready: true });
        self.turn_was_used_up |= used_up_turn;
        if used_up_turn { self.ready.push_back(key) } else { self.ready.push_front(key) }
    }

    /// Seats a new workgroup behind the others.
    pub fn add(&mut self, group: Workgroup) {
        let key = group.admission.first_wave;
        self.seats.insert(key, Seat { group: Some(Box::new(group)), is_ready: false });
        self.make_ready(key);
    }

    pub fn make_ready(&mut self, key: WaveId) {
        if let Some(seat) = self.seats.get_mut(&key).filter(|seat| !seat.is_ready) {
            seat.is_ready = true;
            self.ready.push_back(key);
        }
    }

    /// Frees a workgroup's seat and its scratch memory.
    pub fn remove(&mut self, key: WaveId, memory: &Memory) -> Option<Box<Workgroup>> {
        let group = self.seats.remove(&key)?.group?;
        // A workgroup that has just ended is at the front, where it would hold up an admission.
        self.ready.pop_front_if(|first| *first == key);
        let Admission { launch, tile, scratch, .. } = &group.admission;
        self.resident_waves -= tile.waves();
        self.spare_scratch.give_back(
            memory,
            Pool::Device(launch.agent.0 - 1),
            launch.scratch_size(),
            scratch,
        );
        Some(group)
    }
}

/// Scratch memory of waves that have ended, all of the kind that was last asked for. Reusing it
/// saves each new wave its page faults.
#[derive(Default)]
struct SpareScratch {
    kind: Option<(Pool, u64)>,
    addresses: Vec<u64>,
}

impl SpareScratch {
    fn take(
        &mut self,
        memory: &Memory,
        pool: Pool,
        size: u64,
        waves: u32,
    ) -> Result<Vec<u64>, Refusal> {
        if size == 0 {
            return Ok(Vec::new());
        }
        if self.kind.replace((pool, size)) != Some((pool, size)) {
            free(memory, &std::mem::take(&mut self.addresses));
        }
        while self.addresses.len() < waves as usize {
            self.addresses.push(memory.allocate(pool, size, Owner::Simulator)?);
        }
        Ok(self.addresses.split_off(self.addresses.len() - waves as usize))
    }

    fn give_back(&mut self, memory: &Memory, pool: Pool, size: u64, addresses: &[u64]) {
        if self.kind == Some((pool, size)) {
            self.addresses.extend(addresses);
        } else {
            free(memory, addresses);
        }
    }
}

fn free(memory: &Memory, addresses: &[u64]) {
    for &address in addresses {
        memory.free(address, Owner::Simulator);
    }
}
