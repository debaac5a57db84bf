//! The memory that both sides see. Every field is atomic, because the other side may write it.
//!
//! The structures follow AMD's headers, since runtimes and device code use them directly.

use std::ops::Range;
use std::sync::atomic::{AtomicI64, AtomicU8, AtomicU32, AtomicU64, Ordering};

use crate::Status;

/// The unit of allocation and protection.
pub const PAGE: u64 = 4096;
/// An allocation this large is aligned to it, as HIP's device `malloc` expects. So is the window.
pub const LARGE_PAGE: u64 = 2 << 20;
/// The part of the window that host code can use too. It starts with a [`Notice`].
pub const SHARED: Range<u64> = 0..16 << 30;
/// The part of the window that is device memory. In the program it is only reserved.
pub const DEVICE: Range<u64> = SHARED.end..WINDOW_SIZE;
/// The size of the window: the range of a program's addresses that holds all that a GPU can reach.
pub const WINDOW_SIZE: u64 = 80 << 30;

/// The bit that a GPU's address of pinned host memory has besides the host's. HIP needs the two
/// to differ.
pub const PINNED: u64 = 1 << 47;

/// What the two sides tell each other without a request: that a signal changed, or that the
/// program's GPU work has failed.
#[repr(C)]
pub struct Notice {
    /// The futex that every waiter sleeps on. Whoever changes a signal adds one and wakes them.
    pub changes: AtomicU32,
    /// Not zero while a queue waits for a signal, so that the simulator wants to hear of changes.
    pub queues_wait: AtomicU32,
    /// The address of the runtime's `r_debug`, which AMD's runtime tells the driver at its start.
    pub debug_list: AtomicU64,
    fault: [AtomicU64; 2],
    length: AtomicU32,
    status: AtomicU32,
    queue: AtomicU64,
    text: [AtomicU8; 496],
}

/// The content of a [`Notice`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Failure {
    /// What happened, in words for the user.
    pub text: String,
    /// The address of the queue whose packet was refused, and why. `None` for a fault in a wave.
    pub queue: Option<(u64, Status)>,
    /// For a memory fault: the agent, counted from 1, and the address.
    pub fault: Option<[u64; 2]>,
}

impl Notice {
    /// Posts `failure`, replacing one that was not taken.
    pub fn post(&self, failure: &Failure) {
        let (queue, status) = failure.queue.unwrap_or((0, Status::ERROR));
        self.queue.store(queue, Ordering::Relaxed);
        self.status.store(status.0, Ordering::Relaxed);
        for (slot, word) in self.fault.iter().zip(failure.fault.unwrap_or_default()) {
            slot.store(word, Ordering::Relaxed);
        }
        for (slot, byte) in self.text.iter().zip(failure.text.bytes()) {
            slot.store(byte, Ordering::Relaxed);
        }
        self.length.store(failure.text.len() as u32, Ordering::Release);
    }

    /// The posted failure. Only one caller gets it.
    pub fn take(&self) -> Option<Failure> {
        if self.length.load(Ordering::Relaxed) == 0 {
            return None;
        }
        let length = self.length.swap(0, Ordering::Acquire) as usize;
        let text = self.text.iter().take(length).map(|byte| byte.load(Ordering::Relaxed));
        let text = String::from_utf8_lossy(&text.collect::<Vec<_>>()).into_owned();
        let queue = self.queue.load(Ordering::Relaxed);
        let status = Status(self.status.load(Ordering::Relaxed));
        let fault = Some(self.fault.each_ref().map(|word| word.load(Ordering::Relaxed)));
        let (queue, fault) =
            ((queue != 0).then_some((queue, status)), fault.filter(|it| it[0] != 0));
        (length != 0).then_some(Failure { text, queue, fault })
    }
}

/// An `amd_signal_t`. A signal's handle is its address.
#[repr(C, align(64))]
pub struct Signal {
    /// [`Signal::USER`], [`Signal::DOORBELL`], or 0 when the signal is not in use.
    pub kind: AtomicI64,
    /// The value.
    pub value: AtomicI64,
    /// Where a kernel that changes the value writes, before it raises an interrupt.
    pub mailbox: AtomicU64,
    _event_id: AtomicU64,
    /// When the last packet or copy that completed it began and ended; see [`CLOCK_RATE`].
    pub times: [AtomicU64; 2],
    /// The queue of a doorbell.
    pub queue: AtomicU64,
    /// What `mailbox` points at.
    pub mail: AtomicU64,
}

/// Timestamps are the nanoseconds of the host's monotonic clock.
pub const CLOCK_RATE: u64 = 1_000_000_000;

impl Signal {
    /// The kind of an ordinary signal.
    pub const USER: i64 = 1;
    /// The kind of a queue's doorbell.
    pub const DOORBELL: i64 = -1;

    /// Whether `value` and `operand` are related as an `hsa_signal_condition_t` says.
    pub fn holds(condition: u32, value: i64, operand: i64) -> bool {
        match condition {
            0 => value == operand,
            1 => value != operand,
            2 => value < operand,
            _ => value >= operand,
        }
    }

    /// Records the times of a packet or a copy, and counts it as done.
    pub fn complete(&self, times: [u64; 2]) {
        self.times.iter().zip(times).for_each(|(slot, time)| slot.store(time, Ordering::Relaxed));
        self.value.fetch_sub(1, Ordering::SeqCst);
    }
}

/// An `amd_queue_t`, which starts with an `hsa_queue_t`, followed by its doorbell.
#[repr(C, align(64))]
pub struct Queue {
    /// 0 when several threads may submit packets, 1 when one does, or [`COOPERATIVE`](Self::COOPERATIVE).
    pub kind: AtomicU32,
    /// 1 when it takes kernel dispatches.
    pub features: AtomicU32,
    /// The address of the ring of [`Packet`]s.
    pub ring: AtomicU64,
    /// The address of `doorbell`.
    pub doorbell_handle: AtomicU64,
    /// How many packets the ring holds.
    pub size: AtomicU32,
    /// A number that no other queue of the process has.
    pub id: AtomicU64,
    _reserved: [AtomicU32; 4],
    /// How many packet slots producers have claimed.
    pub write_index: AtomicU64,
    /// The high half of the flat address of LDS.
    pub local_aperture: AtomicU32,
    /// The high half of the flat address of scratch memory.
    pub private_aperture: AtomicU32,
    _unused: [AtomicU32; 14],
    /// How many packet slots the agent has released.
    pub read_index: AtomicU64,
    /// The signal that a producer stores to after writing a packet.
    pub doorbell: Doorbell,
}

impl Queue {
    /// The kind of queue whose waves share barriers and semaphores.
    pub const COOPERATIVE: u32 = 2;
}

/// Pads [`Queue`] to the size of an `amd_queue_t` before its doorbell.
#[repr(C, align(256))]
pub struct Doorbell(pub Signal);

/// An `hsa_kernel_dispatch_packet_t`. Every kind of packet shares `header` and `completion`.
#[repr(C, align(64))]
pub struct Packet {
    /// The kind in the low byte; written last by the producer.
    pub header: AtomicU32,
    /// The workgroup's size, 16 bits for each dimension, lowest first.
    pub workgroup: [AtomicU32; 2],
    /// The grid's size in work-items.
    pub grid: [AtomicU32; 3],
    /// Bytes of scratch memory for each lane.
    pub private_size: AtomicU32,
    /// Bytes of LDS for each workgroup.
    pub local_size: AtomicU32,
    /// The address of the kernel's descriptor.
    pub kernel: AtomicU64,
    /// The address of the kernel's arguments.
    pub arguments: AtomicU64,
    _reserved: AtomicU64,
    /// The signal to decrement when the packet is done, or 0.
    pub completion: AtomicU64,
}

/// A barrier packet.
#[repr(C, align(64))]
pub struct Barrier {
    _header: AtomicU64,
    /// The signals to wait for, or 0. In AMD's own kind: a signal, an operand, a mask, a condition.
    pub words: [AtomicU64; 5],
}

impl Packet {
    /// The low byte and the third of AMD's packet that waits for a signal to have some value.
    pub const BARRIER_VALUE: (u8, u8) = (0, 2);
    /// The kind of a packet that waits for all its signals to be zero.
    pub const BARRIER_AND: u8 = 3;
    /// The kind of a packet that waits for any of them to be zero.
    pub const BARRIER_OR: u8 = 5;
    /// The kind of a slot that holds no packet yet.
    pub const INVALID: u8 = 1;
    /// The kind of a kernel dispatch.
    pub const KERNEL_DISPATCH: u8 = 2;
}
