"""Runs contenders in turns, checks their answers, and prints ratios of medians."""

import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

SOURCES = Path(__file__).parent
ROUNDS = int(os.environ.get("ROUNDS", "5"))


@dataclass(frozen=True)
class Sample:
    """One run. The memory is the peak of its largest process."""

    seconds: float
    megabytes: float
    output: str

    def expect(self, pattern: str, count: int = 1) -> "Sample":
        found = len(re.findall(pattern, self.output, re.MULTILINE))
        if found != count:
            sys.exit(f"{found} of /{pattern}/, not {count}, in:\n{self.output[-3000:]}")
        return self

    def self_timed(self) -> "Sample":
        """With the time that the program has printed, which leaves out the start."""
        times = re.findall(r"SECONDS ([0-9.]+)", self.expect(r"SECONDS \d").output)
        return replace(self, seconds=float(times[0]))


Contender = Callable[[], Sample]


def run(command: list[str], **variables: str) -> Sample:
    environment = os.environ | {"DEBUGINFOD_URLS": "", "WAVEBREAK_GPU": "sim"} | variables
    with tempfile.TemporaryFile() as output, tempfile.NamedTemporaryFile("r") as peak:
        # A child of this process would start with Python's memory as its peak.
        measured = ["time", "--quiet", "--format=%M", f"--output={peak.name}", *command]
        start = time.monotonic()
        subprocess.run(
            measured, env=environment, stdin=subprocess.DEVNULL, stdout=output, stderr=output
        )
        seconds = time.monotonic() - start
        output.seek(0)
        return Sample(seconds, int(peak.read()) / 1024, output.read().decode(errors="replace"))


def build(folder: Path, compiler: str, source: str, *flags: str) -> str:
    program = tempfile.mkdtemp(dir=folder) + "/" + Path(source).stem
    subprocess.run([compiler, source, *flags, "-o", program], cwd=SOURCES, check=True)
    return program


def batch(debugger: str, commands: list[str], *arguments: str) -> list[str]:
    """The command line for gdb or wavebreak."""
    options = [word for command in commands for word in ("-ex", command)]
    return [debugger, "-batch", "-nx", *options, *arguments]


def medians(contenders: dict[str, Contender]) -> dict[str, Sample]:
    rounds = [[contender() for contender in contenders.values()] for _ in range(ROUNDS)]
    return {
        name: Sample(
            statistics.median(sample.seconds for sample in samples),
            statistics.median(sample.megabytes for sample in samples),
            "",
        )
        for name, samples in zip(contenders, zip(*rounds))
    }


def compare(
    title: str, ours: Contender, peers: Mapping[str, Contender], tenfold: Contender | None = None
) -> None:
    """`tenfold` is `ours` on ten times the work."""
    larger = {"wavebreak, 10 x the work": tenfold} if tenfold else {}
    results = medians({"wavebreak": ours, **peers, **larger})
    base = results["wavebreak"]
    print(f"\n{title}")
    for name, it in results.items():
        time_ratio, memory_ratio = it.seconds / base.seconds, it.megabytes / base.megabytes
        print(
            f"  {name:<28}{it.seconds:9.4f} s {time_ratio:9.2f} x"
            f"{it.megabytes:9.0f} MB {memory_ratio:6.2f} x",
            flush=True,
        )


def choose(usage: str, cases: Mapping[str, Callable[[str, Path], None]]) -> None:
    """Gives the binary and an empty folder to each case that the command line names, or to all."""
    if len(sys.argv) < 2 or not set(sys.argv[2:]) <= set(cases):
        sys.exit(usage)
    for name in sys.argv[2:] or cases:
        with tempfile.TemporaryDirectory() as folder:
            cases[name](os.path.abspath(sys.argv[1]), Path(folder))
