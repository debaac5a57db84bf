//! A value as a function computes it, from its arguments and from what cannot be followed.

use std::rc::Rc;

/// A larger term is given up for an unknown one.
const MAX_WEIGHT: u32 = 48;

/// `base` plus `offset`. Equal terms have equal values.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Term {
    pub base: Option<Rc<Base>>,
    pub offset: u64,
}

#[derive(Debug, PartialEq, Eq, Hash)]
pub(super) enum Base {
    /// What a register held when the function was entered.
    Argument(usize),
    /// What the instruction at this address, or the meeting of paths there, left in a place.
    Unknown(u64, Place),
    /// So many bytes of memory that the function has not written.
    Load(Term, usize),
    Sum(Term, Term),
    Product(Term, u64),
    /// So many low bytes, with their sign or without.
    Extended(Term, usize, bool),
}

/// Where a function keeps a value.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Place {
    Register(usize),
    /// The part of its frame at this address.
    Slot(Term),
}

impl From<Base> for Term {
    fn from(base: Base) -> Self {
        Self { base: Some(Rc::new(base)), offset: 0 }
    }
}

pub(super) fn extend(value: u64, bytes: usize, is_signed: bool) -> u64 {
    let unused = 64 - 8 * bytes.clamp(1, 8);
    if is_signed { ((value << unused) as i64 >> unused) as u64 } else { value << unused >> unused }
}

impl Term {
    pub fn constant(offset: u64) -> Self {
        Self { base: None, offset }
    }

    pub fn moved(&self, distance: u64) -> Self {
        Self { base: self.base.clone(), offset: self.offset.wrapping_add(distance) }
    }

    fn bare(&self) -> Self {
        Self { base: self.base.clone(), offset: 0 }
    }

    pub fn plus(&self, other: &Self) -> Self {
        match (&self.base, &other.base) {
            (_, None) => self.moved(other.offset),
            (None, _) => other.moved(self.offset),
            _ => Self::from(Base::Sum(self.bare(), other.bare()))
                .moved(self.offset.wrapping_add(other.offset)),
        }
    }

    pub fn times(&self, factor: u64) -> Self {
        let scaled = match (&self.base, factor) {
            (None, _) | (_, 1) => self.bare(),
            _ => Base::Product(self.bare(), factor).into(),
        };
        scaled.moved(self.offset.wrapping_mul(factor))
    }

    pub fn extended(&self, bytes: usize, is_signed: bool) -> Self {
        match (self.base.as_deref(), self.offset, is_signed) {
            _ if bytes >= 8 => self.clone(),
            (None, value, _) => Self::constant(extend(value, bytes, is_signed)),
            (Some(Base::Load(_, size) | Base::Extended(_, size, false)), 0, false)
                if *size <= bytes =>
            {
                self.clone()
            }
            (Some(Base::Extended(inner, size, _)), 0, false) if *size >= bytes => {
                inner.extended(bytes, false)
            }
            _ => Base::Extended(self.clone(), bytes, is_signed).into(),
        }
    }

    fn parts(&self) -> Vec<&Self> {
        match self.base.as_deref() {
            Some(Base::Sum(left, right)) => vec![left, right],
            Some(Base::Load(inner, _) | Base::Product(inner, _) | Base::Extended(inner, ..)) => {
                vec![inner]
            }
            Some(Base::Unknown(_, Place::Slot(address))) => vec![address],
            _ => Vec::new(),
        }
    }

    fn weight(&self) -> u32 {
        1 + self.parts().into_iter().map(Self::weight).sum::<u32>()
    }

    pub fn is_too_large(&self) -> bool {
        self.weight() > MAX_WEIGHT
    }

    /// Whether it has the same value in every round of a loop, as far as memory stays the same.
    pub fn is_steady(&self) -> bool {
        !matches!(self.base.as_deref(), Some(Base::Unknown(..)))
            && self.parts().into_iter().all(Self::is_steady)
    }

    /// Builds it anew. `known` may replace any base, and `load` stands for reading memory.
    pub fn rebuild(
        &self,
        known: &impl Fn(&Base) -> Option<Self>,
        load: &impl Fn(Self, usize) -> Option<Self>,
    ) -> Option<Self> {
        let Some(base) = self.base.as_deref() else { return Some(self.clone()) };
        let part = |inner: &Self| inner.rebuild(known, load);
        let rebuilt = match (known(base), base) {
            (Some(value), _) => value,
            (None, Base::Argument(_) | Base::Unknown(..)) => self.bare(),
            (None, Base::Load(address, size)) => load(part(address)?, *size)?,
            (None, Base::Sum(left, right)) => part(left)?.plus(&part(right)?),
            (None, Base::Product(inner, factor)) => part(inner)?.times(*factor),
            (None, Base::Extended(inner, size, signed)) => part(inner)?.extended(*size, *signed),
        };
        Some(rebuilt.moved(self.offset))
    }
}
