//! A forked child has no GPU, as on hardware, and must not disturb its parent's.
//!
//! It still inherits the OpenMP runtime's exit handler, which launches a finalising kernel, frees
//! everything, and deadlocks on any error. All that is the parent's to do, so in an exiting child
//! it does nothing and succeeds. Any other use of the GPU aborts the child.

use std::alloc::{Layout, alloc_zeroed};
use std::cell::RefCell;
use std::sync::MutexGuard;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;

use hsa_wire::layout::{PAGE, Packet, Queue, Signal};
use hsa_wire::{Pool, Reply, Request, Status};

use crate::abi::{Result, say};
use crate::runtime::{Objects, Runtime};

static IS_CHILD: AtomicBool = AtomicBool::new(false);
static IS_EXITING: AtomicBool = AtomicBool::new(false);

thread_local! {
    /// Held across a fork, so that the child does not inherit it from a thread that it lacks.
    static OBJECTS: RefCell<Option<MutexGuard<'static, Objects>>> = const { RefCell::new(None) };
}

/// Installs the handlers that notice a fork.
pub fn watch() {
    extern "C" fn before() {
        OBJECTS.set(Runtime::get().map(Runtime::objects));
    }
    extern "C" fn in_parent() {
        OBJECTS.take();
    }
    extern "C" fn in_child() {
        OBJECTS.take();
        if let Some(runtime) = Runtime::get()
            && !IS_CHILD.swap(true, SeqCst)
        {
            runtime.connection.leave_to_parent();
            // SAFETY: the library is never unloaded. Registered last, the handler runs first.
            unsafe { libc::atexit(exiting) };
        }
    }
    extern "C" fn exiting() {
        IS_EXITING.store(true, SeqCst);
    }
    // SAFETY: the library is never unloaded, so the handlers stay valid.
    unsafe { libc::pthread_atfork(Some(before), Some(in_parent), Some(in_child)) };
}

pub fn is_child() -> bool {
    IS_CHILD.load(SeqCst)
}

/// Ends a child that tried to use the GPU.
pub fn refuse() -> ! {
    say("a forked child cannot use the GPU that its parent started; fork earlier, or call exec");
    std::process::abort()
}

fn require_exiting() {
    if !IS_EXITING.load(SeqCst) {
        refuse();
    }
}

/// Stands in for the simulator.
pub fn answer(request: Request) -> Result<Reply> {
    require_exiting();
    match request {
        Request::Free { .. }
        | Request::DestroyQueue { .. }
        | Request::Unload { .. }
        | Request::Unpin { .. } => Ok(Reply::Address(0)),
        Request::Allocate { pool: Pool::Shared, size: size @ 1.. } => {
            let layout = Layout::from_size_align(size as usize, PAGE as usize);
            // SAFETY: the size is not zero.
            match unsafe { alloc_zeroed(layout.map_err(|_| Status::INVALID_ALLOCATION)?) } as u64 {
                0 => Err(Status::OUT_OF_RESOURCES),
                address => Ok(Reply::Address(address)),
            }
        }
        Request::Allocate { .. } => Err(Status::INVALID_ALLOCATION),
        _ => refuse(),
    }
}

/// Completes the packet at `index` without running it.
pub fn ring(queue: u64, index: u64) {
    require_exiting();
    // SAFETY: the simulator laid out the queue and its ring, and the packet holds a signal's handle.
    let completion = unsafe {
        let queue = &*(queue as *const Queue);
        let slot = index % u64::from(queue.size.load(SeqCst));
        let packet = &*(queue.ring.load(SeqCst) as *const Packet).add(slot as usize);
        (packet.completion.load(SeqCst) as *const Signal).as_ref()
    };
    if let Some(completion) = completion {
        completion.complete([0; 2]);
    }
}
