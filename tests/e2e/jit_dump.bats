#!/usr/bin/env bats
# Generated code that a jitdump file describes, from a stand-in. tests/languages has node's.
# shellcheck disable=SC2154 # background sets $pid
load lib/symbols
load lib/stacks

setup_file() {
    need_sampling
    cd "$BATS_FILE_TMPDIR" || return
    compile jit dumped_code.c
}

JIT=$BATS_FILE_TMPDIR/jit

jit_warnings() {
    query '[.warnings[].code | select(startswith("jit"))] | join(",")' hotspots "$@"
}

@test "an address that is used again has each function's name and line in its time" {
    record "$JIT" one=200 two=400 three=200
    assert_stacks '^_start;.*;main;run;one;callee' 15 35
    assert_stacks '^_start;.*;main;run;two;callee' 40 60
    assert_stacks '^_start;.*;main;run;three;callee' 15 35
    assert_equal "$(of_function two file):$(of_function two line) $(of_function two language)" '/script:20 jit'
    assert_equal "$(query '.rows[] | select(.function == "three" and .total_pct > 5).line' hotspots --by line -n 0)" 31
    assert_equal "$(jit_warnings)" ''
}

@test "its code is recorded, and needs the dump no more" {
    record --embed all "$JIT" one=50 two=100
    rm jit-*.dump
    assert_equal "$(kannotate asm two --format json | jq -r '.rows | "\(length) \(max_by(.total_samples).line)"')" '5 21'
}

@test "two compilations of one name at one address are one row, and show no doubtful code" {
    record --embed all "$JIT" same=100 same=100
    assert_stacks ';same;callee' 80
    assert_equal "$(query '[.rows[] | select(.function == "same")] | length' hotspots -n 0)" 1
    run -3 kannotate asm same
}

@test "code that is logged only at the exit has its name" {
    record "$JIT" hold one=500
    assert_stacks ';one;callee' 90
    assert_equal "$(jit_warnings)" ''
}

# A recorder that lags far behind finds the dump complete, and knows the name.
@test "what was replaced long before the dump told of it never has the earlier name" {
    record "$JIT" hold one=100 two=1000
    assert_stacks ';one;' 0 20
    assert_stacks ';(two|\[replaced code\]);callee' 80
}

@test "an address that is known to be used again loses little to a late dump" {
    record "$JIT" one=50 two=200 hold three=200 four=200 five=200
    assert_stacks ';five;callee' 10 35
    assert_stacks ';three;callee' 10 35
}

@test "moved code keeps its name and lines" {
    record "$JIT" one=0 move=200
    assert_stacks ';one;callee' 80
    assert_equal "$(query '.rows[] | select(.function == "one" and .total_pct > 5).line' hotspots --by line -n 0)" 11
}

@test "a damaged dump gives no names, and says why" {
    record "$JIT" one=400 damage two=100
    assert_stacks ';\[jit\];callee' 80
    assert_contains "$(warning jit-dump-unreadable)" 'is damaged'
}

has_dump() {
    [[ $(stat -c %s "jit-$1.dump" 2>/dev/null) -gt $2 ]]
}

@test "attached, the code has the name that was logged last" {
    background "$JIT" one=0 two=60000
    wait_until has_dump "$pid" 300
    record -p "$pid" -d 1
    assert_stacks ';two;callee' 80
}

@test "code that an attached runtime still holds back is said to be missing" {
    background "$JIT" one=0 move=0 hold move=60000
    wait_until has_dump "$pid" 200
    record -p "$pid" -d 1
    assert_contains "$(warning jit-dump-incomplete)" 'record until then'
}

@test "each file of a rotation has the names" {
    record --rotate 1s -o files "$JIT" one=1200 two=1200
    assert_between "$(of_function one total_pct -i files)" 35 65
    assert_between "$(of_function two total_pct -i files)" 35 65
}

@test "stacks pass through a stub without a frame pointer in a program called python" {
    cp "$JIT" python3.12
    record ./python3.12 stub=200
    assert_stacks '^_start;.*;main;run;\[jit\];callee' 80
}

@test "perf's file needs no perf inject, and without perf's -k mono reused addresses get no name" {
    perf record -q -N --no-bpf-event -o probe.data true || skip "needs a perf that can record"
    perf record -q -N --no-bpf-event -k mono -e cpu-clock:u -F 499 --call-graph dwarf,2048 "$JIT" one=200 two=200
    assert_between "$(of_function two total_pct -i perf.data)" 35 65
    perf record -q -N --no-bpf-event -e cpu-clock:u -F 499 --call-graph dwarf,2048 "$JIT" one=100 two=100
    assert_between "$(of_function '[replaced code]' total_pct -i perf.data)" 80 100
    assert_contains "$(warning jit-code-replaced -i perf.data)" '-k mono'
    mkdir kept
    mv jit-*.dump kept
    assert_contains "$(warning jit-dump-unreadable -i perf.data)" --symbols
    assert_equal "$(jit_warnings -i perf.data --symbols kept)" jit-code-replaced
}
