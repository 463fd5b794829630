#!/usr/bin/env bats
# krecord_start() and krecord_stop(), and libkrecord in the place of gperftools' profiler.
# shellcheck disable=SC2154 # background sets pid
load lib/common

setup_file() {
    local programs=$BATS_FILE_TMPDIR run_path=-Wl,-rpath,\$ORIGIN:$KPROF_BUILD
    compile "$programs/regions" regions.c -L"$KPROF_BUILD" -lkrecord "$run_path"
    compile "$programs/ours" gperftools_user.c -I"$ROOT/record/api" \
        -L"$KPROF_BUILD/gperftools" -lprofiler "$run_path"
    compile "$programs/theirs" gperftools_user.c -lprofiler
    compile "$programs/split" split.c
}

setup() {
    need_sampling
    cd "$BATS_TEST_TMPDIR" || return
    PATH=$BATS_FILE_TMPDIR:$PATH
}

# assert_milliseconds FUNCTION EXPECTED [KREPORT_ARGUMENT...]: its CPU time, within a quarter.
assert_milliseconds() {
    assert_between "$(of_function "$1" total_ns "${@:3}")" "$2 * 0.75e6" "$2 * 1.25e6"
}

assert_complete() {
    assert_equal "$(query .recording.complete info -i "$1")" true
}

@test "only the regions are recorded, in threads and children too" {
    krecord --paused -- regions
    assert_milliseconds inside 300
    assert_equal "$(of_function outside total_samples)" ""
}

@test "regions work for an ordinary user, and through a shell" {
    enter_user_directory
    cp "$BATS_FILE_TMPDIR/regions" .
    as_user krecord --paused -- sh -c './regions; true'
    assert_milliseconds inside 300
    assert_equal "$(of_function outside total_samples)" ""
}

@test "the regions of an attached process are heard" {
    background regions go
    local socket
    socket=$(printf '@krecord/r%08x%08x' "$(stat -Lc %i /proc/self/ns/pid)" "$pid")
    background krecord --paused -p "$pid"
    wait_until grep -q "$socket" /proc/net/unix
    touch go
    wait "$pid"
    # The child is not the process that was attached to.
    assert_milliseconds inside 200
    assert_equal "$(of_function outside total_samples)" ""
}

@test "without krecord, or without --paused, the calls do nothing" {
    run -0 regions
    assert_equal "$output$(ls)" ""
    krecord --delay 1ms -- regions
    assert_milliseconds outside 300
}

@test "ProfilerStart records just the region, in all threads, and the file is whole at ProfilerStop" {
    run -0 --separate-stderr ours region 'a name.prof'
    assert_equal "$output" ""
    cmp copy 'a name.prof'
    assert_complete copy
    assert_milliseconds inside 150 -i copy
    assert_milliseconds older_thread 150 -i copy
    assert_equal "$(of_function outside total_samples -i copy)" ""
}

@test "ProfilerFlush makes the samples so far readable, and exit finishes the file" {
    ours flush out
    assert_milliseconds inside 150 -i copy
    assert_complete out
}

@test "the profiler reports its state, refuses a second start, and can start again" {
    ours state out
    assert_complete first
    assert_milliseconds inside 150 -i out
    [[ ! -e refused ]]
}

@test "the program sees no child, signal or descriptor of the profiler's" {
    ours undisturbed out
    assert_complete out
    assert_milliseconds inside 150 -i out
}

@test "a forked child cannot stop its parent's recording" {
    ours forking out
    assert_milliseconds inside 150 -i out
}

@test "CPUPROFILE and CPUPROFILE_FREQUENCY record a whole run, as an ordinary user too" {
    enter_user_directory
    cp "$BATS_FILE_TMPDIR/ours" .
    as_user CPUPROFILE=out CPUPROFILE_FREQUENCY=333 ./ours plain
    assert_complete out
    assert_equal "$(query '.events[0].frequency_hz' info -i out)" 333
    assert_milliseconds inside 150 -i out
}

@test "preloaded, one recording follows children and an exec" {
    CPUPROFILE=out LD_PRELOAD=$KPROF_BUILD/libkrecord.so bash -c 'split 200; exec split 200'
    assert_equal "$(ls)" out
    assert_complete out
    assert_milliseconds hot 300 -i out
}

@test "preloaded, it displaces the real gperftools" {
    LD_PRELOAD=$KPROF_BUILD/libkrecord.so theirs region by-call
    CPUPROFILE=by-variable LD_PRELOAD=$KPROF_BUILD/libkrecord.so theirs plain
    CPUPROFILE=by-path LD_LIBRARY_PATH=$KPROF_BUILD/gperftools theirs plain
    assert_equal "$(echo *)" "by-call by-path by-variable copy"
    for file in by-*; do
        lz4 -tq "$file"
        assert_milliseconds inside 150 -i "$file"
    done
}

@test "ProfilerStart fails with a reason when it cannot record" {
    run -1 ours flush missing/out
    assert_contains "$output" "missing/out"
    assert_contains "$output" "failed: ProfilerStart"
    KRECORD=/no/such/krecord run -1 ours flush out
    assert_contains "$output" "cannot run /no/such/krecord"
    KRECORD=/no/such/krecord CPUPROFILE=out ours plain
}

@test "krecord.h goes with gperftools' header, in either order, in C and C++" {
    for order in 'krecord.h gperftools/profiler.h' 'gperftools/profiler.h krecord.h'; do
        # shellcheck disable=SC2086
        printf '#include <%s>\n' $order >both.c
        gcc -std=c89 -pedantic -Wall -Werror -fsyntax-only -idirafter "$ROOT/record/api" both.c
        g++ -Wall -Werror -fsyntax-only -idirafter "$ROOT/record/api" both.c
    done
}
