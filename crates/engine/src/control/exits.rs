//! The ways in which a thread can leave a step behind without returning: jumps, exceptions, and a
//! wave's end.

use crate::sites::Site;
use crate::{Engine, Result, ThreadId};

const FUNCTIONS: [(&str, Escape); 5] = [
    ("_Unwind_SetIP", Escape::Exception),
    ("longjmp", Escape::Jump),
    ("_longjmp", Escape::Jump),
    ("siglongjmp", Escape::Jump),
    ("__longjmp_chk", Escape::Jump),
];
const END_PROGRAM: &str = "s_endpgm";
/// Before gfx11, and since.
const END_PROGRAM_WORDS: [u32; 2] = [0xbf81_0000, 0xbfb0_0000];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Escape {
    /// The second argument is the address of the handler.
    Exception,
    /// The first argument is glibc's `jmp_buf`.
    Jump,
    /// The next instruction is the wave's last. No event would tell of it, and the host would go on.
    End,
}

impl Engine {
    pub(super) fn hook_escapes(&self, thread: ThreadId) -> Vec<(Site, Escape)> {
        let inferior = &self.inferiors[&thread.inferior];
        let places: Vec<(u64, Escape)> = match thread.is_wave() {
            true => {
                self.ends_of(thread).into_iter().map(|address| (address, Escape::End)).collect()
            }
            false => FUNCTIONS
                .iter()
                .filter_map(|&(name, how)| Some((inferior.symbol_address(name)?, how)))
                .collect(),
        };
        let hook = |(address, how)| Some((self.sites_of(thread).ok()?.plant(address).ok()?, how));
        places.into_iter().filter_map(hook).collect()
    }

    /// Where a thread at the start of one of those functions is going.
    pub(super) fn landing_address(&self, thread: ThreadId, escape: Escape) -> Result<u64> {
        const SAVED_PC: u64 = 7 * 8;
        const POINTER_GUARD: u64 = 0x30;
        let registers = self.general_registers(thread)?;
        if escape == Escape::Exception {
            return Ok(registers["rsi"]);
        }
        // glibc scrambles the addresses that it saves.
        let word = |base: u64, offset| {
            self.inferiors[&thread.inferior].read_word(base.wrapping_add(offset))
        };
        Ok(word(registers["rdi"], SAVED_PC)?.rotate_right(17)
            ^ word(registers.thread_pointer(), POINTER_GUARD)?)
    }

    /// Whether the instruction at `address` in a wave's code has this mnemonic.
    pub(super) fn is_instruction(&self, wave: ThreadId, address: u64, mnemonic: &str) -> bool {
        let decode = || {
            let bytes = self.view(wave).fetch(address).ok()?;
            self.gpu(wave.inferior).ok()?.architecture().ok()?.disassemble(address, &bytes)
        };
        decode().is_some_and(|instruction| instruction.text.starts_with(mnemonic))
    }

    pub(super) fn is_at_end(&self, wave: ThreadId) -> bool {
        self.pc(wave).is_ok_and(|pc| self.is_instruction(wave, pc, END_PROGRAM))
    }

    /// The instructions that end a wave, in its own kernel and in the functions of that image.
    fn ends_of(&self, wave: ThreadId) -> Vec<u64> {
        let Some(kernel) = self.physical_frames(wave).last().map(|outermost| outermost.frame)
        else {
            return Vec::new();
        };
        let (Some(loaded), Ok(architecture)) =
            (kernel.module(), self.gpu(wave.inferior).and_then(|it| it.architecture()))
        else {
            return Vec::new();
        };
        let module = &loaded.module;
        let mut ends = Vec::new();
        for symbol in module.symbols().filter(|symbol| symbol.kind == symbols::SymbolKind::Function)
        {
            let range = loaded.to_loaded_range(&(symbol.address..symbol.address + symbol.size));
            let is_other_kernel = !range.contains(&kernel.lookup_pc())
                && !module.symbols_named(&format!("{}.kd", symbol.name)).is_empty();
            let mut code = vec![0; (symbol.size as usize).min(module.bytes().len())];
            // The same word can be a constant, so a function that holds it has to be decoded.
            if is_other_kernel
                || module.read(symbol.address, &mut code).is_err()
                || !END_PROGRAM_WORDS
                    .iter()
                    .any(|it| code.as_chunks().0.contains(&it.to_le_bytes()))
            {
                continue;
            }
            let mut offset = 0;
            while let Some(instruction) =
                code.get(offset..).and_then(|rest| architecture.disassemble(range.start, rest))
            {
                ends.extend(
                    instruction
                        .text
                        .starts_with(END_PROGRAM)
                        .then_some(range.start.wrapping_add(offset as u64)),
                );
                offset += instruction.size.max(1);
            }
        }
        ends
    }
}
