//! The command line.

use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

use clap::{ArgMatches, Args, CommandFactory, FromArgMatches, Parser, Subcommand};
use clap_complete::Shell;
use report::Kinds;

use crate::gpu_choice::{GpuChoice, Machine};

/// A debugger for OpenMP programs on the CPU and on AMD GPUs.
#[derive(Parser)]
#[command(
    name = "wavebreak",
    version,
    args_conflicts_with_subcommands = true,
    args_override_self = true,
    disable_help_subcommand = true,
    after_help = "Every long option also works with one dash, as in gdb: -batch, -ex."
)]
struct Arguments {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    debugger: Debugger,
    /// Print the completions for a shell
    #[arg(long, value_name = "SHELL")]
    completions: Option<Shell>,
    /// Print the manual page, as roff
    #[arg(long)]
    manual: bool,
}

#[derive(Subcommand)]
enum Command {
    /// Run a program to its end, on the simulator if there is no GPU, and explain a crash
    Run(Run),
    /// Run a program to its end with every check on
    Check(Run),
    /// Print the merged stacks of processes or of a core file, say what is stuck, and leave
    Stacks {
        /// The ids of running processes, or a program and its core file
        #[arg(value_name = "PID... | PROGRAM CORE", required = true)]
        targets: Vec<PathBuf>,
    },
    /// Fold the reports of an MPI job's ranks into one
    Merge {
        /// The directory that --report was given
        #[arg(value_name = "DIR")]
        folder: PathBuf,
        /// Also write the result as one self-contained web page
        #[arg(long, value_name = "FILE")]
        html: Option<PathBuf>,
    },
    /// Speak the Debug Adapter Protocol on standard input and output, for an editor
    Dap(GpuChoice),
    /// Say what this machine can debug, and what to install for the rest
    Doctor {
        /// A program to examine too
        program: Option<PathBuf>,
        #[command(flatten)]
        machine: Machine,
    },
    /// Print where libgompd.so is, the OMPD library for GCC's libgomp, for other tools
    OmpdPath {
        /// Print where its preload companion is instead
        #[arg(long)]
        preload: bool,
    },
}

#[derive(Args)]
pub struct Debugger {
    /// The program to debug
    pub program: Option<PathBuf>,
    /// A core file of that program, or the id of its running process
    #[arg(value_name = "CORE")]
    pub core_or_pid: Option<PathBuf>,
    /// Everything after this is the program and its arguments
    #[arg(long, value_name = "PROGRAM [ARGS]", num_args = 1.., allow_hyphen_values = true, conflicts_with = "program")]
    pub args: Vec<OsString>,
    /// Exit after the commands, with status 1 if the last one failed
    #[arg(long)]
    pub batch: bool,
    /// Run a command
    #[arg(long, alias = "eval-command", value_name = "COMMAND", allow_hyphen_values = true)]
    ex: Vec<String>,
    /// Run a command before the program is loaded
    #[arg(long, alias = "init-eval-command", value_name = "COMMAND", allow_hyphen_values = true)]
    pub iex: Vec<String>,
    /// Run the commands in a file
    #[arg(short = 'x', long, value_name = "FILE")]
    command: Vec<PathBuf>,
    /// Attach to a running process
    #[arg(short, long, conflicts_with = "core")]
    pub pid: Option<i32>,
    /// Examine a core file
    #[arg(short, long, value_name = "FILE")]
    pub core: Option<PathBuf>,
    /// Look for source files in this directory
    #[arg(short, long, value_name = "DIR")]
    pub directory: Vec<PathBuf>,
    /// Change to this directory first
    #[arg(long, value_name = "DIR")]
    pub cd: Option<PathBuf>,
    /// Run the commands in a file before the program is loaded
    #[arg(long, alias = "init-command", value_name = "FILE")]
    pub ix: Vec<PathBuf>,
    /// Accepted for gdb's sake: there are no windows
    #[arg(long, hide = true)]
    nw: bool,
    /// Do not print the greeting
    #[arg(short, long, alias = "silent")]
    pub quiet: bool,
    /// Do not read the user's init file
    #[arg(short = 'n', long, alias = "nh")]
    pub nx: bool,
    #[command(flatten)]
    pub gpu: GpuChoice,
}

#[derive(Args)]
pub struct Run {
    /// Write a JSON report to a file, or one for each MPI rank into a directory
    #[arg(long, value_name = "FILE|DIR/")]
    pub report: Option<PathBuf>,
    /// The kinds of finding to look for, such as `out-of-bounds,data-race` or `no-data-race`
    #[arg(long, value_name = "LIST")]
    pub checks: Option<Kinds>,
    /// Leave out the findings that a file lists, in lines such as `data-race mesh.c:21`
    #[arg(long, value_name = "FILE")]
    pub suppressions: Option<PathBuf>,
    /// After this long without progress, say why the program hangs, and end it
    #[arg(long, value_name = "SECONDS", value_parser = parse_term, allow_negative_numbers = true)]
    pub hang_after: Option<Duration>,
    #[command(flatten)]
    pub gpu: GpuChoice,
    /// The program and its arguments
    #[arg(value_name = "PROGRAM [ARGS]", required = true, trailing_var_arg = true)]
    pub command: Vec<OsString>,
}

fn parse_term(text: &str) -> Result<Duration, &'static str> {
    let seconds = text.parse().ok().filter(|seconds| (0.1..=1e9).contains(seconds));
    seconds.map(Duration::from_secs_f64).ok_or("give a number of seconds, from 0.1 up")
}

/// One `-ex` or `-x`.
pub enum Step {
    Command(String),
    File(PathBuf),
}

pub enum Mode {
    Debug(Box<Debugger>, Vec<Step>),
    Run(Run),
    OmpdPath {
        preload: bool,
    },
    Stacks(Vec<PathBuf>),
    /// The reports' folder, and the page to write.
    Merge(PathBuf, Option<PathBuf>),
    Dap(GpuChoice),
    Doctor(Option<PathBuf>, Machine),
    Completions(Shell),
    Manual,
    /// The debugger has started this process to hold a foreign OMPD library.
    ServeOmpd(PathBuf),
}

pub fn definition() -> clap::Command {
    Arguments::command()
}

pub fn parse(mut words: Vec<OsString>) -> Result<Mode, clap::Error> {
    if let [_, flag, library] = &words[..]
        && flag == engine::OMPD_HOST_FLAG
    {
        return Ok(Mode::ServeOmpd(library.into()));
    }
    let mut definition = definition();
    definition.build();
    if let Some(refusal) = mistyped_command(&definition, &words) {
        return Err(clap::Error::raw(clap::error::ErrorKind::InvalidSubcommand, refusal));
    }
    match words.get(1).and_then(|word| definition.find_subcommand(word)) {
        Some(subcommand) => double_dashes(subcommand, &mut words[1..]),
        None => double_dashes(&definition, &mut words),
    }
    let matches = definition.try_get_matches_from(words)?;
    let Arguments { command, debugger, completions, manual } =
        Arguments::from_arg_matches(&matches)?;
    Ok(match command {
        Some(Command::Run(run)) => Mode::Run(run),
        Some(Command::Check(run)) => {
            Mode::Run(Run { checks: run.checks.or(Some(Kinds::all())), ..run })
        }
        Some(Command::Stacks { targets }) => Mode::Stacks(targets),
        Some(Command::Merge { folder, html }) => Mode::Merge(folder, html),
        Some(Command::OmpdPath { preload }) => Mode::OmpdPath { preload },
        Some(Command::Dap(gpu)) => Mode::Dap(gpu),
        Some(Command::Doctor { program, machine }) => Mode::Doctor(program, machine),
        None if manual => Mode::Manual,
        None if let Some(shell) = completions => Mode::Completions(shell),
        None => {
            let steps = steps_in_order(&debugger, &matches);
            Mode::Debug(Box::new(debugger), steps)
        }
    })
}

/// The refusal of a first word that is no program, but is close to a command.
fn mistyped_command(definition: &clap::Command, words: &[OsString]) -> Option<String> {
    let word = words.get(1)?.to_str().filter(|word| word.chars().all(char::is_alphabetic))?;
    let commands = definition.get_subcommands().map(clap::Command::get_name);
    let meant = if word == "help" { "--help" } else { cli::closest(word, commands)? };
    let path = std::env::var_os("PATH").unwrap_or_default();
    let mut folders = std::env::split_paths(&path).chain([".".into()]);
    let may_be_program = folders.any(|folder| folder.join(word).is_file())
        || words.iter().any(|it| it.to_string_lossy().trim_start_matches('-').starts_with("cd"));
    (meant != word && !may_be_program).then(|| {
        format!("there is no command or program '{word}'. Did you mean 'wavebreak {meant}'?\n")
    })
}

/// Turns gdb's `-batch` into `--batch`, but leaves the values of options alone.
fn double_dashes(definition: &clap::Command, words: &mut [OsString]) {
    let ends_at_program = definition.get_positionals().any(clap::Arg::is_trailing_var_arg_set);
    let mut words = words.iter_mut().skip(1);
    while let Some(word) = words.next() {
        let Some(option) = word.to_str().and_then(|text| text.strip_prefix('-')) else {
            if ends_at_program {
                return;
            }
            continue;
        };
        let option = option.strip_prefix('-').unwrap_or(option).to_owned();
        let name = option.split('=').next().unwrap_or_default();
        let is_named = |it: &&clap::Arg| {
            it.get_long() == Some(name)
                || it.get_all_aliases().is_some_and(|all| all.contains(&name))
                || it.get_short().is_some_and(|letter| name.chars().eq([letter]))
        };
        let known = definition.get_arguments().find(is_named);
        // An unknown word is refused by its whole name, rather than read as a run of letters.
        if name.len() > 1 && name.chars().all(|it| it.is_ascii_alphabetic() || it == '-') {
            *word = format!("--{option}").into();
        }
        if matches!(name, "args" | "") {
            return;
        }
        if known.is_some_and(|known| known.get_action().takes_values()) && name == option {
            words.next();
        }
    }
}

fn steps_in_order(debugger: &Debugger, matches: &ArgMatches) -> Vec<Step> {
    let positions = |id| matches.indices_of(id).into_iter().flatten();
    let commands = positions("ex").zip(debugger.ex.iter().cloned().map(Step::Command));
    let files = positions("command").zip(debugger.command.iter().cloned().map(Step::File));
    let mut steps: Vec<_> = commands.chain(files).collect();
    steps.sort_by_key(|(position, _)| *position);
    steps.into_iter().map(|(_, step)| step).collect()
}
