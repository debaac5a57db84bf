//! What the dynamic loader reads: dependencies, relocations and PLT stubs.

use std::collections::HashMap;
use std::path::PathBuf;

use object::{LittleEndian, elf};

use super::{Elf, LE, Section, path_of, string_at, text};
use crate::{FileAddress, Symbol, SymbolKind};

const R_AMDGPU_RELATIVE64: u32 = 13;

/// The libraries that a module needs, and where it says to look. `$ORIGIN` is not expanded.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Dependencies {
    /// The name that others need it by.
    pub soname: Option<String>,
    /// `DT_NEEDED`, in order.
    pub needed: Vec<String>,
    /// The directories of `DT_RPATH`.
    pub rpath: Vec<String>,
    /// The directories of `DT_RUNPATH`.
    pub runpath: Vec<String>,
}

impl Elf {
    pub fn interpreter(&self) -> Option<PathBuf> {
        let header = self.headers_of(elf::PT_INTERP).next()?;
        let name = self.at(header.p_offset.get(LE), header.p_filesz.get(LE))?;
        Some(path_of(string_at(name, 0)).into())
    }

    pub fn dynamic_address(&self) -> Option<FileAddress> {
        self.headers_of(elf::PT_DYNAMIC).next().map(|header| FileAddress(header.p_vaddr.get(LE)))
    }

    pub fn dependencies(&self) -> Dependencies {
        let mut found = Dependencies::default();
        let Some(section) = self.sections_of(elf::SHT_DYNAMIC).next() else { return found };
        let strings = self.linked_strings(section);
        for entry in self.records::<elf::Dyn64<LittleEndian>>(section) {
            let value = || text(string_at(strings, entry.d_val.get(LE) as usize));
            match u32::try_from(entry.d_tag.get(LE)) {
                Ok(elf::DT_NULL) => break,
                Ok(elf::DT_SONAME) => found.soname = Some(value()),
                Ok(elf::DT_NEEDED) => found.needed.push(value()),
                Ok(elf::DT_RPATH) => found.rpath.extend(value().split(':').map(String::from)),
                Ok(elf::DT_RUNPATH) => found.runpath.extend(value().split(':').map(String::from)),
                _ => {}
            }
        }
        found
    }

    fn relocations(&self) -> impl Iterator<Item = (&Section, &elf::Rela64<LittleEndian>)> {
        let sections = self.sections_of(elf::SHT_RELA).filter(|section| section.is_mapped());
        sections.flat_map(|section| self.records(section).iter().map(move |rela| (section, rela)))
    }

    /// The pointers that the loader would store at bias 0, sorted by their own address.
    pub fn relative_pointers(&self) -> Vec<(FileAddress, u64)> {
        let on_gpu = self.machine() == elf::EM_AMDGPU;
        let relative = if on_gpu { R_AMDGPU_RELATIVE64 } else { elf::R_X86_64_RELATIVE };
        let mut pointers: Vec<_> = (self.relocations())
            .filter(|(_, rela)| rela.r_type(LE, false) == relative)
            .map(|(_, rela)| (FileAddress(rela.r_offset.get(LE)), rela.r_addend.get(LE) as u64))
            .collect();
        pointers.sort_unstable();
        pointers
    }

    /// Names each stub after the GOT slot that it jumps through.
    pub(super) fn plt_stubs(&self) -> Vec<Symbol> {
        let kinds = [elf::R_X86_64_JUMP_SLOT, elf::R_X86_64_GLOB_DAT, elf::R_X86_64_IRELATIVE];
        let slots: HashMap<_, _> = (self.relocations())
            .filter(|(_, rela)| kinds.contains(&rela.r_type(LE, false)))
            .map(|(section, rela)| (FileAddress(rela.r_offset.get(LE)), (section, rela)))
            .collect();
        let mut stubs = Vec::new();
        for section in [".plt", ".plt.sec", ".plt.got"].iter().filter_map(|n| self.section(n)) {
            let size = if section.header.sh_entsize.get(LE) == 8 { 8 } else { 16 };
            for (index, code) in self.data(section).chunks_exact(size as usize).enumerate() {
                let address = section.range.start + index as u64 * size;
                let slot = jump_slot(code, address).and_then(|slot| slots.get(&slot));
                if let Some(name) = slot.and_then(|(table, rela)| self.target_name(table, rela)) {
                    let (name, kind) = (name + "@plt", SymbolKind::PltStub);
                    stubs.push(Symbol { name, address, size, kind, is_global: false });
                }
            }
        }
        stubs
    }

    fn target_name(&self, table: &Section, rela: &elf::Rela64<LittleEndian>) -> Option<String> {
        if rela.r_type(LE, false) == elf::R_X86_64_IRELATIVE {
            return Some(format!("*ABS*+{:#x}", rela.r_addend.get(LE)));
        }
        let symbols = self.linked(table)?;
        let symbol: &elf::Sym64<LittleEndian> =
            self.records(symbols).get(rela.r_sym(LE, false) as usize)?;
        Some(text(string_at(self.linked_strings(symbols), symbol.st_name.get(LE) as usize)))
    }
}

/// The operand of `[endbr64] [bnd] jmp *slot(%rip)`.
fn jump_slot(stub: &[u8], address: FileAddress) -> Option<FileAddress> {
    let code = stub.strip_prefix(crate::prologue::ENDBR64).unwrap_or(stub);
    let code = code.strip_prefix(&[0xf2]).unwrap_or(code);
    let (distance, rest) = code.strip_prefix(&[0xff, 0x25])?.split_first_chunk()?;
    Some(address + (stub.len() - rest.len()) as u64 + i32::from_le_bytes(*distance) as u64)
}
