//! Fortran's intrinsic functions.

use super::Evaluator;
use crate::error::{bail, error};
use crate::float::Float;
use crate::syntax::{Binary, Node, Unary};
use crate::types::{Array, Extent, Kind};
use crate::{Language, Result, Type, Value};

const INTRINSICS: [&str; 21] = [
    "abs",
    "aimag",
    "allocated",
    "associated",
    "ceiling",
    "cmplx",
    "dble",
    "floor",
    "int",
    "kind",
    "lbound",
    "len",
    "len_trim",
    "loc",
    "mod",
    "modulo",
    "present",
    "rank",
    "shape",
    "size",
    "ubound",
];

pub(crate) fn is_intrinsic(language: Language, name: &str) -> bool {
    language == Language::Fortran && INTRINSICS.iter().any(|known| known.eq_ignore_ascii_case(name))
}

impl Evaluator<'_> {
    pub(super) fn intrinsic(&self, name: &str, nodes: &[Node]) -> Result<Value> {
        let env = self.env;
        if let ("cmplx", [real, rest @ ..]) = (name, nodes) {
            return self.complex(real, rest.first());
        }
        let arguments = nodes.iter().map(|node| self.operand(node)).collect::<Result<Vec<_>>>()?;
        let truth = |truth| Ok(env.language.truth(truth));
        let number = |number: u64| Ok(Value::integer(number as i64));
        let zero = || Value::integer(0);
        let is_negative =
            |value: &Value| self.binary(Binary::Less, value.clone(), zero())?.truth(env);
        match (name, &arguments[..]) {
            ("lbound" | "ubound" | "size" | "shape", [array]) => self.inquire(name, array, None),
            ("lbound" | "ubound" | "size", [array, dimension]) => {
                self.inquire(name, array, Some(dimension))
            }
            ("rank", [value]) => number(value.ty().dimensions().count() as u64),
            ("allocated" | "associated", [value]) => truth(self.target_of(value)?.is_some()),
            ("associated", [pointer, target]) => {
                let (pointer, target) = (self.target_of(pointer)?, self.target_of(target)?);
                let shape = |value: &Value| {
                    value.ty().dimensions().map(|d| (d.count(), d.step())).collect::<Vec<_>>()
                };
                truth(
                    pointer
                        .zip(target)
                        .is_some_and(|(a, b)| a.address() == b.address() && shape(&a) == shape(&b)),
                )
            }
            ("present", [value]) if value.is_optimized_out() => {
                Err(symbols::Error::OptimizedOut.into())
            }
            ("present", [value]) => truth(value.address().is_none_or(|(_, address)| address != 0)),
            ("loc", [value]) => {
                Ok(Value::from_integer(Type::long(), value.require_address()?.1.into()))
            }
            ("kind", [value]) => number(match value.ty().innermost().kind() {
                Kind::Record(_) => bail!("argument to kind must be of intrinsic type"),
                Kind::Complex(part) => part.size(),
                _ => value.ty().innermost().size(),
            }),
            ("len", [text]) if text.ty().is_string() => number(text.ty().size()),
            ("len_trim", [text]) if text.ty().is_string() => number(
                text.complete_bytes(env)?
                    .iter()
                    .rposition(|byte| *byte != b' ')
                    .map_or(0, |last| last as u64 + 1),
            ),
            ("abs", [value]) => match value.ty().kind() {
                Kind::Complex(part) => {
                    let [real, imaginary] = self.parts(value)?.map(Float::to_f64);
                    Ok(Value::from_float(part.clone(), Float::from_f64(real.hypot(imaginary))))
                }
                _ => self.signed(
                    if is_negative(value)? { Unary::Negate } else { Unary::Plus },
                    value.clone(),
                ),
            },
            ("aimag", [value]) => value.complex_part(1),
            ("int", [value]) => Ok(Value::integer(value.to_integer(env)? as i64)),
            ("dble", [value]) => Ok(Value::from_float(real8(), value.to_float(env)?)),
            ("floor" | "ceiling", [value]) => Ok(Value::integer(
                value.to_float(env)?.rounded(name == "ceiling").to_integer() as i64,
            )),
            ("mod" | "modulo", [a, b]) => {
                let rest = self.binary(Binary::Remainder, a.clone(), b.clone())?;
                let wraps =
                    name == "modulo" && rest.truth(env)? && is_negative(&rest)? != is_negative(b)?;
                if wraps { self.binary(Binary::Add, rest, b.clone()) } else { Ok(rest) }
            }
            _ => bail!("Wrong arguments for the intrinsic {}.", name.to_uppercase()),
        }
    }

    /// What a pointer or an allocatable stands for now; any other object stands for itself.
    fn target_of(&self, value: &Value) -> Result<Option<Value>> {
        match value.ty().kind() {
            Kind::Pointer { .. } => {
                value.truth(self.env)?.then(|| value.pointee(self.env)).transpose()
            }
            Kind::Array(Array { extent: Extent::NotAllocated | Extent::NotAssociated, .. }) => {
                Ok(None)
            }
            _ if value.is_optimized_out() => Err(symbols::Error::OptimizedOut.into()),
            _ => Ok(Some(value.clone())),
        }
    }

    fn inquire(&self, name: &str, array: &Value, dimension: Option<&Value>) -> Result<Value> {
        let title = name.to_uppercase();
        let mut dimensions: Vec<_> = array.ty().dimensions().collect();
        dimensions.reverse();
        if dimensions.is_empty() && name != "shape" {
            bail!("{title} can only be applied to arrays");
        }
        if !self.env.dry.get() && self.target_of(array)?.is_none() {
            bail!("{title} can only be used on allocated/associated arrays");
        }
        let answer = |dimension: &Array| {
            let answer = match name {
                "lbound" => dimension.is_placed.then_some(dimension.lower),
                "ubound" => dimension.upper(),
                _ => dimension.count().map(|count| count as i64),
            };
            answer
                .or(self.env.dry.get().then_some(0))
                .ok_or_else(|| error!("The array's bounds are not known here."))
        };
        if let Some(dimension) = dimension {
            let index = usize::try_from(dimension.to_integer(self.env)?.wrapping_sub(1)).ok();
            let Some(chosen) = index.and_then(|index| dimensions.get(index)) else {
                bail!("{title} dimension must be from 1 to {}", dimensions.len());
            };
            return answer(chosen).map(Value::integer);
        }
        let answers = dimensions.into_iter().map(answer).collect::<Result<Vec<_>>>()?;
        if name == "size" {
            return Ok(Value::integer(answers.into_iter().fold(1, i64::saturating_mul)));
        }
        self.packed(&Type::long(), answers.into_iter().map(Value::integer).collect())
    }

    /// `(real, imaginary)`, in the wider of their kinds.
    pub(super) fn complex(&self, real: &Node, imaginary: Option<&Node>) -> Result<Value> {
        let real = self.operand(real)?;
        let imaginary = imaginary.map_or(Ok(Value::integer(0)), |node| self.operand(node))?;
        let floats =
            [real.ty(), imaginary.ty()].into_iter().filter(|ty| ty.float_format().is_some());
        let part = floats.max_by_key(|ty| ty.size()).map_or_else(real8, Type::clone);
        let parts = [real.to_float(self.env)?, imaginary.to_float(self.env)?];
        Ok(Value::from_complex(part.complex(), &part, parts))
    }
}

fn real8() -> Type {
    Type::fortran("real", 8).unwrap_or_else(Type::double)
}
