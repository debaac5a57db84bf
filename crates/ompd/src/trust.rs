//! Which libraries may be loaded.

use std::path::{Path, PathBuf};

use crate::{Error, Result};

/// Where the system keeps its libraries.
pub const SYSTEM_FOLDERS: [&str; 6] =
    ["/usr/lib/x86_64-linux-gnu", "/usr/lib64", "/usr/lib", "/usr/local/lib", "/lib64", "/lib"];

/// The system's library folders, and those that the user has approved. Each includes all below it.
#[derive(Clone, Debug, Default)]
pub struct Trust {
    /// The user's.
    pub approved: Vec<PathBuf>,
}

impl Trust {
    /// The first of the libraries in `names` that exists and may be loaded. A name without a folder
    /// is looked for in `beside` and then in the trusted folders.
    pub fn choose(&self, names: &[PathBuf], beside: &Path) -> Result<PathBuf> {
        let folders =
            self.approved.iter().map(PathBuf::as_path).chain(SYSTEM_FOLDERS.map(Path::new));
        let folders: Vec<_> = folders.filter_map(|folder| folder.canonicalize().ok()).collect();
        let places = || [beside].into_iter().chain(folders.iter().map(PathBuf::as_path));
        // With links and `..` resolved, a path shows where the file really is.
        let files: Vec<_> =
            (names.iter().flat_map(|name| places().map(move |place| place.join(name))))
                .filter_map(|path| path.canonicalize().ok().filter(|path| path.is_file()))
                .collect();
        let trusted =
            files.iter().find(|file| folders.iter().any(|folder| file.starts_with(folder)));
        trusted.cloned().ok_or_else(|| {
            Error::Unusable(match files.first().and_then(|file| Some((file, file.parent()?))) {
                Some((file, folder)) => format!(
                    "its OMPD library {} is not in a system directory. If you trust it, use \
                     \"add-auto-load-safe-path {}\"",
                    file.display(),
                    folder.display()
                ),
                None => "the OMPD library that it names is not installed".into(),
            })
        })
    }
}
