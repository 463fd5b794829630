#!/usr/bin/env bats
# Advice and its evidence, and reports of the less usual recordings.
load browser

@test "advice on a lock leads to that lock" {
    kreport html -i "$RECORDING" -o report.html
    browse adviceLeads report.html long-critical-section Locks .lock-name "$MARKUP_LOCK"
}

@test "advice on a loop leads to its line, and tabs without data say how to record it" {
    compile multiply annotate_multiply.c -fno-tree-vectorize
    krecord -d 1 ./multiply 1000000000
    kreport html -o report.html
    local line
    line=$(query '.rows[] | select(.rule == "scalar-loop") | .line' advice)
    browse adviceLeads report.html scalar-loop Code '.panes .card:first-child .marked .dim' "${line:?}"
    browse tabsSay report.html Locks=--locks Waits=--locks Threads=--locks Top-down=--topdown Branches=--branches
}

@test "a deadlock shows its cycle" {
    compile scenes locks_scenes.c
    krecord --locks=exact -d 2 ./scenes deadlock
    kreport html -o report.html
    browse adviceLeads report.html deadlock Locks .deadlock right_handed
    browse tabsSay report.html 'Locks=in the deadlock above' 'Overview=Cut short'
}

@test "simulated branches are labelled so" {
    command -v valgrind >/dev/null || skip "needs valgrind"
    compile sorted_branch sorted_branch.c -O1 -fno-if-conversion -fno-if-conversion2
    krecord --branches=simulate ./sorted_branch unsorted 10
    kreport html -o report.html
    browse tabsSay report.html 'Branches=Miss rate, simulated' 'Code=Missed (simulated)' \
        'Overview=Run time, simulated'
    browse codeHasNoShares report.html
}

@test "synthetic counts without samples: the top-down tree, and nothing made up" {
    write_counts >krecord.data <<EOF
pmu armv8_pmuv3_0 midr=0x481fd010 level=1
group 100 cycles=1000000 instructions=600000 speculated_instructions=3000000 empty_fetch_slots=400000
EOF
    kreport html -o report.html
    browse everyTab report.html Functions 'Flame graph' Code 'Call graph' Locks Waits Threads Branches System Processes
    browse adviceLeads report.html branch-mispredicts Top-down '[role=tabpanel]' 60.0%
}

@test "doubt is no all-clear, and the wait graph's note can be read in the dark" {
    local golden=$ROOT/tests/golden/1.1.0/x86_64-hidden.data
    kreport html --listings 0 -i "$golden" -o report.html
    kreport advice -i "$golden" >advice.txt
    browse adviceIsAsText report.html advice.txt
    browse waitGraphInTheDark report.html
}
