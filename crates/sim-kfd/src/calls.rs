//! The driver's calls: their arguments, and the checks that the kernel makes of them.
#![allow(unsafe_code)]

use std::collections::HashMap;
use std::os::fd::BorrowedFd;
use std::slice;

use kfd::abi::{self, Structure};
use proc_files::{status_field, tracer_of};
use rustix::io::Errno;
use sim::raw::Bus;

use crate::target::Target;

/// A call's result, or its `errno`.
pub type Answer<T = usize> = Result<T, Errno>;

pub struct Driver {
    bus: Bus,
    targets: HashMap<i32, Target>,
}

/// Lets `act` read and change the structure at the start of `bytes`.
fn with<S: Structure>(bytes: &mut [u8], act: impl FnOnce(&mut S) -> Answer) -> Answer {
    let mut structure = S::read(bytes);
    let answer = act(&mut structure);
    bytes.iter_mut().zip(structure.bytes()).for_each(|(to, from)| *to = from);
    answer
}

/// Writes as many of `entries` as fit in `count` places of `size` bytes. Both are then set to
/// what there is.
///
/// # Safety
///
/// There is that much room at `address`.
unsafe fn put<S: Structure>(
    entries: &[S],
    address: u64,
    count: &mut u32,
    size: &mut u32,
) -> Answer {
    let stride = *size as usize;
    for (index, entry) in entries.iter().take(*count as usize).enumerate() {
        let (place, bytes) = ((address as usize + index * stride) as *mut u8, entry.bytes());
        // SAFETY: as above.
        unsafe { place.copy_from_nonoverlapping(bytes.as_ptr(), bytes.len().min(stride)) };
    }
    (*count, *size) = (entries.len() as u32, stride.min(size_of::<S>()) as u32);
    Ok(0)
}

/// # Safety
///
/// There are that many at `address`, which nothing else uses meanwhile.
unsafe fn queue_ids<'a>(address: u64, count: u32) -> &'a mut [u32] {
    if count == 0 {
        &mut []
    } else {
        // SAFETY: as above.
        unsafe { slice::from_raw_parts_mut(address as *mut u32, count as usize) }
    }
}

/// The kernel serves only the thread that traces a live process.
fn check_tracer(pid: i32) -> Answer<()> {
    let threads = status_field(pid, "Threads").ok_or(Errno::SRCH)?;
    if threads == "1" && status_field(pid, "VmSize").is_none() {
        return Err(Errno::SRCH);
    }
    let is_ours = tracer_of(pid) == Some(rustix::thread::gettid().as_raw_pid());
    if is_ours { Ok(()) } else { Err(Errno::PERM) }
}

impl Driver {
    pub fn new(bus: Bus) -> Self {
        Self { bus, targets: HashMap::new() }
    }

    pub fn target(&mut self, pid: i32) -> Option<&mut Target> {
        self.targets.get_mut(&pid)
    }

    /// Answers an `ioctl`.
    ///
    /// # Safety
    ///
    /// The addresses and the descriptor in `argument` are valid for what the request does.
    pub unsafe fn call(&mut self, request: u32, argument: &mut [u8]) -> Answer {
        match request {
            abi::AMDKFD_IOC_GET_VERSION => with(argument, |version| {
                *version = sim::saving::DRIVER_VERSION;
                Ok(0)
            }),
            abi::AMDKFD_IOC_DBG_TRAP => {
                let abi::Call { pid, op } = Structure::read(argument);
                // SAFETY: as above.
                unsafe { self.debug(pid as i32, op, &mut argument[size_of::<abi::Call>()..]) }
            }
            _ => Err(Errno::INVAL),
        }
    }

    /// # Safety
    ///
    /// As for [`call`](Self::call).
    unsafe fn debug(&mut self, pid: i32, operation: u32, bytes: &mut [u8]) -> Answer {
        if operation == abi::KFD_IOC_DBG_TRAP_DISABLE {
            return self.targets.remove(&pid).map(|_| 0).ok_or(Errno::SRCH);
        }
        check_tracer(pid)?;
        if operation == abi::KFD_IOC_DBG_TRAP_ENABLE {
            // SAFETY: the descriptor is open, and there is room for the runtime's state.
            return with(bytes, |it: &mut abi::Enable| unsafe {
                let pipe = BorrowedFd::borrow_raw(it.dbg_fd as i32).try_clone_to_owned();
                let device = self.bus.attach(pid, pipe.map_err(|_| Errno::BADF)?);
                let target = Target::new(device.map_err(|_| Errno::ALREADY)?, it.exception_mask);
                let runtime = self.targets.entry(pid).insert_entry(target).get().runtime();
                put(&[runtime], it.rinfo_ptr, &mut 1, &mut it.rinfo_size)
            });
        }
        let target = self.targets.get_mut(&pid).ok_or(Errno::SRCH)?;
        target.catch_up()?;
        match operation {
            abi::KFD_IOC_DBG_TRAP_SEND_RUNTIME_EVENT => with(bytes, |it| target.tell_runtime(it)),
            abi::KFD_IOC_DBG_TRAP_SET_EXCEPTIONS_ENABLED => with(bytes, |it| target.subscribe(it)),
            abi::KFD_IOC_DBG_TRAP_SET_WAVE_LAUNCH_OVERRIDE => {
                with(bytes, |it| target.override_traps(it))
            }
            abi::KFD_IOC_DBG_TRAP_SET_WAVE_LAUNCH_MODE => {
                with(bytes, |it| target.set_launch_mode(it))
            }
            abi::KFD_IOC_DBG_TRAP_SET_NODE_ADDRESS_WATCH => with(bytes, |it| target.watch(it)),
            abi::KFD_IOC_DBG_TRAP_CLEAR_NODE_ADDRESS_WATCH => with(bytes, |it| target.unwatch(it)),
            abi::KFD_IOC_DBG_TRAP_SET_FLAGS => with(bytes, |it| target.set_flags(it)),
            abi::KFD_IOC_DBG_TRAP_QUERY_DEBUG_EVENT => with(bytes, |it| target.next_exception(it)),
            abi::KFD_IOC_DBG_TRAP_SUSPEND_QUEUES => with(bytes, |it: &mut abi::SuspendQueues| {
                // SAFETY: the caller passes that many.
                let ids = unsafe { queue_ids(it.queue_array_ptr, it.num_queues) };
                target.suspend(ids, it.exception_mask)
            }),
            abi::KFD_IOC_DBG_TRAP_RESUME_QUEUES => with(bytes, |it: &mut abi::ResumeQueues| {
                // SAFETY: the caller passes that many.
                target.resume(unsafe { queue_ids(it.queue_array_ptr, it.num_queues) })
            }),
            abi::KFD_IOC_DBG_TRAP_QUERY_EXCEPTION_INFO => with(bytes, |it| {
                let runtime = target.exception_info(it)?;
                // SAFETY: the caller passes that much room.
                unsafe { put(&[runtime], it.info_ptr, &mut 1, &mut it.info_size) }
            }),
            abi::KFD_IOC_DBG_TRAP_GET_QUEUE_SNAPSHOT => {
                with(bytes, |it: &mut abi::QueueSnapshot| {
                    let queues = target.queue_entries(it.num_queues as usize, it.exception_mask);
                    // SAFETY: the caller passes that much room.
                    unsafe {
                        put(&queues, it.snapshot_buf_ptr, &mut it.num_queues, &mut it.entry_size)
                    }
                })
            }
            abi::KFD_IOC_DBG_TRAP_GET_DEVICE_SNAPSHOT => {
                with(bytes, |it: &mut abi::DeviceSnapshot| {
                    let gpus = target.device_entries();
                    // SAFETY: the caller passes that much room.
                    unsafe {
                        put(&gpus, it.snapshot_buf_ptr, &mut it.num_devices, &mut it.entry_size)
                    }
                })
            }
            _ => Err(Errno::INVAL),
        }
    }
}
