/* The rows of hotspots for the chosen part, with the callers and callees of the chosen function. */
/* global report, sectionOf, functionRows, threadRows, tallyPlaces, neighboursOf, chosenMeasure, sampledMeasure,
   withCosts, measureMenu, commandNote, wholeReportNotice, parameter, routeTo, link, present, make, fill, card, note, tiles,
   chooser, searchField, absence, remarks, listingOf, functionLink, shortName, placeOf, DataTable */
/* exported functionsPanel, hotspotRows, costColumns */
"use strict";

const textColumn = (key, heading, type = "text") => ({ key, heading, type });
const MODULE_COLUMN = textColumn("module", "Module");
const FUNCTION_COLUMN = textColumn("function", "Function", "function");
const PROCESS_COLUMNS = [textColumn("pid", "PID", "id"), textColumn("process", "Process"), textColumn("host", "Host")];
const moduleAt = (place) => (place.module ? report.modules[place.module] : null);

/* As in report/views/grouping.c. */
const GROUPINGS = {
    function: {
        label: "Functions",
        ofPlace: ({ id }) => id,
        row: ({ id }) => functionRows.get(id),
        columns: [FUNCTION_COLUMN, MODULE_COLUMN],
    },
    line: {
        label: "Lines",
        ofPlace: ({ id, file, line }) => (file && line ? `${line} ${file}` : id),
        row: (place) => ({ ...place, function: functionRows.get(place.id).function, module: moduleAt(place), place: placeOf(place) || null }),
        columns: [textColumn("place", "Line", "path"), FUNCTION_COLUMN, MODULE_COLUMN],
    },
    module: {
        label: "Modules",
        ofPlace: moduleAt,
        row: ({ module }) => ({ module: report.modules[module] }),
        columns: [MODULE_COLUMN],
    },
    thread: { label: "Threads", ofThread: (id) => id, columns: [textColumn("tid", "TID", "id"), textColumn("thread", "Thread"), ...PROCESS_COLUMNS] },
    process: { label: "Processes", ofThread: (id) => threadRows.get(id).leader, columns: PROCESS_COLUMNS },
};

/**
 * @param {Measure} measure
 * @param {string} heading - of the share
 * @returns {Array<Column>} for `self_pct` and `self`
 */
function costColumns(measure, heading) {
    return [
        { key: "self_pct", heading, type: "percent" },
        { key: "self_pct", heading: "", type: "bar" },
        measure.is_stated && { key: "self", heading: { duration: "Time", size: "Size" }[measure.type] || "Count", type: measure.type },
    ].filter(Boolean);
}

/**
 * @param {Costs} costs
 * @param {string} by
 * @returns {Table} as `kreport hotspots --by` has them
 */
function hotspotRows(costs, by) {
    const { ofPlace, ofThread, row, columns } = GROUPINGS[by];
    const ofTally = ({ place, self, total }) => {
        /* "[truncated]" is a row among functions, but it is in no module. */
        const inNoModule = by === "module" && !place.module;
        return { ...row(place), self, total: inNoModule ? self : total };
    };
    const ofGroup = ({ key, weight }) => ({ ...threadRows.get(key), ...(by === "process" && { tid: null, thread: null }), self: weight, total: weight });
    const rows = (ofPlace ? tallyPlaces(costs.byNode, ofPlace).map(ofTally) : costs.groups("threads", ofThread).map(ofGroup))
        .filter(({ total }) => total)
        .sort((a, b) => b.self - a.self || b.total - a.total);
    for (const each of rows) Object.assign(each, { self_pct: costs.pct(each.self), total_pct: costs.pct(each.total) });
    const total = ofPlace ? [{ key: "total_pct", heading: "Total", type: "percent" }] : [];
    return Object.assign(rows, { columns: [...costColumns(costs.measure, "Self"), ...total, ...columns] });
}

/**
 * @param {Costs} costs
 * @param {Row} chosen
 * @param {Array<Row>} calls - of neighboursOf()
 * @param {string} end - "caller" or "callee"
 * @returns {Content}
 */
function callTable(costs, chosen, calls, end) {
    if (!calls.length) return note(`No ${end} was seen.`);
    const rows = calls.map((call) => ({ ...functionRows.get(call.id), ...call, total_pct: costs.pct(call.total), share: (100 * call.total) / chosen.total }));
    const draw = (row) => [functionLink(row), row.inlined && make("span.tag", null, "inlined")];
    const columns = [
        { key: "total_pct", heading: "Total", type: "percent" },
        { key: "share", heading: "", type: "bar" },
        { key: "function", heading: end, type: "function", draw },
    ];
    return new DataTable(rows, { columns, limit: 8 }).element;
}

/**
 * @param {Costs} costs
 * @param {Row} row
 * @returns {HTMLElement}
 */
function functionDetail(costs, row) {
    const { type, is_stated: isStated } = costs.measure;
    const listing = listingOf(row);
    const name = shortName(row.function);
    const { callers, callees } = neighboursOf(costs.byNode, row.id);
    const amount = (label, weight) => (isStated ? [[`${label} ${type === "duration" ? "time" : "amount"}`, type, weight]] : []);
    const side = (kind, heading, calls, end) => make(`div.${kind}`, null, make("h3", null, heading), callTable(costs, row, calls, end));
    return card(
        make("span.name", null, name),
        listing && make("a.button", { href: routeTo("code", { id: listing.id }) }, "Show the code"),
        name !== row.function && make("p.whole-name", null, row.function),
        note([row.module, placeOf(row)].filter(Boolean).join(" · ")),
        tiles([["Self", "percent", row.self_pct], ...amount("Self", row.self), ["Total", "percent", row.total_pct], ...amount("Total", row.total)]),
        make("div.calls", null, side("callers", "Called by", callers, "caller"), side("callees", "Calls", callees, "callee")),
    );
}

/**
 * @param {Costs} costs
 * @param {HTMLElement} detail - where the chosen row is described
 * @returns {DataTable}
 */
function functionTable(costs, detail) {
    const rows = hotspotRows(costs, "function");
    const draw = (row) => [
        make("span.name", { title: row.function }, shortName(row.function)),
        listingOf(row) && make("a.tag", { href: routeTo("code", { id: row.id }), tabindex: -1 }, "code"),
    ];
    const columns = rows.columns.map((column) => (column === FUNCTION_COLUMN ? { ...column, draw } : column));
    const select = (row) => fill(detail, functionDetail(costs, row));
    const table = new DataTable(rows, { columns, limit: 100, select, name: "function", address: ({ id }) => ({ id, name: null }) });
    const isWanted = (row) => `${row.id}` === parameter("id") || row.function === parameter("name");
    const costless = () => Array.from(functionRows.values()).filter(isWanted).map((row) => ({ ...row, self: 0, total: 0, self_pct: 0, total_pct: 0 }));
    table.select(rows.find(isWanted) || costless()[0] || rows[0]);
    return table;
}

/**
 * @param {string} text - that is searched for
 * @returns {Content} the way to a process or thread that it names
 */
function processHint(text) {
    const named = report.threads.some((row) => [row.pid, row.tid, row.process, row.thread].some((value) => present(value) && `${value}` === text));
    return named && link(routeTo("processes", { search: text }), "Show the processes and threads of that name or id");
}

/**
 * @param {Measure} measure
 * @returns {Array<Array<*>>} each a label, a choice of --by and its section, which only kreport can sum
 */
function writtenGroupings(measure) {
    if (measure !== sampledMeasure) return [];
    const hasEvents = ({ rows }) => rows.columns.some(({ key, heading, type }) => heading && !key.startsWith("#") && ["magnitude", "size", "duration"].includes(type));
    const hasSeveral = ({ rows }) => rows.length > 1;
    return [["Events", "function", hasEvents], ["Files", "file", hasSeveral], ["CPUs", "cpu", hasSeveral], ["Hosts", "host", hasSeveral]]
        .filter(([, by, applies]) => !sectionOf("hotspots", by).missing && applies(sectionOf("hotspots", by)))
        .map(([label, by]) => [label, by, sectionOf("hotspots", by)]);
}

/**
 * @returns {Panel}
 */
function functionsPanel() {
    const measure = chosenMeasure();
    if (!measure) return { content: absence("No profile", sectionOf("hotspots").missing) };
    const tables = [];
    const hint = make("span", null, processHint(parameter("search")));
    const search = searchField("Search names, files, modules and ids", (text) => {
        tables.forEach((table) => table.search(text));
        fill(hint, processHint(text));
    });
    const searched = (table) => {
        tables.push(table);
        table.search(search.value);
        return table.element;
    };
    const summed = (by) => withCosts(measure, `kreport hotspots --by ${by}`, (costs) => {
        const detail = make("div.sticky", null);
        const table = by === "function" ? functionTable(costs, detail) : new DataTable(hotspotRows(costs, by), { limit: 100, quiet: true, name: by });
        const meaning = GROUPINGS[by].ofPlace && note(`Self is a ${by}'s own code; total includes all that it calls.`);
        const list = card(`By ${by}`, make("span.caption", null, costs.caption), searched(table), meaning, commandNote(`kreport hotspots --by ${by}`, measure));
        return by === "function" ? make("div.split", null, list, detail) : list;
    });
    const written = (by, section) => [
        wholeReportNotice("This table", `kreport hotspots --by ${by}`),
        card(`By ${by}`, section.title, searched(new DataTable(section.rows, { limit: 100, quiet: true })), remarks(section)),
    ];
    const hasThreads = report.threads.some(({ tid }) => present(tid)) || !sectionOf("hotspots", "thread").missing;
    const { buttons, body } = chooser([
        ...Object.entries(GROUPINGS).map(([by, { label, ofPlace }]) => (ofPlace || hasThreads) && [label, () => summed(by)]),
        ...writtenGroupings(measure).map(([label, by, section]) => [label, () => written(by, section)]),
    ]);
    return { content: [make("div.toolbar", null, measureMenu(), buttons, search, hint), body] };
}
