//! The library's one thread, which runs signal handlers and the copies that had to wait. It starts
//! when it is first needed.

use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

use hsa_wire::layout::Signal;
use hsa_wire::{Status, THREAD_NAME};

use crate::abi::{Result, call};
use crate::copy::Transfer;
use crate::runtime::Runtime;
use crate::{fork, signal};

#[derive(Default)]
pub struct Work {
    is_started: bool,
    handlers: Vec<Handler>,
    /// In their order. One stays here while it runs, so that no later one overtakes it.
    copies: Vec<Arc<Transfer>>,
}

struct Handler {
    signal: &'static Signal,
    condition: u32,
    operand: i64,
    /// It returns whether it wants to be called again.
    function: extern "C" fn(i64, usize) -> bool,
    argument: usize,
}

impl Work {
    /// Drops the handlers of a signal that is destroyed.
    pub fn forget(&mut self, signal: &Signal) {
        self.handlers.retain(|handler| !std::ptr::eq(handler.signal, signal));
    }

    fn take_due_handler(&mut self) -> Option<(Handler, i64)> {
        let (index, value) = self.handlers.iter().enumerate().find_map(|(index, handler)| {
            let value = handler.signal.value.load(SeqCst);
            Signal::holds(handler.condition, value, handler.operand).then_some((index, value))
        })?;
        Some((self.handlers.remove(index), value))
    }

    fn due_copy(&self) -> Option<Arc<Transfer>> {
        let mut routes = std::collections::BTreeSet::new();
        self.copies.iter().find(|copy| routes.insert(copy.route) && copy.is_ready()).cloned()
    }
}

fn add(runtime: &'static Runtime, change: impl FnOnce(&mut Work)) -> Result {
    if fork::is_child() {
        fork::refuse();
    }
    {
        let work = &mut runtime.objects().background;
        if !work.is_started {
            let thread = std::thread::Builder::new().name(THREAD_NAME.into()).stack_size(8 << 20);
            thread.spawn(move || serve(runtime)).map_err(|_| Status::OUT_OF_RESOURCES)?;
            work.is_started = true;
        }
        change(work);
    }
    signal::announce();
    Ok(())
}

/// Does a copy now if nothing is in its way, and otherwise later.
pub fn copy(runtime: &'static Runtime, copy: Transfer) -> Result {
    if copy.is_ready()
        && runtime.objects().background.copies.iter().all(|other| other.route != copy.route)
    {
        copy.run(runtime);
        return Ok(());
    }
    add(runtime, |work| work.copies.push(Arc::new(copy)))
}

fn serve(runtime: &Runtime) {
    loop {
        let changes = runtime.notice().changes.load(SeqCst);
        let (handler, copy) = {
            let work = &mut runtime.objects().background;
            (work.take_due_handler(), work.due_copy())
        };
        if handler.is_none() && copy.is_none() {
            signal::sleep(runtime, changes, Duration::MAX);
        }
        if let Some((handler, value)) = handler
            && (handler.function)(value, handler.argument)
        {
            runtime.objects().background.handlers.push(handler);
        }
        if let Some(copy) = copy {
            copy.run(runtime);
            runtime.objects().background.copies.retain(|other| !Arc::ptr_eq(other, &copy));
        }
    }
}

#[unsafe(no_mangle)]
extern "C" fn hsa_amd_signal_async_handler(
    handle: u64,
    condition: u32,
    operand: i64,
    function: Option<extern "C" fn(i64, usize) -> bool>,
    argument: usize,
) -> Status {
    call(|runtime| {
        let (signal, function) =
            (signal::find(runtime, handle)?, function.ok_or(Status::INVALID_ARGUMENT)?);
        add(runtime, |work| {
            work.handlers.push(Handler { signal, condition, operand, function, argument })
        })
    })
}
