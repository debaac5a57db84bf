//! Memory regions, allocation and copies.

use std::ffi::c_void;

use hsa_wire::layout::{PAGE, SHARED};
use hsa_wire::{Pool, Request, Status, limits};

use crate::abi::{Out, Result, Visitor, call, iterate, unknown_attribute};
use crate::agent::Agent;
use crate::runtime::Runtime;

const SHARED_REGION: u64 = 0x100;
const FIRST_DEVICE_REGION: u64 = 0x101;

fn pool(runtime: &Runtime, region: u64) -> Result<Pool> {
    match region.checked_sub(FIRST_DEVICE_REGION) {
        Some(agent) if agent < runtime.agents => Ok(Pool::Device(agent)),
        None if region == SHARED_REGION => Ok(Pool::Shared),
        _ => Err(Status::INVALID_REGION),
    }
}

#[unsafe(no_mangle)]
extern "C" fn hsa_agent_iterate_regions(agent: u64, visit: Visitor, data: *mut c_void) -> Status {
    call(|runtime| {
        let visit = visit.ok_or(Status::INVALID_ARGUMENT)?;
        let own = match Agent::from_handle(runtime, agent)? {
            Agent::Gpu(index) => Some(FIRST_DEVICE_REGION + index),
            Agent::Cpu => None,
        };
        iterate(own.into_iter().chain([SHARED_REGION]), |region| visit(region, data))
    })
}

#[unsafe(no_mangle)]
extern "C" fn hsa_region_get_info(region: u64, attribute: u32, value: Out) -> Status {
    const SEGMENT: u32 = 0;
    const GLOBAL_FLAGS: u32 = 1;
    const SIZE: u32 = 2;
    const ALLOC_MAX_SIZE: u32 = 4;
    const ALLOC_ALLOWED: u32 = 5;
    const ALLOC_GRANULE: u32 = 6;
    const ALLOC_ALIGNMENT: u32 = 7;
    const GLOBAL_SEGMENT: u32 = 0;
    const KERNARG: u32 = 1;
    const FINE_GRAINED: u32 = 2;
    const COARSE_GRAINED: u32 = 4;
    call(|runtime| {
        let (flags, size) = match pool(runtime, region)? {
            Pool::Shared => (KERNARG | FINE_GRAINED, SHARED.end),
            Pool::Device(_) => (COARSE_GRAINED, limits::DEVICE_MEMORY),
        };
        match attribute {
            SEGMENT => value.put(GLOBAL_SEGMENT),
            GLOBAL_FLAGS => value.put(flags),
            SIZE | ALLOC_MAX_SIZE => value.put(size),
            ALLOC_ALLOWED => value.put(true),
            ALLOC_GRANULE | ALLOC_ALIGNMENT => value.put(PAGE),
            _ => unknown_attribute("hsa_region_get_info", attribute),
        }
    })
}

#[unsafe(no_mangle)]
extern "C" fn hsa_memory_allocate(region: u64, size: u64, address: Out<u64>) -> Status {
    call(|runtime| {
        address.set(runtime.make(Request::Allocate { pool: pool(runtime, region)?, size })?)
    })
}

#[unsafe(no_mangle)]
extern "C" fn hsa_memory_free(address: u64) -> Status {
    call(
        |runtime| {
            if address == 0 { Ok(()) } else { runtime.ask(Request::Free { address }).map(drop) }
        },
    )
}

/// Every agent can already reach every allocation, so there is nothing to move.
#[unsafe(no_mangle)]
extern "C" fn hsa_memory_assign_agent(address: u64, agent: u64, _access: u32) -> Status {
    call(|runtime| {
        Agent::from_handle(runtime, agent)?;
        if address == 0 { Err(Status::INVALID_ARGUMENT) } else { Ok(()) }
    })
}

#[unsafe(no_mangle)]
extern "C" fn hsa_memory_copy(to: u64, from: u64, size: u64) -> Status {
    call(|runtime| runtime.ask(Request::Copy { to, from, size }).map(drop))
}
