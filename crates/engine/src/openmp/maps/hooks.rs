//! Sites on the functions that map, allocate and free, and what is noted at each call.

use std::collections::{BTreeMap, HashMap};
use std::ops::Range;
use std::rc::Rc;

use runtimes::maps::{Action, Allocation, Call, Chunk, Construct, Function, Item, Role};

use super::labels::{self, Packing};
use super::ledger::Expected;
use super::names::CallSite;
use super::{Origin, Tracker, Variable};
use crate::control::ARGUMENT_REGISTERS;
use crate::sites::Site;
use crate::{Engine, Reason, ThreadId};

/// How long a call waits for another thread to let go of the table.
const ATTEMPTS: u32 = 4;

/// A call that has not returned.
struct Pending {
    thread: ThreadId,
    site: Site,
    stack_pointer: u64,
    outcome: Outcome,
}

enum Outcome {
    Allocates(Allocation, Function),
    /// Checks want to know at once what becomes of these.
    MayEnd(Vec<Range<u64>>),
}

type Region = (Rc<Origin>, Vec<Item>);

#[derive(Default)]
pub(super) struct Hooks {
    sites: BTreeMap<u64, (Site, Function)>,
    /// On `exit`, while checks are on.
    exit: Option<Site>,
    pending: Vec<Pending>,
    /// The items of each thread's data regions, the innermost last.
    regions: HashMap<ThreadId, Vec<Region>>,
    /// By the address that they return to.
    pub call_sites: HashMap<u64, CallSite>,
}

impl Engine {
    /// Brings an inferior's sites in line with its libraries.
    pub(crate) fn hook_mappings(&mut self, number: u32) {
        if self.gpu(number).is_err() {
            return;
        }
        self.with_tracker(number, |engine, tracker| {
            let inferior = &engine.inferiors[&number];
            let mut functions = inferior.mapping_functions();
            tracker.is_checking = labels::are_wanted(engine.checks());
            functions.retain(|(_, function)| tracker.is_checking || function.has_lasting_effect());
            let is_wanted = !functions.is_empty() && engine.has_seen_gpu_code();
            let Some(sites) = inferior.sites(false).ok().filter(|_| is_wanted) else { return };
            let plant =
                |(address, function)| Some((address, (sites.plant(address).ok()?, function)));
            tracker.hooks.sites = functions.into_iter().filter_map(plant).collect();
            let exit = tracker.is_checking.then(|| inferior.symbol_address("exit")).flatten();
            tracker.hooks.exit = exit.and_then(|address| sites.plant(address).ok());
            tracker.hooks.call_sites.clear();
            tracker.ledger.has_gaps |= inferior.is_attached();
            if !tracker.is_checking {
                tracker.ledger.forget_launches();
            }
            tracker.find_tables(inferior);
        });
    }

    /// Takes note of a thread that is at `pc`, where there is a site. It stops if results are lost.
    pub(crate) fn pass_mapping_hook(&mut self, thread: ThreadId, pc: u64) -> Option<Reason> {
        let hooks = &self.live(thread.inferior).ok()?.maps.hooks;
        let is_exit = hooks.exit.as_ref().is_some_and(|site| site.address() == pc);
        let is_return = hooks.pending.iter().any(|it| it.site.address() == pc);
        (is_exit || is_return || hooks.sites.contains_key(&pc)).then_some(())?;
        let lost = self.with_tracker(thread.inferior, |engine, tracker| {
            tracker.note_return(engine, thread, pc);
            tracker.note_call(engine, thread, pc);
            let inferior = &engine.inferiors[&thread.inferior];
            tracker.update_labels(inferior);
            (is_exit || is_return).then(|| tracker.lost_results(inferior, is_exit))
        });
        Some(self.that_matter(thread, lost?))
            .filter(|lost| !lost.is_empty())
            .map(Reason::Violations)
    }
}

impl Tracker {
    fn note_call(&mut self, engine: &mut Engine, thread: ThreadId, pc: u64) -> Option<()> {
        let mut function = self.hooks.sites.get(&pc)?.1;
        let (inferior, registers) =
            (&engine.inferiors[&thread.inferior], engine.general_registers(thread).ok()?);
        let arguments = ARGUMENT_REGISTERS.map(|name| registers[name]);
        let return_address = inferior.read_word(registers.sp()).ok()?;
        let call = function.call(inferior, arguments, registers.sp());
        self.ledger.has_gaps |= call.is_none();
        let hosts =
            |items: &[Item]| Outcome::MayEnd(items.iter().map(|it| it.host.clone()).collect());
        let outcome = match call? {
            Call::Construct(construct) => {
                // Wherever libgomp would pack the items, an overrun must not land in a neighbour.
                let spacing =
                    if self.is_checking { construct.spacing(inferior) } else { Vec::new() };
                for (address, byte) in spacing {
                    inferior.sites(false).ok()?.write(address, &[byte]).ok()?;
                }
                let outcome = hosts(&construct.items);
                let site =
                    self.call_site(engine, thread, Some(return_address), function, construct.line);
                self.note_construct(engine, thread, site, construct);
                outcome
            }
            Call::Close => {
                let (origin, items) = self.hooks.regions.get_mut(&thread)?.pop()?;
                for item in &items {
                    self.note_use(engine, thread, &origin, item, None);
                }
                hosts(&items)
            }
            Call::Allocate(allocation) => Outcome::Allocates(allocation, function),
            Call::Free(address) => {
                let is_nameless = self.ledger.allocation(address)?.variable.is_none();
                let site = self.call_site(engine, thread, Some(return_address), function, None);
                if is_nameless {
                    self.name_allocation(engine, thread, site, address);
                }
                self.ledger.free(
                    address,
                    self.hooks.call_sites[&site].origin.clone(),
                    function.waits(),
                );
                return None;
            }
            Call::Copy(addresses) => {
                self.label_all(inferior);
                let copied = self
                    .ledger
                    .live()
                    .filter(|it| addresses.iter().any(|at| it.is_reached_from(*at)));
                copied.for_each(|it| it.history.was_copied_by_hand.set(true));
                return None;
            }
            Call::Enqueue => {
                self.has_queues = true;
                self.label_all(inferior);
                return None;
            }
        };
        (self.is_checking || matches!(outcome, Outcome::Allocates(..))).then_some(())?;
        let site = engine.sites_of(thread).ok()?.plant(return_address).ok()?;
        self.hooks.pending.push(Pending {
            thread,
            site,
            stack_pointer: registers.sp().wrapping_add(8),
            outcome,
        });
        Some(())
    }

    fn note_return(&mut self, engine: &mut Engine, thread: ThreadId, pc: u64) -> Option<()> {
        let registers = engine.general_registers(thread).ok()?;
        let is_here = |it: &mut Pending| {
            (it.thread, it.site.address(), it.stack_pointer) == (thread, pc, registers.sp())
        };
        let (allocation, function) =
            match self.hooks.pending.extract_if(.., is_here).last()?.outcome {
                Outcome::Allocates(allocation, function) => (allocation, function),
                Outcome::MayEnd(hosts) => {
                    for host in &hosts {
                        let reading =
                            self.read_running(&engine.inferiors[&thread.inferior], host, ATTEMPTS);
                        self.ledger.take_in(host, &reading);
                    }
                    return None;
                }
            };
        let inferior = &engine.inferiors[&thread.inferior];
        let is_on_gpu = inferior.sites(true).is_ok()
            && allocation
                .device
                .is_none_or(|device| (device as usize) < self.device_count(inferior));
        let addresses = allocation.outcome(inferior, registers["rax"]).filter(|_| is_on_gpu)?;
        let site = self.call_site(engine, thread, None, function, None);
        let origin = self.hooks.call_sites[&site].origin.clone();
        self.ledger.allocate(allocation.device, addresses.clone(), origin).is_stream_ordered =
            allocation.is_stream_ordered;
        self.name_allocation(engine, thread, site, addresses.start);
        Some(())
    }

    fn name_allocation(&mut self, engine: &mut Engine, thread: ThreadId, site: u64, address: u64) {
        let shape = self
            .hooks
            .call_sites
            .get_mut(&site)
            .and_then(|it| it.pointer_to(engine, thread, address));
        if let Some(allocation) = self.ledger.allocation(address) {
            allocation.variable = shape.map(|shape| Variable { shape, offset: 0 });
        }
    }

    fn note_construct(
        &mut self,
        engine: &mut Engine,
        thread: ThreadId,
        site: u64,
        construct: Construct,
    ) {
        let origin = self.hooks.call_sites[&site].origin.clone();
        let Construct { action, device, is_deferred, .. } = construct;
        let count = self.device_count(&engine.inferiors[&thread.inferior]);
        // Before its first construct, libgomp has not counted its devices.
        let runs_on_host =
            device.is_some_and(|it| (it as i32) < 0 || count > 0 && it as usize >= count);
        let private = construct.items.iter().filter(|it| it.role == Role::Private);
        let private = private.map(|it| (it.index, it.host.end - it.host.start)).collect();
        let packing = Rc::new(Packing { table_size: construct.table_size(), private });
        let mut items = if runs_on_host { Vec::new() } else { construct.items };
        items.retain(|item| item.role != Role::Private);
        self.ledger.has_gaps |= construct.has_mappers;

        let mut new: Vec<&Item> = Vec::new();
        // A pointer inside a descriptor or a structure has no entry of its own.
        let is_inside_another = |pointer: &Item| {
            items.iter().any(|it| it.role != Role::Pointer && it.host.contains(&pointer.host.start))
        };
        for item in items.iter().filter(|it| it.role != Role::Pointer || !is_inside_another(it)) {
            let holders = self.note_use(engine, thread, &origin, item, device);
            if action == Action::Update && item.clause.to {
                self.ledger
                    .within(&item.host)
                    .for_each(|it| it.history.updates.update(|count| count + 1));
            }
            // Which device is the default one is not known.
            self.ledger.has_gaps |=
                device.is_none() && holders.is_none_or(|it| it > 0 && it < count);
            let is_new = holders.map_or_else(
                || {
                    self.ledger.within(&item.host).next().is_none()
                        && !self.ledger.is_expected(&item.host, device)
                },
                |holders| holders == 0,
            );
            new.extend(
                (is_new && !matches!(action, Action::Exit | Action::Update)).then_some(item),
            );
        }
        let data: Vec<&Item> = new.iter().copied().filter(|it| it.role == Role::Data).collect();
        let named =
            self.hooks.call_sites.get_mut(&site).map(|it| it.variables(engine, thread, &data));
        let named: HashMap<u64, Option<Variable>> =
            data.iter().map(|it| it.index).zip(named.unwrap_or_default()).collect();
        for item in new {
            let owner = items.iter().rfind(|it| it.role == Role::Data && it.index <= item.index);
            let variable = owner.and_then(|it| named.get(&it.index)?.clone());
            let start = variable
                .as_ref()
                .filter(|_| item.role == Role::Data)
                .map_or(item.host.start, |it| it.shape.start);
            let chunk = Chunk::at(&engine.inferiors[&thread.inferior], start)
                .filter(|it| item.host.end <= it.end());
            let (item, origin, packing) = (item.clone(), origin.clone(), packing.clone());
            self.ledger
                .expect(device, Expected { item, origin, variable, chunk, packing, is_deferred });
        }
        if action == Action::Open {
            self.hooks.regions.entry(thread).or_default().push((origin, items));
        }
    }

    /// Looks an item up before the runtime does. Returns on how many devices it is, if that can be told.
    fn note_use(
        &mut self,
        engine: &Engine,
        thread: ThreadId,
        origin: &Rc<Origin>,
        item: &Item,
        device: Option<u32>,
    ) -> Option<usize> {
        let host: &Range<u64> = &item.host;
        let reading = self.read_running(&engine.inferiors[&thread.inferior], host, ATTEMPTS);
        self.ledger.take_in(host, &reading);
        let mut devices = Vec::new();
        for mapped in self.ledger.within(host).filter(|it| device.is_none() || it.device == device)
        {
            mapped.last_use = Some((origin.clone(), item.clause));
            devices.push(mapped.device);
        }
        devices.sort();
        devices.dedup();
        (!reading.is_partial).then_some(devices.len())
    }
}
