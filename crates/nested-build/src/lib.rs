//! Builds, from a build script, a library of this workspace that the binary will carry.
//!
//! Every failure is a panic, which is how a build script fails.

use std::hash::{DefaultHasher, Hasher};
use std::path::PathBuf;
use std::process::Command;
use std::{env, fs};

fn variable(name: &str) -> String {
    env::var(name).expect("cargo sets this variable")
}

/// Where the build script leaves its files.
pub fn out_dir() -> PathBuf {
    variable("OUT_DIR").into()
}

/// Has the build script run again when one of these crates of the workspace changes.
pub fn depend_on(crates: &[&str]) {
    for name in crates {
        println!("cargo::rerun-if-changed=../{name}/Cargo.toml");
        println!("cargo::rerun-if-changed=../{name}/src");
    }
}

/// Builds the library of `package`, and returns the folder that holds it.
pub fn library(package: &str, crate_type: &str, profile: &str) -> PathBuf {
    let (out, target) = (out_dir(), variable("TARGET"));
    run(Command::new(variable("CARGO"))
        .args(["rustc", "--locked", "--lib", "--package", package, "--crate-type", crate_type])
        .args(["--profile", profile, "--target", &target, "--target-dir"])
        .arg(&out)
        // Clippy, coverage and the like are meant for the outer build.
        .env_remove("RUSTC_WORKSPACE_WRAPPER")
        .env_remove("CARGO_ENCODED_RUSTFLAGS")
        .env_remove("RUSTFLAGS")
        // A build folder shared with the outer build would be locked by it.
        .env("CARGO_BUILD_BUILD_DIR", &out));
    out.join(target).join(profile)
}

/// Runs a command that has to succeed.
pub fn run(command: &mut Command) {
    let status = command.status().unwrap_or_else(|error| panic!("cannot run {command:?}: {error}"));
    assert!(status.success(), "{command:?} failed");
}

/// Gives the crate `env!("CONTENT_HASH")`, which changes with these files in [`out_dir`].
pub fn publish_hash(files: &[&str]) {
    let mut hasher = DefaultHasher::new();
    for name in files {
        hasher.write(&fs::read(out_dir().join(name)).expect("the file has been built"));
    }
    println!("cargo::rustc-env=CONTENT_HASH={:016x}", hasher.finish());
}
