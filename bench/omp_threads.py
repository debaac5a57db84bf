#!/usr/bin/env python3
"""Times the way to a stop and a list of 256 OpenMP threads, against LLVM's gdb plugin.

Usage: bench/omp_threads.py WAVEBREAK LIBOMP_FOLDER
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time

THREADS = 256
ROUNDS = 3
PLUGIN = "/usr/lib/llvm-19/share/gdb/python/ompd/__init__.py"
STOP = "break team.c:8"


def batch(debugger: str, commands: list[str], program: str) -> list[str]:
    options = [word for command in commands for word in ("-ex", command)]
    return [debugger, "-batch", "-nx", *options, program]


def seconds(command: list[str], row: str) -> float:
    settings = {"OMP_NUM_THREADS": str(THREADS), "OMP_WAIT_POLICY": "passive"}
    start = time.monotonic()
    result = subprocess.run(
        command, env=os.environ | settings, capture_output=True, text=True
    )
    elapsed = time.monotonic() - start
    if result.stdout.count(row) != THREADS:
        sys.exit(f"{command} did not list them:\n{result.stdout}{result.stderr}")
    return elapsed


def compare(
    name: str, wavebreak: str, program: str, our_setup: list[str], their_setup: list[str]
) -> None:
    ours = batch(wavebreak, [*our_setup, STOP, "run", "info omp threads"], program)
    steps = [f"source {PLUGIN}", *their_setup, STOP, "ompd init", "continue"]
    theirs = batch("gdb", [*steps, "ompd threads"], program)
    rounds = [
        (seconds(ours, f" {THREADS}  1 "), seconds(theirs, "is an OpenMP thread"))
        for _ in range(ROUNDS)
    ]
    our_time, their_time = map(statistics.median, zip(*rounds))
    print(f"{name}: wavebreak {our_time:.2f} s, gdb {their_time:.2f} s")


def main(wavebreak: str, libomp: str) -> None:
    source = os.path.join(os.path.dirname(__file__), "team.c")
    preload = subprocess.check_output([wavebreak, "ompd-path", "--preload"], text=True)
    with tempfile.TemporaryDirectory() as folder:
        program = os.path.join(folder, "team")
        build = ["-g", "-fopenmp", source, "-o", program]
        subprocess.run(["gcc", "-foffload=disable", *build], check=True)
        wrapper = f"set exec-wrapper env LD_PRELOAD={preload.strip()}"
        compare("libgomp", wavebreak, program, [], [wrapper])

        link = [f"-L{libomp}", f"-Wl,-rpath,{libomp}"]
        subprocess.run(["clang-19", *build, *link], check=True)
        approval = f"add-auto-load-safe-path {libomp}"
        compare("libomp", wavebreak, program, [approval], ["set env OMP_DEBUG=enabled"])


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    main(sys.argv[1], os.path.abspath(sys.argv[2]))
