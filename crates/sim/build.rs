//! Builds the HSA shim, which the simulator carries inside it.
//!
//! A Rust `cdylib` cannot version its symbols, which HIP asks for, so the shim is built as a static
//! library and linked by the C compiler.

use std::process::Command;

fn main() -> std::io::Result<()> {
    nested_build::depend_on(&["hsa-shim", "hsa-wire"]);
    let archive = nested_build::library("hsa-shim", "staticlib", "shim").join("libhsa_shim.a");

    let out = nested_build::out_dir();
    std::fs::write(out.join("exports"), "ROCR_1 { global: hsa_*; local: *; };")?;
    nested_build::run(
        Command::new("cc")
            .current_dir(out)
            .args(["-shared", "-o", "shim.so", "-Wl,-soname,libhsa-runtime64.so.1"])
            .arg("-Wl,--version-script=exports,--gc-sections,--strip-debug,-z,nodelete,-z,defs")
            .arg("-Wl,--whole-archive")
            .arg(archive)
            .args(["-Wl,--no-whole-archive", "-pthread", "-ldl"]),
    );
    nested_build::publish_hash(&["shim.so"]);
    Ok(())
}
