//! What the offloading runtimes have put on a device: their tables, and the calls that change them.
//!
//! Only the host's memory is read, so this holds for any GPU.

mod calls;
mod heap;
mod items;
mod libgomp;
mod libomptarget;

use std::ops::Range;

pub use calls::{Action, Allocation, Call, Construct, Function, functions_of};
pub use heap::Chunk;
pub use items::{Clause, Item, Role};
use symbols::LoadedModule;

use crate::{Runtime, is_library};

/// No machine has more devices.
const MAX_DEVICES: u32 = 1 << 10;
const MAX_TEXT: usize = 1 << 12;

/// The memory of a process on the host.
pub trait Memory {
    /// Fills `buffer`, if all of it can be read.
    fn read(&self, address: u64, buffer: &mut [u8]) -> Option<()>;
}

impl dyn Memory + '_ {
    fn words<const N: usize>(&self, address: u64) -> Option<[u64; N]> {
        let mut words = [[0; 8]; N];
        self.read(address, words.as_flattened_mut())?;
        Some(words.map(u64::from_le_bytes))
    }

    fn word(&self, address: u64) -> Option<u64> {
        self.words(address).map(|[word]| word)
    }

    fn int(&self, address: u64) -> Option<u32> {
        let mut bytes = [0; 4];
        self.read(address, &mut bytes).map(|()| u32::from_le_bytes(bytes))
    }

    fn text(&self, address: u64) -> Option<String> {
        Some(String::from_utf8_lossy(&self.c_string(address)?).into_owned())
    }

    /// The bytes from `address` up to a zero, if there is one within 4 KiB.
    pub fn c_string(&self, address: u64) -> Option<Vec<u8>> {
        let mut text = Vec::new();
        while text.len() < MAX_TEXT {
            // An aligned piece cannot reach into an unmapped page.
            let at = address.checked_add(text.len() as u64)?;
            let piece = &mut [0; 64][at as usize % 64..];
            self.read(at, piece)?;
            text.extend(piece.iter().take_while(|&&byte| byte != 0));
            if piece.contains(&0) {
                return Some(text);
            }
        }
        None
    }
}

/// One entry of a device's table.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Row {
    /// OpenMP's number for the device.
    pub device: u32,
    /// What is mapped.
    pub host: Range<u64>,
    /// Where its copy starts.
    pub address: u64,
    /// `None` for what no construct can unmap.
    pub references: Option<u64>,
    /// Whether the copy is a variable in a code object.
    pub is_global: bool,
    /// The allocation that it shares with the other variables of its construct, under libgomp.
    pub block: Option<Range<u64>>,
    /// The clause's text, which clang records.
    pub text: Option<String>,
}

/// One reading of the tables.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Reading {
    /// By device, and then by host address.
    pub rows: Vec<Row>,
    /// Whether some table was locked or damaged, so that rows may be missing.
    pub is_partial: bool,
}

/// The tables of one runtime, for all its devices.
#[derive(Clone, Copy, Debug)]
pub struct Tables(Layout);

#[derive(Clone, Copy, Debug)]
enum Layout {
    Libgomp(gompd::Devices),
    Libomptarget(libomptarget::Manager),
}

/// One device's tree.
struct Tree {
    number: u32,
    /// The address of the runtime's structure for the device.
    device: u64,
    /// Where the pointer to the root is, and the word that is zero while nobody changes the tree.
    root: u64,
    lock: u64,
}

struct Node {
    host: Range<u64>,
    children: [u64; 2],
}

impl Tables {
    /// Whether `loaded` is a runtime that has tables. An executable may hold a static libgomp.
    pub fn are_in(loaded: &LoadedModule, is_executable: bool) -> bool {
        is_library(&loaded.module, &["libomptarget"])
            || Runtime::of(&loaded.module, is_executable) == Some(Runtime::Libgomp)
    }

    /// Finds the tables of such a runtime from its code, since it is stripped as a rule.
    pub fn of(loaded: &LoadedModule, memory: &dyn Memory) -> Option<Self> {
        let function =
            |name| Some(loaded.to_loaded(loaded.module.symbols_named(name).pop()?.address));
        Some(Self(match is_library(&loaded.module, &["libomptarget"]) {
            true => {
                let dump = function("ompx_dump_mapping_tables")?;
                Layout::Libomptarget(libomptarget::Manager::find(memory, dump)?)
            }
            false => Layout::Libgomp(libgomp::find(memory, function("omp_target_is_present")?)?),
        }))
    }

    /// How many devices there are. That number stands for the host.
    pub fn device_count(&self, memory: &dyn Memory) -> usize {
        self.trees(memory).map_or(0, |trees| trees.len())
    }

    /// The entries that overlap `wanted`.
    pub fn read(&self, memory: &dyn Memory, wanted: &Range<u64>) -> Reading {
        let mut reading = Reading::default();
        for tree in self.trees(memory).unwrap_or_default() {
            let is_free = || memory.int(tree.lock) == Some(0);
            let was_free = is_free();
            let is_whole = self.walk(memory, &tree, wanted, &mut reading.rows).is_some();
            reading.is_partial |= !(was_free && is_whole && is_free());
        }
        reading.rows.sort_by_key(|row| (row.device, row.host.start));
        reading
    }

    fn trees(&self, memory: &dyn Memory) -> Option<Vec<Tree>> {
        match &self.0 {
            Layout::Libgomp(devices) => libgomp::trees(memory, devices),
            Layout::Libomptarget(manager) => manager.trees(memory),
        }
    }

    /// Each node must lie between its ancestors, which also ends a walk round a cycle.
    fn walk(
        &self,
        memory: &dyn Memory,
        tree: &Tree,
        wanted: &Range<u64>,
        rows: &mut Vec<Row>,
    ) -> Option<()> {
        let mut pending = vec![(memory.word(tree.root)?, (0, 0), (u64::MAX, u64::MAX))];
        while let Some((address, low, high)) = pending.pop() {
            if address == 0 {
                continue;
            }
            let Node { host, children: [left, right] } = match self.0 {
                Layout::Libgomp(_) => libgomp::node(memory, address)?,
                Layout::Libomptarget(_) => libomptarget::node(memory, address)?,
            };
            let key = Some((host.start, host.end)).filter(|&key| low < key && key < high)?;
            if wanted.start < host.start {
                pending.push((left, low, key));
            }
            if host.end < wanted.end {
                pending.push((right, key, high));
            }
            if host.start.max(wanted.start) < host.end.min(wanted.end) {
                rows.extend(match self.0 {
                    Layout::Libgomp(_) => libgomp::row(memory, tree, address)?,
                    Layout::Libomptarget(_) => libomptarget::row(memory, tree, address)?,
                });
            }
        }
        Some(())
    }
}

/// Makes libomptarget give each mapping an allocation of its own, and free it at its end.
pub const UNPOOLED: (&str, &str) = ("LIBOMPTARGET_MEMORY_MANAGER_THRESHOLD", "0");
