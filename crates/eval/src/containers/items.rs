//! Walks the elements of a container, which may be damaged or not yet constructed.

use std::collections::HashSet;

use symbols::AddressSpace;

use crate::env::Env;
use crate::error::bail;
use crate::{Result, Type, Value};

/// Where a tree's node keeps its links, and where its element may start.
const PARENT: u64 = 8;
const LEFT: u64 = 16;
const RIGHT: u64 = 24;
pub(super) const TREE_NODE: u64 = 32;

/// No balanced tree is higher.
const MAX_HEIGHT: usize = 128;

pub(crate) enum Items {
    Listed(Vec<Value>),
    Contiguous {
        first: Value,
        count: u64,
    },
    Bits {
        words: u64,
        count: u64,
    },
    /// A deque: `blocks` points to pointers to blocks, of which the first has `skipped` unused.
    Blocks {
        element: Type,
        blocks: u64,
        skipped: u64,
        count: u64,
    },
    /// Nodes that start with a pointer to the next, from `first` until `end`.
    Chain {
        element: Type,
        header: u64,
        first: u64,
        end: u64,
    },
    /// The nodes of a red-black tree in order, from `first` on.
    Tree {
        element: Type,
        first: u64,
        count: u64,
    },
}

fn word(env: &Env, address: u64, offset: u64) -> Result<u64> {
    env.read_word(AddressSpace::GLOBAL, address.wrapping_add(offset))
}

/// The element of a node whose links take `header` bytes.
pub(super) fn in_node(element: &Type, node: u64, header: u64) -> Value {
    let offset = header.next_multiple_of(element.alignment());
    Value::at(element.clone(), AddressSpace::GLOBAL, node.wrapping_add(offset))
}

pub(super) fn block_length(element: &Type) -> u64 {
    (512 / element.size().max(1)).max(1)
}

fn successor(env: &Env, mut node: u64) -> Result<u64> {
    let mut below = word(env, node, RIGHT)?;
    let is_down = below != 0;
    for _ in 0..MAX_HEIGHT {
        if is_down {
            node = below;
            below = word(env, node, LEFT)?;
            if below == 0 {
                return Ok(node);
            }
        } else {
            let parent = word(env, node, PARENT)?;
            if word(env, parent, RIGHT)? != node {
                return Ok(parent);
            }
            node = parent;
        }
    }
    bail!("the container's links form a cycle")
}

impl Items {
    /// The number of elements, if they can be reached by index.
    pub(crate) fn count(&self) -> Option<u64> {
        match self {
            Self::Listed(values) => Some(values.len() as u64),
            Self::Contiguous { count, .. }
            | Self::Bits { count, .. }
            | Self::Blocks { count, .. } => Some(*count),
            Self::Chain { .. } | Self::Tree { .. } => None,
        }
    }

    pub(crate) fn get(&self, index: u64, env: &Env) -> Result<Value> {
        match self {
            Self::Listed(values) if index < values.len() as u64 => {
                Ok(values[index as usize].clone())
            }
            Self::Contiguous { first, .. } => {
                Ok(first.part(first.ty().clone(), index.wrapping_mul(first.ty().size()) as i64))
            }
            Self::Bits { words, .. } => Ok(Value::from_integer(
                Type::bool(),
                (word(env, *words, index / 64 * 8)? >> (index % 64) & 1).into(),
            )),
            Self::Blocks { element, blocks, skipped, .. } => {
                let (place, length) = (skipped.wrapping_add(index), block_length(element));
                let block = word(env, *blocks, (place / length).wrapping_mul(8))?;
                Ok(Value::at(
                    element.clone(),
                    AddressSpace::GLOBAL,
                    block.wrapping_add(place % length * element.size()),
                ))
            }
            _ => bail!("no such element"),
        }
    }

    /// The elements in order. A failure is the last item.
    pub(crate) fn into_iter<'a>(self, env: &'a Env) -> impl Iterator<Item = Result<Value>> + 'a {
        let (mut index, mut node, mut seen, mut has_failed) = (0, 0, HashSet::new(), false);
        let mut next = move || {
            index += 1;
            let (element, header) = match &self {
                Self::Chain { element, header, first, end } => {
                    node = if index == 1 { *first } else { word(env, node, 0)? };
                    if node == *end {
                        return Ok(None);
                    }
                    (element, *header)
                }
                Self::Tree { element, first, count } if index <= *count => {
                    node = if index == 1 { *first } else { successor(env, node)? };
                    (element, TREE_NODE)
                }
                items if items.count() >= Some(index) => {
                    return items.get(index - 1, env).map(Some);
                }
                _ => return Ok(None),
            };
            if !seen.insert(node) {
                bail!("the container's links form a cycle");
            }
            Ok(Some(in_node(element, node, header)))
        };
        std::iter::from_fn(move || {
            let item = if has_failed { None } else { next().transpose() };
            has_failed = !matches!(item, Some(Ok(_)));
            item
        })
    }
}
