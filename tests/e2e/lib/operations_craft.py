"""operations_craft.py SCENE [ARGUMENT...] >FILE: perf.data files of Arm SPE and AMD IBS.

No CPU wrote them. They follow Linux's layouts, and operations.bats has perf decode them too.
"""
import os
import struct
import subprocess
import sys

from perf_craft import (ADDR, CODE, EXIT, FORK, MMAP2, PID, RAW, ROUND, TEXT, USUAL, Event, clock,
                        halves, padded, perf_data, record, string, words)

SPE_TYPE, IBS_TYPE, PERIOD = 8, 11, 4096
AUX, ITRACE_START, SWITCH = 11, 12, 14
RETIRED, L1_ACCESS, L1_REFILL, TLB_WALK, NOT_TAKEN, MISPREDICTED, LAST_ACCESS, LAST_MISS, REMOTE = (
    1 << bit for bit in (1, 2, 3, 5, 6, 7, 8, 9, 10))
CONDITIONAL, INDIRECT, CALL, RETURN = 1, 2, 1 << 3, 2 << 3
DATA, WORKER, NOBODY = 0x5500001000, PID + 1, 2**32 - 1


def configured(name, kind, config, filters=(0, 0), fields=USUAL):
    event = Event(name, kind, config, fields, PERIOD)
    event.attr = event.attr[:56] + words(*filters) + event.attr[72:]
    return event


def packet(header, payload):
    return bytes([header]) + payload.to_bytes(1 << (header >> 4 & 3), "little")


def operation(time, ip, events, *packets, context=None):
    """The system counter runs at 100 MHz, from the 900th second of the clock."""
    level = 2 if ip >> 63 else 0
    return (packet(0xB0, ip % 2**56 | level << 61 | 1 << 63)
            + (packet(0x65, context) if context else b"") + b"".join(packets)
            + packet(0x52, events) + bytes(3)
            + (b"\1" if time is None else packet(0x71, (clock(time) - 9 * 10**11) // 10)))


def branch(time, ip, subclass=CONDITIONAL, events=RETIRED, context=None):
    return operation(time, ip, events, packet(0x98, 9), packet(0x4A, subclass),
                     packet(0xB1, CODE | 1 << 63), context=context)


def access(time, address, subclass, events, latency, source=None):
    """With an issue latency, a physical address, and a counter that has a long header."""
    return operation(time, CODE + 0x80, RETIRED | events, packet(0x99, 5), packet(0x98, latency),
                     b"\x21" + packet(0x98, 77), packet(0x49, subclass), packet(0xB2, address),
                     packet(0xB3, 0x12345 | 1 << 63),
                     b"" if source is None else packet(0x43, source), context=PID)


def piece(data, offset=0, index=0, tid=NOBODY, cpu=0):
    data += bytes(-len(data) % 8)
    return record(71, words(len(data), offset, 0) + halves(index, tid, cpu, 0)) + data


def spe_file(event, *records, midr="0x00000000481fd010", description=words(SPE_TYPE, 1)):
    conversion = record(79, words(20, 10 << 20, 9 * 10**11, 0, 0) + b"\1" + bytes(7))
    return perf_data([event], conversion, record(70, halves(4, 0) + description), event.start(),
                     event.note(ITRACE_START, 0.5, halves(PID, PID)), *records, ROUND,
                     arch="aarch64", features={9: string(midr), 7: halves(2, 2)})


def spe_event(filters=(0, 0)):
    return configured("arm_spe_0//", SPE_TYPE, 1, filters)


def ending(event, time):
    return event.note(EXIT, time, halves(PID, PID, PID, PID) + words(clock(time)))


def spe_branches(event_filter="0", least_latency="0", form="1"):
    """At 0x10, 20 ran and 5 missed, and one never retired. The trace comes after the exit."""
    event = spe_event((int(event_filter, 0), int(least_latency)))
    trace = [branch(1 + i, CODE + 0x10, events=RETIRED | NOT_TAKEN * (i % 2)
                    | MISPREDICTED * (i % 4 == 0)) for i in range(20)]
    trace += [branch(21, CODE + 0x10, events=MISPREDICTED),
              branch(22, CODE + 0x20, INDIRECT, RETIRED | MISPREDICTED),
              branch(23, CODE + 0x30, INDIRECT | RETURN), branch(24, CODE + 0x40, CALL),
              branch(25, CODE + 0x50, 0), branch(26, TEXT + 0x10),
              operation(27, CODE + 0x60, RETIRED, packet(0x48, 0))]
    first, second = b"".join(trace[:9]), b"".join(trace[9:])
    return spe_file(event, ending(event, 30), piece(first), piece(second, len(first)),
                    description=words(SPE_TYPE, 1) if form == "1" else words(2, 4, SPE_TYPE, 0))


def spe_accesses(midr):
    event, missed = spe_event(), L1_ACCESS | L1_REFILL
    return spe_file(event, ending(event, 30), piece(
        access(1, DATA | 0x0B << 56, 0, L1_ACCESS, 4)
        + access(2, DATA + 8, 0, missed | LAST_ACCESS, 40)
        + access(3, DATA + 16, 0, missed | LAST_ACCESS | LAST_MISS | TLB_WALK, 400, 9)
        + access(4, DATA + 24, 0x07, missed | REMOTE, 900)
        + access(5, 0xFFFF000012345678, 1, L1_ACCESS, 6)), midr=midr)


def spe_threads(how):
    """One branch of the main thread, then two of a worker, told apart in one of three ways."""
    event = spe_event()
    named = how == "context"
    fork = event.note(FORK, 0.7, halves(PID, PID, WORKER, PID) + words(clock(0.7)))
    switch = event.note(SWITCH, 2, tid=WORKER) if how == "switch" else b""
    if how == "untimed":
        pieces = (piece(branch(None, CODE), tid=PID, cpu=NOBODY)
                  + piece(branch(None, CODE) * 2, index=1, tid=WORKER, cpu=NOBODY))
    else:
        pieces = piece(branch(1, CODE, context=named and PID)
                       + branch(3, CODE, context=named and WORKER) * 2)
    return spe_file(event, fork, switch, ending(event, 30), pieces)


def spe_damaged():
    """Three whole records. One is cut and spoils the next; a snapshot repeats the first."""
    event, whole = spe_event(), branch(1, CODE)
    whole = bytes(-len(whole) % 8) + whole
    return spe_file(event, event.note(AUX, 5, words(0, 0, 1)), ending(event, 30), piece(whole),
                    piece(whole * 2 + whole[:-12] + whole * 2 + whole[:-4]))


def ibs(capabilities="0xbff", config="0x80000"):
    """The same first 20 branches as in SPE's; a return; a lost address; and five accesses."""
    event = configured("ibs_op//", IBS_TYPE, int(config, 0), fields=USUAL | RAW)
    retired, missed, load = 1 << 37, 1 << 7, 1 | 1 << 17
    beyond = load | missed | 1 << 20
    operations = [(0x10, retired | (i % 2) << 35 | (i % 4 == 0) << 36, 0, 0) for i in range(20)]
    operations += [(0x30, retired | 3 << 34, 0, 0), (0x10, retired | 1 << 38, 0, 0),
                   (0x80, 0, 0, load), (0x80, 0, 0, load | missed | 14 << 32),
                   (0x80, 0, 3 | 1 << 4, beyond | 3 << 2 | 500 << 32),
                   (0x80, 0, 2, beyond | 1 << 16 | 90 << 32), (0x80, 0, 0, 2 | 1 << 15 | 1 << 17)]
    samples = (event.sample(1 + i, CODE + at, period=PERIOD, more=struct.pack(
        "<II8Q", 68, int(capabilities, 0), 0xE0100, CODE + at, outcome, fabric, cache, DATA + i,
        0, 0)) for i, (at, outcome, fabric, cache) in enumerate(operations))
    return perf_data([event], event.start(), *samples, features={
        9: string("AuthenticAMD,25,17,1"),
        16: halves(2, 4) + string("cpu") + halves(IBS_TYPE) + string("ibs_op")})


def memory(path):
    """As of perf mem record: two threads in one line of the program's `stats`; a remote load from
    the heap, many from a file, and a page fault, which is no access. A line has 128 bytes."""
    fields = USUAL | ADDR | 1 << 14 | 1 << 15
    event = configured("cpu/mem-loads,ldlat=30/P", 4, 0x1CD, fields=fields)
    symbols = subprocess.check_output(["nm", path], text=True).split()
    stats, base = int(symbols[symbols.index("stats") - 2], 16), 0x560000000000
    build_id = bytes.fromhex(subprocess.check_output(["readelf", "-n", path], text=True)
                             .split("Build ID:")[1].split()[0])
    load, hit, modified, locked = 2, 2 << 5, 1 << 23, 1 << 25

    def touch(time, address, latency, source, tid=PID):
        sample = event.sample(time, base + 0x1000, tid, data=address, more=words(latency, source))
        return sample[:48] + words(tid - PID) + sample[56:]  # a CPU for each thread

    def map_data(name, start):
        return event.note(MMAP2, 0, halves(PID, PID) + words(start, 1 << 20, 0) + bytes(24)
                          + halves(3, 2) + padded(name), 2 | 1 << 13)

    fought = load | hit | 0x40 << 5 | modified | locked
    caches = halves(1, 1, 3, 128, 64, 8) + string("Unified") + string("32M") + string("0-1")
    return perf_data(
        [event], event.exec(0), event.map(0, path, base, 0x2000, 0, build_id),
        map_data("[heap]", DATA), map_data("/srv/table", 2 * DATA),
        *(touch(1 + i, base + stats + 8 * (i % 2), 100, fought, PID + i % 2) for i in range(60)),
        *(touch(70 + i, 2 * DATA + 256 * i, 10, load | hit | 8 << 5) for i in range(100)),
        touch(200, DATA, 1000, load | hit | 0x100 << 5), touch(201, DATA, 0, 1),
        arch=os.uname().machine, features={20: caches})


sys.stdout.buffer.write(globals()[sys.argv[1]](*sys.argv[2:]))
