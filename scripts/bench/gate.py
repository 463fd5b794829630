"""How often `kreport diff --fail-above` trips on equal programs, and on one that is 10% slower."""
import subprocess
from typing import Optional

from harness import Bench, compile_workload, run

EQUAL_PAIRS = 300  # with at most one trip, that is a rate under 2% at 95% confidence
SLOWER_PAIRS = 50
RUNS = 10
ROUNDS = 200  # about 30 ms
LIMIT_PCT = 5


def record(program: str, file: str, rounds: int) -> None:
    run("krecord", "--repeat", RUNS, "--scope", "user", "--embed", "names", "-o", file,
        program, "compute", 1, rounds, keep=False)


def verdict(program: str, new_rounds: int) -> str:
    """As in CI, each recording is made whole before the next, so drift counts against us."""
    record(program, "old.data", ROUNDS)
    record(program, "new.data", new_rounds)
    done = subprocess.run(["kreport", "diff", "old.data", "new.data", f"--fail-above={LIMIT_PCT}"],
                          stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True, check=False)
    if done.returncode not in (0, 4):
        raise RuntimeError(f"kreport diff ended with {done.returncode}: {done.stderr}")
    return "trips" if done.returncode else "warns" if "cannot rule out" in done.stderr else "passes"


def show_share(bench: Bench, what: str, verdicts: list[str], kind: str,
               most: Optional[float] = None) -> None:
    count = verdicts.count(kind)
    bench.show(what, [100 * count / len(verdicts)], "%", f"{count} of {len(verdicts)} pairs",
               most=most)


def gate(bench: Bench) -> None:
    """No two pairs share a recording, and the slower ones are spread among the others."""
    program = compile_workload("fixed_work")
    equal, slower = [], []
    for _ in range(SLOWER_PAIRS):
        equal += [verdict(program, ROUNDS) for _ in range(EQUAL_PAIRS // SLOWER_PAIRS)]
        slower.append(verdict(program, ROUNDS * 11 // 10))
    print(f"  {RUNS} runs a side, --fail-above {LIMIT_PCT}")
    show_share(bench, "equal programs trip the gate", equal, "trips", most=2)
    show_share(bench, "they pass, as inconclusive", equal, "warns")
    show_share(bench, "a slowdown of 10% is caught", slower, "trips")
    show_share(bench, "it passes, as inconclusive", slower, "warns")
    show_share(bench, "it passes without a warning", slower, "passes")
