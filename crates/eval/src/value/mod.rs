//! A value: a type, a place, and contents that are read when they are needed.

mod parts;
mod store;
mod variable;

use std::borrow::Cow;
use std::sync::Arc;

use symbols::{AddressSpace, Contents, Die, Location, Place};
pub(crate) use variable::definition_of;

use crate::containers::Container;
use crate::env::Env;
use crate::error::{bail, error};
use crate::float::Float;
use crate::format::read_string;
use crate::types::{Array, Extent, Flavor, Kind, MAX_DEPTH, MAX_WEIGHT, PAST_LIMITS};
use crate::{Context, Language, Result, Type};

/// The most bytes of one value that are read at once. Larger values are read part by part.
pub(crate) const MAX_LOADED: u64 = 1 << 20;

/// A value of the program, or one that the debugger computed. It is cheap to clone.
#[derive(Clone, Debug)]
pub struct Value {
    ty: Type,
    home: Home,
    /// Packed, even if the elements of an array lie apart in memory. `None` until they are read.
    contents: Option<Arc<Contents>>,
}

/// Where a value is read from and assigned to.
#[derive(Clone, Debug)]
pub(crate) enum Home {
    Nowhere,
    At(Location),
    BitField {
        location: Location,
        bits: u64,
    },
    /// From this bit on in `$name`.
    Dollar {
        name: Arc<str>,
        offset: u64,
        bits: Option<u64>,
    },
}

impl Value {
    /// An integer, enumerator or pointer of type `ty`.
    pub fn from_integer(ty: Type, number: i128) -> Self {
        let mut bytes = number.to_le_bytes().to_vec();
        bytes.resize(ty.size().min(64) as usize, if number < 0 { 0xff } else { 0 });
        Self::from_bytes(ty, bytes)
    }

    /// An `int`, or a `long` if it needs one.
    pub fn integer(number: i64) -> Self {
        let ty = if i32::try_from(number).is_ok() { Type::int() } else { Type::long() };
        Self::from_integer(ty, number.into())
    }

    /// An array of `char` that holds `text` and a terminating zero.
    pub fn from_string(text: &[u8]) -> Self {
        Self::from_bytes(Type::char().array(Some(text.len() as u64 + 1)), [text, &[0]].concat())
    }

    /// A pointer to the `target` at `address`.
    pub fn pointer(target: &Type, address: u64) -> Self {
        Self::from_integer(target.pointer(), address.into())
    }

    /// The object of type `ty` at `address`.
    pub fn at(ty: Type, space: AddressSpace, address: u64) -> Self {
        Self::located(ty, Location::memory(space, address))
    }

    /// The value of an unset convenience variable.
    pub fn void() -> Self {
        Self::from_bytes(Type::void(), vec![0])
    }

    /// Its type.
    pub fn ty(&self) -> &Type {
        &self.ty
    }

    /// Where it is, if it is in memory.
    pub fn address(&self) -> Option<(AddressSpace, u64)> {
        self.location()?.address()
    }

    pub(crate) fn location(&self) -> Option<&Location> {
        match &self.home {
            Home::At(location) => Some(location),
            _ => None,
        }
    }

    /// The value as it is now, for the history. An object of over 1 MiB stays in the program.
    pub fn snapshot(&self, context: &dyn Context) -> Result<Self> {
        self.loaded_if_small(&Env::plain(context))
    }

    /// Its bytes, all of which must be known.
    pub fn bytes(&self, context: &dyn Context) -> Result<Vec<u8>> {
        self.complete_bytes(&Env::plain(context))
    }

    /// Whether two snapshots hold the same bits.
    pub fn has_same_contents(&self, other: &Self) -> bool {
        let both = self.contents.as_ref().zip(other.contents.as_ref());
        both.is_some_and(|(a, b)| a.bytes == b.bytes && a.missing == b.missing)
    }

    /// Whether it is not zero.
    pub fn is_true(&self, context: &dyn Context) -> Result<bool> {
        self.truth(&Env::plain(context))
    }

    /// It as an integer, if it is a number or a pointer.
    pub fn as_integer(&self, context: &dyn Context) -> Result<i128> {
        self.to_integer(&Env::plain(context))
    }

    /// The address that it stands for in `x` or `break *`: a pointer's or integer's value, or
    /// where an array or a function is.
    pub fn as_address(&self, context: &dyn Context) -> Result<(AddressSpace, u64)> {
        self.to_address(&Env::plain(context))
    }

    pub(crate) fn from_bytes(ty: Type, bytes: Vec<u8>) -> Self {
        Self::from_contents(ty, Contents { bytes, missing: Vec::new() })
    }

    fn from_contents(ty: Type, contents: Contents) -> Self {
        Self { ty, home: Home::Nowhere, contents: Some(Arc::new(contents)) }
    }

    pub(crate) fn from_float(ty: Type, number: Float) -> Self {
        let mut bytes = ty.float_format().map(|format| number.to_bytes(format)).unwrap_or_default();
        bytes.resize(ty.size().min(16) as usize, 0);
        Self::from_bytes(ty, bytes)
    }

    pub(crate) fn from_complex(ty: Type, part: &Type, parts: [Float; 2]) -> Self {
        let parts = parts.map(|number| Self::from_float(part.clone(), number));
        Self::from_bytes(ty, parts.iter().flat_map(Self::known_bytes).flatten().copied().collect())
    }

    pub(crate) fn imaginary(part: &Self) -> Self {
        let bytes = part.known_bytes().unwrap_or_default();
        Self::from_bytes(part.ty.complex(), [&vec![0; bytes.len()], bytes].concat())
    }

    pub(crate) fn fortran_string(text: Vec<u8>) -> Self {
        let array = Array::new(Type::character(), Extent::Known(text.len() as u64));
        Self::from_bytes(Array { lower: 1, flavor: Flavor::String, ..array }.into(), text)
    }

    pub(crate) fn located(ty: Type, location: Location) -> Self {
        Self { ty, home: Home::At(location), contents: None }
    }

    /// Stands for any value of the type, where only the type is wanted.
    pub(crate) fn placeholder(ty: Type) -> Self {
        Self::at(ty, AddressSpace::GLOBAL, 0)
    }

    /// Fails if it is too large to have been read, and even its start cannot be.
    pub(crate) fn check_readable(&self, env: &Env) -> Result<()> {
        match self.address().filter(|_| self.contents.is_none() && self.ty.size() > 0) {
            Some((space, address)) => env.read(space, address, &mut [0]),
            None => Ok(()),
        }
    }

    /// The same bytes and place as another type.
    pub(crate) fn with_type(self, ty: Type) -> Self {
        Self { ty, ..self }
    }

    pub(crate) fn with_home(self, home: Home) -> Self {
        Self { home, ..self }
    }

    pub(crate) fn is_loaded(&self) -> bool {
        self.contents.is_some()
    }

    /// To be read again from its home.
    pub(crate) fn unloaded(&self) -> Self {
        Self { contents: None, ..self.clone() }
    }

    /// The same array with a location for every element: its contents, if it already has some.
    pub(crate) fn frozen(&self, env: &Env) -> Result<Self> {
        if !self.is_loaded() {
            return Ok(self.clone());
        }
        Ok(Self::located(self.ty.packed(), Location::value(self.complete_bytes(env)?)))
    }

    pub(crate) fn known_bytes(&self) -> Option<&[u8]> {
        let contents = self.contents.as_ref().filter(|contents| contents.missing.is_empty());
        contents.map(|contents| &contents.bytes[..])
    }

    pub(crate) fn known_integer(&self) -> Option<i128> {
        let bytes = self.known_bytes().filter(|_| self.ty.is_integral())?;
        Some(integer_from(bytes, self.ty.is_signed()))
    }

    /// Whether nothing of it is kept, as far as is known without reading.
    pub(crate) fn is_optimized_out(&self) -> bool {
        match (&self.contents, &self.home) {
            (Some(contents), _) if !contents.bytes.is_empty() => {
                let missing: u64 = contents.missing.iter().map(|bits| bits.end - bits.start).sum();
                missing >= contents.bytes.len() as u64 * 8
            }
            (_, Home::At(location)) => location.is_unavailable(),
            _ => false,
        }
    }

    /// If it is a pointer that the optimiser removed, the variable and offset that it points to.
    pub(crate) fn implicit_target(&self) -> Option<(Die, i64)> {
        let Home::At(location) = &self.home else { return None };
        match location.slice(0, 1).pop()?.place {
            Place::ImplicitPointer { target, offset } if self.ty.is_indirect() => {
                Some((target, offset))
            }
            _ => None,
        }
    }

    pub(crate) fn contents(&self, env: &Env) -> Result<Cow<'_, Contents>> {
        if let Some(contents) = &self.contents {
            return Ok(Cow::Borrowed(contents));
        }
        let size = self.ty.size();
        check_size(size)?;
        match self.read(env, size as usize) {
            Ok(contents) if contents.missing.is_empty() => Ok(Cow::Owned(contents)),
            _ if env.dry.get() => {
                Ok(Cow::Owned(Contents { bytes: vec![0; size as usize], missing: Vec::new() }))
            }
            result => result.map(Cow::Owned),
        }
    }

    fn read(&self, env: &Env, size: usize) -> Result<Contents> {
        match &self.home {
            Home::At(_) if self.ty.is_strided() && size > 0 => {
                let count = self.ty.as_array().and_then(Array::count).unwrap_or(0);
                let mut bytes = Vec::with_capacity(size);
                for index in 0..count {
                    bytes.extend(self.element(index as i64)?.complete_bytes(env)?);
                }
                Ok(Contents { bytes, missing: Vec::new() })
            }
            Home::At(location) => {
                record(location, size as u64 * 8, env);
                Ok(location.read(env.view(), size)?)
            }
            Home::BitField { location, bits } => {
                record(location, *bits, env);
                let field = Location { pieces: location.slice(0, *bits) };
                let contents = field.read(env.view(), bits.div_ceil(8) as usize)?;
                Ok(parts::bit_field(&contents, 0, *bits, &self.ty))
            }
            Home::Nowhere | Home::Dollar { .. } => Err(symbols::Error::OptimizedOut.into()),
        }
    }

    pub(crate) fn loaded(&self, env: &Env) -> Result<Self> {
        match self.contents(env)? {
            Cow::Borrowed(_) => Ok(self.clone()),
            Cow::Owned(contents) => Ok(Self { contents: Some(Arc::new(contents)), ..self.clone() }),
        }
    }

    /// Reads it, unless it is large or has no contents to speak of.
    pub(crate) fn loaded_if_small(&self, env: &Env) -> Result<Self> {
        let is_data = !matches!(self.ty.kind(), Kind::Function(_) | Kind::Void | Kind::Unknown);
        if is_data && (1..=MAX_LOADED).contains(&self.ty.size()) {
            self.loaded(env)
        } else {
            Ok(self.clone())
        }
    }

    pub(crate) fn complete_bytes(&self, env: &Env) -> Result<Vec<u8>> {
        Ok(self.contents(env)?.into_owned().complete()?)
    }

    /// The bits of an integer or pointer. An unsigned 128-bit number wraps.
    pub(crate) fn bits(&self, env: &Env) -> Result<i128> {
        let contents = self.contents(env)?;
        if !contents.missing.is_empty() {
            return Err(symbols::Error::OptimizedOut.into());
        }
        Ok(integer_from(&contents.bytes, self.ty.is_signed()))
    }

    pub(crate) fn to_integer(&self, env: &Env) -> Result<i128> {
        match self.ty.kind() {
            Kind::Reference { .. } => self.referent(env)?.to_integer(env),
            Kind::Float(_) => Ok(self.to_float(env)?.to_integer()),
            Kind::Complex(_) => self.complex_part(0)?.to_integer(env),
            Kind::Array(_) | Kind::Function(_) => Ok(self.to_address(env)?.1.into()),
            Kind::Record(_) | Kind::Void => bail!("Value can't be converted to integer."),
            Kind::Unknown => Err(self.unknown_type(env)),
            _ => self.bits(env),
        }
    }

    pub(crate) fn to_float(&self, env: &Env) -> Result<Float> {
        match self.ty.kind() {
            Kind::Reference { .. } => self.referent(env)?.to_float(env),
            Kind::Float(format) => Ok(Float::from_bytes(&self.complete_bytes(env)?, *format)),
            Kind::Complex(_) => self.complex_part(0)?.to_float(env),
            _ => Ok(Float::from_integer(self.to_integer(env)?, self.ty.is_signed())),
        }
    }

    pub(crate) fn to_address(&self, env: &Env) -> Result<(AddressSpace, u64)> {
        match self.ty.kind() {
            Kind::Reference { .. } => self.referent(env)?.to_address(env),
            Kind::Pointer { space, .. } => Ok((*space, self.bits(env)? as u64)),
            Kind::Array(_) | Kind::Function(_) => self.require_address(),
            _ => Ok((AddressSpace::GLOBAL, self.to_integer(env)? as u64)),
        }
    }

    /// All the characters of an array, a C string or a `std::string`.
    pub(crate) fn to_whole_text(&self, env: &Env) -> Result<Vec<u8>> {
        let text = self.to_text(env, MAX_LOADED as usize + 1)?;
        if text.len() > MAX_LOADED as usize {
            bail!("The string is longer than the limit of {MAX_LOADED} bytes; use a part of it.");
        }
        Ok(text)
    }

    /// At most `limit` of them.
    pub(crate) fn to_text(&self, env: &Env, limit: usize) -> Result<Vec<u8>> {
        if let Some(Container::Text { first, length, .. }) = Container::recognize(self, env) {
            return first
                .with_type(Type::char().array(Some(length.min(limit as u64))))
                .complete_bytes(env);
        }
        if self.ty().as_array().is_some() && (1..=MAX_LOADED).contains(&self.ty().size()) {
            return Ok(self
                .complete_bytes(env)?
                .into_iter()
                .take(limit)
                .take_while(|byte| *byte != 0)
                .collect());
        }
        if env.dry.get() {
            return Ok(Vec::new());
        }
        let (space, address) = self.to_address(env)?;
        read_string(env, space, address, 1, limit).complete()
    }

    pub(crate) fn require_address(&self) -> Result<(AddressSpace, u64)> {
        self.address()
            .ok_or_else(|| error!("Attempt to take address of value not located in memory."))
    }

    pub(crate) fn truth(&self, env: &Env) -> Result<bool> {
        match self.ty.kind() {
            Kind::Reference { .. } => self.referent(env)?.truth(env),
            Kind::Float(_) => Ok(!self.to_float(env)?.is_zero()),
            Kind::Complex(_) => {
                Ok(self.complex_part(0)?.truth(env)? || self.complex_part(1)?.truth(env)?)
            }
            Kind::Function(_) => Ok(true),
            Kind::Array(_) if env.language != Language::Fortran && self.address().is_some() => {
                Ok(true)
            }
            Kind::Array(_) | Kind::Record(_) | Kind::Void => {
                Ok(self.complete_bytes(env)?.iter().any(|byte| *byte != 0))
            }
            _ => Ok(self.implicit_target().is_some() || self.to_integer(env)? != 0),
        }
    }

    pub(crate) fn unknown_type(&self, env: &Env) -> crate::Error {
        let symbol =
            self.address().and_then(|(_, address)| crate::format::symbol_name(env, address));
        let name = symbol.map_or("the value".into(), |(name, _)| format!("'{name}'"));
        if self.ty.stripped().own_name() == Some(PAST_LIMITS) {
            return error!(
                "The type of {name} is too deep or too large: the limit is {MAX_DEPTH} levels and \
                 {MAX_WEIGHT} parts. Cast it to a simpler one."
            );
        }
        error!("{name} has unknown type; cast it to its declared type")
    }
}

/// Refuses to hold more than [`MAX_LOADED`] bytes.
pub(crate) fn check_size(size: u64) -> Result<()> {
    if size > MAX_LOADED {
        bail!(
            "value requires {size} bytes, which is more than the limit of {MAX_LOADED}; use a \
             part of it"
        );
    }
    Ok(())
}

/// Notes the memory that holds the first `bits` at `location`.
fn record(location: &Location, bits: u64, env: &Env) {
    if !env.is_recording() {
        return;
    }
    for piece in location.slice(0, bits) {
        if let Place::Memory { space, address } = piece.place {
            let size = (piece.bit_offset % 8 + piece.bit_size.unwrap_or(0)).div_ceil(8);
            env.record(space, address.wrapping_add(piece.bit_offset / 8), size);
        }
    }
}

/// The little-endian number in the first 16 of `bytes`.
pub(crate) fn integer_from(bytes: &[u8], signed: bool) -> i128 {
    let bytes = &bytes[..bytes.len().min(16)];
    let negative = signed && bytes.last().is_some_and(|byte| byte & 0x80 != 0);
    let mut all = [if negative { 0xff } else { 0 }; 16];
    all[..bytes.len()].copy_from_slice(bytes);
    i128::from_le_bytes(all)
}
