//! What libstdc++'s containers hold, read from their members without running the program.

mod accessors;
mod items;

pub(crate) use items::Items;

use crate::env::Env;
use crate::error::{bail, error};
use crate::format::Encoding;
use crate::types::{MAX_DEPTH, abbreviated};
use crate::{Language, Result, Type, Value};

pub(crate) enum Container {
    Text {
        first: Value,
        length: u64,
        encoding: Encoding,
    },
    /// What an iterator points to.
    Item(Value),
    /// One member, with text before and after it.
    Wrapper(String, Value, &'static str),
    Collection(Collection),
}

pub(crate) struct Collection {
    pub(crate) title: String,
    pub(crate) labels: Labels,
    pub(crate) items: Items,
}

/// What stands before each element.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Labels {
    None,
    CountedFrom(usize),
    Fixed(&'static str),
    /// The elements are pairs.
    Keys,
}

/// `vector` for `std::vector<int>`, and so on.
fn template_of(ty: &Type) -> Option<&str> {
    let name =
        ty.stripped().own_name().filter(|name| name.ends_with('>') && ty.as_record().is_some())?;
    let name = name.strip_prefix("std::").or(name.strip_prefix("__gnu_cxx::"))?;
    let name = name.trim_start_matches("__cxx11::");
    let is_nested = name.contains(">::") && crate::types::split_qualified(name).0.is_some();
    name.split('<').next().filter(|_| !is_nested)
}

struct Reader<'a> {
    object: &'a Value,
    template: &'a str,
    env: &'a Env<'a>,
}

impl Container {
    /// `None` for other types, and for a container that is partly optimised out.
    pub(crate) fn recognize(object: &Value, env: &Env) -> Option<Self> {
        let container = Reader { object, template: template_of(object.ty())?, env }.read().ok();
        // Iterators to iterators could go round for ever.
        let is_iterator = |ty| template_of(ty).is_some_and(|name| name.ends_with("iterator"));
        match &container {
            Some(Self::Item(item)) if is_iterator(item.ty()) => None,
            _ => container,
        }
    }
}

fn elements(count: u64) -> String {
    format!("{count} element{}", if count == 1 { "" } else { "s" })
}

fn between(from: u64, to: u64, element: &Type) -> Result<i64> {
    let count = (to.wrapping_sub(from) as i64).checked_div(element.size() as i64);
    count.ok_or_else(|| error!("The element type is incomplete."))
}

fn collection(title: String, labels: Labels, items: Items) -> Result<Container> {
    Ok(Container::Collection(Collection { title, labels, items }))
}

impl Reader<'_> {
    fn get(&self, path: &str) -> Result<Value> {
        path.split('.').try_fold(self.object.clone(), |value, name| value.field(name, self.env))
    }

    fn number(&self, path: &str) -> Result<u64> {
        Ok(self.get(path)?.to_integer(self.env)? as u64)
    }

    /// The elements of type `element` from the pointer `from` to the pointer `to`.
    fn distance(&self, from: &str, to: &str, element: &Type) -> Result<i64> {
        between(self.number(from)?, self.number(to)?, element)
    }

    fn argument(&self, of: &Value, index: usize) -> Result<Type> {
        let argument = of.ty().as_record().and_then(|record| record.template_argument(index));
        argument.ok_or_else(|| error!("The template's arguments are not described."))
    }

    fn own_name(&self) -> &str {
        self.object.ty().stripped().own_name().unwrap_or_default()
    }

    fn read(&self) -> Result<Container> {
        let (template, env) = (self.template, self.env);
        let keyed = if template.ends_with("map") { Labels::Keys } else { Labels::CountedFrom(0) };
        let counted = |count| format!("std::{template} with {}", elements(count));
        match template {
            "basic_string" if self.own_name().contains("__cxx11") => self.string(0, 8),
            "basic_string_view" => self.string(8, 0),
            "vector" => self.vector(),
            "deque" => {
                let element = self.get("_M_impl._M_start._M_cur")?.pointee(env)?.ty().clone();
                let skipped = self.distance(
                    "_M_impl._M_start._M_first",
                    "_M_impl._M_start._M_cur",
                    &element,
                )?;
                let last = self.distance(
                    "_M_impl._M_finish._M_first",
                    "_M_impl._M_finish._M_cur",
                    &element,
                )?;
                let full = self.distance(
                    "_M_impl._M_start._M_node",
                    "_M_impl._M_finish._M_node",
                    &element.pointer(),
                )?;
                let count = full
                    .wrapping_mul(items::block_length(&element) as i64)
                    .wrapping_add(last)
                    .wrapping_sub(skipped) as u64;
                let blocks = self.number("_M_impl._M_start._M_node")?;
                collection(
                    counted(count),
                    Labels::None,
                    Items::Blocks { element, blocks, skipped: skipped as u64, count },
                )
            }
            "list" | "forward_list" => {
                let (first, header, end) = match template {
                    "list" => (
                        self.number("_M_impl._M_node._M_next")?,
                        16,
                        self.get("_M_impl._M_node")?.require_address()?.1,
                    ),
                    _ => (self.number("_M_impl._M_head._M_next")?, 8, 0),
                };
                let name = self.own_name().split('<').next().unwrap_or_default();
                let title = format!("{}{name}", if first == end { "empty " } else { "" });
                collection(
                    title,
                    keyed,
                    Items::Chain { element: self.argument(self.object, 0)?, header, first, end },
                )
            }
            "map" | "multimap" | "set" | "multiset" => {
                let (element, count) = (
                    self.argument(&self.get("_M_t")?, 1)?,
                    self.number("_M_t._M_impl._M_node_count")?,
                );
                let first = self.number("_M_t._M_impl._M_header._M_left")?;
                collection(counted(count), keyed, Items::Tree { element, first, count })
            }
            "unordered_map" | "unordered_multimap" | "unordered_set" | "unordered_multiset" => {
                let (element, first) = (
                    self.argument(&self.get("_M_h")?, 1)?,
                    self.number("_M_h._M_before_begin._M_nxt")?,
                );
                collection(
                    counted(self.number("_M_h._M_element_count")?),
                    keyed,
                    Items::Chain { element, header: 8, first, end: 0 },
                )
            }
            "optional" => {
                let name = abbreviated(self.own_name());
                let (title, items) = match self.number("_M_payload._M_engaged")? {
                    0 => (name + " [no contained value]", Vec::new()),
                    _ => (name, vec![self.get("_M_payload._M_payload._M_value")?]),
                };
                collection(title, Labels::Fixed("[contained value]"), Items::Listed(items))
            }
            "variant" => self.variant(),
            "stack" | "queue" | "priority_queue" => {
                Ok(Container::Wrapper(format!("std::{template} wrapping: "), self.get("c")?, ""))
            }
            "atomic" => {
                let held = self.object.part(self.argument(self.object, 0)?, 0);
                Ok(Container::Wrapper(
                    format!("{} = {{ ", abbreviated(self.own_name())),
                    held,
                    " }",
                ))
            }
            "tuple" => {
                let items = self.tuple(self.object, 0)?;
                let title =
                    if items.is_empty() { "empty std::tuple" } else { "std::tuple containing" };
                collection(title.into(), Labels::CountedFrom(1), Items::Listed(items))
            }
            "unique_ptr" => self.pointer(
                String::new(),
                self.tuple(&self.get("_M_t._M_t")?, 0)?.into_iter().take(1).collect(),
            ),
            "shared_ptr" | "weak_ptr" => {
                self.pointer(self.use_counts()?, vec![self.get("_M_ptr")?])
            }
            "__normal_iterator" if self.number("_M_current")? != 0 => {
                Ok(Container::Item(self.get("_M_current")?.pointee(env)?))
            }
            "_Rb_tree_iterator" | "_Rb_tree_const_iterator" => self.node_iterator(items::TREE_NODE),
            "_List_iterator" | "_List_const_iterator" => self.node_iterator(16),
            _ => bail!("not a container"),
        }
    }

    /// Read by offsets, since clang describes no members of the strings that the library holds.
    fn string(&self, pointer_at: i64, length_at: i64) -> Result<Container> {
        let unit = self.argument(self.object, 0).or_else(|error| {
            match self.own_name().split(['<', ',']).nth(1) {
                Some("char") => Ok(Type::char()),
                Some("wchar_t") => Ok(Type::integer("wchar_t", 4, true)),
                _ => Err(error),
            }
        })?;
        Ok(Container::Text {
            encoding: Encoding::of(&unit).ok_or_else(|| error!("not text"))?,
            first: self.object.part(unit.pointer(), pointer_at).pointee(self.env)?,
            length: self.object.part(Type::unsigned_long(), length_at).bits(self.env)? as u64,
        })
    }

    fn vector(&self) -> Result<Container> {
        let title = |kind, length: i64, capacity: i64| {
            format!("std::vector{kind} of length {length}, capacity {capacity}")
        };
        let start = self.get("_M_impl._M_start")?;
        if !start.ty().is_pointer() {
            let words = self.number("_M_impl._M_start._M_p")?;
            let bits = |end| {
                Ok::<_, crate::Error>(
                    self.distance("_M_impl._M_start._M_p", end, &Type::char())?.wrapping_mul(8),
                )
            };
            let length = bits("_M_impl._M_finish._M_p")?
                .wrapping_add(self.number("_M_impl._M_finish._M_offset")? as i64);
            let items = Items::Bits { words, count: length.max(0) as u64 };
            return collection(
                title("<bool>", length, bits("_M_impl._M_end_of_storage")?),
                Labels::None,
                items,
            );
        }
        let first = start.pointee(self.env)?;
        let (_, address) = first.require_address()?;
        let length = between(address, self.number("_M_impl._M_finish")?, first.ty())?;
        let capacity = between(address, self.number("_M_impl._M_end_of_storage")?, first.ty())?;
        collection(
            title("", length, capacity),
            Labels::None,
            Items::Contiguous { first, count: length.max(0) as u64 },
        )
    }

    /// Its storage is a union of the first alternative and a union of the rest.
    fn variant(&self) -> Result<Container> {
        let (name, index) = (abbreviated(self.own_name()), self.number("_M_index")?);
        if index == u8::MAX.into() {
            return collection(
                name + " [no contained value]",
                Labels::None,
                Items::Listed(Vec::new()),
            );
        }
        let slot = self.get(&format!(
            "_M_u.{}_M_first",
            "_M_rest.".repeat(index.min(u8::MAX.into()) as usize)
        ))?;
        let held = slot.part(self.argument(&slot, 0)?, 0);
        collection(format!("{name} [index {index}]"), Labels::None, Items::Listed(vec![held]))
    }

    /// Each level of a tuple derives from the rest of the tuple, and then from its own element.
    fn tuple(&self, level: &Value, depth: usize) -> Result<Vec<Value>> {
        let members =
            level.ty().as_record().filter(|_| depth < MAX_DEPTH).map(|record| record.members());
        let bases: Vec<_> =
            members.unwrap_or_default().iter().filter(|member| member.is_base()).collect();
        let named = |template| bases.iter().find(|base| template_of(&base.ty()) == Some(template));
        let mut items = Vec::new();
        if let Some(head) = named("_Head_base") {
            let head = level.member(head, self.env)?;
            items.push(head.field("_M_head_impl", self.env).unwrap_or(head));
        }
        if let Some(rest) = named("_Tuple_impl") {
            items.extend(self.tuple(&level.member(rest, self.env)?, depth + 1)?);
        }
        Ok(items)
    }

    fn pointer(&self, state: String, pointer: Vec<Value>) -> Result<Container> {
        let target = self.argument(self.object, 0)?.brief_name(Language::Cpp);
        collection(
            format!("std::{}<{target}>{state}", self.template),
            Labels::Fixed("get()"),
            Items::Listed(pointer),
        )
    }

    fn use_counts(&self) -> Result<String> {
        let counts = self.get("_M_refcount._M_pi")?;
        if counts.bits(self.env)? == 0 {
            return Ok(" (empty)".into());
        }
        // The counts follow the pointer to the virtual table.
        let counts = counts.pointee(self.env)?;
        let (uses, weak) = (
            counts.part(Type::int(), 8).bits(self.env)?,
            counts.part(Type::int(), 12).bits(self.env)?,
        );
        Ok(if uses == 0 {
            format!(" (expired, weak count {weak})")
        } else {
            format!(" (use count {uses}, weak count {})", weak - 1)
        })
    }

    fn node_iterator(&self, header: u64) -> Result<Container> {
        match self.number("_M_node")? {
            0 => bail!("The iterator points nowhere."),
            node => {
                Ok(Container::Item(items::in_node(&self.argument(self.object, 0)?, node, header)))
            }
        }
    }
}
