#!/usr/bin/env bats
# Recorded times against a clock that loses the same time to a hypervisor, so that the bounds need
# no allowance for it. See tests/workloads/task_clock.c.
# shellcheck disable=SC2016,SC2154
load lib/record
load lib/counters

# assert_clock NANOSECONDS FILE: the margin is for the shells around the measured command.
assert_clock() {
    local truth_ns
    truth_ns=$(<"$2")
    assert_between "$1" "0.97 * $truth_ns" "1.1 * $truth_ns"
}

@test "the CPU time of a command is its task clock, on simulated Linux 4.19 too" {
    compile task_clock task_clock.c
    krecord --scope user ./task_clock truth ./split 200
    assert_clock "$(query .cpu_time_ns)" truth
    KPROF_SIMULATED_KERNEL=4.19 krecord-simulated --scope user ./task_clock truth ./split 200
    assert_clock "$(query .cpu_time_ns)" truth
}

@test "the CPU time leaves out what ran while the recording was paused" {
    compile task_clock task_clock.c
    krecord --scope user --paused -- sh -c 'toggle() {
            kill -USR2 $PPID
            until grep -q "krecord: $1\$" log; do sleep 0.1; done
        }
        ./split 150; toggle resumed; ./task_clock truth ./split 400; toggle paused; ./split 150' 2>log
    assert_clock "$(query .cpu_time_ns)" truth
}

@test "the CPU time of threads born while attaching counts once (simulated slow kernel)" {
    compile task_clock task_clock.c
    background ./task_clock truth ./tasks births 16 8
    local timer=$pid
    wait_until test -e ready
    KPROF_SIMULATED_KERNEL=slow start_attached krecord-simulated -e cpu-clock -F 2000 --scope user \
        --call-graph none -p "$(pgrep -P "$timer")"
    sleep 0.5
    touch go
    assert_exits "$recorder" 0
    assert_exits "$timer" 0
    # The truth includes what ran before the attach.
    assert_between "$(query .cpu_time_ns)" 630e6 "1.01 * $(<truth)"
}

@test "software events: top-down gives each process its own task clock" {
    need_linux 6.12 "to sample inherited groups"
    mock_kunpeng
    compile task_clock task_clock.c
    cp split long
    cp split short
    # A thread's count since its last sample on a CPU belongs to no row, so each keeps to one.
    record_on_software --scope user --topdown=1 taskset -c "$(first_cpu)" \
        sh -c './task_clock long.ns ./long 600 & ./task_clock short.ns ./short 200; wait'
    local name share
    for name in long short; do
        assert_between "$(query '.groups[0].running_ns' topdown --comm $name)" \
            "0.9 * $(<$name.ns)" "1.01 * $(<$name.ns)"
    done
    share="100 * $(<long.ns) / ($(<long.ns) + $(<short.ns))"
    assert_between "$(query '.rows[] | select(.thread == "long").cycles_pct' topdown --by thread)" \
        "$share - 3" "$share + 3"
}

@test "the allowance for stolen time has a limit" {
    assert_equal "$(STOLEN_BEFORE_NS=-1000000000000 stolen_ns 200000000)" 100000000
    assert_between "$(stolen_ns 1000000000000)" 0 $(((SECONDS + 1) * $(nproc --all) * 1000000000))
}
