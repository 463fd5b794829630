#!/usr/bin/env bats
# Files of several segments, directories, and times on the wall clock.
load lib/common
load lib/compose

export TZ=UTC0
AT_14=1798207200 # 2026-12-25T14:00:00Z

# Ten seconds each, from 14:00:00 and from 14:01:00. Their ids stand for different things.
early_and_late() {
    compose early.data "{start: $AT_14, seconds: 10, cpu_ns: 3e6, samples: [
        {stack: \"main;parse\", at: 1}, {stack: \"main;parse\", at: 3}, {stack: \"main;send\", at: 8}]}"
    compose late.data "{start: ($AT_14 + 60), seconds: 10, cpu_ns: 2e6, samples: [
        {stack: \"loop;send\", at: 1, tid: 8}, {stack: \"main;send\", at: 4}]}"
    cat late.data early.data >both.data
    mkdir both
    cp early.data both/2.data
    cp late.data both/1.data
}

@test "joined files and a directory read as all of their parts, on one time axis" {
    early_and_late
    for input in both.data both both/; do
        assert_selves 'parse=2 send=3' -i $input
        assert_json '[70000000000,true,[]]' '[.recording.duration_ns, .recording.complete, .warnings]' kreport -i $input
        assert_json '[60000000000,0]' '[.inputs[].offset_ns]' kreport info -i $input
        assert_json '[[7,4],[8,1]]' '[.rows[] | [.tid, .self_samples]]' kreport hotspots --by thread -i $input
        assert_json 1 '.rows | length' kreport hotspots --by process -i $input
        assert_selves 'parse=1' -i $input --time 2s..5s
        assert_selves 'send=2' -i $input --time 30s..
        assert_says 0 '64.000000 7 7 0 main;send' kreport samples -i $input
    done
    assert_selves 'parse=2 send=3' -i - <both.data
    assert_json '["both",3000000,5000000]' '[.new.file, .total.old_ns, .total.new_ns]' kreport diff early.data both
}

@test "files named one by one each start at zero" {
    early_and_late
    assert_json 10000000000 .recording.duration_ns kreport -i early.data -i late.data
    assert_selves 'parse=1 send=1' -i early.data -i late.data --time 2s..5s
    assert_says 0 '4.000000 7 7 0 main;send' kreport samples -i early.data -i late.data
    assert_json 3 '.rows | length' kreport hotspots --by thread -i early.data -i late.data
}

@test "the time between recordings is not shown as idle" {
    early_and_late
    assert_json '[3,null,null,null,null,null,2]' '[.rows[].samples]' kreport timeline -i both --interval 10s
    assert_json true '.rows[0].cpus_busy * 1e4 | . > 2.9 and . < 3.1' kreport timeline -i both --interval 40s
    assert_json true '.cpus_busy * 1e4 | . > 2 and . < 3.1' kreport -i both
}

@test "--time takes times of day and ISO 8601, wherever the inputs came from" {
    early_and_late
    for inputs in '-i both' '-i both.data' '-i early.data -i late.data'; do
        # shellcheck disable=SC2086 # options
        {
            assert_selves 'parse=1 send=2' $inputs --time 14:00:02..14:01:01.5
            assert_selves 'send=2' $inputs --time 14:01..
            assert_selves 'parse=2 send=3' $inputs --time 13:00..
            assert_selves 'parse=2 send=1' $inputs --time ..14:01
            assert_selves 'parse=1' $inputs --time 23:00..14:00:02
            assert_selves 'send=1' $inputs --time 2026-12-25T14:01:02Z..2026-12-26
            assert_selves 'send=2' $inputs --time '2026-12-25 15:31+01:30..14:02'
            TZ=EST5 assert_selves 'send=2' $inputs --time 9:01..9:02
            TZ=EST5 assert_selves 'send=2' $inputs --time 14:01Z..14:02Z
        }
    done
    assert_json '[62000000000,63000000000,64000000000]' '[.rows[].time_ns]' \
        kreport timeline -i both --time 14:01:02..14:01:05 --interval 1s
    assert_says 3 'runs from 2026-12-25T14:00:00+00:00 to 2026-12-25T14:01:10+00:00' \
        kreport hotspots -i both --time 15:00..16:00
    for range in 24:00.. 14:5.. 2026-02-30.. 14:00..5s 14:00..14:00 2026-12-26..2026-12-25; do
        assert_says 2 --time kreport -i both --time $range
    done
}

@test "a time of day is looked for on every day, and needs a known start" {
    mkdir days
    for day in 0:10:first 1:0:second 2:0:third; do
        IFS=: read -r number hours name <<<"$day"
        compose "days/$name" "{start: ($AT_14 + $number * 86400 - $hours * 3600), seconds: 10, samples: [{stack: \"$name\"}]}"
    done
    assert_selves 'second=1' -i days --time 14:00..14:05
    assert_json '["time-ambiguous"]' '[.warnings[].code]' kreport hotspots -i days --time 14:00..14:05
    assert_json '[]' '[.warnings[].code]' kreport hotspots -i days --time 4:00..4:05
    compose undated.data '{seconds: 1, samples: [{stack: "main"}]}'
    assert_says 3 'does not say when it was recorded' kreport -i undated.data --time 14:00..
}

@test "a cut, empty or damaged segment spoils no other" {
    early_and_late
    { head -c -9 early.data && cat late.data; } >cut.data
    assert_selves 'send=2' -i cut.data
    assert_json '["incomplete"]' '[.warnings[].code]' kreport info -i cut.data
    { head -c 20 late.data && cat early.data && head -c 20 late.data; } >empty.data
    assert_selves 'parse=2 send=1' -i empty.data
    assert_json '["incomplete"]' '[.warnings[].code]' kreport info -i empty.data
    { cat early.data && printf X && tail -c +2 late.data; } >damaged.data
    assert_selves 'parse=2 send=3' -i damaged.data
    assert_json '["damaged"]' '[.warnings[].code]' kreport info -i damaged.data
    { cat early.data && head -c 16 late.data && printf '\x63\0\0\0'; } >newer.data
    assert_says 1 'format version 99' kreport -i newer.data
}

@test "a directory's other files are named and left out" {
    early_and_late
    mkdir both/older nothing
    cp early.data both/older/
    cp early.data both/.unfinished
    printf '\1\2\3' | tee both/notes >nothing/notes
    assert_selves 'parse=2 send=3' -i both
    assert_json '[["file-skipped",true]]' '[.warnings[] | [.code, (.message | contains("both/notes"))]]' kreport -i both
    assert_says 1 'holds no recording' kreport -i nothing
}

@test "two recordings by krecord give the same sums joined as merged" {
    local golden=$ROOT/tests/golden/1.0.0
    cat "$golden"/{x86_64-exact,aarch64-trace}.data >both.data
    for view in hotspots locks waits 'tree --weight wait'; do
        # shellcheck disable=SC2086 # a view with its options
        kreport $view --format csv -i "$golden/x86_64-exact.data" -i "$golden/aarch64-trace.data" >merged.csv
        # shellcheck disable=SC2086
        kreport $view --format csv -i both.data >joined.csv
        cmp merged.csv joined.csv
    done
}

@test "waits and counts of a later segment lie later on the axis" {
    local name view offset_s
    compose first.data '{start: 1}'
    for name in x86_64-exact:locks x86_64-exact:waits synthetic-counts:topdown; do
        view=${name#*:}
        cp "$ROOT/tests/golden/1.0.0/${name%:*}.data" alone.data
        cat first.data alone.data >both.data
        kreport info -i both.data --format json >info.json
        offset_s=$(jq '.inputs[1].offset_ns / 1e9 - 1 | floor | [., 0] | max' info.json)
        kreport "$view" -i alone.data --format csv >alone.csv
        kreport "$view" -i both.data --time "${offset_s}s.." --format csv >both.csv
        cmp alone.csv both.csv
        ((offset_s == 0)) || run -3 kreport "$view" -i both.data --time "..${offset_s}s"
    done
}

@test "the summary gives the samples' time where that is well above the scheduler's" {
    local samples='samples: [{stack: "main", at: 1, count: 10000, period: 1e10}]'
    compose above.data "{start: $AT_14, seconds: 10, cpu_ns: 9e9, $samples}"
    compose near.data "{start: $AT_14, seconds: 10, cpu_ns: 9.7e9, $samples}"
    assert_says 0 '; 10.0 s by that clock' kreport -i above.data
    assert_lacks "$(kreport -i near.data)" 'by that clock'
    early_and_late
    assert_lacks "$(kreport -i both)" 'by that clock'
}
