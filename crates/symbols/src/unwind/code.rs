//! What the debug information says of one address. Frames that are at the same place share it.

use std::cell::RefCell;
use std::collections::HashMap;
use std::sync::{Arc, OnceLock};

use super::rules::Rules;
use crate::{FileAddress, Function, LineEntry, Module, Scope, Symbol};

/// The cache starts afresh after this many addresses.
const MOST_CACHED: usize = 4096;

/// Each part is looked up when it is first wanted.
#[derive(Debug)]
pub(super) struct Code {
    pub module: Arc<Module>,
    pub address: FileAddress,
    rules: OnceLock<Option<Arc<Rules>>>,
    functions: OnceLock<Vec<Function>>,
    names: OnceLock<Vec<String>>,
    symbol: OnceLock<Option<Symbol>>,
    line: OnceLock<Option<LineEntry>>,
    scopes: OnceLock<Vec<Scope>>,
}

impl Code {
    pub fn new(module: &Arc<Module>, address: FileAddress) -> Arc<Self> {
        let (rules, functions, names, symbol, line, scopes) = Default::default();
        Arc::new(Self {
            module: module.clone(),
            address,
            rules,
            functions,
            names,
            symbol,
            line,
            scopes,
        })
    }

    pub fn rules(&self) -> Option<&Arc<Rules>> {
        self.rules.get_or_init(|| self.module.rules_at(self.address).map(Arc::new)).as_ref()
    }

    /// Innermost first.
    pub fn functions(&self) -> &[Function] {
        self.functions.get_or_init(|| self.module.functions_at(self.address))
    }

    /// Of those functions.
    pub fn names(&self) -> &[String] {
        self.names.get_or_init(|| self.functions().iter().map(Function::name).collect())
    }

    pub fn symbol(&self) -> Option<&Symbol> {
        self.symbol.get_or_init(|| self.module.symbol_at(self.address)).as_ref()
    }

    pub fn line(&self) -> Option<&LineEntry> {
        self.line.get_or_init(|| self.module.line_at(self.address)).as_ref()
    }

    pub fn scopes(&self) -> &[Scope] {
        self.scopes.get_or_init(|| self.module.scopes_at(self.address))
    }
}

/// Shares look-ups between the frames of many threads, and of many hits of one breakpoint. It keeps
/// modules alive, which is why they cannot hold it themselves.
#[derive(Default)]
pub struct CodeCache(RefCell<HashMap<(*const Module, FileAddress), Arc<Code>>>);

impl CodeCache {
    pub(super) fn get(&self, module: &Arc<Module>, address: FileAddress) -> Arc<Code> {
        let mut known = self.0.borrow_mut();
        if known.len() >= MOST_CACHED {
            known.clear();
        }
        let entry = known.entry((Arc::as_ptr(module), address));
        entry.or_insert_with(|| Code::new(module, address)).clone()
    }
}
