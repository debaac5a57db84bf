//! Writes a value to where it lives.

use symbols::{Location, Place};

use super::{Home, Value, parts};
use crate::Result;
use crate::env::Env;
use crate::error::{bail, error};

/// Copies `count` bits from bit `from` of `source` to bit `to` of `target`.
fn copy_bits(source: &[u8], from: u64, target: &mut [u8], to: u64, count: u64) -> Result<()> {
    let fits = |start: u64, bytes: &[u8]| {
        start.checked_add(count).is_some_and(|end| end <= bytes.len() as u64 * 8)
    };
    if !fits(from, source) || !fits(to, target) {
        bail!("The value does not fit in its place.");
    }
    for (from, to) in (from..from + count).zip(to..) {
        let bit = source[from as usize / 8] >> (from % 8) & 1;
        let byte = &mut target[to as usize / 8];
        *byte = *byte & !(1 << (to % 8)) | bit << (to % 8);
    }
    Ok(())
}

fn write(location: &Location, bytes: &[u8], bits: u64, env: &Env) -> Result<()> {
    let pieces = location.slice(0, bits);
    // All or nothing.
    for piece in &pieces {
        match piece.place {
            Place::Memory { .. } | Place::Register(_) => {}
            Place::Unavailable => return Err(symbols::Error::OptimizedOut.into()),
            Place::Value(_) | Place::ImplicitPointer { .. } => {
                bail!("Left operand of assignment is not an lvalue.")
            }
        }
    }
    let mut done = 0;
    for piece in pieces {
        let count = piece.bit_size.unwrap_or(0);
        match piece.place {
            Place::Memory { space, address } => {
                let (address, shift) =
                    (address.wrapping_add(piece.bit_offset / 8), piece.bit_offset % 8);
                let mut unit = vec![0; (shift + count).div_ceil(8) as usize];
                if shift != 0 || count % 8 != 0 {
                    env.read(space, address, &mut unit)?;
                }
                copy_bits(bytes, done, &mut unit, shift, count)?;
                env.context.write_memory(space, address, &unit)?;
            }
            Place::Register(number) => {
                let mut register = env.view().register(number)?;
                copy_bits(bytes, done, &mut register, piece.bit_offset, count)?;
                env.context.write_register(number, &register)?;
            }
            _ => {}
        }
        done += count;
    }
    Ok(())
}

impl Value {
    /// Stores `new`, which has this value's type. Gives the value as it is afterwards.
    pub(crate) fn store(&self, new: &Self, env: &Env) -> Result<Self> {
        let bytes = new.complete_bytes(env)?;
        let field = match self.home {
            Home::BitField { bits, .. } | Home::Dollar { bits: Some(bits), .. } => Some(bits),
            _ => None,
        };
        let bits = field.unwrap_or(bytes.len() as u64 * 8);
        match &self.home {
            Home::Nowhere => bail!("Left operand of assignment is not an lvalue."),
            _ if env.dry.get() => {}
            Home::At(_) if self.ty.is_strided() => {
                let new = Self::from_bytes(self.ty.clone(), bytes.clone());
                for index in 0..self.ty.as_array().and_then(|array| array.count()).unwrap_or(0) {
                    self.element(index as i64)?.store(&new.element(index as i64)?, env)?;
                }
            }
            Home::At(location) | Home::BitField { location, .. } => {
                write(location, &bytes, bits, env)?
            }
            Home::Dollar { name, offset, .. } => match env.context.named_register(name)? {
                Some(mut register) => {
                    copy_bits(&bytes, 0, &mut register.bytes, *offset, bits)?;
                    env.context.write_named_register(name, &register.bytes)?;
                }
                None => {
                    let whole =
                        env.context.convenience(name)?.ok_or_else(|| error!("${name} is void."))?;
                    let mut all = whole.complete_bytes(env)?;
                    copy_bits(&bytes, 0, &mut all, *offset, bits)?;
                    env.context.set_convenience(name, Self::from_bytes(whole.ty, all))?;
                }
            },
        }
        let mut contents = symbols::Contents { bytes, missing: Vec::new() };
        if let Some(bits) = field {
            contents = parts::bit_field(&contents, 0, bits, &self.ty);
        }
        Ok(Self::from_contents(self.ty.clone(), contents).with_home(self.home.clone()))
    }
}
