"""What --io costs redis, which does little but read and write."""
import os
import socket
import statistics
import time
from pathlib import Path

from cost import WINDOW_S, while_recording
from harness import Bench, report, running, wait_for


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


def commands_done() -> tuple[int, float]:
    with socket.socket(socket.AF_UNIX) as client:
        client.connect("redis.socket")
        client.sendall(b"INFO stats\r\n")
        with client.makefile() as lines:
            line = next(line for line in lines if line.startswith("total_commands_processed:"))
    return int(line.split(":")[1]), time.perf_counter()


def commands_a_second() -> float:
    before, started = commands_done()
    time.sleep(WINDOW_S)
    after, ended = commands_done()
    return (after - before) / (ended - started)


def io(bench: Bench) -> None:
    if os.geteuid() != 0:
        print("  not measured, as it needs root")
        return
    port = free_port()
    kept: dict[str, list[float]] = {"": [], "--io": []}
    with running("redis-server", "--bind", "127.0.0.1", "--port", port, "--save", "",
                 "--unixsocket", "redis.socket", "--logfile", "/dev/null") as server:
        wait_for(Path("redis.socket").exists)
        ours = ["krecord", "--embed", "names", "-o", "cost.data", "-p", server.pid]
        with running("redis-benchmark", "-h", "127.0.0.1", "-p", port, "--csv", "-t", "set",
                     "-n", 2000000000):
            time.sleep(1)
            alone = [commands_a_second()]
            for _ in range(max(bench.runs, 5)):
                for option, ratios in kept.items():
                    rate = while_recording([*ours, *option.split()], commands_a_second)
                    alone.append(commands_a_second())
                    ratios.append(rate / statistics.mean(alone[-2:]))
    bench.show("redis alone", [rate / 1e3 for rate in alone], "k/s")
    for option, ratios in kept.items():
        bench.show(f"it keeps, under krecord {option}", ratios, "", least=0.85 if option else None)
    bench.show("calls lost", [report("cost.data", "io")["lost_calls"]], "", most=0)
