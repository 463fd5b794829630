#!/usr/bin/env bats
load lib/common

@test "every recipe of the cookbook runs and gives its answer" {
    need_sampling
    compile phases phases.c
    krecord -o old.data -- ./phases 200 0 100
    krecord -- ./phases 500 0 100
    # shellcheck disable=SC2016 # the backquotes are Markdown's
    sed -n '/^```sh$/,/^```$/{/^```/!p}' "$ROOT/docs/cookbook.md" >recipes.sh
    run -0 bash -eu -o pipefail recipes.sh
    for answer in '% first' $'\ntrue\n' '{"phases":' 'phases.c:' '% under main' 'slower: first' 'status 4'; do
        assert_contains "$output" "$answer"
    done
    [[ -s diff.svg ]]
}
