"""craft.py KIND [NUMBER|TEXT] >RECORDING: recordings that krecord would never write.

It follows docs/format.md, and shares no code with the tools. Each is a small, complete recording
of one function, with one thing added.
"""
import os
import struct
import subprocess
import sys
import tempfile

MIB = 1 << 20
PREAMBLE = b"\x5b\x2a\x4d\x18\x0c\0\0\0KRECORD\0\1\0\0\0"
HEADER, EVENT, STATUS, NOTE, END, THREAD, MODULE, FRAMES, STACKS, SAMPLES = range(1, 11)
FUNCTION, FRAME_NAMES, FUNCTION_SOURCES, FRAME_LINES = range(16, 20)
SOURCE_FILE, SOURCE_TEXT, MODULE_SYMBOLS, CODE = range(20, 24)


def encode(*values):
    """A number is a varint, bytes are counted, a list is a list, and a tuple is a structure."""
    out = bytearray()
    for value in values:
        if isinstance(value, int):
            while value >= 0x80:
                out.append(value & 0x7F | 0x80)
                value >>= 7
            out.append(value)
        elif isinstance(value, bytes):
            out += encode(len(value)) + value
        elif isinstance(value, list):
            out += encode(len(value), *value)
        else:
            out += encode(encode(*value))
    return bytes(out)


def record(kind, *fields):
    return encode(kind, fields)


def chunk(content):
    with tempfile.NamedTemporaryFile() as file:  # lz4 stores the size only of a file
        file.write(content)
        file.flush()
        return subprocess.check_output(["lz4", "-qc", "--content-size", file.name])


def chain(depth):
    """Stacks 2 to depth + 1, each the one before and frame 1."""
    runs = [encode(start and start + 1) + bytes([min(255, depth - start)])
            + b"\1" * min(255, depth - start) for start in range(0, depth, 255)]
    return encode(STACKS, encode(2) + b"".join(runs))


def recording(text=b"work", path=b"/nowhere/work.c", digest=b"", depth=1, arch=b"x86_64",
              name=None, more=b""):
    level = [(0, 1, 1)]
    samples = encode(1) + b"\x0d" + encode(2000, 1, 2000000, depth + 1 << 1) + b"\0\xd0\x0f" * 99
    return PREAMBLE + chunk(b"".join([
        record(HEADER, text, arch, text, text, text, 1, 0, 0, text, [text, text], 0, 0, 2),
        record(EVENT, 1, text, 1, 1000),
        record(NOTE, text, text),
        record(THREAD, 1, 7, 7, text, text),
        record(MODULE, 1, 1, b"/" + text, text),
        record(MODULE_SYMBOLS, 1, text, text, [text], text),
        encode(FRAMES, encode(1, 1) + b"\1" + encode(0x1000 << 1)),
        chain(depth),
        encode(SAMPLES, samples),
        record(FUNCTION, 1, 1, name or text, text, 0x1000, 6),
        record(FRAME_NAMES, [(1, 1)]),
        record(FUNCTION_SOURCES, [(1, 1, 1, 0)]),
        record(FRAME_LINES, [(1, level)]),
        record(SOURCE_FILE, 1, path, digest),
        record(CODE, 1, 0x1000, b"\xe8\xfb\x0f\0\0\xc3", [(6, level)], [(0x2000, text)]),
        more,
        record(STATUS, 10**8, 10**8 + 1),
        record(END, 0, 1),
    ]))


def flood(kind, payload, mebibytes):
    """That much of one record, over and over."""
    one = encode(kind, payload)
    return recording() + chunk(one * (8 * MIB // len(one))) * (mebibytes // 8)


def nested_false_starts(count):
    """Each claims a block that holds all the later ones, and fails only at its checksum."""
    start = chunk(os.urandom(4 * MIB))[:15] + struct.pack("<I", 1 << 31 | 4 * MIB)
    return recording() + start * count + bytes(4 * MIB + 8)


def repeated_frame(count):
    lines = record(FRAME_LINES, [(1, [(1, 1, 1)] * 255 + [(0, 1, 1)])])
    return recording(more=lines + encode(FRAMES, encode(1, 1) + b"\1\0") * count)


BY_NUMBER = {
    "depth": lambda frames: recording(depth=frames),
    "name": lambda size: recording(name=b"n" * size),
    "chunk": lambda size: recording() + chunk(encode(127, bytes(size - 5))),
    "list": lambda count: recording(more=encode(FRAME_NAMES, encode(count) + bytes(count))),
    "events": lambda count: recording(
        more=b"".join(record(EVENT, i, b"e%d" % i) for i in range(2, count + 1))),
    "stacks": lambda size: flood(STACKS, encode(2) + (b"\0\xff" + b"\1" * 255) * 4000, size),
    "lines": lambda size: flood(FRAME_LINES, encode(MIB - 9) + bytes(MIB - 9), size),
    "source": lambda size: flood(SOURCE_TEXT, encode(1, b"x" * (MIB - 9)), size),
    "false-starts": nested_false_starts,
    "repeated-frame": repeated_frame,
}
BY_TEXT = {
    "text": lambda text: recording(text, b"/" + text, more=record(SOURCE_TEXT, 1, text)),
    "arch": lambda text: recording(arch=text),
    "path": lambda path, digest=b"": recording(path=path, digest=bytes.fromhex(digest.decode())),
}

if __name__ == "__main__":
    if sys.argv[1] in BY_NUMBER:
        sys.stdout.buffer.write(BY_NUMBER[sys.argv[1]](int(sys.argv[2])))
    else:
        sys.stdout.buffer.write(BY_TEXT[sys.argv[1]](*map(os.fsencode, sys.argv[2:])))
