//! Where a value is, and reading it from there.

use std::ops::Range;

use crate::{AddressSpace, Die, Error, Result, ThreadView};

/// Where a value is. It does not depend on a frame: a saved register is already its stack slot.
#[derive(Clone, Debug, PartialEq)]
pub struct Location {
    /// The value's parts, lowest bits first.
    pub pieces: Vec<Piece>,
}

/// Consecutive bits of a value.
#[derive(Clone, Debug, PartialEq)]
pub struct Piece {
    /// What holds them.
    pub place: Place,
    /// Where they start in the place. For a vector register this includes the lane.
    pub bit_offset: u64,
    /// How many there are; `None` for all the rest of the value.
    pub bit_size: Option<u64>,
}

/// What can hold a value.
#[derive(Clone, Debug, PartialEq)]
pub enum Place {
    /// Memory.
    Memory {
        /// Which memory.
        space: AddressSpace,
        /// The first byte.
        address: u64,
    },
    /// A live register, by DWARF number.
    Register(u16),
    /// Nothing holds it, but it is known to be these bytes.
    Value(Vec<u8>),
    /// A pointer that was optimised away, though what it points to was not.
    ImplicitPointer {
        /// The variable pointed into.
        target: Die,
        /// The bytes from its start.
        offset: i64,
    },
    /// It cannot be known.
    Unavailable,
}

/// What was read from a location.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Contents {
    /// The value, with zeros where it is missing.
    pub bytes: Vec<u8>,
    /// The ranges of bits that cannot be known, sorted. An implicit pointer counts.
    pub missing: Vec<Range<u64>>,
}

impl Contents {
    /// Whether all of `bits` are known.
    pub fn is_available(&self, bits: Range<u64>) -> bool {
        self.missing.iter().all(|gap| gap.end <= bits.start || bits.end <= gap.start)
    }

    /// The bytes, if none is missing.
    pub fn complete(self) -> Result<Vec<u8>> {
        if self.missing.is_empty() { Ok(self.bytes) } else { Err(Error::OptimizedOut) }
    }

    fn mark_missing(&mut self, bits: Range<u64>) {
        match self.missing.last_mut() {
            _ if bits.is_empty() => {}
            Some(last) if last.end == bits.start => last.end = bits.end,
            _ => self.missing.push(bits),
        }
    }

    /// Copies as many of `count` bits as `source` has, and tells how many that is.
    fn copy_bits(&mut self, to: u64, source: &[u8], from: u64, count: u64) -> u64 {
        let count = count.min((source.len() as u64 * 8).saturating_sub(from));
        if count > 0 && (to | from | count).is_multiple_of(8) {
            let [to, from, count] = [to, from, count].map(|bits| (bits / 8) as usize);
            self.bytes[to..to + count].copy_from_slice(&source[from..from + count]);
        } else {
            for (to, from) in (0..count).map(|bit| (to + bit, from + bit)) {
                let bit = source[(from / 8) as usize] >> (from % 8) & 1;
                self.bytes[(to / 8) as usize] |= bit << (to % 8);
            }
        }
        count
    }
}

impl Piece {
    /// Without its first `bits`.
    fn advanced(&self, bits: u64) -> Self {
        let mut piece = self.clone();
        piece.bit_offset = piece.bit_offset.saturating_add(bits);
        piece.bit_size = piece.bit_size.map(|size| size.saturating_sub(bits));
        if let Place::Memory { address, .. } = &mut piece.place {
            *address = address.wrapping_add(piece.bit_offset / 8);
            piece.bit_offset %= 8;
        }
        piece
    }
}

impl From<Place> for Location {
    fn from(place: Place) -> Self {
        Self { pieces: vec![Piece { place, bit_offset: 0, bit_size: None }] }
    }
}

impl Location {
    /// A value in memory.
    pub fn memory(space: AddressSpace, address: u64) -> Self {
        Place::Memory { space, address }.into()
    }

    /// A value that is known but stored nowhere.
    pub fn value(bytes: Vec<u8>) -> Self {
        Place::Value(bytes).into()
    }

    /// A value that cannot be known.
    pub fn unavailable() -> Self {
        Place::Unavailable.into()
    }

    /// Its address, if it is plainly in memory.
    pub fn address(&self) -> Option<(AddressSpace, u64)> {
        match self.pieces[..] {
            [Piece { place: Place::Memory { space, address }, bit_offset: 0, bit_size: None }] => {
                Some((space, address))
            }
            _ => None,
        }
    }

    /// Whether no part of it can be known.
    pub fn is_unavailable(&self) -> bool {
        self.pieces.iter().all(|piece| piece.place == Place::Unavailable)
    }

    /// The location of the member or element that starts `bits` into it.
    pub fn offset_by(&self, mut bits: u64) -> Location {
        for (index, piece) in self.pieces.iter().enumerate() {
            match piece.bit_size {
                Some(size) if size <= bits => bits -= size,
                _ => {
                    let rest = self.pieces[index + 1..].iter().cloned();
                    return Self {
                        pieces: [piece.advanced(bits)].into_iter().chain(rest).collect(),
                    };
                }
            }
        }
        Self::unavailable()
    }

    /// Exactly these bits, with every piece sized.
    pub fn slice(&self, bit_offset: u64, bit_size: u64) -> Vec<Piece> {
        let mut left = bit_size;
        let pieces =
            self.offset_by(bit_offset).pieces.into_iter().chain(Self::unavailable().pieces);
        let sized = pieces.filter_map(|piece| {
            let size = piece.bit_size.map_or(left, |size| size.min(left));
            left -= size;
            (size > 0).then_some(Piece { bit_size: Some(size), ..piece })
        });
        sized.collect()
    }

    /// Reads `size` bytes. Unreadable memory is an error; what cannot be known is marked.
    pub fn read(&self, view: &dyn ThreadView, size: usize) -> Result<Contents> {
        let mut contents = Contents { bytes: vec![0; size], missing: Vec::new() };
        if let Some((space, address)) = self.address() {
            view.read_memory(space, address, &mut contents.bytes)?;
            return Ok(contents);
        }
        let mut position = 0;
        for Piece { place, bit_offset, bit_size } in self.slice(0, size as u64 * 8) {
            let count = bit_size.unwrap_or_default();
            let source = match place {
                Place::Memory { space, address } => {
                    let mut bytes = vec![0; (bit_offset % 8 + count).div_ceil(8) as usize];
                    view.read_memory(space, address, &mut bytes)?;
                    bytes
                }
                Place::Register(number) => {
                    let mut bytes = view.register(number)?;
                    // An x87 register holds a `long double` without its padding.
                    if bytes.len() == 10 {
                        bytes.resize(16, 0);
                    }
                    bytes
                }
                Place::Value(bytes) => bytes,
                Place::ImplicitPointer { .. } | Place::Unavailable => Vec::new(),
            };
            let copied = contents.copy_bits(position, &source, bit_offset, count);
            contents.mark_missing(position + copied..position + count);
            position += count;
        }
        Ok(contents)
    }

    /// Reads a number of at most 16 bytes, all of which must be known.
    pub(crate) fn read_number(&self, view: &dyn ThreadView, size: usize) -> Result<u128> {
        let bytes = self.read(view, size.min(16))?.complete()?;
        Ok(bytes.iter().rev().fold(0, |number, &byte| number << 8 | u128::from(byte)))
    }
}
