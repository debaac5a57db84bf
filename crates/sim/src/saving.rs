//! The simulator's GPUs and waves in the driver's terms, for core files and for AMD's library.

use gpu::Agent;
use kfd::abi::{self, DeviceEntry, QueueEntry, RuntimeInfo, Version};
use kfd::{Family, SavedWave, ScratchSlot};
use wave::{Apertures, Wave};

/// The first version of the driver's interface with all that is simulated.
pub const DRIVER_VERSION: Version = Version { major_version: 1, minor_version: 16 };
/// How many shader engines a chip seems to have.
pub const ENGINES: u32 = 4;
/// For how many waves its scratch memory has a slot.
pub const SLOTS: u32 = ENGINES * ScratchSlot::PER_ENGINE;
/// Where the memory starts that only a driver has, and that is therefore made up. These addresses
/// fit a pc's 48 bits, and are beyond the host's.
pub const MADE_UP_MEMORY: u64 = 0x9000_0000_0000;
/// There are two to this power of watchpoints.
pub const WATCH_BITS: u32 = crate::watch::WATCHPOINTS.ilog2();

/// A runtime that is up, and whose `r_debug` is at this address.
pub fn runtime_entry(r_debug: u64) -> RuntimeInfo {
    RuntimeInfo { r_debug, runtime_state: abi::DEBUG_RUNTIME_STATE_ENABLED, ttmp_setup: 1 }
}

/// A GPU of one chip.
pub fn device_entry(agent: &Agent, has_precise_memory: bool) -> DeviceEntry {
    const AMD: u32 = 0x1002;
    const APERTURE_SIZE: u64 = 1 << 32;
    /// The lowest and the highest bit of a watchpoint's mask that can be chosen.
    const WATCH_MASK_BITS: [u32; 2] = [6, 29];
    let Apertures { shared, private } = Apertures::default();
    let precise = abi::HSA_CAP_TRAP_DEBUG_PRECISE_MEMORY_OPERATIONS_SUPPORTED;
    DeviceEntry {
        lds_base: shared,
        lds_limit: shared + APERTURE_SIZE - 1,
        scratch_base: private,
        scratch_limit: private + APERTURE_SIZE - 1,
        gpu_id: agent.driver_id as u32,
        vendor_id: AMD,
        gfx_target_version: Family::target_version(&agent.architecture).unwrap_or(0),
        simd_count: agent.cores,
        max_waves_per_simd: agent.wave_slots / agent.cores,
        array_count: ENGINES,
        simd_arrays_per_engine: 1,
        num_xcc: 1,
        capability: abi::HSA_CAP_TRAP_DEBUG_SUPPORT
            | abi::HSA_CAP_TRAP_DEBUG_FIRMWARE_SUPPORTED
            | abi::HSA_CAP_TRAP_DEBUG_WAVE_LAUNCH_TRAP_OVERRIDE_SUPPORTED
            | abi::HSA_CAP_TRAP_DEBUG_WAVE_LAUNCH_MODE_SUPPORTED
            | abi::HSA_CAP_TRAP_DEBUG_PRECISE_ALU_OPERATIONS_SUPPORTED
            | abi::HSA_CAP_WATCH_POINTS_SUPPORTED
            | WATCH_BITS << abi::HSA_CAP_WATCH_POINTS_TOTALBITS_SHIFT
            | if has_precise_memory { precise } else { 0 },
        debug_prop: abi::HSA_DBG_DISPATCH_INFO_ALWAYS_VALID
            | WATCH_MASK_BITS[1] << abi::HSA_DBG_WATCH_ADDR_MASK_HI_BIT_SHIFT
            | WATCH_MASK_BITS[0],
        ..DeviceEntry::default()
    }
}

/// A queue whose read and write index are at these addresses. It has no context-save area yet.
pub fn queue_entry(queue: &gpu::Queue, [read, write]: [u64; 2]) -> QueueEntry {
    QueueEntry {
        ring_base_address: queue.address,
        write_pointer_address: write,
        read_pointer_address: read,
        queue_id: queue.id.0 as u32,
        gpu_id: queue.agent.0 as u32,
        ring_size: queue.size as u32,
        queue_type: abi::KFD_IOC_QUEUE_TYPE_COMPUTE_AQL,
        ..QueueEntry::default()
    }
}

/// What the runtime writes into a queue's own structure for [`SLOTS`] slots of `size` bytes from
/// `base` on, with each field's address.
pub fn scratch_fields(queue: &QueueEntry, base: u64, size: u64) -> [(u64, Vec<u8>); 2] {
    let ring_size = ScratchSlot::ring_size(SLOTS, size).to_le_bytes().to_vec();
    let backing = [base, u64::from(SLOTS) * size].map(u64::to_le_bytes).concat();
    [(ScratchSlot::RING_SIZE_FIELD, ring_size), (ScratchSlot::BACKING_FIELD, backing)]
        .map(|(offset, bytes)| (queue.read_pointer_address + offset, bytes))
}

/// The registers that the simulator has, and the number of the wave's slot of scratch memory.
pub fn save_registers(state: &Wave, slot: Option<u32>) -> SavedWave {
    const PER_ENGINE: u32 = ScratchSlot::PER_ENGINE;
    SavedWave {
        vgprs: state.vgprs().to_vec(),
        agprs: state.agprs().copied().collect(),
        sgprs: state.sgprs().to_vec(),
        pc: state.pc,
        exec: state.exec(),
        vcc: state.vcc(),
        flat_scratch: state.flat_scratch(),
        m0: state.m0(),
        status: state.status(),
        trap_status: state.trap_status,
        mode: state.mode,
        scratch: slot.map(|it| ScratchSlot { engine: it / PER_ENGINE, number: it % PER_ENGINE }),
        ..SavedWave::default()
    }
}

/// The reverse, for the registers that `state` has.
pub fn restore_registers(state: &mut Wave, family: Family, saved: &SavedWave) {
    fn copy<T: Copy>(to: &mut [T], from: &[T]) {
        to.iter_mut().zip(from).for_each(|(to, from)| *to = *from);
    }
    copy(state.vgprs_mut(), &saved.vgprs);
    if state.agprs().zip(&saved.agprs).any(|(old, new)| old != new) {
        copy(state.agprs_mut(), &saved.agprs);
    }
    copy(state.sgprs_mut(), &saved.sgprs);
    (state.pc, state.mode, state.trap_status) =
        (saved.program_counter(family), saved.mode, saved.trap_status);
    state.set_exec(saved.exec);
    state.set_vcc(saved.vcc);
    state.set_m0(saved.m0);
    state.set_scc(saved.status & 1 != 0);
    state.set_flat_scratch(saved.flat_scratch);
}
