//! What one lane of a vector instruction computes, from its mnemonic.

use std::f64::consts::TAU;

use crate::numbers::{F16, F32, Kind, U32, field, parse, replace};

/// What a lane sees. For an accumulating instruction, the third source is the old result.
#[derive(Clone, Copy, Default)]
pub struct Lane {
    pub number: usize,
    pub sources: [u128; 3],
    /// Its bit of the mask that is a source.
    pub flag: bool,
    pub clamp: bool,
}

pub struct Outcome {
    pub bits: u128,
    /// The type of the result, or of each of its halves.
    pub kind: Kind,
    /// Its bit of the mask that is a result.
    pub flag: bool,
    /// How many steps a float may be off.
    pub tolerance: u128,
}

impl Outcome {
    /// The bits of `words` registers, taking from `actual` what is within the tolerance.
    pub fn settle(&self, actual: u128, words: usize) -> u128 {
        let width = self.kind.bits;
        let part = |at| {
            self.kind.tolerate(field(self.bits, at, width), actual >> at, self.tolerance) << at
        };
        if self.kind.is_float() {
            (0..32 * words as u32).step_by(width as usize).map(part).sum()
        } else {
            self.bits
        }
    }
}

pub fn compute(mnemonic: &str, lane: Lane) -> Outcome {
    let (operation, to, from) = parse(mnemonic);
    let operation = operation.replace("_legacy", if from == F32 { "_legacy" } else { "" });
    let exact = |bits, kind| Outcome { bits, kind, flag: false, tolerance: 0 };
    if let Some((_, relation)) = operation.split_once('_').filter(|it| it.0.starts_with("cmp")) {
        return Outcome { flag: holds(relation, from, lane.sources), ..exact(0, U32) };
    }
    if let Some(bits) = convert(&operation, to, from, lane.sources) {
        return exact(bits, to);
    }
    if from.is_float() {
        let (value, tolerance) = float(&operation, from, lane.sources);
        let value = if !lane.clamp {
            value
        } else if value > 0.0 {
            value.min(1.0)
        } else {
            0.0
        };
        return Outcome { tolerance, ..exact(to.encode(value), to) };
    }
    let to = match &*operation {
        "sad" | "sad_hi" | "msad" | "lerp" => U32,
        "qsad_pk" | "mqsad_pk" => Kind::unsigned(64),
        "mqsad" => return exact(windows(lane, 32, true), U32),
        _ => to,
    };
    let value = integer(&operation, to, from, lane);
    let bits =
        if lane.clamp && operation != "lshlrev" { to.saturate(value) } else { to.wrap(value) };
    Outcome { flag: value >> to.bits & 1 != 0, ..exact(bits, to) }
}

pub fn holds(relation: &str, kind: Kind, [a, b, _]: [u128; 3]) -> bool {
    use std::cmp::Ordering::{Equal, Greater, Less};
    let order = match kind.is_float() {
        true => kind.real(a).partial_cmp(&kind.real(b)),
        false => Some(kind.integer(a).cmp(&kind.integer(b))),
    };
    match relation {
        "class" => {
            let (value, normal) = (kind.real(a), kind.smallest_normal());
            let sizes = [value == 0.0, value.abs() < normal, value.is_finite(), true];
            let size = sizes.iter().position(|&fits| fits).unwrap();
            let class = match value.is_nan() {
                true => usize::from(!kind.signals(a)),
                false if value.is_sign_negative() => [5, 4, 3, 2][size],
                false => [6, 7, 8, 9][size],
            };
            b >> class & 1 != 0
        }
        "f" => false,
        "t" | "tru" => true,
        "o" => order.is_some(),
        "u" => order.is_none(),
        "lt" => order == Some(Less),
        "eq" => order == Some(Equal),
        "gt" => order == Some(Greater),
        "le" => matches!(order, Some(Less | Equal)),
        "ge" => matches!(order, Some(Greater | Equal)),
        "lg" | "ne" => matches!(order, Some(Less | Greater)),
        _ => !holds(relation.strip_prefix('n').unwrap(), kind, [a, b, 0]),
    }
}

fn convert(operation: &str, to: Kind, from: Kind, [a, b, c]: [u128; 3]) -> Option<u128> {
    let x = from.real(a);
    let both = |each: &dyn Fn(u128) -> u128| each(a) | each(b) << to.bits;
    let normalized = |bits| {
        let largest = (to.saturate(i128::MAX)) as f64;
        to.encode((from.real(bits).clamp(-1.0, 1.0) * largest).round_ties_even())
    };
    let in_byte = |old| replace(old, 8 * (b as u32 % 4), 8, to.encode(x.round_ties_even()));
    Some(match operation {
        "cvt" => to.encode(x),
        "cvt_rpi" => to.encode((x + 0.5).floor()),
        "cvt_flr" => to.encode(x.floor()),
        "cvt_off" => to.encode(x / 16.0),
        "cvt_norm" => normalized(a),
        "cvt_pknorm" => both(&normalized),
        "cvt_pkrtz" => both(&|bits| match from.real(bits) {
            value if value.is_finite() => {
                to.round_with(value.clamp(-65504.0, 65504.0), |_, _| false)
            }
            value => to.encode(value),
        }),
        "cvt_pk" | "cvt_pkaccum" if to == Kind::unsigned(8) => in_byte(field(c, 0, 32)),
        "cvt_pk" if to == F32 => to.encode(x) | to.encode(from.real(a >> 8)) << 32,
        "cvt_pk" => both(&|bits| to.encode(from.real(bits))),
        "cvt_sr" => to.round_with(x, |way, _| way + U32.real(b) / 2f64.powi(32) >= 1.0),
        "sat_pk" => to.saturate(from.integer(a)) | to.saturate(from.integer(a >> 16)) << 8,
        "pack" => field(a, 0, 16) | field(b, 0, 16) << 16,
        _ => to.encode(
            field(a, 8 * operation.strip_prefix("cvt_ubyte")?.parse::<u32>().ok()?, 8) as f64
        ),
    })
}

/// The smaller or the larger, in IEEE mode.
pub fn extreme(kind: Kind, larger: bool, a: u128, b: u128) -> u128 {
    let (x, y) = (kind.real(a), kind.real(b));
    match () {
        () if kind.signals(a) || kind.signals(b) => kind.encode(f64::NAN),
        () if x.is_nan() => b,
        () if y.is_nan() || x.total_cmp(&y).is_gt() == larger => a,
        () => b,
    }
}

pub fn times_two_to(x: f64, power: i128) -> f64 {
    if x == 0.0 || !x.is_finite() {
        return x;
    }
    // Only the last of the steps can round.
    let (mantissa, exponent) = mantissa_and_exponent(x);
    let power = (power + i128::from(exponent)).clamp(-1200, 1200) as i32;
    mantissa * 2f64.powi(power / 2) * 2f64.powi(power - power / 2)
}

fn mantissa_and_exponent(mut x: f64) -> (f64, i32) {
    let mut exponent = 0;
    while x.is_finite() && x != 0.0 && !(0.5..1.0).contains(&x.abs()) {
        (x, exponent) =
            if x.abs() < 0.5 { (x * 2.0, exponent - 1) } else { (x / 2.0, exponent + 1) };
    }
    (x, exponent)
}

fn fused(kind: Kind, x: f64, y: f64, z: f64) -> f64 {
    if kind == F32 { (x as f32).mul_add(y as f32, z as f32).into() } else { x.mul_add(y, z) }
}

/// The exact or nearly exact value, and how many steps the result may be off.
fn float(operation: &str, kind: Kind, [a, b, c]: [u128; 3]) -> (f64, u128) {
    let [x, y, z] = [a, b, c].map(|bits| kind.real(bits));
    let flush = |value| kind.flush(kind.round(value));
    let approximate = |function: fn(f64) -> f64| {
        (if kind == F32 { flush(function(flush(x))) } else { function(x) }, 1)
    };
    let legacy = |x: f64, y: f64| if x == 0.0 || y == 0.0 { 0.0 } else { x * y };
    let [least, most] = [false, true].map(|larger| move |a, b| extreme(kind, larger, a, b));
    // Sines are exact at whole quarters of a turn, where the host's are not.
    let wave = |value: f64| (if value.abs() < 1e-15 && x.abs() > 0.2 { 0.0 } else { value }, 1);
    let (face, major) = [(0.0, x), (2.0, y), (4.0, z)]
        .into_iter()
        .reduce(|best, next| if next.1.abs() >= best.1.abs() { next } else { best })
        .unwrap();
    let sign = if major < 0.0 { -1.0 } else { 1.0 };
    let value = match operation {
        "add" => x + y,
        "sub" => x - y,
        "subrev" => y - x,
        "mul" => x * y,
        "mul_legacy" => legacy(x, y),
        "fma" | "fmac" | "fmamk" | "fmaak" => fused(kind, x, y, z),
        "mad" | "mac" | "madmk" | "madak" => flush(flush(flush(x) * flush(y)) + flush(z)),
        "mad_legacy" => flush(flush(legacy(flush(x), flush(y))) + flush(z)),
        "min" => kind.real(least(a, b)),
        "max" => kind.real(most(a, b)),
        "max3" => kind.real(most(most(a, b), c)),
        "med3" if ![x, y, z].iter().any(|it| it.is_nan()) => {
            let mut sorted = [x, y, z];
            sorted.sort_by(f64::total_cmp);
            sorted[1]
        }
        "min3" | "med3" => kind.real(least(least(a, b), c)),
        "trunc" => x.trunc(),
        "ceil" => x.ceil(),
        "floor" => x.floor(),
        "rndne" => x.round_ties_even(),
        "fract" if x.is_finite() => kind.round(x - x.floor()).min(kind.real(kind.encode(1.0) - 1)),
        "fract" => f64::NAN,
        "frexp_mant" => mantissa_and_exponent(x).0,
        "frexp_exp" => mantissa_and_exponent(x).1.into(),
        "ldexp" => times_two_to(
            x,
            Kind::named(if kind == F16 { "i16" } else { "i32" }).unwrap().integer(b),
        ),
        "rcp" | "rcp_iflag" => return approximate(|x| 1.0 / x),
        "sqrt" => return approximate(f64::sqrt),
        "rsq" => return approximate(|x| 1.0 / x.sqrt()),
        "exp" | "exp_legacy" => return approximate(|x| 2f64.powf(x)),
        "log" | "log_legacy" => return approximate(|x| x.ln() / 2f64.ln()),
        "sin" => return wave((x.fract() * TAU).sin() + if x == 0.0 { x } else { 0.0 }),
        "cos" => return wave((x.fract() * TAU).cos()),
        "div_fixup" => z / y,
        "cubeid" => face + f64::from(major < 0.0),
        "cubema" => 2.0 * major,
        "cubesc" => [-z * sign, x, x * sign][face as usize / 2],
        "cubetc" => [-y, z * sign, -y][face as usize / 2],
        "dot2" | "dot2c" => {
            return (
                F32.flush(x * y + kind.real(a >> 16) * kind.real(b >> 16) + F32.flush(F32.real(c))),
                1,
            );
        }
        _ => panic!("no model of {operation} for {kind:?}"),
    };
    (value, 0)
}

/// The sum of the differences between `width`-bit fields. If `masked`, zeros of `b` do not count.
fn differences(a: u128, b: u128, width: u32, masked: bool) -> i128 {
    let pairs = (0..32 / width).map(|index| [a, b].map(|it| field(it, index * width, width)));
    pairs.filter(|pair| !masked || pair[1] != 0).map(|[a, b]| a.abs_diff(b) as i128).sum()
}

fn windows(Lane { sources: [a, b, c], clamp, .. }: Lane, width: u32, masked: bool) -> u128 {
    (0..4).fold(0, |all, index| {
        let sum =
            differences(a >> (8 * index), b, 8, masked) as u128 + field(c, width * index, width);
        replace(all, width * index, width, if clamp { sum.min((1 << width) - 1) } else { sum })
    })
}

/// The position of the first bit that equals `wanted`, in `order`; or -1.
pub fn search(bits: u128, wanted: u128, mut order: impl Iterator<Item = u32>) -> i128 {
    order.position(|bit| bits >> bit & 1 == wanted).map_or(-1, |position| position as i128)
}

pub fn reverse(bits: u128, width: u32) -> i128 {
    (0..width).map(|bit| (field(bits, bit, 1) << (width - 1 - bit)) as i128).sum()
}

/// The exact result, before it is wrapped or saturated.
fn integer(operation: &str, to: Kind, from: Kind, lane: Lane) -> i128 {
    let ([a, b, c], carry, width) = (lane.sources, i128::from(lane.flag), from.bits);
    let (x, y, z) = (from.integer(a), from.integer(b), to.integer(c));
    let count = |bits: u128| bits as u32 % width;
    let joined = (x << 32 | y) as u128;
    let mut sorted = [x, y, z];
    sorted.sort();
    let lower_lanes = |first: usize| {
        (first..lane.number.min(first + 32)).map(|lane| x >> (lane - first) & 1).sum::<i128>()
    };
    let bytes = |each: &dyn Fn(u32) -> u128| {
        (0..4).map(|byte| each(8 * byte) << (8 * byte)).sum::<u128>() as i128
    };
    match operation {
        "mov" => x,
        "not" => !x,
        "and" => x & y,
        "or" => x | y,
        "xor" => x ^ y,
        "xnor" => !(x ^ y),
        "cndmask" => [x, y][carry as usize],
        "add" | "add_co" => x + y,
        "sub" | "sub_co" => x - y,
        "subrev" | "subrev_co" => y - x,
        "addc_co" => x + y + carry,
        "subb_co" => x - y - carry,
        "subbrev_co" => y - x - carry,
        "mul" | "mul_lo" => x * y,
        "mul_hi" => (x * y) >> 32,
        "mad" => x * y + z,
        "min" => x.min(y),
        "max" => x.max(y),
        "min3" => sorted[0],
        "med3" => sorted[1],
        "max3" => sorted[2],
        "lshlrev" => y.wrapping_mul(1 << count(a)),
        "lshrrev" | "ashrrev" => y.div_euclid(1 << count(a)),
        "add3" => x + y + z,
        "xad" => (x ^ y) + z,
        "or3" => x | y | z,
        "and_or" => x & y | z,
        "lshl_or" => x << count(b) | z,
        "lshl_add" => (x << (count(b) % if width == 64 { 8 } else { 32 })) + z,
        "add_lshl" => (x + y) << count(c),
        "bfe" if count(c) == 0 => 0,
        "bfe" => Kind { bits: count(c), ..from }.integer((x >> count(b)) as u128),
        "bfi" => (0..32).map(|bit| [z, y][(x >> bit & 1) as usize] & 1 << bit).sum(),
        "bfm" => ((1 << count(a)) - 1) << count(b),
        "bfrev" => reverse(a, 32),
        "ffbl" => search(a, 1, 0..32),
        "ffbh" => search(a, u128::from(x >= 0), (0..32).rev()),
        "bcnt" => i128::from(x.count_ones()) + y,
        "mbcnt_lo" => lower_lanes(0) + y,
        "mbcnt_hi" => lower_lanes(32) + y,
        "alignbit" => (joined >> count(c)) as i128,
        "alignbyte" => (joined >> (8 * (c % 4))) as i128,
        "perm" => bytes(&|at| match field(c, at, 8) as u32 {
            byte @ ..8 => field(joined, 8 * byte, 8),
            sign @ ..12 => 255 * field(joined, 16 * (sign - 8) + 15, 1),
            other => 255 * u128::from(other > 12),
        }),
        "lerp" => bytes(&|at| (field(a, at, 8) + field(b, at, 8) + field(c, at, 1)) / 2),
        "sad" | "msad" => differences(a, b, width, operation == "msad") + z,
        "sad_hi" => (differences(a, b, width, false) << 16) + z,
        "qsad_pk" | "mqsad_pk" => windows(lane, 16, operation == "mqsad_pk") as i128,
        _ if operation.starts_with("dot") => {
            z + (0..32)
                .step_by(width as usize)
                .map(|at| from.integer(a >> at) * from.integer(b >> at))
                .sum::<i128>()
        }
        _ => panic!("no model of {operation} for {from:?}"),
    }
}
