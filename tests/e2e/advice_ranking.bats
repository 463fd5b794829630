#!/usr/bin/env bats
# The order and number of findings, on crafted recordings whose shares are exact.
load lib/common

RANKING='map("\(.rule) \(.at_stake_ns / 1e6 | floor)") | join(", ")'

craft_leaves() {
    /usr/bin/python3 -B "$ROOT/tests/e2e/lib/craft_leaves.py" "$@" >krecord.data
}

@test "of four findings, the summary ends with the three that have the most time at stake" {
    local three='short-critical-section 310, allocator-heavy 250, page-faults 230' ending
    craft_leaves sched_yield=210 asm_exc_page_fault@kernel=230 malloc=250 pthread_mutex_lock=310
    assert_equal "$(query ".rows | $RANKING" advice)" "$three, spinning 210"
    assert_equal "$(query ".advice | $RANKING")" "$three"

    ending=$(kreport | sed -n '/^ *1\. /,$p')
    for rank in 1 2 3; do
        assert_contains "$ending" "$rank. $(query ".rows[$rank - 1].finding[:30]" advice)"
    done
    assert_lacks "$ending" "$(query '.rows[3].finding[:30]' advice)"
}

@test "which finding the summary leaves out depends on the time at stake alone" {
    craft_leaves sched_yield=260 asm_exc_page_fault@kernel=225 malloc=205 pthread_mutex_lock=310
    assert_equal "$(query ".advice | $RANKING")" 'short-critical-section 310, spinning 260, page-faults 225'
}
