//! The program or the debugger is killed at a random moment. Nothing hangs, and nothing is left.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};
use testkit::{Build, Program};

use crate::harness::{PROMPT, Talk, Transcript, WAVEBREAK, eventually, send, with_marks};
use crate::leftovers::{SHARED_MEMORY, SharedMemory, children, names_in};
use crate::{busy, editor, rounds, seed};

const FAILED: i32 = 125;
const KILLED: i32 = 128 + 9;
const TERMINATED: i32 = 128 + 15;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Mode {
    Prompt,
    Editor,
    Run,
    Check,
    Stacks,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Blow {
    KillProgram,
    KillDebugger,
    TerminateDebugger,
}

impl Blow {
    /// Without a shell, whose start would outlast the shortest delays.
    fn deal(self, victim: u32) {
        let signal = if self == Self::TerminateDebugger { Signal::TERM } else { Signal::KILL };
        kill_process(Pid::from_raw(victim as i32).unwrap(), signal).unwrap();
    }
}

/// One thing that the debugger does, from its input to the text that says it is done.
struct Step {
    input: String,
    sequel: String,
    /// Whether the program runs meanwhile, under the debugger's control.
    resumes: bool,
}

fn step((input, sequel): (String, String), resumes: bool) -> Step {
    Step { input, sequel, resumes }
}

/// A debugger's arguments and steps. It has its program after step `opening`, and no last step ends.
struct Script {
    arguments: Vec<String>,
    steps: Vec<Step>,
    opening: usize,
}

impl Script {
    /// The program is launched, unless it has a `pid`.
    fn new(mode: Mode, program: &Program, mark: &str, pid: Option<u32>, reports: &Path) -> Self {
        let path = program.path().display().to_string();
        let waiting =
            |text: &str| (0..6).map(|_| step((String::new(), text.into()), false)).collect();
        let (arguments, steps, opening) = match mode {
            Mode::Prompt => {
                (vec!["-nx".into(), "-q".into(), path], at_prompt(program, mark, pid), 1)
            }
            Mode::Editor => (vec!["dap".into()], in_editor(program, mark, pid), 1),
            Mode::Run | Mode::Check => {
                let (name, reports) = (format!("{mode:?}").to_lowercase(), reports.display());
                let options = [name, "--hang-after=600".into(), format!("--report={reports}")];
                ([&options[..], &[path]].concat(), waiting(busy::ROUND), 0)
            }
            Mode::Stacks => {
                let pids = std::iter::repeat_n(pid.unwrap().to_string(), 2000);
                (["stacks".into()].into_iter().chain(pids).collect(), waiting("Process "), 0)
            }
        };
        Self { arguments, steps, opening }
    }
}

fn at_prompt(program: &Program, mark: &str, pid: Option<u32>) -> Vec<Step> {
    let opening = pid.map_or("start".into(), |pid| format!("attach {pid}"));
    let commands = format!(
        "{opening}, break @{mark}, continue, bt, info omp threads, next, thread apply all bt, delete, \
         thread 1, watch tasks, continue, info locals, delete, break @weigh if item == 1000, continue"
    );
    let typed = commands.split(", ").map(|command| {
        let resumes = ["start", "continue", "next"].contains(&command);
        step((with_marks(program, command) + "\n", PROMPT.into()), resumes)
    });
    [step((String::new(), PROMPT.into()), false)].into_iter().chain(typed).collect()
}

fn in_editor(program: &Program, mark: &str, pid: Option<u32>) -> Vec<Step> {
    let opening = match pid {
        Some(pid) => editor::ask("attach", json!({"pid": pid})),
        None => editor::ask("launch", json!({"program": program.path()})),
    };
    vec![
        step(editor::ask("initialize", json!({})), false),
        step(opening, false),
        step(editor::break_at(program, &[mark]), false),
        step(editor::go("configurationDone"), true),
        step(editor::ask("threads", json!({})), false),
        step(editor::go("continue"), true),
        step(editor::ask("stackTrace", json!({"threadId": 1})), false),
        step(editor::break_at(program, &[]), false),
        step(editor::go("continue"), true),
    ]
}

/// The debugger, such that its output ends only once all that it has started has ended too.
fn debugger(temporary: &Path) -> Command {
    let mut command = Command::new("sh");
    command.args(["-c", "exec \"$0\" \"$@\" 2>&1 9>&1", WAVEBREAK]).env("TMPDIR", temporary);
    command
}

#[derive(Clone, Copy, Debug)]
struct Case {
    mode: Mode,
    is_attached: bool,
    blow: Blow,
}

impl Case {
    /// Plays it once, and says what became of an attached program.
    fn play(self, program: &Program, mark: &str, random: &mut fastrand::Rng) -> &'static str {
        let [temporary, reports] = [(); 2].map(|()| tempfile::tempdir().unwrap());
        let shared = SharedMemory::now();
        let attached = self.is_attached.then(|| busy::start(program));
        let pid = attached.as_ref().map(Talk::pid);
        let script = Script::new(self.mode, program, mark, pid, reports.path());
        let first = if self.blow == Blow::KillProgram { script.opening } else { 0 };
        let last = random.usize(first..script.steps.len());
        // From 20 microseconds to 160 milliseconds, so that short steps and long ones are both hit.
        let delay = Duration::from_secs_f64(20e-6 * (13.0 * random.f64()).exp2());
        eprintln!("{self:?}: {delay:?} into step {last}");

        let mut session = Talk::start(debugger(temporary.path()).args(&script.arguments));
        for step in &script.steps[..last] {
            session.write(&step.input);
            session.read_until(&step.sequel).lacks("SIG");
        }
        session.write(&script.steps[last].input);
        std::thread::sleep(delay);
        let launched = || children(session.pid()).first().copied();
        let victim = match self.blow {
            Blow::KillProgram => pid.unwrap_or_else(|| eventually("the program", launched)),
            _ => session.pid(),
        };
        let pids: Vec<u32> = [session.pid()].into_iter().chain(pid.or_else(launched)).collect();
        self.blow.deal(victim);
        match (self.blow, self.mode) {
            (Blow::KillProgram, Mode::Prompt) => session.say("continue\ninfo threads"),
            (Blow::KillProgram, _) => {}
            // The end of its input must not be what ends it.
            _ => drop(session.wait()),
        }
        self.check_end(&session.finish(), reports.path());

        let fate = match attached.map(busy::end) {
            None => "was launched",
            Some(Ok(_)) => "ended with the right result",
            Some(Err(KILLED)) if self.blow == Blow::KillProgram => "was killed",
            Some(Err(_)) if self.blow == Blow::KillDebugger && script.steps[last].resumes => {
                "died of what a killed debugger left in it as it ran"
            }
            Some(Err(status)) => panic!("the attached program ended with {status}"),
        };
        let mut left = names_in(temporary.path());
        // HIP's runtime compiles its own kernels there as it starts, with or without a debugger.
        left.retain(|name| !name.starts_with("comgr-"));
        assert_eq!(left, [""; 0]);
        for name in shared.gained_from(&pids) {
            // libomp's own file stays if nobody sees its process die.
            let is_unseen = self.blow == Blow::KillDebugger || self.is_attached;
            assert!(is_unseen && name.starts_with("__KMP_"), "/dev/shm/{name} is left");
            fs::remove_file(Path::new(SHARED_MEMORY).join(name)).unwrap();
        }
        fate
    }

    fn check_end(self, end: &Transcript, reports: &Path) {
        let is_stillborn =
            end.text.contains("During startup program terminated with signal SIGKILL");
        let status = match (self.blow, self.mode) {
            (Blow::KillProgram, Mode::Prompt | Mode::Editor) => 0,
            (Blow::KillProgram, mode) if mode == Mode::Stacks || is_stillborn => FAILED,
            (Blow::KillProgram | Blow::KillDebugger, _) => KILLED,
            (Blow::TerminateDebugger, _) => TERMINATED,
        };
        assert_eq!(end.lacks("panicked").status, status, "{}", end.text);
        if (self.blow, self.mode) == (Blow::KillProgram, Mode::Prompt) {
            end.has("…No threads.");
        }
        for name in names_in(reports) {
            if self.blow == Blow::KillDebugger && name.ends_with(".part") {
                continue;
            }
            let report: Value =
                serde_json::from_slice(&fs::read(reports.join(name)).unwrap()).unwrap();
            let findings = report["findings"].as_array().unwrap();
            let signal = if self.blow == Blow::KillProgram { "SIGKILL" } else { "SIGTERM" };
            let names_it = |it: &Value| it["message"].as_str().unwrap().starts_with(signal);
            assert!(findings.len() == 1 && names_it(&findings[0]), "{report}");
        }
    }
}

/// Deals each blow in each mode `count` times.
fn kill_often(program: &Program, mark: &str, modes: &[(Mode, bool)], count: usize) {
    let mut random = fastrand::Rng::with_seed(seed());
    let mut fates = BTreeMap::<_, usize>::new();
    for &(mode, is_attached) in modes.iter().cycle().take(count * modes.len()) {
        for blow in [Blow::KillProgram, Blow::KillDebugger, Blow::TerminateDebugger] {
            let fate = Case { mode, is_attached, blow }.play(program, mark, &mut random);
            *fates.entry(format!("{blow:?}: the program {fate}")).or_default() += 1;
        }
    }
    println!("{fates:#?}");
}

const LAUNCHED: [(Mode, bool); 4] =
    [(Mode::Prompt, false), (Mode::Editor, false), (Mode::Run, false), (Mode::Check, false)];
const ATTACHED: [(Mode, bool); 3] =
    [(Mode::Prompt, true), (Mode::Editor, true), (Mode::Stacks, true)];

#[test]
fn launched_on_the_cpu() {
    kill_often(&busy::with_libgomp(), "task", &LAUNCHED, rounds(1, 25));
}

#[test]
fn launched_on_the_gpu() {
    kill_often(&busy::with_gpu(), "kernel", &LAUNCHED, rounds(1, 25));
}

#[test]
fn launched_with_hip() {
    kill_often(&busy::with_hip(), "hip-kernel", &LAUNCHED, rounds(1, 10));
}

#[test]
fn attached_on_the_cpu() {
    kill_often(&busy::with_libgomp(), "task", &ATTACHED, rounds(1, 40));
}

#[test]
fn with_libomp() {
    let modes = [LAUNCHED[0], LAUNCHED[2], ATTACHED[0]];
    kill_often(&busy::with_libomp(), "task", &modes, rounds(1, 10));
}

/// Only the debugger that has started a program can give it a simulated GPU.
#[test]
fn attached_on_the_gpu() {
    let (program, mut random) = (busy::with_gpu(), fastrand::Rng::with_seed(seed()));
    for blow in
        [Blow::KillProgram, Blow::KillDebugger, Blow::TerminateDebugger].repeat(rounds(1, 10))
    {
        let temporary = tempfile::tempdir().unwrap();
        let mut session =
            Talk::start(debugger(temporary.path()).args(["-nx", "-q"]).arg(program.path()));
        session.answer();
        session.ask(&with_marks(&program, "break @kernel"));
        session.ask("run").has("[Switching to thread … (AMDGPU Wave …)]");
        let pid = children(session.pid())[0];
        session.write(&format!("detach\nattach {pid}\ncontinue\nbt\n").repeat(5));
        std::thread::sleep(Duration::from_micros(random.u64(..300_000)));
        blow.deal(if blow == Blow::KillProgram { pid } else { session.pid() });
        // A program that has lost its GPU ends by itself.
        session.finish().lacks("panicked");
        assert_eq!(names_in(temporary.path()), [""; 0]);
    }
}

#[test]
fn an_attached_program_that_stands_still_survives_sigkill() {
    let program = busy::with_libgomp();
    for commands in
        ["bt", "break @task, continue", "tbreak @weigh, continue, next", "watch tasks, continue"]
    {
        let process = busy::start(&program);
        let mut session = Talk::debugger(&["-p", &process.pid().to_string()]);
        commands.split(", ").for_each(|command| drop(session.ask(&with_marks(&program, command))));
        send("KILL", session.pid());
        session.wait();
        busy::end(process).expect(commands);
    }
}

#[test]
fn a_signal_that_comes_during_a_command_is_not_forgotten() {
    let process = busy::start(&busy::with_libgomp());
    let mut session = Talk::debugger(&[""; 0]);
    session.say(&format!("attach {}", process.pid()));
    session.read_until("Attaching to");
    Blow::TerminateDebugger.deal(session.pid());
    assert_eq!(session.wait(), TERMINATED);
    busy::end(process).unwrap();
}

#[test]
fn no_helper_outlives_the_debugger() {
    let library = Build::new("omp_stuck_library.c").flags("-shared -fPIC").compile();
    let (program, folder) = (Build::new("omp_names_library.c").compile(), library.path().parent());
    let stuck_library = format!(
        "add-auto-load-safe-path {}\nbreak @named\nrun {}\ninfo omp threads",
        folder.unwrap().display(),
        library.path().display()
    );
    for (commands, signal) in
        [(stuck_library.as_str(), "KILL"), ("shell echo it is stuck; exec sleep 600", "TERM")]
    {
        let temporary = tempfile::tempdir().unwrap();
        let mut session =
            Talk::start(debugger(temporary.path()).args(["-nx", "-q"]).arg(program.path()));
        session.say(&with_marks(&program, commands));
        session.read_until("is stuck");
        send(signal, session.pid());
        session.finish();
    }
}
