//! Which GPU the program gets.

use std::path::Path;

use clap::{Args, ValueEnum};
use gpu::Backend;
use sim::{Config, Simulator};

use crate::Result;

#[derive(Clone, Copy, ValueEnum)]
enum Source {
    /// The simulator, as this version cannot use hardware
    Auto,
    /// The simulator
    Sim,
    /// A real AMD GPU, which this version cannot use
    Hardware,
    /// None: the program finds what it would find without a debugger
    Off,
}

#[derive(Args)]
pub struct GpuChoice {
    /// The GPU that the program gets
    #[arg(long, value_enum, default_value = "auto")]
    gpu: Source,
    /// The architecture to simulate [default: the one found in the program]
    #[arg(long, value_name = "gfxNNN")]
    gpu_arch: Option<String>,
    /// How many GPUs to simulate
    #[arg(long, value_name = "N", default_value_t = 1)]
    gpu_count: u32,
    /// Simulate GPUs that lack a feature: all of them, or only the Nth
    #[arg(long, value_name = "precise-memory[:N]", value_parser = parse_lack)]
    sim_without: Vec<Lack>,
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

impl GpuChoice {
    /// The simulator for `program`, whose waves run on `threads` threads, unless GPUs are off.
    pub fn simulator(&self, program: Option<&Path>, threads: usize) -> Result<Option<Simulator>> {
        match self.gpu {
            Source::Off => Ok(None),
            Source::Hardware => {
                Err("this version cannot debug on a real GPU; use --gpu sim".into())
            }
            Source::Auto | Source::Sim => {
                // One GPU that lacks the feature is as good as all of them.
                let lacking = self.sim_without.iter().map(|lack| lack.0.unwrap_or(1));
                Ok(Some(Simulator::new(Config {
                    architecture: self.gpu_arch.clone(),
                    agents: self.gpu_count,
                    without_precise_memory: lacking.collect(),
                    threads,
                    preload: program.is_some_and(sim::links_to_hip),
                })))
            }
        }
    }
}

pub fn backend(simulator: Simulator) -> Box<dyn Backend> {
    Box::new(simulator)
}
