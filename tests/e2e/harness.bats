#!/usr/bin/env bats
# The tests' own library: no way of calling a tool hides its failure.
# shellcheck disable=SC2016,SC2154
load lib/common

# verdicts ENDING BODY...: "pass" or "fail" for a test with each body, where kreport is a script that
# ends so. $PRELUDE goes before the tests.
verdicts() {
    local body count=0
    mkdir -p stand-ins
    printf '#!/bin/sh\nulimit -c 0\n%s\n' "$1" >stand-ins/kreport
    chmod +x stand-ins/kreport
    {
        echo "load '$ROOT/tests/e2e/lib/common'; ${PRELUDE:-}"
        for body in "${@:2}"; do
            printf '@test "case %d" {\n%s\ntrue\n}\n' $((++count)) "$body"
        done
    } >inner.bats
    env -i PATH="$PATH" KPROF_BUILD="$PWD/stand-ins" "$BATS_ROOT/bin/bats" --tap inner.bats 3>&- |
        sed -n 's/^ok .*/pass/p; s/^not ok .*/fail/p' | xargs
}

@test "a tool's failure fails the test wherever the shell drops its status" {
    local verdict expected bodies=(
        'assert_lacks "$(kreport)" word'
        'kreport | cat'
        'cat <(kreport)'
        'local text=$(kreport)'
        '! kreport'
        '[[ $(kreport) == word ]] || skip'
        'assert_equal "$(of_function hot self_pct 2>/dev/null)" ""'
        'assert_equal "$(timeout 9 env "$KPROF_BUILD/kreport")" ""'
        'assert_equal "$(sh -c "kreport info")" ""'
        'run kreport'
        'helper() { kreport; true; }; run -0 helper'
    )
    verdict=$(verdicts 'exit 1' "${bodies[@]}")
    printf -v expected 'fail %.0s' "${bodies[@]}"
    assert_equal "$verdict " "$expected"
}

@test "so does one in setup_file, and a query that jq cannot apply" {
    assert_equal "$(PRELUDE='setup_file() { kreport | cat; }' verdicts 'exit 1' true)" fail
    assert_equal "$(verdicts 'echo 7' ': "$(query .)"' ': "$(query .rows[])"')" 'pass fail'
}

@test "a test can expect a failure, but not a crash" {
    local bodies=(
        'run ! kreport'
        'may_fail kreport || true'
        'background kreport; wait "$pid" || true'
    )
    assert_equal "$(verdicts 'exit 3' 'run -3 kreport' "${bodies[@]}")" 'pass pass pass pass'
    assert_equal "$(verdicts 'kill -ABRT $$' "${bodies[@]}")" 'fail fail fail'
}

@test "no file's own teardown drops the check" {
    local file
    for file in "$ROOT"/tests/*/*.bats "$ROOT"/tests/*/*.bash "$ROOT"/tests/e2e/lib/*.bash; do
        ! grep -q '^teardown()' "$file" || grep -qw finish_test "$file" ||
            fail "the teardown of $file must end with finish_test"
    done
}
