//! Compiles the reading of variables.
//!
//! A variable is located by the evaluator, on the wave at hand. Where it is then depends only on
//! what was read to find it, so it is there in every wave for which those reads give the same.

use std::cell::{Cell, RefCell};

use gpu::{Conversion, Domain, Operand, Operation, Term};
use symbols::register::{EXEC, FIRST_VGPR, PC, sgpr};
use symbols::{
    AddressSpace, Architecture, CodeCache, Die, Frame, FrameKind, LoadedModule, Location, Piece,
    Place, ThreadView, dw,
};

use super::numbers::{Number, domain_of};
use super::{Compiler, Object, Source};
use crate::env::Env;
use crate::value::integer_from;
use crate::{Type, Value};

const LANES: u32 = 64;
const SGPRS: u8 = 102;

fn scalar_register(dwarf_number: u16) -> Option<u8> {
    (0..SGPRS).find(|&index| sgpr(index.into()) == dwarf_number)
}

fn vector_register(dwarf_number: u16) -> Option<u8> {
    dwarf_number.checked_sub(FIRST_VGPR)?.try_into().ok()
}

/// A read, with what it gave.
#[derive(PartialEq)]
pub(super) enum Read {
    Scalar(u8, u32),
    /// Of lane 0's word.
    Vector(u8, u32),
    Memory {
        space: AddressSpace,
        address: u64,
        size: u8,
        bits: u64,
    },
    /// One that a formula cannot repeat.
    Other,
}

/// The wave as one of its lanes sees it, noting what is read.
struct Recorder<'a> {
    wave: &'a dyn ThreadView,
    lane: Cell<u32>,
    has_told_lane: Cell<bool>,
    reads: RefCell<Vec<Read>>,
}

impl Recorder<'_> {
    fn note(&self, read: Option<Read>) {
        let (mut reads, read) = (self.reads.borrow_mut(), read.unwrap_or(Read::Other));
        if !reads.contains(&read) {
            reads.push(read);
        }
    }
}

impl ThreadView for Recorder<'_> {
    fn architecture(&self) -> Architecture {
        self.wave.architecture()
    }

    fn register(&self, dwarf_number: u16) -> symbols::Result<Vec<u8>> {
        // All that a lane's variables can depend on is that the lane is active.
        if dwarf_number == EXEC {
            return Ok((1_u64 << self.lane()).to_le_bytes().into());
        }
        let mut bytes = self.wave.register(dwarf_number).inspect_err(|_| self.note(None))?;
        let word = integer_from(&bytes, false) as u32;
        if let Some(number) = vector_register(dwarf_number) {
            // GCC keeps scalars in lane 0. What needs another lane's word then has no location.
            bytes.truncate(4);
            self.note(Some(Read::Vector(number, word)));
        } else if dwarf_number != PC {
            self.note(scalar_register(dwarf_number).map(|number| Read::Scalar(number, word)));
        }
        Ok(bytes)
    }

    fn read_memory(
        &self,
        space: AddressSpace,
        address: u64,
        buffer: &mut [u8],
    ) -> symbols::Result<()> {
        let result = self.wave.read_memory(space, address, buffer);
        let (size, bits) = (buffer.len() as u8, integer_from(buffer, false) as u64);
        let is_number = result.is_ok() && matches!(buffer.len(), 1 | 2 | 4 | 8);
        self.note(is_number.then_some(Read::Memory { space, address, size, bits }));
        result
    }

    fn modules(&self) -> &[LoadedModule] {
        self.wave.modules()
    }

    fn tls_address(&self, module: &LoadedModule, offset: u64) -> symbols::Result<u64> {
        self.note(None);
        self.wave.tls_address(module, offset)
    }

    fn lane(&self) -> u32 {
        self.has_told_lane.set(true);
        self.lane.get()
    }

    fn code_cache(&self) -> Option<&CodeCache> {
        self.wave.code_cache()
    }
}

/// `location`, which is lane 0's, with the words that `lane` has of its vector registers.
fn in_lane(location: &Location, lane: u32) -> Location {
    let moved = |piece: &Piece| match piece.place {
        Place::Register(number) if vector_register(number).is_some() => Piece {
            bit_offset: piece.bit_offset.saturating_add((32 * lane).into()),
            ..piece.clone()
        },
        _ => piece.clone(),
    };
    Location { pieces: location.pieces.iter().map(moved).collect() }
}

impl Compiler<'_> {
    pub(super) fn variable(&mut self, die: &Die, ty: &Type) -> Option<Object> {
        // Such an array has the bounds that the kernel's launcher knows.
        let is_dummy = die.tag() == dw::DW_TAG_formal_parameter && ty.as_array().is_some();
        if is_dummy && !die.has(dw::DW_AT_location) {
            return None;
        }
        let outer = self.evaluator.env;
        let (lane, has_told_lane, reads) = Default::default();
        let recorder = Recorder { wave: outer.view(), lane, has_told_lane, reads };
        // A frame holds what was read to find it, so that is done again.
        let mut frame = Frame::innermost(&recorder).ok()?;
        while frame.kind() == FrameKind::Inlined && frame.id() != outer.frame()?.id() {
            frame = frame.caller(&recorder).ok()??;
        }
        (frame.id() == outer.frame()?.id()).then_some(())?;
        let for_frame = recorder.reads.take();

        let env = Env::new(outer.context, outer.language).through(&recorder).in_frame(frame);
        let locate_in = |env: &Env| {
            let value = Value::of_variable(die, ty, env).ok()?;
            Some((value.location()?.clone(), value.ty().clone()))
        };
        let locate = |lane| {
            recorder.lane.set(lane);
            locate_in(&env)
        };
        let (location, ty) = locate(0)?;
        let follows_lane = recorder.has_told_lane.get() && locate(1)?.0 != location;
        let agrees = |lane, (found, its_type): (Location, Type)| {
            let expected = in_lane(&location, if follows_lane { lane } else { 0 });
            (found == expected && its_type.size() == ty.size()).then_some(())
        };
        for lane in (1..LANES).filter(|_| recorder.has_told_lane.get()) {
            agrees(lane, locate(lane)?)?;
        }
        // What the recorder keeps back must not have mattered.
        agrees(outer.view().lane(), locate_in(outer)?)?;

        let mut reads = recorder.reads.take();
        let is_register = |piece: &Piece| matches!(piece.place, Place::Register(_));
        if !reads.is_empty() || !location.pieces.iter().all(is_register) {
            reads.extend(for_frame);
        }
        reads.into_iter().try_for_each(|read| self.guard(read))?;
        Some(Object { ty, source: Source::Located { location, follows_lane } })
    }

    fn guard(&mut self, read: Read) -> Option<()> {
        match read {
            _ if self.repeated.contains(&read) => return Some(()),
            Read::Scalar(number, word) if self.guards.contains(&(number, word)) => {}
            Read::Scalar(number, word) => self.guards.push((number, word)),
            Read::Vector(number, word) => {
                let found = self.push(Term::Vector(number, Some(0)))?;
                self.push(Term::Require(found, word.into()))?;
            }
            Read::Memory { space, address, size, bits } => {
                let found = self.load(space, address, size)?;
                self.push(Term::Require(found, bits))?;
            }
            Read::Other => return None,
        }
        self.repeated.push(read);
        Some(())
    }

    fn load(&mut self, space: AddressSpace, address: u64, size: u8) -> Option<Operand> {
        self.push(Term::Load(space, Operand::Constant(address), size))
    }

    /// The contents of a scalar.
    pub(super) fn read(&mut self, Object { ty, source }: Object) -> Option<Number> {
        let (domain, size) = (domain_of(&ty)?, ty.size());
        let bits = match source {
            Source::Computed(term) => return Some(Number { ty, term }),
            Source::Memory(space, address) => self.push(Term::Load(space, address, size as u8))?,
            Source::Located { location, follows_lane } => {
                let (mut whole, mut position) = (None, 0);
                for piece in location.slice(0, size * 8) {
                    let part = self.piece(&piece, follows_lane)?;
                    let part = self.with_constant(Operation::ShiftLeft, part, position)?;
                    whole = Some(match whole {
                        Some(low) => self.push(Term::Combine(Operation::Or, low, part))?,
                        None => part,
                    });
                    position += piece.bit_size?;
                }
                whole?
            }
        };
        let term = match domain {
            Domain::Float if size == 4 => self.push(Term::Convert(Conversion::FromSingle, bits))?,
            Domain::Signed => return self.fit(bits, &ty),
            _ => bits,
        };
        Some(Number { ty, term })
    }

    /// The bits of a piece, extended with zeros.
    fn piece(&mut self, piece: &Piece, follows_lane: bool) -> Option<Operand> {
        let (offset, bits) = (piece.bit_offset, piece.bit_size?);
        let is_bytes = offset.is_multiple_of(8) && matches!(bits, 8 | 16 | 32 | 64);
        match &piece.place {
            Place::Memory { space, address } if is_bytes => {
                self.load(*space, address.wrapping_add(offset / 8), bits as u8 / 8)
            }
            Place::Value(bytes) if is_bytes => {
                let bytes = bytes.get((offset / 8) as usize..)?.get(..bits as usize / 8)?;
                Some(Operand::Constant(integer_from(bytes, false) as u64))
            }
            Place::Register(number) if offset.is_multiple_of(32) && bits <= 32 => {
                let word = u8::try_from(offset / 32).ok()?;
                let term = self.push(match (vector_register(*number), follows_lane, word) {
                    (Some(number), true, 0) => Term::Vector(number, None),
                    (Some(number), false, _) => Term::Vector(number, Some(word)),
                    (None, _, 0) => Term::Scalar(scalar_register(*number)?),
                    _ => return None,
                })?;
                let narrowed = Term::Convert(Conversion::Unsigned(bits as u8), term);
                if bits == 32 { Some(term) } else { self.push(narrowed) }
            }
            _ => None,
        }
    }
}
