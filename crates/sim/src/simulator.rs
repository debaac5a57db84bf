//! The simulator as a back end: its options, and the environment that leads a program to it.

use std::ffi::OsString;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use gpu::{Backend, Device, Error, Result};
use isa::Arch;

use crate::device::SimulatedDevice;
use crate::library::Library;
use crate::server::{Server, Shared};

/// The architectures that can be simulated.
pub const ARCHITECTURES: &[&str] = &["gfx900", "gfx906", "gfx908", "gfx90a", "gfx942"];

const MAX_AGENTS: u32 = 64;

/// What to simulate.
#[derive(Clone, Debug)]
pub struct Config {
    /// One of [`ARCHITECTURES`], or `None` for the one that each program was built for.
    pub architecture: Option<String>,
    /// How many GPUs each process sees.
    pub agents: u32,
    /// The agents, counted from 1, that lack precise memory.
    pub without_precise_memory: Vec<u32>,
    /// How many threads run a process's waves. With one, the schedule is deterministic.
    pub threads: usize,
    /// Whether every program loads our HSA library at its start. That is the only way past a
    /// runtime whose RPATH leads to another.
    pub preload: bool,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            architecture: None,
            agents: 1,
            without_precise_memory: Vec::new(),
            threads: 1,
            preload: false,
        }
    }
}

impl Config {
    /// The architecture for a program that holds code for `found`.
    pub(crate) fn choose_architecture(
        &self,
        found: &[String],
    ) -> std::result::Result<Arch, String> {
        let simulated = ARCHITECTURES.join(", ");
        let rebuild = |name: &str| {
            format!("-foffload-options=-march={name} (GCC) or --offload-arch={name} (clang, HIP)")
        };
        let without_features = |name: &'_ String| name.split(':').next().and_then(Arch::from_name);
        let runnable: Vec<Arch> = found.iter().filter_map(without_features).collect();
        let built_for = format!("the program's GPU code is for {}", found.join(", "));
        let Some(name) = &self.architecture else {
            let default = found.is_empty().then_some(Arch::Gfx906);
            return runnable.first().copied().or(default).ok_or_else(|| {
                let flags = rebuild(Arch::Gfx906.name());
                format!(
                    "{built_for}, but the simulator runs {simulated}; rebuild with {flags}, or run \
                     without a GPU by --gpu off"
                )
            });
        };
        match Arch::from_name(name) {
            None => Err(format!("cannot simulate {name}; the simulator runs {simulated}")),
            Some(arch) if found.is_empty() || runnable.contains(&arch) => Ok(arch),
            Some(_) => Err(format!(
                "{built_for}, but --gpu-arch asks for {name}; drop it, or rebuild with {}",
                rebuild(name)
            )),
        }
    }
}

/// Simulated GPUs for this process's descendants. It does nothing until a program is launched, and
/// dropping it takes the GPUs away.
pub struct Simulator {
    shared: Arc<Shared>,
    started: Option<(Library, Server)>,
}

/// How far the programs on a simulator have come.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Progress {
    /// How many kernels of their own they have started.
    pub kernels: u64,
    /// How many workgroups the kernels that run now have.
    pub workgroups: u64,
    /// How many of those have finished.
    pub finished: u64,
}

/// Lets another thread watch a simulator.
#[derive(Clone)]
pub struct Monitor(Arc<Shared>);

impl Monitor {
    /// Why a process was refused when it started its GPU runtime, if any was.
    pub fn refusal(&self) -> Option<&str> {
        self.0.refusal.get().map(String::as_str)
    }

    /// The progress at this moment.
    pub fn progress(&self) -> Progress {
        let mut progress =
            Progress { kernels: self.0.kernels_run.load(Relaxed), ..Progress::default() };
        for process in self.0.live_processes() {
            let state = process.lock();
            let queues = state.machine.iter().flat_map(|machine| machine.queues.values());
            for running in queues.filter_map(|queue| queue.running.as_ref()) {
                progress.workgroups = progress.workgroups.saturating_add(running.workgroups);
                progress.finished += running.finished;
            }
        }
        progress
    }
}

impl Simulator {
    /// A simulator. A bad `config` is reported when a program is launched.
    pub fn new(config: Config) -> Self {
        Self { shared: Arc::new(Shared::new(config)), started: None }
    }

    /// A way to watch its progress.
    pub fn monitor(&self) -> Monitor {
        Monitor(self.shared.clone())
    }

    /// The device of a process. Unlike hardware, it asks nothing back of the host.
    pub fn attach(&self, pid: i32) -> Result<Box<dyn Device>> {
        Ok(Box::new(SimulatedDevice::attach(self.shared.process(pid))?))
    }

    /// Its GPUs as a driver sees them.
    pub fn bus(&self) -> crate::raw::Bus {
        crate::raw::Bus(self.shared.clone())
    }

    fn check_agents(&self) -> std::result::Result<(), String> {
        let Config { agents, without_precise_memory, .. } = &self.shared.config;
        if !(1..=MAX_AGENTS).contains(agents) {
            return Err(format!("cannot simulate {agents} GPUs; ask for 1 to {MAX_AGENTS}"));
        }
        match without_precise_memory.iter().find(|number| !(1..=*agents).contains(number)) {
            Some(number) => Err(format!("there is no GPU {number}; they count from 1 to {agents}")),
            None => Ok(()),
        }
    }
}

impl Backend for Simulator {
    fn name(&self) -> &'static str {
        "sim"
    }

    fn launch_environment(
        &mut self,
        architectures: &[String],
        inherited: &dyn Fn(&str) -> Option<OsString>,
    ) -> Result<Vec<(OsString, OsString)>> {
        self.check_agents().map_err(Error::Other)?;
        self.shared
            .prefer(self.shared.config.choose_architecture(architectures).map_err(Error::Other)?);
        let failed = |cause| Error::Other(format!("cannot start the simulated GPU: {cause}"));
        let (library, server) = match &self.started {
            Some(started) => started,
            None => {
                let library = Library::install(inherited).map_err(failed)?;
                self.started.insert((library, Server::start(&self.shared).map_err(failed)?))
            }
        };
        let mut variables = library.variables(self.shared.config.preload, inherited);
        variables.push((hsa_wire::SOCKET_VARIABLE.into(), server.name().into()));
        Ok(variables)
    }

    fn attach(&mut self, host: std::rc::Rc<dyn gpu::Host>) -> Result<Box<dyn Device>> {
        Self::attach(self, host.pid())
    }

    fn kernels_run(&self) -> Option<u64> {
        Some(self.shared.kernels_run.load(Relaxed))
    }
}
