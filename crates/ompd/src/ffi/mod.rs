//! An OMPD library in this process.
#![allow(unsafe_code)]

mod callbacks;

use std::ffi::{CStr, c_char, c_int};
use std::mem::ManuallyDrop;
use std::path::Path;
use std::ptr;

use libloading::os::unix::{Library as Loaded, RTLD_NOW};
use ompd_abi::{Address, Callbacks, Opaque, Rc, Scope, ThreadIdKind};

use crate::call::{Answer, Call, Kind, Link};
use crate::{Target, ThreadId};

macro_rules! functions {
    ($($name:ident($($type:ty),*);)*) => {
        struct Functions {
            $($name: unsafe extern "C" fn($($type),*) -> Rc,)*
        }

        impl Functions {
            fn built_in() -> Self {
                // SAFETY: both sides have the standard's signatures, in types of the same layout.
                unsafe {
                    Self { $($name: std::mem::transmute::<*const (), unsafe extern "C" fn($($type),*) -> Rc>(
                        gompd::c_api::$name as *const (),
                    ),)* }
                }
            }

            /// # Safety
            ///
            /// `library` is never unloaded, and its functions have the standard's signatures.
            unsafe fn find(library: &Loaded) -> Result<Self, String> {
                Ok(Self { $($name: {
                    // SAFETY: the caller vouches for the signature.
                    let function = unsafe { library.get(stringify!($name).as_bytes()) };
                    *function.map_err(|_| concat!("it lacks ", stringify!($name)))?
                },)* })
            }
        }
    };
}

functions! {
    ompd_get_api_version(*mut i64);
    ompd_initialize(i64, *const Callbacks);
    ompd_process_initialize(Opaque, *mut u64);
    ompd_rel_address_space_handle(usize);
    ompd_get_thread_handle(usize, ThreadIdKind, u64, *const u64, *mut u64);
    ompd_get_thread_id(usize, ThreadIdKind, u64, *mut u64);
    ompd_get_thread_in_parallel(usize, c_int, *mut u64);
    ompd_get_task_in_parallel(usize, c_int, *mut u64);
    ompd_get_curr_parallel_handle(usize, *mut u64);
    ompd_get_enclosing_parallel_handle(usize, *mut u64);
    ompd_get_curr_task_handle(usize, *mut u64);
    ompd_get_generating_task_handle(usize, *mut u64);
    ompd_get_task_parallel_handle(usize, *mut u64);
    ompd_thread_handle_compare(usize, usize, *mut u64);
    ompd_parallel_handle_compare(usize, usize, *mut u64);
    ompd_task_handle_compare(usize, usize, *mut u64);
    ompd_rel_thread_handle(usize);
    ompd_rel_parallel_handle(usize);
    ompd_rel_task_handle(usize);
    ompd_get_state(usize, *mut u64, *mut u64);
    ompd_get_task_function(usize, *mut Address);
    ompd_enumerate_icvs(usize, u64, *mut u64, *mut *mut c_char, *mut u64, *mut u64);
    ompd_get_icv_from_scope(usize, Scope, u64, *mut u64);
    ompd_get_icv_string_from_scope(usize, Scope, u64, *mut *mut c_char);
}

pub(crate) struct Library {
    functions: Functions,
    space: Option<usize>,
}

impl Library {
    pub fn built_in() -> Self {
        Self { functions: Functions::built_in(), space: None }
    }

    /// Only a child process does this, which has nothing to lose if the file is not what it claims.
    pub fn load(path: &Path) -> Result<Self, String> {
        // SAFETY: the library stays loaded, and whatever it does can harm only this process.
        let functions = unsafe {
            let library = Loaded::open(Some(path), RTLD_NOW).map_err(|error| error.to_string())?;
            Functions::find(&ManuallyDrop::new(library))?
        };
        Ok(Self { functions, space: None })
    }

    pub fn call(&mut self, target: &dyn Target, call: Call) -> Answer {
        let mut answer = Answer::default();
        let mut text = ptr::null_mut();
        let (code, printed) =
            callbacks::serving(target, || self.invoke(call, &mut answer.numbers, &mut text));
        answer.code = code.0;
        if code != Rc::OK {
            answer.text = printed;
        } else if !text.is_null() {
            // SAFETY: the library made this string with `alloc_memory`, and it is now ours.
            unsafe {
                answer.text = CStr::from_ptr(text).to_string_lossy().into_owned();
                libc::free(text.cast());
            }
        } else if let Call::Open = call {
            self.space = Some(answer.numbers[0] as usize);
        }
        answer
    }

    fn invoke(&self, call: Call, numbers: &mut [u64; 3], text: &mut *mut c_char) -> Rc {
        let (api, [first, second, third]) = (&self.functions, numbers);
        // SAFETY: the handles are this library's, of the right kinds and not yet released, as the
        // wrappers see to. Each result has eight zeroed bytes, which also hold a narrower one.
        unsafe {
            match call {
                Call::Open => {
                    let mut version = 0;
                    let started = (api.ompd_get_api_version)(&mut version)
                        .result()
                        .and_then(|()| (api.ompd_initialize)(version, &callbacks::TABLE).result());
                    started
                        .err()
                        .unwrap_or_else(|| (api.ompd_process_initialize)(callbacks::CONTEXT, first))
                }
                Call::Thread(space, id) => {
                    let (kind, id) = match id {
                        ThreadId::Pthread(id) => (ThreadIdKind::PTHREAD, id),
                        ThreadId::Lwp(id) => (ThreadIdKind::LWP, id),
                    };
                    (api.ompd_get_thread_handle)(space, kind, 8, &id, first)
                }
                Call::Member(region, number) => {
                    (api.ompd_get_thread_in_parallel)(region, number, first)
                }
                Call::MemberTask(region, number) => {
                    (api.ompd_get_task_in_parallel)(region, number, first)
                }
                Call::Follow(link, from) => (match link {
                    Link::CurrentRegion => api.ompd_get_curr_parallel_handle,
                    Link::EnclosingRegion => api.ompd_get_enclosing_parallel_handle,
                    Link::CurrentTask => api.ompd_get_curr_task_handle,
                    Link::GeneratingTask => api.ompd_get_generating_task_handle,
                    Link::RegionOfTask => api.ompd_get_task_parallel_handle,
                })(from, first),
                Call::Compare(kind, one, other) => (match kind {
                    Kind::Thread => api.ompd_thread_handle_compare,
                    Kind::Region => api.ompd_parallel_handle_compare,
                    Kind::Task => api.ompd_task_handle_compare,
                })(one, other, first),
                Call::Release(Kind::Thread, thread) => (api.ompd_rel_thread_handle)(thread),
                Call::Release(Kind::Region, region) => (api.ompd_rel_parallel_handle)(region),
                Call::Release(Kind::Task, task) => (api.ompd_rel_task_handle)(task),
                Call::Pthread(thread) => {
                    (api.ompd_get_thread_id)(thread, ThreadIdKind::PTHREAD, 8, first)
                }
                Call::State(thread) => (api.ompd_get_state)(thread, first, second),
                Call::Function(task) => {
                    let mut entry = Address::default();
                    let code = (api.ompd_get_task_function)(task, &mut entry);
                    *first = entry.address;
                    code
                }
                Call::NextIcv(space, after) => {
                    (api.ompd_enumerate_icvs)(space, after, first, text, second, third)
                }
                Call::IcvNumber { handle, scope, id } => {
                    (api.ompd_get_icv_from_scope)(handle, Scope(scope), id, first)
                }
                Call::IcvText { handle, scope, id } => {
                    (api.ompd_get_icv_string_from_scope)(handle, Scope(scope), id, text)
                }
            }
        }
    }
}

impl Drop for Library {
    fn drop(&mut self) {
        if let Some(space) = self.space {
            // SAFETY: it is this library's handle, and nothing uses it after this.
            unsafe { (self.functions.ompd_rel_address_space_handle)(space) };
        }
    }
}
