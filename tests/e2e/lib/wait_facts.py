"""Prints as JSON what a recording stores of its waits, before any reader has judged them."""
import json
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "golden"))
from reader import Recording  # noqa: E402

REASONS = "other lock cond sleep join io runqueue".split()
KINDS = "futex mutex rwlock cond semaphore spinlock barrier".split()
ENTRIES = "unknown syscall fault interrupt".split()
TIMEOUTS = "unknown none set expired".split()
WAKERS = "unknown thread process timer disk network kernel none".split()
THREAD, CAPTURE, LOCK, INTERVAL, LONG_WAITS, HIDDEN_LOCKS = 6, 32, 33, 35, 36, 38

recording = Recording(sys.argv[1])
threads = {each["id"]: each for each in recording.records[THREAD]}
locks = {each["id"]: each for each in recording.records[LOCK]}


def of_intervals(index):
    return [item for record in recording.records[INTERVAL] for item in record["lists"][index]]


def stack(number):
    return ";".join(recording.stack_names(number))


def who(thread):
    record = threads.get(thread, {})
    return {"thread": record.get("name"), "pid": record.get("pid"), "tid": record.get("tid")}


def what(lock):
    record = locks.get(lock)
    return {"lock": lock, "lock_name": record and record["name"],
            "kind": record and KINDS[record["kind"]]}


def waker(share):
    return {"kind": WAKERS[share["waker_kind"]], "stack": stack(share["waker_stack"]),
            "thread": who(share["waker_thread"])["thread"], "pid": share["waker_pid"],
            "name": share["waker_name"], "wait_ns": share["wait_ns"]}


def wait(fields, shares):
    return who(fields["thread"]) | what(fields["lock"]) | {
        "reason": REASONS[fields["reason"]], "stack": stack(fields["stack"]),
        "entry": ENTRIES[fields["entry"]], "syscall": fields["syscall"],
        "timeout": TIMEOUTS[fields["timeout"]], "kernel": stack(fields["kernel_stack"]),
        "count": fields.get("count", 1), "open": bool(fields.get("open")),
        "wakers": [waker(share) for share in shares],
    } | {name: fields[name] for name in ("wait_ns", "spin_ns", "runqueue_ns")}


def blame(lock, waiter_stack, fields):
    return what(lock) | {"holder": stack(fields["stack"]), "waiter": stack(waiter_stack),
                         "blame_ns": fields["blame_ns"]}


long_waits = recording.items(LONG_WAITS)
json.dump({
    "measures": recording.records[CAPTURE][-1]["measures"],
    "waits": [wait(each, each["lists"][0]) for each in of_intervals(0)] +
             [wait(each, [each]) for each in long_waits],
    "blames": [blame(each["lock"], each["waiter_stack"], each) for each in of_intervals(1)] +
              [blame(each["lock"], each["stack"], wake)
               for each in long_waits for wake in each["lists"][0] if wake["blame_ns"]],
    "spans": [each | who(each["thread"]) for each in of_intervals(4)],
    "hidden": [each["runtime"] for each in recording.records[HIDDEN_LOCKS]],
}, sys.stdout)
