"""What --heap-guard costs a program that does little but allocate."""
import json
from pathlib import Path

from harness import Bench, run

LOAD_JSON = """
import json, time
text = open("guards.json").read()
start = time.process_time()
for _ in range(100):
    json.loads(text)
print(time.process_time() - start)
"""
PYTHON = ["/usr/bin/python3", "-c", LOAD_JSON]


def seconds(*command: object) -> float:
    """Of CPU time, by the program's own clock."""
    return float(run("env", "PYTHONMALLOC=malloc", *command).output)


def guards(bench: Bench) -> None:
    rows = [{"id": i, "name": f"row {i}", "tags": ["a", str(i), i / 7]} for i in range(2000)]
    Path("guards.json").write_text(json.dumps(rows))
    record = ["krecord", "-o", "guards.data", "--embed", "names"]
    slowdowns = []
    for _ in range(bench.runs * 15):
        plain = seconds(*record, "--", *PYTHON)
        slowdowns.append(100 * (seconds(*record, "--heap-guard", "--", *PYTHON) / plain - 1))
    bench.show("sampled guards slow python3 loading JSON", slowdowns, "%", most=5)
