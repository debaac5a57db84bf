//! Lists the objects that a frame can name, so that an address can be given its name.

use symbols::{AddressSpace, Die, Frame, NameKind, ThreadView, dw};

use crate::env::Env;
use crate::shape::separator;
use crate::types::Role;
use crate::{
    CallArguments, Context, Error, Expression, Language, ObjectShape, Register, Result,
    ReturnRegisters, Type, Value,
};

/// How many members deep, and how many objects in all, one survey looks.
const MAX_DEPTH: usize = 3;
const MAX_SHAPES: usize = 2000;

/// A frame in which nothing can be changed or called: text from the source is evaluated in it.
struct ReadOnly<'a>(&'a dyn Context);

fn refused<T>() -> Result<T> {
    Err(Error::Message("This would change the program.".into()))
}

impl Context for ReadOnly<'_> {
    fn view(&self) -> &dyn ThreadView {
        self.0.view()
    }

    fn frame(&self) -> Option<Frame> {
        self.0.frame()
    }

    fn write_memory(&self, _: AddressSpace, _: u64, _: &[u8]) -> Result<()> {
        refused()
    }

    fn write_register(&self, _: u16, _: &[u8]) -> Result<()> {
        refused()
    }

    fn named_register(&self, _: &str) -> Result<Option<Register>> {
        Ok(None)
    }

    fn write_named_register(&self, _: &str, _: &[u8]) -> Result<()> {
        refused()
    }

    fn history_length(&self) -> u64 {
        0
    }

    fn history_value(&self, _: u64) -> Option<Value> {
        None
    }

    fn convenience(&self, _: &str) -> Result<Option<Value>> {
        Ok(None)
    }

    fn set_convenience(&self, _: &str, _: Value) -> Result<()> {
        refused()
    }

    fn call_function(&self, _: u64, _: CallArguments) -> Result<ReturnRegisters> {
        refused()
    }
}

struct Survey<'a> {
    env: Env<'a>,
    shapes: Vec<ObjectShape>,
}

impl<'a> Survey<'a> {
    fn new(context: &'a dyn Context, language: Option<symbols::Language>) -> Self {
        let language = language.map_or(Language::C, Language::from);
        Self { env: Env::new(context, language), shapes: Vec::new() }
    }

    fn add(&mut self, name: &str, value: &Value, holder: Option<u64>, depth: usize) {
        let Ok(value) = value.referent(&self.env) else { return };
        let in_place = ObjectShape::in_place(name, &value, &self.env).map(|mut shape| {
            // Only the elements of a Fortran descriptor's array are elsewhere than its record.
            shape.holder = holder.filter(|_| {
                value.ty().as_array().is_some() && self.env.language == Language::Fortran
            });
            shape
        });
        self.shapes.extend(in_place);
        let behind = ObjectShape::behind(name, &value, &self.env).filter(|it| it.start != 0);
        let (record, prefix) = match behind.is_some().then(|| value.pointee(&self.env)) {
            Some(Ok(record)) if self.env.language != Language::Fortran => {
                (record, format!("{name}->"))
            }
            Some(Ok(record)) => (record, format!("{name}%")),
            _ => (value, format!("{name}{}", separator(self.env.language))),
        };
        self.shapes.extend(behind);
        self.add_members(prefix.trim_start_matches("this->"), &record, depth);
    }

    fn add_members(&mut self, prefix: &str, record: &Value, depth: usize) {
        let members = record.ty().as_record().filter(|_| depth < MAX_DEPTH).map(|it| it.members());
        // The standard library's members are not the program's names.
        let is_wanted =
            |it: &&crate::types::Member| it.role != Role::Static && !it.name.starts_with("_M_");
        for member in members.unwrap_or_default().iter().filter(is_wanted) {
            match record.member(member, &self.env) {
                _ if self.shapes.len() >= MAX_SHAPES => return,
                Ok(value) if member.name.is_empty() => self.add_members(prefix, &value, depth + 1),
                Ok(value) => {
                    let holder = record.address().map(|(_, address)| address);
                    self.add(&format!("{prefix}{}", member.name), &value, holder, depth + 1)
                }
                Err(_) => {}
            }
        }
    }

    fn add_variable(&mut self, die: &Die) {
        let name = die.name().filter(|name| !name.contains('.') && self.shapes.len() < MAX_SHAPES);
        if let (Some(name), Ok(value)) = (name, Value::of_variable(die, &Type::of(die), &self.env))
        {
            self.add(name, &value, None, 0);
        }
    }
}

fn own_variables(frame: &Frame) -> Vec<Die> {
    let scopes = frame.scopes().into_iter().filter(|scope| !scope.is_enclosing);
    let of_scope = |scope: symbols::Scope| {
        let blocks = scope.members().into_iter().filter(|die| die.tag() == dw::DW_TAG_common_block);
        let common = blocks.flat_map(|block| block.children());
        scope.parameters().into_iter().chain(scope.variables()).chain(common)
    };
    // An optimiser gives a variable that is still to be declared the slot of one that is in use.
    let here = frame.source().filter(|_| frame.language() != Some(symbols::Language::Fortran));
    let is_to_come = |die: &Die| {
        let lines = die.declared_at().zip(here.as_ref());
        lines.is_some_and(|(own, here)| own.file == here.file && own.line > here.line)
    };
    scopes.flat_map(of_scope).filter(|die| !is_to_come(die)).collect()
}

/// The frame's own variables, their members, and what those point to.
pub fn shapes_in_frame(context: &dyn Context) -> Vec<ObjectShape> {
    let (context, Some(frame)) = (ReadOnly(context), context.frame()) else { return Vec::new() };
    let mut survey = Survey::new(&context, frame.language());
    own_variables(&frame).iter().for_each(|die| survey.add_variable(die));
    survey.shapes
}

/// The same for a variable that is in no frame.
pub fn shapes_of_global(context: &dyn Context, variable: &Die) -> Vec<ObjectShape> {
    let mut survey = Survey::new(context, Some(variable.language()));
    survey.add_variable(variable);
    survey.shapes
}

/// The same for the variables that `text`, a piece of the program's source, mentions.
pub fn shapes_in_text(context: &dyn Context, text: &str) -> Vec<ObjectShape> {
    let (context, Some(frame)) = (ReadOnly(context), context.frame()) else { return Vec::new() };
    let mut survey = Survey::new(&context, frame.language());
    let language = survey.env.language;
    let text = if language == Language::Fortran { text.to_lowercase() } else { text.into() };
    let own = own_variables(&frame);
    let this = own.iter().find(|die| die.name() == Some("this")).map(Type::of);
    // Most words are not variables, and a search of every library for them would be slow.
    let is_variable = |name: &str| {
        own.iter().any(|die| die.name() == Some(name))
            || this.as_ref().and_then(|this| this.target()?.path_to_member(name)).is_some()
            || frame
                .module()
                .is_some_and(|it| !it.module.lookup(name, NameKind::Variable).is_empty())
    };
    let mut seen = Vec::new();
    for (root, designator) in designators(&text) {
        if seen.contains(&designator) || survey.shapes.len() >= MAX_SHAPES || !is_variable(root) {
            continue;
        }
        seen.push(designator);
        if let Ok(value) =
            Expression::parse(designator, language, &context).and_then(|it| it.evaluate(&context))
        {
            survey.add(designator, &value, None, 0);
        }
    }
    survey.shapes
}

/// Each variable in `text`, alone and with each longer chain of members and plain subscripts.
fn designators(text: &str) -> Vec<(&str, &str)> {
    let is_letter = |it: char| it.is_alphanumeric() || it == '_';
    let after_name = |rest: &'_ str| {
        Some(rest.find(|it| !is_letter(it)).unwrap_or(rest.len())).filter(|&it| it > 0)
    };
    let step = |rest: &str| match rest.as_bytes() {
        [b'-', b'>', ..] => after_name(&rest[2..]).map(|length| length + 2),
        [b'.' | b'%', ..] => after_name(&rest[1..]).map(|length| length + 1),
        [open @ (b'[' | b'('), ..] => {
            let end = rest[1..].find(|it| !is_letter(it) && !"+-*, ".contains(it))? + 1;
            // An element matters only if it leads on, to a member or to what it points to.
            let closers: &[&str] = if *open == b'[' { &["][", "].", "]->"] } else { &[")%"] };
            closers.iter().any(|closer| rest[end..].starts_with(closer)).then_some(end + 1)
        }
        _ => None,
    };
    let mut found = Vec::new();
    for (start, first) in text.char_indices() {
        let before = &text[..start];
        if !is_letter(first)
            || first.is_numeric()
            || before.ends_with(|it| is_letter(it) || ".%".contains(it))
            || before.ends_with("->")
        {
            continue;
        }
        let mut end = start + after_name(&text[start..]).unwrap_or(0);
        let root = &text[start..end];
        found.push((root, root));
        for _ in 0..2 * MAX_DEPTH {
            let Some(length) = step(&text[end..]) else { break };
            end += length;
            found.push((root, &text[start..end]));
        }
    }
    found
}
