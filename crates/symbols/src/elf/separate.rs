//! Finds debug information that lives in other files.

use std::path::{Path, PathBuf};

use super::{Elf, path_of, string_at};

/// Where separate debug files are looked for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DebugSearch {
    /// gdb's `debug-file-directory`.
    pub directories: Vec<PathBuf>,
}

impl Default for DebugSearch {
    fn default() -> Self {
        Self { directories: vec!["/usr/lib/debug".into()] }
    }
}

impl DebugSearch {
    /// The file that holds what was stripped from `elf`.
    pub(crate) fn debug_file(&self, elf: &Elf) -> Option<Elf> {
        elf.build_id().and_then(|id| self.by_build_id(id, None)).or_else(|| self.by_link(elf))
    }

    /// The file into which `dwz -m` moved what `elf` shares with others.
    pub(crate) fn supplement(&self, elf: &Elf) -> Option<Elf> {
        let link = elf.data_named(".gnu_debugaltlink");
        let name = string_at(link, 0);
        let id = link.get(name.len() + 1..)?;
        self.by_build_id(id, Some(real_folder(&elf.path)?.join(path_of(name))))
    }

    fn by_build_id(&self, id: &[u8], hint: Option<PathBuf>) -> Option<Elf> {
        let (first, rest) = id.split_first()?;
        let rest: String = rest.iter().map(|byte| format!("{byte:02x}")).collect();
        let name = format!(".build-id/{first:02x}/{rest}.debug");
        let paths = hint.into_iter().chain(self.directories.iter().map(|root| root.join(&name)));
        paths.filter_map(|path| Elf::open(&path).ok()).find(|file| file.build_id() == Some(id))
    }

    fn by_link(&self, elf: &Elf) -> Option<Elf> {
        let (link, checksum) = elf.data_named(".gnu_debuglink").split_last_chunk()?;
        let name = path_of(string_at(link, 0));
        let folder = real_folder(&elf.path)?;
        let relative = folder.strip_prefix("/").ok()?;
        let folders = [folder.clone(), folder.join(".debug")]
            .into_iter()
            .chain(self.directories.iter().map(|root| root.join(relative)));
        folders.filter_map(|folder| Elf::open(&folder.join(name)).ok()).find(|file| {
            let mut crc = flate2::Crc::new();
            crc.update(&file.bytes);
            crc.sum() == u32::from_le_bytes(*checksum)
        })
    }
}

fn real_folder(path: &Path) -> Option<PathBuf> {
    Some(path.canonicalize().ok()?.parent()?.into())
}
