//! Where a frame's registers are now.

use std::sync::Arc;

use crate::register::{EXEC, PC, RBP, RSP, VCC};
use crate::{AddressSpace, Architecture, Location, Place};

/// The vector registers of a wave with 32 lanes have numbers of their own, below the others.
const FIRST_NARROW_VGPR: u16 = 1536;

pub(crate) fn is_vector(number: u16) -> bool {
    number >= FIRST_NARROW_VGPR
}

/// In bytes; of one lane for a GPU's vector register.
pub(crate) fn register_size(architecture: Architecture, number: u16) -> u8 {
    match (architecture, number) {
        (Architecture::X86_64, _) | (Architecture::Amdgpu, PC | EXEC | VCC) => 8,
        (Architecture::Amdgpu, _) => 4,
    }
}

/// Whether a function must leave the register as it found it.
pub(crate) fn is_preserved(architecture: Architecture, number: u16) -> bool {
    match architecture {
        // rbx, rbp, rsp, r12 to r15, then the segment registers and their bases.
        Architecture::X86_64 => matches!(number, 3 | RBP | RSP | 12..=15 | 50..=55 | 58 | 59),
        // GCC's frame and stack pointers, s14 to s17, then s32 to s95 and v16 to v255.
        Architecture::Amdgpu => {
            matches!(number, 46..=49 | 64..=95 | 1088..=1119 | 1552..=1791 | 2576..=2815)
        }
    }
}

/// A [`Location`] that is cheap to keep and to copy, since a stack may have millions.
#[derive(Clone, Debug)]
pub(crate) enum Home {
    Memory(AddressSpace, u64),
    /// Nothing holds it, but this is its value.
    Word(u64),
    Other(Arc<Location>),
}

impl From<Location> for Home {
    fn from(location: Location) -> Self {
        match location.address() {
            Some((space, address)) => Self::Memory(space, address),
            None => Self::Other(Arc::new(location)),
        }
    }
}

impl Home {
    fn location(&self) -> Location {
        match self {
            Self::Memory(space, address) => Location::memory(*space, *address),
            Self::Word(word) => Location::value(word.to_le_bytes().into()),
            Self::Other(location) => Location::clone(location),
        }
    }
}

#[derive(Clone, Debug)]
struct Saved {
    number: u16,
    home: Home,
    /// Whether the frame's own callee said so, and not one further in.
    is_fresh: bool,
}

#[derive(Clone, Debug)]
pub(crate) struct Registers {
    architecture: Architecture,
    saved: Vec<Saved>,
    is_innermost: bool,
    /// Whether a register that no callee saved still has this frame's value.
    rest_is_live: bool,
}

impl Registers {
    pub fn live(architecture: Architecture) -> Self {
        Self { architecture, saved: Vec::new(), is_innermost: true, rest_is_live: true }
    }

    pub fn is_innermost(&self) -> bool {
        self.is_innermost
    }

    /// The caller's registers before any rule is applied. Without `is_described`, all are lost.
    pub fn inherited(&self, is_described: bool) -> Self {
        let saved = if is_described { &self.saved[..] } else { &[] }.iter();
        Self {
            architecture: self.architecture,
            saved: saved.map(|saved| Saved { is_fresh: false, ..saved.clone() }).collect(),
            is_innermost: false,
            rest_is_live: self.rest_is_live && is_described,
        }
    }

    pub fn set(&mut self, number: u16, home: Home) {
        let fresh = Saved { number, home, is_fresh: true };
        match self.saved.iter_mut().find(|saved| saved.number == number) {
            Some(saved) => *saved = fresh,
            None => self.saved.push(fresh),
        }
    }

    /// `is_vouched_for` says that the compiler knows that the callees left the register alone.
    pub fn home(&self, number: u16, is_vouched_for: bool) -> Location {
        let survives =
            self.is_innermost || is_vouched_for || is_preserved(self.architecture, number);
        match self.saved.iter().find(|saved| saved.number == number) {
            Some(saved) if saved.is_fresh || survives => saved.home.location(),
            None if survives && self.rest_is_live => Place::Register(number).into(),
            _ => Location::unavailable(),
        }
    }
}
