"""perf_agree.py FILE CHECK...: fails unless the import of a perf.data agrees with perf itself.

    samples     each one's event, thread, name, time, period, module and place in its page
    addresses   samples and periods by module and offset. The binaries must be PIE, or absent
    chains      each call chain, up to the first address that is not code
    unwinding   each stack that perf unwinds is the inner part of ours
    data        the data addresses
    branches    the branch stacks' entries and misses, by kernel address or place in the page
"""
import re
import subprocess
import sys
import tempfile
from collections import Counter, namedtuple

Sample = namedtuple("Sample", "event pid tid name time period frames data end")
HEAD = re.compile(r" *(.*?) +(-?\d+)/(-?\d+) +([A-Za-z]*) +(\d+)\.(\d{9}): +(\d+) +(\S+): *(.*)")
PLACE = re.compile(r"([0-9a-f]+) \((.*)\)")
FILE = sys.argv[1]


def perf(command, *options):
    return subprocess.run(["perf", command, "-f", "-i", FILE, *options], check=True, text=True,
                          stdout=subprocess.PIPE, stderr=subprocess.DEVNULL,
                          errors="replace").stdout


def listed(kind):
    lines = subprocess.check_output(["list_import", FILE], text=True, errors="replace")
    return [line.split("\t")[1:] for line in lines.splitlines() if line.startswith(kind)]


def our_frame(text):
    module, address = text.rsplit(":", 1)
    return module, int(address, 16)


def module_of(path):
    """As we spell it."""
    name = path.removesuffix(" (deleted)").rsplit("/", 1)[-1]
    if ".ko" in name:
        return "[" + name.split(".")[0].replace("-", "_") + "]"
    if re.fullmatch(r"perf-\d+\.map", name):
        return "[jit]"
    if name.startswith("bpf_prog_"):
        return "[kernel]"
    return {"[kernel.kallsyms]": "[kernel]", "[vdso32]": "[vdso]"}.get(name, name)


def ours():
    return [Sample(event, int(pid), int(tid), name, int(time), int(period),
                   [our_frame(frame) for frame in frames], int(data, 16), end)
            for event, pid, tid, name, time, period, _, data, end, *frames in listed("sample")]


def theirs(*options):
    samples = []
    for line in perf("script", "--ns", "--no-inline", "--no-itrace", "--max-stack=9999", "-F",
                     "comm,pid,tid,misc,time,period,event,ip,dso", *options).splitlines():
        if head := not line.startswith("\t") and HEAD.fullmatch(line):
            name, pid, tid, mode, seconds, nanoseconds, period, event, line = head.groups()
            in_kernel = mode == "K"
            event = re.sub(r"^cpu_(core|atom)/(.*)/$", r"\2", event)
            samples.append(Sample(event, int(pid), int(tid), name,
                                  int(seconds + nanoseconds) // 1000, int(period), [], 0, ""))
        if place := PLACE.fullmatch(line.strip()):
            address = int(place[1], 16)
            in_kernel = in_kernel and address >> 63
            # perf has no module for the code of a BPF program that was not announced to it.
            unnamed = in_kernel and place[2] == "[unknown]"
            samples[-1].frames.append(("[kernel]" if unnamed else module_of(place[2]), address))
    return samples


def assert_same(what, mine, other):
    assert other, f"perf shows no {what}"
    assert mine == other, (f"{what} differ\nonly ours: "
                           f"{(mine - other).most_common(5)}\nonly perf's: "
                           f"{(other - mine).most_common(5)}")
    print(f"{what} agree, in {len(other)} sums")


def check_samples():
    def key(sample):
        module, address = sample.frames[0]
        return (sample.event, sample.pid, sample.tid, sample.period, module.replace("32]", "]"),
                address if module == "[kernel]" else address % 4096)

    mine, other = ours(), theirs("--hide-call-graph")
    assert_same("samples", Counter(map(key, mine)), Counter(map(key, other)))
    times = zip(sorted(each.time for each in mine), sorted(each.time for each in other))
    shifts = {theirs_us - ours_us for ours_us, theirs_us in times}
    assert max(shifts) - min(shifts) <= 1, f"times differ: {sorted(shifts)[:9]}"
    # A new name holds for all of a thread's past here, and perf calls a nameless one ":TID".
    last = [{each.tid: each.name for each in sorted(side, key=lambda each: each.time)}
            for side in (mine, other)]
    wrong = {tid: (last[0][tid], name) for tid, name in last[1].items()
             if name != last[0][tid].strip() and name[0] != ":"}
    assert not wrong, f"names differ: {wrong}"


def check_addresses():
    mine, other = Counter(), Counter()
    with tempfile.TemporaryDirectory() as empty:
        report = perf("report", "--stdio", "--no-children", "--no-branch-stack", "--no-group",
                      "--no-itrace", "-g", "none", "--symfs", empty, "-t", "|", "-F",
                      "sample,period,dso,sym", "-w", "0,0,200,0")
    for count, period, module, address in re.findall(
            r"^ *(\d+) *\| *(\d+) *\|([^[].*?) *\|\[\.\] (?:0x)?([0-9a-f]{8,})", report, re.M):
        other[module_of(module), int(address, 16), "samples"] += int(count)
        other[module_of(module), int(address, 16), "period"] += int(period)
    for sample in ours():
        if not sample.frames[0][0].startswith("["):
            mine[(*sample.frames[0], "samples")] += 1
            mine[(*sample.frames[0], "period")] += sample.period
    assert_same("samples and periods by address", mine, other)


def in_order(samples):
    return sorted(samples, key=lambda each: (each.event, each.tid, each.time))


def comparable(frames):
    """perf gives offsets in the kernel's modules and the vdso, and we run-time addresses."""
    return [(module, address % 4096 if module[0] == "[" else address) for module, address in frames]


def known_part(frames):
    ends = [i for i, (module, _) in enumerate(frames) if i and module == "[unknown]"]
    return frames[:min(ends, default=len(frames))]


def is_same_frame(mine, other):
    """A caller's frame lies one before its return address."""
    return mine[0] == other[0] and (other[1] - mine[1]) % 4096 <= 1 and other[1] - mine[1] <= 1


def compare_stacks(may_go_further):
    pairs = list(zip(in_order(ours()), in_order(theirs()), strict=True))
    wrong, further = [], 0
    for mine, other in pairs:
        found, expected = comparable(known_part(mine.frames)), comparable(known_part(other.frames))
        further += len(found) > len(expected)
        if len(found) < len(expected) or not all(map(is_same_frame, found, expected)) or (
                len(found) > len(expected) and not may_go_further):
            wrong.append((found, expected))
    assert not wrong, f"{len(wrong)} of {len(pairs)} stacks differ, as in {wrong[0]}"
    assert any(len(other.frames) > 2 for _, other in pairs), "perf shows no stacks"
    print(f"{len(pairs)} stacks agree, and {further} of ours go further")


def check_chains():
    compare_stacks(may_go_further=False)


def check_unwinding():
    compare_stacks(may_go_further=True)


def check_data():
    other = Counter(int(word, 16) for word in perf("script", "-G", "-F", "addr").split())
    assert_same("data addresses", Counter(each.data for each in ours()), other)


def check_branches():
    """In old files perf's kernel starts at 0, and so takes user addresses for its own."""
    mine, other = Counter(), Counter()
    text = perf("script", "-G", "-F", "brstack,ip,dso")
    for word, module, flag in re.findall(r"0x([0-9a-f]+)\((\S*?)\)/\S*?\)/([MP])/", text):
        if address := int(word, 16):
            place = (module_of(module), address) if address >> 63 else address % 4096
            other.update([(place, "taken")] + [(place, "missed")] * (flag == "M"))
    for executed, missed, frame in listed("branch"):
        module, address = our_frame(frame)
        place = (module, address) if address >> 63 else address % 4096
        mine[place, "taken"] += int(executed)
        mine[place, "missed"] += int(missed)
    assert_same("taken and missed branches", mine, other)


for check in sys.argv[2:]:
    globals()["check_" + check]()
