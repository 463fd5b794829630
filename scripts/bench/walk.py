"""Each view's peak memory when no stack repeats: a random walk through eight functions."""
from harness import Bench, compile_workload, report, run, timed

SAMPLES = 100_000
RATE_HZ = 10_000
MOST_MB = 150

# "{}" is the input, and "{old}" another run of the same size.
VIEWS = [f"kreport {view} -i {{}}" for view in (
    "summary", "info", "advice", "hotspots", "hotspots --by line --format json",
    "tree", "tree -n 0", "tree --format json", "tree f3 --format csv",
    "tree --callers", "tree --callers --format csv", "tree f3 --callers",
    "folded", "folded --format json", "folded --format csv", "samples", "samples --format json",
    "flamegraph", "flamegraph --inverted", "flamegraph --baseline {old}",
    "flamegraph --inverted --baseline {old}", "pprof", "html")]
VIEWS += ["kreport diff {old} {}", "kannotate callgraph --format json -i {}"]
# Folded stacks have neither times nor code.
RECORDING_VIEWS = ["kreport timeline -i {}", "kreport trace -i {}", "kannotate listing f3 -i {}",
                   "kannotate blocks f3 -i {}"]


def record(program: str, name: str, samples: int, seed: int) -> None:
    run("krecord", "-e", "cpu-clock", "-F", RATE_HZ, "-o", f"{name}.data", "--",
        program, samples * 1000 // RATE_HZ, seed)
    run("kreport", "folded", "-i", f"{name}.data", "-o", f"{name}.folded")


def peak_mb(view: str, size: str, ending: str) -> float:
    return timed(*view.format(f"{size}.{ending}", old=f"{size}-old.{ending}").split())[1]


def walk(bench: Bench) -> None:
    program = compile_workload("random_walk")
    for size, samples in (("small", SAMPLES), ("large", 10 * SAMPLES)):
        record(program, size, samples, 1)
        record(program, f"{size}-old", samples, 2)
        taken = report(f"{size}.data", "info")["recording"]["samples"]
        bench.show(f"samples of the {size} recording", [taken / 1e3], "k",
                   least=0.95 * samples / 1e3)
    for ending, views in (("data", VIEWS + RECORDING_VIEWS), ("folded", VIEWS)):
        for view in views:
            name = view.replace(" -i {}", "").format("NEW", old="OLD").split(" ", 1)[1]
            small, large = (peak_mb(view, size, ending) for size in ("small", "large"))
            bench.show(f".{ending}: {name}", [small], "MB", most=MOST_MB)
            bench.show("  with ten times the samples", [large / small], "x", f"{large:.0f} MB",
                       most=10)
