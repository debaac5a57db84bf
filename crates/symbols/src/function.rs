//! Functions that have code, and their inlined instances.

use std::ops::Range;
use std::sync::Arc;

use crate::dwarf::{Block, Entry};
use crate::naming::{demangle_name, demangle_signature, type_name};
use crate::{Die, FileAddress, Language, Module, Scope, ScopeKind, SourceLine, dw};

/// A subprogram that has code, or an inlined instance of one.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Function {
    die: Die,
    is_inlined: bool,
    /// Never empty.
    ranges: Arc<[Range<FileAddress>]>,
}

impl Function {
    pub(crate) fn new(module: &Arc<Module>, entry: Entry, block: &Block) -> Option<Self> {
        (block.kind != ScopeKind::Block).then(|| Self {
            die: Die::new(module, entry),
            is_inlined: block.kind == ScopeKind::Inlined,
            ranges: block.ranges.clone(),
        })
    }

    /// Its entry in the debug information.
    pub fn die(&self) -> &Die {
        &self.die
    }

    /// As backtraces show it: `ns::Class::method`, `module::procedure`, `main._omp_fn.0`.
    pub fn name(&self) -> String {
        let die = &self.die;
        let name = match die.language() {
            Language::Cpp => (die.linkage_name().or(die.name()).and_then(demangle_name))
                .or_else(|| die.qualified_name()),
            Language::Fortran => die.qualified_name(),
            _ => die.linkage_name().or(die.name()).map(String::from),
        };
        let symbol = || Some(die.module().symbol_at(self.entry())?.demangled());
        name.or_else(symbol).unwrap_or_else(|| "??".into())
    }

    /// As the list of breakpoints shows it: a C++ name has its parameters.
    pub fn signature(&self) -> String {
        let die = &self.die;
        if die.language() != Language::Cpp || die.name().is_some_and(|name| name.contains("._omp_"))
        {
            return self.name();
        }
        die.linkage_name().and_then(demangle_signature).unwrap_or_else(|| {
            let kind = ScopeKind::Function;
            let parameters = Scope { die: die.clone(), kind, is_enclosing: false }.parameters();
            let types: Vec<_> = (parameters.iter())
                .filter(|parameter| !parameter.flag(dw::DW_AT_artificial))
                .map(|parameter| type_name(parameter.entry().reference(dw::DW_AT_type)))
                .collect();
            format!("{}({})", self.name(), types.join(", "))
        })
    }

    /// Whether it is a copy inside another function.
    pub fn is_inlined(&self) -> bool {
        self.is_inlined
    }

    /// The start of its first range, which need not be its lowest address.
    pub fn entry(&self) -> FileAddress {
        self.ranges[0].start
    }

    /// Its code.
    pub fn ranges(&self) -> &[Range<FileAddress>] {
        &self.ranges
    }

    /// Whether `address` is in its code.
    pub fn contains(&self, address: FileAddress) -> bool {
        self.ranges.iter().any(|range| range.contains(&address))
    }

    /// Where an inlined instance was called.
    pub fn call_site(&self) -> Option<SourceLine> {
        self.die.entry().source_line(dw::DW_AT_call_file, dw::DW_AT_call_line)
    }

    /// Whether GCC made it of the body of an OpenMP construct.
    pub(crate) fn is_gcc_region(&self) -> bool {
        self.name().contains("._omp_fn.")
    }

    pub(crate) fn is_main_program(&self) -> bool {
        self.die.flag(dw::DW_AT_main_subprogram)
    }
}

impl Die {
    /// The function that it describes, if that has code.
    pub fn function(&self) -> Option<Function> {
        let entry = self.entry();
        Function::new(self.module(), entry, entry.block()?)
    }
}

impl Module {
    /// The physical function at `address`.
    pub fn function_at(self: &Arc<Self>, address: FileAddress) -> Option<Function> {
        self.functions_at(address).pop()
    }

    /// The inlined instances at `address`, innermost first, then the physical function.
    pub fn functions_at(self: &Arc<Self>, address: FileAddress) -> Vec<Function> {
        let blocks = self.blocks_at(address).into_iter();
        blocks.filter_map(|(entry, block)| Function::new(self, entry, block)).collect()
    }

    pub(crate) fn blocks_at(&self, address: FileAddress) -> Vec<(Entry<'_>, &Block)> {
        self.dwarf().unit_at(address).map(|unit| unit.blocks_at(address)).unwrap_or_default()
    }

    /// The root of the unit whose code holds `address`.
    pub fn unit_at(self: &Arc<Self>, address: FileAddress) -> Option<Die> {
        self.dwarf().unit_at(address).map(|unit| Die::new(self, unit.root()))
    }

    /// Fortran's main program, or else `main`.
    pub fn main_function(self: &Arc<Self>) -> Option<Function> {
        let Some(symbol) = self.symbols_named("main").into_iter().next() else {
            return self.functions_named("::main").into_iter().next();
        };
        let main = self.function_at(symbol.address)?;
        let blocks = main.die.entry().unit.blocks();
        let program = blocks
            .filter(|(entry, _)| entry.flag(dw::DW_AT_main_subprogram))
            .find_map(|(entry, block)| Function::new(self, entry, block));
        Some(program.unwrap_or(main))
    }
}
