#!/usr/bin/env bats
# --heap, against what the workloads are known to allocate. tests/heap has the slower tests.
# shellcheck disable=SC2154 # bats sets $stderr
load lib/common
load lib/heap

SCENES=$BATS_FILE_TMPDIR/scenes
FAMILY=$BATS_FILE_TMPDIR/family.data
PEAK=$BATS_FILE_TMPDIR/peak.data
# heap_scenes server 1500 1, recorded in exact mode: 64 KiB a millisecond goes onto a list.
SERVER=$ROOT/tests/golden/1.1.0/x86_64-heap.data

setup_file() {
    need_sampling
    compile "$SCENES" heap_scenes.c
    exact -o "$FAMILY" "$SCENES" family
    exact -o "$PEAK" "$SCENES" peak
}

@test "each relative of malloc and each mapping is counted exactly, after a fork and an exec" {
    assert_equal "$(heap_rows with_ 'alloc_count alloc_bytes live_bytes' -i "$FAMILY")" "with_aligned_alloc 100 100800 0, with_calloc 100 100200 0, with_failures 2 100 77, \
with_malloc 100 100100 0, with_memalign 100 100500 0, with_mmap 2 8388608 5242880, \
with_mremap 2 4194304 0, with_realloc 100 100300 0, with_reallocarray 100 100400 0, \
with_strdup 100 1000 0, with_valloc 100 101000 0"
    assert_equal "$(heap_of aligned_by_posix 'alloc_bytes temporary_count source' -i "$FAMILY")" "100900 100 exact"
}

@test "blocks are freed by other threads, and not by a child" {
    assert_equal "$(heap_of produce 'alloc_count live_count live_bytes temporary_count' -i "$FAMILY")" "80000 40 1920 0"
    assert_equal "$(heap_of before_fork live_bytes -i "$FAMILY") $(heap_of in_child alloc_bytes -i "$FAMILY")" "3000 14000"
    assert_equal "$(query '[.rows[] | select(.thread == "producer") | .alloc_count] | join(" ")' heap --by thread -i "$FAMILY")" \
        "20000 20000 20000 20000"
    assert_equal "$(query '[.rows[] | select(.thread == "producer") | .self_value] | join(" ")' \
        hotspots --by thread --weight alloc -i "$FAMILY")" "960000 960000 960000 960000"
    assert_equal "$(query '[.rows[].self_value] | add' hotspots --by process --weight live -i "$FAMILY")" \
        "$(query .live_bytes heap -i "$FAMILY")"
    assert_equal "$(query .alloc_bytes heap --comm producer -i "$FAMILY")" 3840000
    assert_equal "$(query '.rows[] | select(.max_size_bytes == 64) | "\(.min_size_bytes) \(.alloc_count)"' \
        heap --by size -i "$FAMILY")" "33 80000"
}

@test "stacks are whole without frame pointers: deep, past alloca, and through a signal" {
    kreport folded --weight alloc -i "$FAMILY" >stacks
    run -1 grep truncated stacks
    assert_equal "$(grep -E '^_start;.*;main;.*with_alloca' stacks | grep -o ';descend' | wc -l)" 301
    grep -qE '^_start;.*;main;.*;in_handler 10$' stacks
}

@test "a peak that lasts a moment is found, in every view and export" {
    assert_equal "$(heap_rows hold_ 'peak_bytes live_bytes' -i "$PEAK")" \
        "hold_at_peak 8000000 0, hold_early 3000000 1500000, hold_late 0 5000000"
    assert_equal "$(query '.rows[0].function' heap --weight live -i "$PEAK")" hold_late
    assert_contains "$(kreport hotspots --weight peak -i "$PEAK" | grep hold_early)" "2.86 MiB"
    assert_equal "$(of_function hold_early self_value --weight peak -i "$PEAK")" 3000000
    assert_equal "$(query '.rows[] | select(.function == "main") | .total_value' tree --weight live -i "$PEAK")" 6500000
    assert_equal "$(query '[.rows[].heap_bytes] | max' timeline -i "$PEAK")" 11000000
    assert_contains "$(kreport flamegraph --weight alloc -i "$PEAK")" hold_late
    assert_contains "$(kannotate callgraph --weight peak --format csv -i "$PEAK")" hold_at_peak
    assert_equal "$(kannotate source hold_late --weight alloc --format json -i "$PEAK" |
        jq '[.rows[].self_value] | add')" 5000000
    kreport pprof --weight live -i "$PEAK" -o heap.pb.gz
    assert_equal "$(query '[.measures[].name][:4] | join(" ")' info -i heap.pb.gz)" \
        "inuse_space alloc_objects alloc_space inuse_objects"
    assert_equal "$(heap_of hold_early 'alloc_count alloc_bytes live_count live_bytes' -i heap.pb.gz)" "100 3000000 50 1500000"
}

@test "estimates lie within their stated error, which is of use" {
    krecord -q --heap-interval 32K --embed names "$SCENES" churn 10
    # shellcheck disable=SC2016 # jq's variable
    assert_equal "$(query '{churn_tiny: 24e6, churn_small: 70e6, churn_near_interval: 100e6, churn_large: 300e6} as $true
        | [.rows[] | select($true[.function])] | [length,
            (map(select((.alloc_bytes - $true[.function] | fabs) > .alloc_error_bytes + 1)) | length <= 1),
            all((.alloc_bytes - $true[.function] | fabs) <= 2 * .alloc_error_bytes + 1),
            all(.alloc_error_bytes < 0.15 * .alloc_bytes and .temporary_count == .alloc_count and .source == "sample")]
        | map(tostring) | join(" ")' heap)" "4 true true true"
    assert_contains "$(kreport heap)" "±"
    assert_contains "$(warning estimated --weight alloc)" "a sample in every 32.0 KiB"
}

@test "unreachable blocks are found, nothing else is, and the program and its secrets are left alone" {
    compile leaks heap_leaks.c
    run -0 exact ./leaks
    assert_equal "$output" "done"
    assert_equal "$(query '[.rows[] | select(.verdict == "unreachable")] | group_by(.function)
        | map("\(.[0].function) \(map(.count) | add) \(map(.bytes) | add) \(map(.indirect_bytes) | add)") | join(", ")' leaks)" \
        "lose_behind_freed 1 333 0, lose_chain 10 480 432, lose_in_thread 1 77 0, lose_large 1 1048576 0, \
lose_last 1 50008 0, lose_plainly 1000 100000 0, lose_ring 2 96 48"
    assert_equal "$(of_function lose_plainly self_value --weight leak)" 100000
    assert_equal "$(query '[.rows[] | select(.rule == "memory-leak") | .function] | join(" ")' advice)" "lose_large lose_plainly"
    assert_equal "$(lz4 -dc krecord.data | grep -ac 'a secret')" 0
    exact ./leaks from-a-thread
    assert_contains "$(verdicts)" "unreachable lose_plainly"
    assert_lacks "$(verdicts)" keep
}

@test "a list that grows is a leak, and a cache that has filled is not" {
    assert_equal "$(verdicts -i "$SERVER")" "growing remember_request"
    assert_between "$(query '.rows[0].growth_bytes_per_s' leaks -i "$SERVER")" 62e6 69e6
    assert_equal "$(query '[.rows[].rule | select(startswith("memory"))] | join(" ")' advice -i "$SERVER")" memory-leak
    assert_equal "$(query '.growing_bytes, (.rows | length)' leaks --time 0..0.4s -i "$SERVER" | xargs)" "null 0"
}

@test "--time leaves what was allocated within it, and what was live at its end" {
    read -r allocated live peak < <(heap_of remember_request 'alloc_count live_count peak_bytes' --time 0.5s..1s -i "$SERVER")
    assert_between "$allocated" 470 530
    assert_between "$live" 950 1020
    assert_between "$peak" 62e6 67e6
    assert_equal "$(heap_of fill_cache live_count --time 0.6s..1s -i "$SERVER")" 400
}

@test "more live than at the peak is explained" {
    exact sh -c "'$SCENES' family; '$SCENES' family; '$SCENES' family"
    assert_equal "$(query '.live_bytes > .peak_bytes' heap)" true
    assert_contains "$(kreport heap)" "Live adds up what each process had"
    assert_lacks "$(kreport heap -i "$SERVER")" "Live adds up"
}

@test "classes that no sample fell on are ranked by what is live" {
    assert_equal "$(query '[.rows[] | select(.alloc_bytes == null).live_bytes] | length > 100 and . == (sort | reverse)' \
        heap --by class -i "$ROOT/tests/golden/1.1.0/x86_64-java.data")" true
}

@test "diff compares heaps" {
    assert_equal "$(query '.rows[] | select(.function == "hold_late") | "\(.old_bytes) \(.new_bytes) \(.significant)"' \
        diff --by heap "$FAMILY" "$PEAK")" "0 5000000 true"
    assert_equal "$(query '.total | "\(.new_bytes) \(.significant)"' diff --by heap --weight live "$PEAK" "$PEAK")" "6500000 false"
    assert_equal "$(kreport diff --weight live "$PEAK" "$PEAK" | grep -c '^Memory still live')" 1
    run -4 kreport diff --by heap-peak --fail-above 10 "$PEAK" "$SERVER"
}

@test "what is missing or wrong is explained" {
    for view in heap leaks "hotspots --weight live"; do
        # shellcheck disable=SC2086 # its options
        run -3 kreport $view -i "$ROOT/tests/golden/1.0.0/x86_64-samples.data"
        assert_contains "$output" "krecord --heap"
    done
    run -3 kreport heap --pid 1 -i "$PEAK"
    run -3 kreport folded --weight leak -i "$PEAK"
    for options in --heap=all --heap-interval=0 --heap-interval=2G "--heap=exact --heap-interval=1M"; do
        # shellcheck disable=SC2086 # several
        run -125 krecord $options true
        assert_contains "$output" --heap
    done
}
