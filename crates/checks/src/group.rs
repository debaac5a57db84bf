//! What the checks know of a dispatch, of each of its workgroups, and of their waves.

use gpu::{DispatchId, Violation};
use wave::Seen;

use crate::barriers::Barrier;
use crate::calls::CallStack;
use crate::findings::Who;
use crate::races::GroupRaces;
use crate::undefined::{Doubts, Mark, Shadow};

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

impl Kernel {
    /// The number of the workgroup at `position`, counting along x first.
    pub(crate) fn workgroup_number(&self, position: [u32; 3]) -> u64 {
        let ([width, height, _], [x, y, z]) = (self.workgroups, position.map(u64::from));
        (z * height + y) * width + x
    }

    pub(crate) fn workgroup_position(&self, number: u64) -> [u32; 3] {
        let [width, height, _] = self.workgroups;
        [number % width, number / width % height, number / width / height].map(|it| it as u32)
    }
}

/// The checks' part of a workgroup's state.
pub struct Group {
    pub(crate) kernel: Kernel,
    pub(crate) position: [u32; 3],
    pub(crate) waves: Vec<Member>,
    pub(crate) barrier: Barrier,
    pub(crate) races: Option<GroupRaces>,
    /// The undefined bytes of its shared memory.
    pub(crate) undefined: Shadow,
}

/// The same for one of its waves.
#[derive(Default)]
pub(crate) struct Member {
    pub seen: Seen,
    pub stack: CallStack,
    pub doubts: Doubts,
    /// What it has to stop for, or has stopped for.
    pub violations: Vec<Violation>,
}

impl Group {
    /// A workgroup of `waves` waves that is about to start, at `position` in the grid.
    pub fn new(kernel: Kernel, position: [u32; 3], waves: usize) -> Self {
        let waves = std::iter::repeat_with(Member::default).take(waves).collect();
        let (races, mut undefined) = (GroupRaces::new(&kernel, position), Shadow::default());
        undefined.set(0..kernel.local_size.into(), Mark::UNWRITTEN);
        Self { kernel, position, waves, barrier: Barrier::default(), races, undefined }
    }

    /// The new violations that a wave made when it last ran. It has to stop if there are any.
    pub fn violations(&self, wave: usize) -> &[Violation] {
        &self.waves[wave].violations
    }

    /// The waves that waited at a barrier go on.
    pub fn open_barrier(&mut self) {
        self.barrier.open();
        self.races.iter_mut().for_each(GroupRaces::pass_barrier);
    }

    pub(crate) fn who(&self, wave: usize) -> Who {
        Who { workgroup: self.position, wave: wave as u32 }
    }
}
