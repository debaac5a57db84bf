//! Copies, at once or when some signals have reached zero.

use std::sync::atomic::Ordering::SeqCst;

use hsa_wire::layout::Signal;
use hsa_wire::{Request, Status};

use crate::abi::{Out, Result, array, call, require};
use crate::agent::Agent;
use crate::runtime::{Runtime, now};
use crate::{background, memory, signal};

/// An `hsa_pitched_ptr_t`.
#[repr(C)]
#[derive(Clone, Copy)]
struct Pitched {
    base: u64,
    row: u64,
    slice: u64,
}

impl Pitched {
    fn flat(base: u64) -> Self {
        Self { base, row: 0, slice: 0 }
    }

    fn at(self, [x, y, z]: [u32; 3]) -> Self {
        let offsets =
            [x.into(), self.row.wrapping_mul(y.into()), self.slice.wrapping_mul(z.into())];
        Self { base: offsets.into_iter().fold(self.base, u64::wrapping_add), ..self }
    }
}

/// An asynchronous copy of a box of bytes.
pub struct Transfer {
    /// The agents at its ends. Copies along one route are done in order, as by one engine.
    pub route: [u64; 2],
    to: Pitched,
    from: Pitched,
    width: u64,
    rows_and_slices: [u32; 2],
    after: Vec<&'static Signal>,
    completion: &'static Signal,
}

impl Transfer {
    pub fn is_ready(&self) -> bool {
        self.after.iter().all(|signal| signal.value.load(SeqCst) == 0)
    }

    /// A copy that fails after its call returned is a fault, as on hardware. `ask` has said why.
    pub fn run(&self, runtime: &Runtime) {
        let (start, [rows, slices]) = (now(), self.rows_and_slices);
        for place in (0..slices).flat_map(|z| (0..rows).map(move |y| [0, y, z])) {
            let (to, from) = (self.to.at(place).base, self.from.at(place).base);
            if runtime.ask(Request::Copy { to, from, size: self.width }).is_err() {
                std::process::abort();
            }
        }
        self.completion.complete([start, now()]);
        signal::announce();
    }
}

/// # Safety
///
/// `after` points at `count` handles.
unsafe fn signals(
    runtime: &Runtime,
    after: *const u64,
    count: u32,
) -> Result<Vec<&'static Signal>> {
    // SAFETY: the caller vouches for the handles.
    unsafe { array(after, count) }?.iter().map(|&handle| signal::find(runtime, handle)).collect()
}

#[unsafe(no_mangle)]
extern "C" fn hsa_memory_copy(to: u64, from: u64, size: u64) -> Status {
    call(|runtime| runtime.ask(Request::Copy { to, from, size }).map(drop))
}

#[unsafe(no_mangle)]
extern "C" fn hsa_amd_memory_fill(address: u64, value: u32, count: u64) -> Status {
    const PIECE: u64 = 1 << 16;
    call(|runtime| {
        require(address != 0 && address.is_multiple_of(4))?;
        if !memory::is_known(runtime, address) {
            return Err(Status::INVALID_ALLOCATION);
        }
        let words = vec![value; count.min(PIECE) as usize];
        (0..count).step_by(PIECE as usize).try_for_each(|done| {
            let (to, size) = (address.wrapping_add(4 * done), 4 * (count - done).min(PIECE));
            runtime.ask(Request::Copy { to, from: words.as_ptr() as u64, size }).map(drop)
        })
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn hsa_amd_memory_async_copy(
    to: u64,
    to_agent: u64,
    from: u64,
    from_agent: u64,
    width: u64,
    count: u32,
    after: *const u64,
    completion: u64,
) -> Status {
    call(|runtime| {
        let route =
            [Agent::from_handle(runtime, from_agent)?, Agent::from_handle(runtime, to_agent)?]
                .map(Agent::handle);
        require(to != 0 && from != 0 && completion != 0)?;
        // SAFETY: the caller passes so many signals.
        let (after, completion) =
            (unsafe { signals(runtime, after, count) }?, signal::find(runtime, completion)?);
        let (to, from) = (Pitched::flat(to), Pitched::flat(from));
        background::copy(
            runtime,
            Transfer { route, to, from, width, rows_and_slices: [1, 1], after, completion },
        )
    })
}

/// The last two arguments choose an engine, which makes no difference.
#[unsafe(no_mangle)]
unsafe extern "C" fn hsa_amd_memory_async_copy_on_engine(
    to: u64,
    to_agent: u64,
    from: u64,
    from_agent: u64,
    size: u64,
    count: u32,
    after: *const u64,
    completion: u64,
    _engine: u32,
    _force: bool,
) -> Status {
    // SAFETY: the arguments mean the same.
    unsafe {
        hsa_amd_memory_async_copy(to, to_agent, from, from_agent, size, count, after, completion)
    }
}

#[unsafe(no_mangle)]
extern "C" fn hsa_amd_memory_copy_engine_status(
    to: u64,
    from: u64,
    free_engines: Out<u32>,
) -> Status {
    call(|runtime| {
        Agent::from_handle(runtime, to).and(Agent::from_handle(runtime, from))?;
        free_engines.set(0b11)
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn hsa_amd_memory_async_copy_rect(
    to: Option<&Pitched>,
    to_corner: Option<&[u32; 3]>,
    from: Option<&Pitched>,
    from_corner: Option<&[u32; 3]>,
    size: Option<&[u32; 3]>,
    agent: u64,
    direction: u32,
    count: u32,
    after: *const u64,
    completion: u64,
) -> Status {
    call(|runtime| {
        let [to, from] = [to.zip(to_corner), from.zip(from_corner)]
            .map(|it| it.map(|(all, corner)| all.at(*corner)));
        let ((to, from), &[width, rows, slices]) =
            to.zip(from).zip(size).ok_or(Status::INVALID_ARGUMENT)?;
        // Bit 1 of the direction says that the source is the GPU, and bit 0 that the target is.
        let gpu = Agent::from_handle(runtime, agent)?;
        let route = [2, 1].map(|bit| if direction & bit != 0 { gpu } else { Agent::Cpu }.handle());
        // SAFETY: the caller passes so many signals.
        let (after, completion) =
            (unsafe { signals(runtime, after, count) }?, signal::find(runtime, completion)?);
        background::copy(
            runtime,
            Transfer {
                route,
                to,
                from,
                width: width.into(),
                rows_and_slices: [rows, slices],
                after,
                completion,
            },
        )
    })
}
