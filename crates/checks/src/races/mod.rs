//! `data-race`: two accesses by different threads, one a write, with nothing to order them.
//!
//! The lanes of a wave run in step, so a wave counts as one thread, and its lanes race only within
//! one store. Each dispatch has a history of its own, because its start and its end order all.
//! Atomic and volatile accesses race with nothing: they are what orders the others.

mod clock;
mod history;
mod order;

use std::ops::Range;

use gpu::{Access, AddressSpace, Check, Touched};
use rustc_hash::FxHashMap;
use wave::Touch;

use crate::calls::Place;
use crate::findings::{Moment, Reporter, Who};
use crate::group::Kernel;
use clock::{Clock, Span};
use history::{Cell, History, Stamp};
use order::{Order, Releases, View};

/// What is known of one address space.
#[derive(Default)]
struct Space {
    history: History,
    releases: Releases,
}

/// The instructions that stamps name, each with the size of its access.
#[derive(Default)]
struct Sites {
    all: Vec<(Place, u32)>,
    numbers: FxHashMap<Place, u16>,
}

impl Sites {
    /// Accesses by instructions past the limit are not checked.
    #[inline]
    fn number(&mut self, place: Place, size: u32) -> Option<u16> {
        self.numbers.get(&place).copied().or_else(|| {
            let number = Some(self.all.len() as u16).filter(|&it| u32::from(it) < Stamp::SITES)?;
            self.all.push((place, size));
            self.numbers.insert(place, number);
            Some(number)
        })
    }
}

/// The state of the check for one dispatch.
#[derive(Default)]
pub struct DispatchRaces {
    global: Space,
    sites: Sites,
    /// All that any wave has acquired, which it may have passed on by a plain store.
    acquired: Clock,
    /// All that was done before any wave came to a barrier of the whole grid.
    met: Clock,
}

impl DispatchRaces {
    /// A new wave has the stack of one that has ended.
    pub fn reuse_stack(&mut self, stack: Range<u64>) {
        self.global.history.forget(stack);
    }

    /// What the kernel has too many of, if the check cannot follow all of this workgroup.
    pub fn excess(&self, group: Option<&GroupRaces>) -> Option<&'static str> {
        match group {
            None => Some("waves"),
            Some(group) if group.order.is_out_of_time() => {
                Some("barriers and atomic operations in one workgroup")
            }
            _ => (self.sites.all.len() >= Stamp::SITES as usize).then_some("memory instructions"),
        }
    }
}

/// The same for one workgroup.
pub struct GroupRaces {
    order: Order,
    local: Space,
}

impl GroupRaces {
    /// There is none for a workgroup whose waves come too late in the grid to be told apart.
    pub fn new(kernel: &Kernel, position: [u32; 3]) -> Option<Self> {
        let waves = kernel.waves_per_workgroup;
        let first = u32::try_from(kernel.workgroup_number(position)).ok()?.checked_mul(waves)?;
        (first <= Stamp::WAVES - waves)
            .then(|| Self { order: Order::new(first, waves), local: Space::default() })
    }

    pub fn pass_barrier(&mut self) {
        self.order.pass_barrier();
    }
}

/// The check, for one running wave.
pub struct Races<'a> {
    pub kernel: &'a Kernel,
    pub dispatch: &'a mut DispatchRaces,
    pub group: &'a mut GroupRaces,
    /// The wave's place in its workgroup.
    pub wave: usize,
}

/// An earlier access, and the first byte that it shares with the present one.
#[derive(Clone, Copy)]
struct Conflict {
    stamp: Stamp,
    access: Access,
    address: u64,
}

impl Conflict {
    #[cold]
    fn new(stamp: Stamp, access: Access, word: u64, bytes: u8) -> Self {
        Self { stamp, access, address: word + u64::from((stamp.bytes() & bytes).trailing_zeros()) }
    }
}

impl Races<'_> {
    #[inline]
    pub fn check(&mut self, touch: &Touch, reporter: &mut Reporter) {
        if touch.is_coherent || touch.access == Access::Atomic {
            return self.synchronise(touch);
        }
        let DispatchRaces { global, sites, .. } = &mut *self.dispatch;
        let GroupRaces { order, local } = &mut *self.group;
        let Some(site) = sites.number(reporter.at(touch.pc).place, touch.size) else { return };
        let view = order.view(self.wave, site);
        let history = &mut if touch.space == AddressSpace::LOCAL { local } else { global }.history;
        let conflict = match touch.access {
            Access::Read => read(history, touch, view),
            _ => {
                let has_threads = self.kernel.lanes_are_threads && touch.lanes.count_ones() > 1;
                let among_lanes = has_threads.then(|| collide(history, touch, view, reporter));
                write(history, touch, view).or(among_lanes.flatten())
            }
        };
        if let Some(conflict) = conflict {
            self.report(touch, conflict, reporter);
        }
    }

    #[cold]
    fn report(&self, touch: &Touch, conflict: Conflict, reporter: &mut Reporter) {
        let Conflict { stamp, access, address } = conflict;
        let Some(lane) = touch.lanes_at(address).next() else { return };
        let (place, size) = self.dispatch.sites.all[stamp.site()];
        let waves = self.kernel.waves_per_workgroup;
        let workgroup = self.kernel.workgroup_position((stamp.wave() / waves).into());
        let earlier = Moment {
            place,
            who: Who { workgroup, wave: stamp.wave() % waves },
            lane: None,
            touched: Some(Touched { space: touch.space, address, size, access }),
        };
        reporter.report(Check::DataRace, reporter.at_access(touch, lane), Some(earlier));
    }

    /// A barrier of the whole grid releases and acquires.
    pub fn meet(&mut self) {
        let (met, order) = (&mut self.dispatch.met, &mut self.group.order);
        met.join(order.release(self.wave).spans());
        order.clock(self.wave).join(met.spans());
    }

    /// Whatever tells the wave a value acquires, and whatever writes one releases.
    fn synchronise(&mut self, touch: &Touch) {
        let DispatchRaces { global, acquired, .. } = &mut *self.dispatch;
        let GroupRaces { order, local } = &mut *self.group;
        let Space { history, releases } =
            if touch.space == AddressSpace::LOCAL { local } else { global };
        let words = || touch.runs.iter().flat_map(|run| (run.start & !3..run.end).step_by(4));
        if touch.is_coherent && touch.access != Access::Write {
            let waves = self.kernel.waves_per_workgroup;
            for word in words() {
                order.clock(self.wave).join(releases.get(word).spans());
                let store = history.cell(word).map(|cell| cell.write).unwrap_or_default();
                if order.view(self.wave, 0).races_with(store, 0xf) {
                    let first = store.wave() - store.wave() % waves;
                    let clock = order.clock(self.wave);
                    clock.join(&[Span { first, last: first + waves - 1, ..store.span() }]);
                    clock.join(acquired.spans());
                }
            }
            acquired.join(order.clock(self.wave).spans());
        }
        if touch.access != Access::Read {
            let released = order.release(self.wave);
            words().for_each(|word| releases.get_mut(word).join(released.spans()));
        }
    }
}

#[inline]
fn read(history: &mut History, touch: &Touch, view: View) -> Option<Conflict> {
    let mut conflict = None;
    for run in touch.runs {
        history.visit(run.clone(), |Cell { write, reads: [last, other] }, word, mut bytes| {
            if view.races_with(*write, bytes) && !write.is_redundant() {
                conflict.get_or_insert(Conflict::new(*write, Access::Write, word, bytes));
            }
            if last.is_with(view.stamp) {
                bytes |= last.bytes();
            } else if last.wave() != view.stamp.wave()
                // No barrier will order another workgroup's read, so that is the one to keep.
                && (other.bytes() == 0 || view.is_in_workgroup(*other) || !view.is_in_workgroup(*last))
            {
                *other = *last;
            }
            *last = view.stamp.with_bytes(bytes);
        });
    }
    conflict
}

/// A store of the value that is there already can change nobody's result, and is let pass.
#[inline]
fn write(history: &mut History, touch: &Touch, view: View) -> Option<Conflict> {
    let mut conflict = None;
    for run in touch.runs {
        history.visit(run.clone(), |cell, word, bytes| {
            let [last, other] = cell.reads;
            let earlier =
                [(cell.write, Access::Write), (last, Access::Read), (other, Access::Read)];
            let kept = if cell.write.is_with(view.stamp) { cell.write.bytes() } else { 0 };
            cell.write = view.stamp.with_bytes(bytes | kept);
            if let Some(&(stamp, access)) = earlier.iter().find(|it| view.races_with(it.0, bytes)) {
                let found = Conflict::new(stamp, access, word, bytes);
                if conflict.is_none()
                    && touch.lanes_at(found.address).any(|it| touch.changes_memory(it))
                {
                    conflict = Some(found);
                } else if conflict.is_none() {
                    cell.write = cell.write.redundant();
                    return;
                }
            }
            for read in cell.reads.iter_mut().filter(|read| read.bytes() & !bytes == 0) {
                *read = Stamp::default();
            }
        });
    }
    conflict
}

/// Looks for lanes that store to one address. If their values differ, that is reported. If they
/// agree but the wave has just read the address, as in `count++`, that read is the conflict.
fn collide(
    history: &History,
    touch: &Touch,
    view: View,
    reporter: &mut Reporter,
) -> Option<Conflict> {
    let bytes: u64 = touch.runs.iter().map(|run| run.end - run.start).sum();
    let ascend = touch.runs.is_sorted_by(|a, b| a.end <= b.start);
    if ascend && bytes == u64::from(touch.size * touch.lanes.count_ones()) {
        return None;
    }
    let mut lanes: Vec<_> = touch.each_lane().collect();
    lanes.sort_by_key(|&lane| touch.addresses[lane]);
    let pairs = || lanes.windows(2).filter(|it| touch.addresses[it[0]] == touch.addresses[it[1]]);
    let differ = |pair: &&[usize]| {
        (0..touch.size).any(|at| touch.stored_byte(pair[0], at) != touch.stored_byte(pair[1], at))
    };
    if let Some(pair) = pairs().find(differ) {
        let [earlier, here] = [pair[0], pair[1]].map(|lane| reporter.at_access(touch, lane));
        reporter.report(Check::DataRace, here, Some(earlier));
        return None;
    }
    pairs().find_map(|pair| {
        let address = touch.addresses[pair[0]];
        let stamp = history.cell(address)?.reads[0];
        let is_own = stamp.is_with(view.stamp) && stamp.bytes() >> (address % 4) & 1 == 1;
        (is_own && touch.changes_memory(pair[0])).then_some(Conflict {
            stamp,
            access: Access::Read,
            address,
        })
    })
}
