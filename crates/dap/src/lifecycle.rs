//! The start and the end of a session, and of its program.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::PathBuf;

use engine::{BreakpointKind, Engine, InferiorSettings, Motion, Pid, Place};
use serde::Deserialize;
use serde_json::json;

use crate::breakpoints::{Breakpoints, exception_filters};
use crate::protocol::{Error, Json, Result, bail, error};
use crate::session::{Phase, Session};
use crate::stops::{Exception, Stopped};

/// What the editor says of itself.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Client {
    #[serde(rename = "clientID")]
    id: Option<String>,
    lines_start_at1: Option<bool>,
    columns_start_at1: Option<bool>,
    path_format: Option<String>,
    pub supports_invalidated_event: bool,
    pub supports_memory_references: Option<bool>,
    pub supports_variable_type: Option<bool>,
}

impl Client {
    /// nvim-dap asks for the threads only when one has started, and would keep their old roles.
    pub fn keeps_thread_names(&self) -> bool {
        self.id.as_deref() == Some("neovim")
    }

    /// VS Code counts a completion's `start` from 0 whatever it has said, and does not need one.
    pub fn misreads_starts(&self) -> bool {
        self.id.as_deref() == Some("vscode")
    }

    pub fn first_line(&self) -> u32 {
        self.lines_start_at1.unwrap_or(true).into()
    }

    pub fn first_column(&self) -> u32 {
        self.columns_start_at1.unwrap_or(true).into()
    }
}

/// The arguments of `launch` and of `attach`.
#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Configuration {
    program: Option<PathBuf>,
    args: Vec<String>,
    cwd: Option<PathBuf>,
    /// A variable without a value is removed.
    env: BTreeMap<String, Option<String>>,
    stop_on_entry: bool,
    no_debug: bool,
    init_commands: Vec<String>,
    /// A number, or as editors' pickers give it a string.
    pid: Json,
    core: Option<PathBuf>,
    gpu: Option<String>,
    gpu_arch: Option<String>,
    gpu_count: Option<u32>,
    pub max_waves: Option<usize>,
    #[serde(skip)]
    is_attach: bool,
    /// The signal that ended a core's process.
    #[serde(skip)]
    fatal_signal: Option<engine::ReceivedSignal>,
}

#[derive(Deserialize)]
pub struct Restart {
    arguments: Option<Configuration>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Disconnect {
    terminate_debuggee: Option<bool>,
}

impl Configuration {
    fn gpu_options(&self) -> Vec<String> {
        let count = self.gpu_count.map(|count| count.to_string());
        let given = [("gpu", &self.gpu), ("gpu-arch", &self.gpu_arch), ("gpu-count", &count)];
        let option = |(name, value): (_, &Option<_>)| Some(format!("--{name}={}", value.as_ref()?));
        given.into_iter().filter_map(option).collect()
    }

    fn pid(&self) -> Result<Option<Pid>> {
        let text = match &self.pid {
            Json::Null => return Ok(None),
            Json::String(text) => text.clone(),
            other => other.to_string(),
        };
        let pid = text.parse().ok().filter(|&pid| pid > 0);
        pid.map(Some).ok_or_else(|| error!("\"pid\" must be the id of a process, not {text}."))
    }

    /// A relative path starts from `cwd`, if that has such a file.
    fn locate(&self, path: &Option<PathBuf>) -> Option<PathBuf> {
        let in_cwd = self.cwd.as_ref().zip(path.as_ref()).map(|(cwd, path)| cwd.join(path));
        in_cwd.filter(|path| path.exists()).or(path.clone())
    }

    /// Undoes what `earlier` did, and leaves alone what the user's commands have set.
    fn apply_to(&self, settings: &mut InferiorSettings, earlier: &Self) {
        settings.set_argument_words(&self.args.iter().map(OsString::from).collect::<Vec<_>>());
        settings.directory = self.cwd.clone();
        let undone = earlier.env.keys().map(|name| (name, std::env::var_os(name)));
        let done = self.env.iter().map(|(name, value)| (name, value.clone().map(OsString::from)));
        for (name, value) in undone.chain(done) {
            match value {
                Some(value) => settings.environment.insert(name.into(), value),
                None => settings.environment.remove(&OsString::from(name)),
            };
        }
    }
}

impl Session {
    pub fn initialize(&mut self, client: Client) -> Result {
        if client.path_format.as_ref().is_some_and(|format| format != "path") {
            bail!("The only \"pathFormat\" is \"path\".");
        }
        self.link.breakpoints.replace(Breakpoints::new(client.first_line()));
        (self.client, self.phase) = (client, Phase::Initialized);
        Ok(json!({
            "exceptionBreakpointFilters": exception_filters(),
            "supportTerminateDebuggee": true,
            "supportsClipboardContext": true,
            "supportsCompletionsRequest": true,
            "supportsConditionalBreakpoints": true,
            "supportsConfigurationDoneRequest": true,
            "supportsDataBreakpointBytes": true,
            "supportsDataBreakpoints": true,
            "supportsDelayedStackTraceLoading": true,
            "supportsDisassembleRequest": true,
            "supportsEvaluateForHovers": true,
            "supportsExceptionFilterOptions": true,
            "supportsExceptionInfoRequest": true,
            "supportsFunctionBreakpoints": true,
            "supportsHitConditionalBreakpoints": true,
            "supportsInstructionBreakpoints": true,
            "supportsLogPoints": true,
            "supportsReadMemoryRequest": true,
            "supportsRestartRequest": true,
            "supportsSetExpression": true,
            "supportsSetVariable": true,
            "supportsSteppingGranularity": true,
            "supportsTerminateRequest": true,
            "supportsValueFormattingOptions": true,
            "supportsWriteMemoryRequest": true,
        }))
    }

    /// `initialized` waits for the program, so that the editor's breakpoints find their places.
    pub fn launch_or_attach(&mut self, configuration: Configuration, is_attach: bool) -> Result {
        self.open(Configuration { is_attach, ..configuration })?;
        self.phase = Phase::Configuring;
        self.sequels.push(("initialized", Json::Null));
        Ok(Json::Null)
    }

    /// Gets the process or the core, and leaves it stopped.
    fn open(&mut self, mut wanted: Configuration) -> Result<()> {
        let (program, core) = (wanted.locate(&wanted.program), wanted.locate(&wanted.core));
        let pid = wanted.pid()?;
        match wanted.is_attach {
            false if program.is_none() => bail!("\"launch\" needs a \"program\"."),
            true if pid.is_some() == core.is_some() => {
                bail!("\"attach\" needs either a \"pid\", or a \"program\" and its \"core\".")
            }
            _ => {}
        }
        let backend = (self.choose_gpu)(wanted.gpu_options(), program.as_deref());
        self.engine().set_backend(backend.map_err(Error::Refused)?);
        if self.phase == Phase::Initialized {
            self.console.read_init_file().map_err(Error::Exit)?;
        }
        let engine = self.console.engine();
        wanted.apply_to(engine.inferior_settings(), &self.configuration);
        engine.set_program(engine.selected_inferior().number, program.as_deref())?;
        self.console.run_typed(&wanted.init_commands.join("\n"))?;

        let engine = self.console.engine();
        match (wanted.is_attach, pid, core) {
            (true, Some(pid), _) => engine.attach(pid)?,
            (true, _, Some(core)) => wanted.fatal_signal = engine.open_core(&core)?.signal,
            _ => engine.launch()?,
        }
        let inferior = engine.selected_inferior();
        let name = inferior.program().map(|path| path.display().to_string()).unwrap_or_default();
        if inferior.executable().is_some_and(|module| !module.has_debug_info()) {
            let advice = format!("{name} has no debug information. Compile it with -g.\n");
            self.link.outbox().output("important", &advice);
        }
        let process = json!({
            "name": name,
            "systemProcessId": inferior.pid().filter(|_| inferior.is_live()),
            "startMethod": if wanted.is_attach { "attach" } else { "launch" },
        });
        self.link.outbox().event("process", process);
        self.link.breakpoints.borrow_mut().are_off = wanted.no_debug;
        self.configuration = wanted;
        Ok(())
    }

    /// Lets the program go, or tells the editor where it stands.
    pub fn start(&mut self) -> Result {
        self.phase = Phase::Started;
        let Configuration { stop_on_entry, is_attach, no_debug, .. } = self.configuration;
        let stop_on_entry = stop_on_entry && !no_debug;
        let fatal_signal = self.configuration.fatal_signal.clone();
        let engine = self.console.engine();
        let main = main_function(engine).filter(|_| !is_attach);
        let thread = engine.selected_thread();
        if !engine.selected_inferior().is_live() || stop_on_entry && main.is_none() {
            let crash = thread.zip(fatal_signal);
            self.unreported = Some(match crash {
                Some((thread, signal)) => {
                    let finding = diagnose::explain(engine, thread, &signal);
                    Stopped::for_exception(thread, Exception::from(finding))
                }
                None => Stopped::new("entry", thread),
            });
            return Ok(Json::Null);
        }
        if let Some(main) = main.filter(|_| stop_on_entry) {
            let once = engine::Request { is_temporary: true, ..Default::default() };
            let number = engine.add_breakpoint(BreakpointKind::Code(main), once)?;
            self.link.breakpoints.borrow_mut().entry = Some(number);
        }
        self.resume(Motion::Continue)
    }

    pub fn restart(&mut self, Restart { arguments }: Restart) -> Result {
        let is_attach = self.configuration.is_attach;
        let wanted = arguments.unwrap_or_else(|| self.configuration.clone());
        self.engine().release_all();
        if let Some(policy) = self.policy_before_terminate.take() {
            self.engine().settings.set_signal_policy(engine::Signal::TERM, policy);
        }
        self.link.breakpoints.borrow_mut().rewind(self.console.engine());
        self.open(Configuration { is_attach, ..wanted })?;
        if self.phase == Phase::Configuring { Ok(Json::Null) } else { self.start() }
    }

    /// A program that handles SIGTERM gets one chance to clean up.
    pub fn terminate(&mut self) -> Result {
        if self.phase == Phase::Started
            && self.policy_before_terminate.is_none()
            && let Some(policy) = self.engine().ask_to_end()
        {
            self.policy_before_terminate = Some(policy);
            return self.resume(Motion::Continue);
        }
        self.let_go(Some(true))
    }

    pub fn disconnect(&mut self, arguments: Disconnect) -> Result {
        self.exit_status = Some(0);
        self.let_go(arguments.terminate_debuggee)
    }

    /// Unless told, it kills what was launched and detaches from the rest.
    fn let_go(&mut self, kills: Option<bool>) -> Result {
        let engine = self.engine();
        engine.close_core();
        let live = engine.inferiors().filter(|inferior| inferior.is_live());
        for (number, is_attached) in
            live.map(|it| (it.number, it.is_attached())).collect::<Vec<_>>()
        {
            match kills.unwrap_or(!is_attached) {
                true => drop(engine.kill(number)?),
                false => engine.detach(number)?,
            }
        }
        Ok(Json::Null)
    }
}

fn main_function(engine: &Engine) -> Option<Place> {
    let place = engine.main_place();
    engine.locate(&place).is_ok().then_some(place)
}
