//! Opens each program and library once, and finds the libraries of one that has not started.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use symbols::{DebugSearch, Module};

use crate::Result;

/// Tells a rebuilt file from the one that was opened.
#[derive(PartialEq, Eq)]
struct Version {
    inode: u64,
    size: u64,
    modified: (i64, i64),
}

#[derive(Default)]
pub(crate) struct Files {
    pub search: DebugSearch,
    opened: HashMap<PathBuf, (Option<Version>, Arc<Module>)>,
}

impl Files {
    pub fn open(&mut self, path: &Path) -> Result<Arc<Module>> {
        let version = path.metadata().ok().map(|file| Version {
            inode: file.ino(),
            size: file.size(),
            modified: (file.mtime(), file.mtime_nsec()),
        });
        if let Some((_, module)) = self.opened.get(path).filter(|known| known.0 == version) {
            return Ok(module.clone());
        }
        let module = Module::open(path, &self.search)?;
        self.opened.insert(path.to_owned(), (version, module.clone()));
        Ok(module)
    }

    /// Whether any file that has been opened holds code for a GPU.
    pub fn hold_gpu_code(&self) -> bool {
        self.opened.values().any(|(_, module)| !module.gpu_images().is_empty())
    }

    /// The program and those of its libraries that its own paths or `library_path` lead to. The
    /// system's directories are left out: what is there is found once it is loaded.
    pub fn with_libraries(
        &mut self,
        program: &Arc<Module>,
        library_path: Option<&OsStr>,
    ) -> Vec<Arc<Module>> {
        let from_environment: Vec<PathBuf> =
            library_path.into_iter().flat_map(std::env::split_paths).collect();
        let mut found = vec![program.clone()];
        let mut names = Vec::new();
        let mut next = 0;
        while let Some(module) = found.get(next).cloned() {
            next += 1;
            let wanted = module.dependencies();
            let mut directories = expand(&module, &wanted.rpath);
            directories.extend(expand(program, &program.dependencies().rpath));
            directories.extend(from_environment.iter().cloned());
            directories.extend(expand(&module, &wanted.runpath));
            for name in wanted.needed {
                if names.contains(&name) {
                    continue;
                }
                let direct = name.contains('/').then(|| PathBuf::from(&name));
                let mut paths =
                    direct.into_iter().chain(directories.iter().map(|path| path.join(&name)));
                found.extend(paths.find_map(|path| self.open(&path).ok()));
                names.push(name);
            }
        }
        found
    }
}

fn expand(module: &Module, directories: &[String]) -> Vec<PathBuf> {
    let path = module.path().canonicalize().unwrap_or_default();
    let origin = path.parent().unwrap_or(&path).to_string_lossy();
    let expand = |text: &String| text.replace("${ORIGIN}", &origin).replace("$ORIGIN", &origin);
    directories.iter().map(expand).map(PathBuf::from).collect()
}
