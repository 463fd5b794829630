# What every .bats file loads. Tests run in an empty directory of their own.
bats_require_minimum_version 1.5.0

ROOT=$(realpath "$(dirname "${BASH_SOURCE[0]}")/../../..")
KPROF_BUILD=${KPROF_BUILD:-$ROOT/build}
PATH=$KPROF_BUILD:$KPROF_BUILD/tests/tools:$PATH
unset DEBUGINFOD_URLS
# Hides the PMU, so that a sample is a tick of the CPU clock on every machine. With cycles the kernel
# finds the period by trial, anew in each thread, and no count of samples could be asserted.
export KPROF_MACHINE_ROOT=$ROOT/tests/e2e/lib
# Under this second name, a file tests the capture of waits that serves where BPF cannot.
[[ $BATS_TEST_FILENAME != *-tracepoints.bats ]] || export KPROF_NO_BPF=1
# The suite asks over a thousand queries, and jq 1.6 takes ten times as long to start.
JQ=jq
! type -P gojq >/dev/null || JQ=gojq

# shellcheck source=tests/e2e/lib/watch.bash
source "$ROOT/tests/e2e/lib/watch.bash"
# shellcheck source=tests/e2e/lib/needs.bash
source "$ROOT/tests/e2e/lib/needs.bash"

setup() {
    cd "$BATS_TEST_TMPDIR" || return
}

# A file with a teardown of its own must end it with finish_test.
teardown() {
    finish_test
}

finish_test() {
    stop_background
    assert_no_tool_failed
}

# fail MESSAGE
fail() {
    echo "$*" >&2
    return 1
}

# compile OUTPUT FILE [FLAG...]: builds tests/workloads/FILE, without frame pointers.
compile() {
    local program=$1 source=$ROOT/tests/workloads/$2 compiler=${WORKLOAD_CC:-gcc}
    [[ $source != *.cc ]] || compiler=${WORKLOAD_CXX:-g++}
    "$compiler" -O2 -g -fomit-frame-pointer -pthread -D_GNU_SOURCE -I"$ROOT" -o "$program" \
        "$source" "${@:3}"
}

end_with_test() {
    background_pids+=("$1")
}

# background COMMAND...: starts it, sets $pid, and ends it with the test.
background() {
    if is_watched "$1"; then
        exec "$@" 3>&- &
    else
        "$@" 3>&- &
    fi
    pid=$!
    end_with_test "$pid"
    ! names_tool "$@" || background_tools[pid]=$*
}

note_background_crashes() {
    local each ending
    for each in "${!background_tools[@]}"; do
        ! kill -0 "$each" 2>/dev/null || continue
        wait "$each" 2>/dev/null && ending=0 || ending=$?
        ! is_crash "$ending" || note_failure "$ending" "${background_tools[each]}"
        unset 'background_tools[each]'
    done
}

stop_background() {
    local each
    for each in "${background_pids[@]}"; do
        kill -KILL "$each" 2>/dev/null || true
        wait "$each" 2>/dev/null || true
    done
    background_pids=()
    note_background_crashes
}

# wait_until COMMAND...: tries it for up to 30 s, or until a tool has crashed.
wait_until() {
    local deadline=$((SECONDS + 30))
    until may_fail "$@"; do
        note_background_crashes
        [[ ! -e $FAILURE_NOTES ]] || fail "gave up waiting for: $*" || return
        ((SECONDS < deadline)) || fail "never came true: $*" || return
        sleep 0.05
    done
}

# assert_contains TEXT PART, assert_lacks TEXT PART, assert_equal ACTUAL EXPECTED
assert_contains() {
    [[ $1 == *"$2"* ]] || fail "expected '$2' in: $1"
}

assert_lacks() {
    [[ $1 != *"$2"* ]] || fail "did not expect '$2' in: $1"
}

assert_equal() {
    [[ $1 == "$2" ]] || fail "expected '$2', got '$1'"
}

# assert_between VALUE LOW HIGH
assert_between() {
    "$JQ" -en --argjson value "${1:-null}" "\$value != null and \$value >= $2 and \$value <= $3" \
        >/dev/null || fail "expected $2 to $3, got '$1'"
}

all_stolen_ns() {
    local fields
    read -ra fields </proc/stat
    echo $((fields[8] * 10000000))
}
STOLEN_BEFORE_NS=$(all_stolen_ns)

# stolen_ns WORK_NS: how long the hypervisor has kept this machine's CPUs from running since the test
# began, but at most half of the work that is measured. perf's clocks count that time for whichever
# task was on the CPU; its own clock and its samples do not.
stolen_ns() {
    local stolen=$(($(all_stolen_ns) - STOLEN_BEFORE_NS)) limit=$(($1 / 2))
    echo $((stolen < limit ? stolen : limit))
}

# query FILTER [KREPORT_ARGUMENT...]: applies a jq filter to kreport's JSON.
query() {
    local json
    json=$(kreport --format json "${@:2}") || return
    "$JQ" -r "$1" <<<"$json"
}

# of_function NAME FIELD [KREPORT_ARGUMENT...]: a field of the function's hotspots rows.
of_function() {
    NAME=$1 query ".rows[] | select(.function == env.NAME) | .$2" hotspots "${@:3}"
}

# The lowest CPU that the test may run on.
first_cpu() {
    sed -nE 's/^Cpus_allowed_list:\s*([0-9]+).*/\1/p' /proc/self/status
}

# enter_user_directory: moves to a directory that an ordinary user can use, with the tools in it.
# Then as_user COMMAND... runs as that user, or as ourselves if we are not root.
enter_user_directory() {
    (($(cat /proc/sys/kernel/perf_event_paranoid) <= 2)) || skip "perf_event_paranoid lets only root sample"
    chmod a+x "$BATS_RUN_TMPDIR"
    mkdir -m 777 "$BATS_TEST_TMPDIR/user"
    cd "$BATS_TEST_TMPDIR/user" || return
    find "$KPROF_BUILD" -maxdepth 1 \( -name 'k*' -o -name 'lib*.so*' \) -exec cp -P {} . \;
}

as_user() {
    local drop=()
    ((EUID != 0)) || drop=(setpriv --reuid 65534 --regid 65534 --clear-groups)
    "${drop[@]}" env PATH="$PWD:/usr/bin:/bin" HOME="$PWD" "$@"
}

warning() {
    CODE=$1 query '.warnings[] | select(.code == env.CODE) | .message' hotspots "${@:2}"
}
