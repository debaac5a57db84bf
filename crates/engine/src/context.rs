//! Where expressions are evaluated: a frame, its thread, and the debugger's own variables.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;

use eval::{CallArguments, Register, ReturnRegisters, Value};
use symbols::{AddressSpace, Architecture, Frame, LoadedModule, ThreadView};

use crate::view::Viewpoint;
use crate::{Engine, StackFrame, ThreadId};

/// The value history and the convenience variables.
#[derive(Default)]
pub(crate) struct Values {
    history: Vec<Value>,
    convenience: BTreeMap<String, Value>,
}

/// The [`eval::Context`] of one frame, or of a program that has none.
pub struct FrameContext<'a> {
    engine: RefCell<&'a mut Engine>,
    viewpoint: Viewpoint,
    frame: Option<Frame>,
    modules: Rc<[LoadedModule]>,
    is_read_only: bool,
}

impl FrameContext<'_> {
    /// The same context, in which assignments and calls fail.
    pub fn read_only(self) -> Self {
        Self { is_read_only: true, ..self }
    }

    fn engine_to_change(&self) -> crate::Result<impl std::ops::DerefMut<Target = Engine>> {
        if self.is_read_only {
            crate::error::bail!("The expression would assign or call a function.");
        }
        Ok(std::cell::RefMut::map(self.engine.borrow_mut(), |engine| &mut **engine))
    }
}

impl Engine {
    /// The context of the selected frame, or without one of the selected inferior.
    pub fn context(&mut self) -> FrameContext<'_> {
        match (self.selected_frame(), self.selection.thread) {
            (Ok(frame), _) => self.context_of(&frame),
            (_, Some(thread)) if self.threads.is_alive(thread) => {
                self.context_at(thread.into(), None)
            }
            _ => self.static_context(self.selection.inferior),
        }
    }

    /// The context of the selected inferior, in which no function's variables are in scope.
    pub fn global_context(&mut self) -> FrameContext<'_> {
        match self.selection.thread.filter(|&thread| self.threads.is_alive(thread)) {
            Some(thread) => self.context_at(thread.into(), None),
            None => self.static_context(self.selection.inferior),
        }
    }

    /// The context of a frame.
    pub fn context_of(&mut self, frame: &StackFrame) -> FrameContext<'_> {
        self.context_at(frame.viewpoint, Some(frame.frame.clone()))
    }

    /// Adds a snapshot to the value history, and returns its number.
    pub fn record(&mut self, value: Value) -> usize {
        self.values.history.push(value);
        self.values.history.len()
    }

    /// Sets the convenience variable `name`, which has no `$`.
    pub fn set_convenience(&mut self, name: &str, value: Value) {
        self.values.convenience.insert(name.into(), value);
    }

    /// The convenience variables that have been set.
    pub fn convenience_variables(&self) -> Vec<(String, Value)> {
        self.values.convenience.clone().into_iter().collect()
    }

    pub(crate) fn unset_convenience(&mut self, name: &str) {
        self.values.convenience.remove(name);
    }

    /// A context with memory and symbols but no thread.
    pub(crate) fn static_context(&mut self, inferior: u32) -> FrameContext<'_> {
        self.threadless_context(inferior, None)
    }

    /// The same, where a frame that is gone still says which static variables are in scope.
    pub(crate) fn threadless_context(
        &mut self,
        inferior: u32,
        frame: Option<Frame>,
    ) -> FrameContext<'_> {
        self.context_at(Viewpoint { inferior, thread: None, before_call: None }, frame)
    }

    fn context_at(&mut self, viewpoint: Viewpoint, frame: Option<Frame>) -> FrameContext<'_> {
        let inferior = self.inferiors.get(&viewpoint.inferior);
        let modules = inferior.map(|it| it.modules_for(viewpoint.is_wave()).clone());
        FrameContext {
            engine: RefCell::new(self),
            viewpoint,
            frame,
            modules: modules.unwrap_or_default(),
            is_read_only: false,
        }
    }

    /// A variable whose value follows from the thread.
    fn computed_variable(&self, point: Viewpoint, name: &str) -> Option<i64> {
        let numbers = |id: ThreadId| self.threads.all.get(&id)?.numbers;
        let numbers = || point.thread_id().ok().and_then(numbers).unwrap_or_default();
        Some(i64::from(match name {
            "_thread" => numbers().0,
            "_gthread" => numbers().1,
            "_inferior" => point.inferior,
            "_screened_hits" => return self.breakpoints.screens.passes().try_into().ok(),
            "_lane" if point.is_wave() => self.view(point).lane(),
            _ => return None,
        }))
    }
}

/// The `$` variables whose values follow from the selected thread.
pub const COMPUTED_VARIABLES: &[&str] = &[
    "_thread",
    "_gthread",
    "_inferior",
    "_lane",
    "_omp_thread_num",
    "_omp_num_threads",
    "_omp_level",
    "_omp_team_num",
];

impl ThreadView for FrameContext<'_> {
    fn architecture(&self) -> Architecture {
        self.engine.borrow().view(self.viewpoint).architecture()
    }

    fn register(&self, dwarf_number: u16) -> symbols::Result<Vec<u8>> {
        self.engine.borrow().view(self.viewpoint).register(dwarf_number)
    }

    fn read_memory(
        &self,
        space: AddressSpace,
        address: u64,
        buffer: &mut [u8],
    ) -> symbols::Result<()> {
        /// No other mapping is this close below a frame's end.
        const NEAR: u64 = 4096;
        let end = self.frame.as_ref().and_then(|frame| frame.cfa()).unwrap_or(0);
        let is_in_frame = (end.saturating_sub(NEAR)..end).contains(&address);
        let engine = self.engine.borrow();
        engine.view(self.viewpoint).of_stack(is_in_frame).read_memory(space, address, buffer)
    }

    fn modules(&self) -> &[LoadedModule] {
        &self.modules
    }

    fn tls_address(&self, module: &LoadedModule, offset: u64) -> symbols::Result<u64> {
        self.engine.borrow().view(self.viewpoint).tls_address(module, offset)
    }

    fn lane(&self) -> u32 {
        self.engine.borrow().view(self.viewpoint).lane()
    }
}

impl eval::Context for FrameContext<'_> {
    fn view(&self) -> &dyn ThreadView {
        self
    }

    fn frame(&self) -> Option<Frame> {
        self.frame.clone()
    }

    fn write_memory(&self, space: AddressSpace, address: u64, bytes: &[u8]) -> eval::Result<()> {
        let mut engine = self.engine_to_change()?;
        engine.epoch += 1;
        Ok(engine.view(self.viewpoint).write(space, address, bytes)?)
    }

    fn write_register(&self, dwarf_number: u16, bytes: &[u8]) -> eval::Result<()> {
        Ok(self.engine_to_change()?.write_register(self.viewpoint, dwarf_number, bytes)?)
    }

    fn named_register(&self, name: &str) -> eval::Result<Option<Register>> {
        Ok(self.engine.borrow().named_register(self.viewpoint, self.frame.as_ref(), name)?)
    }

    fn write_named_register(&self, name: &str, bytes: &[u8]) -> eval::Result<()> {
        let mut engine = self.engine_to_change()?;
        Ok(engine.write_named_register(self.viewpoint, self.frame.as_ref(), name, bytes)?)
    }

    fn history_length(&self) -> u64 {
        self.engine.borrow().values.history.len() as u64
    }

    fn history_value(&self, number: u64) -> Option<Value> {
        self.engine.borrow().values.history.get((number as usize).checked_sub(1)?).cloned()
    }

    fn convenience(&self, name: &str) -> eval::Result<Option<Value>> {
        let mut engine = self.engine.borrow_mut();
        let computed = engine.computed_variable(self.viewpoint, name).or_else(|| {
            engine.omp_variable(self.viewpoint.thread_id().ok()?, self.frame.as_ref(), name)
        });
        let computed = computed.map(Value::integer);
        Ok(computed.or_else(|| engine.values.convenience.get(name).cloned()))
    }

    fn set_convenience(&self, name: &str, value: Value) -> eval::Result<()> {
        self.engine_to_change()?.set_convenience(name, value);
        Ok(())
    }

    fn coordinates(&self, name: &str) -> Option<[u32; 3]> {
        self.engine.borrow().coordinates(self.viewpoint.thread_id().ok()?, name)
    }

    fn type_in_launcher(&self, name: &str) -> Option<eval::Type> {
        self.engine.borrow_mut().type_in_launcher(self.viewpoint.thread_id().ok()?, name)
    }

    fn call_function(
        &self,
        address: u64,
        arguments: CallArguments,
    ) -> eval::Result<ReturnRegisters> {
        Ok(self.engine_to_change()?.call_for_user(self.viewpoint, address, &arguments)?)
    }

    fn with_opener(&self, with: &mut dyn FnMut(Option<&dyn eval::Context>)) {
        let body = self
            .frame
            .as_ref()
            .filter(|it| it.name().is_some_and(|name| runtimes::is_outlined(&name)));
        if let (Some(body), Ok(thread)) = (body, self.viewpoint.thread_id())
            && !thread.is_wave()
        {
            let mut engine = self.engine.borrow_mut();
            match engine.opener_of(thread, body) {
                Some(opener) => with(Some(&engine.context_of(&opener))),
                None => with(None),
            }
        }
    }
}
