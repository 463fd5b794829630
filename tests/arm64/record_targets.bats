#!/usr/bin/env bats
# The whole system, CPUs and cgroups as targets, and what needs a sysctl changed.
# shellcheck disable=SC2154

load ../e2e/lib/guest

setup_file() {
    guest_compile split split.c
    cp "$GUEST_BIN/split" "$GUEST_BIN/other"
    cp "$GUEST_BIN/split" "$GUEST_BIN/late"
    guest_job system <<'EOF'
taskset 1 split 60000 & first=$!
taskset 2 other 60000 & second=$!
(sleep 0.7; taskset 1 late 200) &
krecord -a -d 1.5 -F 200 --scope user --embed names -o all
(sleep 0.7; taskset 1 sh -c 'exec taskset 2 late 200') &
krecord -a -C 1 -d 1.5 -F 200 --scope user --embed names -o one
kill $first $second
sleep 0.2
krecord -a -d 0.5 -e cpu-clock -F 200 --embed names -o idle
EOF
    guest_job cgroup <<'EOF'
mkdir -p /sys/fs/cgroup/service/part
split 60000 & first=$!
other 60000 & second=$!
echo $first >/sys/fs/cgroup/service/part/cgroup.procs
late 60000 & third=$!
(sleep 0.7; echo $third >/sys/fs/cgroup/service/cgroup.procs) &
krecord --cgroup /service -d 1.5 -F 200 --scope user --embed names
krecord --cgroup /sys/fs/cgroup/service -C 0 -d 0.3 -F 200 --scope user --embed names -o one
kill $first $second $third
EOF
    guest_job denied user <<<'krecord -a -d 0.1'
    guest_job offline <<<'krecord -a -C 9 -d 0.1'
    guest_job throttled <<'EOF'
echo 1 >/proc/sys/kernel/perf_cpu_time_max_percent
echo 250 >/proc/sys/kernel/perf_event_max_sample_rate
krecord --scope user --embed names -e armv8_pmuv3/cpu_cycles,period=100000/ split 300 ||
    krecord --scope user --embed names -e armv8_pmuv3_0/cpu_cycles,period=100000/ split 300
echo 3 >/proc/sys/kernel/perf_event_paranoid
EOF
    guest_job paranoid user <<<'krecord true'
    guest_boot --cpus 2
}

# processes [KREPORT_ARGUMENT...]: which of the workloads were sampled.
processes() {
    query '[.rows[].process | select(test("^(split|other|late)$"))] | unique | join(" ")' \
        hotspots --by process "$@"
}

@test "-a records every process, also those that start later, with whole stacks" {
    guest_result system
    assert_equal "$(processes -i all)" 'late other split'
    assert_between "$(of_function main total_pct -i all --comm split --comm other)" 98 100
    assert_between "$(of_function hot total_pct -i all --comm late)" 40 95
    assert_between "$(query .cpus_busy -i all)" 1 2.2
}

@test "-C records only those CPUs, and still knows what was mapped on the others" {
    guest_result system
    assert_equal "$(query '[.rows[].cpu] | join(" ")' hotspots --by cpu -i one)" 1
    assert_equal "$(processes -i one)" 'late other'
    assert_between "$(of_function hot total_pct -i one --comm late)" 40 95
    assert_between "$(query .cpus_busy -i one)" 0.5 1.1
}

@test "idle time is neither samples nor CPU time" {
    guest_result system
    assert_between "$(query .recording.samples -i idle)" 0 130
    assert_between "$(query .cpus_busy -i idle)" 0 1.3
}

@test "--cgroup records its processes, those below it and those that join, and no others" {
    guest_result cgroup
    assert_equal "$(processes)" 'late split'
    assert_between "$(of_function main total_pct)" 98 100
    assert_between "$(query .cpus_busy)" 0.3 1.8
    assert_equal "$(query .target info -i one)" 'cgroup /sys/fs/cgroup/service on CPU 0'
}

@test "an ordinary user is told what -a needs, and a wrong CPU is refused" {
    guest_result denied 125
    assert_contains "$stderr" 'sysctl kernel.perf_event_paranoid=0'
    guest_result offline 125
    assert_contains "$stderr" 'there is no CPU 9 online'
}

@test "time for which the kernel throttled sampling is reported" {
    guest_result throttled
    assert_between "$(query '.trust[] | select(.measure == "throttled") | .pct')" 20 100
}

@test "perf_event_paranoid 3 is named" {
    guest_result paranoid 125
    assert_contains "$stderr" 'kernel.perf_event_paranoid is 3'
}
