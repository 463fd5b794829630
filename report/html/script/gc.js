/* The tab of a JVM's garbage collector. */
/* global sectionOf, card, notices, tiles, sectionTable, timelineCard */
/* exported gcPanel */
"use strict";

/**
 * @returns {Panel}
 */
function gcPanel() {
    const { members, title, rows, warnings } = sectionOf("gc");
    const figures = tiles([
        ["Pauses", "count", members.pauses],
        ["Paused", "duration", members.pause_ns],
        ["Share of the run", "percent", members.pause_pct],
        ["Median", "duration", members.p50_ns],
        ["99th percentile", "duration", members.p99_ns],
        ["Longest", "duration", members.max_ns],
    ]);
    const table = rows.length > 0 && card("Each pause", null, sectionTable(sectionOf("gc"), { name: "pause" }));
    return { content: [notices(warnings), card("Garbage collection", title, figures), timelineCard(), table] };
}
