//! The real programs and cores that targets work on. Most sources are those of other crates' tests.

use std::fs::File;
use std::io::Write;
use std::os::fd::AsRawFd;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Arc, LazyLock};

use rustix::fs::MemfdFlags;
use symbols::{DebugSearch, Module};
use testkit::{Build, Program};

/// A program and its core.
pub struct Stopped {
    pub program: Program,
    pub core: PathBuf,
}

pub static IN_C: LazyLock<Stopped> = LazyLock::new(|| stop(of_values("kinds.c"), "arrays", ""));
/// Without the shared libstdc++, whose names each new console would have to demangle.
pub static IN_CLASSES: LazyLock<Stopped> = LazyLock::new(|| {
    stop(of_values("classes.cpp").flags("-static-libstdc++ -Wl,--gc-sections"), "method", "")
});
pub static IN_CONTAINERS: LazyLock<Stopped> =
    LazyLock::new(|| stop(of_values("containers.cpp"), "filled", ""));
pub static IN_FORTRAN: LazyLock<Stopped> =
    LazyLock::new(|| stop(of_values("arrays.f90").openmp(), "filled", ""));
pub static IN_TEAM: LazyLock<Stopped> =
    LazyLock::new(|| stop(of_wavebreak("omp_tasks.c").openmp(), "awaited", ""));
pub static IN_KERNEL: LazyLock<Stopped> = LazyLock::new(|| {
    stop(of_wavebreak("kernels.c").offload("gfx906").flags("-O0"), "weighed", "if weight == 41")
});

/// A file under `crates`.
pub fn path(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(name)
}

pub fn of_wavebreak(name: &str) -> Build {
    Build::new(path("wavebreak/tests/programs").join(name))
}

fn of_values(name: &str) -> Build {
    of_wavebreak(&format!("values/{name}")).flags("-O0")
}

/// A code object that needs no runtime.
pub fn for_gpu(name: &str, architecture: &str) -> Build {
    let flags = format!("-g0 --target=amdgcn-amd-amdhsa -mcpu={architecture} -nogpulib");
    Build::new(path(name)).compiler("clang-19").flags(&flags)
}

/// Without the system's debug information, which takes long to index.
pub fn no_search() -> DebugSearch {
    DebugSearch { directories: Vec::new() }
}

pub fn open(file: &Path) -> Arc<Module> {
    Module::open(file, &no_search()).unwrap()
}

/// The debugger that `WAVEBREAK` names, or else the one that was built with this test.
pub fn wavebreak() -> Command {
    let beside = || std::env::current_exe().unwrap().ancestors().nth(2).unwrap().join("wavebreak");
    let mut command = Command::new(std::env::var_os("WAVEBREAK").map_or_else(beside, Into::into));
    command.env("WAVEBREAK_GPU", "sim");
    command
}

fn stop(build: Build, mark: &str, condition: &str) -> Stopped {
    let program = build.compile();
    let core = program.path().with_extension("fuzz-core");
    let new = core.with_extension(std::process::id().to_string());
    let (stop, save) =
        (format!("break {} {condition}", program.at(mark)), format!("gcore {}", new.display()));
    let commands = ["set debug-file-directory", &stop, "run", &save].map(|it| ["-ex", it]);
    testkit::run(wavebreak().args(["-batch", "-nx"]).args(commands.concat()).arg(program.path()))
        .success();
    // Another process may have the old one mapped.
    std::fs::rename(new, &core).unwrap();
    Stopped { program, core }
}

/// A file that exists only in memory, and a path that leads to it for as long as it is open.
pub fn file_with(bytes: &[u8]) -> (File, PathBuf) {
    let mut file = File::from(rustix::fs::memfd_create("input", MemfdFlags::CLOEXEC).unwrap());
    file.write_all(bytes).unwrap();
    let path = format!("/proc/self/fd/{}", file.as_raw_fd());
    (file, path.into())
}

/// The parts of `text` between its empty lines.
pub fn paragraphs(text: &str) -> Vec<Vec<u8>> {
    text.split("\n\n").map(Vec::from).collect()
}
