//! Allocating memory, pinning the program's own, and telling which is which.

use std::collections::BTreeMap;
use std::ffi::c_void;

use hsa_wire::layout::{DEVICE, PINNED, WINDOW_SIZE};
use hsa_wire::{Request, Status};

use crate::abi::{Out, call, require, say};
use crate::agent::Agent;
use crate::fork;
use crate::pool::{Kind, Pool};
use crate::runtime::Runtime;

/// What kernels can reach.
#[derive(Default)]
pub struct Blocks {
    /// The size and the pool, by address.
    allocated: BTreeMap<u64, (u64, Pool)>,
    /// Addresses and sizes, which may overlap or repeat.
    pinned: Vec<(u64, u64)>,
}

impl Blocks {
    /// The start and size of a pinned range that holds `address`, as the host or a GPU sees it.
    fn pinned_at(&self, address: u64) -> Option<(u64, u64)> {
        self.pinned
            .iter()
            .copied()
            .find(|&(start, size)| (address & !PINNED).wrapping_sub(start) < size)
    }
}

fn is_in_window(runtime: &Runtime, address: u64) -> bool {
    address.wrapping_sub(runtime.connection.window) < WINDOW_SIZE
}

/// Whether `address` is the runtime's own, or was pinned. A forked child allocates anywhere.
pub fn is_known(runtime: &Runtime, address: u64) -> bool {
    is_in_window(runtime, address)
        || fork::is_child()
        || runtime.objects().blocks.pinned_at(address).is_some()
}

#[unsafe(no_mangle)]
extern "C" fn hsa_memory_allocate(region: u64, size: u64, address: Out<u64>) -> Status {
    match hsa_amd_memory_pool_allocate(region, size, 0, address) {
        Status::INVALID_MEMORY_POOL => Status::INVALID_REGION,
        status => status,
    }
}

#[unsafe(no_mangle)]
extern "C" fn hsa_amd_memory_pool_allocate(
    pool: u64,
    size: u64,
    _flags: u32,
    result: Out<u64>,
) -> Status {
    call(|runtime| {
        let pool = Pool::from_handle(runtime, pool)?;
        require(result.is_wanted())?;
        let place = match pool.owner {
            _ if pool.kind == Kind::Local => return Err(Status::INVALID_ALLOCATION),
            Agent::Cpu => hsa_wire::Pool::Shared,
            Agent::Gpu(index) => hsa_wire::Pool::Device(index),
        };
        let refusal = |status| if size > pool.size() { Status::INVALID_ALLOCATION } else { status };
        let address = runtime.make(Request::Allocate { pool: place, size }).map_err(refusal)?;
        runtime.objects().blocks.allocated.insert(address, (size, pool));
        result.set(address)
    })
}

#[unsafe(no_mangle)]
extern "C" fn hsa_memory_free(address: u64) -> Status {
    call(|runtime| {
        runtime.objects().blocks.allocated.remove(&address);
        if address == 0 { Ok(()) } else { runtime.ask(Request::Free { address }).map(drop) }
    })
}

#[unsafe(no_mangle)]
extern "C" fn hsa_amd_memory_pool_free(address: u64) -> Status {
    hsa_memory_free(address)
}

/// Every GPU can already reach every allocation, so there is nothing to move.
#[unsafe(no_mangle)]
extern "C" fn hsa_memory_assign_agent(address: u64, agent: u64, access: u32) -> Status {
    const READ_AND_WRITE: u32 = 3;
    call(|runtime| {
        Agent::from_handle(runtime, agent)?;
        require(address != 0 && access <= READ_AND_WRITE)
    })
}

/// Every GPU already reaches all that the runtime knows, and the CPU never reaches a GPU's memory.
#[unsafe(no_mangle)]
unsafe extern "C" fn hsa_amd_agents_allow_access(
    count: u32,
    agents: *const u64,
    flags: *const u32,
    address: u64,
) -> Status {
    call(|runtime| {
        require(count != 0 && flags.is_null())?;
        // SAFETY: the caller passes so many agents.
        let agents = unsafe { Agent::list(runtime, agents, count) }?;
        let is_on_gpu = DEVICE.contains(&address.wrapping_sub(runtime.connection.window));
        if is_on_gpu && agents.contains(&Agent::Cpu) {
            say("host code cannot be given access to the simulated GPU's own memory");
            return Err(Status::INVALID_ARGUMENT);
        }
        require(is_known(runtime, address))
    })
}

/// Where a GPU sees host memory once it is pinned. What the runtime allocated keeps its address.
fn pinned_address(runtime: &Runtime, address: u64) -> u64 {
    if is_in_window(runtime, address) { address } else { address | PINNED }
}

/// Pins memory for every GPU, whichever the caller names.
#[unsafe(no_mangle)]
unsafe extern "C" fn hsa_amd_memory_lock(
    address: u64,
    size: u64,
    agents: *const u64,
    count: i32,
    result: Out<u64>,
) -> Status {
    call(|runtime| {
        let count = count.try_into().map_err(|_| Status::INVALID_ARGUMENT)?;
        // SAFETY: the caller passes so many agents.
        unsafe { Agent::list(runtime, agents, count) }?;
        require(address != 0 && size != 0 && result.is_wanted())?;
        runtime.ask(Request::Pin { address, size })?;
        runtime.objects().blocks.pinned.push((address, size));
        result.set(pinned_address(runtime, address))
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn hsa_amd_memory_lock_to_pool(
    address: u64,
    size: u64,
    agents: *const u64,
    count: i32,
    pool: u64,
    _flags: u32,
    result: Out<u64>,
) -> Status {
    call(|runtime| {
        if Pool::from_handle(runtime, pool)?.owner != Agent::Cpu {
            return Err(Status::INVALID_MEMORY_POOL);
        }
        // SAFETY: the arguments mean the same.
        match unsafe { hsa_amd_memory_lock(address, size, agents, count, result) } {
            Status::SUCCESS => Ok(()),
            status => Err(status),
        }
    })
}

/// The smallest of the ranges that start there is let go, since the caller does not say which.
#[unsafe(no_mangle)]
extern "C" fn hsa_amd_memory_unlock(address: u64) -> Status {
    call(|runtime| {
        let (_, size) = {
            let pinned = &mut runtime.objects().blocks.pinned;
            let found = (0..pinned.len())
                .filter(|&at| pinned[at].0 == address)
                .min_by_key(|&at| pinned[at].1);
            pinned.swap_remove(found.ok_or(Status::INVALID_ARGUMENT)?)
        };
        runtime.ask(Request::Unpin { address, size }).map(drop)
    })
}

/// An `hsa_amd_pointer_info_t`, of which an older caller has room for only `size` bytes.
#[repr(C)]
#[derive(Default)]
struct PointerInfo {
    size: u32,
    kind: u32,
    device_address: u64,
    host_address: u64,
    bytes: u64,
    user_data: u64,
    owner: u64,
    flags: u32,
}

#[unsafe(no_mangle)]
unsafe extern "C" fn hsa_amd_pointer_info(
    address: u64,
    result: *mut PointerInfo,
    allocate: Option<extern "C" fn(usize) -> *mut c_void>,
    count: Out<u32>,
    agents: Out<*mut c_void>,
) -> Status {
    const ALLOCATED: u32 = 1;
    const LOCKED: u32 = 2;
    call(|runtime| {
        require(address != 0 && !result.is_null())?;
        let found = {
            let blocks = &runtime.objects().blocks;
            let before = blocks.allocated.range(..=address).next_back();
            let on_host = Pool { owner: Agent::Cpu, kind: Kind::Fine };
            match before {
                Some((&start, &(size, pool))) if address - start < size => {
                    Some((ALLOCATED, start, size, pool))
                }
                _ => blocks.pinned_at(address).map(|(start, size)| (LOCKED, start, size, on_host)),
            }
        };
        let mut info =
            found.map_or_else(PointerInfo::default, |(kind, start, bytes, pool)| PointerInfo {
                kind,
                device_address: pinned_address(runtime, start),
                host_address: if pool.owner == Agent::Cpu { start } else { 0 },
                bytes,
                owner: pool.owner.handle(),
                flags: pool.kind as u32,
                ..PointerInfo::default()
            });
        // SAFETY: the caller's structure starts with its size, and no more than that is written.
        unsafe {
            info.size = result.cast::<u32>().read().min(size_of::<PointerInfo>() as u32);
            result.cast::<u8>().copy_from((&raw const info).cast(), info.size as usize);
        }
        let is_wanted = found.is_some() && count.is_wanted() && agents.is_wanted();
        let Some(allocate) = allocate.filter(|_| is_wanted) else { return count.offer(0) };
        let gpus: Vec<u64> = (0..runtime.agents).map(|index| Agent::Gpu(index).handle()).collect();
        let list = std::ptr::NonNull::new(allocate(size_of_val(&*gpus)))
            .ok_or(Status::OUT_OF_RESOURCES)?;
        // SAFETY: the list was just allocated with that size.
        unsafe { list.as_ptr().copy_from(gpus.as_ptr().cast(), size_of_val(&*gpus)) };
        count.set(gpus.len() as u32).and(agents.set(list.as_ptr()))
    })
}
