//! Finds the elements in which the host's and a device's copies differ.

use gpu::MemoryView;

use super::Mapped;
use crate::error::error;
use crate::{Engine, Result};

/// How much is read from each side at once.
const PIECE: u64 = 1 << 20;

/// An element whose two copies differ.
#[derive(Clone, Debug)]
pub struct Difference {
    /// Its address on the device.
    pub address: u64,
    /// Its bytes on the host.
    pub host: Vec<u8>,
    /// Its bytes on the device.
    pub device: Vec<u8>,
}

impl Engine {
    /// Counts the elements of `step` bytes that differ at `addresses` in a mapping, and returns the
    /// first `most`.
    pub fn differences(
        &self,
        number: u32,
        mapped: &Mapped,
        addresses: std::ops::Range<u64>,
        step: u64,
        most: usize,
    ) -> Result<(u64, Vec<Difference>)> {
        let (inferior, gpu) = (self.inferior(number)?, self.gpu(number)?);
        let host = mapped.host.as_ref().ok_or_else(|| error!("It has no copy on the host."))?;
        let step = step.clamp(1, PIECE);
        let piece = PIECE - PIECE % step;
        let (mut count, mut first) = (0, Vec::new());
        for start in addresses.clone().step_by(piece as usize) {
            let mut ours = vec![0; piece.min(addresses.end - start) as usize];
            let mut theirs = ours.clone();
            inferior.read_memory(
                host.start.wrapping_add(start.wrapping_sub(mapped.addresses.start)),
                &mut ours,
            )?;
            gpu.read(MemoryView::Global, start, &mut theirs)?;
            if ours == theirs {
                continue;
            }
            let elements = ours.chunks(step as usize).zip(theirs.chunks(step as usize));
            for (index, (host, device)) in
                elements.enumerate().filter(|(_, (host, device))| host != device)
            {
                count += 1;
                if first.len() < most {
                    let address = start + index as u64 * step;
                    first.push(Difference { address, host: host.into(), device: device.into() });
                }
            }
        }
        Ok((count, first))
    }
}
