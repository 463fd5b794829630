/* The memory tabs: what was allocated and what stays, and what leaks. */
/* global sectionOf, make, card, note, notices, remarks, chooser, tiles, sectionTable, tableWithDetail, stackList,
   format, present, curvePicture, peakOf */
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
    const describe = (row) => card("The stack with most of it", null, stackList(row.stack));
    return tableWithDetail(section.rows, "site", (table) => card(heading, "Choose a row for its stack.", table, remarks(section)), describe);
}

/**
 * @returns {Content} the heap over time, above the resident size
 */
function heapCurves() {
    const curves = [["heap_bytes", "Heap"], ["target_rss_bytes", "Resident memory"]];
    const shown = curves.filter(([key]) => peakOf(key) > 0);
    if (!shown.length) return null;
    const labels = shown.map(([key, label]) =>
        make("div", null, make("b", null, label), make("span.dim", null, `up to ${format("size", peakOf(key))}`)),
    );
    const plot = make("div.plot", null, shown.map(([key]) => curvePicture(key, "other")));
    return card("Over time", sectionOf("timeline").title, make("div.timeline", null, make("div.labels", null, labels), plot));
}

/**
 * @returns {Panel}
 */
function heapPanel() {
    const { members, warnings } = sectionOf("heap");
    const byFaults = members.source === "page-faults";
    const figures = [
        [byFaults ? "Newly touched" : "Allocated", "size", members.alloc_bytes, errorOf(members.alloc_error_bytes)],
        [byFaults ? "Pages" : "Blocks", "count", members.alloc_count],
        ["At the peak", "size", members.peak_bytes, errorOf(members.peak_error_bytes)],
        ["Live at the end", "size", members.live_bytes, errorOf(members.live_error_bytes)],
        ["Short-lived blocks", "count", members.temporary_count],
    ];
    const part = (label, section, heading) => !section.missing && [label, () => card(heading, null, sectionTable(section, { name: section.by }))];
    const { buttons, body } = chooser([
        ["By site", () => stackedTable(sectionOf("heap"), "Where it was allocated")],
        part("By function", sectionOf("heap", "function"), "Functions that allocate"),
        part("By size", sectionOf("heap", "size"), "Sizes of blocks"),
        part("By thread", sectionOf("heap", "thread"), "Threads that allocate"),
        members.source === "java" && part("By class", sectionOf("heap", "class"), "Classes of objects"),
    ]);
    const whole = card("The heap", `source: ${members.source}`, tiles(figures.filter(([, , value]) => present(value))));
    return { content: [notices(warnings), whole, heapCurves(), make("div.toolbar", null, buttons), body] };
}

/**
 * @returns {Panel}
 */
function leaksPanel() {
    const { footnotes, rows, title, warnings } = sectionOf("leaks");
    const found = rows.length ? stackedTable(sectionOf("leaks"), title) : card(title, null, footnotes.map((text) => note(text)));
    return { content: [notices(warnings), found, heapCurves()] };
}
