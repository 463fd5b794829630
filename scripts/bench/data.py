"""What --data adds to the recorder's work for each sample, and what its advice gains."""
from harness import Bench, compile_workload, report, run, running
from server import SYSBENCH, mariadb

SECONDS = 10
EACH_SAMPLE = "^(deduction_apply|access_sink_add|access_sink_write|node_map_locate)$"


def microseconds_under(functions: str) -> float:
    rows = report("recorder.data", "hotspots", "--focus", functions)["rows"]
    return float(sum(row["self_ns"] for row in rows) / 1e3)


def measure(bench: Bench, name: str, pid: int) -> None:
    """The recorder is itself profiled, as its whole time varies by more than --data adds."""
    costs = []
    for _ in range(bench.runs):
        run("krecord", "-o", "recorder.data", "-F", 2999, "--embed", "lines", "--",
            "krecord", "-o", "data.data", "--data", "--embed", "names", "-F", 9999, "-d", SECONDS,
            "-p", pid)
        data = report("data.data", "data", "--addresses", "registers")
        costs.append(microseconds_under(EACH_SAMPLE) / data["samples"])
    bench.show(f"{name}: --data adds to a sample", costs, "us",
               f"{data['addressed_pct']:.0f}% of {data['samples']} have an address", most=2)


def data(bench: Bench) -> None:
    scenes = compile_workload("data_scenes")
    for rule, scene in (("strided-access", "columns"), ("false-sharing", "fields")):
        rates = [[float(run(scenes, scene, *mended).output.split()[0])
                  for mended in (list[str](), ["mended"])] for _ in range(bench.runs)]
        bench.show(f"{rule}: speed, mended over before", [b / a for a, b in rates], "x", least=1.1)
    with running(scenes, "columns", 10**7) as walker:
        measure(bench, "a column walk", walker.pid)
    with mariadb() as pid, running(*SYSBENCH, "--threads=8", "--time=0", "run"):
        measure(bench, "MariaDB", pid)
