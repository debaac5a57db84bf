//! What the checks know of a dispatch, of each of its workgroups, and of their waves.

use gpu::{DispatchId, Violation};
use wave::Seen;

use crate::barriers::Barrier;
use crate::calls::CallStack;
use crate::findings::Who;

/// The facts about a dispatch.
#[derive(Clone, Copy, Debug)]
pub struct Kernel {
    /// Its handle.
    pub dispatch: DispatchId,
    /// Whether it is the program's, and not one with which a runtime copies or fills memory.
    pub is_own: bool,
    /// Whether each lane is a thread, as under clang. Under GCC a whole wave is one.
    pub lanes_are_threads: bool,
    /// How many workgroups it has along each axis.
    pub workgroups: [u64; 3],
    /// How many waves a whole workgroup has.
    pub waves_per_workgroup: u32,
    /// How many bytes of shared memory a workgroup has.
    pub local_size: u32,
}

/// The checks' part of a workgroup's state.
pub struct Group {
    pub(crate) kernel: Kernel,
    pub(crate) position: [u32; 3],
    pub(crate) waves: Vec<Member>,
    pub(crate) barrier: Barrier,
}

/// The same for one of its waves.
#[derive(Default)]
pub(crate) struct Member {
    pub seen: Seen,
    pub stack: CallStack,
    /// What it has to stop for, or has stopped for.
    pub violations: Vec<Violation>,
}

impl Group {
    /// A workgroup of `waves` waves that is about to start, at `position` in the grid.
    pub fn new(kernel: Kernel, position: [u32; 3], waves: usize) -> Self {
        let waves = std::iter::repeat_with(Member::default).take(waves).collect();
        Self { kernel, position, waves, barrier: Barrier::default() }
    }

    /// The new violations that a wave made when it last ran. It has to stop if there are any.
    pub fn violations(&self, wave: usize) -> &[Violation] {
        &self.waves[wave].violations
    }

    /// The waves that waited at a barrier go on.
    pub fn open_barrier(&mut self) {
        self.barrier.open();
    }

    pub(crate) fn who(&self, wave: usize) -> Who {
        Who { workgroup: self.position, wave: wave as u32 }
    }
}
