//! The standard library's containers, in the words of its own printers for gdb.

use super::{Printer, Style};
use crate::containers::{Collection, Container, Labels};
use crate::{Result, Value};

impl Printer<'_> {
    pub(super) fn container(&mut self, container: Container) -> Result<()> {
        match container {
            Container::Text { first, length, encoding } => {
                let shown =
                    length.min(self.element_limit() as u64).min(crate::value::MAX_LOADED / 4);
                let text =
                    first.with_type(crate::Type::char().array(Some(shown * encoding.width as u64)));
                let bytes = if shown == 0 { Vec::new() } else { text.complete_bytes(self.env)? };
                self.string(&bytes, encoding, shown < length);
                Ok(())
            }
            Container::Item(item) => self.value(&item),
            Container::Wrapper(before, member, after) => self.inside(|printer| {
                printer.put(before);
                printer.part(Ok(member));
                printer.put(after);
                Ok(())
            }),
            Container::Collection(collection) => self.collection(collection),
        }
    }

    fn collection(&mut self, Collection { title, labels, items }: Collection) -> Result<()> {
        self.put(title);
        let mut items = items.into_iter(self.env).enumerate().peekable();
        if items.peek().is_none() {
            return Ok(());
        }
        self.put(" = ");
        if self.options.style == Style::Summary {
            self.put("{...}");
            return Ok(());
        }
        let has_lines = self.options.pretty && labels != Labels::None;
        // A key counts as an element.
        let limit = self.element_limit().div_ceil(if labels == Labels::Keys { 2 } else { 1 });
        self.inside(|printer| {
            printer.put("{");
            while let Some((index, item)) =
                items.next_if(|(index, _)| *index < limit && !printer.is_full())
            {
                if index > 0 {
                    printer.put(if has_lines { "," } else { ", " });
                }
                if has_lines {
                    printer.new_line(1);
                }
                if !printer.item(item, index, labels) {
                    break;
                }
            }
            if items.peek().is_some() {
                if has_lines {
                    printer.new_line(1);
                }
                printer.put("...");
            }
            if has_lines {
                printer.new_line(0);
            }
            printer.put("}");
            Ok(())
        })
    }

    /// Whether it could be read.
    fn item(&mut self, item: Result<Value>, index: usize, labels: Labels) -> bool {
        let Ok(value) = &item else { return self.part(item) };
        match labels {
            Labels::None => {}
            Labels::CountedFrom(first) => self.put(format!("[{}] = ", first + index)),
            Labels::Fixed(label) => self.put(format!("{label} = ")),
            Labels::Keys => {
                self.put("[");
                self.part(value.field("first", self.env));
                self.put("] = ");
                return self.part(value.field("second", self.env));
            }
        }
        self.part(item)
    }
}
