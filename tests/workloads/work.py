"""work.py SECONDS: keeps the interpreter, json, re and sorting busy for so much CPU time."""
import json
import re
import sys
import time


def fibonacci(n):
    return n if n < 2 else fibonacci(n - 1) + fibonacci(n - 2)


while time.process_time() < float(sys.argv[1]):
    fibonacci(22)
    rows = json.loads(json.dumps([{"id": i, "name": str(i) * 3} for i in range(3000)]))
    re.findall(r"\d+3", str(sorted(rows, key=lambda row: row["name"])))
