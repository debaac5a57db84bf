//! Starts programs on a simulator, and plays the debugger.

use std::ffi::OsString;
use std::fs::File;
use std::io::{Read, Seek, Write};
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, Command, Stdio};

use gpu::{
    AgentId, Backend, CodeSource, Device, EventKind, MemoryView, Resume, StopReasons, WaveId,
};
use object::{Object, ObjectSymbol};
use rustix::event::{PollFd, PollFlags, Timespec};
use sim::{Config, Simulator};
use testkit::{Build, Output, Program};

pub const ABORTED: i32 = 128 + libc::SIGABRT;
pub const PC: u16 = 16;
/// What `scenarios sum` prints.
pub const SUM: &str = "1560\n";

pub fn scenarios() -> Program {
    Build::new("scenarios.c").offload("gfx906").flags("-Wall -Wextra -Werror").compile()
}

/// The program's file from the start of its GPU image on.
pub fn image_of(program: &Program) -> Vec<u8> {
    let mut file = std::fs::read(program.path()).unwrap();
    let start = memchr::memmem::find(&file, b"\x7fELF\x02\x01\x01\x40").unwrap();
    file.split_off(start)
}

/// An environment whose cache is in the build folder.
pub fn inherited(name: &str) -> Option<OsString> {
    (name == "XDG_CACHE_HOME").then(|| env!("CARGO_TARGET_TMPDIR").into())
}

/// A command that runs on `simulator`, which is not told the architecture.
pub fn command_on(simulator: &mut Simulator, program: impl Into<OsString>) -> Command {
    let mut command = Command::new(program.into());
    command.envs(simulator.launch_environment(&[], &inherited).unwrap());
    command
}

/// Runs a program with no debugger, and counts its kernels.
pub fn run(config: Config, program: &Program, argument: &str) -> (Output, u64) {
    let mut simulator = Simulator::new(config);
    let output = testkit::run(command_on(&mut simulator, program.path()).arg(argument));
    (output, simulator.kernels_run().unwrap())
}

/// Runs the calling test again in a process of its own, through `command`, and there runs `body`.
pub fn in_own_process(command: impl FnOnce(OsString) -> Command, body: impl FnOnce()) {
    const MARK: &str = "WAVEBREAK_TEST_IN_OWN_PROCESS";
    if std::env::var_os(MARK).is_some() {
        return body();
    }
    let mut command = command(std::env::current_exe().unwrap().into());
    command.args(["--exact", std::thread::current().name().unwrap()]).env(MARK, "1");
    assert!(testkit::run(&mut command).success().contains("1 passed"));
}

/// `scenarios` with a device attached.
pub struct Debuggee {
    pub device: Box<dyn Device>,
    pub running: Running,
    pub simulator: Simulator,
    image: Vec<u8>,
}

pub struct Running {
    pub child: Child,
    streams: [File; 2],
}

impl Running {
    pub fn wait(&mut self) -> Output {
        let status = self.child.wait().unwrap();
        let [stdout, stderr] = self.streams.each_mut().map(|file| {
            let mut text = String::new();
            file.rewind().unwrap();
            file.read_to_string(&mut text).unwrap();
            text
        });
        Output {
            status: status.code().unwrap_or_else(|| 128 + status.signal().unwrap()),
            stdout,
            stderr,
        }
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        self.child.kill().unwrap();
        self.child.wait().unwrap();
    }
}

impl Debuggee {
    /// Runs up to the load of the code object, which is acknowledged after `prepare`.
    pub fn start(scenario: &str, prepare: impl FnOnce(&mut Self)) -> Self {
        Self::start_on(Simulator::new(Config::default()), scenario, prepare)
    }

    pub fn start_on(
        mut simulator: Simulator,
        scenario: &str,
        prepare: impl FnOnce(&mut Self),
    ) -> Self {
        let program = scenarios();
        let streams = [(); 2].map(|()| tempfile::tempfile().unwrap());
        // The shell holds the program back until the device is attached.
        let mut command = command_on(&mut simulator, "sh");
        command.args(["-c", r#"read go && exec "$0" "$1""#]).arg(program.path()).arg(scenario);
        command.stdout(streams[0].try_clone().unwrap()).stderr(streams[1].try_clone().unwrap());
        let mut running =
            Running { child: command.stdin(Stdio::piped()).spawn().unwrap(), streams };
        let device = simulator.attach(running.child.id() as i32).unwrap();
        assert!(device.agents().unwrap().is_empty());
        running.child.stdin.take().unwrap().write_all(b"\n").unwrap();

        let mut debuggee = Self { device, running, simulator, image: image_of(&program) };
        assert!(matches!(debuggee.event(), EventKind::RuntimeLoaded));
        let loaded = debuggee.unacknowledged_event();
        assert!(matches!(loaded.kind, EventKind::CodeObjectsChanged));
        assert!(debuggee.device.next_event().unwrap().is_none());
        prepare(&mut debuggee);
        debuggee.device.acknowledge(loaded.id).unwrap();
        debuggee
    }

    pub fn await_notifier(&self) {
        let (notifier, deadline) = (self.device.notifier(), Timespec { tv_sec: 60, tv_nsec: 0 });
        let ready =
            rustix::event::poll(&mut [PollFd::new(&notifier, PollFlags::IN)], Some(&deadline));
        assert_eq!(ready, Ok(1), "no event came");
    }

    pub fn unacknowledged_event(&mut self) -> gpu::Event {
        loop {
            match self.device.next_event().unwrap() {
                Some(event) => return event,
                None => self.await_notifier(),
            }
        }
    }

    pub fn event(&mut self) -> EventKind {
        let event = self.unacknowledged_event();
        self.device.acknowledge(event.id).unwrap();
        event.kind
    }

    #[track_caller]
    pub fn stop(&mut self) -> (WaveId, StopReasons) {
        match self.event() {
            EventKind::WaveStopped { wave, reasons } => (wave, reasons),
            other => panic!("{other:?} came instead of a stop"),
        }
    }

    /// Lets the program end, with no more stops.
    pub fn finish(&mut self) -> Output {
        loop {
            match self.event() {
                EventKind::RuntimeUnloaded => return self.running.wait(),
                EventKind::CodeObjectsChanged => {}
                other => panic!("{other:?} came before the end"),
            }
        }
    }

    /// The device address of a symbol of the image.
    pub fn address(&self, name: &str) -> u64 {
        let image = object::File::parse(&*self.image).unwrap();
        image.symbol_by_name(name).unwrap().address()
            + self.device.code_objects().unwrap()[0].load_bias
    }

    /// Checks that the code object's source is the image, in the program's memory.
    pub fn check_source(&self) {
        use std::os::unix::fs::FileExt;
        let source = self.device.code_objects().unwrap().remove(0).source;
        let CodeSource::Memory { address, size } = source else { panic!("{source:?}") };
        let mut bytes = vec![0; size as usize];
        let memory = File::open(format!("/proc/{}/mem", self.running.child.id())).unwrap();
        memory.read_exact_at(&mut bytes, address).unwrap();
        assert!(size > 100_000 && self.image.starts_with(&bytes));
    }

    pub fn read<const N: usize>(&self, address: u64) -> [u8; N] {
        let mut bytes = [0; N];
        self.device.read_memory(MemoryView::Global, address, &mut bytes).unwrap();
        bytes
    }

    pub fn write(&mut self, address: u64, bytes: &[u8]) {
        self.device.write_memory(MemoryView::Global, address, bytes).unwrap();
    }

    pub fn instruction(&self, address: u64) -> gpu::Instruction {
        let architecture = self.device.architecture(AgentId(1)).unwrap();
        architecture.disassemble(address, &self.read::<8>(address)).unwrap()
    }

    /// Returns the bytes that the breakpoint replaced.
    pub fn set_breakpoint(&mut self, address: u64) -> [u8; 4] {
        let original = self.read(address);
        let architecture = self.device.architecture(AgentId(1)).unwrap();
        self.write(address, architecture.breakpoint_instruction());
        original
    }

    pub fn dwarf_register(&self, number: u16) -> gpu::RegisterId {
        self.device.architecture(AgentId(1)).unwrap().dwarf_register(number).unwrap()
    }

    /// A scalar register, by its DWARF number.
    pub fn register(&self, wave: WaveId, number: u16) -> u64 {
        let mut bytes = self.device.read_register(wave, self.dwarf_register(number)).unwrap();
        bytes.resize(8, 0);
        u64::from_le_bytes(bytes.try_into().unwrap())
    }

    /// Moves a wave that hit a breakpoint back onto it, and returns its address.
    pub fn rewind(&mut self, wave: WaveId) -> u64 {
        let pc = self.register(wave, PC) - 4;
        self.device.write_register(wave, self.dwarf_register(PC), 0, &pc.to_le_bytes()).unwrap();
        pc
    }

    pub fn resume(&mut self, wave: WaveId) {
        self.device.resume_wave(wave, Resume::Continue).unwrap();
    }
}
