//! The stacks of many threads as one tree, in which equal stacks are counted and not repeated.

use std::collections::HashMap;
use std::fmt;

use crate::{Stack, counted, ranges};

/// Threads whose outermost frames are the same.
#[derive(Clone, Debug, Default)]
struct Node {
    frame: String,
    threads: Vec<u32>,
    /// Their places among the nodes.
    callees: Vec<usize>,
}

/// The stacks of many threads. It displays from the outermost frames inward.
#[derive(Clone, Debug)]
pub struct StackTree {
    /// The first is the root, which has no frame.
    nodes: Vec<Node>,
    index: HashMap<(usize, String), usize>,
}

impl Default for StackTree {
    fn default() -> Self {
        Self { nodes: vec![Node::default()], index: HashMap::new() }
    }
}

impl StackTree {
    /// Adds the stack of the thread with this number.
    pub fn add(&mut self, thread: u32, stack: &Stack) {
        let mut at = 0;
        for frame in stack.0.iter().rev().map(ToString::to_string) {
            let new = self.nodes.len();
            let next = *self.index.entry((at, frame.clone())).or_insert(new);
            if next == new {
                self.nodes.push(Node { frame, ..Node::default() });
                self.nodes[at].callees.push(new);
            }
            self.nodes[next].threads.push(thread);
            at = next;
        }
    }
}

impl fmt::Display for StackTree {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        // Each entry is a node, its caller, and the caller's indentation.
        let mut pending: Vec<_> =
            self.nodes[0].callees.iter().rev().map(|&at| (at, 0, 0)).collect();
        while let Some((at, caller, mut indent)) = pending.pop() {
            let node = &self.nodes[at];
            if node.threads.len() != self.nodes[caller].threads.len() {
                let (count, list) = (node.threads.len(), ranges(node.threads.iter().copied(), ","));
                writeln!(f, "{:indent$}{}: {list}", "", counted(count as u64, "thread"))?;
                indent += 2;
            }
            writeln!(f, "{:indent$}{}", "", node.frame)?;
            pending.extend(node.callees.iter().rev().map(|&callee| (callee, at, indent)));
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Frame;

    #[test]
    fn threads_part_where_their_stacks_do() {
        let frame = |name: &&str| Frame {
            function: Some(name.to_string()),
            file: Some("a.c".into()),
            line: Some(1),
            ..Frame::default()
        };
        let mut tree = StackTree::default();
        let stacks = [
            &["wait", "work", "start"][..],
            &["work", "start"],
            &["wait", "work", "start"],
            &["main"],
        ];
        for (thread, names) in [2, 3, 4, 1].into_iter().zip(stacks) {
            tree.add(thread, &Stack(names.iter().map(frame).collect()));
        }
        let expected = "3 threads: 2-4\n  start at a.c:1\n  work at a.c:1\n  2 threads: 2,4\n    \
                        wait at a.c:1\n1 thread: 1\n  main at a.c:1\n";
        assert_eq!(tree.to_string(), expected);
    }
}
