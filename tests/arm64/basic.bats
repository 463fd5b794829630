#!/usr/bin/env bats
# The static krecord on an emulated aarch64 PMU, read with this machine's tools.
load ../e2e/lib/guest

setup_file() {
    guest_compile split split.c
    guest_compile regions regions.c -L"$GUEST_BUILD" -lkrecord
    guest_compile profiled gperftools_user.c -I"$ROOT/record/api" -L"$GUEST_BUILD" -lkrecord
    guest_job root <<<'krecord -- split 400'
    guest_job user user <<<'krecord -o - -- split 200 >krecord.data'
    guest_job regions user <<<'krecord --paused -- regions'
    guest_job profiler user <<<'profiled undisturbed krecord.data'
    guest_boot --icount
    # The recordings must stand alone.
    rm -r "$GUEST_ROOT"
}

@test "the cross-built krecord needs no library" {
    run -0 readelf -hl "$GUEST_BUILD/krecord"
    assert_contains "$output" AArch64
    assert_lacks "$output" INTERP
    assert_lacks "$output" DYNAMIC
}

@test "cycles are sampled, with right shares, names, lines and whole stacks" {
    guest_result root
    assert_equal "$(query '.recording | "\(.arch) \(.event) \(.complete) \(.lost)"' info)" \
        "aarch64 cycles true 0"
    assert_between "$(of_function hot total_pct)" 70 78
    assert_between "$(of_function warm total_pct)" 22 28
    assert_between "$(of_function _start total_pct)" 99 100
    run -0 kannotate source hot
    assert_contains "$output" "hot line"
}

@test "cycles and instructions are counted" {
    guest_result root
    # The emulator runs an instruction a cycle and a cycle a nanosecond.
    for event in cycles instructions; do
        assert_between "$(query ".events[] | select(.event == \"$event\") | .counted" info)" 380e6 440e6
    done
}

@test "an ordinary user records into a pipe" {
    guest_result user
    assert_equal "$(query .recording.event info)" cycles
    run -0 kreport folded
    assert_contains "$output" ";main;run;hot "
}

@test "regions are exact" {
    guest_result regions
    assert_between "$(of_function inside total_pct)" 95 100
    assert_equal "$(of_function outside total_samples)" ""
}

@test "ProfilerStart runs the static krecord" {
    guest_result profiler
    assert_equal "$(query .recording.complete info)" true
    assert_between "$(of_function inside total_pct)" 95 100
}
