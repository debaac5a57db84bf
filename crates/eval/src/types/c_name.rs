//! The declarations of C and C++: a base type, and a declarator built from the inside out.

use super::{Extent, Flavor, Kind, Qualifier, Signature, Type, abbreviated};
use crate::Language;

/// How to write types.
#[derive(Clone)]
pub(super) struct Notation {
    pub(super) is_cpp: bool,
    /// Leave out the standard library's default template arguments.
    pub(super) is_brief: bool,
    /// Names to use for types inside a class: its template parameters.
    pub(super) aliases: Vec<(Type, String)>,
    /// What to drop from the names of the typedefs of the class being defined.
    pub(super) class_prefix: Option<String>,
}

impl Notation {
    pub(super) fn new(language: Language, is_brief: bool) -> Self {
        Self {
            is_cpp: language == Language::Cpp,
            is_brief,
            aliases: Vec::new(),
            class_prefix: None,
        }
    }

    pub(super) fn name(&self, ty: &Type) -> String {
        self.declaration(ty, "", -1, 0)
    }

    /// Declares `name`. If `detail` is positive the base type is defined in full, at zero only an
    /// anonymous one is, and below that none. `indent` is that of the line it starts on.
    pub(super) fn declaration(
        &self,
        mut ty: &Type,
        name: &str,
        detail: i32,
        indent: usize,
    ) -> String {
        let mut declarator = name.to_owned();
        let mut qualifiers: Vec<Qualifier> = Vec::new();
        let mut suffix = String::new();
        // Whether the declarator starts with `*` or `&`, and so binds less tightly than `[]`.
        let mut is_prefixed = false;
        loop {
            let is_named = ty.own_name().is_some();
            let mut prefix = |symbol: &str| {
                let words = keywords(&mut qualifiers);
                let gap = if words.is_empty() { "" } else { " " };
                declarator = format!("{symbol}{gap}{words}{declarator}").trim_end().into();
                is_prefixed = true;
            };
            ty = match &ty.0.kind {
                Kind::Typedef(inner) if detail > 0 => inner,
                _ if is_named || self.alias(ty).is_some() => break,
                Kind::Qualified(qualifier, inner) => {
                    qualifiers.push(*qualifier);
                    inner
                }
                Kind::Pointer { target, .. } => {
                    prefix("*");
                    target
                }
                Kind::Reference { target, rvalue, .. } => {
                    prefix(if *rvalue { "&&" } else { "&" });
                    target
                }
                Kind::MemberPointer { class, target } => {
                    prefix(&format!("{}::*", self.name(class)));
                    target
                }
                Kind::Array(array) if array.flavor == Flavor::Vector => {
                    suffix =
                        format!(" __attribute__ ((vector_size({})))", array.count().unwrap_or(0));
                    &array.element
                }
                Kind::Array(array) => {
                    let count = match array.extent {
                        Extent::Known(count) => count.to_string(),
                        Extent::Open => String::new(),
                        _ => "variable length".into(),
                    };
                    declarator = format!("{}[{count}]", enclosed(declarator, &mut is_prefixed));
                    &array.element
                }
                Kind::Function(signature) => {
                    declarator =
                        enclosed(declarator, &mut is_prefixed) + &self.parameters(signature, 0);
                    &signature.returns
                }
                _ => break,
            };
        }
        let gap = if declarator.is_empty() { "" } else { " " };
        format!(
            "{}{}{gap}{declarator}{suffix}",
            keywords(&mut qualifiers),
            self.base(ty, detail, indent)
        )
    }

    /// The parameter list, without the first `skipped`.
    pub(super) fn parameters(&self, signature: &Signature, skipped: usize) -> String {
        let mut list: Vec<_> =
            signature.parameters.iter().skip(skipped).map(|ty| self.name(ty)).collect();
        if signature.variadic {
            list.push("...".into());
        } else if list.is_empty() && (signature.prototyped || self.is_cpp) {
            list.push("void".into());
        }
        format!("({})", list.join(", "))
    }

    fn alias(&self, ty: &Type) -> Option<&str> {
        let is_plain = !matches!(ty.0.kind, Kind::Qualified(..) | Kind::Typedef(_));
        let found = self.aliases.iter().find(|(other, _)| is_plain && other.is_same(ty));
        found.map(|(_, name)| name.as_str())
    }

    pub(super) fn spelled(&self, name: &str) -> String {
        if self.is_brief { abbreviated(name) } else { name.into() }
    }

    fn base(&self, ty: &Type, detail: i32, indent: usize) -> String {
        if let Some(alias) = self.alias(ty) {
            return alias.into();
        }
        let keyword = match &ty.0.kind {
            Kind::Record(record) => record.key.keyword(),
            Kind::Enum(_) => "enum",
            _ => {
                let name = ty.own_name().unwrap_or("?");
                let local = self.class_prefix.as_ref().and_then(|prefix| name.strip_prefix(prefix));
                return self.spelled(local.unwrap_or(name));
            }
        };
        match ty.own_name() {
            Some(name) if detail <= 0 && self.is_cpp => self.spelled(name),
            Some(name) if detail <= 0 => format!("{keyword} {name}"),
            None if detail < 0 => format!("{keyword} {{...}}"),
            _ => self.body(ty, detail, indent),
        }
    }
}

fn keywords(qualifiers: &mut Vec<Qualifier>) -> String {
    qualifiers.sort();
    qualifiers.dedup();
    qualifiers.drain(..).flat_map(|qualifier| [qualifier.keyword(), " "]).collect()
}

fn enclosed(declarator: String, is_prefixed: &mut bool) -> String {
    if std::mem::take(is_prefixed) { format!("({declarator})") } else { declarator }
}
