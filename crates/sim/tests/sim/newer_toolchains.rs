//! HIP 6 from conda-forge and GCC 14 from Debian 13, in the folder that `WAVEBREAK_ORACLES` names.

use std::fs;
use std::process::Command;

use gpu::Backend;
use sim::{Config, Simulator};
use testkit::Build;

use crate::harness::{ABORTED, command_on, run};

fn folder(name: &str) -> String {
    format!("{}/{name}", std::env::var("WAVEBREAK_ORACLES").expect("run `make test-oracles`"))
}

#[test]
fn hip_6() {
    let hip = folder("hip6");
    for (architecture, level) in [("gfx942", "-O0"), ("gfx942", "-O2"), ("gfx908", "-O2")] {
        let libraries = "opencl ocml ockl oclc_daz_opt_off oclc_unsafe_math_off oclc_finite_only_off \
                         oclc_correctly_rounded_sqrt_on oclc_wavefrontsize64_on oclc_abi_version_500";
        let version = format!("oclc_isa_version_{}", &architecture[3..]);
        let libraries = libraries
            .split(' ')
            .chain([&*version])
            .map(|name| format!("--hip-device-lib={name}.bc "));
        let program = Build::new("runtime.hip")
            .compiler("clang-19")
            .flags(&format!("{level} --offload-arch={architecture} --hip-version=6.3.3"))
            .flags(&format!("--hip-device-lib-path={hip}/lib/amdgcn/bitcode"))
            .flags(&String::from_iter(libraries))
            // The headers are Debian's, since conda-forge has none, and they need Debian's `hip.bc`.
            .flags(&format!(
                "--hip-device-lib-path=/ --hip-device-lib={}/hip.bc",
                testkit::device_libraries()
            ))
            .flags(&format!("-L{hip}/lib -Wl,-rpath,{hip}/lib -lamdhip64 -lstdc++"))
            .compile();
        let preload = sim::links_to_hip(program.path());
        let config = Config { agents: 2, threads: 2, preload, ..Config::default() };
        let (output, kernels) = run(config.clone(), &program, "");
        assert_eq!(output.stderr, "");
        assert_eq!((&*output.success(), kernels), ("the GPU says 42 and hello\n411\n", 10));
        assert_eq!(run(config.clone(), &program, "cooperative").0.success(), "0\n");
        assert_eq!(run(config, &program, "assert").0.status, ABORTED);
    }
}

#[test]
fn gcc_14() {
    let root = folder("debian13");
    for (compiler, source, flags, kernels) in [
        ("gcc", "features.c", "-O0 -fopenmp -foffload-options=-march=gfx90a", 9),
        ("gcc", "features.c", "-O2 -fopenmp -foffload-options=-march=gfx908", 9),
        ("gcc", "features.c", "-O3 -fopenmp -foffload-options=-march=gfx906", 9),
        ("g++", "gangs.cpp", "-O2 -fopenacc -foffload-options=-march=gfx90a", 2),
        ("gfortran", "stencil.f90", "-O2 -fopenmp -foffload-options=-march=gfx90a", 2),
    ] {
        let host = Build::new(source).openmp().flags("-lm").compile();
        fs::copy(host.source(), format!("{root}/tmp/{source}")).unwrap();
        let mut compile = Command::new("unshare");
        compile.args([
            "--map-root-user",
            "--root",
            &root,
            "--wd=/tmp",
            compiler,
            source,
            "-o",
            "program",
        ]);
        compile.args(flags.split(' ')).args([
            "-no-pie",
            "-foffload=amdgcn-amdhsa",
            "-foffload-options=-lm",
            "-lm",
        ]);
        testkit::run(&mut compile).success();

        let (mut simulator, libraries) =
            (Simulator::new(Config::default()), format!("{root}/usr/lib/x86_64-linux-gnu"));
        let mut command = command_on(&mut simulator, format!("{libraries}/ld-linux-x86-64.so.2"));
        let output = testkit::run(command.args([
            "--library-path",
            &libraries,
            &format!("{root}/tmp/program"),
        ]));
        assert_eq!(output.stderr, "", "{flags}");
        assert_eq!(
            output.success(),
            testkit::run(&mut Command::new(host.path())).success(),
            "{flags}"
        );
        assert_eq!(simulator.kernels_run(), Some(kernels), "{flags}");
    }
}
