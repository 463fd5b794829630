#!/usr/bin/env bats
# Attaching to running processes.
# shellcheck disable=SC2016,SC2154

load lib/record

WORKER_SAMPLES='[.rows[] | select(.thread == "worker") | .self_samples]'

@test "-p and --name together record all that they name, once, and leave it untouched" {
    local name=a-long-name-for-$BASHPID-only pids=() each
    ln split "$name"
    for each in split split "$name" split; do
        background "./$each" 60000
        pids+=("$pid")
        wait_until test "/proc/$pid/exe" -ef "$each"
    done
    looks() { grep -Eh '^(Sig(Blk|Ign|Pnd)|TracerPid|Threads|Max)' "/proc/${pids[0]}"/{status,limits}; }
    local before
    before=$(looks)
    run -0 krecord -d 0.5 -p "${pids[0]},${pids[1]}" -p "${pids[0]}" --name "^$name\$"
    assert_contains "$output" "recording pids ${pids[0]} (split), ${pids[1]} (split), ${pids[2]} (a-long"
    assert_equal "$(query '[.rows[].pid] | sort | join(" ")' hotspots --by process)" \
        "$(printf '%s\n' "${pids[@]:0:3}" | sort -n | xargs)"
    assert_between "$(query .recording.stacks_complete_pct)" 99 100
    assert_samples_cover_cpu_time
    assert_equal "$(looks)" "$before"
    has_state "${pids[0]}" R
}

@test "an ordinary user attaches, and the recording ends with its target" {
    enter_user_directory_with_workloads
    background as_user sh -c 'echo $$ >target; exec ./tasks pool 2 150' >used
    wait_until test -e ready
    start_attached as_user krecord -p "$(cat target)"
    touch go
    assert_exits "$recorder" 0
    assert_equal "$(info ended)" target-exited
    assert_between "$(of_function hot total_samples)" 230 370
}

@test "a dead pid, a pattern without a match and a denied permission each get their own message" {
    sh -c 'echo $$' >dead
    run -125 krecord -p "$(cat dead)"
    assert_contains "$output" 'there is no such process'
    run -125 krecord --name "^nobody-has-this-name-$BASHPID\$"
    assert_contains "$output" 'no process has a name that matches'
    background sh -c 'sleep 0.1 & echo $! >zombie; exec sleep 60'
    wait_until test -s zombie
    wait_until has_state "$(cat zombie)" Z
    run -125 krecord -p "$(cat zombie)"
    assert_contains "$output" 'it has exited'
    [[ ! -e krecord.data ]]

    need_root
    enter_user_directory_with_workloads
    run -125 as_user krecord -p "$pid"
    assert_contains "$output" "pid $pid: it belongs to user root. Run as that user"
    background as_user sh -c 'echo $$ >target; exec ./tasks undumpable 1'
    wait_until test -e ready
    end_with_test "$(cat target)"
    run -125 as_user krecord -p "$(cat target)"
    assert_contains "$output" 'made itself undumpable'
}

@test "threads and children born while attaching are neither missed nor counted twice (simulated slow kernel)" {
    start_tasks births 16 12
    KPROF_NO_BPF=1 KPROF_SIMULATED_KERNEL=slow start_attached krecord-simulated -e cpu-clock \
        -F 2000 --call-graph none -p "$target"
    sleep 0.5
    touch go
    assert_exits "$recorder" 0
    assert_equal "$(query .recording.lost)" 0
    assert_equal "$(query "$WORKER_SAMPLES | length" hotspots --by thread)" 80
    assert_between "$(query "$WORKER_SAMPLES | min" hotspots --by thread)" 15 30
    assert_between "$(query "$WORKER_SAMPLES | max" hotspots --by thread)" 20 34
    assert_between "$(query .cpu_time_ns)" "0.85 * $(cat used)" "1.15 * $(cat used) + $(stolen_ns "$(cat used)")"
}

@test "1,000 threads are all recorded" {
    (($(ulimit -Hn) > 1000 * (3 * $(nproc --all) + 1) + 200)) || skip "ulimit -Hn is too low for this many CPUs"
    start_tasks pool 1000 0.8
    start_attached krecord -e cpu-clock -F 5000 --call-graph none -p "$target"
    touch go
    assert_exits "$recorder" 0
    assert_between "$(query "$WORKER_SAMPLES | length" hotspots --by thread)" 995 1000
}

@test "600 threads under a soft limit of 256: krecord raises its own limit, or names the cause" {
    (($(ulimit -Hn) > 600 * (3 * $(nproc --all) + 1) + 200)) || skip "ulimit -Hn is too low for this many CPUs"
    ulimit -Sn 256
    start_tasks pool 600
    KPROF_NO_BPF=1 krecord -d 0.1 -p "$target"
    grep -Eq '^Max open files +256 ' "/proc/$target/limits"
    KPROF_NO_BPF=1 run -125 prlimit --nofile=$((256 + 8 * $(nproc --all))) krecord -d 0.1 -p "$target"
    assert_contains "$output" 'descriptors for each thread and CPU, and the hard limit is'
    assert_equal "$(query .recording.complete info)" true
}

@test "workers go on after main calls pthread_exit: launched" {
    touch go
    krecord ./tasks leader-gone 2 150
    assert_between "$(of_function hot total_samples)" 230 370
}

@test "workers go on after main calls pthread_exit: attached" {
    start_tasks leader-gone 2 150
    has_state "$target" Z
    start_attached krecord -p "$target"
    touch go
    assert_exits "$recorder" 0
    assert_between "$(of_function hot total_samples)" 230 370
}

@test "SIGKILL of krecord does an attached target no harm" {
    start_tasks pool 2 50
    start_attached krecord -p "$target"
    kill -KILL "$recorder"
    assert_exits "$recorder" 137
    touch go
    assert_exits "$target" 0
    assert_equal "$(query .recording.complete info)" false
}
