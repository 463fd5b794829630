#!/usr/bin/env bats
# kreport threads, kannotate waitgraph, and contention on the timeline.
# shellcheck disable=SC2016 # jq has variables of its own
load lib/common

GOLDEN=$ROOT/tests/golden/1.0.0
PARTS='[.running_ns, .runqueue_ns, .contention_ns, .dependency_ns, .idle_ns, .unknown_ns]'

craft() {
    /usr/bin/python3 -B "$ROOT/tests/e2e/lib/craft_threads.py" "$@" >krecord.data
}

# graph FILTER [OPTION...]
graph() {
    kannotate waitgraph --format json "${@:2}" | jq -rc "$1"
}

assert_bottleneck() {
    assert_equal "$(graph '[.rows[] | select(.bottleneck) | .function // .name] | sort | join(" ")')" "$1"
}

# assert_parts MILLISECONDS [OPTION...]
assert_parts() {
    assert_equal "$(query ".rows[0] | $PARTS"' | map(if . then . / 1e6 else . end) | tostring' \
        threads --comm mixed "${@:2}")" "$1"
}

@test "a life is divided by role, with spinning as running and queuing apart" {
    craft parts
    assert_parts '[100,100,200,150,400,50]'
    assert_equal "$(query '.rows | map([.thread, .life_ns, .switches, .preemptions, .migrations]) | tostring' threads)" \
        '[["other",1000000000,30,20,10],["mixed",1000000000,30,20,10]]'
    run -0 kreport threads
    assert_contains "$output" '2 threads lived 2.00 s: running 55.0%, runqueue 5.0%, contention 10.0%'
}

@test "--time cuts a life where its waits lie, and --focus leaves only waits" {
    craft parts
    assert_parts '[0,0,0,0,200,0]' --time 100ms..300ms
    assert_parts '[100,0,0,0,100,0]' --time 300ms..500ms
    assert_parts '[null,30,200,0,0,0]' --focus take
}

@test "what an old recording did not measure is null" {
    assert_equal "$(query '[.rows[] | .life_ns, .running_ns, .switches, .migrations] | unique | tostring' \
        threads -i "$GOLDEN/x86_64-exact.data")" '[null]'
    assert_between "$(query .contention_ns threads -i "$GOLDEN/x86_64-exact.data")" 1.2e8 1.4e8
}

@test "both views exit 3 without waits, or when the filters leave none" {
    craft parts
    for view in 'kreport threads' 'kannotate waitgraph'; do
        read -ra words <<<"$view"
        run -3 "${words[@]}" -i "$GOLDEN/x86_64-samples.data"
        assert_contains "$output" --locks
        run -3 "${words[@]}" --comm nobody
    done
}

@test "a thread's times and switches are those that the kernel counted" {
    need_lock_tracing
    compile counters own_counters.c
    krecord --locks=trace -- ./counters >truth
    query '.rows[0]' threads >row
    assert_equal "$(jq "($PARTS | add) == .life_ns" row)" true
    assert_between "$(jq .running_ns row)" "$(jq '.running_ns * 0.9' truth)" "$(jq '.running_ns * 1.2' truth)"
    assert_between "$(jq '.switches - .preemptions' row)" 100 "$(jq '.sleeps + 5' truth)"
    assert_between "$(jq .preemptions row)" "$(jq '.preemptions * 0.9 - 5' truth)" "$(jq '.preemptions + 20' truth)"
    assert_between "$(jq .idle_ns row)" 1.9e8 "$(jq '.life_ns - .running_ns' row)"
    (($(jq '.runqueue_ns // 0' truth))) || skip "needs /proc/self/schedstat for the run queue"
    assert_between "$(jq .runqueue_ns row)" "$(jq '.runqueue_ns * 0.8 - 5e7' truth)" "$(jq '.runqueue_ns * 1.2 + 5e7' truth)"
}

@test "threads of one job are one row and one node, and jobs of one name are apart" {
    craft holders
    assert_equal "$(query '.rows | map([.threads, .thread, .function, .life_ns / 1e9]) | tostring' threads --by job)" \
        '[[200,"client*","client",200],[50,"pool-*","rest",50]]'
    assert_equal "$(graph '[.rows[].name] | sort')" '["client*","disk","pool-*","timer"]'
    craft knot
    assert_equal "$(query '[.rows[].function] | sort | join(" ")' threads --by job)" 'left right third'
}

@test "waits for a holder pass on to the disk that it waits for" {
    craft disk
    assert_bottleneck disk
    assert_equal "$(graph '.edges[] | select(.waker == "disk") | [.wait_ns, .passed_ns] | map(. / 1e6 | round)')" '[900,3600]'
    assert_equal "$(graph '[.wait_ns, ([.rows[].cause_ns] | add)] | map(. / 1e6 | round)')" '[4900,4900]'
}

@test "holders that work are the bottleneck themselves" {
    craft holders
    assert_bottleneck client
    run -0 kannotate waitgraph
    assert_equal "$(grep -c BOTTLENECK <<<"$output")" 1
    assert_equal "$(grep -c -- ' -> ' <<<"$output")" 2
}

@test "so are holders that sleep, and their sleep is drawn but not the pool's" {
    craft sleepers
    assert_bottleneck client
    run -0 kannotate waitgraph
    assert_equal "$(grep -c dashed <<<"$output")" 1
    assert_contains "$(grep dashed <<<"$output")" 'in commit'
    run -0 kannotate waitgraph --draw-idle
    assert_equal "$(grep -c dashed <<<"$output")" 2
}

@test "jobs that wait for each other are one knot, without those that only wait for it" {
    craft knot
    assert_bottleneck 'left right'
}

@test "idleness and unknown wakers make no bottleneck" {
    craft idle
    assert_bottleneck ''
    craft unknown
    assert_bottleneck ''
    assert_contains "$(graph .verdict)" 'no known waker'
}

@test "a wait without a waker goes where the others of its place went" {
    craft unfinished
    assert_equal "$(graph '[.edges[] | select(.role == "contention") | [.waker, .wait_ns / 1e6]]')" \
        '[["client* in client",5000]]'
    assert_bottleneck disk
}

@test "deadlocked threads wait for each other" {
    assert_equal "$(graph '[.edges[] | select(.role == "contention" and .waker == "unknown")]' \
        -i "$GOLDEN/x86_64-deadlock.data")" '[]'
    assert_contains "$(graph .verdict -i "$GOLDEN/x86_64-deadlock.data")" Bottleneck:
}

@test "a large graph is drawn in part, and given whole as data" {
    craft chain
    run -0 kannotate waitgraph --nodes 5
    assert_equal "$(grep -cE '^  n[0-9]+ \[' <<<"$output")" 5
    assert_contains "$output" 'and 27 more'
    assert_equal "$(graph '.rows | length' --by edge)" 39
}

@test "names stay text in the wait graph" {
    command -v dot >/dev/null || skip "needs Graphviz"
    craft named '</b><a>"\N&x;'
    kannotate waitgraph -o graph.svg
    run -0 /usr/bin/python3 -c 'import sys, xml.etree.ElementTree as tree
print(*(each.text for each in tree.parse("graph.svg").findall(".//{*}text")), sep="\n")'
    assert_equal "$(grep -cxF '</b><a>"\N&x;' <<<"$output")" 2
}

@test "the timeline points at the contention, and its command finds the lock" {
    craft parts
    assert_equal "$(query '[.most_contended_time_ns / 1e6, .busiest_time_ns, .rows[2].top_wait_function] | tostring' \
        timeline --interval 250ms)" '[500,null,"take"]'
    run -0 kreport timeline --interval 250ms
    assert_contains "$output" 'kreport locks --time 0.5s..0.75s'
    assert_equal "$(query '.rows[0] | "\(.lock) \(.wait_ns)"' locks --time 0.5s..0.75s)" 'table 250000000'
}
