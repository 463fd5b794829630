#!/usr/bin/env bats
# The HTML report in headless Chromium. The scenarios are in report.js.
load browser

@test "every tab and choice of a recording with locks" {
    kreport html -i "$RECORDING" -o report.html
    browse everyTab report.html Top-down Branches
}

@test "names that look like markup stay text" {
    kreport html -i "$RECORDING" --title "$MARKUP_FUNCTION" -o report.html
    browse namesStayText report.html "$MARKUP_FUNCTION" "$MARKUP_LOCK"
}

@test "the function table has hotspots' figures, sorts, searches and follows calls" {
    kreport html -i "$RECORDING" -o report.html
    kreport hotspots -i "$RECORDING" -o hotspots.json
    browse functionTable report.html hotspots.json
    browse callGraphClick report.html
}

@test "a click on a block marks its lines and instructions, with Graphviz and without" {
    kannotate asm -i "$RECORDING" -o asm.json
    kreport html -i "$RECORDING" -o report.html
    browse blockClick report.html asm.json graph
    without_graphviz kreport html -i "$RECORDING" -o report.html
    browse blockClick report.html asm.json table
}

@test "it works by keyboard, in light and dark" {
    kreport html -i "$RECORDING" -o report.html
    browse keyboardAndThemes report.html
}

@test "roles, wakers, the longest waits, threads and the wait graph are shown" {
    /usr/bin/python3 -B "$ROOT/tests/e2e/lib/craft_threads.py" disk >krecord.data
    kreport html -o report.html
    browse choicesSay report.html 'Locks=Role: contention, as another thread held the lock' \
        'Waits=Woken by' 'Waits=The longest single waits' 'Threads=55 threads lived 55.0 s' \
        'Threads=Bottleneck: disk' 'Threads=BOTTLENECK' 'Overview=lock waits mostly in take'
}

@test "a memory error is shown with its stacks" {
    kreport html -i "$ROOT/tests/golden/1.1.0/x86_64-guards.data" -o report.html
    browse choicesSay report.html 'Memory errors=A write at offset 32 of a block of 32 bytes' \
        'Memory errors=memory_errors.c:54'
}

@test "the heap and its leaks are shown, by every choice" {
    kreport html -i "$ROOT/tests/golden/1.1.0/x86_64-heap.data" -o report.html
    browse choicesSay report.html 'Heap=Where it was allocated' 'Heap=Functions that allocate' \
        'Heap=Sizes of blocks' 'Heap=Threads that allocate' 'Heap=Resident memory' 'Heap=fill_cache' \
        'Leaks=growing' 'Leaks=remember_request'
}

@test "locks read as in the text" {
    /usr/bin/python3 -B "$ROOT/tests/e2e/lib/craft_threads.py" parts >krecord.data
    kreport html -o report.html
    run -0 kreport locks
    local parts end
    parts=$(tr -s '\n ' ' ' <<<"$output" | grep -oP 'Of the wait: \K.*?spinning')
    end=$(grep -oP '^ +[\d.]+ \w+ - \K[\d.]+ \w+' <<<"$output" | tail -1)
    browse lockReadsAsText report.html "$parts" "$end"
}

@test "idle waits are not ranked among locks" {
    local golden=$ROOT/tests/golden/1.0.0/x86_64-exact.data
    kreport html -i "$golden" --idle . -o report.html
    browse idleIsNotRanked report.html shared_lock
}

@test "an unknown module that only calls has its total" {
    echo 'main;schedule_[k] 5' >stacks.folded
    kreport html -i stacks.folded -o report.html
    browse sameModules report.html 2
}

@test "names sort whatever their case" {
    printf '%s 1\n' Zebra apple Mango f10 f9 >stacks.folded
    kreport html -i stacks.folded -o report.html
    browse sortsByName report.html apple f9 f10 Mango Zebra
}

@test "a long source line can be read to its end" {
    printf '#include "tests/workloads/burn.h"\nint main(void)\n{\n    BURN_MS(80); /* %s the end */\n}\n' \
        "$(seq -s ' ' 100)" >long.c
    gcc -O2 -g -I"$ROOT" -o long "$PWD/long.c"
    krecord ./long
    kreport html -o report.html
    browse longLineIsReadable report.html 'the end'
}

@test "a view without code of its own in the page has a tab" {
    kreport html -i "$ROOT/tests/golden/1.1.0/x86_64-drops.data" -o report.html
    browse tabsSay report.html "Drops=$(query '.rows[0].reason' drops -i "$ROOT/tests/golden/1.1.0/x86_64-drops.data")"
}

@test "the overview has a load test's results, the mean of runs, and what was not sampled" {
    local golden=$ROOT/tests/golden/1.1.0
    kreport html -i "$golden/x86_64-capacity.data" -o report.html
    browse tabsSay report.html Overview=sequential-write
    kreport html --listings 0 -i "$golden/x86_64-runs.data" -o report.html
    browse tabsSay report.html 'Overview=Each run' 'Overview=75.9 ms' 'Overview=without the 21% of CPU time'
}

@test "a JVM's pauses and classes are shown" {
    kreport html -i "$ROOT/tests/golden/1.1.0/x86_64-java.data" -o report.html
    browse choicesSay report.html 'GC=Serial young' 'GC=Heap after GC' 'Heap=By class'
}

@test "names stay in sight behind many figures, and a cache line's parties have room" {
    local golden=$ROOT/tests/golden/1.1.0
    kreport html --listings 0 -i "$golden/x86_64-heap.data" -o report.html
    browse namesInSight report.html 390 '#heap=fill_cache' '#leaks=remember_request'
    kreport html --listings 0 -i "$golden/x86_64-data.data" -o report.html
    browse namesInSight report.html 1280 '#data?by=cacheline=data_scenes.c:147'
}

@test "the code opens on what is hot, not on a trifle that has its source" {
    local golden=$ROOT/tests/golden/1.1.0/x86_64-python.data
    kreport html -i "$golden" -o report.html
    browse codeOpensOn report.html spin
}

@test "folded stacks have samples of no event" {
    echo 'main;work 5' >stacks.folded
    kreport html -i stacks.folded -o report.html
    browse tabsSay report.html Overview=Samples5
}
