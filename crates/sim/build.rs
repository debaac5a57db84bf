//! Builds the HSA shim, which the simulator carries inside it.
//!
//! A Rust `cdylib` cannot version its symbols, which HIP asks for, so the shim is built as a static
//! library and linked by the C compiler.

use std::hash::{DefaultHasher, Hasher};
use std::path::PathBuf;
use std::process::Command;
use std::{env, fs};

fn main() {
    for input in ["../hsa-shim", "../hsa-wire"] {
        println!("cargo::rerun-if-changed={input}");
    }
    let variable = |name| env::var(name).expect("cargo sets this variable");
    let (out, target) = (PathBuf::from(variable("OUT_DIR")), variable("TARGET"));

    run(Command::new(variable("CARGO"))
        .args(["rustc", "--locked", "--package=hsa-shim", "--crate-type=staticlib"])
        .args(["--profile=shim", "--target", &target, "--target-dir"])
        .arg(&out)
        // Clippy, coverage and the like are meant for the outer build.
        .env_remove("RUSTC_WORKSPACE_WRAPPER")
        .env_remove("CARGO_ENCODED_RUSTFLAGS")
        .env_remove("RUSTFLAGS")
        // A build folder shared with the outer build would be locked by it.
        .env("CARGO_BUILD_BUILD_DIR", &out));

    fs::write(out.join("exports"), "ROCR_1 { global: hsa_*; local: *; };").unwrap();
    run(Command::new("cc")
        .current_dir(&out)
        .args(["-shared", "-o", "shim.so", "-Wl,-soname,libhsa-runtime64.so.1"])
        .args(["-Wl,--version-script=exports,--gc-sections,--strip-debug,-z,nodelete,-z,defs"])
        .args(["-Wl,--whole-archive", &format!("{target}/shim/libhsa_shim.a")])
        .args(["-Wl,--no-whole-archive", "-pthread", "-ldl"]));

    let mut hasher = DefaultHasher::new();
    hasher.write(&fs::read(out.join("shim.so")).unwrap());
    println!("cargo::rustc-env=SHIM_HASH={:016x}", hasher.finish());
}

fn run(command: &mut Command) {
    let status = command.status().unwrap_or_else(|error| panic!("cannot run {command:?}: {error}"));
    assert!(status.success(), "{command:?} failed");
}
