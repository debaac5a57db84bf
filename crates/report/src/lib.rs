//! Findings and stacks as data, text, JSON and HTML. It knows nothing of live processes.
//!
//! Scripts read the JSON, so a field may be added but never changed.

mod colour;
mod finding;
mod kind;
mod merge;
mod page;
mod rank_tree;
mod run;
mod stack;
mod stack_tree;
mod text;

pub use colour::{coloured, wants_colour};
pub use finding::{Directive, Finding, Related};
pub use kind::{Kind, Kinds, Severity};
pub use merge::{Merged, MergedFinding};
pub use page::EXCERPT_REACH;
pub use rank_tree::{Branch, RankTree};
pub use run::{Excerpts, Gpu, Report};
pub use stack::{Frame, Stack, ThreadStack};
pub use stack_tree::StackTree;
pub use text::{counted, harmless, numbered, plural, ranges};
