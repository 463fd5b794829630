#!/usr/bin/env bats
# The whole system, CPUs and cgroups as targets, and what needs a sysctl changed.
# shellcheck disable=SC2154

load ../e2e/lib/guest

setup_file() {
    guest_compile split split.c
    cp "$GUEST_BIN/split" "$GUEST_BIN/other"
    cp "$GUEST_BIN/split" "$GUEST_BIN/late"
    # during SCRIPT KRECORD_ARGUMENT...: records for as long as the script runs.
    cat >"$GUEST_BIN/during" <<'EOF'
#!/bin/sh -e
script=$1
shift
krecord -F 200 --scope user --embed names "$@" 2>log &
until [ -s log ]; do sleep 0.05; done
sh -ec "$script"
kill $!
wait $! || { cat log >&2; exit 1; }
rm log
EOF
    # Runs late on CPU 0 until it is well past its loader, and then on CPU 1.
    cat >"$GUEST_BIN/migrate" <<'EOF'
#!/bin/sh -e
taskset 1 late 600000 &
until awk '{exit !($2 == "(late)" && $14 >= 40)}' /proc/$!/stat; do sleep 0.1; done
taskset -p 2 $!
sleep 0.8
kill $!
EOF
    chmod +x "$GUEST_BIN/during" "$GUEST_BIN/migrate"
    guest_job system <<'EOF'
taskset 1 split 600000 & first=$!
taskset 2 other 600000 & second=$!
during 'late 400' -a -o all
during migrate -a -C 1 -o one
kill $first $second
wait
EOF
    guest_job cgroup <<'EOF'
echo +pids >/sys/fs/cgroup/cgroup.subtree_control
mkdir -p /sys/fs/cgroup/service/part
split 600000 & first=$!
other 600000 & second=$!
late 600000 & third=$!
echo $first >/sys/fs/cgroup/service/part/cgroup.procs
during "sleep 0.5; echo $third >/sys/fs/cgroup/service/cgroup.procs; sleep 0.7" --cgroup /service
during true --cgroup /sys/fs/cgroup/service -C 0 -o one
kill $first $second $third
EOF
    guest_job denied user <<<'krecord -a -d 0.1'
    guest_job offline <<<'krecord -a -C 9 -d 0.1'
    guest_job throttled <<'EOF'
echo 1 >/proc/sys/kernel/perf_cpu_time_max_percent
echo 250 >/proc/sys/kernel/perf_event_max_sample_rate
krecord --scope user --embed names -e "$(basename /sys/bus/event_source/devices/armv8*)/cpu_cycles,period=100000/" split 300
echo 3 >/proc/sys/kernel/perf_event_paranoid
EOF
    guest_job paranoid user <<<'krecord true'
    guest_boot --cpus 2

    # On the host's clock, a guest is busy for as long as the host keeps it from finishing its work.
    guest_job idle <<'EOF'
during 'sleep 2' -a -o idle
during 'sleep 0.3; split 30' -a -e cpu-clock --scope all --call-graph none -o clock
EOF
    guest_boot --cpus 2 --icount
}

# processes [KREPORT_ARGUMENT...]: which of the workloads were sampled.
processes() {
    query '[.rows[].process | select(test("^(split|other|late)$"))] | unique | join(" ")' \
        hotspots --by process "$@"
}

@test "-a records every process, also those that start later, with whole stacks" {
    guest_result system
    assert_equal "$(processes -i all)" 'late other split'
    assert_between "$(of_function main total_pct -i all --comm split)" 98 100
    assert_equal "$(kreport folded -i all --comm late | sed -n 's/;hot [0-9]*$//p' | sed 's/;.*;main;/ main /')" \
        '_start main run'
    assert_between "$(of_function hot self_samples -i all --comm late)" 1 90
    assert_between "$(query .cpus_busy -i all)" 1.8 2.2
}

@test "-C records only those CPUs, and still knows what was mapped on the others" {
    guest_result system
    assert_equal "$(query '[.rows[].cpu] | join(" ")' hotspots --by cpu -i one)" 1
    assert_equal "$(processes -i one)" 'late other'
    assert_between "$(of_function hot total_pct -i one --comm late)" 80 100
    assert_between "$(query .cpus_busy -i one)" 0.9 1.1
}

@test "idle time is neither samples nor CPU time" {
    guest_result idle
    assert_equal "$(query '.rows[].pid | select(. == 0)' hotspots --by process -i clock)" ''
    assert_between "$(query .cpus_busy -i idle)" 0 0.3
}

@test "--cgroup records its processes, those below it and those that join, and no others" {
    guest_result cgroup
    assert_equal "$(processes)" 'late split'
    assert_between "$(of_function main total_pct --comm late)" 98 100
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
