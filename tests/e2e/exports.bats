#!/usr/bin/env bats
# Every format carries the same totals, whatever the names hold.
load lib/common

FUNCTION="=f<a&b>(x, 'y');]]></svg>"

setup_file() {
    need_sampling
    cd "$BATS_FILE_TMPDIR" || return
    compile awkward awkward_names.c -fPIE -pie
    krecord -- ./awkward
}

setup() {
    cd "$BATS_TEST_TMPDIR" || return
    cp "$BATS_FILE_TMPDIR/krecord.data" .
    samples=$(query .recording.samples)
}

check() {
    /usr/bin/python3 "$ROOT/tests/e2e/lib/read_export.py" "$@"
}

@test "JSON keeps awkward names whole" {
    assert_equal "$(query '.rows[0].function' hotspots)" "$FUNCTION"
    assert_equal "$(query '[.rows[].thread] | contains(["[NET 0]", "a;b", "say \"x\", y", "two\nlines", "\u001b[31mred", "half \ufffd", "tab\t\\"])' hotspots --by thread)" true
    kreport hotspots --by thread --format json | iconv -f UTF-8 -t UTF-8 >/dev/null
}

@test "CSV and TSV parse to the same totals, and run no formula" {
    for by in function thread; do
        assert_equal "$(kreport hotspots --by $by --format csv | check csv self_samples)" "$samples"
        assert_equal "$(kreport hotspots --by $by --format tsv | check tsv self_samples)" "$samples"
    done
    assert_contains "$(kreport hotspots --by thread --format csv)" ",'=1+cmd,"
    assert_equal "$(kreport folded --format csv | check csv count)" "$samples"
}

@test "no view puts a control code on the terminal" {
    for view in summary 'hotspots --by thread' tree folded samples info timeline; do
        for format in text json csv tsv; do
            # shellcheck disable=SC2086 # a view with its options
            assert_lacks "$(kreport $view --format $format)" $'\033'
        done
    done
}

@test "folded stacks and samples agree with the total" {
    assert_equal "$(kreport folded | awk '{sum += $NF} END {print sum}')" "$samples"
    assert_contains "$(kreport folded)" ";work;${FUNCTION/;/:}"
    assert_equal "$(kreport samples | wc -l)" "$samples"
    assert_equal "$(kreport samples --format json | jq -s 'map(select(.stack | length > 0) | .time_ns, .pid, .tid, .cpu | numbers) | length / 4')" "$samples"
    assert_equal "$(kreport samples --format tsv | wc -l)" $((samples + 1))
}

@test "folded counts follow the weights where periods are unequal" {
    compile phases phases.c
    krecord -e page-faults -F 500 -- ./phases 0 0 0 128
    local share
    share=$(of_function touch total_pct)
    assert_between "$(kreport folded | awk '{ all += $NF } /;touch[; ]/ { part += $NF } END { print 100 * part / all, all }' |
        { read -r pct all && jq -n "($pct - $share) * $all / 100"; })" -1.01 1.01
    assert_equal "$(kreport folded | awk '{sum += $NF} END {print sum}')" "$(query .recording.samples)"
}

@test "the flame graph is well-formed, and holds the name as text" {
    for option in --inverted --min-pct=0 --baseline=krecord.data; do
        kreport flamegraph $option -o flame.svg
        titles=$(check svg <flame.svg)
        assert_contains "$titles" "$FUNCTION"
        assert_contains "$titles" "100.00%"
    done
}

@test "the trace has each thread running, with no slices that overlap" {
    kreport trace -o trace.json
    assert_equal "$(jq '[.traceEvents[] | select(.name == "thread_name").args.name] | contains(["two\nlines"])' trace.json)" true
    assert_between "$(check trace <trace.json)" 300 500
}

@test "the trace shows on which lock a thread waited" {
    compile scenes locks_scenes.c
    krecord --locks=exact -- ./scenes holders
    kreport trace -o trace.json
    check trace <trace.json
    assert_contains "$(jq -r '.traceEvents[] | select(.cat == "waiting").name' trace.json)" "waiting: $(query '.rows[0].lock' locks)"
    assert_between "$(query '[.rows[].lock_wait_ns] | add' timeline)" "$(query '.wait_ns * 0.99' locks)" "$(query '.wait_ns * 1.01' locks)"
}

@test "recordings at different rates merge by time" {
    compile phases phases.c
    krecord -F 4000 -o fast.data -- ./phases 300 0 0
    krecord -F 400 -o slow.data -- ./phases 0 0 300
    assert_between "$(of_function first total_pct -i fast.data -i slow.data)" 44 56
    assert_equal "$(query '.rows | length' hotspots --by host -i fast.data -i slow.data)" 1
}
