//! The index of a unit's names.

use super::entry::Visit;
use super::{Entry, Unit};
use crate::naming::without_template_arguments;
use crate::tables::{NameHash, NameTable};
use crate::{NameKind, dw};

/// Why an entry is in the index.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Role {
    Named(NameKind),
    InlinedInstance,
}

/// Which entries are searched.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Among {
    All,
    ThoseWithCode,
}

pub(super) type Names = NameTable<(u32, Role)>;

/// All instances of a template share a hash, as do all spellings of a Fortran name.
fn hash(name: &str) -> NameHash {
    let is_operator = name.starts_with("operator");
    NameHash::of(if is_operator { "operator" } else { without_template_arguments(name) }.as_bytes())
}

/// `is_global` says that the entry is in no function.
fn role(visit: &Visit, is_global: bool) -> Option<Role> {
    Some(Role::Named(match visit.abbreviation.tag() {
        dw::DW_TAG_inlined_subroutine if visit.has_code() => return Some(Role::InlinedInstance),
        dw::DW_TAG_subprogram if is_global || visit.has_code() => NameKind::Function,
        dw::DW_TAG_common_block => NameKind::CommonBlock,
        _ if !is_global => return None,
        dw::DW_TAG_variable | dw::DW_TAG_constant => NameKind::Variable,
        // How DWARF 4 declares a static member.
        dw::DW_TAG_member if visit.form(dw::DW_AT_declaration).is_some() => NameKind::Variable,
        dw::DW_TAG_enumerator => NameKind::Enumerator,
        dw::DW_TAG_namespace | dw::DW_TAG_module => NameKind::Namespace,
        dw::DW_TAG_base_type
        | dw::DW_TAG_typedef
        | dw::DW_TAG_structure_type
        | dw::DW_TAG_class_type
        | dw::DW_TAG_union_type
        | dw::DW_TAG_enumeration_type
        | dw::DW_TAG_unspecified_type => NameKind::Type,
        _ => return None,
    }))
}

impl<'a> Unit<'a> {
    /// Most of a C++ unit is declarations, so what has code gets a smaller index of its own.
    fn names(self, among: Among) -> &'a Names {
        self.data.names[among as usize].get_or_init(|| {
            let mut rows = Vec::new();
            let mut function_depth = usize::MAX;
            self.root().walk(|visit| {
                let is_global = visit.depth <= function_depth;
                if is_global {
                    let is_function = visit.abbreviation.tag() == dw::DW_TAG_subprogram;
                    function_depth = if is_function { visit.depth } else { usize::MAX };
                }
                if let Some(role) = role(&visit, is_global)
                    && (among == Among::All || visit.has_code())
                    && let Some(name) = visit.entry.name()
                    && let Ok(offset) = u32::try_from(visit.entry.offset)
                {
                    rows.push((hash(name), (offset, role)));
                }
            });
            NameTable::new(rows)
        })
    }

    /// The entries that may be called `name`, in order.
    pub fn candidates(
        self,
        name: &str,
        among: Among,
    ) -> impl Iterator<Item = (Entry<'a>, Role)> + use<'a> {
        self.names(among).candidates(hash(name)).map(move |row| self.indexed(row))
    }

    pub fn named_entries(self) -> impl Iterator<Item = (Entry<'a>, Role)> {
        self.names(Among::All).values().map(move |row| self.indexed(row))
    }

    fn indexed(self, (offset, role): (u32, Role)) -> (Entry<'a>, Role) {
        (Entry { unit: self, offset: offset as usize }, role)
    }
}
