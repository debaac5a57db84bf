//! Casts, and the conversions of assignments and arguments.

use symbols::AddressSpace;

use super::Evaluator;
use crate::error::{bail, error};
use crate::types::{Kind, Role};
use crate::value::check_size;
use crate::{Result, Type, Value};

fn is_scalar(ty: &Type) -> bool {
    !ty.is_aggregate() && !ty.is_void()
}

impl Evaluator<'_> {
    /// `(to) value`.
    pub(super) fn convert(&self, value: Value, to: &Type) -> Result<Value> {
        let (env, value) = (self.env, value.referent(self.env)?);
        let from = value.ty().clone();
        match (from.kind(), to.kind()) {
            (_, Kind::Void) => Ok(Value::void()),
            (_, Kind::Reference { target, .. }) => {
                let pointer = self.convert(value.address_of(env)?, &target.pointer())?;
                self.pointer_like(&pointer, to)
            }
            (Kind::Unknown, _) => Ok(value.with_type(to.clone())),
            (Kind::Record(_), Kind::Record(_)) => match self.related(&value, to)? {
                Some(part) => Ok(part.with_type(to.clone())),
                None => self.reinterpreted(value, to),
            },
            (Kind::Array(_), Kind::Pointer { .. }) if value.address().is_none() => {
                self.pointer_like(&self.copied_to_program(&value)?, to)
            }
            (Kind::Array(_) | Kind::Function(_), _) if is_scalar(to) && !from.is_vector() => {
                self.convert(value.decayed(env)?, to)
            }
            (_, Kind::Array(array)) if array.count().is_none() && array.element.size() > 0 => self
                .reinterpreted(
                    value,
                    &array.element.array(Some(from.size() / array.element.size())),
                ),
            _ if !is_scalar(&from) || !is_scalar(to) || to.is_function() => {
                self.reinterpreted(value, to)
            }
            (Kind::Pointer { target, .. }, Kind::Pointer { target: class, .. })
                if target.as_record().is_some() && value.truth(env)? =>
            {
                match self.related(&value.pointee(env)?, class)? {
                    Some(part) => self.pointer_like(&part.address_of(env)?, to),
                    None => self.pointer_like(&value, to),
                }
            }
            (_, Kind::Pointer { .. }) => self.pointer_like(&value, to),
            (_, Kind::Bool) => Ok(Value::from_integer(to.clone(), value.truth(env)?.into())),
            (_, Kind::Float(_)) => Ok(Value::from_float(to.clone(), value.to_float(env)?)),
            (_, Kind::Complex(part)) => {
                Ok(Value::from_complex(to.clone(), part, self.parts(&value)?))
            }
            _ => Ok(Value::from_integer(to.clone(), value.to_integer(env)?)),
        }
    }

    /// The address that `value` stands for, as the pointer or reference `to`. It stays in its
    /// address space, since a cast has no way to name one.
    pub(super) fn pointer_like(&self, value: &Value, to: &Type) -> Result<Value> {
        let (space, address) = value.to_address(self.env)?;
        let ty = match to.kind() {
            _ if space.is_flat() => to.clone(),
            Kind::Pointer { target, space: AddressSpace::GLOBAL } => target.pointer_in(space),
            Kind::Reference { target, space: AddressSpace::GLOBAL, rvalue } => {
                target.reference_in(space, *rvalue)
            }
            _ => to.clone(),
        };
        Ok(Value::from_integer(ty, address.into()))
    }

    /// The same bytes, or the same memory, as another type.
    fn reinterpreted(&self, value: Value, to: &Type) -> Result<Value> {
        match value.address() {
            _ if value.ty().size() == to.size() && !value.ty().is_strided() => {
                Ok(value.with_type(to.clone()))
            }
            Some((space, address)) if !value.ty().is_strided() => {
                Ok(Value::at(to.clone(), space, address))
            }
            _ => bail!("Invalid cast."),
        }
    }

    /// The `class` that is a base of `object`, or that `object` is a base of.
    fn related(&self, object: &Value, class: &Type) -> Result<Option<Value>> {
        if let Some(path) = object.ty().path_to_base(class) {
            return object.follow(&path, self.env).map(Some);
        }
        let Some(path) = class.path_to_base(object.ty()) else { return Ok(None) };
        if path.iter().any(|base| base.role == Role::VirtualBase) {
            let part = self.in_complete_object(object, class);
            return part
                .map(Some)
                .ok_or_else(|| error!("The object is not a {}.", class.name(self.env.language)));
        }
        let (_, offset) =
            Value::placeholder(class.clone()).follow(&path, self.env)?.require_address()?;
        let (space, address) = object.require_address()?;
        Ok(Some(Value::at(class.clone(), space, address.wrapping_sub(offset))))
    }

    fn in_complete_object(&self, object: &Value, class: &Type) -> Option<Value> {
        let whole = object.complete_object(self.env)?;
        if class.is_void() {
            return Some(whole);
        }
        whole.follow(&whole.ty().path_to_base(class)?, self.env).ok()
    }

    pub(super) fn dynamic_cast(&self, value: &Value, to: &Type) -> Result<Value> {
        let Some(class) = to.target() else {
            bail!("Argument to dynamic_cast must be a pointer or reference type")
        };
        let null = Value::from_integer(to.clone(), 0);
        if self.env.dry.get() || to.is_pointer() && !value.truth(self.env)? {
            return Ok(null);
        }
        let object = if to.is_pointer() { value.pointee(self.env)? } else { value.clone() };
        let part = match object.ty().path_to_base(class) {
            Some(path) => Some(object.follow(&path, self.env)?),
            None if object.complete_object(self.env).is_none() => {
                bail!("Couldn't determine value's most derived type for dynamic_cast")
            }
            None => self.in_complete_object(&object, class),
        };
        match part {
            Some(part) => self.pointer_like(&part.address_of(self.env)?, to),
            None if to.is_pointer() => Ok(null),
            None => bail!("dynamic_cast failed"),
        }
    }

    /// `value` as exactly the bytes of a `to`. Unlike a cast, it never reinterprets.
    pub(super) fn assignable(&self, value: Value, to: &Type) -> Result<Value> {
        let value = value.referent(self.env)?;
        let from = value.ty();
        let converted = match (from.kind(), to.kind()) {
            (Kind::Unknown, _) => return Err(value.unknown_type(self.env)),
            (_, Kind::Array(_)) => return self.filled(&value, to),
            (Kind::Record(_), Kind::Record(_)) if from.path_to_base(to).is_some() => {
                self.convert(value, to)?
            }
            (Kind::Record(_) | Kind::Void, _)
            | (_, Kind::Record(_) | Kind::Void | Kind::Function(_) | Kind::Unknown) => {
                bail!("Invalid cast.")
            }
            _ => self.convert(value, to)?,
        };
        match (converted.ty().kind(), to.kind()) {
            (Kind::Pointer { space: has, .. }, Kind::Pointer { space: needs, .. })
                if has != needs =>
            {
                bail!("The pointer is in another address space.")
            }
            _ => Ok(converted),
        }
    }

    /// The array `to` with the elements of `value`; in Fortran, also with a scalar in every place.
    fn filled(&self, value: &Value, to: &Type) -> Result<Value> {
        let Some((array, count)) = to.as_array().and_then(|array| Some((array, array.count()?)))
        else {
            bail!("The array is not allocated, or its size is not known.");
        };
        check_size(to.size().max(count))?;
        let source = value.ty().as_array().filter(|_| to.is_string() || !value.ty().is_string());
        let mut bytes = Vec::new();
        match source.map(|source| source.count().unwrap_or(0)) {
            None if self.is_fortran() && !to.is_string() => {
                bytes = self
                    .assignable(value.clone(), &array.element)?
                    .complete_bytes(self.env)?
                    .repeat(count as usize);
            }
            None => bail!("Invalid cast."),
            Some(given) if given > count && !to.is_string() => bail!("Too many array elements"),
            Some(given) if given < count && self.is_fortran() && !to.is_string() => {
                bail!("Too few array elements")
            }
            Some(given) => {
                let value = value.loaded_if_small(self.env)?;
                for index in 0..given.min(count) {
                    bytes.extend(
                        self.assignable(value.element(index as i64)?, &array.element)?
                            .complete_bytes(self.env)?,
                    );
                }
            }
        }
        bytes.resize(to.size() as usize, if to.is_string() { b' ' } else { 0 });
        Ok(Value::from_bytes(to.clone(), bytes))
    }

    /// A pointer to a copy of `value` on the program's heap, where it may keep it.
    fn copied_to_program(&self, value: &Value) -> Result<Value> {
        let bytes = value.complete_bytes(self.env)?;
        let malloc = self
            .names
            .symbol("malloc")
            .filter(|_| self.env.frame().is_some() || self.env.dry.get());
        let Some(malloc) = malloc else {
            bail!(
                "evaluation of this expression requires a running program that has a function \
                 \"malloc\"."
            );
        };
        let size = Value::from_integer(Type::unsigned_long(), bytes.len() as i128);
        let pointer =
            self.invoke(&self.bound(malloc)?, vec![size], Some(&Type::void().pointer()))?;
        if !self.env.dry.get() {
            self.env.context.write_memory(
                AddressSpace::GLOBAL,
                pointer.bits(self.env)? as u64,
                &bytes,
            )?;
        }
        Ok(pointer)
    }
}
