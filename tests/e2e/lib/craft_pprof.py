"""Writes small pprof profiles, field by field: python3 craft_pprof.py EXPRESSION >FILE."""
import sys


def varint(number):
    number &= 2**64 - 1
    more = varint(number >> 7) if number > 127 else b""
    return bytes([number & 127 | (128 if more else 0)]) + more


def field(number, value):
    if isinstance(value, int):
        return varint(number << 3) + varint(value)
    return varint(number << 3 | 2) + varint(len(value)) + value


def message(*values):
    """Field N holds the Nth value; a list is a repeated field, and None is left out."""
    return b"".join(field(number, item) for number, value in enumerate(values, 1)
                    if value is not None
                    for item in (value if isinstance(value, list) else [value]))


def profile(types, samples, default="", mapping=None, seconds=2):
    """Types are "name/unit". A sample is (stack, values, labels), its stack "root;leaf". A frame
    is "function", "outer>inlined", or the address of a location without names."""
    strings, functions, locations = {"": 0}, {}, {}

    def text(string):
        return strings.setdefault(string, len(strings))

    def number(table, key):
        return table.setdefault(key, len(table) + 1)

    def sample(stack, values, labels=None):
        return message([number(locations, frame) for frame in reversed(stack.split(";"))], values,
                       [message(text(key), text(value)) if isinstance(value, str)
                        else message(text(key), None, value)
                        for key, value in (labels or {}).items()])

    def location(frame, identity):
        if frame.startswith("0x"):
            return message(identity, 1, int(frame, 16))
        return message(identity, 1, 0x1000 + identity,
                       [message(number(functions, name), 10 + identity)
                        for name in reversed(frame.split(">"))])

    start, end, offset, path, build_id = mapping or (0x1000, 0x2000, 0, "/srv/program", "")
    parts = [[message(*map(text, each.split("/"))) for each in types],
             [sample(*each) for each in samples],
             message(1, start, end, offset, text(path), text(build_id)),
             [location(*each) for each in locations.items()],
             [message(identity, text(name), 0, text("/etc/passwd"))
              for name, identity in functions.items()]]
    ending = field(14, text(default)) + field(9, 1700000000 * 10**9) + field(10, seconds * 10**9)
    return message(*parts, [string.encode() for string in strings]) + ending


sys.stdout.buffer.write(eval(sys.argv[1]))
