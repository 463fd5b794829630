#!/usr/bin/env bats
# Each rule fires on a program with its fault, and is silent on the mended one. tutorials.bats does
# that for three more rules, and tests/arm64/advice.bats for two.
# shellcheck disable=SC2154 # bats sets $stderr, and assert_advice $advice
load lib/common
load lib/advice

SCENES=$ROOT/tests/workloads/advice_scenes.c

setup_file() {
    need_sampling
    compile "$BATS_FILE_TMPDIR/scenes" advice_scenes.c
}

# record SCENE [KRECORD_ARGUMENT...]
record() {
    krecord "${@:2}" -- "$BATS_FILE_TMPDIR/scenes" "$1"
}

# assert_mended SCENE [KRECORD_ARGUMENT...]
assert_mended() {
    krecord "${@:2}" -o mended.data -- "$BATS_FILE_TMPDIR/scenes" "$1" mended
    assert_no_advice -i mended.data
}

# unchecked OPTION [KREPORT_ARGUMENT...]: the rules that were not checked for want of it.
unchecked() {
    OPTION=$1 query '[.not_checked[] | select("\(.option)" == env.OPTION).rule] | join(" ")' advice "${@:2}"
}

@test "a healthy program gets no advice, and is told what was not checked" {
    record recur
    assert_equal "$(query '.rows | length' advice)" 0
    assert_equal "$(query '["--locks", "--branches", "--topdown", "--heap", "--heap-guard"] - .not_recorded' advice)" "[]"
    assert_equal "$(unchecked --locks)" "deadlock runtime-lock long-critical-section sleep-polling"
    assert_contains "$(kreport advice)" "Not checked without krecord --heap: memory-leak, allocation-churn."
    assert_equal "$(unchecked null | sed 's/^memory-growth$//')" "" # unless the run took a second
    assert_contains "$(unchecked null --comm 'sce*')" "cpu-throttled oversubscribed"
    assert_contains "$(kreport advice)" "No advice"
    assert_lacks "$(kreport)" Advice
}

@test "long-critical-section names the lock and its holder, in either mode" {
    for mode in --locks --locks=exact; do
        record hold "$mode"
        assert_advice long-critical-section
        assert_advice_at hold "$SCENES" "hold releases"
        assert_equal "$(field '"\(.lock) \(.view)"')" "table_lock locks"
        assert_mended hold "$mode"
    done
}

@test "deadlock comes first, with every thread of the cycle" {
    record deadlock --locks -d 2
    assert_advice deadlock
    assert_advice_at take_both "$SCENES" "take_both waits"
    assert_equal "$(query '.rows[0].severity' advice)" critical
    assert_contains "$(field .evidence)" "for table_lock"
    assert_contains "$(field .evidence)" "for index_lock"
    assert_mended deadlock --locks
}

@test "spinning: a hand-made busy wait" {
    record spin
    assert_advice spinning
    assert_advice_at spin "$SCENES" "spin waits"
    assert_mended spin
}

@test "spinning: a spinlock, once, and by name if locks were recorded" {
    record spinlock --locks=exact
    assert_advice spinning
    assert_advice_at take_spinlock "$SCENES" "take_spinlock waits"
    assert_equal "$(query '[.rows[] | select(.rule == "spinning") | .lock] | join(" ")' advice)" spin_lock
    record spinlock
    assert_advice spinning
    assert_advice_at take_spinlock "$SCENES" "take_spinlock waits"
}

@test "spinning: yielding in a loop is not mistaken for small system calls" {
    record yield -F 3999
    assert_advice spinning
    assert_equal "$(query '[.rows[].rule] | join(" ")' advice)" spinning
}

@test "sleep-polling" {
    record nap --locks
    assert_advice sleep-polling
    assert_advice_at nap "$SCENES" "nap waits"
    assert_mended nap --locks
}

@test "oversubscribed counts busy threads, not idle ones or other programs'" {
    cpu=$(taskset -cp $$ | grep -o '[0-9]*$')
    taskset -cp "$cpu" "$BASHPID"
    record crowd
    assert_advice oversubscribed
    assert_contains "$(field .finding)" "for 1 CPU."
    for _ in 1 2 3; do
        background sh -c 'while :; do :; done'
    done
    assert_mended crowd
}

@test "thread-imbalance" {
    (($(nproc) > 1)) || skip "needs two CPUs"
    record share
    assert_advice thread-imbalance
    assert_equal "$(field .function)" share
    assert_between "$(field .at_stake_ns)" 100e6 220e6
    assert_mended share
}

@test "page-faults names the line that touches fresh memory" {
    need_kernel_names
    record touch
    assert_advice page-faults
    assert_advice_at touch "$SCENES" "touch faults"
    assert_mended touch
}

@test "page-faults of many short processes are not blamed on buffers" {
    need_kernel_names
    krecord -F 3999 -- bash -c "for _ in {1..200}; do '$BATS_FILE_TMPDIR/scenes' visit; done"
    assert_advice page-faults
    assert_contains "$(field .suggestion)" "Start fewer"
}

@test "page-faults and syscall-heavy are told apart without kernel samples" {
    record touch --scope user
    assert_advice page-faults
    assert_lacks "$(query '.rows[].rule' advice)" syscall-heavy
    record read --scope user -F 3999
    assert_advice syscall-heavy
    assert_lacks "$(query '.rows[].rule' advice)" page-faults
}

@test "syscall-heavy: small calls, but not large ones that take as much kernel time" {
    record read -F 3999
    assert_advice syscall-heavy
    assert_advice_at read_zeros "$SCENES" "read_zeros calls"
    assert_contains "$(field .finding)" "led by read."
    assert_mended read
}

@test "syscall-heavy says how small the reads and writes are" {
    background "$BATS_FILE_TMPDIR/scenes" talk
    krecord -F 3999 -p "$pid" -d 1
    stop_background
    assert_advice syscall-heavy
    assert_contains "$(field .evidence)" "reads and writes moved 40 B each"
}

@test "allocator-heavy" {
    record allocate
    assert_advice allocator-heavy
    assert_equal "$(field .function)" allocate
    assert_mended allocate
}

@test "io-bound" {
    need_lock_tracing
    record stream --locks
    assert_advice io-bound
    assert_advice_at stream "$SCENES" "stream waits"
    assert_mended stream --locks
}

@test "io-bound is silent on readers that wait for the program's own computing" {
    need_lock_tracing
    record feed --locks
    assert_between "$(query '[.rows[] | select(.function == "feed" and .reason == "io") | .count] | add' waits)" 10 200
    assert_no_advice
}

@test "a busy machine is a footnote, and no fault of the program" {
    cpu=$(taskset -cp $$ | grep -o '[0-9]*$')
    taskset -cp "$cpu" "$BASHPID"
    for _ in 1 2 3 4; do
        background sh -c 'while :; do :; done'
    done
    krecord -p "$pid" -d 1
    stop_background
    assert_equal "$(query '[.rows[] | select(.severity != "note")] | length' advice)" 0
    assert_contains "$(kreport advice)" "Other programs kept"
}

@test "unoptimized-build" {
    compile slow split.c -O0
    krecord -- ./slow 250
    assert_advice unoptimized-build
    assert_equal "$(field .function)" hot
    compile fast split.c
    krecord -- ./fast 250
    assert_no_advice
}

@test "missing-symbols, until --symbols gives them" {
    objcopy --strip-all "$BATS_FILE_TMPDIR/scenes" stripped
    krecord -- ./stripped recur
    assert_advice missing-symbols
    assert_contains "$(field .finding)" stripped
    assert_no_advice --symbols "$BATS_FILE_TMPDIR/scenes"
}

@test "too-few-samples keeps the rules that judge by samples silent" {
    record allocate -F 49
    assert_advice too-few-samples
    assert_no_advice
}

@test "a recording that cannot be judged is not called healthy" {
    record allocate --paused
    assert_advice too-few-samples
    assert_contains "$(field .suggestion)" "krecord_start()"
    record touch -e page-faults
    assert_contains "$(kreport advice)" "The samples are of page-faults"
}

@test "the findings of a real run are ranked by the time at stake, and the summary begins with them" {
    krecord -- sh -c "for scene in allocate allocate spin spin spin; do
        '$BATS_FILE_TMPDIR/scenes' \$scene; done"
    assert_equal "$(query '[.rows[].at_stake_ns] | length > 1 and . == (sort | reverse)' advice)" true
    assert_equal "$(query '[.advice[].finding]')" "$(query '[.rows[:3][].finding]' advice)"
    assert_contains "$(kreport | sed '/^Top functions/,$d')" "1. $(query '.rows[0].finding[:30]' advice)"
}

@test "a command repeats the recording and the filters, ready to paste" {
    record allocate -o "it's here"
    assert_advice allocator-heavy -i "it's here" --comm 'sce*' --time 0.001s..1000s
    assert_contains "$(field .command)" "--comm 'sce*' --time 0.001s..1000s"
    run --separate-stderr -3 kreport advice -i "it's here" --comm nobody
    assert_contains "$stderr" --comm
}

@test "without objdump or the code, the rules that read code are silent" {
    record spin
    PATH=/nowhere "$KPROF_BUILD/kreport" advice >said 2>&1
    assert_contains "$(<said)" "No advice"
    assert_contains "$(<said)" "and objdump: scalar-loop"
    record spin --embed lines
    assert_contains "$(unchecked null)" scalar-loop
    assert_no_advice
}

# write_kunpeng FILE RETIRED SPECULATED EMPTY_FETCH LOAD_STALLS: made-up counts of 1,000,000 cycles.
write_kunpeng() {
    write_counts >"$1" <<EOF
pmu armv8_pmuv3_0 midr=0x481fd010
group 100 cycles=1000000 instructions=$2 speculated_instructions=$3 empty_fetch_slots=$4 empty_fetch_cycles=$(($4 / 5)) speculative_misses=9000 order_flushes=1000 issue_stalls=$(($5 + 50000)) load_stalls=$5 store_stalls=5000
EOF
}

@test "synthetic counts: memory-bound, frontend-bound and branch-mispredicts, each alone" {
    write_kunpeng memory-bound 800000 900000 200000 600000
    write_kunpeng frontend-bound 1200000 1300000 2200000 50000
    write_kunpeng branch-mispredicts 600000 3000000 400000 50000
    for rule in memory-bound frontend-bound branch-mispredicts; do
        assert_advice "$rule" -i "$rule"
        assert_equal "$(query '[.rows[].rule] | join(" ")' advice -i "$rule")" "$rule"
        assert_equal "$(field '"\(.severity) \(.view) \(.at_stake_ns)"')" "high topdown null"
    done
    write_kunpeng mended 3200000 3300000 200000 50000
    assert_no_advice -i mended
}

@test "synthetic counts: diff --by topdown shows the stall that was mended" {
    write_kunpeng old 600000 3000000 400000 50000
    write_kunpeng new 3200000 3300000 200000 50000
    for expected in "bad_speculation 60 2.5" "retiring 15 80"; do
        assert_equal "$(METRIC=${expected%% *} query '.rows[] | select(.metric == env.METRIC) |
            "\(.metric) \(.old_pct) \(.new_pct)"' diff --by topdown old new)" "$expected"
    done
}

@test "the manual's table has every rule, with its threshold" {
    rows=$(sed -n 's/^    {"\([a-z-]*\)", check_[a-z_]*, \([0-9]*\),.*/\1 \2/p' "$ROOT"/report/advice/*_rules.c)
    assert_equal "$(wc -l <<<"$rows")" "$(grep -cE '^\| [^ A-Z]+ \|.*\|.*\|$' "$ROOT/docs/advice.md")"
    while read -r rule pct; do
        line=$(grep "^| \`$rule\` |" "$ROOT/docs/advice.md")
        ((pct == 0)) || assert_contains "$line" "**$pct%**"
    done <<<"$rows"
}
