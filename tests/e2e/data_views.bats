#!/usr/bin/env bats
# kreport data and its advice, on written accesses. data.bats records real ones.
# shellcheck disable=SC2154 # bats sets $stderr
load lib/common
load lib/advice

# craft PLAN: see craft_accesses.py. The plan is a jq expression.
craft() {
    /usr/bin/python3 -B "$ROOT/tests/e2e/lib/craft_accesses.py" "$(jq -cn "$1")" >krecord.data
}

# assert_sharing VERDICT STREAMS [MORE_KEYS]: of the first line.
assert_sharing() {
    craft "{streams: [$2], ${3:-}}"
    assert_equal "$(query '.rows[0].sharing | tojson' data --by cacheline)" "$1"
}

rules() {
    query '[.rows[].rule] | join(" ")' advice
}

@test "false sharing names both threads and fields, in every format" {
    assert_sharing '"false"' '{}, {thread: 2, offsets: [24], flags: 1, count: 30}'
    assert_equal "$(query '.rows[0] | "\(.address) \(.object) \(.samples) \(.self_pct) \(.threads)"' \
        data --by cacheline)" "0x550000004000 table 70 70 2"
    assert_equal "$(query '[.rows[0].parties[] | "\(.tid) \(.field) \(.offset_bytes) \(.writes)"] | join(", ")' \
        data --by cacheline)" "7 table[0].first 0 true, 8 table[1].second 24 false"
    assert_equal "$(query '[.rows[] | "\(.object)=\(.samples)"] | join(" ")' data)" \
        "table[].first=40 table[].second=30"
    assert_contains "$(kreport data --by cacheline --format csv)" "table[0].first;table[1].second"
    assert_contains "$(kreport data --by cacheline)" "False sharing in the line at 0x550000004000"
    assert_contains "$(kreport)" "70% are in false sharing"
    assert_advice false-sharing
    assert_contains "$(field .finding)" "table[0].first and table[1].second"
}

@test "false sharing on a stack, whose places have no names" {
    assert_sharing '"false"' '{on_stack: 1}, {thread: 2, offsets: [8], on_stack: 1}'
    assert_contains "$(query '.rows[0].finding' advice)" "two places in [stack] lie"
}

@test "sharing is true if a thread touches what another writes, even among other fields" {
    assert_sharing '"true"' '{offsets: [0, 8]}, {thread: 2, offsets: [16, 0], flags: 1}'
    assert_equal "$(rules)" ""
    assert_contains "$(query .doubt advice)" "truly share"
    assert_sharing '"true"' '{size: 16}, {thread: 2, offsets: [8]}'
}

@test "it is no sharing to read, to take turns, to run on one CPU, or to be seldom seen" {
    assert_sharing null '{flags: 1}, {thread: 2, offsets: [8], flags: 1}'
    assert_sharing null '{count: 20}, {thread: 2, offsets: [8], count: 20, start: 41}'
    assert_sharing null '{}, {thread: 2, offsets: [8], cpu: 1}'
    assert_sharing null '{offsets: [0, 8, 16, 24], count: 8}, {thread: 2, offsets: [32, 40, 48], count: 8}'
}

@test "a line is as long as on the machine that recorded" {
    assert_sharing null '{}, {thread: 2, offsets: [64]}'
    assert_sharing '"false"' '{}, {thread: 2, offsets: [64]}' 'line: 128'
    assert_advice false-sharing
    assert_contains "$(field .suggestion)" "_Alignas(128)"
}

@test "the samples without an address are accounted for, and the filters apply" {
    craft '{streams: [{count: 10}, {thread: 2, gap: 1, count: 50}]}'
    assert_equal "$(query '"\(.source) \(.addressed_pct) \([.without_address[] | "\(.reason)=\(.samples)"] | join(" "))"' data)" \
        "registers 10 overwritten=50 no-access=40"
    assert_equal "$(query '.rows[0] | "\(.no_address) \(.object) \(.samples)"' data --by site)" "overwritten null 50"
    assert_contains "$(query .doubt advice)" "overwrite their own pointer"
    assert_equal "$(query '.rows[0].samples' data --time 0..9ms)" 5
    run --separate-stderr -3 kreport data --tid 8
    assert_contains "$stderr" "overwrites its own pointer"
    run -3 kreport data --comm nobody
    run --separate-stderr -3 kreport data -i "$ROOT/tests/golden/1.0.0/x86_64-samples.data"
    assert_contains "$stderr" "krecord --data"
}

@test "strided-access wants a long stride, over more than a cache holds, that leaves gaps" {
    craft '{streams: [{stride: 4096, offsets: [0, 2097152]}]}'
    assert_equal "$(query '.rows[0] | "\(.function) \(.stride_bytes) \(.loop_line)"' data --by site)" "work 4096 1"
    assert_equal "$(rules)" strided-access
    for change in 'stride: 64' 'offsets: [0, 8192]' 'flags: 257'; do
        craft "{streams: [{stride: 4096, offsets: [0, 2097152]} + {$change}]}"
        assert_equal "$(rules)" ""
    done
}

@test "remote-memory speaks of misplaced pages, not of interleaved ones" {
    local wide='offsets: [0, 2097152]'
    craft "{nodes: 2, streams: [{$wide, node: 0, cpu_node: 1, count: 30}, {$wide, node: 0, cpu_node: 0, count: 10, start: 60}]}"
    assert_equal "$(query '"\(.rows[0].node) \(.rows[0].remote_pct) \(.moving_threads[0].moves)"' data --by node)" "0 75 1"
    assert_advice remote-memory
    assert_contains "$(field .finding)" "table lies on node 0 but is used from node 1"
    craft "{nodes: 2, streams: [{$wide, node: 0, cpu_node: 1}, {$wide, node: 1, cpu_node: 1}]}"
    assert_equal "$(rules)" ""
}

@test "pages without a node neither hide misplaced ones nor make interleaved ones look so" {
    local wide='offsets: [0, 2097152], count: 20' unknown='{cpu_node: 1, count: 50}'
    craft "{nodes: 2, streams: [$unknown, {$wide, node: 0, cpu_node: 1}, {$wide, node: 0, cpu_node: 0, thread: 2, flags: 1}]}"
    assert_equal "$(query '[.rows[] | "\(.node) \(.remote_pct)"] | join(", ")' data --by node)" "null null, 0 50"
    assert_advice remote-memory
    assert_contains "$(field .finding)" "table lies on node 0 but is used from node 1"
    craft "{nodes: 2, streams: [$unknown, {$wide, node: 0, cpu_node: 1}, {$wide, node: 1, cpu_node: 1}]}"
    assert_equal "$(rules)" ""
}

@test "the hardware's accesses are preferred, rank by latency, and take strides from the registers" {
    craft '{streams: [{stride: 512}, {source: 5, latency: 10}, {source: 5, offsets: [8], latency: 400, count: 9}]}'
    assert_equal "$(query '.rows[0] | "\(.object) \(.latency_pct) \(.latency_cycles) \(.self_ns)"' data)" \
        "table[].second 90 400 null"
    assert_equal "$(query '"\(.source) \(.rows[1].stride_bytes)"' data --by site)" "spe 512"
    assert_equal "$(query '"\(.source) \(.rows | length)"' data --addresses registers)" "registers 1"
}

@test "a variable's name stays text" {
    craft '{name: "\u001b[2J<b>", streams: [{}, {thread: 2, offsets: [8]}]}'
    assert_lacks "$(kreport data --by cacheline; kreport advice)" $'\e[2J'
    assert_lacks "$(kreport html -o -)" '2J<b>'
}
