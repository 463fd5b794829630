# Chooses the interpreter: KPROF_PYTHON is `system`, or a version of conda-forge's, like 3.12.
# shellcheck source=tests/e2e/lib/common.bash
source "$(dirname "${BASH_SOURCE[0]}")/../e2e/lib/common.bash"
# shellcheck source=tests/e2e/lib/stacks.bash
source "$ROOT/tests/e2e/lib/stacks.bash"

PYTHON=/usr/bin/python3
[[ ${KPROF_PYTHON:-system} == system ]] ||
    PYTHON=$("$ROOT/scripts/conda-prefix" "python=$KPROF_PYTHON")/bin/python3
SCENES=$ROOT/tests/python/scenes.py
export PYTHONDONTWRITEBYTECODE=1

# scene NAME [KRECORD_OPTION...]: records a scene, whose output is then in `truth`.
scene() {
    # shellcheck disable=SC2086 # the name may be followed by arguments
    krecord "${@:2}" -- "$PYTHON" "$SCENES" $1 >truth
}

# setting NAME: of the interpreter's build.
setting() {
    "$PYTHON" -c 'import sys, sysconfig; print(sysconfig.get_config_var(sys.argv[1]))' "$1"
}

need_python() {
    "$PYTHON" -c "import sys; sys.exit(sys.version_info < (3, ${1#3.}))" || skip "needs Python $1, $2"
}

line_marked() {
    grep -n "# $1\$" "$SCENES" | cut -d: -f1
}

# assert_true_shares FUNCTION...: each has within 3 points of the share of `timed` that it measured.
assert_true_shares() {
    local name all truth
    all=$(share_of_stacks ";timed;($(IFS='|' && echo "$*"))(;|\$)")
    for name in "$@"; do
        truth=$(jq ".$name" truth)
        assert_between "$(jq -n "100 * $(share_of_stacks ";timed;$name(;|\$)") / $all")" \
            "$truth - 3" "$truth + 3" || fail "for $name" || return
    done
}

# assert_some REGEX, assert_none REGEX: of the stacks.
assert_some() {
    assert_stacks "$1" 0.0001
}

assert_none() {
    assert_stacks "$1" 0 0
}
