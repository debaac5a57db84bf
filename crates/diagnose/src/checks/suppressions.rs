//! The file in which a user silences findings, by kind and place.
//!
//! Users keep these files, so every line that is accepted must keep its meaning. A place of the
//! form `WORD:TEXT` is refused, which leaves room for other ways to name one.

use std::io::Read;
use std::path::Path;

use report::{Frame, Kind, Kinds};
use runtimes::device::KERNEL_PREFIX;
use wildmatch::WildMatch;

const MAX_SIZE: u64 = 1 << 20;

#[derive(Clone, Debug)]
struct Rule {
    kinds: Kinds,
    /// For a file if there is a line, and else for a file or a function.
    pattern: WildMatch,
    line: Option<u32>,
}

/// The findings not to report. The default has none.
#[derive(Clone, Debug, Default)]
pub struct Suppressions(Vec<Rule>);

impl Suppressions {
    /// Reads a file. The error names the line at fault.
    pub fn read(path: &Path) -> Result<Self, String> {
        let (mut bytes, name) = (Vec::new(), path.display());
        engine::open_named(path, std::fs::File::options().read(true))
            .and_then(|file| file.take(MAX_SIZE + 1).read_to_end(&mut bytes))
            .map_err(|cause| format!("cannot read {name}: {}", engine::describe(&cause)))?;
        if bytes.len() as u64 > MAX_SIZE {
            return Err(format!("{name} is larger than 1 MiB; use wildcards to shorten it"));
        }
        if bytes.contains(&0) {
            return Err(format!("{name} is not a UTF-8 text file; save it as UTF-8"));
        }
        let rules = Self::parse(&String::from_utf8_lossy(&bytes));
        rules.map_err(|(line, cause)| format!("{name}:{line}: {cause}"))
    }

    fn parse(text: &str) -> Result<Self, (usize, String)> {
        let rule = |(number, line): (usize, &str)| {
            let starts_comment = |&(at, _): &(usize, &str)| {
                line[..at].chars().next_back().is_none_or(char::is_whitespace)
            };
            let end = line.match_indices('#').find(starts_comment).map_or(line.len(), |it| it.0);
            let line = Some(line[..end].trim()).filter(|line| !line.is_empty())?;
            Some(Rule::parse(line).map_err(|cause| (number, cause)))
        };
        let lines = text.trim_start_matches('\u{feff}').lines().flat_map(|it| it.split('\r'));
        (1..).zip(lines).filter_map(rule).collect::<Result<_, _>>().map(Self)
    }

    /// Whether a finding of this kind is silenced if `frame` is on the stack of one of its places.
    pub fn cover(&self, kind: Kind, frame: &Frame) -> bool {
        self.0.iter().any(|rule| rule.kinds.contains(kind) && rule.matches(frame))
    }
}

impl Rule {
    fn parse(text: &str) -> Result<Self, String> {
        let usage =
            || format!("{text:?} is no rule; write a kind and a place: data-race mesh.c:21");
        let (kinds, place) = text.split_once(char::is_whitespace).ok_or_else(usage)?;
        let kinds = if kinds == "*" { Kinds::all() } else { kinds.parse()? };
        let (pattern, line) = match place.trim().rsplit_once(':') {
            Some((file, line)) if !file.ends_with(':') => {
                (file, Some(line.parse().ok().filter(|&line| line > 0).ok_or_else(usage)?))
            }
            _ => (place.trim(), None),
        };
        let has_colon = pattern.replace("::", "").contains(':');
        if pattern.is_empty() || has_colon || pattern.contains(char::is_control) {
            return Err(usage());
        }
        Ok(Self { kinds, pattern: WildMatch::new(pattern.trim_start_matches("./")), line })
    }

    fn matches(&self, Frame { file, line, function, .. }: &Frame) -> bool {
        let matches = |name: &Option<&str>, separator| {
            name.iter().flat_map(|name| tails(name, separator)).any(|it| self.pattern.matches(it))
        };
        let is_in_file = matches(&file.as_deref(), "/");
        match self.line {
            Some(wanted) => is_in_file && *line == Some(wanted),
            None => {
                let written = function.as_deref().map(written_name);
                is_in_file
                    || matches(&function.as_deref(), "::")
                    || matches(&written.as_deref(), "::")
            }
        }
    }
}

/// `name`, and what follows each `separator` in it.
fn tails<'a>(name: &'a str, separator: &'a str) -> impl Iterator<Item = &'a str> {
    std::iter::successors(Some(name), move |rest| Some(rest.split_once(separator)?.1))
}

/// The function that the user wrote, without what compilers add for regions, modules and templates.
fn written_name(name: &str) -> String {
    let region = || {
        let rest = name.strip_prefix(KERNEL_PREFIX)?.splitn(3, '_').nth(2)?;
        let is_line = |at: &usize| rest[at + 2..].starts_with(|it: char| it.is_ascii_digit());
        rest.rmatch_indices("_l").map(|(at, _)| at).find(is_line).map(|end| &rest[..end])
    };
    let name = region().unwrap_or(name).split(['.', '(', '<']).next().unwrap_or_default();
    match name.strip_prefix("__").and_then(|rest| rest.split_once("_MOD_")) {
        Some((module, procedure)) => format!("{module}::{procedure}"),
        None => name.into(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn covers(text: &str, function: &str) -> bool {
        let (file, function) = (Some("/home/my src/mesh.c".into()), Some(function.into()));
        let frame = Frame { file, line: Some(21), function, ..Frame::default() };
        Suppressions::parse(text).unwrap().cover(Kind::DataRace, &frame)
    }

    #[test]
    fn a_rule_names_a_line_a_file_or_a_function() {
        for rule in [
            "data-race mesh.c:21",
            "\u{feff}# known\r\n\r\n\tdata-race \t my src/mesh.c  # for now\r\n",
            "hang,data-race *.c:21",
            "* ./mesh.?",
            "all /home/*",
            "data-race relax",
            "data-race re*",
            "# known\rdata-race relax\r",
        ] {
            assert!(covers(rule, "relax"), "{rule}");
        }
        for rule in ["", "hang mesh.c", "* mesh.c:22", "* esh.c", "* lax", "* relax:21", "# * *"] {
            assert!(!covers(rule, "relax"), "{rule}");
        }
    }

    #[test]
    fn a_function_includes_its_regions() {
        for name in [
            "relax._omp_fn.1",
            "__grid_MOD_relax._omp_fn.0",
            "__omp_offloading_fe00_9ce0ae_relax_l15_debug___omp_outlined_debug__",
            "grid::relax<std::complex<float> >",
        ] {
            assert!(covers("* relax", name) && !covers("* rela", name), "{name}");
        }
        assert!(covers("* grid::relax", "__grid_MOD_relax._omp_fn.0"));
    }

    #[test]
    fn what_is_no_rule_is_refused_with_its_line() {
        for bad in ["data-race", "races mesh.c", "* mesh.c:x", "* :3", "* fun:a:3"] {
            assert_eq!(Suppressions::parse(&format!("* a\n{bad}")).unwrap_err().0, 2, "{bad}");
        }
    }
}
