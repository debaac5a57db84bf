//! The operators of numbers, pointers, vectors and Fortran's strings.

use std::cmp::Ordering;

use super::Evaluator;
use crate::error::{bail, error};
use crate::float::Float;
use crate::syntax::{Binary, Unary};
use crate::types::{FloatFormat, Kind};
use crate::{Result, Type, Value};

fn holds(operator: Binary, ordering: Option<Ordering>) -> bool {
    ordering.map_or(operator == Binary::NotEqual, |ordering| match operator {
        Binary::Equal => ordering.is_eq(),
        Binary::NotEqual => ordering.is_ne(),
        Binary::Less => ordering.is_lt(),
        Binary::LessEqual => ordering.is_le(),
        Binary::Greater => ordering.is_gt(),
        _ => ordering.is_ge(),
    })
}

/// A complex type's parts, or else the type itself.
fn real_type(ty: &Type) -> &Type {
    match ty.kind() {
        Kind::Complex(part) => part.stripped(),
        _ => ty.stripped(),
    }
}

pub(super) fn is_number(ty: &Type) -> bool {
    let real = real_type(ty);
    real.is_integral() || real.float_format().is_some()
}

impl Evaluator<'_> {
    pub(super) fn binary(&self, operator: Binary, a: Value, b: Value) -> Result<Value> {
        let (x, y) = (a.ty(), b.ty());
        if x.is_integral() && y.is_integral() {
            return self.integers(operator, &a, &b);
        }
        if is_number(x) && is_number(y) {
            return self.floats(operator, &a, &b);
        }
        match (x.kind(), y.kind()) {
            (Kind::Unknown, _) => Err(a.unknown_type(self.env)),
            (_, Kind::Unknown) => Err(b.unknown_type(self.env)),
            (Kind::Record(_), _) | (_, Kind::Record(_)) => {
                self.operator(operator.symbol(), vec![a, b])
            }
            _ if x.is_string() && y.is_string() && operator.is_comparison() => {
                let (mut a, mut b) = (a.complete_bytes(self.env)?, b.complete_bytes(self.env)?);
                let length = a.len().max(b.len());
                a.resize(length, b' ');
                b.resize(length, b' ');
                Ok(self.compared(operator, Some(a.cmp(&b))))
            }
            _ if x.is_vector() || y.is_vector() => self.vectors(operator, &a, &b),
            (Kind::Array(_), _) | (_, Kind::Array(_)) if self.is_fortran() => {
                bail!("Arithmetic on whole arrays is not supported; give subscripts.")
            }
            (Kind::Array(_), _) | (_, Kind::Array(_))
                if [&a, &b]
                    .iter()
                    .any(|side| side.ty().is_aggregate() && side.address().is_none()) =>
            {
                bail!(
                    "An array that is not in memory has no address; compare strings with $_streq."
                )
            }
            _ => self.pointers(operator, &a.decayed(self.env)?, &b.decayed(self.env)?),
        }
    }

    fn compared(&self, operator: Binary, ordering: Option<Ordering>) -> Value {
        self.env.language.truth(holds(operator, ordering))
    }

    /// The type in which integers of these types are computed.
    fn common_integer(&self, a: &Type, b: &Type) -> Type {
        let larger = if b.size() > a.size() { b } else { a };
        if self.is_fortran() && matches!(larger.kind(), Kind::Integer { .. }) {
            return larger.stripped().clone();
        }
        let is_unsigned = |ty: &Type| ty.size() == larger.size() && !ty.is_signed();
        Type::promoted(larger.size(), !is_unsigned(a) && !is_unsigned(b))
    }

    fn integers(&self, operator: Binary, a: &Value, b: &Value) -> Result<Value> {
        let is_shift = matches!(operator, Binary::ShiftLeft | Binary::ShiftRight);
        let ty = self.common_integer(a.ty(), if is_shift { a.ty() } else { b.ty() });
        let (signed, width) = (ty.is_signed(), ty.size().clamp(1, 16) as u32 * 8);
        let fit = |number: i128| {
            let top = number << (128 - width);
            if signed { top >> (128 - width) } else { (top as u128 >> (128 - width)) as i128 }
        };
        let count = b.bits(self.env)?;
        let (x, y) = (fit(a.bits(self.env)?), fit(count));
        let result = match operator {
            Binary::Add => x.wrapping_add(y),
            Binary::Subtract => x.wrapping_sub(y),
            Binary::Multiply => x.wrapping_mul(y),
            Binary::Divide | Binary::Remainder if y == 0 && self.env.dry.get() => 0,
            Binary::Divide | Binary::Remainder if y == 0 => bail!("Division by zero"),
            Binary::Divide if signed => x.wrapping_div(y),
            Binary::Divide => (x as u128 / y as u128) as i128,
            Binary::Remainder if signed => x.wrapping_rem(y),
            Binary::Remainder => (x as u128 % y as u128) as i128,
            Binary::Power => match (x, u32::try_from(y)) {
                (_, Ok(exponent)) => x.wrapping_pow(exponent),
                (0, _) if y < 0 => bail!("Attempt to raise 0 to negative power."),
                (-1 | 1, _) => x.pow((y & 1) as u32),
                _ if y < 0 => 0,
                _ => bail!("The exponent is too large."),
            },
            _ if is_shift && !(0..width.into()).contains(&count) => {
                bail!("The shift count must be from 0 to {}.", width - 1)
            }
            Binary::ShiftLeft => x << count,
            Binary::ShiftRight if signed => x >> count,
            Binary::ShiftRight => (x as u128 >> count) as i128,
            Binary::BitAnd => x & y,
            Binary::BitOr => x | y,
            Binary::BitXor => x ^ y,
            _ => {
                let ordering = if signed { x.cmp(&y) } else { (x as u128).cmp(&(y as u128)) };
                return Ok(self.compared(operator, Some(ordering)));
            }
        };
        Ok(Value::from_integer(ty, result))
    }

    /// The real and imaginary parts of any number.
    pub(super) fn parts(&self, number: &Value) -> Result<[Float; 2]> {
        let imaginary =
            number.complex_part(1).map_or(Ok(Float::ZERO), |part| part.to_float(self.env))?;
        Ok([number.to_float(self.env)?, imaginary])
    }

    fn floats(&self, operator: Binary, a: &Value, b: &Value) -> Result<Value> {
        let rank =
            |ty: &Type| ty.float_format().map(|format| (ty.size(), format == FloatFormat::Quad));
        let (x, y) = (real_type(a.ty()), real_type(b.ty()));
        let part = if rank(y) > rank(x) { y } else { x };
        let part = if part.float_format().is_some() { part.clone() } else { Type::double() };
        let format = part.float_format().unwrap_or(FloatFormat::Double);
        let ([p, q], [r, s]) = (self.parts(a)?, self.parts(b)?);
        let complex = [a, b]
            .into_iter()
            .map(Value::ty)
            .filter(|ty| matches!(ty.kind(), Kind::Complex(_)))
            .max_by_key(|ty| ty.size());
        if operator.is_comparison() {
            if complex.is_some() && !matches!(operator, Binary::Equal | Binary::NotEqual) {
                bail!("Complex numbers have no order.");
            }
            let narrow = |number: Float| Float::from_bytes(&number.to_bytes(format), format);
            let ordering =
                narrow(p).compare(narrow(r)).filter(|_| q.compare(s) == Some(Ordering::Equal));
            return Ok(self.compared(operator, ordering));
        }
        let apply = |x: Float, operator, y| {
            let result = x
                .apply(operator, y, format)
                .filter(|_| operator != Binary::Remainder || self.is_fortran());
            result.ok_or_else(|| error!("Integer-only operation on floating point number."))
        };
        let Some(complex) = complex else {
            return Ok(Value::from_float(part.clone(), apply(p, operator, r)?));
        };
        // The products a·b and c·d, added or subtracted.
        let cross = |a, b, operator, c, d| {
            apply(apply(a, Binary::Multiply, b)?, operator, apply(c, Binary::Multiply, d)?)
        };
        let parts = match operator {
            Binary::Add | Binary::Subtract => [apply(p, operator, r)?, apply(q, operator, s)?],
            Binary::Multiply => {
                [cross(p, r, Binary::Subtract, q, s)?, cross(p, s, Binary::Add, q, r)?]
            }
            Binary::Divide => {
                let norm = cross(r, r, Binary::Add, s, s)?;
                [
                    apply(cross(p, r, Binary::Add, q, s)?, operator, norm)?,
                    apply(cross(q, r, Binary::Subtract, p, s)?, operator, norm)?,
                ]
            }
            _ => bail!("Invalid binary operation on complex numbers."),
        };
        let ty = if real_type(complex).size() == part.size() {
            complex.stripped().clone()
        } else {
            part.complex()
        };
        Ok(Value::from_complex(ty, &part, parts))
    }

    fn pointers(&self, operator: Binary, a: &Value, b: &Value) -> Result<Value> {
        let step = |pointer: &Value| match pointer.ty().target().map_or(0, Type::size) {
            0 if self.env.dry.get() => Ok(1),
            0 => bail!(
                "Cannot perform pointer math on incomplete types, try casting to a known type, or \
                 void *."
            ),
            size => Ok(i128::from(size)),
        };
        let is_scalar = |ty: &Type| {
            ty.is_pointer() || ty.is_integral() || matches!(ty.kind(), Kind::MemberPointer { .. })
        };
        if !is_scalar(a.ty()) || !is_scalar(b.ty()) {
            bail!("Argument to arithmetic operation not a number or boolean.");
        }
        let (x, y) = (a.bits(self.env)?, b.bits(self.env)?);
        let moved = |pointer: &Value, from: i128, count: i128| {
            Ok(Value::from_integer(
                pointer.ty().clone(),
                from.wrapping_add(count.wrapping_mul(step(pointer)?)),
            ))
        };
        match (operator, a.ty().is_pointer(), b.ty().is_pointer()) {
            _ if operator.is_comparison() => {
                Ok(self.compared(operator, Some((x as u64).cmp(&(y as u64)))))
            }
            (Binary::Add, true, false) => moved(a, x, y),
            (Binary::Add, false, true) => moved(b, y, x),
            (Binary::Subtract, true, false) => moved(a, x, y.wrapping_neg()),
            (Binary::Subtract, true, true) if step(a)? == step(b)? => {
                Ok(Value::from_integer(Type::long(), i128::from((x - y) as i64) / step(a)?))
            }
            (Binary::Subtract, true, true) => bail!(
                "First argument of `-' is a pointer and second argument is neither\nan integer \
                 nor a pointer of the same type."
            ),
            _ => bail!("Argument to arithmetic operation not a number or boolean."),
        }
    }

    /// Element by element; a scalar stands for a vector of it.
    fn vectors(&self, operator: Binary, a: &Value, b: &Value) -> Result<Value> {
        let ty = if a.ty().is_vector() { a.ty() } else { b.ty() };
        let fits = |other: &Type| other.is_same(ty) || is_number(other);
        let Some(vector) =
            ty.as_array().filter(|_| fits(a.ty()) && fits(b.ty()) && !operator.is_comparison())
        else {
            bail!("Cannot perform operation on vectors with different types");
        };
        crate::value::check_size(vector.count().unwrap_or(0))?;
        let lane = |value: &Value, index| {
            if value.ty().is_vector() { value.element(index) } else { Ok(value.clone()) }
        };
        let lanes = (0..vector.count().unwrap_or(0) as i64)
            .map(|index| self.binary(operator, lane(a, index)?, lane(b, index)?));
        Ok(self.packed(&vector.element, lanes.collect::<Result<_>>()?)?.with_type(ty.clone()))
    }

    /// `-x`, `+x` and `~x`.
    pub(super) fn signed(&self, operator: Unary, value: Value) -> Result<Value> {
        let ty = value.ty().stripped().clone();
        match (ty.kind(), operator) {
            (Kind::Unknown, _) => Err(value.unknown_type(self.env)),
            _ if ty.is_integral() => {
                let bits = value.bits(self.env)?;
                Ok(Value::from_integer(
                    self.common_integer(&ty, &ty),
                    match operator {
                        Unary::Negate => bits.wrapping_neg(),
                        Unary::Complement => !bits,
                        _ => bits,
                    },
                ))
            }
            (Kind::Float(_) | Kind::Complex(_), Unary::Plus) => Ok(value),
            (Kind::Float(_), Unary::Negate) => {
                Ok(Value::from_float(ty.clone(), value.to_float(self.env)?.negated()))
            }
            (Kind::Complex(part), _) => {
                let [real, imaginary] = self.parts(&value)?;
                let real = if operator == Unary::Negate { real.negated() } else { real };
                Ok(Value::from_complex(ty.clone(), part, [real, imaginary.negated()]))
            }
            (_, Unary::Negate) if ty.is_vector() => {
                self.vectors(Binary::Multiply, &value, &Value::integer(-1))
            }
            (_, Unary::Negate) => bail!("Argument to negate operation not a number."),
            (_, Unary::Plus) => bail!("Argument to positive operation not a number."),
            _ => bail!("Argument to complement operation not an integer, boolean."),
        }
    }
}
