#!/usr/bin/env bats
# The order and number of findings, and the rules that judge by load, on crafted recordings whose shares are exact.
load lib/common

RANKING='map("\(.rule) \(.at_stake_ns / 1e6 | floor)") | join(", ")'

craft_leaves() {
    /usr/bin/python3 -B "$ROOT/tests/e2e/lib/craft_leaves.py" "$@" >krecord.data
}

# rules_of SCENE
rules_of() {
    /usr/bin/python3 -B "$ROOT/tests/e2e/lib/craft_load.py" "$1" >krecord.data
    query '[.rows[].rule] | join(" ")' advice
}

@test "growing memory is advised on, unless it only fills what was mapped before" {
    assert_equal "$(rules_of leak)" memory-growth
    assert_contains "$(query '.rows[0].finding' advice)" "krecord --heap"
    assert_equal "$(rules_of unknown-mappings)" memory-growth
    assert_equal "$(rules_of warm-up)" ""
    assert_contains "$(kreport advice)" "The resident size rose by 180 MiB"
}

@test "page faults whose memory stays in use ask for --heap, and others for reuse" {
    assert_equal "$(rules_of faults-kept)" page-faults
    assert_contains "$(query '.rows[0].suggestion' advice)" "at least 200 MiB. If it should not, record with --heap"
    assert_equal "$(rules_of faults-freed)" page-faults
    assert_contains "$(query '.rows[0].suggestion' advice)" "Reuse large buffers"
}

@test "48% of a run in fsync is named, but not time asleep, nor a server's commits" {
    assert_equal "$(rules_of sync)" io-bound
    assert_equal "$(query '.rows[0].finding' advice)" "About 48% of the run goes to fsync, in main."
    assert_equal "$(rules_of sleep-and-sync)" ""
    assert_equal "$(rules_of database)" ""
}

@test "shares of user time are not passed off as shares of all" {
    assert_equal "$(rules_of mostly-kernel)" ""
    assert_contains "$(query .doubt advice)" "not sampled"
    assert_equal "$(query .recording.unsampled_pct hotspots)" 90
    for view in summary hotspots tree; do
        assert_contains "$(kreport "$view" | xargs -d '\n' | tr -s ' ')" "the 90% of CPU time in the kernel"
    done
    assert_equal "$(rules_of some-kernel)" allocator-heavy
    assert_contains "$(query '.rows[0].evidence' advice)" "800 ms of 2.00 s of CPU time (40%"
}

@test "of four findings, the summary begins with the three that have the most time at stake" {
    local three='short-critical-section 310, allocator-heavy 250, page-faults 230' beginning
    craft_leaves sched_yield=210 asm_exc_page_fault@kernel=230 malloc=250 pthread_mutex_lock=310
    assert_equal "$(query ".rows | $RANKING" advice)" "$three, spinning 210"
    assert_equal "$(query ".advice | $RANKING")" "$three"

    beginning=$(kreport | sed '/^Top functions/,$d')
    for rank in 1 2 3; do
        assert_contains "$beginning" "$rank. $(query ".rows[$rank - 1].finding[:30]" advice)"
    done
    assert_lacks "$beginning" "$(query '.rows[3].finding[:30]' advice)"
}

@test "which finding the summary leaves out depends on the time at stake alone" {
    craft_leaves sched_yield=260 asm_exc_page_fault@kernel=225 malloc=205 pthread_mutex_lock=310
    assert_equal "$(query ".advice | $RANKING")" 'short-critical-section 310, spinning 260, page-faults 225'
}
