# For the tests of krecord's own process, options and targets.
# shellcheck disable=SC2034,SC2154

# shellcheck source=tests/e2e/lib/common.bash
source "$(dirname "${BASH_SOURCE[0]}")/common.bash"

setup_file() {
    compile "$BATS_FILE_TMPDIR/split" split.c
    compile "$BATS_FILE_TMPDIR/tasks" tasks.c
}

setup() {
    need_sampling
    cd "$BATS_TEST_TMPDIR" || return
    cp "$BATS_FILE_TMPDIR/split" "$BATS_FILE_TMPDIR/tasks" .
}

# hot_share [KREPORT_ARGUMENT...]: hot's percentage of the samples in split's two loops. Its
# self_pct would depend on how much interrupt work the machine did meanwhile.
hot_share() {
    echo "$(of_function hot self_samples "$@") $(of_function warm self_samples "$@")" |
        awk '{ print NF == 2 ? 100 * $1 / ($1 + $2) : "null" }'
}

enter_user_directory_with_workloads() {
    enter_user_directory
    cp ../split ../tasks .
}

# start_tasks ARGUMENT...: sets $target. The workload's CPU time goes to the file `used`.
start_tasks() {
    background ./tasks "$@" >used
    target=$pid
    wait_until test -e ready
}

# start_attached COMMAND...: sets $recorder, and returns once it records. Its messages go to `log`.
start_attached() {
    background "$@" 2>log
    recorder=$pid
    wait_until grep -q . log
    wait_until grep -q 'krecord.*: recording' log || fail "$(cat log)"
}

# assert_exits PID STATUS
assert_exits() {
    local status=0
    wait "$1" || status=$?
    ((status == $2)) || fail "expected exit status $2, got $status. $(cat log 2>/dev/null)"
}

# assert_near VALUE TRUTH PERCENT
assert_near() {
    assert_between "$1" $(($2 * (100 - $3) / 100)) $(($2 * (100 + $3) / 100))
}

# At the default rate.
assert_samples_cover_cpu_time() {
    local cpu_ns
    cpu_ns=$(query .cpu_time_ns)
    assert_between "$(query '.recording.samples * 1e6')" "0.7 * ($cpu_ns - $(stolen_ns "$cpu_ns"))" "1.15 * $cpu_ns"
}

# info FIELD [KREPORT_ARGUMENT...]
info() {
    query ".$1" info "${@:2}"
}

has_samples() {
    (($(query .recording.samples hotspots 2>/dev/null) >= $1)) 2>/dev/null
}

# has_state PID LETTER
has_state() {
    grep -q "^State:.$2" "/proc/$1/status"
}

mock_core_pmu() {
    mkdir -p machine/sys/bus/event_source/devices/cpu
    echo 4 >machine/sys/bus/event_source/devices/cpu/type
    export KPROF_MACHINE_ROOT=$PWD/machine
}
