//! Where a breakpoint on a function or a line goes.

use std::collections::HashSet;
use std::sync::Arc;

use crate::naming::{FunctionName, demangle_name, demangle_signature, without_template_arguments};
use crate::producers::gfortran;
use crate::{
    FileAddress, Function, Language, LineEntry, Module, ScopeKind, SourceLine, Symbol, SymbolKind,
};

/// A place to put a breakpoint.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CodeLocation {
    /// The instruction.
    pub address: FileAddress,
    /// The function, maybe inlined, that the location was asked for.
    pub function: Option<Function>,
    /// The line to report.
    pub source: Option<SourceLine>,
    /// Whether this is an ifunc's resolver and not the function itself.
    pub is_indirect: bool,
}

/// What a module has for `FILE:LINE`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum LineMatch {
    /// It was not built from such a file.
    NoFile,
    /// The file has no code at or after the line.
    NoLine,
    /// It has code.
    Found {
        /// The first line with code, from the one asked for on.
        line: u32,
        /// One for each block that has code for that line.
        locations: Vec<CodeLocation>,
    },
}

impl Module {
    /// All of `break NAME`, or of `break FILE:NAME`: past prologues, by address, without PLT stubs.
    pub fn function_breakpoints(
        self: &Arc<Self>,
        name: &str,
        file: Option<&str>,
    ) -> Vec<CodeLocation> {
        let mut functions = self.functions_named(name);
        let mut locations = Vec::new();
        for symbol in self.code_symbols(name) {
            let is_indirect = symbol.kind == SymbolKind::IndirectFunction;
            let function = self.function_at(symbol.address).filter(|_| !is_indirect);
            match function {
                Some(function) if function.entry() == symbol.address => functions.push(function),
                _ if file.is_some() => {}
                function => {
                    let address = match is_indirect || function.is_some() {
                        true => symbol.address,
                        false => self.after_prologue(symbol.address),
                    };
                    let source = self.line_at(address).map(|entry| entry.source);
                    locations.push(CodeLocation { address, function, source, is_indirect });
                }
            }
        }
        let is_in_file = |function: &Function| {
            file.is_none_or(|file| {
                function.die().declared_at().is_some_and(|at| at.file.matches(file))
            })
        };
        locations.extend(functions.into_iter().filter(is_in_file).map(|function| {
            let address = function.after_prologue();
            let source = self.line_after_prologue(&function, address);
            CodeLocation { address, function: Some(function), source, is_indirect: false }
        }));
        by_address(locations)
    }

    fn code_symbols(&self, name: &str) -> Vec<Symbol> {
        let wanted = FunctionName::parse(name);
        let word = without_template_arguments(wanted.last).trim_start_matches('~');
        let word = if word.starts_with("operator") { None } else { word.split('.').next() };
        let word = memchr::memmem::Finder::new(word.unwrap_or_default());
        // A dot marks a part that the compiler split off, which is meant only if it is named.
        let is_part = wanted.last.contains('.');
        let demangle = if is_part { demangle_name } else { demangle_signature };
        let mangled = self.symbol_table().filtered(|name| {
            name.starts_with(b"_Z") && word.find(name).is_some() && name.contains(&b'.') == is_part
        });
        let mut symbols = self.symbols_named(name);
        symbols.extend(
            mangled.filter(|s| demangle(&s.name).is_some_and(|name| wanted.matches(&name))),
        );
        symbols.retain(|symbol| match symbol.kind {
            SymbolKind::Function | SymbolKind::IndirectFunction | SymbolKind::Label => {
                self.is_code(symbol.address)
            }
            _ => false,
        });
        symbols
    }

    /// A prologue may end at the start of an inlined call, whose line is then the one to report.
    fn line_after_prologue(
        self: &Arc<Self>,
        function: &Function,
        address: FileAddress,
    ) -> Option<SourceLine> {
        let call = || self.functions_at(address).iter().rev().nth(1)?.call_site();
        let call = if address == function.entry() { None } else { call() };
        call.or_else(|| Some(self.line_at(address)?.source))
    }

    /// All of `break FILE:LINE`.
    pub fn line_breakpoints(self: &Arc<Self>, file: &str, line: u32) -> LineMatch {
        let mut entries = self.line_ranges(file, line);
        let Some(line) = entries.first().map(|entry| entry.source.line) else {
            let has_file = !self.source_files_named(file).is_empty();
            return if has_file { LineMatch::NoLine } else { LineMatch::NoFile };
        };
        for entry in &mut entries {
            let start = &mut entry.range.start;
            *start = gfortran::after_loop_setup(self, *start, line).unwrap_or(*start);
        }
        let starts: Vec<_> = entries.iter().map(|entry| entry.range.start).collect();
        entries.retain(|entry| !gfortran::is_loop_exit(self, entry.range.start, &starts));
        let mut seen = HashSet::new();
        let entries = entries.into_iter().filter(|entry| {
            let mut blocks = self.blocks_at(entry.range.start).into_iter();
            let block = blocks.find(|(entry, block)| {
                block.kind != ScopeKind::Block || !crate::scope::members(*entry).is_empty()
            });
            seen.insert(block.map(|(entry, _)| entry.id()))
        });
        let mut locations = by_address(entries.map(|entry| self.line_location(entry)).collect());
        let functions = locations.iter().filter_map(|location| location.function.clone());
        let outlined: Vec<_> = functions.filter(Function::is_gcc_region).collect();
        locations.retain(|location| {
            let hands_on =
                |outer| outlined.iter().any(|inner| gfortran::only_distributes(outer, inner, line));
            !location.function.as_ref().is_some_and(hands_on)
        });
        LineMatch::Found { line, locations }
    }

    fn line_location(self: &Arc<Self>, entry: LineEntry) -> CodeLocation {
        let functions = self.functions_at(entry.range.start);
        let (mut address, mut source) = (entry.range.start, Some(entry.source));
        if let Some(physical) = functions.last()
            && physical.die().language() != Language::Assembly
            && (physical.entry()..physical.after_prologue()).contains(&address)
        {
            address = physical.after_prologue();
            source = self.line_after_prologue(physical, address);
        }
        CodeLocation { address, function: functions.into_iter().next(), source, is_indirect: false }
    }
}

fn by_address(mut locations: Vec<CodeLocation>) -> Vec<CodeLocation> {
    locations.sort_by_key(|location| location.address);
    locations.dedup_by_key(|location| location.address);
    locations
}
