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
        Self::running(home, name, &[&[WAVEBREAK], arguments].concat())
    }

    fn running(home: &'a TempDir, name: &str, command: &[&str]) -> Self {
        let screen = Self { home, socket: home.path().join(name) };
        screen.tmux(&[&["new-session", "-d", "-x", "200", "-y", "100"], command].concat());
        screen
    }

    fn command(&self) -> Command {
        let mut tmux = Command::new("tmux");
        tmux.env("HOME", self.home.path())
            .env_remove("XDG_STATE_HOME")
            .env_remove("XDG_CONFIG_HOME")
            .env_remove("NO_COLOR");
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
    first.press(&["[1].y", "Tab"], "print corners[1].y");
    first.press(&["Enter"], "$1 = 4\n(wavebreak)");
    let second = Screen::open(&home, "second", &basics());
    second.press(&["Up", "Enter"], "$1 = 4\n(wavebreak)");
}

#[test]
fn lines_that_are_pasted_or_typed_ahead_all_run() {
    let home = tempfile::tempdir().unwrap();
    let screen = Screen::open(&home, "socket", &basics());
    screen.press(&["print 1", "Enter", "print 2", "Enter"], "$2 = 2\n(wavebreak)");
    screen.tmux(&["set-buffer", "print 3\n\ndefine four\n\tprint 4\nend\nfour\n"]);
    screen.tmux(&["paste-buffer", "-p"]);
    screen.press(&["Enter"], "$4 = 4\n(wavebreak)");
    screen.press(&["Up"], "(wavebreak) four");
}

#[test]
fn the_line_comes_back_after_ctrl_z_and_fg() {
    let (home, program) = (tempfile::tempdir().unwrap(), kernels("-O0"));
    let screen = Screen::running(&home, "socket", &["env", "PS1=shell>", "bash", "--norc"]);
    screen.wait_for("shell>");
    // After a run, the simulator has threads too.
    let start = format!("'{WAVEBREAK}' -q -ex start '{}'", program.path().display());
    screen.press(&[&start, "Enter"], "(wavebreak)");
    screen.press(&["print 1"], "(wavebreak) print 1");
    for _ in 0..5 {
        screen.press(&["C-z"], "shell>");
        screen.press(&["fg", "Enter"], "(wavebreak) print 1");
    }
    screen.press(&["C-a", "C-k", "prin", "Tab"], "(wavebreak) print");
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

#[test]
fn colour_goes_only_to_a_terminal_that_wants_it() {
    let (home, program) = (tempfile::tempdir().unwrap(), basics());
    let stop_with = |name: &str, variable: &str, first_command: &str| {
        let path = program.path().to_str().unwrap();
        // Not `main`: the address in its `argv` moves with the size of tmux's own variables.
        let commands = ["-ex", first_command, "-ex", "tbreak total", "-ex", "run", path];
        let command = [&["env", variable, WAVEBREAK, "-q"][..], &commands].concat();
        let screen = Screen::running(&home, name, &command);
        let text = screen.wait_for("(wavebreak)");
        (text, screen.tmux(&["capture-pane", "-p", "-e"]))
    };
    let (text, styled) = stop_with("default", "NO_MATTER=", "echo");
    assert!(
        styled.contains("\x1b[33mtotal\x1b[39m (") && styled.contains("\x1b[32m/"),
        "{styled:?}"
    );
    let off =
        [("variable", "NO_COLOR=1", "echo"), ("setting", "NO_MATTER=", "set style enabled off")];
    for (name, variable, command) in off {
        assert_eq!(stop_with(name, variable, command), (text.clone(), text.clone()));
    }
    crate::harness::debug(&program, "start").has("Temporary breakpoint 1, main …").lacks("\x1b");
}

#[test]
fn reading_large_symbols_shows_a_passing_note() {
    let home = tempfile::tempdir().unwrap();
    let source = home.path().join("large.c");
    let padding = r#"asm(".pushsection .debug_str,\"MS\",@progbits,1; .fill 20000000, 1, 1; .byte 0; .popsection");"#;
    std::fs::write(&source, format!("int distinctive = 42; int main() {{}} {padding}")).unwrap();
    testkit::run(Command::new("gcc").args(["-g", "-gz", "large.c"]).current_dir(&home)).success();

    let screen = Screen::start(&home, "socket", &["-q"]);
    screen.wait_for("(wavebreak)");
    let log = home.path().join("log");
    screen.tmux(&["pipe-pane", &format!("cat > '{}'", log.display())]);
    screen.press(&[&format!("file {}/a.out", home.path().display()), "Enter"], "\n(wavebreak)");
    let shown = screen.press(&["print distinctive", "Enter"], "$1 = 42\n(wavebreak)");
    assert!(!shown.contains('%'), "{shown}");
    let has_note = |text: &String| text.contains("Reading symbols from a.out... 0%");
    eventually("the note", || std::fs::read_to_string(&log).ok().filter(has_note));
}
