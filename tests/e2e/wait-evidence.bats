# What the recorder stores of each wait: its system call, timeout and waker, and its thread's life.
# shellcheck disable=SC2016,SC2154 # jq has variables of its own; background sets $pid
load lib/common
load lib/wait-facts

setup_file() {
    export SCENES=$BATS_FILE_TMPDIR/scenes
    compile "$SCENES" wait_evidence.c
}

# play MODE SCENE [OPTION...]
play() {
    if [[ $1 == trace ]]; then need_lock_tracing; else need_sampling; fi
    timeout 60 krecord --locks="$1" "${@:3}" -- "$SCENES" "$2" >truth
    read_facts
}

# assert_true NANOSECONDS: within 5% of what the workload printed.
assert_true() {
    assert_between "$1" "$(<truth) * 0.95" "$(<truth) * 1.05"
}

# assert_woken WAITER WAKER: a thread in the second function ended the waits of the first.
assert_woken() {
    assert_true "$(fact "under(\"$1\") | total(.wait_ns)")"
    assert_between "$(fact "under(\"$1\") | (map(.wakers[] | select(.kind == \"thread\" and
        (.stack | has_frame(\"$2\")))) | total(.wait_ns)) / total(.wait_ns)")" 0.85 1
}

# assert_blamed WAITER HOLDER
assert_blamed() {
    assert_between "$(fact "([.blames[] | select((.holder | has_frame(\"$2\")) and
        (.waiter | has_frame(\"$1\")))] | total(.blame_ns)) / (under(\"$1\") | total(.wait_ns))")" 0.6 1.01
}

# manner WAITER
manner() {
    fact "under(\"$1\")"' | most("\(.reason) \(.entry) \(.syscall) \(.timeout)")'
}

assert_lives_add_up() {
    local shares='.waits as $waits | .spans | group_by(.tid) | map(.[0].tid as $tid |
        (total(.running_ns) + ($waits | map(select(.tid == $tid)) | total(.wait_ns - .spin_ns))) /
        total(.to_ns - .from_ns))'
    assert_between "$(fact "$shares | min")" 0.97 1.03
    assert_between "$(fact "$shares | max")" 0.97 1.03
}

assert_timeouts() {
    for waiter in "$@"; do
        assert_equal "$(fact "under(\"$waiter\")"' | map(select(.timeout == "expired" and
            .wakers[0].kind == "timer")) | total(.count)')" 5
    done
}

@test "a condition's signaller is its waker and takes the blame, and lives add up" {
    play trace row
    assert_woken lock_row commit
    assert_blamed lock_row commit
    assert_equal "$(manner lock_row)" "cond syscall futex none"
    assert_equal "$(fact 'under("row") | most("\(.reason) \(.wakers[0].thread)")')" "join client"
    assert_equal "$(fact '[.blames[].holder | select(contains("@plt"))] | length')" 0
    assert_lives_add_up
    assert_equal "$(fact '.spans | map(select(.thread == "client")) | "\(total(.began)) \(total(.ended))"')" "3 3"
    assert_between "$(fact '.spans | map(select(.thread == "client")) | total(.switches - .preemptions)')" 60 200
}

@test "under musl, conditions and joins are what they are under glibc" {
    [[ $(uname -m) == x86_64 ]] && command -v musl-gcc >/dev/null || skip "needs musl-gcc on x86-64"
    for linking in -pie -static; do
        WORKLOAD_CC=musl-gcc compile musl wait_evidence.c $linking
        SCENES=./musl play trace row
        assert_woken lock_row commit
        assert_blamed lock_row commit
        assert_equal "$(manner lock_row), $(manner row)" "cond syscall futex none, join syscall futex none"
        assert_equal "$(fact 'under("client", "main") | most(.stack | has_frame("[truncated]"))' | xargs)" "false false"
    done
}

@test "a pipe and a socket name the recorded process that wrote, and a child its parent's wait" {
    for scene in pipe loopback; do
        play trace $scene
        assert_woken await_byte send_byte
        assert_equal "$(fact 'under("await_byte") | most("\(.syscall) \(.pid != .wakers[0].pid)")')" "read true"
    done
    assert_equal "$(fact '.waits | map(select(.reason == "join")) | most("\(.syscall) \(.wakers[0].kind)")')" "wait4 thread"
}

@test "an epoll wait that a signal ends names the sender" {
    play trace latch
    assert_woken await_latch set_latch
    assert_equal "$(manner await_latch)" "io syscall epoll_pwait set"
}

@test "semaphores between processes are locks, with blame" {
    play trace system-v
    assert_woken take_system_v give_system_v
    assert_blamed take_system_v give_system_v
    assert_equal "$(fact 'under("take_system_v") | most("\(.reason) \(.kind) \(.timeout)")')" "lock semaphore none"
    play trace shared
    assert_woken take_ticket give_ticket
    assert_blamed take_ticket give_ticket
}

@test "timeouts that expire are the timer's" {
    play trace timeouts
    assert_timeouts poll_in_vain select_in_vain wait_in_vain
}

@test "fsync and a page fault differ, and have the kernel's frames" {
    play trace disk
    (($(<truth) > 0)) || skip "needs a temporary directory on a disk"
    assert_equal "$(manner save)" "io syscall fsync none"
    assert_equal "$(manner touch)" "io fault  unknown"
    assert_equal "$(fact 'under("touch") | most("\(.wakers[0].kind) \(.kernel | has_frame("handle_mm_fault"))")')" "disk true"
}

@test "the wait for a CPU is known after a wake from outside" {
    need_lock_tracing
    [[ -r /proc/self/schedstat ]] || skip "needs a kernel that counts waits for a CPU"
    mkfifo requests
    background sh -c 'exec taskset -c "$1" "$2" requests >requests' - "$(first_cpu)" "$SCENES"
    krecord --locks=trace -- taskset -c "$(first_cpu)" "$SCENES" queued <requests >truth
    read_facts
    # The total of the kernel includes the time before the command began.
    assert_between "$(fact '.waits | total(.runqueue_ns)')" "$(<truth) * 0.95 - 30000000" "$(<truth) * 1.05 + 10000000"
}

@test "with switches only, long waits have their system call, and lives add up" {
    need_root
    enter_user_directory
    as_user krecord --check | grep -q '^ *tracepoints *no' || skip "needs a user who may not trace"
    (($(cat /proc/sys/kernel/yama/ptrace_scope 2>/dev/null || echo 0) == 0)) || skip "needs ptrace_scope 0"
    as_user sh -c 'sleep 2 & sleep 0.2; krecord --locks -p $! -d 0.5; kill $!'
    read_facts
    assert_equal "$(fact '.waits | most("\(.reason) \(.syscall) \(.timeout) \(.open)")')" "sleep clock_nanosleep set true"
    assert_lives_add_up
}

@test "waits at a reused address keep their own stacks" {
    play trace reuse
    assert_equal "$(fact '[under("pay", "look_up") | total(.count)] | join(" ")')" "3 1"
}

@test "exact mode has the signallers of conditions and semaphores, and joined threads" {
    play exact row
    assert_woken lock_row commit
    assert_blamed lock_row commit
    assert_equal "$(fact 'under("row") | most("\(.reason) \(.timeout) \(.wakers[0].thread)")')" "join none client"
    assert_equal "$(query '.rows | map(.tid) | length == (unique | length)' hotspots --by thread)" true
    play exact tickets
    assert_woken take_ticket give_ticket
    assert_blamed take_ticket give_ticket
}

@test "exact mode has timeouts, and ends a sleep that is jumped out of" {
    play exact timeouts
    assert_timeouts wait_in_vain
    play exact jump
    assert_true "$(fact 'under("doze") | total(.wait_ns)')"
    assert_equal "$(fact 'under("doze")[] | "\(.timeout) \(.open)"')" "set false"
}

@test "in exact mode a reused address is another lock" {
    play exact reuse
    assert_equal "$(fact 'under("pay") + under("look_up") | map(.lock) | unique | length')" 4
    assert_equal "$(query '[.rows[] | select(.wait_ns > 0).acquisitions] | join(" ")' locks)" "2 2 2 2"
}

@test "Go's locks are said to be hidden" {
    need_lock_tracing
    command -v go >/dev/null || skip "needs Go"
    GOCACHE=$BATS_RUN_TMPDIR/go go build -o go_mutex "$ROOT/tests/workloads/go_mutex.go"
    krecord --locks=trace -- ./go_mutex
    read_facts
    assert_equal "$(fact '.hidden | join(" ")')" Go
}

@test "a rare function is counted in full although it returns through a hot one" {
    need_root
    play trace rare --lock-functions rare_lock
    assert_equal "$(query '.rows[] | select(.function == "rare_lock") | "\(.calls) \(.wait_ns)"' locks --by function)" "200 null"
    assert_equal "$(query '.warnings[].code | select(startswith("lock-functions"))' info)" lock-functions-untimed
}

@test "-p says that children are left out, and --children takes them in" {
    need_sampling
    background sh -c 'sh -c "sleep 300 & echo \$! >grandchild; wait" & wait'
    wait_until test -s grandchild
    end_with_test "$(<grandchild)"
    run -0 krecord -p "$pid" -d 0.1
    assert_contains "$output" "left out 2 child processes that were already running. Add --children"
    assert_equal "$(query '.warnings[].code | select(. == "children-left-out")' info)" children-left-out
    krecord --locks -p "$pid" -d 0.1
    assert_lacks "$(kreport locks)" "No lock contention"
    assert_contains "$(query .doubt advice)" "Record with --children"
    run -0 krecord --locks -p "$pid" --children -d 0.1
    assert_contains "$output" "and 2 descendants"
    assert_lacks "$output" "left out"
    read_facts
    assert_equal "$(fact "[.spans[].pid] | unique | \"\(length) \(index($(<grandchild)) != null)\"")" "3 true"
    run -125 krecord --children -- true
    assert_contains "$output" "--children widens -p or --name"
}
