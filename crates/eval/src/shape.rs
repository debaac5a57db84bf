//! The program's own notation for the parts of an object: `a[5:10]`, `u(3,4)`, `grid->cells[7]`.

use std::ops::Range;

use crate::env::Env;
use crate::types::{Position, Role};
use crate::{Context, Language, Result, Type, Value};

#[derive(Clone, Copy, Debug)]
struct Dimension {
    lower: i64,
    count: Option<u64>,
}

/// An object in memory, or what a pointer points to, as a run of equal elements.
///
/// It holds nothing of a frame, and its methods take offsets, so it also describes a copy.
#[derive(Clone, Debug)]
pub struct ObjectShape {
    /// The expression for the object or the pointer.
    pub name: String,
    /// The address of the first element.
    pub start: u64,
    /// Where the pointer or the descriptor that leads to it is, if it is in memory.
    pub holder: Option<u64>,
    language: Language,
    element: Type,
    /// The one whose elements are adjacent comes last. A scalar has none.
    dimensions: Vec<Dimension>,
    is_pointer: bool,
}

impl ObjectShape {
    /// That of the value of the expression `name`, which for a pointer is what it points to.
    pub fn of(
        name: &str,
        value: &Value,
        language: Language,
        context: &dyn Context,
    ) -> Option<Self> {
        let env = Env::new(context, language);
        let value = value.referent(&env).ok()?;
        Self::behind(name, &value, &env).or_else(|| Self::in_place(name, &value, &env))
    }

    pub(crate) fn in_place(name: &str, value: &Value, env: &Env) -> Option<Self> {
        let (space, start) = value.address().filter(|_| !value.ty().is_strided())?;
        space.is_flat().then(|| Self::new(name, start, value.ty(), env.language))
    }

    pub(crate) fn behind(name: &str, pointer: &Value, env: &Env) -> Option<Self> {
        let target = pointer.ty().target().filter(|target| !target.is_function())?;
        let start = pointer.bits(env).ok()? as u64;
        let target = if target.size() == 0 { target.innermost() } else { target.clone() };
        let target = if target.size() == 0 { Type::char() } else { target };
        let mut shape = Self::new(name, start, &target, env.language);
        // A Fortran pointer is its target.
        if env.language != Language::Fortran || pointer.ty().target()?.size() == 0 {
            let lower = (env.language == Language::Fortran).into();
            shape.dimensions.insert(0, Dimension { lower, count: None });
            shape.is_pointer = true;
        }
        Some(Self { holder: pointer.address().map(|(_, address)| address), ..shape })
    }

    fn new(name: &str, start: u64, ty: &Type, language: Language) -> Self {
        let (mut element, mut dimensions) = (ty, Vec::new());
        while let Some(array) = element.as_array().filter(|_| !element.is_string()) {
            dimensions.push(Dimension { lower: array.lower, count: array.count() });
            element = &array.element;
        }
        let (name, element) = (crate::printable(name), element.clone());
        Self { name, start, holder: None, language, element, dimensions, is_pointer: false }
    }

    /// Its size in bytes, unless its end is not known.
    pub fn size(&self) -> Option<u64> {
        self.dimensions.iter().try_fold(self.element.size(), |size, it| size.checked_mul(it.count?))
    }

    /// The size of one element, which is at least 1.
    pub fn element_size(&self) -> u64 {
        self.element.size().max(1)
    }

    /// Whether it is what a pointer points to, whose end nothing tells.
    pub fn is_pointer(&self) -> bool {
        self.is_pointer
    }

    /// The element whose contents are `bytes`.
    fn value(&self, bytes: &[u8]) -> Value {
        Value::from_bytes(self.element.clone(), bytes.into())
    }

    /// The subscripts of the element at `offset`, in the order of the dimensions.
    fn subscripts(&self, offset: i64) -> Vec<i64> {
        let mut rest = offset.div_euclid(self.element_size().min(i64::MAX as u64) as i64);
        let mut subscripts = vec![0; self.dimensions.len()];
        for (index, Dimension { lower, count }) in self.dimensions.iter().enumerate().rev() {
            let count =
                count.and_then(|it| i64::try_from(it).ok()).filter(|&it| it > 0 && index > 0);
            subscripts[index] =
                count.map_or(rest, |count| rest.rem_euclid(count)).wrapping_add(*lower);
            rest = count.map_or(0, |count| rest.div_euclid(count));
        }
        subscripts
    }

    fn subscripted(&self, mut parts: Vec<String>) -> String {
        match self.language {
            _ if parts.is_empty() => self.name.clone(),
            Language::Fortran => {
                parts.reverse();
                format!("{}({})", self.name, parts.join(","))
            }
            _ if self.name.starts_with(['*', '&', '(']) => {
                format!("({})[{}]", self.name, parts.join("]["))
            }
            _ => format!("{}[{}]", self.name, parts.join("][")),
        }
    }

    /// The element at `offset`, which may lie outside it unless it is a scalar.
    pub fn element(&self, offset: i64) -> Option<String> {
        let is_inside = (0..self.element_size()).contains(&(offset as u64));
        let parts = self.subscripts(offset).iter().map(i64::to_string).collect();
        (is_inside || !self.dimensions.is_empty()).then(|| self.subscripted(parts))
    }

    /// The same, down to the innermost member that holds the `size` bytes there.
    pub fn part(&self, offset: i64, size: u64) -> Option<String> {
        let inner = offset.rem_euclid(self.element_size().min(i64::MAX as u64) as i64) as u64;
        let holds = |member: &&crate::types::Member| {
            matches!(member.position, Position::Bits(at) if member.role == Role::Field
                && !member.name.is_empty()
                && at / 8 <= inner
                && inner.saturating_add(size) - at / 8 <= member.ty().size())
        };
        let members = self.element.as_record().map(|it| it.members()).unwrap_or_default();
        let whole = self.element(offset)?;
        let Some(member @ &crate::types::Member { position: Position::Bits(at), .. }) =
            members.iter().find(holds)
        else {
            return Some(whole);
        };
        let name = match whole.strip_suffix("[0]").filter(|it| self.is_pointer && *it == self.name)
        {
            Some(pointer) => format!("{pointer}->{}", member.name),
            None => format!("{whole}{}{}", separator(self.language), member.name),
        };
        // Only damaged debug information has a record inside itself.
        let shape = Self::new(&name, 0, &member.ty(), self.language);
        let is_smaller = shape.element_size() < self.element_size();
        is_smaller.then(|| shape.part((inner - at / 8) as i64, size)).flatten().or(Some(name))
    }

    /// The bytes at `offsets`, as a `map` clause would name them.
    pub fn section(&self, offsets: Range<u64>) -> String {
        let (size, step) = (offsets.end.saturating_sub(offsets.start), self.element_size());
        if offsets.start == 0 && Some(size) == self.size() {
            return self.name.clone();
        }
        if !offsets.start.is_multiple_of(step)
            || !size.is_multiple_of(step)
            || self.dimensions.is_empty()
        {
            return format!("part of {}", self.name);
        }
        if self.is_pointer && offsets == (0..step) && self.element.as_record().is_some() {
            return format!("*{}", self.name);
        }
        let [first, last] =
            [offsets.start, offsets.end.wrapping_sub(step)].map(|at| self.subscripts(at as i64));
        let counts =
            first.iter().zip(&last).map(|(first, last)| last.wrapping_sub(*first).wrapping_add(1));
        if counts.clone().try_fold(step, |all, it| all.checked_mul(it.try_into().ok()?))
            != Some(size)
        {
            let [first, last] =
                [first, last].map(|it| self.subscripted(it.iter().map(i64::to_string).collect()));
            return format!("{first} to {last}");
        }
        let part = |((first, last), count): ((&i64, &i64), i64)| match self.language {
            Language::Fortran => format!("{first}:{last}"),
            _ => format!("{first}:{count}"),
        };
        self.subscripted(first.iter().zip(&last).zip(counts).map(part).collect())
    }

    /// All of it as a `map` clause would name it, with `n` for a length that is not known.
    pub fn open_section(&self) -> String {
        let part = if self.language == Language::Fortran { "1:n" } else { "0:n" };
        self.subscripted(Vec::from_iter(self.is_pointer.then(|| part.into())))
    }

    /// The text of the element whose contents are `bytes`.
    pub fn format(
        &self,
        bytes: &[u8],
        context: &dyn Context,
        options: &crate::Options,
    ) -> Result<String> {
        let options = crate::Options { language: self.language, pretty: false, ..*options };
        crate::format_value(&self.value(bytes), context, &options)
    }
}

pub(crate) fn separator(language: Language) -> char {
    if language == Language::Fortran { '%' } else { '.' }
}
