//! Queues: rings of packets in shared memory, and the doorbell that announces new ones.

use std::sync::atomic::Ordering::SeqCst;

use hsa_wire::layout::Queue;
use hsa_wire::{Request, Status};

use crate::abi::{Out, Result, call, in_every_order, require, say};
use crate::agent::Agent;
use crate::fork;
use crate::runtime::Runtime;

type ErrorCallback = Option<extern "C" fn(Status, u64, usize)>;

/// Whom to tell when the agent refuses one of a queue's packets.
#[derive(Clone, Copy)]
pub struct QueueOwner {
    callback: ErrorCallback,
    data: usize,
    told: bool,
}

/// Tells the simulator that the packet at `index` is ready.
pub fn ring(runtime: &Runtime, queue: u64, index: u64) {
    if fork::is_child() {
        return fork::ring(queue, index);
    }
    // libgomp's callback exits, which submits a last kernel and would wait for it forever.
    if runtime.objects().queues.get(&queue).is_some_and(|owner| owner.told) {
        say("the program submitted a packet to a queue that has failed");
        std::process::abort();
    }
    runtime.connection.send(Request::Ring);
}

/// Passes a queue's error to its callback, or aborts if it has none.
pub fn report_error(runtime: &Runtime, queue: u64, status: Status) {
    let owner = runtime.objects().queues.get_mut(&queue).map(|owner| {
        owner.told = true;
        *owner
    });
    match owner {
        Some(QueueOwner { callback: Some(callback), data, .. }) => callback(status, queue, data),
        Some(_) => std::process::abort(),
        None => {}
    }
}

#[unsafe(no_mangle)]
extern "C" fn hsa_queue_create(
    agent: u64,
    packets: u32,
    kind: u32,
    callback: ErrorCallback,
    data: usize,
    _private_size_hint: u32,
    _local_size_hint: u32,
    queue: Out<u64>,
) -> Status {
    call(|runtime| {
        let Agent::Gpu(agent) = Agent::from_handle(runtime, agent)? else {
            return Err(Status::INVALID_QUEUE_CREATION);
        };
        require(kind <= Queue::COOPERATIVE && queue.is_wanted())?;
        let address = runtime.make(Request::CreateQueue { agent, packets: packets.into() })?;
        // SAFETY: the simulator has just put a queue there, in memory that stays mapped.
        unsafe { &*(address as *const Queue) }.kind.store(kind, SeqCst);
        runtime.objects().queues.insert(address, QueueOwner { callback, data, told: false });
        queue.set(address)
    })
}

#[unsafe(no_mangle)]
extern "C" fn hsa_queue_destroy(queue: u64) -> Status {
    call(|runtime| {
        require(queue != 0)?;
        runtime.objects().queues.remove(&queue).ok_or(Status::INVALID_QUEUE)?;
        runtime.ask(Request::DestroyQueue { queue }).map(drop)
    })
}

/// A hint, which nothing needs since queues take turns.
#[unsafe(no_mangle)]
extern "C" fn hsa_amd_queue_set_priority(queue: u64, priority: u32) -> Status {
    const HIGH: u32 = 2;
    call(|runtime| require_queue(runtime, queue).and(require(priority <= HIGH)))
}

/// Times are always recorded.
#[unsafe(no_mangle)]
extern "C" fn hsa_amd_profiling_set_profiler_enabled(queue: u64, _enable: i32) -> Status {
    call(|runtime| require_queue(runtime, queue))
}

fn require_queue(runtime: &Runtime, queue: u64) -> Result {
    require(queue != 0)?;
    runtime.objects().queues.get(&queue).map(drop).ok_or(Status::INVALID_QUEUE)
}

/// A producer polls this while the ring is full, which after a fault it stays.
fn read_index(queue: &Queue) -> u64 {
    if let Some(runtime) = Runtime::get() {
        runtime.heed_failure();
    }
    queue.read_index.load(SeqCst)
}

in_every_order! {
    "hsa_queue_load_read_index"(queue: &Queue) -> u64 { read_index(queue) }
    "hsa_queue_load_write_index"(queue: &Queue) -> u64 { queue.write_index.load(SeqCst) }
    "hsa_queue_store_read_index"(queue: &Queue, new: u64) -> u64 { queue.read_index.swap(new, SeqCst) }
    "hsa_queue_store_write_index"(queue: &Queue, new: u64) -> u64 { queue.write_index.swap(new, SeqCst) }
    "hsa_queue_add_write_index"(queue: &Queue, n: u64) -> u64 { queue.write_index.fetch_add(n, SeqCst) }
    "hsa_queue_cas_write_index"(queue: &Queue, expected: u64, new: u64) -> u64 {
        queue.write_index.compare_exchange(expected, new, SeqCst, SeqCst).unwrap_or_else(|old| old)
    }
}
