//! The prompt on a real terminal, which tmux provides.

use std::process::Command;

use tempfile::TempDir;
use testkit::Program;

use crate::basics::basics;
use crate::harness::{WAVEBREAK, eventually, has_ended};
use crate::offload::kernels;

/// A tmux server of its own, with the debugger in its one window.
struct Screen<'a> {
    home: &'a TempDir,
    socket: std::path::PathBuf,
}

impl<'a> Screen<'a> {
    fn open(home: &'a TempDir, name: &str, program: &Program) -> Self {
        let screen = Self::start(home, name, &["-q", program.path().to_str().unwrap()]);
        screen.wait_for("(wavebreak)");
        screen
    }

    fn start(home: &'a TempDir, name: &str, arguments: &[&str]) -> Self {
        let screen = Self { home, socket: home.path().join(name) };
        screen.tmux(
            &[&["new-session", "-d", "-x", "200", "-y", "100", WAVEBREAK], arguments].concat(),
        );
        screen
    }

    fn command(&self) -> Command {
        let mut tmux = Command::new("tmux");
        tmux.env("HOME", self.home.path())
            .env_remove("XDG_STATE_HOME")
            .env_remove("XDG_CONFIG_HOME");
        tmux.args(["-f", "/dev/null", "-S"]).arg(&self.socket);
        tmux
    }

    fn tmux(&self, arguments: &[&str]) -> String {
        testkit::run(self.command().args(arguments)).success()
    }

    /// Presses keys, and waits until the screen ends as `ending` does.
    #[track_caller]
    fn press(&self, keys: &[&str], ending: &str) -> String {
        self.tmux(&[&["send-keys"], keys].concat());
        self.wait_for(ending)
    }

    #[track_caller]
    fn wait_for(&self, ending: &str) -> String {
        eventually(ending, || {
            Some(self.tmux(&["capture-pane", "-p"])).filter(|it| it.trim_end().ends_with(ending))
        })
    }
}

impl Drop for Screen<'_> {
    fn drop(&mut self) {
        let _ = self.command().arg("kill-server").output();
    }
}

#[test]
fn the_program_gets_the_terminal_and_ctrl_c_takes_it_back() {
    let home = tempfile::tempdir().unwrap();
    let screen = Screen::open(&home, "socket", &basics());
    screen.press(&["run echo", "Enter"], "[unset]");
    let stopped = screen.press(&["C-c"], "(wavebreak)");
    assert!(stopped.contains("Program received signal SIGINT, Interrupt."), "{stopped}");
    screen.press(&["kill", "Enter"], "Kill the program being debugged? (y or n)");
    screen.press(&["n", "Enter"], "Not confirmed.\n(wavebreak)");
    screen.press(&["continue", "Enter"], "Continuing.");
    let ended = screen.press(&["typed here", "Enter"], "exited normally]\n(wavebreak)");
    assert!(ended.contains("[typed here]"), "{ended}");
    screen.press(&["half a comm", "C-c"], "Quit\n(wavebreak)");
}

#[test]
fn names_are_completed_and_history_lasts() {
    let home = tempfile::tempdir().unwrap();
    let first = Screen::open(&home, "first", &basics());
    first.press(&["prin", "Tab", " corn", "Tab"], "print corners");
    first.press(&["[1].y", "Enter"], "$1 = 4\n(wavebreak)");
    let second = Screen::open(&home, "second", &basics());
    second.press(&["Up", "Enter"], "$1 = 4\n(wavebreak)");
}

#[test]
fn a_long_run_shows_its_progress_and_ends_with_its_terminal() {
    let (home, program) = (tempfile::tempdir().unwrap(), kernels("-O0"));
    let screen =
        Screen::start(&home, "socket", &["run", program.path().to_str().unwrap(), "endless"]);
    screen.wait_for("has finished 0 of 1 workgroups");
    let pid = screen.tmux(&["display-message", "-p", "#{pane_pid}"]).trim().parse().unwrap();
    drop(screen);
    eventually("the run to end", || has_ended(pid).then_some(()));
}
