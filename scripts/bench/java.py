"""What a CPU profile costs a JVM, and what its samples cost the recorder."""
import signal
import statistics
import threading
import time
from typing import IO

from harness import ROOT, Bench, report, run, running
from programs import cpu_seconds

WARM_UP_S = 20
STEADY_S = 3
TURN_S = 0.5


def turns_per_second(ends: list[float]) -> float:
    """Over the next moment, by the median turn, which a collection or a neighbour does not move."""
    first = len(ends)
    time.sleep(TURN_S)
    turns = ends[first:]
    return 1 / statistics.median(b - a for a, b in zip(turns, turns[1:]))


def follow(output: IO[str], ends: list[float]) -> None:
    for line in output:
        ends.append(int(line) / 1e9)


def java(bench: Bench) -> None:
    run("javac", "-d", ".", ROOT / "tests/java/Compiling.java")
    ends: list[float] = []
    slowdowns, steady_us, whole_us = [], [], []
    with running("java", "-cp", ".", "Compiling") as target:
        threading.Thread(target=follow, args=(target.stdout, ends), daemon=True).start()
        time.sleep(WARM_UP_S)
        for _ in range(bench.runs):
            with running("krecord", "--paused", "-o", "java.data", "-p", target.pid) as recorder:
                time.sleep(0.5)
                rates = [turns_per_second(ends)]
                for _ in range(14):
                    recorder.send_signal(signal.SIGUSR2)
                    rates.append(turns_per_second(ends))
                recorder.send_signal(signal.SIGUSR2)
                before = cpu_seconds(recorder.pid), cpu_seconds(target.pid)
                time.sleep(STEADY_S)
                samples = 999 * (cpu_seconds(target.pid) - before[1])
                steady_us.append(1e6 * (cpu_seconds(recorder.pid) - before[0]) / samples)
            # The JIT is still at work, so each sampled moment is compared with both neighbours.
            ratios = [(rates[i - 1] + rates[i + 1]) / 2 / rates[i] for i in range(1, len(rates), 2)]
            slowdowns.append(100 * (statistics.median(ratios) - 1))
            info = report("java.data", "info")
            whole_us.append(info["recorder_cpu_ns"] / 1e3 / info["recording"]["samples"])
    bench.show("javac in a loop: slowdown at 999 Hz", slowdowns, "%", most=5)
    bench.show("recorder's CPU a sample, after 3.5 s of them", steady_us, "us", most=60)
    bench.show("the same over all 6.5 s, with reading symbols once", whole_us, "us")
    bench.show_recording("javac", "java.data")
