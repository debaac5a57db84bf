//! The C compiler compares what we declare with AMD's header and the kernel's.

use std::process::Command;

use dbgapi::api;
use kfd::abi::{self, Layout};

use crate::installed;

/// `shape` turns a type into what matters for passing it. A handle is passed like its number.
const PRELUDE: &str = r#"
#include <amd-dbgapi/amd-dbgapi.h>
#include <linux/kfd_ioctl.h>
#include <linux/kfd_sysfs.h>
#include <type_traits>
template <class T> constexpr long long value(T it) {
    if constexpr (std::is_class_v<T>) return it.handle; else return it;
}
template <unsigned long> struct number;
template <class> struct pointer;
template <class T> struct shape { using is = number<sizeof(T)>; };
template <class T> using of = typename shape<std::remove_cv_t<T>>::is;
template <> struct shape<void> { using is = number<1>; };
template <> struct shape<amd_dbgapi_client_process_s> : shape<void> {};
template <> struct shape<amd_dbgapi_client_thread_s> : shape<void> {};
template <> struct shape<amd_dbgapi_symbolizer_id_s> : shape<void> {};
template <> struct shape<amd_dbgapi_status_t(amd_dbgapi_symbolizer_id_t, uint64_t, char **)> : shape<void> {};
template <class T> struct shape<T *> { using is = pointer<of<T>>; };
template <class R, class... A> struct shape<R(A...)> { using is = of<R> *(of<A> *...); };
#define SAME(theirs, ours) static_assert(std::is_same_v<of<theirs>, of<ours>>, #theirs)
"#;

fn c_type(rust: &str) -> String {
    if let Some(pointee) = rust.strip_prefix("*mut ").or(rust.strip_prefix("*const ")) {
        return format!("{} *", c_type(pointee));
    }
    match rust {
        "" | "c_void" => "void",
        "c_char" | "u8" => "char",
        "Status" | "u32" => "int",
        "Handle" | "u64" | "usize" => "long",
        "Callbacks" => "amd_dbgapi_callbacks_t",
        other => panic!("{other} has no counterpart in C"),
    }
    .into()
}

fn same_function(theirs: &str, result: &str, arguments: &[&str]) -> String {
    let arguments: Vec<_> = arguments.iter().map(|argument| c_type(argument)).collect();
    format!("SAME({theirs}, {}({}));", c_type(result), arguments.join(", "))
}

fn same_fields(&(name, size, fields): &Layout) -> Vec<String> {
    // The kernel has made these longer, or they are declared only as far as they are used.
    let is_prefix =
        ["kfd_dbg_device_info_entry", "kfd_context_save_area_header", "kfd_ioctl_dbg_trap_args"];
    let relation = if is_prefix.contains(&name) { ">=" } else { "==" };
    let same = |&(field, offset, size): &(&str, usize, usize)| {
        let is_nested = field.starts_with("control_stack_") || field.starts_with("wave_state_");
        let field = if is_nested { format!("wave_state.{field}") } else { field.into() };
        format!(
            "static_assert(offsetof({name}, {field}) == {offset} && sizeof({name}{{}}.{field}) == {size});"
        )
    };
    fields
        .iter()
        .map(same)
        .chain([format!("static_assert(sizeof({name}) {relation} {size});")])
        .collect()
}

/// What the compiler objects to.
fn objections(lines: &[String]) -> String {
    let mut compiler = Command::new("g++");
    compiler
        .args(["-std=c++17", "-fsyntax-only", "-xc++", "-", "-I"])
        .arg(installed("debian/usr/include"));
    let source = format!("{PRELUDE}{}", lines.join("\n"));
    let output = testkit::run_with_input(&mut compiler, source.as_bytes());
    assert_eq!(output.status == 0, output.stderr.is_empty(), "{output:?}");
    output.stderr
}

#[test]
fn every_declaration_matches() {
    let mut lines: Vec<String> =
        api::LAYOUTS.iter().chain(abi::LAYOUTS).flat_map(same_fields).collect();
    lines.extend(
        api::CONSTANTS
            .iter()
            .map(|(name, it)| format!("static_assert(value(AMD_DBGAPI_{name}) == {it});")),
    );
    lines.extend(
        abi::CONSTANTS
            .iter()
            .map(|(name, it)| format!("static_assert(unsigned({name}) == {it}u);")),
    );
    lines.push(format!("static_assert(KFD_EC_MASK(48) == {}ull);", abi::exception_bit(48)));
    let get_version = ("get_version", "", &["*mut u32"; 3][..]);
    for (name, result, arguments) in api::FUNCTIONS.iter().chain([&get_version]) {
        lines.push(same_function(&format!("decltype(amd_dbgapi_{name})"), result, arguments));
    }
    for (name, result, arguments) in api::CALLBACKS {
        let theirs = format!("std::remove_pointer_t<decltype(amd_dbgapi_callbacks_t::{name})>");
        lines.push(same_function(&theirs, result, arguments));
    }
    assert_eq!(objections(&lines), "");
}

#[test]
fn a_wrong_declaration_is_noticed() {
    let resume = |arguments| {
        objections(&[same_function("decltype(amd_dbgapi_wave_resume)", "Status", arguments)])
    };
    assert_eq!(resume(&["Handle", "u32", "u32"]), "");
    assert!(resume(&["Handle", "u32", "u64"]).contains("static assertion failed"));
    assert!(
        objections(&same_fields(&("kfd_runtime_info", 16, &[("ttmp_setup", 8, 4)])))
            .contains("static assertion failed")
    );
}
