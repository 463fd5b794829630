"""What --data adds to the recorder's work for each sample."""
from harness import Bench, compile_workload, report, run, running
from server import SYSBENCH, mariadb

SECONDS = 4


def microseconds_a_sample(pid: int, *options: object) -> float:
    usage = run("krecord", "-o", "data.data", "--embed", "names", "-F", 9999, "-d", SECONDS,
                "-p", pid, *options)
    return 1e6 * usage.cpu_seconds / int(report("data.data", "info")["recording"]["samples"])


def measure(bench: Bench, name: str, pid: int) -> None:
    pairs = [(microseconds_a_sample(pid), microseconds_a_sample(pid, "--data"))
             for _ in range(bench.runs)]
    addressed = report("data.data", "data", "--addresses", "registers")["addressed_pct"]
    bench.show(f"{name}: --data adds to a sample", [after - before for before, after in pairs],
               "us", f"to {pairs[0][0]:.1f} us; {addressed:.0f}% have an address", most=2)


def data(bench: Bench) -> None:
    with running(compile_workload("data_scenes"), "columns", 10**7) as walker:
        measure(bench, "a column walk", walker.pid)
    with mariadb() as pid, running(*SYSBENCH, "--threads=8", "--time=0", "run"):
        measure(bench, "MariaDB", pid)
