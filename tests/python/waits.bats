#!/usr/bin/env bats
# Python's frames in waits, the heap and I/O, and its lock.
load python

@test "waits that share a native stack go to their own functions" {
    need_bpf
    for mode in --locks --locks=exact; do
        [[ $mode == --locks ]] || need_python 3.11 "whose sleep is not a select()"
        scene waits "$mode"
        for name in doze_short doze_long; do
            truth=$(jq ".$name" truth)
            assert_between "$(NAME=$name query '[.rows[] | select(.function == env.NAME).wait_ns] | add' waits)" \
                "$truth * 0.7" "$truth * 1.05"
        done
    done
}

@test "the GIL is one lock, with who waited and who held it, and a join is no contention" {
    need_bpf
    for mode in --locks --locks=exact; do
        scene hogged_gil "$mode"
        query '.rows[] | select(.lock == "GIL")' locks >gil
        assert_equal "$(jq -r '"\(.group) \(.role) \(.waiters[0].function)"' gil)" "GIL contention answer"
        assert_contains "$(jq -r '.holders[0].stack | join(";")' gil)" "hog;burn"
        # The hog ran for 0.5 s. The last turn, of at most 0.15 s, goes to the end of its thread.
        assert_between "$(jq '[.holders[] | select(.stack | index("hog")).blame_ns] | add' gil)" 0.3e9 "$(<truth)"
        assert_between "$(jq '.waiters[0].wait_ns' gil)" 0.4e9 "$(<truth)"
        assert_equal "$(query '[.rows[] | select(.role == "contention" and .contended > 0 and .kind == "semaphore")]' locks)" "[]"
    done
}

@test "a pool's worker that has no task is idle" {
    need_bpf
    scene resting_pool --locks
    assert_equal "$(query '[.rows[] | select(.lock != "GIL" and any(.waiters[]; .stack | index("_worker"))).role] |
        unique | join(" ")' locks)" idle
}

@test "the heap's blocks go to their lines, sampled or exact, and without privilege" {
    need_sampling
    export KPROF_NO_BPF=1
    scene heap --heap=exact
    query '.rows[] | select(.function == "keep")' heap >kept
    assert_equal "$(jq -r '"\(.file):\(.line)"' kept)" "$SCENES:$(line_marked kept)"
    assert_between "$(jq .live_bytes kept)" '30 * 1048576' '32 * 1048576'
    assert_between "$(query '.rows[] | select(.function == "drop").alloc_bytes' heap)" '60 * 1048576' '62 * 1048576'
    scene heap --heap-interval 16K
    assert_contains "$(kreport folded --weight live)" '<module>;heap;keep 3'
    scene heap --heap --runtimes none
    assert_lacks "$(kreport folded --weight alloc)" ';keep'
}

@test "writes that share a native stack go to their own functions" {
    need_bpf
    scene files --io
    assert_equal "$(query '[.rows[] | select(.function == ("save", "log")) | "\(.function) \(.calls) \(.bytes)"] |
        sort | join(", ")' io --by site)" "log 50 5000, save 50 204800"
}

@test "threads whose frames are freed at exit do no harm" {
    need_sampling
    for _ in 1 2 3; do
        scene abandoned_threads --heap=exact --locks=exact
        assert_equal "$(<truth)" "done"
    done
    assert_contains "$(kreport folded --weight alloc)" 'work'
}
