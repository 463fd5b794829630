# Trace mode, deadlocks and probes on aarch64, and system-wide.
load ../e2e/lib/guest
load ../e2e/lib/locks-trace
load ../e2e/lib/locks-kernel

KINDS=(rwlock semaphore spinlock cond barrier)

setup_file() {
    local scene
    guest_compile scenes locks_scenes.c
    guest_compile futex_lock futex_lock.c
    guest_compile std locks_std.cc
    guest_compile omp locks_omp.c -fopenmp
    guest_compile user_locks user_locks.cc
    guest_compile causes wait_causes.c
    local record='krecord --locks=trace --embed lines --scope user'
    for scene in 'counter 50000' 'atomic 50000' holders tail sleep "${KINDS[@]/%/ 5}"; do
        guest_job "${scene% *}" <<<"$record -- scenes $scene >truth.json"
    done
    guest_job std <<<"$record -- std"
    guest_job omp <<<"$record -- omp"
    guest_job deadlock <<<"$record -d 1 -- scenes deadlock"
    guest_job calls <<<"$record --lock-functions slow_lock,forwarding_lock -- user_locks calls >truth.json
        cp /sys/kernel/tracing/uprobe_events probes"
    guest_job unwind <<<"$record --lock-functions 'store::*' -- user_locks unwind"
    guest_job tangle <<<"futex_lock tangle >printed & until [ -s printed ]; do sleep 0.1; done
        $record -d 0.5 -p \$!; kill \$!"
    guest_job system <<<"$record -a 2>log & until grep -q recording log; do sleep 0.1; done
        scenes holders >truth.json; kill \$!; wait \$!"
    guest_job some_cpus <<<"$record -d 0.1 -a -C 0"
    guest_job system_tangle <<<"futex_lock tangle >printed & until [ -s printed ]; do sleep 0.1; done
        $record -d 0.5 -a; kill \$!"
    guest_job check <<<"krecord --check"
    guest_job tracepoints <<<"KPROF_NO_BPF=1 $record -- scenes holders >truth.json"
    for scene in timer child rally; do
        guest_job $scene <<<"$record -- causes $scene >truth.json"
    done
    guest_job killed <<<"$record -- sh -c 'causes killed; true' >truth.json"
    guest_job network <<<"ip link set lo up; $record -- causes receiver | causes sender"
    guest_job cgroup <<<"echo +pids >/sys/fs/cgroup/cgroup.subtree_control
        mkdir -p /sys/fs/cgroup/service/inner
        $record --cgroup /service 2>log & until grep -q recording log; do sleep 0.1; done
        causes timer
        sh -c 'echo \$\$ >/sys/fs/cgroup/service/inner/cgroup.procs; sleep 0.01; causes child; sleep 0.01
            echo \$\$ >/sys/fs/cgroup/cgroup.procs; causes timer; true'
        kill \$!; wait \$!"
    # Counted instructions make the guest's clock independent of the load on this machine.
    guest_boot --slow-icount
}

@test "a counter's mutex comes first, and an atomic counter shows no contention" {
    guest_result counter
    check_counter
    guest_result atomic
    assert_equal "$(query '.rows | length' locks)" 0
}

@test "the wait matches the truth, and the long holder gets the blame" {
    guest_result holders
    check_holders
    guest_result tail
    check_tail
}

@test "fifty sleeps show on their line" {
    guest_result sleep
    check_sleep
}

@test "each kind of lock gets its kind and site" {
    for scene in "${KINDS[@]}"; do
        guest_result "$scene"
        check_kind "$scene"
    done
    guest_result std
    check_std
    guest_result omp
    check_omp
}

@test "deadlocks are found, also from before the attach" {
    guest_result deadlock
    check_deadlock
    guest_result tangle
    check_tangle
    guest_result system_tangle
    check_tangle
}

@test "probes count and time calls, harm nothing, and are removed" {
    guest_result calls
    check_calls
    assert_equal "$(cat probes)" ""
    guest_result unwind
    assert_equal "$output" unharmed
}

@test "a system-wide recording finds the lock, and leaves out idle kernel threads" {
    guest_result some_cpus 125
    guest_result system
    assert_equal "$(first_lock .lock)" shared_lock
    check_holders
    assert_equal "$(query '[.rows[].thread | select(test("^(krecord|kworker|rcu_)"))] | length' locks --by thread)" 0
}

@test "all that was through BPF, and the tracepoints serve without it" {
    guest_result check
    grep -Eq '^waits by BPF +yes' <<<"$output"
    guest_result tracepoints
    check_holders
}

@test "a timer, a child and the network are told apart as wakers" {
    for scene in timer child network; do
        guest_result $scene
        read_facts
        check_$scene
    done
}

@test "a busy thread's sleeps are all counted" {
    guest_result rally
    read_facts
    check_rally
}

@test "the last short sleep before a fatal signal is counted" {
    guest_result killed
    read_facts
    check_timer
}

@test "a cgroup's recording has what runs inside it, and nothing else" {
    guest_result cgroup
    read_facts
    check_child
    assert_equal "$(fact 'under("await_timer") | length')" 0
}
