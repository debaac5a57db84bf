//! How names are shown, and how what a user types is matched against them.

use std::fmt;

use cpp_demangle::DemangleOptions;

use crate::dwarf::Entry;
use crate::{Language, dw};

/// Scopes and types nest no deeper than this, unless they are a cycle.
const DEEPEST_NESTING: usize = 32;
/// A few bytes of a mangled name can double its spelling. One that is longer stays mangled.
const LONGEST_NAME: usize = 1 << 20;
const ANONYMOUS_NAMESPACE: &str = "(anonymous namespace)";

/// The source spelling of a C++ ELF name.
pub fn demangle(name: &str) -> Option<String> {
    // The demangler has words of its own for these.
    for (prefix, table) in [("_ZTV", "vtable"), ("_ZTT", "VTT")] {
        if let Some(class) = name.strip_prefix(prefix) {
            let described = demangle_with(&format!("_ZTI{class}"), DemangleOptions::new())?;
            return Some(described.replacen("typeinfo", table, 1));
        }
    }
    demangle_with(name, DemangleOptions::new())
}

fn demangle_with(name: &str, options: DemangleOptions) -> Option<String> {
    let symbol = cpp_demangle::Symbol::new(Some(name).filter(|name| name.starts_with("_Z"))?);
    let mut text = Bounded(String::new());
    symbol.ok()?.structured_demangle(&mut text, &options).ok()?;
    Some(text.0)
}

/// Text that refuses to grow past [`LONGEST_NAME`].
struct Bounded(String);

impl fmt::Write for Bounded {
    fn write_str(&mut self, more: &str) -> fmt::Result {
        self.0.push_str(more);
        if self.0.len() > LONGEST_NAME { Err(fmt::Error) } else { Ok(()) }
    }
}

/// With parameters but no return type.
pub(crate) fn demangle_signature(name: &str) -> Option<String> {
    demangle_with(name, DemangleOptions::new().no_return_type())
}

/// Without parameters or return type.
pub(crate) fn demangle_name(name: &str) -> Option<String> {
    let (base, suffix) = name.split_at(name.find('.').unwrap_or(name.len()));
    let base = demangle_with(base, DemangleOptions::new().no_return_type().no_params())?;
    Some([base.trim_end_matches(" const"), suffix].concat())
}

pub(crate) fn qualified_name(entry: Entry) -> Option<String> {
    let own_name = |entry: Entry| match entry.name() {
        None if entry.tag() == dw::DW_TAG_namespace => Some(ANONYMOUS_NAMESPACE.to_owned()),
        name => name.map(String::from),
    };
    let mut name = own_name(entry)?;
    let language = entry.language();
    if !matches!(language, Language::Cpp | Language::Fortran) {
        return Some(name);
    }
    let is_procedure = language == Language::Fortran
        && matches!(entry.tag(), dw::DW_TAG_subprogram | dw::DW_TAG_inlined_subroutine)
        && !entry.flag(dw::DW_AT_artificial);
    let scopes = std::iter::successors(entry.declaring_parent(), |scope| scope.declaring_parent());
    for scope in scopes.take(DEEPEST_NESTING) {
        match scope.tag() {
            dw::DW_TAG_enumeration_type if !scope.flag(dw::DW_AT_enum_class) => continue,
            dw::DW_TAG_subprogram if is_procedure => {
                return Some(format!("{}::{name}", scope.name()?));
            }
            dw::DW_TAG_namespace
            | dw::DW_TAG_module
            | dw::DW_TAG_structure_type
            | dw::DW_TAG_class_type
            | dw::DW_TAG_union_type
            | dw::DW_TAG_enumeration_type => {}
            _ => break,
        }
        let Some(scope) = own_name(scope) else { break };
        name = format!("{scope}::{name}");
    }
    Some(name)
}

/// A parameter's type, spelled as a demangler would.
pub(crate) fn type_name(entry: Option<Entry>) -> String {
    let mut suffix = String::new();
    let chain = std::iter::successors(entry, |entry| entry.reference(dw::DW_AT_type));
    for entry in chain.take(DEEPEST_NESTING) {
        let modifier = match entry.tag() {
            dw::DW_TAG_pointer_type => "*",
            dw::DW_TAG_reference_type => "&",
            dw::DW_TAG_rvalue_reference_type => "&&",
            dw::DW_TAG_const_type if !suffix.is_empty() => " const",
            dw::DW_TAG_volatile_type if !suffix.is_empty() => " volatile",
            dw::DW_TAG_const_type | dw::DW_TAG_volatile_type | dw::DW_TAG_restrict_type => "",
            _ => {
                let name = qualified_name(entry).unwrap_or_else(|| "{...}".into());
                return short_integer_name(&name).to_owned() + &suffix;
            }
        };
        suffix.insert_str(0, modifier);
    }
    format!("void{suffix}")
}

fn short_integer_name(name: &str) -> &str {
    match name {
        "short int" => "short",
        "long int" => "long",
        "long long int" => "long long",
        "short unsigned int" => "unsigned short",
        "long unsigned int" => "unsigned long",
        "long long unsigned int" => "unsigned long long",
        other => other,
    }
}

pub(crate) fn without_template_arguments(name: &str) -> &str {
    if name.starts_with("operator") {
        name
    } else {
        name.split('<').next().unwrap_or(name).trim_end()
    }
}

/// Whether `actual`, one component of a name, is what the user means by `wanted`.
pub(crate) fn same_name(wanted: &str, actual: &str, any_instance: bool) -> bool {
    let letters = |name: &str| name.replace(' ', "");
    if wanted == actual {
        return true;
    }
    let (wanted, actual) = (letters(wanted), letters(actual));
    let is_instance =
        |rest: &str| rest.starts_with('<') && rest.ends_with('>') && !rest.starts_with("<<");
    (actual.strip_prefix(&wanted))
        .is_some_and(|rest| rest.is_empty() || any_instance && is_instance(rest))
}

/// A function's name, split: `ns::Class<int>::method(int) const`.
pub(crate) struct FunctionName<'a> {
    is_absolute: bool,
    scopes: Vec<&'a str>,
    pub last: &'a str,
    /// From the opening parenthesis on.
    pub parameters: Option<&'a str>,
}

impl<'a> FunctionName<'a> {
    pub fn parse(text: &'a str) -> Self {
        let text = text.trim();
        let (is_absolute, text) =
            text.strip_prefix("::").map_or((false, text), |rest| (true, rest));
        let (mut scopes, mut start, mut depth) = (Vec::new(), 0, 0usize);
        let (mut opening, mut resume) = (None, 0);
        for (index, byte) in text.bytes().enumerate() {
            let rest = &text.as_bytes()[index..];
            match byte {
                _ if index < resume => {}
                b'o' if index == start && rest.starts_with(b"operator") => {
                    let symbol = rest["operator".len()..].trim_ascii_start();
                    let length = match symbol {
                        [b'(', b')', ..] => 2,
                        _ => symbol.iter().take_while(|byte| b"<>=-".contains(byte)).count(),
                    };
                    resume = text.len() - symbol.len() + length;
                }
                b'(' | b'<' | b'{' | b'[' => {
                    if byte == b'(' && depth == 0 && index > start {
                        opening.get_or_insert(index);
                    }
                    depth += 1;
                }
                b')' | b'>' | b'}' | b']' => depth = depth.saturating_sub(1),
                b':' if depth == 0 && rest.starts_with(b"::") => {
                    scopes.push(text[start..opening.take().unwrap_or(index)].trim());
                    (start, resume) = (index + 2, index + 2);
                }
                _ => {}
            }
        }
        let last = text[start..opening.unwrap_or(text.len())].trim();
        Self { is_absolute, scopes, last, parameters: opening.map(|index| &text[index..]) }
    }

    /// Outer scopes, template arguments and parameters may be left out.
    pub fn matches(&self, signature: &str) -> bool {
        let actual = FunctionName::parse(signature);
        let same = |wanted: &str, actual: &str| {
            same_name(wanted, actual.split("[abi:").next().unwrap_or(actual), true)
        };
        let plain = |list: &str| list.replace(' ', "").replace("(void)", "()");
        let same_parameters = |wanted| {
            let (wanted, actual) = (plain(wanted), plain(actual.parameters.unwrap_or("()")));
            wanted == actual || actual.strip_suffix("const") == Some(&wanted)
        };
        let named = actual.scopes.iter().filter(|scope| **scope != ANONYMOUS_NAMESPACE);
        let scopes: Vec<&str> = match self.scopes.contains(&ANONYMOUS_NAMESPACE) {
            true => actual.scopes.clone(),
            false => named.copied().collect(),
        };
        same(self.last, actual.last)
            && self.scopes.len() <= scopes.len()
            && (!self.is_absolute || self.scopes.len() == scopes.len())
            && self.scopes.iter().rev().zip(scopes.iter().rev()).all(|(a, b)| same(a, b))
            && self.parameters.is_none_or(same_parameters)
    }
}
