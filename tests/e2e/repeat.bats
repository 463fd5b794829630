#!/usr/bin/env bats
# krecord --repeat, and the gate on live runs. diff.bats has the statistics, on stored ones.
# shellcheck disable=SC2016 # the recorded shell expands them
load lib/common

setup_file() {
    need_sampling
}

repeat() {
    krecord --scope user --embed names --repeat "$@"
}

# mean_of MEASURE [KREPORT_ARGUMENT...]
mean_of() {
    MEASURE=$1 query '.rows[] | select(.measure == env.MEASURE).mean' stat "${@:2}"
}

@test "the command runs that often, each time on the same input" {
    echo line >input
    repeat 3 cat <input >output
    assert_equal "$(xargs <output)" 'line line line'
    assert_equal "$(query '[.rows[].runs] | unique | join(",")' stat)" 3
    assert_contains "$(kreport stat)" '3 runs of cat'
}

@test "other views add the runs up, and stat gives one run's share" {
    compile phases phases.c
    repeat 3 ./phases 100 50 0 32
    assert_between "$(of_function first total_ns)" 200e6 400e6
    assert_between "$(mean_of faults)" $((32 * 1048576 / $(getconf PAGESIZE) / 2)) 10000
    assert_between "$(mean_of peak-memory)" 32e6 1e9
    assert_equal "$(query '.rows[] | select(.measure == "wall").min >= 140e6' stat)" true
    assert_contains "$(kreport)" 'Each run'
}

@test "a run that fails is the last, gives its status, and is left out of the means" {
    run -7 repeat 5 sh -c 'echo >>runs; [ $(wc -l <runs) -lt 3 ] || exit 7'
    assert_contains "$output" 'run 3 of 5 ended with status 7'
    assert_equal "$(query '"\(.rows[0].runs) \(any(.warnings[]; .code == "runs-left-out"))"' stat)" '2 true'
}

@test "a command that failed is not silently taken for a faster one" {
    repeat 2 -o old.data sleep 0.01
    run -7 repeat 2 -o new.data sh -c 'exit 7'
    local said='[.warnings[] | select(.code == "different-status").message] | join(" ")'
    assert_contains "$(query "$said" diff old.data new.data)" 'status 0 in old.data and 7 in new.data'
    assert_equal "$(query "$said" diff new.data new.data)" ''
}

@test "a signal ends the series, and the runs so far can be read" {
    background krecord --scope user --repeat 1000 sh -c 'echo >>runs'
    wait_until sh -c '[ -e runs ] && [ $(wc -l <runs) -ge 3 ]'
    # shellcheck disable=SC2154 # background sets $pid
    kill -TERM "$pid"
    wait "$pid"
    assert_between "$(query '.rows[0].runs' stat)" 2 999
}

@test "what cannot be repeated is refused before anything runs" {
    run -125 krecord --repeat 2 -p $$
    assert_contains "$output" 'Give one'
    run -125 krecord --repeat 2 --rotate 1s -o files touch ran
    run -125 krecord --repeat 0 touch ran
    run -125 krecord --repeat 1000000 touch ran
    [[ ! -e ran ]]
}

@test "the runs may go through a pipe" {
    assert_equal "$(repeat 2 -o - true | query '.rows[0].runs' stat -i -)" 2
}

@test "single runs: waiting passes the gate with a warning, and trips --by wall" {
    local wall_ns
    compile phases phases.c
    krecord --scope user -o old.data ./phases 30 20 0
    wall_ns=$(mean_of wall -i old.data)
    krecord --scope user -o new.data ./phases 30 "$(jq -n "$wall_ns * 10 / 1e6")" 0
    assert_contains "$(query '.warnings[] | select(.code == "wall-time-grew").message' \
        diff old.data new.data --fail-above 10)" '--by wall'
    run -4 kreport diff old.data new.data --fail-above 10 --by wall
}

@test "repeated runs without a CPU sample are judged by their wall time" {
    repeat 2 -F 1 sleep 0.01
    assert_equal "$(query '.rows[0].measure' diff krecord.data krecord.data --fail-above 10)" 'Wall time'
    run -3 kreport diff krecord.data krecord.data --by function
}

@test "a command that was stopped has no wall time to compare" {
    krecord --scope user -d 0.05 sleep 60
    run -3 kreport diff krecord.data krecord.data --by wall
    assert_contains "$output" 'let it end by itself'
}
