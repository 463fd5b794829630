#!/usr/bin/env bats
# `unreachable` against valgrind's definitely and indirectly lost.
load ../e2e/lib/common
load ../e2e/lib/heap

setup_file() {
    need_sampling
    command -v valgrind >/dev/null || skip "needs valgrind"
}

# assert_agrees COMMAND...: leaves "BYTES BLOCKS" in $lost.
assert_agrees() {
    valgrind --leak-check=summary --undef-value-errors=no --log-file=log "$@" >expected
    lost=$(tr -d , <log | awk '/(definitely|indirectly) lost:/ {bytes += $4; blocks += $7} END {print bytes + 0, blocks + 0}')
    exact "$@" >actual
    assert_equal "$(query '"\(.unreachable_bytes) \(.unreachable_count)"' leaks)" "$lost"
    cmp expected actual
}

@test "on a workload that loses and keeps blocks in every way" {
    compile leaks heap_leaks.c
    assert_agrees ./leaks
    assert_equal "$lost" "1199570 1016"
}

@test "on perl, which leaves its interpreter behind" {
    command -v perl >/dev/null || skip "needs perl"
    assert_agrees perl -e 'print join ",", sort map { chr } 65..90'
}

@test "on sort, whose every allocation is counted alike too" {
    assert_agrees sort --parallel=1 -S 1M "$ROOT/README.md"
    assert_equal "$(query .alloc_count heap)" "$(tr -d , <log | awk '/total heap usage/ {print $5}')"
}
