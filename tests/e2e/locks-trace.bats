# Trace mode, deadlocks and probes, against workloads that time themselves.
# shellcheck disable=SC2154 # background sets $pid
load lib/common
load lib/locks-trace
load lib/tracing

setup_file() {
    export PROGRAMS=$BATS_FILE_TMPDIR
    compile "$PROGRAMS/scenes" locks_scenes.c
    compile "$PROGRAMS/futex_lock" futex_lock.c
    compile "$PROGRAMS/std" locks_std.cc
    compile "$PROGRAMS/omp" locks_omp.c -fopenmp
    compile "$PROGRAMS/user_locks" user_locks.cc
}

# As on a server, where the C library has only its exported symbols.
trace_without_debug_files() {
    need_root
    need_lock_tracing
    # shellcheck disable=SC2016
    timeout 60 unshare -m sh -ec '[ ! -d /usr/lib/debug ] || mount -t tmpfs none /usr/lib/debug; "$@"' - \
        krecord --locks=trace "$@" >truth.json
}

# start_and_await WORD COMMAND...: sets $target, once the command has printed the word.
start_and_await() {
    background "${@:2}" >printed
    target=$pid
    wait_until grep -q "$1" printed
}

has_deadlock() {
    [[ $(query '.deadlocks | length' locks 2>/dev/null) == 1 ]]
}

@test "a counter's mutex comes first, by name, with both call sites" {
    trace -- "$PROGRAMS/scenes" counter
    check_counter
}

@test "an atomic counter, and a mutex that nobody else wants, show no contention" {
    trace -- "$PROGRAMS/scenes" atomic
    assert_equal "$(query '.rows | length' locks)" 0
    trace -- "$PROGRAMS/scenes" uncontended 5000000
    assert_equal "$(query '.rows | length' locks)" 0
}

@test "the wait matches the truth, and the long holder gets the blame" {
    trace -- "$PROGRAMS/scenes" holders
    check_holders
}

@test "a holder that unlocks by a tail call still gets the blame, on its line" {
    trace -- "$PROGRAMS/scenes" tail
    check_tail
}

@test "a priority-inheriting mutex's holder is blamed where it releases" {
    trace -- "$PROGRAMS/scenes" priority
    assert_true_wait "$(lock_fact inheriting_lock .wait_ns)"
    assert_equal "$(lock_fact inheriting_lock '"\(.kind) \([.holders[] | select(.line) | site][0])"')" \
        "mutex $(marked locks_scenes.c inherit_priority releases)"
}

@test "wake-ups are followed from inside a pid namespace too" {
    need_root
    need_lock_tracing
    unshare --pid --fork --mount-proc krecord --locks -- "$PROGRAMS/scenes" holders >truth.json
    check_holders
}

@test "fifty sleeps show on their line, and reading a pipe as io" {
    trace -- "$PROGRAMS/scenes" sleep
    check_sleep
    trace -- "$PROGRAMS/futex_lock" pipe
    assert_equal "$(query "$JQ_SITE"'[.rows[] | select(.reason == "io")][0] | site' waits)" \
        "$(marked futex_lock.c read_slowly)"
}

check_all_kinds() {
    local scene
    for scene in rwlock semaphore spinlock cond barrier; do
        "$1" -- "$PROGRAMS/scenes" "$scene" 5
        check_kind "$scene"
    done
    "$1" -- "$PROGRAMS/std"
    check_std
    "$1" -- "$PROGRAMS/omp"
    check_omp
    "$1" -d 0.7 -- "$PROGRAMS/scenes" deadlock
    check_deadlock
}

@test "each kind of lock gets its kind and site" {
    check_all_kinds trace
}

@test "they do so without the C library's debug file too" {
    check_all_kinds trace_without_debug_files
    assert_equal "$(query '[.rows[] | select(.reason == "join").function] | unique[]' waits)" play
}

@test "a semaphore that is never posted is idle" {
    check_idler trace
}

@test "a static program's locks are known by the functions that it has" {
    compile static locks_scenes.c -static
    trace -- ./static semaphore 5
    check_kind semaphore
}

@test "a hand-made futex lock is contention, and an idle thread is not" {
    trace -- "$PROGRAMS/futex_lock" lock
    assert_equal "$(lock_fact gate '"\(.kind) \(.hold_at_least_ns) \(.holders | length > 0)"')" "futex null true"
    assert_equal "$(lock_fact idle_word .kind)" cond
}

@test "Rust's Mutex and Condvar are told apart" {
    command -v rustc || skip "needs rustc"
    rustc -O -g -o rust "$ROOT/tests/workloads/locks_rust.rs"
    trace -- ./rust
    assert_equal "$(first_lock '"\(.lock) \(.kind) \(.waiters[0].function)"')" \
        "locks_rust::BALANCE mutex locks_rust::deposit"
    assert_equal "$(lock_fact locks_rust::CLOSING .kind)" cond
}

@test "waits that never sleep are all counted" {
    trace -- "$PROGRAMS/futex_lock" chatter 10000
    assert_equal "$(lock_fact gate .contended)" 10000
}

@test "events that the kernel drops are reported" {
    need_lock_tracing
    # shellcheck disable=SC2016
    krecord --locks -- sh -c 'kill -STOP $PPID; "$0" scatter 100000; kill -CONT $PPID' "$PROGRAMS/futex_lock"
    assert_contains "$(query '.warnings[].code' locks)" lock-events-lost
}

@test "a wait from before the attach to after it counts, and is no deadlock" {
    start_and_await stuck "$PROGRAMS/futex_lock" stuck
    trace -d 0.3 -p "$target"
    assert_equal "$(first_lock '"\(.lock) \(.waiters[0] | site)"')" "kept_lock $(marked futex_lock.c want_mutex)"
    assert_between "$(query '.rows[0].wait_ns / .recording.duration_ns' locks)" 0.95 1.01
    assert_equal "$(query '.deadlocks | length' locks)" 0
}

@test "a deadlock from before the attach is found, and its threads are left as they were" {
    need_lock_tracing
    start_and_await tangled "$PROGRAMS/futex_lock" tangle
    record_until has_deadlock krecord --locks -p "$target"
    check_tangle
    assert_equal "$(cat /proc/"$target"/task/*/status | grep -cE '^(State:.S|TracerPid:.0$)')" 6
}

@test "a deadlock of priority-inheriting mutexes is found, though the kernel refuses its last wait" {
    trace -d 0.7 -- "$PROGRAMS/scenes" priority-deadlock
    check_deadlock
    assert_equal "$(query '[.rows[] | select(.wait_ns > 1e8).lock] | sort | join(" ")' locks)" \
        "left_fork right_fork"
}

@test "--lock-functions narrows the standard set" {
    trace --lock-functions 'pthread_cond_*' -- "$PROGRAMS/std"
    assert_equal "$(query '[.rows[].kind | select(. == "cond")] | length' locks)" 1
    assert_equal "$(lock_fact bank::ledger_mutex .kind)" ""
}

@test "the program's own functions get calls, time and call sites, and misses are named" {
    need_uprobes
    trace --lock-functions 'slow*lock,forwarding_lock,pthread_mutex_*,pthread_cond_reltimedwait_np' \
        -- "$PROGRAMS/user_locks" calls 2>log
    check_calls
    assert_equal "$(grep -c 'krecord: probing' log)" 2
    assert_contains "$(cat log)" "matched nothing for pthread_cond_reltimedwait_np"
    assert_contains "$(query "$JQ_SITE .rows[] | site" locks --by site)" "$(marked user_locks.cc call_locks)"
}

@test "a 32-bit program's locks are said to be unmeasured" {
    need_32_bit_x86
    compile narrow bare.c -m32 -nostdlib -static
    # Two on one CPU preempt each other, and a context switch is what shows their kind.
    trace -- taskset -c "$(awk '{ print $39 }' /proc/self/stat)" sh -c './narrow & ./narrow; wait'
    assert_contains "$(kreport locks 2>&1)" "does not trace the futex calls of 32-bit programs"
}

@test "--paused counts only the waits between two signals" {
    check_pauses trace
}
