//! Where the System V x86-64 convention puts arguments and results.

use symbols::{AddressSpace, Architecture, Die};

use crate::env::Env;
use crate::error::bail;
use crate::types::{FloatFormat, Kind, MAX_DEPTH, Position, Role};
use crate::value::integer_from;
use crate::{CallArguments, Context, Result, ReturnRegisters, Type, Value};

const RED_ZONE: u64 = 128;
const INTEGER_REGISTERS: usize = 6;
const SSE_REGISTERS: usize = 8;

/// Of eight bytes of a value. Where members overlap, the later class wins.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Class {
    Padding,
    /// The upper half of the SSE register that the eight bytes before are in.
    SseUpper,
    Sse,
    X87,
    Integer,
}

/// `None` for what is passed in memory.
fn classify(ty: &Type) -> Option<Vec<Class>> {
    let mut classes =
        vec![Class::Padding; Some(ty.size()).filter(|size| *size <= 16)?.div_ceil(8) as usize];
    mark(ty, 0, &mut classes, &mut (MAX_DEPTH * 16))?;
    let is_x87 = |class: &Class| *class == Class::X87;
    (!classes.iter().any(is_x87) || classes.iter().all(is_x87)).then_some(classes)
}

fn mark(ty: &Type, offset: u64, classes: &mut [Class], budget: &mut usize) -> Option<()> {
    *budget = budget.checked_sub(1)?;
    let [low, high] = match ty.kind() {
        Kind::Record(record) => {
            for member in record.members().iter().filter(|member| member.role != Role::Static) {
                let Position::Bits(bits) = member.position else { return None };
                let start = offset.checked_add(bits / 8)?;
                match member.bits {
                    Some(_) => *classes.get_mut(start as usize / 8)? = Class::Integer,
                    None => mark(&member.ty(), start, classes, budget)?,
                }
            }
            return Some(());
        }
        Kind::Array(array) if !ty.is_vector() => {
            let mut offsets =
                (0..array.count().unwrap_or(0)).map(|index| offset + index * array.element.size());
            return offsets.try_for_each(|offset| mark(&array.element, offset, classes, budget));
        }
        Kind::Complex(part) => {
            return [offset, offset + part.size()]
                .into_iter()
                .try_for_each(|offset| mark(part, offset, classes, budget));
        }
        Kind::Float(FloatFormat::Extended) => [Class::X87; 2],
        Kind::Float(_) | Kind::Array(_) => [Class::Sse, Class::SseUpper],
        _ => [Class::Integer; 2],
    };
    let first = offset.is_multiple_of(ty.alignment()).then_some(offset as usize / 8)?;
    for (index, class) in [low, high].into_iter().take(ty.size().div_ceil(8) as usize).enumerate() {
        let merged = classes.get_mut(first + index)?;
        *merged = class.max(*merged);
    }
    Some(())
}

fn is_extended_complex(ty: &Type) -> bool {
    matches!(ty.kind(), Kind::Complex(part) if part.float_format() == Some(FloatFormat::Extended))
}

/// The registers of a result; `None` if the caller gives memory for it.
fn result_classes(ty: &Type) -> Option<Vec<Class>> {
    match () {
        _ if is_extended_complex(ty) => Some(vec![Class::X87; 4]),
        _ if ty.is_passed_by_address() => None,
        _ => classify(ty),
    }
}

/// What `function` returned, from the registers just after its return. `None` if it returns nothing.
pub fn return_value(
    function: &Die,
    registers: &ReturnRegisters,
    context: &dyn Context,
) -> Result<Option<Value>> {
    let ty = Type::of(function);
    if ty.is_void() {
        return Ok(None);
    }
    if function.module().architecture() == Architecture::X86_64 {
        return result(&ty, registers, &Env::plain(context)).map(Some);
    }
    let is_scalar = !matches!(ty.kind(), Kind::Record(_) | Kind::Array(_) | Kind::Complex(_));
    match registers.integer[0].to_le_bytes().get(..ty.size() as usize) {
        Some(bytes) if is_scalar => Ok(Some(Value::from_bytes(ty, bytes.into()))),
        _ => bail!("On the GPU, only a scalar result can be found."),
    }
}

impl super::Evaluator<'_> {
    /// The registers, by name, that make `value` the result of `function`.
    pub(crate) fn place_result(
        &self,
        value: Value,
        function: &Die,
        env: &Env,
    ) -> Result<Vec<(&'static str, Vec<u8>)>> {
        let ty = Type::of(function);
        if ty.is_void() {
            return Ok(Vec::new());
        }
        let bytes = self.convert(value, &ty)?.complete_bytes(env)?;
        let (mut integers, mut vectors) =
            (["rax", "rdx"].into_iter(), ["xmm0", "xmm1"].into_iter());
        let register = |class| match class {
            Class::Integer => integers.next(),
            Class::Sse => vectors.next(),
            _ => None,
        };
        match result_classes(&ty)
            .and_then(|it| it.into_iter().map(register).collect::<Option<Vec<_>>>())
        {
            Some(names) => Ok(names.into_iter().zip(bytes.chunks(8).map(Vec::from)).collect()),
            None => {
                bail!("A result of type {} cannot be returned by force.", ty.name(env.language))
            }
        }
    }
}

pub(super) fn result(ty: &Type, registers: &ReturnRegisters, env: &Env) -> Result<Value> {
    if ty.is_void() {
        return Ok(Value::void());
    }
    if ty.is_vector() && ty.size() > 16 || ty.size() == 0 {
        bail!("A result of type {} cannot be determined.", ty.name(env.language));
    }
    let Some(classes) = result_classes(ty) else {
        return Value::at(ty.clone(), AddressSpace::GLOBAL, registers.integer[0])
            .loaded_if_small(env);
    };
    let (mut integers, mut vectors) = (registers.integer.iter(), registers.sse.iter());
    let mut x87 = registers.x87.iter().flat_map(|number| number.iter().copied().chain([0; 6]));
    let (mut bytes, mut vector) = (Vec::new(), [0; 16]);
    for class in classes {
        match class {
            Class::Padding => bytes.extend([0; 8]),
            Class::Integer => bytes.extend(integers.next().unwrap_or(&0).to_le_bytes()),
            Class::X87 => bytes.extend(x87.by_ref().take(8)),
            Class::SseUpper => bytes.extend(&vector[8..]),
            Class::Sse => {
                vector = vectors.next().copied().unwrap_or_default();
                bytes.extend(&vector[..8]);
            }
        }
    }
    bytes.truncate(ty.size() as usize);
    Ok(Value::from_bytes(ty.clone(), bytes))
}

/// A call that is being laid out.
pub(super) struct CallFrame<'a> {
    env: &'a Env<'a>,
    registers: CallArguments,
    stack: Vec<u8>,
}

impl<'a> CallFrame<'a> {
    pub(super) fn new(env: &'a Env, returns: &Type) -> Result<Self> {
        if env.frame().is_none() {
            bail!("You can't do that without a process to debug.");
        }
        if env.view().architecture() != Architecture::X86_64 {
            bail!("Functions cannot be called on the GPU; select a host thread.");
        }
        let top = integer_from(&env.view().register(symbols::register::RSP)?, false) as u64;
        let registers =
            CallArguments { stack_pointer: top.wrapping_sub(RED_ZONE), ..CallArguments::default() };
        let mut frame = Self { env, registers, stack: Vec::new() };
        if result_classes(returns).is_none() {
            let address = frame.reserve(returns.size());
            frame.registers.integer.push(address);
        }
        Ok(frame)
    }

    fn reserve(&mut self, size: u64) -> u64 {
        self.registers.stack_pointer = self.registers.stack_pointer.wrapping_sub(size) & !63;
        self.registers.stack_pointer
    }

    /// `value` in memory: where it is, or else a copy that lasts as long as the call.
    pub(super) fn in_memory(&mut self, value: Value) -> Result<Value> {
        if value.address().is_some() && !value.ty().is_strided() {
            return Ok(value);
        }
        let bytes = value.complete_bytes(self.env)?;
        let address = self.reserve(bytes.len() as u64);
        self.env.context.write_memory(AddressSpace::GLOBAL, address, &bytes)?;
        Ok(Value::at(value.ty().clone(), AddressSpace::GLOBAL, address))
    }

    pub(super) fn push(&mut self, argument: &Value) -> Result<()> {
        let ty = argument.ty();
        if ty.is_passed_by_address() || ty.is_vector() && ty.size() > 16 {
            bail!(
                "An argument of type {} cannot be passed by value.",
                ty.brief_name(self.env.language)
            );
        }
        let mut bytes = argument.complete_bytes(self.env)?;
        let is_negative = ty.is_signed() && bytes.last().is_some_and(|byte| byte & 0x80 != 0);
        bytes.resize(bytes.len().next_multiple_of(8), if is_negative { 0xff } else { 0 });
        let CallArguments { integer, sse, .. } = &mut self.registers;
        let fits = |classes: &Vec<Class>| {
            let count = |class| classes.iter().filter(|other| **other == class).count();
            count(Class::X87) == 0
                && integer.len() + count(Class::Integer) <= INTEGER_REGISTERS
                && sse.len() + count(Class::Sse) <= SSE_REGISTERS
        };
        let Some(classes) = classify(ty).filter(fits) else {
            self.stack.resize(self.stack.len().next_multiple_of(ty.alignment() as usize), 0);
            self.stack.extend(bytes);
            return Ok(());
        };
        for (class, eight) in classes.into_iter().zip(bytes.chunks(8)) {
            let word = integer_from(eight, false);
            match (class, sse.last_mut()) {
                (Class::Integer, _) => integer.push(word as u64),
                (Class::SseUpper, Some(vector)) => vector[8..].copy_from_slice(eight),
                (Class::Sse, _) => sse.push(word.to_le_bytes()),
                _ => {}
            }
        }
        Ok(())
    }

    pub(super) fn run(mut self, address: u64) -> Result<ReturnRegisters> {
        let bottom = self.reserve(self.stack.len() as u64);
        if !self.stack.is_empty() {
            self.env.context.write_memory(AddressSpace::GLOBAL, bottom, &self.stack)?;
        }
        self.env.context.call_function(address, self.registers)
    }
}
