#!/usr/bin/env bats
# Replays each fuzz target's corpus: the inputs that cover it, and those that once broke it.
load ../e2e/lib/common

# replay TARGET
replay() {
    tar -xJf "$BATS_TEST_DIRNAME/corpus/$1.tar.xz"
    shopt -s nullglob
    local inputs=(inputs/* faults/*)
    ((${#inputs[@]} > 0))
    "$KPROF_BUILD/tests/fuzz/$1" "${inputs[@]}" >out 2>log ||
        fail "$(tac log | sed '/^replaying /q' | tac)"
    assert_equal "$(cat out)" "${#inputs[@]} inputs"
}

@test "callgrind's output" { replay callgrind; }
@test "the container, in front of its checksums" { replay container; }
@test "ELF files and their tables" { replay elf; }
@test "CFI expressions" { replay expression; }
@test "folded stacks" { replay folded; }
@test "gperftools' profiles" { replay gperftools; }
@test "heap dumps" { replay heap_dump; }
@test "IBS op records" { replay ibs; }
@test "SPE traces" { replay spe; }
@test "a JVM's memory" { replay hotspot; }
@test "a Python interpreter's memory" { replay cpython; }
@test "Flight Recorder's files" { replay jfr; }
@test "jitdump files" { replay jit_dump; }
@test "JIT maps" { replay jit_map; }
@test "the output of fio and iperf3" { replay load_test; }
@test "objdump's output" { replay objdump; }
@test "the operands of instructions" { replay operands; }
@test "perf's files" { replay perf_data; }
@test "pprof's profiles" { replay pprof; }
@test "code that is to be probed" { replay probe_sites; }
@test "the text of /proc and /sys" { replay proc_text; }
@test "records, through every view" { replay recording; }
@test "the kernel's ring records" { replay ring; }

@test "every record type of the golden recordings has a seed" {
    tar -xJf "$BATS_TEST_DIRNAME/corpus/recording.tar.xz"
    /usr/bin/python3 "$ROOT/tests/golden/reader.py" types "$ROOT"/tests/golden/*/*.data >wanted
    PYTHONPATH=$ROOT/tests/golden /usr/bin/python3 -B - inputs/* >seeded <<'END'
import contextlib, sys
from reader import Cursor
for path in sys.argv[1:]:
    records = Cursor(open(path, "rb").read()[1:])  # the first byte chooses the command
    with contextlib.suppress(AssertionError, RecursionError):
        while records:
            print((records.number(), records.counted())[0])
END
    assert_equal "$(comm -23 <(sort wanted) <(sort -u seeded) | xargs)" ""
}

@test "every target is replayed" {
    local source
    for source in "$BATS_TEST_DIRNAME"/*.c; do
        grep -qF "{ replay $(basename "$source" .c); }" "$BATS_TEST_FILENAME" || fail "$source is not"
    done
}
