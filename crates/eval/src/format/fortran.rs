//! Fortran's arrays, strings and derived types.

use super::Printer;
use crate::error::bail;
use crate::types::{Array, Extent, Flavor};
use crate::{Result, Value};

impl Printer<'_> {
    pub(super) fn fortran_array(&mut self, value: &Value, array: &Array) -> Result<()> {
        let mut extents = value.ty().dimensions().chain([array]).map(|dimension| dimension.extent);
        match extents.find(|extent| !matches!(extent, Extent::Known(_))) {
            Some(_) if array.flavor == Flavor::String => {
                return Err(symbols::Error::OptimizedOut.into());
            }
            Some(_) => bail!("The array's size is not known here; give a range, as in a(1:10)."),
            None => {}
        }
        if self.characters(value, array, false)? {
            return Ok(());
        }
        value.check_readable(self.env)?;
        let mut left = self.element_limit() as u64;
        self.inside(|printer| printer.dimension(value, array, &mut left))
    }

    /// One dimension. The limit on elements, of which `left` remain, is for all dimensions together.
    fn dimension(&mut self, value: &Value, array: &Array, left: &mut u64) -> Result<()> {
        let row = array.element.as_array().filter(|row| row.flavor != Flavor::String);
        let counts = array.element.dimensions().map(|dimension| dimension.count().unwrap_or(0));
        let weight = counts.fold(1, u64::saturating_mul).max(1);
        let (count, separator) =
            (array.count().unwrap_or(0), if row.is_some() { " " } else { ", " });
        self.put("(");
        let mut index = 0;
        while index < count {
            if index > 0 {
                self.put(separator);
            }
            if *left == 0 || self.is_full() {
                self.put("...");
                break;
            }
            let run = self.run_length(
                value,
                index,
                count.min(index.saturating_add((*left / weight).max(1))),
            );
            let element = value.element(index as i64)?;
            match row {
                Some(row) => self.dimension(&element, row, left)?,
                None => {
                    self.part(Ok(element));
                    *left -= 1;
                }
            }
            if self.is_repeat(run) {
                self.put(format!("{separator}<repeats {run} times>"));
                *left = left.saturating_sub((run - 1) * weight);
                index += run;
            } else {
                index += 1;
            }
        }
        self.put(")");
        Ok(())
    }

    pub(super) fn derived_type(&mut self, value: &Value) -> Result<()> {
        let members = value.ty().as_record().map(|record| record.members()).unwrap_or_default();
        self.inside_record(value, |printer| {
            printer.put("( ");
            for (index, member) in members.iter().enumerate() {
                printer.put(format!("{}{} = ", if index > 0 { ", " } else { "" }, member.name));
                printer.part(value.member(member, printer.env));
            }
            printer.put(" )");
            Ok(())
        })
    }
}
