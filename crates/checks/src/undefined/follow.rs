//! Follows undefined bits through one instruction, and tells whether it makes use of them.
//!
//! Where an instruction's effect is not modelled, its result counts as defined.

use isa::opcodes::{Ds, Sop1, Sopp, Vop1, Vop3};
use isa::{Atomic, Form, Instruction, Opcode, Operand, Part, Select, Type, Unused, register};
use wave::{LANES, RegisterSet, Values, each_lane};

use super::Mark;
use super::registers::{Doubt, Doubts, value};
use super::rules::{Datum, Rule};

const SCC: Operand = Operand::Special(register::SCC);
const VCC: Operand = Operand::Scalar(register::VCC, 2);
const EXEC: Operand = Operand::Scalar(register::EXEC, 2);

/// An undefined byte that the instruction at hand reads from memory.
#[derive(Clone, Copy)]
pub struct Loaded {
    pub lane: usize,
    /// Its place among the bytes that the lane reads.
    pub byte: u32,
    pub mark: Mark,
}

/// The lane that uses an undefined value, and where that is from.
pub type Use = (usize, Mark);

/// One instruction that is about to run.
pub struct Follower<'a> {
    pub instruction: &'a Instruction,
    pub values: Values<'a>,
    pub doubts: &'a mut Doubts,
}

impl Follower<'_> {
    pub fn follow(&mut self, loaded: &[Loaded]) -> Option<Use> {
        use Opcode::*;
        let Instruction { row, result, sources, .. } = *self.instruction;
        match row.opcode {
            Sopp(self::Sopp::s_cbranch_scc0 | self::Sopp::s_cbranch_scc1) => self.used(SCC, 1),
            Sopp(self::Sopp::s_cbranch_vccz | self::Sopp::s_cbranch_vccnz) => {
                let mask = self.datum(VCC, Type::B64, 0);
                first_lane(mask.doubt).filter(|_| mask.value & !mask.doubt.bits == 0)
            }
            Sopp(_) => None,
            Sop1(self::Sop1::s_setpc_b64 | self::Sop1::s_swappc_b64) => {
                let used = self.used(sources[0], 1);
                self.doubts.define(result, 1);
                used
            }
            Sop1(_) | Sop2(_) | Sopk(_) | Sopc(_) => self.scalar(),
            Ds(self::Ds::ds_bpermute_b32)
            | Vop1(self::Vop1::v_readfirstlane_b32 | self::Vop1::v_swap_b32)
            | Vop3(self::Vop3::v_readlane_b32 | self::Vop3::v_writelane_b32) => self.exchange(),
            Ds(_) if matches!(row.form, Form::Plain | Form::Swizzle) => self.define_results(),
            Smem(_) => self.memory(1, loaded),
            Ds(_) | Flat(_) | Mubuf(_) | Mtbuf(_) => self.memory(self.values.exec(), loaded),
            Vop1(_) | Vop2(_) | Vop3(_) | Vopc(_) | Vop3p(_)
                if sources.iter().any(|&it| self.doubts.any(RegisterSet::numbers(it)))
                    && self.instruction.dpp.is_none()
                    && row.form != Form::Mixed =>
            {
                self.vector()
            }
            _ => self.define_results(),
        }
    }

    fn define_results(&mut self) -> Option<Use> {
        self.doubts.define(self.instruction.result, self.values.exec());
        self.doubts.define(self.instruction.carry, 1);
        None
    }

    fn datum(&self, operand: Operand, ty: Type, lane: usize) -> Datum {
        let (value, doubt) =
            (value(self.values, operand, ty, lane), self.doubts.get(operand, lane));
        Datum { value, doubt }
    }

    /// The first of `lanes` in which `operand` is not defined.
    fn used(&self, operand: Operand, lanes: u64) -> Option<Use> {
        self.doubts.any(RegisterSet::numbers(operand)).then_some(())?;
        let mut doubts = each_lane(lanes).map(|lane| (lane, self.doubts.get(operand, lane)));
        doubts.find(|(_, doubt)| doubt.bits != 0).map(|(lane, doubt)| (lane, doubt.mark))
    }

    /// Lanes branch by a write to EXEC.
    fn set_mask(&mut self, operand: Operand, doubt: Doubt) -> Option<Use> {
        self.doubts.set(operand, 0, doubt);
        let used = first_lane(self.doubts.get(EXEC, 0));
        self.doubts.define(EXEC, 1);
        used
    }

    fn scalar(&mut self) -> Option<Use> {
        let Instruction { row, result, sources, .. } = *self.instruction;
        let mut rule = Rule::new(row.name);
        let [a, b] = [0, 1].map(|index| self.datum(sources[index], row.sources[index], 0));
        let [condition, old] = [SCC, result].map(|it| self.datum(it, Type::B64, 0));
        let none = Datum::default();
        let (sources, target) = match rule.stem.split_once('_') {
            _ if rule.stem.contains("cmp") => {
                let b = if row.form == Form::Constant { a } else { b };
                return self.set_mask(SCC, rule.compare(a, b, false));
            }
            Some((stem, "saveexec" | "wrexec")) => {
                rule.stem = stem;
                self.doubts.define(result, 1);
                ([a, self.datum(EXEC, Type::B64, 0), none], EXEC)
            }
            _ if rule.stem.starts_with("cmov") => {
                rule.stem = "cselect";
                ([if row.form == Form::Constant { none } else { a }, old, condition], result)
            }
            _ if rule.stem.starts_with("bitset") => {
                return self
                    .set_mask(result, old.doubt.with(old.doubt.bits & !(1 << (a.value % 64))));
            }
            _ if matches!(rule.stem, "cselect" | "addc" | "subb") => ([a, b, condition], result),
            _ => ([a, b, none], result),
        };
        let doubt = rule.apply(sources, false, false);
        if rule.sets_condition() {
            let bits = if row.result.words() > 1 { doubt.bits } else { doubt.bits & 0xffff_ffff };
            self.doubts.set(SCC, 0, doubt.with((bits != 0).into()).computed());
        }
        self.set_mask(target, doubt)
    }

    /// Moves between lanes, or between a lane and the scalar unit.
    fn exchange(&mut self) -> Option<Use> {
        let Instruction { row, result, sources: [a, b, _], addressing, .. } = *self.instruction;
        let (exec, chosen) = (self.values.exec(), value(self.values, b, Type::B32, 0) as usize);
        let lanes = each_lane(exec);
        let moves: Vec<_> = match row.opcode {
            Opcode::Vop3(Vop3::v_readlane_b32) => vec![(result, 0, a, chosen)],
            Opcode::Vop3(_) => vec![(result, chosen, a, 0)],
            Opcode::Vop1(Vop1::v_swap_b32) => {
                lanes.flat_map(|lane| [(result, lane, a, lane), (a, lane, result, lane)]).collect()
            }
            Opcode::Vop1(_) => vec![(result, 0, a, exec.trailing_zeros() as usize)],
            _ => {
                let offset = addressing.offset.unwrap_or(0) as u64;
                let address = |lane| value(self.values, a, Type::B32, lane).wrapping_add(offset);
                lanes.map(|lane| (result, lane, b, address(lane) as usize / 4)).collect()
            }
        };
        let moved = moves.iter().map(|&(_, _, from, lane)| self.doubts.get(from, lane % LANES));
        for (doubt, &(to, lane, ..)) in moved.collect::<Vec<_>>().into_iter().zip(&moves) {
            self.doubts.set(to, lane, doubt);
        }
        None
    }

    /// A source of a vector instruction as its operation sees it.
    fn source(&self, index: usize, lane: usize) -> Datum {
        let Instruction { row, sources, sdwa, modifiers, .. } = self.instruction;
        let (ty, has) = (row.sources[index], |mask: u8| mask >> index & 1 != 0);
        let datum = self.datum(sources[index], ty, lane);
        let is_half = matches!(ty, Type::B16 | Type::F16);
        let datum = match sdwa.and_then(|sdwa| sdwa.sources.get(index).copied()) {
            _ if index == 2 && matches!(row.form, Form::Select | Form::Carry) => {
                datum.field(lane as u64, 1, false)
            }
            Some(Select { offset, width: width @ ..32 }) => {
                datum.field(offset.into(), width.into(), has(modifiers.sext)).field(0, 32, false)
            }
            _ if is_half && has(modifiers.op_sel) => datum.field(16, 16, false),
            _ => datum,
        };
        if is_half { datum.field(0, 16, false) } else { datum }
    }

    /// Each half of the result comes from the halves that the modifiers choose.
    fn packed(&self, rule: Rule, sources: [Datum; 3]) -> Doubt {
        let Instruction { row, modifiers, .. } = self.instruction;
        let width = 16 * u64::from(row.result.words());
        let half = |index: usize, choices: u8| {
            sources[index].field(width * u64::from(choices >> index & 1), width, false).doubt
        };
        let [low, high] = match rule.stem {
            "pk_mov" => [0, 1].map(|index| half(index, modifiers.op_sel)),
            _ => [modifiers.op_sel, modifiers.op_sel_hi].map(|choices| {
                let all = half(0, choices).or(half(1, choices)).or(half(2, choices)).computed();
                all.with(if all.bits == 0 { 0 } else { (1 << width) - 1 })
            }),
        };
        low.or(high.with(high.bits << width))
    }

    /// The result's register, once `doubt` is in the part of it that the instruction writes.
    fn deposit(&self, doubt: Doubt, lane: usize) -> Doubt {
        let Instruction { row, result, sdwa, modifiers, .. } = *self.instruction;
        let is_half = matches!(row.result, Type::B16 | Type::F16);
        let doubt = if is_half { doubt.with(doubt.bits & 0xffff) } else { doubt };
        let (Select { offset, width }, unused) = match sdwa {
            Some(sdwa) => (sdwa.result, sdwa.unused),
            None if is_half && row.form == Form::Halves => {
                (Select { offset: 2 * (modifiers.op_sel & 8), width: 16 }, Unused::Preserve)
            }
            None => return doubt,
        };
        let (mask, old) = (((1 << width) - 1) << offset, self.doubts.get(result, lane));
        let kept = if unused == Unused::Preserve { old.bits & !mask } else { 0 };
        doubt.with(doubt.bits << offset & mask).or(old.with(kept))
    }

    fn vector(&mut self) -> Option<Use> {
        let Instruction { row, result, carry, .. } = *self.instruction;
        let (rule, is_float) = (Rule::new(row.name), row.sources[0].is_float());
        let compares = matches!(row.opcode, Opcode::Vopc(_));
        let mut mask = Doubt::default();
        for lane in each_lane(self.values.exec()) {
            let sources = [0, 1, 2].map(|index| self.source(index, lane));
            let doubt = match row.opcode {
                _ if compares => rule.compare(sources[0], sources[1], is_float),
                Opcode::Vop3p(_) if rule.stem.starts_with("pk_") => self.packed(rule, sources),
                _ => rule.apply(sources, true, is_float),
            };
            mask = mask.or(doubt.with(u64::from(doubt.bits != 0) << lane));
            if !compares {
                self.doubts.set(result, lane, self.deposit(doubt, lane));
            }
        }
        let used = self.set_mask(if compares { result } else { carry }, mask);
        used.or(first_lane(mask).filter(|_| row.form == Form::CompareExec))
    }

    /// What a store writes has been dealt with when its access was seen.
    fn memory(&mut self, lanes: u64, loaded: &[Loaded]) -> Option<Use> {
        let Instruction { row, result, sources, addressing, .. } = *self.instruction;
        let address = [sources[0], addressing.base, addressing.scalar_offset];
        let used = address.into_iter().find_map(|operand| self.used(operand, lanes));
        match row.form {
            Form::Load(part) => self.load(part, lanes, loaded),
            Form::Pair(_) | Form::Atomic(Atomic::Swap) => self.load(Part::Whole, lanes, loaded),
            Form::Atomic(_) => {
                let updated = self.update(lanes, loaded);
                self.doubts.define(result, lanes);
                return used.or(updated);
            }
            _ => self.doubts.define(result, lanes),
        }
        used
    }

    /// An atomic operation on a byte or a half works on its whole word, and compares the rest of
    /// that with itself. So only a whole word that is undefined counts.
    fn update(&mut self, lanes: u64, loaded: &[Loaded]) -> Option<Use> {
        let in_memory = loaded.chunk_by(|a, b| a.lane == b.lane).find(|bytes| bytes.len() >= 4);
        let mut used = in_memory.map(|bytes| (bytes[0].lane, bytes[0].mark));
        for (operand, lane) in each_lane(lanes).flat_map(|lane| [(1, lane), (2, lane)]) {
            let doubt = self.doubts.get(self.instruction.sources[operand], lane);
            if doubt.bits as u32 == u32::MAX || doubt.bits != 0 && doubt.mark.is_computed() {
                used.get_or_insert((lane, doubt.mark));
            } else if doubt.bits != 0 {
                self.doubts.forgive(doubt.mark);
            }
        }
        used
    }

    fn load(&mut self, part: Part, lanes: u64, loaded: &[Loaded]) {
        use Part::*;
        let result = self.instruction.result;
        let (written, shift) = match part {
            U8Low | I8Low | U16Low => (0xffff, 0),
            U8High | I8High | U16High => (0xffff_0000, 16),
            _ => (0xffff_ffff, 0),
        };
        if written == 0xffff_ffff {
            self.doubts.define(result, lanes);
        } else {
            for lane in each_lane(lanes) {
                let old = self.doubts.get(result, lane);
                self.doubts.set(result, lane, old.with(old.bits & !written));
            }
        }
        for &Loaded { lane, byte, mark } in loaded {
            let Some(number) = RegisterSet::numbers(result).nth(byte as usize / 4) else {
                continue;
            };
            let is_sign = matches!((part, byte), (I8 | I8Low | I8High, _) | (I16, 1));
            let bits = if is_sign { u64::MAX } else { 0xff } << (8 * (byte % 4) + shift) & written;
            self.doubts.set_word(
                number,
                lane,
                self.doubts.word(number, lane).or(Doubt { bits, mark }),
            );
        }
    }
}

/// The first lane whose bit of a mask is undefined.
fn first_lane(mask: Doubt) -> Option<Use> {
    each_lane(mask.bits).next().map(|lane| (lane, mask.mark))
}
