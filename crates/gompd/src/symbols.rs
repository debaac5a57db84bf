//! Finds symbols, each once.
//!
//! What a shared library exports is read from its dynamic symbol table in memory. That keeps all of
//! libgomp's symbols within one library, and tells that a symbol is absent without a failed
//! look-up, which LLVM's gdb plugin does not survive.

use std::collections::HashMap;
use std::sync::Mutex;

use ompd_abi::Rc;

use crate::runtime::locked;
use crate::{Program, Result};

const MAX_MODULES: usize = 1 << 14;
const MAX_ENTRIES: u64 = 1 << 10;

pub(crate) struct Symbols {
    modules: Vec<Module>,
    /// libgomp, when all that matters of it is exported.
    libgomp: Option<Module>,
    asked: Mutex<HashMap<String, Option<u64>>>,
}

impl Symbols {
    pub fn new(program: &dyn Program) -> Self {
        let mut modules = Vec::new();
        // A list that breaks off is still good as far as it goes.
        let _ = list_modules(program, &mut modules);
        let has = |module: &Module, name| module.find(program, name).is_some();
        let libgomp = modules
            .iter()
            .find(|module| has(module, "omp_get_thread_num") && !has(module, "__kmpc_fork_call"))
            // A build with OMPD of its own describes itself in hidden symbols.
            .filter(|module| !has(module, "ompd_dll_locations"))
            .copied();
        Self { modules, libgomp, asked: Mutex::default() }
    }

    pub fn in_libgomp(&self, program: &dyn Program, name: &str) -> Option<u64> {
        match self.libgomp {
            Some(module) => module.find(program, name),
            None => self.ask(program, name),
        }
    }

    pub fn exported(&self, program: &dyn Program, name: &str) -> Option<u64> {
        self.modules.iter().find_map(|module| module.find(program, name))
    }

    pub fn in_libc(&self, program: &dyn Program, name: &str) -> Option<u64> {
        self.exported(program, name).or_else(|| self.ask(program, name))
    }

    fn ask(&self, program: &dyn Program, name: &str) -> Option<u64> {
        let known = locked(&self.asked).get(name).copied();
        known.unwrap_or_else(|| {
            let address = program.symbol(name, None);
            locked(&self.asked).insert(name.into(), address);
            address
        })
    }
}

/// Follows the dynamic linker's `r_debug.r_map`.
fn list_modules(program: &dyn Program, modules: &mut Vec<Module>) -> Result<()> {
    let mut link = program.word(program.symbol("_r_debug", None).ok_or(Rc::UNAVAILABLE)?, 8)?;
    for _ in 0..MAX_MODULES {
        let (bias, dynamic) = (program.word(link, 0)?, program.word(link, 16)?);
        modules.extend(Module::read(program, bias, dynamic));
        link = program.word(link, 24)?;
    }
    Ok(())
}

#[derive(Clone, Copy, Default)]
struct Module {
    bias: u64,
    strings: u64,
    symbols: u64,
    hash: u64,
    gnu_hash: u64,
}

impl Module {
    fn read(program: &dyn Program, bias: u64, dynamic: u64) -> Result<Self> {
        let mut module = Self { bias, ..Self::default() };
        for entry in (0..MAX_ENTRIES).map(|index| index * 16) {
            let table = match program.word(dynamic, entry)? {
                0 => break,
                4 => &mut module.hash,
                5 => &mut module.strings,
                6 => &mut module.symbols,
                0x6fff_fef5 => &mut module.gnu_hash,
                _ => continue,
            };
            // The linker relocates these entries only where it can write them.
            let value = program.word(dynamic, entry + 8)?;
            *table = if value < bias { value.wrapping_add(bias) } else { value };
        }
        Ok(module)
    }

    fn find(&self, program: &dyn Program, name: &str) -> Option<u64> {
        let search = if self.gnu_hash == 0 { Self::search } else { Self::search_gnu };
        search(self, program, name).ok().flatten()
    }

    fn search_gnu(&self, program: &dyn Program, name: &str) -> Result<Option<u64>> {
        let entry = |index: u64| program.number(self.gnu_hash, index.wrapping_mul(4), 4);
        let hash =
            name.bytes().fold(5381u32, |sum, byte| sum.wrapping_mul(33).wrapping_add(byte.into()));
        let (bucket_count, first_hashed, buckets) = (entry(0)?, entry(1)?, 4 + 2 * entry(2)?);
        let first = entry(buckets + u64::from(hash).checked_rem(bucket_count).ok_or(Rc::ERROR)?)?;
        if first < first_hashed {
            return Ok(None);
        }
        for index in first..first + MAX_ENTRIES {
            let link = entry(buckets + bucket_count + index - first_hashed)?;
            if link | 1 == u64::from(hash | 1)
                && let Some(address) = self.definition(program, index, name)?
            {
                return Ok(Some(address));
            }
            if link & 1 == 1 {
                break;
            }
        }
        Ok(None)
    }

    fn search(&self, program: &dyn Program, name: &str) -> Result<Option<u64>> {
        let entry = |index: u64| program.number(self.hash, index * 4, 4);
        let hash = name.bytes().fold(0u64, |sum, byte| {
            let sum = (sum << 4) + u64::from(byte);
            (sum ^ (sum >> 24 & 0xf0)) & 0x0fff_ffff
        });
        let bucket_count = entry(0)?;
        let mut index = entry(2 + hash.checked_rem(bucket_count).ok_or(Rc::ERROR)?)?;
        for _ in 0..MAX_ENTRIES {
            if index == 0 {
                break;
            }
            if let Some(address) = self.definition(program, index, name)? {
                return Ok(Some(address));
            }
            index = entry(2 + bucket_count + index)?;
        }
        Ok(None)
    }

    /// The address of the `Elf64_Sym` at `index`, if it defines `name`.
    fn definition(&self, program: &dyn Program, index: u64, name: &str) -> Result<Option<u64>> {
        let member = |offset, size| program.number(self.symbols, index * 24 + offset, size);
        let defines =
            member(6, 2)? != 0 && program.text(self.strings.wrapping_add(member(0, 4)?))? == name;
        Ok(defines.then_some(self.bias.wrapping_add(member(8, 8)?)))
    }
}
