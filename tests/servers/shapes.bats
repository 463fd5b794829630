# The ways in which servers wait, live, in programs that time their own waits.
load ../e2e/lib/common

setup_file() {
    compile "$BATS_FILE_TMPDIR/shapes" wait_roles.c
}

# play SHAPE
play() {
    need_lock_tracing
    krecord --locks -- "$BATS_FILE_TMPDIR/shapes" "$1" >truth
}

@test "locks of a program's own making are contention, within 5% of what it measured" {
    for shape in cond_lock semaphore_lock futex_lock pipe_lock; do
        play "$shape"
        contended=$(query '.wait_ns - .unknown_ns' locks)
        assert_between "$contended" "$(<truth) * 0.95" "$(<truth) * 1.05"
    done
}

@test "pools, consumers, timers, event loops and followers are idle" {
    for shape in pool consumer timer event_loop followers; do
        play "$shape"
        idle=$(NAME=$shape query '[.rows[] | select((.stack | index(env.NAME)) and
            .reason != "runqueue")] | (map(select(.role == "idle").wait_ns) | add // 0) /
            (map(.wait_ns) | add)' waits)
        assert_between "$idle" 0.9 1
    done
}

@test "a row lock leads beside an idle pool, with its holder to blame" {
    need_lock_tracing
    compile row_lock row_lock.c
    krecord --locks -- ./row_lock >truth
    found=$(query '[.rows[] | select(.kind == "cond") | "\(.lock | split("+")[0]) \(.role)"] | join(", ")' locks)
    assert_equal "$found" "row contention, pool idle"
    first=$(query '.rows[0]' locks)
    assert_equal "$(jq -r '.holders[0].function' <<<"$first")" commit
    assert_between "$(jq .wait_ns <<<"$first")" "$(<truth) * 0.95" "$(<truth) * 1.05"
}

@test "locks on the heap make two groups, although an address is used again" {
    need_lock_tracing
    compile heap_locks heap_locks.c
    for mode in trace exact; do
        krecord --locks="$mode" -- ./heap_locks
        found=$(query '[.rows[] | select(.kind == "mutex" and .wait_ns > 1e7).group] | join(", ")' locks --by group)
        assert_equal "$found" "mutex in pay, mutex in look_up"
    done
}
