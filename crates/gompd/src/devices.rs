//! Where libgomp keeps each device's table of mappings, learnt from `omp_target_is_present`.

use ompd_abi::Rc;

use crate::Program;
use crate::machine::{Event, Machine};

/// Where the made-up array of devices is.
const ARRAY: u64 = 0x7300_0000_0000_0000;
/// Among a device's capabilities, which come before its lock. Its state comes after.
const RUNS_OPENMP: u64 = 4;
const INITIALISED: u64 = 1;

/// libgomp's array of devices.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Devices {
    /// The address of the `int` that counts them.
    pub count: u64,
    /// The address of the pointer to the first.
    pub first: u64,
    /// The size of one.
    pub size: u64,
    /// The offset of a device's lock.
    pub lock: u64,
    /// The offset of the root of its tree of mappings.
    pub tree: u64,
}

/// The first load of each kind that one call makes.
#[derive(Default)]
struct Loads {
    count: Option<u64>,
    first: Option<u64>,
    lock: Option<u64>,
    tree: Option<u64>,
}

impl Devices {
    /// Interprets the `omp_target_is_present` at `function`.
    pub fn find(program: &dyn Program, function: u64) -> Option<Self> {
        let [zero, one] = [0, 1].map(|device| Loads::of(program, function, device));
        Some(Self {
            count: zero.count?,
            first: zero.first?,
            size: one.lock?.checked_sub(zero.lock?)?,
            lock: zero.lock?,
            tree: zero.tree?,
        })
    }
}

impl Loads {
    fn of(program: &dyn Program, function: u64, device: u64) -> Self {
        let mut seen = Self::default();
        let mut load = |address: u64, size| {
            let (slot, value, answer) = match (address.checked_sub(ARRAY), size) {
                (None, 4) => (&mut seen.count, address, 2),
                (None, _) => (&mut seen.first, address, ARRAY),
                (Some(offset), 4) if seen.lock.is_none() => (&mut seen.lock, offset, 0),
                (offset @ Some(_), 4) if offset < seen.lock => return Ok(RUNS_OPENMP),
                (Some(_), 4) => return Ok(INITIALISED),
                (Some(offset), _) => {
                    seen.tree = Some(offset);
                    return Err(Rc::OK);
                }
            };
            slot.get_or_insert(value);
            Ok(answer)
        };
        let mut machine = Machine::new(program, function, &[1, device], &mut load);
        // The calls that leave the library are to `pthread_once`.
        while machine.finish() == Ok(Event::Imported) && machine.skip_call().is_ok() {}
        seen
    }
}
