//! Initialisation, versions and address spaces.

use std::ffi::{CStr, c_char, c_int, c_void};
use std::sync::Arc;

use ompd_abi::{Callbacks, Opaque, Rc, ThreadIdKind, TypeSizes, VERSION_5_0, VERSION_5_1};

use super::Out;
use super::handles::{self, Process, Space, open};
use super::tool::{self, Context};
use crate::{Refusal, Result, Runtime};

const VERSION: &CStr = c"Wavebreak's OMPD 5.1 library for libgomp 9 to 16";

exports! {
    fn ompd_initialize(version: i64, callbacks: Option<&Callbacks>) {
        let callbacks = callbacks.filter(|table| {
            table.alloc_memory.is_some()
                && table.free_memory.is_some()
                && table.sizeof_type.is_some()
                && table.symbol_addr_lookup.is_some()
                && table.read_memory.is_some()
                && table.get_thread_context_for_thread_id.is_some()
        });
        let callbacks = *callbacks.ok_or(Rc::BAD_INPUT)?;
        if ![VERSION_5_0, VERSION_5_1].contains(&version) {
            return Err(Rc::UNSUPPORTED);
        }
        tool::set_callbacks(Some(callbacks));
        Ok(())
    }

    fn ompd_finalize() {
        handles::release_all();
        tool::set_callbacks(None).then_some(()).ok_or(Rc::UNSUPPORTED)
    }

    fn ompd_get_api_version(version: Out<i64>) {
        version.set(|| Ok(VERSION_5_1))
    }

    fn ompd_get_version_string(text: Out<*const c_char>) {
        text.set(|| Ok(VERSION.as_ptr()))
    }

    fn ompd_process_initialize(context: Opaque, space: Out<Opaque>) {
        space.set(|| {
            let context = (!context.is_null()).then_some(Context(context as usize)).ok_or(Rc::BAD_INPUT)?;
            let runtime = match context.type_sizes()? {
                TypeSizes::LP64 => Runtime::discover(&context),
                _ => Err(Refusal::incompatible("it is not a 64-bit program")),
            };
            let runtime = runtime.map_err(|Refusal { code, reason }| {
                tool::print(&format!("libgompd cannot read this program: {reason}."));
                code
            })?;
            Ok(Arc::new(Process { context, runtime }).issue(Space))
        })
    }

    fn ompd_device_initialize(
        space: Opaque, context: Opaque, _kind: u64, _id_size: u64, _id: *mut c_void, device: Out<Opaque>,
    ) {
        open::<Space>(space)?;
        device.set(|| Err(if context.is_null() { Rc::BAD_INPUT } else { Rc::UNSUPPORTED }))
    }

    fn ompd_get_device_thread_id_kinds(space: Opaque, kinds: Out<Opaque>, sizes: Out<Opaque>, count: Out<c_int>) {
        const KINDS: [ThreadIdKind; 2] = [ThreadIdKind::PTHREAD, ThreadIdKind::LWP];
        const SIZES: [u64; 2] = [8, 4];
        open::<Space>(space)?;
        sizes.check().and(count.check())?;
        kinds.set(|| tool::give(KINDS.map(|kind| kind.0.to_ne_bytes()).as_flattened()))?;
        sizes.set(|| tool::give(SIZES.map(u64::to_ne_bytes).as_flattened()))?;
        count.set(|| Ok(KINDS.len() as c_int))
    }

    fn ompd_rel_address_space_handle(space: Opaque) {
        handles::release::<Space>(space)
    }

    fn ompd_get_omp_version(space: Opaque, version: Out<i64>) {
        let (process, Space) = open(space)?;
        version.set(|| process.view().openmp_version())
    }

    fn ompd_get_omp_version_string(space: Opaque, text: Out<*const c_char>) {
        let (process, Space) = open(space)?;
        text.set(|| tool::give_text(&format!("GNU OpenMP {}", process.view().openmp_version()?)))
    }
}
