//! What differs between the gfx9 GPUs.

/// GPUs that save their waves in the same way.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Family {
    /// gfx900 and gfx906.
    Vega,
    /// gfx908, which has as many accumulator registers as vector registers.
    Gfx908,
    /// gfx90a, which splits one file between the two.
    Gfx90a,
    /// gfx940 to gfx942, which also mark a single step, and need not park a stopped wave.
    Gfx940,
}

impl Family {
    /// The family of a `gfx_target_version`, unless its layout is not known here.
    pub fn of(target_version: u32) -> Option<Self> {
        match target_version {
            90000..=90006 => Some(Self::Vega),
            90008 => Some(Self::Gfx908),
            90010 => Some(Self::Gfx90a),
            90400..=90402 => Some(Self::Gfx940),
            _ => None,
        }
    }

    /// The `gfx_target_version` of an architecture such as `gfx90a`.
    pub fn target_version(architecture: &str) -> Option<u32> {
        let digits = architecture.strip_prefix("gfx")?;
        let (major, rest) = digits.split_at_checked(digits.len().checked_sub(2)?)?;
        let rest = u32::from_str_radix(rest, 16).ok()?;
        Some(u32::from(major.parse::<u8>().ok()?) * 10000 + (rest >> 4) * 100 + (rest & 15))
    }

    /// The architecture that a `gfx_target_version` stands for.
    pub fn architecture(target_version: u32) -> String {
        let [major, minor, step] =
            [target_version / 10000, target_version / 100 % 100, target_version % 100];
        format!("gfx{major}{minor:x}{step:x}")
    }

    /// The lowest bit and the mask of the shader engine's number in a wave's control word.
    pub(crate) fn engine_field(self) -> (u32, u32) {
        match self {
            Self::Vega => (11, 3),
            Self::Gfx908 => (11, 7),
            Self::Gfx90a => (9, 7),
            Self::Gfx940 => (9, 3),
        }
    }

    /// Whether a stopped wave's pc is kept in trap registers, as it cannot halt at `s_endpgm`.
    pub(crate) fn parks(self) -> bool {
        self != Self::Gfx940
    }
}
