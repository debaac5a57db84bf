//! Finds an inferior's OpenMP runtime and the OMPD library for it, and answers that library.

use std::cell::{Cell, OnceCell, RefCell};
use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::Path;
use std::process::Command;
use std::rc::Rc;

use host::Pid;
pub use ompd::serve_as_child as serve_ompd;
use ompd::{Session, Target};
use runtimes::libgomp::Libgomp;
use runtimes::{Runtime, libomp};
use symbols::{AddressSpace, DebugSearch, LoadedModule, SymbolKind, ThreadView};

use crate::block_cache::Blocks;
use crate::error::{bail, error};
use crate::view::Viewpoint;
use crate::{Engine, Inferior, Result, ThreadId, ThreadKind};

/// The debugger starts itself with this flag and a library, and must then call [`serve_ompd`].
pub const OMPD_HOST_FLAG: &str = "--serve-ompd";

/// What holds of an inferior until its process or its libraries change.
pub(super) struct Attachment {
    modules: Rc<[LoadedModule]>,
    pid: Option<Pid>,
    runtime: Option<(Runtime, LoadedModule)>,
    session: OnceCell<ompd::Result<Session>>,
    libgomp: OnceCell<Option<Libgomp>>,
    /// OMPD reads the same few structures again and again, a word at a time.
    blocks: Blocks<256>,
    /// The epoch in which those were read.
    epoch: Cell<u64>,
    /// Who had which `pthread_t` at the last look. A team's primary is asked for by each member.
    pthreads: RefCell<BTreeMap<u64, ThreadId>>,
}

/// An inferior, as OMPD sees it.
pub(super) struct Process<'a> {
    engine: &'a Engine,
    inferior: &'a Inferior,
    attachment: Rc<Attachment>,
}

impl Inferior {
    /// Adds what makes the program's runtime keep state for OMPD, unless the user has decided.
    pub(crate) fn enable_ompd(
        &self,
        search: &DebugSearch,
        environment: &mut BTreeMap<OsString, OsString>,
    ) {
        if libomp::may_support_ompd(&self.expected, search) {
            let (name, value) = libomp::ENVIRONMENT;
            environment.entry(name.into()).or_insert(value.into());
        }
    }
}

impl Engine {
    /// The inferior, if it has a process or a core with an OpenMP runtime.
    pub(super) fn openmp_process(&self, number: u32) -> Option<Process<'_>> {
        let inferior = self.inferiors.get(&number).filter(|inferior| inferior.pid().is_some())?;
        let mut attachments = self.openmp.attachments.borrow_mut();
        let is_current = |it: &Rc<Attachment>| {
            Rc::ptr_eq(&it.modules, &inferior.modules) && it.pid == inferior.pid()
        };
        if !attachments.get(&number).is_some_and(is_current) {
            let mut modules = inferior.modules.iter().enumerate();
            // The companion defines libgomp's entry points too, but is not named like a runtime.
            let runtime = modules
                .find_map(|(index, it)| Some((Runtime::of(&it.module, index == 0)?, it.clone())));
            let (modules, pid) = (inferior.modules.clone(), inferior.pid());
            let attachment = Attachment {
                modules,
                pid,
                runtime,
                session: OnceCell::new(),
                libgomp: OnceCell::new(),
                blocks: Blocks::default(),
                epoch: Cell::default(),
                pthreads: RefCell::default(),
            };
            attachments.retain(|number, _| {
                self.inferiors.get(number).is_some_and(|it| it.pid().is_some())
            });
            attachments.insert(number, Rc::new(attachment));
        }
        let attachment = attachments.get(&number).filter(|it| it.runtime.is_some())?.clone();
        if attachment.epoch.replace(self.epoch) != self.epoch {
            attachment.blocks.clear();
        }
        Some(Process { engine: self, inferior, attachment })
    }

    /// The same, with the reason if it has not or if OMPD cannot read it.
    pub(super) fn inspectable(&self, number: u32) -> Result<Process<'_>> {
        if self.inferior(number)?.pid().is_none() {
            return Err(crate::Error::NotRunning);
        }
        let Some(process) = self.openmp_process(number) else {
            bail!("The program has not loaded an OpenMP runtime.");
        };
        process.inspector()?;
        Ok(process)
    }
}

impl Process<'_> {
    pub fn runtime(&self) -> Option<Runtime> {
        self.attachment.runtime.as_ref().map(|(runtime, _)| *runtime)
    }

    pub fn inspector(&self) -> Result<ompd::Inspector<'_>> {
        let session = self.session()?;
        Ok(session.on(self))
    }

    fn session(&self) -> ompd::Result<&Session> {
        let cell = &self.attachment.session;
        if let Some(known) = cell.get() {
            return known.as_ref().map_err(Clone::clone);
        }
        let opened = match &self.attachment.runtime {
            Some((Runtime::Libomp, loaded)) => {
                let beside = loaded.module.path().parent().unwrap_or(Path::new("/"));
                let library =
                    self.engine.openmp.trust.choose(&libomp::ompd_libraries(self)?, beside)?;
                let mut host = Command::new("/proc/self/exe");
                host.arg(OMPD_HOST_FLAG);
                Session::with_library(&library, host, self)
            }
            _ => Session::for_libgomp(self),
        };
        match opened {
            Err(ompd::Error::Code(ompd::Rc::UNAVAILABLE)) => {
                Err(ompd::Error::Unusable("its runtime is still being loaded".into()))
            }
            lasting => cell.get_or_init(|| lasting).as_ref().map_err(Clone::clone),
        }
    }

    pub fn libgomp(&self) -> Option<&Libgomp> {
        (self.runtime() == Some(Runtime::Libgomp) && self.session().is_ok()).then_some(())?;
        self.attachment.libgomp.get_or_init(|| Libgomp::discover(self)).as_ref()
    }

    pub fn pthread(&self, id: ThreadId) -> Result<u64> {
        Ok(self.engine.general_registers(id)?.thread_pointer())
    }

    pub fn thread(&self, id: ThreadId) -> Result<ompd::Thread<'_>> {
        Ok(self.inspector()?.thread(ompd::ThreadId::Pthread(self.pthread(id)?))?)
    }

    /// The stopped thread with that `pthread_t`.
    pub fn thread_with(&self, pthread: u64) -> Option<ThreadId> {
        let mut known = self.attachment.pthreads.borrow_mut();
        if known.get(&pthread).is_none_or(|&id| self.pthread(id).ok() != Some(pthread)) {
            // Backwards, so that the first of two threads with the same pointer is kept.
            let threads = self.engine.threads.on_host(self.inferior.number).into_iter().rev();
            *known = threads.filter_map(|(id, _)| Some((self.pthread(id).ok()?, id))).collect();
        }
        known.get(&pthread).copied()
    }
}

impl From<ompd::Error> for crate::Error {
    fn from(cause: ompd::Error) -> Self {
        error!("Cannot read the program's OpenMP state: {cause}.")
    }
}

impl Target for Process<'_> {
    fn read(&self, address: u64, size: usize) -> Option<Vec<u8>> {
        let mut bytes = vec![0; size];
        self.attachment.blocks.read(self.inferior, address, &mut bytes).map(|()| bytes)
    }

    fn write(&self, address: u64, bytes: &[u8]) -> bool {
        self.attachment.blocks.clear();
        let memory = Viewpoint { inferior: self.inferior.number, thread: None, before_call: None };
        self.engine.view(memory).write(AddressSpace::GLOBAL, address, bytes).is_ok()
    }

    fn lwp(&self, thread: ompd::ThreadId) -> Option<u64> {
        let id = match thread {
            ompd::ThreadId::Pthread(pthread) => self.thread_with(pthread)?,
            ompd::ThreadId::Lwp(lwp) => ThreadId::host(self.inferior.number, lwp.try_into().ok()?),
        };
        let ThreadKind::Host(tid) = id.kind else { return None };
        self.engine.threads.is_alive(id).then_some(tid as u64)
    }

    fn symbol(&self, name: &str, file: Option<&str>, lwp: Option<u64>) -> Option<u64> {
        // The runtime's own symbols come before the program's of the same name.
        let modules = self
            .attachment
            .runtime
            .iter()
            .map(|(_, loaded)| loaded)
            .chain(self.inferior.modules.iter());
        let mut modules =
            modules.filter(|loaded| file.is_none_or(|file| loaded.module.path().ends_with(file)));
        let (loaded, symbol) =
            modules.find_map(|it| Some((it, it.module.symbols_named(name).into_iter().next()?)))?;
        if symbol.kind != SymbolKind::ThreadLocal {
            return Some(loaded.to_loaded(symbol.address));
        }
        let thread = ThreadId::host(self.inferior.number, lwp?.try_into().ok()?);
        self.engine.view(thread).tls_address(loaded, symbol.address.0).ok()
    }
}
