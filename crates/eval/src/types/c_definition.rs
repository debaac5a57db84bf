//! The bodies of structures, classes and enumerations, as `ptype` shows them.

use symbols::{Die, dw};

use super::c_name::Notation;
use super::{Enumeration, Kind, Member, Record, RecordKey, Role, Type};

impl RecordKey {
    pub(super) fn keyword(self) -> &'static str {
        match self {
            Self::Struct => "struct",
            Self::Class => "class",
            Self::Union => "union",
        }
    }

    fn default_access(self) -> &'static str {
        if self == Self::Class { "private" } else { "public" }
    }

    fn access(self, die: Option<&Die>) -> &'static str {
        match die.and_then(|die| die.unsigned(dw::DW_AT_accessibility)) {
            Some(1) => "public",
            Some(2) => "protected",
            Some(3) => "private",
            _ => self.default_access(),
        }
    }
}

/// The lines between a record's braces.
struct Lines {
    text: String,
    indent: usize,
    section: Option<&'static str>,
}

impl Lines {
    fn add(&mut self, access: Option<&'static str>, line: &str) {
        let margin = " ".repeat(self.indent);
        if let Some(label) = access.filter(|_| access != self.section) {
            self.text += &format!("{margin}  {label}:\n");
            self.section = access;
        }
        self.text += &format!("{margin}    {line}\n");
    }
}

fn is_artificial(die: Option<&Die>) -> bool {
    die.is_some_and(|die| die.flag(dw::DW_AT_artificial))
}

impl Notation {
    pub(super) fn body(&self, ty: &Type, detail: i32, indent: usize) -> String {
        let name = ty.own_name().map(|name| self.spelled(name) + " ").unwrap_or_default();
        match &ty.0.kind {
            Kind::Enum(enumeration) => self.enumeration(&name, enumeration),
            Kind::Record(record) => {
                let parameters = record.entries(dw::DW_TAG_template_type_parameter);
                let aliases = parameters
                    .iter()
                    .filter_map(|die| Some((Type::of(die), crate::printable(die.name()?))));
                let class_prefix = ty.own_name().map(|name| format!("{name}::"));
                let inside = Self { aliases: aliases.collect(), class_prefix, ..self.clone() };
                let with =
                    inside.aliases.iter().map(|(ty, name)| format!("{name} = {}", self.name(ty)));
                let bases = record.members().iter().filter(|member| member.is_base()).map(|base| {
                    let virtuality = if base.role == Role::VirtualBase { " virtual" } else { "" };
                    let name = self.spelled(base.ty().own_name().unwrap_or_default());
                    format!("{}{virtuality} {name}", record.key.access(base.die()))
                });
                let (with, bases) = (listed("[with ", with, "] "), listed(": ", bases, " "));
                let lines = inside.record(record, detail, indent);
                format!(
                    "{} {name}{with}{bases}{{\n{lines}{}}}",
                    record.key.keyword(),
                    " ".repeat(indent)
                )
            }
            _ => name,
        }
    }

    fn enumeration(&self, name: &str, enumeration: &Enumeration) -> String {
        let class = if enumeration.is_class { "class " } else { "" };
        let underlying = enumeration.underlying.iter().filter(|_| self.is_cpp);
        let underlying = listed(": ", underlying.map(|ty| self.name(ty.stripped())), " ");
        let mut next = 0;
        let enumerators = enumeration.enumerators.iter().map(|(name, number)| {
            let is_implied = std::mem::replace(&mut next, number.wrapping_add(1)) == *number;
            if is_implied { name.clone() } else { format!("{name} = {number}") }
        });
        format!("enum {class}{name}{underlying}{{{}}}", listed("", enumerators, ""))
    }

    fn record(&self, record: &Record, detail: i32, indent: usize) -> String {
        let mut lines = Lines { text: String::new(), indent, section: None };
        let fields: Vec<&Member> =
            record.members().iter().filter(|member| !member.is_base()).collect();
        let mut methods = record.entries(dw::DW_TAG_subprogram);
        let typedefs = record.entries(dw::DW_TAG_typedef);
        if fields.is_empty() && methods.is_empty() && typedefs.is_empty() {
            lines.add(
                None,
                if record.is_complete() { "<no data fields>" } else { "<incomplete type>" },
            );
        }
        let key = record.key;
        let field_access = |field: &Member| {
            if is_artificial(field.die()) { "private" } else { key.access(field.die()) }
        };
        let others = methods.iter().chain(&typedefs).map(|die| key.access(Some(die)));
        let mut accesses = fields.iter().map(|field| field_access(field)).chain(others);
        let has_labels = accesses.any(|access| access != key.default_access());

        for field in fields.iter().filter(|field| !is_artificial(field.die())) {
            let storage = if field.role == Role::Static { "static " } else { "" };
            let declaration = self.declaration(&field.ty(), &field.name, detail - 1, indent + 4);
            let width = field.bits.map(|bits| format!(" : {bits}")).unwrap_or_default();
            lines.add(
                has_labels.then(|| field_access(field)),
                &format!("{storage}{declaration}{width};"),
            );
        }
        let has_members = !record.members().is_empty() || !methods.is_empty();
        methods.retain(|method| !is_artificial(Some(method)));
        // Overloads stand together, where the first of them is declared.
        let order = methods.clone();
        methods.sort_by_cached_key(|method| {
            order.iter().position(|first| first.name() == method.name())
        });
        if !methods.is_empty() && lines.section.is_some() {
            lines.text.push('\n');
        }
        for method in &methods {
            lines.add(Some(key.access(Some(method))), &self.method(method));
        }
        if !typedefs.is_empty() && has_members {
            lines.text.push('\n');
        }
        for typedef in &typedefs {
            let name = crate::printable(typedef.name().unwrap_or_default());
            let declaration = self.declaration(&Type::of(typedef), &name, detail - 1, indent + 4);
            lines.add(
                has_labels.then(|| key.access(Some(typedef))),
                &format!("typedef {declaration};"),
            );
        }
        lines.text
    }

    fn method(&self, method: &Die) -> String {
        let (ty, name) = (Type::described_by(method), method.name().unwrap_or_default());
        let Some(signature) = ty.signature() else { return crate::printable(name) };
        let hidden =
            super::parameters(method).iter().take_while(|die| is_artificial(Some(die))).count();
        let this =
            signature.parameters.first().filter(|_| signature.is_method).and_then(Type::target);
        let constness = if this.is_some_and(Type::is_const) { " const" } else { "" };
        let call = format!(
            "{}{}{constness};",
            crate::printable(&super::canonical(name)),
            self.parameters(signature, hidden)
        );
        let prefix = match () {
            _ if method.unsigned(dw::DW_AT_virtuality) > Some(0) => "virtual ",
            _ if !signature.is_method => "static ",
            _ => "",
        };
        if name.starts_with('~') || super::is_constructor(method) {
            return format!("{prefix}{call}");
        }
        format!("{prefix}{} {call}", self.name(&signature.returns))
    }
}

/// The items with commas between them, inside `open` and `close`; nothing if there are none.
fn listed(open: &str, items: impl Iterator<Item = String>, close: &str) -> String {
    let items: Vec<_> = items.collect();
    if items.is_empty() { String::new() } else { format!("{open}{}{close}", items.join(", ")) }
}
