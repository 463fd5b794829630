/* The tab of memory errors: each with the stacks of its access, its free and its allocation. */
/* global sectionOf, make, card, note, notices, remarks, sentence, counted, format,
   functionLink, placeLink, tableAboveDetail */
/* exported memoryErrorsPanel */
"use strict";

/**
 * @param {string} heading
 * @param {?Table} frames - root first
 * @returns {Content}
 */
function errorStack(heading, frames) {
    if (!frames) return null;
    const lines = frames.map((frame) => make("li", null, functionLink(frame), " ", placeLink(frame)));
    return make("div", null, make("h3", null, heading), make("ol.stack", null, lines.reverse()));
}

/**
 * @param {Row} error
 * @returns {HTMLElement}
 */
function errorDetail(error) {
    return card(
        sentence(error.description),
        `${counted(error.count, "time")}, first at ${format("duration", error.time_ns)} in ${error.thread}`,
        error.remark && note(error.remark),
        make(
            "div.error-stacks",
            null,
            errorStack(error.operation === "free" ? "Bad free in" : "Accessed in", error.access_frames),
            errorStack("Freed in", error.free_frames),
            errorStack("Allocated in", error.alloc_frames),
        ),
    );
}

/**
 * @returns {Panel}
 */
function memoryErrorsPanel() {
    const section = sectionOf("memory-errors");
    const list = (table) => card(section.title, null, section.rows.length > 0 && table, remarks(section));
    return { content: [notices(section.warnings), tableAboveDetail(section.rows, "error", list, errorDetail)] };
}
