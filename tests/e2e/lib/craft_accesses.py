"""craft_accesses.py JSON >RECORDING: 100 CPU samples of 1 ms, with the accesses that are described.

It follows docs/format-data.md, and shares no code with the tools. The keys are `line` (bytes),
`nodes` and `streams`. A stream is one thread's accesses to the variable `table`, every 2 ms:
  thread (1 to 4), cpu, count, start (ms), offsets (taken in turn), size, flags, gap, source,
  stride, latency, node, cpu_node, on_stack (there, in place of `table`)
`table` has 4 MiB of structures with the members `first` and `second`, of 8 bytes each.
"""
import json
import sys

import craft
from craft import encode, record

ACCESSES, CAPTURE, OBJECTS, VARIABLES = range(112, 116)
TABLE, BIAS, IMAGE, STACK, UPDATES, HAS_STRIDE = 0x4000, 0x550000000000, 1, 2, 3, 128
STACK_KIND = 3


def rows(stream):
    thread, offsets = stream.get("thread", 1), stream.get("offsets", [0])
    gap = stream.get("gap", 0)
    flags = stream.get("flags", UPDATES) | HAS_STRIDE * ("stride" in stream)
    for i in range(stream.get("count", 40)):
        offset = 0 if gap else TABLE + offsets[i % len(offsets)]
        yield ((stream.get("start", 0) + 2 * i) * 10**6 + thread, thread,
               stream.get("cpu", thread) + 1, STACK, offset and BIAS + offset, flags, 0,
               stream.get("latency", -1) + 1, 0, 0,
               *((2, 0) if stream.get("on_stack") else (int(not gap), offset)),
               stream.get("size", 8), gap, STACK, stream.get("stride", 0) << 1, STACK,
               stream.get("node", -1) + 1, stream.get("cpu_node", -1) + 1)


def accesses(plan):
    name = plan.get("name", "table").encode()
    return b"".join([
        *(record(craft.THREAD, number, 7, 6 + number, b"t%d" % number, b"work")
          for number in (2, 3, 4)),
        record(CAPTURE, plan.get("line", 64) + 1, plan.get("nodes", 1) + 1),
        record(OBJECTS, 1, [(IMAGE, 1), (STACK_KIND, 0)]),
        *(encode(ACCESSES, (stream.get("source", 1), list(rows(stream))))
          for stream in plan["streams"]),
        record(VARIABLES, 1, [(0, TABLE, 4 << 20, 16, name), (1, 0, 8, 0, b"first"),
                              (1, 8, 8, 0, b"second")])])


sys.stdout.buffer.write(craft.recording(more=accesses(json.loads(sys.argv[1]))))
