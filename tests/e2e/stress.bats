#!/usr/bin/env bats
# Hard targets and a hindered recorder: no hang, no crash, no harm, and every loss is counted.
# shellcheck disable=SC2016,SC2154

load lib/record

# What this user can add to a recording. Plain --locks is trace mode wherever that is permitted.
ATTACHED_MODES=(--call-graph=dwarf --locks)
LAUNCHED_MODES=("${ATTACHED_MODES[@]}" --locks=exact)

# Samples and counted losses, over the CPU time; at the default rate.
accounted_share() {
    query '(.recording.samples + .recording.lost) * 1e6 / .cpu_time_ns'
}

@test "a fork storm is followed, and its CPU time is all there" {
    for mode in "${LAUNCHED_MODES[@]}"; do
        timeout 120 krecord "$mode" -e cpu-clock -F 4000 ./tasks fork-storm 400 0.5 >used
        assert_between "$(query '.rows | length' hotspots --by process)" 200 401
        assert_between "$(query "(.cpu_time_ns / $(cat used))")" 0.6 1.5
        assert_between "$(query .recording.unresolved_pct)" 0 5
    done
}

@test "10,000 short threads, with events on each: the time that no sample covers is reported" {
    KPROF_NO_BPF=1 timeout 120 krecord -F 250 ./tasks short-threads 10000 0.01 >used 2>log
    assert_between "$(query "(.cpu_time_ns / $(cat used))")" 0.4 1.5
    local unsampled_pct
    unsampled_pct=$(sed -n 's/^krecord: \([0-9]*\)% of the work has no samples.*/\1/p' log)
    assert_between "$unsampled_pct" 25 100
    # Without kernel samples, the share is one of the user time.
    [[ $(info scope) == user ]] ||
        assert_between "$(query "$unsampled_pct + 100 * .recording.samples * 4e6 / .cpu_time_ns")" 98 102
    assert_contains "$(kreport 2>&1)" "of the work has no samples"
}

@test "exact mode counts the join of each of more threads than it has slots" {
    timeout 120 krecord --locks=exact ./tasks short-threads 4000
    assert_equal "$(query '.rows[] | select(.function == "pthread_join").calls' locks --by function)" 4000
}

@test "a process that never stops making threads can be attached to, and runs on" {
    start_tasks short-threads 100000000
    for mode in "${ATTACHED_MODES[@]}"; do
        timeout 120 krecord "$mode" -d 0.3 -p "$target"
        assert_between "$(query .cpus_busy)" 0.001 "$(nproc --all)"
        kill -0 "$target"
    done
}

@test "300 libraries need no more than 64 descriptors" {
    (($(getconf _NPROCESSORS_ONLN) <= 8)) || skip "the events of more than 8 CPUs need those descriptors"
    compile loader loader.c -ldl
    compile alpha.so namesake.c -DHOT=alpha -shared -fPIC
    tee library{1..300}.so <alpha.so >/dev/null
    (ulimit -n 64 && timeout 120 krecord -- ./loader keep 3 ./library*.so >/dev/null)
    assert_between "$(query '[.rows[] | select(.function == "alpha")] | length' hotspots)" 250 300
    assert_between "$(query '[.rows[] | select(.function == "alpha").total_pct] | add' hotspots)" 80 100.01
    assert_between "$(query .recording.stacks_complete_pct)" 95 100
    assert_between "$(accounted_share)" 0.7 1.15
}

@test "a target that is killed during the attach ends it cleanly (simulated slow kernel)" {
    has_output() { [[ -n $(find . -name '*krecord*') ]]; }
    for mode in "${ATTACHED_MODES[@]}"; do
        rm -f ready krecord.data
        start_tasks pool 100
        KPROF_SIMULATED_KERNEL=slow background timeout 60 krecord-simulated "$mode" -p "$target" 2>log
        wait_until has_output
        sleep 0.1
        kill -KILL "$target"
        local status=0
        wait "$pid" || status=$?
        if ((status == 0)); then
            assert_equal "$(info ended)" target-exited
        else
            assert_equal $status 125
            assert_contains "$(cat log)" 'it has exited'
        fi
        assert_equal "$(find . -name '.krecord-*')" ''
    done
}

@test "two recorders at once both see everything" {
    start_tasks pool 1 300
    start_attached krecord --locks -e cpu-clock -o first -p "$target"
    local first=$recorder
    rm log
    start_attached krecord --locks -e cpu-clock -o second -p "$target"
    touch go
    assert_exits "$first" 0
    assert_exits "$recorder" 0
    assert_exits "$target" 0
    for file in first second; do
        assert_between "$(of_function hot total_samples -i $file)" 230 370
    done
}

# burn_while_recorder_is_stopped MILLISECONDS: on one CPU, so that the samples have only one ring.
burn_while_recorder_is_stopped() {
    start_tasks pool 1 "$1"
    taskset -acp "$(first_cpu)" "$target"
    start_attached krecord -e cpu-clock -p "$target"
    kill -STOP "$recorder"
    wait_until has_state "$recorder" T
    touch go
    assert_exits "$target" 0
    kill -CONT "$recorder"
    assert_exits "$recorder" 0
}

@test "a recorder that is stopped for a while loses nothing" {
    need_root
    local cpu_count
    cpu_count=$(getconf _NPROCESSORS_ONLN)
    burn_while_recorder_is_stopped $((cpu_count <= 2 ? 200 : cpu_count <= 4 ? 100 : 40))
    assert_equal "$(query .recording.lost)" 0
    assert_samples_cover_cpu_time
}

@test "a stopped recorder does not hold up the target, and counts all that it lost" {
    burn_while_recorder_is_stopped 500
    assert_between "$(query .recording.lost)" 200 600
    assert_between "$(query '.recording.samples + .recording.lost')" 430 600
    assert_between "$(accounted_share)" 0.8 1.15
    assert_lacks "$(cat log)" 'none lost'
}

@test "a recorder that is stopped while its command runs still has all the lock waits" {
    compile scenes locks_scenes.c
    for mode in --locks --locks=exact; do
        rm -f ready go finished
        background krecord "$mode" -- sh -c ': >ready; until [ -e go ]; do sleep 0.05; done
            ./scenes holders 5 >truth.json; : >finished' 2>log
        wait_until test -e ready
        kill -STOP "$pid"
        wait_until has_state "$pid" T
        touch go
        wait_until test -e finished
        kill -CONT "$pid"
        assert_exits "$pid" 0
        assert_near "$(query '.rows[] | select(.lock == "shared_lock").wait_ns' locks)" \
            "$(jq .wait_ns truth.json)" 10
    done
}
