#!/usr/bin/env python3
"""Times two lists of 4,096 stopped waves, against gdb on 256 host threads.

Usage: bench/waves.py WAVEBREAK
"""

import os
import re
import statistics
import subprocess
import sys
import tempfile

from omp_threads import ROUNDS, STOP, THREADS, batch

WAVES = 4096
CLOCK = "shell date +clock=%s.%N"
GATHER = ["break note", "run"]


def seconds(debugger: str, setup: list[str], command: str, program: str) -> tuple[float, str]:
    """How long the command takes at a fresh stop, and what it prints."""
    settings = {"OMP_NUM_THREADS": str(THREADS), "OMP_WAIT_POLICY": "passive"}
    output = subprocess.check_output(
        batch(debugger, [*setup, CLOCK, command, CLOCK], program),
        env=os.environ | settings,
        stderr=subprocess.STDOUT,
        text=True,
    )
    _, start, printed, end, _ = re.split(r"clock=([0-9.]+)", output)
    return float(end) - float(start), printed


def median(debugger: str, setup: list[str], command: str, program: str, expected: int) -> float:
    times = []
    for _ in range(ROUNDS):
        elapsed, printed = seconds(debugger, setup, command, program)
        groups = re.findall(r"^(\d+) (?:wave|thread)", printed, re.MULTILINE)
        rows = len(re.findall(r"AMDGPU Wave|^Thread ", printed, re.MULTILINE))
        if (sum(map(int, groups)) or rows) < expected:
            sys.exit(f"`{command}` did not list {expected} threads:\n{printed}")
        times.append(elapsed)
    return statistics.median(times)


def main(wavebreak: str) -> None:
    here = os.path.dirname(__file__)
    with tempfile.TemporaryDirectory() as folder:
        team, waves = os.path.join(folder, "team"), os.path.join(folder, "waves")
        host = ["gcc", "-foffload=disable", "-fopenmp", os.path.join(here, "team.c")]
        subprocess.run([*host, "-g", "-o", team], check=True)
        device = ["hipcc", "-O0", "--offload-arch=gfx906", os.path.join(here, "waves.hip")]
        subprocess.run([*device, "-g", "-o", waves], check=True)

        limit = median("gdb", [STOP, "run"], "thread apply all bt", team, THREADS)
        print(f"gdb, thread apply all bt, {THREADS} threads: {limit:.3f} s")
        slowest = 0.0
        for command in ["info threads", "stacks"]:
            ours = median(wavebreak, GATHER, command, waves, WAVES)
            print(f"wavebreak, {command}, {WAVES} waves: {ours:.3f} s")
            slowest = max(slowest, ours)
    if slowest > limit:
        sys.exit("wavebreak was slower")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(sys.argv[1])
