//! The kinds of finding, and sets of them.

use std::collections::BTreeSet;
use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

/// What went wrong. It displays as, and is parsed from, its name in JSON.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Kind {
    /// The GPU touched an address that it has no access to.
    UnmappedAccess,
    /// It went past a mapped section, a device allocation or the workgroup's shared memory.
    OutOfBounds,
    /// It touched device memory that was freed or unmapped.
    UseAfterFree,
    /// It used a value from memory that nothing wrote.
    UninitializedRead,
    /// It read data that the host changed after the last transfer.
    StaleDeviceCopy,
    /// It wrote mapped data that was never read or copied back.
    LostResult,
    /// It made two unordered accesses, one of them a write.
    DataRace,
    /// The waves of a workgroup wait at different barriers.
    BarrierDivergence,
    /// It ran a trap.
    DeviceAbort,
    /// A lane or a host thread went past the end of its stack.
    StackOverflow,
    /// Host code dereferenced device memory.
    DevicePointerOnHost,
    /// Threads wait for something that cannot happen.
    Deadlock,
    /// A child that was forked after a parallel region waits for threads that it does not have.
    ForkAfterParallel,
    /// Nothing moves, for any other reason.
    Hang,
    /// Any other crash.
    Signal,
}

impl Kind {
    /// Every kind.
    pub const ALL: [Self; 15] = [
        Self::UnmappedAccess,
        Self::OutOfBounds,
        Self::UseAfterFree,
        Self::UninitializedRead,
        Self::StaleDeviceCopy,
        Self::LostResult,
        Self::DataRace,
        Self::BarrierDivergence,
        Self::DeviceAbort,
        Self::StackOverflow,
        Self::DevicePointerOnHost,
        Self::Deadlock,
        Self::ForkAfterParallel,
        Self::Hang,
        Self::Signal,
    ];

    /// Whether a finding of this kind fails the run.
    pub fn severity(self) -> Severity {
        if self == Self::LostResult { Severity::Warning } else { Severity::Error }
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.serialize(f)
    }
}

impl FromStr for Kind {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        Self::ALL.into_iter().find(|kind| kind.to_string() == name).ok_or_else(|| {
            let known = Self::ALL.map(|kind| kind.to_string()).join(", ");
            format!("there is no kind of finding \"{name}\"; the kinds are {known}")
        })
    }
}

/// Whether a finding fails the run. It displays as its name in JSON.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Severity {
    /// It does.
    Error,
    /// It leaves the exit status alone.
    Warning,
}

impl fmt::Display for Severity {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.serialize(f)
    }
}

/// The kinds of finding to look for.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Kinds(pub BTreeSet<Kind>);

impl Kinds {
    /// Every kind.
    pub fn all() -> Self {
        Self(Kind::ALL.into())
    }

    /// Whether to look for this kind.
    pub fn contains(&self, kind: Kind) -> bool {
        self.0.contains(&kind)
    }
}

/// Reads names with commas between them. `all` and `none` name every kind and no kind, and `no-`
/// takes a kind out again. A list that starts by taking one out starts from `all`.
impl FromStr for Kinds {
    type Err = String;

    fn from_str(list: &str) -> Result<Self, String> {
        let mut kinds = if list.trim().starts_with("no-") { Self::all() } else { Self::default() };
        for word in list.split(',').map(str::trim) {
            match (word, word.strip_prefix("no-")) {
                ("all", _) => kinds = Self::all(),
                ("none", _) => kinds = Self::default(),
                (_, Some(name)) => drop(kinds.0.remove(&name.parse()?)),
                (name, None) => drop(kinds.0.insert(name.parse()?)),
            }
        }
        Ok(kinds)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_list_adds_and_takes_out_kinds() {
        let parse = |list: &str| list.parse::<Kinds>().map(|kinds| kinds.0);
        assert_eq!(parse("data-race, hang"), Ok([Kind::DataRace, Kind::Hang].into()));
        assert_eq!(parse("all,none"), Ok([].into()));
        let others = Kind::ALL.into_iter().filter(|&kind| kind != Kind::DataRace).collect();
        assert_eq!(parse("no-data-race"), Ok(others));
        assert!(parse("races").unwrap_err().contains("\"races\"; the kinds are unmapped-access, "));
    }
}
