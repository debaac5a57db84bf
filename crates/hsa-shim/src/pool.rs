//! Where memory can be allocated. HSA calls such a place a region, and AMD's extension a pool.

use std::ffi::c_void;

use hsa_wire::layout::{PAGE, SHARED};
use hsa_wire::{Status, limits};

use crate::abi::{Out, Result, Visitor, call, iterate, unknown_attribute};
use crate::agent::Agent;
use crate::runtime::Runtime;

/// Its handle is its owner's, times 256, plus its kind.
#[derive(Clone, Copy)]
pub struct Pool {
    pub owner: Agent,
    pub kind: Kind,
}

/// Its number is its global flags.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    /// LDS, which cannot be allocated.
    Local = 0,
    Fine = 2,
    Arguments = 3,
    Coarse = 4,
}

impl Pool {
    fn of(owner: Agent) -> impl Iterator<Item = Self> {
        let kinds: &[Kind] = match owner {
            Agent::Cpu => &[Kind::Arguments, Kind::Fine, Kind::Coarse],
            Agent::Gpu(_) => &[Kind::Coarse, Kind::Local],
        };
        kinds.iter().map(move |&kind| Self { owner, kind })
    }

    fn handle(self) -> u64 {
        self.owner.handle() << 8 | self.kind as u64
    }

    /// Its bytes, which is also the most that can be allocated at once.
    pub fn size(self) -> u64 {
        match (self.owner, self.kind) {
            (Agent::Cpu, _) => SHARED.end,
            (_, Kind::Local) => limits::LOCAL_MEMORY.into(),
            _ => limits::DEVICE_MEMORY,
        }
    }

    pub fn from_handle(runtime: &Runtime, handle: u64) -> Result<Self> {
        let mut all = Agent::from_handle(runtime, handle >> 8).into_iter().flat_map(Self::of);
        all.find(|pool| pool.handle() == handle).ok_or(Status::INVALID_MEMORY_POOL)
    }
}

/// GCC takes the first coarse region that it is shown, so a GPU's own come first.
#[unsafe(no_mangle)]
extern "C" fn hsa_agent_iterate_regions(agent: u64, visit: Visitor, data: *mut c_void) -> Status {
    call(|runtime| {
        let (visit, agent) =
            (visit.ok_or(Status::INVALID_ARGUMENT)?, Agent::from_handle(runtime, agent)?);
        let all = Pool::of(agent).chain(Pool::of(Agent::Cpu).filter(|_| agent != Agent::Cpu));
        iterate(all.map(Pool::handle), |region| visit(region, data))
    })
}

#[unsafe(no_mangle)]
extern "C" fn hsa_amd_agent_iterate_memory_pools(
    agent: u64,
    visit: Visitor,
    data: *mut c_void,
) -> Status {
    call(|runtime| {
        let visit = visit.ok_or(Status::INVALID_ARGUMENT)?;
        iterate(Pool::of(Agent::from_handle(runtime, agent)?).map(Pool::handle), |pool| {
            visit(pool, data)
        })
    })
}

#[unsafe(no_mangle)]
extern "C" fn hsa_region_get_info(region: u64, attribute: u32, value: Out) -> Status {
    match hsa_amd_memory_pool_get_info(region, attribute, value) {
        Status::INVALID_MEMORY_POOL => Status::INVALID_REGION,
        status => status,
    }
}

#[unsafe(no_mangle)]
extern "C" fn hsa_amd_memory_pool_get_info(pool: u64, attribute: u32, value: Out) -> Status {
    const SEGMENT: u32 = 0;
    const GLOBAL_FLAGS: u32 = 1;
    const SIZE: u32 = 2;
    const REGION_MAX_SIZE: u32 = 4;
    const ALLOC_ALLOWED: u32 = 5;
    const GRANULE: u32 = 6;
    const ALIGNMENT: u32 = 7;
    const ACCESSIBLE_BY_ALL: u32 = 15;
    const POOL_MAX_SIZE: u32 = 16;
    const BEST_GRANULE: u32 = 18;
    const HOST_ACCESSIBLE: u32 = 0xa000;
    const GLOBAL_SEGMENT: u32 = 0;
    const GROUP_SEGMENT: u32 = 3;
    call(|runtime| {
        let pool @ Pool { owner, kind } = Pool::from_handle(runtime, pool)?;
        match attribute {
            SEGMENT => value.put(if kind == Kind::Local { GROUP_SEGMENT } else { GLOBAL_SEGMENT }),
            GLOBAL_FLAGS => value.put(kind as u32),
            SIZE | REGION_MAX_SIZE | POOL_MAX_SIZE => value.put(pool.size()),
            ALLOC_ALLOWED => value.put(kind != Kind::Local),
            GRANULE | ALIGNMENT | BEST_GRANULE => value.put(PAGE),
            ACCESSIBLE_BY_ALL | HOST_ACCESSIBLE => value.put(owner == Agent::Cpu),
            _ => unknown_attribute("memory pool", attribute),
        }
    })
}

/// An `hsa_amd_memory_pool_link_info_t`.
#[repr(C)]
struct Link {
    latencies_and_bandwidths: [u32; 4],
    has_atomics: [bool; 2],
    is_coherent: bool,
    kind: u32,
    distance: u32,
}

#[unsafe(no_mangle)]
extern "C" fn hsa_amd_agent_memory_pool_get_info(
    agent: u64,
    pool: u64,
    attribute: u32,
    value: Out,
) -> Status {
    const ACCESS: u32 = 0;
    const HOPS: u32 = 1;
    const LINKS: u32 = 2;
    const NEVER: u32 = 0;
    const ALLOWED: u32 = 1;
    const ON_REQUEST: u32 = 2;
    const PCIE: u32 = 2;
    call(|runtime| {
        let (agent, pool) =
            (Agent::from_handle(runtime, agent)?, Pool::from_handle(runtime, pool)?);
        let access = match agent {
            _ if agent == pool.owner => ALLOWED,
            Agent::Gpu(_) if pool.kind != Kind::Local => ON_REQUEST,
            _ => NEVER,
        };
        let link = Link {
            latencies_and_bandwidths: [0; 4],
            has_atomics: [true; 2],
            is_coherent: false,
            kind: PCIE,
            distance: 20,
        };
        match attribute {
            ACCESS => value.put(access),
            HOPS => value.put(u32::from(access == ON_REQUEST)),
            LINKS if access == ON_REQUEST => value.put(link),
            LINKS => Ok(()),
            _ => unknown_attribute("hsa_amd_agent_memory_pool_get_info", attribute),
        }
    })
}
