#!/usr/bin/env bats
load lib/common

setup_file() {
    need_sampling
    cd "$BATS_FILE_TMPDIR" || return
    compile before phases.c
    compile renamed phases.c -O1
    # User code only: interrupt work really differs between two runs on a busy machine.
    # The slower run grows by 30% in first() and by 10% in all, well to either side of a limit of 20%.
    krecord --scope user -F 2000 -o old.data -- ./before 700 0 1400
    krecord --scope user -F 2000 -o again.data -- ./before 700 0 1400
    krecord --scope user -F 1500 -o slower.data -- ./renamed 910 0 1400
}

setup() {
    cd "$BATS_FILE_TMPDIR" || return
}

@test "two runs of one program flag nothing" {
    assert_equal "$(query '[.total, .rows[] | select(.significant)] | length' diff old.data again.data)" 0
    run -0 kreport diff old.data again.data --fail-above 1
    assert_contains "$output" 'No row changed by more than noise'
}

@test "a function made 30% slower is the only significant row, across a rebuild and a rename" {
    assert_equal "$(query '[.rows[] | select(.significant).function] | join(",")' diff old.data slower.data)" first
    assert_between "$(query '.rows[0].delta_pct' diff old.data slower.data)" 22 38
    assert_equal "$(query '.rows[0] | .delta_low_pct > 0 and .delta_low_pct < 30 and .delta_high_pct > 30' diff old.data slower.data)" true
}

@test "--fail-above exits 4 for a slowdown beyond it, and still reports" {
    run -4 kreport diff old.data slower.data --fail-above 20
    assert_contains "$output" 'first grew by'
    assert_contains "$output" MORE
    run -0 kreport diff old.data slower.data --fail-above 50
    run -0 kreport diff slower.data old.data --fail-above 5
}

@test "the differential flame graph marks the slower function" {
    kreport flamegraph -i slower.data --baseline old.data -o "$BATS_TEST_TMPDIR/diff.svg"
    assert_contains "$(grep -A1 '<title>first$' "$BATS_TEST_TMPDIR/diff.svg")" '; was '
    assert_contains "$(cat "$BATS_TEST_TMPDIR/diff.svg")" 'more time'
}

@test "a measure that a recording lacks is exit 3, with its name" {
    for by in lock topdown branch; do
        run -3 kreport diff old.data again.data --by $by
        assert_contains "$output" old.data
    done
    run -2 kreport diff old.data
}

@test "a renamed function is new, but fails --fail-above only if the total grew" {
    objcopy --redefine-sym first=premier --strip-debug before other
    krecord --scope user -F 2000 -o other.data -- ./other 700 0 1400
    assert_equal "$(query '.rows[] | select(.function == "premier") | "\(.old_ns) \(.significant)"' diff old.data other.data)" "0 true"
    run -0 kreport diff old.data other.data --fail-above 20
}

@test "a pass that the recordings are too short to earn is called inconclusive" {
    assert_contains "$(query '.warnings[].code' diff old.data again.data --fail-above 2)" inconclusive
    assert_lacks "$(query '.warnings[].code' diff old.data again.data --fail-above 50)" inconclusive
}

@test "recordings stopped after different times get a warning, until --time evens them" {
    background ./before 60000 0 0
    # shellcheck disable=SC2154 # background sets $pid
    wait_until test "/proc/$pid/exe" -ef before
    krecord -p "$pid" -d 0.15 -o short.data
    krecord -p "$pid" -d 0.6 -o long.data
    assert_contains "$(query '.warnings[].code' diff short.data long.data)" different-length
    assert_lacks "$(query '.warnings[].code' diff short.data long.data --time 0..140ms)" different-length
}

@test "top-down shares with no measure of their noise are not called unchanged" {
    local counts=$ROOT/tests/golden/1.0.0/synthetic-counts.data
    run -0 kreport diff "$counts" "$counts" --by topdown
    assert_contains "$output" "too short to tell"
    assert_lacks "$output" "No row changed"
}

# From here on: five runs a side of a program that sleeps for 20 ms, and for 200.
RUNS=$ROOT/tests/golden/1.1.0/x86_64-runs.data
SLOW_RUNS=$ROOT/tests/golden/1.1.0/x86_64-slow-runs.data

@test "repeated runs that are slower by waiting trip the gate, unless --by asks for CPU time" {
    run -4 kreport diff "$RUNS" "$SLOW_RUNS" --fail-above 10
    assert_contains "$output" 'Wall time grew by'
    run -0 kreport diff "$SLOW_RUNS" "$RUNS" --fail-above 10
    run -0 kreport diff "$RUNS" "$SLOW_RUNS" --fail-above 1000
    run -0 kreport diff "$RUNS" "$SLOW_RUNS" --fail-above 10 --by function
    assert_equal "$(query '"\(.noise) \(.old.runs) \(.new.runs)"' diff "$RUNS" "$SLOW_RUNS")" 'measured 5 5'
}

@test "a filter that leaves wall time out of the gate says so" {
    local unjudged='[.warnings[] | select(.code == "wall-time-not-judged")] | length'
    assert_equal "$(query "$unjudged" diff "$RUNS" "$SLOW_RUNS" --fail-above 10 --focus .)" 1
    assert_equal "$(query "$unjudged" diff "$RUNS" "$SLOW_RUNS" --fail-above 10 --focus . --by function)" 0
    assert_equal "$(query "$unjudged" diff "$SLOW_RUNS" "$RUNS" --fail-above 10)" 0
}

@test "wall time that other work on the machine explains is no slowdown, and no clean pass" {
    local crowded=$ROOT/tests/golden/1.1.0/x86_64-crowded-runs.data
    assert_between "$(query .total.delta_pct diff "$RUNS" "$crowded" --by wall)" 100 1000
    run -0 kreport diff "$RUNS" "$crowded" --fail-above 10
    assert_contains "$output" 'cannot rule out that the wall time grew'
    assert_contains "$output" 'other work kept a run of'
}

@test "wall time and waits are the means of a run, and the wait has its function" {
    assert_between "$(query '.rows[0] | (.new_ns - .old_ns) / 1e6' diff "$RUNS" "$SLOW_RUNS" --by wall)" 170 190
    assert_equal "$(query '.rows[0].old_ns' diff "$RUNS" "$RUNS" --by wall)" \
        "$(query '.rows[] | select(.measure == "wall").mean | round' stat -i "$RUNS")"
    assert_equal "$(query '.rows[0] | "\(.function) \(.old_ns / 1e7 | round) \(.new_ns / 1e7 | round) \(.significant)"' \
        diff "$RUNS" "$SLOW_RUNS" --by wait)" 'main 2 20 true'
    run -3 kreport diff "$RUNS" "$SLOW_RUNS" --by wall --focus first
    run -3 kreport diff old.data again.data --by wait
}

@test "stat gives each mean within its interval, and applies a filter or leaves the figure out" {
    assert_equal "$(query 'all(.rows[]; .low <= .mean and .mean <= .high and .min <= .mean and .mean <= .max and .runs == 5)' stat -i "$RUNS")" true
    assert_between "$(query '.rows[] | select(.measure == "peak-memory").mean / 1048576' stat -i "$RUNS")" 8 11
    assert_between "$(query '.rows[] | select(.measure == "faults").mean' stat -i "$RUNS")" 2048 2300
    assert_between "$(query '.rows[] | select(.measure == "cpu").mean / 1e6' stat -i "$RUNS" --focus '^first$')" 27 33
    assert_equal "$(query '[.rows[].measure | select(. == "wall" or . == "faults")] | length' stat -i "$RUNS" --focus first)" 0
    assert_equal "$(query '.rows[0] | "\(.measure) \(.runs) \(.low)"' stat -i old.data)" 'wall 1 null'
    run -3 kreport stat -i "$RUNS" --time 1h..
    run -3 kreport stat -i "$RUNS" --comm nobody
}

@test "one run against several is judged by assumed noise, and says so" {
    assert_equal "$(query '"\(.noise) \(any(.warnings[]; .code == "single-run"))"' diff old.data "$RUNS")" 'assumed true'
}
