//! The scopes around an address, and what they declare.

use std::collections::HashSet;
use std::sync::Arc;

use crate::dwarf::Entry;
use crate::{Die, FileAddress, Module, dw};

/// What opens a scope.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ScopeKind {
    /// Braces.
    Block,
    /// An inlined call.
    Inlined,
    /// A function.
    Function,
}

impl ScopeKind {
    pub(crate) fn of(tag: dw::DwTag) -> Option<Self> {
        match tag {
            dw::DW_TAG_subprogram => Some(Self::Function),
            dw::DW_TAG_inlined_subroutine => Some(Self::Inlined),
            dw::DW_TAG_lexical_block | dw::DW_TAG_try_block | dw::DW_TAG_catch_block => {
                Some(Self::Block)
            }
            _ => None,
        }
    }
}

/// A function or a block.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Scope {
    /// Its entry.
    pub die: Die,
    /// What opens it.
    pub kind: ScopeKind,
    /// Whether it surrounds a nested function in the source, and so belongs to another frame.
    pub is_enclosing: bool,
}

impl Scope {
    /// Its variables, types, imports, common blocks and labels, with those that were optimised away.
    pub fn members(&self) -> Vec<Die> {
        self.dies(members(self.die.entry()))
    }

    /// In the order declared.
    pub fn parameters(&self) -> Vec<Die> {
        let entry = self.die.entry();
        let mut parameters = members(entry);
        parameters.retain(|member| member.tag() == dw::DW_TAG_formal_parameter);
        if let Some(origin) = abstract_origin(entry) {
            let declared: Vec<_> = own_members(origin).into_iter().map(Entry::id).collect();
            parameters.sort_by_cached_key(|parameter| {
                let mut origins = parameter.with_origins();
                origins.find_map(|origin| declared.iter().position(|id| *id == origin.id()))
            });
        }
        self.dies(parameters)
    }

    /// Its variables and constants, without `extern` declarations.
    pub fn variables(&self) -> Vec<Die> {
        let mut variables = members(self.die.entry());
        variables.retain(|member| {
            let is_extern =
                member.flag(dw::DW_AT_external) && member.own(dw::DW_AT_location).is_none();
            matches!(member.tag(), dw::DW_TAG_variable | dw::DW_TAG_constant)
                && !member.flag(dw::DW_AT_declaration)
                && !is_extern
        });
        self.dies(variables)
    }

    fn dies(&self, entries: Vec<Entry>) -> Vec<Die> {
        entries.into_iter().map(|entry| self.die.related(entry)).collect()
    }
}

fn abstract_origin(entry: Entry) -> Option<Entry> {
    entry.follow(entry.own(dw::DW_AT_abstract_origin)?)
}

fn own_members(scope: Entry) -> Vec<Entry> {
    let unpacked = scope.children().into_iter().flat_map(|child| match child.tag() {
        dw::DW_TAG_GNU_formal_parameter_pack => child.children(),
        dw::DW_TAG_call_site | dw::DW_TAG_GNU_call_site => Vec::new(),
        tag if ScopeKind::of(tag).is_some() => Vec::new(),
        _ => vec![child],
    });
    unpacked.collect()
}

pub(crate) fn members(scope: Entry) -> Vec<Entry> {
    let mut members = own_members(scope);
    let origins = std::iter::successors(abstract_origin(scope), |origin| abstract_origin(*origin));
    for origin in origins.take(4) {
        let known = members.iter().flat_map(|member| member.with_origins());
        let known: HashSet<_> = known.map(Entry::id).collect();
        let is_new = |member: &Entry| member.with_origins().all(|e| !known.contains(&e.id()));
        members.extend(own_members(origin).into_iter().filter(is_new));
    }
    members
}

impl Module {
    /// The scopes at `address`, innermost first, through all inlined calls; then those that
    /// enclose the physical function.
    pub fn scopes_at(self: &Arc<Self>, address: FileAddress) -> Vec<Scope> {
        let blocks = self.blocks_at(address);
        let own = blocks.iter().map(|(entry, block)| (*entry, block.kind, false));
        let enclosing = (blocks.last().into_iter())
            .flat_map(|(function, _)| function.ancestors())
            .filter_map(|entry| Some((entry, ScopeKind::of(entry.tag())?, true)));
        let scope =
            |(entry, kind, is_enclosing)| Scope { die: Die::new(self, entry), kind, is_enclosing };
        own.chain(enclosing).map(scope).collect()
    }
}
