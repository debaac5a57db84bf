//! Keeps each breakpoint's locations and sites in step with the modules that come and go.

use std::sync::Arc;

use eval::{CallArguments, Expression, Language};

use super::place::{Matches, code_at};
use super::{Breakpoint, BreakpointKind, Location, Place};
use crate::{Engine, Result, ThreadId};

/// The bytes below the stack pointer that a function may use without moving it.
const RED_ZONE: u64 = 128;

impl Location {
    /// Whether both are the same instruction of the same file.
    pub fn is_same_code(&self, other: &Self) -> bool {
        let module = |location: &Self| location.module.as_ref().map(Arc::as_ptr);
        module(self) == module(other) && self.code.address == other.code.address
    }
}

impl Engine {
    /// Finds every breakpoint's place again in an inferior whose modules have changed.
    pub(crate) fn resolve_breakpoints(&mut self, inferior: u32) {
        self.attendance.is_due = true;
        self.arm_omp_catchpoints(inferior);
        for number in self.breakpoints.all.keys().copied().collect::<Vec<_>>() {
            let _ = self.with_breakpoint(number, |engine, breakpoint| {
                engine.resolve(breakpoint, inferior);
                engine.plant(breakpoint);
                Ok(())
            });
        }
    }

    /// Evaluates again the addresses that lay in an older build of a program.
    pub(crate) fn reanchor_breakpoints(&mut self) {
        let Some(current) = self.selected_inferior().executable.clone() else { return };
        for number in self.breakpoints.all.keys().copied().collect::<Vec<_>>() {
            // One whose expression has lost its meaning stays pending.
            let _ = self.with_breakpoint(number, |engine, breakpoint| {
                if let BreakpointKind::Code(place) | BreakpointKind::Dprintf(place, _) =
                    &mut breakpoint.kind
                    && let Place::Address { expression, module: Some(old), .. } = &*place
                    && old.path() == current.path()
                    && !Arc::ptr_eq(old, &current)
                {
                    *place = engine.address_place(&expression.clone())?;
                    breakpoint.matches = Matches::default();
                    engine.resolve(breakpoint, engine.selection.inferior);
                }
                Ok(())
            });
        }
    }

    pub(super) fn locate_in(
        &self,
        number: u32,
        place: &Place,
        matches: &mut Matches,
    ) -> Result<Vec<Location>> {
        let found = place.find(self.inferior(number)?, matches)?.into_iter();
        let location =
            |(searched, code): (Option<super::place::Searched>, symbols::CodeLocation)| {
                let bias = searched.as_ref().map_or(Some(0), |(_, bias)| *bias);
                Location {
                    inferior: number,
                    module: searched.map(|(module, _)| module),
                    address: bias.map(|bias| code.address.0.wrapping_add(bias)),
                    code,
                    is_enabled: true,
                    test: None,
                    site: None,
                    has_warned: false,
                }
            };
        Ok(found.map(location).collect())
    }

    pub(super) fn resolve(&mut self, breakpoint: &mut Breakpoint, inferior: u32) {
        let Some(place) = breakpoint.kind.place() else { return };
        let mut found =
            self.locate_in(inferior, &place, &mut breakpoint.matches).unwrap_or_default();
        let is_ours = |location: &mut Location| location.inferior == inferior;
        let before: Vec<Location> = breakpoint.locations.extract_if(.., is_ours).collect();
        let first = breakpoint.locations.partition_point(|location| location.inferior < inferior);
        let is_code = !matches!(breakpoint.kind, BreakpointKind::Catch(_));
        for (index, location) in found.iter_mut().enumerate() {
            if let Some(old) = before.iter().find(|old| old.is_same_code(location)) {
                *location = Location { address: location.address, ..old.clone() };
            } else if let Some(text) = breakpoint.condition.as_ref().filter(|_| is_code) {
                location.test = Some(self.parse_at(text, location));
                self.warn_of_invalid_condition(breakpoint.number, first + index, location);
            }
        }
        breakpoint.locations.splice(first..first, found);
    }

    pub(super) fn parse_at(
        &mut self,
        text: &str,
        location: &Location,
    ) -> Result<Expression, String> {
        let language =
            location.code.function.as_ref().map(|it| Language::from(it.die().language()));
        let context = self.static_context(location.inferior);
        let language = language.unwrap_or_default();
        match &location.module {
            Some(module) => {
                Expression::parse_at(text, language, &context, module, location.code.address)
            }
            None => Expression::parse(text, language, &context),
        }
        .map_err(|error| error.to_string())
    }

    pub(super) fn warn_of_invalid_condition(
        &mut self,
        number: u32,
        index: usize,
        location: &Location,
    ) {
        if let Some(Err(cause)) = &location.test {
            let id = format!("{number}.{}", index + 1);
            self.warn(format!(
                "failed to validate condition at location {id}, disabling:\n  {cause}"
            ));
        }
    }

    /// Gives a site to each location that should stop threads, and takes it from the others.
    pub(super) fn plant(&mut self, breakpoint: &mut Breakpoint) {
        for location in &mut breakpoint.locations {
            let is_active =
                breakpoint.is_enabled && location.is_enabled && !location.has_invalid_condition();
            let inferior = self.inferiors.get(&location.inferior);
            let table = inferior.and_then(|inferior| inferior.sites(location.gpu().is_some()).ok());
            let (true, Some(table), Some(address)) = (is_active, table, location.address) else {
                location.site = None;
                continue;
            };
            let planted = table.plant(address);
            location.site = planted.as_ref().ok().cloned();
            // A bare address may be in a library that is still to be loaded.
            let is_final = self.live(location.inferior).is_ok_and(|live| live.is_initialised);
            if let (Err(cause), true, false) = (planted, is_final, location.has_warned) {
                location.has_warned = true;
                self.warn(format!("Cannot insert breakpoint {}.\n{cause}", breakpoint.number));
            }
        }
    }

    /// Moves the locations that are on an ifunc's resolver to the function that it chooses, which
    /// `thread` finds out by calling it. With `only`, the thread is about to run that resolver.
    pub(crate) fn resolve_indirect_functions(&mut self, thread: ThreadId, only: Option<u64>) {
        let is_wanted = |location: &Location| {
            location.code.is_indirect
                && location.inferior == thread.inferior
                && location.site.is_some()
                && only.is_none_or(|address| location.address == Some(address))
        };
        let locations = self.breakpoints().flat_map(|breakpoint| &breakpoint.locations);
        let resolvers: Vec<u64> =
            locations.filter(|it| is_wanted(it)).filter_map(|it| it.address).collect();
        for resolver in resolvers {
            let Ok(registers) = self.general_registers(thread) else { return };
            let stack_pointer = registers.sp().wrapping_sub(RED_ZONE) & !15;
            let arguments = CallArguments { stack_pointer, ..CallArguments::default() };
            let Ok(returned) = self.call_quietly(thread, resolver, &arguments) else { continue };
            let inferior = &self.inferiors[&thread.inferior];
            let Some(home) = inferior.module_at(returned.integer[0]).cloned() else {
                continue;
            };
            let chosen = home.module.after_prologue(home.to_file(returned.integer[0]));
            for breakpoint in self.breakpoints.all.values_mut() {
                for location in
                    breakpoint.locations.iter().filter(|it| it.address == Some(resolver))
                {
                    if let Some(module) =
                        location.module.as_ref().filter(|_| location.code.is_indirect)
                    {
                        let target = code_at(Some(&home.module), chosen);
                        breakpoint.matches.redirect(
                            module,
                            location.code.address,
                            &home.module,
                            target,
                        );
                    }
                }
            }
            self.resolve_breakpoints(thread.inferior);
        }
    }
}
