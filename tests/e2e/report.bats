#!/usr/bin/env bats
# kreport's core views, its command line, and what it says of bad input.
load lib/common

setup_file() {
    need_sampling
    cd "$BATS_FILE_TMPDIR" || return
    compile split split.c
    compile phases phases.c
    krecord -o split.data -- ./split 1000
    krecord -o phases.data -- ./phases 300 300 300 64
    rm split phases
}

setup() {
    cd "$BATS_TEST_TMPDIR" || return
    cp "$BATS_FILE_TMPDIR/split.data" krecord.data
    phases=$BATS_FILE_TMPDIR/phases.data
}

@test "a 75/25 workload comes out within 3 points, with its binary gone" {
    assert_between "$(of_function hot total_pct)" 72 78
    assert_between "$(of_function warm total_pct)" 22 28
    assert_between "$(of_function main total_pct)" 98 100
    assert_between "$(of_function hot total_ns)" 650000000 850000000
    assert_equal "$(query '.rows[0].line' hotspots --by line)" \
        "$(grep -n 'hot line' "$ROOT/tests/workloads/split.c" | cut -d: -f1)"
}

@test "waits explains [unknown] only where it shows that row" {
    local recording=$ROOT/tests/golden/1.0.0/x86_64-exact.data
    assert_equal "$(kreport waits -i "$recording" | grep -cF '[unknown]')" 2
    assert_equal "$(kreport waits -i "$recording" -n 2 | grep -cF '[unknown]')" 0
}

@test "lz4 accepts a recording" {
    lz4 -t krecord.data
}

@test "the summary has the run, the top tables and the trust figures" {
    run -0 kreport
    for part in './split 1000' 'Run time' 'CPU time' 'Top functions' 'Top modules' 'Top threads' \
        'lost 0.0%, throttled' truncated unresolved; do
        assert_contains "$output" "$part"
    done
    assert_lacks "$output" $'\033'
    assert_between "$(query .cpu_time_ns)" 950000000 1300000000
    assert_equal "$(query '[.schema, .view, .recording.complete, .rows[0].function] | join(" ")')" '1 summary true hot'
}

@test "a large unresolved share comes with its remedy" {
    compile stripped split.c -s
    krecord -- ./stripped 100
    assert_contains "$(query '.trust[] | select(.measure == "unresolved").remedy')" --symbols
}

@test "every --by sums to the samples" {
    for by in function line file module thread process cpu host; do
        assert_equal "$(query '([.rows[].self_samples] | add) == .recording.samples' hotspots --by $by)" true
    done
}

@test "inlined functions are rows of their own, unless --no-inline" {
    assert_between "$(of_function inlined_part self_ns -i "$phases")" 200000000 400000000
    assert_equal "$(of_function inlined_part self_ns -i "$phases" --no-inline)" ''
    assert_between "$(of_function second self_ns -i "$phases" --no-inline)" 200000000 400000000
    assert_contains "$(kreport tree -i "$phases")" 'inlined_part (inlined)'
}

@test "trees go down to callees and up to callers" {
    assert_equal "$(query '[.rows[] | select(.total_pct > 20) | "\(.depth) \(.function)"] | join(",")' tree run)" '0 run,1 hot,1 warm'
    assert_equal "$(query '[.rows[0:3][].function] | join(",")' tree --callers)" hot,run,main
    assert_equal "$(query '[.rows[0:3][].function] | join(",")' tree --callers warm)" warm,run,main
    assert_equal "$(query '[.rows[].depth] | max' tree --depth 2)" 1
}

@test "--focus keeps the base of the shares, and --module changes it" {
    assert_between "$(of_function warm total_pct --focus '^warm$')" 22 28
    assert_equal "$(of_function hot self_pct --ignore '^hot$')" ''
    assert_equal "$(query '[.rows[].self_pct] | add | round' hotspots --module split --comm 'spl*')" 100
    run -3 kreport hotspots --comm spilt
    assert_contains "$output" "Did you mean 'split'?"
    run -3 kreport hotspots --time 1h..
}

@test "timeline finds the pause, and its --time finds the function" {
    assert_between "$(query '[.rows[] | select(.samples == 0).duration_ns] | add' timeline -i "$phases" --interval 50ms)" 150000000 1e12
    assert_equal "$(query '([.rows[].samples] | add) == .recording.samples' timeline -i "$phases")" true
    from=$(query '[.rows[] | select(.top_function == "inlined_part")][0].time_ns' timeline -i "$phases" --interval 50ms)
    assert_equal "$(of_function first self_pct -i "$phases" --time "${from}ns..")" ''
    assert_contains "$(kreport timeline -i "$phases")" █
    # A sliver at the end joins the last step.
    assert_equal "$(query '[.rows[].duration_ns / 1e6] | tostring' timeline -i "$phases" --time ..203ms --interval 100ms)" '[100,103]'
}

@test "system shows the layout, and the target's own memory and faults" {
    assert_equal "$(query .machine.cpus system -i "$phases")" "$(getconf _NPROCESSORS_ONLN)"
    assert_equal "$(query '.rows | length' system --by cpu -i "$phases")" "$(getconf _NPROCESSORS_ONLN)"
    assert_between "$(query '.rows[] | select(.metric == "target_rss_bytes").peak' system -i "$phases")" 67108864 80000000
    pages=$((64 * 1048576 / $(getconf PAGESIZE)))
    assert_between "$(query '.recording.duration_ns / 1e9 * (.rows[] | select(.metric == "target_minor_faults_per_s").mean)' system -i "$phases")" "$pages * 0.95" "$pages * 1.1 + 500"
    krecord --no-system -- true
    run -3 kreport system
}

@test "text says when it leaves rows out, and data formats leave none out" {
    run -0 kreport -n 1 hotspots
    assert_contains "$output" '-n 0 shows all'
    assert_equal "$(kreport hotspots --format tsv | wc -l)" "$(query '.rows | length + 1' hotspots)"
    kreport hotspots -o rows.csv
    assert_contains "$(head -n 1 rows.csv)" function,module,file,line,self_samples,self_pct,total_samples,total_pct,self_ns
}

@test "info has the host, the event and each module's build id" {
    assert_equal "$(query .host info)" "$(uname -n)"
    assert_equal "$(query '.command | join(" ")' info)" './split 1000'
    assert_equal "$(query '.rows[] | select(.module == "split").build_id | length > 0' info)" true
    assert_contains "$(kreport info)" .symtab
}

@test "a missing, empty, foreign or newer file gets one line and exit 1" {
    : >empty
    mkdir folder
    echo 'some text' >text
    printf 'PERFILE2\x68\0\0\0\0\0\0\0' >perf.data
    { head -c 16 krecord.data && printf '\x63\0\0\0' && tail -c +21 krecord.data; } >newer
    for case in 'absent:No such file' 'empty:is empty' 'text:not a recording' 'perf.data:is a perf.data' \
        'newer:format version 99' 'folder:holds no recording'; do
        for tool in kreport kannotate; do
            run -1 "$tool" -i "${case%%:*}"
            assert_equal "${#lines[@]}" 1
            assert_contains "$output" "${case#*:}"
        done
    done
}

@test "a cut file is a warning, and a pipe reads like a file" {
    head -c -5 krecord.data >cut.data
    assert_equal "$(query '[.recording.complete, .warnings[-1].code, .rows[0].function] | join(" ")' hotspots -i cut.data)" 'false incomplete hot'
    assert_equal "$(kreport folded -i - < <(cat krecord.data))" "$(kreport folded)"
}

@test "usage errors exit 2 and offer the nearest word" {
    run -2 kreport hotspot
    assert_contains "$output" "Did you mean 'hotspots'?"
    run -2 kreport hotspots --by tread
    assert_contains "$output" "Did you mean 'thread'?"
    run -2 kreport --formt json
    assert_contains "$output" --format
    run -2 kreport hotspots --callers
    run -2 kreport hotspots --focus '('
    run -0 kreport --version
    run -0 kreport tree -h
}

@test "-o never overwrites a recording, and a failed write is an error" {
    run -2 kreport -o krecord.data
    cmp krecord.data "$BATS_FILE_TMPDIR/split.data"
    run -1 kreport -o /dev/full
    assert_contains "$output" 'No space left'
}

@test "a closed pipe ends it quietly" {
    run -0 --separate-stderr bash -o pipefail -c 'kreport samples --format json | head -n 1'
    # shellcheck disable=SC2154 # set by run
    assert_lacks "$stderr" pipe
}

@test "a terminal gets colour and its width, unless NO_COLOR" {
    coloured=$(TERM=xterm script -qec 'stty cols 60 rows 200; kreport hotspots' /dev/null)
    assert_contains "$coloured" $'\033['
    plain=$(TERM=xterm NO_COLOR=1 script -qec 'stty cols 70 rows 200; kreport hotspots 2>/dev/null' /dev/null)
    assert_lacks "$plain" $'\033['
    assert_between "$(LC_ALL=C.UTF-8 wc -L <<<"$plain")" 30 70
}
