"""craft_threads.py SCENE [NAME] >RECORDING: a second of threads whose every wait is known.

Times are in milliseconds. A stack is a string of functions, root first.
"""
import os
import sys

from craft import (END, EVENT, FRAME_NAMES, FRAMES, FUNCTION, HEADER, MODULE, PREAMBLE, STACKS,
                   STATUS, THREAD, chunk, encode, record)

CAPTURE, LOCK, INTERVAL, LONG_WAITS = 32, 33, 35, 36
MUTEX, SLEEP, JOIN, IO, RUNQUEUE = 1, 3, 4, 5, 6
UNKNOWN, BY_THREAD, BY_PROCESS, BY_TIMER, BY_DISK, BY_NONE = 0, 1, 2, 3, 4, 7
TRACE_MEASURES = 0x1FEF9
MS = 1000000


class Scene:
    def __init__(self):
        self.records, self.spans, self.waits, self.stacks = [], [], [], {(): 0}

    def stack(self, text):
        path = tuple(os.fsencode(text).split())
        for depth in range(1, len(path) + 1):
            if path[:depth] not in self.stacks:
                number = len(self.stacks)
                self.records += [
                    encode(FRAMES, encode(number, 1) + b"\1" + encode(number << 13)),
                    encode(STACKS, encode(number + 1, self.stacks[path[:depth - 1]], 1, number)),
                    record(FUNCTION, number, 1, path[depth - 1], b"", number << 12, 16),
                    record(FRAME_NAMES, [(number, number)])]
                self.stacks[path[:depth]] = number + 1
        return self.stacks[path]

    def thread(self, name, running):
        number = len(self.spans) + 1
        self.records.append(record(THREAD, number, 100, 100 + number, os.fsencode(name), b"work"))
        self.spans.append((number, 0, 1000 * MS, running * MS, 30, 20, 10, 1, 1))
        return number

    def wait(self, thread, stack, reason, start, length, kind, waker=0, spin=0, queue=0, name=""):
        self.waits.append((
            reason, int(reason == MUTEX), 0, thread, self.stack(stack), start * MS, length * MS,
            spin * MS, queue * MS, 0, [], 1, 0, 0, b"fsync" if kind == BY_DISK else b"",
            kind, waker, 0, 0, os.fsencode(name)))

    def recording(self):
        return PREAMBLE + chunk(b"".join([
            record(HEADER, b"craft", b"x86_64", b"host", b"6.1", b"cpu", 1, 0, 0, b"", [b"work"]),
            record(EVENT, 1, b"cpu-clock", 1, 1000),
            record(MODULE, 1, 1, b"/nowhere/work", b""),
            *self.records,
            record(CAPTURE, 0, TRACE_MEASURES, MS, 0),
            record(LOCK, 1, 1, 100, 0x4000, b"table", 0),
            record(INTERVAL, 0, 1000 * MS, [], [], [], [], self.spans),
            record(LONG_WAITS, self.waits),
            record(STATUS, 1000 * MS, 1000 * MS + 1),
            record(END, 0, 1)]))


def parts(scene):
    """One thread has some of everything, and 50 ms that nothing explains."""
    mixed, other = scene.thread("mixed", 100), scene.thread("other", 1000)
    scene.wait(mixed, "serve nap", SLEEP, 0, 400, BY_TIMER)
    scene.wait(mixed, "serve take", MUTEX, 500, 250, BY_THREAD, other, spin=20, queue=30)
    scene.wait(mixed, "serve collect", JOIN, 750, 150, BY_THREAD, other)
    scene.wait(mixed, "serve", RUNQUEUE, 900, 70, BY_NONE)


def add_pool(scene, count):
    for number in range(count):
        scene.wait(scene.thread(f"pool-{number}", 0), "rest nap", SLEEP, 0, 1000, BY_TIMER)


def add_clients(scene, count, running, reason, kind, name="client"):
    """Each waits 800 ms for the next one. Of the rest, it waits for `kind` when not running."""
    clients = [scene.thread(f"{name}{number}", running) for number in range(count)]
    for client, holder in zip(clients, clients[1:] + clients):
        scene.wait(client, f"{name} take", MUTEX, 0, 800, BY_THREAD, holder)
        scene.wait(client, f"{name} commit", reason, 800, 200 - running, kind, name=name)
    add_pool(scene, 50)


def knot(scene):
    """Two jobs of one name wait for each other, and a third for one of them."""
    left, right, third = (scene.thread("work", 300) for _ in range(3))
    scene.wait(left, "left take", MUTEX, 0, 700, BY_THREAD, right)
    scene.wait(right, "right take", MUTEX, 300, 700, BY_THREAD, left)
    scene.wait(third, "third collect", JOIN, 0, 700, BY_THREAD, left)


def unfinished(scene):
    """As at the end of a recording, one of the waits for the lock has no waker."""
    add_clients(scene, 5, 20, IO, BY_DISK)
    scene.wait(scene.thread("client9", 0), "client take", MUTEX, 0, 1000, UNKNOWN)


def idle(scene):
    """The main thread joins a pool that only sleeps."""
    add_pool(scene, 4)
    scene.wait(scene.thread("main", 0), "main collect", JOIN, 0, 1000, BY_THREAD, 1)


def chain(scene):
    """Forty jobs, each of which waits for the next."""
    threads = [scene.thread("stage", 500) for _ in range(40)]
    for thread in threads[:-1]:
        scene.wait(thread, f"stage{thread} collect", JOIN, 0, 500, BY_THREAD, thread + 1)


SCENES = {
    "parts": parts,
    "disk": lambda scene: add_clients(scene, 5, 20, IO, BY_DISK),
    "holders": lambda scene: add_clients(scene, 200, 180, IO, BY_DISK),
    "sleepers": lambda scene: add_clients(scene, 5, 1, SLEEP, BY_TIMER),
    "unknown": lambda scene: add_clients(scene, 5, 20, JOIN, UNKNOWN),
    "named": lambda scene, name: add_clients(scene, 5, 20, JOIN, BY_PROCESS, name),
    "unfinished": unfinished,
    "knot": knot,
    "idle": idle,
    "chain": chain,
}

if __name__ == "__main__":
    crafted = Scene()
    SCENES[sys.argv[1]](crafted, *sys.argv[2:])
    sys.stdout.buffer.write(crafted.recording())
