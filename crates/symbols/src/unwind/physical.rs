//! A frame on the stack, and the step to its caller.

use std::sync::Arc;

use super::code::Code;
use super::registers::{Home, Registers, register_size};
use super::rules::{CfaRule, Rule, Rules, VectorHome};
use super::{FrameKind, guess};
use crate::expression::{Budget, Evaluation};
use crate::producers::{gcc, llvm_frames};
use crate::register::{EXEC, PC, RSP};
use crate::{
    AddressSpace, Architecture, Context, Error, Function, LoadedModule, Location, Result,
    ThreadView,
};

const LANES: u64 = 64;
const IDENTICAL: &str = "previous frame identical to this frame (corrupt stack?)";
/// Only a signal lets a caller's frame be anywhere, so only signals can make a stack a cycle.
const MOST_SIGNALS: u32 = 1024;

#[derive(Clone, Debug)]
pub(super) struct Physical {
    pub pc: u64,
    pub lookup_pc: u64,
    pub kind: FrameKind,
    pub module: Option<LoadedModule>,
    pub code: Option<Arc<Code>>,
    /// The address that its function starts at.
    pub entry: u64,
    pub registers: Registers,
    pub cfa: Result<(AddressSpace, u64)>,
    pub is_kernel: bool,
    /// The caller of a tail call, which was found before it.
    pub known_caller: Option<Arc<Physical>>,
    rules: Arc<Rules>,
    /// Whether it lies deeper than its callee. Its pc is still worth showing.
    is_misplaced: bool,
    signals: u32,
}

impl Physical {
    /// `is_after_call` says that `pc` is a return address, which may be past its function's end.
    pub fn new(view: &dyn ThreadView, pc: u64, registers: Registers, is_after_call: bool) -> Self {
        let lookup_pc = pc.saturating_sub(is_after_call.into());
        let module = LoadedModule::holding(view.modules(), lookup_pc);
        let code_at = |pc| {
            module.map(|loaded| match view.code_cache() {
                Some(cache) => cache.get(&loaded.module, loaded.to_file(pc)),
                None => Code::new(&loaded.module, loaded.to_file(pc)),
            })
        };
        let code = code_at(lookup_pc);
        let on_gpu = view.architecture() == Architecture::Amdgpu;
        let mut rules = match code.as_ref().and_then(|code| code.rules()) {
            Some(rules) => rules.clone(),
            None if on_gpu => Arc::default(),
            None => Arc::new(guess::rules(view, &registers, module, pc)),
        };
        if let Some(loaded) = module.filter(|_| on_gpu) {
            gcc::correct_rules(Arc::make_mut(&mut rules), &loaded.module, loaded.to_file(pc));
        }
        let mut frame = Self {
            pc,
            lookup_pc: if rules.is_signal { pc } else { lookup_pc },
            kind: if rules.is_signal { FrameKind::SignalTrampoline } else { FrameKind::Normal },
            module: module.cloned(),
            code: if rules.is_signal { code_at(pc) } else { code },
            entry: pc,
            registers,
            cfa: Err(Error::OptimizedOut),
            is_kernel: false,
            known_caller: None,
            rules,
            is_misplaced: false,
            signals: 0,
        };
        frame.identify(on_gpu);
        if let Some(loaded) =
            module.filter(|_| on_gpu && !frame.is_kernel && frame.rules.cfa == CfaRule::Unknown)
        {
            let (inside, next) = (loaded.to_file(lookup_pc), loaded.to_file(pc));
            frame.rules =
                llvm_frames::rules_at(&loaded.module, inside, next).unwrap_or_default().into();
        }
        frame.cfa = frame.find_cfa(view);
        frame
    }

    /// Innermost first.
    pub fn functions(&self) -> &[Function] {
        let code = self.code.as_ref().filter(|_| self.kind != FrameKind::SignalTrampoline);
        code.map_or(&[], |code| code.functions())
    }

    fn identify(&mut self, on_gpu: bool) {
        let (Some(loaded), Some(code)) = (&self.module, &self.code) else { return };
        let module = &loaded.module;
        let entry = (self.functions().last().map(Function::entry))
            .or_else(|| Some(code.symbol()?.address))
            .or(self.rules.start);
        self.entry = entry.map_or(self.pc, |entry| loaded.to_loaded(entry));
        // GCC moves a kernel's unlikely paths to a symbol of their own.
        let has_descriptor = |name: &str| {
            !module.symbols_named(&format!("{}.kd", name.trim_end_matches(".cold"))).is_empty()
        };
        self.is_kernel = on_gpu && code.symbol().is_some_and(|it| has_descriptor(&it.name));
    }

    fn evaluate<T>(&self, view: &dyn ThreadView, run: impl FnOnce(Evaluation) -> T) -> T {
        let budget = Budget::default();
        let evaluation = Evaluation::new(Context::new(view, None), &budget);
        run(evaluation.unwinding(&self.registers, self.module.as_ref()))
    }

    fn find_cfa(&self, view: &dyn ThreadView) -> Result<(AddressSpace, u64)> {
        match &self.rules.cfa {
            CfaRule::Unknown => Err(Error::OptimizedOut),
            CfaRule::Register { number, offset, space } => {
                let size = register_size(view.architecture(), *number).into();
                let base = self.registers.home(*number, true).read_number(view, size)? as u64;
                Ok((*space, base.wrapping_add_signed(*offset)))
            }
            CfaRule::Expression(code) => {
                self.evaluate(view, |e| e.rule(code, None))?.address().ok_or(Error::OptimizedOut)
            }
        }
    }

    pub fn caller_registers(&self, view: &dyn ThreadView) -> Result<Registers> {
        let (space, cfa) = self.cfa.clone()?;
        let mut caller = self.registers.inherited(!self.rules.is_guess && !self.rules.is_signal);
        if view.architecture() == Architecture::X86_64 {
            caller.set(RSP, Home::Word(cfa));
        }
        let run = |code| self.evaluate(view, |e| e.rule(code, Some(Location::memory(space, cfa))));
        let vector = |home| match home {
            VectorHome::Register(number) => self.registers.home(number, true),
            // The lanes' words lie side by side in the wave's stack, as they do in a register.
            VectorHome::Stack(offset) => {
                let start =
                    if space == AddressSpace::PRIVATE_LANE { cfa.wrapping_mul(LANES) } else { cfa };
                Location::memory(
                    AddressSpace::PRIVATE_WAVE,
                    start.wrapping_add_signed(i64::from(offset) * LANES as i64),
                )
            }
        };
        let in_lane = |home, lane: u32| {
            Home::from(Location { pieces: vector(home).slice(32 * u64::from(lane), 32) })
        };
        for (number, rule) in &self.rules.registers {
            let home = match rule {
                Rule::Undefined => None,
                Rule::Same => Some(self.registers.home(*number, true).into()),
                Rule::Register(other) => Some(self.registers.home(*other, true).into()),
                Rule::Offset(offset) => Some(Home::Memory(space, cfa.wrapping_add_signed(*offset))),
                Rule::ValueOffset(offset) => Some(Home::Word(cfa.wrapping_add_signed(*offset))),
                Rule::CfaBits(first) => Some(Home::Word(cfa >> first)),
                Rule::Expression(code) => run(code).ok().map(Home::from),
                Rule::ValueExpression(code) => {
                    run(code).ok().and_then(|l| l.address()).map(|a| Home::Word(a.1))
                }
                Rule::Lane(home, lane) => Some(in_lane(*home, u32::from(*lane))),
                Rule::ActiveLane(home) => active_mask(view)
                    .filter(|&mask| mask != 0)
                    .map(|mask| in_lane(*home, mask.trailing_zeros())),
                Rule::Vector { home, is_in_all: true } => Some(vector(*home).into()),
                Rule::Vector { home, .. } => active_lanes(view, &vector(*home)).map(Home::from),
                Rule::CallerPair(_) => continue,
            };
            caller.set(*number, home.unwrap_or_else(|| Location::unavailable().into()));
        }
        let return_address = match self.rules.get(self.rules.return_column) {
            Some(&Rule::CallerPair(low)) => {
                let halves = [low, low + 1].map(|half| caller.home(half, true).slice(0, 32));
                Location { pieces: halves.concat() }
            }
            Some(_) => caller.home(self.rules.return_column, true),
            None => Location::unavailable(),
        };
        caller.set(PC, return_address.into());
        Ok(caller)
    }

    /// The frame that this one returns to.
    pub fn caller(&self, view: &dyn ThreadView) -> Result<Option<Self>> {
        let stop = |reason: &str| Error::Unwind(reason.into());
        let is_marked_last =
            matches!(self.rules.get(self.rules.return_column), Some(Rule::Undefined));
        let is_null_return = self.pc == 0
            && self.lookup_pc == 0
            && !self.registers.is_innermost()
            && self.signals == 0;
        if self.is_kernel || is_marked_last || is_null_return {
            return Ok(None);
        }
        if self.is_misplaced {
            return Err(stop("previous frame inner to this frame (corrupt stack?)"));
        }
        if self.signals >= MOST_SIGNALS {
            return Err(stop("the stack does not end (corrupt stack?)"));
        }
        let unknown = |error| match error {
            Error::OptimizedOut => stop("not enough information to unwind further"),
            other => other,
        };
        let registers = self.caller_registers(view).map_err(unknown)?;
        let pc = registers.home(PC, true).read_number(view, 8).map_err(unknown)? as u64;
        let mut caller = Self::new(view, pc, registers, !self.rules.is_signal);
        let is_same = caller.pc == self.pc && caller.cfa.as_ref().ok() == self.cfa.as_ref().ok();
        if is_same && view.architecture() == Architecture::Amdgpu {
            return Err(stop(IDENTICAL));
        }
        caller.signals = self.signals + u32::from(self.rules.is_signal);
        if let (Ok((_, inner)), Ok((_, outer))) = (&self.cfa, &caller.cfa)
            && !self.rules.is_signal
            && !caller.rules.is_signal
        {
            if inner == outer && self.entry == caller.entry {
                return Err(stop(IDENTICAL));
            }
            caller.is_misplaced = super::is_deeper(*outer, *inner, view.architecture());
        }
        Ok(Some(caller))
    }

    /// A frame for the function that jumped to this one from just before `pc`.
    pub fn tail_caller(&self, view: &dyn ThreadView, pc: u64, caller: Arc<Self>) -> Self {
        // At the jump the return address was still on the stack, and no argument register survives.
        let mut registers = caller.registers.clone();
        registers.set(PC, Home::Word(pc));
        if let (Architecture::X86_64, Ok((_, cfa))) = (view.architecture(), &self.cfa) {
            registers.set(RSP, Home::Word(cfa.wrapping_sub(8)));
        }
        let frame = Self::new(view, pc, registers, true);
        Self {
            kind: FrameKind::TailCall,
            cfa: self.cfa.clone(),
            known_caller: Some(caller),
            ..frame
        }
    }
}

fn active_mask(view: &dyn ThreadView) -> Option<u128> {
    Location::from(crate::Place::Register(EXEC)).read_number(view, 8).ok()
}

/// The lanes of `vector` that are active now, and so were when any caller saved them.
fn active_lanes(view: &dyn ThreadView, vector: &Location) -> Option<Location> {
    let active = active_mask(view)?;
    let missing = Location::unavailable();
    let lane = |lane| if active >> lane & 1 == 1 { vector } else { &missing }.slice(32 * lane, 32);
    Some(Location { pieces: (0..LANES).flat_map(lane).collect() })
}
