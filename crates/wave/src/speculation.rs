//! Tells an arithmetic exception of the program from one in a result that is thrown away.
//!
//! Compilers expand division and square roots, and the math library its functions, without
//! branches: they compute the general case, and then select another result for zero or infinity.
//! So a copy of the wave runs ahead, and follows the NaN or infinity to see what becomes of it.

use std::cell::RefCell;
use std::collections::HashMap;

use isa::{Encoding, Form, Instruction, Operand, Segment, Type};

use crate::lanes::each;
use crate::registers::Slot;
use crate::translate::slot;
use crate::traps::{ADDRESS_WATCH, ARITHMETIC};
use crate::{Code, Environment, Mapping, Memory, Wave, Yield};

/// How many instructions the copy runs at most.
const HORIZON: u32 = 4000;
/// For how many it must have no use for a discarded value.
const QUIET: u32 = 64;

/// Memory whose writes only the copy sees.
struct Draft<'a> {
    memory: &'a dyn Memory,
    written: RefCell<HashMap<u64, u8>>,
}

impl Memory for Draft<'_> {
    fn resolve(&self, _: u64) -> Mapping<'_> {
        Mapping::Indirect
    }

    fn read(&self, address: u64, buffer: &mut [u8]) -> bool {
        let (written, mapping) = (self.written.borrow(), self.memory.resolve(address));
        if matches!(mapping, Mapping::Indirect) && !self.memory.read(address, buffer) {
            return false;
        }
        buffer.iter_mut().enumerate().all(|(skip, byte)| {
            let at = address.wrapping_add(skip as u64);
            let value = written.get(&at).copied().or_else(|| match mapping {
                Mapping::Direct(region) => region.load(at).map(|[byte]| byte),
                Mapping::Indirect => Some(*byte),
                Mapping::Refused => None,
            });
            value.map(|value| *byte = value).is_some()
        })
    }

    fn write(&self, address: u64, bytes: &[u8]) -> bool {
        let places = (0..).map(|skip| address.wrapping_add(skip));
        self.written.borrow_mut().extend(places.zip(bytes.iter().copied()));
        true
    }

    fn update(&self, address: u64, buffer: &mut [u8], change: &mut dyn FnMut(&mut [u8])) -> bool {
        self.read(address, buffer) && {
            change(buffer);
            self.write(address, buffer)
        }
    }
}

/// Where a lane keeps the word of a float that has the exponent.
#[derive(Clone, Copy, PartialEq)]
enum Holder {
    Register(Slot),
    /// Private memory, by the scalar part of the address and the rest.
    Spill(u32, u32),
}

struct Trace {
    holder: Holder,
    bits: u32,
    was_used: bool,
}

/// What has become of one lane's bad value.
#[derive(Default)]
struct Trail {
    lane: usize,
    traces: Vec<Trace>,
    is_from_fma: bool,
    was_discarded: bool,
    has_escaped: bool,
    /// How many instructions have run since one used it.
    quiet_for: u32,
}

fn registers(operand: Operand) -> impl Iterator<Item = Holder> + Clone {
    let count = match operand {
        Operand::Vector(_, count) | Operand::Accumulator(_, count) => count,
        _ => 0,
    };
    (0..count).map(move |word| Holder::Register(slot(operand).after(word)))
}

fn word(wave: &Wave, slot: Slot, lane: usize) -> u32 {
    let index = slot.index() + usize::from(slot.lane_offset(lane));
    wave.file.words().get(index).copied().unwrap_or(0)
}

/// The words of private memory from the one that `instruction` accesses, if it does.
fn spills(instruction: &Instruction, wave: &Wave, lane: usize) -> Option<impl Fn(usize) -> Holder> {
    let addressing = instruction.addressing;
    let scalar = match (instruction.encoding, addressing.segment) {
        (Encoding::Mubuf, _) => addressing.scalar_offset,
        (Encoding::Flat, Segment::Scratch) => addressing.base,
        _ => return None,
    };
    let [scalar, vector] = [scalar, instruction.sources[0]].map(|operand| match operand {
        Operand::Scalar(..) | Operand::Vector(..) => word(wave, slot(operand), lane),
        _ => 0,
    });
    let start = vector.wrapping_add_signed(addressing.offset?);
    Some(move |index: usize| Holder::Spill(scalar, start.wrapping_add(4 * index as u32)))
}

impl Trail {
    fn is_harmless(&self) -> bool {
        !self.has_escaped && self.was_discarded && self.traces.iter().all(|trace| trace.was_used)
    }

    fn is_settled(&self) -> bool {
        self.has_escaped || self.is_harmless() && self.quiet_for >= QUIET
    }

    /// Notes a use of `holder`, and gives its bits if the bad value is there.
    fn take_from(&mut self, holder: Holder) -> Option<u32> {
        let trace = self.traces.iter_mut().find(|trace| trace.holder == holder)?;
        (trace.was_used, self.quiet_for) = (true, 0);
        Some(trace.bits)
    }

    fn put(&mut self, holder: Holder, bad: Option<u32>) {
        self.traces.retain(|trace| trace.holder != holder);
        self.traces.extend(bad.map(|bits| Trace { holder, bits, was_used: false }));
    }

    /// Notes the result of `instruction`, in which the words that pass `is_bad` come from the value.
    fn put_result(&mut self, instruction: &Instruction, wave: &Wave, is_bad: impl Fn(u32) -> bool) {
        for (index, holder) in registers(instruction.result).enumerate() {
            let bits = word(wave, slot(instruction.result).after(index as u8), self.lane);
            let has_exponent = instruction.row.result != Type::F64 || index == 1;
            let is_finite = f32::from_bits(bits).is_finite();
            self.put(holder, (has_exponent && !is_finite && is_bad(bits)).then_some(bits));
        }
    }

    /// Follows `instruction`, which has just made `wave` what it is.
    fn follow(&mut self, instruction: &Instruction, wave: &Wave) {
        self.quiet_for += 1;
        let spill = spills(instruction, wave, self.lane);
        match (instruction.row.form, spill) {
            (Form::Store(_), Some(spill)) => {
                for (index, holder) in registers(instruction.sources[1]).enumerate() {
                    let bad = self.take_from(holder);
                    self.put(spill(index), bad);
                }
            }
            (Form::Load(_), Some(spill)) => {
                for (index, holder) in registers(instruction.result).enumerate() {
                    let bad = self.take_from(spill(index));
                    self.put(holder, bad);
                }
            }
            (form, _) => {
                let used = instruction.sources.map(|source| {
                    Vec::from_iter(registers(source).filter_map(|holder| self.take_from(holder)))
                });
                let is_used = used.iter().any(|words| !words.is_empty());
                let ends_division = instruction.row.name.starts_with("v_div_fixup");
                self.has_escaped |= match form {
                    Form::Store(_) | Form::Atomic(_) => is_used,
                    _ => ends_division && !(used[1].is_empty() && used[2].is_empty()),
                };
                let selects = form == Form::Select;
                let was_chosen = |bits| used.iter().any(|words| words.contains(&bits));
                let result = word(wave, slot(instruction.result), self.lane);
                self.was_discarded |= is_used && (ends_division || selects && !was_chosen(result));
                // Expansions test an error term without storing it, and count on 1/inf and 2^-inf.
                let name = instruction.row.name;
                let absorbs = name.starts_with("v_rcp_f32") || name.starts_with("v_exp_f32");
                self.was_discarded |= is_used
                    && (absorbs && f32::from_bits(result).is_finite()
                        || form == Form::Compare && self.is_from_fma);
                self.put_result(instruction, wave, |bits| match selects {
                    true => was_chosen(bits),
                    false => is_used && !ends_division,
                });
            }
        }
    }
}

/// Those of `lanes` that make use of the result of `cause`, which has just run.
pub(crate) fn lanes_that_mind(
    wave: &Wave,
    code: &Code,
    environment: &Environment,
    cause: &Instruction,
    lanes: u64,
) -> u64 {
    let is_from_fma = cause.row.name.starts_with("v_fma");
    let mut trails =
        Vec::from_iter(each(lanes).map(|lane| Trail { lane, is_from_fma, ..Trail::default() }));
    trails.iter_mut().for_each(|trail| trail.put_result(cause, wave, |_| true));

    let mut copy = wave.clone();
    copy.mode &= !(ARITHMETIC | ADDRESS_WATCH);
    let ahead = &mut Environment {
        memory: &Draft { memory: environment.memory, written: RefCell::default() },
        lds: &mut environment.lds.to_vec(),
        apertures: environment.apertures,
        precise_memory: true,
        watched: &[],
    };
    for _ in 0..HORIZON {
        let next = code.bytes_at(copy.pc).map(|bytes| isa::decode(code.target().arch, bytes));
        let (Some(Ok(instruction)), active) = (next, copy.exec()) else { break };
        if trails.iter().all(Trail::is_settled)
            || crate::step(&mut copy, code, ahead) != Yield::Budget
        {
            break;
        }
        for trail in trails.iter_mut().filter(|trail| active >> trail.lane & 1 != 0) {
            trail.follow(&instruction, &copy);
        }
    }
    trails.iter().filter(|trail| !trail.is_harmless()).map(|trail| 1 << trail.lane).sum()
}
