#!/usr/bin/env python3
"""Times debugging on the CPU against each gdb and lldb on PATH.

Usage: bench/host.py WAVEBREAK [tiny|large|condition|attach|next]...
"""

import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

from harness import Sample, batch, build, choose, compare, run

RADOS = Path("/usr/lib/x86_64-linux-gnu/librados.so.2")
# The first frame of a backtrace. lldb also prints one for each thread that has stopped.
INNERMOST = r"^(?:  \* frame )?#0\b.*"
# What a case does with a debugger, at a multiple of its usual size.
Case = Callable[[str, int], Sample]


def peers() -> dict[str, str]:
    found = {}
    for folder in os.get_exec_path():
        for name in ("gdb", "lldb"):
            if path := shutil.which(name, path=folder):
                version = re.findall(r"\d+\.\d+", run([path, "--version"]).output)[0]
                found[f"{name} {version}"] = path
    return found


def in_lldbs_words(command: str) -> str:
    command = re.sub(r"^break (\S+):(\d+) if (.*)", r"br set -f \1 -l \2 -c '\3'", command)
    command = re.sub(r"^break ", "b ", command)
    command = re.sub(r"^set environment ", "env ", command)
    words = {"thread apply all bt": "bt all", "delete": "br delete -f"}
    return words.get(command, command)


def session(debugger: str, commands: list[str], *arguments: str, **variables: str) -> Sample:
    is_lldb = debugger.endswith("lldb")
    with tempfile.NamedTemporaryFile("w") as script:
        print(*(map(in_lldbs_words, commands) if is_lldb else commands), sep="\n", file=script)
        script.flush()
        if is_lldb:
            quiet = ["-O", "settings set auto-confirm true"]
            return run([debugger, "-x", "-b", *quiet, "-s", script.name, *arguments], **variables)
        return run(batch(debugger, [], "-x", script.name, *arguments), **variables)


def sized(folder: Path, source: str, **sizes: int) -> dict[int, str]:
    """The program at its usual size and at ten times that."""
    flags = ["-g", "-O0", "-fopenmp", "-foffload=disable"]
    macros = {scale: [f"-D{name}={scale * n}" for name, n in sizes.items()] for scale in (1, 10)}
    return {scale: build(folder, "gcc", source, *flags, *macros[scale]) for scale in macros}


def tiny(folder: Path) -> Case:
    program = sized(folder, "tiny.c")[1]

    def case(debugger: str, scale: int) -> Sample:
        sample = session(debugger, ["break tiny.c:8", *["run", "bt"] * scale], program)
        return sample.expect(INNERMOST + "tiny.c:8", scale)

    return case


def large(folder: Path) -> Case:
    program = build(folder, "gcc", "rados.c", "-g", "-O0", str(RADOS))
    # Each copy is another module with the function, and so with a location of the breakpoint.
    copies = [str(shutil.copy(RADOS, folder / f"librados-{number}.so")) for number in range(9)]

    def case(debugger: str, scale: int) -> Sample:
        more = [f"set environment LD_PRELOAD={':'.join([*copies, str(RADOS)])}"] * (scale > 1)
        pending = ["set breakpoint pending on"] * (not debugger.endswith("lldb"))
        commands = [*more, *pending, "break rados_version", "run", "bt"]
        sample = session(debugger, commands, program).expect(r"#1\b.*main.*rados.c:3")
        return sample.expect(INNERMOST + "rados_version.*librados_c.cc")

    return case


def condition(folder: Path) -> Case:
    hits = 20_000
    programs = sized(folder, "cond.c", HITS=hits)

    def case(debugger: str, scale: int) -> Sample:
        sample = session(debugger, ["break cond.c:9 if i == -1", "run"], programs[scale])
        return sample.expect(f"LAST {2 * (hits * scale - 1)}\\b").self_timed()

    return case


def attach(folder: Path) -> Case:
    program = sized(folder, "many.c")[1]

    def case(debugger: str, scale: int) -> Sample:
        threads = 2048 * scale
        settings = {"OMP_NUM_THREADS": str(threads), "OMP_STACKSIZE": "128K"}
        parked = subprocess.Popen(program, env=os.environ | settings, stdout=subprocess.PIPE)
        with parked:
            try:
                assert parked.stdout and parked.stdout.readline() == b"ready %d\n" % threads
                wait_until_asleep(parked.pid)
                commands = ["thread apply all bt", "detach"]
                sample = session(debugger, commands, "-p", str(parked.pid))
            finally:
                parked.kill()
        return sample.expect(r"park ?\(depth=4\)", threads)

    return case


def wait_until_asleep(pid: int) -> None:
    pause = "34 "
    for thread in Path(f"/proc/{pid}/task").iterdir():
        while not (thread / "syscall").read_text().startswith(pause):
            os.sched_yield()


def steps(folder: Path) -> Case:
    count = 2000
    programs = sized(folder, "step.c", STEPS=count)

    def case(debugger: str, scale: int) -> Sample:
        commands = ["break step.c:9", "run", *["next"] * (count * scale), "delete", "continue"]
        settings = {"OMP_NUM_THREADS": "64", "OMP_WAIT_POLICY": "passive"}
        sample = session(debugger, commands, programs[scale], **settings)
        return sample.expect(r"^(-> )?12 *\t +s \^= twice", count * scale // 4).self_timed()

    return case


def race(title: str, prepare: Callable[[Path], Case], wavebreak: str, folder: Path) -> None:
    case = prepare(folder)
    others = {name: partial(case, path, 1) for name, path in peers().items()}
    compare(title, partial(case, wavebreak, 1), others, partial(case, wavebreak, 10))


CASES = {
    "tiny": partial(race, "Start, break, bt, quit: a tiny program", tiny),
    "large": partial(race, "The same with 302 MB of compressed DWARF", large),
    "condition": partial(race, "20,000 hits of a false condition in four threads", condition),
    "attach": partial(race, "Attach to 2,048 threads, all backtraces, detach", attach),
    "next": partial(race, "2,000 next with 63 idle workers", steps),
}

if __name__ == "__main__":
    choose(__doc__, CASES)
