/* The threads tab: where their time went, and who waits for whom. */
/* global report, sectionOf, make, card, note, notices, chooser, absence, present, sharesStrip, strip, DataTable, sectionTable,
   GraphViewer, pictureOf, whyNoGraphs */
/* exported threadsPanel */
"use strict";

const TONE_OF_PART = { running: 1, runqueue: 6, contention: 3, dependency: 5, idle: 2, unknown: 4 };

/**
 * @param {Row} row
 * @returns {Array<Array<*>>} each a label, nanoseconds and a tone
 */
function lifeParts(row) {
    return Object.entries(TONE_OF_PART).map(([part, tone]) => [part, row[`${part}_ns`], tone]);
}

/**
 * @param {Section} section
 * @returns {Content} its table, with a strip in each row
 */
function lifeTable(section) {
    const columns = section.rows.columns.filter(({ heading }) => present(heading));
    const picture = { key: "#life", heading: "", type: "strip", draw: (row) => strip(lifeParts(row)) };
    columns.splice(columns.findIndex(({ key }) => key === "life_ns"), 0, picture);
    return sectionTable(section, { columns, name: section.by });
}

/**
 * @returns {Content}
 */
function waitGraphCards() {
    if (!report.wait_edges) return absence("No wait graph", "no thread slept, so none waited for another");
    const picture = pictureOf("wait-graph");
    const viewer = picture && new GraphViewer(picture, 0.6, () => {});
    if (viewer) viewer.element.classList.add("tall");
    return [
        card(report.wait_verdict, viewer && "Drag to move.", viewer ? viewer.element : note(whyNoGraphs())),
        card("Its arrows", null, new DataTable(report.wait_edges, { limit: 10, quiet: true }).element),
    ];
}

/**
 * @returns {Panel}
 */
function threadsPanel() {
    const { members, missing, title, warnings } = sectionOf("threads", "thread");
    if (missing) return { content: absence("No threads' times were recorded", missing) };
    const { buttons, body } = chooser([
        ["By job", () => card("Threads that do the same work", null, lifeTable(sectionOf("threads", "job")))],
        ["By thread", () => card("Each thread", null, lifeTable(sectionOf("threads", "thread")))],
        ["Who waits for whom", waitGraphCards],
    ]);
    const whole = card(title, `${members.mode} mode`, sharesStrip(lifeParts(members)));
    return { content: [notices(warnings), whole, make("div.toolbar", null, buttons), body] };
}
