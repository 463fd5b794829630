# Debian 13 on an emulated aarch64 machine, with Debian 11 in a container.
load release

# A shell starts a program on the host and one in the container after the attach, beside a stranger.
# The recording ends by itself. Its events are counted by their descriptors.
ATTACH_TO_STARTER="mkfifo go
for sleeper in 1 2 3 4 5 6 7 8; do sleep 1000 & sleepers=\"\$sleepers\$!,\"; done
sh -c 'read _ <go; /app/split 200; container /app/split 200' &
$RECORD_SAMPLES -p \$sleepers\$! 2>log &
recorder=\$!
until grep -q Ctrl-C log; do sleep 0.1; done
ls -l /proc/\$recorder/fd | grep -c perf_event >events
cp /app/split stranger
echo >go
./stranger 50
kill \$(echo \$sleepers | tr , ' ')
wait \$recorder
rm go stranger"

# Each of its processes runs for less than a tick.
ATTACH_TO_SPAWNER="mkfifo go
sh -c 'read _ <go; for child in \$(seq 200); do (:); done; cat /proc/\$\$/stat >stat; sleep 1' &
krecord -e cpu-clock -F 9 --scope user --embed names -p \$! 2>log &
until grep -q Ctrl-C log; do sleep 0.1; done
echo >go
wait \$!
rm go"

setup_file() {
    local place
    for place in "${PLACES[@]}"; do
        guest_job "$place-tracepoints" <<<"KPROF_NO_BPF=1 krecord --scope user --embed lines \
            --locks=trace -- $place /app/scenes holders >truth.json"
        guest_job "$place-thread-events" <<<"KPROF_NO_BPF=1 $RECORD_SAMPLES -- $place /app/split 400"
    done
    guest_job relayed <<<"$ATTACH_TO_STARTER"
    guest_job unrelayed <<<"export KPROF_NO_BPF=1; $ATTACH_TO_STARTER"
    guest_job relayed-brief <<<"$ATTACH_TO_SPAWNER"
    boot_release trixie bullseye
}

@test "it is Linux 6.12 with glibc 2.41, and the container has 2.31" {
    check_versions 6.12 2.41 2.31
}

@test "samples have right shares and whole stacks" {
    in_both_places check_samples
}

@test "attaching gives whole stacks, and the owners in a deadlock" {
    in_both_places check_attach
}

@test "trace mode gives kinds, waits and holders" {
    in_both_places check_trace_mode
}

@test "exact mode gives kinds, counts and holders" {
    in_both_places check_exact_mode
}

@test "from outside a container, it says that it saw nothing" {
    check_exact_mode_from_outside
}

@test "the BPF programs load" {
    guest_result check
    grep -E '^waits by BPF +yes' stdout
    grep -E '^samples by BPF +yes' stdout
    grep -E '^tasks by BPF +yes +attaching puts no event' stdout
    assert_equal "$(grep -E '^[^ ].* BPF +no' stdout)" ""
}

@test "the tracepoints, and events on each thread, serve without them" {
    for place in "${PLACES[@]}"; do
        check_samples "$place" thread-events
        guest_result "$place-tracepoints"
        check_holders
    done
}

@test "an attach follows forks and mappings with no event on the threads, and agrees with those" {
    local job
    local -A cpu_ms faults events
    for job in relayed unrelayed; do
        guest_result "$job"
        assert_between "$(of_function hot total_pct --comm split)" 70 80
        assert_stacks '^_start;__libc_start_main;.*main;run;(hot|warm)' 90
        assert_equal "$(query '[.rows[] | select(.self_pct > 5) | .thread] | join(" ")' hotspots --by thread)" \
            "split split"
        cpu_ms[$job]=$(query '.cpu_time_ns / 1e6' summary)
        faults[$job]=$(query '.recording.duration_ns / 1e9 *
            (.rows[] | select(.metric == "target_minor_faults_per_s") | .mean)' system)
        events[$job]=$(<events)
    done
    assert_between "${events[relayed]}" 1 8
    assert_between "${events[unrelayed]}" 36 100
    assert_between "${cpu_ms[relayed]}" "${cpu_ms[unrelayed]} * 0.9" "${cpu_ms[unrelayed]} * 1.1"
    assert_between "${faults[relayed]}" "${faults[unrelayed]} * 0.7" "${faults[unrelayed]} * 1.3"
}

@test "it also has the CPU time of processes that no tick has seen" {
    local expected_ns
    guest_result relayed-brief
    expected_ns=$(awk '{ printf "%.0f", ($14 + $15 + $16 + $17) * 1e7 }' stat)
    assert_between "$(query .cpu_time_ns summary)" "$expected_ns * 0.8" "$expected_ns * 1.3"
}
