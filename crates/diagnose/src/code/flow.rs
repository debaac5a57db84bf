//! Follows every path through a function, to learn the state at one instruction or at its end.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use iced_x86::{FlowControl, Instruction, InstructionInfoFactory, Mnemonic};

use super::state::{Deed, State, merge_deeds};
use super::term::Place;
use super::{Code, is_call, leaves};

/// What a loop changes is found in about as many passes as loops are nested.
const MAX_PASSES: usize = 8;
/// More locks than this are not followed.
const MAX_DEEDS: usize = 64;
/// The starts of the names of functions that never return.
const DEAD_ENDS: [&str; 10] = [
    "abort",
    "exit",
    "_exit",
    "__assert_fail",
    "__stack_chk_fail",
    "__cxa_throw",
    "_Unwind_Resume",
    "_ZSt20__throw",
    "_gfortran_runtime_error",
    "_gfortran_os_error",
];

pub(super) struct Graph {
    range: Range<u64>,
    instructions: Vec<Instruction>,
    successors: Vec<Vec<usize>>,
    /// Each reachable instruction after all that lead to it, apart from the ends of loops.
    order: Vec<usize>,
}

/// What the rounds of a loop change at its head.
#[derive(Clone, Default, PartialEq)]
struct Changes {
    places: HashSet<Place>,
    /// The locks that are held after a round, of those that keep their identity.
    held: Option<Vec<Deed>>,
}

impl Graph {
    /// The graph of the function that holds `address`.
    pub fn of(code: Code, address: u64) -> Option<Self> {
        let (range, instructions) = code.function(address)?;
        let place =
            |address: u64| instructions.binary_search_by_key(&address, Instruction::ip).ok();
        let follow = |it: &Instruction| {
            let (next, target) = (place(it.next_ip()), place(it.near_branch_target()));
            let is_dead_end = |name: &str| DEAD_ENDS.iter().any(|end| name.starts_with(end));
            let ways = match it.flow_control() {
                _ if is_call(it) && code.callee(it).is_some_and(|it| is_dead_end(&it.name)) => {
                    [None, None]
                }
                FlowControl::ConditionalBranch => [next, target],
                FlowControl::UnconditionalBranch => [target, None],
                FlowControl::Next | FlowControl::Call | FlowControl::IndirectCall => [next, None],
                _ => [None, None],
            };
            ways.into_iter().flatten().collect::<Vec<_>>()
        };
        let mut successors: Vec<_> = instructions.iter().map(follow).collect();

        // The cases of a jump table are those blocks that nothing but padding leads to.
        let is_padding =
            |at: usize| matches!(instructions[at].mnemonic(), Mnemonic::Nop | Mnemonic::Xchg);
        let mut is_reached = vec![false; instructions.len()];
        for at in (0..instructions.len()).filter(|&at| !is_padding(at)) {
            successors[at].iter().for_each(|&next| is_reached[next] = true);
        }
        for at in 1..instructions.len() {
            is_reached[at] |= is_padding(at - 1) && is_reached[at - 1];
        }
        let cases: Vec<_> =
            (1..instructions.len()).filter(|&at| !is_reached[at] && !is_padding(at)).collect();
        for (jump, ways) in instructions.iter().zip(&mut successors) {
            if jump.flow_control() == FlowControl::IndirectBranch && !leaves(jump, &range) {
                ways.extend(&cases);
            }
        }
        let order = reverse_postorder(&successors);
        Some(Self { range, instructions, successors, order })
    }

    /// The state before the instruction at `goal`, or without one that in which the function returns.
    /// `call` does to a state what a call does to the locks.
    pub fn state_at(
        &self,
        goal: Option<u64>,
        mut call: impl FnMut(&mut State, &Instruction),
    ) -> Option<State> {
        let mut loops = HashMap::new();
        for _ in 0..MAX_PASSES {
            let before = loops.clone();
            let found = self.pass(goal, &mut loops, &mut call);
            if loops == before {
                return found;
            }
        }
        None
    }

    /// Goes through once, with loops as far as they are known, and adds to what is known of them.
    fn pass(
        &self,
        goal: Option<u64>,
        loops: &mut HashMap<usize, Changes>,
        call: &mut impl FnMut(&mut State, &Instruction),
    ) -> Option<State> {
        let mut factory = InstructionInfoFactory::new();
        let mut waiting = HashMap::from([(0, State::at_entry())]);
        let (mut heads, mut found) = (HashMap::new(), None::<State>);
        let mut is_done = vec![false; self.instructions.len()];
        for &at in &self.order {
            let (instruction, mut state) = (&self.instructions[at], waiting.remove(&at)?);
            is_done[at] = true;
            if let Some(changes) = loops.get(&at) {
                changes.places.iter().for_each(|it| state.blur(it.clone(), instruction.ip()));
                changes.held.iter().for_each(|held| merge_held(&mut state.held, held));
                heads.insert(at, state.clone());
            }
            if goal == Some(instruction.ip()) {
                found = Some(state.clone());
            }
            let is_tail_call = leaves(instruction, &self.range);
            if goal.is_none() && (is_tail_call || instruction.flow_control() == FlowControl::Return)
            {
                let mut last = state.clone();
                is_tail_call.then(|| call(&mut last, instruction));
                found.get_or_insert_with(|| last.clone()).merge(&last, instruction.ip());
            }
            if is_call(instruction) {
                call(&mut state, instruction);
                state.pass_call(instruction.ip());
            } else {
                state.execute(instruction, &mut factory);
            }
            (state.held.len() + state.released.len() <= MAX_DEEDS).then_some(())?;
            let ways = &self.successors[at];
            for (&next, state) in ways.iter().zip(std::iter::repeat_n(state, ways.len())) {
                match waiting.get_mut(&next) {
                    _ if is_done[next] => {
                        loops.entry(next).or_default().add(heads.get(&next), state)
                    }
                    Some(other) => other.merge(&state, self.instructions[next].ip()),
                    None => drop(waiting.insert(next, state)),
                }
            }
        }
        found
    }
}

impl Changes {
    /// Takes in the state at the end of a round that began with `head`.
    fn add(&mut self, head: Option<&State>, mut end: State) {
        let Some(head) = head else { return };
        self.places.extend(head.differences(&end));
        let was_held = |deed: &Deed| head.held.iter().any(|it| it.lock == deed.lock);
        end.held.retain(|deed| deed.lock.is_steady() || was_held(deed));
        merge_held(self.held.get_or_insert_with(|| end.held.clone()), &end.held);
    }
}

/// Like [`merge_deeds`], but a lock that each round takes again does not pile up.
fn merge_held(own: &mut Vec<Deed>, other: &[Deed]) {
    merge_deeds(own, other);
    let mut seen = HashSet::new();
    own.retain(|deed| seen.insert((deed.lock.clone(), deed.site)));
}

fn reverse_postorder(successors: &[Vec<usize>]) -> Vec<usize> {
    let (mut order, mut seen) = (Vec::new(), HashSet::from([0]));
    let mut path: Vec<_> = successors.first().map(|ways| (0, ways.iter())).into_iter().collect();
    while let Some((at, ways)) = path.last_mut() {
        match ways.find(|&&next| seen.insert(next)) {
            Some(&next) => path.push((next, successors[next].iter())),
            None => {
                order.push(*at);
                path.pop();
            }
        }
    }
    order.reverse();
    order
}
