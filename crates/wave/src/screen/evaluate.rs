//! Evaluates a formula in one lane or in all. `None` means that only the debugger can tell.

use std::cell::RefCell;

use gpu::{AddressSpace, Coordinate, Formula, Operand, Term, TermId};

use super::scalar;
use super::sight::Sight;
use crate::LANES;
use crate::lanes::each;
use crate::machine::Machine;
use crate::registers::{File, Slot};

const TERMS: usize = TermId::MAX as usize + 1;
type Numbers = [u64; TERMS];
type Row = [u64; LANES];

/// The values of terms. One that is the same in every lane has only its number.
pub(super) struct Values {
    numbers: Numbers,
    has_row: [bool; TERMS],
    rows: Vec<Row>,
}

thread_local! {
    static VALUES: RefCell<Values> = const {
        RefCell::new(Values { numbers: [0; TERMS], has_row: [false; TERMS], rows: Vec::new() })
    };
}

#[inline(always)]
fn number_of(operand: Operand, numbers: &Numbers) -> u64 {
    match operand {
        Operand::Constant(bits) => bits,
        Operand::Term(term) => numbers[usize::from(term)],
    }
}

impl Values {
    /// Lends this thread's.
    pub fn with<T>(work: impl FnOnce(&mut Self) -> T) -> T {
        VALUES.with_borrow_mut(work)
    }

    /// Whether the formula is surely zero in every active lane, or without `has_lanes` in the first.
    #[inline(always)]
    pub fn is_false<'m>(
        &mut self,
        formula: &Formula,
        has_lanes: bool,
        sight: &mut Sight<'m>,
        machine: &Machine<'m>,
        file: &File,
    ) -> bool {
        let active = file.pair(Slot::EXEC);
        let truth = if has_lanes && !active.is_power_of_two() {
            sight.simd.vectorise(
                #[inline(always)]
                move || Evaluation { sight, machine, file }.in_lanes(formula, active, self),
            )
        } else {
            let lane = active.trailing_zeros() as usize % LANES;
            Evaluation { sight, machine, file }.in_lane(formula, lane, &mut self.numbers)
        };
        truth == Some(0)
    }

    #[inline(always)]
    fn number(&self, operand: Operand) -> u64 {
        number_of(operand, &self.numbers)
    }

    /// The index of an operand's row, if it has one.
    #[inline(always)]
    fn row_of(&self, operand: Operand) -> Option<usize> {
        let Operand::Term(term) = operand else { return None };
        Some(term.into()).filter(|&term: &usize| self.has_row[term])
    }

    /// The index of a row with an operand's values, which for a mere number is `spare`.
    #[inline(always)]
    fn spread(&mut self, operand: Operand, spare: usize) -> usize {
        self.row_of(operand).unwrap_or_else(
            #[inline(always)]
            || {
                self.rows[spare] = [self.number(operand); LANES];
                spare
            },
        )
    }

    /// The lanes in which an operand is not `bits`.
    #[inline(always)]
    fn differing(&self, operand: Operand, bits: u64) -> u64 {
        let Some(row) = self.row_of(operand) else {
            return if self.number(operand) == bits { 0 } else { u64::MAX };
        };
        let mut mask = 0;
        for (lane, &value) in self.rows[row].iter().enumerate() {
            mask |= u64::from(value != bits) << lane;
        }
        mask
    }
}

struct Evaluation<'a, 'm> {
    sight: &'a mut Sight<'m>,
    machine: &'a Machine<'m>,
    file: &'a File,
}

impl Evaluation<'_, '_> {
    #[inline(always)]
    fn in_lane(&mut self, formula: &Formula, lane: usize, numbers: &mut Numbers) -> Option<u64> {
        let mut next = 0;
        while let Some(term) = formula.terms.get(next) {
            let number = match *term {
                Term::Enter { left, is_and, leave } => {
                    if (number_of(left, numbers) != 0) != is_and {
                        next = next.max(leave.into());
                    }
                    u64::from(!is_and)
                }
                Term::Leave { right, .. } => (number_of(right, numbers) != 0).into(),
                _ => self.number(term, lane, numbers)?,
            };
            numbers[next % TERMS] = number;
            next += 1;
        }
        Some(number_of(formula.truth, numbers))
    }

    /// A term's value in one lane, given those of the earlier ones.
    #[inline(always)]
    fn number(&mut self, term: &Term, lane: usize, numbers: &Numbers) -> Option<u64> {
        let of = |operand| number_of(operand, numbers);
        Some(match *term {
            Term::Scalar(number) => scalar(self.file, number).into(),
            Term::Vector(number, fixed) => {
                (*self.vector(number)?.get(fixed.map_or(lane, usize::from))?).into()
            }
            Term::Lane => lane as u64,
            Term::Coordinate(which, axis) => {
                self.sight.position.coordinate(which, axis.into(), lane)?.into()
            }
            Term::Load(space, at, size) => {
                self.sight.load(self.machine, lane, (space, of(at)), size)?
            }
            Term::Convert(how, a) => how.of(of(a)),
            Term::Combine(how, a, b) => how.of(of(a), of(b)),
            Term::Require(a, bits) => (of(a) == bits).then_some(bits)?,
            Term::Enter { .. } | Term::Leave { .. } => return None,
        })
    }

    /// The lanes of `live` in which the formula is true.
    #[inline(always)]
    fn in_lanes(&mut self, formula: &Formula, mut live: u64, values: &mut Values) -> Option<u64> {
        let terms = &formula.terms;
        if live == 0 {
            return Some(0);
        }
        // The row after a term's own is its spare.
        if values.rows.len() <= terms.len() {
            values.rows.resize(terms.len() + 1, [0; LANES]);
        }
        let mut next = 0;
        while let Some(term) = terms.get(next) {
            match *term {
                Term::Require(a, bits) => (live & values.differing(a, bits) == 0).then_some(())?,
                Term::Enter { left, is_and, leave } => {
                    let truth = values.differing(left, 0);
                    let entering = live & if is_and { truth } else { !truth };
                    if entering == 0 {
                        next = next.max(leave.into());
                        (values.numbers[next], values.has_row[next]) = ((!is_and).into(), false);
                    } else {
                        // Its number keeps the lanes that are live again afterwards.
                        values.numbers[next] = std::mem::replace(&mut live, entering);
                    }
                }
                Term::Leave { enter, right } => {
                    let Term::Enter { is_and, .. } = *terms.get(usize::from(enter))? else {
                        return None;
                    };
                    let truth = values.differing(right, 0);
                    let truth = if is_and { truth & live } else { truth | !live };
                    live = values.numbers[usize::from(enter)];
                    (values.numbers[next], values.has_row[next]) = (0, truth & live != 0);
                    for (lane, out) in values.rows[next].iter_mut().enumerate() {
                        *out = truth >> lane & 1;
                    }
                }
                _ if self.varies(term, values) => {
                    self.row(term, next, live, values)?;
                    values.has_row[next] = true;
                }
                _ => {
                    values.numbers[next] = self.number(term, 0, &values.numbers)?;
                    values.has_row[next] = false;
                }
            }
            next += 1;
        }
        Some(live & values.differing(formula.truth, 0))
    }

    /// Whether a term may differ from lane to lane.
    #[inline(always)]
    fn varies(&self, term: &Term, values: &Values) -> bool {
        let has_row = |operand| values.row_of(operand).is_some();
        match *term {
            Term::Vector(_, None) | Term::Lane | Term::Coordinate(Coordinate::WorkItem, _) => true,
            Term::Load(space, at, _) => {
                has_row(at) || self.private_address(space, values.number(at)).is_some()
            }
            Term::Convert(_, a) => has_row(a),
            Term::Combine(_, a, b) => has_row(a) || has_row(b),
            _ => false,
        }
    }

    /// Works out the row at `index`, in the `live` lanes at least.
    #[inline(always)]
    fn row(&mut self, term: &Term, index: usize, live: u64, values: &mut Values) -> Option<()> {
        match *term {
            Term::Vector(number, _) => {
                for (out, &word) in values.rows[index].iter_mut().zip(self.vector(number)?) {
                    *out = word.into();
                }
            }
            Term::Lane => {
                for (lane, out) in values.rows[index].iter_mut().enumerate() {
                    *out = lane as u64;
                }
            }
            Term::Coordinate(_, axis) => {
                let mut items = self.sight.position.work_items();
                for out in &mut values.rows[index][..=live.ilog2() as usize] {
                    *out = (*items.next()?.get(usize::from(axis))?).into();
                }
            }
            Term::Convert(how, a) => {
                let a = values.row_of(a)?;
                let [a, out] = values.rows.get_disjoint_mut([a, index]).ok()?;
                how.apply(a, out);
            }
            Term::Combine(how, a, b) => {
                // One of them has a row of its own.
                let (a, b) = (values.spread(a, index + 1), values.spread(b, index + 1));
                let [a, b, out] = values.rows.get_disjoint_mut([a, b, index]).ok()?;
                how.apply(a, b, out);
            }
            Term::Load(space, at, size @ (4 | 8))
                if values.row_of(at).is_none()
                    && let Some(address) = self.private_address(space, values.number(at))
                    && address.is_multiple_of(4) =>
            {
                let row = &mut values.rows[index];
                row.fill(0);
                for offset in (0..u64::from(size)).step_by(4) {
                    let words =
                        self.sight.private_words(self.machine, address.checked_add(offset)?)?;
                    for (out, word) in row.iter_mut().zip(words.as_chunks().0) {
                        *out |= u64::from(u32::from_le_bytes(*word)) << (8 * offset);
                    }
                }
            }
            Term::Load(space, at, size) => {
                let at = values.spread(at, index + 1);
                let [addresses, out] = values.rows.get_disjoint_mut([at, index]).ok()?;
                for lane in each(live) {
                    out[lane] =
                        self.sight.load(self.machine, lane, (space, addresses[lane]), size)?;
                }
            }
            _ => return None,
        }
        Some(())
    }

    #[inline(always)]
    fn private_address(&self, space: AddressSpace, address: u64) -> Option<u64> {
        let (space, address) = match space {
            AddressSpace::GENERIC => self.machine.apertures.split(address),
            _ => (space, address),
        };
        (space == AddressSpace::PRIVATE_LANE).then_some(address)
    }

    #[inline(always)]
    fn vector(&self, number: u8) -> Option<&[u32; LANES]> {
        self.file.words().get(Slot::vgpr(number).index()..)?.first_chunk()
    }
}
