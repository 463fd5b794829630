"""What attaching costs a server that switches threads all the time, and a hot lock."""
import contextlib
import math
import os
import random
import signal
import statistics
import subprocess
import time
from typing import Callable, Iterator, NamedTuple, Optional

from harness import Bench, Command, compile_workload, report, run, running, words
from server import SYSBENCH, mariadb

SETTLE_S = 3.0  # for the recorder to attach, and to read the symbols that it needs once
WINDOW_S = 2.0
REST_S = 2.0  # the server stays slower for a while after a recorder has gone


class Recorder(NamedTuple):
    name: str
    command: Command
    least: Optional[float] = None
    is_peer: bool = False  # these are far apart, and need only a third of the rounds


@contextlib.contextmanager
def commit_meter() -> Iterator[Callable[[], float]]:
    """Gives a function that watches the server for a window, and returns its commits a second."""
    command = ["mariadb", "--no-defaults", "--socket=mysql.socket", "--unbuffered", "-N"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                          text=True) as client:
        def read() -> tuple[int, float]:
            assert client.stdin and client.stdout
            print("show global status like 'Com_commit';", file=client.stdin, flush=True)
            return int(client.stdout.readline().split()[1]), time.perf_counter()

        def measure() -> float:
            before, started = read()
            time.sleep(WINDOW_S)
            after, ended = read()
            return (after - before) / (ended - started)

        yield measure


def while_recording(command: Command, measure: Callable[[], float]) -> float:
    with subprocess.Popen(words(command), stderr=subprocess.DEVNULL) as recorder:
        time.sleep(SETTLE_S)
        rate = measure()
        if recorder.poll() is not None:
            raise RuntimeError(f"{' '.join(words(command))} ended early")
        recorder.send_signal(signal.SIGINT)
    time.sleep(REST_S)
    return rate


def turns(recorders: list[Recorder], rounds: int) -> Iterator[Recorder]:
    """In random order, so that none falls in step with the server's own flushing."""
    for index in range(rounds):
        due = [each for each in recorders if not each.is_peer or index < max(5, rounds // 3)]
        yield from random.sample(due, len(due))


def interval_of_median(values: list[float]) -> str:
    """With about 95% confidence, whatever their distribution."""
    outside = max(0, round((len(values) - 1.96 * math.sqrt(len(values))) / 2) - 1)
    ranked = sorted(values)
    return f"95%: {ranked[outside]:.3f} to {ranked[-1 - outside]:.3f}"


def compare(bench: Bench, recorders: list[Recorder], rounds: int) -> None:
    """Each window under a recorder is set against the two without one around it."""
    kept: dict[str, list[float]] = {recorder.name: [] for recorder in recorders}
    estimates: dict[str, list[float]] = {recorder.name: [] for recorder in recorders}
    with running(*SYSBENCH, "--threads=8", "--time=0", "run"), commit_meter() as measure:
        time.sleep(2)
        alone = [measure()]
        for recorder in turns(recorders, rounds):
            rate = while_recording(recorder.command, measure)
            alone.append(measure())
            kept[recorder.name].append(rate / statistics.mean(alone[-2:]))
            if "krecord" in recorder.command:
                estimates[recorder.name].append(report("cost.data", "info").get("cost_pct") or 0)
    bench.show("MariaDB alone", alone, "tx/s")
    for name, _, least, _ in recorders:
        note = interval_of_median(kept[name])
        if estimates[name]:
            note += f"; estimated {statistics.median(estimates[name]):.0f}%"
        bench.show(f"it keeps, under {name}", kept[name], "", note, least=least)


def recorders_of(bench: Bench, pid: int) -> list[Recorder]:
    ours = ["krecord", "--embed", "names", "-o", "cost.data", "-p", pid]
    perf = [*bench.perf_record, "-o", "cost.perf", "-p", pid]
    return [Recorder("nothing, as a control", ["sleep", 60]),
            Recorder("krecord", ours, 0.85),
            Recorder("krecord --locks", [*ours, "--locks"], 0.8),
            Recorder("krecord -F 99", [*ours, "-F", 99], 0.97),
            Recorder("krecord without BPF", ["env", "KPROF_NO_BPF=1", *ours], is_peer=True),
            Recorder("perf -g", [*perf, "-g"], is_peer=True),
            Recorder("perf --call-graph dwarf", [*perf, "--call-graph", "dwarf"], is_peer=True)]


def hot_lock(bench: Bench, rounds: int) -> None:
    program = compile_workload("fixed_work")
    locks = ["krecord", "-o", "lock.data", "--locks=trace", "--"]
    recorders: dict[str, Command] = {
        "krecord --locks": locks,
        "the same without BPF": ["env", "KPROF_NO_BPF=1", *locks],
        "perf -g": [*bench.perf_record, "-g", "-o", "lock.perf", "--"]}
    for kind, count in (("pair", 100000), ("brief", 5000), ("longer", 500)):
        work = [program, kind, 200, count]
        slowdowns: dict[str, list[float]] = {name: [] for name in recorders}
        for _ in range(rounds):
            alone = float(run(*work).output)
            for name, recorder in recorders.items():
                slowdowns[name].append(float(run(*recorder, *work).output) / alone)
        for name, values in slowdowns.items():
            bench.show(f"200 threads, {kind} lock: {name}", values, "x",
                       interval_of_median(values),
                       most=1.3 if recorders[name] is locks else None)


def cost(bench: Bench) -> None:
    if os.geteuid() != 0:
        print("  not measured, as it needs root")
        return
    rounds = max(bench.runs, 5)
    with mariadb() as pid:
        compare(bench, recorders_of(bench, pid), rounds)
    hot_lock(bench, rounds)
