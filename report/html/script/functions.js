/* The function table, with the callers and callees of the chosen row. */
/* global report, amountType, present, make, fill, card, note, tiles, chooser, absence, remarks, routeTo, listingOf,
   functionLink, shortName, placeOf, counted, DataTable */
/* exported functionsPanel */
"use strict";

const GROUPINGS = [
    ["function", "Functions"],
    ["line", "Lines"],
    ["module", "Modules"],
    ["thread", "Threads"],
];

/**
 * @param {Row} chosen
 * @param {string} near - "caller" or "callee": the end of a call that is the chosen function
 * @param {string} far - the other end
 * @returns {Content}
 */
function callTable(chosen, near, far) {
    const rowOf = new Map(report.functions.rows.map((row) => [row.id, row]));
    const rows = report.calls
        .filter((call) => call[near] === chosen.id && rowOf.has(call[far]))
        .map((call) => ({ ...rowOf.get(call[far]), ...call, share: (100 * call.total_pct) / chosen.total_pct }));
    if (!rows.length) return note(`No ${far} was sampled.`);
    const draw = (row) => [functionLink(row), row.inlined && make("span.tag", null, "inlined")];
    const columns = [
        { key: "total_pct", heading: "Total", type: "percent" },
        { key: "share", heading: "", type: "bar" },
        { key: "function", heading: far, type: "function", draw },
    ];
    return new DataTable(rows, { columns, limit: 8 }).element;
}

/**
 * @param {Row} row
 * @returns {HTMLElement}
 */
function functionDetail(row) {
    const listing = listingOf(row);
    const name = shortName(row.function);
    return card(
        make("span.name", null, name),
        listing && make("a.button", { href: routeTo("code", { id: listing.id }) }, "Show the code"),
        name !== row.function && make("p.whole-name", null, row.function),
        note([row.module, placeOf(row)].filter(Boolean).join(" · ")),
        tiles([
            ["Self", "percent", row.self_pct],
            present(row.self_value) ? [`Self ${report.measure}`, amountType, row.self_value] : ["Self time", "duration", row.self_ns],
            ["Total", "percent", row.total_pct],
            present(row.total_value) ? [`Total ${report.measure}`, amountType, row.total_value] : ["Total time", "duration", row.total_ns],
        ]),
        make("h3", null, "Called by"),
        make("div.callers", null, callTable(row, "callee", "caller")),
        make("h3", null, "Calls"),
        make("div.callees", null, callTable(row, "caller", "callee")),
    );
}

/**
 * @param {HTMLElement} detail - where the chosen row is described
 * @returns {DataTable}
 */
function functionTable(detail) {
    const { rows } = report.functions;
    const draw = (row) => [
        make("span.name", { title: row.function }, shortName(row.function)),
        listingOf(row) && make("a.tag", { href: routeTo("code", { id: row.id }), tabindex: -1 }, "code"),
    ];
    const columns = rows.columns
        .filter(({ heading, type }) => heading !== null && type !== "path")
        .map((column) => (column.key === "function" ? { ...column, draw } : column));
    const select = (row) => {
        fill(detail, functionDetail(row));
        history.replaceState(null, "", routeTo("functions", { id: row.id }));
    };
    return new DataTable(rows, { columns, limit: 100, select });
}

/**
 * @returns {Content}
 */
function functionRemarks() {
    const { omitted_functions: functions, omitted_calls: calls } = report;
    return [
        note("Self is a function's own code; total includes all that it calls."),
        functions + calls > 0 &&
            note(`The report leaves out the smallest ${counted(functions, "function")} and ${counted(calls, "call")}.`),
    ];
}

/**
 * @returns {Panel}
 */
function functionsPanel() {
    const { rows, missing, title } = report.functions;
    if (missing) return { content: absence("No profile", missing) };
    const detail = make("div.sticky", null);
    const groupings = GROUPINGS.filter(([by]) => !report[`${by}s`].missing);
    const sections = groupings.map(([by]) => report[`${by}s`]);
    const tables = sections.map((section, index) =>
        index ? new DataTable(section.rows, { limit: 100, quiet: true }) : functionTable(detail),
    );
    const { buttons, body, choose } = chooser(
        groupings.map(([, label], index) => [
            label,
            () => index
                ? card(`By ${groupings[index][0]}`, title, tables[index].element, remarks(sections[index]))
                : make("div.split", null, card("By function", title, tables[0].element, functionRemarks()), detail),
        ]),
    );
    const input = ({ target }) => tables.forEach((table) => table.search(target.value));
    const search = make("input", { type: "search", placeholder: "Search names, files and modules  ( / )", "aria-label": "Search", input });
    const show = (parameters) => {
        const wanted = rows.find((row) => `${row.id}` === parameters.get("id") || row.function === parameters.get("name"));
        if (wanted || parameters.has("by")) choose(Math.max(0, groupings.findIndex(([by]) => by === parameters.get("by"))));
        if (wanted || !tables[0].selected) tables[0].select(wanted || rows[0]);
    };
    return { content: [make("div.toolbar", null, buttons, search), body], show };
}
