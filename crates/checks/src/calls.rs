//! The calls that waves are in, so that an access of long ago still has a stack.

use rustc_hash::FxHashMap;

/// Past either limit, a function counts as part of its caller.
const MAX_CHAINS: usize = 1 << 20;
const MAX_DEPTH: usize = 64;

/// Names a chain of calls in a [`CallTree`]. The default is the kernel itself.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Chain(u32);

/// An instruction, and how a wave came to it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Place {
    pub pc: u64,
    pub chain: Chain,
}

/// Every chain that a wave has been in. Each is the place that its last call returns to.
#[derive(Default)]
pub struct CallTree {
    returns: Vec<Place>,
    chains: FxHashMap<Place, Chain>,
}

impl CallTree {
    fn innermost(&self, chain: Chain) -> Option<Place> {
        self.returns.get((chain.0 as usize).checked_sub(1)?).copied()
    }

    /// The return addresses of a chain, innermost first.
    pub fn callers(&self, chain: Chain) -> Vec<u64> {
        let places = std::iter::successors(self.innermost(chain), |it| self.innermost(it.chain));
        places.map(|place| place.pc).collect()
    }

    pub fn call(&mut self, stack: &mut CallStack, return_address: u64) {
        let place = Place { pc: return_address, chain: stack.chain };
        let known = self.chains.get(&place).copied();
        if stack.depth < MAX_DEPTH
            && stack.unrecorded == 0
            && (known.is_some() || self.returns.len() < MAX_CHAINS)
        {
            stack.depth += 1;
            stack.chain = known.unwrap_or_else(|| {
                self.returns.push(place);
                *self.chains.entry(place).or_insert(Chain(self.returns.len() as u32))
            });
        } else if self.innermost(stack.chain).is_some_and(|it| it.pc == return_address) {
            stack.unrecorded += 1;
        }
    }

    /// Any jump but a return is a long branch or a tail call.
    pub fn jump(&self, stack: &mut CallStack, target: u64) {
        if let Some(caller) = self.innermost(stack.chain).filter(|caller| caller.pc == target) {
            match stack.unrecorded {
                0 => (stack.chain, stack.depth) = (caller.chain, stack.depth - 1),
                _ => stack.unrecorded -= 1,
            }
        }
    }
}

/// Where one wave is in the tree.
#[derive(Clone, Copy, Default)]
pub struct CallStack {
    pub chain: Chain,
    depth: usize,
    /// Recursive calls past the limits, whose returns look like that of the innermost recorded one.
    unrecorded: usize,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_recursion_past_the_limit_comes_back_to_the_right_depth() {
        let (mut tree, mut stack) = (CallTree::default(), CallStack::default());
        (0..MAX_DEPTH + 30).for_each(|_| tree.call(&mut stack, 0x100));
        assert_eq!(tree.callers(stack.chain).len(), MAX_DEPTH);
        (0..MAX_DEPTH + 25).for_each(|_| tree.jump(&mut stack, 0x100));
        assert_eq!(tree.callers(stack.chain), [0x100; 5]);
    }
}
