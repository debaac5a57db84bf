//! The agents: one CPU, then the simulated GPUs.

use std::ffi::c_void;

use hsa_wire::{Status, limits};

use crate::abi::{Out, Result, Visitor, call, iterate, unknown_attribute};
use crate::runtime::Runtime;

/// The machine model with 64-bit addresses.
pub const LARGE_MODEL: u32 = 1;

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
    const WAVEFRONT_SIZE: u32 = 6;
    const WORKGROUP_MAX_DIM: u32 = 7;
    const WORKGROUP_MAX_SIZE: u32 = 8;
    const GRID_MAX_DIM: u32 = 9;
    const GRID_MAX_SIZE: u32 = 10;
    const QUEUES_MAX: u32 = 12;
    const QUEUE_MIN_SIZE: u32 = 13;
    const QUEUE_MAX_SIZE: u32 = 14;
    const QUEUE_TYPE: u32 = 15;
    const NODE: u32 = 16;
    const DEVICE: u32 = 17;
    const VERSION_MAJOR: u32 = 21;
    const VERSION_MINOR: u32 = 22;
    const COMPUTE_UNIT_COUNT: u32 = 0xa002;
    const MULTI_PRODUCER: u32 = 0;
    const NAME_SIZE: usize = 64;
    call(|runtime| {
        let is_gpu = Agent::from_handle(runtime, agent)? != Agent::Cpu;
        let on_gpu = |limit: u32| if is_gpu { limit } else { 0 };
        match attribute {
            NAME => value.put_text(if is_gpu { &runtime.architecture } else { "CPU" }, NAME_SIZE),
            VENDOR_NAME => value.put_text(if is_gpu { "AMD" } else { "CPU" }, NAME_SIZE),
            // A GPU takes kernel dispatches, and is device type 1.
            FEATURE | DEVICE => value.put(u32::from(is_gpu)),
            MACHINE_MODEL => value.put(LARGE_MODEL),
            // A GPU has the base profile: it cannot reach ordinary host memory.
            PROFILE => value.put(u32::from(!is_gpu)),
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
            COMPUTE_UNIT_COUNT => value.put(on_gpu(limits::COMPUTE_UNITS)),
            _ => unknown_attribute("hsa_agent_get_info", attribute),
        }
    })
}
