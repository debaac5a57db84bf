//! GPU code objects inside a host file.

use std::sync::Arc;

use object::elf;

use super::{Elf, LE};
use crate::{DebugSearch, FileAddress, Module};

/// A little-endian 64-bit ELF file for the HSA ABI starts with these bytes.
const IMAGE_MAGIC: &[u8] = b"\x7fELF\x02\x01\x01\x40";

/// A whole AMDGPU ELF file that a host module carries as data.
#[derive(Clone, Debug)]
pub struct GpuImage {
    /// The image itself.
    pub module: Arc<Module>,
    /// Where its first byte is in the host module.
    pub address: FileAddress,
    /// Where its first byte is in the host file.
    pub file_offset: u64,
    /// Its length in bytes.
    pub size: u64,
}

impl Elf {
    /// GCC, clang and HIP each wrap images differently, but all store them whole.
    pub fn gpu_images(&self, search: &DebugSearch) -> Vec<GpuImage> {
        let mut images: Vec<GpuImage> = Vec::new();
        for section in self.sections.iter().filter(|s| s.is_mapped() && !s.is_code()) {
            if section.kind() == elf::SHT_NOBITS {
                continue;
            }
            for start in memchr::memmem::find_iter(self.data(section), IMAGE_MAGIC) {
                let file_offset = section.header.sh_offset.get(LE) + start as u64;
                if let Some(module) = self.image_at(file_offset as usize, search) {
                    let address = section.range.start + start as u64;
                    let size = module.bytes().len() as u64;
                    images.push(GpuImage { module, address, file_offset, size });
                }
            }
        }
        images
    }

    fn image_at(&self, offset: usize, search: &DebugSearch) -> Option<Arc<Module>> {
        let rest = self.bytes.part(offset..self.bytes.len())?;
        let size = Elf::parse(self.path.clone(), rest.clone()).ok()?.stated_size();
        let name = format!("{}#offset={offset}&size={size}", self.path.display());
        Module::parse(name.into(), rest.part(0..size as usize)?, search).ok()
    }

    /// The end of the last thing that the headers describe.
    fn stated_size(&self) -> u64 {
        let table_size = self.sections.len() as u64 * u64::from(self.header.e_shentsize.get(LE));
        let sections = self.sections.iter().filter(|section| section.kind() != elf::SHT_NOBITS);
        let ends = sections
            .map(|section| (section.header.sh_offset.get(LE), section.header.sh_size.get(LE)))
            .chain(self.program_headers.iter().map(|h| (h.p_offset.get(LE), h.p_filesz.get(LE))))
            .map(|(offset, size)| offset.saturating_add(size));
        ends.fold(self.header.e_shoff.get(LE).saturating_add(table_size), u64::max)
    }

    /// The processor in `e_flags`.
    pub fn gpu_name(&self) -> Option<&'static str> {
        Some(match self.flags() & 0xff {
            0x2a => "gfx803",
            0x2c => "gfx900",
            0x2d => "gfx902",
            0x2e => "gfx904",
            0x2f => "gfx906",
            0x30 => "gfx908",
            0x31 => "gfx909",
            0x32 => "gfx90c",
            0x33 => "gfx1010",
            0x34 => "gfx1011",
            0x35 => "gfx1012",
            0x36 => "gfx1030",
            0x37 => "gfx1031",
            0x38 => "gfx1032",
            0x3d => "gfx1035",
            0x3e => "gfx1034",
            0x3f => "gfx90a",
            0x40 => "gfx940",
            0x41 => "gfx1100",
            0x43 => "gfx1150",
            0x44 => "gfx1103",
            0x45 => "gfx1036",
            0x46 => "gfx1101",
            0x47 => "gfx1102",
            0x48 => "gfx1200",
            0x4a => "gfx1151",
            0x4b => "gfx941",
            0x4c => "gfx942",
            0x4e => "gfx1201",
            _ => return None,
        })
    }
}
