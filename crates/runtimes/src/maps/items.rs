//! The list items of a construct, as GCC and clang pass them.

use std::ops::Range;

use super::Memory;

/// No construct has more.
const MAX_ITEMS: u64 = 1 << 14;

/// What a clause asks to be copied.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Clause {
    /// To the device, when the item is not there yet.
    pub to: bool,
    /// From it, when the item leaves it.
    pub from: bool,
    /// Whether the compiler added it. GCC says so only of arrays and structures in OpenMP.
    pub is_implicit: bool,
}

impl Clause {
    /// Its name in OpenMP or in OpenACC.
    pub fn name(self, is_openacc: bool) -> &'static str {
        let names = match is_openacc {
            true => ["create", "copyin", "copyout", "copy"],
            false => ["alloc", "to", "from", "tofrom"],
        };
        names[usize::from(self.to) + 2 * usize::from(self.from)]
    }
}

/// What an item is.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Role {
    /// Data of the program's.
    #[default]
    Data,
    /// The descriptor of the Fortran array before it.
    Descriptor,
    /// A pointer to the data before it, which the runtime aims at that data's copy.
    Pointer,
    /// A `firstprivate` value. It gets a copy, but no entry in the table.
    Private,
}

/// Memory that a construct names.
#[derive(Clone, Debug)]
pub struct Item {
    /// Its place among the runtime's arguments.
    pub index: u64,
    /// What it is in the host's memory.
    pub host: Range<u64>,
    /// What it is for.
    pub role: Role,
    /// What is copied.
    pub clause: Clause,
}

fn numbers<const SIZE: usize>(memory: &dyn Memory, at: u64, count: u64) -> Option<Vec<[u8; SIZE]>> {
    let mut numbers = vec![[0; SIZE]; Some(count).filter(|&count| count <= MAX_ITEMS)? as usize];
    memory.read(at, numbers.as_flattened_mut()).map(|()| numbers)
}

fn words(memory: &dyn Memory, at: u64, count: u64) -> Option<Vec<u64>> {
    Some(numbers(memory, at, count)?.into_iter().map(u64::from_le_bytes).collect())
}

fn range(start: u64, size: u64) -> Option<Range<u64>> {
    (start != 0 && size != 0).then_some(start..start.checked_add(size)?)
}

/// GCC's kinds of item. The byte after each is the logarithm of its alignment.
mod kind {
    pub const POINTER: u8 = 4;
    pub const DESCRIPTOR: u8 = 5;
    pub const PRESENT: u8 = 6;
    pub const DELETE: u8 = 7;
    pub const FIRSTPRIVATE: u8 = 12;
    pub const RELEASE: u8 = 23;
    pub const STRUCT: u8 = 28;
    /// These bits are clear in the kinds whose lowest two are the directions.
    pub const SPECIAL: u8 = 12;
    pub const USE_IF_PRESENT: u8 = 16;
    pub const ATTACH: u8 = 0x50;
    pub const IMPLICIT: u8 = 0x60;
}

pub(super) fn of_gcc(
    memory: &dyn Memory,
    [count, starts, sizes, kinds]: [u64; 4],
) -> Option<Vec<Item>> {
    let (starts, sizes) = (words(memory, starts, count)?, words(memory, sizes, count)?);
    let item = |(index, [kind, _]): (usize, [u8; 2])| {
        let is_implicit = kind & 0x7c == kind::IMPLICIT;
        let copies = Clause { to: kind & 1 != 0, from: kind & 2 != 0, is_implicit };
        let (role, size, clause) = match kind {
            kind::POINTER => (Role::Pointer, 8, Clause::default()),
            kind::DESCRIPTOR => (Role::Descriptor, sizes[index], copies),
            kind::FIRSTPRIVATE => (Role::Private, sizes[index], Clause::default()),
            kind::PRESENT | kind::DELETE | kind::RELEASE => {
                (Role::Data, sizes[index], Clause::default())
            }
            kind::USE_IF_PRESENT => return None,
            _ if kind & kind::SPECIAL != 0 || kind & 0x70 == kind::ATTACH => return None,
            _ => (Role::Data, sizes[index], copies),
        };
        Some(Item { index: index as u64, host: range(starts[index], size)?, role, clause })
    };
    Some(numbers(memory, kinds, count)?.into_iter().enumerate().filter_map(item).collect())
}

/// The alignments that leave a gap after each item when libgomp packs them, as a byte of the
/// program's and its new value. It does not join copies across a gap either.
pub(super) fn spacing(
    memory: &dyn Memory,
    items: &[Item],
    count: u64,
    kinds: u64,
) -> Option<Vec<(u64, u8)>> {
    const GAP: u64 = 8 << 10;
    /// The gaps take addresses, though no memory. This many, at most.
    const MAX_SPREAD: u64 = 8 << 30;
    /// A private value may end up on the host's stack with its alignment.
    const MAX_PRIVATE: u8 = 16;
    let old = numbers::<2>(memory, kinds, count)?;
    let leaves_gaps = |power: &u8| {
        items.iter().all(|it| (it.host.start.wrapping_sub(it.host.end)) % (1 << power) >= GAP)
    };
    let affordable =
        (GAP.ilog2() as u8 + 1..).take_while(|power| count.max(1) << power <= MAX_SPREAD);
    let power = affordable.clone().find(leaves_gaps).or(affordable.last())?;
    let structures = (0..count).filter(|&index| old[index as usize][0] & !0x40 == kind::STRUCT);
    let changes = (items.iter())
        .map(|it| (it.index, if it.role == Role::Private { power.min(MAX_PRIVATE) } else { power }))
        .chain(structures.map(|index| (index, power)))
        .filter(|&(index, power)| old[index as usize][1] != power);
    Some(changes.map(|(index, power)| (kinds + 2 * index + 1, power)).collect())
}

pub(super) fn of_clang(
    memory: &dyn Memory,
    [count, bases, starts, sizes, types]: [u64; 5],
) -> Option<Vec<Item>> {
    const WITH_POINTER: u64 = 0x10;
    const NOT_MAPPED: u64 = 0x180;
    const IMPLICIT: u64 = 0x200;
    let [bases, starts, sizes, types] =
        [bases, starts, sizes, types].map(|at| words(memory, at, count));
    let (bases, starts, sizes) = (bases?, starts?, sizes?);
    let mut items: Vec<Item> = Vec::new();
    for (index, bits) in types?.into_iter().enumerate().filter(|(_, bits)| bits & NOT_MAPPED == 0) {
        let clause =
            Clause { to: bits & 1 != 0, from: bits & 2 != 0, is_implicit: bits & IMPLICIT != 0 };
        let data = range(starts[index], sizes[index]).map(|host| (host, Role::Data, clause));
        let pointer = range(bases[index], 8).filter(|_| bits & WITH_POINTER != 0);
        let pointer = pointer.map(|host| (host, Role::Pointer, Clause::default()));
        for (host, role, clause) in data.into_iter().chain(pointer) {
            // A structure comes first as a whole, and then its members say what is copied.
            match items
                .iter_mut()
                .rfind(|it| it.host.start <= host.start && host.end <= it.host.end)
            {
                Some(whole) => {
                    whole.clause.to |= clause.to;
                    whole.clause.from |= clause.from;
                }
                None => items.push(Item { index: index as u64, host, role, clause }),
            }
        }
    }
    Some(items)
}
