/* The top-down and branches tabs. */
/* global sectionOf, make, card, note, notices, tiles, chooser, absence, remarks, bar, format, present,
   DataTable, sectionTable */
/* exported topdownPanel, branchesPanel */
"use strict";

/* The first column of the top-down rows has the metric's title, indented for the terminal. */
const titleOf = (metric) => metric["#0"].trim();

/**
 * @param {Array<Row>} metrics - of one kind of core
 * @param {?string} parent
 * @returns {Content} its children, each with theirs. The path to the bottleneck is open.
 */
function metricTree(metrics, parent) {
    return metrics
        .filter((metric) => metric.level && metric.parent === parent)
        .map((metric) => {
            const children = metricTree(metrics, metric.metric);
            const line = [
                make("span.metric-title", { style: `--level:${metric.level}` }, titleOf(metric)),
                make("span.number", null, format("percent", metric.pct)),
                bar(metric.pct),
            ];
            const kind = metric.dominant ? ".metric.dominant" : ".metric";
            if (!children.length) return make(`div${kind}`, null, line);
            return make("details", { open: metric.dominant ? "" : null }, make(`summary${kind}`, null, line), children);
        });
}

/**
 * @param {Row} core
 * @returns {HTMLElement}
 */
function coreCard(core) {
    const metrics = sectionOf("topdown").rows.filter(({ pmu }) => pmu === core.pmu);
    const rates = metrics.filter(({ level }) => !level);
    const facts = [
        sectionOf("topdown").members.cores.length > 1 && `${format("percent", core.cycles_pct)} of the cycles`,
        present(core.ipc) && `${format("real", core.ipc)} instructions a cycle`,
    ];
    const rateColumns = [
        { key: "#0", heading: "Rate", type: "text" },
        { key: "value", heading: "Value", type: "real" },
        { key: "unit", heading: "", type: "text" },
    ];
    return card(
        `Top-down on ${core.cpu}`,
        facts.filter(Boolean).join(" · "),
        core.explanation && make("p.lead", null, core.explanation),
        make("div.tree", null, metricTree(metrics, null)),
        note("Every figure is a share of all the pipeline's slots."),
        rates.length > 0 && new DataTable(rates, { columns: rateColumns }).element,
    );
}

/**
 * Turns a row for each slice and metric into a row for each slice, with the first level across.
 * @param {Section} section
 * @returns {Content}
 */
function sliceTable(section) {
    const labelCount = section.rows.columns.findIndex(({ key }) => key === "ipc") + 1;
    const labels = section.rows.columns.slice(0, labelCount);
    const slices = new Map();
    const metrics = new Map();
    for (const row of section.rows.filter(({ level }) => level === 1)) {
        const label = JSON.stringify([row.pmu, ...labels.map(({ key }) => row[key])]);
        slices.set(label, { ...row, ...slices.get(label), [row.metric]: row.pct });
        metrics.set(row.metric, { key: row.metric, heading: row[`#${labelCount}`], type: "percent" });
    }
    const cores = sectionOf("topdown").members.cores.length > 1 ? [{ key: "pmu", heading: "Cores", type: "text" }] : [];
    const columns = [...labels.filter(({ heading }) => heading), ...metrics.values(), ...cores];
    return [new DataTable(Array.from(slices.values()), { columns }).element, remarks(section)];
}

/**
 * @returns {Panel}
 */
function topdownPanel() {
    const { members, missing, warnings } = sectionOf("topdown");
    if (missing) return { content: absence("No top-down counts were recorded", missing) };
    const slicing = (label, section) => !section.missing && section.rows.length > 0 && [label, () => sliceTable(section)];
    const { buttons, body } = chooser([
        slicing("By function", sectionOf("topdown", "function")),
        slicing("By thread", sectionOf("topdown", "thread")),
        ["Counter groups", () => new DataTable(members.groups).element],
    ]);
    const content = [notices(warnings), members.cores.map(coreCard), remarks(sectionOf("topdown")), card(buttons ? "In detail" : "Counter groups", buttons, body)];
    return { content };
}

/**
 * @returns {Panel}
 */
function branchesPanel() {
    const { members, missing, warnings } = sectionOf("branches");
    if (missing) return { content: absence("No branches were recorded", missing) };
    const simulated = members.source === "simulated";
    const label = (text) => (simulated ? `${text}, simulated` : text);
    const { buttons, body } = chooser([
        ["By site", () => sectionTable(sectionOf("branches"))],
        ["By function", () => sectionTable(sectionOf("branches", "function"))],
        ["By kind", () => sectionTable(sectionOf("branches", "kind"))],
    ]);
    const content = [
        notices(warnings),
        tiles([
            [label("Branches"), "magnitude", members.executed],
            [label("Mispredicted"), "magnitude", members.mispredicted],
            [label("Miss rate"), "percent", members.mispredict_pct],
            [label("Misses in 1,000 instructions"), "real", members.mispredicts_per_kilo_instruction],
        ]),
        card(["Mispredicted branches", make(simulated ? "span.badge.simulated" : "span.badge", null, members.source)], buttons, body),
    ];
    return { content };
}
