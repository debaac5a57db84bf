//! Fortran's subscripts, sections, components and calls.

use symbols::{Attribute, Die, dw};

use super::Evaluator;
use crate::error::bail;
use crate::syntax::Node;
use crate::types::{Array, Extent, Flavor, parameters};
use crate::{Result, Type, Value};

/// What a subscript picks from one dimension, counted from 0.
struct Selection {
    first: i64,
    /// The number of elements and the distance between them, unless it is a single index.
    section: Option<(u64, i64)>,
}

/// The array whose first element is `first`, with these counts and strides in bytes, the first
/// dimension first.
fn strided(first: &Value, shape: &[(u64, i64)], flavor: Flavor) -> Value {
    let ty = shape.iter().fold(first.ty().clone(), |element, (count, stride)| {
        let stride = Some(*stride).filter(|stride| *stride != element.size() as i64);
        Array { lower: 1, stride, flavor, ..Array::new(element, Extent::Known(*count)) }.into()
    });
    first.unloaded().with_type(ty)
}

impl Evaluator<'_> {
    pub(super) fn subscripted(&self, value: Value, subscripts: &[Node]) -> Result<Value> {
        let value = if value.ty().is_pointer() { value.pointee(self.env)? } else { value };
        let Some(outermost) = value.ty().as_array() else {
            bail!("Cannot perform substring on this type")
        };
        match outermost.extent {
            Extent::NotAllocated if !self.env.dry.get() => {
                bail!("no such vector element (vector not allocated)")
            }
            Extent::NotAssociated if !self.env.dry.get() => {
                bail!("no such vector element (vector not associated)")
            }
            _ => {}
        }
        let is_string = value.ty().is_string();
        let dimensions: Vec<_> =
            if is_string { vec![outermost] } else { value.ty().dimensions().collect() };
        if dimensions.len() != subscripts.len() {
            bail!("Wrong number of subscripts");
        }
        // A section is a view with strides, so it is taken where those apply.
        let is_section = subscripts.iter().any(|subscript| matches!(subscript, Node::Range(_)));
        let mut first = if is_section { value.frozen(self.env)? } else { value.clone() };
        let mut shape = Vec::new();
        for subscript in subscripts.iter().rev() {
            let Some(dimension) = first.ty().as_array() else { break };
            let selection = self.select(dimension, subscript)?;
            shape.extend(
                selection.section.map(|(count, step)| (count, step.wrapping_mul(dimension.step()))),
            );
            first = first.element(selection.first)?;
        }
        shape.reverse();
        Ok(if is_section {
            strided(&first, &shape, if is_string { Flavor::String } else { Flavor::Plain })
        } else {
            first
        })
    }

    fn select(&self, dimension: &Array, subscript: &Node) -> Result<Selection> {
        let is_dry = self.env.dry.get();
        let has_size = dimension.stride.is_some()
            || dimension.element.as_array().is_none_or(|row| row.count().is_some());
        if !(dimension.is_placed && has_size || is_dry) {
            bail!("The array's shape is not known here.");
        }
        let is_inside = |index: i64| {
            is_dry
                || index >= dimension.lower && dimension.upper().is_none_or(|upper| index <= upper)
        };
        let Node::Range(parts) = subscript else {
            let index = self.integer(subscript)?;
            if !is_inside(index) {
                bail!("no such vector element");
            }
            return Ok(Selection { first: index.wrapping_sub(dimension.lower), section: None });
        };
        let given = |index: usize| parts[index].as_ref().map(|node| self.integer(node)).transpose();
        let (first, step) = (given(0)?.unwrap_or(dimension.lower), given(2)?.unwrap_or(1));
        let Some(last) = given(1)?.or(dimension.upper()) else {
            bail!("The array's last bound is not known; give one.")
        };
        if step == 0 {
            bail!("stride must not be 0");
        }
        let count = ((i128::from(last) - i128::from(first) + i128::from(step)) / i128::from(step))
            .clamp(0, i64::MAX.into()) as i64;
        if count > 0
            && !(is_inside(first) && is_inside(first.wrapping_add(step.wrapping_mul(count - 1))))
        {
            bail!("array subscript out of bounds");
        }
        Ok(Selection {
            first: first.wrapping_sub(dimension.lower),
            section: Some((count as u64, step)),
        })
    }

    /// `object%name`. That of an array is the array of its elements' components.
    pub(super) fn component(&self, object: &Node, name: &str) -> Result<Value> {
        let (env, mut first) = (self.env, self.operand(object)?);
        if first.ty().as_array().is_some() {
            first = first.frozen(env)?;
        }
        let mut shape = Vec::new();
        for dimension in first.ty().clone().dimensions() {
            let Some(count) = dimension.count() else {
                bail!("The array is not allocated, or its size is not known.")
            };
            shape.insert(0, (count, dimension.step()));
            first = first.element(0)?;
        }
        while first.ty().is_pointer() {
            first = first.pointee(env)?;
        }
        if first.ty().as_record().is_none() {
            bail!("Attempt to extract a component of a value that is not a structure.");
        }
        // gfortran wraps a polymorphic object with its table of procedures.
        let is_wrapped = first.ty().own_name().is_some_and(|name| name.starts_with("__class_"));
        if is_wrapped && !name.starts_with('_') {
            first = first.field("_data", env)?.pointee(env)?;
        }
        let is_dynamic =
            first.ty().find_member(name).is_some_and(|member| member.ty().is_dynamic());
        if is_dynamic && !shape.is_empty() {
            bail!("The component {name} has a shape of its own in each element; give subscripts.");
        }
        let component = self.member(&first, name)?;
        Ok(if shape.is_empty() { component } else { strided(&component, &shape, Flavor::Plain) })
    }

    /// Arguments go by address unless they are `value` ones, and strings add their lengths.
    pub(super) fn call_fortran(&self, procedure: &Die, mut arguments: Vec<Value>) -> Result<Value> {
        let (returns, parameters) = (Type::of(procedure), parameters(procedure));
        if self.env.dry.get() {
            return Ok(Value::placeholder(returns));
        }
        if arguments.len() < parameters.len() {
            let strings = arguments.iter().filter(|argument| argument.ty().is_string());
            let lengths: Vec<_> = strings
                .map(|text| Value::from_integer(Type::long(), text.ty().size().into()))
                .collect();
            arguments.extend(lengths);
        }
        if arguments.len() != parameters.len() {
            bail!(
                "Too {} arguments in function call.",
                if arguments.len() < parameters.len() { "few" } else { "many" }
            );
        }
        let mut passed = Vec::new();
        for (argument, parameter) in arguments.into_iter().zip(&parameters) {
            let ty = Type::of(parameter);
            if ty.has_descriptor() || returns.as_array().is_some() {
                bail!(
                    "A procedure that takes an assumed-shape array, or returns an array, cannot \
                     be called."
                );
            }
            let is_ready = ty.is_aggregate()
                || argument.ty().stripped().size() == ty.size()
                    && argument.ty().is_integral() == ty.is_integral();
            passed.push((
                if is_ready { argument } else { self.assignable(argument, &ty)? },
                !is_by_value(parameter),
            ));
        }
        self.run(&self.function(procedure)?, &returns, passed)
    }
}

/// gfortran does not mark `value` arguments, but does not place them through a pointer either.
fn is_by_value(parameter: &Die) -> bool {
    let is_direct = |bytes: &[u8]| match bytes {
        [first, .., last] => *first == dw::DW_OP_fbreg.0 && *last != dw::DW_OP_deref.0,
        [only] => (dw::DW_OP_reg0.0..=dw::DW_OP_reg31.0).contains(only),
        [] => false,
    };
    let location = parameter.attribute(dw::DW_AT_location);
    parameter.flag(dw::DW_AT_artificial)
        || matches!(location, Some(Attribute::Expression(code)) if is_direct(code.bytes()))
}
