//! What the word at the end of a line could become. A command's usage line says what it takes.

use engine::Catch;
use rustyline::completion::FilenameCompleter;
use symbols::{Module, Scope};

use crate::command::{self, Command, first_word};
use crate::{Console, commands};

/// A longer line is not being typed.
const MAX_LINE: usize = 4096;

/// Where the word starts in the line, and what can take its place.
type Candidates = (usize, Vec<String>);

fn starting<T: Into<String>>(prefix: &str, words: impl IntoIterator<Item = T>) -> Vec<String> {
    words.into_iter().map(Into::into).filter(|word| word.starts_with(prefix)).collect()
}

/// The words of a usage line that are typed as they stand, after those of the name.
fn keywords(usage: &str) -> impl Iterator<Item = &str> {
    let words = usage.split([' ', '[', ']', '|']).filter(|word| !word.is_empty());
    let is_keyword = |word: &&str| word.trim_start_matches('-').starts_with(char::is_lowercase);
    words.skip(command::words_of(usage).count()).filter(is_keyword)
}

fn is_name_part(character: char) -> bool {
    character.is_alphanumeric() || matches!(character, '_' | ':' | '$')
}

/// The start of the longest operand, such as `cells[i + 1].next`, that `text` ends with.
fn operand_start(text: &str) -> usize {
    let mut depth = 0;
    for (at, character) in text.char_indices().rev() {
        let end = at + character.len_utf8();
        let is_arrow = text[at..].starts_with("->") || text[..end].ends_with("->");
        match character {
            ')' | ']' => depth += 1,
            '(' | '[' if depth > 0 => depth -= 1,
            _ if depth > 0 || is_arrow || is_name_part(character) => {}
            '.' | '%' => {}
            _ => return end,
        }
    }
    0
}

impl Console {
    /// Where the last word of `line` starts, and the words that it could become, sorted. One that
    /// more must follow ends in a space.
    pub fn complete(&mut self, line: &str) -> (usize, Vec<String>) {
        if line.len() > MAX_LINE {
            return (line.len(), Vec::new());
        }
        let (start, mut found) = self.complete_command(line);
        found.sort_unstable();
        found.dedup();
        (start, found.iter().map(|word| report::harmless(word).into()).collect())
    }

    fn complete_command(&mut self, line: &str) -> Candidates {
        let before = line.trim_end_matches(|it: char| !it.is_whitespace());
        let (start, word) = (before.len(), &line[before.len()..]);
        let (path, rest) = command::path_of(before);
        let mut found = Vec::new();
        if rest.is_empty() {
            let own = self.user_commands.keys().filter(|_| path.is_empty()).map(String::as_str);
            let names = command::words_after(&path).map(|(name, _)| name as &str).chain(own);
            found = starting(word, names.map(|name| format!("{name} ")));
        }
        match command::find(before) {
            Ok((command, arguments)) if found.is_empty() => {
                let from = before.trim_end().len() - arguments.len();
                let from = if arguments.is_empty() { start } else { from };
                let (start, found) = self.complete_arguments(command, &line[from..]);
                (from + start, found)
            }
            _ => (start, found),
        }
    }

    fn complete_arguments(&mut self, command: &Command, text: &str) -> Candidates {
        let before = text.trim_end_matches(|it: char| !it.is_whitespace());
        let (start, word) = (before.len(), &text[before.len()..]);
        let usage = command.usage;
        match command.name().as_str() {
            "set" if first_word(before).0.starts_with("var") => self.complete_expression(text),
            "set" | "show" => match commands::setting_words(before) {
                Ok(usage) => self.complete_by_usage(usage, text),
                Err(next) => (start, starting(word, next.iter().map(|it| format!("{it} ")))),
            },
            "shell" => self.complete_by_usage("FILE", text),
            "catch" | "tcatch" => {
                let events: Vec<&str> = match before.split_whitespace().collect::<Vec<_>>()[..] {
                    [] => Catch::ALL.iter().map(|event| event.1).chain(["omp "]).collect(),
                    ["omp"] => commands::OMP_SUBJECTS.iter().map(|subject| subject.1).collect(),
                    ["omp", _] => vec!["begin", "end"],
                    _ => Vec::new(),
                };
                (start, starting(word, events))
            }
            _ if usage.contains(" COMMAND") || usage.contains("[COMMAND") => {
                let is_command = |word: &&str| {
                    word.starts_with(char::is_alphabetic) && !keywords(usage).any(|it| it == *word)
                };
                let nested = before.split_whitespace().find(is_command);
                let from = nested.map_or(start, |it| it.as_ptr().addr() - text.as_ptr().addr());
                let (start, mut found) = self.complete_command(&text[from..]);
                if nested.is_none() {
                    found.extend(starting(word, keywords(usage)));
                }
                (from + start, found)
            }
            _ => self.complete_by_usage(usage, text),
        }
    }

    fn complete_by_usage(&mut self, usage: &str, text: &str) -> Candidates {
        let takes = |kinds: &[&str]| kinds.iter().any(|kind| usage.contains(kind));
        let start = text.trim_end_matches(|it: char| !it.is_whitespace()).len();
        let word = &text[start..];
        let has_condition = text.split_whitespace().any(|word| word == "if");
        if takes(&["LOCATION", "FUNCTION"]) && !has_condition && !word.starts_with(['*', '-']) {
            self.complete_location(text)
        } else if takes(&["EXPRESSION", "CONDITION", "ADDRESS", "VAR", "address NAME"]) {
            self.complete_expression(text)
        } else if takes(&["FILE", "DIR", "ARGUMENTS"]) && !word.starts_with('-') {
            let found = FilenameCompleter::new().complete_path(text, text.len());
            let (start, files) = found.unwrap_or_default();
            (start, files.into_iter().map(|file| file.replacement).collect())
        } else {
            (start, starting(word, keywords(usage)))
        }
    }

    fn global_names(&self, prefix: &str) -> Vec<String> {
        let modules = self.engine.selected_inferior().all_modules();
        let own = |module: &std::sync::Arc<Module>| module.complete(prefix);
        // With nothing typed, the libraries' thousands of names would bury the program's.
        modules.iter().take(if prefix.is_empty() { 1 } else { usize::MAX }).flat_map(own).collect()
    }

    fn complete_location(&mut self, text: &str) -> Candidates {
        let is_part = |it: char| is_name_part(it) || matches!(it, '.' | '-' | '+');
        let word = &text[text.trim_end_matches(is_part).len()..];
        let after_file = word.split_once(':').filter(|(_, name)| !name.starts_with(':'));
        let prefix = after_file.map_or(word, |(_, name)| name);
        let mut found = self.global_names(prefix);
        if after_file.is_none() {
            let modules = self.engine.selected_inferior().all_modules();
            // Those with separate debug information are the system's.
            let own = modules.iter().enumerate();
            let own = own.filter(|(index, module)| *index == 0 || module.debug_file().is_none());
            let files = own.flat_map(|(_, module)| module.source_files());
            let names =
                files.filter_map(|file| Some(format!("{}:", file.path.file_name()?.to_str()?)));
            found.extend(starting(prefix, names));
        }
        (text.len() - prefix.len(), found)
    }

    fn complete_expression(&mut self, text: &str) -> Candidates {
        let before = text.trim_end_matches(is_name_part);
        let (start, prefix) = (before.len(), &text[before.len()..]);
        let operand = [".", "->", "%"].iter().find_map(|selector| before.strip_suffix(selector));
        let members = operand.and_then(|operand| {
            let expression = self.expression(&operand[operand_start(operand)..]).ok()?;
            Some(expression.static_type(&self.engine.context()).ok()?.member_names())
        });
        let names = match members.filter(|members| !members.is_empty()) {
            Some(members) => members,
            None if prefix.starts_with('$') => {
                let own = self.engine.convenience_variables().into_iter().map(|(name, _)| name);
                let computed = engine::COMPUTED_VARIABLES.iter().map(|name| name.to_string());
                own.chain(computed).map(|name| format!("${name}")).collect()
            }
            None => {
                let frame = self.engine.selected_frame();
                let scopes = frame.map(|it| it.frame.scopes()).unwrap_or_default();
                let locals = scopes.iter().flat_map(Scope::members);
                let mut names: Vec<_> = locals.filter_map(|it| it.name().map(Into::into)).collect();
                if !prefix.is_empty() || names.is_empty() {
                    names.extend(self.global_names(prefix));
                }
                names
            }
        };
        (start, starting(prefix, names))
    }
}
