#!/usr/bin/env python3
"""Times `wavebreak check` against Oclgrind's race detector, and measures the checks' memory.

Usage: bench/check.py WAVEBREAK [speed|memory]...

The times are those of the kernel, as the programs print them. Memory is the peak beyond that of
`wavebreak run`.
"""

from pathlib import Path

from harness import build, choose, compare
from simulator import HIP, kernel, oclgrind, product

TOUCHED_MEGABYTES = 256
WAYS = {"check": ["check"], "check without races": ["check", "--checks", "no-data-race"]}


def speed(wavebreak: str, folder: Path) -> None:
    small, large, without_races = (
        product(folder, [wavebreak, *way, "--gpu", "sim"], width, "hipcc", "matmul.hip", *HIP)
        for way, width in ((["check"], 256), (["check"], 560), (WAYS["check without races"], 256))
    )
    peers = {"check without races": without_races} | oclgrind(folder, "--data-races")
    compare("HIP's matrix product under check, 256 wide", small, peers, large)


def memory(wavebreak: str, folder: Path) -> None:
    program = build(folder, "hipcc", "touch.hip", *HIP)
    for pattern in (list[str](), ["padded"]):
        arguments = ["--gpu", "sim", program, *pattern]
        plain = kernel([wavebreak, "run", *arguments]).megabytes
        print(f"\n{TOUCHED_MEGABYTES} MiB, {'every other word' if pattern else 'every word'}")
        for name, way in WAYS.items():
            extra = kernel([wavebreak, *way, *arguments]).megabytes - plain
            print(f"  {name}: {extra / TOUCHED_MEGABYTES:.2f} more bytes for each", flush=True)


if __name__ == "__main__":
    choose(__doc__, {"speed": speed, "memory": memory})
