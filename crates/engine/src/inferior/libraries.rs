//! Follows the dynamic linker's list of what is loaded.

use std::collections::HashSet;
use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::path::PathBuf;

use runtimes::maps::Memory;
use symbols::{LoadedModule, Module};

use crate::error::bail;
use crate::{Engine, Inferior, Result};

/// More libraries than this mean that the list is damaged.
const MAX_LIBRARIES: usize = 1 << 14;
const MAX_VDSO: u64 = 1 << 20;

/// The offsets in `struct r_debug` and `struct link_map`, which `<link.h>` makes public.
mod layout {
    pub const VERSION: u64 = 0;
    pub const FIRST_MAP: u64 = 8;
    pub const STATE: u64 = 24;
    /// From version 2: the `r_debug` of the next `dlmopen` namespace.
    pub const NEXT_NAMESPACE: u64 = 40;

    pub const BIAS: u64 = 0;
    pub const NAME: u64 = 8;
    pub const DYNAMIC: u64 = 16;
    pub const NEXT: u64 = 24;
}

/// One shared library in a process.
#[derive(Clone, Debug)]
pub struct Library {
    /// Its name as the dynamic linker has it.
    pub path: PathBuf,
    /// Its symbols, unless its file is missing or is not the one that was loaded.
    pub module: Option<LoadedModule>,
    pub(crate) link_map: u64,
    bias: u64,
    dynamic: u64,
}

impl Inferior {
    fn read_path(&self, address: u64) -> Option<PathBuf> {
        Some(OsString::from_vec(<dyn Memory>::c_string(self, address)?).into())
    }

    /// The dynamic linker, which the kernel loaded.
    pub(crate) fn loader(&self) -> Option<&LoadedModule> {
        let base = self.auxv()?.interpreter_base()?;
        self.modules.iter().find(|loaded| loaded.bias == base)
    }

    /// The dynamic linker's list, or `None` while it is changing or has not been made.
    fn read_link_maps(&self) -> Result<Option<Vec<Library>>> {
        // A program that is started as `ld.so PROGRAM`, or is static, has the symbol itself.
        let Some(holder) = self.loader().or(self.modules.first()) else { return Ok(None) };
        let symbol = holder.module.symbols_named("_r_debug").pop();
        let mut namespace = symbol.map_or(0, |symbol| holder.to_loaded(symbol.address));
        let field = |base: u64, offset| self.read_word(base.wrapping_add(offset));
        let mut seen = HashSet::new();
        let mut libraries = Vec::new();
        while namespace != 0 && seen.insert(namespace) {
            let version = field(namespace, layout::VERSION)? as u32;
            if version == 0 || field(namespace, layout::STATE)? as u32 != 0 {
                return Ok(None);
            }
            let mut link_map = field(namespace, layout::FIRST_MAP)?;
            while link_map != 0 {
                if !seen.insert(link_map) {
                    bail!("the list runs in a circle");
                }
                if libraries.len() == MAX_LIBRARIES {
                    bail!("it is damaged, or has more than the limit of {MAX_LIBRARIES} entries");
                }
                libraries.push(Library {
                    path: self.read_path(field(link_map, layout::NAME)?).unwrap_or_default(),
                    module: None,
                    link_map,
                    bias: field(link_map, layout::BIAS)?,
                    dynamic: field(link_map, layout::DYNAMIC)?,
                });
                link_map = field(link_map, layout::NEXT)?;
            }
            namespace = if version >= 2 { field(namespace, layout::NEXT_NAMESPACE)? } else { 0 };
        }
        Ok(Some(libraries))
    }

    /// Whether memory holds the build that `loaded` describes, as far as can be told.
    pub(crate) fn has_same_build(&self, loaded: &LoadedModule) -> bool {
        let Some(note) = loaded.module.section_range(".note.gnu.build-id") else { return true };
        let mut in_file = vec![0; note.end.0.saturating_sub(note.start.0).min(256) as usize];
        let mut in_memory = in_file.clone();
        loaded.module.read(note.start, &mut in_file).is_err()
            || self.read_memory(loaded.to_loaded(note.start), &mut in_memory).is_err()
            || in_file == in_memory
    }
}

impl Engine {
    /// Finds out where everything is in a process or a core that the inferior has just got.
    pub(crate) fn load_modules(&mut self, number: u32) {
        let inferior = &self.inferiors[&number];
        let auxv = inferior.auxv().cloned().unwrap_or_default();
        let executable = inferior.executable.clone().map(|module| {
            let entry = auxv.entry().filter(|_| module.is_position_independent());
            LoadedModule {
                bias: entry.map_or(0, |entry| entry.wrapping_sub(module.entry().0)),
                module,
            }
        });
        let interpreter = executable.as_ref().and_then(|loaded| loaded.module.interpreter());
        let loader = interpreter.zip(auxv.interpreter_base()).and_then(|(path, bias)| {
            Some(LoadedModule { module: self.files.open(&path).ok()?, bias })
        });
        let vdso = auxv.vdso().and_then(|address| self.read_vdso(number, address));
        let inferior = self.inferior_mut(number);
        inferior.libraries.clear();
        inferior.modules = [executable, loader, vdso].into_iter().flatten().collect();
        self.expect_libraries(number);
        self.hook_loader(number);
        if !self.update_libraries(number) {
            self.modules_changed(number);
        }
    }

    pub(crate) fn hook_loader(&mut self, number: u32) {
        let inferior = &self.inferiors[&number];
        let hook = inferior.loader().or(inferior.modules.first()).and_then(|loader| {
            let symbol = loader.module.symbols_named("_dl_debug_state").pop()?;
            inferior.sites(false).ok()?.plant(loader.to_loaded(symbol.address)).ok()
        });
        if let Ok(live) = self.live_mut(number) {
            live.loader_hook = hook;
        }
    }

    fn read_vdso(&self, number: u32, address: u64) -> Option<LoadedModule> {
        let inferior = &self.inferiors[&number];
        let mapping = inferior.mapping_at(address)?;
        let mut bytes = vec![0; (mapping.range.end - address).min(MAX_VDSO) as usize];
        inferior.read_memory(address, &mut bytes).ok()?;
        let name = format!("system-supplied DSO at {address:#x}");
        let module = Module::from_bytes(name, bytes, &self.files.search).ok()?;
        Some(LoadedModule { bias: address.wrapping_sub(module.address_range().start.0), module })
    }

    /// Reads the dynamic linker's list again. Returns whether it was in a state to be read.
    pub(crate) fn update_libraries(&mut self, number: u32) -> bool {
        let inferior = &self.inferiors[&number];
        let mut found = match inferior.read_link_maps() {
            Ok(Some(found)) => found,
            Ok(None) => return false,
            Err(cause) => {
                self.warn(format!("Cannot read the list of shared libraries: {cause}."));
                return false;
            }
        };
        let before = inferior.modules.clone();
        let vdso = inferior.auxv().and_then(|auxv| auxv.vdso());
        let vdso = vdso.and_then(|address| LoadedModule::holding(&before, address)).cloned();
        let executable = before.first().filter(|_| inferior.executable.is_some()).cloned();
        let is_known = |library: &Library| {
            [&executable, &vdso].into_iter().flatten().any(|it| it.contains(library.dynamic))
        };
        found.retain(|library| !is_known(library) && library.dynamic != 0);

        let known = std::mem::take(&mut self.inferior_mut(number).libraries);
        for library in &mut found {
            let is_same = |old: &&Library| {
                (old.link_map, old.bias, &old.path)
                    == (library.link_map, library.bias, &library.path)
            };
            library.module = match known.iter().find(is_same) {
                Some(old) => old.module.clone(),
                None => self
                    .open_library(number, library)
                    .inspect_err(|cause| {
                        let name = library.path.display();
                        self.warn(format!(
                            "Could not load shared library symbols for {name}.\n{cause}"
                        ));
                    })
                    .ok(),
            };
        }
        let mut modules: Vec<LoadedModule> = executable.into_iter().collect();
        for loaded in found.iter().filter_map(|library| library.module.clone()).chain(vdso) {
            // The dynamic linker is on the list of every namespace.
            if !modules.contains(&loaded) {
                modules.push(loaded);
            }
        }
        if let Ok(live) = self.live_mut(number) {
            live.is_initialised = true;
            for gone in before.iter().filter(|old| !modules.iter().any(|new| new.bias == old.bias))
            {
                live.sites.forget(&gone.to_loaded_range(&gone.module.address_range()));
            }
        }
        let inferior = self.inferior_mut(number);
        (inferior.modules, inferior.libraries) = (modules.into(), found);
        inferior.expected.clear();
        self.modules_changed(number);
        true
    }

    fn open_library(&mut self, number: u32, library: &Library) -> Result<LoadedModule> {
        let inferior = &self.inferiors[&number];
        // A relative name meant something in the program's directory at the time.
        let mapped =
            library.path.is_relative().then(|| inferior.mapping_at(library.dynamic)).flatten();
        let path = mapped.as_ref().map_or(&library.path, |it| &it.path);
        let loaded = LoadedModule { module: self.files.open(path)?, bias: library.bias };
        let dynamic = loaded.module.dynamic_address().map(|address| loaded.to_loaded(address));
        if dynamic != Some(library.dynamic) || !inferior.has_same_build(&loaded) {
            bail!("The file has been replaced since the program loaded it.");
        }
        Ok(loaded)
    }

    pub(crate) fn modules_changed(&mut self, number: u32) {
        self.epoch += 1;
        self.code_cache = Default::default();
        self.resolve_breakpoints(number);
        self.hook_fortran_errors(number);
        self.hook_mappings(number);
        self.warn_of_omissions();
    }

    /// Warns of each section that could not be inflated, once. Sections are read when a question
    /// first needs them, so a front end calls this after each piece of its work.
    pub fn warn_of_omissions(&mut self) {
        symbols::take_omissions().into_iter().for_each(|text| self.warn(text));
    }
}
