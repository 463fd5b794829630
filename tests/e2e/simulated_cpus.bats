#!/usr/bin/env bats
# SPE, IBS and the self-test, on the CPUs that tests/kernel plays.
# shellcheck disable=SC2154 # background sets $pid
load lib/common
load lib/counters

setup_file() {
    cd "$BATS_FILE_TMPDIR" || return
    compile split split.c
}

# on_cpu kunpeng|amd-pmu|old-amd-pmu KRECORD_ARGUMENT...: see tests/kernel/simulated.h.
on_cpu() {
    need_kernel_samples
    local devices=machine/sys/bus/event_source/devices
    if [[ $1 == kunpeng ]]; then
        mock_kunpeng_pmu
        mock_spe
    else
        mock_machine
        mkdir -p $devices/{cpu,ibs_op/format}
        echo 4 >$devices/cpu/type
        echo 98 >$devices/ibs_op/type
        echo config:19 >$devices/ibs_op/format/cnt_ctl
    fi
    cp -n "$BATS_FILE_TMPDIR/split" .
    KPROF_SIMULATED_KERNEL=$1 krecord-simulated "${@:2}"
}

# assert_split SOURCE BRANCHES: about so many were sampled, three quarters of them in `hot`.
assert_split() {
    assert_equal "$(query '"\(.source) \(.rows[0].function)"' branches --by function)" "$1 hot"
    assert_between "$(query '.rows[0].mispredict_pct' branches --by function)" 18 32
    assert_between "$(query '.rows[0].share_pct' branches --by function)" 55 90
    assert_between "$(query "([.rows[].executed] | add) / $2" branches --by function)" 0.6 1.5
}

@test "simulated SPE: a launched command's branches and accesses, through an area that wraps" {
    on_cpu kunpeng --branches taskset -c "$(first_cpu)" ./split 300
    assert_split spe $((1200 * 537344))
    assert_equal "$(query '[.warnings[].code | select(startswith("branch"))] | length' branches)" 0
    assert_equal "$(list_accesses krecord.data | cut -d' ' -f3- | sort -u)" \
        "7e57000 flags=1 level=7 latency=300 source=-1 weight=$((4 * 537344))"
    assert_between "$(list_accesses krecord.data | grep -c ^hot)" 120 400
    assert_contains "$(on_cpu kunpeng --check)" "source: spe"
}

@test "simulated SPE: --data takes all of its accesses, beside those of the registers" {
    on_cpu kunpeng --data taskset -c "$(first_cpu)" ./split 200
    assert_equal "$(query '"\(.source) \(.rows[0].address) \(.rows[0].latency_cycles)"' data --by cacheline)" \
        "spe 0x7e57000 300"
    assert_equal "$(list_accesses krecord.data | awk '$3 == "7e57000" { print $8 }' | sort -u)" weight=537344
    assert_contains "$(kreport data)" "from Arm SPE"
    run -3 kreport branches
}

@test "simulated SPE: threads that share a chunk get their own operations" {
    compile two_workers two_workers.c
    on_cpu kunpeng --branches taskset -c "$(first_cpu)" ./two_workers 300
    local name
    for name in long short; do
        assert_equal "$(query '[.rows[].function | select(endswith("_work"))] | join(" ")' branches --by function --comm $name)" \
            ${name}_work
    done
}

@test "simulated SPE: attaching, and going on after a trace was cut" {
    background "$BATS_FILE_TMPDIR/split" 60000
    wait_until test "/proc/$pid/exe" -ef "$BATS_FILE_TMPDIR/split"
    KPROF_SIMULATED_CUT=1 on_cpu kunpeng --branches -p "$pid" -d 0.7
    assert_contains "$(query '.warnings[].message' branches)" "1 gap and 1 damaged record,"
    assert_between "$(query '[.rows[].executed] | add / 537344' branches --by function --time 0.5..)" 20 1600
}

@test "simulated IBS: branches and accesses; and before Linux 6.2, the cause" {
    on_cpu amd-pmu --scope user --branches ./split 300
    assert_split ibs $((600 * 1074688))
    assert_equal "$(query '[.rows[].module] | index("[kernel]")' branches)" null
    assert_equal "$(list_accesses krecord.data | cut -d' ' -f3-7 | sort -u)" "7e57000 flags=1 level=5 latency=300 source=3"
    run -0 on_cpu old-amd-pmu --branches ./split 100
    assert_contains "$output" "IBS follows single processes only from Linux 6.2"
    assert_equal "$(query .source branches)" skid
}

simulate_kunpeng() {
    need_sampling
    mock_kunpeng_pmu
    export KPROF_SIMULATED_KERNEL=kunpeng KPROF_SIMULATED_COUNTS=1
    mkdir bin
    # shellcheck disable=SC2016 # the stand-in's own argument
    printf '%s\n' '#!/bin/sh' '[ "$4" = instructions:u ] && n=2700000000 || n=$MISSES' \
        'echo "$n,,$4,1000,100.00,," >&2' >bin/perf
    chmod +x bin/perf
    PATH=$PWD/bin:$PATH
}

@test "simulated Kunpeng: made-up counts that suit the loops pass" {
    simulate_kunpeng
    MISSES=33000000 run -0 krecord-simulated --self-test=counters
    assert_contains "$output" "Kunpeng 920, MIDR 0x481fd010"
    assert_verdicts pass instructions IPC top-down branches 'branch sites' 'perf stat'
    assert_contains "$output" "chase loop, memory_bound"
}

@test "simulated Kunpeng: a wrong formula, a wrong SPE rate and a differing perf each fail" {
    simulate_kunpeng
    mock_spe
    with_wrong_formula krecord-simulated
    MISSES=11000000 run -1 ./wrong --self-test=counters
    assert_contains "$output" "FAIL  top-down      retiring loop, retiring: 18.75%"
    assert_contains "$output" "FAIL  perf stat     our branch-misses:u over perf's: 3.00"
    assert_contains "$output" "FAIL  branch sites  miss rate of the random branch itself"
    assert_verdicts pass instructions IPC branches
}

@test "simulated Kunpeng: many short samples do not make a thread busy" {
    need_sampling
    mock_kunpeng_pmu
    compile dabbler dabbler.c -DSPINS=10000
    KPROF_SIMULATED_KERNEL=kunpeng krecord-simulated --topdown=1 --call-graph none -F 8000 ./dabbler
    assert_between "$(query '.rows[] | select(.thread == "dabbler").self_samples' hotspots --by thread)" 3 100
    assert_equal "$(query '[.rows[].thread] | unique | join(",")' topdown --by thread)" busy
}

@test "simulated SPE: branches keep their names after a delay and across rotations" {
    on_cpu kunpeng --branches --delay 0.1 --rotate 1s -o series sh -c './split 200; sleep 1.2; ./split 200'
    local files=(series/*.data) code='[.rows[] | select(.function == "hot" or .function == "warm").share_pct] | add'
    assert_between "$(query "$code" branches --by function -i series)" 85 100.1
    assert_between "$(query "$code" branches --by function -i series --time 1.2..)" 85 100.1
    ((${#files[@]} > 1))
}
