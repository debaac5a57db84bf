//! Handles are numbers that are never reused, so a released or foreign one is known for what it is.

use std::collections::BTreeMap;
use std::ffi::c_int;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, Weak};

use ompd_abi::{Opaque, Rc};

use super::tool::Context;
use crate::runtime::locked;
use crate::{Region, Result, Runtime, Task, Thread, View};

static HANDLES: Mutex<BTreeMap<usize, (Weak<Process>, Object)>> = Mutex::new(BTreeMap::new());
/// No pointer has this value.
static NEXT: AtomicUsize = AtomicUsize::new(0x6f6d_7064_0000_0000);

pub(super) struct Process {
    pub context: Context,
    pub runtime: Runtime,
}

#[derive(Clone)]
pub(super) enum Object {
    /// The other handles go stale with the last of these.
    Process(Arc<Process>),
    /// With the LWP that tells it from a later thread on the same stack.
    Thread(Thread, Option<u64>),
    Region(Region),
    Task(Task),
}

/// What a handle can stand for.
pub(super) trait Kind: Copy {
    fn wrap(self, process: &Arc<Process>) -> Object;
    /// Fails if it is of another kind, or has ended.
    fn unwrap(object: &Object, view: &View) -> Result<Self>;
    fn is(object: &Object) -> bool;
}

/// The address space of the handle's process.
#[derive(Clone, Copy)]
pub(super) struct Space;

impl Kind for Space {
    fn wrap(self, process: &Arc<Process>) -> Object {
        Object::Process(process.clone())
    }

    fn unwrap(object: &Object, _: &View) -> Result<Self> {
        Self::is(object).then_some(Self).ok_or(Rc::STALE_HANDLE)
    }

    fn is(object: &Object) -> bool {
        matches!(object, Object::Process(_))
    }
}

impl Kind for Thread {
    fn wrap(self, process: &Arc<Process>) -> Object {
        Object::Thread(self, process.view().lwp(self).ok())
    }

    fn unwrap(object: &Object, view: &View) -> Result<Self> {
        match *object {
            Object::Thread(thread, lwp) if view.lwp(thread).ok() == lwp => Ok(thread),
            _ => Err(Rc::STALE_HANDLE),
        }
    }

    fn is(object: &Object) -> bool {
        matches!(object, Object::Thread(..))
    }
}

impl Kind for Region {
    fn wrap(self, _: &Arc<Process>) -> Object {
        Object::Region(self)
    }

    fn unwrap(object: &Object, view: &View) -> Result<Self> {
        let &Object::Region(region) = object else { return Err(Rc::STALE_HANDLE) };
        view.seat_in(region).map(|_| region)
    }

    fn is(object: &Object) -> bool {
        matches!(object, Object::Region(_))
    }
}

impl Kind for Task {
    fn wrap(self, _: &Arc<Process>) -> Object {
        Object::Task(self)
    }

    fn unwrap(object: &Object, view: &View) -> Result<Self> {
        let &Object::Task(task) = object else { return Err(Rc::STALE_HANDLE) };
        view.check_task(task).map(|()| task)
    }

    fn is(object: &Object) -> bool {
        matches!(object, Object::Task(_))
    }
}

impl Process {
    pub fn view(&self) -> View<'_> {
        self.runtime.view(&self.context)
    }

    pub fn issue(self: &Arc<Self>, object: impl Kind) -> Opaque {
        let entry = (Arc::downgrade(self), object.wrap(self));
        let handle = NEXT.fetch_add(8, Ordering::Relaxed);
        locked(&HANDLES).insert(handle, entry);
        handle as Opaque
    }
}

/// What a handle of any kind was issued for, which may have ended since.
pub(super) fn look_up(handle: Opaque) -> Result<(Arc<Process>, Object)> {
    let (process, object) =
        locked(&HANDLES).get(&(handle as usize)).cloned().ok_or(Rc::STALE_HANDLE)?;
    Ok((process.upgrade().ok_or(Rc::STALE_HANDLE)?, object))
}

pub(super) fn open<T: Kind>(handle: Opaque) -> Result<(Arc<Process>, T)> {
    let (process, object) = look_up(handle)?;
    let object = T::unwrap(&object, &process.view())?;
    Ok((process, object))
}

pub(super) fn release<T: Kind>(handle: Opaque) -> Result<()> {
    let (mut handles, key) = (locked(&HANDLES), handle as usize);
    handles.get(&key).filter(|(_, object)| T::is(object)).ok_or(Rc::STALE_HANDLE)?;
    handles.remove(&key);
    Ok(())
}

pub(super) fn release_all() {
    locked(&HANDLES).clear();
}

pub(super) fn compare<T: Kind>(handles: [Opaque; 2], identity: fn(&T) -> u64) -> Result<c_int> {
    let ((process, first), (other, second)) = (open::<T>(handles[0])?, open::<T>(handles[1])?);
    if !Arc::ptr_eq(&process, &other) {
        return Err(Rc::BAD_INPUT);
    }
    Ok(identity(&first).cmp(&identity(&second)) as c_int)
}
