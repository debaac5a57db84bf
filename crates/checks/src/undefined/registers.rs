//! Which bits of a wave's registers are undefined.

use isa::{Operand, Type};
use rustc_hash::FxHashMap;
use wave::{LANES, RegisterSet, Values};

use super::Mark;

/// The undefined bits of a value of one or two words, and where they come from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Doubt {
    pub bits: u64,
    pub mark: Mark,
}

impl Doubt {
    /// With other bits.
    pub fn with(self, bits: u64) -> Self {
        Self { bits, ..self }
    }

    /// As the result of arithmetic.
    pub fn computed(self) -> Self {
        Self { mark: self.mark.computed(), ..self }
    }

    /// The bits of both. Only one source can be named.
    pub fn or(self, other: Self) -> Self {
        let is_other = self.bits == 0 || other.bits != 0 && other.mark.is_computed();
        Self { bits: self.bits | other.bits, mark: if is_other { other.mark } else { self.mark } }
    }
}

/// The registers that have undefined bits. A scalar register uses only its first lane.
#[derive(Default)]
pub struct Doubts {
    set: RegisterSet,
    /// By number, with the mask of the lanes in doubt. A row is kept for when it is needed again.
    rows: FxHashMap<usize, (u64, Box<[Doubt; LANES]>)>,
    count: usize,
}

fn column(number: usize, lane: usize) -> usize {
    if number < RegisterSet::FIRST_VECTOR { 0 } else { lane % LANES }
}

impl Doubts {
    #[inline]
    pub fn followed(&self) -> Option<&RegisterSet> {
        (self.count > 0).then_some(&self.set)
    }

    /// Whether any of these registers has undefined bits in some lane.
    #[inline]
    pub fn any(&self, mut numbers: std::ops::Range<usize>) -> bool {
        numbers.any(|number| number < RegisterSet::COUNT && self.set.has(number))
    }

    pub fn word(&self, number: usize, lane: usize) -> Doubt {
        let row = self.any(number..number + 1).then(|| self.rows.get(&number)).flatten();
        row.map(|(_, row)| row[column(number, lane)]).unwrap_or_default()
    }

    pub fn set_word(&mut self, number: usize, lane: usize, doubt: Doubt) {
        let doubt = doubt.with(doubt.bits & 0xffff_ffff);
        if doubt.bits == 0 && !self.set.has(number) {
            return;
        }
        let blank = || (0, Box::new([Doubt::default(); LANES]));
        let (lanes, row) = self.rows.entry(number).or_insert_with(blank);
        let (column, before) = (column(number, lane), *lanes);
        row[column] = doubt;
        *lanes = *lanes & !(1 << column) | u64::from(doubt.bits != 0) << column;
        self.count = self.count + usize::from(*lanes != 0) - usize::from(before != 0);
        self.set.set(number, *lanes != 0);
    }

    /// The first two words of an operand.
    pub fn get(&self, operand: Operand, lane: usize) -> Doubt {
        let words = RegisterSet::numbers(operand).zip([0, 32]);
        words.fold(Doubt::default(), |all, (number, shift)| {
            let word = self.word(number, lane);
            all.or(word.with(word.bits << shift))
        })
    }

    /// Any further words of the operand become defined.
    pub fn set(&mut self, operand: Operand, lane: usize, mut doubt: Doubt) {
        for number in RegisterSet::numbers(operand) {
            self.set_word(number, lane, doubt);
            doubt.bits >>= 32;
        }
    }

    /// Makes an operand defined in some lanes, or wholly if it is scalar.
    pub fn define(&mut self, operand: Operand, lanes: u64) {
        if self.any(RegisterSet::numbers(operand)) {
            let lanes = if matches!(operand, Operand::Scalar(..)) { 1 } else { lanes };
            wave::each_lane(lanes).for_each(|lane| self.set(operand, lane, Doubt::default()));
        }
    }

    /// Makes all that came from one read defined.
    pub fn forgive(&mut self, mark: Mark) {
        let rows = self.rows.iter().map(|(&number, (lanes, _))| (number, *lanes));
        for (number, lanes) in rows.collect::<Vec<_>>() {
            for lane in wave::each_lane(lanes) {
                if self.word(number, lane).mark.computed() == mark.computed() {
                    self.set_word(number, lane, Doubt::default());
                }
            }
        }
    }
}

/// The value of an operand's first two words.
pub fn value(values: Values, operand: Operand, ty: Type, lane: usize) -> u64 {
    operand.constant(ty).unwrap_or_else(|| {
        let words = RegisterSet::numbers(operand).zip([0, 32]);
        words.map(|(number, shift)| u64::from(values.word(number, lane)) << shift).sum()
    })
}
