#!/usr/bin/env bats
# What krecord makes of kernels that offer less, or refuse. tests/kernel/simulated.c plays them.
# shellcheck disable=SC2016,SC2154

load lib/record

# on_kernel NAME KRECORD_ARGUMENT...
on_kernel() {
    KPROF_SIMULATED_KERNEL=$1 krecord-simulated "${@:2}"
}

@test "simulated Linux 4.19: launching and attaching ask for nothing newer" {
    on_kernel 4.19 ./split 200
    assert_between "$(of_function main total_pct)" 95 100
    assert_between "$(query .cpu_time_ns)" 195e6 "400e6 + $(stolen_ns 200000000)"
    background ./split 60000
    wait_until test "/proc/$pid/exe" -ef split
    on_kernel 4.19 -d 0.3 -p "$pid"
    assert_between "$(of_function main total_pct)" 95 100
}

@test "simulated PMU: the default is cycles with stacks, and instructions without" {
    mock_core_pmu
    run -0 on_kernel clock-as-pmu ./split 200
    assert_contains "$output" 'samples of cycles'
    assert_equal "$(info 'events | map("\(.event) \(.stacks)") | join(", ")')" 'cycles true, instructions false'
    assert_between "$(of_function main total_pct)" 95 100
    assert_between "$(hot_share -e instructions)" 65 85
    assert_between "$(query .ipc)" 0.95 1.05
    assert_between "$(query '.cycles / .cpu_time_ns')" "0.95 - $(stolen_ns 200000000) / 200e6" 1.05
}

@test "simulated PMUs that stay at zero or cannot interrupt give way to cpu-clock" {
    mock_core_pmu
    local kernel
    for kernel in dead-pmu pmu-without-interrupt; do
        run -0 on_kernel $kernel true
        assert_contains "$output" 'of cpu-clock'
    done
    run -125 on_kernel pmu-without-interrupt -e cycles touch started
    assert_contains "$output" 'the hardware cannot sample it'
    [[ ! -e started ]]
}

@test "simulated AMD PMU: precise cycles ask for nothing that IBS refuses" {
    need_root
    mock_core_pmu
    mkdir machine/proc
    printf 'vendor_id\t: AuthenticAMD\n' >machine/proc/cpuinfo
    on_kernel amd-pmu -e cycles:pp ./split 200
    assert_between "$(of_function main total_pct)" 95 100
    assert_between "$(hot_share)" 65 85
}

@test "simulated AMD PMU before Linux 6.2: the refusal of precise cycles has its cause" {
    mock_core_pmu
    run -125 on_kernel old-amd-pmu -e cycles:pp true
    assert_contains "$output" 'single processes only from Linux 6.2'
}

@test "simulated KVM host: the time in a guest is its own, also beside PEBS" {
    mock_core_pmu
    mkdir machine/{proc,dev}
    touch machine/dev/kvm
    printf 'vendor_id\t: GenuineIntel\n' >machine/proc/cpuinfo
    local event
    for event in cycles cycles:pp; do
        KPROF_SIMULATED_GUEST=1 on_kernel intel-pmu -e $event ./split 300
        assert_between "$(of_function '[guest]' self_pct)" 20 80
        assert_between "$(of_function main total_pct)" 95 100
    done
    run -0 on_kernel host-only-pmu true
    assert_contains "$output" 'of cycles'
}

@test "simulated PMU with short periods: spinning weighs its periods, not its samples" {
    need_lock_tracing
    mock_core_pmu
    compile spinner spinner.c
    on_kernel hasty-pmu -F 250 --locks=trace ./spinner 200
    assert_between "$(query '[.rows[].spin_ns] | add' locks)" 100e6 "300e6 + $(stolen_ns 200000000)"
}

@test "simulated refusals name the cause and the remedy" {
    run -125 on_kernel no-perf-events touch started
    assert_contains "$output" CONFIG_PERF_EVENTS
    run -125 on_kernel filtered touch started
    assert_contains "$output" 'seccomp filter'
    assert_contains "$output" 'record from the host'
    [[ ! -e started && ! -e krecord.data ]]
    run -0 on_kernel filtered --check
    grep -Eq '^sampling +no .*seccomp' <<<"$output"
}

@test "with little lockable memory, rings and stack copies shrink" {
    need_root
    enter_user_directory_with_workloads
    (($(cat /proc/sys/kernel/perf_event_paranoid) >= 0)) || skip "perf_event_paranoid -1 lifts the limit"
    (($(cat /proc/sys/kernel/perf_event_mlock_kb) == 516)) || skip "perf_event_mlock_kb is not the usual"
    # A user of this test's own, as the allowance is shared by all of a user's recordings.
    local confined=(prlimit --memlock=0 setpriv --reuid $((200000 + BASHPID)) --regid 65534 --clear-groups)
    "${confined[@]}" ./krecord ./split 200
    assert_equal "$(info stack_copy_bytes)" 32768
    assert_between "$(of_function main total_pct)" 95 100
    run -0 "${confined[@]}" ./krecord --check
    grep -Eq '^ring size +yes +512 KiB a CPU.*ulimit -l' <<<"$output"
    run -125 "${confined[@]}" ./krecord -o outer ./krecord -o inner true
    assert_contains "$output" "this user's share is used up"
}

@test "a setuid command is explained" {
    need_root
    enter_user_directory
    cp "$(command -v sleep)" privileged
    cp "$(command -v id)" id
    chmod u+s privileged id
    [[ $(as_user ./id -u) == 0 ]] || skip "setuid has no effect here"
    run -0 as_user krecord ./privileged 0.5
    assert_contains "$output" 'privileged is setuid'
}

@test "--check lists what can be recorded, and how to get the rest" {
    run -0 krecord --check
    local name
    for name in sampling kernel 'kernel symbols' system-wide 'default event' 'ring size'; do
        grep -Eq "^$name +(yes|no) +." <<<"$output"
    done
    [[ ! -e krecord.data ]]
    enter_user_directory
    (($(cat /proc/sys/kernel/perf_event_paranoid) == 2)) || skip "perf_event_paranoid is not 2"
    run -0 as_user krecord --check
    grep -Eq '^sampling +yes' <<<"$output"
    grep -Eq '^kernel +no .*perf_event_paranoid=1' <<<"$output"
    grep -Eq '^system-wide +no .*perf_event_paranoid=0' <<<"$output"
}

@test "samples replayed through 128 simulated rings all arrive; under lasting overload, with cut stacks" {
    background ./split 60000
    wait_until test "/proc/$pid/exe" -ef split
    run -0 timeout 120 ring_replay "$pid" 4 overloaded
    local round=$((128 * 15))
    assert_equal "$(jq .samples <<<"$output")" $((4 * round))
    assert_between "$(jq .whole <<<"$output")" $((round * 99 / 100)) $round
    assert_between "$(jq .shed <<<"$output")" $((3 * round * 99 / 100)) $((3 * round))
}
