"""MariaDB under sysbench, attached: recording it, and reading large recordings."""
import contextlib
import getpass
import os
import re
import shutil
import subprocess
import time
from pathlib import Path
from typing import Iterator

from harness import Bench, Command, report, run, running, timed, wait_for, watch_memory, words

SYSBENCH = ["sysbench", "oltp_read_write", "--mysql-socket=mysql.socket", "--mysql-db=test",
            "--mysql-user=root", "--tables=4", "--table-size=20000"]
MANY_SAMPLES = 500000


@contextlib.contextmanager
def mariadb() -> Iterator[int]:
    shutil.rmtree("mysql", ignore_errors=True)
    options = ["--no-defaults", f"--datadir={Path.cwd()}/mysql", f"--user={getpass.getuser()}"]
    run("mariadb-install-db", *options)
    with running("mariadbd", *options, "--skip-networking", "--skip-grant-tables",
                 f"--socket={Path.cwd()}/mysql.socket",
                 "--innodb-flush-log-at-trx-commit=0") as server:
        wait_for(Path("mysql.socket").exists)
        run(*SYSBENCH, "prepare")
        yield server.pid


def under_load(seconds: int, recorder: Command) -> tuple[float, list[float]]:
    """Transactions a second, and the recorder's anonymous memory in MB, second by second."""
    with running(*SYSBENCH, "--threads=8", f"--time={seconds + 1}", "run") as load:
        time.sleep(0.5)
        with running(*recorder) as process:
            memory = watch_memory(process, "RssAnon", 1)
        rates = re.findall(r"transactions:.*\(([\d.]+)", load.communicate()[0])
    return float(rates[0]), memory


def perf_on(bench: Bench, pid: int, seconds: int, *options: object) -> Command:
    return [*bench.perf_record, *options, "-p", pid, "--", "sleep", seconds]


def recording(bench: Bench, pid: int) -> None:
    alone, _ = under_load(10, ["true"])
    ours, memory = under_load(30, ["krecord", "-o", "server.data", "-p", pid, "-d", 30])
    dwarf = ["--call-graph", "dwarf", "-o"]
    theirs, _ = under_load(30, perf_on(bench, pid, 30, *dwarf, "server.perf"))
    under_load(30, perf_on(bench, pid, 30, "-z", *dwarf, "server-z.perf"))
    bench.show_recording("MariaDB", "server.data")
    with running(*SYSBENCH, "--threads=8", "--time=0", "run"):
        time.sleep(1)
        bench.show_replay("MariaDB", pid)
    bench.show("its throughput, of that under perf", [100 * ours / theirs], "%",
               f"{ours:.0f} against {theirs:.0f} a second; alone {alone:.0f}")
    size = os.path.getsize("server.data")
    for name, file, least in (("perf", "server.perf", 100), ("perf -z", "server-z.perf", 10)):
        bench.show(f"30 s: the file of {name} over ours", [os.path.getsize(file) / size], "x",
                   f"{size / 1e3:.0f} kB against {os.path.getsize(file) / 1e6:.0f} MB", least=least)
    bench.race("caller tree of that perf.data", ["kreport", "tree", "--callers", "--min-pct", 0.5,
                                                 "-i", "server.perf"],
               ["report", "--stdio", "--no-inline", "--no-children", "-g", "graph,0.5,callee",
                "-i", "server.perf"], 10, memory=True)
    os.remove("server.perf")
    os.remove("server-z.perf")
    bench.show("recorder's memory", [max(memory)], "MB",
               f"{memory[10]:.0f} at 10 s, {memory[20]:.0f} at 20 s, {memory[29]:.0f} at 29 s",
               most=150)
    for what, file, command, most in (("call graph", "graph.svg", ["kannotate", "callgraph"], 2),
                                      ("HTML report", "report.html", ["kreport", "html"], 3)):
        times = [run(*command, "-i", "server.data", "-o", file).seconds for _ in range(bench.runs)]
        bench.show(what, times, "s", most=most)
    bench.show("HTML report's size", [os.path.getsize("report.html") / 1e6], "MB", most=5)


def record_many(bench: Bench, pid: int) -> float:
    """Both record about as many samples; perf with -g, which it reads fastest. Ours over its."""
    rate = 15000
    seconds = round(1.05 * MANY_SAMPLES / (rate * report("server.data")["cpus_busy"]))
    under_load(seconds, perf_on(bench, pid, seconds, "-g", "-F", rate, "-o", "many.perf"))
    longer = round(seconds * 1.15)
    under_load(longer, ["krecord", "-o", "many.data", "-F", rate, "-p", pid, "-d", longer])
    statistics = run(bench.perfs[0], "report", "--stats", "-i", "many.perf").output
    theirs = int(re.findall(r"SAMPLE events:\s*(\d+)", statistics)[0])
    ours: int = report("many.data", "info")["recording"]["samples"]
    spent_ns = report("many.data", "info")["recorder_cpu_ns"]
    bench.show("live samples a second of the recorder's CPU", [ours / spent_ns * 1e6], "k",
               "at 15,000 Hz, with naming and writing")
    print(f"  {ours} samples against perf's {theirs}; speeds are per sample")
    return ours / theirs


def reading(bench: Bench, scale: float) -> None:
    ours, theirs = ["kreport", "-i", "many.data"], ["report", "--stdio", "--no-inline", "-i",
                                                    "many.perf"]
    bench.race("flat report", [*ours, "hotspots", "-n", 0],
               [*theirs, "--no-children", "-g", "none"], 50, scale, memory=True)
    bench.race("caller tree", [*ours, "tree", "--callers", "--min-pct", 0.5],
               [*theirs, "--no-children", "-g", "graph,0.5,callee"], 200, scale, memory=True)
    bench.race("callee tree", [*ours, "tree", "--min-pct", 0.5],
               [*theirs, "--children", "-g", "graph,0.5,caller"], 100, scale, memory=True, runs=1)
    bench.race("folded stacks", [*ours, "folded"],
               [*theirs, "--no-children", "-g", "folded,0,caller,count", "-s", "comm"], 200, scale,
               memory=True)
    bench.race("the same, against perf script alone", [*ours, "folded"],
               ["script", "--no-inline", "-i", "many.perf"], 100, scale)


def scaling(bench: Bench) -> None:
    samples = report("many.data", "info")["recording"]["samples"]
    for times in (1, 10, -(-10000000 // samples)):
        with open("repeated.data", "wb") as file:
            subprocess.run(words(["repeat_samples", "many.data", times]), stdout=file, check=True)
        usages = [timed("kreport", "-i", "repeated.data") for _ in range(bench.runs)]
        bench.show(f"summary of {samples * times / 1e6:.1f} M samples (repeated)",
                   [seconds for seconds, _ in usages], "s", f"{usages[0][1]:.0f} MB", most=2)
    for count in (2, 100):
        seconds, megabytes = timed("kreport", "hotspots", *["-i", "server.data"] * count)
        bench.show(f"merging {count} copies of the 30 s", [megabytes], "MB", f"{seconds:.2f} s")


def asking_again(bench: Bench) -> None:
    runs = [[line.split(maxsplit=2) for line in run("query_again", "many.data").output.splitlines()]
            for _ in range(bench.runs)]
    for queries in zip(*runs):
        _, samples, options = queries[0]
        bench.show(f"second query, {options}", [float(query[0]) for query in queries], "ms",
                   f"{samples} samples shown", most=50)


def server(bench: Bench) -> None:
    with mariadb() as pid:
        recording(bench, pid)
        scale = record_many(bench, pid)
    reading(bench, scale)
    asking_again(bench)
    scaling(bench)
