//! Tells the program's frames from those of the runtime, and from the compiler's glue.

use symbols::{Frame, FrameKind, SourceLine};

use crate::is_library;

/// Where compilers keep their headers, and where GCC's libraries for the GPU were built.
/// clang reaches GCC's headers through `/usr/bin/..`.
const LIBRARY_FOLDERS: [&str; 11] = [
    "/usr/include/",
    "/usr/lib/",
    "/usr/bin/",
    "/opt/rocm",
    "/include/hip/",
    "/libgomp/",
    "/libgfortran/",
    "/libgcc/",
    "/newlib/libc/",
    "/newlib/libm/",
    "/newlib/targ-include/",
];

/// Whether the user has written a line, rather than its coming with the compiler.
pub fn is_users_line(line: &SourceLine) -> bool {
    let path = line.file.path.to_string_lossy();
    !LIBRARY_FOLDERS.iter().any(|folder| path.contains(folder))
}

fn is_in(frame: &Frame, libraries: &[&str]) -> bool {
    frame.module().is_some_and(|loaded| is_library(&loaded.module, libraries))
}

/// Whether `name` is that of a function that a compiler made from the body of a construct.
pub fn is_outlined(name: &str) -> bool {
    ["._omp_fn.", ".omp_outlined", ".omp_task_entry."].iter().any(|mark| name.contains(mark))
}

/// Whether the frame is in an OpenMP runtime, shared or static, or in our preload companion.
pub fn is_runtime_frame(frame: &Frame) -> bool {
    is_in(frame, &["libgomp", "libgompd", "libomp", "libiomp5"]) || {
        let name = frame.symbol_name();
        // A program may give its own functions the last prefix, but those have debug information.
        let is_runtimes = ["GOMP_", "gomp_", "__kmp"].iter().any(|prefix| name.starts_with(prefix))
            || name.starts_with("omp_") && frame.function().is_none();
        is_runtimes && !is_outlined(&name)
    }
}

/// Whether the frame only passes a call on: the companion's, or clang's around the outlined `callee`.
pub fn is_wrapper_frame(frame: &Frame, callee: Option<&Frame>) -> bool {
    let name = |frame: &Frame| frame.name().unwrap_or_else(|| frame.symbol_name());
    let is_around_body = || {
        frame.symbol_name().contains(".omp_")
            && callee.is_some_and(|callee| name(callee).contains(".omp_outlined"))
            && !name(frame).contains("_debug__")
    };
    is_in(frame, &["libgompd"]) || is_around_body()
}

/// Whether the frame is the C library's or the kernel's, and so is not code that a runtime calls back.
pub fn is_system_frame(frame: &Frame) -> bool {
    frame.kind() == FrameKind::SignalTrampoline
        || is_in(frame, &["libc", "libpthread", "ld", "linux-vdso"])
        || frame.function().is_none()
            && matches!(
                frame.symbol_name().trim_start_matches('_'),
                "start_thread" | "clone" | "clone3"
            )
}
