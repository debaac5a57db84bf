//! Finds the attributes in DWARF whose change leaves it readable, and its meaning absurd.

use std::ops::Range;

use gimli::{DebugAbbrev, DebugInfo, LittleEndian, constants as dw};

/// Where a reference to another entry is, and offsets of entries that it could name instead.
#[derive(Clone)]
pub struct Link {
    pub at: usize,
    pub others: Vec<u32>,
}

/// The references, and the sizes, bounds and locations, of the unit that has `base` as its offset in the file.
pub fn of_first_unit(
    info: &[u8],
    abbreviations: &[u8],
    base: usize,
) -> gimli::Result<(Vec<Link>, Vec<Range<usize>>)> {
    let unit = DebugInfo::new(info, LittleEndian).units().next()?.unwrap();
    let abbreviations = unit.abbreviations(&DebugAbbrev::new(abbreviations, LittleEndian))?;
    let mut entries = unit.entries_raw(&abbreviations, None)?;
    let (mut links, mut numbers, mut open) = (Vec::new(), Vec::new(), Vec::new());
    let mut named = Vec::new();
    while !entries.is_empty() {
        open.truncate(entries.next_depth().max(0) as usize);
        open.push(entries.next_offset().0 as u32);
        let Some(abbreviation) = entries.read_abbreviation()? else { continue };
        for &specification in abbreviation.attributes() {
            let at = base + entries.next_offset().0;
            match entries.read_attribute(specification)?.raw_value() {
                gimli::AttributeValue::UnitRef(entry)
                    if specification.form() == dw::DW_FORM_ref4 =>
                {
                    // The entry itself, those around it and those nearby make cycles.
                    named.push(entry.0 as u32);
                    let others = open.iter().rev().take(2).chain(named.iter().rev().take(6));
                    links.push(Link { at, others: others.copied().collect() });
                }
                _ if [dw::DW_AT_name, dw::DW_AT_linkage_name].contains(&specification.name()) => {}
                _ if specification
                    .name()
                    .static_string()
                    .is_some_and(|it| it.contains("_decl_")) => {}
                _ => numbers.push(at..base + entries.next_offset().0),
            }
        }
    }
    Ok((links, numbers))
}
