/* The locks and waits tabs. */
/* global report, make, fill, card, note, notices, tiles, chooser, absence, remarks, stackList,
   functionLink, placeLink, format, present, counted, DataTable, sectionTable */
/* exported locksPanel, waitsPanel, sharesStrip, strip, histogram, barChart */
"use strict";

/**
 * @param {Array<Array<*>>} parts - each a label, nanoseconds and perhaps a tone; together they make the whole
 * @returns {Array<{label: string, ns: number, tone: string}>} those that are not empty
 */
function tonedParts(parts) {
    return parts.map(([label, ns, tone], index) => ({ label, ns, tone: `tone-${tone || index}` })).filter(({ ns }) => ns > 0);
}

/**
 * @param {Array<Array<*>>} parts - as for tonedParts()
 * @returns {Content}
 */
function strip(parts) {
    const shown = tonedParts(parts);
    const wholeNs = shown.reduce((sum, { ns }) => sum + ns, 0);
    const piece = ({ label, ns, tone }) => make(`span.${tone}`, { style: `flex-grow:${(100 * ns) / wholeNs}`, title: label });
    return shown.length > 0 && make("div.strip", null, shown.map(piece));
}

/**
 * @param {Array<Array<*>>} parts - as for tonedParts()
 * @returns {Content} their strip and its legend
 */
function sharesStrip(parts) {
    const entry = ({ label, ns, tone }) => make("li", null, make(`i.${tone}`, null), make("b", null, format("duration", ns)), ` ${label}`);
    const entries = tonedParts(parts).map(entry);
    return entries.length > 0 && [strip(parts), make("ul.legend", null, entries)];
}

/**
 * @param {Row} row
 * @returns {Content} its role, and the evidence for it
 */
function roleNote(row) {
    return row.role && make("p.role", null, "Role: ", make("b", null, row.role), `, as ${row.because}.`);
}

/**
 * @param {Array<{value: number, label: string, title: string}>} bars
 * @param {string} type - of their values
 * @returns {HTMLElement}
 */
function barChart(bars, type) {
    const most = Math.max(...bars.map(({ value }) => value));
    const labelEvery = Math.ceil(bars.length / 7);
    const columns = bars.map(({ value, label, title }, index) => {
        const figure = (value === most || bars.length <= 10) && make("em", null, format(type, value));
        return make(
            "div",
            { title, role: "img", "aria-label": title },
            value > 0 && make("span", { style: `height:${(100 * value) / most}%` }, figure),
            index % labelEvery === 0 && make("small", null, label),
        );
    });
    return make(`div.histogram.of-${type}`, null, columns);
}

/**
 * @param {Table} buckets - of lengths of time
 * @param {string} key - of what the bars' heights are
 * @param {string} type - of that column
 * @param {string} [noun] - what they count
 * @returns {HTMLElement}
 */
function histogram(buckets, key, type, noun = "wait") {
    const bars = buckets.map((bucket) => {
        const [from, to, sum] = [bucket.from_ns, bucket.to_ns, bucket.wait_ns].map((ns) => format("duration", ns));
        return { value: bucket[key], label: from, title: `${from} to ${to}: ${counted(bucket.count, noun)}, ${sum} in all` };
    });
    return barChart(bars, type);
}

/**
 * @param {Table} sites
 * @returns {Content} their table, and under it the stack of the chosen one
 */
function siteTable(sites) {
    const stack = make("div", null);
    const select = (site) => fill(stack, make("h3", null, "Its costliest stack"), stackList(site.stack));
    return [new DataTable(sites, { limit: 6, select }).element, stack];
}

/**
 * @param {Row} lock
 * @returns {Content}
 */
function waitParts(lock) {
    if (!present(lock.blame_ns) && !present(lock.runqueue_ns)) return null;
    const spinNs = present(lock.runqueue_ns) ? lock.spin_ns : 0;
    const restNs = lock.wait_ns - lock.blame_ns - lock.runqueue_ns - spinNs;
    const between = present(lock.runqueue_ns) ? "between holders" : "between holders (waking up, or waiting for a CPU)";
    return sharesStrip([
        ["for a holder", lock.blame_ns],
        ["for a CPU", lock.runqueue_ns],
        [present(lock.blame_ns) && !lock.open_waits ? between : "not attributed", restNs],
        ["spinning", spinNs],
    ]);
}

/**
 * @param {Row} lock
 * @returns {Array<*>} a tile that says whether the time is exact, an estimate or a lower bound
 */
function heldFigure(lock) {
    if (!present(lock.hold_ns) && present(lock.hold_at_least_ns)) return ["Held at least", "duration", lock.hold_at_least_ns];
    const { heading } = report.locks.rows.columns.find(({ key }) => key === "hold_ns");
    return [heading === "held" ? "Held" : "Held, estimated", "duration", lock.hold_ns];
}

/**
 * @param {Row} lock
 * @returns {HTMLElement}
 */
function lockDetail(lock) {
    const half = (heading, content) => make("div", null, make("h3", null, heading), content);
    const facts = [lock.kind, lock.address !== lock.lock && lock.address, lock.pid && `pid ${lock.pid}`, lock.instances > 1 && counted(lock.instances, "lock")];
    return card(
        make("span.name.lock-name", null, lock.lock),
        facts.filter(Boolean).join(" · "),
        roleNote(lock),
        tiles([
            ["Wait", "duration", lock.wait_ns],
            ["Waits", "count", lock.contended],
            ["Acquired", "count", lock.acquisitions],
            heldFigure(lock),
            ["Spinning", "duration", lock.spin_ns],
        ]),
        waitParts(lock),
        lock.open_waits > 0 && make("p.notice", null, `Still open at the end: ${counted(lock.open_waits, "wait")}.`),
        lock.histogram.length > 0 && make(
            "div.halves",
            null,
            half("Waits, by their length", histogram(lock.histogram, "count", "count")),
            half("Time waited, by the waits' length", histogram(lock.histogram, "wait_ns", "duration")),
        ),
        make(
            "div.halves",
            null,
            half("Who waited", siteTable(lock.waiters)),
            half("Who held it meanwhile", lock.holders.length ? siteTable(lock.holders) : note("No holder was seen.")),
        ),
    );
}

/**
 * @param {Row} deadlock
 * @returns {HTMLElement}
 */
function deadlockCard(deadlock) {
    const frameItem = (frame) => make("li", null, functionLink(frame), " ", placeLink(frame));
    const member = (thread) => make(
        "div",
        null,
        make("p", null, make("b", null, `${thread.thread} (${thread.tid})`), ` waits for the ${thread.kind} `,
            make("b.name", null, thread.waits_for), `, which thread ${thread.held_by_tid} holds.`),
        make("ol.stack", null, thread.frames.filter((frame) => frame.function).map(frameItem)),
    );
    const element = card("Deadlock", `seen at ${format("duration", deadlock.time_ns)}`, make("div.halves", null, deadlock.threads.map(member)));
    element.classList.add("deadlock");
    return element;
}

/**
 * @returns {Panel}
 */
function locksPanel() {
    const { rows, members, missing, title, warnings } = report.locks;
    if (missing) return { content: absence("No locks were recorded", missing) };
    const detail = make("div", null);
    const tableOf = (idle) => {
        const part = Object.assign(rows.filter((lock) => lock.idle === idle), { columns: rows.columns });
        return new DataTable(part, { limit: idle ? 5 : 8, quiet: true, select: (lock) => select(lock) });
    };
    const [ranked, others] = [tableOf(false), tableOf(true)];
    const select = (lock) => {
        (lock.idle ? ranked : others).deselect();
        fill(detail, lockDetail(lock));
    };
    const byGroup = () => [
        card(title, null, ranked.rows.length > 0 && ranked.element, remarks(report.locks)),
        detail,
        others.rows.length > 0 && card("Waiting for work or for a result", "Not contention", others.element),
    ];
    const { buttons, body, choose } = chooser([
        ["By group", byGroup],
        ["By lock", () => card(title, null, sectionTable(report.single_locks, { quiet: true }))],
        ["By call site", () => card(title, null, sectionTable(report.lock_sites))],
        ["By lock function", () => card(title, null, sectionTable(report.lock_functions))],
        ["By thread", () => card(title, null, sectionTable(report.lock_threads))],
    ]);
    const show = (parameters) => {
        const single = report.single_locks.rows.find(({ lock }) => lock === parameters.get("lock"));
        const wanted = rows.find(({ group }) => group === (single ? single.group : parameters.get("lock")));
        if (wanted) choose(0);
        const shown = wanted || (!detail.firstChild && rows[0]);
        if (shown) (shown.idle ? others : ranked).select(shown);
    };
    return { content: [notices(warnings), members.deadlocks.map(deadlockCard), make("div.toolbar", null, buttons), body], show };
}

const WAKER_COLUMNS = [
    { key: "wait_ns", heading: "wait", type: "duration" },
    { key: "function", heading: "function", type: "function" },
    { key: "thread", heading: "thread", type: "text", draw: (waker) => waker.thread || waker.process || waker.kind },
];

/**
 * @param {Row} site
 * @returns {Content}
 */
function siteDetail(site) {
    const wakers = site.wakers && site.wakers.length > 0 && new DataTable(site.wakers, { columns: WAKER_COLUMNS, limit: 4 });
    return card(
        "This site",
        [site.reason, site.syscall].filter(Boolean).join(" · "),
        roleNote(site),
        wakers && [make("h3", null, "Woken by"), wakers.element],
        make("h3", null, "Its costliest stack"),
        stackList(site.stack),
    );
}

/**
 * @returns {Content}
 */
function longestWaits() {
    const { rows, missing } = report.wait_events;
    if (missing) return absence("No single waits", missing);
    const detail = make("div.sticky", null);
    const select = (wait) => fill(detail, card(
        "This wait",
        wait.clock,
        roleNote(wait),
        stackList(wait.stack),
        wait.waker_stack && wait.waker_stack.length > 0 && [make("h3", null, `Woken by thread ${wait.waker_tid}`), stackList(wait.waker_stack)],
    ));
    const table = new DataTable(rows, { select });
    if (rows.length) table.select(rows[0]);
    return make("div.split.narrow", null, card("The longest single waits", null, table.element, remarks(report.wait_events)), detail);
}

/**
 * @returns {Panel}
 */
function waitsPanel() {
    const { rows, members, missing, warnings } = report.waits;
    if (missing) return { content: absence("No waits were recorded", missing) };
    const detail = make("div.sticky", null);
    const select = (site) => fill(detail, siteDetail(site));
    const table = new DataTable(rows, { select });
    const { buttons, body, choose } = chooser([
        ["By call site", () => make("div.split.narrow", null, card("Where threads waited", null, table.element, remarks(report.waits)), detail)],
        ["Longest", longestWaits],
        ["By thread", () => card("Which threads waited", null, sectionTable(report.wait_threads))],
    ]);
    const reasons = card(
        `Threads spent ${format("duration", members.wait_ns)} off the CPU`,
        `${members.mode} mode`,
        sharesStrip(members.reasons.map((row) => [`${row.reason} (${format("percent", row.wait_pct)})`, row.wait_ns])),
    );
    const show = (parameters) => {
        const named = rows.filter((row) => row.function === parameters.get("name"));
        const wanted = named.find(({ line }) => `${line}` === parameters.get("line")) || named[0];
        if (wanted) choose(0);
        if (wanted || (!table.selected && rows.length)) table.select(wanted || rows[0]);
    };
    return { content: [notices(warnings), reasons, make("div.toolbar", null, buttons), body], show };
}
