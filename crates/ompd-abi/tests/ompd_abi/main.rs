//! Has the C compiler check our types against LLVM's `omp-tools.h`.

use std::mem::offset_of;
use std::process::Command;

use ompd_abi::{Address, Callbacks, FrameInfo, Rc, Scope, State, TypeSizes};

macro_rules! layout {
    ($ours:ty, $theirs:literal: $($member:ident)*) => {
        vec![
            format!("sizeof({}) == {}", $theirs, size_of::<$ours>()),
            $(format!("offsetof({}, {}) == {}", $theirs, stringify!($member), offset_of!($ours, $member)),)*
        ]
    };
}

macro_rules! values {
    ($ours:ident) => {
        $ours::ALL
            .iter()
            .map(|value| format!("{}{} == {}", $ours::PREFIX, value.name().unwrap(), value.0))
            .collect()
    };
}

#[test]
fn types_match_the_standard_header() {
    let claims = [
        layout!(Rc, "ompd_rc_t":),
        layout!(Scope, "ompd_scope_t":),
        layout!(State, "ompd_word_t":),
        layout!(Address, "ompd_address_t": segment address),
        layout!(FrameInfo, "ompd_frame_info_t": frame_address frame_flag),
        layout!(TypeSizes, "ompd_device_type_sizes_t": sizeof_char sizeof_short sizeof_int
            sizeof_long sizeof_long_long sizeof_pointer),
        layout!(Callbacks, "ompd_callbacks_t": alloc_memory free_memory print_string sizeof_type
            symbol_addr_lookup read_memory write_memory read_string device_to_host host_to_device
            get_thread_context_for_thread_id),
        values!(Rc),
        values!(Scope),
        values!(State),
        vec![format!("ompt_frame_stackaddress == {}", FrameInfo::STACK_ADDRESS)],
    ];
    let mut source = String::from("#include <stddef.h>\n#include <omp-tools.h>\n");
    for claim in claims.concat() {
        source += &format!("_Static_assert({claim}, \"\");\n");
    }
    let mut compiler = Command::new("clang-19");
    testkit::run_with_input(compiler.args(["-fsyntax-only", "-xc", "-"]), source.as_bytes())
        .success();
}
