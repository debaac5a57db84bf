#!/usr/bin/env python3
"""Measures the time and the memory of `wavebreak merge --html` for up to 10,000 reports.

Each report is that of a hung rank, with eight deep stacks. Every hundredth has a finding and a
stack of its own. It fails if the time is not linear, or if the memory reaches 500 MB.

Usage: bench/merge.py WAVEBREAK
"""

import json
import os
import sys
import tempfile

COUNTS = (1250, 2500, 5000, 10000)
THREADS = 8
DEPTH = 24
MAX_MEGABYTES = 500
# How much more a report may cost in the largest job than in the smallest.
MAX_GROWTH = 1.5


def stack(rank: int, line: int) -> list[dict[str, object]]:
    return [
        {
            "function": f"solver::level_{depth}",
            "file": "src/solver.cpp",
            "line": 100 * depth if depth else line,
            "address": hex(0x5500_0000_0000 + (rank << 20) + depth),
            "module": "/home/user/app",
        }
        for depth in range(DEPTH)
    ]


def report(rank: int, count: int) -> dict[str, object]:
    line = 10 + rank if rank % 100 == 99 else 1
    finding = {
        "kind": "hang",
        "severity": "error",
        "count": 1,
        "message": "no progress for 60s: thread 1 waits in MPI_Allreduce",
        "file": "src/solver.cpp",
        "line": line,
        "thread": f"Thread 0x7f0000000000 (LWP {rank})",
        "stack": stack(rank, line),
    }
    stacks = [
        {"process": rank, "threads": [at], "is_wave": False, "stack": stack(rank, line + at)}
        for at in range(THREADS)
    ]
    return {
        "format": 1,
        "program": "./app",
        "rank": rank,
        "exit_status": 66,
        "gpu": {"backend": "sim", "arch": "gfx906", "kernels_run": 3, "has_code": True},
        "findings": [finding],
        "job_size": count,
        "stacks": stacks,
    }


def measure(wavebreak: str, count: int) -> tuple[float, float]:
    """The processor's seconds, and the peak megabytes."""
    with tempfile.TemporaryDirectory() as folder:
        for rank in range(count):
            with open(os.path.join(folder, f"rank-{rank}.json"), "w") as file:
                file.write(json.dumps(report(rank, count), indent=2))
        text, page = os.path.join(folder, "merged.txt"), os.path.join(folder, "merged.html")
        output = (os.POSIX_SPAWN_OPEN, 1, text, os.O_WRONLY | os.O_CREAT, 0o600)
        command = [wavebreak, "merge", folder, "--html", page]
        pid = os.posix_spawnp(wavebreak, command, os.environ, file_actions=[output])
        _, status, usage = os.wait4(pid, 0)
        with open(text) as merged:
            if status != 0 or f"{count} reports merged;" not in merged.read():
                sys.exit(f"{count} reports were not merged")
        return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1000


def main(wavebreak: str) -> None:
    costs = []
    for count in COUNTS:
        seconds, megabytes = measure(wavebreak, count)
        costs.append(seconds / count)
        each = f"{costs[-1] * 1e6:5.0f} µs each"
        print(f"{count:6} reports: {seconds:6.2f} s, {each}, {megabytes:.0f} MB")
        if megabytes >= MAX_MEGABYTES:
            sys.exit("That is too much memory.")
    if costs[-1] > MAX_GROWTH * costs[0]:
        sys.exit("The time is not linear.")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(sys.argv[1])
