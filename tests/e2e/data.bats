#!/usr/bin/env bats
# krecord --data on real programs; each rule with its mended scene. data_views.bats has NUMA.
# shellcheck disable=SC2154 # assert_advice sets $advice
load lib/common
load lib/advice

SCENES=$ROOT/tests/workloads/data_scenes.c

setup_file() {
    need_sampling
    compile "$BATS_FILE_TMPDIR/scenes" data_scenes.c
}

# record 'SCENE...' [KRECORD_ARGUMENT...]. A timer lands the same way with or without a PMU.
record() {
    # shellcheck disable=SC2086 # the scene has words
    krecord -e cpu-clock --scope user "${@:2}" -- "$BATS_FILE_TMPDIR/scenes" $1 >/dev/null
}

need_two_cpus() {
    (($(nproc) > 1)) || skip "needs two CPUs"
}

first_row() {
    query ".rows[0] | $1" data --addresses registers "${@:2}"
}

assert_no_data_advice() {
    assert_equal "$(query '[.rows[].rule | select(test("sharing|strided|remote|stalled"))] | join(" ")' advice "$@")" ""
}

@test "a column walk is told to swap its loops, with or without --data, and never to vectorise" {
    for option in --no-system --data; do
        record columns "$option"
        assert_advice strided-access
        assert_advice_at sum_columns "$SCENES" "sum_columns loads"
        assert_contains "$(field .finding)" "stride of 16.0 KiB"
        assert_contains "$(field .suggestion)" "swap the loops"
        assert_lacks "$(query '.rows[].rule' advice)" scalar-loop
        record "columns mended 200" "$option" -o mended.data
        assert_no_data_advice -i mended.data
    done
    assert_equal "$(first_row '"\(.object) \(.kind) \(.size_bytes)"')" "grid global 33554432"
    assert_equal "$(first_row '"\(.stride_bytes) \(.loop_function)"' --by site)" "16384 sum_columns"
    assert_contains "$(kannotate sum_columns)" "← grid, stride 16.0 KiB"
}

@test "without -O the stride is unknown, and the advice on vectors says so first" {
    compile slow data_scenes.c -O0
    krecord -e cpu-clock --scope user -- ./slow columns >/dev/null
    assert_advice scalar-loop
    assert_contains "$(field '.suggestion[:200]')" "swap the loops"
}

@test "a stride that the code does not state gets a request for --data, which then tells it" {
    record matrix
    assert_advice stalled-load
    assert_contains "$(field .suggestion)" "krecord --data"
    assert_lacks "$(query '.rows[].rule' advice)" scalar-loop
    record matrix --data
    assert_advice strided-access
    assert_contains "$(field .finding)" "stride of 8.00 KiB"
    assert_lacks "$(query '.rows[].rule' advice)" stalled-load
}

@test "a load that replaces its pointer gives no address, and its value is not stored" {
    need_x86_64
    record chase --data
    assert_equal "$(first_row '"\(.function) \(.no_address) \(.object)"' --by site)" "follow overwritten null"
    assert_contains "$(kreport data --addresses registers --by site)" "overwrites its own pointer"
    assert_equal "$(list_accesses krecord.data | awk '$1 == "follow" && $5 == "level=0" && $6 == "latency=-1" { print $3 }' |
        sort | uniq -c | sort -rn | awk 'NR == 1 { print $2 }')" 0
}

@test "false sharing has both threads, fields and lines; padding and true sharing have none" {
    need_two_cpus
    record fields --data
    assert_equal "$(first_row '[.object, .sharing, (.parties[:2][] | .thread, .field, .function, .line)] | join(" ")' \
        --by cacheline)" "stats false scenes stats.hits add_hits $(line_of "add_hits adds") second stats.misses add_misses $(line_of "add_misses adds")"
    assert_advice false-sharing
    record "fields mended 200" --data
    assert_equal "$(first_row .sharing --by cacheline)" null
    assert_no_data_advice
    record counter --data
    assert_equal "$(first_row .sharing --by cacheline)" true
    assert_no_data_advice
}

line_of() {
    grep -nF -m 1 "$1" "$SCENES" | cut -d: -f1
}

@test "without --data, threads that stall on their writes are no all-clear" {
    need_x86_64
    record "fields 200"
    assert_no_data_advice
    assert_contains "$(query .doubt advice)" "krecord --data"
}

@test "elements of an array are named, and threads on one CPU share nothing" {
    need_two_cpus
    record elements --data
    assert_equal "$(first_row '.fields[:2] | join(" ")' --by cacheline)" "slots[0].done slots[1].done"
    assert_equal "$(first_row .object)" "slots[].done"
    record "one_cpu 150" --data
    assert_equal "$(first_row '"\(.threads) \(.sharing)"' --by cacheline)" "2 null"
}

@test "processes share a line only in shared memory" {
    need_two_cpus
    record processes --data
    assert_equal "$(first_row '"\(.object) \(.sharing)"' --by cacheline)" "[shared memory] false"
    record "processes mended 200" --data
    assert_equal "$(first_row '"\(.threads) \(.sharing)"' --by cacheline)" "1 null"
}

@test "with --heap, a block is named after the line that allocated it" {
    record "block 1000" --data --heap=exact
    assert_equal "$(query 'first(.rows[] | select(.kind == "heap")) | "\(.alloc_function):\(.alloc_line)"' \
        data --addresses registers)" "block:$(line_of "block allocates")"
}

@test "each file of a rotation names its data by itself" {
    record "columns 1300" --data --rotate 1s -o files
    for file in files/*; do
        samples=$(query '[.rows[] | select(.function == "sum_columns").self_samples] | add // 0' hotspots -i "$file") ||
            continue
        ((samples < 50)) || assert_equal "$(first_row '"\(.object) \(.stride_bytes)"' --by site -i "$file")" "grid 16384"
    done
    assert_equal "$(first_row .object -i files)" grid
}

@test "addresses, sizes and written registers agree with objdump, in all of the C library" {
    /usr/bin/python3 -B "$ROOT/tests/e2e/lib/check_effects.py" "$(uname -m)" \
        "$(gcc -print-file-name=libc.so.6)" >said
    assert_equal "$(head -n -1 said)" ""
    assert_between "$(tail -n 1 said)" 5000 1000000
}
