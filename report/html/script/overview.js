/* The first tab: the main figures, the advice, the timeline and the hottest code. */
/* global report, amountType, make, card, note, notices, remarks, tiles, link, routeTo, listingOf, functionLink, placeLink,
   format, present, capitalised, counted, DataTable, timelineCard */
/* exported overviewPanel */
"use strict";

/* The tab that shows what a view does, where their names differ. */
const TAB_OF_VIEW = {
    hotspots: "functions",
    tree: "functions",
    info: "recording",
    timeline: "system",
};
const TABS_NAMED_AS_VIEWS = ["locks", "waits", "threads", "heap", "leaks", "topdown", "branches", "system"];
const TRUST_MEANINGS = {
    lost: "dropped by the kernel",
    throttled: "sampling was paused",
    truncated: "the stack stops short",
    stitched: "the stack's root is borrowed",
    unresolved: "in code without a name",
};

/**
 * @param {Row} finding
 * @returns {string} the route to its evidence
 */
function evidenceOf(finding) {
    const { view, lock, file, line } = finding;
    if (TABS_NAMED_AS_VIEWS.includes(view)) return routeTo(view, { lock, name: finding.function, line });
    const listing = !(view in TAB_OF_VIEW) && listingOf(finding);
    if (listing) return routeTo("code", { id: listing.id, file, line });
    return routeTo(TAB_OF_VIEW[view] || "functions", { name: finding.function });
}

/**
 * @param {Row} finding
 * @returns {HTMLElement}
 */
function findingItem(finding) {
    const line = (label, ...content) => [make("dt", null, label), make("dd", null, content)];
    const stake = present(finding.at_stake_ns) && [make("b", null, format("duration", finding.at_stake_ns)), " at stake"];
    return make(
        "li.finding",
        { "data-severity": finding.severity, "data-rule": finding.rule },
        make("div.rank", null, make("span.badge", null, finding.severity), make("span", null, stake)),
        make(
            "div",
            null,
            make("h3", null, finding.finding),
            make(
                "dl.fields",
                null,
                line("Evidence", finding.evidence),
                finding.function && line("Where", functionLink(finding), finding.file && " at ", placeLink(finding)),
                line("Try", finding.suggestion),
            ),
            make("p.actions", null, make("a.button.evidence", { href: evidenceOf(finding) }, "Show the evidence"), finding.command && make("code", null, finding.command)),
        ),
    );
}

/**
 * @returns {HTMLElement}
 */
function adviceCard() {
    const { rows, missing } = report.advice;
    if (missing) return card("Advice", null, note(`No advice: ${missing}.`));
    return card(
        "Advice",
        rows.length > 1 && `${counted(rows.length, "finding")}, by the time at stake`,
        rows.length
            ? make("ol.findings", null, rows.map(findingItem))
            : make("p.all-clear", null, "No rule found anything to mend in what was recorded."),
        remarks(report.advice),
    );
}

/**
 * @returns {HTMLElement}
 */
function headlineTiles() {
    const { members } = report.summary;
    const runTime = members.columns.find(({ key }) => key === "duration_ns").heading;
    const branches = report.branches.members || {};
    const missRate = branches.source === "simulated" ? "Mispredicted, simulated" : "Mispredicted";
    const figures = [
        [runTime, "duration", members.duration_ns],
        ["CPU time", "duration", members.cpu_time_ns],
        [report.measure, amountType, report.amount],
        ["CPUs busy", "real", members.cpus_busy],
        [`Samples of ${report.recording.event}`, "count", report.functions.missing ? null : report.recording.samples],
        ["Instructions a cycle", "real", members.ipc],
        ["Paused", "duration", members.paused_ns],
        [missRate, "percent", branches.mispredict_pct],
        ["Lock waits, all threads", "duration", (report.locks.members || {}).wait_ns],
        ["Off the CPU, all threads", "duration", (report.waits.members || {}).wait_ns],
    ];
    return tiles(figures.filter(([, , value]) => present(value)));
}

/**
 * @param {string} heading
 * @param {?Table} rows
 * @param {string} by - as the functions tab names it
 * @returns {Content}
 */
function topCard(heading, rows, by) {
    if (!rows || !rows.length) return null;
    const isOtherEvent = ({ key, type }) => ["magnitude", "size", "duration"].includes(type) && !key.startsWith("#");
    const columns = rows.columns.filter(
        (column) => present(column.heading) && column.type !== "path" && !isOtherEvent(column) && !["pid", "process"].includes(column.key) &&
            (by === "function" || column.heading !== "Total"),
    );
    const sampled = rows.filter((row) => row.self_samples > 0 || row.self_pct > 0);
    const shown = Object.assign(sampled.slice(0, by === "function" ? 11 : 4), { columns });
    return card(heading, link(routeTo("functions", { by }), "Show all"), new DataTable(shown).element);
}

/**
 * @returns {Content}
 */
function jvmCard() {
    const { jvm } = report.summary.members;
    if (!jvm) return null;
    const headings = { application: "Application", gc: "GC", jit: "JIT compiler", other: "The rest of the JVM" };
    return card("The JVM's CPU time", "Shares of its samples", tiles(jvm.map(({ part, pct }) => [headings[part], "percent", pct])));
}

/**
 * @returns {HTMLElement}
 */
function trustCard() {
    const { trust } = report.summary.members;
    const doubts = trust.filter(({ remedy }) => remedy);
    return card(
        "How far to trust it",
        "Shares of the samples",
        tiles(trust.map(({ measure, pct }) => [capitalised(measure), "percent", pct, TRUST_MEANINGS[measure]])),
        doubts.map(({ measure, pct, remedy }) => make("p.notice", null, `${format("percent", pct)} ${measure}: ${remedy}`)),
    );
}

/**
 * @returns {Panel}
 */
function overviewPanel() {
    const { members, rows, footnotes } = report.summary;
    const others = make("div", null, topCard("Top modules", members.modules, "module"), topCard("Top threads", members.threads, "thread"));
    const content = [
        notices(report.warnings),
        headlineTiles(),
        footnotes.map((footnote) => note(footnote)),
        adviceCard(),
        jvmCard(),
        timelineCard(),
        rows.length > 0 && [make("div.split", null, topCard("Top functions", rows, "function"), others), trustCard()],
    ];
    return { content };
}
