//! An inferior: a program, its settings, and the process or core that it has at the moment.

mod core_file;
mod device_host;
mod fault_note;
mod gpu_core;
mod gpu_side;
mod libraries;
mod lifecycle;
mod tls;

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;

pub use core_file::CoreSummary;
pub(crate) use gpu_side::Gpu;
use host::{Auxv, Mapping, Pid, WatchRange};
pub use libraries::Library;
use symbols::{LoadedModule, Module, Symbol};

use crate::error::{bail, error};
use crate::sites::{Site, Sites};
use crate::stack::Selection;
use crate::{Engine, Error, Result, ThreadId};

/// Numbers from here up are for vforked children that are traced only until they exec.
const FIRST_HIDDEN_NUMBER: u32 = 1 << 31;

/// What belongs to one inferior, and goes with it through a fork, an exec or a clone.
#[derive(Clone, Debug)]
pub struct InferiorSettings {
    /// The program's arguments as a shell reads them, redirections included.
    pub arguments: OsString,
    /// The program's whole environment.
    pub environment: BTreeMap<OsString, OsString>,
    /// Where the program starts, if not in the debugger's directory.
    pub directory: Option<PathBuf>,
    /// Whether faulting waves are asked to stop right after the access.
    pub(crate) precise_memory: bool,
}

impl Default for InferiorSettings {
    fn default() -> Self {
        Self {
            arguments: OsString::new(),
            environment: std::env::vars_os().collect(),
            directory: None,
            precise_memory: false,
        }
    }
}

pub(crate) enum Target {
    /// There is only the file.
    None,
    Live(Box<Live>),
    Core(Box<core_file::OpenCore>),
}

pub(crate) struct Live {
    pub process: Rc<host::Process>,
    pub sites: Rc<Sites>,
    pub gpu: Option<Gpu>,
    /// Whether it was found running, and so is let go rather than killed in the end.
    pub is_attached: bool,
    /// Whether its libraries have been relocated, so that their functions can be called.
    pub is_initialised: bool,
    /// Where the dynamic linker announces a change of its list.
    pub loader_hook: Option<Site>,
    /// On `exit`, in a Fortran program.
    pub exit_hook: Option<Site>,
    /// What it has on its GPUs.
    pub maps: crate::openmp::Tracker,
    /// What each of its threads must watch.
    pub watched: Vec<WatchRange>,
    /// The thread whose memory it has borrowed, and whether to let that process go afterwards.
    pub vfork_parent: Option<(ThreadId, bool)>,
}

/// A program, its settings, and the process or core that it has at the moment.
pub struct Inferior {
    /// Its number.
    pub number: u32,
    /// How its program is started.
    pub settings: InferiorSettings,
    pub(crate) program: Option<PathBuf>,
    /// `None` also for a program that is a script.
    pub(crate) executable: Option<Arc<Module>>,
    /// The executable and then the libraries, as they lie in memory.
    pub(crate) modules: Rc<[LoadedModule]>,
    pub(crate) libraries: Vec<Library>,
    /// The files whose GPU images are searched although no process has loaded them yet.
    pub(crate) expected: Vec<Arc<Module>>,
    pub(crate) target: Target,
    pub(crate) last_thread_number: u32,
}

impl Inferior {
    pub(crate) fn new(number: u32, settings: InferiorSettings) -> Self {
        Self {
            number,
            settings,
            program: None,
            executable: None,
            modules: Rc::default(),
            libraries: Vec::new(),
            expected: Vec::new(),
            target: Target::None,
            last_thread_number: 0,
        }
    }

    /// The file that it runs.
    pub fn program(&self) -> Option<&Path> {
        self.program.as_deref()
    }

    /// That file's symbols.
    pub fn executable(&self) -> Option<&Arc<Module>> {
        self.executable.as_ref()
    }

    /// The id of its process, or of the one that its core came from.
    pub fn pid(&self) -> Option<Pid> {
        match &self.target {
            Target::None => None,
            Target::Live(live) => Some(live.process.pid()),
            Target::Core(core) => Some(core.pid()),
        }
    }

    /// Whether it has a process.
    pub fn is_live(&self) -> bool {
        self.live().is_ok()
    }

    /// Whether it has a process that the debugger did not start.
    pub fn is_attached(&self) -> bool {
        self.live().is_ok_and(|live| live.is_attached)
    }

    /// Its shared libraries, in the order of loading.
    pub fn libraries(&self) -> &[Library] {
        &self.libraries
    }

    /// Its executable and libraries, or with `on_gpu` its code objects.
    pub fn modules_for(&self, on_gpu: bool) -> &Rc<[LoadedModule]> {
        self.gpu().ok().filter(|_| on_gpu).map_or(&self.modules, |gpu| &gpu.modules)
    }

    /// The executable or library that holds an address on the host.
    pub fn module_at(&self, address: u64) -> Option<&LoadedModule> {
        LoadedModule::holding(&self.modules, address)
    }

    /// The ranges of its address space.
    pub fn mappings(&self) -> Vec<Mapping> {
        match &self.target {
            Target::None => Vec::new(),
            Target::Live(live) => live.process.mappings(),
            Target::Core(core) => core.mappings(),
        }
    }

    /// The range of its address space that holds `address`.
    pub fn mapping_at(&self, address: u64) -> Option<Mapping> {
        self.mappings().into_iter().find(|mapping| mapping.range.contains(&address))
    }

    /// Reads the host's memory, or without a process the initial data in the files.
    pub fn read_memory(&self, address: u64, buffer: &mut [u8]) -> Result<()> {
        match &self.target {
            Target::Live(live) => live.sites.read(address, buffer),
            Target::Core(core) => Ok(core.read_memory(address, buffer)?),
            Target::None => {
                let loaded = self.module_at(address).ok_or(host::Error::Memory(address))?;
                Ok(loaded.module.read(loaded.to_file(address), buffer)?)
            }
        }
    }

    /// The eight bytes at `address` in the host's memory.
    pub fn read_word(&self, address: u64) -> Result<u64> {
        let mut bytes = [0; 8];
        self.read_memory(address, &mut bytes)?;
        Ok(u64::from_le_bytes(bytes))
    }

    /// The address of the first ELF symbol called `name` on the host.
    pub fn symbol_address(&self, name: &str) -> Option<u64> {
        self.modules.iter().find_map(|loaded| {
            Some(loaded.to_loaded(loaded.module.symbols_named(name).first()?.address))
        })
    }

    pub(crate) fn is_hidden(&self) -> bool {
        self.number >= FIRST_HIDDEN_NUMBER
    }

    pub(crate) fn live(&self) -> Result<&Live> {
        if let Target::Live(live) = &self.target { Ok(live) } else { Err(Error::NotRunning) }
    }

    pub(crate) fn gpu(&self) -> Result<&Gpu> {
        let gpu = match &self.target {
            Target::Core(core) => &core.gpu,
            _ => &self.live()?.gpu,
        };
        gpu.as_ref().ok_or_else(|| error!("The program has no GPU."))
    }

    /// The table for breakpoints on the host or on the GPU.
    pub(crate) fn sites(&self, on_gpu: bool) -> Result<&Rc<Sites>> {
        let live = self.live()?;
        if on_gpu { self.gpu()?.sites() } else { Ok(&live.sites) }
    }

    pub(crate) fn auxv(&self) -> Option<&Auxv> {
        match &self.target {
            Target::None => None,
            Target::Live(live) => Some(live.process.auxv()),
            Target::Core(core) => Some(core.auxv()),
        }
    }
}

impl Engine {
    /// Every inferior, by number.
    pub fn inferiors(&self) -> impl Iterator<Item = &Inferior> {
        self.inferiors.range(..FIRST_HIDDEN_NUMBER).map(|(_, inferior)| inferior)
    }

    /// The inferiors that have a process or a core, each with the id of that process.
    pub fn processes(&self) -> Vec<(u32, Pid)> {
        self.inferiors().filter_map(|it| Some((it.number, it.pid()?))).collect()
    }

    /// The inferior with this number.
    pub fn inferior(&self, number: u32) -> Result<&Inferior> {
        let found = self.inferiors.get(&number).filter(|inferior| !inferior.is_hidden());
        found.ok_or_else(|| error!("Inferior ID {number} not known."))
    }

    /// The selected inferior.
    pub fn selected_inferior(&self) -> &Inferior {
        &self.inferiors[&self.selection.inferior]
    }

    /// The selected inferior's settings.
    pub fn inferior_settings(&mut self) -> &mut InferiorSettings {
        &mut self.inferior_mut(self.selection.inferior).settings
    }

    /// Selects an inferior, and its first thread unless one of its threads is selected.
    pub fn select_inferior(&mut self, number: u32) -> Result<()> {
        self.inferior(number)?;
        let keeps_thread = self.selection.thread.is_some_and(|id| self.threads.is_alive(id));
        if self.selection.inferior != number || !keeps_thread {
            let thread = self.threads().into_iter().find(|id| id.inferior == number);
            self.select(Selection { inferior: number, thread, level: 0 });
        }
        Ok(())
    }

    /// Adds an inferior with no program and the default settings, and returns its number.
    pub fn add_inferior(&mut self) -> u32 {
        self.last_inferior_number += 1;
        let number = self.last_inferior_number;
        self.inferiors.insert(number, Inferior::new(number, InferiorSettings::default()));
        number
    }

    /// Adds an inferior with the program and the settings of another, and returns its number.
    pub fn clone_inferior(&mut self, original: u32) -> Result<u32> {
        self.inferior(original)?;
        let number = self.inherit(original, false);
        self.reset_to_file(number);
        Ok(number)
    }

    /// Removes an inferior that is not selected and has no process.
    pub fn remove_inferior(&mut self, number: u32) -> Result<()> {
        if number == self.selection.inferior {
            bail!("Can not remove current inferior {number}.");
        }
        if self.inferior(number)?.is_live() {
            bail!("Can not remove active inferior {number}.");
        }
        self.remove_threads(number);
        self.inferiors.remove(&number);
        self.resolve_breakpoints(number);
        Ok(())
    }

    /// Whether any program or library that has been seen holds code for a GPU.
    pub fn has_seen_gpu_code(&self) -> bool {
        self.files.hold_gpu_code()
    }

    /// Adds an inferior with the files and the settings of `original`, but no process.
    pub(crate) fn inherit(&mut self, original: u32, is_hidden: bool) -> u32 {
        let number = if is_hidden {
            let highest = self.inferiors.keys().next_back();
            highest.map_or(FIRST_HIDDEN_NUMBER, |number| (number + 1).max(FIRST_HIDDEN_NUMBER))
        } else {
            self.add_inferior()
        };
        let original = &self.inferiors[&original];
        let heir = Inferior {
            program: original.program.clone(),
            executable: original.executable.clone(),
            modules: original.modules.clone(),
            libraries: original.libraries.clone(),
            ..Inferior::new(number, original.settings.clone())
        };
        self.inferiors.insert(number, heir);
        number
    }

    pub(crate) fn inferior_mut(&mut self, number: u32) -> &mut Inferior {
        self.inferiors.get_mut(&number).expect("the number of an inferior that exists")
    }

    pub(crate) fn live(&self, inferior: u32) -> Result<&Live> {
        self.inferiors.get(&inferior).ok_or(Error::NotRunning)?.live()
    }

    pub(crate) fn live_mut(&mut self, inferior: u32) -> Result<&mut Live> {
        match self.inferiors.get_mut(&inferior).map(|inferior| &mut inferior.target) {
            Some(Target::Live(live)) => Ok(live),
            _ => Err(Error::NotRunning),
        }
    }

    pub(crate) fn gpu(&self, inferior: u32) -> Result<&Gpu> {
        self.inferiors.get(&inferior).ok_or(Error::NotRunning)?.gpu()
    }

    /// The ELF symbol that holds `address` on the host, and how far into it that is.
    pub(crate) fn symbol_around(&self, inferior: u32, address: u64) -> Option<(Symbol, u64)> {
        self.inferiors.get(&inferior)?.module_at(address)?.symbol_at(address)
    }

    /// The table of the sites that a thread can run into.
    pub(crate) fn sites_of(&self, thread: ThreadId) -> Result<&Rc<Sites>> {
        self.inferiors.get(&thread.inferior).ok_or(Error::NotRunning)?.sites(thread.is_wave())
    }

    /// The numbers of the inferiors that have a process, hidden ones included.
    pub(crate) fn live_inferiors(&self) -> Vec<u32> {
        self.inferiors.values().filter(|it| it.is_live()).map(|it| it.number).collect()
    }
}
