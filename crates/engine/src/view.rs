//! A thread's registers and memory, as symbols and expressions see them.

use gpu::MemoryView;
use host::{GeneralRegisters, Register, Registers};
use symbols::register::{EXEC, PC};
use symbols::{AddressSpace, Architecture, LoadedModule, ThreadView};

use crate::error::{bail, error};
use crate::inferior::Target;
use crate::{Engine, Error, Inferior, Result, ThreadId, ThreadKind};

/// Device memory is allocated in multiples of this.
const PAGE: u64 = 4096;

/// Whose registers and memory are meant.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Viewpoint {
    pub inferior: u32,
    /// Without one there is only memory.
    pub thread: Option<ThreadKind>,
    /// Use the registers that were saved for this call by the debugger, counted from the outermost.
    pub before_call: Option<usize>,
}

impl From<ThreadId> for Viewpoint {
    fn from(id: ThreadId) -> Self {
        Self { inferior: id.inferior, thread: Some(id.kind), before_call: None }
    }
}

impl Viewpoint {
    pub fn thread_id(self) -> Result<ThreadId> {
        let kind = self.thread.ok_or_else(|| error!("No registers."))?;
        Ok(ThreadId { inferior: self.inferior, kind })
    }

    pub fn is_wave(self) -> bool {
        matches!(self.thread, Some(ThreadKind::Wave(_)))
    }
}

#[derive(Clone, Copy)]
pub(crate) struct View<'a> {
    engine: &'a Engine,
    point: Viewpoint,
    /// Whether what is read is the thread's stack, which nothing else changes while it stands still.
    reads_stack: bool,
}

impl View<'_> {
    pub fn of_stack(self, reads_stack: bool) -> Self {
        Self { reads_stack, ..self }
    }

    fn inferior(&self) -> Result<&Inferior> {
        self.engine.inferiors.get(&self.point.inferior).ok_or(Error::NotRunning)
    }

    fn wave_memory(&self, space: AddressSpace) -> Option<MemoryView> {
        let Some(ThreadKind::Wave(wave)) = self.point.thread else { return None };
        Some(match space {
            AddressSpace::GLOBAL => MemoryView::Global,
            _ => MemoryView::Lane { wave, lane: self.lane(), space },
        })
    }

    pub fn read(&self, space: AddressSpace, address: u64, buffer: &mut [u8]) -> Result<()> {
        let inferior = self.inferior()?;
        match self.wave_memory(space) {
            Some(memory) => inferior.gpu()?.read(memory, address, buffer),
            None if space == AddressSpace::GLOBAL => {
                let Engine { block_cache, epoch, .. } = self.engine;
                if self.reads_stack && block_cache.read(*epoch, inferior, address, buffer).is_some()
                {
                    return Ok(());
                }
                let result = inferior.read_memory(address, buffer);
                // The host only reserves the addresses of device memory, which then read as zeros.
                let is_blank = result.is_err() || buffer.iter().all(|&byte| byte == 0);
                let may_be_gpus = is_blank && inferior.module_at(address).is_none();
                let Some(gpu) = inferior.gpu().ok().filter(|_| may_be_gpus) else { return result };
                // A read may run past the end of an allocation, and the part before that counts.
                let mut done = 0;
                while done < buffer.len() {
                    let at = address.wrapping_add(done as u64);
                    let end = buffer.len().min(done + (PAGE - at % PAGE) as usize);
                    if gpu.read(MemoryView::Global, at, &mut buffer[done..end]).is_err() {
                        buffer[done..end].fill(0);
                        return result;
                    }
                    done = end;
                }
                Ok(())
            }
            None => bail!("That address is on the GPU. Select a wave to read it."),
        }
    }

    pub fn write(&self, space: AddressSpace, address: u64, bytes: &[u8]) -> Result<()> {
        let inferior = self.inferior()?;
        self.engine.block_cache.clear();
        match (self.wave_memory(space), &inferior.target) {
            (Some(memory), _) => inferior.gpu()?.write(memory, address, bytes),
            _ if space != AddressSpace::GLOBAL => {
                bail!("That address is on the GPU. Select a wave to write it.")
            }
            (None, Target::Live(live)) => {
                // What the GPU reaches is either the same memory, or its own, which the host only reserves.
                let gpu = inferior.gpu().ok().filter(|_| inferior.module_at(address).is_none());
                match gpu.map(|gpu| gpu.write(MemoryView::Global, address, bytes)) {
                    Some(Ok(())) => Ok(()),
                    _ => live.sites.write(address, bytes),
                }
            }
            (None, _) => Err(host::Error::Memory(address).into()),
        }
    }

    /// A host thread's registers. The vector ones take a large copy, so they are read on request.
    pub fn host_registers(&self, with_extended: bool) -> Result<Registers> {
        let id = self.point.thread_id()?;
        if let Some(depth) = self.point.before_call {
            let call = self.engine.threads.get(id)?.calls.get(depth).ok_or(Error::NoStack)?;
            return Ok(call.registers.clone());
        }
        let general = self.engine.general_registers(id)?;
        let extended = match (id.kind, &self.inferior()?.target) {
            (ThreadKind::Host(tid), Target::Live(_)) if with_extended => {
                self.engine.tracer.extended_registers(tid)?
            }
            (ThreadKind::Host(tid), Target::Core(core)) if with_extended => {
                core.registers(tid).ok_or(host::Error::ThreadGone)?.extended.clone()
            }
            _ => Default::default(),
        };
        Ok(Registers { general, extended })
    }

    fn read_register(&self, number: u16) -> Result<Vec<u8>> {
        let missing = || symbols::Error::NoRegister(number);
        if let ThreadKind::Wave(wave) = self.point.thread_id()?.kind {
            let gpu = self.inferior()?.gpu()?;
            let register = gpu.architecture()?.dwarf_register(number).ok_or_else(missing)?;
            return Ok(gpu.device().read_register(wave, register)?);
        }
        let register = Register::with_dwarf_number(number).ok_or_else(missing)?;
        Ok(register.read(&self.host_registers(!register.is_general())?).ok_or_else(missing)?)
    }

    pub fn register_word(&self, number: u16) -> Result<u64> {
        let mut bytes = self.read_register(number)?;
        bytes.resize(8, 0);
        Ok(u64::from_le_bytes(bytes.try_into().unwrap_or_default()))
    }
}

impl ThreadView for View<'_> {
    fn architecture(&self) -> Architecture {
        if self.point.is_wave() { Architecture::Amdgpu } else { Architecture::X86_64 }
    }

    fn register(&self, dwarf_number: u16) -> symbols::Result<Vec<u8>> {
        Ok(self.read_register(dwarf_number)?)
    }

    fn read_memory(
        &self,
        space: AddressSpace,
        address: u64,
        buffer: &mut [u8],
    ) -> symbols::Result<()> {
        Ok(self.read(space, address, buffer)?)
    }

    fn modules(&self) -> &[LoadedModule] {
        self.inferior().map_or(&[], |inferior| inferior.modules_for(self.point.is_wave()))
    }

    fn tls_address(&self, module: &LoadedModule, offset: u64) -> symbols::Result<u64> {
        if self.point.thread.is_none() || self.point.is_wave() {
            return Err(error!("Cannot find thread-local variables without a host thread.").into());
        }
        let thread_pointer = self.host_registers(false)?.general.thread_pointer();
        Ok(self.inferior()?.tls_block(module, thread_pointer)?.wrapping_add(offset))
    }

    fn code_cache(&self) -> Option<&symbols::CodeCache> {
        Some(&self.engine.code_cache)
    }

    fn lane(&self) -> u32 {
        let thread = self.point.thread_id().and_then(|id| self.engine.threads.get(id));
        if let Some(chosen) = thread.ok().and_then(|thread| thread.lane) {
            return chosen;
        }
        let active = self.point.is_wave().then(|| self.register_word(EXEC).ok()).flatten();
        active.filter(|&lanes| lanes != 0).map_or(0, u64::trailing_zeros)
    }
}

impl Engine {
    pub(crate) fn view(&self, point: impl Into<Viewpoint>) -> View<'_> {
        View { engine: self, point: point.into(), reads_stack: false }
    }

    pub(crate) fn general_registers(&self, id: ThreadId) -> Result<GeneralRegisters> {
        match (id.kind, self.inferiors.get(&id.inferior).map(|inferior| &inferior.target)) {
            (ThreadKind::Host(tid), Some(Target::Live(_))) => {
                Ok(self.tracer.general_registers(tid)?)
            }
            (ThreadKind::Host(tid), Some(Target::Core(core))) => {
                Ok(core.registers(tid).ok_or(host::Error::ThreadGone)?.general)
            }
            _ => bail!("No registers."),
        }
    }

    pub(crate) fn pc(&self, id: ThreadId) -> Result<u64> {
        match id.kind {
            ThreadKind::Host(_) => Ok(self.general_registers(id)?.pc()),
            ThreadKind::Wave(_) => self.view(id).register_word(PC),
        }
    }

    /// Replaces a whole register, by DWARF number.
    pub(crate) fn write_register(
        &mut self,
        point: Viewpoint,
        number: u16,
        bytes: &[u8],
    ) -> Result<()> {
        let missing = || symbols::Error::NoRegister(number);
        let ThreadKind::Wave(wave) = point.thread_id()?.kind else {
            let register = Register::with_dwarf_number(number).ok_or_else(missing)?;
            return self.write_host_register(point, register, bytes);
        };
        self.epoch += 1;
        let gpu = self.gpu(point.inferior)?;
        let register = gpu.architecture()?.dwarf_register(number).ok_or_else(missing)?;
        Ok(gpu.device().write_register(wave, register, 0, bytes)?)
    }

    pub(crate) fn write_host_register(
        &mut self,
        point: Viewpoint,
        register: &Register,
        bytes: &[u8],
    ) -> Result<()> {
        let id = point.thread_id()?;
        self.live(id.inferior).map_err(|_| error!("The registers of a core cannot be changed."))?;
        let mut registers = self.view(point).host_registers(!register.is_general())?;
        let misfit = || error!("That value does not fit in ${}.", register.name);
        register.write(&mut registers, 0, bytes).ok_or_else(misfit)?;
        self.epoch += 1;
        match point.before_call {
            Some(depth) => self.threads.get_mut(id)?.calls[depth].registers = registers,
            None => self.set_host_registers(id, &registers)?,
        }
        Ok(())
    }

    /// Replaces the registers of a host thread, the vector ones too if `registers` has them.
    pub(crate) fn set_host_registers(&mut self, id: ThreadId, registers: &Registers) -> Result<()> {
        let ThreadKind::Host(tid) = id.kind else { bail!("A wave has no such registers.") };
        self.epoch += 1;
        if !registers.extended.0.is_empty() {
            self.tracer.set_extended_registers(tid, &registers.extended)?;
        }
        Ok(self.tracer.set_general_registers(tid, registers.general)?)
    }
}
