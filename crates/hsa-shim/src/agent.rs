//! The agents: one CPU, then the simulated GPUs.

use std::ffi::c_void;

use hsa_wire::layout::CLOCK_RATE;
use hsa_wire::{Request, Status, limits};

use crate::abi::{
    Out, Result, Visitor, array, call, is_extension, iterate, require, unknown_attribute,
};
use crate::image;
use crate::runtime::Runtime;

/// The machine model with 64-bit addresses.
pub const LARGE_MODEL: u32 = 1;

/// The default rounding, as an `hsa_default_float_rounding_mode_t`.
const TO_NEAREST: u32 = 2;
const FBARRIERS: u32 = 32;
const NAME_SIZE: usize = 64;
const ISA_HANDLE: u64 = 0x80;
const CPU_HANDLE: u64 = 1;
const FIRST_GPU_HANDLE: u64 = 2;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Agent {
    Cpu,
    /// With the simulator's number for it.
    Gpu(u64),
}

impl Agent {
    pub fn from_handle(runtime: &Runtime, handle: u64) -> Result<Self> {
        match handle.checked_sub(FIRST_GPU_HANDLE) {
            Some(index) if index < runtime.agents => Ok(Self::Gpu(index)),
            None if handle == CPU_HANDLE => Ok(Self::Cpu),
            _ => Err(Status::INVALID_AGENT),
        }
    }

    pub fn handle(self) -> u64 {
        match self {
            Self::Cpu => CPU_HANDLE,
            Self::Gpu(index) => FIRST_GPU_HANDLE + index,
        }
    }

    /// The `count` agents that the caller of an exported function passed at `first`.
    ///
    /// # Safety
    ///
    /// Unless it is null, `first` points at so many handles.
    pub unsafe fn list(runtime: &Runtime, first: *const u64, count: u32) -> Result<Vec<Self>> {
        // SAFETY: the caller vouches for the handles.
        let handles = unsafe { array(first, count) }?;
        handles.iter().map(|&handle| Self::from_handle(runtime, handle)).collect()
    }

    /// The simulator's number for an agent that has to be a GPU.
    pub fn gpu(runtime: &Runtime, handle: u64) -> Result<u64> {
        match Self::from_handle(runtime, handle)? {
            Self::Gpu(index) => Ok(index),
            Self::Cpu => Err(Status::INVALID_AGENT),
        }
    }
}

#[unsafe(no_mangle)]
extern "C" fn hsa_iterate_agents(visit: Visitor, data: *mut c_void) -> Status {
    call(|runtime| {
        let visit = visit.ok_or(Status::INVALID_ARGUMENT)?;
        iterate(CPU_HANDLE..FIRST_GPU_HANDLE + runtime.agents, |agent| visit(agent, data))
    })
}

#[unsafe(no_mangle)]
extern "C" fn hsa_agent_get_info(agent: u64, attribute: u32, value: Out) -> Status {
    const NAME: u32 = 0;
    const VENDOR_NAME: u32 = 1;
    const FEATURE: u32 = 2;
    const MACHINE_MODEL: u32 = 3;
    const PROFILE: u32 = 4;
    const ROUNDING: u32 = 5;
    const WAVEFRONT_SIZE: u32 = 6;
    const WORKGROUP_MAX_DIM: u32 = 7;
    const WORKGROUP_MAX_SIZE: u32 = 8;
    const GRID_MAX_DIM: u32 = 9;
    const GRID_MAX_SIZE: u32 = 10;
    const FBARRIER_MAX_SIZE: u32 = 11;
    const QUEUES_MAX: u32 = 12;
    const QUEUE_MIN_SIZE: u32 = 13;
    const QUEUE_MAX_SIZE: u32 = 14;
    const QUEUE_TYPE: u32 = 15;
    const NODE: u32 = 16;
    const DEVICE: u32 = 17;
    const CACHE_SIZE: u32 = 18;
    const ISA: u32 = 19;
    const EXTENSIONS: u32 = 20;
    const VERSION_MAJOR: u32 = 21;
    const VERSION_MINOR: u32 = 22;
    const BASE_PROFILE_ROUNDINGS: u32 = 23;
    const FAST_F16: u32 = 24;
    const MULTI_PRODUCER: u32 = 0;
    call(|runtime| {
        let is_gpu = Agent::from_handle(runtime, agent)? != Agent::Cpu;
        let on_gpu = |limit: u32| if is_gpu { limit } else { 0 };
        match attribute {
            NAME => value.put_text(if is_gpu { runtime.architecture() } else { "CPU" }, NAME_SIZE),
            VENDOR_NAME => value.put_text(if is_gpu { "AMD" } else { "CPU" }, NAME_SIZE),
            // A GPU takes kernel dispatches, and is device type 1.
            FEATURE | DEVICE => value.put(u32::from(is_gpu)),
            MACHINE_MODEL => value.put(LARGE_MODEL),
            // A GPU has the base profile: it cannot reach ordinary host memory.
            PROFILE => value.put(u32::from(!is_gpu)),
            // The second is a mask, in which each mode is its own bit.
            ROUNDING | BASE_PROFILE_ROUNDINGS => value.put(TO_NEAREST),
            WAVEFRONT_SIZE => value.put(on_gpu(limits::LANES)),
            WORKGROUP_MAX_DIM => value.put([on_gpu(limits::WORKGROUP_SIZE) as u16; 3]),
            WORKGROUP_MAX_SIZE => value.put(on_gpu(limits::WORKGROUP_SIZE)),
            GRID_MAX_DIM => value.put([on_gpu(u32::MAX); 3]),
            GRID_MAX_SIZE => value.put(on_gpu(u32::MAX)),
            QUEUES_MAX => value.put(on_gpu(limits::QUEUES)),
            QUEUE_MIN_SIZE => value.put(on_gpu(limits::MIN_QUEUE_SIZE)),
            QUEUE_MAX_SIZE => value.put(on_gpu(limits::MAX_QUEUE_SIZE)),
            QUEUE_TYPE => value.put(MULTI_PRODUCER),
            NODE => value.put((agent - CPU_HANDLE) as u32),
            VERSION_MAJOR | VERSION_MINOR => value.put(1u16),
            FBARRIER_MAX_SIZE => value.put(on_gpu(FBARRIERS)),
            CACHE_SIZE => value.put([16u32 << 10, 4 << 20, 0, 0]),
            ISA if is_gpu => value.put(ISA_HANDLE),
            EXTENSIONS => {
                let mut mask = [0u8; 128];
                mask[0] = u8::from(is_gpu) << image::EXTENSION;
                value.put(mask)
            }
            FAST_F16 => value.put(is_gpu),
            _ if is_gpu && image::ATTRIBUTES.contains(&attribute) => {
                image::agent_info(runtime, attribute, value)
            }
            _ => vendor_info(runtime, agent, attribute, value),
        }
    })
}

/// AMD's own attributes. Nothing is timed or cached, but runtimes divide by such numbers.
fn vendor_info(runtime: &Runtime, agent: u64, attribute: u32, value: Out) -> Result {
    const CHIP_ID: u32 = 0xa000;
    const CACHELINE_SIZE: u32 = 0xa001;
    const COMPUTE_UNITS: u32 = 0xa002;
    const CLOCK_MHZ: u32 = 0xa003;
    const DRIVER_NODE: u32 = 0xa004;
    const WATCHPOINTS: u32 = 0xa005;
    const PCI_ADDRESS: u32 = 0xa006;
    const MEMORY_WIDTH: u32 = 0xa007;
    const MEMORY_MHZ: u32 = 0xa008;
    const PRODUCT_NAME: u32 = 0xa009;
    const WAVES_PER_UNIT: u32 = 0xa00a;
    const SIMDS_PER_UNIT: u32 = 0xa00b;
    const SHADER_ENGINES: u32 = 0xa00c;
    const ARRAYS_PER_ENGINE: u32 = 0xa00d;
    const FLUSH_REGISTERS: u32 = 0xa00e;
    const PCI_DOMAIN: u32 = 0xa00f;
    const COOPERATIVE_QUEUES: u32 = 0xa010;
    const UUID: u32 = 0xa011;
    const REVISION: u32 = 0xa012;
    const DIRECT_HOST_ACCESS: u32 = 0xa013;
    const COOPERATIVE_UNITS: u32 = 0xa014;
    const MEMORY_AVAILABLE: u32 = 0xa015;
    const TIMESTAMP_FREQUENCY: u32 = 0xa016;
    const COPY_ENGINES: u32 = 0xa10a;
    const MEMORY_PROPERTIES: u32 = 0xa114;
    let node = (agent - CPU_HANDLE) as u32;
    match attribute {
        // libomptarget takes a gfx942 with an even number to share the host's memory.
        CHIP_ID | SHADER_ENGINES | ARRAYS_PER_ENGINE => value.put(1u32),
        CACHELINE_SIZE | MEMORY_WIDTH => value.put(64u32),
        COMPUTE_UNITS | COOPERATIVE_UNITS => value.put(limits::COMPUTE_UNITS),
        CLOCK_MHZ | MEMORY_MHZ => value.put(1000u32),
        DRIVER_NODE => value.put(node),
        PCI_ADDRESS => value.put(node << 8),
        PRODUCT_NAME if node == 0 => value.put_text("CPU", NAME_SIZE),
        PRODUCT_NAME => value.put_text(&format!("Simulated {}", runtime.architecture()), NAME_SIZE),
        WAVES_PER_UNIT => value.put(32u32),
        SIMDS_PER_UNIT => value.put(4u32),
        WATCHPOINTS => value.put(limits::WATCHPOINTS),
        COPY_ENGINES => value.put(2u32),
        FLUSH_REGISTERS => value.put([0u64; 2]),
        PCI_DOMAIN | REVISION => value.put(0u32),
        COOPERATIVE_QUEUES => value.put(node != 0),
        DIRECT_HOST_ACCESS => value.put(false),
        UUID if node == 0 => value.put_text("CPU-XX", 7),
        UUID => value.put_text(&format!("GPU-{node:016x}"), 21),
        MEMORY_AVAILABLE => {
            value.put(runtime.make(Request::Available { agent: Agent::gpu(runtime, agent)? })?)
        }
        // The rate of `s_memrealtime`.
        TIMESTAMP_FREQUENCY => value.put(CLOCK_RATE / 10),
        MEMORY_PROPERTIES => value.put(0u64),
        _ => unknown_attribute("hsa_agent_get_info", attribute),
    }
}

#[unsafe(no_mangle)]
extern "C" fn hsa_agent_iterate_isas(agent: u64, visit: Visitor, data: *mut c_void) -> Status {
    call(|runtime| {
        let visit = visit.ok_or(Status::INVALID_ARGUMENT)?;
        let is_gpu = Agent::from_handle(runtime, agent)? != Agent::Cpu;
        iterate(is_gpu.then_some(ISA_HANDLE), |isa| visit(isa, data))
    })
}

#[unsafe(no_mangle)]
extern "C" fn hsa_isa_get_info_alt(isa: u64, attribute: u32, value: Out) -> Status {
    const NAME_LENGTH: u32 = 0;
    const NAME: u32 = 1;
    const MACHINE_MODELS: u32 = 5;
    const PROFILES: u32 = 6;
    const ROUNDINGS: u32 = 7;
    const BASE_PROFILE_ROUNDINGS: u32 = 8;
    const FAST_F16: u32 = 9;
    const WORKGROUP_MAX_DIM: u32 = 12;
    const WORKGROUP_MAX_SIZE: u32 = 13;
    const GRID_MAX_DIM: u32 = 14;
    const GRID_MAX_SIZE: u32 = 16;
    const FBARRIER_MAX_SIZE: u32 = 17;
    call(|runtime| {
        // AMD's runtime counts and stores the terminator, although its header says otherwise.
        let name = format!("amdgcn-amd-amdhsa--{}\0", runtime.target);
        match attribute {
            _ if isa != ISA_HANDLE => Err(Status::INVALID_ISA),
            NAME_LENGTH => value.put(name.len() as u32),
            NAME => value.put_text(&name, name.len()),
            MACHINE_MODELS => value.put([false, true]),
            PROFILES => value.put([true, false]),
            ROUNDINGS | BASE_PROFILE_ROUNDINGS => value.put([false, false, true]),
            FAST_F16 => value.put(true),
            WORKGROUP_MAX_DIM => value.put([limits::WORKGROUP_SIZE as u16; 3]),
            WORKGROUP_MAX_SIZE => value.put(limits::WORKGROUP_SIZE),
            GRID_MAX_DIM => value.put([u32::MAX; 3]),
            GRID_MAX_SIZE => value.put(u64::MAX),
            FBARRIER_MAX_SIZE => value.put(FBARRIERS),
            _ => unknown_attribute("hsa_isa_get_info_alt", attribute),
        }
    })
}

/// A GPU has one extension.
#[unsafe(no_mangle)]
extern "C" fn hsa_agent_extension_supported(
    extension: u16,
    agent: u64,
    _: u16,
    _: u16,
    has: Out<bool>,
) -> Status {
    call(|runtime| {
        let is_gpu = Agent::from_handle(runtime, agent)? != Agent::Cpu;
        require(is_extension(extension))?;
        has.set(is_gpu && extension == image::EXTENSION)
    })
}
