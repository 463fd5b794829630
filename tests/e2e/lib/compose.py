"""compose.py JSON >RECORDING: one segment, from a description of its samples.

Like craft.py, it follows docs/format.md and shares no code with the tools. The keys, all optional:
  start, seconds   when it began, in seconds since 1970, and how long it lasted
  host, from, lacks, cpu_ns, user_ns, symbolic
  events           [[name, role, unit, flags], ...]; by default a clock
  samples          [{stack: "main;f", at: seconds, period, count, event, tid, data}, ...]
Ids are given out in order of appearance, so two segments use the same ids for other things.
"""
import json
import sys

import craft
from craft import encode, record

NS = 10**9
ELF, SYMBOLIC = 1, 5
FRAME_POINTERS = 1
ALL_FIELDS = 0b1101111  # thread, CPU, period, stack, count and data address


def signed(number):
    return number << 1 if number >= 0 else (-number << 1) - 1


def number_of(table, key, first):
    return table.setdefault(key, first + len(table))


def compose(plan):
    functions, stacks, threads, batches = {}, {}, {}, []
    for sample in plan.get("samples", []):
        stack = 0
        for name in sample["stack"].split(";"):
            stack = number_of(stacks, (stack, number_of(functions, name, 1)), 2)
        batches.append(encode(craft.SAMPLES, encode(sample.get("event", 1)) + bytes([ALL_FIELDS])
                              + encode(signed(round(sample.get("at", 0) * 10**6)),
                                       number_of(threads, sample.get("tid", 7), 1), 0,
                                       signed(sample.get("period", 10**6)), stack << 1,
                                       sample.get("count", 1) - 1, signed(sample.get("data", 0)))))
    records = [
        record(craft.HEADER, b"compose", b"x86_64", plan.get("host", "here").encode(), b"", b"", 1,
               plan.get("start", 0) * NS, 0, b"server", [], 0, FRAME_POINTERS, 1, 0,
               plan.get("from", "").encode(), plan.get("lacks", 0)),
        record(craft.MODULE, 1, SYMBOLIC if plan.get("symbolic") else ELF, b"/bin/server", b"id"),
        record(craft.SOURCE_FILE, 1, b"/nowhere/server.c", b""),
    ]
    events = plan.get("events", [["cpu-clock", 1, "", 0]])
    records += [record(craft.EVENT, index, name.encode(), role, 0, 0, 0, unit.encode(), flags)
                for index, (name, role, unit, flags) in enumerate(events, 1)]
    records += [record(craft.THREAD, index, 7, tid, b"worker", b"server")
                for tid, index in threads.items()]
    for name, index in functions.items():
        address = int.from_bytes(name.encode()[:4], "little") << 8
        records += [
            encode(craft.FRAMES, encode(index, 1) + b"\1" + encode(signed(address))),
            record(craft.FUNCTION, index, 1, name.encode(), b"", 0, 0),
            record(craft.FRAME_NAMES, [(index, index)]),
            record(craft.FUNCTION_SOURCES, [(index, 1, len(name), 0)]),
            record(craft.FRAME_LINES, [(index, [(0, 1, len(name))])]),
        ]
    records += [encode(craft.STACKS, encode(index, parent) + b"\1" + encode(frame))
                for (parent, frame), index in stacks.items()]
    status = record(craft.STATUS, plan.get("seconds", 0) * NS, plan.get("cpu_ns", -1) + 1,
                    plan.get("user_ns", -1) + 1)
    return (craft.PREAMBLE[:-4] + b"\2\0\0\0" + craft.chunk(b"".join(records))
            + craft.chunk(b"".join(batches) + status + record(craft.END, 0, 1)))


if __name__ == "__main__":
    sys.stdout.buffer.write(compose(json.loads(sys.argv[1])))
