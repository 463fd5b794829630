"""How often `kreport diff --fail-above` trips on equal programs, and on one that is 10% slower."""
import subprocess

from harness import Bench, compile_workload, run

PAIRS = 50
RUNS = 10
ROUNDS = 200  # about 30 ms
LIMIT_PCT = 5


def record(program: str, file: str, rounds: int) -> None:
    run("krecord", "--repeat", RUNS, "--scope", "user", "--embed", "names", "-o", file,
        program, "compute", 1, rounds, keep=False)


def verdict(old: str, new: str) -> str:
    done = subprocess.run(["kreport", "diff", old, new, "--fail-above", str(LIMIT_PCT)],
                          stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True, check=False)
    if done.returncode not in (0, 4):
        raise RuntimeError(f"kreport diff ended with {done.returncode}: {done.stderr}")
    return "trips" if done.returncode else "warns" if "cannot rule out" in done.stderr else "passes"


def judge(bench: Bench) -> None:
    equal = [verdict(f"equal{i}.data", f"equal{i + 1}.data") for i in range(PAIRS)]
    slower = [verdict(f"equal{i}.data", f"slower{i}.data") for i in range(PAIRS)]
    note = f"of {PAIRS} pairs, {RUNS} runs a side, --fail-above {LIMIT_PCT}"
    scale = 100 / PAIRS
    bench.show("equal programs trip the gate", [equal.count("trips") * scale], "%", note, most=2)
    bench.show("a slowdown of 10% is caught", [slower.count("trips") * scale], "%", note)
    bench.show("it passes, as inconclusive", [slower.count("warns") * scale], "%")
    bench.show("it passes without a warning", [slower.count("passes") * scale], "%")


def gate(bench: Bench) -> None:
    """As in CI, each recording is made whole before the next, so drift counts against us."""
    program = compile_workload("fixed_work")
    record(program, "equal0.data", ROUNDS)
    for i in range(PAIRS):
        record(program, f"slower{i}.data", ROUNDS * 11 // 10)
        record(program, f"equal{i + 1}.data", ROUNDS)
    judge(bench)
