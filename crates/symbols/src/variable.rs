//! The locations of variables, and the values of bounds and sizes.

use std::sync::Arc;

use crate::calls::Parameter;
use crate::dwarf::{Entry, Value};
use crate::expression::{Budget, Evaluation};
use crate::{
    AddressSpace, Attribute, Context, Die, Error, FileAddress, Frame, Function, Location, Result,
    Symbol, SymbolKind, dw,
};

impl Die {
    /// Where a variable or parameter is now: by its location, its constant value or its ELF symbol.
    ///
    /// One that belongs to an enclosing function is found in that function's nearest frame.
    pub fn location(&self, context: &Context) -> Result<Location> {
        or_unavailable(Evaluation::new(*context, &Budget::default()).variable(self))
    }

    /// Another attribute that is a location: `DW_AT_data_location`, `DW_AT_string_length`.
    pub fn location_of(&self, name: dw::DwAt, context: &Context) -> Result<Option<Location>> {
        let budget = Budget::default();
        let evaluation = Evaluation::new(*context, &budget);
        let location = match self.attribute(name) {
            None => return Ok(None),
            Some(Attribute::Reference(variable)) => evaluation.variable(&variable),
            Some(_) => {
                evaluation.run(self, name, |evaluation, code| evaluation.location(code, None))
            }
        };
        or_unavailable(location).map(Some)
    }

    /// A bound, count, stride, size or flag that may depend on the program's state.
    pub fn dynamic_value(&self, name: dw::DwAt, context: &Context) -> Result<Option<i64>> {
        let budget = Budget::default();
        let evaluation = Evaluation::new(*context, &budget);
        Ok(Some(match self.attribute(name) {
            None => return Ok(None),
            Some(Attribute::Signed(number)) => number,
            Some(Attribute::Unsigned(number)) => number as i64,
            Some(Attribute::Flag(flag)) => flag.into(),
            Some(Attribute::Reference(variable)) => evaluation.integer_variable(&variable)?,
            Some(_) => {
                evaluation.run(self, name, |evaluation, code| evaluation.number(code, &[]))? as i64
            }
        }))
    }

    /// False for a parameter that is only ever on the stack, as in unoptimised code.
    pub fn may_have_entry_value(&self) -> bool {
        let location = self.entry().own(dw::DW_AT_location);
        !matches!(location, Some(Value::Exprloc(code)) if code.0.first() == Some(&dw::DW_OP_fbreg.0))
    }

    /// The value that a parameter had when its function was entered.
    pub fn entry_location(&self, context: &Context) -> Result<Location> {
        let budget = Budget::default();
        let evaluation = Evaluation::new(*context, &budget);
        let function = evaluation.frame()?.function().filter(|function| !function.is_inlined());
        let passed = || {
            let entry = function.ok_or(Error::OptimizedOut)?.entry();
            let code = expression_at(self.entry(), dw::DW_AT_location, || Ok(entry))?;
            let parameter = code.and_then(Parameter::in_register).ok_or(Error::OptimizedOut)?;
            evaluation.passed_value(&parameter).map(Location::value)
        };
        or_unavailable(passed())
    }
}

fn or_unavailable(location: Result<Location>) -> Result<Location> {
    match location {
        Err(Error::OptimizedOut | Error::NotSaved(_)) => Ok(Location::unavailable()),
        other => other,
    }
}

/// The expression that an attribute holds, or that its list has for the pc.
fn expression_at(
    entry: Entry<'_>,
    name: dw::DwAt,
    pc: impl FnOnce() -> Result<FileAddress>,
) -> Result<Option<&[u8]>> {
    match entry.find(name) {
        Some((_, Value::Exprloc(gimli::Expression(code)) | Value::Block(code))) => {
            Ok(Some(code.slice()))
        }
        Some((holder, list)) => holder.unit.listed_location(list, pc()?),
        None => Ok(None),
    }
}

/// The type of `variable` without typedefs and qualifiers, if it has a size.
fn sized_type(variable: Entry) -> Option<Entry> {
    let chain = std::iter::successors(Some(variable), |entry| entry.reference(dw::DW_AT_type));
    let mut chain = chain.skip(1).take(32).take_while(|entry| entry.tag() != dw::DW_TAG_array_type);
    chain.find(|entry| entry.own(dw::DW_AT_byte_size).is_some())
}

/// The size of a variable that is no array.
pub(crate) fn size_of_scalar(variable: &Die) -> Option<u64> {
    sized_type(variable.entry())?.unsigned(dw::DW_AT_byte_size)
}

impl Evaluation<'_> {
    /// The expression of an attribute at the frame's pc.
    pub(crate) fn expression<'d>(&self, die: &'d Die, name: dw::DwAt) -> Result<Option<&'d [u8]>> {
        expression_at(die.entry(), name, || {
            Ok(self.of(die).module()?.to_file(self.frame()?.lookup_pc()))
        })
    }

    /// Runs an attribute of `die` in the frame of the function that `die` is in.
    fn run<T>(
        self,
        die: &Die,
        name: dw::DwAt,
        run: impl Fn(Evaluation, &[u8]) -> Result<T>,
    ) -> Result<T> {
        let holder = die.related(die.entry().find(name).ok_or(Error::OptimizedOut)?.0);
        let run_in = |frame: Option<&Frame>| {
            let evaluation = self.of(&holder).in_frame(frame);
            run(evaluation, evaluation.expression(&holder, name)?.ok_or(Error::OptimizedOut)?)
        };
        let mut ancestors = die.entry().ancestors();
        let function = ancestors.find(|entry| entry.tag() == dw::DW_TAG_subprogram);
        let function = function.and_then(|entry| die.related(entry).function());
        let is_its_frame = |frame: &Frame| frame.physical_function() == function.as_ref();
        let (Some(owner), Some(frame)) =
            (&function, self.context.frame.filter(|f| !is_its_frame(f)))
        else {
            return run_in(self.context.frame);
        };
        match run_in(None) {
            Err(Error::NoFrame) => {}
            outcome => return outcome,
        }
        let frame = frame.find_outwards(self.context.view, is_its_frame)?;
        run_in(Some(&frame.ok_or_else(|| Error::OtherFrame(owner.name()))?))
    }

    pub(crate) fn variable(self, die: &Die) -> Result<Location> {
        self.check_depth()?;
        if die.has(dw::DW_AT_location) {
            let size = size_of_scalar(die);
            let location = self.run(die, dw::DW_AT_location, |e, code| e.location(code, size))?;
            let location = self.loop_counter(die, location)?;
            let other = if location.is_unavailable() { self.after_call(die) } else { None };
            return Ok(other.or_else(|| self.copy_in_program(die)).unwrap_or(location));
        }
        let bytes = match die.attribute(dw::DW_AT_const_value) {
            Some(Attribute::Unsigned(number)) => u128::from(number).to_le_bytes().into(),
            Some(Attribute::Signed(number)) => i128::from(number).to_le_bytes().into(),
            Some(Attribute::Bytes(bytes)) => bytes.into(),
            Some(Attribute::String(text)) => [text.as_bytes(), &[0]].concat(),
            Some(Attribute::Address(address)) => {
                self.of(die).module()?.to_loaded(address).to_le_bytes().into()
            }
            _ if die.is_external() => return self.by_symbol(die),
            _ => return Err(Error::OptimizedOut),
        };
        Ok(Location::value(bytes))
    }

    /// clang keeps an argument in its register until a call returns, and only then says that it
    /// still has the value that it was passed.
    fn after_call(self, die: &Die) -> Option<Location> {
        let frame = self.context.frame.filter(|frame| frame.pc() != frame.lookup_pc())?;
        die.parent().filter(|owner| Some(owner) == frame.physical_function().map(Function::die))?;
        let address = frame.module()?.to_file(frame.pc());
        let code = expression_at(die.entry(), dw::DW_AT_location, || Ok(address)).ok()??;
        let is_passed =
            matches!(dw::DwOp(*code.first()?), dw::DW_OP_entry_value | dw::DW_OP_GNU_entry_value);
        is_passed.then(|| self.of(die).location(code, None).ok())?
    }

    /// A library's variable that the program refers to lives in the program, by a copy relocation.
    fn copy_in_program(self, die: &Die) -> Option<Location> {
        let program = self.context.view.modules().first()?;
        let is_library = !Arc::ptr_eq(&program.module, die.module());
        if !is_library || !die.is_external() || die.module().gpu_name().is_some() {
            return None;
        }
        global_variable(die.module(), die)?;
        let copy = global_variable(&program.module, die).filter(|s| s.kind == SymbolKind::Data)?;
        Some(Location::memory(AddressSpace::GLOBAL, program.to_loaded(copy.address)))
    }

    fn by_symbol(self, die: &Die) -> Result<Location> {
        let view = self.context.view;
        let mut modules = view.modules().iter();
        let found =
            modules.find_map(|loaded| Some((loaded, global_variable(&loaded.module, die)?)));
        let address = match found.ok_or(Error::OptimizedOut)? {
            (loaded, Symbol { kind: SymbolKind::ThreadLocal, address, .. }) => {
                view.tls_address(loaded, address.0)?
            }
            (loaded, symbol) => loaded.to_loaded(symbol.address),
        };
        Ok(Location::memory(AddressSpace::GLOBAL, address))
    }

    /// The value of a variable that holds a bound or a length.
    pub(crate) fn integer_variable(self, die: &Die) -> Result<i64> {
        let base = sized_type(die.entry());
        let size =
            base.and_then(|base| base.unsigned(dw::DW_AT_byte_size)).unwrap_or(8).clamp(1, 8);
        let bits =
            self.of(die).variable(die)?.read_number(self.context.view, size as usize)? as i64;
        let encoding = base.and_then(|base| base.unsigned(dw::DW_AT_encoding));
        let unused = if encoding == Some(dw::DW_ATE_signed.0.into()) { 64 - 8 * size } else { 0 };
        Ok(bits << unused >> unused)
    }
}

fn global_variable(module: &crate::Module, die: &Die) -> Option<Symbol> {
    let symbols = module.symbols_named(die.linkage_name().or(die.name())?);
    symbols.into_iter().find(|symbol| symbol.is_global)
}
