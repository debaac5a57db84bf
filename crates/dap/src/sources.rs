//! Between the paths in debug information and those at which the editor has the files.

use std::path::{Component, Path, PathBuf};

use engine::Engine;
use serde_json::json;
use symbols::SourceFile;

use crate::protocol::Json;

/// Where the file is now. Links stay, or the editor would open a file of its project twice.
pub fn path_of(engine: &mut Engine, file: &SourceFile) -> Option<PathBuf> {
    let path = std::path::absolute(&engine.sources.text(file).ok()?.path).ok()?;
    let goes_up = path.components().any(|part| part == Component::ParentDir);
    if goes_up { path.canonicalize().ok() } else { Some(path) }
}

pub fn source(path: &Path) -> Json {
    json!({"name": path.file_name().map(|it| it.to_string_lossy()), "path": path.to_string_lossy()})
}

/// What all names of a file have in common.
pub fn identity(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| path.into())
}

/// Where the editor's file was when it was compiled, which `set substitute-path` may have told.
pub fn as_compiled(engine: &mut Engine, path: &Path) -> String {
    let (name, wanted) = (path.file_name().unwrap_or_default().to_string_lossy(), identity(path));
    let modules = engine.selected_inferior().all_modules();
    let mut namesakes = modules.iter().flat_map(|module| module.source_files_named(&name));
    let file = namesakes.find(|it| path_of(engine, it).is_some_and(|it| identity(&it) == wanted));
    file.as_ref().map_or(path, |file| &file.path).to_string_lossy().into()
}
