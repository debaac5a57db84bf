//! The counter of an OpenMP loop in clang's unoptimised code, on the host and on the GPU.
//!
//! Where the bounds are not constant, clang makes two copies of the counter. One only tests whether
//! the loop runs at all, and keeps the first value for ever. That is the one that DWARF describes.
//! The other has the stack slot after the function's last variable.

use crate::expression::Evaluation;
use crate::variable::size_of_scalar;
use crate::{Die, Error, Location, Result, dw};

fn is_clangs(variable: &Die) -> bool {
    variable.name().is_some_and(|name| name.starts_with('.'))
}

/// The variables of the function, if `counter` is the copy that stands still: it comes between
/// the loop's bounds and the runtime's.
fn company(counter: &Die) -> Option<Vec<Die>> {
    (counter.flag(dw::DW_AT_artificial) && counter.tag() == dw::DW_TAG_variable).then_some(())?;
    let mut all = counter.parent().filter(|_| !is_clangs(counter))?.children();
    all.retain(|it| it.tag() == dw::DW_TAG_variable);
    let (before, after) = all.split_at(all.iter().position(|it| it == counter)?);
    let previous = before.iter().rfind(|it| is_clangs(it))?.name()?;
    let next = after.iter().find(|it| is_clangs(it))?.name()?;
    let is_between = matches!(previous, ".capture_expr." | ".omp.iv")
        && matches!(next, ".omp.lb" | ".omp.comb.lb" | ".omp.iv");
    is_between.then_some(all)
}

impl Evaluation<'_> {
    /// Where `variable` really is, given where DWARF says that it is.
    pub(crate) fn loop_counter(self, variable: &Die, described: Location) -> Result<Location> {
        let Some(all) = described.address().and_then(|_| company(variable)) else {
            return Ok(described);
        };
        self.moving_copy(variable, &described, &all).ok_or_else(|| {
            Error::dwarf(
                "clang describes a copy of this loop counter that never changes. \
                 \"print '.omp.iv'\" gives the number of the iteration",
            )
        })
    }

    /// The slot is believed only if it holds the first value moved by one for each iteration.
    fn moving_copy(self, counter: &Die, first: &Location, all: &[Die]) -> Option<Location> {
        let view = self.context.view;
        let size = size_of_scalar(counter).filter(|size| (1..=8).contains(size))?;
        let last = all.last().filter(|last| company(last).is_none())?;
        let (space, start) = self.variable(last).ok()?.address()?;
        let address = match counter.module().gpu_name() {
            Some(_) => start.checked_add(size_of_scalar(last)?)?.checked_next_multiple_of(size)?,
            None => start.checked_sub(size)? / size * size,
        };
        let slot = Location::memory(space, address);
        let iteration = all.iter().find(|it| it.name() == Some(".omp.iv"))?;
        let iteration = self.integer_variable(iteration).ok()? as u64;
        let [now, first] = [&slot, first].map(|it| it.read_number(view, size as usize).ok());
        let moved = (now? as u64).wrapping_sub(first? as u64);
        let is_same = |steps: u64| (steps ^ moved) << (64 - 8 * size) == 0;
        (is_same(iteration) || is_same(iteration.wrapping_neg())).then_some(slot)
    }
}
