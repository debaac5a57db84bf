//! Places in a program as users name them, and the code that they mean.

use std::fmt;
use std::sync::Arc;

use eval::{Expression, Language};
use symbols::{CodeLocation, FileAddress, LineMatch, LoadedModule, Module, SymbolKind, ThreadView};

use crate::{Engine, Error, Inferior, Result};

/// A place in a program. It displays as a user would type it.
#[derive(Clone, Debug)]
pub enum Place {
    /// A line of a file, or the next one that has code.
    Line(String, u32),
    /// A function, past its prologue, of any file or of only this one.
    Function(String, Option<String>),
    /// The first instruction of an ELF symbol.
    Symbol(&'static str),
    /// An address; see [`Engine::address_place`].
    Address {
        /// The expression that gave it.
        expression: String,
        /// The module that it lay in, and moves with.
        module: Option<Arc<Module>>,
        /// Where it is in that module, or without one in memory.
        address: FileAddress,
    },
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Line(file, line) => write!(f, "{file}:{line}"),
            Self::Function(name, Some(file)) => write!(f, "{file}:{name}"),
            Self::Function(name, None) => f.write_str(name),
            Self::Symbol(name) => f.write_str(name),
            Self::Address { expression, .. } => write!(f, "*{expression}"),
        }
    }
}

/// A module that is searched, and where it lies if it is loaded.
pub(super) type Searched = (Arc<Module>, Option<u64>);

/// What a place means in one module.
#[derive(Clone, Debug)]
enum Match {
    Nothing,
    /// The module has the file, but no code at or after the line.
    FileOnly,
    /// The line that was chosen, or 0 for a place that is not a line.
    Code(u32, Vec<CodeLocation>),
}

/// What one place has been found to mean in each module, so that none is searched twice.
#[derive(Clone, Debug, Default)]
pub(super) struct Matches(Vec<(std::sync::Weak<Module>, Match)>);

impl Matches {
    fn get(&self, module: &Arc<Module>) -> Option<&Match> {
        Some(&self.0.iter().find(|(known, _)| known.as_ptr() == Arc::as_ptr(module))?.1)
    }

    /// Searches the modules that are new, side by side if that means reading their debug information.
    fn update(&mut self, place: &Place, modules: &[Searched]) {
        self.0.retain(|(known, _)| known.strong_count() > 0);
        let new: Vec<_> =
            modules.iter().map(|it| &it.0).filter(|it| self.get(it).is_none()).collect();
        let search = |module: &&Arc<Module>| (Arc::downgrade(module), place.search(module));
        let is_slow = matches!(place, Place::Line(..) | Place::Function(..));
        if is_slow && new.iter().filter(|module| module.has_debug_info()).count() > 1 {
            self.0.extend(symbols::map_in_parallel(&new, search));
        } else {
            self.0.extend(new.iter().map(search));
        }
    }

    /// Replaces an ifunc's resolver by the function that it chose, which may be in another module.
    pub fn redirect(
        &mut self,
        from: &Arc<Module>,
        resolver: FileAddress,
        to: &Arc<Module>,
        chosen: CodeLocation,
    ) {
        for (module, found) in &mut self.0 {
            let mut locations = match std::mem::replace(found, Match::Nothing) {
                Match::Code(_, locations) => locations,
                _ => Vec::new(),
            };
            if module.as_ptr() == Arc::as_ptr(from) {
                locations.retain(|code| code.address != resolver);
            }
            if module.as_ptr() == Arc::as_ptr(to)
                && locations.iter().all(|it| it.address != chosen.address)
            {
                locations.push(chosen.clone());
            }
            if !locations.is_empty() {
                *found = Match::Code(0, locations);
            }
        }
    }
}

pub(super) fn code_at(module: Option<&Arc<Module>>, address: FileAddress) -> CodeLocation {
    CodeLocation {
        address,
        function: module.and_then(|module| module.function_at(address)),
        source: module.and_then(|module| module.line_at(address)).map(|entry| entry.source),
        is_indirect: false,
    }
}

impl Place {
    fn search(&self, module: &Arc<Module>) -> Match {
        let locations = match self {
            Self::Line(file, line) => {
                return match module.line_breakpoints(file, *line) {
                    LineMatch::NoFile => Match::Nothing,
                    LineMatch::NoLine => Match::FileOnly,
                    LineMatch::Found { line, locations } => Match::Code(line, locations),
                };
            }
            Self::Function(name, file) => module.function_breakpoints(name, file.as_deref()),
            Self::Symbol(name) => {
                let symbols = module.symbols_named(name).into_iter();
                let code = symbols.filter(|symbol| symbol.kind == SymbolKind::Function);
                code.take(1).map(|symbol| code_at(Some(module), symbol.address)).collect()
            }
            Self::Address { module: Some(home), address, .. } if Arc::ptr_eq(home, module) => {
                vec![code_at(Some(module), *address)]
            }
            Self::Address { .. } => Vec::new(),
        };
        if locations.is_empty() { Match::Nothing } else { Match::Code(0, locations) }
    }

    /// Its code in an inferior, or the reason that it has none.
    pub(super) fn find(
        &self,
        inferior: &Inferior,
        matches: &mut Matches,
    ) -> Result<Vec<(Option<Searched>, CodeLocation)>> {
        if let Self::Address { module: None, address, .. } = *self {
            return Ok(vec![(None, code_at(None, address))]);
        }
        let mut has_file = false;
        let mut found = Vec::new();
        let modules = inferior.searched_modules();
        matches.update(self, &modules);
        for searched in modules {
            match matches.get(&searched.0).cloned() {
                None | Some(Match::Nothing) => {}
                Some(Match::FileOnly) => has_file = true,
                Some(Match::Code(line, locations)) => {
                    found.extend(locations.into_iter().map(|code| (line, searched.clone(), code)));
                }
            }
        }
        // The nearest line wins. But where one compilation of a function has no code for it, as the
        // GPU's may not, the next line there stands in for it.
        let Some(nearest) = found.iter().map(|(line, ..)| *line).min() else {
            return Err(Error::NoSuchPlace(self.absence(has_file, inferior)));
        };
        let function = |code: &CodeLocation| code.function.as_ref().map(|it| it.name());
        let winners = found.iter().filter(|(line, ..)| *line == nearest);
        let functions: Vec<String> = winners.filter_map(|(_, _, code)| function(code)).collect();
        found.retain(|(line, _, code)| {
            *line == nearest || function(code).is_some_and(|name| functions.contains(&name))
        });
        Ok(found.into_iter().map(|(_, searched, code)| (Some(searched), code)).collect())
    }

    fn absence(&self, has_file: bool, inferior: &Inferior) -> String {
        let lacks_symbols = inferior.executable.as_ref().is_none_or(|it| !it.has_debug_info());
        match self {
            _ if inferior.executable.is_none() => {
                "No symbol table is loaded.  Use the \"file\" command.".into()
            }
            Self::Line(file, line) if has_file => format!("No line {line} in file \"{file}\"."),
            Self::Line(file, _) if lacks_symbols => format!(
                "No source file named {file}. The program has no debug information; compile it \
                 with -g."
            ),
            Self::Line(file, _) => format!("No source file named {file}."),
            Self::Function(name, Some(file)) => {
                format!("Function \"{name}\" not defined in \"{file}\".")
            }
            _ => format!("Function \"{self}\" not defined."),
        }
    }
}

impl Inferior {
    /// What is loaded on the host and on the GPU, and the GPU images that may still be.
    fn searched_modules(&self) -> Vec<Searched> {
        let on_gpu = self.gpu().map_or(&[][..], |gpu| &gpu.modules);
        let loaded = self.modules.iter().chain(on_gpu);
        let mut searched: Vec<Searched> =
            loaded.map(|it| (it.module.clone(), Some(it.bias))).collect();
        let carriers = self.modules.iter().map(|loaded| &loaded.module).chain(&self.expected);
        for image in carriers.flat_map(|module| module.gpu_images()) {
            if !searched.iter().any(|(module, _)| Arc::ptr_eq(module, &image.module)) {
                searched.push((image.module.clone(), None));
            }
        }
        searched
    }

    /// Every file and GPU image that names are looked for in, the executable first.
    pub fn all_modules(&self) -> Vec<Arc<Module>> {
        self.searched_modules().into_iter().map(|(module, _)| module).collect()
    }
}

impl Engine {
    /// The place at the address that `expression` gives in the selected frame.
    pub fn address_place(&mut self, expression: &str) -> Result<Place> {
        let context = self.context();
        let value =
            Expression::parse(expression, Language::of(&context), &context)?.evaluate(&context)?;
        let (_, address) = value.as_address(&context)?;
        let home = LoadedModule::holding(context.modules(), address);
        Ok(Place::Address {
            expression: expression.into(),
            module: home.map(|loaded| loaded.module.clone()),
            address: home.map_or(FileAddress(address), |loaded| loaded.to_file(address)),
        })
    }

    /// Where the selected inferior's main program starts, whatever its language calls that.
    pub fn main_place(&self) -> Place {
        let main = self.selected_inferior().executable().and_then(|module| module.main_function());
        Place::Function(main.map_or("main".into(), |function| function.name()), None)
    }

    /// The code that a place means in the selected inferior.
    pub fn locate(&self, place: &Place) -> Result<Vec<super::Location>> {
        self.locate_in(self.selection.inferior, place, &mut Matches::default())
    }
}
