//! Breakpoints on every way out of a line's code, so that a loop in it runs at full speed.

use std::ops::Range;

use host::{Flow, Instruction};
use symbols::{FrameId, SourceLine};

use super::plan::{Then, Waypoint};
use crate::sites::Site;
use crate::{Engine, ThreadId};

/// A line with more code than this is single-stepped.
const MAX_SIZE: u64 = 1 << 16;

pub(super) struct Fence {
    ranges: Vec<Range<u64>>,
    /// Outside the ranges, and inside on the instructions that only a single step can follow.
    sites: Vec<Site>,
}

impl Fence {
    /// A fence around `known` and the rest of `line` in the thread's function.
    pub fn around(
        engine: &Engine,
        thread: ThreadId,
        line: &SourceLine,
        known: &Range<u64>,
        over_calls: bool,
    ) -> Option<Self> {
        let here = engine.innermost_frame(thread).ok()?.frame;
        let (loaded, function) = (here.module()?, here.function()?);
        let rows =
            loaded.module.line_ranges(&line.file.path.to_string_lossy(), line.line).into_iter();
        let is_ours = |row: &symbols::LineEntry| {
            row.source == *line
                && loaded.module.functions_at(row.range.start).first() == Some(function)
        };
        let mut ranges: Vec<_> =
            rows.filter(is_ours).map(|row| loaded.to_loaded_range(&row.range)).collect();
        ranges.push(known.clone());

        let mut stops = Vec::new();
        let mut destinations = Vec::new();
        for range in &ranges {
            let size = range.end.checked_sub(range.start).filter(|&size| size <= MAX_SIZE)?;
            let mut code = vec![0; size as usize];
            engine.inferiors[&thread.inferior].read_memory(range.start, &mut code).ok()?;
            let mut address = range.start;
            while address < range.end {
                let instruction =
                    Instruction::decode(address, &code[(address - range.start) as usize..])?;
                match instruction.flow() {
                    Flow::Branch(target) => destinations.push(target),
                    Flow::Call(_) if !over_calls => stops.push(address),
                    Flow::Computed => stops.push(address),
                    Flow::Next | Flow::Call(_) => {}
                }
                address += instruction.size() as u64;
            }
            destinations.push(range.end);
        }
        stops.extend(
            destinations.into_iter().filter(|to| !ranges.iter().any(|range| range.contains(to))),
        );
        let table = engine.sites_of(thread).ok()?;
        let sites =
            stops.into_iter().map(|address| table.plant(address).ok()).collect::<Option<_>>()?;
        Some(Self { ranges, sites })
    }

    /// Where a thread at `pc` in `frame` must stop, unless it cannot run freely from there.
    pub fn waypoints_from(&self, pc: u64, frame: FrameId) -> Option<Vec<Waypoint>> {
        let is_inside = self.ranges.iter().any(|range| range.contains(&pc));
        let waypoint = |site: &Site| Waypoint {
            site: site.clone(),
            frame: Some(frame),
            then: Then::Reconsider,
        };
        (is_inside && self.sites.iter().all(|site| site.address() != pc))
            .then(|| self.sites.iter().map(waypoint).collect())
    }
}
