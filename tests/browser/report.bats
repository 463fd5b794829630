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
