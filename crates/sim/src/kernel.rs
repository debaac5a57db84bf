//! Kernel descriptors, and the registers that the kernel ABI promises a new wave.

use std::ops::Range;
use std::sync::Arc;

use hsa_wire::layout::PAGE;
use hsa_wire::limits::LANES;
use isa::Arch;
use wave::{GlobalSync, Wave};

use crate::memory::Memory;

/// What a compiler says about a kernel.
pub struct Descriptor {
    pub local_size: u32,
    pub private_size: u32,
    pub arguments_size: u32,
    pub entry: u64,
    /// `COMPUTE_PGM_RSRC1`: register counts and float modes.
    resources: u32,
    /// `COMPUTE_PGM_RSRC2`: which registers the hardware sets.
    system_registers: u32,
    /// `COMPUTE_PGM_RSRC3`: from gfx90a on, where the accumulator registers start.
    more_resources: u32,
    /// Which registers the packet processor sets, and from bit 16 on, which arguments it preloads.
    user_registers: u32,
}

impl Descriptor {
    pub fn read(memory: &Memory, address: u64) -> Option<Self> {
        let mut words = [[0; 4]; 16];
        memory.load(address, words.as_flattened_mut()).ok()?;
        let words = words.map(u32::from_le_bytes);
        Some(Self {
            local_size: words[0],
            private_size: words[1],
            arguments_size: words[2],
            entry: address.wrapping_add(u64::from(words[4]) | u64::from(words[5]) << 32),
            more_resources: words[11],
            resources: words[12],
            system_registers: words[13],
            user_registers: words[14],
        })
    }

    /// Whether the compiler could not bound the stack, so that the runtime chooses its size.
    pub fn stack_grows(&self) -> bool {
        bits(self.user_registers, 11..12) != 0
    }

    /// The words of the arguments at `address` that a wave finds in its registers.
    pub fn preload(&self, memory: &Memory, address: u64) -> Option<Vec<u32>> {
        let mut words = vec![[0; 4]; bits(self.user_registers, 16..23) as usize];
        if !words.is_empty() {
            let skipped = 4 * u64::from(bits(self.user_registers, 23..32));
            memory.load(address.wrapping_add(skipped), words.as_flattened_mut()).ok()?;
        }
        Some(words.into_iter().map(u32::from_le_bytes).collect())
    }

    /// How many vector and accumulator registers a wave has.
    fn vector_registers(&self, arch: Arch) -> (u32, u32) {
        let blocks = bits(self.resources, 0..6) + 1;
        let first_accumulator = 4 * (bits(self.more_resources, 0..6) + 1);
        match arch {
            Arch::Gfx900 | Arch::Gfx906 => (4 * blocks, 0),
            Arch::Gfx908 => (4 * blocks, 4 * blocks),
            Arch::Gfx90a | Arch::Gfx942 => {
                (first_accumulator, (8 * blocks).saturating_sub(first_accumulator))
            }
        }
    }
}

/// A checked dispatch packet: no size is zero or past its limit, and the workgroups can be counted.
pub struct Launch {
    pub arch: Arch,
    pub agent: gpu::AgentId,
    pub dispatch: gpu::Dispatch,
    pub descriptor: Descriptor,
    pub local_size: u32,
    pub private_size: u32,
    pub queue_address: u64,
    pub packet_address: u64,
    pub packet_index: u64,
    pub arguments: u64,
    pub preloaded: Vec<u32>,
    /// For a cooperative grid whose workgroups can all be resident at once.
    pub global_sync: Option<Arc<GlobalSync>>,
}

/// One workgroup's part of a grid.
#[derive(Clone, Copy)]
pub struct Tile {
    pub position: [u32; 3],
    /// In work-items. It is smaller at the grid's far edges.
    size: [u32; 3],
}

impl Tile {
    fn items(self) -> u32 {
        self.size.iter().product()
    }

    pub fn waves(self) -> u32 {
        self.items().div_ceil(LANES)
    }

    /// Where each of a wave's work-items is along each axis. It goes by rows, to divide seldom.
    fn coordinates(self, items: Range<u32>) -> [[u32; LANES as usize]; 3] {
        let [width, height, _] = self.size;
        let ([mut xs, mut ys, mut zs], mut item) = ([[0; LANES as usize]; 3], items.start);
        while item < items.end {
            let (row, first) = (item / width, item % width);
            let count = (width - first).min(items.end - item);
            let lanes = (item - items.start) as usize..(item - items.start + count) as usize;
            xs[lanes.clone()]
                .iter_mut()
                .zip(0..count)
                .for_each(|(x, step)| *x = first.wrapping_add(step));
            ys[lanes.clone()].fill(row % height);
            zs[lanes].fill(row / height);
            item += count;
        }
        [xs, ys, zs]
    }
}

/// How many workgroups `dispatch` has along each axis.
pub fn workgroup_counts(dispatch: &gpu::Dispatch) -> [u64; 3] {
    [0, 1, 2].map(|axis| dispatch.grid[axis].div_ceil(dispatch.workgroup[axis].into()).into())
}

impl Launch {
    /// The workgroup with this number, counting along x first.
    pub fn tile(&self, number: u64) -> Tile {
        let [width, height, _] = workgroup_counts(&self.dispatch);
        let position = [number % width, number / width % height, number / width / height];
        let position = position.map(|coordinate| coordinate as u32);
        let size = [0, 1, 2].map(|axis| {
            let whole = u32::from(self.dispatch.workgroup[axis]);
            whole.min(self.dispatch.grid[axis] - position[axis] * whole)
        });
        Tile { position, size }
    }

    /// Bytes of scratch memory for one wave.
    pub fn scratch_size(&self) -> u64 {
        (u64::from(self.private_size) * u64::from(LANES)).next_multiple_of(PAGE)
    }

    /// Wave `number` of `tile`, ready to run its first instruction.
    pub fn wave(&self, tile: Tile, number: u32, scratch: Range<u64>) -> Wave {
        let Descriptor { resources, system_registers, entry, .. } = self.descriptor;
        let sgprs = ((bits(resources, 6..10) + 1) * 8).next_multiple_of(16);
        let (vgprs, agprs) = self.descriptor.vector_registers(self.arch);
        let wave = Wave::new(sgprs as usize, vgprs as usize).with_agprs(agprs as usize);
        let mut wave = wave.with_global_sync(self.global_sync.clone());
        // The first 256 bytes are for firmware that cannot preload.
        wave.pc = entry.wrapping_add(if self.preloaded.is_empty() { 0 } else { 256 });
        if self.arch >= Arch::Gfx942 {
            wave.set_flat_scratch(scratch.start);
        }
        let (dx10_clamp, ieee) = (bits(resources, 21..22), bits(resources, 23..24));
        wave.mode = bits(resources, 12..20) | dx10_clamp << 8 | ieee << 9;
        wave.mode |= bits(system_registers, 24..31) << gpu::Exceptions::MODE_SHIFT;

        let values = self.scalar_registers(tile, number, scratch.start);
        wave.sgprs_mut().iter_mut().zip(values).for_each(|(register, value)| *register = value);
        wave.scratch = scratch;

        let items = number * LANES..tile.items().min((number + 1) * LANES);
        wave.set_exec(u64::MAX >> (LANES as usize - items.len()));
        let wanted = bits(system_registers, 11..13) as usize + 1;
        for (axis, row) in tile.coordinates(items).iter().enumerate().take(wanted) {
            // From gfx90a on, the three coordinates share a register.
            let (register, shift) =
                if self.arch >= Arch::Gfx90a { (0, 10 * axis) } else { (axis, 0) };
            for (lane, coordinate) in wave.vgprs_mut()[register].iter_mut().zip(row) {
                *lane |= coordinate << shift;
            }
        }
        wave
    }

    /// Each wave's scratch memory is an allocation of its own, so its offset from the base is 0.
    fn scalar_registers(&self, tile: Tile, number: u32, scratch: u64) -> Vec<u32> {
        const SWIZZLED: u32 = 1 << 31;
        /// Four 32-bit unsigned channels, interleaved over 64 lanes, adding the lane's number.
        const SCRATCH_FORMAT: u32 = 0x00ea_4fac;
        let Descriptor { user_registers, system_registers, .. } = self.descriptor;
        let halves = |value: u64| [value as u32, (value >> 32) as u32];
        let [low, high] = halves(scratch);
        let user: [&[u32]; 7] = [
            &[low, high | SWIZZLED, u32::MAX, SCRATCH_FORMAT],
            &halves(self.packet_address),
            &halves(self.queue_address),
            &halves(self.arguments),
            &halves(self.packet_index),
            &halves(scratch),
            &[self.private_size.next_multiple_of(4)],
        ];
        let user = (0..).zip(user).filter(|(bit, _)| user_registers >> bit & 1 != 0);
        let mut values = Vec::with_capacity(32);
        user.for_each(|(_, words)| values.extend_from_slice(words));
        values.extend(&self.preloaded);
        values.resize(bits(system_registers, 1..6) as usize, 0);

        let [x, y, z] = tile.position;
        let workgroup_info = u32::from(number == 0) << 31 | tile.waves();
        let system = [(7, x), (8, y), (9, z), (10, workgroup_info), (0, 0)];
        let system = system.into_iter().filter(|(bit, _)| system_registers >> bit & 1 != 0);
        values.extend(system.map(|(_, value)| value));
        values
    }
}

fn bits(word: u32, field: Range<u32>) -> u32 {
    word >> field.start & !(u32::MAX << field.len())
}
