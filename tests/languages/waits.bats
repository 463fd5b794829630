# The locks of other languages' runtimes lead, and their idle threads and joins do not.
load ../e2e/lib/common

@test "in a JVM that is left unread, a monitor leads, with the wait that the program measured" {
    need_lock_tracing
    javac -d . "$BATS_TEST_DIRNAME/Monitors.java"
    krecord --locks --runtimes none -- java Monitors >truth
    first=$(query '.rows[0]' locks --by group)
    assert_equal "$(jq -r '"\(.group): \(.role)"' <<<"$first")" "a Java monitor: contention"
    assert_between "$(jq .wait_ns <<<"$first")" "$(<truth) * 0.9" "$(<truth) * 1.05"
}

@test "a Go program gets no all-clear, and its runtime's monitor thread is no polling loop" {
    need_lock_tracing
    GOCACHE=$BATS_RUN_TMPDIR/go go build -o go_mutex "$ROOT/tests/workloads/go_mutex.go"
    krecord --locks -- ./go_mutex
    for view in locks advice; do
        run -0 kreport "$view"
        assert_contains "$output" "Go's own locks were not measured"
        assert_lacks "$output" "No lock contention"
        assert_lacks "$output" "polling loop"
    done
}
