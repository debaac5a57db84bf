//! Loads, stores and atomic operations, once the address is known.
//!
//! The address is an operation's first source plus its immediate, and the data are its other
//! sources. A refused load gives zero, and a refused store is dropped.

use gpu::{Access, AddressSpace};
use isa::Atomic;

use crate::block::{Action, Flow, Op};
use crate::lanes::{Paths, each};
use crate::machine::Machine;
use crate::memory::{Mapping, Region, swizzle};
use crate::registers::{Registers, Slot};
use crate::semantics::float;
use crate::wide::Wide;
use crate::{Simd, wide_access};

/// The address of an access outside a buffer, which reads zero and writes nothing, with no fault.
pub(crate) const OUTSIDE_BUFFER: u64 = u64::MAX;

/// What an operation's addresses mean.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Space {
    Global,
    /// Global, or [`OUTSIDE_BUFFER`].
    Buffer,
    Generic,
    Local,
    Private,
}

impl Space {
    /// The address space that `address` lies in, and the address there.
    #[inline(always)]
    pub(crate) fn split(self, machine: &Machine, address: u64) -> (AddressSpace, u64) {
        match self {
            Self::Global | Self::Buffer => (AddressSpace::GLOBAL, address),
            Self::Generic => machine.apertures.split(address),
            Self::Local => (AddressSpace::LOCAL, address & 0xffff_ffff),
            Self::Private => (AddressSpace::PRIVATE_LANE, address & 0xffff_ffff),
        }
    }

    /// The same, unless it is outside a buffer.
    #[inline(always)]
    pub(crate) fn locate(self, machine: &Machine, address: u64) -> Option<(AddressSpace, u64)> {
        match self {
            Self::Buffer if address == OUTSIDE_BUFFER => None,
            _ => Some(self.split(machine, address)),
        }
    }
}

/// The action of `$paths` for an access of `$bytes` bytes.
macro_rules! sized {
    ($simd:expr, $paths:ident, $bytes:expr) => {
        match $bytes {
            1 => $simd.choose($paths::<1>),
            2 => $simd.choose($paths::<2>),
            4 => $simd.choose($paths::<4>),
            8 => $simd.choose($paths::<8>),
            12 => $simd.choose($paths::<12>),
            _ => $simd.choose($paths::<16>),
        }
    };
}

/// A load of so many bytes into vector registers, extended with zeros.
pub(crate) fn load(simd: Simd, bytes: usize) -> Action {
    sized!(simd, Load, bytes)
}

/// A load of two numbers of so many words each, between which is the operation's gap.
pub(crate) fn load_pair(simd: Simd, words: u8) -> Action {
    if words == 1 { simd.choose(LoadPair::<4, 8>) } else { simd.choose(LoadPair::<8, 16>) }
}

/// A store of so many bytes from vector registers.
pub(crate) fn store(simd: Simd, bytes: usize) -> Action {
    sized!(simd, Store, bytes)
}

/// One lane's access, or the scalar unit's as lane 0.
#[derive(Clone, Copy)]
pub(crate) struct Request<'a> {
    op: &'a Op,
    lane: usize,
    space: AddressSpace,
    address: u64,
    scratch: u64,
}

impl<'a> Request<'a> {
    /// The access to `address` in the operation's space, unless it is outside a buffer.
    #[inline(always)]
    pub(crate) fn new(
        machine: &Machine,
        op: &'a Op,
        registers: Registers,
        lane: usize,
        address: u64,
    ) -> Option<Self> {
        let (space, address) = op.space.locate(machine, address)?;
        Some(Self { op, lane, space, address, scratch: registers.pair(Slot::FLAT_SCRATCH) })
    }

    #[inline(always)]
    fn of_lane(machine: &Machine, op: &'a Op, registers: Registers, lane: usize) -> Option<Self> {
        let address = registers.in_lane(op.sources[0], lane).wrapping_add(op.immediate);
        Self::new(machine, op, registers, lane, address)
    }

    /// What holds the byte that is `skip` after the first, and the address that it has there.
    fn resolve<'m>(self, machine: &mut Machine<'m>, skip: usize) -> (Mapping<'m>, u64) {
        let address = match (self.space, self.address.wrapping_add(skip as u64)) {
            (AddressSpace::LOCAL, address) => return (Mapping::Direct(machine.lds), address),
            (AddressSpace::GLOBAL, address) => address,
            (_, address) => self.scratch.wrapping_add(swizzle(address as u32, self.lane)),
        };
        (machine.resolve(self.op, address), address)
    }

    /// Whether its bytes are not adjacent, because they are in several words of scratch memory.
    fn is_scattered(self, size: usize) -> bool {
        self.space == AddressSpace::PRIVATE_LANE && self.address as usize % 4 + size > 4
    }

    fn refuse(self, machine: &mut Machine, size: usize, access: Access) {
        machine.refuse(self.op, self.lane, (self.space, self.address), size, access);
    }

    fn load_part<const N: usize>(self, machine: &mut Machine, skip: usize) -> Option<[u8; N]> {
        match self.resolve(machine, skip) {
            (Mapping::Direct(region), address) => region.load(address),
            (Mapping::Indirect, address) => {
                let mut bytes = [0; N];
                machine.memory.read(address, &mut bytes).then_some(bytes)
            }
            (Mapping::Refused, _) => None,
        }
    }

    fn store_part<const N: usize>(
        self,
        machine: &mut Machine,
        skip: usize,
        bytes: [u8; N],
    ) -> Option<()> {
        match self.resolve(machine, skip) {
            (Mapping::Direct(region), address) => region.store(address, bytes),
            (Mapping::Indirect, address) => machine.memory.write(address, &bytes).then_some(()),
            (Mapping::Refused, _) => None,
        }
    }

    fn try_load<const N: usize>(self, machine: &mut Machine) -> Option<[u8; N]> {
        if !self.is_scattered(N) {
            return self.load_part(machine, 0);
        }
        let mut bytes = [0; N];
        if self.address.is_multiple_of(4) {
            for (index, word) in bytes.as_chunks_mut::<4>().0.iter_mut().enumerate() {
                *word = self.load_part(machine, 4 * index)?;
            }
        } else {
            for (skip, byte) in bytes.iter_mut().enumerate() {
                [*byte] = self.load_part(machine, skip)?;
            }
        }
        Some(bytes)
    }

    fn try_store<const N: usize>(self, machine: &mut Machine, bytes: [u8; N]) -> Option<()> {
        if !self.is_scattered(N) {
            return self.store_part(machine, 0, bytes);
        }
        if self.address.is_multiple_of(4) {
            let mut words = bytes.as_chunks::<4>().0.iter().enumerate();
            return words.try_for_each(|(index, &word)| self.store_part(machine, 4 * index, word));
        }
        (0..N).try_for_each(|skip| self.store_part(machine, skip, [bytes[skip]]))
    }

    pub(crate) fn load<const N: usize>(self, machine: &mut Machine) -> [u8; N] {
        self.try_load(machine).unwrap_or_else(|| {
            self.refuse(machine, N, Access::Read);
            [0; N]
        })
    }

    /// Shows the watchpoints a write whose address is known only as it happens.
    pub(crate) fn watched(self, machine: &mut Machine, size: u64) -> Self {
        if self.space == AddressSpace::GLOBAL {
            machine.note_write(self.lane, self.address, size);
        }
        self
    }

    pub(crate) fn store<const N: usize>(self, machine: &mut Machine, bytes: [u8; N]) {
        if self.try_store(machine, bytes).is_none() {
            self.refuse(machine, N, Access::Write);
        }
    }

    /// Does the operation's atomic change, and returns the old value.
    pub(crate) fn update(self, machine: &mut Machine, data: [u64; 2]) -> u64 {
        let size = 4 * usize::from(self.op.words);
        let change = |old| combine(self.op.atomic, size == 8, old, data);
        self.try_update(machine, size, change).unwrap_or_else(|| {
            self.refuse(machine, size, Access::Atomic);
            0
        })
    }

    fn try_update(
        self,
        machine: &mut Machine,
        size: usize,
        change: impl Fn(u64) -> u64,
    ) -> Option<u64> {
        if !self.address.is_multiple_of(size as u64) {
            return None;
        }
        // Only this workgroup, which runs on one thread, can reach LDS and private memory.
        if self.space != AddressSpace::GLOBAL && size == 8 {
            let old = u64::from_le_bytes(self.try_load(machine)?);
            return self.try_store(machine, change(old).to_le_bytes()).map(|()| old);
        } else if self.space != AddressSpace::GLOBAL {
            let old = u32::from_le_bytes(self.try_load(machine)?).into();
            return self.try_store(machine, (change(old) as u32).to_le_bytes()).map(|()| old);
        }
        match self.resolve(machine, 0) {
            (Mapping::Direct(region), address) => region.update(address, size as u64, change),
            (Mapping::Indirect, address) => {
                let mut old = [0; 8];
                let done = machine.memory.update(address, &mut [0; 8][..size], &mut |bytes| {
                    old[..size].copy_from_slice(bytes);
                    bytes.copy_from_slice(&change(u64::from_le_bytes(old)).to_le_bytes()[..size]);
                });
                done.then_some(u64::from_le_bytes(old))
            }
            (Mapping::Refused, _) => None,
        }
    }
}

/// The new value of an atomic operation on 32 bits, or on 64 if `wide`.
fn combine(atomic: Atomic, wide: bool, old: u64, data: [u64; 2]) -> u64 {
    let [a, b] = data.map(|datum| if wide { datum } else { datum & 0xffff_ffff });
    let signed = |bits: u64| if wide { bits as i64 } else { (bits as i32).into() };
    let single = |bits: u64| f32::from_bits(bits as u32);
    let real = |bits: u64| if wide { f64::from_bits(bits) } else { single(bits).into() };
    let replace_if = |condition: bool, new: u64| if condition { new } else { old };
    match atomic {
        Atomic::Swap => a,
        Atomic::SwapFlagged => {
            [0, 32].into_iter().fold(old, |value, shift| match a >> shift >> 31 & 1 {
                0 => value,
                _ => value & !(0xffff_ffff << shift) | a & 0x7fff_ffff << shift,
            })
        }
        Atomic::CompareSwap => replace_if(old == b, a),
        Atomic::CompareStore => replace_if(old == a, b),
        Atomic::CompareStoreFloat => replace_if(real(old) == real(a), b),
        Atomic::Add => old.wrapping_add(a),
        Atomic::AddFloat if wide => (real(old) + real(a)).to_bits(),
        Atomic::AddFloat => (single(old) + single(a)).to_bits().into(),
        Atomic::AddHalves => float::each_half(old as u32, a as u32, 0, |old, a, _| old + a).into(),
        Atomic::AddBfloats => float::add_bfloats(old as u32, a as u32).into(),
        Atomic::Sub => old.wrapping_sub(a),
        Atomic::SubReversed => a.wrapping_sub(old),
        Atomic::Min => old.min(a),
        Atomic::MinSigned => replace_if(signed(a) < signed(old), a),
        Atomic::MinFloat if wide => float::min(real(old), real(a)).to_bits(),
        Atomic::MinFloat => float::min(single(old), single(a)).to_bits().into(),
        Atomic::Max => old.max(a),
        Atomic::MaxSigned => replace_if(signed(a) > signed(old), a),
        Atomic::MaxFloat if wide => float::max(real(old), real(a)).to_bits(),
        Atomic::MaxFloat => float::max(single(old), single(a)).to_bits().into(),
        Atomic::And => old & a,
        Atomic::Or => old | a,
        Atomic::Xor => old ^ a,
        Atomic::MaskOr => old & !a | b,
        Atomic::Increment if old >= a => 0,
        Atomic::Increment => old + 1,
        Atomic::Decrement if old == 0 || old > a => a,
        Atomic::Decrement => old - 1,
        Atomic::Wrap => old.checked_sub(a).unwrap_or(old.wrapping_add(b)),
    }
}

/// An atomic operation of each active lane in turn.
pub(crate) fn atomic(machine: &mut Machine, op: &Op, registers: Registers) -> Flow {
    for lane in each(registers.exec()) {
        let data = [1, 2].map(|index| registers.in_lane(op.sources[index], lane));
        let request = Request::of_lane(machine, op, registers, lane);
        let old = request.map_or(0, |request| request.update(machine, data));
        for word in 0..op.words.into() {
            registers.set_lane(op.result, word, lane, (old >> (32 * word)) as u32);
        }
    }
    machine.check_fault(op)
}

/// Word `index` of `bytes`, extended with zeros.
#[inline(always)]
fn word<const N: usize>(bytes: &[u8; N], index: usize) -> u32 {
    let mut word = [0; 4];
    word[..N.min(4)].copy_from_slice(&bytes[4 * index..][..N.min(4)]);
    u32::from_le_bytes(word)
}

/// The region and the address for lane 0, if they are at hand.
#[inline(always)]
fn first_target<'m>(
    machine: &'m Machine,
    op: &Op,
    registers: Registers,
) -> Option<(&'m Region<'m>, u64)> {
    let address = registers.first(op.sources[0]).wrapping_add(op.immediate);
    match op.space {
        Space::Global | Space::Buffer | Space::Generic => {
            Some((machine.likely_region(op), address))
        }
        Space::Local => Some((&machine.lds, address)),
        Space::Private => None,
    }
}

/// Gives a lane what it loaded.
#[inline(always)]
pub(crate) fn deliver<const N: usize>(op: &Op, registers: Registers, lane: usize, bytes: [u8; N]) {
    for index in 0..N.div_ceil(4) {
        registers.set_lane(op.result, index, lane, word(&bytes, index));
    }
}

/// What a lane stores.
#[inline(always)]
pub(crate) fn stored<const N: usize>(op: &Op, registers: Registers, lane: usize) -> [u8; N] {
    let mut bytes = [0; N];
    for index in 0..N.div_ceil(4) {
        let word = registers.lane(op.sources[1].0, index, lane).to_le_bytes();
        bytes[4 * index..][..N.min(4)].copy_from_slice(&word[..N.min(4)]);
    }
    bytes
}

/// The most bytes of indirect memory that are fetched in one piece for all lanes.
const FETCHED_AT_ONCE: u64 = 2048;

/// The active lanes' addresses, if there are several and the first is in indirect memory. Each
/// access to that is a system call, so it pays to join them.
fn indirect_addresses(machine: &mut Machine, op: &Op, registers: Registers) -> Option<Vec<u64>> {
    each(registers.exec()).nth(1)?;
    let global = |machine: &Machine, lane| {
        let request = Request::of_lane(machine, op, registers, lane)?;
        (request.space == AddressSpace::GLOBAL).then_some(request.address)
    };
    let first = global(machine, registers.exec().trailing_zeros() as usize)?;
    matches!(machine.resolve(op, first), Mapping::Indirect).then_some(())?;
    each(registers.exec()).map(|lane| global(machine, lane)).collect()
}

#[derive(Clone, Copy)]
struct Load<const N: usize>;

impl<const N: usize> Load<N> {
    fn in_one_piece(machine: &mut Machine, op: &Op, registers: Registers) -> Option<()> {
        let addresses = indirect_addresses(machine, op, registers)?;
        let (lowest, highest) = (*addresses.iter().min()?, *addresses.iter().max()?);
        (highest - lowest <= FETCHED_AT_ONCE - N as u64).then_some(())?;
        let mut fetched = vec![0; (highest - lowest) as usize + N];
        machine.memory.read(lowest, &mut fetched).then_some(())?;
        for (lane, address) in each(registers.exec()).zip(addresses) {
            deliver::<N>(
                op,
                registers,
                lane,
                *fetched[(address - lowest) as usize..].first_chunk()?,
            );
        }
        Some(())
    }
}

impl<const N: usize> Paths for Load<N> {
    fn each_lane(self, machine: &mut Machine, op: &Op, registers: Registers) -> Flow {
        if Self::in_one_piece(machine, op, registers).is_none() {
            for lane in each(registers.exec()) {
                let request = Request::of_lane(machine, op, registers, lane);
                deliver(op, registers, lane, request.map_or([0; N], |it| it.load(machine)));
            }
        }
        machine.check_fault(op)
    }

    #[inline(always)]
    fn first_lane(self, machine: &Machine, op: &Op, registers: Registers) -> bool {
        let bytes = first_target(machine, op, registers).and_then(|(region, at)| region.load(at));
        bytes.map(|bytes| deliver::<N>(op, registers, 0, bytes)).is_some()
    }

    #[inline(always)]
    fn all_lanes<W: Wide>(
        self,
        wide: W,
        machine: &mut Machine,
        op: &Op,
        registers: Registers,
    ) -> bool {
        wide_access::load::<W, N>(wide, machine, op, registers, 0)
    }
}

#[derive(Clone, Copy)]
struct LoadPair<const EACH: usize, const BOTH: usize>;

impl<const EACH: usize, const BOTH: usize> Paths for LoadPair<EACH, BOTH> {
    fn each_lane(self, machine: &mut Machine, op: &Op, registers: Registers) -> Flow {
        for lane in each(registers.exec()) {
            let first = registers.in_lane(op.sources[0], lane).wrapping_add(op.immediate);
            let (addresses, mut bytes) =
                ([first, first.wrapping_add(u64::from(op.gap) + EACH as u64)], [0; BOTH]);
            for (number, address) in bytes.as_chunks_mut::<EACH>().0.iter_mut().zip(addresses) {
                let request = Request::new(machine, op, registers, lane, address);
                *number = request.map_or([0; EACH], |it| it.load(machine));
            }
            deliver(op, registers, lane, bytes);
        }
        machine.check_fault(op)
    }

    #[inline(always)]
    fn all_lanes<W: Wide>(
        self,
        wide: W,
        machine: &mut Machine,
        op: &Op,
        registers: Registers,
    ) -> bool {
        wide_access::load::<W, BOTH>(wide, machine, op, registers, op.gap)
    }
}

#[derive(Clone, Copy)]
struct Store<const N: usize>;

impl<const N: usize> Store<N> {
    fn in_one_piece(machine: &mut Machine, op: &Op, registers: Registers) -> Option<()> {
        let addresses = indirect_addresses(machine, op, registers)?;
        addresses.is_sorted_by(|a, b| b.wrapping_sub(*a) == N as u64).then_some(())?;
        let data =
            Vec::from_iter(each(registers.exec()).map(|lane| stored::<N>(op, registers, lane)));
        machine.memory.write(addresses[0], data.as_flattened()).then_some(())
    }
}

impl<const N: usize> Paths for Store<N> {
    fn each_lane(self, machine: &mut Machine, op: &Op, registers: Registers) -> Flow {
        if Self::in_one_piece(machine, op, registers).is_none() {
            for lane in each(registers.exec()) {
                if let Some(request) = Request::of_lane(machine, op, registers, lane) {
                    request.store(machine, stored::<N>(op, registers, lane));
                }
            }
        }
        machine.check_fault(op)
    }

    #[inline(always)]
    fn first_lane(self, machine: &Machine, op: &Op, registers: Registers) -> bool {
        first_target(machine, op, registers)
            .and_then(|(region, address)| region.store(address, stored::<N>(op, registers, 0)))
            .is_some()
    }

    #[inline(always)]
    fn all_lanes<W: Wide>(
        self,
        wide: W,
        machine: &mut Machine,
        op: &Op,
        registers: Registers,
    ) -> bool {
        wide_access::store::<W, N>(wide, machine, op, registers)
    }
}
