#!/usr/bin/env bats
# The commands of docs/tutorials, taken from the pages, and what the pages say that they show.
# shellcheck disable=SC2154 # follow_tutorial sets $output
load lib/common
load lib/advice
load lib/counters

EXAMPLES=$ROOT/docs/examples

setup_file() {
    need_sampling
}

# assert_fell KEY NAME PCT DIFF_ARGUMENT...: the row fell significantly, and by at least so much.
assert_fell() {
    local row
    row=$(KEY=$1 NAME=$2 query '.rows[] | select(.[env.KEY] == env.NAME)' diff "${@:4}") || return
    jq -e ".significant and .delta_pct <= -$3" <<<"$row" >/dev/null ||
        fail "expected $2 to fall by $3% in: $(kreport diff "${@:4}")"
}

@test "mutex to atomic: short-critical-section" {
    follow_tutorial mutex-to-atomic
    assert_equal "$(grep -c '^20000000 events' <<<"$output")" 2
    assert_advice short-critical-section -i before.data
    assert_equal "$(query '.rows[0] | "\(.rule) \(.function) \(.lock)"' advice -i before.data)" \
        "short-critical-section count_events total_lock"
    assert_healthy -i after.data
    assert_equal "$(query '.rows[0] | "\(.lock) \(.old_ns > 0) \(.new_ns) \(.delta_pct)"' \
        diff --by lock before.data after.data)" "total_lock true 0 -100"
}

@test "unsorted to sorted branch, simulated: branch-mispredicts" {
    command -v valgrind >/dev/null || skip "needs valgrind"
    follow_tutorial sorted-branch "With a PMU"
    assert_advice branch-mispredicts -i before-branches.data
    assert_advice_at keep_bright "$EXAMPLES/filter.c" ">= 128"
    assert_contains "$(field .finding)" "(simulated)"
    assert_equal "$(field .at_stake_ns)" null
    assert_no_advice -i after-branches.data
    assert_fell function keep_bright 99 --by branch before-branches.data after-branches.data
    assert_fell function keep_bright 25 before.data after.data
}

@test "unsorted to sorted branch, on hardware" {
    need_pmu
    command -v valgrind >/dev/null || skip "needs valgrind"
    follow_tutorial sorted-branch
    assert_advice branch-mispredicts -i before-pmu.data
    assert_equal "$(field .function)" keep_bright
    assert_lacks "$(query '.rows[].rule' advice -i after-pmu.data)" branch-mispredicts
    assert_fell function keep_bright 90 --by branch before-pmu.data after-pmu.data
}

@test "scalar to vector multiply: scalar-loop" {
    follow_tutorial vector-multiply
    assert_advice scalar-loop -i before.data
    assert_equal "$(field .function)" multiply
    assert_between "$(field .line)" 10 11 # samples skid between the loop's two lines
    assert_healthy -i after.data
    assert_fell function multiply 25 before.data after.data
}

@test "false sharing" {
    (($(nproc) > 1)) || skip "needs two CPUs"
    follow_tutorial false-sharing
    assert_equal "$(grep -c '^60000000 hits, 60000000 misses' <<<"$output")" 2
    # On a busy machine the two threads may never have run at once, and then share nothing.
    assert_equal "$(query '.rows[0] | "\(.object) \(.threads) \(.sharing // "false")"' \
        data --by cacheline --addresses registers -i before.data)" "stats 2 false"
    assert_equal "$(query '[.rows[:2][] | "\(.object) \(.threads)"] | join(" ")' \
        data --by cacheline --addresses registers -i after.data)" \
        "stats 1 stats 1"
    assert_no_advice -i after.data
}

@test "profiling one region" {
    follow_tutorial one-region
    assert_equal "$(grep 'primes found' <<<"$output" | uniq -c | awk '{print $1}')" 3
    assert_between "$(of_function build_table self_pct -i whole.data)" 10 95
    assert_equal "$(of_function build_table self_pct -i before.data)" ""
    assert_between "$(of_function search_in_order self_pct -i before.data)" 90 100
    assert_no_advice -i before.data
    assert_fell function search_in_order 100 before.data after.data
}
