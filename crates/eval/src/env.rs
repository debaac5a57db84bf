//! The state of one evaluation or one formatting.

use std::cell::{Cell, OnceCell, RefCell};

use symbols::{AddressSpace, Frame, LoadedModule, Module, ThreadView};

use crate::{Context, Language, MemoryRange, Result};

pub(crate) struct Env<'a> {
    pub(crate) context: &'a dyn Context,
    pub(crate) language: Language,
    /// Only the type is wanted: nothing is written or called, and unreadable data is zero.
    pub(crate) dry: Cell<bool>,
    view: &'a dyn ThreadView,
    frame: OnceCell<Option<Frame>>,
    reads: Option<RefCell<Vec<MemoryRange>>>,
}

impl<'a> Env<'a> {
    pub(crate) fn new(context: &'a dyn Context, language: Language) -> Self {
        let view = context.view();
        Self { context, language, dry: Cell::new(false), view, frame: OnceCell::new(), reads: None }
    }

    /// For work on a value that no language affects.
    pub(crate) fn plain(context: &'a dyn Context) -> Self {
        Self::new(context, Language::C)
    }

    pub(crate) fn in_frame(&self, frame: Frame) -> Self {
        Self {
            dry: self.dry.clone(),
            view: self.view,
            frame: Some(frame).into(),
            ..Self::new(self.context, self.language)
        }
    }

    /// The same, but reading the thread through `view`.
    pub(crate) fn through(self, view: &'a dyn ThreadView) -> Self {
        Self { view, ..self }
    }

    pub(crate) fn recording(self) -> Self {
        Self { reads: Some(RefCell::default()), ..self }
    }

    pub(crate) fn into_reads(self) -> Vec<MemoryRange> {
        self.reads.unwrap_or_default().into_inner()
    }

    pub(crate) fn view(&self) -> &'a dyn ThreadView {
        self.view
    }

    pub(crate) fn frame(&self) -> Option<&Frame> {
        self.frame.get_or_init(|| self.context.frame()).as_ref()
    }

    /// What DWARF expressions are evaluated in.
    pub(crate) fn dwarf(&self) -> symbols::Context<'_> {
        symbols::Context::new(self.view(), self.frame())
    }

    pub(crate) fn loaded(&self, module: &Module) -> Option<&'a LoadedModule> {
        self.view().modules().iter().find(|loaded| std::ptr::eq(&*loaded.module, module))
    }

    pub(crate) fn module_at(&self, address: u64) -> Option<&'a LoadedModule> {
        LoadedModule::holding(self.view().modules(), address)
    }

    pub(crate) fn is_recording(&self) -> bool {
        self.reads.is_some()
    }

    pub(crate) fn record(&self, space: AddressSpace, address: u64, size: u64) {
        let Some(reads) = self.reads.as_ref().filter(|_| !self.dry.get()) else { return };
        let (mut reads, range) = (reads.borrow_mut(), MemoryRange { space, address, size });
        if reads.contains(&range) {
            return;
        }
        match reads.last_mut() {
            Some(last)
                if last.space == space && last.address.wrapping_add(last.size) == address =>
            {
                last.size += size;
            }
            _ => reads.push(range),
        }
    }

    pub(crate) fn read(&self, space: AddressSpace, address: u64, buffer: &mut [u8]) -> Result<()> {
        self.record(space, address, buffer.len() as u64);
        Ok(self.view().read_memory(space, address, buffer)?)
    }

    pub(crate) fn read_word(&self, space: AddressSpace, address: u64) -> Result<u64> {
        let mut bytes = [0; 8];
        self.read(space, address, &mut bytes)?;
        Ok(u64::from_le_bytes(bytes))
    }
}
