"""craft_leaves.py FUNCTION=SAMPLES... >RECORDING: main calls each function, which then takes that
many milliseconds. A name that ends in @kernel is the kernel's.
"""
import sys

from craft import (END, EVENT, FRAME_NAMES, FRAMES, FUNCTION, HEADER, MODULE, PREAMBLE, SAMPLES,
                   STACKS, STATUS, THREAD, chunk, encode, record)

PROGRAM, KERNEL = 1, 2
MAIN = 1
NS_PER_MS = 1000000


def function(number, name):
    """With a frame of the same number, and the stack after that number."""
    name, _, place = name.partition("@")
    module, address = KERNEL if place else PROGRAM, 0x1000 * number
    parent = 0 if number == MAIN else MAIN + 1
    return b"".join([
        encode(FRAMES, encode(number, module) + b"\1" + encode(address << 1)),
        encode(STACKS, encode(number + 1, parent) + b"\1" + encode(number)),
        record(FUNCTION, number, module, name.encode(), b"", address, 16),
        record(FRAME_NAMES, [(number, number)]),
    ])


def samples(stack, start_ms, count):
    first = b"\x0d" + encode((start_ms + 1) * 1000 << 1, 1, NS_PER_MS << 1, stack << 1)
    return encode(SAMPLES, encode(1) + first + (b"\0" + encode(1000 << 1)) * (count - 1))


def recording(leaves, more=b"", blocked_ms=0, kernel_ms=0):
    """With kernel_ms, the kernel took that long and was not sampled."""
    records = [
        record(HEADER, b"craft", b"x86_64", b"host", b"6.1", b"cpu", 1, 0, 0, b"", [b"work"],
               int(kernel_ms > 0)),
        record(EVENT, 1, b"cpu-clock", 1, 1000),
        record(THREAD, 1, 7, 7, b"work", b"work"),
        record(MODULE, PROGRAM, 1, b"/nowhere/work", b""),
        record(MODULE, KERNEL, 2, b"[kernel]", b""),
        function(MAIN, "main"),
    ]
    time_ms = 0
    for number, (name, count) in enumerate(leaves, MAIN + 1):
        records += [function(number, name), samples(number + 1, time_ms, int(count))]
        time_ms += int(count)
    cpu_ns = (time_ms + kernel_ms) * NS_PER_MS
    user_time = [time_ms * NS_PER_MS + 1] if kernel_ms else []
    records += [more, record(STATUS, cpu_ns + blocked_ms * NS_PER_MS, cpu_ns + 1, *user_time),
                record(END, 0, 1)]
    return PREAMBLE + chunk(b"".join(records))


if __name__ == "__main__":
    sys.stdout.buffer.write(recording(each.split("=") for each in sys.argv[1:]))
