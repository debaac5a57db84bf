//! Finds a thread's copy of a module's thread-local variables, as glibc lays them out.

use symbols::LoadedModule;

use crate::error::{bail, error};
use crate::{Inferior, Result};

/// The dynamic thread vector's address is at this offset from the thread pointer.
const VECTOR_POINTER: u64 = 8;
/// The size of an entry in that vector, and in the dynamic linker's list of slots.
const ENTRY_SIZE: u64 = 16;
const MAX_SLOT_LISTS: usize = 1 << 10;

impl Inferior {
    /// The address of `module`'s block in the thread whose thread pointer is given.
    pub(crate) fn tls_block(&self, module: &LoadedModule, thread_pointer: u64) -> Result<u64> {
        let name = module.module.path().display();
        if thread_pointer == 0 {
            bail!("The program has not yet set up its thread-local storage.");
        }
        if self.modules.first() == Some(module) {
            // The executable's block ends at the thread pointer, but for alignment.
            let block =
                module.module.tls().ok_or_else(|| error!("{name} has no thread-local storage."))?;
            let end = block.address.0.wrapping_add(block.size);
            let padding = end.wrapping_neg() % block.alignment.max(1);
            return Ok(thread_pointer.wrapping_sub(block.size).wrapping_sub(padding));
        }
        let library = self.libraries.iter().find(|library| library.module.as_ref() == Some(module));
        let link_map = library.ok_or_else(|| error!("{name} is not loaded."))?.link_map;
        let static_offset = self.read_described(link_map, "link_map_l_tls_offset")? as i64;
        if static_offset > 0 {
            return Ok(thread_pointer.wrapping_sub(static_offset as u64));
        }

        let id = self.read_described(link_map, "link_map_l_tls_modid")?;
        let vector = self.read_word(thread_pointer.wrapping_add(VECTOR_POINTER))?;
        let entry =
            |index: u64| self.read_word(vector.wrapping_add(index.wrapping_mul(ENTRY_SIZE)));
        // A vector that is older than the module may still hold the block of one that had its id.
        let (length, generation) = (entry(u64::MAX)?, entry(0)?);
        let is_current = id <= length && generation >= self.generation_of(id)?;
        match if is_current { entry(id)? } else { 0 } {
            0 | u64::MAX => bail!(
                "The inferior has not yet allocated storage for thread-local variables in\nthe \
                 shared library `{name}'\nfor this thread."
            ),
            block => Ok(block),
        }
    }

    /// The generation in which the module with this id was loaded.
    fn generation_of(&self, mut id: u64) -> Result<u64> {
        let globals = self.symbol_address("_rtld_global").ok_or_else(unknown_libc)?;
        let mut list = self.read_described(globals, "rtld_global__dl_tls_dtv_slotinfo_list")?;
        for _ in 0..MAX_SLOT_LISTS {
            let length = self.read_described(list, "dtv_slotinfo_list_len")?;
            if id < length {
                let slot = list.wrapping_add(id.wrapping_mul(ENTRY_SIZE));
                return self.read_described(slot, "dtv_slotinfo_list_slotinfo");
            }
            id -= length;
            list = self.read_described(list, "dtv_slotinfo_list_next")?;
        }
        Err(unknown_libc())
    }

    /// Reads a member of one of glibc's private structures. For debuggers, glibc describes each as
    /// three 32-bit numbers, the last of which is its offset.
    fn read_described(&self, structure: u64, member: &str) -> Result<u64> {
        let description =
            self.symbol_address(&format!("_thread_db_{member}")).ok_or_else(unknown_libc)?;
        let offset = self.read_word(description.wrapping_add(4))? >> 32;
        self.read_word(structure.wrapping_add(offset))
    }
}

fn unknown_libc() -> crate::Error {
    error!(
        "Cannot find the thread-local variables of libraries: this C library does not describe \
         them."
    )
}
