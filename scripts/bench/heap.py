"""What --heap costs, beside heaptrack and tcmalloc's profiler."""
import json
import os
import shutil
from pathlib import Path

from harness import Bench, Command, compile_workload, run

TCMALLOC = "libtcmalloc.so.4"
LOAD_JSON = """
import json, sys, time
text = open("objects.json").read()
started = time.perf_counter()
for _ in range(int(sys.argv[1])):
    json.loads(text)
print(time.perf_counter() - started)
"""
PLAIN = ["krecord", "-o", "plain.data", "--"]
SAMPLED = ["krecord", "-o", "sample.data", "--heap", "--"]
# heaptrack too stores names and lines, and no code.
EXACT = ["krecord", "-o", "exact.data", "--heap=exact", "--embed", "lines", "--"]
HEAPTRACK = ["heaptrack", "-o", "tracked"]
HEAPPROFILE = ["env", f"LD_PRELOAD={TCMALLOC}", "HEAPPROFILE=tcmalloc"]


def own_seconds(*command: object) -> float:
    """What the workload prints, among a profiler's chatter."""
    return next(float(line) for line in run(*command).output.splitlines() if line[:1].isdigit())


def python(rounds: int) -> Command:
    return ["/usr/bin/python3", "load.py", rounds]


def sampling(bench: Bench, program: str) -> None:
    def paired(work: Command) -> list[tuple[float, float]]:
        return [(own_seconds(*PLAIN, *work), own_seconds(*SAMPLED, *work))
                for _ in range(bench.runs * 2 - 1)]

    count = 30000000
    times = paired([program, "pairs", count])
    bench.show("sampling adds to a malloc and free", [(b - a) / count * 1e9 for a, b in times],
               "ns", f"of {times[0][0] / count * 1e9:.1f} ns", most=8)
    bench.show("sampling slows python3 loading JSON",
               [100 * (b / a - 1) for a, b in paired(python(20))], "%", most=15)


def beside_heaptrack(bench: Bench, name: str, work: Command) -> None:
    """Each from its start until its file is whole."""
    times = [(run(*EXACT, *work).seconds, run(*HEAPTRACK, *work).seconds)
             for _ in range(bench.runs)]
    bench.show(f"exact mode, {name}: heaptrack's time over ours", [b / a for a, b in times], "x",
               f"{times[0][0]:.2f} s against {times[0][1]:.2f} s", least=2)
    ours, theirs = os.path.getsize("exact.data"), next(Path().glob("tracked.*")).stat().st_size
    bench.show(f"exact mode, {name}: heaptrack's file over ours", [theirs / ours], "x",
               f"{ours / 1e3:.0f} kB against {theirs / 1e3:.0f} kB", least=1)


def beside_tcmalloc(bench: Bench, name: str, work: Command) -> None:
    ours, theirs = own_seconds(*EXACT, *work), own_seconds(*HEAPPROFILE, *work)
    bench.show(f"exact mode, {name}: HEAPPROFILE's time over ours", [theirs / ours], "x")


def block_cost(bench: Bench, program: str) -> None:
    def peak_bytes(recorder: Command) -> int:
        run(*recorder, "time", "-f", "%M", "-o", "peak", program, "hold", count)
        return int(Path("peak").read_text()) * 1024

    count = 10000000
    bench.show("exact mode's memory for each of 10 M live blocks",
               [(peak_bytes(EXACT) - peak_bytes(PLAIN)) / count], "B", "with the scan", most=64)


def heap(bench: Bench) -> None:
    program = compile_workload("heap_work")
    objects = [{"id": i, "name": f"user {i}", "tags": ["a" * (i % 30), i / 7], "more": {"n": [i]}}
               for i in range(20000)]
    Path("objects.json").write_text(json.dumps(objects))
    Path("load.py").write_text(LOAD_JSON)
    os.environ["PYTHONMALLOC"] = "malloc"
    try:
        sampling(bench, program)
        if shutil.which("heaptrack"):
            beside_heaptrack(bench, "pairs", [program, "pairs", 5000000])
            beside_heaptrack(bench, "JSON", python(15))
        else:
            print("  exact mode beside heaptrack: not measured, as that is not installed")
        beside_tcmalloc(bench, "pairs", [program, "pairs", 300000])
        block_cost(bench, program)
    finally:
        del os.environ["PYTHONMALLOC"]
