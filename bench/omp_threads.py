#!/usr/bin/env python3
"""Times the way to a stop and a list of 256 OpenMP threads, against LLVM's gdb plugin.

Usage: bench/omp_threads.py WAVEBREAK [libgomp|libomp]...

The libomp is the one that `make test-openmp-oracles` installs.
"""

from pathlib import Path

from harness import SOURCES, batch, build, choose, compare, run

THREADS = 256
SETTINGS = {"OMP_NUM_THREADS": str(THREADS), "OMP_WAIT_POLICY": "passive"}
PLUGIN = "/usr/lib/llvm-19/share/gdb/python/ompd/__init__.py"
LIBOMP = SOURCES.resolve().parent / "build/oracles/llvm-openmp/lib"
STOP = "break team.c:8"


def race(name: str, wavebreak: str, program: str, our_setup: list[str], their_setup: str) -> None:
    ours = batch(wavebreak, [*our_setup, STOP, "run", "info omp threads"], program)
    steps = [f"source {PLUGIN}", their_setup, STOP, "ompd init", "continue", "ompd threads"]
    theirs = batch("gdb", steps, program)
    compare(
        f"Stop and list 256 OpenMP threads, on {name}",
        lambda: run(ours, **SETTINGS).expect(f" {THREADS}  1 ", THREADS),
        {"gdb with LLVM's plugin": lambda: run(theirs, **SETTINGS).expect("is an OpenMP", THREADS)},
    )


def libgomp(wavebreak: str, folder: Path) -> None:
    program = build(folder, "gcc", "team.c", "-g", "-fopenmp", "-foffload=disable")
    preload = run([wavebreak, "ompd-path", "--preload"]).output.strip()
    race("libgomp", wavebreak, program, [], f"set exec-wrapper env LD_PRELOAD={preload}")


def libomp(wavebreak: str, folder: Path) -> None:
    link = [f"-L{LIBOMP}", f"-Wl,-rpath,{LIBOMP}"]
    program = build(folder, "clang-19", "team.c", "-g", "-fopenmp", *link)
    approval = f"add-auto-load-safe-path {LIBOMP}"
    race("libomp", wavebreak, program, [approval], "set env OMP_DEBUG=enabled")


if __name__ == "__main__":
    choose(__doc__, {"libgomp": libgomp, "libomp": libomp})
