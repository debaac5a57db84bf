//! From one handle to another.

use std::ffi::{c_int, c_void};

use ompd_abi::{Opaque, Rc, ThreadIdKind};

use super::Out;
use super::handles::{Kind, Space, compare, open, release};
use crate::{NativeId, Region, Result, Task, Thread, View};

fn follow<From: Kind, To: Kind>(
    from: Opaque,
    to: Out<Opaque>,
    step: impl FnOnce(&View, From) -> Result<To>,
) -> Result<()> {
    let (process, from) = open(from)?;
    to.set(|| Ok(process.issue(step(&process.view(), from)?)))
}

fn index(number: c_int) -> Result<u64> {
    u64::try_from(number).map_err(|_| Rc::BAD_INPUT)
}

fn check_id(kind: ThreadIdKind, size: u64, id: *const c_void) -> Result<()> {
    match (kind, size) {
        _ if kind.name().is_none() => Err(Rc::UNSUPPORTED),
        (_, 8) | (ThreadIdKind::LWP, 4) if !id.is_null() => Ok(()),
        _ => Err(Rc::BAD_INPUT),
    }
}

exports! {
    fn ompd_get_thread_handle(space: Opaque, kind: ThreadIdKind, size: u64, id: *const c_void, thread: Out<Opaque>) {
        let (process, Space) = open(space)?;
        check_id(kind, size, id)?;
        let mut number = 0u64;
        // SAFETY: the caller's id has that size, which is at most eight.
        unsafe { id.cast::<u8>().copy_to((&raw mut number).cast(), size as usize) };
        let id = if kind == ThreadIdKind::LWP { NativeId::Lwp(number) } else { NativeId::Pthread(number) };
        thread.set(|| Ok(process.issue(process.view().thread(id)?)))
    }

    fn ompd_get_thread_id(thread: Opaque, kind: ThreadIdKind, size: u64, id: *mut c_void) {
        let (process, thread) = open(thread)?;
        check_id(kind, size, id)?;
        let view = process.view();
        let number = if kind == ThreadIdKind::LWP { view.lwp(thread) } else { view.pthread(thread) }?;
        // SAFETY: the caller has room for that size, which is at most eight.
        unsafe { id.cast::<u8>().copy_from((&raw const number).cast(), size as usize) };
        Ok(())
    }

    fn ompd_get_device_from_thread(thread: Opaque, space: Out<Opaque>) {
        follow(thread, space, |_, _: Thread| Ok(Space))
    }

    fn ompd_get_thread_in_parallel(region: Opaque, number: c_int, thread: Out<Opaque>) {
        follow(region, thread, |view, region| view.member(region, index(number)?))
    }

    fn ompd_get_curr_parallel_handle(thread: Opaque, region: Out<Opaque>) {
        follow(thread, region, |view, thread| view.region(thread))
    }

    fn ompd_get_enclosing_parallel_handle(region: Opaque, enclosing: Out<Opaque>) {
        follow(region, enclosing, |view, region| view.enclosing(region))
    }

    fn ompd_get_task_parallel_handle(task: Opaque, region: Out<Opaque>) {
        follow(task, region, |_, task: Task| Ok(task.region))
    }

    fn ompd_get_curr_task_handle(thread: Opaque, task: Out<Opaque>) {
        follow(thread, task, |view, thread| view.bound_task(thread))
    }

    fn ompd_get_generating_task_handle(task: Opaque, generating: Out<Opaque>) {
        follow(task, generating, |view, task| view.generating(task))
    }

    fn ompd_get_scheduling_task_handle(task: Opaque, scheduling: Out<Opaque>) {
        follow(task, scheduling, |view, task| view.scheduling(task))
    }

    fn ompd_get_task_in_parallel(region: Opaque, number: c_int, task: Out<Opaque>) {
        follow(region, task, |view, region| view.member_task(region, index(number)?))
    }

    fn ompd_thread_handle_compare(first: Opaque, second: Opaque, order: Out<c_int>) {
        order.set(|| compare([first, second], |thread: &Thread| thread.0))
    }

    fn ompd_parallel_handle_compare(first: Opaque, second: Opaque, order: Out<c_int>) {
        order.set(|| compare([first, second], Region::identity))
    }

    fn ompd_task_handle_compare(first: Opaque, second: Opaque, order: Out<c_int>) {
        order.set(|| compare([first, second], Task::identity))
    }

    fn ompd_rel_thread_handle(thread: Opaque) {
        release::<Thread>(thread)
    }

    fn ompd_rel_parallel_handle(region: Opaque) {
        release::<Region>(region)
    }

    fn ompd_rel_task_handle(task: Opaque) {
        release::<Task>(task)
    }
}
