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
const MAX_LINES: usize = 10_000_000;

/// The text of one file.
#[derive(Debug)]
pub struct SourceText {
    /// Where it was found.
    pub path: PathBuf,
    /// When it was last changed.
    pub modified: Option<SystemTime>,
    text: String,
    /// Where each line starts, and last where the text ends.
    starts: Vec<u32>,
}

impl SourceText {
    fn read(path: &Path, modified: Option<SystemTime>) -> std::io::Result<Self> {
        let too_large =
            |limit| std::io::Error::other(format!("a source file may have at most {limit}"));
        let size = path.metadata()?.len();
        if size > MAX_SIZE {
            return Err(too_large(format!("{} MiB", MAX_SIZE >> 20)));
        }
        // Some files of the kernel have no size, and no end.
        let mut bytes = Vec::with_capacity(size as usize);
        std::fs::File::open(path)?.take(size).read_to_end(&mut bytes)?;
        let mut text = String::from_utf8(bytes)
            .unwrap_or_else(|other| String::from_utf8_lossy(other.as_bytes()).into());
        text.drain(..text.len() - text.trim_start_matches('\u{feff}').len());
        // Compilers take a carriage return by itself for the end of a line too.
        if text.contains('\r') {
            text = text.replace("\r\n", "\n");
            text = text.replace('\r', "\n");
        }
        let lines = text.split_inclusive('\n').take(MAX_LINES + 1);
        let mut starts = vec![0];
        lines.for_each(|line| starts.push(starts[starts.len() - 1] + line.len() as u32));
        if starts.len() - 1 > MAX_LINES {
            return Err(too_large(format!("{MAX_LINES} lines")));
        }
        Ok(Self { path: path.into(), modified, text, starts })
    }

    /// Line `number`, counted from 1, without its end.
    pub fn line(&self, number: u32) -> Option<&str> {
        let &[start, end] = self.starts.get((number as usize).checked_sub(1)?..)?.first_chunk()?;
        Some(self.text[start as usize..end as usize].trim_end_matches('\n'))
    }

    /// How many lines it has.
    pub fn line_count(&self) -> u32 {
        self.starts.len() as u32 - 1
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
    /// Where `file` is.
    pub fn find(&self, file: &SourceFile) -> Option<PathBuf> {
        self.candidates(file).find(|path| path.is_file())
    }

    /// The text of `file`, which is read again if it has changed.
    pub fn text(&mut self, file: &SourceFile) -> Result<Rc<SourceText>> {
        let Some(path) = self.find(file) else {
            bail!("{}: No such file or directory.", file.name);
        };
        let modified = path.metadata().and_then(|file| file.modified()).ok();
        if let Some(text) = self.read.get(&path).filter(|text| text.modified == modified) {
            return Ok(text.clone());
        }
        let text = SourceText::read(&path, modified)
            .map_err(|cause| error!("{}: {}.", file.name, host::describe(&cause)))?;
        let text = Rc::new(text);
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
