# Trace mode, deadlocks and probes, against workloads that time themselves.
# shellcheck disable=SC2154 # background sets $pid
load lib/common
load lib/locks-trace

setup_file() {
    export PROGRAMS=$BATS_FILE_TMPDIR
    compile "$PROGRAMS/scenes" locks_scenes.c
    compile "$PROGRAMS/futex_lock" futex_lock.c
    compile "$PROGRAMS/std" locks_std.cc
    compile "$PROGRAMS/omp" locks_omp.c -fopenmp
    compile "$PROGRAMS/user_locks" user_locks.cc
}

# trace [OPTION...] -- COMMAND...
trace() {
    need_lock_tracing
    timeout 60 krecord --locks=trace "$@" >truth.json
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

count_probes_of() {
    unshare -m sh -c 'mount -t tracefs none /sys/kernel/tracing; cat /sys/kernel/tracing/uprobe_events' |
        grep -c "^p:krecord_$1_" || true
}

has_deadlock() {
    [[ $(query '.deadlocks | length' locks 2>/dev/null) == 1 ]]
}

# record_until CONDITION ARGUMENT...: the arguments are a command that records.
record_until() {
    background "${@:2}" 2>log
    local recorder=$pid
    wait_until "$1" || fail "$(cat log)"
    kill "$recorder"
    wait "$recorder"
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

@test "a semaphore that is never posted is idle, in both modes" {
    local mode
    for mode in trace exact; do
        trace --locks=$mode -- "$PROGRAMS/scenes" idler
        assert_equal "$(query '[.rows[] | "\(.lock) \(.idle) \(.open_waits)"] | join(", ")' locks)" \
            "shared_lock false 0, tickets true 1"
        assert_equal "$(query '.wait_ns == .rows[0].wait_ns' locks)" true
        assert_lacks "$(kreport folded --weight lock)" await_nothing
    done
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

@test "exact mode finds a deadlock, and accounts for other time off the CPU" {
    need_sampling
    krecord --locks=exact -d 0.7 -- "$PROGRAMS/scenes" deadlock
    check_deadlock
    krecord --locks=exact -- "$PROGRAMS/futex_lock" pipe
    assert_between "$(query '[.rows[] | select(.reason == "io" or .reason == "other").wait_ns] | add' waits)" \
        300000000 "$(query .recording.duration_ns waits)"
}

@test "an ordinary user's attach gives time off the CPU, and says what is missing" {
    enter_user_directory
    (($(</proc/sys/kernel/perf_event_paranoid) > 1)) ||
        as_user test ! -r /sys/kernel/tracing/events/sched/sched_waking/id || skip "every user may trace here"
    (($(cat /proc/sys/kernel/yama/ptrace_scope 2>/dev/null || echo 0) == 0)) || skip "Yama hides other processes"
    cp "$PROGRAMS/futex_lock" .
    # shellcheck disable=SC2016
    as_user timeout 60 sh -c 'futex_lock tangle >printed & trap "kill $!" EXIT
        until [ -s printed ]; do sleep 0.05; done; krecord --locks -d 0.5 -p $!'
    check_tangle
    assert_contains "$(query '.warnings[].code' waits)" locks-switches-only
    assert_equal "$(query '[.rows[].reason | select(. == "lock" or . == "join")] | unique | join(" ")' waits)" "join lock"

    run -125 as_user krecord --locks=trace -- true
    assert_contains "$output" "--locks=exact"
    run -0 as_user krecord --locks -- true
    assert_contains "$output" "in exact mode, as tracing is not possible"
}

@test "options that cannot work are refused" {
    need_sampling
    run -125 krecord --lock-functions 'a,*' -- true
    assert_contains "$output" "would probe every function"
    run -125 krecord --locks=exakt -- true
    assert_contains "$output" "exact"
    run -125 krecord --locks=trace --lock-holds all -- true
    assert_contains "$output" "needs --locks=exact"
    background sleep 60
    run -125 krecord --locks=exact -p "$pid"
    assert_contains "$output" "needs a command"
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

has_calls() {
    (($(probed slow_lock calls 2>/dev/null) > 0)) 2>/dev/null
}

@test "a program that a script starts is probed as it runs" {
    need_uprobes
    # shellcheck disable=SC2016
    record_until has_calls krecord --lock-functions slow_lock -- \
        sh -c 'echo $$ >child; exec timeout 60 "$0" forever' "$PROGRAMS/user_locks"
    kill "$(cat child)"
    assert_contains "$(query '.warnings[].code' locks)" lock-functions-late
}

@test "exceptions, cancellation and fork pass through probed functions" {
    need_uprobes
    trace --lock-functions 'store::*' -- "$PROGRAMS/user_locks" unwind
    assert_equal "$(cat truth.json)" unharmed
    assert_equal "$(probed 'store::throwing_lock(int)' calls)" 10
    assert_contains "$(query '.warnings[].message' locks)" "store::throwing_lock(int) (5)"
}

has_backed_off() {
    grep -q 'stopped probing quick_lock' log
}

@test "a probe that fires too often is taken out" {
    need_uprobes
    background "$PROGRAMS/user_locks" flood
    record_until has_backed_off krecord --lock-functions quick_lock -p "$pid"
    assert_contains "$(query '.warnings[].code' locks)" lock-functions-backed-off
}

@test "the next run clears a killed recorder's probes, but not a live one's" {
    need_root
    need_uprobes
    background "$PROGRAMS/user_locks" forever
    local target=$pid recorder mounts
    mounts=$(grep -c tracefs /proc/mounts || true)
    wait_until grep -q user_locks "/proc/$target/comm"
    background krecord --lock-functions slow_lock -p "$target" -o killed.data 2>log
    recorder=$pid
    wait_until grep -q 'recording pid' log
    trace -- true
    assert_equal "$(count_probes_of "$recorder")" 2
    kill -KILL "$recorder"
    wait "$recorder" || true
    background krecord --lock-functions slow_lock -d 0.1 -p "$target"
    wait "$pid"
    assert_equal "$(count_probes_of "$recorder") $(count_probes_of "$pid")" "0 0"
    assert_equal "$(grep -c tracefs /proc/mounts || true)" "$mounts"
    kill -0 "$target"
}

@test "the decoder that places probes agrees with objdump on the whole C library" {
    [[ $(uname -m) == x86_64 ]] || skip "needs an x86-64 C library"
    objdump -d --insn-width=15 "$(gcc -print-file-name=libc.so.6)" | check_instructions >counts
    read -r known unknown <counts
    ((known > 100000 && unknown < known / 100))
}

@test "--check says yes to tracepoints and uprobes where the system offers them" {
    need_uprobes
    run -0 krecord --check
    grep -Eq '^tracepoints +yes' <<<"$output"
    grep -Eq '^uprobes +yes' <<<"$output"
}

@test "a 32-bit program's locks are said to be unmeasured" {
    need_32_bit_x86
    compile narrow bare.c -m32 -nostdlib -static
    # Two on one CPU preempt each other, and a context switch is what shows their kind.
    trace -- taskset -c "$(awk '{ print $39 }' /proc/self/stat)" sh -c './narrow & ./narrow; wait'
    assert_contains "$(kreport locks 2>&1)" "does not trace the futex calls of 32-bit programs"
}

@test "--paused counts only the waits between two signals, in both modes" {
    need_lock_tracing
    for mode in trace exact; do
        rm -f log
        background krecord "--locks=$mode" --paused -- "$PROGRAMS/scenes" holders 100000 2>log
        local recorder=$pid
        wait_until pgrep -P "$recorder" -x scenes >child
        background_pids+=("$(cat child)")
        sleep 0.3
        kill -USR2 "$recorder"
        wait_until grep -q resumed log
        sleep 0.4
        kill -USR2 "$recorder"
        wait_until grep -q paused log
        sleep 0.3
        kill "$recorder"
        wait "$recorder"
        kill "$(cat child)"
        # The main thread waits in a join all the while, so that is as long as was recorded.
        local recorded_ns
        recorded_ns=$(query '.recording.duration_ns - .paused_ns')
        assert_between "$(query ".rows[] | select(.reason == \"join\").wait_ns / $recorded_ns" waits --by reason)" 0.9 1.1
        assert_between "$(lock_fact shared_lock ".wait_ns / $recorded_ns")" 0.1 4
    done
}
