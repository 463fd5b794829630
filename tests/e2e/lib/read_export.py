"""Reads an export from standard input with a real parser, and prints what a test compares."""
import csv
import io
import json
import sys
import xml.etree.ElementTree


def column_sum(rows, column):
    header, *body = rows
    assert all(len(row) == len(header) for row in body), "a row has the wrong number of fields"
    return sum(int(row[header.index(column)]) for row in body)


def running_ms(events):
    ends = {}
    for event in events:
        if event.get("cat") in ("running", "waiting"):
            assert event["ts"] >= ends.get(event["tid"], 0) - 0.01, f"overlap at {event}"
            ends[event["tid"]] = event["ts"] + event["dur"]
    return sum(event["dur"] for event in events if event.get("cat") == "running") / 1000


kind, text = sys.argv[1], sys.stdin.buffer.read().decode("utf-8")
if kind == "csv":
    print(column_sum(csv.reader(io.StringIO(text, newline=""), strict=True), sys.argv[2]))
elif kind == "tsv":
    print(column_sum([line.split("\t") for line in text.split("\n")[:-1]], sys.argv[2]))
elif kind == "trace":
    print(running_ms(json.loads(text)["traceEvents"]))
else:
    for title in xml.etree.ElementTree.fromstring(text).iter("{http://www.w3.org/2000/svg}title"):
        sys.stdout.buffer.write(title.text.encode() + b"\n")
