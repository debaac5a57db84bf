#!/usr/bin/env python3
"""Times `wavebreak check` against Oclgrind's race detector, and measures the checks' memory.

Usage: bench/check.py WAVEBREAK [speed|memory]

The times are those of the kernel, as the programs print them; the whole command's time and its
peak memory follow in brackets. Memory is the peak beyond that of `wavebreak run`.
"""

import os
import sys
import tempfile

from simulator import HIPCC, NATIVE, SLOW_ROUNDS, Contender, Race
from simulator import build, compare, measure, product_checksum

WIDTH = 256
TOUCHED_MEGABYTES = 256
WAYS = {
    "check": ["check"],
    "check without races": ["check", "--checks", "no-data-race"],
}


def speed(wavebreak: str) -> None:
    size = f"-DWIDTH={WIDTH}"
    program = build(HIPCC, "matmul.hip", size)
    ways = WAYS | {"run": ["run"]}
    contenders = [
        Contender(name, [wavebreak, *words, "--gpu", "sim", program])
        for name, words in ways.items()
    ]
    oclgrind = ["oclgrind", "--data-races", build(NATIVE, "matmul_cl.c", size, "-lOpenCL")]
    contenders.append(Contender("Oclgrind --data-races", oclgrind, SLOW_ROUNDS))
    compare("matrix product", Race(f"{WIDTH} wide", product_checksum(WIDTH), contenders))


def memory(wavebreak: str) -> None:
    for pattern in ([], ["padded"]):
        program = ["--gpu", "sim", build(HIPCC, "touch.hip"), *pattern]
        plain = measure([wavebreak, "run", *program], None).megabytes
        print(f"{TOUCHED_MEGABYTES} MiB, {'every other word' if pattern else 'every word'}:")
        for name, words in WAYS.items():
            extra = measure([wavebreak, *words, *program], None).megabytes - plain
            print(f"  {name}: {extra / TOUCHED_MEGABYTES:.2f} more bytes for each", flush=True)


def main(wavebreak: str, names: list[str]) -> None:
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        for benchmark in (speed, memory):
            if not names or benchmark.__name__ in names:
                benchmark(wavebreak)


if __name__ == "__main__":
    if len(sys.argv) < 2 or not set(sys.argv[2:]) <= {"speed", "memory"}:
        sys.exit(__doc__)
    main(os.path.abspath(sys.argv[1]), sys.argv[2:])
