"""agree.py SEED: makes up a recording, and checks that each view and format tells what it holds."""
import csv
import gzip
import io
import json
import random
import re
import subprocess
import sys
from collections import Counter
from xml.etree import ElementTree

import craft
from craft import chunk, encode, record

PERIOD_NS = 1000000
FUNCTIONS = 9


def make_up(dice):
    """The file's chunks, and for each the stacks of its samples, as names from the root on."""
    ids = dice.sample(range(1, 1 << 32), FUNCTIONS)
    names = {id: f"f{i}" for i, id in enumerate(ids)}
    frames = [dice.choices(ids, k=dice.choice([1, 1, 2, 4])) for _ in range(20)]  # inlined calls
    parts = [record(craft.HEADER, b"", b"x86_64"), record(craft.EVENT, 1, b"cpu-clock", 1, 1000),
             record(craft.THREAD, 1, 7, 7, b"t", b"p"), record(craft.MODULE, 1, 1, b"/m", b"id")]
    parts += [record(craft.FUNCTION, id, 1, names[id].encode(), b"", id, 1) for id in ids]
    for frame, calls in enumerate(frames, 1):
        levels = [(id, 0, 0) for id in calls[:0:-1]] + [(0, 0, 0)]
        parts += [encode(craft.FRAMES, encode(frame, 1) + b"\1" + encode(frame << 1)),
                  record(craft.FRAME_NAMES, [(frame, calls[0])]),
                  record(craft.FRAME_LINES, [(frame, levels)])]
    chunks, samples, stacks = [], [], {0: ()}
    for _ in range(4):
        for _ in range(dice.randrange(1, 40)):
            id, parent = max(stacks) + dice.choice([2, 2, 900]), dice.choice(list(stacks))
            frame = dice.randrange(len(frames))
            stacks[id] = stacks[parent] + tuple(names[call] for call in frames[frame])
            parts.append(encode(craft.STACKS, encode(id, parent) + b"\1" + encode(frame + 1)))
        sampled = dice.choices(list(stacks)[1:], k=dice.randrange(1, 200))
        batch = b"\x0d" + encode(0, 1, PERIOD_NS << 1, sampled[0] << 1)
        batch += b"".join(b"\x08" + encode(2000, id << 1) for id in sampled[1:])
        chunks.append(chunk(b"".join(parts) + encode(craft.SAMPLES, encode(1) + batch)))
        samples.append([stacks[id] for id in sampled])
        parts = []
    return chunks, samples


def run(command):
    return subprocess.run(command.split(), capture_output=True, check=True).stdout


def rows(command, format):
    text = run(f"{command} --format {format}").decode()
    if format == "json":
        return json.loads(text)["rows"]
    return list(csv.DictReader(io.StringIO(text), delimiter="," if format == "csv" else "\t"))


def sums(pairs):
    total = Counter()
    for key, value in pairs:
        total[key] += int(value)
    return +total


def folded():
    lines = (line.split() for line in run("kreport folded").decode().splitlines())
    return sums((tuple(stack.split(";")), count) for stack, count in lines)


def paths(tree):
    path = ()
    for row in tree:
        path = path[:int(row["depth"])] + (row["function"],)
        yield path, row["total_samples"]


def prefixes(stacks):
    return Counter(stack[:end + 1] for stack in stacks for end in range(len(stack)))


def varints(stream):
    value = shift = 0
    while byte := stream.read(1):
        value |= (byte[0] & 0x7F) << shift
        shift += 7
        if byte[0] < 0x80:
            yield value
            value = shift = 0


def fields(message):
    """A protocol buffer, as the values of each field."""
    stream, found = io.BytesIO(message), {}
    numbers = varints(stream)
    for key in numbers:
        value = next(numbers)
        found.setdefault(key >> 3, []).append(stream.read(value) if key & 7 == 2 else value)
    return found


def pprof():
    profile = fields(gzip.decompress(run("kreport pprof -o /dev/stdout")))
    names = {each[1][0]: profile[6][each[2][0]].decode() for each in map(fields, profile[5])}
    places = {each[1][0]: [names[fields(line)[1][0]] for line in each[4]]
              for each in map(fields, profile[4])}
    for sample in map(fields, profile[2]):
        stack = [name for place in varints(io.BytesIO(sample[1][0])) for name in places[place]]
        yield tuple(stack[::-1]), next(varints(io.BytesIO(sample[2][0])))


def flames():
    picture = ElementTree.fromstring(run("kreport flamegraph --min-pct 0"))
    for title in picture.iterfind(".//{*}title"):
        if found := re.match(r"(f\d)\n.* ([\d,]+) samples?\b", title.text):
            yield found[1], found[2].replace(",", "")


def check(what, told, truth):
    if told != truth:
        sys.exit(f"seed {sys.argv[1]}: {what} tells {told}, but the truth is {truth}")


def check_views(stacks):
    own = Counter(stack[-1] for stack in stacks)
    total = Counter(name for stack in stacks for name in set(stack))
    for format in "json", "csv", "tsv":
        for command in "kreport hotspots", "kannotate callgraph --nodes 0 --node-threshold 0":
            flat = rows(command, format)
            for field, truth in ("self_samples", own), ("total_samples", total):
                check(f"{command}, {format}", sums((r["function"], r[field]) for r in flat), truth)
            check(command, sum(int(row["self_ns"]) for row in flat), len(stacks) * PERIOD_NS)
        check(f"tree, {format}", sums(paths(rows("kreport tree", format))), prefixes(stacks))
        check(f"callers, {format}", sums(paths(rows("kreport tree --callers", format))),
              prefixes(stack[::-1] for stack in stacks))
    text = re.findall(r" (\S+) ms .* (f\d) ", run("kreport hotspots").decode())
    check("text", sums((name, float(ms)) for ms, name in text), own)
    check("folded", folded(), Counter(stacks))
    check("pprof", sums(pprof()), Counter(stacks))
    check("flamegraph", sums(flames()), Counter(name for stack in stacks for name in stack))
    lines = run("kreport samples --format json").splitlines()
    check("samples", [tuple(json.loads(line)["stack"]) for line in lines], stacks)


def write(content):
    with open("krecord.data", "wb") as file:
        file.write(craft.PREAMBLE + content)


def main():
    dice = random.Random(int(sys.argv[1]))
    chunks, samples = make_up(dice)
    write(b"".join(chunks))
    check_views(sum(samples, []))
    for whole in range(1, len(chunks)):
        write(b"".join(chunks[:whole]) + chunks[whole][:dice.randrange(len(chunks[whole]))])
        check(f"folded, cut in chunk {whole}", folded(), Counter(sum(samples[:whole], [])))


main()
