//! Takes a wave past a breakpoint whose [`Screen`] is false, without leaving the run loop.

mod evaluate;
mod position;
mod sight;

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};

use evaluate::Values;
use gpu::{Formula, Screen};
use isa::BREAKPOINT;
pub use position::Position;
use rustc_hash::FxHashMap;
use sight::Sight;

use crate::block::{Block, Flow};
use crate::machine::Machine;
use crate::registers::{File, Slot};
use crate::translate::{self, FloatMode, MAX_BLOCK_BYTES};
use crate::traps::ARITHMETIC;
use crate::{Code, Environment, Wave};

/// The most formulas that are kept for one pc.
const MAX_FORMULAS: usize = 1 << 14;

/// The screens at one pc. GCC's waves each have a frame of their own, and so a formula.
#[derive(Clone)]
pub(crate) struct Gate {
    pc: u64,
    has_lanes: bool,
    passes: Arc<AtomicU64>,
    /// The registers whose values choose the formula.
    keys: Vec<u8>,
    formulas: FxHashMap<u64, Formula>,
    /// The code from the pc on without the breakpoint, and its translation in each mode.
    bytes: Vec<u8>,
    blocks: Arc<[OnceLock<Box<Block>>]>,
}

impl Gate {
    fn formula(&self, file: &File) -> Option<&Formula> {
        let formula = self.formulas.get(&key(self.keys.iter().map(|&it| scalar(file, it))));
        formula.filter(|formula| is_guarded(formula, file))
    }

    fn block(&self, code: &Code, mode: FloatMode) -> &Block {
        let translate = || Box::new(translate::block(code.target(), mode, self.pc, &self.bytes));
        self.blocks[mode.index()].get_or_init(translate)
    }
}

fn key(values: impl Iterator<Item = u32>) -> u64 {
    values.fold(0, |key, value| key.wrapping_mul(0x9e37_79b9_7f4a_7c15) ^ u64::from(value))
}

fn scalar(file: &File, number: u8) -> u32 {
    file.words()[Slot::scalar(number).index()]
}

fn is_guarded(formula: &Formula, file: &File) -> bool {
    formula.guards.iter().all(|&(number, value)| scalar(file, number) == value)
}

impl Code {
    /// Adds a screen, which lasts until the code is patched or its screens are removed.
    pub fn add_screen(&mut self, screen: Screen) {
        let Screen { pc, original, has_lanes, formula, passes } = screen;
        let Some(present) = self.bytes_at(pc) else { return };
        if self.gate(pc).is_none() {
            let rest = present.iter().skip(original.len());
            let bytes = original.iter().chain(rest).take(MAX_BLOCK_BYTES).copied().collect();
            let blocks = (0..FloatMode::COUNT).map(|_| OnceLock::new()).collect();
            let (keys, formulas) = Default::default();
            self.gates.push(Gate { pc, has_lanes, passes, keys, formulas, bytes, blocks });
        }
        if let Some(gate) = self.gates.iter_mut().find(|gate| gate.pc == pc) {
            if gate.formulas.len() >= MAX_FORMULAS {
                gate.formulas.clear();
            }
            gate.keys = formula.guards.iter().map(|guard| guard.0).collect();
            gate.formulas.insert(key(formula.guards.iter().map(|guard| guard.1)), formula);
        }
    }

    /// Whether it has any screen.
    pub fn has_screens(&self) -> bool {
        !self.gates.is_empty()
    }

    /// Lets every breakpoint trap again.
    pub fn remove_screens(&mut self) {
        self.gates.clear();
    }

    /// Whether a screen at the wave's pc finds its condition false.
    pub fn screens_out(&self, wave: &mut Wave, environment: &mut Environment) -> bool {
        let Some(gate) = self.gate(wave.pc) else { return false };
        let Some(formula) = gate.formula(&wave.file) else { return false };
        let mut sight = Sight::new(wave, self);
        let machine = Machine::new(wave, environment);
        let is_false = Values::with(|values| {
            values.is_false(formula, gate.has_lanes, &mut sight, &machine, &wave.file)
        });
        machine.save(wave);
        is_false
    }

    fn gate(&self, pc: u64) -> Option<&Gate> {
        self.gates.iter().find(|gate| gate.pc == pc)
    }
}

/// A gate as one wave meets it again and again.
struct Passage<'a> {
    gate: &'a Gate,
    formula: &'a Formula,
    block: &'a Block,
    /// They are added to the gate's at the end, since all threads share that counter.
    passes: u64,
}

impl Drop for Passage<'_> {
    fn drop(&mut self) {
        self.gate.passes.fetch_add(self.passes, Ordering::Relaxed);
    }
}

/// Follows jumps, and goes past screens that are false, until `limit` instructions have run.
/// Gives nothing if a jump leads out of the code.
#[inline(never)]
pub(crate) fn run_blocks(
    machine: &mut Machine,
    wave: &mut Wave,
    code: &Code,
    limit: u64,
) -> Option<Flow> {
    let (mut sight, file, mode) = (Sight::new(wave, code), &mut wave.file, FloatMode(machine.mode));
    let open = |pc, file: &File| {
        // An arithmetic exception is judged from the code in memory, which has the breakpoint.
        let gate = code.gate(pc).filter(|_| mode.0 & ARITHMETIC == 0)?;
        let (formula, block) = (gate.formula(file)?, gate.block(code, mode));
        Some(Passage { gate, formula, block, passes: 0 })
    };
    Values::with(|values| {
        let mut last: Option<Passage> = None;
        loop {
            let start = machine.pc;
            let is_open = |it: &Passage| it.gate.pc == start && is_guarded(it.formula, file);
            let passage = match last.as_ref().is_some_and(is_open) {
                true => last.as_mut(),
                false => open(start, file).map(|passage| last.insert(passage)),
            };
            let flow = match passage {
                Some(it)
                    if values.is_false(
                        it.formula,
                        it.gate.has_lanes,
                        &mut sight,
                        machine,
                        file,
                    ) =>
                {
                    it.passes += 1;
                    it.block.run(machine, file)
                }
                _ => {
                    let block = code.block(start, mode)?;
                    loop {
                        match block.run(machine, file) {
                            Flow::Jump if machine.pc == start && machine.executed < limit => {}
                            flow => break flow,
                        }
                    }
                }
            };
            let trap = machine.pc.wrapping_sub(BREAKPOINT.len() as u64);
            match flow {
                Flow::Jump if machine.executed < limit => {}
                // The trap is taken back, to be met at the start of a block.
                Flow::Trap if trap != start => {
                    (machine.pc, machine.executed) = (trap, machine.executed - 1)
                }
                flow => return Some(flow),
            }
        }
    })
}
