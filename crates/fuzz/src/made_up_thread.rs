//! A thread or a wave whose registers and memory hold plausible addresses of code and of stack.

use std::ops::Range;

use fastrand::Rng;
use symbols::{AddressSpace, Architecture, Error, LoadedModule, Module, Result, ThreadView};

use crate::fixtures;

const STACK: u64 = 0x7000;

pub struct MadeUpThread {
    pub pc: u64,
    pub code: Range<u64>,
    /// The one address of code in its memory, if they are not to be random.
    pub return_address: Option<u64>,
    modules: [LoadedModule; 1],
}

impl MadeUpThread {
    /// At the start of the code in an ELF file, which `is_wave` relabels as a GPU's.
    pub fn in_file(mut file: Vec<u8>, is_wave: bool) -> Self {
        const MACHINE: usize = 18;
        if is_wave {
            file[MACHINE] = object::elf::EM_AMDGPU as u8;
        }
        let module = Module::from_bytes("made up", file, &fixtures::no_search()).unwrap();
        let code = module.text_range().unwrap();
        let modules = [LoadedModule { module, bias: 0 }];
        Self { pc: code.start.0, code: code.start.0..code.end.0, return_address: None, modules }
    }

    fn word_at(&self, address: u64) -> u64 {
        let random = Rng::with_seed(address).u64(..);
        match address / 8 % 4 {
            0 => STACK + random % 64 * 8,
            _ => self
                .return_address
                .unwrap_or(self.code.start + random % (self.code.end - self.code.start)),
        }
    }
}

impl ThreadView for MadeUpThread {
    fn architecture(&self) -> Architecture {
        self.modules[0].module.architecture()
    }

    fn register(&self, number: u16) -> Result<Vec<u8>> {
        let (value, size) = match (self.architecture(), number) {
            (_, 16) => (self.pc, 8),
            (Architecture::X86_64, 0..16) => (STACK + 8 * u64::from(number), 8),
            (Architecture::X86_64, 17..33) => (1.5_f64.to_bits(), 16),
            (Architecture::X86_64, 33..41) => (1, 10),
            (Architecture::Amdgpu, 0..96) => (STACK + 8 * u64::from(number), 8),
            (Architecture::Amdgpu, 2560..2816) => (self.pc, 256),
            _ => return Err(Error::NoRegister(number)),
        };
        Ok(value.to_le_bytes().repeat(32)[..size].into())
    }

    fn read_memory(&self, _: AddressSpace, address: u64, buffer: &mut [u8]) -> Result<()> {
        if address >> 32 != 0 {
            return Err(Error::Memory(address));
        }
        for (at, byte) in (address..).zip(buffer) {
            *byte = self.word_at(at & !7).to_le_bytes()[at as usize % 8];
        }
        Ok(())
    }

    fn modules(&self) -> &[LoadedModule] {
        &self.modules
    }

    fn tls_address(&self, _: &LoadedModule, offset: u64) -> Result<u64> {
        Ok(offset)
    }

    fn lane(&self) -> u32 {
        9
    }
}
