"""What the two lock modes cost."""
import os

from harness import Bench, Command, compile_workload, report, run, running, watch_memory


def paired(bench: Bench, work: Command, mode: str) -> list[tuple[float, float]]:
    """The workload's own seconds, sampled without and then with the mode."""
    record = ["krecord", "-o", "locks.data"]
    return [(float(run(*record, "--", *work).output),
             float(run(*record, f"--locks={mode}", "--", *work).output))
            for _ in range(bench.runs * 2 - 1)]


def trace_mode(bench: Bench, program: str) -> None:
    for what, work, most in (("uncontended locking", [program, "pair", 1, 60000000], 2),
                             ("50 us sections, 8 threads", [program, "section", 8, 2000], 5)):
        bench.show(f"trace mode slows {what}",
                   [100 * (b / a - 1) for a, b in paired(bench, work, "trace")], "%", most=most)
    threads, calls = 2, 1500000  # the kernel's tracepoints hold one thread under a million events
    seconds = float(run("krecord", "-o", "storm.data", "--locks=trace", "--",
                        program, "futex", threads, calls).output)
    bench.show("futex events a second", [2 * threads * calls / seconds / 1e6], "M", least=1)
    bench.show("of which lost", [report("storm.data", "locks")["lost_events"]], "", most=0)
    bench.show("written a second", [os.path.getsize("storm.data") / seconds / 1e6], "MB", most=1)


def locks(bench: Bench) -> None:
    program = compile_workload("fixed_work")
    if os.geteuid() == 0:
        trace_mode(bench, program)
    else:
        print("  trace mode: not measured, as it needs root")
    pairs = 60000000
    times = paired(bench, [program, "pair", 1, pairs], "exact")
    bench.show("exact mode adds to an uncontended pair", [(b - a) / pairs * 1e9 for a, b in times],
               "ns", most=5)
    scenes = compile_workload("locks_scenes")
    for count in (1000000, 4000000):
        with running("krecord", "-o", "many.data", "--locks=exact", "--",
                     scenes, "many", count) as recorder:
            peak = max(watch_memory(recorder, "VmHWM", 0.01))
        bench.show(f"recorder's peak with {count // 1000000} M short-lived mutexes", [peak], "MB")
