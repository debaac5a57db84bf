//! The line of the directive behind a call into the runtime.
//!
//! GCC gives such a call no line of its own, so it seems to belong to the statement before, even to
//! a function that was inlined there. The body that it passes does start on the directive's line.

use std::sync::Arc;

use host::{Flow, Instruction, MAX_INSTRUCTION_SIZE};
use runtimes::{Entry, is_outlined};
use symbols::{Die, FileAddress, Frame, Function, LineEntry, Module, SourceLine, dw};

use crate::Engine;

/// A direct call, and one through the global offset table.
const CALL_SIZES: [u64; 2] = [5, 6];
/// How far before the call the body's address is loaded, at most.
const LOOK_BACK: u64 = 96;
/// How many lines without code may lie between a directive and its first statement.
const MAX_LINES_BACK: u32 = 32;
/// How many rows of a body are searched for its first statement.
const MAX_ROWS: usize = 64;

pub(super) struct Directive {
    pub source: SourceLine,
    /// The function that it is written in.
    pub parent: Option<Die>,
}

impl Directive {
    fn of_body(module: &Arc<Module>, entry: FileAddress) -> Option<Self> {
        let function = module.function_at(entry)?;
        let mut around = std::iter::successors(function.die().parent(), Die::parent);
        Some(Self {
            source: directive_line(module, entry)?,
            parent: around.find(|die| die.tag() == dw::DW_TAG_subprogram),
        })
    }

    /// The directive whose body `frame` runs.
    pub fn of_frame(frame: &Frame) -> Option<Self> {
        Self::of_body(&frame.module()?.module, frame.function()?.entry())
    }
}

/// The first line of the body at `entry`. Optimised, its first statements start at that address too,
/// and so may those of functions that are inlined into it.
pub(super) fn directive_line(module: &Arc<Module>, entry: FileAddress) -> Option<SourceLine> {
    let body = module.function_at(entry)?;
    let around = std::iter::successors(body.die().parent(), Die::parent);
    let Some(top) =
        around.filter(|die| die.tag() == dw::DW_TAG_subprogram).find_map(|die| die.declared_at())
    else {
        return Some(module.line_at(entry)?.source);
    };
    let rows = std::iter::successors(module.line_at(entry), |row| module.line_at(row.range.end));
    let own_line = |row: LineEntry| {
        let inlined =
            module.functions_at(row.range.start).iter().rev().find_map(Function::call_site);
        Some(inlined.unwrap_or(row.source)).filter(|it| it.file == top.file && it.line >= top.line)
    };
    let rows = rows.take(MAX_ROWS).take_while(|row| body.contains(row.range.start));
    let mut first = rows.filter_map(own_line).min_by_key(|it| it.line)?;
    for line in (first.line.saturating_sub(MAX_LINES_BACK)..first.line).rev() {
        let mut statements = module.line_ranges(&first.file.name, line);
        statements.retain(|it| it.source.line == line);
        if statements.iter().any(|it| it.range.start == entry) {
            first.line = line;
        } else if !statements.is_empty() {
            break;
        }
    }
    Some(first)
}

impl Engine {
    /// The line of the directive whose call is at `pc`, where the line table has another.
    pub(crate) fn hidden_directive(&self, inferior: u32, pc: u64) -> Option<SourceLine> {
        self.openmp_process(inferior)?;
        let source = self.directive_of_call(inferior, pc)?.source;
        let loaded = self.inferiors[&inferior].module_at(pc)?;
        (loaded.source_at(pc)? != source).then_some(source)
    }

    /// The address of the call that `caller` is in.
    pub(super) fn call_in(&self, inferior: u32, caller: &Frame) -> Option<u64> {
        CALL_SIZES.into_iter().map(|size| caller.pc().wrapping_sub(size)).find(|&address| {
            self.host_instruction(inferior, address).is_some_and(|call| {
                matches!(call.flow(), Flow::Call(_))
                    && address.wrapping_add(call.size() as u64) == caller.pc()
            })
        })
    }

    /// The name of the function that the instruction at `address` calls.
    pub(super) fn callee_at(&self, inferior: u32, address: u64) -> Option<String> {
        let call = self.host_instruction(inferior, address)?;
        let Flow::Call(direct) = call.flow() else { return None };
        let callee =
            direct.or_else(|| self.inferiors[&inferior].read_word(call.data_address()?).ok())?;
        Some(self.symbol_around(inferior, callee)?.0.name.trim_end_matches("@plt").into())
    }

    pub(super) fn directive_of_call(&self, inferior: u32, call: u64) -> Option<Directive> {
        Entry::named(&self.callee_at(inferior, call)?)?.body()?;
        let loaded = self.inferiors[&inferior].module_at(call)?;
        let body = self.address_passed(inferior, call, is_outlined)?;
        Directive::of_body(&loaded.module, loaded.to_file(body))
    }

    /// The address of a symbol with a fitting name that is loaded on the way to `call`.
    pub(super) fn address_passed(
        &self,
        inferior: u32,
        call: u64,
        is_named: fn(&str) -> bool,
    ) -> Option<u64> {
        let is_wanted = |&address: &u64| {
            self.symbol_around(inferior, address)
                .is_some_and(|(symbol, offset)| offset == 0 && is_named(&symbol.name))
        };
        (1..=LOOK_BACK).map(|back| call.wrapping_sub(back)).find_map(|at| {
            // A `lea`, or where addresses are fixed a `mov` of a constant.
            let constant = || {
                let word = self.inferiors[&inferior].read_word(at).ok()?;
                (word & 0xf8 == 0xb8).then_some(word >> 8 & 0xffff_ffff)
            };
            let passed = self
                .host_instruction(inferior, at)?
                .data_address()
                .or_else(constant)
                .filter(is_wanted)?;
            (self.straight_end(inferior, at, call) == call).then_some(passed)
        })
    }

    /// How far the code from `start` runs towards `limit` without a branch or a call.
    pub(super) fn straight_end(&self, inferior: u32, start: u64, limit: u64) -> u64 {
        let mut address = start;
        while address < limit
            && let Some(next) =
                self.host_instruction(inferior, address).filter(|it| it.flow() == Flow::Next)
        {
            address += next.size() as u64;
        }
        address
    }

    fn host_instruction(&self, inferior: u32, address: u64) -> Option<Instruction> {
        let mut bytes = [0; MAX_INSTRUCTION_SIZE];
        let inferior = self.inferiors.get(&inferior)?;
        let cached = self.block_cache.read(self.epoch, inferior, address, &mut bytes);
        cached.or_else(|| inferior.read_memory(address, &mut bytes).ok())?;
        Instruction::decode(address, &bytes)
    }
}
