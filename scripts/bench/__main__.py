"""Measures the tools beside perf, on the same work in the same run. docs/benchmarks.md explains."""
import argparse
import os
import sys
import tempfile
from pathlib import Path

from advice import advice
from cost import cost
from data import data
from day import day
from gate import gate
from guards import guards
from harness import Bench, run
from heap import heap
from java import java
from locks import locks
from programs import attach, overhead, python, stacks
from redis_io import io
from py_spy import py_spy
from server import server
from terminal import terminal
from walk import walk

PARTS = {part.__name__: part for part in (stacks, python, overhead, attach, locks, server, walk,
                                          day, heap, guards, java, cost, gate, io, advice,
                                          terminal,
                                          py_spy, data)}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path)
    parser.add_argument("--only", default=",".join(PARTS), help="some of %(default)s")
    parser.add_argument("--runs", type=int, default=3)
    arguments = parser.parse_args()
    names = arguments.only.split(",")
    if not set(names) <= set(PARTS):
        parser.error(f"the parts are {', '.join(PARTS)}")
    build = arguments.build.resolve()
    os.environ["PATH"] = f"{build}:{build}/tests/tools:{os.environ['PATH']}:/usr/sbin"
    os.environ.pop("DEBUGINFOD_URLS", None)

    bench = Bench(arguments.runs)
    versions = ", ".join(run(perf, "--version").output.strip() for perf in bench.perfs)
    print(f"{os.uname().machine}, {os.cpu_count()} CPUs, Linux {os.uname().release}; {versions}")
    print("Medians, with the range of the runs. Ratios are perf's figure over ours.")
    with tempfile.TemporaryDirectory() as directory:
        os.chdir(directory)
        for name in names:
            print(f"\n{name}", flush=True)
            PARTS[name](bench)
    print(f"\n{bench.missed} targets missed")
    return 0


sys.exit(main())
