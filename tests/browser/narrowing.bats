#!/usr/bin/env bats
# Narrowing the HTML report, and its figures against kreport's. The scenarios are in figures.js and exploring.js.
load browser

# A compiler has several processes, and a thousand functions in deep stacks. The name needs quoting.
setup_file() {
    need_sampling
    cd "$BATS_FILE_TMPDIR" || return
    export RECORDING="$PWD/it's a build.data" REPORT=$PWD/report.html PID
    krecord --locks -F 2000 -o "$RECORDING" -- g++ -O2 -pthread -c "$ROOT/tests/workloads/locks_std.cc" -I"$ROOT"
    PID=$(query '.rows[0].pid' hotspots --by process -i "$RECORDING")
    kreport html -i "$RECORDING" --listings 2 -o "$REPORT"
}

# span FROM TO: as --time takes it, between two percentages of the run.
span() {
    query ".duration_ns / 1e11 | \"\(. * $1)s..\(. * $2)s\"" info -i "$RECORDING"
}

# same_by_thread RECORDING WEIGHT LEAST: compares its first thread, and a moment near its start.
same_by_thread() {
    kreport html -i "$1" --listings 0 -o report.html
    browse sameFigures report.html "$3" \
        "tid=$(query '.rows[0].tid' hotspots --by thread --weight "$2" -i "$1")" time=0.01s..0.03s
}

@test "every figure is kreport's: whole, and narrowed by time and process" {
    browse sameFigures "$REPORT" 'rows=500&text=100&calls=1&tiles=4' '' "pid=$PID&time=$(span 30 60)"
}

@test "and in a report that was written with filters, which it names" {
    local filters=(--pid "$PID" --ignore malloc --time "$(span 20 70)")
    kreport html -i "$RECORDING" "${filters[@]}" --listings 0 -o report.html
    browse sameFigures report.html 'rows=20&text=5' "time=$(span 30 60)"
    kreport html -i "$RECORDING" --pid "$PID" --listings 0 -o report.html
    # A process that was sampled before its exec has a row under each name.
    browse filterIsNamed report.html "--pid $PID" \
        "$(query '[.rows[].self_samples] | add' hotspots --by process --pid "$PID" -i "$RECORDING")"
}

@test "and for locks, the heap and I/O, by thread" {
    same_by_thread "$ROOT/tests/golden/1.0.0/x86_64-exact.data" cpu 'lock=2&wait=2&locks=1&reasons=2'
    same_by_thread "$ROOT/tests/golden/1.1.0/x86_64-heap.data" alloc 'alloc=1&live=1&peak=1'
    same_by_thread "$ROOT/tests/golden/1.1.0/x86_64-io.data" io 'rows=1&io-bytes=1'
}

@test "and where --time was given on the clock" {
    kreport html -i "$RECORDING" --time "$(query .started info -i "$RECORDING").." --listings 0 -o report.html
    browse sameFigures report.html 'rows=20&text=5' "time=$(span 30 60)"
}

@test "dragging and choosing a process narrow the page, and its commands work as printed" {
    browse dragNarrows "$REPORT"
    browse processNarrows "$REPORT" "$PID" cc1plus
    browse commandsWork "$REPORT" "pid=$PID&time=$(span 10 90)"
}

@test "Back, reloading and a return to a tab keep what was shown" {
    browse stateIsKept "$REPORT"
}

@test "a tall flame graph leaves its buttons in sight" {
    echo "$(seq -f 'f%g' -s ';' 80) 1" >deep.folded
    kreport html -i deep.folded -o report.html
    browse flameChoicesStayInSight report.html
}

@test "it fits small screens" {
    local golden=$ROOT/tests/golden/1.0.0/x86_64-exact.data
    kreport html -i "$golden" -o report.html
    browse smallScreens report.html
    browse everyTabFits report.html \
        "#overview?pid=$(query '.rows[0].pid' hotspots --by process -i "$golden")&time=0.01s..0.05s"
}
