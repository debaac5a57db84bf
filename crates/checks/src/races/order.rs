//! What orders the accesses of different waves: barriers, and releases that are acquired.
//!
//! Machine code does not tell a relaxed atomic operation from a stronger one, nor always an atomic
//! store from a plain one. So each is taken to be as strong as it could be.

use rustc_hash::FxHashMap;

use super::clock::{Clock, Span};
use super::history::Stamp;

/// How many addresses have a clock of their own. All further ones share one.
const MAX_RELEASED: usize = 1 << 14;

/// What was released at each word of an address space.
#[derive(Default)]
pub struct Releases {
    own: FxHashMap<u64, Clock>,
    rest: Clock,
}

impl Releases {
    pub fn get(&self, address: u64) -> &Clock {
        self.own.get(&(address / 4)).unwrap_or(&self.rest)
    }

    pub fn get_mut(&mut self, address: u64) -> &mut Clock {
        match self.own.len() < MAX_RELEASED {
            true => self.own.entry(address / 4).or_default(),
            false => self.own.get_mut(&(address / 4)).unwrap_or(&mut self.rest),
        }
    }
}

/// The time of one workgroup, and what each of its waves knows.
pub struct Order {
    /// Its waves, up to their last barrier.
    settled: Span,
    /// It stands still at the end, and all that follows then counts as ordered.
    now: u32,
    clocks: Vec<Clock>,
}

impl Order {
    /// For a workgroup whose waves have the numbers from `first` on in their dispatch.
    pub fn new(first: u32, waves: u32) -> Self {
        let settled = Span { first, last: first + waves - 1, time: 0 };
        Self { settled, now: 1, clocks: vec![Clock::default(); waves as usize] }
    }

    /// Closes a stretch of time, and returns it.
    fn tick(&mut self) -> u32 {
        let next = (self.now + 1).min(Stamp::LAST_TIME);
        std::mem::replace(&mut self.now, next)
    }

    pub fn is_out_of_time(&self) -> bool {
        self.now == Stamp::LAST_TIME
    }

    pub fn pass_barrier(&mut self) {
        self.settled.time = self.tick();
        if let [all, others @ ..] = &mut self.clocks[..] {
            others.iter().for_each(|other| all.join(other.spans()));
            others.iter_mut().for_each(|other| other.join(all.spans()));
        }
    }

    /// What a wave knows, for a run of accesses.
    #[inline]
    pub fn view(&self, wave: usize, site: u16) -> View<'_> {
        let stamp = Stamp::new(self.settled.first + wave as u32, self.now, site);
        View { stamp, settled: self.settled, clock: &self.clocks[wave] }
    }

    pub fn clock(&mut self, wave: usize) -> &mut Clock {
        &mut self.clocks[wave]
    }

    /// All that a wave has done and knows, which its next accesses are not part of.
    pub fn release(&mut self, wave: usize) -> Clock {
        let number = self.settled.first + wave as u32;
        let own = Span { first: number, last: number, time: self.tick() };
        let mut clock = self.clocks[wave].clone();
        clock.join(&[self.settled, own]);
        clock
    }
}

/// See [`Order::view`].
#[derive(Clone, Copy)]
pub struct View<'a> {
    /// What its accesses are marked with.
    pub stamp: Stamp,
    settled: Span,
    clock: &'a Clock,
}

impl View<'_> {
    #[inline]
    pub fn is_in_workgroup(self, other: Stamp) -> bool {
        (self.settled.first..=self.settled.last).contains(&other.wave())
    }

    #[inline]
    pub fn is_before_barrier(self, other: Stamp) -> bool {
        self.settled.covers(other.span())
    }

    /// Whether `other` touched any of these bytes, and may not have happened before.
    #[inline]
    pub fn races_with(self, other: Stamp, bytes: u8) -> bool {
        other.bytes() & bytes != 0
            && other.wave() != self.stamp.wave()
            && !self.is_before_barrier(other)
            && !self.clock.covers(other.span())
    }
}
