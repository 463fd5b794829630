# For the tests of advice and of the tutorials.

# assert_advice RULE [KREPORT_ARGUMENT...]: the rule fires, its row is whole, and the command that
# it gives works. Sets $advice to the row.
assert_advice() {
    advice=$(RULE=$1 query 'first(.rows[] | select(.rule == env.RULE))' advice "${@:2}") || return
    [[ -n $advice ]] || fail "expected $1 in: $(kreport advice "${@:2}")" || return
    assert_equal "$(field '[.severity, .finding, .evidence, .suggestion, .view] | all(length > 0)')" true ||
        return
    bash -c "$(field .command)" >/dev/null
}

# field FILTER: applies a jq filter to $advice.
field() {
    "$JQ" -r "$1" <<<"$advice"
}

# assert_no_advice [KREPORT_ARGUMENT...]: none about the program. A short run may get a note.
assert_no_advice() {
    local rules
    rules=$(query '[.rows[].rule] - ["too-few-samples"] | join(" ")' advice "$@") || return
    [[ -z $rules ]] || fail "expected no advice in: $(kreport advice "$@")"
}

# assert_healthy [KREPORT_ARGUMENT...]: no advice, from enough samples for every rule to have judged.
assert_healthy() {
    [[ $(query '.rows | length' advice "$@") == 0 ]] || fail "expected no advice in: $(kreport advice "$@")"
}

# assert_advice_at FUNCTION FILE TEXT: $advice names the line of FILE that has this text.
assert_advice_at() {
    assert_equal "$(field '"\(.function) \(.file | split("/") | last):\(.line)"')" \
        "$1 ${2##*/}:$(grep -nF -m 1 "$3" "$2" | cut -d: -f1)"
}

# follow_tutorial PAGE [HEADING]: runs the page's sh blocks, up to that heading, from the top of a
# stand-in checkout. Sets $output, and moves to the directory in which they ended.
follow_tutorial() {
    mkdir checkout
    ln -s "$ROOT/docs" "$ROOT/record" checkout
    ln -s "$KPROF_BUILD" checkout/build
    awk -v stop="## ${2:-}" '$0 == stop { exit } /^```/ { inside = $0 == "```sh"; next } inside' \
        "$ROOT/docs/tutorials/$1.md" >steps
    echo "pwd >'$PWD/ended-in'" >>steps
    # shellcheck disable=SC2034 # for the caller
    output=$(cd checkout && TMPDIR=$BATS_TEST_TMPDIR bash -euo pipefail ../steps) || return
    cd "$(<ended-in)" || return
}
