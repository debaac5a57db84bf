//! Infers which OpenMP locks a thread holds, since most of them record no owner.
//!
//! A frame holds a lock if the way from its function's entry to its pc takes that lock and does not
//! release it. The lock's address is worked out again from what the frame still has in its registers
//! and on its stack. This needs nothing to be tracked, so it works on a core too.

use std::collections::HashMap;
use std::rc::Rc;

use engine::{Engine, StackFrame};
use iced_x86::Instruction;
use symbols::FrameKind;

use super::flow::Graph;
use super::state::{Deed, State};
use super::term::{Base, Term};
use super::{Code, PRESERVED, RDI, RDX, RSP, is_call, leaves};
use crate::hang::is_library_frame;

/// How many calls deep a function that takes or releases a lock for its caller is looked for.
const MAX_DEPTH: u32 = 3;
/// How many functions are looked into.
const MAX_FUNCTIONS: usize = 4000;
/// How many of a thread's innermost frames are.
const MAX_FRAMES: usize = 256;

/// What sort of lock a thread takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum LockKind {
    Simple,
    Nest,
    Critical,
    Mutex,
}

/// A function of an OpenMP runtime that takes or releases a lock.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct LockCall {
    pub kind: LockKind,
    pub action: Action,
    /// The register with the lock's address. libgomp's unnamed critical section has none.
    argument: Option<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Action {
    Take,
    Try,
    Release,
}

impl LockCall {
    /// The address that stands for the lock of libgomp's unnamed critical section.
    pub const UNNAMED: u64 = 1;

    pub fn named(name: &str) -> Option<Self> {
        use {Action::*, LockKind::*};
        // Fortran's names end in an underscore.
        let (kind, action, argument) = match name.trim_end_matches('_') {
            "omp_set_lock" => (Simple, Take, Some(RDI)),
            "omp_test_lock" => (Simple, Try, Some(RDI)),
            "omp_unset_lock" => (Simple, Release, Some(RDI)),
            "omp_set_nest_lock" => (Nest, Take, Some(RDI)),
            "omp_test_nest_lock" => (Nest, Try, Some(RDI)),
            "omp_unset_nest_lock" => (Nest, Release, Some(RDI)),
            "GOMP_critical_start" => (Critical, Take, None),
            "GOMP_critical_end" => (Critical, Release, None),
            "GOMP_critical_name_start" => (Critical, Take, Some(RDI)),
            "GOMP_critical_name_end" => (Critical, Release, Some(RDI)),
            "__kmpc_critical" | "__kmpc_critical_with_hint" => (Critical, Take, Some(RDX)),
            "__kmpc_end_critical" => (Critical, Release, Some(RDX)),
            _ => return None,
        };
        Some(Self { kind, action, argument })
    }

    pub fn takes(self) -> bool {
        self.action == Action::Take
    }

    pub fn is_unnamed(self) -> bool {
        self.argument.is_none()
    }

    fn lock(self, state: &State) -> Term {
        self.argument.map_or(Term::constant(Self::UNNAMED), |it| state.registers[it].clone())
    }
}

/// A lock that a thread has taken.
#[derive(Clone, Debug)]
pub(crate) struct Holding {
    pub lock: u64,
    /// The address of the call that took it.
    pub site: u64,
    /// Whether every path to where the thread is takes it, and none releases it.
    pub is_sure: bool,
}

/// The locks of one thread.
#[derive(Debug, Default)]
pub(crate) struct Holdings {
    pub held: Vec<Holding>,
    /// The lock that its innermost call into the runtime is about.
    pub wanted: Option<u64>,
}

/// What has been found out about the functions of one process.
pub(crate) struct Locks<'a> {
    engine: &'a Engine,
    code: Code<'a>,
    /// By the address of an instruction.
    states: HashMap<u64, Option<Rc<State>>>,
    /// By a function's entry and the depth left, the state in which it returns if it uses locks.
    effects: HashMap<(u64, u32), Option<Rc<State>>>,
}

impl<'a> Locks<'a> {
    pub fn new(engine: &'a Engine, code: Code<'a>) -> Self {
        Self { engine, code, states: HashMap::new(), effects: HashMap::new() }
    }

    /// The locks of the thread with these frames of its own, innermost first.
    pub fn of_thread(&mut self, frames: &[StackFrame]) -> Holdings {
        let mut holdings = Holdings::default();
        let is_own =
            |it: &&StackFrame| it.frame.kind() == FrameKind::Normal && !is_library_frame(&it.frame);
        for shown in frames.iter().take(MAX_FRAMES).rev().filter(is_own) {
            let (pc, is_in_call) = (shown.frame.pc(), shown.frame.lookup_pc() != shown.frame.pc());
            let call = is_in_call.then(|| self.code.call_before(pc)).flatten();
            holdings.wanted = None;
            let Some(state) = self.state_at(call.map_or(pc, |call| call.ip())) else { continue };
            let values = self.values_in(shown, &state);
            for deed in &state.released {
                let lock = self.evaluate(&deed.lock, &values);
                let held = &mut holdings.held;
                match held.iter().rposition(|it| lock.is_none_or(|lock| it.lock == lock)) {
                    Some(at) if deed.is_sure && lock.is_some() => drop(held.remove(at)),
                    Some(at) => held[at].is_sure = false,
                    None => {}
                }
            }
            holdings.held.extend(state.held.iter().filter_map(|deed| {
                let lock = self.evaluate(&deed.lock, &values)?;
                Some(Holding { lock, site: deed.site, is_sure: deed.is_sure })
            }));
            let called = call.and_then(|call| LockCall::named(&self.code.callee(&call)?.name));
            holdings.wanted = called.and_then(|it| self.evaluate(&it.lock(&state), &values));
        }
        holdings
    }

    fn state_at(&mut self, address: u64) -> Option<Rc<State>> {
        if let Some(known) = self.states.get(&address) {
            return known.clone();
        }
        let state = self.follow(address, Some(address), MAX_DEPTH);
        self.states.insert(address, state.clone());
        state
    }

    fn follow(&mut self, function: u64, goal: Option<u64>, depth: u32) -> Option<Rc<State>> {
        let graph = Graph::of(self.code, function)?;
        graph.state_at(goal, |state, call| self.apply(state, call, depth)).map(Rc::new)
    }

    /// Does to a state what a call does to the locks.
    fn apply(&mut self, state: &mut State, call: &Instruction, depth: u32) {
        let Some(callee) = self.code.callee(call) else { return };
        let site = call.ip();
        if let Some(called) = LockCall::named(&callee.name) {
            let deed =
                Deed { lock: called.lock(state), site, is_sure: called.action != Action::Try };
            match called.action {
                Action::Release => state.release(deed),
                Action::Take | Action::Try => state.held.push(deed),
            }
        } else if let Some(effect) = callee.local.and_then(|entry| self.effect_of(entry, depth)) {
            let passed = |base: &Base| match base {
                Base::Argument(RSP) => Some(state.registers[RSP].moved(8_u64.wrapping_neg())),
                Base::Argument(number) => Some(state.registers[*number].clone()),
                _ => None,
            };
            let here = |deeds: &[Deed]| -> Vec<Deed> {
                let moved = |deed: &Deed| {
                    let lock =
                        deed.lock.rebuild(&passed, &|at, size| Some(state.load(at, size)))?;
                    Some(Deed { lock, site, is_sure: deed.is_sure })
                };
                deeds.iter().filter_map(moved).collect()
            };
            let (released, held) = (here(&effect.released), here(&effect.held));
            released.into_iter().for_each(|deed| state.release(deed));
            state.held.extend(held);
        }
    }

    fn effect_of(&mut self, entry: u64, depth: u32) -> Option<Rc<State>> {
        let depth = depth.checked_sub(1)?;
        if let Some(known) = self.effects.get(&(entry, depth)) {
            return known.clone();
        }
        (self.effects.len() < MAX_FUNCTIONS).then_some(())?;
        let code = self.code;
        let (range, instructions) = code.function(entry).unwrap_or_default();
        let calls = instructions.iter().filter(|it| is_call(it) || leaves(it, &range));
        let uses_locks = calls.filter_map(|call| code.callee(call)).any(|callee| {
            LockCall::named(&callee.name).is_some()
                || callee.local.is_some_and(|inner| self.effect_of(inner, depth).is_some())
        });
        let effect = uses_locks.then(|| self.follow(entry, None, depth)).flatten();
        self.effects.insert((entry, depth), effect.clone());
        effect
    }

    /// The values of the terms that a frame still has in its registers and on its stack.
    fn values_in(&self, frame: &StackFrame, state: &State) -> HashMap<Rc<Base>, u64> {
        fn learn(values: &mut HashMap<Rc<Base>, u64>, term: &Term, value: Option<u64>) {
            if let (Some(base), Some(value)) = (&term.base, value) {
                values.entry(base.clone()).or_insert(value.wrapping_sub(term.offset));
            }
        }
        let mut values = HashMap::new();
        learn(&mut values, &Term::from(Base::Argument(RSP)).moved(8), frame.frame.cfa());
        for number in PRESERVED {
            let value = self.engine.register_in(frame, number as u16);
            learn(&mut values, &state.registers[number], value);
        }
        // Of several copies of a value, the same one must count every time.
        let mut slots: Vec<_> = (state.slots.iter())
            .filter_map(|(address, slot)| Some((self.evaluate(address, &values)?, slot)))
            .collect();
        slots.sort_by_key(|(address, _)| *address);
        for (address, (size, term)) in slots {
            learn(&mut values, term, self.code.read(address, *size));
        }
        values
    }

    fn evaluate(&self, term: &Term, values: &HashMap<Rc<Base>, u64>) -> Option<u64> {
        let number = |term: Term| term.base.is_none().then_some(term.offset);
        let known = |base: &Base| values.get(base).copied().map(Term::constant);
        let load = |at, size| self.code.read(number(at)?, size).map(Term::constant);
        number(term.rebuild(&known, &load)?)
    }
}
