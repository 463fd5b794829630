"""Runs commands, measures them, and prints figures beside their targets."""
import contextlib
import json
import os
import re
import shutil
import statistics
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Callable, Iterator, Optional, Sequence

ROOT = Path(__file__).resolve().parents[2]
Command = Sequence[object]


@dataclass
class Usage:
    seconds: float
    cpu_seconds: float
    output: str


def words(command: Command) -> list[str]:
    return [str(word) for word in command]


def run(*command: object, keep: bool = True) -> Usage:
    """Without `keep` the output is dropped, so that reading it is not what gets timed."""
    before, started = os.times(), time.perf_counter()
    done = subprocess.run(words(command), stdin=subprocess.DEVNULL, stderr=subprocess.PIPE,
                          stdout=subprocess.PIPE if keep else subprocess.DEVNULL, check=False)
    seconds, after = time.perf_counter() - started, os.times()
    if done.returncode:
        raise RuntimeError(f"{' '.join(words(command))} ended with {done.returncode}: "
                           f"{done.stderr.decode(errors='replace')[-500:]}")
    cpu = sum(after[2:4]) - sum(before[2:4])
    return Usage(seconds, cpu, (done.stdout or b"").decode(errors="replace"))


def timed(*command: object) -> tuple[float, float]:
    """Seconds, and peak memory in MB. A child of Python would inherit its high-water mark."""
    usage = run("time", "-f", "%M", "-o", "peak", *command, keep=False)
    return usage.seconds, int(Path("peak").read_text().split()[-1]) * 1024 / 1e6


@contextlib.contextmanager
def running(*command: object) -> Iterator["subprocess.Popen[str]"]:
    with subprocess.Popen(words(command), stdin=subprocess.DEVNULL, stdout=subprocess.PIPE,
                          stderr=subprocess.DEVNULL, text=True) as process:
        try:
            yield process
        finally:
            process.terminate()


def watch_memory(process: "subprocess.Popen[str]", field: str, step_s: float) -> list[float]:
    """A field of its /proc status in MB, at each step until it ends."""
    readings: list[float] = []
    while process.poll() is None:
        status = Path(f"/proc/{process.pid}/status").read_text()
        readings += [int(kib) * 1024 / 1e6 for kib in re.findall(field + r":\s*(\d+)", status)]
        time.sleep(step_s)
    return readings


def wait_for(condition: Callable[[], bool]) -> None:
    deadline = time.monotonic() + 60
    while not condition():
        if time.monotonic() > deadline:
            raise RuntimeError("a program did not get ready in a minute")
        time.sleep(0.05)


def report(file: str, *arguments: object) -> Any:
    return json.loads(run("kreport", *arguments, "-i", file, "--format", "json").output)


def compile_workload(name: str) -> str:
    run("gcc", "-O2", "-g", "-fomit-frame-pointer", "-pthread", "-D_GNU_SOURCE", f"-I{ROOT}",
        "-o", name, ROOT / "tests/workloads" / f"{name}.c")
    return f"./{name}"


def find_perfs() -> list[str]:
    """The system's, and conda-forge's where micromamba is there to install it."""
    cache = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "kprof/perf"
    if not cache.exists() and shutil.which("micromamba"):
        with contextlib.suppress(RuntimeError):
            run("micromamba", "create", "-y", "-p", cache, "-c", "conda-forge", "linux-perf")
    return [path for path in ("perf", str(cache / "bin/perf")) if shutil.which(path)]


class Bench:
    def __init__(self, runs: int) -> None:
        self.runs = runs
        self.perfs = find_perfs()
        self.perf_record = [self.perfs[0], "record", "-q", "--no-bpf-event", "-N", "-F", "999"]
        self.missed = 0

    def show(self, what: str, values: Sequence[float], unit: str, note: str = "",
             least: Optional[float] = None, most: Optional[float] = None) -> None:
        median = statistics.median(values)
        spread = f"({min(values):.4g} to {max(values):.4g})" if len(values) > 1 else ""
        verdict = ""
        if least is not None or most is not None:
            met = (least is None or median >= least) and (most is None or median <= most)
            limits = [f"{sign} {limit:g}" for sign, limit in ((">=", least), ("<=", most))
                      if limit is not None]
            verdict = f"{'ok' if met else 'MISSED'} {', '.join(limits)}"
            self.missed += not met
        print(f"  {what:<50}{median:>9.4g} {unit:<6}{spread:<22}{verdict:<18}{note}".rstrip(),
              flush=True)

    def race(self, what: str, ours: Command, theirs: Command, least: float,
             scale: float = 1, memory: bool = False, runs: int = 0) -> None:
        """Times us and perf in turn. Of several perfs, the fastest at this task goes on."""
        first = {}
        for perf in self.perfs:
            with contextlib.suppress(RuntimeError):
                first[perf] = timed(perf, *theirs)
            if perf in first and first[perf][0] > 10:
                break
        if not first:
            print(f"  {what}: not measured, as perf failed")
            return
        perf = min(first, key=lambda name: first[name])
        pairs = [(timed(*ours), first[perf])]
        pairs += [(timed(*ours), timed(perf, *theirs)) for _ in range((runs or self.runs) - 1)]
        us, them = ([statistics.median(pair[side][i] for pair in pairs) for i in (0, 1)]
                    for side in (0, 1))
        self.show(f"{what}: speed", [b[0] / a[0] * scale for a, b in pairs], "x",
                  f"{us[0] * 1000:.0f} ms against {them[0] * 1000:.0f} ms", least=least)
        if memory:
            self.show(f"{what}: perf's memory over ours", [b[1] / a[1] for a, b in pairs], "x",
                      f"{us[1]:.0f} MB against {them[1]:.0f} MB", least=3)

    def show_recording(self, name: str, file: str) -> None:
        recording = report(file, "info")["recording"]
        self.show(f"{name}: whole stacks", [recording["stacks_complete_pct"]], "%",
                  f"{recording['samples']} samples", least=99)
        self.show(f"{name}: lost", [recording["lost"]], "", most=0)
        size = int(run("sample_bytes", file).output)
        self.show(f"{name}: sample data", [size / recording["samples"]], "B", "a sample", most=25)

    def show_replay(self, name: str, pid: int) -> None:
        """What one recorder thread sustains, beside what 128 busy CPUs produce at 999 Hz."""
        replays = [json.loads(run("ring_replay", pid).output) for _ in range(self.runs)]
        self.show(f"{name}: replayed samples a second",
                  [replay["samples_per_cpu_second"] / 1e3 for replay in replays], "k", least=128)
