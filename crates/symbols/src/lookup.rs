//! Finds entries by name.

use std::collections::HashSet;
use std::sync::Arc;

use crate::dwarf::{Among, Entry, Role, Unit};
use crate::naming::{FunctionName, qualified_name, same_name, without_template_arguments};
use crate::{Die, Function, Language, Module, SymbolKind, dw};

/// What a name is looked up as.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum NameKind {
    /// A variable, a constant or a static member.
    Variable,
    /// A function, with or without code.
    Function,
    /// A type or a typedef.
    Type,
    /// A value of an enumeration.
    Enumerator,
    /// A C++ namespace or a Fortran module.
    Namespace,
    /// A Fortran common block.
    CommonBlock,
}

fn entries_named<'a>(unit: Unit<'a>, name: &str, roles: &[Role]) -> Vec<Entry<'a>> {
    let any_instance = roles.contains(&Role::Named(NameKind::Function));
    let is_named = |entry: &Entry| {
        entry.name().is_some_and(|actual| {
            same_name(name, actual, any_instance)
                || actual.eq_ignore_ascii_case(name) && entry.language() == Language::Fortran
        })
    };
    let among =
        if roles.contains(&Role::InlinedInstance) { Among::ThoseWithCode } else { Among::All };
    let candidates = unit.candidates(name, among).filter(|(_, role)| roles.contains(role));
    candidates.map(|(entry, _)| entry).filter(is_named).collect()
}

impl Module {
    /// The entries outside functions whose unqualified name is `name`, definitions first.
    ///
    /// Fortran names match in any case, template arguments without regard to spaces, and a
    /// function template also without its arguments.
    pub fn lookup(self: &Arc<Self>, name: &str, kind: NameKind) -> Vec<Die> {
        self.definitions_first(self.entries_named(name, &[Role::Named(kind)]))
    }

    fn entries_named(&self, name: &str, roles: &[Role]) -> Vec<Entry<'_>> {
        // Most questions are not about a system library, and its strings are enough to tell.
        let word = if name.starts_with("operator") { "operator" } else { name };
        if self.debug_file().is_some() && !self.dwarf().may_name(without_template_arguments(word)) {
            return Vec::new();
        }
        self.dwarf().ask_all(|unit| entries_named(unit, name, roles))
    }

    fn definitions_first(self: &Arc<Self>, mut entries: Vec<Entry>) -> Vec<Die> {
        entries.sort_by_cached_key(|entry| {
            let places = [dw::DW_AT_location, dw::DW_AT_low_pc, dw::DW_AT_ranges];
            let has_place = places.iter().any(|&name| entry.own(name).is_some());
            (entry.flag(dw::DW_AT_declaration), !has_place)
        });
        entries.into_iter().map(|entry| Die::new(self, entry)).collect()
    }

    /// The functions and inlined instances that a user means by `name`, by address.
    pub fn functions_named(self: &Arc<Self>, name: &str) -> Vec<Function> {
        let wanted = FunctionName::parse(name);
        // `main` always has a symbol, and the word is in the strings of most libraries.
        if name == "main" && self.debug_file().is_some() && self.symbols_named(name).is_empty() {
            return Vec::new();
        }
        let lowercase = name.to_ascii_lowercase();
        let is_wanted = |function: &Function| match function.die().language() {
            Language::Fortran => {
                FunctionName::parse(&lowercase).matches(&function.name().to_ascii_lowercase())
            }
            _ => {
                function
                    .die()
                    .qualified_name()
                    .is_some_and(|name| wanted.parameters.is_none() && wanted.matches(&name))
                    || wanted.matches(&function.signature())
            }
        };
        let roles = [Role::Named(NameKind::Function), Role::InlinedInstance];
        let mut functions: Vec<_> = (self.entries_named(wanted.last, &roles).into_iter())
            .filter_map(|entry| Function::new(self, entry, entry.block()?))
            .filter(is_wanted)
            .collect();
        // Several units may describe the one copy of a function that the linker kept.
        functions.sort_by_key(|function| (function.entry(), function.is_inlined()));
        functions.dedup_by_key(|function| function.entry());
        functions
    }

    /// The qualified names of functions and variables that start with `prefix`, sorted.
    pub fn complete(self: &Arc<Self>, prefix: &str) -> Vec<String> {
        let mut names = self.dwarf().ask_all(|unit| {
            let entries = unit.named_entries().filter(|(entry, role)| {
                matches!(role, Role::Named(NameKind::Function | NameKind::Variable))
                    && !entry.flag(dw::DW_AT_declaration)
            });
            let names = entries.filter_map(|(entry, _)| qualified_name(entry));
            names.filter(|name| name.starts_with(prefix)).collect()
        });
        let symbols = self.symbol_table().filtered(|name| name.starts_with(prefix.as_bytes()));
        names.extend(symbols.filter(|s| s.kind != SymbolKind::PltStub).map(|symbol| symbol.name));
        names.sort_unstable();
        names.dedup();
        names
    }
}

impl Die {
    /// [`Module::lookup`] over this entry's unit, its origin's, and those that they import.
    pub fn lookup_in_unit(&self, name: &str, kind: NameKind) -> Vec<Die> {
        let mut seen = HashSet::new();
        let units = self.entry().with_origins().flat_map(|entry| entry.unit.with_imports());
        let units = units.filter(|unit| seen.insert(unit.root().id()));
        let entries = units.flat_map(|unit| entries_named(unit, name, &[Role::Named(kind)]));
        self.module().definitions_first(entries.collect())
    }
}
