#!/usr/bin/env python3
"""Times kernels on the simulator, against Oclgrind, a native thread and one simulator thread.

Usage: bench/simulator.py WAVEBREAK [hip|one-lane|threads|stencil|reduction|divergent|condition]...

The times are those of the kernels, as the programs print them.
"""

import os
import re
import shutil
import sys
from functools import cache, partial
from pathlib import Path

from harness import SOURCES, Contender, Sample, batch, build, choose, compare, run

HIP = ["-O2", "--offload-arch=gfx906"]
NATIVE = ["-O2", "-fopenmp", "-foffload=disable"]
OFFLOAD = "-O2 -no-pie -fopenmp -foffload=amdgcn-amdhsa -foffload-options=-march=gfx906".split()
CORES = [str(core) for core in sorted(os.sched_getaffinity(0))]


def product_checksum(width: int) -> int:
    """The sum of a product's elements, from the sums of one's columns and the other's rows."""
    return sum(
        sum((i * width + k) % 7 for i in range(width))
        * sum((k * width + i) % 5 for i in range(width))
        for k in range(width)
    )


def kernel(command: list[str], checksum: int | None = None) -> Sample:
    """Without a checksum, the program prints the one that it expects."""
    sample = run(command).expect("ran on the simulated.*no errors", int("--gpu" in command))
    found, expected = re.findall(r"CHECKSUM (\S+)(?: EXPECTED (\S+))?", sample.output)[0]
    if float(found) != float(expected or checksum or "nan"):
        sys.exit(f"{command} gave a wrong answer:\n{sample.output}")
    return sample.self_timed()


def product(
    folder: Path, launcher: list[str], width: int, compiler: str, source: str, *flags: str
) -> Contender:
    program = build(folder, compiler, source, f"-DWIDTH={width}", *flags)
    return partial(kernel, [*launcher, program], product_checksum(width))


def oclgrind(folder: Path, *options: str) -> dict[str, Contender]:
    """It takes long and varies little, so it runs only once."""
    if not shutil.which("oclgrind"):
        return {}
    launcher = ["oclgrind", *options]
    contender = product(folder, launcher, 256, "gcc", "matmul_cl.c", *NATIVE, "-lOpenCL")
    return {" ".join(launcher): cache(contender)}


def simulate(wavebreak: str, cores: int = len(CORES)) -> list[str]:
    """`wavebreak run` has a thread for each core that it may use."""
    return ["taskset", "-c", ",".join(CORES[:cores]), wavebreak, "run", "--gpu", "sim"]


def hip(wavebreak: str, folder: Path) -> None:
    small, large = (
        product(folder, simulate(wavebreak), width, "hipcc", "matmul.hip", *HIP)
        for width in (256, 560)
    )
    compare("HIP's matrix product, 256 wide", small, oclgrind(folder), large)


def one_lane(wavebreak: str, folder: Path) -> None:
    small, large, on_one = (
        product(folder, simulate(wavebreak, cores), width, "gcc", "matmul_omp.c", *OFFLOAD)
        for cores, width in ((2, 256), (2, 560), (1, 256))
    )
    alone = ["env", "OMP_NUM_THREADS=1", "OMP_TARGET_OFFLOAD=disabled"]
    native = product(folder, alone, 256, "gcc", "matmul_omp.c", *NATIVE)
    peers = {"wavebreak on one core": on_one, "one native thread": native}
    compare("GCC's matrix product, 256 wide", small, peers, large)


def threads(wavebreak: str, folder: Path) -> None:
    small, large, on_one = (
        product(folder, simulate(wavebreak, cores), width, "hipcc", "matmul.hip", *HIP)
        for cores, width in ((2, 1024), (2, 2208), (1, 1024))
    )
    compare("HIP's matrix product, 1,024 wide", small, {"wavebreak on one core": on_one}, large)


def shape(name: str, wavebreak: str, folder: Path) -> None:
    program = build(folder, "hipcc", "kernels.hip", *HIP)
    small, large, on_one = (
        partial(kernel, [*simulate(wavebreak, cores), program, name, scale])
        for cores, scale in ((2, "1"), (2, "10"), (1, "1"))
    )
    compare(f"A {name} kernel", small, {"wavebreak on one core": on_one}, large)


def place(source: str, text: str) -> str:
    lines = (SOURCES / source).read_text().splitlines()
    return f"{source}:{next(number for number, line in enumerate(lines, 1) if text in line)}"


def debugged(wavebreak: str, program: str, source: str, width: int, hits: int) -> Sample:
    """With `hits`, the innermost loop has a false condition, which is met about that often."""
    # It is set after the first launch, so that the time includes making its screens.
    commands = [f"tbreak {place(source, 'start =')}", "run"]
    commands += [f"break {place(source, 'sum += ')} if sum < 0"] if hits else []
    sample = run(batch(wavebreak, [*commands, "continue", "print $_screened_hits"], program))
    screened = int(re.findall(r"^\$1 = (\d+)", sample.output, re.MULTILINE)[0])
    if not 0.9 * hits <= screened <= hits:
        sys.exit(f"{screened} hits were screened, of {hits}:\n{sample.output}")
    return sample.expect(f"CHECKSUM {product_checksum(width)}$").self_timed()


def condition(wavebreak: str, folder: Path) -> None:
    # At -O2, GCC gives the line's first address to code before the loop. clang unrolls 16 turns.
    for title, widths, products_per_hit, (compiler, source, *flags) in [
        ("HIP at -O2", (768, 1664), 64 * 16, ["hipcc", "matmul.hip", *HIP]),
        ("HIP at -O0", (256, 560), 64, ["hipcc", "matmul.hip", *HIP, "-O0"]),
        ("GCC at -O0", (128, 276), 1, ["gcc", "matmul_omp.c", *OFFLOAD, "-O0"]),
    ]:
        runs = []
        for width in widths:
            program = build(folder, compiler, source, "-g", f"-DWIDTH={width}", *flags)
            timed = partial(debugged, wavebreak, program, source, width)
            runs += [partial(timed, width**3 // products_per_hit), partial(timed, 0)]
        peers = {"without the breakpoint": runs[1]}
        compare(f"A false condition, {title}, {widths[0]} wide", runs[0], peers, runs[2])


if __name__ == "__main__":
    shapes = {name: partial(shape, name) for name in ("stencil", "reduction", "divergent")}
    cases = {"hip": hip, "one-lane": one_lane, "threads": threads, "condition": condition}
    choose(__doc__, {**cases, **shapes})
