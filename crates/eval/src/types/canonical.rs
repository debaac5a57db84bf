//! C++ names as text: one spelling for what compilers and users spell in several ways.

use super::{MAX_DEPTH, Type};

/// The standard templates whose trailing arguments are usually defaults, and those defaults.
const ABBREVIATED: [&str; 13] = [
    "vector",
    "deque",
    "list",
    "forward_list",
    "set",
    "multiset",
    "map",
    "multimap",
    "unordered_set",
    "unordered_multiset",
    "unordered_map",
    "unordered_multimap",
    "unique_ptr",
];
const DEFAULTS: [&str; 5] =
    ["std::allocator<", "std::less<", "std::hash<", "std::equal_to<", "std::default_delete<"];

/// The pieces of `text` between each `separator` that is outside all brackets.
fn split_outside<'a>(text: &'a str, separator: &str) -> Vec<&'a str> {
    let (mut pieces, mut start, mut depth) = (Vec::new(), 0, 0_usize);
    for (index, c) in text.char_indices() {
        match c {
            '<' | '(' | '{' => depth += 1,
            '>' | ')' | '}' => depth = depth.saturating_sub(1),
            _ if depth == 0 && index >= start && text[index..].starts_with(separator) => {
                pieces.push(&text[start..index]);
                start = index + separator.len();
            }
            _ => {}
        }
    }
    pieces.push(&text[start..]);
    pieces
}

/// `a::b<c::d>::e` as its qualifier, if it has one, and `e`.
pub(crate) fn split_qualified(name: &str) -> (Option<&str>, &str) {
    let last = split_outside(name, "::").pop().unwrap_or(name);
    (name[..name.len() - last.len()].strip_suffix("::"), last)
}

/// The text before the first template argument list, its arguments, and the text after it.
fn split_template(name: &str) -> Option<(&str, Vec<&str>, &str)> {
    let (head, rest) = name.split_once('<').filter(|(head, _)| !head.ends_with("operator"))?;
    let mut depth = 1;
    let end = rest.find(|c| {
        depth += i32::from(c == '<') - i32::from(c == '>');
        depth == 0
    })?;
    Some((head, split_outside(&rest[..end], ","), &rest[end + 1..]))
}

fn join_template(head: &str, arguments: &[String], tail: &str) -> String {
    let list = arguments.join(", ");
    format!("{head}<{list}{}>{tail}", if list.ends_with('>') { " " } else { "" })
}

/// gdb's spelling: `Box<const long int *>` is `Box<long const*>`.
pub(crate) fn canonical(name: &str) -> String {
    respell(name.trim(), 0)
}

fn respell(name: &str, depth: usize) -> String {
    if let Some((head, arguments, tail)) = split_template(name).filter(|_| depth < MAX_DEPTH) {
        let arguments: Vec<_> =
            arguments.iter().map(|text| respell_argument(text, depth + 1)).collect();
        return join_template(head, &arguments, &respell(tail, depth + 1));
    }
    let words: Vec<_> = name.split(' ').collect();
    let builtin =
        (words.len() > 1 || name == "unsigned").then(|| Type::from_keywords(&words)).flatten();
    builtin.as_ref().and_then(Type::own_name).unwrap_or(name).into()
}

fn respell_argument(text: &str, depth: usize) -> String {
    let core = text.trim().trim_end_matches(['*', '&', ' ']);
    let suffix = text.trim()[core.len()..].replace(' ', "");
    match core.strip_prefix("const ").or(core.strip_suffix(" const")) {
        Some(core) => format!("{} const{suffix}", respell(core, depth)),
        None if core.starts_with(|c: char| c.is_ascii_digit()) => {
            core.trim_end_matches(['u', 'U', 'l', 'L']).into()
        }
        None => respell(core, depth) + &suffix,
    }
}

/// A canonical name as people write it: `std::string`, and no default allocators.
pub(crate) fn abbreviated(name: &str) -> String {
    abbreviate(name, 0)
}

fn abbreviate(name: &str, depth: usize) -> String {
    let Some((head, mut arguments, tail)) = split_template(name).filter(|_| depth < MAX_DEPTH)
    else {
        return name.into();
    };
    let tail = abbreviate(tail, depth + 1);
    let standard = head.strip_prefix("std::").map(|rest| rest.trim_start_matches("__cxx11::"));
    match (standard, arguments.first().copied()) {
        (
            Some(text @ ("basic_string" | "basic_string_view")),
            Some(unit @ ("char" | "wchar_t")),
        ) => {
            let wide = if unit == "char" { "" } else { "w" };
            return format!("std::{wide}{}{tail}", text.trim_start_matches("basic_"));
        }
        (Some(template), _) if ABBREVIATED.contains(&template) => {
            let is_default =
                |text: &mut &str| DEFAULTS.iter().any(|start| text.trim().starts_with(start));
            while arguments.len() > 1 && arguments.pop_if(is_default).is_some() {}
        }
        _ => {}
    }
    let arguments: Vec<_> =
        arguments.iter().map(|text| abbreviate(text.trim(), depth + 1)).collect();
    match standard.filter(|template| ABBREVIATED.contains(template)) {
        Some(template) => format!("std::{template}<{}>{tail}", arguments.join(", ")),
        None => join_template(head, &arguments, &tail),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spellings_of_one_name_become_equal() {
        for name in ["a::Box<const long int *,B<3U>>::c", "a::Box<long const*, B<3> >::c"] {
            assert_eq!(canonical(name), "a::Box<long const*, B<3> >::c");
        }
        assert_eq!(canonical("long long unsigned int"), "unsigned long long");
        assert_eq!(split_qualified("a::b<c::d>::e<f::g>"), (Some("a::b<c::d>"), "e<f::g>"));
        assert_eq!(split_qualified("::x"), (Some(""), "x"));
    }

    #[test]
    fn only_default_arguments_are_dropped() {
        assert_eq!(
            abbreviated("std::set<int, std::less<int>, std::allocator<int> >"),
            "std::set<int>"
        );
        assert_eq!(
            abbreviated("std::set<int, Order, std::allocator<int> >"),
            "std::set<int, Order>"
        );
    }
}
