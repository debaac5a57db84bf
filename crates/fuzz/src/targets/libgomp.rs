//! Finds the layout of a real libgomp whose code, tables and data are edited, and reads its state.

use std::rc::Rc;

use gompd::{Devices, NativeId, Program, Runtime};
use host::Core;

use crate::edits::{self, Memory};
use crate::fixtures;

struct Process {
    memory: Memory,
    debug_list: u64,
    is_present: u64,
    threads: Vec<u64>,
}

thread_local!(static PROCESS: Process = Process::open());

impl Program for Process {
    fn read(&self, address: u64, buffer: &mut [u8]) -> gompd::Result<()> {
        self.memory.read(address, buffer).then_some(()).ok_or(ompd_abi::Rc::ERROR)
    }

    fn symbol(&self, name: &str, _: Option<NativeId>) -> Option<u64> {
        (name == "_r_debug").then_some(self.debug_list)
    }
}

impl Process {
    fn open() -> Self {
        let core = Rc::new(Core::open(&fixtures::IN_TEAM.core).unwrap());
        let address = |library: &str, symbol: &str| {
            let mut mappings = core.mappings().into_iter();
            let first = mappings.find(|it| it.path.to_string_lossy().contains(library)).unwrap();
            first.range.start + fixtures::open(&first.path).symbols_named(symbol)[0].address.0
        };
        let pointer = |id| core.registers(id).unwrap().general.thread_pointer();
        let process = Self {
            debug_list: address("/ld-linux", "_r_debug"),
            is_present: address("/libgomp.so", "omp_target_is_present"),
            threads: core.threads().map(pointer).collect(),
            memory: Memory::new(move |address, page| core.read_memory(address, page).is_ok()),
        };
        assert!(process.inspect());
        process
    }

    fn inspect(&self) -> bool {
        Devices::find(self, self.is_present);
        let Ok(runtime) = Runtime::discover(self) else { return false };
        let view = runtime.view(self);
        let inspect = |&pointer: &u64| {
            let thread = view.thread(NativeId::Pthread(pointer))?;
            let _ = view.current_task(thread).map(|task| (view.kind(task), view.function(task)));
            view.region(thread).map(|it| (view.barrier_futex(it), view.queued_tasks(it)))
        };
        self.threads.iter().flat_map(inspect).count() > 0
    }
}

pub fn seeds() -> Vec<Vec<u8>> {
    PROCESS.with(|_| edits::seeds())
}

pub fn run(input: &[u8]) -> bool {
    PROCESS.with(|process| {
        process.memory.edit(input);
        process.inspect()
    })
}
