# What trace mode must show of each workload, on this machine and in the aarch64 guest alike. The
# checks read krecord.data, and what the workload printed from truth.json.

# marked FILE FUNCTION [VERB]: "FUNCTION:LINE", from the comment /* FUNCTION waits */.
marked() {
    echo "$2:$(grep -nF "/* $2 ${3:-waits} */" "$ROOT/tests/workloads/$1" | cut -d: -f1)"
}

# lock_fact NAME FILTER, where `site` gives "FUNCTION:LINE" without namespace or parameters.
JQ_SITE='def site: "\(.function | sub("\\(.*"; "") | sub(".*::"; "")):\(.line)";'
lock_fact() {
    NAME=$1 query "$JQ_SITE .rows[] | select(.lock == env.NAME) | $2" locks
}

# first_lock FILTER
first_lock() {
    query "$JQ_SITE .rows[0] | $1" locks
}

# assert_true_wait NANOSECONDS
assert_true_wait() {
    assert_between "$1" "$(jq '.wait_ns * 0.9' truth.json)" "$(jq '.wait_ns * 1.1' truth.json)"
}

check_counter() {
    assert_equal "$(first_lock '"\(.lock) \(.kind) \(.acquisitions)"')" "counter_lock mutex null"
    assert_equal "$(first_lock '[.waiters[] | select(.line) | site] | sort | join(" ")')" \
        "$(marked locks_scenes.c count_too) $(marked locks_scenes.c count_up)"
}

check_holders() {
    assert_true_wait "$(lock_fact shared_lock .wait_ns)"
    assert_equal "$(lock_fact shared_lock '.holders[0] | site')" \
        "$(marked locks_scenes.c long_holder releases)"
    assert_between "$(lock_fact shared_lock '.holders[0].blame_ns / ([.holders[].blame_ns] | add)')" 0.85 1
    assert_equal "$(lock_fact shared_lock .hold_ns)" null
    assert_between "$(lock_fact shared_lock .hold_at_least_ns)" 1 "$(jq '.hold_ns * 1.5' truth.json)"
    assert_between "$(lock_fact shared_lock '.runqueue_ns / .wait_ns')" 0.000001 1
}

check_tail() {
    assert_equal "$(lock_fact shared_lock '.holders[0] | "\(.stack[-2]) \(site)"')" \
        "tail_caller $(marked locks_scenes.c hold_to_the_end releases)"
}

check_sleep() {
    local row='.rows[] | select(.reason == "sleep")'
    assert_equal "$(query "$JQ_SITE $row"' | "\(site) \(.count)"' waits)" "$(marked locks_scenes.c nap) 50"
    assert_true_wait "$(query '[.rows[] | select(.function == "nap").wait_ns] | add' waits)"
}

# check_kind SCENE
check_kind() {
    local -A expected=([rwlock]='table_lock reader' [semaphore]='tickets buyer'
        [spinlock]='spin_lock spinner' [cond]='queue+0x30 consumer' [barrier]='meeting early_bird')
    local lock=${expected[$1]% *} function=${expected[$1]#* }
    # A mutex, which comes before the condition variable, is 8 bytes longer on aarch64.
    [[ $1 != cond || $(query .recording.arch locks) != aarch64 ]] || lock=queue+0x38
    assert_equal "$(lock_fact "$lock" '"\(.kind) \([.waiters[] | site] | index("'"$(marked locks_scenes.c "$function")"'") != null)"')" \
        "$1 true"
    [[ $1 == spinlock || $1 == barrier ]] || assert_true_wait "$(lock_fact "$lock" .wait_ns)"
}

check_std() {
    assert_equal "$(first_lock '"\(.lock) \(.kind)"')" "bank::ledger_mutex mutex"
    assert_equal "$(first_lock '[.waiters[] | select(.line) | site] | sort | join(" ")')" \
        "$(marked locks_std.cc deposit) $(marked locks_std.cc withdraw)"
    assert_equal "$(lock_fact bank::closing '"\(.kind) \(.waiters[0] | site)"')" \
        "cond $(marked locks_std.cc guard_door)"
}

check_omp() {
    assert_equal "$(first_lock '"\(.kind) \(.waiters[0] | site)"')" "mutex $(marked locks_omp.c update)"
}

check_deadlock() {
    assert_equal "$(query '[.deadlocks[].threads[] | "\(.stack[-1]) \(.waits_for)"] | sort | join(", ")' locks)" \
        "left_handed right_fork, right_handed left_fork"
    assert_equal "$(query '.deadlocks[0].threads | [.[].tid] == ([.[].held_by_tid] | reverse)' locks)" true
    assert_equal "$(lock_fact right_fork '"\(.kind) \(.waiters[0] | site)"')" \
        "mutex $(marked locks_scenes.c left_handed)"
}

# Its main thread's stack is whole only if the thread was stopped for its registers.
check_tangle() {
    assert_equal "$(query '[.deadlocks[].threads[] | "\(.stack[-1]) \(.kind)"] | sort | join(", ")' locks)" \
        "keep_mutex futex, want_mutex mutex, want_rwlock rwlock"
    assert_equal "$(query '[.deadlocks[].threads[].stack[] | select(. == "main")] | length' locks)" 1
}

# probed NAME FIELD
probed() {
    NAME=$1 query ".rows[] | select(.function == env.NAME).$2" locks --by function
}

check_calls() {
    assert_equal "$(probed slow_lock calls)" 40
    assert_between "$(probed slow_lock wait_ns)" 200000000 "$(jq .wait_ns truth.json)"
    assert_equal "$(probed forwarding_lock calls) $(probed forwarding_lock wait_ns)" "7 null"
}
