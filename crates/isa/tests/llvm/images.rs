//! Every instruction of real offload images.

use std::collections::BTreeMap;
use std::process::Command;

use isa::Arch;
use testkit::Build;

fn agrees_on_image(source: &str, flags: &str, arch: Arch) {
    let program = Build::new(source).offload(arch.name()).flags(flags).compile();
    let host = std::fs::read(program.path()).unwrap();
    let is_image = |header: &[u8]| header.starts_with(b"\x7fELF") && header[18..] == [224, 0];
    let image = &host[host.windows(20).position(is_image).expect("no GPU image")..];
    agrees_on(image, arch, 5000);
}

fn agrees_on(image: &[u8], arch: Arch, at_least: usize) {
    let flags = u32::from_le_bytes(image[48..52].try_into().unwrap());
    assert_eq!(Arch::from_elf_flags(flags), Some(arch));

    let mut objdump = Command::new("llvm-objdump-19");
    let listing = testkit::run_with_input(objdump.args(["-d", "-"]), image).success();
    let lines = listing.lines().filter_map(|line| {
        let (text, comment) = line.strip_prefix('\t')?.split_once("//")?;
        let words = comment.split_whitespace().skip(1);
        let words = words.map_while(|word| u32::from_str_radix(word, 16).ok());
        Some((words.flat_map(u32::to_le_bytes).collect(), text.trim().to_string()))
    });
    let distinct: BTreeMap<Vec<u8>, String> = lines.collect();
    let decoded = crate::agree(arch, distinct.into_iter());
    assert!(decoded.len() > at_least, "only {} distinct instructions", decoded.len());
}

#[test]
fn c_image() {
    agrees_on_image("library.c", "-O3", Arch::Gfx906);
}

#[test]
fn fortran_image() {
    agrees_on_image("arrays.f90", "-O1 -foffload-options=-lgfortran", Arch::Gfx900);
}

/// The libraries are bitcode, so each is compiled whole first.
#[test]
fn device_libraries() {
    let lines =
        |tool: &str, arguments: &[&str]| testkit::run(Command::new(tool).args(arguments)).success();
    let (amd, llvm) =
        (lines("dpkg", &["-L", "rocm-device-libs"]), lines("llvm-config-19", &["--libdir"]));
    let of_amd = |name| amd.lines().find(|file| file.ends_with(name)).unwrap().to_string();
    for (library, arch) in [
        (of_amd("/ocml.bc"), Arch::Gfx90a),
        (of_amd("/ockl.bc"), Arch::Gfx908),
        (format!("{}/libomptarget-amdgpu-gfx942.bc", llvm.trim()), Arch::Gfx942),
    ] {
        let path =
            |extension| format!("{}/{}.{extension}", env!("CARGO_TARGET_TMPDIR"), arch.name());
        let object = path("o");
        let bitcode = if library.ends_with("ocml.bc") {
            // No GPU has an instruction for these, and LLVM gives up on them.
            lines(
                "llvm-extract-19",
                &["--delete", "--rfunc=native_.*f64", &library, "-o", &path("bc")],
            );
            path("bc")
        } else {
            library
        };
        lines("llc-19", &["-O1", "-filetype=obj", "-mcpu", arch.name(), &bitcode, "-o", &object]);
        agrees_on(&std::fs::read(object).unwrap(), arch, 500);
    }
}
