//! Recognises a loop that only waits: it polls, perhaps sleeps, and carries nothing from round to round.

use std::collections::HashSet;

use iced_x86::{
    FlowControl, Instruction, InstructionInfoFactory, Mnemonic, OpAccess, Register, UsedMemory,
};

use super::state::is_write;
use super::{Code, PRESERVED, dwarf_number, is_call};

/// A longer loop is taken to do work.
const MAX_LENGTH: usize = 64;
/// How many instructions the search for a loop may try.
const MAX_TRIES: u32 = 1000;

/// The functions that a loop may call and still do nothing but wait, as [`plain_name`] gives them.
const WAITS: [&str; 19] = [
    "sleep",
    "usleep",
    "nanosleep",
    "clock_nanosleep",
    "pause",
    "sched_yield",
    "gfortran_sleep_i4_sub",
    "gfortran_sleep_i8_sub",
    "pthread_mutex_trylock",
    "omp_test_lock",
    "omp_test_nest_lock",
    "gomp_taskyield",
    "kmpc_flush",
    "mpi_test",
    "mpi_testall",
    "mpi_testany",
    "mpi_iprobe",
    "hipeventquery",
    "hipstreamquery",
];

/// A register, or a part of the frame by its base register and offset.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Cell {
    Register(usize),
    Slot(Register, u64),
}

/// One instruction of a loop.
struct Step {
    instruction: Instruction,
    reads: Vec<Cell>,
    writes: Vec<Cell>,
}

fn plain_name(name: &str) -> String {
    name.trim_matches('_').to_lowercase()
}

impl Code<'_> {
    /// If the instruction at `pc` is in a loop that only waits, the places where that loop is left.
    pub fn exits_of_idle_loop(self, pc: u64) -> Option<Vec<u64>> {
        let mut search = Search {
            code: self,
            factory: InstructionInfoFactory::new(),
            path: Vec::new(),
            tries: 0,
        };
        search.extend(pc).then_some(())?;
        let inside: HashSet<_> = search.path.iter().map(|step| step.instruction.ip()).collect();
        let ways = search.path.iter().flat_map(|step| ways_on(&step.instruction));
        Some(ways.filter(|next| !inside.contains(next)).collect())
    }
}

fn ways_on(instruction: &Instruction) -> Vec<u64> {
    match instruction.flow_control() {
        FlowControl::UnconditionalBranch => vec![instruction.near_branch_target()],
        FlowControl::ConditionalBranch => {
            vec![instruction.near_branch_target(), instruction.next_ip()]
        }
        _ => vec![instruction.next_ip()],
    }
}

struct Search<'a> {
    code: Code<'a>,
    factory: InstructionInfoFactory,
    path: Vec<Step>,
    tries: u32,
}

impl Search<'_> {
    /// Whether the path leads through `address` back to its start, as an idle loop.
    fn extend(&mut self, address: u64) -> bool {
        match self.path.iter().position(|step| step.instruction.ip() == address) {
            Some(at) => return at == 0 && self.carries_nothing(),
            None if self.path.len() == MAX_LENGTH || self.tries == MAX_TRIES => return false,
            None => self.tries += 1,
        }
        let Some(step) = self.harmless_step(address) else { return false };
        let ways = ways_on(&step.instruction);
        self.path.push(step);
        let is_found = ways.into_iter().any(|next| self.extend(next));
        if !is_found {
            self.path.pop();
        }
        is_found
    }

    /// The instruction at `address`, unless it can leave a trace outside of the integer registers
    /// and the frame.
    fn harmless_step(&mut self, address: u64) -> Option<Step> {
        let instruction = self.code.instruction(address)?;
        let mut step = Step { instruction, reads: Vec::new(), writes: Vec::new() };
        if is_call(&instruction) {
            let name = plain_name(&self.code.callee(&instruction)?.name);
            step.writes.extend((0..16).filter(|it| !PRESERVED.contains(it)).map(Cell::Register));
            return WAITS.contains(&name.as_str()).then_some(step);
        }
        let is_plain = matches!(
            instruction.flow_control(),
            FlowControl::Next | FlowControl::ConditionalBranch | FlowControl::UnconditionalBranch
        );
        // A loop that reads the clock ends by itself.
        let reads_clock = matches!(instruction.mnemonic(), Mnemonic::Rdtsc | Mnemonic::Rdtscp);
        (is_plain && !reads_clock && !instruction.is_string_instruction()).then_some(())?;
        // This is how GCC writes a fence.
        if instruction.has_lock_prefix() && instruction.memory_base() == Register::RSP {
            return (instruction.mnemonic() == Mnemonic::Or).then_some(step);
        }
        let info = self.factory.info(&instruction);
        let mut note = |cell, access| {
            step.reads.extend((access != OpAccess::Write).then_some(cell));
            step.writes.extend(is_write(access).then_some(cell));
        };
        for used in info.used_registers().iter().filter(|it| !it.register().is_segment_register()) {
            note(Cell::Register(dwarf_number(used.register())?), used.access());
        }
        // A spin lock writes its word back as it was.
        let is_attempt = matches!(instruction.mnemonic(), Mnemonic::Xchg | Mnemonic::Cmpxchg);
        for used in info.used_memory() {
            match Self::slot(used) {
                Some(slot) => note(slot, used.access()),
                None if is_write(used.access()) && !is_attempt => return None,
                None => {}
            }
        }
        Some(step)
    }

    fn slot(used: &UsedMemory) -> Option<Cell> {
        // Optimised code uses rbp as any other register, but does not count down from it.
        let is_in_frame = match used.base() {
            Register::RSP => true,
            Register::RBP => (used.displacement() as i64) < 0,
            _ => false,
        };
        (is_in_frame && used.index() == Register::None)
            .then(|| Cell::Slot(used.base(), used.displacement()))
    }

    /// Whether, after a few rounds, nothing that the loop writes depends on what it held before.
    fn carries_nothing(&self) -> bool {
        let mut old: HashSet<Cell> = self.path.iter().flat_map(|it| it.writes.clone()).collect();
        for step in self.path.iter().cycle().take(3 * self.path.len()) {
            match step.reads.iter().any(|cell| old.contains(cell)) {
                true => old.extend(&step.writes),
                false => old.retain(|cell| !step.writes.contains(cell)),
            }
        }
        old.is_empty()
    }
}
