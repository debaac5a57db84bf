//! Which bits of a result are undefined, from those of the sources.
//!
//! Compilers take structures apart and put them together with masks and shifts, padding and all.
//! Those are followed bit by bit, and count as copies. Anything else is arithmetic.

use super::registers::Doubt;

/// A source: its bits as they are, and which of them mean nothing.
#[derive(Clone, Copy, Default)]
pub struct Datum {
    pub value: u64,
    pub doubt: Doubt,
}

impl Datum {
    fn not(self) -> Self {
        Self { value: !self.value, ..self }
    }

    /// A defined zero on either side makes a defined zero.
    fn and(self, other: Self) -> Self {
        let kept = |a: Self, b: Self| a.doubt.with(a.doubt.bits & (b.value | b.doubt.bits));
        Self { value: self.value & other.value, doubt: kept(self, other).or(kept(other, self)) }
    }

    fn or(self, other: Self) -> Self {
        self.not().and(other.not()).not()
    }

    /// Moves the bits as `change` does.
    pub fn moved(self, change: impl Fn(u64) -> u64) -> Self {
        Self { value: change(self.value), doubt: self.doubt.with(change(self.doubt.bits)) }
    }

    /// `width` bits from `offset` on, extended with zeros or with their sign.
    pub fn field(self, offset: u64, width: u64, is_signed: bool) -> Self {
        let spare = 64 - width.min(64) as u32;
        self.moved(|bits| match (bits >> (offset % 64)).checked_shl(spare) {
            Some(top) if is_signed => (top as i64 >> spare) as u64,
            top => top.map_or(0, |top| top >> spare),
        })
    }

    /// A shift by whole bytes packs or unpacks, and any other multiplies or divides.
    fn shifted(self, amount: Self, width: u64, change: impl Fn(Self, u64) -> Self) -> Self {
        let shifted = change(self, amount.value % width);
        let doubt = match amount.value % 8 {
            _ if amount.doubt.bits & (width - 1) != 0 => amount.doubt.with(u64::MAX).computed(),
            0 => shifted.doubt,
            _ => shifted.doubt.computed(),
        };
        Self { doubt, ..shifted }
    }

    /// The one if `condition` is set, and else the other.
    fn chosen(condition: Self, one: Self, other: Self) -> Doubt {
        let differences = one.value ^ other.value | one.doubt.bits | other.doubt.bits;
        match (condition.doubt.bits & 1, condition.value & 1) {
            (0, 0) => other.doubt,
            (0, _) => one.doubt,
            _ => condition.doubt.with(differences).computed(),
        }
    }
}

fn low_word(bits: u64) -> u64 {
    bits & 0xffff_ffff
}

/// An operation, by its mnemonic.
#[derive(Clone, Copy)]
pub struct Rule {
    /// The mnemonic without its unit and its types: `and` for `s_and_b64`.
    pub stem: &'static str,
    is_signed: bool,
    /// How many bits the last type has.
    width: u64,
}

impl Rule {
    pub fn new(mnemonic: &'static str) -> Self {
        let mut stem = mnemonic.get(2..).unwrap_or_default();
        let mut types = std::iter::from_fn(|| {
            let (rest, last) = stem.rsplit_once('_')?;
            let width = last.strip_prefix(['b', 'f', 'i', 'u'])?.parse::<u64>().ok()?;
            stem = rest;
            Some((last.starts_with('i'), width))
        });
        let (is_signed, width) = types.next().unwrap_or((false, 32));
        types.for_each(drop);
        Self { stem, is_signed, width }
    }

    /// The result for three sources, the last of which may be a condition. `None` for arithmetic.
    fn bitwise(self, [a, b, c]: [Datum; 3], is_vector: bool) -> Option<Doubt> {
        let Self { stem, is_signed, width } = self;
        let left = |it: Datum, by| it.shifted(by, width, |it, by| it.moved(|bits| bits << by));
        let right =
            |it: Datum, by| it.shifted(by, width, |it, by| it.field(by, width - by, is_signed));
        let joined =
            |high: Datum, low: Datum, at| high.moved(|it| it << at).or(low.field(0, at, false));
        // Each source on its own, so that one which gives no undefined bit does not lend its mark.
        let picked = |pick: &dyn Fn(u64) -> u64| {
            let word = |it: Datum, at: u32| it.moved(|bits| pick(low_word(bits) << at));
            word(a, 32).or(word(b, 0))
        };
        let high_half = |it: Datum| it.moved(|bits| bits >> 16);
        let result = match stem {
            "mov" | "accvgpr_mov" | "accvgpr_read" | "accvgpr_write" | "not" => a,
            "and" | "nand" => a.and(b),
            "or" | "nor" => a.or(b),
            "andn2" => a.and(b.not()),
            "orn2" => a.or(b.not()),
            "andn1" => a.not().and(b),
            "orn1" => a.not().or(b),
            "xor" | "xnor" => return Some(a.doubt.or(b.doubt).computed()),
            "and_or" => a.and(b).or(c),
            "or3" => a.or(b).or(c),
            "bfi" => a.and(b).or(a.not().and(c)),
            "lshl" => left(a, b),
            "lshlrev" => left(b, a),
            "lshl_or" => left(a, b).or(c),
            "lshr" | "ashr" => right(a, b),
            "lshrrev" | "ashrrev" => right(b, a),
            "bfe" if is_vector => a.field(b.value % 32, c.value % 32, is_signed),
            "bfe" => a.field(b.value % width, b.value >> 16 & 0x7f, is_signed),
            "sext" => a.field(0, width, true),
            "alignbit" => picked(&|bits| low_word(bits >> (c.value % 32))),
            "alignbyte" => picked(&|bits| low_word(bits >> (c.value % 4 * 8))),
            "perm" => picked(&|bits| {
                let byte = |selector: u8| bits.to_le_bytes().get(usize::from(selector)).copied();
                low_word(u64::from_le_bytes(c.value.to_le_bytes().map(|it| byte(it).unwrap_or(0))))
            }),
            "pack" | "pack_ll" => joined(b, a, 16),
            "pack_lh" => joined(high_half(b), a, 16),
            "pack_hh" => joined(high_half(b), high_half(a), 16),
            "cndmask" => return Some(Datum::chosen(c, b, a)),
            "cselect" => return Some(Datum::chosen(c, a, b)),
            _ => return None,
        };
        Some(result.doubt)
    }

    /// The undefined bits of the result.
    pub fn apply(self, sources: [Datum; 3], is_vector: bool, is_float: bool) -> Doubt {
        if let Some(doubt) = self.bitwise(sources, is_vector) {
            return doubt;
        }
        let [mut a, mut b, c] = sources.map(|source| source.doubt);
        if self.width == 24 {
            (a.bits, b.bits) = (a.bits & 0xff_ffff, b.bits & 0xff_ffff);
        }
        if let Some(Ok(byte)) = self.stem.strip_prefix("cvt_f32_ubyte").map(str::parse::<u32>) {
            a.bits &= 0xff << (8 * byte);
        }
        if !is_float && matches!(self.stem, "mul" | "mul_lo" | "mad") {
            // A factor's low zeros are a shift, which is how a compiler puts a product in its field.
            let times = |bits: u64, factor: Datum| {
                bits.checked_shl((factor.value | factor.doubt.bits).trailing_zeros()).unwrap_or(0)
            };
            (a.bits, b.bits) = (times(a.bits, sources[1]), times(b.bits, sources[0]));
        }
        let all = a.or(b).or(c).computed();
        let carries =
            ["add", "sub", "mul", "mad", "lshl"].iter().any(|it| self.stem.starts_with(it));
        let spread = |bits: u64, over: u64| if bits == 0 { 0 } else { over };
        match self.stem {
            _ if self.stem.starts_with("cvt_pk") => {
                all.with(spread(a.bits, 0xffff) | spread(b.bits, 0xffff_0000))
            }
            // Carries go upwards only.
            _ if carries && !is_float && self.stem != "mul_hi" => {
                all.with(all.bits | all.bits.wrapping_neg())
            }
            _ => all.with(spread(all.bits, u64::MAX)),
        }
    }

    /// Whether a comparison's result is undefined, in bit 0.
    pub fn compare(self, a: Datum, b: Datum, is_float: bool) -> Doubt {
        let all = a.doubt.or(b.doubt).computed();
        let is_equality =
            !is_float && ["_eq", "_ne", "_lg"].iter().any(|it| self.stem.ends_with(it));
        let differences = (a.value ^ b.value) & !all.bits;
        let is_open = match self.stem {
            "bitcmp0" | "bitcmp1" => a.doubt.bits >> (b.value % self.width) & 1 == 1,
            _ if is_equality => all.bits != 0 && differences == 0,
            _ => all.bits != 0,
        };
        all.with(is_open.into())
    }

    /// Whether a scalar instruction with a result writes the condition code too.
    pub fn sets_condition(self) -> bool {
        const LEAVE_IT: [&str; 16] = [
            "mov", "cmov", "cselect", "mul", "bfm", "pack", "brev", "ff", "flbit", "sext",
            "bitset", "bitrep", "get", "set", "swappc", "call",
        ];
        !LEAVE_IT.iter().any(|start| self.stem.starts_with(start))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::undefined::Mark;

    fn known(value: u64) -> Datum {
        Datum { value, ..Datum::default() }
    }

    fn unknown(bits: u64) -> Datum {
        Datum { value: 0, doubt: Doubt { bits, mark: Mark(2) } }
    }

    #[test]
    fn masks_and_byte_shifts_copy_and_the_rest_computes() {
        let padded = unknown(0xffff_ff00);
        let sum = Datum { doubt: padded.doubt.computed(), ..padded };
        for (mnemonic, sources, bits, is_computed) in [
            ("v_and_b32", [known(0xff), padded, known(0)], 0, false),
            ("v_or_b32", [known(0xff00), padded, known(0)], 0xffff_0000, false),
            ("v_lshrrev_b32", [known(16), padded, known(0)], 0xffff, false),
            ("v_ashrrev_i32", [known(24), padded, known(0)], 0xffff_ffff, false),
            ("v_bfe_u32", [padded, known(4), known(8)], 0xf0, false),
            ("v_perm_b32", [known(7), padded, known(0x0c01_0400)], 0xff_0000, false),
            ("v_cndmask_b32", [known(1), padded, known(0)], 0, false),
            ("v_cndmask_b32", [known(0), known(1), unknown(1)], 1, true),
            ("v_lshlrev_b32", [known(1), padded, known(0)], 0xffff_fe00, true),
            ("v_add_u32", [known(1), unknown(0x100), known(0)], 0xffff_ff00, true),
            ("v_mul_u32_u24", [known(3), unknown(0xff00_0000), known(0)], 0, false),
            ("v_mul_u32_u24", [unknown(0xff00), known(0x3_0000), known(0)], 0xff00_0000, true),
            ("v_perm_b32", [padded, sum, known(0x070c_0400)], 0xff00_0000, false),
            ("v_perm_b32", [padded, sum, known(0x0c0c_0100)], 0xff00, true),
            ("v_max_i32", [known(1), unknown(0x100), known(0)], 0xffff_ffff, true),
        ] {
            let doubt = Rule::new(mnemonic).apply(sources, true, false);
            let found = (doubt.bits as u32, doubt.bits as u32 != 0 && doubt.mark.is_computed());
            assert_eq!(found, (bits, is_computed), "{mnemonic}");
        }
    }

    #[test]
    fn numbers_whose_defined_bits_differ_are_unequal() {
        let compare =
            |name, value| Rule::new(name).compare(unknown(0xff00), known(value), false).bits;
        assert_eq!([compare("v_cmp_eq_u32", 1), compare("v_cmp_eq_u32", 0)], [0, 1]);
        assert_eq!(compare("v_cmp_lt_u32", 1), 1);
    }
}
