"""craft_load.py SCENE >RECORDING: two seconds of a made-up program and the machine around it."""
import sys

from craft import record
from craft_leaves import recording

SYSTEM_LAYOUT, SYSTEM_SAMPLE = 64, 65
RESIDENT_KIB, IO_PRESSURE_US, DISK_READ, DISK_WRITTEN, OWN_READ, OWN_WRITTEN = 4, 11, 12, 13, 24, 25
MINOR_FAULTS, MAJOR_FAULTS = 20, 21
STEPS, STEP_US = 10, 200000


def load(values_at, data_kib_at=lambda step: 0):
    records = [record(SYSTEM_LAYOUT, [(0, 1, 1, 1)], [], 0, 0, 2)]
    for step in range(1, STEPS + 1):
        values = values_at(step)
        records.append(record(SYSTEM_SAMPLE, step * STEP_US, STEP_US,
                              [values.get(i, -1) + 1 for i in range(OWN_WRITTEN + 1)], [],
                              data_kib_at(step)))
    return b"".join(records)


def growing(data_kib_at, leaves=(("work", 2000),)):
    return recording(leaves, load(lambda step: {RESIDENT_KIB: 20480 * step}, data_kib_at))


def syncing(stalled_pct, leaves=(("work", 1040), ("fsync", 10))):
    values = {IO_PRESSURE_US: STEP_US * stalled_pct // 100, DISK_READ: 0, DISK_WRITTEN: 400000,
              OWN_READ: 0, OWN_WRITTEN: 100000}
    return recording(leaves, load(lambda step: values), blocked_ms=950)


def faulting(resident_kib):
    values = {RESIDENT_KIB: resident_kib, MINOR_FAULTS: 5000, MAJOR_FAULTS: 0}
    leaves = [("work", 1000), ("asm_exc_page_fault@kernel", 1000)]
    return recording(leaves, load(lambda step: values))


SCENES = {
    "faults-kept": lambda: faulting(200 * 1024),
    "faults-freed": lambda: faulting(40 * 1024),
    "leak": lambda: growing(lambda step: 20480 * step),
    "warm-up": lambda: growing(lambda step: 1 << 20),
    "unknown-mappings": lambda: growing(lambda step: 0),
    "sync": lambda: syncing(48),
    "sleep-and-sync": lambda: syncing(5),
    "database": lambda: syncing(48, [("work", 1000), ("fsync", 10), ("recv", 40)]),
    "mostly-kernel": lambda: recording([("malloc", 100), ("work", 100)], kernel_ms=1800),
    "some-kernel": lambda: recording([("malloc", 800), ("work", 800)], kernel_ms=400),
}

if __name__ == "__main__":
    sys.stdout.buffer.write(SCENES[sys.argv[1]]())
