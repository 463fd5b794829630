/* The tabs on the machine and on the recording itself. */
/* global report, sectionOf, make, card, note, notices, fields, absence, remarks, present, DataTable,
   sectionTable, curvePicture, columnOfTimeline */
/* exported systemPanel, recordingPanel */
"use strict";

/**
 * @param {string} heading
 * @param {Array<Row>} metrics - rows of the system view
 * @returns {Content}
 */
function metricCard(heading, metrics) {
    if (!metrics.length) return null;
    /* The view's last two columns are the mean and the peak, spelled in their units. */
    const [mean, peak] = sectionOf("system").rows.columns.slice(-2).map(({ key }) => key);
    const curve = ({ metric }) => columnOfTimeline(metric) && curvePicture(metric, "other");
    const columns = [
        { key: "title", heading: "Measure", type: "text" },
        { key: "mean", heading: "Mean", type: "real", draw: (row) => row[mean] },
        { key: "peak", heading: "Peak", type: "real", draw: (row) => row[peak] },
        { key: "metric", heading: "Over time", type: "curve", draw: curve },
    ];
    return card(heading, null, new DataTable(metrics, { columns }).element);
}

/**
 * @returns {Panel}
 */
function systemPanel() {
    const { rows, members, missing } = sectionOf("system");
    if (missing) return { content: absence("The machine's load was not recorded", missing) };
    const measured = rows.filter(({ mean }) => present(mean));
    const applies = ({ metric }) => metric !== "throttled_cpus" || present(members.machine.quota_cpus);
    const unmeasured = rows.filter((row) => !present(row.mean) && applies(row)).map(({ title }) => title);
    const isTargets = ({ title }) => title.startsWith("Target: ");
    const ofTarget = measured.filter(isTargets).map((row) => ({ ...row, title: row.title.replace(/^Target: (.)/, (all, first) => first.toUpperCase()) }));
    const loads = [
        metricCard("The target", ofTarget),
        metricCard("The whole machine", measured.filter((row) => !isTargets(row))),
        unmeasured.length > 0 && note(`Not measured: ${unmeasured.join("; ")}.`),
    ];
    const layout = [
        card("Machine", null, fields(members.machine.columns, members.machine)),
        card("CPUs", null, sectionTable(sectionOf("system", "cpu"), { limit: 32 })),
        (sectionOf("system", "node").rows || []).length > 1 && card("NUMA nodes", null, sectionTable(sectionOf("system", "node"))),
    ];
    return { content: make("div.halves", null, make("div", null, loads), make("div", null, layout)) };
}

/**
 * @returns {Panel}
 */
function recordingPanel() {
    const { rows, members } = sectionOf("info");
    const draw = (row) => make("span", { title: [row.path, ...row.tried].join("\n") }, row.module);
    const columns = [{ key: "module", heading: "Module", type: "text", draw }, ...rows.columns.filter(({ heading }) => heading)];
    const inputs = members.inputs.map((input) => card("Recording", null, fields(members.inputs.columns, input)));
    const events = card("Events", null, new DataTable(members.events, { quiet: true }).element);
    const content = [
        notices(report.warnings),
        make("div.halves", null, inputs, make("div", null, events)),
        card("Modules", "Where their names and lines came from", new DataTable(rows, { columns }).element, remarks(sectionOf("info"))),
    ];
    return { content };
}
