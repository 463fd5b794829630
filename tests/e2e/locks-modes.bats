# What of --locks is the same with either capture of waits: other modes, refusals and probes.
# shellcheck disable=SC2154 # background sets $pid
load lib/common
load lib/locks-trace
load lib/tracing

setup_file() {
    export PROGRAMS=$BATS_FILE_TMPDIR
    compile "$PROGRAMS/scenes" locks_scenes.c
    compile "$PROGRAMS/futex_lock" futex_lock.c
    compile "$PROGRAMS/user_locks" user_locks.cc
}

count_probes_of() {
    unshare -m sh -c 'mount -t tracefs none /sys/kernel/tracing; cat /sys/kernel/tracing/uprobe_events' |
        grep -c "^p:krecord_$1_" || true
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

@test "exact mode: a semaphore that is never posted is idle" {
    check_idler exact
}

@test "exact mode: --paused counts only the waits between two signals" {
    check_pauses exact
}
