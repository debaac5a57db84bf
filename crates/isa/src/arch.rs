//! The architectures, and sets of them.

/// One GPU architecture. They compare by age.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Arch {
    /// Vega 10.
    Gfx900,
    /// Vega 20.
    Gfx906,
    /// CDNA 1.
    Gfx908,
    /// CDNA 2.
    Gfx90a,
    /// CDNA 3.
    Gfx942,
}

impl Arch {
    /// Every architecture that the tables describe.
    pub const ALL: [Self; 5] =
        [Self::Gfx900, Self::Gfx906, Self::Gfx908, Self::Gfx90a, Self::Gfx942];

    /// Its name, such as `gfx906`.
    pub const fn name(self) -> &'static str {
        ["gfx900", "gfx906", "gfx908", "gfx90a", "gfx942"][self as usize]
    }

    /// The architecture with this name.
    pub fn from_name(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|arch| arch.name() == name)
    }

    /// The architecture that a code object's `e_flags` name.
    pub fn from_elf_flags(flags: u32) -> Option<Self> {
        let numbers = [0x2c, 0x2f, 0x30, 0x3f, 0x4c];
        Self::ALL.into_iter().find(|&arch| numbers[arch as usize] == flags & 0xff)
    }
}

/// The architectures that have an instruction: the first and the last.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Archs(Arch, Arch);

impl Archs {
    pub(crate) const ALL: Self = Self(Arch::Gfx900, Arch::Gfx942);
    pub(crate) const GFX900: Self = Self(Arch::Gfx900, Arch::Gfx900);
    pub(crate) const GFX90A: Self = Self(Arch::Gfx90a, Arch::Gfx90a);
    pub(crate) const GFX908_AND_90A: Self = Self(Arch::Gfx908, Arch::Gfx90a);
    pub(crate) const UP_TO_GFX908: Self = Self(Arch::Gfx900, Arch::Gfx908);
    pub(crate) const UP_TO_GFX90A: Self = Self(Arch::Gfx900, Arch::Gfx90a);
    pub(crate) const FROM_GFX906: Self = Self(Arch::Gfx906, Arch::Gfx942);
    pub(crate) const FROM_GFX908: Self = Self(Arch::Gfx908, Arch::Gfx942);
    pub(crate) const FROM_GFX90A: Self = Self(Arch::Gfx90a, Arch::Gfx942);
    pub(crate) const FROM_GFX942: Self = Self(Arch::Gfx942, Arch::Gfx942);

    /// Whether `arch` is one of them.
    pub fn contains(self, arch: Arch) -> bool {
        (self.0..=self.1).contains(&arch)
    }
}
