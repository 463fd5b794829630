#!/usr/bin/env bats
# Sampling with one event a CPU, filtered in the kernel; and the estimate of a recording's cost.
# shellcheck disable=SC2016,SC2154,SC2030,SC2031

load lib/record

perf_events_of() {
    find "/proc/$1/fd" -lname '*perf_event*' | wc -l
}

processes() {
    query '[.rows[] | select(.self_samples > 20).process] | sort | join(" ")' hotspots --by process
}

# start_stranger: a busy process that is no target, on the CPU that the targets will use too.
start_stranger() {
    cp split stranger
    background taskset -c "$(first_cpu)" ./stranger 60000
}

assert_no_stranger() {
    assert_equal "$(lz4 -dc krecord.data | grep -ac stranger)" 0
}

@test "--check says how samples are taken" {
    need_bpf
    grep -Eq '^samples by BPF +yes +one event a CPU' <(krecord --check)
    grep -Eq '^samples by BPF +no +events on each thread serve.*KPROF_NO_BPF' <(KPROF_NO_BPF=1 krecord --check)
}

@test "with the filter and without, a command and its children get the same profile, and nobody else any" {
    need_bpf
    start_stranger
    cp split child
    local each
    for each in '' 1; do
        KPROF_NO_BPF=$each krecord --embed names taskset -c "$(first_cpu)" sh -c '(./child 100); exec ./split 100'
        assert_equal "$(processes)" 'child split'
        assert_between "$(hot_share --comm split)" 62 88
        assert_samples_cover_cpu_time
        assert_near "$(info 'events[0].counted')" "$(query .cpu_time_ns)" 5
        assert_no_stranger
    done
}

@test "an attach opens no clock on any thread, and reaches into another pid namespace" {
    need_bpf
    background unshare --pid --fork --kill-child ./tasks pool 20 10 >used
    wait_until test -e ready
    target=$(pgrep -P "$pid")
    KPROF_NO_BPF=1 start_attached krecord --embed names -o threads.data -p "$target"
    local on_threads=$recorder
    rm log
    start_attached krecord --embed names -p "$target"
    (($(perf_events_of "$on_threads") - $(perf_events_of "$recorder") >= 19 * $(getconf _NPROCESSORS_ONLN)))
    touch go
    assert_exits "$recorder" 0
    assert_exits "$on_threads" 0
    assert_between "$(of_function hot total_samples)" 150 260
    assert_between "$(of_function hot total_samples -i threads.data)" 150 260
}

@test "threads that are shorter than the interval are sampled" {
    need_bpf
    krecord --embed names ./tasks short-threads 1500 0.1 >used 2>log
    assert_samples_cover_cpu_time
    assert_lacks "$(cat log)" 'has no samples'
}

@test "threads and children born while attaching join the filter (simulated slow kernel)" {
    need_bpf
    start_tasks births 16 12
    KPROF_SIMULATED_KERNEL=slow start_attached krecord-simulated -e cpu-clock -F 2000 \
        --call-graph none -p "$target"
    sleep 0.5
    touch go
    assert_exits "$recorder" 0
    assert_equal "$(query '[.rows[] | select(.thread == "worker")] | length' hotspots --by thread)" 80
    assert_near "$(query '.recording.samples * 0.5e6')" "$(<used)" 20
}

@test "a program that gains privileges is sampled no further" {
    need_bpf
    enter_user_directory
    cp ../split privileged
    cp "$(command -v id)" id
    chmod u+s privileged id
    [[ $(as_user ./id -u) == 0 ]] || skip "setuid has no effect here"
    krecord --embed names setpriv --reuid 65534 ./privileged 200
    assert_between "$(query .recording.samples info)" 0 50
}

@test "simulated PMU: a CPU's counter is summed only while a target runs there" {
    need_bpf
    start_stranger
    mock_core_pmu
    KPROF_SIMULATED_KERNEL=clock-as-pmu krecord-simulated --embed names -e cycles taskset -c "$(first_cpu)" ./split 200
    assert_between "$(query '.cycles / .cpu_time_ns')" "0.95 - $(stolen_ns 200000000) / 200e6" 1.05
    assert_no_stranger
}

@test "the cost is estimated and stored, and warned of only when it is high" {
    need_root
    (($(</proc/sys/kernel/perf_event_max_sample_rate) >= 30000)) || skip "perf_event_max_sample_rate is low"
    krecord --embed names -F 99 ./split 300 2>log
    assert_between "$(info cost_pct)" 0.01 5
    assert_lacks "$(cat log)" costs
    touch go
    krecord --embed names -F 30000 ./tasks pool 2 1050 >used 2>log
    assert_between "$(info cost_pct)" 10 100
    grep -Eq 'costs the target about [0-9]+% .* -F [0-9]+ would' log
    assert_contains "$(warning recording-costly)" 'costs the target'
}

@test "a CPU's clock at a round rate is not in step with the kernel's tick" {
    need_bpf
    compile program split.c
    krecord --embed names -F 1000 ./program 30
    assert_equal "$(query '[.rows[] | .self_ns / .self_samples] | unique | tostring' hotspots --by process)" '[1001000]'
}
