//! Values as text, in gdb's notation.

mod array;
mod container;
mod examine;
mod fortran;
mod options;
mod printf;
mod record;
mod scalar;
mod text;

pub use examine::examine;
pub use options::{Format, Options, Style};
pub use printf::printf;
pub use scalar::address_text;
pub(crate) use scalar::{SPACES, symbol_name};
pub use text::printable;
pub(crate) use text::{Encoding, read_string};

use crate::containers::Container;
use crate::env::Env;
use crate::types::{Extent, Kind};
use crate::{Context, Error, Language, Result, Value};

/// Aggregates are cut short with `...` once the text is this long, whatever the settings.
const MAX_TEXT: usize = 4 << 20;

/// The text of `value`. It fails if the value itself is unreadable; an unreadable part of it, or
/// what it points to, is shown as `<error: ...>`.
pub fn format_value(value: &Value, context: &dyn Context, options: &Options) -> Result<String> {
    let env = Env::new(context, options.language);
    let mut printer = Printer::new(&env, options);
    let shown = match options.style {
        Style::Print => printer.top_level(value),
        Style::Nested | Style::Summary => printer.value(value),
    };
    match shown {
        Err(Error::Symbols(symbols::Error::OptimizedOut)) => Ok("<optimized out>".into()),
        shown => shown.map(|()| printer.out),
    }
}

/// The text of a variable in a list, where a failure is `<error reading variable: ...>`.
pub fn format_variable(value: &Result<Value>, context: &dyn Context, options: &Options) -> String {
    match value.clone().and_then(|value| format_value(&value, context, options)) {
        Ok(text) => text,
        Err(Error::Symbols(symbols::Error::OptimizedOut)) => "<optimized out>".into(),
        Err(error) => format!("<error reading variable: {error}>"),
    }
}

/// `<main+4>`, if `address` is inside a symbol.
pub fn symbolic_address(context: &dyn Context, address: u64) -> Option<String> {
    scalar::symbolic(&Env::plain(context), address)
}

struct Printer<'a> {
    env: &'a Env<'a>,
    options: Options,
    out: String,
    /// The aggregates that are open.
    depth: usize,
    /// The static members being shown, which may contain themselves.
    open_statics: Vec<u64>,
    /// The records being shown.
    open_records: Vec<Value>,
    /// The virtual bases of the current object that have been shown.
    shown_bases: Vec<crate::Type>,
    /// What is left of [`array::SCAN_BUDGET`].
    scan_budget: u64,
}

impl<'a> Printer<'a> {
    fn new(env: &'a Env, options: &Options) -> Self {
        let max_depth = options.max_depth.min(crate::types::MAX_DEPTH);
        Self {
            env,
            options: Options { max_depth, ..*options },
            out: String::new(),
            depth: 0,
            open_statics: Vec::new(),
            open_records: Vec::new(),
            shown_bases: Vec::new(),
            scan_budget: array::SCAN_BUDGET,
        }
    }

    fn put(&mut self, text: impl AsRef<str>) {
        self.out += text.as_ref();
    }

    fn is_fortran(&self) -> bool {
        self.options.language == Language::Fortran
    }

    fn is_full(&self) -> bool {
        self.out.len() > MAX_TEXT
    }

    fn element_limit(&self) -> usize {
        self.options.elements.unwrap_or(usize::MAX).min(MAX_TEXT)
    }

    /// The format of scalars; `/s` is the natural one.
    fn format(&self) -> Option<Format> {
        self.options.format.filter(|format| *format != Format::String)
    }

    /// A value with the type that `print` shows before pointers and references.
    fn top_level(&mut self, value: &Value) -> Result<()> {
        let mut value = value.loaded_if_small(self.env)?;
        let language = self.options.language;
        if self.options.object
            && let Some(object) = value.as_run_time_type(self.env)
        {
            value = object;
            if !value.ty().is_indirect() {
                self.put(format!("({}) ", value.ty().name(language)));
            }
        }
        let ty = value.ty();
        let is_plain_string = ty.unqualified().own_name().is_none()
            && ty.is_pointer()
            && ty.target().is_some_and(|target| {
                target.unqualified().own_name() == Some("char") || text::is_wide(target)
            });
        let is_known = !value.is_optimized_out() || value.implicit_target().is_some();
        let is_container = self.container_of(&value).is_some();
        let has_prefix =
            ty.is_reference() || ty.is_pointer() && !is_plain_string && self.format().is_none();
        if has_prefix && is_known && !is_container {
            self.put(format!("({}) ", ty.name(language)));
        }
        self.value(&value)
    }

    /// The container that `value` is or refers to, unless containers are shown raw.
    fn container_of(&self, value: &Value) -> Option<Container> {
        if self.options.raw || value.ty().referent().as_record().is_none() {
            return None;
        }
        Container::recognize(&value.referent(self.env).ok()?, self.env)
    }

    fn value(&mut self, value: &Value) -> Result<()> {
        let ty = value.ty();
        let is_summary = self.options.style == Style::Summary;
        let is_elided = is_summary && ty.referent().is_aggregate();
        let value = &if is_elided { value.clone() } else { value.loaded_if_small(self.env)? };
        if let Some(container) = self.container_of(value) {
            return self.container(container);
        }
        let is_synthetic = value.implicit_target().is_some();
        let is_itemised = value.has_implicit_part() || self.depth > 0 && ty.as_record().is_some();
        let text = match ty.kind() {
            _ if is_elided => "...",
            Kind::Array(array) if array.extent == Extent::NotAllocated => "<not allocated>",
            Kind::Array(array) if array.extent == Extent::NotAssociated => "<not associated>",
            Kind::Pointer { .. } if is_synthetic => "<synthetic pointer>",
            _ if value.is_optimized_out() && !is_itemised => "<optimized out>",
            Kind::Array(array) if self.is_fortran() => return self.fortran_array(value, array),
            Kind::Array(array) => return self.array(value, array),
            Kind::Record(record) if !record.is_complete() => "<incomplete type>",
            Kind::Record(_) if self.is_fortran() => return self.derived_type(value),
            Kind::Record(_) => return self.object(value),
            _ => return self.scalar(value),
        };
        self.put(text);
        Ok(())
    }

    /// A part of a larger value, whose failure does not hide the rest. Says whether it was readable.
    fn part(&mut self, part: Result<Value>) -> bool {
        let shown = part.and_then(|part| self.value(&part));
        self.report(shown)
    }

    fn report(&mut self, shown: Result<()>) -> bool {
        match shown {
            Ok(()) => {}
            Err(Error::Symbols(symbols::Error::OptimizedOut)) => self.put("<optimized out>"),
            Err(error) => {
                self.put(format!("<error: {error}>"));
                return false;
            }
        }
        true
    }

    /// Shows the inside of an aggregate, unless it is too deep.
    fn inside(&mut self, show: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        if self.depth >= self.options.max_depth || self.is_full() {
            self.put(if self.is_fortran() { "(...)" } else { "{...}" });
            return Ok(());
        }
        self.depth += 1;
        let result = show(self);
        self.depth -= 1;
        result
    }

    /// With `pretty`, starts a line for a member of the innermost open aggregate or, with a
    /// `level` of 0, for its closing brace.
    fn new_line(&mut self, level: usize) {
        if self.options.pretty {
            let indent = (self.options.indent + self.depth + level).saturating_sub(1);
            self.put(format!("\n{}", "  ".repeat(indent)));
        }
    }
}
