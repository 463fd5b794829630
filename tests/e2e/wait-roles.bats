# What the reader makes of waits: roles, groups, sites and advice. Most recordings are crafted, as
# a loaded machine changes how threads wait.
# shellcheck disable=SC2016 # jq has variables of its own
load lib/common

# scene NAME [ARGUMENT]
scene() {
    python3 -B "$ROOT/tests/e2e/lib/craft_waits.py" "$@" >krecord.data
}

# assert_role FUNCTION 'ROLE EVIDENCE' [OPTION...]
assert_role() {
    local found
    found=$(NAME=$1 query '[.rows[] | select(.function == env.NAME and .reason != "runqueue") |
        "\(.role) \(.evidence)"] | unique | join(", ")' waits "${@:3}")
    assert_equal "$found" "$2"
}

# assert_query FILTER EXPECTED KREPORT_ARGUMENT...
assert_query() {
    local found
    found=$(query "$1" "${@:3}")
    assert_equal "$found" "$2"
}

assert_groups() {
    assert_query '[.rows[] | "\(.group): \(.role) \(.instances) \(.wait_ns / 1e6)"] | join(", ")' \
        "$1" locks --by group
}

assert_all_clear() {
    run -0 kreport locks
    assert_contains "$output" "No lock contention"
    run -0 kreport advice
    assert_contains "$output" "No advice"
    run -3 kreport folded --weight lock
}

@test "a lock made of a condition, a semaphore or a futex is contention" {
    for kind in semaphore futex cond; do
        scene lock_in_loop "$kind"
        assert_role acquire "contention handover"
    done
    assert_query '.rows[0] | "\(.lock) \(.idle) \(.holders[0].function) \(.blame_ns / 1e6) \(.histogram[0].count)"' \
        "row false commit 2400 80" locks
    assert_query '.rows[0] | "\(.rule) \(.lock) \(.function)"' "long-critical-section row commit" advice
    run -0 kreport folded --weight lock
    assert_equal "$output" "client;acquire 2400000"
}

@test "a condition for each waiter is one group, which a rare or cut path joins" {
    scene cond_for_each_waiter
    assert_groups "cond in acquire: contention 5 2430"
    assert_query '[.rows[].group] | "\(length) \(unique)"' '5 ["cond in acquire"]' locks
    assert_query '.locks[0].lock + ", " + .advice[0].lock' "cond in acquire, cond in acquire" summary
    run -0 kreport locks --lock "cond in acquire"
    assert_contains "$output" "Role: contention, as its peers wake it"
    scene cut_wait
    assert_groups "cond in acquire: contention 5 2430"
    scene cut_waits_woken
    assert_role acquire "contention handover"
}

@test "waits through one wrapper part where their stacks do, and contention needs no futex" {
    scene latch
    assert_role acquire "contention handover"
    assert_role receive "idle producer"
    assert_role janitor "idle timeout"
    assert_query '.rows[0] | "\(.syscall) \(.stack[-3:]) \(.wakers[0] | [.function, .thread, .process, .wait_ns])"' \
        'epoll_wait ["block","sys_epoll_wait","ep_poll"] ["commit","work","work",2400000000]' waits
    assert_query '.rows[] | "\(.kind) \(.holders[0].function)"' "event commit" locks
    scene one_wrapper
    assert_groups "mutex in orders: contention 1 600, mutex in cache: contention 1 200"
}

@test "pools, producers and consumers are idle" {
    for kind in cond semaphore futex; do
        scene pool "$kind"
        assert_role take "idle producer"
    done
    assert_all_clear
    scene bounded_queue
    assert_role take "idle producer"
    assert_role put "idle producer"
    scene resting_pool
    assert_role take "idle no-holder"
}

@test "followers of a leader are idle, on a condition or a mutex" {
    for kind in cond mutex; do
        scene followers "$kind"
        assert_role follow "idle follower"
        assert_role lead "idle producer"
    done
    assert_all_clear
}

@test "timers, event loops that wake each other and threads that are never woken are idle" {
    scene timer
    assert_role rest "idle timeout"
    scene event_loops
    assert_role next "idle beside-work"
    scene shut_down
    assert_role take "idle never-woken"
    scene never_woken
    assert_role take "idle never-woken"
    assert_all_clear
}

@test "a reply, a disk and a join are dependencies" {
    scene dependencies
    assert_role ask "dependency reply"
    assert_role fetch "dependency amid-work"
    assert_role flush "dependency disk"
    assert_role finish "dependency primitive"
    assert_role block "idle producer"
}

@test "what the evidence leaves open is unknown, is ranked, and gets no all-clear" {
    scene self_feeding_pool
    assert_role take "unknown none"
    scene no_wakers
    assert_query '"\(.unknown_ns) \(.rows[0] | "\(.role) \(.idle) \(.wait_pct)")"' \
        "2400000000 unknown false 100" locks
    run -0 kreport locks
    assert_lacks "$output" "No lock contention"
    run -0 kreport advice
    assert_lacks "$output" "No advice"
    assert_contains "$output" "2.40 s of waiting is of unknown role"
}

@test "--idle and --contended overrule the evidence, and filters do not change it" {
    scene lock_in_loop
    assert_role acquire "contention handover" --tid 101 --time 0..40ms
    assert_role acquire "idle option" --idle '^cli'
    run -3 kreport folded --weight lock --idle acquire
    scene pool
    assert_role take "contention option" --contended take --idle worker
    assert_query '.rows[0].command' "kreport locks --lock queue --contended take" advice --contended take
    run -2 kreport locks --idle '('
    run -0 kreport locks --idle nowhere
    assert_contains "$output" "no recorded function matches --idle nowhere"
}

@test "an address that is used again is another lock, and two users of one lock are one group" {
    scene reused_address
    assert_groups "mutex in pay: contention 40 200, mutex in look_up: contention 1 50"
    assert_query '.rows[0] | "\(.lock) \(.wait_ns / 1e6) \(.holders[0].function)"' "0x99c0 (look_up) 50 fill" locks
    scene one_lock_two_users
    assert_groups "mutex in deposit: contention 1 800"
}

@test "a runtime's frames decide, and Go's locks are said to be unseen" {
    scene runtimes
    assert_groups "GIL: contention 1 800, a Java monitor: contention 1 400, semaphore in GangWorker::loop: idle 1 900"
    assert_query '.rows[0] | "\(.rule) \(.lock)"' "runtime-lock GIL" advice
    scene go
    for view in locks advice; do
        run -0 kreport "$view"
        assert_contains "$output" "Go's own locks were not measured"
        assert_lacks "$output" "No lock contention"
        assert_lacks "$output" "No advice"
        assert_lacks "$output" "polling"
    done
    assert_contains "$(kreport threads)" "Go's own locks were not measured"
    assert_contains "$(kannotate waitgraph)" "No bottleneck can be named"
}

@test "single waits come longest first, with the time of day and the waker" {
    scene dependencies
    TZ=UTC assert_query '.rows[1] | "\(.clock) \(.time_ns) \(.tid) \(.wait_ns) \(.role) \(.waker) \(.stack)"' \
        '2027-01-15T08:00:00.100+00:00 100000000 101 14000000 idle process ["session","receive","block"]' \
        waits --by event -n 2 --time 101ms..
    assert_query '[.rows[].wait_ns] | "\(length) \(. == (sort | reverse))"' "321 true" waits --by event
}

@test "--time keeps the blame, and the heading gives its length" {
    scene late_blame
    assert_query '.rows[0] | "\(.wait_ns / 1e6) \(.blame_ns / 1e6) \(.holders[0].function)"' \
        "80 60 commit" locks --time 200ms..300ms
    run -0 kreport locks --time 200ms..300ms
    assert_contains "$output" "for locks in 100 ms"
}

@test "the summary gives the share of cut stacks for each measure" {
    scene cut_stacks
    assert_query '[.trust[] | select(.measure | startswith("truncated (")) | "\(.measure) \(.pct)"] | join(", ")' \
        "truncated (wait) 10, truncated (lock) 20" summary
}

@test "time in our own tracepoints is not blamed on the program's system calls" {
    scene traced_calls entry_SYSCALL_64@kernel
    assert_query '.rows[0].rule' syscall-heavy advice
    scene traced_calls "perf_trace_sys_exit@kernel perf_output_begin@kernel"
    run -0 kreport advice
    assert_lacks "$output" "syscall-heavy"
    assert_contains "$output" "44% of the CPU time is the profiler's"
    scene traced_calls entry_SYSCALL_64@kernel 500
    run -0 kreport advice
    assert_lacks "$output" "syscall-heavy"
    assert_contains "$output" "50% of the CPU time is the profiler's"
}

@test "a terminal 80 columns wide keeps the lock's name" {
    scene reused_address
    for by in lock group; do
        run -0 script -qec "stty cols 80 rows 200; NO_COLOR=1 kreport locks --no-pager --by $by" /dev/null
        assert_contains "$(grep -m1 -E 'mutex +1 ' <<<"$output")" look_up
    done
}

# play MODE SHAPE
play() {
    compile shapes wait_roles.c
    krecord --locks="$1" -- ./shapes "$2" >truth
}

@test "a program's own lock is found in a stripped binary, with the wait that it measured" {
    need_lock_tracing
    compile shapes wait_roles.c -s
    krecord --locks=trace -- ./shapes cond_lock >truth
    assert_query '.rows[0] | "\(.kind) \(.role)"' "cond contention" locks --by group
    total=$(query .wait_ns locks)
    assert_between "$total" "$(<truth) * 0.95" "$(<truth) * 1.05"
}

@test "exact mode gives roles too" {
    need_sampling
    play exact semaphore_lock
    assert_query '.rows[0] | "\(.lock) \(.role)"' "permits contention" locks
    total=$(query .rows[0].wait_ns locks)
    assert_between "$total" "$(<truth) * 0.95" "$(<truth) * 1.05"
    play exact consumer
    assert_query '.rows[] | select(.lock == "permits").role' idle locks
}

@test "threads that share a FILE are told of the stream's lock" {
    need_lock_tracing
    play trace shared_stream
    assert_query '.rows[] | select(.rule == "runtime-lock") | .lock' \
        "the lock of a stdio stream in shared_stream" advice
}
