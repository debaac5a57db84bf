//! Which OMPD library is used, and what happens without one.

use std::process::Command;

use testkit::Build;

use crate::harness::WAVEBREAK;
use crate::openmp::{NESTED_STACK, build, check};

#[test]
fn a_stripped_libomp_is_explained_once_and_still_folded() {
    let program = Build::new("omp_nested.c").compiler("clang-19").flags("-fopenmp").compile();
    let transcript = check(
        &program,
        "break @before\nbreak probe if level == 1 && thread == 0\nrun\ncontinue\nbt\nbt",
        "#2 … main.omp_outlined_debug__ …
         -- parallel region --
         #3 … main () at @outer-pragma",
    );
    let remedy = "…its libomp is stripped of the symbols that OMPD needs. Run it with an unstripped libomp, …";
    assert_eq!(
        transcript.lacks("__kmp").lacks("OMP_OMPD").lines(remedy).len(),
        1,
        "{}",
        transcript.text
    );
}

#[test]
fn a_library_that_the_program_names_needs_approval_and_may_crash() {
    let library = Build::new("omp_bad_library.c").flags("-shared -fPIC").compile();
    let (path, folder) = (library.path().display(), library.path().parent().unwrap().display());
    check(
        &Build::new("omp_names_library.c").compile(),
        &format!(
            "break @named
             run /usr/lib/../..{path}
             info omp threads
             add-auto-load-safe-path {folder}
             info omp threads
             print count
             continue"
        ),
        &format!(
            "…its OMPD library {path} is not in a system directory. If you trust it, use \"add-auto-load-safe-path {folder}\".
             Cannot read the program's OpenMP state: {path} has crashed.
             $1 = 2
             [Inferior 1 (process …) exited normally]"
        ),
    );
}

#[test]
fn a_library_may_have_the_names_and_scopes_of_openmp_5_0() {
    let mut ask = Command::new(WAVEBREAK);
    let ours =
        testkit::run(ask.arg("ompd-path").env("XDG_CACHE_HOME", env!("CARGO_TARGET_TMPDIR")))
            .success();
    let library = Build::new("omp_older_library.c")
        .compiler("clang-19")
        .flags("-shared -fPIC")
        .flags(&ours)
        .compile();
    let (path, folder) = (library.path().display(), library.path().parent().unwrap().display());
    check(
        &Build::new("omp_names_library.c").openmp().compile(),
        &format!(
            "add-auto-load-safe-path {folder}
             break @member
             run {path}
             printf \"%d of %d at level %d\\n\", $_omp_thread_num, $_omp_num_threads, $_omp_level
             info omp tasks"
        ),
        "2 of 3 at level 1 \n …implicit task…",
    );
}

#[test]
fn ompd_path_gives_files_that_work() {
    let cache = tempfile::tempdir().unwrap();
    let ask = |flags: &[&str]| {
        let mut command = Command::new(WAVEBREAK);
        testkit::run(command.arg("ompd-path").args(flags).env("XDG_CACHE_HOME", cache.path()))
            .success()
    };
    let (library, preload) = (ask(&[]), ask(&["--preload"]));
    assert!(std::path::Path::new(library.trim()).is_file());
    // The companion's frames are folded with the runtime's.
    check(
        &build("omp_nested.c", "-O0"),
        &format!(
            "set env LD_PRELOAD={preload}break @innermost\nrun\nbt\nprint **(char ***) &ompd_dll_locations"
        ),
        &format!("{NESTED_STACK}\n$1 = 0x… \"{}\"", library.trim()),
    );
}
