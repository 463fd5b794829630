#!/usr/bin/env bats
# Reading pprof's profiles: crafted ones, and our own. Go's are in tests/languages.
load lib/common

# craft FILE EXPRESSION
craft() {
    python3 -B "$ROOT/tests/e2e/lib/craft_pprof.py" "$2" >"$1"
}

CPU='profile(["samples/count", "cpu/milliseconds"], [("main;run>step", [3, 30]), ("main;run", [1, 10])])'
HEAP='["alloc_space/bytes", "inuse_space/kilobytes", "widgets/furlongs"], [("main;a", [700, 0, 1]), ("main;b", [300, 2, 4])]'

@test "CPU time, samples, inlines and lines, gzipped or not" {
    craft plain "$CPU"
    gzip <plain >packed
    for file in plain packed; do
        assert_equal "$(of_function step 'self_samples, .self_ns, .self_pct, .module' -i $file | xargs)" '3 30000000 75 program'
        assert_equal "$(of_function run 'self_samples, .total_ns' -i $file | xargs)" '1 40000000'
        assert_equal "$(of_function run self_samples -i $file --no-inline)" 4
        assert_equal "$(query '[.recording.duration_ns, .recording.complete, .warnings] | tostring' info -i $file)" \
            '[2000000000,true,[]]'
    done
}

@test "every sample type is a measure, and the default is pprof's" {
    craft heap "profile($HEAP)"
    assert_equal "$(query '.measures | map(.name + "/" + .unit) | sort | join(" ")' info -i heap)" \
        'alloc_space/bytes inuse_space/bytes widgets/furlongs'
    assert_equal "$(of_function b 'self_value, .self_samples, .self_ns' -i heap | xargs)" '4 null null'
    assert_equal "$(of_function b 'self_value, .self_pct' -i heap --weight alloc_space | xargs)" '300 30'
    assert_equal "$(query '[.rows[] | [.function, .total_value]] | tostring' hotspots -i heap --weight inuse_space)" \
        '[["b",2048],["main",2048]]'
    craft allocs "profile($HEAP, default='alloc_space')"
    assert_equal "$(of_function a self_value -i allocs)" 700
}

@test "a type with negative values is left out, and a profile of only such is refused" {
    craft delta 'profile(["alloc_space/bytes", "inuse_space/bytes"], [("a", [5, -1]), ("b", [6, 7])])'
    assert_equal "$(query '.measures | map(.name) | join(" ")' info -i delta)" alloc_space
    assert_contains "$(query '.warnings[].message' hotspots -i delta)" 'inuse_space is left out: it has negative values'
    craft difference 'profile(["cpu/nanoseconds"], [("a", [-1])])'
    run -1 kreport -i difference
    assert_contains "$output" 'give both to kreport diff'
}

@test "labels give threads, and the others are named in a warning" {
    craft labelled 'profile(["cpu/nanoseconds"], [("a", [5], {"pid": 7, "tid": 8, "thread": "worker"}),
        ("b", [6], {"pid": 7, "tid": 9, "handler": "/login", "bytes": 64})])'
    assert_equal "$(query '.rows | map(.function) | join(" ")' hotspots -i labelled --comm worker)" a
    assert_contains "$(query '.warnings[].message' hotspots -i labelled)" 'these labels: handler.'
}

@test "snapshots of running totals are not added up in silence" {
    local codes='[.warnings[].code] | join(" ")'
    mkdir snapshots spans
    for name in 1 2; do
        craft snapshots/$name 'profile(["delay/nanoseconds"], [("a", [5])], seconds=0)'
        craft spans/$name 'profile(["delay/nanoseconds"], [("a", [5])])'
    done
    run -0 --separate-stderr query "$codes" hotspots -i snapshots
    assert_equal "$output" totals-summed
    for input in snapshots/1 spans; do
        run -0 --separate-stderr query "$codes" hotspots -i $input
        assert_equal "$output" ""
    done
}

@test "a host that only a label names has no hardware in the summary" {
    craft hosted 'profile(["cpu/nanoseconds"], [("a", [5], {"host": "db1"})])'
    run -0 kreport -i hosted
    assert_equal "${lines[1]}" "Recorded    2023-11-14T22:13:20Z on db1"
}

@test "a file that is cut anywhere gives what it has or an error, and never passes for whole" {
    craft whole "$CPU"
    local size
    # The last three fields can go without a trace, and hold no figure of a function.
    for size in $(seq 2 7 $(($(stat -c %s whole) - 20))); do
        head -c "$size" whole >part
        run --separate-stderr may_fail kreport info -i part --format json
        if ((status)); then
            assert_equal "$status" 1
        else
            assert_equal "$("$JQ" -c '[.recording.complete, any(.warnings[]; .code == "incomplete")]' <<<"$output")" '[false,true]'
        fi
    done
    assert_equal "$(of_function step self_ns -i part)" 30000000
}

@test "damage, and what passes a limit, is refused by its cause" {
    local case
    for case in 'profile(["a/b", "c/d"], [("f", [1])]):1 values for 2 sample types' \
        "$CPU + bytes(9):damaged at byte" \
        'profile([f"t{n}/count" for n in range(65)], []):over 64 sample types' \
        'profile(["a/b"], [(";".join("f" * 32768), [1])]):the limit is 32767' \
        'profile(["a/b"], [(">".join("f" * 257), [1])]):257 levels of inlining' \
        'profile(["a/b"], [("f", [2**61]), ("g", [2**61])]):add up to over 2^62'; do
        craft bad "${case%:*}"
        run -1 kreport -i bad
        assert_contains "$output" "${case##*:}"
    done
    craft plain "$CPU"
    { gzip <plain | head -c -8 && printf 'checksum'; } >spoiled
    run -1 kreport -i spoiled
    assert_contains "$output" 'gzip data is damaged'
    head -c 257M /dev/zero | gzip -1 >bomb
    run -1 kreport -i bomb
    assert_contains "$output" 'over 256 MiB'
}

@test "a path in a profile does not bring a local file into the report" {
    craft plain "$CPU"
    kreport convert -i plain -o converted --embed all
    run -0 lz4 -dc converted -f --no-sparse
    assert_contains "$output" /etc/passwd
    assert_lacks "$output" "$(head -n 1 /etc/passwd)"
    run -0 kannotate source run -i plain
    assert_contains "$output" unverified
}

@test "addresses without names are named by the build with that id, and by no other" {
    compile program split.c -no-pie -Wl,--build-id
    local id offset start size hot
    id=$(readelf -n program | sed -n 's/.*Build ID: //p')
    read -r offset start size < <(readelf -lW program | awk '$1 == "LOAD" && / R E / {print $2, $3, $5}')
    hot=0x$(nm program | awk '$3 == "hot" {print $1}')
    craft bare "profile(['cpu/nanoseconds'], [('$hot', [9])], mapping=($start, $start + $size, $offset, '$PWD/program', '$id'))"
    assert_equal "$(of_function hot self_ns -i bare)" 9
    mkdir kept
    mv program kept/renamed
    compile program split.c -no-pie -Wl,--build-id -O1
    assert_equal "$(query '.rows | map(.function) | join(" ")' hotspots -i bare)" '[program]'
    assert_contains "$(query '.warnings[].message' hotspots -i bare)" 'is from another build'
    assert_equal "$(of_function hot self_ns -i bare --symbols kept)" 9
}

@test "our own export comes back with the same figures" {
    local golden=$ROOT/tests/golden/1.0.0/x86_64-samples.data by rows
    kreport pprof -i "$golden" -o exported
    for by in function line thread; do
        rows='[.rows[] | [.function, .line, .tid, .self_samples, .total_samples, .total_ns]] | sort | tostring'
        assert_equal "$(query "$rows" hotspots --by $by -i exported)" "$(query "$rows" hotspots --by $by -i "$golden")"
    done
}
