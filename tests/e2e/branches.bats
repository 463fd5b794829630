#!/usr/bin/env bats
# Branches: simulated, from synthetic counts, and on real hardware.
# shellcheck disable=SC2154 # bats sets $stderr
load lib/common
load lib/counters

setup_file() {
    cd "$BATS_FILE_TMPDIR" || return
    compile sorted_branch sorted_branch.c -O0
}

need_simulation() {
    need_sampling
    command -v valgrind >/dev/null || skip "needs valgrind"
    cp "$BATS_FILE_TMPDIR/sorted_branch" .
}

# of_the_if FIELD: of the conditional branch on the line of the `if`.
of_the_if() {
    query "[.rows[] | select(.function == \"sum_large\" and .line == $(branch_line))][0].$1" branches
}

@test "simulated: the unsorted if is the top row, and every output says simulated" {
    need_simulation
    mkdir temporary
    TMPDIR=$PWD/temporary run -0 --separate-stderr krecord --topdown --branches=simulate ./sorted_branch unsorted 10
    assert_equal "$output" "$(./sorted_branch unsorted 10)"
    assert_contains "$stderr" "50-fold"
    assert_equal "$(ls temporary)" ""
    assert_equal "$(query '.rows[0] | "\(.function) \(.line) \(.kind) \(.executed)"' branches)" \
        "sum_large $(branch_line) conditional 655360"
    assert_between "$(query '.rows[0].mispredict_pct' branches)" 45 55
    assert_equal "$(query '.rows[0].function' branches --by function)" sum_large
    assert_equal "$(query '([.rows[].mispredicted] | add) == .mispredicted' branches --by kind)" true
    assert_between "$(query .mispredicts_per_kilo_instruction branches)" 10 60

    local by format
    for by in site function kind; do
        for format in text json csv tsv; do
            assert_contains "$(kreport branches --by $by --format $format -n 1 2>/dev/null)" simulated
        done
    done
    assert_contains "$(kreport 2>&1)" simulated
    assert_equal "$(query .recording.samples branches)" 0
    run -3 kreport hotspots
    run -3 kreport topdown
    assert_contains "${lines[-1]}" "would measure valgrind"
    run -3 kreport branches --tid 1

    rm sorted_branch
    run -0 --separate-stderr kannotate asm
    assert_contains "$output" "mispredicts (simulated)"
}

@test "simulated: sorted, the if is under 1%" {
    need_simulation
    krecord --branches=simulate ./sorted_branch sorted 10
    assert_between "$(of_the_if mispredict_pct)" 0 1
}

@test "simulated: children count once each, and the exit status passes through" {
    need_simulation
    run -7 krecord --branches=simulate sh -c './sorted_branch unsorted 1; ./sorted_branch unsorted 2; exit 7'
    assert_equal "$(of_the_if executed)" $((3 * 65536))
}

@test "simulation is refused where it cannot work" {
    need_simulation
    background sleep 60
    run -125 krecord --branches=simulate -p "$pid"
    assert_contains "$output" "cannot attach"
    run -125 env PATH="$KPROF_BUILD" krecord --branches=simulate /bin/true
    assert_contains "$output" "Install the package valgrind"
    run -127 krecord --branches=simulate ./no-such-program
}

# write_synthetic SOURCE: half of the time was counted, and the sites were sampled for half of it.
write_synthetic() {
    write_counts >krecord.data <<EOF
pmu cpu intel model=0x6a level=0
group 50 cycles=1000000 instructions=2000000 branches=400000 branch_misses=20000
group 25 cycles=500000 conditional_branches=150000 conditional_misses=9000 return_branches=10000 return_misses=100
source $1
site 0x1000 1 100000 19000 50 50
site 0x2000 4 2000 1000 1 50
EOF
}

@test "synthetic: counters give the totals and kinds, scaled for multiplexing" {
    write_synthetic 2
    assert_equal "$(query '"\(.source) \(.executed) \(.mispredict_pct) \(.mispredicts_per_kilo_instruction)"' branches)" \
        "precise 800000 5 10"
    assert_equal "$(query '[.rows[] | "\(.kind) \(.mispredicted) \(.mispredict_pct)"] | join(",")' branches --by kind)" \
        "conditional 36000 6,return 400 1"
    assert_equal "$(query '[.rows[] | "\(.address) \(.mispredicted) \(.mispredict_pct)"] | join(",")' branches)" \
        "0x1000 38000 19,0x2000 2000 null"
}

@test "synthetic: each source is named, and claims no more than it knows" {
    write_synthetic 3
    assert_contains "$(kreport branches)" "(branch-stack)"
    write_synthetic 1
    assert_equal "$(query '"\(.source) \(.rows[0].executed) \(.rows[0].mispredict_pct)"' branches)" "skid null null"
    write_synthetic 0
    assert_equal "$(query '"\(.source) \(.rows[0].kind) \(.rows[0].address)"' branches)" "counts conditional null"
    mv krecord.data counts.data
    write_synthetic 1
    run -3 kreport branches -i krecord.data -i counts.data
    assert_contains "$output" "different sources"
}

@test "hardware: the unsorted if is found, and the totals agree with perf" {
    need_pmu
    perf_counts branch-misses || skip "this PMU has no branch events"
    cp "$BATS_FILE_TMPDIR/sorted_branch" .
    krecord --scope user --branches ./sorted_branch unsorted 3000
    local misses
    misses=$(perf stat -x, -e branch-misses:u ./sorted_branch unsorted 3000 2>&1 >/dev/null |
        awk -F, '$1 + 0 > most { most = $1 } END { print most }')
    assert_between "$(query ".mispredicted / $misses" branches)" 0.7 1.4
    need_pmu_samples branch-misses
    assert_equal "$(query '.rows[0].function' branches)" sum_large
    [[ $(query .source branches) == skid ]] || assert_equal "$(query '.rows[0].line' branches)" "$(branch_line)"
    krecord --scope user --branches ./sorted_branch sorted 3000
    assert_between "$(query .mispredict_pct branches)" 0 1
}
