//! Checks the crate against gdb, LLVM's tools and binutils, on really compiled programs.

mod breakpoints;
mod damage;
mod files;
mod gpu;
mod index;

use std::path::Path;
use std::process::Command;
use std::sync::Arc;

use symbols::{DebugSearch, FileAddress, Module};
use testkit::{Build, Program};

const LIBC: &str = "/lib/x86_64-linux-gnu/libc.so.6";

fn open(path: impl AsRef<Path>) -> Arc<Module> {
    Module::open(path, &DebugSearch::default()).unwrap()
}

fn build(source: &str, compiler: &str, flags: &str) -> Program {
    let build = Build::new(source).compiler(compiler).flags(flags);
    if compiler == "gcc" { build.openmp() } else { build }.compile()
}

/// The three languages, from each compiler, with and without optimisation.
fn host_programs() -> Vec<Program> {
    let sources = [
        ("calls.c", "gcc"),
        ("calls.c", "clang-19"),
        ("classes.cpp", "g++"),
        ("classes.cpp", "clang++-19"),
        ("modules.f90", "gfortran"),
    ];
    let levels = |(source, compiler)| ["-O0", "-O2"].map(|level| build(source, compiler, level));
    sources.into_iter().flat_map(levels).collect()
}

fn tool(name: &str, arguments: &[&str], file: impl AsRef<Path>) -> String {
    testkit::run(Command::new(name).args(arguments).arg(file.as_ref())).success()
}

fn hexadecimal(text: &str) -> FileAddress {
    FileAddress(u64::from_str_radix(text.trim_start_matches("0x"), 16).unwrap())
}

/// A GPU image as a file, for the tools.
fn saved(module: &Module) -> tempfile::NamedTempFile {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, module.bytes()).unwrap();
    file
}
