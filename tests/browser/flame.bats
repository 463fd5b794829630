#!/usr/bin/env bats
# The flame graph in headless Chromium. The scenarios are in flame.js.
load browser

@test "the SVG zooms and searches, keeps its controls in sight, and its names stay text" {
    kreport flamegraph -i "$RECORDING" --title "$MARKUP_FUNCTION" -o flame.svg
    browse zoomAndSearch flame.svg "$MARKUP_FUNCTION"
    browse controlsStayInSight flame.svg
    browse fitsPhonesAndFollowsTheme flame.svg
}

@test "a search finds a function that is spread over narrow frames, or says that it may not" {
    {
        printf '%s\n' 'main;other 80000' 'main;spread 10000'
        seq -f 'main;caller%g;spread 1' 5000
        seq -f 'main;leaf%g 1' 5000
    } >stacks.folded
    kreport flamegraph -i stacks.folded -o flame.svg
    browse searchIsLowerBound flame.svg
    kreport html -i stacks.folded -o report.html
    browse narrowFramesCount report.html
}

@test "the one in the report zooms and searches, by mouse and by keyboard" {
    kreport html -i "$RECORDING" -o report.html
    browse flameInReport report.html "$MARKUP_FUNCTION"
}

@test "an inverted graph, by keyboard" {
    kreport flamegraph -i "$RECORDING" --inverted -o flame.svg
    browse invertedByKeyboard flame.svg "$MARKUP_FUNCTION"
}

@test "against a baseline, a frame says how it changed" {
    compile multiply annotate_multiply.c
    krecord -o other.data ./multiply
    kreport flamegraph -i "$RECORDING" --baseline other.data -o flame.svg
    browse againstBaseline flame.svg
}
