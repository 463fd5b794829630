#!/usr/bin/env bats
# krecord --self-test, on this machine; and the names of events.
# shellcheck disable=SC2154 # bats sets $stderr
load lib/common
load lib/counters

@test "without a PMU, it checks samples, locks and formulas, and says what it could not" {
    need_lock_tracing
    mock_machine
    ASAN_OPTIONS=${ASAN_OPTIONS:-}:verify_asan_link_order=0 run -0 krecord --self-test
    assert_verdicts pass 'CPU shares' stacks 'CPU time' 'locks, trace' 'locks, exact' formulas
    ! perf_counts task-clock || assert_verdicts pass 'perf stat'
    assert_verdicts skip counters
    assert_contains "$output" "hypervisor exposes no PMU"
    assert_contains "${lines[1]}" "Linux $(uname -r)"
    assert_equal "$(ls)" machine
    run -125 krecord --self-test=everything
    run -125 krecord --self-test locks
}

@test "a wrong formula fails it, without a PMU too" {
    with_wrong_formula krecord
    run -1 ./wrong --self-test=formulas
    assert_contains "$output" "FAIL  formulas      Kunpeng 920"
    assert_contains "${lines[-1]}" "3 passed, 1 failed"
}

@test "hardware: the self-test passes" {
    need_pmu
    run -0 krecord --self-test=counters
    assert_verdicts pass instructions IPC
    ! perf_counts_slots || assert_verdicts pass top-down
    run -0 krecord --self-test=samples
}

@test "--list-events has what this machine can take, and says what is left out" {
    mock_machine
    run -0 --separate-stderr krecord --list-events
    assert_equal "$(awk '{ print $2 }' <<<"$output" | sort -u)" software
    assert_contains "$stderr" "hypervisor exposes no PMU"
    mock_kunpeng_pmu
    run -0 --separate-stderr krecord --list-events='^BR_RETIRED$'
    assert_equal "$(xargs <<<"${lines[0]}")" "br_retired sysfs event=0x21"
    mock_spe
    run -125 krecord -e arm_spe_0/jitter=1/ true
    assert_contains "$output" "--branches records it"
    run -0 krecord --list-events=no-such-thing
    assert_contains "$output" "no event matches"
    run -125 krecord --list-events='('
    run -125 krecord --list-events branch
}

@test "the vendor's names are listed, taken by -e, and suggested" {
    need_sampling
    grep -q -- -lpfm "$KPROF_BUILD/features" || skip "built without libpfm4"
    local name=br_misp_retired.near_call
    export LIBPFM_FORCE_PMU=skx
    [[ $(uname -m) == x86_64 ]] || name=exe_stall_cycle LIBPFM_FORCE_PMU=arm_kunpeng
    mock_machine
    run -125 krecord -e $name true
    assert_contains "$output" "hypervisor exposes no PMU"
    mock_kunpeng_pmu
    assert_equal "$(krecord --list-events="^$name" | awk '{ print $1, $2 }')" "$name vendor"
    KPROF_SIMULATED_KERNEL=kunpeng krecord-simulated -e "${name^^}:u" awk 'BEGIN { while (i < 1e6) i++ }'
    assert_equal "$(query .recording.event)" "${name^^}:u"
    run -125 krecord -e "x$name" true
    assert_contains "$output" "Did you mean '$name'?"
}
