//! What a program has on its GPUs: mappings and allocations, with their variables and directives.
//!
//! The runtime's tables are the truth about what is mapped, and are read when somebody asks. Sites on
//! the runtime's functions add who did it. A `target` construct has none unless checks are on: what
//! it maps lasts only as long as its launcher waits, whose stack then tells.

mod compare;
mod hooks;
mod labels;
mod ledger;
mod names;
mod query;

use std::cell::Cell;
use std::ops::Range;
use std::rc::Rc;

pub use compare::Difference;
use eval::ObjectShape;
use runtimes::maps::{Chunk, Clause, Function, Memory, Reading, Role, Tables, functions_of};
use symbols::SourceLine;

use crate::block_cache::Blocks;
use crate::{Engine, Inferior};

/// A directive, or a call of a routine.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Origin {
    /// Which one, such as `target data` or `hipMalloc`.
    pub title: &'static str,
    /// Whether it is OpenACC's.
    pub is_openacc: bool,
    /// Whether it runs a kernel.
    pub launches: bool,
    /// Where it is written.
    pub source: Option<SourceLine>,
    /// The function there.
    pub function: Option<String>,
    /// The address that its call returns to.
    pub pc: u64,
}

/// The variable that some memory is a part of.
#[derive(Clone, Debug)]
pub struct Variable {
    /// Its name and its elements.
    pub shape: ObjectShape,
    /// Where in it that memory starts.
    pub offset: u64,
}

/// What keeps memory on the device.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lifetime {
    /// This many references.
    Counted(u64),
    /// It is a variable in a code object.
    Global,
    /// The program has tied memory of its own to a host address.
    Associated,
    /// The program has allocated it.
    Allocated,
}

/// What the program has done to a mapping apart from making and ending it, while checks were on.
#[derive(Debug, Default)]
pub struct History {
    /// How often it has been updated from the host.
    pub updates: Cell<u64>,
    /// Whether a routine has copied between it and any other memory.
    pub was_copied_by_hand: Cell<bool>,
}

/// A mapping or an allocation.
#[derive(Clone, Debug)]
pub struct Mapped {
    /// No other has had this number in its process.
    pub id: u64,
    /// OpenMP's number for its device, if that is known.
    pub device: Option<u32>,
    /// Its device addresses.
    pub addresses: Range<u64>,
    /// What it is a copy of. An allocation is not one.
    pub host: Option<Range<u64>>,
    /// What keeps it.
    pub lifetime: Lifetime,
    /// Whether it is the variable's data, or only leads to that.
    pub role: Role,
    /// Its variable, if that could be found.
    pub variable: Option<Variable>,
    /// What made it, if that was seen.
    pub origin: Option<Rc<Origin>>,
    /// What that asked to be copied.
    pub clause: Option<Clause>,
    /// What named it last, which is what ended it if it has ended.
    pub last_use: Option<(Rc<Origin>, Clause)>,
    /// Whether it has been unmapped or freed.
    pub has_ended: bool,
    /// The runtime's name for it, or its symbol's.
    text: Option<String>,
    /// The allocation that it shares with others.
    block: Option<Range<u64>>,
    /// The block of the heap that its host data was in.
    chunk: Option<Chunk>,
    /// What else its construct has put in `block`.
    packing: Option<Rc<labels::Packing>>,
    /// Whether it begins or ends later for kernels than it does for the host.
    is_stream_ordered: bool,
    /// What calls have done to it. This is shared with its copies, and so goes on changing.
    pub history: Rc<History>,
}

impl Mapped {
    /// Its size in bytes.
    pub fn size(&self) -> u64 {
        self.addresses.end - self.addresses.start
    }

    /// How far a device address is from its nearest byte.
    pub fn distance(&self, address: u64) -> u64 {
        let past = address.saturating_sub(self.addresses.end.saturating_sub(1));
        past.max(self.addresses.start.saturating_sub(address))
    }

    /// Whether a device address is in it, or is its variable's start, which a section may lack.
    fn is_reached_from(&self, address: u64) -> bool {
        let offset = self.variable.as_ref().map_or(0, |it| it.offset);
        self.addresses.contains(&address) || address.wrapping_add(offset) == self.addresses.start
    }

    /// Its variable's name alone.
    pub fn variable_name(&self) -> Option<String> {
        let written = || self.text.as_ref()?.split('[').next().map(eval::printable);
        self.variable.as_ref().map(|it| it.shape.name.clone()).or_else(written)
    }

    /// What it is, as a `map` clause would say: `a[0:95]`.
    pub fn section(&self) -> Option<String> {
        match (self.role, &self.variable) {
            (Role::Descriptor, _) => Some(format!("descriptor of {}", self.variable_name()?)),
            (Role::Pointer, _) => Some(format!("pointer to {}", self.variable_name()?)),
            (_, Some(Variable { shape, offset })) => {
                Some(shape.section(*offset..offset.saturating_add(self.size())))
            }
            (_, None) => self.text.as_deref().map(eval::printable),
        }
    }

    /// The element or member that `size` bytes at a device address are, or would be: `a[95]`.
    pub fn element(&self, address: u64, size: u64) -> Option<String> {
        let Variable { shape, offset } =
            self.variable.as_ref().filter(|_| self.role == Role::Data)?;
        shape.part(address.wrapping_sub(self.addresses.start).wrapping_add(*offset) as i64, size)
    }
}

/// One process's part in all this.
#[derive(Default)]
pub(crate) struct Tracker {
    ledger: ledger::Ledger,
    hooks: hooks::Hooks,
    /// By the address of the runtime, if they could be found there.
    tables: Vec<(u64, Option<Tables>)>,
    /// Whether checks want labels, and whether kernels may have run before they did.
    is_checking: bool,
    is_late: bool,
    /// Whether the program has used OpenACC's asynchronous queues.
    has_queues: bool,
    /// The blocks of the mappings up to this one have all their labels.
    fenced_up_to: u64,
}

const EVERYTHING: Range<u64> = 0..u64::MAX;

impl Inferior {
    /// The functions of its runtimes that map, allocate and free, with their addresses.
    fn mapping_functions(&self) -> Vec<(u64, Function)> {
        self.modules
            .iter()
            .enumerate()
            .flat_map(|(index, it)| functions_of(it, index == 0))
            .collect()
    }
}

impl Memory for Inferior {
    fn read(&self, address: u64, buffer: &mut [u8]) -> Option<()> {
        self.read_memory(address, buffer).ok()
    }
}

/// A table's nodes are small and close together.
struct Paged<'a> {
    inferior: &'a Inferior,
    blocks: Blocks<1024>,
}

impl Memory for Paged<'_> {
    fn read(&self, address: u64, buffer: &mut [u8]) -> Option<()> {
        self.blocks.read(self.inferior, address, buffer)
    }
}

impl Tracker {
    fn find_tables(&mut self, inferior: &Inferior) {
        let runtimes = inferior.modules.iter().enumerate();
        let runtimes = runtimes.filter(|(index, loaded)| Tables::are_in(loaded, *index == 0));
        let known =
            |bias| self.tables.iter().find(|(at, _)| *at == bias).map(|(_, tables)| *tables);
        self.tables = runtimes
            .map(|(_, it)| (it.bias, known(it.bias).unwrap_or_else(|| Tables::of(it, inferior))))
            .collect();
    }

    fn all_tables(&self) -> impl Iterator<Item = &Tables> {
        self.tables.iter().flat_map(|(_, tables)| tables)
    }

    fn device_count(&self, inferior: &Inferior) -> usize {
        self.all_tables().map(|it| it.device_count(inferior)).max().unwrap_or(0)
    }

    fn read_once(&self, inferior: &Inferior, wanted: &Range<u64>) -> Reading {
        let paged = Paged { inferior, blocks: Blocks::default() };
        let mut all = Reading::default();
        for reading in self.all_tables().map(|tables| tables.read(&paged, wanted)) {
            all.is_partial |= reading.is_partial;
            all.rows.extend(reading.rows);
        }
        // Code objects also bring entries for their functions, and for the runtime's own settings.
        let is_variable = |address| {
            let symbol = inferior.module_at(address).map(|it| it.symbol_at(address));
            symbol.is_some_and(|symbol| {
                symbol.is_none_or(|(it, _)| it.kind != symbols::SymbolKind::Function)
            })
        };
        all.rows.retain(|row| !row.is_global || is_variable(row.host.start));
        all
    }

    /// Even a look-up reshapes libgomp's tree, so if threads may run two readings have to agree.
    fn read_running(&self, inferior: &Inferior, wanted: &Range<u64>, attempts: u32) -> Reading {
        let mut last = self.read_once(inferior, wanted);
        for _ in 0..attempts {
            if last.is_partial {
                std::thread::sleep(std::time::Duration::from_micros(200));
            }
            let next = self.read_once(inferior, wanted);
            if next == last && !next.is_partial {
                return next;
            }
            last = next;
        }
        Reading { is_partial: true, ..last }
    }
}

impl Engine {
    /// Lends out an inferior's tracker, so that frames can be looked at meanwhile. A core gets a new one.
    fn with_tracker<T>(
        &mut self,
        number: u32,
        work: impl FnOnce(&mut Self, &mut Tracker) -> T,
    ) -> T {
        let mut tracker =
            self.live_mut(number).map(|live| std::mem::take(&mut live.maps)).unwrap_or_default();
        let result = work(self, &mut tracker);
        if let Ok(live) = self.live_mut(number) {
            live.maps = tracker;
        }
        result
    }
}
