//! Copies of the instructions under busy sites, each followed by a jump back. A thread that is sent
//! through one passes its site without a second stop.
//!
//! They go in the unused end of the last page of a module's code, which is executable, and near
//! enough for every relative operand. They last only while threads run: a thread that stops in one
//! is moved to the same point of the real code.

use std::collections::HashMap;
use std::ops::Range;

use host::Instruction;
use symbols::LoadedModule;

use crate::sites::Code;

const PAGE: u64 = 4096;
/// A site that is passed only once between two stops is not worth one.
const PASSES_WITHOUT: u32 = 1;

struct Detour {
    copy: u64,
    jump_back: u64,
    site: u64,
    next: u64,
}

/// Where a thread in a detour is in the real code.
pub(crate) enum Position {
    /// At this site, whose instruction has not run.
    Before(u64),
    After(u64),
}

/// The detours of one address space.
#[derive(Default)]
pub(crate) struct Detours {
    all: Vec<Detour>,
    passes: HashMap<u64, u32>,
}

/// What is left of the page in which the module's code at `site` ends.
fn spare_code(loaded: &LoadedModule, site: u64) -> Option<Range<u64>> {
    let segments =
        loaded.module.segments().iter().map(|it| (loaded.to_loaded_range(&it.range), it));
    let (code, segment) = segments.clone().find(|(range, _)| range.contains(&site))?;
    let spare = code.end..code.end.checked_next_multiple_of(PAGE)?;
    let is_free = segments.clone().all(|(it, _)| it.end <= spare.start || it.start >= spare.end);
    (is_free && segment.executable && !segment.writable).then_some(spare)
}

impl Detours {
    /// Where to send a thread that is at `site`, if it is worth a detour and can have one.
    pub fn enter(
        &mut self,
        site: u64,
        code: &dyn Code,
        describe: impl FnOnce() -> Option<(LoadedModule, Vec<u8>)>,
    ) -> Option<u64> {
        if let Some(known) = self.all.iter().find(|detour| detour.site == site) {
            return Some(known.copy);
        }
        let passes = self.passes.entry(site).or_default();
        *passes = passes.saturating_add(1);
        let (loaded, original) = (*passes == PASSES_WITHOUT + 1).then(describe)??;
        let spare = spare_code(&loaded, site)?;
        let taken = self.all.iter().filter(|detour| spare.contains(&detour.copy));
        let copy = taken.map(|it| it.jump_back + host::JUMP_SIZE).max().unwrap_or(spare.start);
        let instruction = Instruction::decode(site, &original)?;
        let bytes = instruction.with_jump_back(copy, &original)?;
        let end = Some(copy + bytes.len() as u64).filter(|&end| end <= spare.end)?;
        code.write(copy, &bytes).ok()?;
        let (jump_back, next) = (end - host::JUMP_SIZE, site + instruction.size() as u64);
        self.all.push(Detour { copy, jump_back, site, next });
        Some(copy)
    }

    /// What `pc` stands for, if it is in a detour.
    pub fn leave(&self, pc: u64) -> Option<Position> {
        self.all.iter().find_map(|detour| match pc {
            _ if pc == detour.copy => Some(Position::Before(detour.site)),
            _ if pc == detour.jump_back => Some(Position::After(detour.next)),
            _ => None,
        })
    }

    /// Drops those of code that was unmapped.
    pub fn forget(&mut self, range: &Range<u64>) {
        self.all.retain(|detour| !range.contains(&detour.site));
        self.passes.retain(|site, _| !range.contains(site));
    }
}
