/* The processes and their threads, with each measure beside the others. Choosing one narrows the page. */
/* global report, sectionOf, threadRows, measures, currentPart, routeHere, routeTo, go, make, card, note, link, absence, searchField,
   present, counted, DataTable */
/* exported processesPanel, hasProcesses */
"use strict";

const hasProcesses = report.threads.some(({ pid }) => present(pid));

/**
 * @param {Part} part
 * @param {function(number): number} keyOf - a thread's id: that of the thread which stands for it
 * @param {Array<Column>} labels
 * @returns {Table} by the first measure, and then by the next
 */
function measuredRows(part, keyOf, labels) {
    const usable = measures.filter((measure) => measure.canNarrowTo(part)).sort((a, b) => b.is_sampled - a.is_sampled);
    const amountKey = ({ index }) => `amount${index}`;
    const rows = new Map();
    for (const measure of usable) {
        const costs = measure.glance(part);
        for (const { key, weight } of costs.groups("threads", keyOf)) {
            if (!rows.has(key)) rows.set(key, { ...threadRows.get(key), share: 0, ...Object.fromEntries(usable.map((each) => [amountKey(each), 0])) });
            rows.get(key)[amountKey(measure)] = weight;
            if (measure === usable[0]) rows.get(key).share = costs.pct(weight);
        }
    }
    const amounts = usable.map((measure) => ({ key: amountKey(measure), heading: measure.title, type: measure.type }));
    const shares = [{ key: "share", heading: "Share", type: "percent" }, { key: "share", heading: "", type: "bar" }];
    const columns = [...labels, ...amounts.slice(0, 1), ...shares, ...amounts.slice(1), { key: "host", heading: "Host", type: "text" }];
    return Object.assign(Array.from(rows.values()), { columns });
}

/**
 * @param {Table} rows
 * @param {string} key - "pid" or "tid"
 * @param {Object<string, null>} drops - what choosing a row stops narrowing by
 * @returns {DataTable}
 */
function narrowingTable(rows, key, drops) {
    const chosen = currentPart()[key];
    const toggle = (row) => go(routeHere({ ...drops, [key]: row[key] === chosen ? null : row[key] }));
    const table = new DataTable(rows, { limit: 15, quiet: true, name: key, open: toggle });
    table.highlight(rows.find((row) => present(chosen) && row[key] === chosen));
    return table;
}

/**
 * @returns {Panel}
 */
function processesPanel() {
    if (!measures.length) return { content: absence("No processes", sectionOf("hotspots").missing) };
    if (!hasProcesses) return { content: absence("No processes", "the input does not say in which process or thread anything ran. A recording by krecord does") };
    const part = currentPart();
    const column = (key, heading, type) => ({ key, heading, type, draw: (row) => present(row[key]) && `${row[key]}` });
    const processLabels = [column("pid", "PID", "id"), column("process", "Process", "text")];
    const processes = measuredRows({ ...part, pid: null, tid: null }, (id) => threadRows.get(id).leader, processLabels);
    const threads = measuredRows({ ...part, tid: null }, (id) => id, [column("tid", "TID", "id"), column("thread", "Thread", "text"), ...processLabels]);
    for (const row of processes) row.tid = row.thread = null;
    const tables = [narrowingTable(processes, "pid", { tid: null }), narrowingTable(threads, "tid", {})];
    const find = (text) => tables.forEach((table) => table.search(text));
    const search = searchField("Search names and ids", find);
    find(search.value);
    const onward = present(part.pid) || present(part.tid)
        ? ["Now see its ", link(routeTo("functions"), "functions"), " or its ", link(routeTo("flame"), "flame graph"), "."]
        : "Choose a row to narrow the page to it.";
    const untimed = measures.filter((measure) => !measure.canNarrowTo(part)).map(({ name }) => name);
    const content = [
        make("div.toolbar", null, search, make("span.dim", null, onward)),
        card(counted(processes.length, "process", "processes"), null, tables[0].element),
        card(counted(threads.length, "thread") + (present(part.pid) ? ` of process ${part.pid}` : ""), null, tables[1].element),
        untimed.length > 0 && note(`Left out, as the page cannot narrow them so: ${untimed.join(", ")}.`),
    ];
    return { content };
}
