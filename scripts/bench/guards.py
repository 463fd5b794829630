"""What --heap-guard costs programs that do little but allocate."""
import json
import shutil
from pathlib import Path

from harness import Bench, Command, run

LOAD_JSON = """
import json, time
text = open("guards.json").read()
start = time.perf_counter()
for _ in range({}):
    json.loads(text)
print(time.perf_counter() - start)
"""


def python(rounds: int) -> Command:
    return ["/usr/bin/python3", "-c", LOAD_JSON.format(rounds)]


def seconds(*command: object) -> float:
    """By the program's own clock."""
    return float(run("env", "PYTHONMALLOC=malloc", *command).output)


def guards(bench: Bench) -> None:
    rows = [{"id": i, "name": f"row {i}", "tags": ["a", str(i), i / 7]} for i in range(2000)]
    Path("guards.json").write_text(json.dumps(rows))
    record = ["krecord", "-o", "guards.data"]
    slowdowns = []
    for _ in range(bench.runs * 5):
        plain = seconds(*record, "--", *python(200))
        slowdowns.append(100 * (seconds(*record, "--heap-guard", "--", *python(200)) / plain - 1))
    bench.show("sampled guards slow python3 loading JSON", slowdowns, "%", most=5)
    plain = seconds(*python(200)) / 20
    wrappers = {"--heap-guard=all": [*record, "--heap-guard=all", "--"]}
    if shutil.which("valgrind"):
        wrappers["valgrind"] = ["valgrind", "-q"]
    for name, wrapper in wrappers.items():
        bench.show(f"the same under {name}", [seconds(*wrapper, *python(10)) / plain], "x")
