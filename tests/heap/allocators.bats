#!/usr/bin/env bats
# --heap over other allocators, and the dumps that those write themselves.
load ../e2e/lib/common
load ../e2e/lib/heap

SCENES=$BATS_FILE_TMPDIR/scenes
JEMALLOC=libjemalloc.so.2
TCMALLOC=libtcmalloc.so.4

setup_file() {
    need_sampling
    cd "$BATS_FILE_TMPDIR" || return
    compile scenes heap_scenes.c
    compile operators heap_operators.cc
    compile leaks heap_leaks.c
}

# check_allocator LIBRARY
check_allocator() {
    need_library "$1"
    LD_PRELOAD=$1 exact "$BATS_FILE_TMPDIR/operators"
    assert_equal "$(heap_rows with_ 'alloc_count alloc_bytes live_count')" \
        "with_aligned 100 12800 0, with_array 100 5000 0, with_new 100 4000 0, with_nothrow 100 4000 0, with_vector 100 12000 0"
    LD_PRELOAD=$1 exact "$SCENES" peak
    assert_equal "$(heap_rows hold_ 'alloc_bytes peak_bytes')" \
        "hold_at_peak 8000000 8000000, hold_early 3000000 3000000, hold_late 5000000 0"
    assert_between "$(query .alloc_bytes heap)" 16e6 16.2e6 # without what the allocator maps
    LD_PRELOAD=$1 exact "$BATS_FILE_TMPDIR/leaks"
    assert_contains "$(verdicts)" "unreachable lose_plainly"
    assert_lacks "$(verdicts)" keep
}

@test "glibc: new, delete, a peak and leaks" {
    check_allocator ""
}

@test "jemalloc: the same" {
    check_allocator "$JEMALLOC"
}

@test "tcmalloc: the same" {
    check_allocator "$TCMALLOC"
}

# check_extensions LIBRARY COMPILER_ARGUMENT...
check_extensions() {
    need_library "$1"
    compile mixed heap_extensions.c "-l:$1" "${@:2}"
    exact ./mixed
    assert_equal "$(heap_rows mix_ 'alloc_count alloc_bytes live_count')" \
        "mix_freed_by_own 100 100000 0, mix_freed_plainly 200 320000 0, mix_held_by_own 2 564 2, mix_lost 100 700000 100"
    assert_equal "$(query '[.rows[].function | select(startswith("mix_"))] | join(" ")' leaks)" mix_lost
    krecord -q --heap-interval 1 --embed names ./mixed
    assert_equal "$(heap_rows mix_freed 'alloc_count live_count')" "mix_freed_by_own 100 0, mix_freed_plainly 200 0"
}

@test "mallocx() and its kin count, and mix with malloc() and free()" {
    check_extensions "$JEMALLOC"
    check_extensions "$JEMALLOC" -fno-plt -Wl,-z,relro,-z,now
}

@test "so do tc_malloc() and its kin" {
    check_extensions "$TCMALLOC" -DTCMALLOC
}

@test "a library that is opened with RTLD_DEEPBIND frees others' blocks unharmed, and is no leak" {
    mkdir near
    compile near/deep.so heap_deep_binding.c -shared -fPIC -DPLUGIN
    compile host heap_deep_binding.c -ldl -Wl,--enable-new-dtags,-rpath,"$PWD/near"
    run -0 krecord --heap-guard=all ./host near/deep.so give
    assert_contains "$output" copied
    assert_contains "$output" RTLD_DEEPBIND
    run -0 krecord --heap-guard=all ./host deep.so # by the caller's own search path
    exact ./host deep.so give
    assert_equal "$(query .unreachable_bytes leaks)" null
}

@test "C++ plug-ins of a C program are counted and can throw, each under its own name" {
    compile one.so heap_operators.cc -shared -fPIC -DPLUGIN=in_one
    compile two.so heap_operators.cc -shared -fPIC -DPLUGIN=in_two
    exact "$SCENES" plugins ./one.so ./two.so ./one.so
    assert_equal "$(heap_rows in_ 'alloc_count live_count')" "in_one 200 0, in_two 100 0"
    assert_equal "$(verdicts)" ""
}

@test "Rust's default allocator" {
    command -v rustc >/dev/null || skip "needs rustc"
    echo '#[inline(never)] fn fill() { for _ in 0..50 { std::mem::forget(std::hint::black_box(vec![1u8; 3000])); } }
        fn main() { fill() }' >boxes.rs
    rustc -O -g boxes.rs
    exact ./boxes
    assert_equal "$(heap_of boxes::fill 'alloc_count live_bytes')" "50 150000"
    assert_equal "$(verdicts)" "unreachable boxes::fill"
}

@test "an allocator inside the program is reported, with the shortfall" {
    compile own heap_scenes.c -l:libtcmalloc_minimal.a -lstdc++ -lm 2>/dev/null || skip "needs libtcmalloc_minimal.a"
    run -0 krecord --heap --embed names ./own server 600 1
    assert_contains "$output" "an allocator linked into it"
    assert_between "$(query .unseen_bytes heap)" 15e6 70e6
    assert_contains "$(query '.warnings[] | select(.code == "heap-unseen") | .message' heap)" "short of"
}

@test "gperftools' HEAPPROFILE is read, also with CRLF, a mark and blank lines" {
    need_library "$TCMALLOC"
    HEAPPROFILE=dump LD_PRELOAD=$TCMALLOC "$SCENES" peak
    expected="hold_at_peak 8000000 0 null imported, hold_early 3000000 1500000 null imported, hold_late 5000000 5000000 null imported"
    assert_equal "$(heap_rows hold_ 'alloc_bytes live_bytes peak_bytes source' -i dump.0001.heap)" "$expected"
    { printf '\xef\xbb\xbf\r\n' && sed 's/$/\r\n\r/' dump.0001.heap; } >dos.heap
    assert_equal "$(heap_rows hold_ 'alloc_bytes live_bytes peak_bytes source' -i dos.heap)" "$expected"
    assert_equal "$(query '.rows[0].function' hotspots -i dump.0001.heap)" hold_late
    run -3 kreport leaks -i dump.0001.heap
    head -c 200 dump.0001.heap >cut.heap
    assert_equal "$(query .recording.complete heap -i cut.heap)" false
    sed '3s/:/?/' dump.0001.heap >damaged.heap
    run -1 kreport heap -i damaged.heap
    assert_contains "$output" "line 3"
}

@test "jemalloc's profile is read and scaled up" {
    need_library "$JEMALLOC"
    MALLOC_CONF=prof:true,prof_final:true,lg_prof_sample:15,prof_prefix:dump LD_PRELOAD=$JEMALLOC "$SCENES" peak
    compgen -G 'dump.*.heap' >/dev/null || skip "needs a jemalloc that was built with profiling"
    read -r live error allocated < <(heap_of hold_late 'live_bytes live_error_bytes alloc_bytes' -i dump.*.heap)
    assert_between "$live" $((5734400 - error)) $((5734400 + error)) # it counts its size class, 56 KiB
    assert_between "$error" 5e5 2e6
    assert_equal "$allocated" null
    assert_equal "$(query '.rows[0].function' hotspots -i dump.*.heap)" hold_late
}
