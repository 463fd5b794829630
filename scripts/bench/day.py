"""What a file of a long recording costs to finish, and a day of them to read."""
import os
import shutil

from harness import Bench, report, run, running, timed
from server import SYSBENCH, mariadb

FILES = 24 * 60


def read_day(bench: Bench, name: str, minute: str) -> None:
    os.mkdir("day")
    run("write_day", minute, "day", FILES)
    samples = report(minute, "info")["recording"]["samples"] * FILES
    size = os.path.getsize(minute) * FILES
    runs = [timed("kreport", "-i", "day") for _ in range(bench.runs)]
    bench.show(f"{name}: summary of a day", [seconds for seconds, _ in runs], "s",
               f"{samples / 1e6:.0f} M samples in {size / 1e6:.0f} MB", most=10)
    bench.show("  its memory", [peak for _, peak in runs], "MB", most=200)
    flat = [timed("kreport", "hotspots", "-i", "day") for _ in range(bench.runs)]
    bench.show("  its flat profile", [seconds for seconds, _ in flat], "s", f"{flat[0][1]:.0f} MB")
    part = [timed("kreport", "-i", "day", "--time", "14:05Z..14:10Z") for _ in range(bench.runs)]
    bench.show("  five minutes of it", [seconds for seconds, _ in part], "s")
    shutil.rmtree("day")


def day(bench: Bench) -> None:
    """A minute's samples are taken in a tenth of the time, and the day is copies of that."""
    with mariadb() as pid, running(*SYSBENCH, "--threads=8", "--time=120", "run"):
        for rate in (99, 999):
            run("krecord", "-p", pid, "-F", 10 * rate, "-d", 6, "-o", f"{rate}.data")
        costs = []
        for seconds in (8, 1):
            costs.append(run("krecord", "-p", pid, "-F", 99, "-d", 8, "--rotate", seconds,
                             "-o", f"every-{seconds}").cpu_seconds)
        bench.show("the recorder's CPU time for one more file",
                   [(costs[1] - costs[0]) / (len(os.listdir("every-1")) - 1)], "s")
    for rate in (99, 999):
        read_day(bench, f"{rate} Hz", f"{rate}.data")
