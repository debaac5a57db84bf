//! Chooses among a C++ function's overloads.

use symbols::Die;

use super::arithmetic::is_number;
use crate::types::Kind;
use crate::{Type, Value};

const EXACT: usize = 0;
const QUALIFIED: usize = 1;
const PROMOTED: usize = 10;
const CONVERTED: usize = 100;
const VARIADIC: usize = 1000;

/// The overload that needs the least conversion of `arguments`. For methods, `object` is the type
/// that they are called on. A C or Fortran function has no overloads, so it always fits.
pub(super) fn best_overload<'a>(
    overloads: &'a [Die],
    arguments: &[Value],
    object: Option<&Type>,
) -> Option<&'a Die> {
    let total = |die: &Die| {
        if !matches!(die.language(), symbols::Language::Cpp) {
            return Some(EXACT);
        }
        let ty = Type::described_by(die);
        let signature = ty.signature()?;
        let (this, parameters) = signature
            .parameters
            .split_at_checked(usize::from(signature.is_method && object.is_some()))?;
        let extra = arguments
            .len()
            .checked_sub(parameters.len())
            .filter(|extra| *extra == 0 || signature.variadic)?;
        let is_const = this.first().and_then(Type::target).map(Type::is_const);
        let of_object = if is_const == object.map(Type::is_const) { EXACT } else { QUALIFIED };
        let of_arguments: Option<usize> = arguments
            .iter()
            .zip(parameters)
            .map(|(argument, parameter)| cost(argument, parameter))
            .sum();
        Some(of_object + of_arguments? + extra * VARIADIC)
    };
    let ranked = overloads.iter().filter_map(|die| Some((total(die)?, die)));
    ranked.min_by_key(|(total, _)| *total).map(|(_, die)| die)
}

fn cost(argument: &Value, parameter: &Type) -> Option<usize> {
    let (from, to) = (argument.ty(), parameter.referent());

    if from.is_same(to) && !to.is_pointer() {
        return Some(if parameter.is_reference() && from.is_const() != to.is_const() {
            QUALIFIED
        } else {
            EXACT
        });
    }
    match (from.kind(), to.kind()) {
        (Kind::Record(_), Kind::Record(_)) => Some(CONVERTED + from.path_to_base(to)?.len()),
        (Kind::Pointer { target: given, .. }, Kind::Pointer { target, .. }) => {
            pointer_cost(given, target)
        }
        (Kind::Array(array), Kind::Pointer { target, .. }) => pointer_cost(&array.element, target),
        (Kind::Function(_), Kind::Pointer { target, .. }) => pointer_cost(from, target),
        (Kind::Integer { .. }, Kind::Pointer { .. }) | (Kind::Pointer { .. }, Kind::Bool) => {
            Some(VARIADIC)
        }
        (Kind::Float(_), Kind::Float(_)) if to.size() == 8 && from.size() < 8 => Some(PROMOTED),
        _ if from.is_integral() && Type::promoted(from.size(), from.is_signed()).is_same(to) => {
            Some(PROMOTED)
        }
        (Kind::Enum(_), _) if to.is_same(&Type::int()) => Some(PROMOTED),
        _ if is_number(from) && is_number(to) => {
            Some(CONVERTED + usize::from(from.is_integral() != to.is_integral()))
        }
        _ => None,
    }
}

fn pointer_cost(given: &Type, wanted: &Type) -> Option<usize> {
    match given.path_to_base(wanted).map(|path| path.len()) {
        Some(0) => Some(if given.is_const() == wanted.is_const() { EXACT } else { QUALIFIED }),
        Some(distance) => Some(CONVERTED + distance),
        None => (given.is_void() || wanted.is_void()).then_some(VARIADIC / 2),
    }
}
