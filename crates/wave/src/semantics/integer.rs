//! Integer kernels that are too long for a table, or that several instructions share.

/// The result, and SCC as most scalar instructions set it.
pub(super) fn nonzero<T: Default + PartialEq>(value: T) -> (T, bool) {
    let flag = value != T::default();
    (value, flag)
}

pub(super) fn add_with_carry(a: u32, b: u32, carry: bool) -> (u32, bool) {
    let (sum, first) = a.overflowing_add(b);
    let (sum, second) = sum.overflowing_add(carry.into());
    (sum, first | second)
}

pub(super) fn subtract_with_borrow(a: u32, b: u32, borrow: bool) -> (u32, bool) {
    let (difference, first) = a.overflowing_sub(b);
    let (difference, second) = difference.overflowing_sub(borrow.into());
    (difference, first | second)
}

pub(super) fn multiply_high(a: u32, b: u32) -> u32 {
    ((u64::from(a) * u64::from(b)) >> 32) as u32
}

pub(super) fn multiply_high_signed(a: i32, b: i32) -> i32 {
    ((i64::from(a) * i64::from(b)) >> 32) as i32
}

pub(super) fn multiply_u24(a: u32, b: u32) -> u64 {
    u64::from(a & 0xff_ffff) * u64::from(b & 0xff_ffff)
}

pub(super) fn multiply_i24(a: i32, b: i32) -> i64 {
    i64::from(a << 8 >> 8) * i64::from(b << 8 >> 8)
}

pub(super) fn shift_left(count: u32, value: u32) -> u32 {
    value.wrapping_shl(count)
}

pub(super) fn extract(value: u32, offset: u32, width: u32) -> u32 {
    value.wrapping_shr(offset) & !u32::MAX.wrapping_shl(width)
}

pub(super) fn extract_signed(value: i32, offset: u32, width: u32) -> i32 {
    let unused = 32 - (width & 31);
    if unused == 32 { 0 } else { value.wrapping_shr(offset) << unused >> unused }
}

/// The bits of `a` where `mask` is set, and of `b` elsewhere.
pub(super) fn insert(mask: u32, a: u32, b: u32) -> u32 {
    mask & a | !mask & b
}

pub(super) fn bit_mask(width: u32, offset: u32) -> u32 {
    (!u32::MAX.wrapping_shl(width)).wrapping_shl(offset)
}

/// The scalar unit's bit field, whose width is in bits 16 to 22 of `field`. `value` is already
/// extended to 128 bits, so that no width is too large.
pub(super) fn scalar_field(value: i128, offset: u32, field: u32, signed: bool) -> u64 {
    let unused = 128 - (field >> 16 & 0x7f);
    match (value >> offset).checked_shl(unused) {
        None => 0,
        Some(top) if signed => (top >> unused) as u64,
        Some(top) => (top as u128 >> unused) as u64,
    }
}

/// A count of bits that found no end within `width` bits reads as -1.
pub(super) fn found(position: u32, width: u32) -> u32 {
    if position == width { u32::MAX } else { position }
}

pub(super) fn first_set(value: u32) -> u32 {
    found(value.trailing_zeros(), 32)
}

pub(super) fn leading_zeros(value: u32) -> u32 {
    found(value.leading_zeros(), 32)
}

pub(super) fn leading_signs(value: i32) -> u32 {
    leading_zeros((value ^ value >> 31) as u32)
}

/// One bit for each group of four that has any set.
pub(super) fn quad_mask(mask: u64) -> u64 {
    (0..16).map(|quad| u64::from(mask >> (4 * quad) & 15 != 0) << quad).sum()
}

/// Each bit of `mask`, `times` over.
pub(super) fn replicate(mask: u64, times: u32) -> u64 {
    (0..64).map(|bit| (mask >> (bit / times) & 1) << bit).sum()
}

pub(super) fn median<T: Ord + Copy>(a: T, b: T, c: T) -> T {
    a.min(b).max(a.max(b).min(c))
}

pub(super) fn permute_bytes(high: u32, low: u32, selectors: u32) -> u32 {
    let bytes = (u64::from(high) << 32 | u64::from(low)).to_le_bytes();
    u32::from_le_bytes(selectors.to_le_bytes().map(|selector| match usize::from(selector) {
        byte @ 0..8 => bytes[byte],
        sign @ 8..12 => (bytes[2 * (sign - 8) + 1] as i8 >> 7) as u8,
        12 => 0,
        _ => 0xff,
    }))
}

/// The sum of `term` over the pairs of `width`-bit fields of `a` and `b`, which are signed or not.
pub(super) fn sum_fields(
    [a, b]: [u32; 2],
    width: u32,
    signed: bool,
    term: impl Fn(i64, i64) -> i64,
) -> i64 {
    let field = |value: u32, index: u32| match signed {
        true => i64::from(extract_signed(value as i32, index * width, width)),
        false => i64::from(extract(value, index * width, width)),
    };
    (0..32 / width).map(|index| term(field(a, index), field(b, index))).sum()
}

pub(super) fn absolute_differences(a: u32, b: u32, width: u32) -> u32 {
    sum_fields([a, b], width, false, |a, b| (a - b).abs()) as u32
}

/// The same for bytes, leaving out those where the `reference` is zero.
pub(super) fn masked_differences(a: u32, reference: u32) -> u32 {
    sum_fields([a, reference], 8, false, |a, b| if b == 0 { 0 } else { (a - b).abs() }) as u32
}

/// Adds `differences` of four overlapping windows of `a` to the four halves of `sums`.
pub(super) fn quad_differences(
    a: u64,
    sums: u64,
    add: fn(u16, u16) -> u16,
    differences: impl Fn(u32) -> u32,
) -> u64 {
    let sum = |index: u32| {
        let window = differences((a >> (8 * index)) as u32) as u16;
        u64::from(add(window, (sums >> (16 * index)) as u16)) << (16 * index)
    };
    (0..4).map(sum).sum()
}

pub(super) fn average_bytes(a: u32, b: u32, round: u32) -> u32 {
    let byte = |at: u32| (extract(a, at, 8) + extract(b, at, 8) + extract(round, at, 1)) >> 1 << at;
    [0, 8, 16, 24].into_iter().map(byte).sum()
}

pub(super) fn pack(low: u16, high: u16) -> u32 {
    u32::from(low) | u32::from(high) << 16
}

pub(super) fn saturate_i16(value: i64) -> i16 {
    value.clamp(i16::MIN.into(), i16::MAX.into()) as i16
}

pub(super) fn saturate_u16(value: i64) -> u16 {
    value.clamp(0, u16::MAX.into()) as u16
}

pub(super) fn saturate_i32(value: i64) -> i32 {
    value.clamp(i32::MIN.into(), i32::MAX.into()) as i32
}

pub(super) fn saturate_u32(value: i64) -> u32 {
    value.clamp(0, u32::MAX.into()) as u32
}
