//! A value as a tree that is opened one level and one page at a time.

use std::ops::Range;

use symbols::AddressSpace;

use crate::containers::{Collection, Container, Items, Labels};
use crate::env::Env;
use crate::types::{Array, Flavor, Kind, MAX_DEPTH, Role};
use crate::{Context, Language, Options, Result, Style, Value};

/// A value, or a member or an element of one.
#[derive(Clone, Debug)]
pub struct Part {
    /// What it is called within its parent: `next`, `[3]`, `(2,1)` or `["key"]`.
    pub name: String,
    /// Its value, or the reason that it has none.
    pub value: Result<Value>,
    /// An expression that means it in the frame where its root was found, if there is one.
    pub expression: Option<String>,
    /// If it is a section of a Fortran array: the array's expression, and the subscripts so far.
    section: Option<(Option<String>, String)>,
}

/// What is in a [`Part`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    /// Nothing.
    Leaf,
    /// Parts with names, or elements whose number is not known without a walk.
    Named,
    /// This many elements.
    Indexed(u64),
}

enum Inside {
    Nothing,
    Elements(Value, Array),
    Items(Labels, Items),
    /// With whether the record is reached through a pointer.
    Members(Value, bool),
    One(Part),
}

impl Part {
    /// The root of a tree.
    pub fn new(name: String, value: Result<Value>, expression: Option<String>) -> Self {
        Self { name, value, expression, section: None }
    }

    /// What is in it.
    pub fn shape(&self, context: &dyn Context, language: Language) -> Shape {
        let count = match self.inside(&Env::new(context, language)) {
            Inside::Nothing => Some(0),
            Inside::Elements(_, array) => array.count().or(Some(0)),
            Inside::Items(Labels::Fixed(_), items) if items.count() > Some(0) => None,
            Inside::Items(_, Items::Tree { count, .. }) => Some(count),
            Inside::Items(_, Items::Chain { first, end, .. }) => (first == end).then_some(0),
            Inside::Items(_, items) => items.count(),
            Inside::Members(..) | Inside::One(_) => None,
        };
        match count {
            None => Shape::Named,
            Some(0) => Shape::Leaf,
            Some(count) => Shape::Indexed(count),
        }
    }

    /// Those of its parts whose positions, counted from 0, are in `page`.
    pub fn parts(&self, page: Range<u64>, context: &dyn Context, language: Language) -> Vec<Self> {
        let env = Env::new(context, language);
        let (skipped, taken) = (page.start as usize, page.end.saturating_sub(page.start) as usize);
        let below = |count: u64| page.start..page.end.min(count);
        let parts: Vec<Self> = match self.inside(&env) {
            Inside::Nothing => Vec::new(),
            Inside::Elements(value, array) => below(array.count().unwrap_or(0))
                .map(|index| self.element(&value, &array, index, language))
                .collect(),
            Inside::Items(labels, items) => match items.count() {
                Some(count) => {
                    let is_vector = matches!(items, Items::Contiguous { .. });
                    let item = |index| Self {
                        expression: self.followed_by(&format!("[{index}]")).filter(|_| is_vector),
                        ..item(items.get(index, &env), index, labels, &env)
                    };
                    below(count).map(item).collect()
                }
                None => {
                    let walk = items.into_iter(&env).zip(0..).skip(skipped).take(taken);
                    walk.map(|(value, index)| item(value, index, labels, &env)).collect()
                }
            },
            Inside::Members(record, is_pointed_to) => {
                let joint = match language {
                    Language::Fortran => "%",
                    _ if is_pointed_to => "->",
                    _ => ".",
                };
                let members = self.members(&record, joint, 0, &env);
                members.into_iter().skip(skipped).take(taken).collect()
            }
            Inside::One(part) => below(1).map(|_| part.clone()).collect(),
        };
        parts.into_iter().map(|part| part.or_by_address(language)).collect()
    }

    fn inside(&self, env: &Env) -> Inside {
        let is_fortran = env.language == Language::Fortran;
        let value = self.value.as_ref().ok().filter(|value| !value.is_optimized_out());
        let Some(mut value) = value.and_then(|value| value.referent(env).ok()) else {
            return Inside::Nothing;
        };
        let is_pointer = value.ty().is_pointer();
        if is_pointer {
            let is_set = value.truth(env).unwrap_or(false);
            let is_data = |target: &Value| {
                let is_text = matches!(target.ty().kind(), Kind::Char { .. });
                !is_text && !target.ty().is_void() && !target.ty().is_function()
            };
            match value.pointee(env).ok().filter(|target| is_set && is_data(target)) {
                Some(target) => value = target,
                None => return Inside::Nothing,
            }
        }
        let container = Container::recognize(&value, env);
        if is_pointer && (container.is_some() || value.ty().as_record().is_none()) {
            let expression = match is_fortran {
                true => self.expression.clone(),
                false => self.followed_by("").map(|pointer| format!("*{pointer}")),
            };
            return Inside::One(Self::new(format!("*{}", self.name), Ok(value), expression));
        }
        match (container, value.ty().kind()) {
            (Some(Container::Text { .. }), _) => Inside::Nothing,
            (Some(Container::Item(held) | Container::Wrapper(_, held, _)), _) => {
                Inside::One(Self::new("[contained value]".into(), Ok(held), None))
            }
            (Some(Container::Collection(Collection { labels, items, .. })), _) => {
                Inside::Items(labels, items)
            }
            (None, Kind::Array(array)) if array.flavor != Flavor::String => {
                Inside::Elements(value.clone(), array.clone())
            }
            (None, Kind::Record(record)) if !record.members().is_empty() => {
                Inside::Members(value, is_pointer)
            }
            _ => Inside::Nothing,
        }
    }

    /// Its expression with a postfix operator.
    fn followed_by(&self, suffix: &str) -> Option<String> {
        let text = self.expression.as_ref()?;
        let is_postfix = |it: char| it.is_alphanumeric() || "_$.[]".contains(it);
        let is_fortran_name = |it: char| it.is_alphanumeric() || "_%(),".contains(it);
        let is_tight = text.replace("->", ".").chars().all(is_postfix)
            || text.starts_with(char::is_alphabetic) && text.chars().all(is_fortran_name);
        Some(if is_tight { format!("{text}{suffix}") } else { format!("({text}){suffix}") })
    }

    fn element(&self, whole: &Value, array: &Array, index: u64, language: Language) -> Self {
        let (value, subscript) =
            (whole.element(index as i64), array.lower.wrapping_add_unsigned(index));
        if language != Language::Fortran {
            let name = format!("[{subscript}]");
            return Self::new(name.clone(), value, self.followed_by(&name));
        }
        // The outermost dimension is Fortran's last.
        let (base, subscripts) = match &self.section {
            Some((base, later)) => (base.clone(), format!("{subscript},{later}")),
            None => (self.followed_by(""), subscript.to_string()),
        };
        let open = array.element.dimensions().count();
        let name = format!("({}{subscripts})", ":,".repeat(open));
        let expression = base.as_ref().map(|base| format!("{base}{name}"));
        Self { name, value, expression, section: (open > 0).then_some((base, subscripts)) }
    }

    fn members(&self, record: &Value, joint: &str, depth: usize, env: &Env) -> Vec<Self> {
        let mut parts = Vec::new();
        let described = record.ty().as_record().filter(|_| depth < MAX_DEPTH);
        for member in described.map(|it| it.members()).unwrap_or_default() {
            let value = record.member(member, env);
            match &value {
                _ if member.is_base() => {
                    let name = format!("<{}>", member.ty().stripped().brief_name(env.language));
                    parts.push(Self::new(name, value, None));
                }
                Ok(anonymous) if member.name.is_empty() && member.role == Role::Field => {
                    parts.extend(self.members(anonymous, joint, depth + 1, env))
                }
                _ if member.name.starts_with("_vptr") => {}
                _ => {
                    let expression = self.followed_by(&format!("{joint}{}", member.name));
                    parts.push(Self::new(member.name.clone(), value, expression));
                }
            }
        }
        let whole = record.complete_object(env).filter(|it| !it.ty().is_same(record.ty()));
        // A base leads back down only where the user has come by a pointer or a reference.
        if let Some(whole) = whole.filter(|_| depth == 0 && !self.name.starts_with('<')) {
            let name = format!("[{}]", whole.ty().brief_name(env.language));
            parts.insert(0, Self::new(name, Ok(whole), None));
        }
        parts
    }

    /// What no name leads to can still be named by its type and address.
    fn or_by_address(self, language: Language) -> Self {
        let by_address = || {
            let value = self.value.as_ref().ok().filter(|_| language != Language::Fortran)?;
            let (_, address) =
                value.address().filter(|(space, _)| *space == AddressSpace::GLOBAL)?;
            Some(format!("*({}) {address:#x}", value.ty().pointer().name(language)))
        };
        Self { expression: self.expression.clone().or_else(by_address), ..self }
    }
}

fn item(value: Result<Value>, index: u64, labels: Labels, env: &Env) -> Part {
    let (name, value) = match (labels, value) {
        (Labels::Keys, Ok(pair)) => {
            let options =
                Options { style: Style::Nested, language: env.language, ..Options::default() };
            let key = crate::format_variable(&pair.field("first", env), env.context, &options);
            (format!("[{key}]"), pair.field("second", env))
        }
        (Labels::Fixed(label), value) => (label.into(), value),
        (Labels::CountedFrom(first), value) => (format!("[{}]", first as u64 + index), value),
        (_, value) => (format!("[{index}]"), value),
    };
    Part::new(name, value, None)
}
