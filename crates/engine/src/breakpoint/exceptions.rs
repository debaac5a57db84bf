//! `catch fpe`: makes waves stop for the arithmetic that gives a NaN or an infinity.
//!
//! A wave traps on what its MODE register enables, and gets that from its kernel's descriptor. So
//! there are three places to write to: the descriptors, the waves that exist, and the waves that a
//! launch under way has yet to start, which are met at their first instruction.

use gpu::{Exceptions, MemoryView, WaveId};
use runtimes::is_users_line;
use symbols::register::{EXEC, sgpr};
use symbols::{LoadedModule, SourceLine, Symbol};

use super::{BreakpointKind, Catch, Trigger};
use crate::inferior::Gpu;
use crate::sites::Site;
use crate::{Engine, HitDetail, Result, ThreadId, ThreadKind};

const CAUGHT: Exceptions = Exceptions::SERIOUS;
const MODE_BITS: u32 = (CAUGHT.0 as u32) << Exceptions::MODE_SHIFT;
/// How many frames of a math library can lie above the program's.
const MAX_DEPTH: usize = 16;

/// What the debugger has done to the exceptions of one GPU runtime.
#[derive(Default)]
pub(crate) struct Arming {
    is_on: bool,
    /// Whether waves may have bits from us, and not from their program.
    was_ever_on: bool,
    is_precise: bool,
    /// On the kernels whose last launch may have read its descriptor before we changed it.
    entries: Vec<Site>,
    /// The newest wave that we armed together with them.
    last_wave: Option<WaveId>,
    /// On the functions with which GCC 12 divides in software, and whether each is for `double`.
    divisions: Vec<(Site, bool)>,
}

/// An arithmetic exception of a wave.
#[derive(Clone, Debug)]
pub struct Exception {
    /// Which ones it raised.
    pub kinds: Exceptions,
    /// The line of the operation, if it is known.
    pub source: Option<SourceLine>,
    /// The lanes that raised it, if they are known.
    pub lanes: Option<u64>,
    /// Whether the wave may have run on past the operation.
    pub is_imprecise: bool,
}

impl Exception {
    /// Its kinds in words, such as `division by zero`.
    pub fn name(&self) -> String {
        let names = [
            (Exceptions::INVALID, "invalid operation"),
            (Exceptions::DIVIDE_BY_ZERO, "division by zero"),
            (Exceptions::OVERFLOW, "overflow"),
        ];
        let raised = names.into_iter().filter(|(kind, _)| self.kinds.intersects(*kind));
        raised.map(|(_, name)| name).collect::<Vec<_>>().join(" and ")
    }
}

/// The descriptors of the program's own kernels.
fn descriptors(loaded: &LoadedModule) -> impl Iterator<Item = Symbol> {
    let symbols = loaded.module.symbols();
    symbols.filter(|it| it.name.ends_with(".kd") && !gpu::is_runtime_kernel(&it.name))
}

impl Gpu {
    /// Makes the launches from now on start their waves as the catchpoints want them.
    pub(crate) fn write_descriptors(&mut self) -> Result<()> {
        self.exceptions.divisions = self.hook_divisions();
        let added = if self.exceptions.is_on { CAUGHT.0 } else { 0 };
        for loaded in self.modules.iter().filter(|_| self.exceptions.was_ever_on) {
            for descriptor in descriptors(loaded) {
                let address = descriptor.address.0.wrapping_add(Exceptions::DESCRIPTOR_BYTE);
                let (address, mut own) = (symbols::FileAddress(address), [0]);
                loaded.module.read(address, &mut own)?;
                self.write(MemoryView::Global, loaded.to_loaded(address), &[own[0] | added])?;
            }
        }
        Ok(())
    }

    fn hook_divisions(&self) -> Vec<(Site, bool)> {
        let mut hooks = Vec::new();
        let from_gcc = self.modules.iter().filter(|it| crate::lanes::is_from_gcc(it));
        for loaded in from_gcc.filter(|_| self.exceptions.is_on) {
            for (name, is_double) in [("__divsf3", false), ("__divdf3", true)] {
                let symbols = loaded.module.symbols_named(name).into_iter();
                let sites =
                    symbols.flat_map(|it| self.sites()?.plant(loaded.to_loaded(it.address)));
                hooks.extend(sites.map(|site| (site, is_double)));
            }
        }
        hooks
    }

    fn hook_entries(&self) -> Vec<Site> {
        let mut sites = Vec::new();
        for loaded in self.modules.iter() {
            let kernels = descriptors(loaded)
                .flat_map(|it| loaded.module.symbols_named(it.name.trim_end_matches(".kd")));
            sites.extend(kernels.flat_map(|it| self.sites()?.plant(loaded.to_loaded(it.address))));
        }
        sites
    }

    /// Makes a stopped wave trap as the catchpoints want, and tells whether it did not before.
    fn write_mode(&self, wave: WaveId) -> Result<bool> {
        let registers = self.device().registers(wave)?;
        let change = |name: &str, cleared: u32, set: u32| -> Result<bool> {
            let Some(register) = registers.iter().find(|it| it.name == name) else {
                return Ok(false);
            };
            let bytes = self.device().read_register(wave, register.id)?;
            let old = u32::from_le_bytes(bytes.try_into().unwrap_or_default());
            let new = old & !cleared | set;
            self.device().write_register(wave, register.id, 0, &new.to_le_bytes())?;
            Ok(new != old)
        };
        // TRAPSTS gathers exceptions that are not enabled too, and they would count now.
        change("trapsts", CAUGHT.0.into(), 0)?;
        change("mode", MODE_BITS, if self.exceptions.is_on { MODE_BITS } else { 0 })
    }
}

impl Engine {
    /// Brings an inferior's GPUs in line with the catchpoints. Its waves are stopped.
    pub(crate) fn arm_exceptions(&mut self, inferior: u32) -> Result<()> {
        let is_wanted = self.breakpoints().any(|breakpoint| {
            breakpoint.is_enabled && matches!(breakpoint.kind, BreakpointKind::Catch(Catch::Fpe))
        });
        self.switch_exceptions(inferior, is_wanted)
    }

    pub(crate) fn switch_exceptions(&mut self, inferior: u32, on: bool) -> Result<()> {
        let Ok(gpu) = self.gpu_mut(inferior) else { return Ok(()) };
        if gpu.sites().is_err() || gpu.exceptions.is_on == on {
            return Ok(());
        }
        let is_precise = match gpu.device().set_precise_arithmetic(on) {
            Err(gpu::Error::NotSupported) => false,
            other => other.map(|()| on)?,
        };
        let entries = if on { gpu.hook_entries() } else { Vec::new() };
        gpu.exceptions =
            Arming { is_on: on, was_ever_on: true, is_precise, entries, ..Arming::default() };
        gpu.write_descriptors()?;
        let hidden = self.runtime_waves(inferior);
        for id in self.threads.matching(|id, _| id.inferior == inferior && !hidden.contains(&id)) {
            if let ThreadKind::Wave(wave) = id.kind {
                let gpu = self.gpu_mut(inferior)?;
                gpu.write_mode(wave)?;
                gpu.exceptions.last_wave = Some(wave);
            }
        }
        Ok(())
    }

    /// Arms a wave that is at a site, if that is the start of a kernel whose launch was too early.
    pub(crate) fn arm_new_wave(&mut self, id: ThreadId, pc: u64) -> Result<()> {
        let (ThreadKind::Wave(wave), gpu) = (id.kind, self.gpu_mut(id.inferior)?) else {
            return Ok(());
        };
        // A new wave that comes armed is of a later launch.
        if gpu.exceptions.entries.iter().any(|site| site.address() == pc)
            && !gpu.write_mode(wave)?
            && Some(wave) > gpu.exceptions.last_wave
        {
            gpu.exceptions.entries.retain(|site| site.address() != pc);
        }
        Ok(())
    }

    /// What is known of the exceptions for which a wave has just stopped, unless they are ones
    /// that its program enabled.
    pub(crate) fn caught_exception(
        &self,
        id: ThreadId,
        wave: WaveId,
        kinds: Exceptions,
    ) -> Result<Option<Exception>> {
        let gpu = self.gpu(id.inferior)?;
        if !gpu.exceptions.was_ever_on || !kinds.intersects(CAUGHT) {
            return Ok(None);
        }
        let origin = gpu.device().simulated().and_then(|simulator| simulator.origin(wave));
        let is_precise = gpu.exceptions.is_precise || origin.is_some();
        let active = self.view(id).register_word(EXEC)?;
        let alone = (is_precise && active.is_power_of_two()).then_some(active);
        let inside = self.pc(id)?.wrapping_sub(1);
        let home = LoadedModule::holding(&gpu.modules, inside).filter(|_| is_precise);
        let source = home.and_then(|loaded| {
            let functions = loaded.module.functions_at(loaded.to_file(inside));
            let calls = functions.into_iter().flat_map(|it| it.call_site());
            loaded.source_at(inside).into_iter().chain(calls).find(is_users_line)
        });
        let lanes = origin.map(|origin| origin.lanes).or(alone);
        Ok(Some(Exception { kinds, source, lanes, is_imprecise: !is_precise }))
    }

    /// The catchpoints that stop a wave at `pc`, if it is about to divide in software there.
    pub(crate) fn division_triggers(&mut self, id: ThreadId, pc: u64) -> Result<Vec<Trigger>> {
        let gpu = self.gpu(id.inferior).ok().filter(|_| id.is_wave());
        let mut hooks = gpu.into_iter().flat_map(|gpu| &gpu.exceptions.divisions);
        let Some(&(_, is_double)) = hooks.find(|(site, _)| site.address() == pc) else {
            return Ok(Vec::new());
        };
        let word = |index: u16| self.view(id).register_word(sgpr(24 + index));
        let (dividend, divisor, quotient) = if is_double {
            let [a, b] = [word(0)? | word(1)? << 32, word(2)? | word(3)? << 32].map(f64::from_bits);
            (a, b, a / b)
        } else {
            let [a, b] = [word(0)?, word(1)?].map(|bits| f32::from_bits(bits as u32));
            (a.into(), b.into(), (a / b).into())
        };
        let kinds = if quotient.is_nan() && !dividend.is_nan() && !divisor.is_nan() {
            Exceptions::INVALID
        } else if !quotient.is_infinite() || dividend.is_infinite() {
            return Ok(Vec::new());
        } else if divisor == 0.0 {
            Exceptions::DIVIDE_BY_ZERO
        } else {
            Exceptions::OVERFLOW
        };
        self.exception_triggers(
            id,
            Exception { kinds, source: None, lanes: Some(1), is_imprecise: false },
        )
    }

    /// The catchpoints that stop a wave for an exception.
    pub(crate) fn exception_triggers(
        &mut self,
        id: ThreadId,
        exception: Exception,
    ) -> Result<Vec<Trigger>> {
        let gpu = self.gpu(id.inferior)?;
        if let (ThreadKind::Wave(wave), false) = (id.kind, gpu.exceptions.is_on) {
            gpu.write_mode(wave)?;
        }
        let level = self.programs_level(id);
        let frame =
            |engine: &mut Self| engine.logical_frame(id, level)?.ok_or(crate::Error::NoStack);
        let mut triggers = Vec::new();
        for number in self.catchpoints(Catch::Fpe) {
            let detail = HitDetail::Exception(exception.clone());
            let trigger = Trigger { lanes: exception.lanes, ..Trigger::new(number, detail) };
            triggers.extend(self.test_trigger(trigger, id, None, frame)?);
        }
        Ok(triggers)
    }

    /// The level of a wave's innermost frame that is not in a math library.
    pub(crate) fn programs_level(&self, id: ThreadId) -> usize {
        let mut frames = self.frames(id).take(MAX_DEPTH);
        // clang gives the call of a `declare variant` function the line of that function.
        let is_its = |it: crate::StackFrame| {
            let declared = it.frame.function().and_then(|function| function.die().declared_at());
            it.frame.source().is_some_and(|it| is_users_line(&it))
                || declared.is_some_and(|it| is_users_line(&it))
        };
        frames.position(is_its).unwrap_or(0)
    }
}
