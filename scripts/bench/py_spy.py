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
# Each turn parses and prints a module of the standard library, some 30 frames deep.
TURNS = """
import ast, bisect, time
with open(bisect.__file__) as file:
    source = file.read()
while True:
    for _ in range(10):
        ast.unparse(ast.parse(source))
    print(time.monotonic(), flush=True)
"""


def follow(output: IO[str], ends: list[float]) -> None:
    for line in output:
        ends.append(float(line))


def turn_seconds(ends: list[float]) -> float:
    """The median, over the next moment."""
    first = len(ends)
    time.sleep(MOMENT_S)
    while len(ends) < first + 3:
        time.sleep(0.1)
    turns = ends[first:]
    return statistics.median(b - a for a, b in zip(turns, turns[1:]))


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
                ours.append(slowdown_pct(["krecord", "-F", rate, "-o", "turns.data",
                                          "-p", target.pid], ends))
                theirs.append(slowdown_pct([peer, "record", "--native", "-r", rate, "-f", "raw",
                                            "-o", "turns.txt", "-p", target.pid], ends))
            bench.show(f"slowdown at {rate} Hz: {version} --native", theirs, "%")
            bench.show(f"slowdown at {rate} Hz: krecord", ours, "%",
                       most=min(5, round(statistics.median(theirs), 1)))
    bench.show_recording("python3", "turns.data")
