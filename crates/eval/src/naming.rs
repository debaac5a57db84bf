//! From an address back to an expression for what lies there, such as `accounts[2].lock`.

use symbols::{Die, dw};

use crate::env::Env;
use crate::types::{Kind, Role};
use crate::{Context, Language, Type, Value};

/// How many pointers are followed from a variable.
const MAX_POINTERS: u32 = 2;
/// How many objects one search looks at.
const MAX_VISITS: u32 = 20_000;
/// How far a pointer may be indexed, since the size of its block is not known.
const MAX_INDEX: u64 = 1 << 16;

/// An expression for an object.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct ObjectName {
    /// 0 if the object is a variable or part of one. It grows with each pointer or reference on the way, and
    /// with the index that a pointer is given. The name with the least is the best.
    pub remoteness: u64,
    /// The expression.
    pub text: String,
}

/// The best name that the frame's variables, and those of its source file, have for the object at
/// `address`. `is_wanted` picks out its type by name from those that start at the same address.
pub fn name_object(
    context: &dyn Context,
    address: u64,
    is_wanted: fn(&str) -> bool,
) -> Option<ObjectName> {
    let frame = context.frame()?;
    let env = Env::new(context, frame.language().map_or(Language::C, Language::from));
    let mut variables = crate::locals(context)?;
    variables.extend(crate::arguments(context)?);
    let globals = globals_under(&frame.function()?.die().unit(), 0);
    variables.extend(globals.iter().filter_map(|die| {
        Some((crate::printable(die.name()?), Value::of_variable(die, &Type::of(die), &env)))
    }));
    let mut search = Search { env: &env, address, is_wanted, visits: 0, best: None };
    for (name, value) in variables {
        // What a compiler has made up is no help to the user.
        if let (Ok(value), false) = (value, name.contains('.')) {
            search.visit(&value, name, 0, MAX_POINTERS);
        }
    }
    search.best
}

fn globals_under(scope: &Die, depth: u32) -> Vec<Die> {
    let within = |die: Die| match die.tag() {
        dw::DW_TAG_variable if die.has(dw::DW_AT_location) => vec![die],
        dw::DW_TAG_module | dw::DW_TAG_namespace if depth < 4 => globals_under(&die, depth + 1),
        _ => Vec::new(),
    };
    scope.children().into_iter().flat_map(within).collect()
}

struct Search<'a> {
    env: &'a Env<'a>,
    address: u64,
    is_wanted: fn(&str) -> bool,
    visits: u32,
    best: Option<ObjectName>,
}

impl Search<'_> {
    fn visit(&mut self, value: &Value, text: String, remoteness: u64, pointers: u32) -> Option<()> {
        self.visits += 1;
        (self.visits < MAX_VISITS && text.len() < 200).then_some(())?;
        let remoteness = remoteness + u64::from(value.ty().is_reference());
        let value = value.referent(self.env).ok()?;
        let offset = value.address().and_then(|(_, start)| self.address.checked_sub(start));
        let is_target = self.is_target(value.ty());
        if is_target || value.ty().is_integral() {
            let name = ObjectName { remoteness, text };
            if is_target && offset == Some(0) && self.best.as_ref().is_none_or(|it| name < *it) {
                self.best = Some(name);
            }
            return None;
        }
        match value.ty().kind() {
            Kind::Array(_) => {
                let (element, indices) = self.element_around(&value)?;
                self.visit(&element, parenthesised(&text) + &indices, remoteness, pointers)
            }
            Kind::Record(_) if let Some(elements) = self.vector_elements(&value) => {
                self.visit(&elements, text, remoteness, pointers)
            }
            Kind::Record(record) => {
                for member in record.members().iter().filter(|it| it.role != Role::Static) {
                    let Ok(part) = value.member(member, self.env) else { continue };
                    self.visit(&part, self.select(&text, &member.name), remoteness, pointers);
                }
                None
            }
            Kind::Pointer { target, .. } => {
                let (pointers, first) = (pointers.checked_sub(1)?, value.pointee(self.env).ok()?);
                if self.env.language == Language::Fortran {
                    return self.visit(&first, text, remoteness + 1, pointers);
                }
                self.visit(&first, format!("*{text}"), remoteness + 1, pointers);
                let distance = self.address.checked_sub(first.address()?.1)?;
                let index = distance.checked_div(target.size()).filter(|&it| it > 0)?;
                (index < MAX_INDEX).then_some(())?;
                let element = first.part(target.clone(), (index * target.size()) as i64);
                let text = format!("{}[{index}]", parenthesised(&text));
                self.visit(&element, text, remoteness + 2 + index, 0)
            }
            _ => None,
        }
    }

    /// Fortran has no types of its own for handles, only kinds of integer.
    fn is_target(&self, ty: &Type) -> bool {
        ty.aliases().any(self.is_wanted)
            || self.env.language == Language::Fortran && ty.is_integral()
    }

    /// What a `std::vector` holds, as an array.
    fn vector_elements(&self, vector: &Value) -> Option<Value> {
        let inside = vector.field("_M_impl", self.env).ok()?;
        let end = |name| inside.field(name, self.env).ok()?.pointee(self.env).ok();
        let (first, past) = (end("_M_start")?, end("_M_finish")?);
        let bytes = past.address()?.1.checked_sub(first.address()?.1)?;
        Some(first.part(first.ty().array(Some(bytes.checked_div(first.ty().size())?)), 0))
    }

    /// The element of an array that holds the address, and its subscripts.
    fn element_around(&self, array: &Value) -> Option<(Value, String)> {
        let (mut element, mut indices) = (array.clone(), Vec::new());
        while let Some(dimension) = element.ty().as_array() {
            let offset = self.address.checked_sub(element.address()?.1)?;
            let index = offset.checked_div(dimension.step().try_into().ok()?)?;
            (index < dimension.count()?).then_some(())?;
            indices.push(dimension.lower.wrapping_add_unsigned(index).to_string());
            element = element.element(index as i64).ok()?;
        }
        if self.env.language == Language::Fortran {
            indices.reverse();
            return Some((element, format!("({})", indices.join(","))));
        }
        Some((element, format!("[{}]", indices.join("]["))))
    }

    fn select(&self, whole: &str, member: &str) -> String {
        match (self.env.language, whole.strip_prefix('*')) {
            // A base class, an anonymous member, or the inside of `std::array`.
            _ if member.is_empty() || member == "_M_elems" => whole.into(),
            (Language::Fortran, _) => format!("{whole}%{member}"),
            (_, Some(pointer)) => format!("{}->{member}", parenthesised(pointer)),
            (_, None) => format!("{whole}.{member}"),
        }
    }
}

fn parenthesised(text: &str) -> String {
    if text.starts_with('*') { format!("({text})") } else { text.into() }
}
