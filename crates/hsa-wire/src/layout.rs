//! The memory that both sides see. Every field is atomic, because the other side may write it.
//!
//! The structures follow AMD's headers, since runtimes and device code use them directly.

use std::ops::Range;
use std::sync::atomic::{AtomicI64, AtomicU8, AtomicU32, AtomicU64, Ordering};

use crate::Status;

/// The unit of allocation and protection.
pub const PAGE: u64 = 4096;
/// The part of the window that host code can use too. It starts with a [`Notice`].
pub const SHARED: Range<u64> = 0..16 << 30;
/// The part of the window that is device memory. In the program it is only reserved.
pub const DEVICE: Range<u64> = SHARED.end..WINDOW_SIZE;
/// The size of the window: the range of a program's addresses that holds all that a GPU can reach.
pub const WINDOW_SIZE: u64 = 80 << 30;

/// How the simulator tells a program that its GPU work has failed.
#[repr(C)]
pub struct Notice {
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
}

impl Notice {
    /// Posts `failure`, replacing one that was not taken.
    pub fn post(&self, failure: &Failure) {
        let (queue, status) = failure.queue.unwrap_or((0, Status::ERROR));
        self.queue.store(queue, Ordering::Relaxed);
        self.status.store(status.0, Ordering::Relaxed);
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
        (length != 0).then(|| Failure { text, queue: (queue != 0).then_some((queue, status)) })
    }
}

/// An `amd_signal_t`. A signal's handle is its address.
#[repr(C, align(64))]
pub struct Signal {
    /// [`Signal::USER`], [`Signal::DOORBELL`], or 0 when the signal is not in use.
    pub kind: AtomicI64,
    /// The value.
    pub value: AtomicI64,
    _event_mailbox: AtomicU64,
    _event_id: AtomicU32,
    /// The futex that waiters sleep on. Whoever changes the value adds one and wakes them.
    pub changes: AtomicU32,
    _timestamps: [AtomicU64; 2],
    /// The queue of a doorbell.
    pub queue: AtomicU64,
}

impl Signal {
    /// The kind of an ordinary signal.
    pub const USER: i64 = 1;
    /// The kind of a queue's doorbell.
    pub const DOORBELL: i64 = -1;
}

/// An `amd_queue_t`, which starts with an `hsa_queue_t`, followed by its doorbell.
#[repr(C, align(64))]
pub struct Queue {
    /// 0 when several threads may submit packets.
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

impl Packet {
    /// The kind of a slot that holds no packet yet.
    pub const INVALID: u8 = 1;
    /// The kind of a kernel dispatch.
    pub const KERNEL_DISPATCH: u8 = 2;
}
