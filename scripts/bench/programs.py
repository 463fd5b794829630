"""Launched programs: accuracy, stacks, file size, and what recording costs."""
import os
import statistics
import time
from pathlib import Path

from harness import ROOT, Bench, compile_workload, report, run, running, wait_for

PYTHON = ["/usr/bin/python3", ROOT / "tests/workloads/work.py", 8]


def python(bench: Bench) -> None:
    run("krecord", "-o", "python.data", "--", *PYTHON)
    run(*bench.perf_record, "--call-graph", "dwarf", "-o", "python.perf", "--", *PYTHON)
    bench.show_recording("python3", "python.data")
    ours, theirs = os.path.getsize("python.data"), os.path.getsize("python.perf")
    bench.show("python3, 8 s: perf's file over ours", [theirs / ours], "x",
               f"{ours / 1e3:.0f} kB against {theirs / 1e6:.0f} MB", least=100)
    bench.race("python3 report", ["kreport", "-i", "python.data"],
               ["report", "--stdio", "--no-inline", "-i", "python.perf"], least=20)
    loop = "_PyEval_EvalFrameDefault"
    run("krecord", "--runtimes", "none", "-o", "native.data", "--", *PYTHON)
    bench.race("annotating its interpreter loop",
               ["kannotate", "--all", "-i", "native.data", loop],
               ["annotate", "--stdio", "-i", "python.perf", "-s", loop], least=2)


def stacks(bench: Bench) -> None:
    run("krecord", "-o", "split.data", "--", compile_workload("split"), 2000)
    shares = {row["function"]: row["total_pct"] for row in report("split.data", "hotspots")["rows"]}
    bench.show("75/25 workload: the larger share", [shares["hot"]], "%", least=72, most=78)

    Path("heavy.cc").write_text('#include <regex>\nbool f(const char *s) '
                                '{ return std::regex_match(s, std::regex("a+")); }\n')
    run("krecord", "-o", "gcc.data", "--", "g++", "-O2", "-c", "heavy.cc")
    bench.show_recording("cc1plus", "gcc.data")

    with running("krecord", "-o", "redis.data", "--", "redis-server", "--port", 0, "--save", "",
                 "--unixsocket", "redis.socket", "--logfile", "/dev/null") as recorder:
        wait_for(Path("redis.socket").exists)
        run("redis-benchmark", "-s", "redis.socket", "-q", "-n", 200000, "-t", "set,get,lpush,zadd")
        run("redis-cli", "-s", "redis.socket", "shutdown")
        recorder.wait()
    bench.show_recording("redis", "redis.data")


def cpu_seconds(pid: int) -> float:
    files = Path(f"/proc/{pid}/task").glob("*/schedstat")
    return sum(int(file.read_text().split()[0]) for file in files) / 1e9


def overhead(bench: Bench) -> None:
    bench.race("recording true", ["krecord", "-o", "true.data", "--", "true"],
               ["record", "-q", "--no-bpf-event", "-o", "true.perf", "--", "true"], least=2,
               runs=bench.runs * 3)
    work = [compile_workload("fixed_work"), "compute", 1, 12000]
    perf = [*bench.perf_record, "-o", "work.perf"]
    recorders = {"krecord": ["krecord", "-o", "work.data", "--"],
                 "perf --call-graph dwarf": [*perf, "--call-graph", "dwarf", "--"],
                 "perf -g": [*perf, "-g", "--"]}
    slowdowns: dict[str, list[float]] = {name: [] for name in recorders}
    for _ in range(bench.runs * 2 - 1):
        alone = float(run(*work).output)
        for name, recorder in recorders.items():
            slowdowns[name].append(100 * (float(run(*recorder, *work).output) / alone - 1))
    peer = slowdowns["perf --call-graph dwarf"]
    for name, values in slowdowns.items():
        limit = round(statistics.median(peer) + max(peer) - min(peer), 1)
        bench.show(f"slowdown at 999 Hz: {name}", values, "%",
                   most=limit if name == "krecord" else None)

    whole, steady = [], []
    for _ in range(bench.runs):
        with running("krecord", "-o", "busy.data", "--", *PYTHON) as recording:
            time.sleep(2)
            before = cpu_seconds(recording.pid)
            time.sleep(4)
            steady.append(100 * (cpu_seconds(recording.pid) - before) / 4)
            recording.wait()
        spent = report("busy.data", "info")["recorder_cpu_ns"]
        whole.append(100 * spent / report("busy.data")["cpu_time_ns"])
    bench.show("recorder's CPU while recording python3", steady, "%", most=3)
    bench.show("the same over 8 s, with reading symbols once", whole, "%", most=3)


def attach(bench: Bench) -> None:
    work = compile_workload("fixed_work")
    with running(work, "idle", 1000, 600) as target:
        wait_for(lambda: len(os.listdir(f"/proc/{target.pid}/task")) > 1000)
        times = [run("krecord", "-o", "idle.data", "-p", target.pid, "-d", "10ms").seconds
                 for _ in range(bench.runs)]
    bench.show("attaching to 1,000 threads, and leaving", times, "s", most=1)
    with running(*PYTHON[:2], 600) as target:
        time.sleep(1)
        bench.show_replay("python3", target.pid)
