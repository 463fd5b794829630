"""perf_craft.py SCENE [ARGUMENT...] >FILE: perf.data files that this machine could not record.

It follows perf's description of its format, and shares no code with the tools. Times are given in
milliseconds after the 1,000th second of the clock.
"""
import os
import struct
import subprocess
import sys

IP, TID, TIME, ADDR, READ, CHAIN, ID, CPU, PERIOD, _, RAW, BRANCHES, REGISTERS, STACK = (
    1 << bit for bit in range(14))
IDENTIFIER = 1 << 16
USUAL = IDENTIFIER | IP | TID | TIME | CPU | PERIOD
MMAP, LOST, COMM, EXIT, THROTTLE, UNTHROTTLE, FORK, _, SAMPLE, MMAP2 = range(1, 11)
LOST_SAMPLES, SWITCH, KSYMBOL = 13, 14, 17
KERNEL, USER, GUEST = 1, 2, 4
IN_KERNEL, IN_USER = 2**64 - 128, 2**64 - 512
PID, CODE, TEXT = 700, 0x7F0000001000, 0xFFFFFFFF9A000000
KERNEL_ID = bytes(range(1, 21))


def words(*values):
    return struct.pack(f"<{len(values)}Q", *values)


def halves(*values):
    return struct.pack(f"<{len(values)}I", *(value % 2**32 for value in values))


def padded(text):
    return text.encode() + bytes(8 - len(text.encode()) % 8)


def string(text):
    return halves(len(padded(text))) + padded(text)


def record(kind, body=b"", misc=0):
    return struct.pack("<IHH", kind, misc, 8 + len(body)) + body


def clock(time):
    return 0 if time is None else 10**12 + round(time * 10**6)


ROUND = record(68)


class Event:
    """cpu-clock, unless told otherwise."""
    count = 0

    def __init__(self, name="cpu-clock", kind=1, config=0, fields=USUAL, period=10**6, read=0,
                 branches=0, registers=0):
        Event.count += 1
        self.id, self.name, self.fields = 100 + Event.count, name, fields
        flags = 1 << 18 | 1 << 24  # sample_id_all, comm_exec
        self.attr = (halves(kind, 128) + words(config, period, fields, read, flags, 0, 0, 0,
                                               branches, registers, 8192)).ljust(128, b"\0")

    def sample(self, time, ip=CODE, tid=PID, period=10**6, more=b"", mode=USER, pid=PID, data=None):
        cpu = words(0) if self.fields & CPU else b""
        return record(SAMPLE, words(self.id, ip) + halves(pid, tid) + words(clock(time)) + (
            b"" if data is None else words(data)) + cpu + words(period) + more, mode)

    def note(self, kind, time, body=b"", misc=0, tid=PID):
        return record(kind, body + halves(PID, tid) + words(clock(time), 0, self.id), misc)

    def exec(self, time, name="app"):
        return self.note(COMM, time, halves(PID, PID) + padded(name), 1 << 13)

    def map(self, time, path="/nowhere/app", start=CODE, size=4096, offset=4096, build_id=None):
        identity = (halves(len(build_id)) + build_id.ljust(20, b"\0")) if build_id else bytes(24)
        return self.note(MMAP2, time, halves(PID, PID) + words(start, size, offset) + identity
                         + halves(5, 2) + padded(path), USER | bool(build_id) << 14)

    def map_kernel(self, path="[kernel.kallsyms]_text", start=TEXT):
        return self.note(MMAP, None, halves(-1, 0) + words(start, 0x10000, start) + padded(path),
                         KERNEL)

    def start(self):
        return self.exec(0) + self.map(0)


def listed_build(path, build_id, mode=USER, sized=True):
    return record(0, halves(-1) + build_id.ljust(20, b"\0") + halves(len(build_id) * sized)
                  + padded(path), mode | sized << 15)


def perf_data(events, *records, arch="x86_64", host="elsewhere", features=None):
    names = b"".join(each.attr + halves(1) + string(each.name) + words(each.id) for each in events)
    features = {3: string(host), 4: string(os.uname().release), 6: string(arch),
                12: halves(len(events), 128) + names, **(features or {})}
    ids = words(*(each.id for each in events))
    attrs = b"".join(each.attr + words(104 + 8 * i, 8) for i, each in enumerate(events))
    data, start = b"".join(records), 104 + len(ids) + len(attrs)
    table, contents = b"", b""
    for _, content in sorted(features.items()):
        table += words(start + len(data) + 16 * len(features) + len(contents), len(content))
        contents += content
    return (b"PERFILE2" + words(104, 144, 104 + len(ids), len(attrs), start, len(data), 0, 0)
            + sum(1 << bit for bit in features).to_bytes(32, "little")
            + ids + attrs + data + table + contents)


def plain(count="3", **options):
    event = Event()
    return perf_data([event], event.start(), *(event.sample(i + 1) for i in range(int(count))),
                     **options)


def without_cpus():
    event = Event(fields=USUAL & ~CPU)
    return perf_data([event], event.sample(1))


def piped():
    event = Event()
    return (b"PERFILE2" + words(16) + record(64, event.attr + words(event.id))
            + record(78, words(2, event.id) + padded("ticks"))
            + record(80, words(3) + string("far"))
            + record(66, halves(16, 0)) + b"\xff" * 16 + event.start() + event.sample(1))


def disorder(rounds):
    """The second CPU's ring comes a round late, with the mappings."""
    event, end = Event(), ROUND * (rounds == "rounds")
    return perf_data([event], event.sample(2), event.sample(4), end, event.start(),
                     event.map(3, "/nowhere/later"), event.sample(1), end, event.sample(5), end)


def group():
    """A leader that samples for its member, after a dummy. Each counter has an id and losses."""
    dummy = Event("dummy:u", config=9)
    leader, member = (Event(name, 0, config, USUAL | READ, period, read=4 | 8 | 16)
                      for name, config, period in (("cycles", 0, 1000), ("instructions", 1, 0)))
    samples = (leader.sample(i + 1, more=words(2, cycles, leader.id, 0, done, member.id, 0))
               for i, (cycles, done) in enumerate(((1000, 300), (2100, 300), (3300, 800))))
    return perf_data([dummy, leader, member], dummy.start(), *samples)


def hybrid():
    events = [Event(name, 0, config) for name, config in (
        ("cpu_atom/cycles/P", 7 << 32), ("cpu_core/cycles/P", 4 << 32), ("cpu_core/slots/", 99),
        ("branches", 4), ("branches", 4))]
    return perf_data(events, events[0].start(),
                     *(each.sample(i, period=i) for i, each in enumerate(events, 1)))


def gaps():
    """perf repeats the ring's 5 losses at the end; the hardware's 2 are others."""
    event = Event()
    throttles = (event.note(kind, time, words(clock(time), event.id, stream)) for kind, time, stream
                 in ((THROTTLE, 2, 1), (THROTTLE, 3, 2), (UNTHROTTLE, 4, 1), (UNTHROTTLE, 6, 2)))
    return perf_data([event], event.start(), event.sample(1), *throttles,
                     event.note(LOST, 7, words(event.id, 5)), event.note(LOST_SAMPLES, 8, words(2)),
                     event.note(LOST_SAMPLES, None, words(5)))


def wall_clock():
    """The clock showed 999 s at 2020-09-13 12:26:40."""
    return plain(features={29: halves(1, 1) + words(16 * 10**17, 999 * 10**9)})


def switches():
    """Asleep for 10 ms, preempted for 3, a wait across a loss, and 4 ms open at the end."""
    event = Event()
    out, preempted = 1 << 13, 3 << 13
    changes = (event.note(SWITCH, time, misc=misc) for time, misc in (
        (1, out), (11, 0), (12, preempted), (15, 0), (16, out), (90, 0), (91, out)))
    return perf_data([event], event.start(), *changes, event.note(LOST, 50, words(event.id, 1)),
                     event.sample(95, tid=PID + 1))


def scheduler(cpus="1"):
    """The same first two waits, from the tracepoint on every CPU."""
    event = Event("sched:sched_switch", 2, 300, USUAL | CHAIN | RAW, 1)
    fields = "name: sched_switch\n" + "".join(
        f"\tfield:int {name};\toffset:{offset};\tsize:4;\n"
        for name, offset in (("prev_pid", 8), ("prev_state", 16), ("next_pid", 24)))
    samples = (event.sample(time, pid=old, tid=old, period=1, more=words(2, IN_USER, CODE)
                            + halves(28, 0, 0, old, 0, state, 0, new))
               for time, old, state, new in ((1, PID, 1, 0), (11, 0, 0, PID), (12, PID, 256, 0),
                                             (15, 0, 0, PID)))
    return perf_data([event], event.start(), *samples,
                     features={1: fields.encode(), 7: halves(int(cpus), int(cpus))})


def kernel(build_id=KERNEL_ID.hex()):
    """Samples 0x110 into the image, into two modules, and into a BPF program."""
    event, bases = Event(), [TEXT + offset for offset in (0, 1 << 24, 2 << 24, 3 << 24)]
    return perf_data(
        [event], event.map_kernel(), event.map_kernel("/lib/modules/x/kept-mod.ko.xz", bases[1]),
        event.map_kernel("[moved]", bases[2]), event.start(),
        event.note(KSYMBOL, None, words(bases[3]) + halves(0x200, 1) + padded("bpf_prog_filter")),
        *(event.sample(i + 1, base + 0x110, mode=KERNEL) for i, base in enumerate(bases)),
        features={2: listed_build("[kernel.kallsyms]", bytes.fromhex(build_id), KERNEL)})


def binary(path, how, function="main"):
    """One sample in the function. `how` says where the file has the binary's build id."""
    def printed(*command):
        return [line.split() for line in subprocess.check_output([*command, path], text=True)
                .splitlines()]

    offset, address, _, size = next([int(word, 16) for word in line[1:5]]
                                    for line in printed("readelf", "-lW") if line[7:8] == ["E"])
    ip = next(int(line[0], 16) for line in printed("nm") if line[-1] == function)
    build_id = next(bytes.fromhex(line[-1]) for line in printed("readelf", "-n") if "ID:" in line)
    event, page = Event(), offset % 4096
    builds = {"listed": listed_build(path, build_id),
              "padded": listed_build(path, build_id, sized=False),
              "twice": listed_build(path, build_id) + listed_build(path, KERNEL_ID)}
    return perf_data([event], event.exec(0),
                     event.map(0, path, CODE, -(-(size + page) // 4096) * 4096, offset - page,
                               build_id if how == "mapped" else None),
                     event.sample(1, CODE + page + ip - address),
                     features={2: builds.get(how, b"")})


def generated(pid, host):
    global PID
    PID = int(pid)
    event = Event()
    return perf_data([event], event.exec(0), event.map(0, "//anon"),
                     event.sample(1, pid=PID, tid=PID), host=host)


def branch_stack(kind="0"):
    """At 0x10, 3 taken and 1 of them missed; at 0x20, 1 taken; and an empty entry."""
    event = Event("cycles", 0, 0, USUAL | BRANCHES, branches=1 << 3 | 1 << 17)
    entries = [(address, 0, int(kind) << 20 | flag) for address, flag in (
        (CODE + 16, 1), (CODE + 16, 2), (CODE + 32, 2), (CODE + 16, 2), (0, 2))]
    return perf_data([event], event.start(), event.sample(
        1, more=words(len(entries), 9, *(word for entry in entries for word in entry))))


def call_branches():
    """The CPU's list of open calls: with 2 of them, and full with 8."""
    event = Event("cycles", 0, 0, USUAL | CHAIN | BRANCHES, branches=1 << 11)
    return perf_data([event], event.start(), *(event.sample(depth, more=words(
        2, IN_USER, CODE, depth, *(word for i in range(depth) for word in (CODE + 16 + i, 0, 0))))
        for depth in (2, 8)))


def write_program(arch):
    """An ELF file of a page of code that is all zeros, with its entry at 0x1040."""
    header = struct.pack("<HHIQQQI6H", 3, 183 if arch == "aarch64" else 62, 1, 0x1040, 64, 0, 0,
                         64, 56, 1, 0, 0, 0)
    segment = halves(1, 5) + words(4096, 4096, 4096, 4096, 4096, 4096)
    with open("code", "wb") as file:
        file.write((b"\x7fELF\2\1\1".ljust(16, b"\0") + header + segment).ljust(8192, b"\0"))
    return os.path.abspath("code")


def copied_stack(arch, mask=None):
    """Frame records for three frames; then copies that end after two, in two threads."""
    full, places = {"aarch64": (2**33 - 1, (29, 31, 32))}.get(arch, (0xFF0FFF, (6, 7, 8)))
    mask, top = int(mask, 16) if mask else full, 0x7FFF0000
    event = Event(fields=USUAL | ADDR | REGISTERS | STACK, registers=mask)
    values = dict(zip(places, (top, top, CODE + 4)))
    registers = words(2, *(values.get(bit, 0) for bit in range(64) if mask >> bit & 1))
    memory = words(top + 16, CODE + 0x21, top + 32, CODE + 0x41, 0, 0) + b"SECRET-IN-MEMORY"
    return perf_data([event], event.exec(0), event.map(0, write_program(arch)), *(event.sample(
        time, CODE + 4, tid, data=0xD000 + time,
        more=registers + words(len(memory)) + memory + words(size))
        for time, tid, size in ((1, PID, len(memory)), (2, PID, 16), (3, PID + 1, 16))), arch=arch)


def zstd_block(content, kind=0, size=None):
    return ((size or len(content)) << 3 | kind << 1).to_bytes(3, "little") + content


ZSTD_START = bytes.fromhex("28b52ffd 00 58")


def packed(form):
    """One zstd stream in pieces of 37 bytes, which records and rounds take no heed of."""
    event = Event()
    stream = ZSTD_START + b"".join(map(zstd_block, (
        event.start(), event.sample(2) + event.sample(1)[:20], event.sample(1)[20:])))
    if form == "bomb":
        stream += zstd_block(b"\x08", 1, 128 * 1024) * 4000
    elif form == "damaged":
        stream += zstd_block(b"x", 3)
    step = 37 if form in ("old", "new") else len(stream) - 4
    pieces = [stream[i:i + step] for i in range(0, len(stream), step)]
    return perf_data([event], *(record(83, words(len(piece)) + piece + bytes(-len(piece) % 8))
                                if form == "new" else record(81, piece) for piece in pieces))


def unusable():
    event = Event(fields=USUAL | RAW)
    stranger = Event()
    return perf_data([event, Event("intel_pt//", 8)], event.start(), record(55), record(200),
                     record(71, words(24, 0, 0, 0, 0)) + b"\xff" * 24, stranger.sample(1),
                     event.sample(2, more=halves(4, 0)), event.sample(3, more=halves(400, 0)),
                     event.sample(4, more=halves(4, 0), mode=GUEST))


def refused(kind):
    event = Event()
    return {"big-endian": b"2ELIFREP" + plain()[8:],
            "ancient": b"PERFFILE" + plain()[8:],
            "directory": plain(features={24: words(1)}),
            "stat": perf_data([event], record(76, bytes(40))),
            "header": b"PERFILE2" + words(17) + plain()[16:],
            "attrs": plain()[:16] + words(7) + plain()[24:],
            "eventless": b"PERFILE2" + words(16) + ROUND}[kind]


def killed():
    """No size, no features, and half a record."""
    whole = plain()
    start, size = struct.unpack_from("<QQ", whole, 40)
    return whole[:48] + words(0) + whole[56:start + size - 20]


if __name__ == "__main__":
    sys.stdout.buffer.write(globals()[sys.argv[1]](*sys.argv[2:]))
