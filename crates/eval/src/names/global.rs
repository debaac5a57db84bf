//! Names outside functions: in the file, its namespaces and modules, and the whole program.

use std::sync::Arc;

use symbols::{Die, Module, NameKind, ScopeKind, SymbolKind, dw};

use super::{Binding, Names, Tag, enumerator, is_named, tag_of};
use crate::evaluate::is_intrinsic;
use crate::types::{canonical, is_constructor, split_qualified};
use crate::{Language, Type};

/// Objects hide types of the same name.
const KINDS: [NameKind; 5] = [
    NameKind::Variable,
    NameKind::Function,
    NameKind::Enumerator,
    NameKind::Type,
    NameKind::Namespace,
];

/// The namespaces, classes or module around `die`, without those that need not be written.
fn scope_of(die: &Die) -> String {
    let name = die.qualified_name().unwrap_or_default();
    written(name.strip_suffix(die.name().unwrap_or_default()).unwrap_or_default())
}

fn written(scope: &str) -> String {
    let scope =
        format!("{scope}::").replace("(anonymous namespace)::", "").replace("::__cxx11::", "::");
    canonical(scope.trim_end_matches("::"))
}

impl Names<'_> {
    fn own_module(&self) -> Option<&Arc<Module>> {
        let of_frame = || self.env.frame()?.module().map(|loaded| &loaded.module);
        self.place.map(|(module, _)| module).or_else(of_frame)
    }

    /// In the order of search. A C library's `abs` or `size` does not hide Fortran's.
    fn modules(&self, name: &str) -> Vec<&Arc<Module>> {
        let own = self.own_module();
        let others = self.env.view().modules().iter().map(|loaded| &loaded.module);
        let others = others.filter(|module| own.is_none_or(|own| !Arc::ptr_eq(own, module)));
        let is_reserved = self.is_fortran() && is_intrinsic(Language::Fortran, name);
        own.into_iter().chain(others).take(if is_reserved { 1 } else { usize::MAX }).collect()
    }

    fn unit(&self) -> Option<Die> {
        self.scopes().first().map(|scope| scope.die.unit())
    }

    /// The first answer of `choose`, which is given a way to list what is called `name`: in this
    /// file, and then in each module.
    fn search<T>(
        &self,
        name: &str,
        choose: impl Fn(&dyn Fn(NameKind) -> Vec<Die>) -> Option<T>,
    ) -> Option<T> {
        let here = self.unit().and_then(|unit| choose(&|kind| unit.lookup_in_unit(name, kind)));
        here.or_else(|| {
            self.modules(name)
                .into_iter()
                .find_map(|module| choose(&|kind| module.lookup(name, kind)))
        })
    }

    /// The scopes whose names need no qualifier here, the nearest first.
    pub(super) fn open_scopes(&self) -> Vec<String> {
        let mut open = Vec::new();
        if self.env.language != Language::C {
            for scope in self.scopes() {
                open.extend(directives(scope.members()));
                if !matches!(scope.kind, ScopeKind::Block) {
                    let around = scope_of(&scope.die);
                    let outwards =
                        std::iter::successors(Some(&*around), |scope| split_qualified(scope).0);
                    open.extend(outwards.filter(|scope| !scope.is_empty()).map(String::from));
                }
            }
        }
        open.push(String::new());
        if self.env.language == Language::Cpp {
            open.extend(directives(self.unit().iter().flat_map(Die::children).collect()));
        }
        open
    }

    /// What `name` means with no qualifier, short of the function's own names.
    pub(super) fn visible(&self, name: &str) -> Option<Binding> {
        let aliased = || {
            let entries = self.unit().filter(|_| self.env.language == Language::Cpp)?.children();
            entries
                .iter()
                .filter(|die| die.tag() == dw::DW_TAG_imported_declaration)
                .find_map(|die| self.imported(die, name))
        };
        self.in_scopes(&self.open_scopes(), name)
            .or_else(aliased)
            .or_else(|| self.in_only_module(name))
    }

    /// Fortran's debug information does not always say which modules a region uses.
    fn in_only_module(&self, name: &str) -> Option<Binding> {
        let scopes = self.search(name, |list| {
            let all =
                [NameKind::Variable, NameKind::Function, NameKind::Type].into_iter().flat_map(list);
            let mut scopes: Vec<_> = all
                .filter(|die| matches!(die.language(), symbols::Language::Fortran))
                .map(|die| scope_of(&die))
                .collect();
            scopes.dedup();
            (!scopes.is_empty()).then_some(scopes)
        })?;
        self.in_scopes(&scopes, name).filter(|_| scopes.len() == 1)
    }

    /// `name` in the first of `scopes` that has it.
    pub(super) fn in_scopes(&self, scopes: &[String], name: &str) -> Option<Binding> {
        let scopes: Vec<_> = scopes.iter().map(|scope| written(scope)).collect();
        let is_same = |a: &str, b: &str| a == b || self.is_fortran() && a.eq_ignore_ascii_case(b);
        let find = |list: &dyn Fn(NameKind) -> Vec<Die>, declarations: bool| {
            let found = KINDS.map(|kind| {
                list(kind)
                    .into_iter()
                    .filter(|die| !is_constructor(die))
                    .map(|die| (scope_of(&die), die))
                    .collect::<Vec<_>>()
            });
            scopes.iter().find_map(|scope| {
                found.iter().find_map(|dies| {
                    let dies = dies.iter().filter(|(own, _)| is_same(own, scope));
                    self.bind(dies.map(|(_, die)| die.clone()).collect(), name, declarations)
                })
            })
        };
        // Compilers write `long int` in template arguments where users write `long`.
        let spellings = [name.to_owned(), with_gcc_integers(&canonical(name)), canonical(name)];
        let spellings = &spellings[..if name.contains('<') { 3 } else { 1 }];
        spellings
            .iter()
            .find_map(|name| self.search(name, |list| find(list, false)))
            .or_else(|| self.search(name, |list| find(list, true)))
    }

    /// The meaning of entries of one kind and one full name.
    fn bind(&self, mut dies: Vec<Die>, name: &str, declarations: bool) -> Option<Binding> {
        let is_defined = |die: &Die| {
            !die.is_declaration() || die.has(dw::DW_AT_const_value) || tag_of(die).is_some()
        };
        if !declarations && !dies.iter().any(is_defined) {
            return None;
        }
        dies.sort_by_key(|die| (die.is_declaration(), !die.is_external()));
        let die = dies.first()?.clone();
        match die.tag() {
            dw::DW_TAG_subprogram => {
                let mut seen = std::collections::HashSet::new();
                dies.sort_by_key(|die| die.function().is_none());
                dies.retain(|die| {
                    seen.insert(
                        die.linkage_name()
                            .map_or_else(|| format!("{:?}", Type::described_by(die)), String::from),
                    )
                });
                dies.truncate(if matches!(die.language(), symbols::Language::Cpp) {
                    usize::MAX
                } else {
                    1
                });
                Some(Binding::Functions(dies))
            }
            dw::DW_TAG_variable | dw::DW_TAG_constant | dw::DW_TAG_member => {
                Some(Binding::Variable { ty: Type::of(&die), die, scope: None })
            }
            dw::DW_TAG_enumerator => enumerator(&Type::described_by(&die.parent()?), name),
            dw::DW_TAG_namespace | dw::DW_TAG_module => {
                die.qualified_name().map(Binding::Namespace)
            }
            _ => dies.iter().find_map(|die| self.type_binding(die)),
        }
    }

    /// `using a::b`, `namespace b = a` or `use a, only: b => c`, if it declares `name`.
    pub(super) fn imported(&self, import: &Die, name: &str) -> Option<Binding> {
        let target = import.reference(dw::DW_AT_import)?;
        let declares = is_named(if import.name().is_some() { import } else { &target }, name);
        declares.then(|| self.in_scopes(&[scope_of(&target)], target.name()?)).flatten()
    }

    pub(super) fn tagged(&self, tag: Tag, name: &str) -> Option<Die> {
        let (qualifier, last) = split_qualified(name);
        let scopes = qualifier.map_or_else(|| self.open_scopes(), |scope| vec![written(scope)]);
        let find = |is_declaration| {
            self.search(last, |list| {
                let fits =
                    |die: &Die| tag_of(die) == Some(tag) && die.is_declaration() == is_declaration;
                list(NameKind::Type)
                    .into_iter()
                    .find(|die| fits(die) && scopes.contains(&scope_of(die)))
            })
        };
        find(false).or_else(|| find(true))
    }

    /// `'file.c'::name`.
    pub(super) fn in_file(&self, file: &str, name: &str) -> Option<Binding> {
        let is_in_file = |die: &Die| {
            die.unit().name().is_some_and(|unit| std::path::Path::new(unit).ends_with(file))
        };
        self.search(name, |list| {
            KINDS.into_iter().find_map(|kind| {
                self.bind(list(kind).into_iter().filter(is_in_file).collect(), name, false)
            })
        })
    }

    pub(super) fn has_file(&self, file: &str) -> bool {
        file.contains('.')
            && self.modules(file).iter().any(|module| !module.source_files_named(file).is_empty())
    }

    /// An ELF symbol that the debug information does not have under its name.
    pub(crate) fn symbol(&self, name: &str) -> Option<Binding> {
        self.modules(name).into_iter().find_map(|module| {
            let symbol = module.symbols_named(name).into_iter().next()?;
            // A library's public name is often an alias of a function that is described under another.
            let described = (symbol.kind == SymbolKind::Function)
                .then(|| module.function_at(symbol.address))
                .flatten();
            let has_prototype = |it: &symbols::Function| {
                it.entry() == symbol.address && it.die().language() != symbols::Language::Assembly
            };
            if let Some(function) = described.filter(has_prototype) {
                return Some(Binding::Functions(vec![function.die().clone()]));
            }
            let ty = match symbol.kind {
                SymbolKind::Data => Type::unknown("<data variable, no debug info>"),
                SymbolKind::ThreadLocal => Type::unknown("<thread local variable, no debug info>"),
                _ => Type::unknown_function(),
            };
            Some(Binding::Symbol { module: module.clone(), symbol, ty })
        })
    }
}

/// The scopes that `using namespace` and `use` open.
fn directives(entries: Vec<Die>) -> impl Iterator<Item = String> {
    let directives = entries.into_iter().filter(|die| die.tag() == dw::DW_TAG_imported_module);
    directives.filter_map(|die| die.reference(dw::DW_AT_import)?.qualified_name())
}

fn with_gcc_integers(name: &str) -> String {
    let spell = |piece: &str| {
        let word = piece.trim_matches(['<', '>', ',', '*', '&', ' ']);
        match word.strip_prefix("unsigned ") {
            Some(size @ ("short" | "long" | "long long")) => {
                piece.replace(word, &format!("{size} unsigned int"))
            }
            None if matches!(word, "short" | "long" | "long long") => {
                piece.replace(word, &format!("{word} int"))
            }
            _ => piece.into(),
        }
    };
    name.split_inclusive(['<', '>', ',']).map(spell).collect()
}
