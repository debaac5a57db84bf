//! Compiles conversions and arithmetic. The evaluator is asked for the type of each result.

use gpu::{Conversion, Domain, Operand, Operation, Term};

use super::Compiler;
use crate::syntax::{Binary, Unary};
use crate::types::{FloatFormat, Kind};
use crate::{Type, Value};

/// An integer, pointer or reference, extended as its type says, or a float as a `double`.
pub(super) struct Number {
    pub ty: Type,
    pub term: Operand,
}

/// `None` for a type that does not fit in a term.
pub(super) fn domain_of(ty: &Type) -> Option<Domain> {
    match (ty.float_format(), ty.size()) {
        (Some(FloatFormat::Single), 4) | (Some(FloatFormat::Double), 8) => Some(Domain::Float),
        (None, 1 | 2 | 4 | 8) if ty.is_signed() => Some(Domain::Signed),
        (None, 1 | 2 | 4 | 8) if ty.is_integral() || ty.is_indirect() => Some(Domain::Unsigned),
        _ => None,
    }
}

impl Number {
    pub(super) fn domain(&self) -> Domain {
        domain_of(&self.ty).unwrap_or(Domain::Unsigned)
    }

    /// A value of its type with which no operator fails.
    fn sample(&self) -> Value {
        Value::from_integer(self.ty.clone(), 1)
    }
}

impl Compiler<'_> {
    /// Cuts or rounds a result to what `ty` can hold.
    pub(super) fn fit(&mut self, term: Operand, ty: &Type) -> Option<Number> {
        let (domain, bits) = (domain_of(ty)?, ty.size() as u8 * 8);
        let term = match domain {
            _ if bits == 64 => term,
            Domain::Signed => self.push(Term::Convert(Conversion::Signed(bits), term))?,
            Domain::Unsigned => self.push(Term::Convert(Conversion::Unsigned(bits), term))?,
            Domain::Float => self.push(Term::Convert(Conversion::ToSingle, term))?,
        };
        Some(Number { ty: ty.clone(), term })
    }

    pub(super) fn convert(&mut self, number: &Number, to: &Type) -> Option<Number> {
        let (from, domain) = (number.domain(), domain_of(to).filter(|_| !to.is_indirect())?);
        let term = match (from, domain) {
            _ if matches!(to.kind(), Kind::Bool) => {
                self.with_constant(Operation::NotEqual(from), number.term, 0)?
            }
            _ if from == domain && number.ty.size() <= to.size() => number.term,
            (Domain::Float, Domain::Signed | Domain::Unsigned) => return None,
            (Domain::Signed | Domain::Unsigned, Domain::Float) => {
                let (is_signed, is_single) = (from == Domain::Signed, to.size() == 4);
                self.push(Term::Convert(Conversion::ToFloat { is_signed, is_single }, number.term))?
            }
            _ => return self.fit(number.term, to),
        };
        Some(Number { ty: to.clone(), term })
    }

    pub(super) fn unary(&mut self, operator: Unary, number: Number) -> Option<Number> {
        let term = match (operator, number.domain()) {
            (Unary::Plus, _) => number.term,
            (Unary::Negate, Domain::Float) => {
                self.with_constant(Operation::Xor, number.term, 1 << 63)?
            }
            (Unary::Negate, domain) => {
                self.with_constant(Operation::Multiply(domain), number.term, u64::MAX)?
            }
            (Unary::Complement, _) => self.with_constant(Operation::Xor, number.term, u64::MAX)?,
            _ => return None,
        };
        self.fit(term, self.evaluator.signed(operator, number.sample()).ok()?.ty())
    }

    pub(super) fn binary(&mut self, operator: Binary, a: Number, b: Number) -> Option<Number> {
        let type_of = |operator| {
            Some(self.evaluator.binary(operator, a.sample(), b.sample()).ok()?.ty().clone())
        };
        let result = type_of(operator)?;
        let (domain, x, y) = match (a.ty.target(), b.ty.is_pointer()) {
            (Some(_), _) | (_, true) if operator.is_comparison() => {
                (Domain::Unsigned, a.term, b.term)
            }
            (Some(target), false) => {
                let scale = Operation::Multiply(Domain::Unsigned);
                (Domain::Unsigned, a.term, self.with_constant(scale, b.term, target.size())?)
            }
            (_, true) => return None,
            _ if matches!(operator, Binary::ShiftLeft | Binary::ShiftRight) => {
                self.require(Operation::Less(Domain::Unsigned), b.term, result.size() * 8)?;
                (domain_of(&result)?, self.convert(&a, &result)?.term, b.term)
            }
            _ => {
                let common = type_of(Binary::Add)?;
                let (a, b) = (self.convert(&a, &common)?, self.convert(&b, &common)?);
                (a.domain(), a.term, b.term)
            }
        };
        if matches!(operator, Binary::Divide | Binary::Remainder) && domain != Domain::Float {
            self.require(Operation::NotEqual(domain), y, 0)?;
        }
        let (operation, x, y) = match operator {
            Binary::Add => (Operation::Add(domain), x, y),
            Binary::Subtract => (Operation::Subtract(domain), x, y),
            Binary::Multiply => (Operation::Multiply(domain), x, y),
            Binary::Divide => (Operation::Divide(domain), x, y),
            Binary::Remainder if domain != Domain::Float => (Operation::Remainder(domain), x, y),
            Binary::Remainder | Binary::Power => return None,
            Binary::ShiftLeft => (Operation::ShiftLeft, x, y),
            Binary::ShiftRight => (Operation::ShiftRight(domain), x, y),
            Binary::BitAnd => (Operation::And, x, y),
            Binary::BitOr => (Operation::Or, x, y),
            Binary::BitXor => (Operation::Xor, x, y),
            Binary::Equal => (Operation::Equal(domain), x, y),
            Binary::NotEqual => (Operation::NotEqual(domain), x, y),
            Binary::Less => (Operation::Less(domain), x, y),
            Binary::LessEqual => (Operation::LessEqual(domain), x, y),
            Binary::Greater => (Operation::Less(domain), y, x),
            Binary::GreaterEqual => (Operation::LessEqual(domain), y, x),
        };
        let term = self.push(Term::Combine(operation, x, y))?;
        if operator.is_comparison() { Some(self.logical(term)) } else { self.fit(term, &result) }
    }
}
