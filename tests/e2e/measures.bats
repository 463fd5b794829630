#!/usr/bin/env bats
# Measures other than CPU time, samples that stand for several, and what an input lacks.
load lib/common
load lib/compose

# heap FILE START MEBIBYTES: as a heap profile would be converted. In use, and allocated so far.
heap() {
    compose "$1" "{start: $2, from: \"pprof\", lacks: 7, symbolic: true,
        events: [[\"inuse\", 0, \"bytes\", 3], [\"allocs\", 0, \"count\", 2], [\"delay\", 0, \"nanoseconds\", 2]],
        samples: [{stack: \"main;keep\", period: ($3 * 1048576)}, {stack: \"main\", period: 1048576},
            {stack: \"main;churn\", event: 2, period: 5000}, {stack: \"main;keep\", event: 3, period: 2e9}]}"
}

@test "info lists the measures, the first is shown, and --weight takes any" {
    heap krecord.data 1000 3
    assert_json '["inuse bytes","allocs count","delay nanoseconds"]' '[.measures[] | "\(.name) \(.unit)"]' kreport info
    local row='.rows[0] | [.function, .self_value, .total_value, .self_ns, .self_samples]'
    assert_json '["keep",3145728,3145728,null,null]' "$row" kreport hotspots
    assert_json '["churn",5000,5000,null,null]' "$row" kreport --weight allocs
    assert_json '["keep",null,null,2000000000,null]' "$row" kreport hotspots --weight delay
    assert_json '["main",1048576,4194304,null,null]' "$row" kreport tree
    assert_json '["main",1048576,4194304,null,null]' "$row" kannotate callgraph
    assert_json '[1048576,4194304,null]' '[.self_value, .total_value, .self_samples]' kannotate source main
    assert_json null .recording.samples kreport
    assert_says 2 'it has inuse, allocs, delay' kreport tree --weight nonsense
    assert_says 3 'it has inuse, allocs, delay' kreport tree --weight cpu
    assert_says 2 'different events' kreport tree --weight allocs -e delay
    assert_json '["cpu","cpu-clock","wait","lock"]' '[.measures[].name]' \
        kreport info -i "$ROOT/tests/golden/1.0.0/x86_64-exact.data"
    assert_says 2 'does not take --weight wait' kreport timeline --weight wait
}

@test "bytes are sizes wherever people read them, and exact in exports" {
    heap krecord.data 1000 3
    heap new.data 1000 6
    for command in kreport 'kreport hotspots' 'kreport samples' 'kreport flamegraph' 'kreport html' \
        'kreport diff krecord.data new.data' 'kreport flamegraph -i new.data --baseline krecord.data' \
        'kannotate keep' 'kannotate source keep' 'kannotate callgraph'; do
        # shellcheck disable=SC2086 # a command with its options
        assert_says 0 '3.00 MiB' $command
    done
    assert_says 0 '4.00 MiB of inuse' kreport tree
    assert_says 0 'main;keep 3145728' kreport folded
    assert_says 0 'main;keep 2000000' kreport folded --weight delay
    kreport pprof -o out.pprof
    assert_json '[{"name":"inuse","unit":"bytes"}]' '[.measures[] | {name, unit}]' kreport info -i out.pprof
    assert_json 3145728 '.rows[0].self_value' kreport hotspots -i out.pprof
}

@test "diff compares any measure with its like, and claims no certainty without samples" {
    heap old.data 1000 3
    heap new.data 1000 6
    compose cpu.data '{samples: [{stack: "main"}]}'
    assert_json '[3145728,6291456,100,null]' '.rows[0] | [.old_value, .new_value, .delta_pct, .significant]' \
        kreport diff old.data new.data
    assert_json '[2000000000,0]' '.total | [.new_ns, .delta_pct]' kreport diff old.data new.data --weight delay
    assert_says 3 'cannot tell change from noise' kreport diff old.data new.data --fail-above 5
    assert_says 3 'cannot be compared' kreport diff old.data cpu.data
    assert_says 3 'cannot be compared' kreport flamegraph -i cpu.data --baseline old.data
}

@test "of a level only the last snapshot counts, while flows add up" {
    mkdir series
    heap series/a 3000 5
    heap series/b 1000 3
    local answer='[.rows[0].self_value, .warnings[].code]'
    assert_json '[5242880,"levels-latest"]' "$answer" kreport hotspots -i series
    assert_json '[3145728]' "$answer" kreport hotspots -i series --time ..1970-01-01T00:20Z
    assert_json '[10000,"totals-summed"]' "$answer" kreport hotspots -i series --weight allocs
    assert_json '[8388608,"levels-summed"]' "$answer" kreport hotspots -i series/a -i series/b
}

@test "a stored sample counts as all that it stands for, up to a limit" {
    compose krecord.data '{seconds: 1, samples: [{stack: "main;hot", count: 5e9, period: 5e15},
        {stack: "main", data: 4096}]}'
    assert_selves 'hot=5000000000 main=1'
    assert_selves 'hot=5000000000' --focus hot --cpu 0
    assert_json 5000000001 .recording.samples kreport
    for view in 'hotspots --by thread' 'hotspots --by cpu' tree; do
        # shellcheck disable=SC2086 # a view with its options
        assert_json 5000000001 '.rows[0].total_samples' kreport $view
    done
    assert_json 5000000001 '[.rows[].samples] | add' kreport timeline
    assert_json 5000000001 .total_samples kannotate source main
    assert_says 0 'main;hot 5000000000' kreport folded
    assert_json $'[5000000000,null]\n[1,"0x1000"]' '[.samples, .data_address]' kreport samples

    /usr/bin/python3 -B "$ROOT/tests/e2e/lib/compose.py" \
        "{\"samples\": [{\"stack\": \"main\", \"count\": $((1 << 62))}]}" >huge.data
    assert_says 0 '4,611,686,018,427,387,904 samples' kreport hotspots -i huge.data
    assert_says 1 'more than the limit of 2^63' kreport -i huge.data -i huge.data
}

@test "what needs times, threads or CPUs that the input lacks says so" {
    heap krecord.data 1000 3
    for command in timeline trace 'tree --time ..1s'; do
        # shellcheck disable=SC2086 # a view with its options
        assert_says 3 'does not say when each sample was taken' kreport $command
    done
    for options in '--by thread' '--by process' '--pid 7' '--tid 7' '--comm other'; do
        # shellcheck disable=SC2086
        assert_says 3 'does not say in which thread' kreport hotspots $options
    done
    assert_says 3 'does not say on which CPU' kreport hotspots --by cpu
    assert_says 3 'does not say on which CPU' kreport hotspots --cpu 0
    assert_json '[null,null,null,null]' '[.time_ns, .pid, .tid, .cpu]' kreport samples -n 1
    assert_json null .threads kreport

    compose timed.data '{from: "perf.data", lacks: 4, seconds: 1, samples: [{stack: "main", at: 0.5}]}'
    assert_json '[500000000,7,7,null]' '[.time_ns, .pid, .tid, .cpu]' kreport samples -i timed.data
}

@test "nothing is said of how a profile was taken if its format does not tell" {
    heap krecord.data 1000 3
    assert_json '[null,null,null,null]' '[.ended, .scope, .call_graph, .embed]' kreport info
    assert_json '[null]' '[.recording.lost, .recording.unresolved_pct, .trust[].pct] | unique' kreport
    compose krecord.data '{from: "folded", lacks: 7,
        events: [["samples", 0, "count", 0]], samples: [{stack: "main", count: 9, period: 9}]}'
    run -0 kreport
    assert_contains "$output" 'Top functions'
    assert_lacks "$output" 'user and kernel'
    assert_lacks "$output" 'not measured'
}

@test "a function without addresses has lines, and says why it has no assembly" {
    heap krecord.data 1000 3
    assert_json '[[null,4,3145728]]' '[.rows[] | [.address, .line, .self_value]]' kannotate keep
    assert_json '"symbolic"' '.rows[0].kind' kreport info
    for view in asm blocks cfg; do
        assert_says 3 'no addresses' kannotate $view keep
    done
}

@test "cycles are CPU time only where that was measured, and can always be counted" {
    local plan='from: "perf.data", seconds: 1, events: [["misses:pp", 0, "", 0], ["cycles:u", 2, "", 0]],
        samples: [{stack: "a", period: 70}, {stack: "b", event: 2, period: 300}, {stack: "c", event: 2, period: 100}]'
    local row='.rows[0] | [.function, .self_value, .self_ns]'
    compose counted.data "{$plan}"
    compose undivided.data "{$plan, cpu_ns: 20000}"
    compose timed.data "{$plan, cpu_ns: 20000, user_ns: 8000}"
    assert_json '["a",70,null]' "$row" kreport hotspots -i counted.data
    assert_json '["b",300,null]' "$row" kreport hotspots -i counted.data -e cycles
    assert_says 3 'it has misses:pp, cycles:u' kreport hotspots -i counted.data --weight cpu
    assert_says 3 'it has misses:pp, cycles:u' kreport hotspots -i undivided.data --weight cpu
    assert_json '["b",null,6000]' "$row" kreport hotspots -i timed.data --weight cpu
    assert_json '["b",300,null]' "$row" kreport hotspots -i timed.data --weight cycles
    assert_json '[null,70]' '.rows[0] | [.cpu_ns, .value]' kreport timeline -i counted.data

    compose plain.data '{events: [["misses", 0, "", 0]], samples: [{stack: "a", period: 30}]}'
    assert_json '["a",100,null]' "$row" kreport hotspots -i counted.data -i plain.data
    assert_json '[70,30]' '.total | [.old_value, .new_value]' kreport diff counted.data plain.data
}

@test "the names of measures and units stay text" {
    compose krecord.data '{from: "pprof", events: [["<b>\u001b[1m", 0, "<i>\u001b", 2]], samples: [{stack: "main"}]}'
    for command in kreport 'kreport info' 'kreport tree' 'kreport samples' 'kreport diff krecord.data krecord.data' \
        kannotate 'kreport flamegraph' 'kreport html' 'kannotate callgraph'; do
        # shellcheck disable=SC2086 # a command with its options
        run -0 $command
        assert_lacks "$output" $'\e'
        [[ $command != *graph && $command != *html ]] || assert_lacks "$output" '<i>'
    done
}

@test "bash completes --weight with the measures of the input" {
    heap heap.data 1000 3
    # shellcheck disable=SC2016 # for the inner shell
    local complete='source "$0"; COMP_WORDS=("$@" ""); COMP_CWORD=$#; _kprof "$1"; echo "${COMPREPLY[*]}"'
    run -0 bash -c "$complete" "$ROOT/scripts/completion.bash" kannotate callgraph -i heap.data --weight
    assert_equal "$output" 'allocs delay inuse'
}
