//! Which GPU the program gets.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use clap::{Args, ValueEnum};
use dbgapi::{Hardware, Library, Obstacle};
use gpu::{Backend, Device, Host};
use sim::{Config, Monitor, Simulator};
use sim_kfd::ThroughLibrary;

use crate::core_readers::WithCoreReaders;
use crate::{Result, complain};

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Source {
    /// A real AMD GPU if there is a usable one, and else the simulator
    Auto,
    /// The simulator
    Sim,
    /// A real AMD GPU, through AMD's debugger library
    Hardware,
    /// The simulator, driven through that library
    SimDbgapi,
    /// None: the program finds what it would find without a debugger
    Off,
}

#[derive(Args)]
pub struct GpuChoice {
    /// The GPU that the program gets
    #[arg(long, value_enum, default_value = "auto", env = "WAVEBREAK_GPU", hide_env_values = true)]
    gpu: Source,
    #[command(flatten)]
    machine: Machine,
    /// The architecture to simulate [default: the one found in the program]
    #[arg(long, value_name = "gfxNNN")]
    gpu_arch: Option<String>,
    /// How many GPUs to simulate [default: 1]
    #[arg(long, value_name = "N")]
    gpu_count: Option<u32>,
    /// Simulate GPUs that lack a feature: all of them, or only the Nth
    #[arg(long, value_name = "precise-memory[:N]", value_parser = parse_lack)]
    sim_without: Vec<Lack>,
}

/// Where real GPUs and their library are looked for.
#[derive(Args)]
pub struct Machine {
    /// AMD's librocm-dbgapi, if it is not under ROCM_PATH or in the usual places
    #[arg(long, value_name = "FILE", env = "WAVEBREAK_DBGAPI", hide_env_values = true)]
    pub dbgapi: Option<PathBuf>,
    /// Where `sys` and `dev` are, which tell what GPUs the machine has
    #[arg(long, value_name = "DIR", default_value = "/", hide = true)]
    pub system_root: PathBuf,
}

/// The GPU that lacks precise memory, or `None` for all.
#[derive(Clone, Copy)]
struct Lack(Option<u32>);

fn parse_lack(text: &str) -> std::result::Result<Lack, String> {
    match text.split_once(':') {
        None if text == "precise-memory" => Ok(Lack(None)),
        Some(("precise-memory", number)) => number
            .parse()
            .map(Some)
            .map(Lack)
            .map_err(|_| format!("'{number}' is not a GPU's number")),
        _ => Err("the only feature that can be left out is precise-memory".into()),
    }
}

/// What a mode wants of its GPU.
#[derive(Clone, Copy, Default)]
pub struct Purpose<'a> {
    pub program: Option<&'a Path>,
    /// How many threads run simulated waves. With up to one, the schedule is the same in every run.
    pub threads: usize,
    /// Whether checks are on, which only the simulator makes.
    pub has_checks: bool,
}

/// The back end, unless GPUs are off, and a view of the simulator if there is one behind it.
#[derive(Default)]
pub struct Chosen {
    pub backend: Option<Box<dyn Backend>>,
    pub monitor: Option<Monitor>,
}

impl GpuChoice {
    /// The back end for debugging `program`.
    pub fn backend(&self, program: Option<&Path>) -> Result<Option<Box<dyn Backend>>> {
        let backend = self.choose(Purpose { program, ..Purpose::default() })?.backend;
        Ok(backend.map(|live| WithCoreReaders::around(live, self.machine.dbgapi.clone())))
    }

    pub fn choose(&self, purpose: Purpose) -> Result<Chosen> {
        let only_simulated = [
            (purpose.has_checks, "checking"),
            (self.gpu_arch.is_some(), "--gpu-arch"),
            (self.gpu_count.is_some(), "--gpu-count"),
            (!self.sim_without.is_empty(), "--sim-without"),
        ];
        let need = only_simulated.into_iter().find(|(is_asked, _)| *is_asked).map(|(_, what)| what);
        let real =
            || dbgapi::survey(&self.machine.system_root).library(self.machine.dbgapi.as_deref());
        let hardware =
            |library| Chosen { backend: Some(Box::new(Hardware::new(library))), monitor: None };
        let simulator = self.simulator(purpose);
        let monitor = Some(simulator.monitor());
        let backend: Box<dyn Backend> = match (self.gpu, need) {
            (Source::Off, _) => return Ok(Chosen::default()),
            (Source::Hardware, Some(what)) => {
                return Err(
                    format!("{what} needs the simulator, not a real GPU; use --gpu sim").into()
                );
            }
            (Source::Hardware, None) => {
                let refusal = |cause| {
                    format!("cannot use a real GPU: {cause}. For the simulator, use --gpu sim")
                };
                return Ok(real().map(hardware).map_err(refusal)?);
            }
            (Source::SimDbgapi, _) if purpose.has_checks => {
                return Err(
                    "checking needs the simulator itself, not AMD's library; use --gpu sim".into(),
                );
            }
            (Source::SimDbgapi, _) => Box::new(ThroughLibrary::new(
                Library::find(self.machine.dbgapi.as_deref())?,
                simulator,
            )?),
            (Source::Sim, _) | (Source::Auto, Some(_)) => Box::new(simulator),
            (Source::Auto, None) => match real() {
                Ok(library) => return Ok(hardware(library)),
                Err(Obstacle::NoGpu) => Box::new(simulator),
                Err(obstacle) => Box::new(SecondBest { simulator, obstacle: Some(obstacle) }),
            },
        };
        Ok(Chosen { backend: Some(backend), monitor })
    }

    fn simulator(&self, purpose: Purpose) -> Simulator {
        // One GPU that lacks the feature is as good as all of them.
        let lacking = self.sim_without.iter().map(|lack| lack.0.unwrap_or(1));
        Simulator::new(Config {
            architecture: self.gpu_arch.clone(),
            agents: self.gpu_count.unwrap_or(1),
            without_precise_memory: lacking.collect(),
            threads: purpose.threads.max(1),
            preload: purpose.program.is_some_and(sim::links_to_hip),
        })
    }
}

/// The simulator in place of a GPU that cannot be used. It says why when that first matters.
struct SecondBest {
    simulator: Simulator,
    obstacle: Option<Obstacle>,
}

impl Backend for SecondBest {
    fn name(&self) -> &'static str {
        self.simulator.name()
    }

    fn launch_environment(
        &mut self,
        architectures: &[String],
        inherited: &dyn Fn(&str) -> Option<OsString>,
    ) -> gpu::Result<Vec<(OsString, OsString)>> {
        if let Some(obstacle) = self.obstacle.take_if(|_| !architectures.is_empty()) {
            complain(&format!(
                "wavebreak: using the simulator, not this machine's GPU: {obstacle}\n"
            ));
        }
        self.simulator.launch_environment(architectures, inherited)
    }

    fn attach(&mut self, host: Rc<dyn Host>) -> gpu::Result<Box<dyn Device>> {
        self.simulator.attach(host.pid())
    }

    fn kernels_run(&self) -> Option<u64> {
        self.simulator.kernels_run()
    }
}
