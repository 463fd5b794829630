"""scenes.py SCENE [ARGUMENT...]: small programs that print what they measured of themselves."""
import os
import sys
import threading
import time

spent = {}


def spin(count):
    total = 0
    for i in range(count):
        total += i * i  # the hot line
    return total


def burn(seconds):
    end = time.thread_time() + seconds
    while time.thread_time() < end:
        spin(5000)


def timed(function, *arguments):
    start = time.thread_time()
    function(*arguments)
    name = function.__name__
    spent[name] = spent.get(name, 0) + time.thread_time() - start


def print_shares():
    print("{%s}" % ", ".join('"%s": %f' % (name, 100 * seconds / sum(spent.values()))
                             for name, seconds in spent.items()))


def run_threads(*jobs):
    threads = [threading.Thread(target=job) for job in jobs]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()


def heavy(count):
    total = 0
    for i in range(3 * count):
        total += i * i


def light(count):
    total = 0
    for i in range(count):
        total += i * i


def nap():
    time.sleep(0.003)


def shares(seconds):
    """Two functions take turns, and then a third sleeps, which is where a late look finds it."""
    turn = 0
    while sum(spent.values()) < float(seconds):
        turn += 1
        timed(heavy, 20000 + turn * 7919 % 20000)
        timed(light, 20000 + turn * 7919 % 20000)
        timed(nap)
    print_shares()


def left(count):
    spin(3 * count)


def right(count):
    spin(count)


def callers(seconds):
    turn = 0
    while sum(spent.values()) < float(seconds):
        turn += 1
        timed(left, 5000 + turn * 7919 % 5000)
        timed(right, 5000 + turn * 7919 % 5000)
    print_shares()


class Größe:
    def berechne(self):
        burn(0.1)


def produce():
    for _ in range(10):
        burn(0.01)
        yield


def consume():
    for _ in produce():
        pass


def descend(depth):
    descend(depth - 1) if depth else burn(0.1)


def in_child():
    burn(0.1)


def shapes():
    import asyncio
    import multiprocessing

    async def step():
        burn(0.01)
        await asyncio.sleep(0)

    async def serve():
        for _ in range(10):
            await step()

    Größe().berechne()
    consume()
    descend(300)
    asyncio.run(serve())
    run_threads(Größe().berechne)
    for method in "fork", "spawn":
        child = multiprocessing.get_context(method).Process(target=in_child)
        child.start()
        child.join()


def called_back():
    burn(0.2)


def through_c():
    import extension
    extension.call_back(called_back)
    extension.spin(0.2)


def allocate_through_c():
    import extension
    extension.call_back(drop)


def in_kernel():
    with open("/dev/urandom", "rb", buffering=0) as source:
        end = time.thread_time() + 0.2
        while time.thread_time() < end:
            source.read(1 << 18)


def short_lived_code():
    """Each function is freed before the next is made, which then gets its address."""
    for number in range(40):
        scope = {"burn": burn, "even": even, "odd": odd}
        kind = ("even", "odd")[number % 2]
        exec("def made_%s_%d(): %s()" % (kind, number, kind), scope)
        scope["made_%s_%d" % (kind, number)]()
        scope.clear()


def one_line():
    (lambda: sum(range(10 ** 7)))()  # all of it


def even():
    burn(0.01)


def odd():
    burn(0.01)


def serve_for_ever():
    open("ready", "w").close()
    while True:
        callers(sum(spent.values()) + 1000)


def render():
    burn(0.6)


def parse():
    burn(0.2)


def gil():
    run_threads(render, parse, lambda: time.sleep(0.3))


def hog():
    burn(0.5)


def answer(other):
    while other.is_alive():
        time.sleep(0.001)


def hogged_gil():
    """The turns are long, so that handing over counts for little even on a busy machine."""
    sys.setswitchinterval(0.15)
    begin = threading.Event()
    other = threading.Thread(target=lambda: begin.wait() and hog())
    other.start()
    start = time.monotonic_ns()
    begin.set()
    answer(other)
    other.join()
    print(time.monotonic_ns() - start)


def resting_pool():
    from concurrent.futures import ThreadPoolExecutor
    with ThreadPoolExecutor(1) as pool:
        pool.submit(int).result()
        time.sleep(0.3)


def doze_long():
    time.sleep(0.3)


def doze_short():
    time.sleep(0.1)


def waits():
    """All of these have one native stack."""
    for doze in doze_short, doze_long:
        start = time.monotonic_ns()
        doze()
        spent[doze.__name__] = time.monotonic_ns() - start
    print('{"doze_short": %(doze_short)d, "doze_long": %(doze_long)d}' % spent)


def keep(kept):
    kept.append(bytearray(1 << 20))  # kept


def drop():
    bytearray(1 << 20)


def heap():
    kept = []
    for _ in range(30):
        keep(kept)
        drop()
        drop()
    os._exit(0)


def save(file):
    os.write(file, b"x" * 4096)


def log(file):
    os.write(file, b"x" * 100)


def files():
    burn(0.2)
    file = os.open("written", os.O_WRONLY | os.O_CREAT)
    for _ in range(50):
        save(file)
        log(file)


def abandoned_threads():
    """The interpreter frees the frames of these threads while they allocate and wait."""
    import queue
    import zlib

    def work():
        while True:
            zlib.compress(bytes(1 << 12))
            try:
                queue.Queue().get(timeout=0.0001)
            except queue.Empty:
                pass

    for _ in range(4):
        threading.Thread(target=work, daemon=True).start()
    burn(0.05)
    print("done")


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
