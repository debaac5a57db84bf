//! Lays the stack tree out as boxes that grow downward from `main`.

use serde::Serialize;

use crate::{Branch, RankTree};

const CHARACTER_WIDTH: f64 = 7.25;
const LINE_HEIGHT: f64 = 18.0;
const TITLE_HEIGHT: f64 = 26.0;
const PADDING: f64 = 10.0;
const GAP: (f64, f64) = (18.0, 34.0);
/// Longer lines are cut in the middle, and shown whole under the pointer.
const MAX_CHARACTERS: usize = 52;
/// More frames than this are cut in the middle too.
const MAX_LINES: usize = 12;
/// A larger picture tells nothing more. The tree's text has the rest.
const MAX_BOXES: usize = 400;

#[derive(Serialize)]
pub(super) struct Picture {
    width: f64,
    height: f64,
    boxes: Vec<Block>,
    /// How many branches are not drawn.
    left_out: usize,
}

#[derive(Default, Serialize)]
struct Block {
    x: f64,
    y: f64,
    width: f64,
    height: f64,
    class: &'static str,
    title: Line,
    lines: Vec<Line>,
    /// The curve from its parent, as SVG path data.
    edge: String,
    edge_width: f64,
}

#[derive(Default, Serialize)]
struct Line {
    y: f64,
    shown: String,
    whole: String,
}

impl Line {
    fn new(y: f64, text: &str) -> Self {
        let whole = crate::harmless(text).into_owned();
        let (count, half) = (whole.chars().count(), MAX_CHARACTERS / 2);
        let shown = match count > MAX_CHARACTERS {
            true => (whole.chars().take(half - 1).chain(['…']))
                .chain(whole.chars().skip(count - half))
                .collect(),
            false => whole.clone(),
        };
        Self { y, shown, whole }
    }
}

impl Block {
    fn new(branch: &Branch, is_odd: bool) -> Self {
        let mut frames: Vec<String> = branch.frames.iter().map(ToString::to_string).collect();
        if frames.len() > MAX_LINES {
            let cut = MAX_LINES / 2 - 1..frames.len() - MAX_LINES / 2;
            frames.splice(cut.clone(), [format!("… {} more frames …", cut.len())]);
        }
        let mark = if branch.is_odd { " · the odd one out" } else { "" };
        let title = Line::new(17.5, &format!("{}{mark}", branch.title));
        let top = |index: usize| TITLE_HEIGHT + LINE_HEIGHT * (index + 1) as f64;
        let lines: Vec<_> =
            frames.iter().enumerate().map(|(index, text)| Line::new(top(index), text)).collect();
        let longest = lines.iter().chain([&title]).map(|line| line.shown.chars().count()).max();
        Self {
            width: (longest.unwrap_or(0) as f64 * CHARACTER_WIDTH + 2.0 * PADDING).ceil(),
            height: TITLE_HEIGHT + LINE_HEIGHT * lines.len() as f64 + PADDING,
            class: if is_odd { "odd" } else { "usual" },
            title,
            lines,
            ..Self::default()
        }
    }
}

impl Picture {
    pub(super) fn of(tree: &RankTree) -> Self {
        let all = tree.branches();
        let branches = thin_out(&all);
        let most = branches.iter().map(|it| it.ranks.len()).max().unwrap_or(1) as f64;
        let mut boxes: Vec<Block> = Vec::new();
        for branch in &branches {
            let inherits = branch.parent.is_some_and(|parent| boxes[parent].class == "odd");
            boxes.push(Block::new(branch, branch.is_odd || inherits));
        }

        // The width that the children of each box take together. Children come after their parent.
        let mut broods = vec![0.0_f64; boxes.len()];
        for (at, branch) in branches.iter().enumerate().rev() {
            if let Some(parent) = branch.parent {
                broods[parent] += broods[at].max(boxes[at].width + GAP.0);
            }
        }
        // Where the next child of each box starts.
        let (mut cursors, mut width) = (Vec::new(), 0.0);
        for (at, branch) in branches.iter().enumerate() {
            let span = broods[at].max(boxes[at].width + GAP.0);
            let cursor = branch.parent.map_or(&mut width, |parent| &mut cursors[parent]);
            let middle = *cursor + span / 2.0;
            *cursor += span;
            cursors.push(middle - broods[at] / 2.0);
            let foot = branch.parent.map(|parent| &boxes[parent]);
            let foot = foot.map(|above| (above.x + above.width / 2.0, above.y + above.height));
            let block = &mut boxes[at];
            block.x = (middle - block.width / 2.0).round();
            block.y = foot.map_or(2.0, |(_, y)| y + GAP.1);
            if let Some((x, y)) = foot {
                let (bend, top) = (y + GAP.1 / 2.0, block.y);
                block.edge = format!("M{x},{y} C{x},{bend} {middle},{bend} {middle},{top}");
                block.edge_width = 1.5 + (4.0 * branch.ranks.len() as f64 / most).round();
            }
        }
        let height = boxes.iter().map(|it| it.y + it.height + 2.0).fold(0.0, f64::max);
        Self { width, height, left_out: all.len() - boxes.len(), boxes }
    }
}

/// The branches nearest to the root, as many as are drawn, with their parents' new places.
fn thin_out<'a>(all: &[Branch<'a>]) -> Vec<Branch<'a>> {
    let mut kept: Vec<usize> = (0..all.len()).collect();
    kept.sort_by_key(|&at| all[at].depth);
    kept.truncate(MAX_BOXES);
    kept.sort_unstable();
    let moved = |&at: &usize| {
        let parent = all[at].parent.and_then(|parent| kept.binary_search(&parent).ok());
        Branch { parent, ..all[at].clone() }
    };
    kept.iter().map(moved).collect()
}
