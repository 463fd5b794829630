"""A reader of recordings that follows docs/format*.md, and shares no code with the tools.

    reader.py folded FILE     the first event's stacks, with their numbers of samples
    reader.py sums FILE       the same from its stored sums, once their checksum is right
    reader.py types FILE...   the record types that occur

Unlike a real reader it refuses unknown records and fields, so that none can go undocumented.
"""
from __future__ import annotations

import re
import subprocess
import sys
from collections import Counter, defaultdict
from pathlib import Path
from typing import Any, Iterator

Fields = dict[str, Any]
DOCS = Path(__file__).resolve().parents[2] / "docs"
PREAMBLE = bytes.fromhex("5b2a4d18 0c000000") + b"KRECORD\0" + (1).to_bytes(4, "little")
MODULE, FRAMES, STACKS, SAMPLES, FUNCTION, FRAME_NAMES, FRAME_LINES = 7, 8, 9, 10, 16, 17, 19
INDEX, SUMMED_FRAMES, SUMMED_STACKS, SUMS = 12, 13, 14, 15


def layouts() -> dict[int, list[str]]:
    """Each record's fields, from the pages' tables and the names that they define for several."""
    pages = "".join(page.read_text(encoding="utf-8") for page in sorted(DOCS.glob("format*.md")))
    groups = dict(re.findall(r"^- `(\w+)` is `([^`]* [^`]*)`", pages, re.MULTILINE))

    def expand(text: str) -> str:
        return re.sub(r"\w+", lambda word: expand(groups[word[0]]) if word[0] in groups
                      else word[0], text)

    return {int(number): re.findall(r"\[\{|\}\]|\[?\w+[?$#]?\]?", expand(text)) for number, text in
            re.findall(r"^\| (\d+) \| [A-Z_]+ \| `(.*)` \|$", pages, re.MULTILINE)}


class Cursor:
    def __init__(self, data: bytes) -> None:
        self.data, self.offset = data, 0

    def __bool__(self) -> bool:
        return self.offset < len(self.data)

    def take(self, size: int) -> bytes:
        self.offset += size
        assert self.offset <= len(self.data), "read past the end"
        return self.data[self.offset - size:self.offset]

    def number(self) -> int:
        byte = self.take(1)[0]
        return byte if byte < 128 else byte - 128 + (self.number() << 7)

    def signed(self) -> int:
        value = self.number()
        return (value >> 1) ^ -(value & 1)

    def counted(self) -> bytes:
        return self.take(self.number())

    def scalar(self, mark: str) -> int | str | bytes | None:
        if mark in "$#":
            return self.counted().decode(errors="replace") if mark == "$" else self.counted()
        value = self.number()
        return value if mark != "?" else value - 1 if value else None

    def runs(self) -> Iterator[tuple[int, int, int]]:
        """Yields id, head and position in the run; the caller reads the entry."""
        next_id = self.number()
        while self:
            head = self.number()
            for position in range(self.take(1)[0]):
                yield next_id, head, position
                next_id += 1


def decode(payload: bytes, layout: list[str]) -> Fields:
    """Lists of structures have no names, and are appended to the field `lists`."""
    source, words = Cursor(payload), iter(layout)
    fields: Fields = {"lists": []}
    for word in words:
        cursor = source or Cursor(b"\0")
        if word == "[{":
            inner = [next(words)]
            while inner.count("}]") <= inner.count("[{"):
                inner.append(next(words))
            fields["lists"].append([decode(cursor.counted(), inner[:-1])
                                    for _ in range(cursor.number())])
        elif word[0] == "[":
            fields[word.strip("[]?$#")] = [cursor.scalar(word[-2]) for _ in range(cursor.number())]
        else:
            fields[word.strip("?$#")] = cursor.scalar(word[-1])
    assert not source, f"undocumented bytes after {layout}"
    return fields


class Recording:
    def __init__(self, path: str) -> None:
        assert Path(path).read_bytes().startswith(PREAMBLE), "not a recording of version 1"
        self.types: set[int] = set()
        self.records: dict[int, list[Fields]] = defaultdict(list)
        self.frame_modules: dict[int, int] = {}
        self.frame_addresses: dict[int, int] = {}
        self.stacks: dict[int, tuple[int, int]] = {}
        self.samples: Counter[int] = Counter()
        known = layouts()
        batches = {FRAMES: self.read_frames, STACKS: self.read_stacks, SAMPLES: self.read_samples}
        stream = Cursor(subprocess.check_output(["lz4", "-dc", path]))
        while stream:
            kind, payload = stream.number(), stream.counted()
            self.types.add(kind)
            if kind in batches:
                batches[kind](Cursor(payload))
            else:
                self.records[kind].append(decode(payload, known[kind]))
        self.modules = {each["id"]: each for each in self.records[MODULE]}
        self.functions = {each["id"]: each for each in self.records[FUNCTION]}
        self.symbols = {each["frame"]: each["function"] for each in self.items(FRAME_NAMES)}
        self.levels = {each["frame"]: each["lists"][0] for each in self.items(FRAME_LINES)}

    def items(self, kind: int) -> list[Fields]:
        return [item for record in self.records[kind] for item in record["lists"][0]]

    def read_frames(self, cursor: Cursor) -> None:
        address = 0
        for frame, module, _ in cursor.runs():
            address = (address + cursor.signed()) % 2**64
            self.frame_modules[frame], self.frame_addresses[frame] = module, address

    def read_stacks(self, cursor: Cursor) -> None:
        for stack, head, position in cursor.runs():
            self.stacks[stack] = (stack - 1 if position else head, cursor.number())

    def read_samples(self, cursor: Cursor) -> None:
        event, stack, highest = cursor.number(), 0, 0
        while cursor:
            flags = cursor.take(1)[0]
            assert flags < 32, "an unknown flag"
            for _ in range(1 + (flags & 7).bit_count()):  # time, thread, CPU and period
                cursor.number()
            if flags & 8:
                stored = cursor.number()
                stack = (stored >> 1) + (highest if stored & 1 else 0)
                highest = max(highest, stack)
            if event == 1:
                self.samples[stack] += 1

    def function_name(self, function: int) -> str:
        record = self.functions[function]
        return self.function_name(record["part_of"]) if record["part_of"] else str(record["name"])

    def frame_names(self, frame: int) -> list[str]:
        inlined = [self.function_name(level["function"])
                   for level in reversed(self.levels.get(frame, [])[:-1])]
        if self.symbols.get(frame):
            symbol = self.functions[self.symbols[frame]]
            assert 0 <= self.frame_addresses[frame] - symbol["start"] < symbol["size"], symbol
            return [self.function_name(symbol["id"]), *inlined]
        return [self.module_name(self.frame_modules[frame]), *inlined]

    def module_name(self, module: int) -> str:
        name = str(self.modules[module]["path"]).split("/")[-1] if module else "unknown"
        return name if name.startswith("[") else f"[{name}]"

    def stack_names(self, stack: int) -> list[str]:
        names: list[str] = []
        while stack > 1:
            stack, frame = self.stacks[stack]
            names[:0] = self.frame_names(frame)
        return ["[truncated]"] * stack + names

    def folded(self) -> list[str]:
        counts: Counter[str] = Counter()
        for stack, count in self.samples.items():
            counts[";".join(self.stack_names(stack))] += count
        return [f"{stack} {count}" for stack, count in counts.items()]


def checksum(data: bytes) -> int:
    def mix(state: int, word: int) -> int:
        state ^= word
        return (state << 29 | state >> 35) * 0x9e3779b97f4a7c15 % 2**64

    padded, lanes, result = data + bytes(32 - len(data) % 32), [1, 2, 3, 4], len(data)
    for i in range(len(padded) // 8):
        lanes[i % 4] = mix(lanes[i % 4], int.from_bytes(padded[8 * i:8 * i + 8], "little"))
    for lane in lanes:
        result = mix(result, lane)
    return result


class SummedRecording(Recording):
    def __init__(self, path: str) -> None:
        super().__init__(path)
        size = len(PREAMBLE) + sum(chunk["size_bytes"] for chunk in self.items(INDEX))
        assert checksum(Path(path).read_bytes()[:size]) == self.records[INDEX][0]["checksum"]
        self.frames = self.items(SUMMED_FRAMES)
        self.stacks, self.samples = {}, Counter()
        self.read_stacks(Cursor(self.records[SUMMED_STACKS][0]["batch"]))
        sums = next(each for each in self.records[SUMS] if each["event"] == 1)
        cursor, stack = Cursor(sums["weights_by_stack"]), 0
        while cursor:
            stack += cursor.number()
            self.samples[stack], _ = cursor.number(), cursor.number()

    def frame_names(self, frame: int) -> list[str]:
        summed = self.frames[frame - 1]
        own = (self.function_name(summed["function"]) if summed["function"]
               else self.module_name(summed["module"]))
        return [own, *map(self.function_name, reversed(summed["inlined"]))]


if __name__ == "__main__":
    if sys.argv[1] == "folded":
        print(*Recording(sys.argv[2]).folded(), sep="\n")
    elif sys.argv[1] == "sums":
        print(*SummedRecording(sys.argv[2]).folded(), sep="\n")
    else:
        print(*sorted({kind for path in sys.argv[2:] for kind in Recording(path).types}), sep="\n")
