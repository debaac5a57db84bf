//! Finds the first instruction at which a function's arguments can be read.

use std::sync::Arc;

use crate::producers::Producer;
use crate::{Architecture, FileAddress, Function, Language, Module};

pub(crate) const ENDBR64: &[u8] = &[0xf3, 0x0f, 0x1e, 0xfa];
/// `lea 8(%rsp),%r10` and the same with `%r13`, which start a frame that realigns the stack.
const REALIGNMENTS: [&[u8]; 2] = [&[0x4c, 0x8d, 0x54, 0x24, 0x08], &[0x4c, 0x8d, 0x6c, 0x24, 0x10]];

/// The length of `[endbr64] push %rbp; mov %rsp,%rbp` at the start of `code`.
pub(crate) fn frame_setup_length(code: &[u8]) -> Option<u64> {
    match code.strip_prefix(ENDBR64).unwrap_or(code) {
        [0x55, 0x48, 0x89, 0xe5, rest @ ..] | [0x55, 0x48, 0x8b, 0xec, rest @ ..] => {
            Some((code.len() - rest.len()) as u64)
        }
        _ => None,
    }
}

/// The first call of libgomp in `code`. GCC gives no line to a construct that shares no variable, so
/// one that starts a function seems to be part of its prologue.
fn first_construct(module: &Module, code: std::ops::Range<FileAddress>) -> Option<FileAddress> {
    const CALL: u8 = 0xe8;
    let is_call = |address: &FileAddress| {
        let Some(&[CALL, a, b, c, d]) = module.stored_at(*address).first_chunk() else {
            return false;
        };
        let target = *address + 5 + i32::from_le_bytes([a, b, c, d]) as u64;
        module
            .symbol_at(target)
            .is_some_and(|it| it.address == target && it.name.starts_with("GOMP_"))
    };
    (code.start.0..code.end.0).map(FileAddress).find(is_call)
}

impl Function {
    /// Where `break` on it goes. For an inlined instance that is its entry.
    pub fn after_prologue(&self) -> FileAddress {
        self.skip_prologue(true)
    }

    /// Where a step into it ends. In optimised code that is before the line that `break` chooses.
    pub fn step_target(&self) -> FileAddress {
        self.skip_prologue(!self.die().entry().unit.has_location_lists())
    }

    fn skip_prologue(&self, uses_marker: bool) -> FileAddress {
        let (entry, module, unit) = (self.entry(), self.die().module(), self.die().entry().unit);
        let producer = Producer::of(unit);
        // GCC's location lists are right from the first instruction on.
        let needs_none = producer == Producer::Gcc && unit.has_location_lists();
        if self.is_inlined() || needs_none || unit.language() == Language::Assembly {
            return entry;
        }
        let rows = unit.lines().rows_from(entry).iter();
        let mut rows = rows.take_while(|row| self.ranges()[0].contains(&row.address));
        // In optimised code the mark may be deep inside an inlined call, which is not this function.
        let is_own = |at| !unit.has_location_lists() || module.functions_at(at).len() == 1;
        let marked = rows.clone().find(|row| uses_marker && row.ends_prologue);
        if let Some(marked) = marked.filter(|row| is_own(row.address)) {
            return marked.address;
        }
        let code = module.stored_at(entry);
        let realigns = REALIGNMENTS
            .iter()
            .any(|bytes| code.strip_prefix(ENDBR64).unwrap_or(code).starts_with(bytes));
        let setup = match module.architecture() {
            Architecture::X86_64 if !realigns => frame_setup_length(code),
            _ => Some(1),
        };
        let Some(end) = setup.map(|length| entry + length) else { return entry };
        match rows.find(|row| row.address >= end) {
            Some(row) => first_construct(module, end..row.address).unwrap_or(row.address),
            None if setup == Some(1) => entry,
            None => end,
        }
    }
}

impl Module {
    /// The end of the prologue of the function that starts at `entry`, with or without DWARF.
    pub fn after_prologue(self: &Arc<Self>, entry: FileAddress) -> FileAddress {
        match self.function_at(entry) {
            Some(function) if function.entry() == entry => function.after_prologue(),
            None if self.architecture() == Architecture::X86_64 => {
                entry + frame_setup_length(self.stored_at(entry)).unwrap_or(0)
            }
            _ => entry,
        }
    }
}
