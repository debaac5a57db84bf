//! Findings and stacks as data, text, JSON and HTML. It knows nothing of live processes.
//!
//! Scripts read the JSON, so a field may be added but never changed.

mod colour;
mod finding;
mod forest;
mod kind;
mod merge;
mod page;
mod run;
mod stack;
mod tree;

pub use colour::{coloured, wants_colour};
pub use finding::{Directive, Finding, Related};
pub use forest::{Branch, RankTree};
pub use kind::{Kind, Kinds, Severity};
pub use merge::{Merged, MergedFinding};
pub use page::EXCERPT_REACH;
pub use run::{Excerpts, Gpu, Report};
pub use stack::{Frame, Stack, ThreadStack};
pub use tree::{StackTree, ranges};

/// `text` with the control characters that could drive a terminal written as octal escapes.
pub fn harmless(text: &str) -> std::borrow::Cow<'_, str> {
    let is_harmful = |character: char| character.is_control() && !matches!(character, '\n' | '\t');
    if !text.contains(is_harmful) {
        return text.into();
    }
    let escape =
        |it: char| if is_harmful(it) { format!("\\{:03o}", u32::from(it)) } else { it.into() };
    text.chars().map(escape).collect::<String>().into()
}

/// `rank 3`, or `ranks 0-2,5`.
fn ranks_text(ranks: &[u32]) -> String {
    let noun = if ranks.len() == 1 { "rank" } else { "ranks" };
    format!("{noun} {}", ranges(ranks.iter().copied(), ","))
}

/// `1 thread`, or `2 threads`.
pub fn counted(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
