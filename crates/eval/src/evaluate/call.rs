//! Calls of the program's functions, methods and operators.

use symbols::{AddressSpace, Attribute, Die, SymbolKind, dw};

use super::abi::{self, CallFrame};
use super::overload::best_overload;
use super::{Evaluator, is_intrinsic};
use crate::containers::Container;
use crate::error::{bail, error};
use crate::names::Binding;
use crate::syntax::Node;
use crate::types::{Kind, split_qualified};
use crate::value::Home;
use crate::{Language, Result, Type, Value};

impl Evaluator<'_> {
    pub(super) fn operands(&self, nodes: &[Node]) -> Result<Vec<Value>> {
        let read = |value: Value| {
            if value.ty().is_aggregate() { Ok(value) } else { value.loaded_if_small(self.env) }
        };
        nodes.iter().map(|node| read(self.operand(node)?)).collect()
    }

    /// `returns` is the type that the call is cast to, which a function with no debug information needs.
    pub(super) fn call(
        &self,
        callee: &Node,
        arguments: &[Node],
        returns: Option<&Type>,
    ) -> Result<Value> {
        let function = match callee {
            Node::Dollar(name) if let Some(result) = self.convenience_function(name, arguments) => {
                return result;
            }
            Node::Name(name) => match self.names.resolve(name) {
                Err(_) | Ok(Binding::Symbol { .. })
                    if is_intrinsic(self.env.language, name.text()) =>
                {
                    return self.intrinsic(&name.text().to_lowercase(), arguments);
                }
                Ok(Binding::Functions(dies)) => {
                    return self.call_overloaded(name.text(), &dies, self.operands(arguments)?);
                }
                Ok(Binding::OfThis { this, scope, mut path }) => {
                    let method = path.pop().unwrap_or_default();
                    let object =
                        self.bound(Binding::OfThis { this, scope, path })?.pointee(self.env)?;
                    return self.call_method(object, &method, self.operands(arguments)?);
                }
                _ => self.operand(callee)?,
            },
            Node::Member { object, name, arrow } if !self.is_fortran() => {
                return self.call_method(
                    self.record(object, *arrow)?,
                    name,
                    self.operands(arguments)?,
                );
            }
            Node::MemberPointer(object, pointer) => {
                let (object, function) = self.through_member_pointer(object, pointer)?;
                let this = function.ty().is_function().then_some(object);
                return self.call_value(
                    function,
                    this.into_iter().chain(self.operands(arguments)?).collect(),
                    returns,
                );
            }
            _ => self.operand(callee)?,
        };
        if self.is_fortran() && !function.ty().target().unwrap_or(function.ty()).is_function() {
            return self.subscripted(function, arguments);
        }
        self.call_value(function, self.operands(arguments)?, returns)
    }

    fn call_value(
        &self,
        callee: Value,
        arguments: Vec<Value>,
        returns: Option<&Type>,
    ) -> Result<Value> {
        match callee.ty().kind() {
            Kind::Record(_) => self.operator("()", [vec![callee], arguments].concat()),
            Kind::Pointer { .. } => self.invoke(&callee.pointee(self.env)?, arguments, returns),
            _ => self.invoke(&callee, arguments, returns),
        }
    }

    fn call_overloaded(
        &self,
        name: &str,
        overloads: &[Die],
        arguments: Vec<Value>,
    ) -> Result<Value> {
        let Some(die) = best_overload(overloads, &arguments, None) else {
            bail!("Cannot resolve function {name} to any overloaded instance");
        };
        if matches!(die.language(), symbols::Language::Fortran) {
            return self.call_fortran(die, arguments);
        }
        self.invoke(&self.function(die)?, arguments, None)
    }

    fn call_method(
        &self,
        object: Value,
        full_name: &str,
        mut arguments: Vec<Value>,
    ) -> Result<Value> {
        let (object, name) = self.qualified_member(object, full_name)?;
        if let Some(result) = Container::method(&object, name, &arguments, self.env) {
            return result;
        }
        let Some((path, overloads)) = object.ty().find_methods(name) else {
            let class = || object.ty().brief_name(self.env.language);
            let member = self
                .member(&object, name)
                .map_err(|_| error!("Couldn't find method {}::{name}", class()))?;
            return self.call_value(member.referent(self.env)?, arguments, None);
        };
        let Some(die) = best_overload(&overloads, &arguments, Some(object.ty())) else {
            bail!(
                "Cannot resolve method {}::{name} to any overloaded instance",
                object.ty().brief_name(self.env.language)
            );
        };
        let (this, ty) = (object.follow(&path, self.env)?, Type::described_by(die));
        let function = match die.attribute(dw::DW_AT_vtable_elem_location) {
            Some(Attribute::Expression(slot)) if name == full_name && !self.env.dry.get() => {
                let address = self.virtual_function(&this, slot.value(&self.env.dwarf(), &[])?)?;
                Value::at(ty.clone(), AddressSpace::GLOBAL, address)
            }
            _ => self.function(die)?,
        };
        if ty.signature().is_some_and(|signature| signature.is_method) {
            arguments.insert(0, this);
        }
        self.invoke(&function, arguments, None)
    }

    pub(super) fn virtual_function(&self, object: &Value, slot: u64) -> Result<u64> {
        let (space, address) = object.require_address()?;
        self.env.read_word(
            space,
            self.env.read_word(space, address)?.wrapping_add(slot.wrapping_mul(8)),
        )
    }

    pub(super) fn has_operator(&self, symbol: &str, object: &Value) -> bool {
        object.ty().find_methods(&format!("operator{symbol}")).is_some()
    }

    /// An operator of which some operand is a class: a method of the first, or a free function.
    pub(super) fn operator(&self, symbol: &str, mut operands: Vec<Value>) -> Result<Value> {
        let name = format!("operator{symbol}");
        if let [first, rest @ ..] = &operands[..] {
            if let Some(result) = Container::method(first, &name, rest, self.env) {
                return result;
            }
            let methods =
                first.ty().find_methods(&name).map(|(_, methods)| methods).unwrap_or_default();
            if best_overload(&methods, rest, Some(first.ty())).is_some() {
                return self.call_method(operands.remove(0), &name, operands);
            }
        }
        if self.env.language != Language::Cpp {
            bail!("Structure has no component named {name}.");
        }
        // The namespaces of the operands' classes are searched too.
        let namespaces = operands
            .iter()
            .filter_map(|operand| split_qualified(operand.ty().stripped().own_name()?).0);
        let names =
            namespaces.map(|namespace| format!("{namespace}::{name}")).chain([name.clone()]);
        let overloads = names.flat_map(|name| match self.names.lookup(&name) {
            Ok(Binding::Functions(dies)) => dies,
            _ => Vec::new(),
        });
        let overloads: Vec<_> = overloads.collect();
        match best_overload(&overloads, &operands, None) {
            Some(die) => self.invoke(&self.function(die)?, operands, None),
            None if overloads.is_empty() => Err(crate::Error::NoSymbol(name)),
            None => bail!("Cannot resolve function {name} to any overloaded instance"),
        }
    }

    /// Converts the arguments as C does, and runs `function`. A method's first is the object.
    pub(super) fn invoke(
        &self,
        function: &Value,
        arguments: Vec<Value>,
        returns: Option<&Type>,
    ) -> Result<Value> {
        let env = self.env;
        let Some(signature) = function.ty().signature() else {
            bail!(
                "Cannot call something of type {}; cast it to a function pointer.",
                function.ty().name(env.language)
            );
        };
        let is_described = !matches!(signature.returns.kind(), Kind::Unknown);
        let Some(returns) = Some(&signature.returns).filter(|_| is_described).or(returns) else {
            let symbol =
                crate::format::symbol_name(env, function.require_address()?.1).unwrap_or_default();
            bail!(
                "'{}' has unknown return type; cast the call to its declared return type",
                symbol.0
            );
        };
        if arguments.len() < signature.parameters.len() {
            bail!("Too few arguments in function call.");
        }
        if arguments.len() > signature.parameters.len()
            && signature.prototyped
            && !signature.variadic
        {
            bail!("Too many arguments in function call.");
        }
        if env.dry.get() {
            return Ok(Value::placeholder(returns.clone()));
        }
        // Conversions may call `malloc`, so they come before anything is put on the stack.
        let mut converted = Vec::new();
        for (index, argument) in arguments.into_iter().enumerate() {
            let parameter =
                signature.parameters.get(index).filter(|_| signature.prototyped || is_described);
            let is_this = index == 0 && signature.is_method && argument.ty().as_record().is_some();
            converted.push(
                match parameter.map(|ty| (ty, ty.target().filter(|_| is_this || ty.is_reference())))
                {
                    Some((_, Some(target))) if argument.ty().is_same(target) => (argument, true),
                    Some((_, Some(target))) => (self.assignable(argument, target)?, true),
                    Some((ty, None)) if signature.prototyped => {
                        (self.assignable(argument, ty)?, false)
                    }
                    Some((ty, None)) => (self.promoted(self.assignable(argument, ty)?)?, false),
                    None => (self.promoted(argument)?, false),
                },
            );
        }
        self.run(function, returns, converted)
    }

    /// An argument that no prototype describes.
    fn promoted(&self, argument: Value) -> Result<Value> {
        match argument.ty().kind() {
            Kind::Float(_) if argument.ty().size() < 8 => self.convert(argument, &Type::double()),
            Kind::Array(_) | Kind::Function(_) if !argument.ty().is_vector() => {
                self.convert(argument, &Type::void().pointer())
            }
            Kind::Unknown => Err(argument.unknown_type(self.env)),
            _ => Ok(argument),
        }
    }

    /// Each argument says whether its address is what is passed.
    pub(super) fn run(
        &self,
        function: &Value,
        returns: &Type,
        arguments: Vec<(Value, bool)>,
    ) -> Result<Value> {
        let env = self.env;
        let (_, mut address) = function.require_address()?;
        let symbol = env.module_at(address).and_then(|loaded| loaded.symbol_at(address));
        if symbol.is_some_and(|(symbol, _)| matches!(symbol.kind, SymbolKind::IndirectFunction)) {
            address = CallFrame::new(env, &Type::long())?.run(address)?.integer[0];
        }
        let mut frame = CallFrame::new(env, returns)?;
        for (argument, by_address) in arguments {
            let argument =
                if by_address { frame.in_memory(argument)?.address_of(env)? } else { argument };
            frame.push(&argument)?;
        }
        // A result in memory is on a part of the stack that the next call reuses.
        Ok(abi::result(returns, &frame.run(address)?, env)?
            .loaded_if_small(env)?
            .with_home(Home::Nowhere))
    }
}
