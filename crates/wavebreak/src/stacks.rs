//! `wavebreak stacks`: where the threads of a process or a core are, and why they do not move.

use std::path::{Path, PathBuf};

use engine::{Engine, OwnSignals, Pid};
use report::StackTree;

use crate::{FAILED, Result, complain, print, show_warning};

pub fn stacks(targets: &[PathBuf]) -> Result<u8> {
    let mut engine = Engine::new(OwnSignals::block()?, None, Box::new(show_warning));
    let pids: Option<Vec<Pid>> = targets.iter().map(|it| it.to_str()?.parse().ok()).collect();
    match (pids, targets) {
        (Some(pids), _) => {
            let mut status = 0;
            for pid in pids {
                // Many processes take a while, and only a stopped one must not be left behind.
                if let Some(own) = engine.next_own_signal() {
                    return Ok(own.signal.exit_status() as u8);
                }
                match of_process(&mut engine, pid) {
                    Ok(text) => print(&text)?,
                    Err(cause) => {
                        complain(&format!("wavebreak: {cause}\n"));
                        status = FAILED;
                    }
                }
            }
            Ok(status)
        }
        (None, [program, core]) => {
            of_core(&mut engine, program, core).and_then(|text| print(&text)).map(|()| 0)
        }
        _ => Err("name the ids of processes, or a program and its core file".into()),
    }
}

/// The process runs again before anything is printed, which may take any time.
fn of_process(engine: &mut Engine, pid: Pid) -> Result<String> {
    if let Some(owner) = wavebreak_that_runs(pid) {
        let how = format!("`kill -USR1 {owner}` makes that print the stacks and go on");
        return Err(format!("process {pid} is run by another wavebreak; {how}").into());
    }
    engine.attach(pid)?;
    let text = describe_all(engine, "", true);
    engine.detach(1)?;
    Ok(text)
}

/// The `wavebreak run` or `wavebreak check` that traces a process, or that is the process.
fn wavebreak_that_runs(pid: Pid) -> Option<Pid> {
    [proc_files::tracer_of(pid)?, pid].into_iter().find(|&it| {
        let words = proc_files::command_line(it);
        let mode = words.split(|&byte| byte == 0).nth(1);
        proc_files::thread_name(it) == proc_files::thread_name(std::process::id() as Pid)
            && matches!(mode, Some(b"run" | b"check"))
    })
}

fn of_core(engine: &mut Engine, program: &Path, core: &Path) -> Result<String> {
    let library = std::env::var_os("WAVEBREAK_DBGAPI").map(PathBuf::from);
    let simulator = Box::new(sim::Simulator::new(sim::Config::default()));
    engine.set_backend(Some(crate::core_readers::WithCoreReaders::around(simulator, library)));
    engine.set_program(1, Some(program))?;
    let signal = engine.open_core(core)?.signal.filter(|it| diagnose::is_crash(it.signal));
    let crash = signal.zip(engine.selected_thread());
    let crash = crash.map(|(signal, thread)| diagnose::explain(engine, thread, &signal));
    Ok(describe_all(engine, "", crash.is_none())
        + &crash.map(|it| it.to_string()).unwrap_or_default())
}

/// The stacks of each process and what is stuck in it. With `doubts`, also what may be.
pub fn describe_all(engine: &mut Engine, prefix: &str, doubts: bool) -> String {
    let stacks = diagnose::thread_stacks(engine, true);
    let processes = engine.processes();
    let describe = |(inferior, pid)| {
        let mut tree = StackTree::default();
        for group in stacks.iter().filter(|it| it.process == pid) {
            group.threads.iter().for_each(|&thread| tree.add(thread, &group.stack));
        }
        let diagnosis =
            diagnose::diagnose(engine, inferior, None).filter(|it| doubts || it.is_certain());
        format!(
            "{prefix}Process {pid}:\n{tree}{}",
            diagnosis.map(|it| format!("\n{it}")).unwrap_or_default()
        )
    };
    let text = processes.into_iter().map(describe).collect();
    engine.warn_of_omissions();
    text
}
