#!/usr/bin/env bats
# The flame graph in headless Chromium. The scenarios are in flame.js.
load browser

@test "the SVG zooms and searches, keeps its controls in sight, and its names stay text" {
    kreport flamegraph -i "$RECORDING" --title "$MARKUP_FUNCTION" -o flame.svg
    browse zoomAndSearch flame.svg "$MARKUP_FUNCTION"
    browse controlsStayInSight flame.svg
}

@test "so does the one in the report" {
    kreport html -i "$RECORDING" -o report.html
    browse zoomAndSearch report.html "$MARKUP_FUNCTION" 'Flame graph'
    browse flameChoicesStayInSight report.html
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
