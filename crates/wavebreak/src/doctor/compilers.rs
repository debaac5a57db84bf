//! Asks the compilers on `PATH` whether they have their parts for AMD GPUs.

use std::path::PathBuf;
use std::process::{Command, Stdio};

use super::{Verdict, lacks, works};

fn answer(compiler: &str, question: &str) -> Option<String> {
    let output =
        Command::new(compiler).args(question.split(' ')).stdin(Stdio::null()).output().ok()?;
    output.status.success().then(|| String::from_utf8_lossy(&output.stdout).trim().into())
}

/// A compiler that lacks the file answers with its bare name.
fn folder(compiler: &str, question: &str) -> Option<PathBuf> {
    let file = Some(PathBuf::from(answer(compiler, question)?)).filter(|it| it.is_absolute())?;
    file.parent()?.canonicalize().ok()
}

fn finds(compiler: &str, question: &str) -> bool {
    folder(compiler, question).is_some()
}

pub fn examine() -> [Verdict; 5] {
    [gcc("gcc"), gcc("g++"), gcc("gfortran"), clang(), hip()]
}

fn gcc(name: &'static str) -> Verdict {
    let Some(version) = answer(name, "-dumpfullversion") else {
        return lacks(name, "It is not on PATH.", format!("sudo apt install {name}"));
    };
    let major = version.split('.').next().unwrap_or_default();
    if !finds(name, "-print-prog-name=accel/amdgcn-amdhsa/mkoffload") {
        let remedy = format!("sudo apt install gcc-{major}-offload-amdgcn");
        lacks(name, format!("{version} builds for the CPU only."), remedy)
    } else if !finds(name, "-print-file-name=libgomp-plugin-gcn.so.1") {
        let fact = format!("{version} lacks its GPU plugin, so target regions run on the CPU.");
        lacks(name, fact, "sudo apt install libgomp-plugin-amdgcn1")
    } else {
        let flags = "-fopenmp -foffload=amdgcn-amdhsa -foffload-options=-march=gfx906";
        let fortran = if name == "gfortran" { " -foffload-options=-lgfortran" } else { "" };
        let libraries = format!("-foffload-options=-lm{fortran} -lm");
        works(name, format!("{version} offloads with -g -no-pie {flags} {libraries}"))
    }
}

fn clang() -> Verdict {
    /// The first whose OpenMP offload is tested.
    const OLDEST: u32 = 19;
    let numbered = (OLDEST..OLDEST + 10).map(|version| format!("clang-{version}"));
    let names = ["clang".into(), "amdclang".into()].into_iter().chain(numbered);
    let versioned = names.filter_map(|name| {
        let major: u32 = answer(&name, "-dumpversion")?.split('.').next()?.parse().ok()?;
        (major >= OLDEST).then_some((name, major))
    });
    let found: Vec<_> = versioned.collect();
    let is_whole = |name: &str| {
        finds(name, "-print-file-name=libomptarget.so")
            && finds(name, "-print-prog-name=clang-linker-wrapper")
            && finds(name, "-print-prog-name=ld.lld")
    };
    let packages = |n| format!("sudo apt install clang-{n} clang-tools-{n} lld-{n} libomp-{n}-dev");
    match (found.iter().find(|(name, _)| is_whole(name)), found.first()) {
        (Some((name, _)), _) => clang_flags(name),
        (None, Some((name, major))) => {
            lacks("clang", format!("{name} builds for the CPU only."), packages(*major))
        }
        (None, None) => {
            lacks("clang", format!("No clang {OLDEST} or later is on PATH."), packages(OLDEST))
        }
    }
}

/// Debian's clang finds AMD's device libraries only when told, and its programs their runtime.
fn clang_flags(name: &str) -> Verdict {
    let mut flags = String::from("-fopenmp --offload-arch=gfx906");
    if answer(name, &format!("-### {flags} -c -x c /dev/null")).is_none() {
        let Some(libraries) = folder(name, "-print-file-name=amdgcn/bitcode/ocml.bc") else {
            let fact = format!("{name} finds no device libraries.");
            return lacks("clang", fact, "sudo apt install rocm-device-libs");
        };
        flags += &format!(" --rocm-device-lib-path={}", libraries.display());
    }
    let runtime = folder(name, "-print-file-name=libomptarget.so");
    flags.extend(runtime.map(|folder| format!(" -Wl,-rpath,{}", folder.display())));
    // Optimised kernels lose their variables, and with -O0 alone the linker can crash.
    works("clang", format!("{name} offloads with -g -O0 -Wl,--opt-level=O2 {flags} -lm"))
}

fn hip() -> Verdict {
    let folders = std::env::var_os("PATH").unwrap_or_default();
    match std::env::split_paths(&folders).map(|it| it.join("hipcc")).find(|it| it.is_file()) {
        Some(path) => {
            works("hipcc", format!("{} builds with -g -O0 --offload-arch=gfx906", path.display()))
        }
        None => lacks("hipcc", "It is not on PATH.", "sudo apt install hipcc"),
    }
}
