//! Structures, unions and classes.

use super::Printer;
use crate::error::bail;
use crate::types::{Member, Role};
use crate::{Language, Result, Value};

impl Printer<'_> {
    pub(super) fn object(&mut self, value: &Value) -> Result<()> {
        value.check_readable(self.env)?;
        let outer_bases = std::mem::take(&mut self.shown_bases);
        let result = self.fields(value);
        self.shown_bases = outer_bases;
        result
    }

    /// Refuses a record that lies inside another of its own type, whose text would double with each
    /// level. A static member may be such a record, and has its own guard.
    pub(super) fn inside_record(
        &mut self,
        value: &Value,
        show: impl FnOnce(&mut Self) -> Result<()>,
    ) -> Result<()> {
        let die = |value: &Value| value.ty().as_record()?.die().cloned();
        let holds_it = |outer: &Value| match (outer.address(), value.address()) {
            (Some((_, start)), Some((_, at))) => at.wrapping_sub(start) < outer.ty().size().max(1),
            (outer, inner) => outer == inner,
        };
        let own = die(value).filter(|_| self.open_statics.is_empty());
        if own.is_some()
            && self.open_records.iter().any(|outer| die(outer) == own && holds_it(outer))
        {
            bail!("the object contains itself");
        }
        self.open_records.push(value.clone());
        let result = self.inside(show);
        self.open_records.pop();
        result
    }

    fn fields(&mut self, value: &Value) -> Result<()> {
        let members = value.ty().as_record().map(|record| record.members()).unwrap_or_default();
        let (mut bases, mut fields): (Vec<&Member>, Vec<&Member>) =
            members.iter().partition(|member| member.is_base());
        let is_noise = |base: &&Member| {
            base.ty().own_name().is_some_and(|name| name.starts_with("std::__pair_base<"))
        };
        bases.retain(|base| self.options.raw || !is_noise(base));
        let has_fields = !fields.is_empty();
        fields.retain(|field| field.role != Role::Static || self.options.static_members);
        self.inside_record(value, |printer| {
            printer.put("{");
            for base in &bases {
                printer.base(value, base);
            }
            if !has_fields {
                printer.put("<No data fields>}");
                return Ok(());
            }
            for (index, field) in fields.iter().enumerate() {
                if index > 0 {
                    printer.put(if printer.options.pretty { "," } else { ", " });
                } else if !bases.is_empty() && printer.options.pretty {
                    printer.new_line(1);
                    printer
                        .put(format!("members of {}:", value.ty().stripped().name(Language::Cpp)));
                }
                printer.new_line(1);
                printer.field(value, field);
            }
            printer.new_line(0);
            printer.put("}");
            Ok(())
        })
    }

    fn base(&mut self, object: &Value, base: &Member) {
        let ty = base.ty();
        if base.role == Role::VirtualBase {
            if self.shown_bases.iter().any(|shown| shown.is_same(&ty)) {
                return;
            }
            self.shown_bases.push(ty.clone());
        }
        self.new_line(1);
        self.put(format!("<{}> = ", ty.stripped().name(Language::Cpp)));
        match object.member(base, self.env) {
            Ok(part)
                if self.container_of(&part).is_none()
                    && ty.as_record().is_some_and(|record| record.is_complete()) =>
            {
                let shown = self.fields(&part);
                self.report(shown);
            }
            Err(_) if base.role == Role::VirtualBase => self.put("<invalid address>"),
            part => drop(self.part(part)),
        }
        self.put(", ");
    }

    fn field(&mut self, object: &Value, field: &Member) {
        let value = object.member(field, self.env);
        if field.name.is_empty() {
            // Its members belong to the enclosing record, so it is not a level of its own.
            let extra = usize::from(self.options.max_depth < crate::types::MAX_DEPTH);
            self.options.max_depth += extra;
            self.part(value);
            self.options.max_depth -= extra;
            return;
        }
        let is_static = field.role == Role::Static;
        self.put(format!("{}{} = ", if is_static { "static " } else { "" }, field.name));
        let shared = value.as_ref().ok().filter(|value| is_static && value.ty().is_aggregate());
        match shared.and_then(Value::address) {
            Some((_, address)) if self.open_statics.contains(&address) => {
                self.put("<same as static member of an already seen type>");
            }
            Some((_, address)) => {
                self.open_statics.push(address);
                self.part(value);
                self.open_statics.pop();
            }
            None => drop(self.part(value)),
        }
    }
}
