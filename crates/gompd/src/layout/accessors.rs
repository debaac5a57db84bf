//! Learns offsets by interpreting libgomp's accessors over a made-up heap, and noting what they read.
//!
//! Byte patterns would not do: builds differ in inlining, scheduling and the use of `cmov`.

use std::collections::BTreeMap;

use ompd_abi::Rc;

use super::Field::*;
use super::{Field, Global, Place, spin};
use crate::machine::{Machine, SCRATCH, THREAD_POINTER};
use crate::symbols::Symbols;
use crate::{Program, Refusal};

/// What every pointer in the made-up thread points at.
const OBJECT: u64 = 0x7300_0000_0000_0000;
const REACH: u64 = 1 << 31;

pub(super) const THREAD_NUMBER: [Field; 2] = [TeamState, Member];

/// An accessor, the member of the thread that it reads first, and those that it then reads in the
/// team or task found there. The last of them is a variable of its own in older versions.
type Accessor = (&'static str, &'static [Field], &'static [&'static [Field]], Option<Global>);

const ACCESSORS: &[Accessor] = &[
    ("omp_get_level", &[TeamState, Level], &[], None),
    ("omp_get_active_level", &[TeamState, ActiveLevel], &[], None),
    ("omp_get_num_threads", &[TeamState, Team], &[&[TeamSize]], None),
    ("omp_get_ancestor_thread_num", &[TeamState, Level], &[&[OuterState, Member]], None),
    ("omp_get_num_teams", &[LastTeamNumber], &[], Some(Global::TeamCount)),
    ("omp_get_team_num", &[TeamNumber], &[], Some(Global::TeamNumber)),
    ("omp_in_final", &[CurrentTask], &[&[Final]], None),
    ("omp_in_explicit_task", &[CurrentTask], &[&[Kind]], None),
    ("omp_get_max_threads", &[CurrentTask], &[&[Icvs, ThreadCount]], None),
    ("omp_get_schedule", &[CurrentTask], &[&[Icvs, Schedule], &[Icvs, Chunk]], None),
    ("omp_get_default_device", &[CurrentTask], &[&[Icvs, DefaultDevice]], None),
    ("omp_get_thread_limit", &[CurrentTask], &[&[Icvs, ThreadLimit]], None),
    ("omp_get_dynamic", &[CurrentTask], &[&[Icvs, Dynamic]], None),
    ("omp_get_proc_bind", &[CurrentTask], &[&[Icvs, Bind]], None),
    (
        "omp_get_max_active_levels",
        &[CurrentTask],
        &[&[Icvs, MaxActiveLevels]],
        Some(Global::MaxActiveLevels),
    ),
];

/// Functions whose first load is a variable.
const FIRST_LOADS: &[(&str, Global)] = &[
    ("omp_get_cancellation", Global::Cancellation),
    ("omp_get_max_task_priority", Global::MaxTaskPriority),
    ("omp_get_affinity_format", Global::AffinityFormat),
    ("omp_get_max_teams", Global::MaxTeams),
    ("omp_get_teams_thread_limit", Global::TeamsThreadLimit),
    ("GOMP_critical_start", Global::CriticalLock),
    ("GOMP_atomic_start", Global::AtomicLock),
];

/// The offsets along `path` add up to `offset` more than those along `relative_to`.
pub(super) struct Claim {
    pub path: &'static [Field],
    pub relative_to: &'static [Field],
    pub offset: u64,
}

#[derive(Default)]
pub(super) struct Observations {
    /// From the thread pointer to the thread's number.
    pub thread_number: Option<u64>,
    /// The address of the `nthreads-var` of a thread that has no task.
    pub global_thread_count: Option<u64>,
    pub claims: Vec<Claim>,
    pub globals: BTreeMap<Global, Place>,
}

/// The offsets that one call read.
#[derive(Default)]
struct Trace {
    thread: Vec<u64>,
    object: Vec<u64>,
    module: Vec<u64>,
}

impl Observations {
    /// An accessor that is missing, or that cannot be interpreted, tells nothing.
    pub fn make(program: &dyn Program, symbols: &Symbols) -> Result<Self, Refusal> {
        let function = |name| symbols.in_libgomp(program, name);
        let trace = |name, pointer| trace(program, function(name)?, pointer);
        let mut seen = Self::default();
        let Some(anchor) =
            trace("omp_get_thread_num", 0).and_then(|read| read.thread.first().copied())
        else {
            return Ok(seen);
        };
        // Thread-local data lies below the thread pointer.
        if anchor as i64 >= 0 {
            return Err(Refusal {
                code: Rc::UNAVAILABLE,
                reason: "its libgomp is still being loaded",
            });
        }
        seen.thread_number = Some(anchor);

        for &(name, in_thread, in_object, older) in ACCESSORS {
            let Some(mut read) = trace(name, OBJECT) else { continue };
            if let Some(first) = read.thread.first() {
                let offset = first.wrapping_sub(anchor);
                seen.claims.push(Claim { path: in_thread, relative_to: &THREAD_NUMBER, offset });
                read.object.sort_unstable();
                read.object.dedup();
                for (&path, offset) in in_object.iter().zip(read.object) {
                    seen.claims.push(Claim { path, relative_to: &[], offset });
                }
            } else if let (Some(global), Some(&address)) = (older, read.module.first()) {
                seen.globals.insert(global, global.placed(address));
            }
        }
        seen.global_thread_count =
            trace("omp_get_max_threads", 0).and_then(|mut read| read.module.pop());

        let first_loads = FIRST_LOADS
            .iter()
            .filter_map(|&(name, global)| Some((global, first_load(program, function(name)?)?)));
        let spinning =
            spin::find(program, function("omp_get_num_procs"), function("GOMP_critical_start"));
        for (global, address) in first_loads.chain(spinning) {
            seen.globals.insert(global, global.placed(address));
        }
        Ok(seen)
    }
}

/// Calls `function` in a thread whose pointers are all `pointer`, and whose numbers are all one.
fn trace(program: &dyn Program, function: u64, pointer: u64) -> Option<Trace> {
    let mut trace = Trace::default();
    let mut loads = |address: u64, size| {
        let (list, base, pointer) = if address.abs_diff(THREAD_POINTER) < REACH {
            (&mut trace.thread, THREAD_POINTER, pointer)
        } else if address.abs_diff(OBJECT) < REACH {
            (&mut trace.object, OBJECT, 1)
        } else {
            trace.module.push(address);
            return program.number(address, 0, size);
        };
        list.push(address.wrapping_sub(base));
        Ok(if size == 8 { pointer } else { 1 })
    };
    // As an `int`, the first is level zero.
    Machine::new(program, function, &[SCRATCH, SCRATCH + 8], &mut loads).finish().ok()?;
    Some(trace)
}

fn first_load(program: &dyn Program, function: u64) -> Option<u64> {
    let mut first = None;
    let mut loads = |address, _| {
        first = Some(address);
        Err(Rc::OK)
    };
    // The load ends the run.
    let _ = Machine::new(program, function, &[], &mut loads).finish();
    first
}
