"""kreport tui and top on a pseudo-terminal, with MariaDB under sysbench."""
import contextlib
import fcntl
import os
import pty
import re
import select
import statistics
import struct
import subprocess
import termios
import time
from pathlib import Path
from typing import Iterator

from harness import Bench, report, running, words
from server import MANY_SAMPLES, SYSBENCH, mariadb, under_load

# Through every view, then callers, callees, code, search, order, filters, measure and flame graph.
TOUR = [*"\t" * 12, "2", "j", " ", "G", "g", *"/mysql_execute_command", "\n", "c", "\x1b", "e", "C",
        "E", "a", "s", "A", "q", "2", "o", "j", "j", "j", "\n", "t", "\n", "U", "T", *"2s..9s",
        "\n", "U", "m", "G", "\n", "F", "j", "j", "j", "\n", "?", "q", "I", "2", "B", "j", "\n"]
PAUSE_S = 0.2
WATCH_S = 40


@contextlib.contextmanager
def on_terminal(*command: object) -> Iterator[tuple[int, int]]:
    """Its pid, and the other end of its terminal, which is 80 by 24."""
    screen, inner = pty.openpty()
    fcntl.ioctl(inner, termios.TIOCSWINSZ, struct.pack("4H", 24, 80, 0, 0))
    with subprocess.Popen(words(command), stdin=inner, stdout=inner, stderr=inner,
                          env={**os.environ, "TERM": "xterm-256color"}) as process:
        os.close(inner)
        try:
            yield process.pid, screen
        finally:
            process.terminate()
            with contextlib.suppress(OSError):
                while os.read(screen, 65536):
                    pass
    os.close(screen)


def await_text(screen: int, pattern: bytes) -> None:
    seen = b""
    while not re.search(pattern, seen):
        seen += os.read(screen, 65536)


def answer_ms(screen: int, key: str) -> float:
    """Until the last byte of the whole picture. The word that comes meanwhile does not count."""
    sent = last = time.perf_counter()
    os.write(screen, key.encode())
    is_working = False
    while select.select([screen], [], [], 30 if is_working else PAUSE_S)[0]:
        is_working = b"rking..." in os.read(screen, 65536)[-60:]
        last = time.perf_counter()
    return (last - sent) * 1000


def browsing(bench: Bench, file: str) -> None:
    tours = []
    for _ in range(bench.runs):
        with on_terminal("kreport", "tui", "-i", file) as (_, screen):
            await_text(screen, rb"\$ kreport")
            time.sleep(1)
            tours.append([answer_ms(screen, key) for key in TOUR])
    keys = [statistics.median(times) for times in zip(*tours)]
    slow = ", ".join(f"{key!r} {ms:.0f}" for key, ms in zip(TOUR, keys) if ms > 60)
    samples = report(file, "info")["recording"]["samples"]
    bench.show(f"tui: slowest of {len(TOUR)} keys", [max(keys)], "ms",
               f"{samples} samples; {slow}", most=100)


def resident_mb(pid: int) -> float:
    return int(re.findall(r"VmRSS:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[0]) * 1024e-6


def first_picture(bench: Bench, server: int, *options: str) -> None:
    seconds = []
    for _ in range(bench.runs):
        started = time.perf_counter()
        with on_terminal("kreport", "top", "-p", server, *options) as (_, screen):
            await_text(screen, rb"\d%")
            seconds.append(time.perf_counter() - started)
    bench.show(f"top {' '.join(options)}: first picture", seconds, "s", most=1.5)


def watching(bench: Bench, server: int) -> None:
    with on_terminal("kreport", "top", "-p", server, "--locks", "--window", "2s") as (pid, screen):
        readings = []
        for _ in range(WATCH_S):
            time.sleep(1)
            while select.select([screen], [], [], 0)[0]:
                os.read(screen, 65536)
            readings.append(resident_mb(pid))
        ticks = sum(map(int, Path(f"/proc/{pid}/stat").read_text().split()[13:15]))
    early, late = max(readings[WATCH_S // 4:WATCH_S // 2]), max(readings[-WATCH_S // 4:])
    bench.show("top --locks: memory, last quarter over second", [late / early], "x",
               f"{early:.0f} MB, then {late:.0f} MB; "
               f"{ticks / os.sysconf('SC_CLK_TCK') / WATCH_S:.1%} of a CPU", most=1.2)


def record_waits(server: int) -> None:
    """Beside sysbench and krecord, the server gets less than one CPU."""
    rate = 15000
    seconds = round(1.3 * MANY_SAMPLES / rate)
    under_load(seconds, ["krecord", "-o", "locks.data", "--locks", "-F", rate, "-p", server,
                         "-d", seconds])


def terminal(bench: Bench) -> None:
    with mariadb() as pid:
        with running(*SYSBENCH, "--threads=8", "--time=0", "run"):
            first_picture(bench, pid)
            first_picture(bench, pid, "--locks")
            watching(bench, pid)
        record_waits(pid)
    browsing(bench, "locks.data")
