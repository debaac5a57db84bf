//! From a variable's description to the object that it names now.

use symbols::{Die, Frame, Location, NameKind, dw};

use super::Value;
use crate::env::Env;
use crate::types::{Array, Extent};
use crate::{Result, Type};

impl Value {
    /// The object at `location`, with the bounds that it has now.
    pub(super) fn object(ty: &Type, location: Location, env: &Env) -> Result<Self> {
        let (ty, location) = match ty.resolve(location, &env.dwarf()) {
            Err(_) if env.dry.get() => return Ok(Self::placeholder(ty.clone())),
            resolved => resolved?,
        };
        let value = Self::located(ty, location);
        // gfortran describes `character(len=:), allocatable` as a pointer.
        if value.ty.target().is_some_and(Type::is_string) {
            value.behind_pointer(env)
        } else {
            Ok(value)
        }
    }

    pub(crate) fn of_variable(die: &Die, ty: &Type, env: &Env) -> Result<Self> {
        if let Some(target) = ty.target().filter(|_| is_captured_by_address(die)) {
            let pointer = Self::of_described(die, ty, env)?;
            return match pointer.bits(env) {
                Ok(_) => pointer.pointee(env),
                Err(_) => Ok(Self::located(target.clone(), Location::unavailable())),
            };
        }
        Self::of_described(die, ty, env)
    }

    fn of_described(die: &Die, ty: &Type, env: &Env) -> Result<Self> {
        let location = match die.location(&env.dwarf()) {
            Err(_) if env.dry.get() => return Ok(Self::placeholder(ty.clone())),
            location => location?,
        };
        let has_bounds = ty.target().unwrap_or(ty).is_dynamic();
        let value = match has_bounds.then(|| outer_frame(die, env)).flatten() {
            Some(frame) => Self::object(ty, location, &env.in_frame(frame))?,
            None => Self::object(ty, location, env)?,
        };
        let array = value.ty.target().filter(|target| target.as_array().is_some());
        // gfortran gives an OpenMP region pointers to the arrays that it shares.
        match array.filter(|_| matches!(die.language(), symbols::Language::Fortran)) {
            Some(array) if die.name().is_some_and(|name| name.contains('.')) => {
                // That of an assumed-shape array is described without its strides.
                let flat = array.innermost().array(None).pointer();
                Ok(value.with_type(flat))
            }
            Some(_) => value.behind_pointer(env),
            None => Ok(value),
        }
    }

    /// The array that a compiler's pointer stands for.
    fn behind_pointer(self, env: &Env) -> Result<Self> {
        match (self.ty.target().and_then(Type::as_array), self.bits(env)) {
            (Some(array), Ok(0)) => {
                let array = Array { extent: Extent::NotAllocated, dynamic: None, ..array.clone() };
                Ok(self.unloaded().with_type(array.into()))
            }
            (_, Ok(_)) => self.pointee(env),
            _ => Ok(self),
        }
    }

    pub(super) fn of_static(member: &Die, env: &Env) -> Result<Self> {
        let definition = definition_of(member);
        Self::of_variable(&definition, &Type::of(&definition), env)
            .or(Err(symbols::Error::OptimizedOut.into()))
    }

    pub(crate) fn at_entry(parameter: &Die, env: &Env) -> Result<Self> {
        let ty = Type::of(parameter);
        // For these the register held an address, and what was there may have changed.
        if ty.is_reference()
            || is_captured_by_address(parameter)
            || ty.as_array().is_some() && !ty.is_vector()
        {
            return Ok(Self::located(ty, Location::unavailable()));
        }
        Ok(Self::located(ty, parameter.entry_location(&env.dwarf())?))
    }
}

/// In a kernel, clang passes a region the variables that it shares as `restrict` pointers of the same
/// name. It takes that qualifier off the program's own pointers.
fn is_captured_by_address(variable: &Die) -> bool {
    let is_body = |function: Die| function.name().is_some_and(|name| name.ends_with("_debug__"));
    variable.tag() == dw::DW_TAG_formal_parameter
        && variable.module().gpu_name().is_some()
        && variable.type_die().is_some_and(|ty| ty.tag() == dw::DW_TAG_restrict_type)
        && variable.parent().is_some_and(is_body)
}

/// The frame of the function that `variable` belongs to, if that is not the selected one.
fn outer_frame(variable: &Die, env: &Env) -> Option<Frame> {
    let mut holders = std::iter::successors(variable.parent(), Die::parent);
    let owner = holders
        .find(|die| matches!(die.tag(), dw::DW_TAG_subprogram | dw::DW_TAG_inlined_subroutine))?;
    let is_owner =
        |frame: &Frame| frame.function().is_some_and(|function| *function.die() == owner);
    let selected = env.frame().filter(|frame| !is_owner(frame) && owner.function().is_some())?;
    selected.find_outwards(env.view(), is_owner).ok()?
}

/// The definition of a class's static member, or else its declaration.
pub(crate) fn definition_of(member: &Die) -> Die {
    let name = member.qualified_name();
    let others = member.module().lookup(member.name().unwrap_or_default(), NameKind::Variable);
    let is_definition =
        |other: &Die| other.has(dw::DW_AT_location) && other.qualified_name() == name;
    others.into_iter().find(is_definition).unwrap_or_else(|| member.clone())
}
