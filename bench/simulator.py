#!/usr/bin/env python3
"""Times kernels on the simulator, against Oclgrind, a native thread and one simulator thread.

Usage: bench/simulator.py WAVEBREAK [CASE...]

The cases are hip, one-lane, threads, stencil, reduction and divergent. Each runs at its
own size, then with about ten times the work. The times are those of the kernels, as the programs
print them; the whole command's time and its peak memory follow in brackets.
"""

import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

ROUNDS = 5
# A run of Oclgrind takes from seconds to minutes, and varies little.
SLOW_ROUNDS = 1
SOURCES = os.path.dirname(os.path.abspath(__file__))
HIPCC = ["hipcc", "-O2", "--offload-arch=gfx906"]
NATIVE = ["gcc", "-O2", "-fopenmp", "-foffload=disable"]
OFFLOAD = ["gcc", "-O2", "-no-pie", "-fopenmp", "-foffload=amdgcn-amdhsa"]
ONE_CORE = ["taskset", "-c", str(min(os.sched_getaffinity(0)))]
TWO_CORES = ["taskset", "-c", ",".join(map(str, sorted(os.sched_getaffinity(0))[:2]))]


@dataclass
class Contender:
    name: str
    command: list[str]
    rounds: int = ROUNDS


@dataclass
class Run:
    kernel: float
    whole: float
    megabytes: float


@dataclass
class Race:
    """Without a checksum, each program prints the one that it expects."""

    size: str
    checksum: int | None
    contenders: list[Contender]


def product_checksum(width: int) -> int:
    """The sum of a product's elements, from the sums of one's columns and the other's rows."""
    return sum(
        sum((i * width + k) % 7 for i in range(width))
        * sum((k * width + i) % 5 for i in range(width))
        for k in range(width)
    )


def build(compiler: list[str], source: str, *flags: str) -> str:
    """Compiles into the current folder, once."""
    program = "./" + "".join([compiler[-1], source, *flags]).replace("=", "")
    if not os.path.exists(program):
        command = [*compiler, os.path.join(SOURCES, source), *flags, "-o", program]
        subprocess.run(command, check=True)
    return program


def measure(command: list[str], checksum: int | None) -> Run:
    with tempfile.TemporaryFile("w+") as output:
        start = time.monotonic()
        child = subprocess.Popen(command, stdout=output, stderr=output)
        _, child.returncode, usage = os.wait4(child.pid, 0)
        whole = time.monotonic() - start
        output.seek(0)
        text = output.read()
    words = text.partition("SECONDS")[2].split()
    is_simulated = "run" not in command or "ran on the simulated" in text
    if child.returncode != 0 or not words or not is_simulated:
        sys.exit(f"{command} failed:\n{text}")
    if float(words[2]) != (float(words[4]) if checksum is None else checksum):
        sys.exit(f"{command} gave a wrong answer:\n{text}")
    return Run(float(words[0]), whole, usage.ru_maxrss / 1024)


def compare(case: str, race: Race) -> None:
    """Prints each contender's medians, and the median of its ratios to the first."""
    runs: list[list[Run]] = [[] for _ in race.contenders]
    for number in range(ROUNDS):
        for contender, own in zip(race.contenders, runs):
            if number < contender.rounds:
                own.append(measure(contender.command, race.checksum))
    print(f"{case}, {race.size}:")
    for contender, own in zip(race.contenders, runs):
        kernel = statistics.median(run.kernel for run in own)
        whole = statistics.median(run.whole for run in own)
        peak = max(run.megabytes for run in own)
        ratios = [own[n % len(own)].kernel / run.kernel for n, run in enumerate(runs[0])]
        ratio = f", {statistics.median(ratios):.2f} times as long" if own is not runs[0] else ""
        line = f"  {contender.name}: {kernel:.4f} s ({whole:.2f} s, {peak:.0f} MB){ratio}"
        print(line, flush=True)


def hip(simulate: list[str], is_large: bool) -> Race:
    width = 560 if is_large else 256
    size = f"-DWIDTH={width}"
    contenders = [Contender("wavebreak", [*simulate, build(HIPCC, "matmul.hip", size)])]
    if shutil.which("oclgrind"):
        program = build(NATIVE, "matmul_cl.c", size, "-lOpenCL")
        contenders.append(Contender("Oclgrind", ["oclgrind", program], SLOW_ROUNDS))
    return Race(f"{width} wide", product_checksum(width), contenders)


def one_lane(simulate: list[str], is_large: bool) -> Race:
    width = 560 if is_large else 256
    size = f"-DWIDTH={width}"
    alone = ["env", "OMP_NUM_THREADS=1", "OMP_TARGET_OFFLOAD=disabled"]
    program = build(OFFLOAD, "matmul_omp.c", size, "-foffload-options=-march=gfx906")
    contenders = [
        Contender("one native thread", [*alone, build(NATIVE, "matmul_omp.c", size)]),
        Contender("wavebreak", [*simulate, program]),
        Contender("wavebreak on one core", [*ONE_CORE, *simulate, program]),
    ]
    return Race(f"{width} wide", product_checksum(width), contenders)


def by_cores(command: list[str]) -> list[Contender]:
    """`wavebreak run` has a thread for each core that it may use."""
    return [
        Contender("two threads", [*TWO_CORES, *command]),
        Contender("one thread", [*ONE_CORE, *command]),
    ]


def threads(simulate: list[str], is_large: bool) -> Race:
    width = 2208 if is_large else 1024
    program = build(HIPCC, "matmul.hip", f"-DWIDTH={width}")
    return Race(f"{width} wide", product_checksum(width), by_cores([*simulate, program]))


def shape(name: str, simulate: list[str], is_large: bool) -> Race:
    scale = "10" if is_large else "1"
    program = build(HIPCC, "kernels.hip")
    return Race(f"scale {scale}", None, by_cores([*simulate, program, name, scale]))


CASES: dict[str, Callable[[list[str], bool], Race]] = {
    "hip": hip,
    "one-lane": one_lane,
    "threads": threads,
    **{name: partial(shape, name) for name in ("stencil", "reduction", "divergent")},
}


def main(wavebreak: str, cases: list[str]) -> None:
    simulate = [wavebreak, "run", "--gpu", "sim"]
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        for case in cases:
            for is_large in (False, True):
                compare(case, CASES[case](simulate, is_large))


if __name__ == "__main__":
    if len(sys.argv) < 2 or not set(sys.argv[2:]) <= set(CASES):
        sys.exit(__doc__)
    main(os.path.abspath(sys.argv[1]), sys.argv[2:] or list(CASES))
