//! The coordinates of a wave and of its lanes, which a formula may name.

use gpu::Coordinate;

use crate::LANES;

/// Where a wave is in its launch.
#[derive(Clone, Copy, Debug, Default)]
pub struct Position {
    /// The size of the grid in work-items.
    pub grid: [u32; 3],
    /// The size of a whole workgroup.
    pub workgroup_size: [u16; 3],
    /// Its workgroup's place in the grid.
    pub workgroup: [u32; 3],
    /// Its place in the workgroup.
    pub number: u32,
}

impl Position {
    /// The work-items of the lanes from 0 on, as far as the workgroup has any.
    #[inline(always)]
    pub(super) fn work_items(&self) -> impl Iterator<Item = [u32; 3]> {
        // The grid may cut the workgroup short.
        let [width, height, depth] = [0, 1, 2].map(|axis| {
            let whole = u32::from(self.workgroup_size[axis]);
            let before = self.workgroup[axis].saturating_mul(whole);
            whole.min(self.grid[axis].saturating_sub(before)).max(1)
        });
        let index = self.number * LANES as u32;
        let first = [index % width, index / width % height, index / width / height];
        let next = move |&[x, y, z]: &[u32; 3]| match (x + 1 < width, y + 1 < height) {
            (true, _) => Some([x + 1, y, z]),
            (false, true) => Some([0, y + 1, z]),
            (false, false) => (z + 1 < depth).then_some([0, 0, z + 1]),
        };
        std::iter::successors(Some(first), next)
    }

    #[inline(never)]
    pub(super) fn coordinate(&self, which: Coordinate, axis: usize, lane: usize) -> Option<u32> {
        let size = u32::from(*self.workgroup_size.get(axis)?);
        Some(match which {
            Coordinate::WorkItem => self.work_items().nth(lane)?[axis],
            Coordinate::Workgroup => self.workgroup[axis],
            Coordinate::WorkgroupSize => size,
            Coordinate::Workgroups => self.grid[axis].div_ceil(size.max(1)),
        })
    }
}
