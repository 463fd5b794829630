# For the tests of long recordings.
# shellcheck disable=SC2034,SC2154

# shellcheck source=tests/e2e/lib/record.bash
source "$(dirname "${BASH_SOURCE[0]}")/record.bash"

setup_file() {
    compile "$BATS_FILE_TMPDIR/split" split.c
    compile "$BATS_FILE_TMPDIR/service" service.c
}

setup() {
    need_sampling
    cd "$BATS_TEST_TMPDIR" || return
    cp "$BATS_FILE_TMPDIR/split" "$BATS_FILE_TMPDIR/service" .
}

# Every file would otherwise read the kernel's symbols and the C library's lines.
QUICK=(--scope user --embed names)

# has_files COUNT DIRECTORY
has_files() {
    (($(find "$2" -name '*.data' | wc -l) >= $1))
}

# start_service [NAME]: sets $target.
start_service() {
    rm -f ready
    background "./${1:-service}" idle
    target=$pid
    wait_until test -e ready
}

stop_recorder() {
    kill "$recorder"
    assert_exits "$recorder" 0
}

# has_served LEAST KREPORT_ARGUMENT...
has_served() {
    (($(of_function serve self_samples "${@:2}" 2>/dev/null) >= $1)) 2>/dev/null
}

# assert_wait_is_split KRECORD_ARGUMENT...
assert_wait_is_split() {
    krecord -q -o d --rotate 200ms "${QUICK[@]}" "$@" ./service blocked 700 >waited
    local files=(d/*) lock='.rows[] | select(.lock == "ledger_lock")'
    assert_near "$(query "$lock.wait_ns" locks -i d)" "$(<waited)" 10
    assert_near "$(query "$lock.wait_ns" locks -i "${files[1]}")" "$(info duration_ns -i "${files[1]}")" 5
    assert_contains "$(kreport folded --weight wait -i "${files[1]}")" await_ledger
}

# note CODE KREPORT_ARGUMENT...: a warning of a recording that may have no samples.
note() {
    CODE=$1 query '.warnings[] | select(.code == env.CODE) | .message' info "${@:2}"
}
