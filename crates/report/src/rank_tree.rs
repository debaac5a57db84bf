//! The stacks of many ranks as one tree, in which a rank that is somewhere else stands out.

use std::collections::HashMap;
use std::fmt;

use crate::{ThreadStack, counted, numbered};

/// No stack that Wavebreak writes is deeper.
const MAX_DEPTH: usize = 256;

#[derive(Debug, Default)]
struct Node {
    frame: String,
    /// Each once.
    ranks: Vec<u32>,
    threads: u64,
    waves: u64,
    /// Their places among the nodes.
    callees: Vec<usize>,
}

/// The stacks of many ranks.
#[derive(Debug)]
pub struct RankTree {
    /// The first is the root, which has no frame.
    nodes: Vec<Node>,
    index: HashMap<(usize, String), usize>,
}

/// A run of frames that the same threads share.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Branch<'a> {
    /// The place of the branch that it grows from, which comes earlier.
    pub parent: Option<usize>,
    /// How many branches lie between it and the root.
    pub depth: usize,
    /// From the outermost inward.
    pub frames: Vec<&'a str>,
    /// The ranks that have a thread here.
    pub ranks: &'a [u32],
    /// Such as `ranks 0-2,5 (8 threads)`.
    pub title: String,
    /// Whether few ranks come here, where most of those that came as far go another way together.
    pub is_odd: bool,
}

impl Default for RankTree {
    fn default() -> Self {
        Self { nodes: vec![Node::default()], index: HashMap::new() }
    }
}

impl RankTree {
    /// Adds all the stacks of a rank.
    pub fn add(&mut self, rank: u32, stacks: &[ThreadStack]) {
        for stack in stacks.iter().filter(|it| !it.stack.0.is_empty()) {
            let mut at = 0;
            self.count(at, rank, stack);
            for frame in stack.stack.0.iter().take(MAX_DEPTH).rev() {
                let (frame, new) = (frame.label(), self.nodes.len());
                let next = *self.index.entry((at, frame.clone())).or_insert(new);
                if next == new {
                    self.nodes.push(Node { frame, ..Node::default() });
                    self.nodes[at].callees.push(new);
                }
                at = next;
                self.count(at, rank, stack);
            }
        }
    }

    fn count(&mut self, at: usize, rank: u32, stack: &ThreadStack) {
        let node = &mut self.nodes[at];
        if node.ranks.last() != Some(&rank) {
            node.ranks.push(rank);
        }
        let total = if stack.is_wave { &mut node.waves } else { &mut node.threads };
        *total += u64::try_from(stack.threads.len()).unwrap_or(0).max(1);
    }

    /// Whether no rank has left a stack.
    pub fn is_empty(&self) -> bool {
        self.nodes.len() == 1
    }

    /// Each branch, followed by those that grow from it, the most crowded first.
    pub fn branches(&self) -> Vec<Branch<'_>> {
        let (mut branches, mut pending) = (Vec::<Branch>::new(), Vec::new());
        self.fork(0, None, &mut pending);
        while let Some((first, parent, is_odd)) = pending.pop() {
            let (mut last, node) = (first, &self.nodes[first]);
            let mut frames = vec![node.frame.as_str()];
            while let [only] = self.nodes[last].callees[..]
                && (self.nodes[only].threads, self.nodes[only].waves) == (node.threads, node.waves)
            {
                frames.push(&self.nodes[only].frame);
                last = only;
            }
            self.fork(last, Some(branches.len()), &mut pending);
            let depth = parent.map_or(0, |parent| branches[parent].depth + 1);
            let (ranks, title) = (&node.ranks[..], node.title());
            branches.push(Branch { parent, depth, frames, ranks, title, is_odd });
        }
        branches
    }

    /// Queues the callees of a node, which ends `branch`, and says which are odd.
    fn fork(
        &self,
        at: usize,
        branch: Option<usize>,
        queue: &mut Vec<(usize, Option<usize>, bool)>,
    ) {
        let (all, mut callees) = (self.nodes[at].ranks.len(), self.nodes[at].callees.clone());
        let size = |callee: &usize| self.nodes[*callee].ranks.len();
        callees.sort_by_key(|callee| std::cmp::Reverse(size(callee)));
        let has_majority = callees.first().is_some_and(|largest| size(largest) * 2 > all);
        let is_odd = |callee: &usize| has_majority && size(callee) * 2 < all;
        queue.extend(callees.iter().rev().map(|callee| (*callee, branch, is_odd(callee))));
    }
}

impl Node {
    fn title(&self) -> String {
        let ranks = numbered("rank", &self.ranks);
        match (self.threads, self.waves) {
            (threads, 0) if threads == self.ranks.len() as u64 => ranks,
            (threads, 0) => format!("{ranks} ({})", counted(threads, "thread")),
            (0, waves) => format!("{ranks} ({})", counted(waves, "wave")),
            (threads, waves) => {
                format!("{ranks} ({}, {})", counted(threads, "thread"), counted(waves, "wave"))
            }
        }
    }
}

impl fmt::Display for RankTree {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        for Branch { depth, frames, title, is_odd, .. } in self.branches() {
            let (indent, mark) = (2 * depth, if is_odd { "   <== the odd one out" } else { "" });
            writeln!(f, "{:indent$}{title}{mark}", "")?;
            frames.iter().try_for_each(|frame| writeln!(f, "{:indent$}  {frame}", ""))?;
        }
        Ok(())
    }
}
