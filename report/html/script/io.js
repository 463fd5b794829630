/* The tab of reads, writes and syncs, and of the disks. */
/* global sectionOf, make, card, notices, remarks, tiles, chooser, tableAboveDetail, stackList, format,
   counted, histogram, barChart */
/* exported ioPanel */
"use strict";

/**
 * @param {Row} row
 * @param {string} noun - what it counts
 * @returns {Content} its histograms, and its stack if it has one
 */
function ioDetail(row, noun) {
    const half = (heading, content) => make("div", null, make("h3", null, heading), content);
    const sizes = row.size_histogram.map(({ min_size_bytes: from, max_size_bytes: to, count }) => ({
        value: count,
        label: `≤ ${format("size", to)}`,
        title: `${format("size", from)} to ${format("size", to)}: ${counted(count, noun)}`,
    }));
    const halves = () => make(
        "div.halves",
        null,
        half("By their length", histogram(row.latency_histogram, "count", "count", noun)),
        sizes.length > 0 && half("By their size", barChart(sizes, "count")),
    );
    return [
        row.latency_histogram.length > 0 && card(`${row.target}${row.targets > 1 ? " and others" : ""}: ${row.operation}s`, null, halves()),
        row.stack && card("The stack with most of it", null, stackList(row.stack)),
    ];
}

/**
 * @param {Section} section
 * @param {string} heading
 * @param {string} noun - what its rows count
 * @returns {Content} a table whose chosen row is shown in detail
 */
function ioTable(section, heading, noun) {
    const list = (table) => card(heading, "Choose a row for its histograms.", table, remarks(section));
    return [notices(section.warnings), tableAboveDetail(section.rows, section.by, list, (row) => ioDetail(row, noun))];
}

/**
 * @returns {Panel}
 */
function ioPanel() {
    const { members, missing } = sectionOf("io");
    const part = (label, section, heading, noun) => !section.missing && [label, () => ioTable(section, heading, noun)];
    const { buttons, body } = chooser([
        part("By target", sectionOf("io"), "Files, pipes and sockets", "call"),
        part("By site", sectionOf("io", "site"), "Where the calls were made", "call"),
        part("By thread", sectionOf("io", "thread"), "Threads that made them", "call"),
        part("By disk", sectionOf("io", "device"), sectionOf("io", "device").title, "request"),
    ]);
    const whole = !missing && card("Input and output", null, tiles([
        ["Read", "size", members.read_bytes, counted(members.read_calls, "call")],
        ["Written", "size", members.write_bytes, counted(members.write_calls, "call")],
        ["Syncs", "count", members.sync_calls],
        ["Time in these calls", "duration", members.wait_ns, "summed over threads"],
    ]));
    return { content: [missing && notices([{ message: missing }]), whole, make("div.toolbar", null, buttons), body] };
}
