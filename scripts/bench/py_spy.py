"""What a profile with native frames costs a Python program, beside py-spy."""
import shutil
import signal
import statistics
import threading
import time
from typing import IO

from harness import ROOT, Bench, Command, run, running

RATES_HZ = (100, 999)
SETTLE_S = 0.7
MOMENT_S = 0.6
SWITCH_S = 0.15
PATIENCE_S = 1
# Each turn parses and prints a module of the standard library, some 30 frames deep.
TURNS = """
import ast, bisect, time
with open(bisect.__file__) as file:
    source = file.read()
while True:
    for _ in range(3):
        ast.unparse(ast.parse(source))
    print(time.monotonic(), flush=True)
"""


def follow(output: IO[str], ends: list[float]) -> None:
    for line in output:
        ends.append(float(line))


def turn_seconds(ends: list[float], moment_s: float = MOMENT_S) -> float:
    """The mean, over the next moment. Of a target that hardly runs, a lower bound."""
    first = len(ends)
    time.sleep(moment_s)
    deadline = time.monotonic() + PATIENCE_S
    while len(ends) < first + 3:
        if time.monotonic() > deadline:
            return PATIENCE_S / 3
        time.sleep(0.02)
    turns = ends[first:]
    return (turns[-1] - turns[0]) / (len(turns) - 1)


def slowdown_pct(profiler: Command, ends: list[float]) -> float:
    before = turn_seconds(ends)
    with running(*profiler) as process:
        time.sleep(SETTLE_S)
        during = turn_seconds(ends)
        if process.poll() is not None:
            raise RuntimeError(f"{profiler[0]} ended early, with {process.returncode}")
        process.send_signal(signal.SIGINT)
        process.wait()
    return 100 * (2 * during / (before + turn_seconds(ends)) - 1)


def switched_slowdown_pct(options: Command, ends: list[float]) -> float:
    """A few percent are less than the machine's drift, so sampling goes on and off many times."""
    with running("krecord", "--paused", "-o", "turns.data", *options) as recorder:
        time.sleep(SETTLE_S)
        turns = [turn_seconds(ends, SWITCH_S)]
        for _ in range(30):
            recorder.send_signal(signal.SIGUSR2)
            turns.append(turn_seconds(ends, SWITCH_S))
    return 100 * (statistics.median(2 * turns[i] / (turns[i - 1] + turns[i + 1])
                                    for i in range(1, len(turns), 2)) - 1)


def py_spy(bench: Bench) -> None:
    if not shutil.which("micromamba"):
        print("  not measured, as py-spy is installed with micromamba")
        return
    peer = run(ROOT / "scripts/conda-prefix", "py-spy").output.strip() + "/bin/py-spy"
    version = run(peer, "--version").output.strip()
    ends: list[float] = []
    with running("/usr/bin/python3", "-c", TURNS) as target:
        threading.Thread(target=follow, args=(target.stdout, ends), daemon=True).start()
        for rate in RATES_HZ:
            ours, theirs = [], []
            for _ in range(bench.runs):
                ours.append(switched_slowdown_pct(["-F", rate, "-p", target.pid], ends))
                theirs.append(slowdown_pct([peer, "record", "--native", "-r", rate, "-f", "raw",
                                            "-o", "turns.txt", "-p", target.pid], ends))
            bench.show(f"slowdown at {rate} Hz: {version} --native", theirs, "%")
            bench.show(f"slowdown at {rate} Hz: krecord", ours, "%",
                       most=min(5, round(statistics.median(theirs), 1)))
        bench.show_recording("python3", "turns.data")
        native = ["-F", RATES_HZ[-1], "--runtimes", "none", "-p", target.pid]
        bench.show("the last with --runtimes none",
                   [switched_slowdown_pct(native, ends) for _ in range(bench.runs)], "%")
