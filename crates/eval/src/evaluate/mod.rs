//! Computes the value of a tree.

mod abi;
mod arithmetic;
mod call;
mod compile;
mod convert;
mod device;
mod dollar;
mod fortran;
mod intrinsics;
mod overload;

pub use abi::return_value;
pub(crate) use intrinsics::is_intrinsic;
use symbols::{AddressSpace, SymbolKind, dw};

use crate::env::Env;
use crate::error::{bail, error};
use crate::names::{Binding, Name, Names, function_address};
use crate::syntax::{Binary, Cast, Node, Unary};
use crate::types::{Array, Extent, Kind, split_qualified};
use crate::{Error, Language, Result, Type, Value};

pub(crate) struct Evaluator<'a> {
    names: &'a Names<'a>,
    env: &'a Env<'a>,
}

impl<'a> Evaluator<'a> {
    pub(crate) fn new(names: &'a Names<'a>) -> Self {
        Self { names, env: names.env }
    }

    pub(crate) fn truth(&self, node: &Node) -> Result<bool> {
        self.value(node)?.truth(self.env)
    }

    /// A value of the right type, for which nothing was written or called.
    pub(crate) fn without_effects(&self, node: &Node) -> Result<Value> {
        let was_dry = self.env.dry.replace(true);
        let value = self.value(node);
        self.env.dry.set(was_dry);
        value
    }

    /// The value of `node`, or what it refers to if it is a reference.
    fn operand(&self, node: &Node) -> Result<Value> {
        let value = self.value(node)?;
        if value.ty().is_reference() { value.pointee(self.env) } else { Ok(value) }
    }

    fn integer(&self, node: &Node) -> Result<i64> {
        Ok(self.value(node)?.to_integer(self.env)? as i64)
    }

    fn is_fortran(&self) -> bool {
        self.env.language == Language::Fortran
    }

    pub(crate) fn value(&self, node: &Node) -> Result<Value> {
        let truth = |truth| self.env.language.truth(truth);
        match node {
            Node::Literal(value) => Ok(value.clone()),
            Node::Name(name) => self.named(name),
            Node::Entry(name) => self.at_entry(name),
            Node::History(reference) => self.history(*reference),
            Node::Dollar(name) => self.dollar(name),
            Node::Type(_) => bail!("Attempt to use a type name as an expression"),
            Node::Unary(operator, operand) => self.unary(*operator, operand),
            Node::Binary(operator, a, b) => self.binary_of(*operator, a, b),
            Node::And(a, b) => Ok(truth(self.truth(a)? && self.truth(b)?)),
            Node::Or(a, b) => Ok(truth(self.truth(a)? || self.truth(b)?)),
            Node::Conditional(parts) => {
                self.value(&parts[if self.truth(&parts[0])? { 1 } else { 2 }])
            }
            Node::Comma(a, b) => self.value(a).and_then(|_| self.value(b)),
            Node::Assign(operator, target, source) => {
                Ok(self.assign(*operator, target, || self.value(source))?.1)
            }
            Node::Postfix(operator, target) => {
                Ok(self.assign(Some(*operator), target, || Ok(Value::integer(1)))?.0)
            }
            Node::Member { object, name, arrow } => self.member_of(object, name, *arrow),
            Node::MemberPointer(object, pointer) => {
                self.through_member_pointer(object, pointer).map(|found| found.1)
            }
            Node::Index(array, index) => self.index(array, index),
            Node::Call(callee, arguments) => self.call(callee, arguments, None),
            Node::Range(_) => bail!("A range can only be a subscript."),
            Node::Complex(real, imaginary) => self.complex(real, Some(imaginary)),
            Node::Cast(cast, ty, operand) => self.cast(*cast, ty, operand),
            Node::Repeat(first, count) => self.repeat(first, count),
            Node::Array(elements) => self.array(elements),
            Node::InSpace(space, address) => self.in_space(space, address),
        }
    }

    pub(crate) fn named(&self, name: &Name) -> Result<Value> {
        let binding = self.names.resolve(name)?;
        if let Binding::Variable { scope: Some(scope), .. } | Binding::OfThis { scope, .. } =
            &binding
            && !self.names.is_own(scope)
            && let Some(value) = crate::opener::variable(self.env, name.text())
            && (value.is_ok() || !self.env.dry.get())
        {
            return value;
        }
        let is_local = matches!(binding, Binding::Variable { scope: Some(_), .. });
        let value = self.bound(binding)?;
        Ok(if is_local { crate::opener::with_bounds(value, name.text(), self.env) } else { value })
    }

    fn bound(&self, binding: Binding) -> Result<Value> {
        let env = self.env;
        match binding {
            Binding::Variable { die, ty, .. } => {
                self.mapped_dummy(&die, &ty).unwrap_or_else(|| Value::of_variable(&die, &ty, env))
            }
            Binding::Coordinates(name) => self.coordinates(name),
            Binding::Constant(value) => Ok(value),
            Binding::Functions(dies) => {
                let mut functions = dies.iter().map(|die| self.function(die));
                let first = functions.next().unwrap_or_else(|| bail!("There is no such function."));
                first.or_else(|error| functions.find_map(Result::ok).ok_or(error))
            }
            Binding::Symbol { module, symbol, ty } => {
                let loaded =
                    env.loaded(&module).ok_or_else(|| Error::NoSymbol(symbol.name.clone()))?;
                let address = match symbol.kind {
                    SymbolKind::ThreadLocal => env.view().tls_address(loaded, symbol.address.0)?,
                    _ => loaded.to_loaded(symbol.address),
                };
                Ok(Value::at(ty, AddressSpace::GLOBAL, address))
            }
            Binding::OfThis { this, path, .. } => {
                let this = Value::of_variable(&this, &Type::of(&this), env)?;
                path.iter().try_fold(this, |object, name| self.member(&object.pointee(env)?, name))
            }
            Binding::OfClass { class, name } => match self
                .names
                .lookup("this")
                .and_then(|this| self.bound(this))
            {
                Ok(this)
                    if this.ty().target().is_some_and(|own| own.path_to_base(&class).is_some()) =>
                {
                    self.convert(this.pointee(env)?, &class)?.field(&name, env)
                }
                _ if env.dry.get() => Value::placeholder(class).field(&name, env),
                _ => bail!("Cannot reference non-static field \"{name}\""),
            },
            Binding::Type(_) | Binding::Namespace(_) => {
                bail!("Attempt to use a type name as an expression")
            }
        }
    }

    fn function(&self, die: &symbols::Die) -> Result<Value> {
        Ok(Value::at(
            Type::described_by(die),
            AddressSpace::GLOBAL,
            function_address(die, self.env)?,
        ))
    }

    fn at_entry(&self, name: &Name) -> Result<Value> {
        match self.names.resolve(name)? {
            Binding::Variable { die, .. } if die.tag() == dw::DW_TAG_formal_parameter => {
                Value::at_entry(&die, self.env)
            }
            _ => bail!(
                "@entry can be used only for function parameters, not for \"{}\"",
                name.text()
            ),
        }
    }

    fn unary(&self, operator: Unary, node: &Node) -> Result<Value> {
        let env = self.env;
        if let Unary::Sizeof | Unary::Alignof = operator {
            let ty = self.names.type_of(node)?;
            let ty = ty.referent();
            if ty.as_array().is_some_and(|array| array.extent == Extent::Variable) {
                return Err(symbols::Error::OptimizedOut.into());
            }
            let number = if operator == Unary::Sizeof { ty.size() } else { ty.alignment() };
            return Ok(Value::from_integer(Type::unsigned_long(), number.into()));
        }
        if let (Unary::Address, Node::Name(name)) = (operator, node)
            && let Some(pointer) = self.member_pointer(name)?
        {
            return Ok(pointer);
        }
        let value = self.operand(node)?;
        let symbol = match operator {
            Unary::Address => return value.address_of(env),
            Unary::Dereference => "*",
            Unary::Not => "!",
            Unary::Negate => "-",
            Unary::Complement => "~",
            _ => "+",
        };
        match (operator, value.ty().kind()) {
            (_, Kind::Record(_)) if !self.is_fortran() => self.operator(symbol, vec![value]),
            (Unary::Dereference, _) => self.dereference(value),
            (Unary::Not, _) => Ok(env.language.truth(!value.truth(env)?)),
            _ => self.signed(operator, value),
        }
    }

    /// `&Class::member`.
    fn member_pointer(&self, name: &Name) -> Result<Option<Value>> {
        let Binding::OfClass { class, name } = self.names.resolve(name)? else { return Ok(None) };
        let member = Value::placeholder(class.clone()).field(&name, self.env)?;
        let ty = Type::member_pointer(class, member.ty().clone());
        Ok(Some(Value::from_integer(ty, member.require_address()?.1.into())))
    }

    fn dereference(&self, value: Value) -> Result<Value> {
        match value.ty().kind() {
            Kind::Array(_) => value.element(0),
            Kind::Function(_) => Ok(value),
            Kind::Unknown => Err(value.unknown_type(self.env)),
            _ if value.ty().is_integral() => {
                Ok(Value::at(Type::long(), AddressSpace::GLOBAL, value.bits(self.env)? as u64))
            }
            _ => value.pointee(self.env),
        }
    }

    fn binary_of(&self, operator: Binary, a: &Node, b: &Node) -> Result<Value> {
        let a = self.operand(a)?;
        // The right side may change what the left side names.
        let a = if a.ty().is_aggregate() { a } else { a.loaded_if_small(self.env)? };
        self.binary(operator, a, self.operand(b)?)
    }

    /// Gives the values before and after.
    pub(crate) fn assign(
        &self,
        operator: Option<Binary>,
        target: &Node,
        source: impl FnOnce() -> Result<Value>,
    ) -> Result<(Value, Value)> {
        let env = self.env;
        let mut old = self.operand(target)?;
        let new = match operator {
            Some(operator) => {
                old = old.loaded(env)?;
                self.binary(operator, old.clone(), source()?.referent(env)?)?
            }
            None => source()?,
        };
        let new = match target {
            Node::History(_) => bail!("Left operand of assignment is not a modifiable lvalue."),
            Node::Dollar(name) if env.context.named_register(name)?.is_none() => {
                self.set_convenience(name, new)?
            }
            _ => old.store(&self.assignable(new, old.ty())?, env)?,
        };
        Ok((old, new))
    }

    /// The record that `.` or `->` applies to, through any pointers.
    fn record(&self, node: &Node, arrow: bool) -> Result<Value> {
        let mut object = self.operand(node)?;
        if arrow && object.ty().as_record().is_some() && self.has_operator("->", &object) {
            object = self.operator("->", vec![object])?;
        }
        while object.ty().is_indirect() || !self.is_fortran() && object.ty().as_array().is_some() {
            object = self.dereference(object)?;
        }
        match object.ty().kind() {
            Kind::Record(_) => Ok(object),
            Kind::Unknown => Err(object.unknown_type(self.env)),
            _ => bail!(
                "Attempt to extract a component of a value that is not a structure{}.",
                if arrow { " pointer" } else { "" }
            ),
        }
    }

    fn member_of(&self, object: &Node, name: &str, arrow: bool) -> Result<Value> {
        if self.is_fortran() {
            return self.component(object, name);
        }
        let (object, name) = self.qualified_member(self.record(object, arrow)?, name)?;
        self.member(&object, name)
    }

    /// For `object.Base::name`, the base and the plain name.
    fn qualified_member<'n>(&self, object: Value, name: &'n str) -> Result<(Value, &'n str)> {
        let (Some(qualifier), name) = split_qualified(name) else { return Ok((object, name)) };
        let base = self.names.find_type(qualifier).and_then(|base| object.ty().path_to_base(&base));
        let path = base.ok_or_else(|| error!("There is no base class named {qualifier}."))?;
        Ok((object.follow(&path, self.env)?, name))
    }

    fn member(&self, object: &Value, name: &str) -> Result<Value> {
        if let Some(path) = object.ty().path_to_member(name) {
            return object.follow(&path, self.env);
        }
        match object.ty().find_methods(name) {
            Some((_, methods)) => self.bound(Binding::Functions(methods)),
            None if self.env.language == Language::Cpp => {
                bail!("There is no member or method named {name}.")
            }
            None => bail!("There is no member named {name}."),
        }
    }

    /// For `object.*pointer`, the part of the object that it applies to, and the member.
    fn through_member_pointer(&self, object: &Node, pointer: &Node) -> Result<(Value, Value)> {
        let (env, pointer) = (self.env, self.operand(pointer)?);
        let Kind::MemberPointer { class, target } = pointer.ty().kind() else {
            bail!("non-pointer-to-member value used in pointer-to-member construct");
        };
        let object = self.convert(self.record(object, false)?, class)?;
        if !target.is_function() {
            let member = object.part(target.clone(), pointer.bits(env)? as i64);
            return Ok((object, member));
        }
        let (code, adjustment) = pointer.method_words(env)?;
        let object = object.part(class.clone(), adjustment);
        let address = if code % 2 == 1 { self.virtual_function(&object, code / 8)? } else { code };
        Ok((object, Value::at(target.clone(), AddressSpace::GLOBAL, address)))
    }

    fn index(&self, array: &Node, index: &Node) -> Result<Value> {
        let (env, value) = (self.env, self.operand(array)?);
        match value.ty().kind() {
            Kind::Record(_) => self.operator("[]", vec![value, self.operand(index)?]),
            Kind::Array(array) => {
                let index = self.integer(index)?.wrapping_sub(array.lower);
                let is_inside = array.count().is_some_and(|count| (index as u64) < count);
                if !is_inside && value.address().is_none() && !value.is_optimized_out() {
                    bail!("no such vector element");
                }
                if array.element.as_array().is_some_and(|row| row.count().is_none()) && index != 0 {
                    return Err(symbols::Error::OptimizedOut.into());
                }
                value.element(index)
            }
            Kind::Pointer { target, .. } if value.implicit_target().is_some() => Ok(value
                .pointee(env)?
                .part(target.clone(), self.integer(index)?.wrapping_mul(target.size() as i64))),
            Kind::Pointer { .. } => {
                self.binary(Binary::Add, value, self.operand(index)?)?.pointee(env)
            }
            Kind::Unknown => Err(value.unknown_type(env)),
            _ => bail!("cannot subscript something of type `{}'", value.ty().name(env.language)),
        }
    }

    fn cast(&self, cast: Cast, ty: &Type, node: &Node) -> Result<Value> {
        let value = match node {
            Node::Call(callee, arguments) if cast == Cast::Convert => {
                self.call(callee, arguments, Some(ty))?
            }
            _ => self.value(node)?,
        };
        let value = value.referent(self.env)?;
        match cast {
            Cast::At => value
                .to_address(self.env)
                .map(|(space, address)| Value::at(ty.clone(), space, address)),
            Cast::Reinterpret if ty.is_pointer() => self.pointer_like(&value, ty),
            Cast::Reinterpret if ty.is_reference() => {
                self.pointer_like(&value.address_of(self.env)?, ty)
            }
            Cast::Convert | Cast::Reinterpret => self.convert(value, ty),
            Cast::Dynamic => self.dynamic_cast(&value, ty),
        }
    }

    fn repeat(&self, first: &Node, count: &Node) -> Result<Value> {
        let (first, count) = (self.operand(first)?, self.integer(count)?);
        let Some((space, address)) = first.address() else {
            bail!("Only values in memory can be extended with '@'.")
        };
        if count < 1 {
            bail!("Invalid number {count} of repetitions.");
        }
        if first.ty().size() == 0 {
            bail!("The size of the elements is not known; cast the first to a complete type.");
        }
        Ok(Value::at(self.array_of(first.ty(), count as u64)?, space, address))
    }

    fn array_of(&self, element: &Type, count: u64) -> Result<Type> {
        if !element.is_bounded() {
            bail!("The type is nested too deeply.");
        }
        Ok(Array {
            lower: self.is_fortran().into(),
            ..Array::new(element.clone(), Extent::Known(count))
        }
        .into())
    }

    fn array(&self, nodes: &[Node]) -> Result<Value> {
        let values = nodes.iter().map(|node| self.operand(node)).collect::<Result<Vec<_>>>()?;
        let element = values.first().map_or_else(Type::int, |first| first.ty().clone());
        if values.iter().any(|value| value.ty().size() != element.size()) {
            bail!("array elements must all be the same size");
        }
        self.packed(&element, values)
    }

    /// An array of `values`, each converted to `element`.
    fn packed(&self, element: &Type, values: Vec<Value>) -> Result<Value> {
        let ty = self.array_of(element, values.len() as u64)?;
        crate::value::check_size(ty.size())?;
        let mut bytes = Vec::new();
        for value in values {
            bytes.extend(self.convert(value, element)?.complete_bytes(self.env)?);
        }
        Ok(Value::from_bytes(ty, bytes))
    }

    fn in_space(&self, name: &str, address: &Node) -> Result<Value> {
        let Some((_, space)) = crate::format::SPACES.iter().find(|space| space.0 == name) else {
            bail!(
                "There is no address space named {name}; use global, generic, local, private_lane \
                 or private_wave."
            );
        };
        Ok(Value::from_integer(Type::void().pointer_in(*space), self.integer(address)?.into()))
    }
}
