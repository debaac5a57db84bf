#!/usr/bin/env python3
"""Times two lists of 4,096 stopped waves, against gdb on 256 host threads.

Usage: bench/waves.py WAVEBREAK
"""

import re
import sys
from dataclasses import replace
from functools import partial
from pathlib import Path

from harness import Sample, batch, build, choose, compare, run
from omp_threads import SETTINGS, STOP, THREADS

WAVES = 4096
CLOCK = "shell date +clock=%s.%N"


def listing(debugger: str, stop: str, command: str, program: str, expected: int) -> Sample:
    """With the time of the command alone, at a fresh stop."""
    sample = run(batch(debugger, [stop, "run", CLOCK, command, CLOCK], program), **SETTINGS)
    _, start, printed, end, _ = re.split(r"clock=([0-9.]+)", sample.output)
    groups = re.findall(r"^(\d+) (?:wave|thread)", printed, re.MULTILINE)
    rows = len(re.findall(r"AMDGPU Wave|^Thread ", printed, re.MULTILINE))
    if (sum(map(int, groups)) or rows) < expected:
        sys.exit(f"`{command}` did not list {expected} threads:\n{printed}")
    return replace(sample, seconds=float(end) - float(start))


def lists(wavebreak: str, folder: Path) -> None:
    team = build(folder, "gcc", "team.c", "-g", "-fopenmp", "-foffload=disable")
    waves = build(folder, "hipcc", "waves.hip", "-g", "-O0", "--offload-arch=gfx906")
    gdb = partial(listing, "gdb", STOP, "thread apply all bt", team, THREADS)
    for command in ["info threads", "stacks"]:
        ours = partial(listing, wavebreak, "break note", command, waves, WAVES)
        compare(f"{command}, 4,096 waves", ours, {"gdb, 256 threads' stacks": gdb})


if __name__ == "__main__":
    choose(__doc__, {"lists": lists})
