//! Takes choices and numbers from the start of an input. Past its end, all are zero.

/// Numbers at which arithmetic and limits tend to go wrong.
pub const EXTREMES: [u64; 16] = [
    0,
    1,
    64,
    0x7f,
    0xff,
    0x1000,
    0xffff,
    0x3fff_0000,
    0x7fff_ffff,
    0x8000_0000,
    0xffff_ffff,
    1 << 47,
    u64::MAX >> 1,
    1 << 63,
    u64::MAX - 0xfff,
    u64::MAX,
];

pub struct Input<'a>(pub &'a [u8]);

impl<'a> Input<'a> {
    pub fn take(&mut self, most: usize) -> &'a [u8] {
        self.0.split_off(..most.min(self.0.len())).unwrap_or_default()
    }

    /// A little-endian number of `size` bytes.
    pub fn number(&mut self, size: usize) -> u64 {
        self.take(size).iter().rev().fold(0, |number, &byte| number << 8 | u64::from(byte))
    }

    pub fn byte(&mut self) -> u8 {
        self.number(1) as u8
    }

    pub fn pick<'b, T>(&mut self, items: &'b [T]) -> &'b T {
        &items[usize::from(self.byte()) % items.len()]
    }
}
