//! Follows every path through a GPU function, to learn what holds at one of its instructions.

use std::collections::{BTreeMap, HashMap};
use std::hash::Hash;
use std::sync::{Mutex, PoisonError};

use isa::{Arch, Form, Instruction};

use crate::{FileAddress, Module};

/// What is known on the way through a function.
pub(super) trait Knowledge: Clone + PartialEq {
    /// Keeps what also holds on another path. Repeating this must come to rest.
    fn meet(&mut self, other: &Self);
}

/// What holds before the instruction at `goal`, or `None` if the way there cannot be followed.
pub(super) fn knowledge_at<K: Knowledge>(
    module: &Module,
    (entry, initial): (FileAddress, K),
    is_inside: impl Fn(FileAddress) -> bool,
    goal: FileAddress,
    advance: impl Fn(&mut K, &Instruction),
) -> Option<K> {
    let arch = Arch::from_name(module.gpu_name()?)?;
    let mut known = BTreeMap::from([(entry, initial)]);
    // In the order of addresses, most instructions are visited after all that lead to them.
    let mut pending = std::collections::BTreeSet::from([entry]);
    while let Some(address) = pending.pop_first() {
        if !is_inside(address) {
            continue;
        }
        let instruction = isa::decode(arch, module.stored_at(address)).ok()?;
        let mut after = known.get(&address)?.clone();
        advance(&mut after, &instruction);
        let goes_on = !matches!(instruction.row.name, "s_branch" | "s_setpc_b64" | "s_endpgm");
        let next = goes_on.then(|| address + instruction.size as u64);
        let target = (instruction.row.form == Form::Branch)
            .then(|| FileAddress(instruction.branch_target(address.0)));
        for successor in next.into_iter().chain(target) {
            let mut merged = after.clone();
            known.get(&successor).into_iter().for_each(|before| merged.meet(before));
            if known.get(&successor) != Some(&merged) {
                known.insert(successor, merged);
                pending.insert(successor);
            }
        }
    }
    known.remove(&goal)
}

/// Answers that are kept, because a breakpoint's condition asks again and again.
pub(crate) struct Answers<Question, Answer>(Mutex<HashMap<Question, Answer>>);

impl<Question, Answer> Default for Answers<Question, Answer> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<Question: Eq + Hash, Answer: Clone> Answers<Question, Answer> {
    pub(super) fn get(&self, question: Question, find: impl FnOnce() -> Answer) -> Answer {
        self.0
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .entry(question)
            .or_insert_with(find)
            .clone()
    }
}
