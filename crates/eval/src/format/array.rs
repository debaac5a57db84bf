//! The arrays of C and C++, and the search for repeated elements.

use super::Printer;
use super::text::Encoding;
use crate::types::{Array, Extent, Flavor};
use crate::value::MAX_LOADED;
use crate::{Result, Value};

/// The bytes that one value may have compared in search of repeats. A read counts as `READ_COST`.
pub(super) const SCAN_BUDGET: u64 = 1 << 30;
const READ_COST: u64 = 4096;

impl Printer<'_> {
    pub(super) fn is_repeat(&self, count: u64) -> bool {
        self.options.repeats.is_some_and(|threshold| count > threshold as u64)
    }

    /// How many elements from `start` on, and before `end`, are the same as the first of them.
    pub(super) fn run_length(&mut self, array: &Value, start: u64, end: u64) -> u64 {
        let env = self.env;
        let read =
            |index: u64, count| array.elements(index as i64, Some(count))?.complete_bytes(env);
        let first = self
            .options
            .repeats
            .and_then(|_| read(start, 1).ok())
            .filter(|first| !first.is_empty());
        let Some(first) = first else { return self.missing_run_length(array, start, end) };
        let size = first.len() as u64;
        let reads_each = if array.ty().is_strided() { size.div_ceil(8) } else { 0 };
        let (mut next, mut window) = (start + 1, 1);
        while next < end && self.scan_budget > 0 {
            let count = window.min(end - next);
            self.scan_budget = self
                .scan_budget
                .saturating_sub(count * (size + reads_each * READ_COST) + READ_COST);
            let Ok(bytes) = read(next, count) else {
                if count == 1 {
                    break;
                }
                window = 1;
                continue;
            };
            // Each element equals the one before it if the bytes equal themselves moved by one.
            let rest = &bytes[first.len()..];
            if !bytes.starts_with(&first) || !bytes.starts_with(rest) {
                return next - start
                    + bytes.chunks(first.len()).take_while(|other| *other == first).count() as u64;
            }
            next += count;
            window = (window * 4).min(MAX_LOADED / size).max(1);
        }
        next - start
    }

    /// The same for elements that were optimised out.
    fn missing_run_length(&self, array: &Value, start: u64, end: u64) -> u64 {
        let is_missing = |index: &u64| {
            array.element(*index as i64).is_ok_and(|element| element.is_optimized_out())
        };
        (start..end).take(READ_COST as usize).take_while(is_missing).count().max(1) as u64
    }

    /// The elements of a character array as a string, if all are known.
    pub(super) fn characters(
        &mut self,
        value: &Value,
        array: &Array,
        is_terminated: bool,
    ) -> Result<bool> {
        let encoding = Encoding::of(&array.element)
            .filter(|_| self.format().is_none() && array.flavor != Flavor::Vector);
        let Some((encoding, count)) = encoding.zip(array.count()) else { return Ok(false) };
        let shown = count.min(MAX_LOADED / array.element.size());
        let start = value.elements(0, Some(shown))?;
        let contents = start.contents(self.env)?;
        if contents.missing.is_empty() {
            let bytes = &contents.bytes[..];
            let text = bytes
                .strip_suffix(&[0; 4][..encoding.width])
                .filter(|_| is_terminated && shown == count);
            self.string(text.unwrap_or(bytes), encoding, shown < count);
        }
        Ok(contents.missing.is_empty())
    }

    pub(super) fn array(&mut self, value: &Value, array: &Array) -> Result<()> {
        if array.extent == Extent::Variable {
            return Err(symbols::Error::OptimizedOut.into());
        }
        let Some(count) = array.count().filter(|_| value.ty().size() > 0) else {
            match value.address() {
                Some((space, address)) => self.pointer(&array.element, space, address),
                None => self.put("{}"),
            }
            return Ok(());
        };
        if self.characters(value, array, true)? {
            return Ok(());
        }
        value.check_readable(self.env)?;
        self.inside(|printer| {
            printer.put("{");
            let (mut index, mut shown) = (0, 0);
            while index < count && shown < printer.element_limit() && !printer.is_full() {
                if index > 0 {
                    printer.put(", ");
                }
                let run = printer.run_length(value, index, count);
                if !printer.part(value.element(index as i64))
                    && count > index + 1
                    && value.known_bytes().is_none()
                {
                    break;
                }
                if printer.is_repeat(run) {
                    printer.put(format!(" <repeats {run} times>"));
                    (index, shown) =
                        (index + run, shown + printer.options.repeats.unwrap_or(0).max(1));
                } else {
                    (index, shown) = (index + 1, shown + 1);
                }
            }
            printer.put(if index < count { "...}" } else { "}" });
            Ok(())
        })
    }
}
