//! DWARF expressions, with the extensions for heterogeneous debugging.

mod machine;
mod number;
mod operations;

use std::cell::Cell;

use machine::Machine;

use crate::dwarf::Unit;
use crate::unwind::registers::Registers;
use crate::{Die, Error, Frame, LoadedModule, Location, Piece, Place, Result, ThreadView};

/// How many operations one question may take, across all the expressions that it leads to.
const MOST_OPERATIONS: u64 = 100_000;
/// How deeply expressions may lead to others.
const DEEPEST_NESTING: u32 = 48;

/// What a location is worked out against.
#[derive(Clone, Copy)]
pub struct Context<'a> {
    /// The thread.
    pub view: &'a dyn ThreadView,
    /// The frame in which the question is asked.
    pub frame: Option<&'a Frame>,
    /// What `DW_OP_push_object_address` pushes.
    pub object: Option<&'a Location>,
}

impl<'a> Context<'a> {
    /// A context without an object.
    pub fn new(view: &'a dyn ThreadView, frame: Option<&'a Frame>) -> Self {
        Self { view, frame, object: None }
    }

    /// The same, for the bounds or data of `object`.
    pub fn with_object(self, object: &'a Location) -> Self {
        Self { object: Some(object), ..self }
    }
}

/// An expression that an attribute holds.
#[derive(Clone, Debug)]
pub struct Expression {
    owner: Die,
    bytes: Vec<u8>,
}

impl Expression {
    pub(crate) fn new(owner: Die, bytes: &[u8]) -> Self {
        Self { owner, bytes: bytes.into() }
    }

    /// Its encoding.
    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// Runs it with `stack` pushed first, and gives the number left on top.
    pub fn value(&self, context: &Context, stack: &[u64]) -> Result<u64> {
        let budget = Budget::default();
        Evaluation::new(*context, &budget).of(&self.owner).number(&self.bytes, stack)
    }
}

/// Counts the operations of one question.
#[derive(Default)]
pub(crate) struct Budget(Cell<u64>);

/// How many operations a copy of `pieces` counts as. A known value may be of any length.
fn cost(pieces: &[Piece]) -> u64 {
    let length =
        |piece: &Piece| if let Place::Value(bytes) = &piece.place { bytes.len() } else { 0 };
    pieces.iter().map(|piece| 1 + length(piece) as u64 / 64).sum()
}

impl Budget {
    fn spend(&self, operations: u64) -> Result<()> {
        self.0.set(self.0.get().saturating_add(operations));
        if self.0.get() > MOST_OPERATIONS {
            let problem = format!("an expression does not end within {MOST_OPERATIONS} operations");
            return Err(Error::dwarf(problem));
        }
        Ok(())
    }
}

/// Everything that an expression can ask about.
#[derive(Clone, Copy)]
pub(crate) struct Evaluation<'a> {
    pub context: Context<'a>,
    /// The entry that holds the expression. Call frame rules have none.
    owner: Option<&'a Die>,
    /// The registers and module for call frame rules, which run before their frame exists.
    unwinding: Option<(&'a Registers, Option<&'a LoadedModule>)>,
    budget: &'a Budget,
    depth: u32,
}

impl<'a> Evaluation<'a> {
    pub fn new(context: Context<'a>, budget: &'a Budget) -> Self {
        Self { context, owner: None, unwinding: None, budget, depth: 0 }
    }

    pub fn unwinding(self, registers: &'a Registers, module: Option<&'a LoadedModule>) -> Self {
        Self { unwinding: Some((registers, module)), ..self }
    }

    /// For an expression of `owner`, which this one led to.
    pub fn of(self, owner: &'a Die) -> Self {
        Self { owner: Some(owner), depth: self.depth + 1, ..self }
    }

    pub fn in_frame(self, frame: Option<&'a Frame>) -> Self {
        Self { context: Context { frame, ..self.context }, ..self }
    }

    pub fn frame(&self) -> Result<&'a Frame> {
        self.context.frame.ok_or(Error::NoFrame)
    }

    /// Fails once expressions have led to each other too many times.
    pub fn check_depth(&self) -> Result<()> {
        self.budget.spend(1)?;
        if self.depth > DEEPEST_NESTING { Err(Error::OptimizedOut) } else { Ok(()) }
    }

    fn owner(&self) -> Result<&'a Die> {
        self.owner.ok_or_else(|| Error::dwarf("a call frame rule refers to a unit"))
    }

    fn unit(&self) -> Result<Unit<'a>> {
        Ok(self.owner()?.entry().unit)
    }

    /// Where the expression's module is loaded.
    pub fn module(&self) -> Result<&'a LoadedModule> {
        if let Some((_, Some(module))) = self.unwinding {
            return Ok(module);
        }
        let wanted = self.owner()?.module();
        let own = self.context.frame.and_then(Frame::module);
        let mut modules = own.into_iter().chain(self.context.view.modules());
        modules.find(|loaded| std::sync::Arc::ptr_eq(&loaded.module, wanted)).ok_or_else(|| {
            Error::Target(format!("{} is not loaded in this thread.", wanted.path().display()))
        })
    }

    /// Runs a location description for a value of `size` bytes.
    pub fn location(self, code: &[u8], size: Option<u64>) -> Result<Location> {
        Machine::new(self).locate(code, None, size)
    }

    /// Runs a call frame rule, which starts with the CFA on the stack.
    pub fn rule(self, code: &[u8], cfa: Option<Location>) -> Result<Location> {
        Machine::new(self).locate(code, cfa, None)
    }

    /// Runs an expression for the number that it leaves.
    pub fn number(self, code: &[u8], stack: &[u64]) -> Result<u64> {
        Ok(Machine::new(self).compute(code, stack)?.word())
    }

    /// The same, as the bytes of a value that may be wider than an address.
    pub fn bytes(self, code: &[u8]) -> Result<Vec<u8>> {
        Ok(Machine::new(self).compute(code, &[])?.bytes())
    }
}
