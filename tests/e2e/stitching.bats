#!/usr/bin/env bats
# Stacks that outgrow a sample's copy: never under the wrong caller, and never without a word.
load lib/common
load lib/stacks

WRONG=';parse;.*;evaluating|;evaluate;.*;parsing'

setup_file() {
    cd "$BATS_FILE_TMPDIR" || return
    compile two_callers two_callers.c
}

setup() {
    need_sampling
    cd "$BATS_FILE_TMPDIR" || return
}

@test "one caller's time is never under another, even where the stack shows no difference" {
    for how in alike differ; do
        krecord --scope user --embed names -- ./two_callers $how
        assert_stacks "$WRONG" 0 0
        assert_stacks ';main;evaluate;descend;.*;evaluating' 20 85
    done
}

@test "every view and format that shows callers gives the stitched share" {
    [[ -e krecord.data ]] || krecord --scope user --embed names -- ./two_callers differ
    local share words view
    share=$(kreport samples --format json | jq -s '100 * (map(select(.stitched).self_ns) | add) / (map(.self_ns) | add)')
    assert_between "$share" 20 95
    near() { assert_between "$1" "$share - $2" "$share + $2"; }
    near "$(query .recording.stitched_pct hotspots)" 1
    near "$(of_function descend stitched_pct)" 0.01
    near "$(query '[.rows[] | select(.depth == 0).stitched_pct] | add' tree)" 0.1
    near "$(query '[.rows[] | select(.depth == 0).stitched_pct] | add' tree --callers)" 0.1
    near "$(kreport folded --format csv | awk -F, 'NR > 1 { sum += $NF } END { print sum }')" 0.5
    near "$(kannotate callgraph --format json | jq '[.rows[].stitched_pct] | max')" 0.01
    near "$(kreport trace | jq .otherData.stitched_pct)" 0.01
    words="$(warning stitched-stacks | cut -d' ' -f1) has stitched callers"
    for view in hotspots tree flamegraph; do
        assert_contains "$(kreport $view | xargs -d '\n')" "$words"
    done
    assert_contains "$(kannotate callgraph)" "$words"
    assert_contains "$(kreport pprof | gunzip | tr -d '\0')" "$words"
    assert_contains "$(kreport folded 2>&1 >/dev/null)" "${words%% *} of krecord.data has stitched"
    assert_contains "$(kreport html -o page.html 2>&1)" "${words%% *} of krecord.data has stitched"
    cp krecord.data old.data
    assert_contains "$(kreport diff old.data krecord.data 2>&1)" "${words%% *} of old.data has stitched"
    assert_equal "$(warning stitched-stacks --focus truncated)" ""
}

@test "callers that take turns are given up on" {
    krecord -o turns.data --scope user --embed names -- ./two_callers alternate
    assert_between "$(query .recording.stacks_complete_pct hotspots -i turns.data)" 0 60
}

@test "a frame larger than the copy is passed; in perf's file, where it cannot be, a warning says so" {
    cd "$BATS_TEST_TMPDIR" || return
    krecord --scope user --embed names -- "$BATS_FILE_TMPDIR/two_callers" large
    assert_stacks '^_start;.*;main;large;evaluating' 40
    perf record -qN -e cpu-clock:u -F 400 --call-graph dwarf -- "$BATS_FILE_TMPDIR/two_callers" large ||
        skip "needs perf"
    assert_contains "$(warning large-frame -i perf.data)" "has a frame of 97.7 KiB"
}
