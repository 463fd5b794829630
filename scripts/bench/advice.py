"""Whether following each rule's suggestion helps, and whether healthy servers are left alone."""
import os
import shutil
import subprocess
from dataclasses import dataclass, field
from pathlib import Path
from typing import Callable, Sequence

from harness import (ROOT, Bench, Command, compile_workload, report, run, running, timed, wait_for,
                     words)
from server import SYSBENCH, mariadb

EXAMPLES = ROOT / "docs/examples"


def wall(command: Command) -> float:
    return run(*command).seconds


def cpu(command: Command) -> float:
    return run(*command).cpu_seconds


def memory(command: Command) -> float:
    return timed(*command)[1]


@dataclass
class Remedy:
    rule: str
    before: Command
    after: Command
    options: Sequence[str] = field(default_factory=list)
    cost: Callable[[Command], float] = wall


def findings(*arguments: object) -> list[str]:
    run("krecord", "-o", "advice.data", *arguments)
    return [row["rule"] for row in report("advice.data", "advice")["rows"]]


def build(name: str, source: str, *flags: str, edit: tuple[str, str] = ("", "")) -> str:
    Path(f"{name}.c").write_text((EXAMPLES / source).read_text().replace(*edit))
    run("gcc", "-g", *flags, "-o", name, f"{name}.c")
    return f"./{name}"


def scene(rule: str, name: str, *options: str,
          cost: Callable[[Command], float] = wall) -> Remedy:
    return Remedy(rule, ["./remedies", name], ["./remedies", name, "mended"], options, cost)


def native_remedies() -> list[Remedy]:
    restrict = ("(float *product", "(float *restrict product")
    io_scenes = compile_workload("io_scenes")
    sort = ("/* sort_pixels(); */", "sort_pixels();")
    return [
        scene("short-critical-section", "tally", "--locks", "-F", "2999"),
        scene("long-critical-section", "hold", "--locks"),
        scene("runtime-lock", "log", "--locks"),
        scene("spinning", "spin", cost=cpu),
        scene("sleep-polling", "nap", "--locks"),
        scene("oversubscribed", "crowd"),
        scene("thread-imbalance", "share"),
        scene("page-faults", "touch"),
        scene("syscall-heavy", "read"),
        scene("allocator-heavy", "allocate"),
        scene("allocation-churn", "allocate", "--heap"),
        scene("memory-growth", "leak", cost=memory),
        scene("memory-leak", "leak", "--heap", cost=memory),
        scene("io-bound", "journal"),
        *(Remedy(rule, [io_scenes, name], [io_scenes, name, "mended"], ["--io"]) for rule, name in
          (("small-writes", "small"), ("synchronous-writes", "synced"),
           ("disk-saturated", "crowded"))),
        Remedy("unoptimized-build", [build("plain", "multiply.c", "-O0"), 256],
               [build("optimised", "multiply.c", "-O2"), 256]),
        Remedy("scalar-loop", ["./optimised"],
               [build("vector", "multiply.c", "-O3", edit=restrict)], ["-F", "4999"]),
        Remedy("branch-mispredicts", [build("unsorted", "filter.c", "-O2"), 200],
               [build("sorted", "filter.c", "-O2", edit=sort), 200], ["--branches=simulate"]),
    ]


def java_remedies() -> list[Remedy]:
    if not shutil.which("javac"):
        print("  the rules on garbage collection: not measured, as there is no JDK")
        return []
    run("javac", "-d", ".", ROOT / "tests/java/Hoard.java")
    java = ["java", "-XX:+UseSerialGC", "-XX:-DoEscapeAnalysis"]
    collecting = [*java, "-Xmx300m", "-Xmn16m", "-Dcollect=true", "Hoard"]
    return [Remedy("gc-pauses", [*java, "-Xmx16m", "Hoard", 300000],
                   [*java, "-Xms2g", "-Xmx2g", "Hoard", 300000]),
            Remedy("gc-heap-growth", [*collecting, 10**7], [*collecting, 1000], cost=memory)]


def show_verdict(bench: Bench, rule: str, before: list[str], after: list[str]) -> None:
    bench.show(f"{rule}: speaks before, and not after", [rule in before and rule not in after], "",
               f"{' '.join(before) or 'none'}; then {' '.join(after) or 'none'}", least=1)


def follow(bench: Bench, remedy: Remedy) -> None:
    if run(*remedy.before).output != run(*remedy.after).output:
        raise RuntimeError(f"the remedy for {remedy.rule} changes the program's answer")
    show_verdict(bench, remedy.rule, findings(*remedy.options, "--", *remedy.before),
                 findings(*remedy.options, "--", *remedy.after))
    ratios = [remedy.cost(remedy.before) / remedy.cost(remedy.after) for _ in range(bench.runs)]
    bench.show(f"{remedy.rule}: {remedy.cost.__name__}, before over after", ratios, "x", least=1.1)


def remedies(bench: Bench) -> None:
    compile_workload("remedies")
    for remedy in native_remedies() + java_remedies():
        follow(bench, remedy)
    for fault in (scene("deadlock", "deadlock", "--locks", "-d", "2"),
                  scene("memory-error", "overrun", "--heap-guard=all")):
        subprocess.run(words(["krecord", "-o", "advice.data", *fault.options, *fault.before]),
                       capture_output=True, check=False)
        before = [row["rule"] for row in report("advice.data", "advice")["rows"]]
        show_verdict(bench, fault.rule, before, findings(*fault.options, *fault.after))


def watch(bench: Bench, name: str, pid: int, load: Command) -> None:
    """Notes on the recording, as on a stripped server's names, are no advice on the server."""
    with running(*load):
        for options in (list[str](), ["--locks", "--io", "--data"]):
            run("krecord", "-o", "healthy.data", *options, "--children", "-p", pid, "-d", 4)
            rules = [row["rule"] for row in report("healthy.data", "advice")["rows"]
                     if row["severity"] != "note"]
            bench.show(f"{name} {' '.join(options)}: findings", [len(rules)], "", " ".join(rules),
                       most=0)


def watch_postgresql(bench: Bench) -> None:
    """It refuses to run as root."""
    programs = max(Path("/usr/lib/postgresql").glob("*/bin"))
    user = [] if os.getuid() else ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"]
    home = Path("postgresql").resolve()
    home.mkdir()
    home.chmod(0o777)
    home.parent.chmod(0o711)
    run(*user, programs / "initdb", "--no-sync", "--auth=trust", "--username=bench", home / "data")
    client = [programs / "pgbench", "-h", home, "-U", "bench", "postgres"]
    with running(*user, programs / "postgres", "-D", home / "data", "-k", home,
                 "-c", "listen_addresses=") as server:
        wait_for(lambda: "ready" in "".join(path.read_text() for path in home.glob("data/*.pid")))
        run(*client, "--initialize", "--scale=10")
        watch(bench, "PostgreSQL, warming up", server.pid,
              [*client, "--client=2", "--rate=500", "--time=30"])


def healthy_servers(bench: Bench) -> None:
    with mariadb() as pid:
        watch(bench, "MariaDB", pid, [*SYSBENCH, "--threads=2", "--time=30", "run"])
        inserts = ["sysbench", "oltp_insert", *SYSBENCH[2:], "--threads=2", "--time=30", "run"]
        watch(bench, "MariaDB, filling its pool", pid, inserts)
    watch_postgresql(bench)
    with running("redis-server", "--port", 0, "--unixsocket", "redis.socket",
                 "--save", "") as server:
        wait_for(Path("redis.socket").exists)
        watch(bench, "redis, pipelined", server.pid,
              ["redis-benchmark", "-s", "redis.socket", "-q", "-t", "set,get", "-r", 10000,
               "-P", 64, "-n", 10**8])


def advice(bench: Bench) -> None:
    remedies(bench)
    healthy_servers(bench)
