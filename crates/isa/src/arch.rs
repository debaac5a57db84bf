//! The architectures, and sets of them.

/// One GPU architecture.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Arch {
    /// Vega 10.
    Gfx900,
    /// Vega 20.
    Gfx906,
}

impl Arch {
    /// Every architecture that the tables describe.
    pub const ALL: [Self; 2] = [Self::Gfx900, Self::Gfx906];

    /// Its name, such as `gfx906`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Gfx900 => "gfx900",
            Self::Gfx906 => "gfx906",
        }
    }

    /// The architecture with this name.
    pub fn from_name(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|arch| arch.name() == name)
    }

    /// The architecture that a code object's `e_flags` name.
    pub fn from_elf_flags(flags: u32) -> Option<Self> {
        match flags & 0xff {
            0x2c => Some(Self::Gfx900),
            0x2f => Some(Self::Gfx906),
            _ => None,
        }
    }
}

/// The architectures that have an instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Archs(u8);

impl Archs {
    pub(crate) const ALL: Self = Self(u8::MAX);
    pub(crate) const GFX900: Self = Self(1 << Arch::Gfx900 as u8);
    pub(crate) const FROM_GFX906: Self = Self(u8::MAX << Arch::Gfx906 as u8);

    /// Whether `arch` is one of them.
    pub fn contains(self, arch: Arch) -> bool {
        self.0 >> arch as u8 & 1 != 0
    }
}
