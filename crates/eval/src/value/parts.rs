//! From a value to its elements and members, and to what it points to.

use std::sync::Arc;

use symbols::{AddressSpace, Architecture, Contents, Location, Piece, Place};

use super::{Home, Value, integer_from};
use crate::env::Env;
use crate::error::{bail, error};
use crate::types::{Array, Extent, Flavor, Kind, Member, Position, Role};
use crate::{Result, Type};

/// `location` moved by a number of bits, which may be negative if it is in one piece.
fn moved(location: &Location, bits: i128) -> Location {
    if let [piece @ Piece { place: Place::Value(_), bit_size: None, .. }] = &location.pieces[..]
        && let Ok(bit_offset) = bits.saturating_add(piece.bit_offset.into()).try_into()
    {
        return Location { pieces: vec![Piece { bit_offset, ..piece.clone() }] };
    }
    match (location.address(), u64::try_from(bits)) {
        (Some((space, address)), _) if bits % 8 == 0 => {
            Location::memory(space, address.wrapping_add((bits / 8) as u64))
        }
        (_, Ok(bits)) => location.offset_by(bits),
        (_, Err(_)) => Location::unavailable(),
    }
}

/// The `size` bytes from `offset` on, if all are there.
fn cut(contents: &Contents, offset: u64, size: u64) -> Option<Contents> {
    let bytes = contents.bytes.get(offset as usize..offset.checked_add(size)? as usize)?.to_vec();
    let (start, end) = (offset * 8, (offset + size) * 8);
    let overlapping = contents.missing.iter().filter(|bits| bits.start < end && bits.end > start);
    let missing = overlapping.map(|bits| bits.start.max(start) - start..bits.end.min(end) - start);
    Some(Contents { bytes, missing: missing.collect() })
}

/// The bit-field at `offset`, widened to `ty`.
pub(super) fn bit_field(contents: &Contents, offset: u64, bits: u64, ty: &Type) -> Contents {
    let bit = |index: u64| {
        let index = offset.saturating_add(index);
        contents.bytes.get((index / 8) as usize).map(|byte| byte >> (index % 8) & 1)
    };
    let number = (0..bits)
        .rev()
        .try_fold(0_i128, |number, index| Some(number << 1 | i128::from(bit(index)?)));
    let size = ty.size().min(16);
    let Some(number) = number.filter(|_| contents.is_available(offset..offset + bits)) else {
        return Contents {
            bytes: vec![0; size as usize],
            missing: std::iter::once(0..size * 8).collect(),
        };
    };
    let unused = 128 - bits.clamp(1, 128);
    let number = if ty.is_signed() { number << unused >> unused } else { number };
    Contents { bytes: number.to_le_bytes()[..size as usize].to_vec(), missing: Vec::new() }
}

impl Value {
    /// The part that is `distance` bytes away in the program, and `packed` bytes into the contents.
    fn part_at(&self, ty: Type, distance: i128, packed: Option<u64>) -> Self {
        let home = match &self.home {
            Home::At(location) => Home::At(moved(location, distance.saturating_mul(8))),
            Home::Dollar { name, offset, .. } => Home::Dollar {
                name: name.clone(),
                offset: offset.wrapping_add((distance as u64).wrapping_mul(8)),
                bits: None,
            },
            Home::Nowhere | Home::BitField { .. } => Home::Nowhere,
        };
        let contents = self.contents.as_ref().zip(packed).filter(|_| ty.size() > 0);
        let contents = contents.and_then(|(contents, offset)| cut(contents, offset, ty.size()));
        Self { ty, home, contents: contents.map(Arc::new) }
    }

    /// The object of type `ty` that starts `offset` bytes into this one.
    pub(crate) fn part(&self, ty: Type, offset: i64) -> Self {
        self.part_at(ty, offset.into(), offset.try_into().ok())
    }

    /// An array's element, counted from 0, or with a `count` the array of that many from there on.
    pub(crate) fn elements(&self, index: i64, count: Option<u64>) -> Result<Self> {
        let array = self.ty.as_array().ok_or_else(|| error!("not an array or string"))?;
        let ty = match count {
            Some(count) => Array { extent: Extent::Known(count), ..array.clone() }.into(),
            None => array.element.clone(),
        };
        let packed =
            u64::try_from(index).ok().and_then(|index| index.checked_mul(array.element.size()));
        Ok(self.part_at(ty, i128::from(index) * i128::from(array.step()), packed))
    }

    pub(crate) fn element(&self, index: i64) -> Result<Self> {
        self.elements(index, None)
    }

    /// The real part for 0, the imaginary part for 1.
    pub(crate) fn complex_part(&self, index: i64) -> Result<Self> {
        let Kind::Complex(part) = self.ty.kind() else { bail!("expected a complex number") };
        Ok(self.part(part.clone(), index * part.size() as i64))
    }

    pub(crate) fn member(&self, member: &Member, env: &Env) -> Result<Self> {
        let ty = member.ty();
        if let Some(die) = member.die().filter(|_| member.role == Role::Static) {
            return Self::of_static(die, env);
        }
        let offset = match &member.position {
            Position::Bits(offset) => *offset,
            Position::Computed(_) if env.dry.get() => 0,
            Position::Computed(expression) => {
                let (_, address) = self.require_address()?;
                expression.value(&env.dwarf(), &[address])?.wrapping_sub(address).wrapping_mul(8)
            }
        };
        if let Some(bits) = member.bits {
            let home = match &self.home {
                Home::At(location) => Home::BitField { location: location.offset_by(offset), bits },
                Home::Dollar { name, offset: start, .. } => Home::Dollar {
                    name: name.clone(),
                    offset: start.wrapping_add(offset),
                    bits: Some(bits),
                },
                Home::Nowhere | Home::BitField { .. } => Home::Nowhere,
            };
            let contents =
                self.contents.as_ref().map(|all| Arc::new(bit_field(all, offset, bits, &ty)));
            return Ok(Self { ty, home, contents });
        }
        let offset = offset as i64 / 8;
        if !ty.is_dynamic() {
            return Ok(self.part(ty, offset));
        }
        let whole = match &self.home {
            Home::At(location) => location.clone(),
            _ => Location::value(self.complete_bytes(env)?),
        };
        Self::object(&ty, moved(&whole, i128::from(offset) * 8), env)
    }

    pub(crate) fn follow(&self, path: &[Member], env: &Env) -> Result<Self> {
        path.iter().try_fold(self.clone(), |value, member| value.member(member, env))
    }

    /// The data member `name`, also of a base or an anonymous member.
    pub(crate) fn field(&self, name: &str, env: &Env) -> Result<Self> {
        let path = self
            .ty
            .path_to_member(name)
            .ok_or_else(|| error!("There is no member named {name}."))?;
        self.follow(&path, env)
    }

    /// What a reference refers to, or else the value itself.
    pub(crate) fn referent(&self, env: &Env) -> Result<Self> {
        if self.ty.is_reference() { self.pointee(env) } else { Ok(self.clone()) }
    }

    /// What a pointer or a reference points to.
    pub(crate) fn pointee(&self, env: &Env) -> Result<Self> {
        let (Kind::Pointer { target, space } | Kind::Reference { target, space, .. }) =
            self.ty.kind()
        else {
            bail!("Attempt to take contents of a non-pointer value.");
        };
        let location = match (self.implicit_target(), *space, env.view().architecture()) {
            (Some((variable, offset)), ..) => {
                moved(&variable.location(&env.dwarf())?, i128::from(offset) * 8)
            }
            // A GPU's plain pointers also reach local and private memory, through apertures.
            (None, AddressSpace::GLOBAL, Architecture::Amdgpu) => {
                Location::memory(AddressSpace::GENERIC, self.bits(env)? as u64)
            }
            (None, space, _) => Location::memory(space, self.bits(env)? as u64),
        };
        Self::object(target, location, env)
    }

    /// A pointer to it.
    pub(crate) fn address_of(&self, env: &Env) -> Result<Self> {
        let (space, address) = match &self.home {
            Home::At(Location { pieces })
                if matches!(pieces[..], [Piece { place: Place::Register(_), .. }])
                    && !env.dry.get() =>
            {
                bail!("Address requested for a value that is in a register.")
            }
            Home::At(_) if env.dry.get() => self.address().unwrap_or_default(),
            _ => self.require_address()?,
        };
        Ok(Self::from_integer(self.ty.pointer_in(space), address.into()))
    }

    /// A C array as a pointer to its first element, and a function as a pointer to it.
    pub(crate) fn decayed(self, env: &Env) -> Result<Self> {
        match self.ty.kind() {
            Kind::Array(array) if array.flavor != Flavor::Vector => {
                self.element(0)?.address_of(env)
            }
            Kind::Function(_) => self.address_of(env),
            _ => Ok(self),
        }
    }

    /// Whether a member is a pointer that the optimiser removed.
    pub(crate) fn has_implicit_part(&self) -> bool {
        let Home::At(location) = &self.home else { return false };
        location.pieces.iter().any(|piece| matches!(piece.place, Place::ImplicitPointer { .. }))
    }

    /// The whole object that this is a base of, by its virtual table.
    pub(crate) fn complete_object(&self, env: &Env) -> Option<Self> {
        let (space, address) = self.address().filter(|_| self.ty.has_vtable())?;
        let table = env.read_word(space, address).ok()?;
        let (symbol, _) = crate::format::symbol_name(env, table.checked_sub(1)?)?;
        let class = crate::names::Names::in_frame(env)
            .find_type(&format!("::{}", symbol.strip_prefix("vtable for ")?))?;
        let to_top = env.read_word(space, table.checked_sub(16)?).ok()?;
        Some(Self::at(class, space, address.wrapping_add(to_top)))
    }

    /// An object, pointer or reference with the class that it has at run time.
    pub(crate) fn as_run_time_type(&self, env: &Env) -> Option<Self> {
        if !self.ty.is_indirect() {
            return self.complete_object(env);
        }
        let object = self.pointee(env).ok()?.complete_object(env)?;
        let pointer = object.address_of(env).ok()?;
        Some(if self.ty.is_reference() {
            pointer.with_type(object.ty.reference(false))
        } else {
            pointer
        })
    }

    /// The two words of a pointer to a method: the function, and what to add to `this`.
    pub(crate) fn method_words(&self, env: &Env) -> Result<(u64, i64)> {
        let both = integer_from(&self.complete_bytes(env)?, false);
        Ok((both as u64, (both >> 64) as i64))
    }
}
