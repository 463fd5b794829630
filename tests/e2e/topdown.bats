#!/usr/bin/env bats
# Top-down: published counts, synthetic ones, the recorder on software events, and real hardware.
# shellcheck disable=SC2154 # bats sets $stderr
load lib/common
load lib/counters

KUNPENG='pmu armv8_pmuv3_0 midr=0x481fd010'

@test "published counts: Skylake without SMT" {
    write_counts >krecord.data <<EOF
pmu cpu intel model=0x5e level=1
group 50 cycles=5364230382 recovery_cycles=608066701 retired_uops=10194062626 issued_uops=14613100390
group 50 cycles=5357291185 undelivered_uops=2928793077 recovery_cycles=604850703 issued_uops=14618285580
EOF
    assert_shares 0 bad_speculation=32 retiring=48 frontend_bound=14 backend_bound=7
}

@test "published counts: one thread of a Skylake with SMT" {
    write_counts >krecord.data <<EOF
pmu cpu intel model=0x55 level=1 smt any_thread
group 50 cycles=9553472893 alone_ticks=49591815 ticks=49576109 core_recovery_cycles=228406003 retired_uops=22893372651 issued_uops=24180375299
group 50 cycles=9538354333 alone_ticks=49559962 ticks=49562300 core_recovery_cycles=228798426 undelivered_uops=10735205084 issued_uops=24207967071
EOF
    assert_shares 1 retiring=59.9 frontend_bound=28.1 bad_speculation=4.6 backend_bound=7.2
}

@test "published counts: Ice Lake" {
    write_counts >krecord.data <<EOF
pmu cpu intel model=0x6a level=1
group 100 slots=7977430 retiring_slots=1188793 frontend_slots=3159687 backend_slots=2940699 wasted_slots=688248 clear_count=9749 dropped_uops=6188
EOF
    assert_shares 1 retiring=14.9 frontend_bound=39.5 backend_bound=37.5 bad_speculation=8.1
    assert_equal "$(query .ipc topdown)" null
}

@test "published counts: Zen 4" {
    write_counts >krecord.data <<EOF
pmu cpu amd=0x19 model=0x11 level=1
group 25 cycles=29557874567 dispatched_ops=74722674738 retired_ops=64382628404
group 25 cycles=29508518726 frontend_slots=99571510280
group 25 cycles=29528187809 backend_slots=2964589640
group 25 cycles=29522675914 sibling_slots=87109879
EOF
    assert_shares 1 bad_speculation=5.8 retiring=36.3 frontend_bound=56.2 backend_bound=1.7 \
        smt_contention=0.0
}

# The second and third groups ran for half as long as the first.
write_mispredicting_kunpeng() {
    write_counts >krecord.data <<EOF
$KUNPENG level=3
group 50 cycles=1000000 instructions=600000 speculated_instructions=3000000 empty_fetch_slots=400000
group 25 cycles=500000 empty_fetch_cycles=40000 speculative_misses=9000 order_flushes=1000 issue_stalls=75000 load_stalls=20000 store_stalls=5000
group 25 cycles=500000 indirect_misses=900 blr_misses=300 bl_misses=150 return_misses=450
EOF
}

@test "synthetic Kunpeng: the tree, its dominant path, and how long each group counted" {
    write_mispredicting_kunpeng
    assert_shares 1 retiring=15.0 bad_speculation=60.0 frontend_bound=10.0 backend_bound=15.0 \
        branch_mispredicts=54.0 machine_clears=6.0 fetch_latency=8.0 memory_bound=5.0 \
        core_bound=10.0 indirect_branch=5.4 push_branch=2.7 pop_branch=2.7 other_branch=43.2
    assert_equal "$(query '[.rows[] | select(.dominant) | "\(.level) \(.parent) \(.metric)"] | join(",")' topdown)" \
        "1 null bad_speculation,2 bad_speculation branch_mispredicts,3 branch_mispredicts other_branch"
    assert_equal "$(query '[.groups[].running_pct] | join(" ")' topdown)" "50 25 25"
    run -0 kreport topdown
    assert_contains "$output" "Top-down on Kunpeng 920, 0.60 instructions a cycle"
    assert_contains "$output" "Bad speculation takes 60% of the slots > Branch mispredicts 54%"
    assert_contains "$output" "250 ms"
}

@test "synthetic: merged recordings add their counts" {
    write_mispredicting_kunpeng
    write_counts >other.data <<EOF
$KUNPENG level=1
group 50 cycles=1000000 instructions=3000000 speculated_instructions=3000000 empty_fetch_slots=400000
EOF
    assert_between "$(pct retiring -i krecord.data -i other.data)" 44.99 45.01
}

@test "synthetic: unsound counters give a message and no figure" {
    local counts
    for counts in \
        "0 cycles=0 instructions=0 speculated_instructions=0 empty_fetch_slots=0|never ran" \
        "100 cycles=1000 instructions=900 speculated_instructions=0 empty_fetch_slots=0|read zero" \
        "100 cycles=1000 instructions=900 speculated_instructions=100 empty_fetch_slots=9|-20.0%, which is impossible"; do
        printf '%s\ngroup %s\n' "$KUNPENG" "${counts%|*}" | write_counts >krecord.data
        run -3 --separate-stderr kreport topdown
        assert_equal "$output" ""
        assert_contains "$stderr" "${counts#*|}"
    done
}

@test "synthetic: a lower group that never ran leaves level 1 standing" {
    write_counts >krecord.data <<EOF
$KUNPENG
group 100 cycles=1000 instructions=600 speculated_instructions=3000 empty_fetch_slots=400
group 0 cycles=0 speculative_misses=0 order_flushes=0
EOF
    assert_shares 0 bad_speculation=60
    assert_equal "$(pct branch_mispredicts)" null
    assert_contains "$(query '.warnings[0].message' topdown)" "never ran"
}

@test "synthetic hybrid: a tree for each kind of core" {
    write_counts >krecord.data <<EOF
pmu cpu_core intel model=0x97 level=1
group 75 slots=18000 cycles=3000 retiring_slots=9000 wasted_slots=1800 frontend_slots=3600 backend_slots=3600 dropped_uops=0
pmu cpu_atom intel model=0x97 level=1
group 25 cycles=1000 retiring_slots=1000 frontend_slots=500 backend_slots=3000
EOF
    assert_equal "$(query '[.rows[] | select(.dominant) | "\(.pmu) \(.metric) \(.pct)"] | join(",")' topdown)" \
        "cpu_core retiring 50,cpu_atom backend_bound 60"
    run -0 kreport topdown
    assert_contains "$output" "(Gracemont), 25.0% of the cycles"
}

@test "synthetic Neoverse N1: rates, and no share of slots" {
    write_counts >krecord.data <<EOF
pmu armv8_pmuv3_0 midr=0x413fd0c1
group 100 cycles=1000 instructions=1500 frontend_stalls=100 backend_stalls=0 branches=200 branch_misses=10
EOF
    assert_equal "$(query '[.rows[] | "\(.metric) \(.pct) \(.value)"] | join(",")' topdown)" \
        "ipc null 1.5,frontend_stall_share null 10,backend_stall_share null null,branch_miss_rate null 5"
}

@test "without a PMU, the rest is recorded and the views give the cause" {
    need_sampling
    mock_machine
    compile split split.c
    run -0 krecord --topdown --branches ./split 100
    assert_contains "$output" "top-down is not recorded: this virtual machine has no hardware counters"
    assert_between "$(of_function hot self_samples)" 10 1000
    run -3 kreport topdown
    assert_contains "${lines[-1]}" "hypervisor exposes no PMU"
    run -3 kreport branches
    assert_contains "${lines[-1]}" "--branches=simulate"
    run -0 krecord true
    run -3 kreport topdown
    assert_contains "$output" "Record with 'krecord --topdown'"
    run -125 krecord --topdown=4 true
}

# Every event counts the same clock, which on a Kunpeng's four slots gives 25, 0, 25 and 50.
assert_clock_shares() {
    assert_between "$(query '[.rows[] | select(.metric == "retiring").pct] | min' topdown "$@")" 24 26
    assert_between "$(query '[.rows[] | select(.metric == "backend_bound").pct] | max' topdown "$@")" 48 52
}

@test "software events: groups are split to fit, and count new threads over intervals" {
    need_sampling
    mock_kunpeng
    compile two_workers two_workers.c
    PMU_COUNTERS=7 record_on_software --topdown ./two_workers 800
    assert_equal "$(query '[.groups[].counters | length] | max' topdown)" 5
    assert_equal "$(query '[.groups[].counters[0]] | unique | join(",")' topdown)" cycles
    assert_between "$(query '.groups[0].running_ns' topdown)" 780e6 1600e6
    assert_between "$(query '.groups[0].running_pct' topdown)" 97 101
    assert_clock_shares
    assert_between "$(query '[.rows[].time_ns] | unique | length' topdown --by time)" 3 41
    assert_clock_shares --by time
    assert_between "$(query '.groups[0].running_ns' topdown --time 0..200ms)" 1 410e6
}

@test "software events: sampled groups tell threads and functions apart" {
    need_sampling
    mock_kunpeng
    compile two_workers two_workers.c
    need_linux 6.12 "to sample inherited groups"
    record_on_software --topdown=1 ./two_workers 800
    local margin
    margin="(7 + 100 * $(stolen_ns 200000000) / 800e6)"
    assert_between "$(query '[.rows[] | select(.thread == "long")][0].cycles_pct' topdown --by thread)" \
        "75 - $margin" "75 + $margin"
    assert_between "$(query '[.rows[] | select(.function == "short_work")][0].cycles_pct' topdown --by function)" \
        "25 - $margin" "25 + $margin"
    assert_clock_shares --by function
    assert_between "$(query '.groups[0].running_ns' topdown --comm short)" 120e6 "300e6 + $(stolen_ns 200000000)"
    run -3 kreport topdown --cpu 0
    assert_contains "$output" "Leave --cpu out"
}

@test "software events: on older kernels busy threads get groups of their own" {
    need_sampling
    mock_kunpeng
    compile two_workers two_workers.c
    OLD_KERNEL=1 record_on_software --topdown=1 ./two_workers 2000
    assert_equal "$(query '[.rows[].thread] | unique - ["two_workers"] | join(",")' topdown --by thread)" long,short
    assert_clock_shares --by thread
    run -3 kreport topdown --by function
    assert_contains "${lines[-1]}" "before Linux 6.12"
    assert_contains "$(query '.warnings[].code' info)" topdown-functions-unavailable
    assert_lacks "$(kreport hotspots 2>&1; kreport topdown 2>&1)" "before Linux 6.12"

    compile split split.c
    OLD_KERNEL=1 record_on_software --topdown=1 ./split 300
    assert_between "$(query '.groups[0].running_ns' topdown --comm split)" 250e6 600e6
}

@test "software events: an attached process is counted" {
    need_sampling
    mock_kunpeng
    compile two_workers two_workers.c
    background ./two_workers 60000
    record_on_software --topdown=1 -p "$pid" -d 0.6
    assert_clock_shares
    assert_clock_shares --by thread
}

@test "software events: nothing is counted outside a program's regions" {
    need_sampling
    mock_kunpeng
    compile regions regions.c -L"$KPROF_BUILD" -lkrecord -Wl,-rpath,"$KPROF_BUILD"
    local counted inside_ns
    for counted in sampled singly; do
        [[ $counted == sampled ]] || export OLD_KERNEL=1
        record_on_software --topdown=1 --paused ./regions
        inside_ns=$(of_function inside total_ns)
        assert_between "$(query '.groups[0].running_ns' topdown)" "0.85 * $inside_ns" "1.25 * $inside_ns + $(stolen_ns "$inside_ns")"
        # Both of these clocks count stolen time.
        assert_between "$(query ".groups[0].running_ns / $(query .cpu_time_ns)" topdown)" 0.9 1.1
        assert_clock_shares
    done
}

@test "software events: a group that waits for its turn says so, and keeps its shares" {
    need_sampling
    local cpus
    mapfile -t cpus < <(/usr/bin/python3 -c 'import os; print(*sorted(os.sched_getaffinity(0)), sep="\n")')
    ((${#cpus[@]} > 1)) || skip "needs two CPUs"
    mock_kunpeng
    compile split split.c
    OLD_KERNEL=1 TURNS_CPU=${cpus[0]} record_on_software --topdown=1 --branches \
        sh -c "taskset -c ${cpus[0]} ./split 150; taskset -c ${cpus[1]} ./split 450"
    assert_between "$(query '.groups[0].running_pct' topdown)" 15 38
    assert_clock_shares
    # One "branch" a nanosecond, scaled up from the quarter that was counted.
    assert_between "$(query .executed branches)" 590e6 1200e6
    assert_equal "$(query .source branches)" skid
    assert_equal "$(query '.rows[0].function' branches --by function)" hot
}

@test "software events: branch samples that the kernel drops are counted" {
    need_sampling
    mock_kunpeng
    compile split split.c
    # shellcheck disable=SC2016 # for the inner shell, whose parent is krecord
    RING_KIB=64 record_on_software --branches -F 2000 \
        sh -c 'kill -STOP $PPID; ./split 1000; kill -CONT $PPID; ./split 300'
    assert_contains "$(warning branch-samples-lost)" "the kernel dropped"
    record_on_software --branches -F 100 ./split 100
    assert_equal "$(warning branch-samples-lost)" ''
}

@test "software events: top-down samples that the kernel drops are counted, and the totals stay whole" {
    need_sampling
    mock_kunpeng
    compile split split.c
    need_linux 6.12 "to sample inherited groups"
    record_on_software --topdown=1 -F 100 ./split 100
    local lost='.warnings[] | select(.code == "topdown-samples-lost") | .message'
    assert_equal "$(query "$lost" topdown)" ''
    # shellcheck disable=SC2016 # for the inner shell, whose parent is krecord
    RING_KIB=64 record_on_software --topdown=1 -F 100 --call-graph none \
        sh -c 'kill -STOP $PPID; taskset -c "$0" ./split 3000; kill -CONT $PPID' "$(first_cpu)"
    assert_contains "$(query "$lost" topdown)" "the kernel dropped"
    assert_between "$(query '.groups[0].running_ns' topdown)" 2900e6 9000e6
    assert_between "$(query '.groups[0].running_ns' topdown --comm split)" 100e6 2500e6
}

@test "software events: dead vendor events are refused" {
    need_sampling
    mock_kunpeng
    compile split split.c
    DEAD_EVENTS=,1b,2014, record_on_software --topdown=1 ./split 100
    run -3 kreport topdown
    assert_contains "$output" "speculated_instructions read zero"
}

@test "hardware: sorting the data takes the bad speculation away" {
    need_pmu
    compile sorted_branch sorted_branch.c -O0
    need_slot_counters
    krecord --topdown ./sorted_branch unsorted 3000
    assert_between "$(pct bad_speculation)" 15 100
    krecord --topdown ./sorted_branch sorted 10000
    assert_between "$(pct bad_speculation)" 0 5
}

@test "hardware: cycles give true shares, whole stacks and IPC" {
    need_pmu
    need_pmu_samples cycles
    compile split split.c
    krecord ./split 1000
    assert_equal "$(query .recording.event)" cycles
    assert_between "$(of_function hot total_pct)" 68 82
    assert_between "$(of_function warm total_pct)" 18 32
    assert_between "$(of_function main total_pct)" 97 100
    assert_between "$(query .ipc)" 0.1 10
    assert_between "$(kreport folded | awk '{ all += $NF } /;hot[; ]/ { hot += $NF } END { print 100 * hot / all }')" 68 82
}

@test "a rotated file has its own counters, by thread too" {
    need_sampling
    mock_kunpeng
    compile split split.c
    record_on_software --topdown -o d --rotate 200ms --scope user --embed names ./split 500
    local files=(d/*)
    assert_clock_shares -i "${files[1]}"
    assert_clock_shares -i "${files[1]}" --by thread
    assert_clock_shares -i d
}
