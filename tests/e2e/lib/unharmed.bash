# Runs real programs plainly and under every mode of krecord, and compares what they print and return.
# shellcheck disable=SC2154

# shellcheck source=tests/e2e/lib/common.bash
source "$(dirname "${BASH_SOURCE[0]}")/common.bash"

MODES=(
    ''
    '--locks'
    '--locks=exact'
    '--heap'
    '--heap=exact'
    '--heap-guard'
    '--heap-guard=all'
    '--heap=exact --heap-guard=all --locks=exact'
)

setup() {
    need_sampling
    cd "$BATS_TEST_TMPDIR" || return
}

need_program() {
    PATH=$PATH:/usr/sbin command -v "$1" >/dev/null || skip "needs $1"
}

# outcome SCRIPT [WRAPPER...]: its two streams and its status, from an empty directory.
outcome() {
    local status=0
    rm -rf place
    mkdir place
    (cd place && may_fail timeout 100 "${@:2}" bash -ec "exec 2>../errors; $1" </dev/null 2>../messages 3>&-) ||
        status=$?
    cat errors
    echo "status $status"
}

# assert_unharmed PART SCRIPT: PART is in the plain outcome, which shows that the script did its work.
assert_unharmed() {
    local plain recorded mode
    plain=$(outcome "$2")
    assert_contains "$plain" "$1"
    for mode in "${MODES[@]}"; do
        # shellcheck disable=SC2086 # a mode may have several words
        recorded=$(outcome "$2" krecord -q -F 99 --embed names -o "$PWD/krecord.data" $mode --)
        assert_equal "$recorded" "$plain" || fail "under krecord $mode: $(cat messages)" || return
        assert_equal "$(query .recording.complete info)" true
        [[ $mode != *guard* ]] || assert_equal "$(query '[.guarded > 0, .rows] | tojson' memory-errors)" '[true,[]]'
    done
}
