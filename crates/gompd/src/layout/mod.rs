//! Where one build of libgomp keeps things.
//!
//! There are three sources: the constants that a build may export, what its accessors' machine code
//! reads, and the layouts of the released versions. They must not disagree.

mod accessors;
mod fields;
mod spin;

use std::collections::BTreeMap;

use ompd_abi::Rc;

pub use fields::{Field, Global};

use crate::symbols::Symbols;
use crate::{Program, Refusal};
use accessors::{Claim, Observations};

/// The place of a scalar: an offset in a structure, or an address.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Place {
    pub at: u64,
    pub size: usize,
}

/// The offsets of libgomp's members and the addresses of its variables, as far as they were found.
#[derive(Clone, Debug, Default)]
pub struct Layout {
    pub(crate) fields: BTreeMap<Field, Place>,
    pub(crate) globals: BTreeMap<Global, Place>,
    /// From the thread pointer to the thread's structure.
    pub(crate) thread_offset: Option<u64>,
    /// It is that of a released version.
    pub(crate) is_released: bool,
}

impl Layout {
    /// Each member that was found, with its offset.
    pub fn fields(&self) -> impl Iterator<Item = (Field, u64)> {
        self.fields.iter().map(|(&field, place)| (field, place.at))
    }

    /// The address of a variable, if it was found.
    pub fn global(&self, global: Global) -> Option<u64> {
        self.globals.get(&global).map(|place| place.at)
    }

    pub(crate) fn find(program: &dyn Program, symbols: &Symbols) -> Result<Self, Refusal> {
        let exported = exported_fields(program, symbols);
        let seen = Observations::make(program, symbols)?;
        if exported.is_empty() && seen.thread_number.is_none() {
            return Err(Refusal::incompatible(
                match symbols.in_libgomp(program, "omp_get_thread_num") {
                    Some(_) => "its omp_get_thread_num is not that of libgomp 9 to 16",
                    None => "it has no libgomp, or a static one without symbols",
                },
            ));
        }
        let mut released = fields::released().filter_map(|mut fields| {
            for (&field, &place) in &exported {
                (fields.insert(field, place).is_none_or(|known| known == place)).then_some(())?;
            }
            Self { fields, is_released: true, ..Self::default() }.agreeing_with(&seen.claims)
        });
        let mut layout = match (released.next(), released.next()) {
            (Some(layout), None) => Some(layout),
            _ if exported.is_empty() => None,
            _ => Self { fields: exported.clone(), ..Self::default() }.agreeing_with(&seen.claims),
        }
        .ok_or(Refusal::incompatible(match exported.is_empty() {
            true => "its libgomp's accessors do not fit one of the layouts of versions 9 to 16",
            false => "its libgomp's accessors contradict the gompd_access constants",
        }))?;

        // libgomp's code relies on these three being first, so no build exports them.
        for first in [Field::Team, Field::TeamSize, Field::Parent] {
            layout.fields.entry(first).or_insert(first.placed(0));
        }
        let anchor = layout.sum(&accessors::THREAD_NUMBER);
        layout.thread_offset =
            seen.thread_number.zip(anchor).map(|(at, anchor)| at.wrapping_sub(anchor));
        layout.globals = seen.globals;
        if let (Some(first), Some(offset)) =
            (seen.global_thread_count, layout.sum(&[Field::ThreadCount]))
        {
            layout.globals.insert(Global::Icvs, Global::Icvs.placed(first.wrapping_sub(offset)));
        }
        for &global in Global::ALL {
            if !layout.globals.contains_key(&global)
                && let Some(address) = symbols.in_libgomp(program, global.symbol())
            {
                layout.globals.insert(global, global.placed(address));
            }
        }
        Ok(layout)
    }

    /// Checks each claim, or learns from it the one offset that it leaves open.
    fn agreeing_with(mut self, claims: &[Claim]) -> Option<Self> {
        for claim in claims {
            let Some(origin) = self.sum(claim.relative_to) else { continue };
            let total = origin.wrapping_add(claim.offset);
            let (known, open): (Vec<Field>, Vec<Field>) =
                claim.path.iter().partition(|field| self.fields.contains_key(field));
            let rest = total.wrapping_sub(self.sum(&known)?);
            match open[..] {
                [] if rest != 0 => return None,
                [field] => {
                    _ = self.fields.insert(field, field.placed(u16::try_from(rest).ok()?.into()))
                }
                _ => {}
            }
        }
        Some(self)
    }

    fn sum(&self, path: &[Field]) -> Option<u64> {
        path.iter().map(|field| Some(self.fields.get(field)?.at)).sum()
    }

    pub(crate) fn place(&self, field: Field) -> crate::Result<Place> {
        self.fields.get(&field).copied().ok_or(Rc::UNAVAILABLE)
    }
}

/// What a libgomp from GCC's OMPD branch says of itself.
fn exported_fields(program: &dyn Program, symbols: &Symbols) -> BTreeMap<Field, Place> {
    let constant = |name: String| program.number(symbols.in_libgomp(program, &name)?, 0, 2).ok();
    let place = |field: Field| {
        let (structure, Some(member)) = field.name() else {
            // The branch has spelt it both ways.
            let size = |end| constant(format!("gompd_sizeof_{}{end}", field.name().0));
            return size("").or_else(|| size("_")).map(|size| field.placed(size));
        };
        let mut place = field.placed(constant(format!("gompd_access_{structure}_{member}"))?);
        match constant(format!("gompd_sizeof_{structure}_{member}")) {
            Some(0) => return None,
            Some(size @ 1..=8) => place.size = size as usize,
            _ => {}
        }
        Some(place)
    };
    if place(Field::CurrentTask).is_none() {
        return BTreeMap::new();
    }
    Field::ALL.iter().filter_map(|&field| Some((field, place(field)?))).collect()
}
