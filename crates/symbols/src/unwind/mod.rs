//! Stack frames: physical ones, inlined calls, tail calls and signal trampolines.

mod cfi;
mod code;
mod guess;
mod physical;
pub(crate) mod registers;
pub(crate) mod rules;

use std::sync::Arc;

pub(crate) use cfi::{CallFrameIndex, counted};
pub use code::CodeCache;
use physical::Physical;
use registers::Registers;

use crate::calls::tail_calls_between;
use crate::register::PC;
use crate::{
    Architecture, Error, FileAddress, Function, Language, LineEntry, LoadedModule, Location,
    Module, Result, Scope, ScopeKind, SourceLine, Symbol, ThreadView,
};

/// What a frame stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FrameKind {
    /// A function on the stack.
    Normal,
    /// A call that the compiler copied into its caller.
    Inlined,
    /// The code that a signal handler returns to.
    SignalTrampoline,
    /// A function that ended by jumping to its callee, and so is no longer on the stack.
    TailCall,
}

/// Tells a frame from the others for as long as it lives.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct FrameId {
    /// Its canonical frame address; 0 for a GPU kernel and where it is unknown.
    pub cfa: u64,
    /// Where its function, maybe inlined, starts in memory.
    pub function: u64,
    /// How many inlined calls lie between it and its physical frame.
    pub depth: u32,
}

impl FrameId {
    /// Whether `other` called it, at any remove.
    pub fn is_inner_than(&self, other: &FrameId, architecture: Architecture) -> bool {
        is_deeper(self.cfa, other.cfa, architecture)
            || self.cfa == other.cfa && self.depth > other.depth
    }
}

fn is_deeper(cfa: u64, other: u64, architecture: Architecture) -> bool {
    match architecture {
        Architecture::X86_64 => cfa < other,
        Architecture::Amdgpu => cfa > other,
    }
}

/// One line of a backtrace.
#[derive(Clone, Debug)]
pub struct Frame {
    physical: Arc<Physical>,
    /// Which of the physical frame's functions it is, from the innermost.
    index: usize,
}

impl Frame {
    /// The frame that the thread is executing.
    pub fn innermost(view: &dyn ThreadView) -> Result<Frame> {
        let registers = Registers::live(view.architecture());
        let pc = registers.home(PC, false).read_number(view, 8)? as u64;
        Ok(Self { physical: Arc::new(Physical::new(view, pc, registers, false)), index: 0 })
    }

    /// The next frame out; `None` after the outermost, which lies beyond `main`.
    pub fn caller(&self, view: &dyn ThreadView) -> Result<Option<Frame>> {
        let physical = &self.physical;
        if self.depth() > 0 {
            return Ok(Some(Self { physical: physical.clone(), index: self.index + 1 }));
        }
        if let Some(caller) = &physical.known_caller {
            return Ok(Some(Self { physical: caller.clone(), index: 0 }));
        }
        let Some(caller) = physical.caller(view)? else { return Ok(None) };
        let mut caller = Self { physical: Arc::new(caller), index: 0 };
        if physical.kind == FrameKind::Normal && !physical.functions().is_empty() {
            for pc in tail_calls_between(view, &caller, physical.entry).unwrap_or_default() {
                caller.physical = Arc::new(physical.tail_caller(view, pc, caller.physical));
            }
        }
        Ok(Some(caller))
    }

    /// This frame, and then its callers as far as they can be found. A corrupt stack may not end.
    pub fn outwards<'a>(&self, view: &'a dyn ThreadView) -> impl Iterator<Item = Frame> + use<'a> {
        std::iter::successors(Some(self.clone()), move |frame| frame.caller(view).ok()?)
    }

    /// The nearest of those that passes `test`. It fails rather than look very far.
    pub fn find_outwards(
        &self,
        view: &dyn ThreadView,
        test: impl Fn(&Frame) -> bool,
    ) -> Result<Option<Frame>> {
        const FARTHEST: usize = 100_000;
        let mut frames = self.outwards(view);
        match frames.by_ref().take(FARTHEST).find(test) {
            None if frames.next().is_some() => Err(crate::Error::FarFrame(FARTHEST)),
            found => Ok(found),
        }
    }

    /// Where it will go on.
    pub fn pc(&self) -> u64 {
        self.physical.pc
    }

    /// An address in the instruction that it is executing: one less than the pc after a call.
    pub fn lookup_pc(&self) -> u64 {
        self.physical.lookup_pc
    }

    /// What it stands for.
    pub fn kind(&self) -> FrameKind {
        if self.depth() > 0 { FrameKind::Inlined } else { self.physical.kind }
    }

    /// The stack pointer from before the call.
    pub fn cfa(&self) -> Option<u64> {
        self.physical.cfa.as_ref().ok().map(|(_, address)| *address)
    }

    /// Its identity.
    pub fn id(&self) -> FrameId {
        let loaded = self.module().zip(self.function());
        let function =
            loaded.map_or(self.physical.entry, |(m, function)| m.to_loaded(function.entry()));
        FrameId { function, depth: self.depth() as u32, ..self.physical_id() }
    }

    /// The identity of the physical frame that holds it.
    pub fn physical_id(&self) -> FrameId {
        // A kernel has no stack until its prologue has made one.
        let cfa = self.cfa().filter(|_| !self.physical.is_kernel).unwrap_or(0);
        FrameId { cfa, function: self.physical.entry, depth: 0 }
    }

    /// The module that holds its code.
    pub fn module(&self) -> Option<&LoadedModule> {
        self.physical.module.as_ref()
    }

    /// Its function, if that has debug information.
    pub fn function(&self) -> Option<&Function> {
        self.physical.functions().get(self.index)
    }

    /// The ELF symbol that covers its code.
    pub fn symbol(&self) -> Option<Symbol> {
        self.physical.code.as_ref()?.symbol().cloned()
    }

    /// That symbol's name as it is, or nothing.
    pub fn symbol_name(&self) -> String {
        self.symbol().map(|symbol| symbol.name).unwrap_or_default()
    }

    /// The last component of its module's path, or nothing.
    pub fn module_name(&self) -> &str {
        self.module().and_then(|it| it.module.path().file_name()?.to_str()).unwrap_or_default()
    }

    /// The name of its function, or else of its symbol.
    pub fn name(&self) -> Option<String> {
        let code = self.physical.code.as_ref()?;
        let own = self.function().and_then(|_| code.names().get(self.index).cloned());
        own.or_else(|| Some(code.symbol()?.demangled()))
    }

    /// Whether a backtrace ends here.
    pub fn is_main(&self) -> bool {
        self.kind() == FrameKind::Normal
            && match self.function() {
                Some(function) => {
                    let names = self.physical.code.as_ref().map_or(&[][..], |code| code.names());
                    function.is_main_program()
                        || names.get(self.index).is_some_and(|it| it == "main")
                }
                None => self.symbol().is_some_and(|symbol| symbol.name == "main"),
            }
    }

    /// The line that it is executing, which is the call if its callee is inlined.
    pub fn source(&self) -> Option<SourceLine> {
        match self.index.checked_sub(1) {
            Some(callee) => self.physical.functions()[callee].call_site(),
            None => self.line().map(|entry| entry.source),
        }
    }

    /// The line table's row for its code.
    pub fn line(&self) -> Option<LineEntry> {
        self.physical.code.as_ref()?.line().cloned()
    }

    /// The language of its function.
    pub fn language(&self) -> Option<Language> {
        let unit = || self.place().and_then(|(module, address)| module.unit_at(address));
        self.function().map(|f| f.die().clone()).or_else(unit).map(|die| die.language())
    }

    /// Its blocks, innermost first, then its function, then the scopes that enclose that.
    pub fn scopes(&self) -> Vec<Scope> {
        let all = self.physical.code.as_ref().map_or(&[][..], |code| code.scopes());
        let mut level = 0;
        let own = all.iter().filter(|scope| {
            let is_own = level == self.index || scope.is_enclosing && self.depth() == 0;
            level += usize::from(scope.kind != ScopeKind::Block);
            is_own
        });
        own.cloned().collect()
    }

    /// Whether it is an inlined call that has executed nothing yet, and is hidden until stepped into.
    pub fn starts_here(&self) -> bool {
        let Some((_, address)) = self.place() else { return false };
        let starts =
            |function: &Function| function.entry() == address || !function.contains(address - 1);
        self.depth() > 0
            && self.physical.registers.is_innermost()
            && self.physical.functions()[..=self.index].iter().all(starts)
    }

    /// The value that a register has in this frame.
    pub fn register(&self, view: &dyn ThreadView, dwarf_number: u16) -> Result<Vec<u8>> {
        // The live register tells the size.
        let size = view.register(dwarf_number)?.len();
        let contents = self.register_location(dwarf_number).read(view, size)?;
        contents.complete().map_err(|_| Error::NotSaved(dwarf_number))
    }

    /// Where that value is kept.
    pub fn register_location(&self, dwarf_number: u16) -> Location {
        self.registers().home(dwarf_number, false)
    }

    fn depth(&self) -> usize {
        self.physical.functions().len().saturating_sub(self.index + 1)
    }

    fn place(&self) -> Option<(&Arc<Module>, FileAddress)> {
        self.physical.code.as_ref().map(|code| (&code.module, code.address))
    }

    pub(crate) fn registers(&self) -> &Registers {
        &self.physical.registers
    }

    pub(crate) fn register_at_entry(&self, view: &dyn ThreadView, number: u16) -> Result<Location> {
        Ok(self.physical.caller_registers(view)?.home(number, false))
    }

    pub(crate) fn cfa_location(&self) -> Result<Location> {
        self.physical.cfa.clone().map(|(space, address)| Location::memory(space, address))
    }

    pub(crate) fn physical_function(&self) -> Option<&Function> {
        self.physical.functions().last()
    }

    /// The frame of the physical function that this one is, or is inlined into.
    pub(crate) fn outermost_inlined(&self) -> Frame {
        Self { physical: self.physical.clone(), index: self.index + self.depth() }
    }
}
