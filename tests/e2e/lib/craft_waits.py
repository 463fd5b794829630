"""craft_waits.py SCENE >RECORDING: one second in which threads wait in a well-known way.

A stack is written "outer inner"; a name that ends in @kernel is the kernel's. Thread 1 is the main
one. The program's own functions mean nothing to the tools.
"""
import sys

from craft import (END, EVENT, FRAME_NAMES, FRAMES, FUNCTION, HEADER, MODULE, PREAMBLE, SAMPLES,
                   STACKS, STATUS, THREAD, chunk, encode, record)

CAPTURE, LOCK, INTERVAL, LONG_WAITS, HIDDEN_LOCKS = 32, 33, 35, 36, 38
MS = 1000000
PID = 100
START_UNIX_NS = 1800000000 * 1000 * MS
REASONS = {"mutex": 1, "semaphore": 1, "futex": 1, "cond": 2, "sleep": 3, "join": 4, "io": 5}
KINDS = {"futex": 0, "mutex": 1, "cond": 3, "semaphore": 4}
WAKERS = {None: 0, "process": 2, "timer": 3, "disk": 4, "network": 5}
LOCKS, BLAME, RUNQUEUE, OFF_CPU = 1, 8, 32, 64
CREW = (2, 3, 4, 5)

records = []
estimated_cost_ns = [0, 0]
stacks = {(): 0, ("[truncated]",): 1}
frames = {}
locks = {}


def frame(name):
    if name not in frames:
        number = frames[name] = len(frames) + 1
        bare, _, kernel = name.partition("@")
        module = 2 if kernel else 1
        records.extend([
            encode(FRAMES, encode(number, module) + b"\1" + encode(0x1000 * number << 1)),
            record(FUNCTION, number, module, bare.encode(), b"", 0x1000 * number, 16),
            record(FRAME_NAMES, [(number, number)])])
    return frames[name]


def stack(text):
    names = tuple(text.split())
    if names not in stacks:
        parent, last = stack(" ".join(names[:-1])), frame(names[-1])
        stacks[names] = len(stacks)
        records.append(encode(STACKS, encode(stacks[names], parent) + b"\1" + encode(last)))
    return stacks[names]


def lock(kind, which):
    """A name is a global, and a number an address."""
    if kind not in KINDS:
        return 0
    if which not in locks:
        locks[which] = len(locks) + 1
        name, address = (which, 0x4000 + 64 * len(locks)) if isinstance(which, str) else ("", which)
        records.append(record(LOCK, locks[which], KINDS[kind], PID, address, name.encode(), 0))
    return locks[which]


def work(threads, where, ms):
    for thread in threads:
        first = b"\x0d" + encode(2000, thread, MS << 1, stack(where) << 1)
        records.append(encode(SAMPLES, encode(1) + first + (b"\0" + encode(2000)) * (ms - 1)))


def wait(threads, where, kind, which=None, *, times=20, ms=30, start=0, by=None, at="",
         call="futex", kernel="", is_open=False):
    """Each waits so many times. `by` is a thread, a kind of waker, or "peers"."""
    for index, thread in enumerate(threads):
        woke = threads[index - 1] if by == "peers" else by
        waker = (1, woke, stack(at), PID) if isinstance(woke, int) else (WAKERS[woke], 0, 0, 0)
        own = lock(kind, which or 0x10000 + 64 * thread)
        manner = (1, 3 if by == "timer" else 1, stack(kernel), call.encode())
        wakes = [(1, woke, stack(at), ms * MS)] if kind == "mutex" and at else []
        records.append(record(LONG_WAITS, [
            (REASONS[kind], own, 0, thread, stack(where), (start + turn * 1000 // times) * MS,
             ms * MS, 0, 0, int(is_open), wakes, *manner, *waker) for turn in range(times)]))


def sleep(threads, where, ms):
    wait(threads, where, "sleep", ms=ms, by="timer", call="clock_nanosleep")


def serve_clients():
    work(CREW, "session execute parse", 50)
    wait(CREW, "session receive block", "io", ms=14, by="process", call="epoll_wait")


def lock_in_loop(kind="cond"):
    wait(CREW, "client acquire", kind, "row", by="peers", at="client commit")
    sleep(CREW, "client commit", 10)


def cond_for_each_waiter():
    serve_clients()
    wait(CREW, "session execute acquire", "cond", by="peers", at="session execute commit")
    wait([6], "session execute rarely acquire", "cond", times=1, is_open=True)


def cut_wait():
    wait(CREW, "client update row index acquire", "cond", by="peers", at="client commit")
    sleep(CREW, "client commit", 10)
    wait([6], "[truncated] update row index acquire", "cond", times=1, is_open=True)


def cut_waits_woken():
    wait(CREW, "client update row index acquire", "cond", by="peers", at="client commit")
    sleep(CREW, "client commit", 10)
    wait([6], "[truncated] update row index acquire", "cond", times=5, by=2, at="client commit")


def latch():
    serve_clients()
    wait(CREW, "session execute acquire block", "io", by="peers", at="session execute commit",
         call="epoll_wait", kernel="sys_epoll_wait@kernel ep_poll@kernel")
    wait([6], "janitor block", "io", ms=49, by="timer", call="epoll_wait")


def pool(kind="cond"):
    work(CREW, "worker run", 50)
    wait(CREW, "worker take", kind, "queue", by=1, at="main submit")


def bounded_queue():
    work([2], "consumer use", 300)
    work([3], "producer make", 300)
    wait([2], "consumer take", "cond", "changed", by=3, at="producer put")
    wait([3], "producer put", "cond", "changed", by=2, at="consumer take")


def followers(kind="cond"):
    work(CREW, "worker handle", 200)
    wait(CREW, "worker follow", kind, "leader", ms=27, by="peers", at="worker promote")
    wait(CREW, "worker lead", "io", ms=12, by="network", call="accept4")


def resting_pool():
    work(CREW, "worker run", 10)
    wait(CREW, "worker take", "cond", ms=49, by="peers", at="worker pass_on")


def self_feeding_pool():
    work(CREW, "worker run", 400)
    wait(CREW, "worker take", "cond", "queue", by="peers", at="worker run spawn")


def event_loops():
    work(CREW, "loop dispatch", 100)
    wait(CREW, "loop next", "io", by="peers", at="loop dispatch post", call="epoll_wait")


def dependencies():
    serve_clients()
    wait(CREW, "session execute ask", "cond", "answer", ms=10, by=6, at="helper answer")
    wait(CREW, "session execute fetch", "io", ms=8, by="network", call="recvfrom")
    wait(CREW, "session execute flush", "io", ms=6, by="disk", call="fsync")
    wait([1], "main finish", "join", times=1, ms=900, by=2)


def reused_address():
    for turn in range(40):
        wait([2], "pay", "mutex", 0x9000 + 64 * turn, times=1, ms=5, start=10 * turn, by=1,
             at="main order")
    wait([3], "look_up", "mutex", 0x9000 + 64 * 39, times=1, ms=50, start=500, by=1, at="main fill")


def one_lock_two_users():
    wait([2], "deposit", "mutex", 0x9000, by=3, at="withdraw")
    wait([3], "withdraw", "mutex", 0x9000, ms=10, by=2, at="deposit")


def one_wrapper():
    wait([2], "teller orders enter take", "mutex", 0x9000, by=1, at="main")
    wait([3], "teller cache enter take", "mutex", 0xa000, ms=10, by=1, at="main")


def runtimes():
    wait([2], "run take_gil", "cond", ms=40, by="timer")
    wait([3], "run ObjectMonitor::enter", "cond", ms=20)
    wait([4], "GangWorker::loop", "semaphore", ms=45)


def go():
    work([1], "main.main", 200)
    records.append(record(HIDDEN_LOCKS, PID, b"Go"))
    wait([2], "runtime.mstart runtime.sysmon runtime.usleep", "sleep", times=400, ms=2, by="timer")


def cut_stacks():
    work(CREW, "client", 50)
    wait(CREW, "client acquire", "mutex", "row", ms=8)
    wait(CREW, "[truncated] acquire", "mutex", "row", ms=2)
    sleep(CREW, "client", 10)


def traced_calls(where, call_cost_ms=0):
    estimated_cost_ns[:] = [int(call_cost_ms) * MS] * 2
    work([1], "main compute", 300)
    work([1], "main write do_syscall_64@kernel", 200)
    work([1], "main write do_syscall_64@kernel " + where, 400)


def late_blame():
    """Short waits all the time, whose blame is booked only at the end."""
    own, waiter = lock("mutex", "row"), stack("client acquire")
    for half in (0, 1):
        blames = [(own, 0, stack("client commit"), 600 * MS, waiter)] * half
        records.append(record(INTERVAL, half * 500 * MS, (half + 1) * 500 * MS,
                              [(1, own, 0, 2, waiter, 1000, 400 * MS, 0, 0, MS)], blames))


def timer():
    wait([2], "ticker rest", "cond", "tick", ms=49, by="timer")


def never_woken():
    work([1], "main compute", 200)
    wait(CREW, "worker take", "semaphore", "queue", times=1, ms=990, is_open=True)


def shut_down():
    wait(CREW, "worker take", "cond", times=1, ms=100, by=1, at="main stop")


def no_wakers():
    work(CREW, "client", 50)
    wait(CREW, "client acquire", "cond", "row")


SCENES = {each.__name__: each for each in (
    lock_in_loop, cond_for_each_waiter, latch, pool, bounded_queue, followers, resting_pool,
    self_feeding_pool, event_loops, dependencies, reused_address, one_lock_two_users, one_wrapper,
    runtimes, go, cut_stacks, traced_calls, late_blame, timer, never_woken, shut_down,
    no_wakers, cut_wait, cut_waits_woken)}


def recording(scene, *arguments):
    records.extend([
        record(HEADER, b"craft", b"x86_64", b"host", b"6.1", b"cpu", 1, START_UNIX_NS, 0, b"",
               [b"work"]),
        record(EVENT, 1, b"cpu-clock", 1, 1000),
        *(record(THREAD, each, PID, PID + each - 1, b"work", b"work") for each in range(1, 7)),
        record(MODULE, 1, 1, b"/nowhere/work", b""),
        record(MODULE, 2, 2, b"[kernel]", b""),
        record(CAPTURE, 0, LOCKS | BLAME | RUNQUEUE | OFF_CPU, MS, 0)])
    SCENES[scene](*arguments)
    records.extend([record(STATUS, 1000 * MS, 1000 * MS + 1, *[0] * 7, *estimated_cost_ns),
                    record(END, 0, 1)])
    return PREAMBLE + chunk(b"".join(records))


if __name__ == "__main__":
    sys.stdout.buffer.write(recording(*sys.argv[1:]))
