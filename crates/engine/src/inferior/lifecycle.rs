//! How an inferior gets a program and a process, and loses them.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use host::{Launch, Pid, Process};
use runtimes::{Runtime, libomp};
use symbols::{Architecture, LoadedModule, OpenError};

use super::{Live, Target};
use crate::error::bail;
use crate::sites::Sites;
use crate::thread::State;
use crate::{Engine, InferiorSettings, Notice, Result};

impl InferiorSettings {
    /// Sets the arguments to exactly these words.
    pub fn set_argument_words(&mut self, words: &[OsString]) {
        self.arguments =
            words.iter().map(|word| quote(word)).collect::<Vec<_>>().join(OsStr::new(" "));
    }

    /// Fails if a shell would start a program with these arguments in the background.
    pub fn refuse_background(arguments: &[u8]) -> Result<()> {
        let text = arguments.trim_ascii_end();
        if text.ends_with(b"&") && !text.ends_with(br"\&") {
            bail!("A program cannot run in the background. Leave out the \"&\".");
        }
        Ok(())
    }
}

/// Whether a shell takes this byte as itself wherever it stands in an argument.
fn is_plain(byte: &u8) -> bool {
    byte.is_ascii_alphanumeric() || b"_-+=/.,:@%".contains(byte) || !byte.is_ascii()
}

fn quote(word: &OsStr) -> OsString {
    if !word.is_empty() && word.as_bytes().iter().all(is_plain) {
        return word.to_owned();
    }
    let parts: Vec<&[u8]> = word.as_bytes().split(|&byte| byte == b'\'').collect();
    OsString::from_vec([b"'", parts.join(&br"'\''"[..]).as_slice(), b"'"].concat())
}

/// A name without a slash is a file here, or else on `PATH`.
fn find_program(name: &Path, search_path: Option<&OsString>) -> PathBuf {
    let is_bare = name.components().count() == 1 && !name.is_file();
    let directories = search_path.filter(|_| is_bare).into_iter().flat_map(std::env::split_paths);
    let found = directories.map(|directory| directory.join(name)).find(|path| path.is_file());
    found.unwrap_or_else(|| name.to_owned())
}

impl Engine {
    /// Gives an inferior that has no process a program, or takes it away.
    pub fn set_program(&mut self, number: u32, name: Option<&Path>) -> Result<()> {
        let inferior = self.inferior(number)?;
        if inferior.is_live() {
            bail!("The program is running. Use \"kill\" or \"detach\" first.");
        }
        let search_path = inferior.settings.environment.get(OsStr::new("PATH"));
        let path = name.map(|name| find_program(name, search_path));
        let absolute = |path: &PathBuf| std::path::absolute(path).unwrap_or_else(|_| path.clone());
        let executable =
            match path.as_ref().map(|path| self.files.open(&absolute(path))).transpose() {
                // A script runs as it is, and what it starts is followed.
                Err(crate::Error::Symbols(symbols::Error::Open {
                    reason: OpenError::Script(_),
                    ..
                })) if self.settings.unattended => None,
                Err(crate::Error::Symbols(symbols::Error::Open { reason, .. })) => {
                    return Err(
                        symbols::Error::Open { path: path.unwrap_or_default(), reason }.into()
                    );
                }
                opened => opened?,
            };
        if let Some(image) =
            executable.as_ref().filter(|it| it.architecture() != Architecture::X86_64)
        {
            bail!(
                "{}: is a GPU code object; name the program that loads it.",
                image.path().display()
            );
        }
        let inferior = self.inferior_mut(number);
        (inferior.program, inferior.executable) = (path.as_ref().map(absolute), executable);
        self.reset_to_file(number);
        self.reanchor_breakpoints();
        Ok(())
    }

    /// Starts the selected inferior's program, which is left stopped at its first instruction.
    pub fn launch(&mut self) -> Result<()> {
        let number = self.selection.inferior;
        let inferior = self.selected_inferior();
        let (Some(program), before) = (inferior.program.clone(), inferior.executable.clone())
        else {
            bail!("No executable file specified.\nUse the \"file\" command.");
        };
        if inferior.is_live() {
            self.kill(number)?;
        }
        self.set_program(number, Some(&program))?;
        let now = self.selected_inferior().executable.as_ref();
        if before.zip(now).is_some_and(|(before, now)| !std::sync::Arc::ptr_eq(&before, now)) {
            self.notify(Notice::Reread(program.clone()));
        }
        let launch = self.describe_launch(program)?;
        let pid = self.tracer.launch(&launch, &self.own_signals)?;
        let thread = self.add_host_thread(number, pid, State::Stopped);
        self.select_thread(thread);
        self.breakpoints.clear_hit_counts();
        self.take_process(number, pid, false).inspect_err(|_| {
            self.tracer.kill(pid);
            self.reset_to_file(number);
        })
    }

    fn describe_launch(&mut self, program: PathBuf) -> Result<Launch> {
        let inferior = &self.inferiors[&self.selection.inferior];
        let settings = &inferior.settings;
        let mut environment = settings.environment.clone();
        // libomp says so on the program's standard error, which an unattended run leaves alone.
        if !self.settings.unattended {
            inferior.enable_ompd(&self.files.search, &mut environment);
        }
        self.prepare_for_labels(&mut environment);
        if let Some(backend) = &mut self.backend {
            let images = inferior.expected.iter().flat_map(|module| module.gpu_images());
            let mut architectures: Vec<String> =
                images.filter_map(|image| image.module.gpu_name()).map(String::from).collect();
            architectures.sort();
            architectures.dedup();
            let inherited = |name: &str| settings.environment.get(OsStr::new(name)).cloned();
            environment.extend(backend.launch_environment(&architectures, &inherited)?);
        }
        let mut launch = Launch {
            environment: environment.into_iter().collect(),
            directory: settings.directory.clone(),
            own_process_group: !self.settings.unattended,
            fixed_addresses: self.settings.disable_randomization,
            ..Launch::default()
        };
        let text = settings.arguments.as_bytes();
        InferiorSettings::refuse_background(text)?;
        launch.through_shell = !text.iter().all(|byte| is_plain(byte) || *byte == b' ');
        if launch.through_shell {
            let words = ["exec".into(), quote(program.as_os_str()), settings.arguments.clone()];
            launch.arguments = vec!["sh".into(), "-c".into(), words.join(OsStr::new(" "))];
            launch.program = "/bin/sh".into();
        } else {
            let words = text.split(|&byte| byte == b' ').filter(|word| !word.is_empty());
            launch.arguments = vec![program.clone().into()];
            launch.arguments.extend(words.map(|word| OsStr::from_bytes(word).to_owned()));
            launch.program = program;
        }
        Ok(launch)
    }

    /// Stops a running process and makes it the selected inferior's.
    pub fn attach(&mut self, pid: Pid) -> Result<()> {
        let number = self.selection.inferior;
        if self.selected_inferior().is_live() {
            bail!(
                "This inferior has a process. Use \"kill\", \"detach\" or \"add-inferior\" first."
            );
        }
        self.reset_to_file(number);
        let tids = self.tracer.attach(pid)?;
        for &tid in &tids {
            self.add_host_thread(number, tid, State::Running);
        }
        // Events can be dealt with only once there is a process, but its files only once it rests.
        self.open_process(number, pid, None, true).inspect_err(|_| self.reset_to_file(number))?;
        self.stop_all()?;
        if self.live(number).is_err() {
            self.discard_causes(|owner| owner.inferior == number);
            bail!("Process {pid} ended while it was being attached.");
        }
        // An exec on the way has planted the debugger's hooks, which must not pass for its code.
        self.live(number)?.sites.lift_all();
        self.take_process(number, pid, true)?;
        self.meet_waves(number)?;
        self.select_inferior(number)
    }

    /// Ends an inferior's process, and returns its id.
    pub fn kill(&mut self, number: u32) -> Result<Pid> {
        let pid = self.live(number)?.process.pid();
        let mut doomed = self.take_pending_children(number);
        doomed.push(pid);
        for child in self.hidden_children(number) {
            self.kill(child)?;
        }
        doomed.into_iter().for_each(|pid| self.tracer.kill(pid));
        self.tidy_up_after(number, pid);
        self.lose_process(number);
        Ok(pid)
    }

    /// Lets an inferior's process run on by itself, as it was before the debugger came.
    pub fn detach(&mut self, number: u32) -> Result<()> {
        let pid = self.live(number)?.process.pid();
        self.stop_all()?;
        self.switch_exceptions(number, false)?;
        // A process that has ended meanwhile leaves nothing to undo.
        if let Ok(live) = self.live(number) {
            if live.vfork_parent.is_none() {
                live.sites.lift_all();
            }
            if let Ok(sites) = self.inferiors[&number].sites(true) {
                sites.lift_all();
            }
            // A real driver lets the waves go only while the process is traced.
            self.release_waves(number);
            self.live_mut(number)?.gpu = None;
            for child in self.hidden_children(number) {
                self.detach(child)?;
            }
            for (id, tid) in self.threads.on_host(number) {
                // A call that the user abandoned has nowhere to return to without the debugger.
                while let Ok(true) = self.pop_call(id) {}
                let signal = self.take_queued_signal(id).or(self.signal_to_deliver(id));
                // It fails only for a thread that has been killed.
                let _ = self.tracer.detach(tid, signal);
            }
        }
        if self.inferior(number).is_ok() {
            self.notify(Notice::Detached(number, pid));
        }
        self.lose_process(number);
        Ok(())
    }

    /// Makes a stopped process the inferior's, with whatever program it is executing.
    pub(crate) fn take_process(&mut self, number: u32, pid: Pid, is_attached: bool) -> Result<()> {
        self.open_process(number, pid, None, is_attached)?;
        let path = self.live(number)?.process.executable().clone();
        let inferior = &self.inferiors[&number];
        let is_known = |known: &&PathBuf| known.canonicalize().is_ok_and(|known| known == path);
        let known = inferior.program.as_ref().filter(is_known).cloned();
        // A file that has been deleted or rebuilt can still be read through the process.
        let through_process = PathBuf::from(format!("/proc/{pid}/exe"));
        let readable =
            known.clone().unwrap_or(if path.exists() { path.clone() } else { through_process });
        let executable =
            self.files.open(&readable).inspect_err(|cause| self.warn(cause.to_string()));
        let inferior = self.inferior_mut(number);
        (inferior.program, inferior.executable) = (known.or(Some(path)), executable.ok());
        self.attach_gpu(number);
        self.load_modules(number);
        self.restart_watchpoints(number);
        Ok(())
    }

    /// Gives the inferior a process. A vforked one shares its parent's `sites`.
    pub(crate) fn open_process(
        &mut self,
        number: u32,
        pid: Pid,
        sites: Option<Rc<Sites>>,
        is_attached: bool,
    ) -> Result<()> {
        let process = Rc::new(Process::open(pid)?);
        let sites = sites.unwrap_or_else(|| {
            let sites = Sites::new(process.clone(), host::BREAKPOINT_INSTRUCTION);
            sites.set_withdrawn(is_attached);
            sites
        });
        self.inferior_mut(number).target = Target::Live(Box::new(Live {
            process,
            sites,
            gpu: None,
            is_attached,
            is_initialised: false,
            loader_hook: None,
            exit_hook: None,
            maps: Default::default(),
            watched: Vec::new(),
            vfork_parent: None,
        }));
        Ok(())
    }

    /// Removes what the runtime of a process that has ended may have had no chance to.
    pub(crate) fn tidy_up_after(&self, number: u32, pid: Pid) {
        let mut modules = self.inferiors[&number].modules.iter().enumerate();
        if modules.any(|(index, it)| Runtime::of(&it.module, index == 0) == Some(Runtime::Libomp)) {
            // After a normal exit it is gone already.
            let user = rustix::process::getuid().as_raw();
            let _ = std::fs::remove_file(libomp::registration_file(pid, user));
        }
    }

    /// Forgets a process that has ended or has been let go.
    pub(crate) fn lose_process(&mut self, number: u32) {
        let lender = self.live(number).ok().and_then(|live| live.vfork_parent);
        self.reset_to_file(number);
        if self.inferiors[&number].is_hidden() {
            self.inferiors.remove(&number);
        }
        if let Some(lender) = lender {
            self.end_vfork(lender);
        }
    }

    /// Leaves the inferior with only its program's file.
    pub(crate) fn reset_to_file(&mut self, number: u32) {
        self.remove_threads(number);
        self.forget_gpu_watches(number);
        self.epoch += 1;
        let inferior = self.inferior_mut(number);
        inferior.target = Target::None;
        inferior.last_thread_number = 0;
        inferior.libraries.clear();
        let unplaced = |module| LoadedModule { module, bias: 0 };
        inferior.modules = inferior.executable.clone().map(unplaced).into_iter().collect();
        self.expect_libraries(number);
        self.resolve_breakpoints(number);
    }

    pub(crate) fn expect_libraries(&mut self, number: u32) {
        let inferior = &self.inferiors[&number];
        let library_path = inferior.settings.environment.get(OsStr::new("LD_LIBRARY_PATH"));
        let library_path = library_path.map(OsString::as_os_str);
        let expected =
            inferior.executable.as_ref().map(|it| self.files.with_libraries(it, library_path));
        self.inferior_mut(number).expected = expected.unwrap_or_default();
    }

    /// Sends a signal to an inferior's process.
    pub fn send_signal(&self, number: u32, signal: host::Signal) -> Result<()> {
        self.live(number).map(|live| live.process.send(signal))
    }

    /// Sends SIGTERM to the selected inferior's process, if that would outlive it, and lets it
    /// through without a stop. If it has, it returns the signal's former policy.
    pub fn ask_to_end(&mut self) -> Option<crate::SignalPolicy> {
        let (signal, live) = (host::Signal::TERM, self.live(self.selection.inferior));
        live.ok().filter(|live| !live.process.would_die_of(signal))?.process.send(signal);
        let former = self.settings.signal_policy(signal);
        self.settings.set_signal_policy(
            signal,
            crate::SignalPolicy { stop: false, print: false, pass: true },
        );
        Some(former)
    }

    /// Kills the processes that were launched, and lets those that were attached go.
    pub fn release_all(&mut self) {
        for number in self.live_inferiors() {
            // A failure means that the process is gone, as is wanted.
            match self.live(number).map(|live| live.is_attached) {
                Ok(true) => drop(self.detach(number)),
                Ok(false) => drop(self.kill(number)),
                Err(_) => {}
            }
        }
    }
}

impl Drop for Engine {
    fn drop(&mut self) {
        if std::thread::panicking() {
            // The code comes first, in case whatever panicked does so again.
            self.inferiors.values().flat_map(|it| it.live()).for_each(|live| live.sites.lift_all());
        }
        self.release_all();
    }
}
