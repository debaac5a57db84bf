//! The containers' own methods, answered from memory.

use super::{Container, Items, Labels, Reader, elements, template_of};
use crate::env::Env;
use crate::error::{bail, error};
use crate::{Language, Result, Type, Value};

/// The most elements of a map that are searched for a key.
const MAX_SEARCHED: usize = 100_000;

impl Container {
    /// `object.method(arguments)` for the accessors that the compiler usually leaves no code for.
    pub(crate) fn method(
        object: &Value,
        method: &str,
        arguments: &[Value],
        env: &Env,
    ) -> Option<Result<Value>> {
        let template = template_of(object.ty())?;
        let items = match Self::recognize(object, env) {
            _ if template == "array" => {
                let array = object.field("_M_elems", env).ok()?;
                Items::Contiguous {
                    count: array.ty().as_array()?.count()?,
                    first: array.element(0).ok()?,
                }
            }
            Some(Self::Text { .. })
                if let ("operator==" | "operator!=", [other]) = (method, arguments) =>
            {
                return Some(
                    is_equal(object, other, env)
                        .map(|equal| Language::Cpp.truth(equal == (method == "operator=="))),
                );
            }
            Some(Self::Collection(map))
                if let ("operator[]" | "at", [key], Labels::Keys) =
                    (method, arguments, map.labels) =>
            {
                return Some(mapped(map.items, key, env));
            }
            Some(Self::Text { first, length, .. }) => Items::Contiguous { first, count: length },
            Some(Self::Item(item)) if method == "operator*" => return Some(Ok(item)),
            Some(Self::Item(item)) if method == "operator->" => return Some(item.address_of(env)),
            Some(Self::Collection(collection)) => collection.items,
            _ => return None,
        };
        let is_pointer = template.ends_with("_ptr");
        let size = || match &items {
            Items::Tree { count, .. } => Ok(*count),
            Items::Chain { .. } => {
                let reader = Reader { object, template, env };
                reader
                    .number("_M_h._M_element_count")
                    .or_else(|_| reader.number("_M_impl._M_node._M_size"))
            }
            _ => items.count().ok_or_else(|| error!("The container's size is not known.")),
        };
        let at = |index: i128| match size()? {
            _ if env.dry.get() && matches!(items, Items::Contiguous { .. }) => items.get(0, env),
            size if (0..i128::from(size)).contains(&index) => items.get(index as u64, env),
            size => bail!("Index {index} is out of range: the container has {}.", elements(size)),
        };
        Some(match (method, arguments) {
            ("get" | "operator->", []) if is_pointer => items.get(0, env),
            ("operator*", []) if is_pointer => {
                items.get(0, env).and_then(|pointer| pointer.pointee(env))
            }
            ("operator[]", [index]) if is_pointer => index.to_integer(env).and_then(|index| {
                let first = items.get(0, env)?.pointee(env)?;
                Items::Contiguous { first, count: 0 }.get(index as u64, env)
            }),
            ("has_value", []) if template == "optional" => {
                Ok(Language::Cpp.truth(items.count() == Some(1)))
            }
            ("value" | "operator*", []) if template == "optional" => at(0),
            ("operator->", []) if template == "optional" => {
                at(0).and_then(|value| value.address_of(env))
            }
            _ if matches!(items, Items::Listed(_)) => return None,
            ("size" | "length", []) => {
                size().map(|size| Value::from_integer(Type::unsigned_long(), size.into()))
            }
            ("empty", []) => size().map(|size| Language::Cpp.truth(size == 0)),
            _ if items.count().is_none() => return None,
            ("operator[]" | "at", [index]) => index.to_integer(env).and_then(at),
            ("front", []) => at(0),
            ("back", []) => size().and_then(|size| at(i128::from(size) - 1)),
            ("data" | "c_str", []) if matches!(items, Items::Contiguous { .. }) => {
                items.get(0, env).and_then(|first| first.address_of(env))
            }
            _ => return None,
        })
    }
}

/// Whether two strings, or two integers or pointers, are equal.
fn is_equal(own: &Value, other: &Value, env: &Env) -> Result<bool> {
    match Container::recognize(own, env) {
        Some(Container::Text { encoding, .. }) if encoding.width == 1 => {
            let other = other.to_whole_text(env)?;
            Ok(own.to_text(env, other.len() + 1)? == other)
        }
        _ if own.ty().is_integral() || own.ty().is_pointer() => {
            Ok(own.bits(env)? == other.to_integer(env)?)
        }
        _ => bail!("Values of type {} cannot be compared.", own.ty().brief_name(Language::Cpp)),
    }
}

/// What a map holds for `key`. Unlike the program's `[]`, it adds nothing.
fn mapped(pairs: Items, key: &Value, env: &Env) -> Result<Value> {
    if let (Items::Tree { element, .. } | Items::Chain { element, .. }, true) =
        (&pairs, env.dry.get())
    {
        return Value::placeholder(element.clone()).field("second", env);
    }
    for (index, pair) in pairs.into_iter(env).enumerate() {
        if index == MAX_SEARCHED {
            bail!("The key is not among the map's first {MAX_SEARCHED} elements.");
        }
        let pair = pair?;
        if is_equal(&pair.field("first", env)?, key, env)? {
            return pair.field("second", env);
        }
    }
    bail!("The map has no element with that key.")
}
