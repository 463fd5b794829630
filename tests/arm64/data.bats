#!/usr/bin/env bats
# --data on Arm code, and on a machine with two NUMA nodes. Counting instructions lets a timer
# interrupt fall between any two, but nothing stalls in an emulator: shares are of instructions.
load ../e2e/lib/guest
load ../e2e/lib/advice

SCENES=$ROOT/tests/workloads/data_scenes.c

setup_file() {
    guest_compile scenes data_scenes.c
    guest_job data user <<'EOF'
record() { krecord --data -e cpu-clock -F 2003 --no-system -o "$1" scenes $2; }
record columns "columns 100"
record fields "fields 150"
record padded "fields mended 150"
record counter "counter 150"
record remote "remote 300"
record local "remote mended 300"
record roam "roam 100"
EOF
    # Or the kernel would move the pages to their reader.
    guest_boot --cpus 2 --two-nodes --slow-icount --append numa_balancing=disable
}

setup() {
    guest_result data
}

# first_row FILTER KREPORT_ARGUMENT...
first_row() {
    query ".rows[0] | $1" data "${@:2}"
}

# busiest_node RECORDING. The pages of a process's last moments have none.
busiest_node() {
    query '"\(first(.rows[] | select(.node != null)) | "\(.object) on \(.node)") of \(.nodes)"' data --by node -i "$1"
}

first_shared_line() {
    query "first(.rows[] | select(.sharing != null)) | $1" data --by cacheline "${@:2}"
}

assert_no_data_advice() {
    assert_equal "$(query '[.rows[].rule | select(test("sharing|strided|remote|stalled|samples"))] | join(" ")' advice "$@")" ""
}

@test "objects and their fields are named" {
    assert_equal "$(first_row '"\(.object) \(.kind) \(.size_bytes)"' -i columns)" "grid global 33554432"
    assert_equal "$(query '[.rows[] | select(.variable == "stats") | "\(.object) \(.size_bytes) \(.function)"] |
        sort | join(", ")' data -i fields)" "stats.hits 8 add_hits, stats.misses 8 add_misses"
}

@test "a stride and its array are read from Arm code" {
    assert_equal "$(first_row '"\(.function) \(.object) \(.stride_bytes)"' --by site -i columns)" \
        "sum_columns grid 16384"
    assert_contains "$(kannotate sum_columns -i columns)" "← grid, stride 16.0 KiB"
    assert_advice strided-access -i columns
    assert_advice_at sum_columns "$SCENES" "sum_columns loads"
}

@test "false sharing is traced through the compiler's outlined atomics, and told from true sharing" {
    assert_equal "$(first_shared_line '[.object, .sharing] + (.parties[:2] | sort_by(.field) | map(.thread, .field, .function)) |
        join(" ")' -i fields)" "stats false scenes stats.hits add_hits second stats.misses add_misses"
    assert_advice false-sharing -i fields
    assert_advice_at add_hits "$SCENES" "add_hits adds"
    assert_equal "$(query .false_sharing_pct data -i padded)" 0
    assert_no_data_advice -i padded
    assert_equal "$(first_shared_line '"\(.object) \(.sharing)"' -i counter)" "stats true"
    assert_no_data_advice -i counter
}

@test "remote-memory, until the thread that reads is the first to write" {
    assert_equal "$(busiest_node remote)" "grid on 0 of 2"
    assert_between "$(query .remote_pct data --by node -i remote --focus sum_rows)" 95 100
    assert_advice remote-memory -i remote
    assert_contains "$(field .finding)" "grid lies on node 0 but is used from node 1"
    assert_equal "$(busiest_node local)" "grid on 1 of 2"
    assert_between "$(query .remote_pct data --by node -i local --focus sum_rows)" 0 5
    assert_no_data_advice -i local
}

@test "a thread that moves between nodes is named" {
    assert_equal "$(query '.moving_threads | map("\(.thread) \(.moves)") | join(" ")' \
        data --by node -i roam --focus sum_rows)" "scenes 3"
    assert_contains "$(kreport data --by node -i roam)" "Threads seen to move between nodes: scenes"
    assert_equal "$(query '.moving_threads | length' data --by node -i remote --focus sum_rows)" 0
}

@test "addresses and written registers agree with objdump, in all of the C library" {
    /usr/bin/python3 -B "$ROOT/tests/e2e/lib/check_effects.py" aarch64 \
        "$(aarch64-linux-gnu-gcc -print-file-name=libc.so.6)" >"$BATS_TEST_TMPDIR/said"
    assert_equal "$(head -n -1 "$BATS_TEST_TMPDIR/said")" ""
    assert_between "$(tail -n 1 "$BATS_TEST_TMPDIR/said")" 5000 1000000
}
