//! Joins the rows of the runtime's tables with the calls that were seen, and remembers what has ended.

use std::collections::{BTreeMap, VecDeque};
use std::mem::take;
use std::ops::Range;
use std::rc::Rc;

use runtimes::maps::{Chunk, Clause, Item, Reading, Role, Row};

use super::labels::Packing;
use super::{Lifetime, Mapped, Origin, Variable};

/// How many that have ended are remembered.
const MAX_ENDED: usize = 1 << 12;
/// Items that are never mapped, as when there is no GPU, are forgotten past this many.
const MAX_EXPECTED: usize = 1 << 20;

/// An item that a call is about to map.
pub(super) struct Expected {
    pub item: Item,
    pub origin: Rc<Origin>,
    pub variable: Option<Variable>,
    pub chunk: Option<Chunk>,
    pub packing: Rc<Packing>,
    pub is_deferred: bool,
}

#[derive(Default)]
pub(super) struct Ledger {
    /// By host address and device.
    mappings: BTreeMap<(u64, u32), Mapped>,
    /// By device address.
    allocations: BTreeMap<u64, Mapped>,
    /// By host address, and by device unless that is the default one.
    expected: BTreeMap<(u64, Option<u32>), Expected>,
    /// The oldest first.
    ended: VecDeque<Mapped>,
    last_id: u64,
    /// The keys of those that have begun since the news were taken. An allocation's has no device.
    newly_begun: Vec<(u64, Option<u32>)>,
    /// The numbers and addresses of those that have ended since then.
    newly_ended: Vec<(u64, u64)>,
    /// Whether something may have been mapped by a data construct that was not seen.
    pub has_gaps: bool,
}

impl Ledger {
    pub fn live(&self) -> impl Iterator<Item = &Mapped> {
        self.mappings.values().chain(self.allocations.values())
    }

    /// The latest first.
    pub fn ended(&self) -> impl Iterator<Item = &Mapped> {
        self.ended.iter().rev()
    }

    /// The mappings that start in `host`, or that hold its start.
    pub fn within(&mut self, host: &Range<u64>) -> impl Iterator<Item = &mut Mapped> {
        let before = self.mappings.range(..(host.start, 0)).next_back();
        let before =
            before.filter(|(_, it)| it.host.as_ref().is_some_and(|it| host.start < it.end));
        let start = before.map_or(host.start, |(&(start, _), _)| start);
        self.mappings.range_mut((start, 0)..(host.end.max(start), 0)).map(|(_, mapped)| mapped)
    }

    /// Takes in what the tables hold of `wanted`.
    pub fn take_in(&mut self, wanted: &Range<u64>, reading: &Reading) {
        let listed: BTreeMap<_, _> =
            reading.rows.iter().map(|row| ((row.host.start, row.device), row)).collect();
        let key =
            |it: &Mapped| (it.host.as_ref().map_or(0, |host| host.start), it.device.unwrap_or(0));
        let has_ended = |it: &Mapped| match listed.get(&key(it)) {
            Some(row) => (Some(&row.host), row.address) != (it.host.as_ref(), it.addresses.start),
            None => !reading.is_partial,
        };
        let gone: Vec<_> =
            self.within(wanted).filter(|it| has_ended(it)).map(|it| key(it)).collect();
        for key in gone {
            let mapped = self.mappings.remove(&key);
            self.bury(mapped);
        }
        for (key, row) in listed {
            let known = self.mappings.remove(&key);
            let mut mapped = known.unwrap_or_else(|| self.adopt(row));
            mapped.lifetime = match row.references {
                _ if row.is_global => Lifetime::Global,
                Some(count) => Lifetime::Counted(count),
                None => Lifetime::Associated,
            };
            self.mappings.insert(key, mapped);
        }
    }

    fn blank(&mut self, device: Option<u32>, addresses: Range<u64>) -> Mapped {
        self.last_id += 1;
        Mapped {
            id: self.last_id,
            device,
            addresses,
            host: None,
            lifetime: Lifetime::Allocated,
            role: Role::Data,
            variable: None,
            origin: None,
            clause: None,
            last_use: None,
            has_ended: false,
            text: None,
            block: None,
            chunk: None,
            packing: None,
            is_stream_ordered: false,
            history: Rc::default(),
        }
    }

    fn adopt(&mut self, row: &Row) -> Mapped {
        self.newly_begun.push((row.host.start, Some(row.device)));
        let end = row.address.saturating_add(row.host.end - row.host.start);
        let mapped = Mapped {
            host: Some(row.host.clone()),
            text: row.text.clone(),
            block: row.block.clone(),
            ..self.blank(Some(row.device), row.address..end)
        };
        let expected = [Some(row.device), None]
            .into_iter()
            .find_map(|device| self.expected.remove(&(row.host.start, device)));
        match expected.filter(|it| it.item.host == row.host && !row.is_global) {
            Some(Expected {
                item: Item { role, clause, .. },
                origin,
                variable,
                chunk,
                packing,
                ..
            }) => Mapped {
                last_use: Some((origin.clone(), clause)),
                origin: Some(origin),
                clause: Some(clause),
                role,
                variable,
                chunk,
                packing: Some(packing),
                ..mapped
            },
            None => mapped,
        }
    }

    /// Says that the next row for this item is that call's.
    pub fn expect(&mut self, device: Option<u32>, expected: Expected) {
        if self.expected.len() >= MAX_EXPECTED {
            self.expected.clear();
            self.has_gaps = true;
        }
        let key = (expected.item.host.start, device);
        // What depends on a deferred `enter data` is called before that has run.
        if self.expected.get(&key).is_none_or(|old| !old.is_deferred || old.origin.launches) {
            self.expected.insert(key, expected);
        }
    }

    pub fn is_expected(&self, host: &Range<u64>, device: Option<u32>) -> bool {
        self.expected.contains_key(&(host.start, device))
    }

    /// For when launches are no longer seen, and another may map the same.
    pub fn forget_launches(&mut self) {
        self.expected.retain(|_, expected| !expected.origin.launches);
    }

    pub fn allocate(
        &mut self,
        device: Option<u32>,
        addresses: Range<u64>,
        origin: Rc<Origin>,
    ) -> &mut Mapped {
        self.newly_begun.push((addresses.start, None));
        let mapped = Mapped { origin: Some(origin), ..self.blank(device, addresses) };
        self.allocations.entry(mapped.addresses.start).insert_entry(mapped).into_mut()
    }

    pub fn allocation(&mut self, address: u64) -> Option<&mut Mapped> {
        self.allocations.get_mut(&address)
    }

    /// If the call `waits` for the kernels that were launched before, those may go on using it.
    pub fn free(&mut self, address: u64, origin: Rc<Origin>, waits: bool) {
        let last_use = Some((origin, Clause::default()));
        let freed = self.allocations.remove(&address).map(|freed| Mapped {
            last_use,
            is_stream_ordered: waits,
            ..freed
        });
        self.bury(freed);
    }

    /// Those that have begun and still live, and the numbers and addresses of those that have ended.
    pub fn take_news(&mut self) -> (Vec<&Mapped>, Vec<(u64, u64)>) {
        let (begun, ended) = (take(&mut self.newly_begun), take(&mut self.newly_ended));
        let live = |(address, device)| match device {
            Some(device) => self.mappings.get(&(address, device)),
            None => self.allocations.get(&address),
        };
        (begun.into_iter().filter_map(live).collect(), ended)
    }

    /// Makes news of all that lives.
    pub fn renew(&mut self) {
        let mappings = self.mappings.keys().map(|&(address, device)| (address, Some(device)));
        self.newly_begun =
            mappings.chain(self.allocations.keys().map(|&address| (address, None))).collect();
    }

    fn bury(&mut self, mapped: Option<Mapped>) {
        self.newly_ended.extend(
            mapped.iter().filter(|it| !it.is_stream_ordered).map(|it| (it.id, it.addresses.start)),
        );
        self.ended.extend(mapped.map(|mapped| Mapped { has_ended: true, ..mapped }));
        if self.ended.len() > MAX_ENDED {
            self.ended.pop_front();
        }
    }
}
