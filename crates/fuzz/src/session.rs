//! A console that can read cores, and can do nothing that would outlast it.

use std::ffi::OsString;
use std::rc::Rc;

use cli::Console;
use engine::OwnSignals;
use gpu::{Backend, Device, Error, Host};
use nix::sys::signal::SigSet;

use crate::fixtures::{self, Stopped};

/// The commands that start no process and write no file. With only a core, nothing can be resumed.
const COMMANDS: &str = "add-inferior advance apropos awatch backtrace break call catch clear \
    clone-inferior commands compare complete condition continue define delete disable disassemble \
    display document down dprintf echo enable eval finish frame handle help if ignore inferior info \
    jump lane list loop_break loop_continue next nexti output print printf ptype rbreak \
    remove-inferiors return rwatch select-frame show skip stacks step stepi tbreak tcatch thread \
    undisplay unset until up watch whatis while why x";
const SETTINGS: &str = "amdgpu args backtrace breakpoint check environment language listsize print \
    scheduler-locking substitute-path trace-commands var";

fn is_harmless(name: &str, arguments: &str) -> bool {
    let starts_with_one =
        |text: &str, words: &str| words.split(' ').any(|word| text.split(' ').next() == Some(word));
    starts_with_one(name, COMMANDS) || name == "set" && starts_with_one(arguments, SETTINGS)
}

pub struct CoreReader;

impl Backend for CoreReader {
    fn name(&self) -> &'static str {
        "sim"
    }

    fn launch_environment(
        &mut self,
        _: &[String],
        _: &dyn Fn(&str) -> Option<OsString>,
    ) -> gpu::Result<Vec<(OsString, OsString)>> {
        panic!("a program is about to be started")
    }

    fn attach(&mut self, _: Rc<dyn Host>) -> gpu::Result<Box<dyn Device>> {
        Err(Error::NotSupported)
    }

    fn open_core(&mut self, core: Rc<dyn Host>, note: &[u8]) -> gpu::Result<Box<dyn Device>> {
        Ok(Box::new(gpucore::CoreDevice::open(core, note)?))
    }
}

/// With no program, and no output.
pub fn console() -> Console {
    // libFuzzer needs its signals, such as the alarm by which it sees a hang.
    let mask = SigSet::thread_get_mask().unwrap();
    let mut console = Console::new(OwnSignals::block().unwrap(), Some(Box::new(CoreReader)), true);
    mask.thread_set_mask().unwrap();
    console.restrict(is_harmless);
    console.divert_output(|_| ());
    *console.engine().debug_search() = fixtures::no_search();
    console
}

/// With the program's file, and no core yet.
pub fn console_for(stopped: &Stopped) -> Console {
    let mut console = console();
    console.engine().set_program(1, Some(stopped.program.path())).unwrap();
    console
}

pub fn console_in(stopped: &Stopped) -> Console {
    let mut console = console_for(stopped);
    console.engine().open_core(&stopped.core).unwrap();
    console
}

/// Where a script is meant to run: in a kernel if it starts with `# gpu`, and else in C++.
pub fn place_for(script: &[u8]) -> &'static Stopped {
    if script.starts_with(b"# gpu") { &fixtures::IN_KERNEL } else { &fixtures::IN_CLASSES }
}

/// The scripts in `text`. Their cores are made now, so that a run does not seem to hang.
pub fn scripts(text: &str) -> Vec<Vec<u8>> {
    let scripts = fixtures::paragraphs(text);
    scripts.iter().for_each(|script| _ = place_for(script));
    scripts
}
