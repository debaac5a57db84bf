//! The only way to the debugged program.

use ompd_abi::Rc;

use crate::Result;

/// The end of the lower half of the address space, with five-level paging.
const ADDRESS_LIMIT: u64 = 1 << 56;
const PAGE_SIZE: u64 = 4096;
const MAX_TEXT: usize = 1 << 16;

/// What the system calls a thread.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum NativeId {
    /// Its `pthread_t`, which is also its thread pointer.
    Pthread(u64),
    /// The kernel's id.
    Lwp(u64),
}

/// A stopped x86-64 Linux process, or its core.
pub trait Program {
    /// Fills `buffer` from memory.
    fn read(&self, address: u64, buffer: &mut [u8]) -> Result<()>;
    /// Where a symbol is. A thread-local one is looked up in `thread`.
    fn symbol(&self, name: &str, thread: Option<NativeId>) -> Option<u64>;
}

impl dyn Program + '_ {
    /// Some tools crash when a read fails, so they are not asked for what cannot be mapped.
    pub(crate) fn bytes(&self, address: u64, buffer: &mut [u8]) -> Result<()> {
        if !(PAGE_SIZE..ADDRESS_LIMIT).contains(&address) {
            return Err(Rc::ERROR);
        }
        self.read(address, buffer)
    }

    /// An unsigned number of up to eight bytes, at `offset` from `base`.
    pub(crate) fn number(&self, base: u64, offset: u64, size: usize) -> Result<u64> {
        let mut bytes = [0; 8];
        self.bytes(base.wrapping_add(offset), bytes.get_mut(..size).ok_or(Rc::ERROR)?)?;
        Ok(u64::from_le_bytes(bytes))
    }

    pub(crate) fn word(&self, base: u64, offset: u64) -> Result<u64> {
        self.number(base, offset, 8)
    }

    pub(crate) fn text(&self, address: u64) -> Result<String> {
        let mut text = Vec::new();
        while text.len() < MAX_TEXT {
            // An aligned piece cannot reach into an unmapped page.
            let at = address.wrapping_add(text.len() as u64);
            let piece = &mut [0; 32][at as usize % 32..];
            self.bytes(at, piece)?;
            text.extend(piece.iter().take_while(|&&byte| byte != 0));
            if piece.contains(&0) {
                return Ok(String::from_utf8_lossy(&text).into_owned());
            }
        }
        Err(Rc::ERROR)
    }
}

/// `value` as a signed number of `size` bytes.
pub(crate) fn sign_extend(value: u64, size: usize) -> i64 {
    let unused = 64 - 8 * size.clamp(1, 8);
    (value << unused) as i64 >> unused
}
