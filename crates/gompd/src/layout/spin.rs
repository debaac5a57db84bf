//! Finds the variables that decide how long a waiting thread spins. No accessor returns them, so
//! each variable gets a value of its own, and the number of turns then names the one that counted.

use super::Global;
use crate::Program;
use crate::machine::{Event, Machine};

/// The variables that were read. Each one's value follows from its position.
#[derive(Default)]
struct Variables(Vec<u64>);

impl Variables {
    const FIRST_VALUE: u64 = 2;

    fn value(&mut self, address: u64) -> u64 {
        if !self.0.contains(&address) {
            self.0.push(address);
        }
        self.0.iter().take_while(|&&other| other != address).count() as u64 + Self::FIRST_VALUE
    }

    fn with_value(&self, value: u64) -> Option<u64> {
        self.0.get(value.checked_sub(Self::FIRST_VALUE)? as usize).copied()
    }
}

pub(super) fn find(
    program: &dyn Program,
    num_procs: Option<u64>,
    critical_start: Option<u64>,
) -> Vec<(Global, u64)> {
    let Some(processors) = num_procs.and_then(|function| returned_variable(program, function))
    else {
        return Vec::new();
    };
    let mut found = vec![(Global::Processors, processors)];
    let wait = |count| spin(program, critical_start?, processors, count);
    if let (Some((free, mut others)), Some((throttled, _))) = (wait(1 << 20), wait(0)) {
        found.extend([(Global::SpinCount, free), (Global::ThrottledSpinCount, throttled)]);
        others.retain(|&address| address != free && address != throttled);
        if let [managed] = others[..] {
            found.push((Global::ManagedThreads, managed));
        }
    }
    found
}

/// With places set, as it seems here, `omp_get_num_procs` returns a variable.
fn returned_variable(program: &dyn Program, function: u64) -> Option<u64> {
    let mut variables = Variables::default();
    let mut loads = |address, _| Ok(variables.value(address));
    let mut machine = Machine::new(program, function, &[], &mut loads);
    let result = (machine.finish().ok()? == Event::Returned).then(|| machine.result())?;
    variables.with_value(result)
}

/// Waits for a held lock on `count` processors, up to the first system call. Returns the variable
/// that limited the spinning, and all that were read.
fn spin(
    program: &dyn Program,
    function: u64,
    processors: u64,
    count: u64,
) -> Option<(u64, Vec<u64>)> {
    let mut variables = Variables::default();
    let mut loads = |address, size| {
        Ok(match size {
            8 if address == processors => count,
            8 => variables.value(address),
            _ => 1,
        })
    };
    let mut machine = Machine::new(program, function, &[], &mut loads);
    let mut turns = 0;
    while let Ok(event @ (Event::Spun | Event::Called)) = machine.run() {
        turns += u64::from(event == Event::Spun);
    }
    Some((variables.with_value(turns)?, variables.0))
}
