#!/usr/bin/env bats
# What the readers make of recorded Python programs. tests/python has those that record.
load lib/common

GOLDEN=$ROOT/tests/golden/1.1.0

@test "threads that take turns at Python code are no help, and no imbalance" {
    cp "$GOLDEN/x86_64-python.data" krecord.data
    assert_equal "$(query '[.rows[] | "\(.rule) \(.function)"] | join(", ")' advice)" "gil-bound spin"
    # By then, the shorter one has ended.
    assert_equal "$(query '[.rows[] | select(.rule == "gil-bound")]' advice --time 0.55s..)" "[]"
}

@test "the GIL's holder is the thread that computes, for most of the wait" {
    cp "$GOLDEN/x86_64-gil.data" krecord.data
    query '.rows[] | select(.lock == "GIL")' locks >gil
    assert_equal "$(jq -r '"\(.kind) \(.waiters[0].function) \(.holders[0].function)"' gil)" "cond answer spin"
    assert_between "$(jq '([.holders[] | select(.stack | index("hog")).blame_ns] | add) /
        (.wait_ns - .runqueue_ns - .spin_ns)' gil)" 0.75 1
    assert_equal "$(query '[.rows[] | select(.lock | test("_PyRuntime"))]' locks)" "[]"
    assert_equal "$(query '[.rows[].rule] | join(" ")' advice)" runtime-lock
    assert_contains "$(query '.rows[0].evidence' advice)" "held the lock"
}
