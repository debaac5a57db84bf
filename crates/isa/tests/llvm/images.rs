//! Every instruction of real offload images.

use std::collections::BTreeMap;
use std::process::Command;

use isa::Arch;
use testkit::Build;

fn lines(tool: &str, arguments: &[&str]) -> String {
    testkit::run(Command::new(tool).args(arguments)).success()
}

/// The folders of AMD's device libraries and of LLVM's.
fn library_folders() -> (String, String) {
    let files = lines("dpkg", &["-L", "rocm-device-libs"]);
    let amd = files.lines().find_map(|file| file.strip_suffix("/ocml.bc")).unwrap();
    (amd.into(), lines("llvm-config-19", &["--libdir"]).trim().into())
}

/// With the flags of the simulator's tests, it is compiled once for both.
fn simulator_program(name: &str, compiler: &str) -> Build {
    Build::new(format!("../../../sim/tests/programs/{name}")).compiler(compiler)
}

fn agrees_on_gcc_image(source: &str, flags: &str, arch: Arch) {
    agrees_on_image(Build::new(source).offload(arch.name()).flags(flags), arch, 5000);
}

fn agrees_on_image(build: Build, arch: Arch, at_least: usize) {
    let host = std::fs::read(build.compile().path()).unwrap();
    let is_image = |header: &[u8]| header.starts_with(b"\x7fELF") && header[18..] == [224, 0];
    let image = &host[host.windows(20).position(is_image).expect("no GPU image")..];
    agrees_on(image, arch, at_least);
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
    agrees_on_gcc_image("library.c", "-O3", Arch::Gfx906);
}

#[test]
fn fortran_image() {
    agrees_on_gcc_image("arrays.f90", "-O1 -foffload-options=-lgfortran", Arch::Gfx900);
}

#[test]
fn clang_images() {
    let (amd, llvm) = library_folders();
    let with_amd = format!("--rocm-device-lib-path={amd}");
    for (source, arch, libraries, flags, at_least) in [
        ("features.c", Arch::Gfx906, &*with_amd, "-O0", 500),
        ("features.c", Arch::Gfx908, &with_amd, "-O2 -fno-math-errno", 500),
        ("features.c", Arch::Gfx90a, &with_amd, "-O2 -fno-math-errno", 500),
        ("features.c", Arch::Gfx942, "-nogpulib -lomptarget.devicertl", "-O2 -fno-math-errno", 500),
        ("pointers.c", Arch::Gfx90a, &with_amd, "-O2", 20),
        ("pointers.c", Arch::Gfx90a, &with_amd, "-O2 -DUNIFIED", 20),
    ] {
        let build = simulator_program(source, "clang-19")
            .flags(&format!("-fopenmp --offload-arch={} {libraries}", arch.name()))
            .flags(&format!("-Wl,-rpath,{llvm} -Wl,--opt-level=O2 -lm {flags}"));
        agrees_on_image(build, arch, at_least);
    }
}

#[test]
fn hip_images() {
    for (flags, arch) in [
        ("-O0 --offload-arch=gfx906", Arch::Gfx906),
        ("-O2 --offload-arch=gfx90a:xnack-", Arch::Gfx90a),
    ] {
        agrees_on_image(simulator_program("runtime.hip", "hipcc").flags(flags), arch, 500);
    }
}

/// The libraries are bitcode, so each is compiled whole first.
#[test]
fn device_libraries() {
    let (amd, llvm) = library_folders();
    for (library, arch) in [
        (format!("{amd}/ocml.bc"), Arch::Gfx90a),
        (format!("{amd}/ockl.bc"), Arch::Gfx908),
        (format!("{llvm}/libomptarget-amdgpu-gfx942.bc"), Arch::Gfx942),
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
