#!/usr/bin/env bats
# Monitors and the locks of java.util.concurrent, against programs that time their own waits.
# shellcheck disable=SC2154,SC2016 # start_java sets pid; Java's names have dollars
load jdk
# shellcheck source=tests/e2e/lib/advice.bash
source "$ROOT/tests/e2e/lib/advice.bash"

setup_file() {
    need_sampling
    compile_java Monitors.java Locks.java
}

# assert_first_lock NAME KIND FUNCTION: it leads, with the time in ./out, and that waiter and holder.
assert_first_lock() {
    assert_equal "$(query '.rows[0] | "\(.lock) \(.kind) \(.role)"' locks)" "$1 $2 contention"
    assert_between "$(query ".rows[0].wait_ns / $(cat out)" locks)" 0.9 1.1
    assert_equal "$(query '.rows[0] | "\(.waiters[0].function) \(.holders[0].function)"' locks)" "$3 $3"
}

@test "a monitor has its class, its waiters and holders, and all of its time once" {
    need_lock_tracing
    krecord --locks -- java Monitors >out
    assert_first_lock 'Monitors$Ledger' monitor Monitors.post
    assert_between "$(query '.rows[0].contended' locks)" 120 300
    assert_between "$(query '[.rows[1:][] | select(.role == "contention") | .wait_ns] | add // 0' locks)" 0 "$(($(cat out) / 10))"
    assert_between "$(query '[.rows[] | select(.role == "idle").wait_ns] | add / 8e9' waits --by site --focus ThreadPoolExecutor.getTask)" 2.3 1000
}

@test "without privilege it still has its class, and the waits that a reading fell within" {
    need_root
    [[ ${KPROF_JDK:-system} == system ]] || skip "needs a JDK that other users can run"
    chmod a+x "$BATS_RUN_TMPDIR" "$BATS_FILE_TMPDIR"
    enter_user_directory
    as_user krecord --locks -- java -cp "$CLASSPATH" Monitors >out
    assert_equal "$(query '.rows[0] | "\(.lock) \(.kind)"' locks)" 'Monitors$Ledger monitor'
    assert_between "$(query ".rows[0].wait_ns / $(cat out)" locks)" 0.7 1.1
}

@test "a ReentrantLock has its class, its waiters and holders, and its time" {
    need_lock_tracing
    krecord --locks -- java Locks contend >out
    assert_first_lock java.util.concurrent.locks.ReentrantLock mutex Locks.post
}

@test "a deadlock of monitors is named" {
    need_lock_tracing
    background krecord --locks -- java Monitors deadlock 2>said
    wait_until grep -q deadlocked said
    kill "$(sed -nE 's/.*pid ([0-9]+) is deadlocked.*/\1/p' said)"
    wait "$pid" || (($? == 143))
    assert_equal "$(query '[.deadlocks[].threads[] | "\(.stack[-1]) \(.waits_for)"] | sort | join(", ")' locks)" \
        'Monitors.cross Monitors$Journal, Monitors.cross Monitors$Ledger'
}

@test "and so is one of ReentrantLocks, from before the recording" {
    start_java Locks deadlock
    background krecord --locks -p "$pid" 2>said
    wait_until grep -q deadlocked said
    kill "$pid"
    wait "$pid"
    assert_equal "$(query '[.deadlocks[].threads[].stack[-1]] | join(" ")' locks)" 'Locks.cross Locks.cross'
}

@test "a wait with a timeout makes no deadlock" {
    start_java Locks timed
    krecord --locks -p "$pid" -d 1.2
    assert_equal "$(query '.deadlocks | length' locks)" 0
    assert_equal "$(query '.rows[0].lock' locks)" java.util.concurrent.locks.ReentrantLock
}

@test "the tutorial shows what it says" {
    [[ ${KPROF_JDK:-system} != system ]] || skip "needs 25 s, so only make test-java-all runs it"
    need_lock_tracing
    follow_tutorial java-service
    assert_equal "$(query '.rows[0] | "\(.lock) \(.holders[0].function)"' locks -i locks.data)" 'Shop$Ledger Shop.sell'
    assert_between "$(query '.rows[0].wait_ns / .recording.duration_ns' locks -i locks.data)" 2.5 3.1
    assert_equal "$(query '.rows | max_by(.growth_bytes).class' heap --by class -i heap.data)" 'long[]'
    assert_equal "$(query '.rows[0].function' heap -i heap.data)" 'Shop$Receipt.<init>'
    assert_between "$(query '[0, (.rows[] | select(.kind == "monitor").wait_ns)] | add' locks -i after.data)" 0 5e8
}
