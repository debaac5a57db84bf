//! What a handle says: states, frames, settings and control variables.

use std::ffi::{c_char, c_int};

use ompd_abi::{Address, FrameInfo, Opaque, Rc, Scope, State};

use super::handles::{Kind, Object, Space, look_up, open};
use super::{Out, tool};
use crate::icvs::{Icv, Reader, Value};
use crate::{Region, Result, Task, Thread, View};

fn with<T: Kind, Answer>(
    handle: Opaque,
    ask: impl FnOnce(&View, T) -> Result<Answer>,
) -> Result<Answer> {
    let (process, object) = open(handle)?;
    ask(&process.view(), object)
}

fn icv_value(handle: Opaque, scope: Scope, id: u64) -> Result<Value> {
    let (process, object) = look_up(handle)?;
    let icv = Icv::all_in(&process.runtime).find(|icv| icv.id == id).ok_or(Rc::BAD_INPUT)?;
    match (scope, object, icv.reader) {
        (Scope::ADDRESS_SPACE | Scope::GLOBAL, Object::Process(process), _) => {
            icv.in_process(&process.view())
        }
        (Scope::THREAD, Object::Thread(..), Reader::Thread(read)) => with(handle, read),
        // LLVM's library files some of these under the thread, and its tools ask that way.
        (Scope::THREAD, Object::Thread(..), Reader::Task(read)) => {
            with(handle, |view, thread| read(view, view.bound_task(thread)?))
        }
        (Scope::PARALLEL, Object::Region(_), Reader::Region(read)) => with(handle, read),
        (Scope::TASK | Scope::IMPLICIT_TASK, Object::Task(_), Reader::Task(read)) => {
            with(handle, read)
        }
        _ if scope.name().is_none() => Err(Rc::BAD_INPUT),
        _ => Err(Rc::INCOMPATIBLE),
    }
}

/// One block that holds a list of pointers, and after it the texts that they point at.
fn give_list(texts: &[String]) -> Result<*const *const c_char> {
    let mut block = vec![0; (texts.len() + 1) * size_of::<usize>()];
    let mut offsets = Vec::new();
    for text in texts {
        offsets.push(block.len());
        block.extend(text.bytes().chain([0]));
    }
    let list = tool::give(&block)?.cast::<*const c_char>();
    for (index, offset) in offsets.into_iter().enumerate() {
        // SAFETY: both places are within the block.
        unsafe { list.add(index).write_unaligned(list.cast::<c_char>().add(offset)) };
    }
    Ok(list)
}

exports! {
    fn ompd_get_task_function(task: Opaque, entry: Out<Address>) {
        with(task, |view, task| entry.set(|| view.function(task).map(Address::from)))
    }

    fn ompd_get_task_frame(task: Opaque, exit: Out<FrameInfo>, enter: Out<FrameInfo>) {
        let info = |address: u64| Ok(FrameInfo { frame_address: address.into(), frame_flag: FrameInfo::STACK_ADDRESS });
        with(task, |view, task| {
            exit.check().and(enter.check())?;
            let frames = view.frames(task)?;
            exit.set(|| info(frames.exit)).and(enter.set(|| info(frames.enter)))
        })
    }

    fn ompd_enumerate_states(space: Opaque, current: State, next: Out<State>, name: Out<*const c_char>, more: Out<i64>) {
        open::<Space>(space)?;
        next.check().and(more.check())?;
        let mut rest = State::ALL.iter().skip_while(|&&state| state != current).skip(1);
        let &state = rest.next().ok_or(Rc::BAD_INPUT)?;
        name.set(|| tool::give_text(&[State::PREFIX, &state.name().unwrap_or_default()].concat()))?;
        next.set(|| Ok(state)).and(more.set(|| Ok(rest.next().is_some().into())))
    }

    fn ompd_get_state(thread: Opaque, state: Out<State>, wait_id: Out<u64>) {
        with(thread, |view, thread| {
            state.check()?;
            let found = view.state(thread)?;
            // The tool need not want it.
            let _ = wait_id.set(|| Ok(found.1));
            state.set(|| Ok(found.0))
        })
    }

    fn ompd_get_display_control_vars(space: Opaque, list: Out<*const *const c_char>) {
        with(space, |view, Space| list.set(|| give_list(&view.control_variables()?)))
    }

    fn ompd_rel_display_control_vars(list: Option<&mut *const *const c_char>) {
        let list = list.filter(|list| !list.is_null()).ok_or(Rc::BAD_INPUT)?;
        tool::free(std::mem::take(list).cast_mut().cast())
    }

    fn ompd_enumerate_icvs(
        space: Opaque, current: u64, id: Out<u64>, name: Out<*const c_char>, scope: Out<Scope>, more: Out<c_int>,
    ) {
        let (process, Space) = open(space)?;
        id.check().and(scope.check()).and(more.check())?;
        let mut rest = Icv::all_in(&process.runtime);
        // Zero is `ompd_icv_undefined`, which asks for the first.
        if current != 0 {
            rest.find(|icv| icv.id == current).ok_or(Rc::BAD_INPUT)?;
        }
        let icv = rest.next().ok_or(Rc::BAD_INPUT)?;
        name.set(|| tool::give_text(icv.name))?;
        id.set(|| Ok(icv.id))?;
        scope.set(|| Ok(icv.scope())).and(more.set(|| Ok(rest.next().is_some().into())))
    }

    fn ompd_get_icv_from_scope(handle: Opaque, scope: Scope, id: u64, number: Out<i64>) {
        number.check()?;
        let value = icv_value(handle, scope, id)?;
        number.set(|| value.number.ok_or(Rc::INCOMPATIBLE))?;
        if value.has_more { Err(Rc::INCOMPLETE) } else { Ok(()) }
    }

    fn ompd_get_icv_string_from_scope(handle: Opaque, scope: Scope, id: u64, text: Out<*const c_char>) {
        text.set(|| tool::give_text(&icv_value(handle, scope, id)?.text))
    }

    fn ompd_get_tool_data(handle: Opaque, scope: Scope, value: Out<i64>, pointer: Out<Address>) {
        match scope {
            Scope::THREAD => open::<Thread>(handle).map(drop),
            Scope::PARALLEL => open::<Region>(handle).map(drop),
            Scope::TASK | Scope::IMPLICIT_TASK => open::<Task>(handle).map(drop),
            _ => Err(Rc::BAD_INPUT),
        }?;
        value.check().and(pointer.check())?;
        // That data is OMPT's, which libgomp lacks.
        Err(Rc::UNSUPPORTED)
    }
}
