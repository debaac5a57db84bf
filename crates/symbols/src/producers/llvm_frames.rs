//! Unwinds upstream clang's GPU code, whose call frame information is empty.
//!
//! A function gets its return address in s[30:31], the stack pointer in s32 and the frame pointer in
//! s33. It moves them to other scalar registers or to single lanes of vector registers, which it may
//! in turn store on the stack. With no vector register to spare, it stores them there directly.
//! Following those moves shows where each of the caller's registers is.

use std::collections::BTreeMap;

use isa::{Instruction, Operand, Type};

use super::flow::{Answers, Knowledge, knowledge_at};
use crate::register::{FIRST_VGPR, PC, sgpr};
use crate::unwind::rules::{CfaRule, Rule, Rules, VectorHome};
use crate::{AddressSpace, FileAddress, Module};

const LINK: u8 = 30;
const STACK_POINTER: u8 = 32;
const SCALAR_COUNT: u8 = isa::register::SGPR_COUNT as u8;
/// The vector registers are followed by as many accumulators.
const VECTOR_COUNT: u16 = 2 * isa::register::VGPR_COUNT;

pub(crate) type KnownRules = Answers<FileAddress, Option<Rules>>;

/// The caller's value of a scalar register, plus a constant.
#[derive(Clone, Copy, PartialEq)]
struct Scalar {
    register: u8,
    plus: i32,
}

/// What a vector register or a slot on the stack holds.
#[derive(Clone, Default, PartialEq)]
struct Vector {
    /// The caller's register, and whether that is so in the inactive lanes too.
    whole: Option<(u16, bool)>,
    lanes: BTreeMap<u8, Scalar>,
    /// What is in each lane that was active at the call.
    in_active: Option<Scalar>,
}

#[derive(Clone, PartialEq)]
struct Moves {
    scalars: [Option<Scalar>; SCALAR_COUNT as usize],
    /// Those that have been written.
    vectors: BTreeMap<u16, Vector>,
    /// By their distance in each lane's stack from where that ended at the call.
    slots: BTreeMap<i32, Vector>,
    /// The lanes that are surely on.
    lanes_on: u64,
    /// Whether the lanes that are on are still those of the call.
    has_callers_lanes: bool,
    /// How much the stack pointer changes for one byte in each lane.
    scale: i32,
}

impl Knowledge for Vector {
    fn meet(&mut self, other: &Self) {
        self.whole = self.whole.filter(|_| self.whole == other.whole);
        self.in_active = self.in_active.filter(|_| self.in_active == other.in_active);
        self.lanes.retain(|lane, held| other.lanes.get(lane) == Some(held));
    }
}

impl Knowledge for Moves {
    fn meet(&mut self, other: &Self) {
        for (own, theirs) in self.scalars.iter_mut().zip(other.scalars) {
            *own = own.filter(|_| *own == theirs);
        }
        for number in self.vectors.keys().chain(other.vectors.keys()).copied().collect::<Vec<_>>() {
            let mut both = self.vector(number);
            both.meet(&other.vector(number));
            self.vectors.insert(number, both);
        }
        self.slots.retain(|at, own| {
            other.slots.get(at).is_some_and(|theirs| {
                own.meet(theirs);
                *own != Vector::default()
            })
        });
        self.lanes_on &= other.lanes_on;
        self.has_callers_lanes &= other.has_callers_lanes;
    }
}

/// The numbers of the vector registers and accumulators that an operand covers.
fn vectors_of(operand: Operand) -> std::ops::Range<u16> {
    let (first, count) = match operand {
        Operand::Vector(first, count) => (first.into(), count),
        Operand::Accumulator(first, count) => (isa::register::VGPR_COUNT + u16::from(first), count),
        _ => (0, 0),
    };
    first..(first + u16::from(count)).min(VECTOR_COUNT)
}

impl Moves {
    fn at_entry(scale: i32) -> Self {
        let scalars =
            std::array::from_fn(|register| Some(Scalar { register: register as u8, plus: 0 }));
        Self {
            scalars,
            vectors: BTreeMap::new(),
            slots: BTreeMap::new(),
            lanes_on: 0,
            has_callers_lanes: true,
            scale,
        }
    }

    fn vector(&self, number: u16) -> Vector {
        let untouched = || Vector { whole: Some((number, true)), ..Vector::default() };
        self.vectors.get(&number).cloned().unwrap_or_else(untouched)
    }

    fn scalar(&self, operand: Operand, word: u8) -> Option<Scalar> {
        let Operand::Scalar(first, _) = operand else { return None };
        *self.scalars.get(usize::from(first + word))?
    }

    /// What arrives when `source` is copied with the lanes that are on.
    fn copied(&self, mut source: Vector) -> Vector {
        let whole = source
            .whole
            .map(|(number, is_in_all)| (number, is_in_all && self.lanes_on == u64::MAX));
        source.lanes.retain(|&lane, _| {
            self.lanes_on.checked_shr(lane.into()).is_some_and(|on| on & 1 == 1)
        });
        Vector {
            whole,
            lanes: source.lanes,
            in_active: source.in_active.filter(|_| self.has_callers_lanes),
        }
    }

    /// The slot that a load or a store with a constant address on the stack starts at.
    fn slot(&self, instruction: &Instruction) -> Option<i32> {
        let address = &instruction.addressing;
        let base = match instruction.mnemonic().split('_').next() {
            _ if instruction.sources[0] != Operand::None => return None,
            Some("buffer") => address.scalar_offset,
            Some("scratch") => address.base,
            _ => return None,
        };
        let base = self.scalar(base, 0).filter(|base| base.register == STACK_POINTER)?;
        (base.plus / self.scale).checked_add(address.offset.unwrap_or(0))
    }

    /// What an instruction leaves in one word of its scalar result.
    fn scalar_result(&self, instruction: &Instruction, word: u8) -> Option<Scalar> {
        let [first, second, _] = instruction.sources;
        let constant = || second.constant(Type::B32).map(|bits| bits as i32);
        let (base, plus) = match instruction.row.name {
            "s_mov_b32" | "s_mov_b64" => (self.scalar(first, word)?, 0),
            "s_add_i32" | "s_add_u32" => (self.scalar(first, 0)?, constant()?),
            "s_sub_i32" | "s_sub_u32" => (self.scalar(first, 0)?, constant()?.wrapping_neg()),
            "s_addk_i32" => {
                (self.scalar(instruction.result, 0)?, (instruction.immediate as i16).into())
            }
            "v_readlane_b32" => {
                (*self.vector(vectors_of(first).next()?).lanes.get(&(constant()? as u8))?, 0)
            }
            _ => return None,
        };
        // Only the stack pointer is ever moved and moved back; a counter would never come to rest.
        (plus == 0 || base.register == STACK_POINTER)
            .then_some(Scalar { plus: base.plus.wrapping_add(plus), ..base })
    }

    /// What an instruction leaves in one register of its vector result.
    fn vector_result(&self, instruction: &Instruction, number: u16, word: i32) -> Option<Vector> {
        let [first, second, _] = instruction.sources;
        let source = match instruction.row.name {
            "v_writelane_b32" => {
                let (mut lanes, lane) =
                    (self.vector(number).lanes, second.constant(Type::B32)? as u8);
                lanes.remove(&lane);
                lanes.extend(self.scalar(first, 0).map(|held| (lane, held)));
                return Some(Vector { lanes, ..Vector::default() });
            }
            "v_mov_b32" if matches!(first, Operand::Scalar(..)) && instruction.sdwa.is_none() => {
                Vector { in_active: self.scalar(first, 0), ..Vector::default() }
            }
            "v_mov_b32" | "v_accvgpr_read_b32" | "v_accvgpr_write_b32"
                if instruction.dpp.is_none() && instruction.sdwa.is_none() =>
            {
                self.vector(vectors_of(first).next()?)
            }
            name if name.contains("load_dword") => {
                self.slots.get(&self.slot(instruction)?.checked_add(4 * word)?)?.clone()
            }
            _ => return None,
        };
        Some(self.copied(source))
    }

    fn advance(&mut self, instruction: &Instruction) {
        let name = instruction.row.name;
        if let Some(start) = name.contains("store").then(|| self.slot(instruction)).flatten() {
            for (word, number) in (0..).zip(vectors_of(instruction.sources[1])) {
                let stored = Some(self.copied(self.vector(number)))
                    .filter(|it| name.contains("dword") && *it != Vector::default());
                let at = start.wrapping_add(4 * word);
                self.slots.remove(&at);
                self.slots.extend(stored.map(|stored| (at, stored)));
            }
        }
        let vectors = (0..).zip(vectors_of(instruction.result));
        let vectors: Vec<_> = vectors
            .map(|(word, number)| {
                (number, self.vector_result(instruction, number, word).unwrap_or_default())
            })
            .collect();
        let scalars = [0, 1].map(|word| self.scalar_result(instruction, word));
        self.vectors.extend(vectors);
        for (operand, values) in [(instruction.carry, [None; 2]), (instruction.result, scalars)] {
            let Operand::Scalar(first, count) = operand else { continue };
            let values = values.into_iter().chain(std::iter::repeat(None));
            self.scalars
                .iter_mut()
                .skip(first.into())
                .take(count.into())
                .zip(values)
                .for_each(|(held, value)| *held = value);
            if first & !1 == isa::register::EXEC {
                (self.lanes_on, self.has_callers_lanes) = (0, false);
            }
        }
        if name == "s_swappc_b64" {
            self.pass_call();
        }
        let mask = match instruction.sources[0] {
            Operand::Integer(mask) => i64::from(mask) as u64,
            _ => 0,
        };
        if name.contains("saveexec") || name.starts_with("v_cmpx") {
            self.lanes_on = if name == "s_or_saveexec_b64" { mask } else { 0 };
            self.has_callers_lanes = false;
        } else if name == "s_mov_b64"
            && instruction.result == Operand::Scalar(isa::register::EXEC, 2)
        {
            self.lanes_on = mask;
        }
    }

    /// A callee may change the low registers, unless the compiler has seen that it does not. That must
    /// be so where one holds the only copy of the frame pointer or the return address, and then it
    /// is so for every function that is called meanwhile.
    fn pass_call(&mut self) {
        let before = self.scalars;
        for register in 0..STACK_POINTER {
            let Some(held) = before[usize::from(register)] else { continue };
            let is_only_copy = held.register >= LINK
                && before.iter().filter(|other| **other == Some(held)).count() == 1
                && !self.homes().any(|(_, vector)| vector.lanes.values().any(|it| *it == held));
            if held.register != register && !is_only_copy {
                self.scalars[usize::from(register)] = None;
            }
        }
    }

    /// The stack comes first, as no function that has been called since can have changed it.
    fn homes(&self) -> impl Iterator<Item = (VectorHome, &Vector)> {
        let slots = self.slots.iter().map(|(&at, held)| (VectorHome::Stack(at), held));
        slots.chain(
            self.vectors
                .iter()
                .map(|(&number, held)| (VectorHome::Register(dwarf_vector(number)), held)),
        )
    }

    fn scalar_rule(&self, register: u8) -> Rule {
        let wanted = Some(Scalar { register, plus: 0 });
        let holder = std::iter::once(register)
            .chain(0..SCALAR_COUNT)
            .find(|&it| self.scalars[usize::from(it)] == wanted);
        let in_lane = |(home, held): (VectorHome, &Vector)| {
            Some(Rule::Lane(home, *held.lanes.iter().find(|(_, it)| Some(**it) == wanted)?.0))
        };
        let in_register = holder.map(|holder| Rule::Register(sgpr(holder.into())));
        let in_active = || self.slots.iter().find(|(_, held)| held.in_active == wanted);
        let on_stack = || Some(Rule::ActiveLane(VectorHome::Stack(*in_active()?.0)));
        in_register
            .or_else(|| self.homes().find_map(in_lane))
            .or_else(on_stack)
            .unwrap_or(Rule::Undefined)
    }

    fn vector_rule(&self, number: u16) -> Rule {
        // A copy in another register may not have outlived a call.
        let is_safe = |home| {
            matches!(home, VectorHome::Stack(_))
                || home == VectorHome::Register(dwarf_vector(number))
        };
        let copies = self.homes().filter_map(|(home, held)| Some((home, held.whole?)));
        let best = copies
            .filter(|(home, (held, _))| *held == number && is_safe(*home))
            .min_by_key(|(_, (_, is_in_all))| !is_in_all);
        best.map_or(Rule::Undefined, |(home, (_, is_in_all))| Rule::Vector { home, is_in_all })
    }

    fn rules(&self) -> Option<Rules> {
        let is_stack = |(register, held): (u8, &Option<Scalar>)| {
            held.filter(|held| held.register == STACK_POINTER).map(|held| (register, held.plus))
        };
        let (base, plus) =
            (0..).zip(&self.scalars).skip(STACK_POINTER.into()).find_map(is_stack)?;
        let space =
            if self.scale == 1 { AddressSpace::PRIVATE_LANE } else { AddressSpace::PRIVATE_WAVE };
        let cfa = CfaRule::Register { number: sgpr(base.into()), offset: -i64::from(plus), space };
        let mut rules = Rules { cfa, return_column: PC, ..Rules::default() };
        rules.registers.extend((0..SCALAR_COUNT).map(|it| (sgpr(it.into()), self.scalar_rule(it))));
        rules
            .registers
            .extend(self.vectors.keys().map(|&it| (dwarf_vector(it), self.vector_rule(it))));
        rules.set(sgpr(STACK_POINTER.into()), Rule::CfaBits(0));
        rules.set(PC, Rule::CallerPair(sgpr(LINK.into())));
        Some(rules)
    }
}

fn dwarf_vector(number: u16) -> u16 {
    const FIRST_ACCUMULATOR: u16 = 3072;
    number
        .checked_sub(isa::register::VGPR_COUNT)
        .map_or(FIRST_VGPR + number, |it| FIRST_ACCUMULATOR + it)
}

/// The rules before the instruction at `address`, in the function that holds `inside`.
pub(crate) fn rules_at(
    module: &Module,
    inside: FileAddress,
    address: FileAddress,
) -> Option<Rules> {
    module.llvm_rules.get(address, || {
        let symbol = module.symbol_at(inside)?;
        let code = symbol.address..symbol.address + symbol.size;
        let scale = (64 / super::llvm::frame_address(64, module.gpu_name(), 64)) as i32;
        let start = (code.start, Moves::at_entry(scale));
        let moves = knowledge_at(module, start, |it| code.contains(&it), address, Moves::advance)?;
        Some(Rules { start: Some(code.start), ..moves.rules()? })
    })
}
