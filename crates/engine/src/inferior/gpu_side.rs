//! The GPU side of a process: its device, its code objects and its settings.

use std::cell::{RefCell, RefMut};
use std::os::unix::fs::FileExt;
use std::rc::Rc;
use std::sync::Arc;

use gpu::{CodeObjectId, CodeSource, Device, MemoryView};
use symbols::{LoadedModule, Module};

use super::device_host::DeviceHost;
use crate::error::{bail, error};
use crate::sites::{Code, Site, Sites};
use crate::{Engine, Result};

/// No code object is larger.
const MAX_IMAGE_SIZE: u64 = 4 << 30;

struct SharedDevice(RefCell<Box<dyn Device>>);

impl Code for SharedDevice {
    fn read(&self, address: u64, buffer: &mut [u8]) -> Result<()> {
        Ok(self.0.borrow().read_memory(MemoryView::Global, address, buffer)?)
    }

    fn write(&self, address: u64, bytes: &[u8]) -> Result<()> {
        Ok(self.0.borrow_mut().write_memory(MemoryView::Global, address, bytes)?)
    }

    fn remove_screens(&self) {
        self.0.borrow().simulated().into_iter().for_each(gpu::Simulated::remove_screens);
    }
}

/// What exists only while the program's GPU runtime is up.
struct Runtime {
    architecture: Arc<dyn gpu::Architecture>,
    sites: Rc<Sites>,
    has_precise_memory: bool,
}

pub(crate) struct Gpu {
    device: Rc<SharedDevice>,
    pub host: Rc<DeviceHost>,
    runtime: Option<Runtime>,
    /// The handle of each of `modules`.
    objects: Vec<CodeObjectId>,
    pub modules: Rc<[LoadedModule]>,
    /// On the functions with which GCC's code gives up. They end the wave without a trap.
    pub abort_hooks: Vec<Site>,
    pub watchpoints: Vec<gpu::Watchpoint>,
    pub exceptions: crate::breakpoint::Arming,
    /// Whether new waves may start, and so whether waves may be running that are not known.
    pub admits_waves: bool,
}

/// Whether two images are the same, but for padding at the end of one.
pub(super) fn are_alike(one: &[u8], other: &[u8]) -> bool {
    one.starts_with(other) || other.starts_with(one)
}

impl Gpu {
    pub(super) fn new(device: Box<dyn Device>, host: Rc<DeviceHost>) -> Self {
        Self {
            device: Rc::new(SharedDevice(RefCell::new(device))),
            host,
            runtime: None,
            objects: Vec::new(),
            modules: Rc::default(),
            abort_hooks: Vec::new(),
            watchpoints: Vec::new(),
            exceptions: Default::default(),
            admits_waves: true,
        }
    }

    /// Names the architecture of the first agent, unless there is none.
    pub(super) fn start_runtime(&mut self) -> Result<Option<String>> {
        let Some(agent) = self.device().agents()?.into_iter().next() else { return Ok(None) };
        let architecture = self.device().architecture(agent.id)?;
        let sites = Sites::new(self.device.clone(), architecture.breakpoint_instruction());
        self.runtime = Some(Runtime { architecture, sites, has_precise_memory: false });
        Ok(Some(agent.architecture))
    }

    pub fn device(&self) -> RefMut<'_, Box<dyn Device>> {
        self.device.0.borrow_mut()
    }

    pub fn architecture(&self) -> Result<&dyn gpu::Architecture> {
        Ok(&*self.runtime()?.architecture)
    }

    pub fn sites(&self) -> Result<&Rc<Sites>> {
        Ok(&self.runtime()?.sites)
    }

    pub fn has_precise_memory(&self) -> bool {
        self.runtime().is_ok_and(|runtime| runtime.has_precise_memory)
    }

    pub fn read(&self, view: MemoryView, address: u64, buffer: &mut [u8]) -> Result<()> {
        match view {
            MemoryView::Global => self.sites()?.read(address, buffer),
            MemoryView::Lane { .. } => Ok(self.device().read_memory(view, address, buffer)?),
        }
    }

    pub fn write(&self, view: MemoryView, address: u64, bytes: &[u8]) -> Result<()> {
        match view {
            MemoryView::Global => self.sites()?.write(address, bytes),
            MemoryView::Lane { .. } => Ok(self.device().write_memory(view, address, bytes)?),
        }
    }

    /// On a machine with unlike GPUs, takes the instruction set of the code that was loaded last.
    pub(super) fn follow_architecture(&mut self) -> Result<Option<String>> {
        let wanted = self.modules.last().and_then(|loaded| loaded.module.gpu_name());
        let device = self.device.0.borrow();
        let agent = device.agents()?.into_iter().find(|it| Some(&*it.architecture) == wanted);
        let (Some(agent), Some(runtime)) = (agent, &mut self.runtime) else { return Ok(None) };
        runtime.architecture = device.architecture(agent.id)?;
        Ok(Some(agent.architecture))
    }

    fn hook_aborts(&self) -> Vec<Site> {
        const FUNCTIONS: [&str; 3] =
            ["abort", "_gfortran_error_stop_string", "_gfortran_error_stop_numeric"];
        let mut hooks = Vec::new();
        for loaded in self.modules.iter().filter(|loaded| crate::lanes::is_from_gcc(loaded)) {
            let symbols = FUNCTIONS.iter().flat_map(|name| loaded.module.symbols_named(name));
            hooks.extend(
                symbols.flat_map(|symbol| self.sites()?.plant(loaded.to_loaded(symbol.address))),
            );
        }
        hooks
    }

    fn runtime(&self) -> Result<&Runtime> {
        self.runtime.as_ref().ok_or_else(|| error!("The program's GPU runtime is not running."))
    }
}

impl Engine {
    /// Whether the selected inferior asks for precise memory, and whether its GPUs have it on.
    pub fn precise_memory(&self) -> (bool, bool) {
        let inferior = self.selected_inferior();
        (inferior.settings.precise_memory, inferior.gpu().is_ok_and(Gpu::has_precise_memory))
    }

    /// Asks that the selected inferior's waves stop right after an access that faults.
    pub fn request_precise_memory(&mut self, wanted: bool) -> Result<()> {
        self.inferior_settings().precise_memory = wanted;
        self.apply_precise_memory(self.selection.inferior)
    }

    /// The architecture of the GPUs that a program has used last.
    pub fn gpu_architecture(&self) -> Option<&str> {
        self.gpu_architecture.as_deref()
    }

    pub(crate) fn gpu_mut(&mut self, inferior: u32) -> Result<&mut Gpu> {
        self.live_mut(inferior)?.gpu.as_mut().ok_or_else(|| error!("The program has no GPU."))
    }

    pub(crate) fn attach_gpu(&mut self, number: u32) {
        let Ok(live) = self.live(number) else { return };
        let host = DeviceHost::new(live.process.pid(), live.sites.clone());
        let device = self.backend.as_mut().map(|backend| backend.attach(host.clone()));
        match (device, self.live_mut(number)) {
            (Some(Ok(device)), Ok(live)) => live.gpu = Some(Gpu::new(device, host)),
            (Some(Err(cause)), _) => self.warn(format!("The GPU cannot be debugged: {cause}.")),
            _ => {}
        }
    }

    pub(crate) fn gpu_runtime_loaded(&mut self, number: u32) -> Result<()> {
        let Some(architecture) = self.gpu_mut(number)?.start_runtime()? else { return Ok(()) };
        self.gpu_architecture = Some(architecture);
        self.apply_checks(number);
        self.arm_exceptions(number)?;
        if let Err(cause) = self.update_gpu_watchpoints(number) {
            self.warn(cause.to_string());
        }
        self.apply_precise_memory(number)
    }

    pub(crate) fn gpu_runtime_unloaded(&mut self, number: u32) -> Result<()> {
        let gpu = self.gpu_mut(number)?;
        (gpu.runtime, gpu.objects, gpu.modules, gpu.abort_hooks) = Default::default();
        (gpu.watchpoints, gpu.exceptions) = Default::default();
        self.forget_gpu_watches(number);
        for wave in self.threads.matching(|id, _| id.inferior == number && id.is_wave()) {
            self.bury_thread(wave);
        }
        self.modules_changed(number);
        Ok(())
    }

    fn apply_precise_memory(&mut self, number: u32) -> Result<()> {
        let wanted = self.inferiors[&number].settings.precise_memory;
        let Ok(gpu) = self.gpu_mut(number) else { return Ok(()) };
        let Some(runtime) = gpu.runtime.as_mut().filter(|it| it.has_precise_memory != wanted)
        else {
            return Ok(());
        };
        let outcome = gpu.device.0.borrow_mut().set_precise_memory(wanted);
        match outcome {
            Ok(()) => runtime.has_precise_memory = wanted,
            Err(gpu::Error::NotSupported) => {
                self.warn("AMDGPU precise memory access reporting could not be enabled.");
            }
            Err(other) => return Err(other.into()),
        }
        Ok(())
    }

    pub(crate) fn update_code_objects(&mut self, number: u32) -> Result<()> {
        let gpu = self.gpu(number)?;
        let listed = gpu.device().code_objects()?;
        let mut kept: Vec<(CodeObjectId, LoadedModule)> = Vec::new();
        for (&id, loaded) in gpu.objects.iter().zip(gpu.modules.iter()) {
            if listed.iter().any(|object| object.id == id) {
                kept.push((id, loaded.clone()));
            } else if let Ok(sites) = gpu.sites() {
                sites.forget(&loaded.to_loaded_range(&loaded.module.address_range()));
            }
        }
        for object in listed {
            if kept.iter().all(|(id, _)| *id != object.id) {
                let image = self.read_code_object(number, &object.source);
                match image.and_then(|(name, bytes)| self.module_of_image(number, name, bytes)) {
                    Ok(module) => {
                        kept.push((object.id, LoadedModule { module, bias: object.load_bias }))
                    }
                    Err(cause) => self.warn(format!("Cannot read a GPU code object. {cause}")),
                }
            }
        }
        let gpu = self.gpu_mut(number)?;
        let (objects, modules): (_, Vec<_>) = kept.into_iter().unzip();
        (gpu.objects, gpu.modules) = (objects, modules.into());
        let in_use = gpu.follow_architecture()?;
        gpu.abort_hooks = gpu.hook_aborts();
        self.gpu_architecture = in_use.or(self.gpu_architecture.take());
        self.modules_changed(number);
        self.gpu_mut(number)?.write_descriptors()
    }

    /// The name and the bytes of an image.
    pub(super) fn read_code_object(
        &self,
        number: u32,
        source: &CodeSource,
    ) -> Result<(String, Vec<u8>)> {
        let inferior = &self.inferiors[&number];
        // The size may be a lie, so the buffer grows only as far as there is something to read.
        let gather = |size: u64, read: &dyn Fn(u64, &mut [u8]) -> Result<()>| {
            if size > MAX_IMAGE_SIZE {
                bail!("It claims {size} bytes, and the limit is {} GiB.", MAX_IMAGE_SIZE >> 30);
            }
            let mut bytes = Vec::new();
            while let done = bytes.len()
                && done < size as usize
            {
                bytes.resize((size as usize).min(done + (1 << 20)), 0);
                read(done as u64, &mut bytes[done..])?;
            }
            Ok(bytes)
        };
        Ok(match source {
            &CodeSource::Memory { address, size } => {
                let bytes =
                    gather(size, &|at, part| inferior.read_memory(address.wrapping_add(at), part))?;
                let pid = inferior.pid().unwrap_or_default();
                (format!("memory://{pid}#offset={address:#x}&size={size}"), bytes)
            }
            CodeSource::File { path, offset, size } => {
                let failed = |cause| error!("{}: {}.", path.display(), host::describe(&cause));
                let file =
                    host::open_named(path, std::fs::File::options().read(true)).map_err(failed)?;
                let rest = file.metadata().map_err(failed)?.len().saturating_sub(*offset);
                let bytes = gather(size.unwrap_or(rest), &|at, part| {
                    file.read_exact_at(part, offset.saturating_add(at)).map_err(failed)
                })?;
                (format!("file://{}#offset={offset}&size={}", path.display(), bytes.len()), bytes)
            }
        })
    }

    /// An image that the program carries is the module that its breakpoints were set in.
    pub(super) fn module_of_image(
        &self,
        number: u32,
        name: String,
        bytes: Vec<u8>,
    ) -> Result<Arc<Module>> {
        let modules = &self.inferiors[&number].modules;
        let images = modules.iter().flat_map(|loaded| loaded.module.gpu_images());
        let is_it = |image: &&Arc<Module>| !bytes.is_empty() && are_alike(&bytes, image.bytes());
        match images.map(|image| &image.module).find(is_it) {
            Some(image) => Ok(image.clone()),
            None => Ok(Module::from_bytes(name, bytes, &self.files.search)?),
        }
    }
}
