//! Finds and reads source files.

use std::collections::HashMap;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::time::SystemTime;

use symbols::{SourceFile, SourceLine};

use crate::Result;
use crate::error::{bail, error};

/// A larger file is not source code.
const MAX_SIZE: u64 = 256 << 20;

/// The text of one file.
#[derive(Debug)]
pub struct SourceText {
    /// Where it was found.
    pub path: PathBuf,
    /// When it was last changed.
    pub modified: Option<SystemTime>,
    lines: Vec<String>,
}

impl SourceText {
    /// Line `number`, counted from 1, without its end.
    pub fn line(&self, number: u32) -> Option<&str> {
        self.lines.get((number as usize).checked_sub(1)?).map(String::as_str)
    }

    /// How many lines it has.
    pub fn line_count(&self) -> u32 {
        self.lines.len() as u32
    }
}

/// The source files, and where to look for them.
#[derive(Debug, Default)]
pub struct Sources {
    /// Searched before the directory that a file was compiled in.
    pub directories: Vec<PathBuf>,
    /// A path that starts with the first of a pair is looked for under the second.
    pub substitutions: Vec<(PathBuf, PathBuf)>,
    read: HashMap<PathBuf, Rc<SourceText>>,
}

impl Sources {
    /// The text of `file`, which is read again if it has changed.
    pub fn text(&mut self, file: &SourceFile) -> Result<Rc<SourceText>> {
        let Some(path) = self.candidates(file).find(|path| path.is_file()) else {
            bail!("{}: No such file or directory.", file.name);
        };
        let modified = path.metadata().and_then(|file| file.modified()).ok();
        if let Some(text) = self.read.get(&path).filter(|text| text.modified == modified) {
            return Ok(text.clone());
        }
        let mut bytes = Vec::new();
        std::fs::File::open(&path)
            .and_then(|opened| opened.take(MAX_SIZE).read_to_end(&mut bytes))
            .map_err(|cause| error!("{}: {}.", file.name, host::describe(&cause)))?;
        let text = String::from_utf8_lossy(&bytes);
        let lines = text.trim_start_matches('\u{feff}').lines().map(String::from).collect();
        let text = Rc::new(SourceText { path: path.clone(), modified, lines });
        self.read.insert(path, text.clone());
        Ok(text)
    }

    /// The text of one line, if its file is at hand.
    pub fn line(&mut self, source: &SourceLine) -> Option<String> {
        Some(self.text(&source.file).ok()?.line(source.line)?.into())
    }

    /// A file that has been read, by the name that messages give it, unless that fits several.
    pub fn already_read(&self, name: &str) -> Option<Rc<SourceText>> {
        let name = name.trim_start_matches("./");
        let mut fitting = self.read.values().filter(|text| text.path.ends_with(name));
        fitting.next().filter(|_| fitting.next().is_none()).cloned()
    }

    fn candidates(&self, file: &SourceFile) -> impl Iterator<Item = PathBuf> {
        let (name, full) = (self.substitute(Path::new(&*file.name)), self.substitute(&file.path));
        let relative = name.strip_prefix("/").unwrap_or(&name).to_owned();
        let base = PathBuf::from(name.file_name().unwrap_or_default());
        let under = |tail: PathBuf| self.directories.iter().map(move |path| path.join(&tail));
        let absolute = name.is_absolute().then(|| name.clone());
        (absolute.into_iter())
            .chain(under(relative))
            .chain([full, name])
            .chain(under(base.clone()))
            .chain([base])
    }

    fn substitute(&self, path: &Path) -> PathBuf {
        let rule = |(from, to): &(PathBuf, PathBuf)| Some(to.join(path.strip_prefix(from).ok()?));
        self.substitutions.iter().find_map(rule).unwrap_or_else(|| path.to_owned())
    }
}
