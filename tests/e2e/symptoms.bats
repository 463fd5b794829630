#!/usr/bin/env bats
# The commands of docs/symptoms.md, on a program that has most of the symptoms.
load lib/common

@test "every command of the page runs and finds what it is there for" {
    need_sampling
    need_bpf
    compile locks locks_scenes.c
    compile data data_scenes.c
    compile errors memory_errors.c
    printf '%s\n' '#!/bin/sh' './data matrix 400' './locks holders 3' \
        './errors late_read' 'echo line >journal.txt' >program
    cp program old-program
    chmod +x program old-program
    # shellcheck disable=SC2016 # the backquotes are Markdown's
    sed -n '/^```sh$/,/^```$/{/^```/!p}' "$ROOT/docs/symptoms.md" | sed 's/--repeat 10/--repeat 2/' >commands.sh
    run -0 bash -eu commands.sh
    for answer in sum_matrix shared_lock journal.txt 'lost no packets' make_cells use-after-free 'Wall time'; do
        assert_contains "$output" "$answer"
    done
    assert_contains "$(<waits.dot)" digraph
}
