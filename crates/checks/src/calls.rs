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
        if stack.depth < MAX_DEPTH && (known.is_some() || self.returns.len() < MAX_CHAINS) {
            stack.depth += 1;
            stack.chain = known.unwrap_or_else(|| {
                self.returns.push(place);
                *self.chains.entry(place).or_insert(Chain(self.returns.len() as u32))
            });
        }
    }

    /// Any jump but a return is a long branch or a tail call.
    pub fn jump(&self, stack: &mut CallStack, target: u64) {
        if let Some(caller) = self.innermost(stack.chain).filter(|caller| caller.pc == target) {
            (stack.chain, stack.depth) = (caller.chain, stack.depth - 1);
        }
    }
}

/// Where one wave is in the tree.
#[derive(Clone, Copy, Default)]
pub struct CallStack {
    pub chain: Chain,
    depth: usize,
}
