//! Builds `libgompd.so` and its preload companion, which this crate carries inside it.

use std::hash::{DefaultHasher, Hasher};
use std::path::Path;
use std::process::Command;
use std::{env, fs};

fn main() {
    println!("cargo::rerun-if-changed=../ompd-abi/src");
    let [cargo, out, target] = ["CARGO", "OUT_DIR", "TARGET"].map(|name| env::var(name).unwrap());
    let mut content = DefaultHasher::new();
    for package in ["gompd", "gompd-preload"] {
        println!("cargo::rerun-if-changed=../{package}/src");
        let mut build = Command::new(&cargo);
        build.args(["rustc", "--locked", "--lib", "--crate-type=cdylib", "--profile=gompd"]);
        build.args(["--package", package, "--target", &target, "--target-dir", &out]);
        // The outer build holds the lock of its own folder, and its flags and wrappers are its own.
        build.env("CARGO_BUILD_BUILD_DIR", &out);
        for outer in ["RUSTC_WORKSPACE_WRAPPER", "CARGO_ENCODED_RUSTFLAGS", "RUSTFLAGS"] {
            build.env_remove(outer);
        }
        assert!(build.status().is_ok_and(|status| status.success()), "{build:?} failed");

        let name = format!("lib{}.so", package.replace('-', "_"));
        let bytes = fs::read(Path::new(&out).join(&target).join("gompd").join(&name)).unwrap();
        content.write(&bytes);
        fs::write(Path::new(&out).join(name), bytes).unwrap();
    }
    println!("cargo::rustc-env=CONTENT_HASH={:016x}", content.finish());
}
