/* The memory tabs: what was allocated and what stays, and what leaks. */
/* global report, make, card, note, notices, chooser, tiles, sectionTable, stackList, fill, format,
   present, curvePicture */
/* exported heapPanel, leaksPanel */
"use strict";

/**
 * @param {?number} bytes
 * @returns {?string} how far an estimate may be off
 */
function errorOf(bytes) {
    return bytes ? `± ${format("size", bytes)}` : null;
}

/**
 * A table whose chosen row shows its stack.
 * @param {Section} section
 * @param {string} heading
 * @returns {Content}
 */
function stackedTable(section, heading) {
    const detail = make("div");
    const select = (row) => fill(detail, card("The stack with most of it", null, stackList(row.stack)));
    if (section.rows.length) select(section.rows[0]);
    return [card(heading, "Choose a row for its stack.", sectionTable(section, { select })), detail];
}

/**
 * @returns {Content} the heap over time, above the resident size
 */
function heapCurves() {
    const { rows, missing, title } = report.timeline;
    const peakOfColumn = (key) => Math.max(...rows.map((row) => row[key] || 0));
    const curves = [["heap_bytes", "Heap"], ["target_rss_bytes", "Resident memory"]];
    const shown = missing ? [] : curves.filter(([key]) => peakOfColumn(key) > 0);
    if (!shown.length) return null;
    const labels = shown.map(([key, label]) =>
        make("div", null, make("b", null, label), make("span.dim", null, `up to ${format("size", peakOfColumn(key))}`)),
    );
    const plot = make("div.plot", null, shown.map(([key]) => curvePicture(key, "other")));
    return card("Over time", title, make("div.timeline", null, make("div.labels", null, labels), plot));
}

/**
 * @returns {Panel}
 */
function heapPanel() {
    const { members, warnings } = report.heap;
    const byFaults = members.source === "page-faults";
    const figures = [
        [byFaults ? "Newly touched" : "Allocated", "size", members.alloc_bytes, errorOf(members.alloc_error_bytes)],
        [byFaults ? "Pages" : "Blocks", "count", members.alloc_count],
        ["At the peak", "size", members.peak_bytes, errorOf(members.peak_error_bytes)],
        ["Live at the end", "size", members.live_bytes, errorOf(members.live_error_bytes)],
        ["Short-lived blocks", "count", members.temporary_count],
    ];
    const part = (label, section, heading) => !section.missing && [label, () => card(heading, null, sectionTable(section))];
    const { buttons, body } = chooser([
        ["By site", () => stackedTable(report.heap, "Where it was allocated")],
        part("By function", report.heap_functions, "Functions that allocate"),
        part("By size", report.heap_sizes, "Sizes of blocks"),
        part("By thread", report.heap_threads, "Threads that allocate"),
        members.source === "java" && part("By class", report.heap_classes, "Classes of objects"),
    ]);
    const whole = card("The heap", `source: ${members.source}`, tiles(figures.filter(([, , value]) => present(value))));
    return { content: [notices(warnings), whole, heapCurves(), make("div.toolbar", null, buttons), body] };
}

/**
 * @returns {Panel}
 */
function leaksPanel() {
    const { footnotes, rows, title, warnings } = report.leaks;
    const found = rows.length ? stackedTable(report.leaks, title) : card(title, null, footnotes.map((text) => note(text)));
    return { content: [notices(warnings), found, heapCurves()] };
}
