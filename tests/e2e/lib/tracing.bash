# What locks-trace.bats and locks-modes.bats share.
# shellcheck disable=SC2154 # background sets $pid

# trace [OPTION...] -- COMMAND...
trace() {
    need_lock_tracing
    timeout 60 krecord --locks=trace "$@" >truth.json
}

# record_until CONDITION ARGUMENT...: the arguments are a command that records.
record_until() {
    background "${@:2}" 2>log
    local recorder=$pid
    wait_until "$1" || fail "$(cat log)"
    kill "$recorder"
    wait "$recorder"
}

# check_idler MODE
check_idler() {
    local mode=$1
    trace --locks="$mode" -- "$PROGRAMS/scenes" idler
    assert_equal "$(query '[.rows[] | "\(.lock) \(.idle) \(.open_waits)"] | join(", ")' locks)" \
        "shared_lock false 0, tickets true 1"
    assert_equal "$(query '.wait_ns == .rows[0].wait_ns' locks)" true
    assert_lacks "$(kreport folded --weight lock)" await_nothing
}

# check_pauses MODE
check_pauses() {
    local mode=$1
    need_lock_tracing
    rm -f log
    background krecord "--locks=$mode" --paused -- "$PROGRAMS/scenes" holders 100000 2>log
    local recorder=$pid
    wait_until pgrep -P "$recorder" -x scenes >child
    end_with_test "$(cat child)"
    sleep 0.3
    kill -USR2 "$recorder"
    wait_until grep -q resumed log
    sleep 0.4
    kill -USR2 "$recorder"
    wait_until grep -q paused log
    sleep 0.3
    kill "$recorder"
    wait "$recorder"
    kill "$(cat child)"
    # The main thread waits in a join all the while, so that is as long as was recorded.
    local recorded_ns
    recorded_ns=$(query '.recording.duration_ns - .paused_ns')
    assert_between "$(query ".rows[] | select(.reason == \"join\").wait_ns / $recorded_ns" waits --by reason)" 0.9 1.1
    assert_between "$(lock_fact shared_lock ".wait_ns / $recorded_ns")" 0.1 4
}
