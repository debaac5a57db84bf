//! Arrays and strings, whose bounds and place may be known only at run time.

use symbols::{Attribute, Context, Die, Location, dw};

use super::dwarf::below;
use super::{Array, Extent, Flavor, Kind, MAX_DEPTH, Type};
use crate::Result;
use crate::error::bail;
use crate::value::integer_from;

/// Fortran's limit.
const MAX_RANK: i64 = 15;

/// A bound, count or stride.
#[derive(Clone, Copy)]
enum Number {
    Absent,
    Unknown,
    Known(i64),
}

/// Reads an array's description, evaluating its expressions if there is a context.
struct Reader<'a> {
    context: Option<Context<'a>>,
    is_dynamic: bool,
}

/// The array or string `die`, with what is known of it without a program.
pub(super) fn declared(die: &Die, depth: usize) -> Option<Type> {
    let mut reader = Reader { context: None, is_dynamic: die.has(dw::DW_AT_data_location) };
    let element = element_of(die, depth);
    reader.is_dynamic |= element.is_dynamic();
    let array = reader.array(die, element, None).ok()?;
    Some(Array { dynamic: reader.is_dynamic.then(|| die.clone()), ..array }.into())
}

fn element_of(die: &Die, depth: usize) -> Type {
    if die.has(dw::DW_AT_type) { below(die, depth) } else { Type::character() }
}

impl Type {
    pub(crate) fn is_dynamic(&self) -> bool {
        self.as_array().is_some_and(|array| array.dynamic.is_some())
    }

    /// Whether an object of it is a descriptor, which says where the elements are.
    pub(crate) fn has_descriptor(&self) -> bool {
        let die = self.as_array().and_then(|array| array.dynamic.as_ref());
        die.is_some_and(|die| die.has(dw::DW_AT_data_location))
    }

    /// The layout of the object at `location` now, and where its data is.
    pub(crate) fn resolve(
        &self,
        location: Location,
        context: &Context,
    ) -> Result<(Self, Location)> {
        self.resolve_at(0, location, context)
    }

    /// Elements are read from the debug information again, where an array can be its own element.
    fn resolve_at(
        &self,
        depth: usize,
        location: Location,
        context: &Context,
    ) -> Result<(Self, Location)> {
        if depth > MAX_DEPTH {
            bail!("The array's type is nested more than {MAX_DEPTH} deep.");
        }
        if let Kind::Pointer { target, space } = self.kind()
            && target.is_dynamic()
            && !target.has_descriptor()
            && let Ok((target, _)) = target.resolve_at(depth + 1, Location::unavailable(), context)
        {
            // The length of the rows is the frame's, and the pointer may outlive the frame.
            return Ok((
                Self::new(None, self.size(), Kind::Pointer { target, space: *space }),
                location,
            ));
        }
        let Some((declared, die)) =
            self.as_array().and_then(|array| Some((array, array.dynamic.as_ref()?)))
        else {
            return Ok((self.clone(), location));
        };
        if self.has_descriptor() && location.is_unavailable() {
            return Ok((self.clone(), location));
        }
        let context = context.with_object(&location);
        let lacks = |name| Ok::<_, symbols::Error>(die.dynamic_value(name, &context)? == Some(0));
        let absence = match () {
            _ if lacks(dw::DW_AT_allocated)? => Some(Extent::NotAllocated),
            _ if lacks(dw::DW_AT_associated)? => Some(Extent::NotAssociated),
            _ => None,
        };
        if let Some(extent) = absence {
            return Ok((Array { extent, dynamic: None, ..declared.clone() }.into(), location));
        }
        let (element, _) =
            element_of(die, 0).resolve_at(depth + 1, Location::unavailable(), &context)?;
        let mut reader = Reader { context: Some(context), is_dynamic: false };
        let rank = die.dynamic_value(dw::DW_AT_rank, &context)?;
        let ty = match rank {
            Some(0) => element,
            _ => {
                let mut array = reader.array(die, element, rank)?;
                if self.is_const() {
                    array.element = array.element.qualified(super::Qualifier::Const);
                }
                array.into()
            }
        };
        Ok((
            ty,
            die.location_of(dw::DW_AT_data_location, &context)?.unwrap_or_else(|| location.clone()),
        ))
    }
}

impl Reader<'_> {
    fn array(&mut self, die: &Die, element: Type, rank: Option<i64>) -> Result<Array> {
        if die.tag() == dw::DW_TAG_string_type {
            let extent = self.string_length(die, &element)?;
            return Ok(Array { lower: 1, flavor: Flavor::String, ..Array::new(element, extent) });
        }
        let is_by_columns = match die.unsigned(dw::DW_AT_ordering) {
            Some(ordering) => ordering == u64::from(dw::DW_ORD_col_major.0),
            None => die.language() == symbols::Language::Fortran,
        };
        let mut ranges = Vec::new();
        for child in die.children() {
            match (child.tag(), rank) {
                (dw::DW_TAG_subrange_type, _) | (dw::DW_TAG_generic_subrange, None) => {
                    ranges.push((child, None))
                }
                (dw::DW_TAG_generic_subrange, Some(rank @ 1..=MAX_RANK)) => {
                    ranges
                        .extend((0..rank as u64).map(|dimension| (child.clone(), Some(dimension))));
                }
                _ => {}
            }
        }
        if ranges.len() > MAX_DEPTH {
            bail!("The array has more than {MAX_DEPTH} dimensions.");
        }
        if !is_by_columns {
            ranges.reverse();
        }
        let mut array = None;
        for (range, dimension) in ranges {
            // The array's own stride is that of its elements, and so of the innermost dimension.
            let strided = if array.is_none() && !has_stride(&range) { die } else { &range };
            let element = array.map_or_else(|| element.clone(), Type::from);
            array = Some(self.dimension(&range, strided, dimension, element)?);
        }
        let flavor = match () {
            _ if die.flag(dw::DW_AT_GNU_vector) => Flavor::Vector,
            _ if die.has(dw::DW_AT_allocated) => Flavor::Allocatable,
            _ if die.has(dw::DW_AT_associated) => Flavor::Pointer,
            _ => Flavor::Plain,
        };
        Ok(Array { flavor, ..array.unwrap_or_else(|| Array::new(element, Extent::Open)) })
    }

    fn dimension(
        &mut self,
        range: &Die,
        strided: &Die,
        index: Option<u64>,
        element: Type,
    ) -> Result<Array> {
        use Number::{Absent, Known, Unknown};
        let stride = match self.number(strided, dw::DW_AT_bit_stride, index)? {
            Absent => self.number(strided, dw::DW_AT_byte_stride, index)?,
            Known(bits) if bits % 8 == 0 => Known(bits / 8),
            _ => Unknown,
        };
        let mut number = |name| self.number(range, name, index);
        let lower = number(dw::DW_AT_lower_bound)?;
        let is_placed = !matches!(lower, Unknown) && !matches!(stride, Unknown);
        let start = if let Known(lower) = lower { lower } else { range.default_lower_bound() };
        let extent = match (number(dw::DW_AT_count)?, number(dw::DW_AT_upper_bound)?) {
            _ if !is_placed => Extent::Variable,
            (Known(count), _) => Extent::Known(count.max(0) as u64),
            (_, Known(upper)) => {
                Extent::Known(upper.saturating_sub(start).saturating_add(1).max(0) as u64)
            }
            (Absent, Absent) => Extent::Open,
            _ => Extent::Variable,
        };
        let stride = match stride {
            Known(stride) if stride != element.size() as i64 => Some(stride),
            _ => None,
        };

        Ok(Array { lower: start, stride, is_placed, ..Array::new(element, extent) })
    }

    /// `index` is the dimension, where one description serves all those of an assumed-rank array.
    fn number(&mut self, die: &Die, name: dw::DwAt, index: Option<u64>) -> Result<Number> {
        let Some(attribute) = die.attribute(name) else { return Ok(Number::Absent) };
        if let Some(constant) = die.signed(name) {
            return Ok(Number::Known(constant));
        }
        self.is_dynamic = true;
        let Some(context) = &self.context else { return Ok(Number::Unknown) };
        known(match (attribute, index) {
            (Attribute::Expression(expression), Some(index)) => {
                expression.value(context, &[index]).map(|number| Some(number as i64))
            }
            _ => die.dynamic_value(name, context),
        })
    }

    fn string_length(&mut self, die: &Die, element: &Type) -> Result<Extent> {
        let size = match (die.attribute(dw::DW_AT_string_length), &self.context) {
            (None, _) => self.number(die, dw::DW_AT_byte_size, None)?,
            (Some(Attribute::Reference(_)), _) => {
                self.number(die, dw::DW_AT_string_length, None)?
            }
            (Some(_), Some(context)) => known(stored_length(die, context))?,
            (Some(_), None) => {
                self.is_dynamic = true;
                Number::Unknown
            }
        };
        Ok(match size {
            Number::Known(size) => Extent::Known(size.max(0) as u64 / element.size().max(1)),
            Number::Absent => Extent::Open,
            Number::Unknown => Extent::Variable,
        })
    }
}

fn has_stride(die: &Die) -> bool {
    die.has(dw::DW_AT_byte_stride) || die.has(dw::DW_AT_bit_stride)
}

fn stored_length(string: &Die, context: &Context) -> symbols::Result<Option<i64>> {
    let Some(location) = string.location_of(dw::DW_AT_string_length, context)? else {
        return Ok(None);
    };
    // From DWARF 5 on, the plain size is that of the string's storage.
    let older = string.unsigned(dw::DW_AT_byte_size).filter(|_| string.dwarf_version() < 5);
    let in_bits = string.unsigned(dw::DW_AT_string_length_bit_size).map(|bits| bits / 8);
    let size = string.unsigned(dw::DW_AT_string_length_byte_size).or(in_bits).or(older);
    let bytes = location.read(context.view, size.unwrap_or(8).min(8) as usize)?.complete()?;
    Ok(Some(integer_from(&bytes, true) as i64))
}

/// A bound that the compiler did not keep is unknown; one in unreadable memory is an error.
fn known(number: symbols::Result<Option<i64>>) -> Result<Number> {
    match number {
        Ok(number) => Ok(number.map_or(Number::Unknown, Number::Known)),
        Err(error @ symbols::Error::Memory(_)) => Err(error.into()),
        Err(_) => Ok(Number::Unknown),
    }
}
