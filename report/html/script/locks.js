/* The locks tab, and what the tab of waits shares with it. */
/* global sectionOf, measureNamed, currentPart, isNarrowed, withCosts, wholeReportNotice, costColumns, parameter,
   routeTo, link, make, fill, card, notices, tiles, chooser, absence, remarks, stackList, functionLink, placeLink,
   placeOf, format, present, counted, DataTable, sectionTable, sharesStrip, histogram */
/* exported locksPanel, waitsInPart, roleNote */
"use strict";

/**
 * @param {Row} row
 * @returns {Content} its role, and the evidence for it
 */
function roleNote(row) {
    return row.role && make("p.role", null, "Role: ", make("b", null, row.role), `, as ${row.because}.`);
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
 * @returns {Content} the parts that the text view names
 */
function waitParts(lock) {
    const isQueueKnown = present(lock.runqueue_ns);
    const restNs = lock.wait_ns - lock.blame_ns - (isQueueKnown ? lock.runqueue_ns + lock.spin_ns : 0);
    const isBetween = present(lock.blame_ns) && !lock.open_waits && restNs > Math.floor(lock.wait_ns / 50);
    const between = isQueueKnown ? "between holders" : "between holders (waking up, or waiting for a CPU)";
    const parts = [
        ["for a holder", lock.blame_ns],
        ["for a CPU", lock.runqueue_ns],
        [lock.lock === "GIL" ? "for a holder that was not running" : between, isBetween ? restNs : 0],
        ["spinning", lock.spin_ns],
    ];
    return sharesStrip(parts, lock.wait_ns);
}

/**
 * @param {Row} lock
 * @returns {Array<*>} a tile that says whether the time is exact, an estimate or a lower bound
 */
function heldFigure(lock) {
    if (!present(lock.hold_ns) && present(lock.hold_at_least_ns)) return ["Held at least", "duration", lock.hold_at_least_ns];
    const { heading } = sectionOf("locks").rows.columns.find(({ key }) => key === "hold_ns");
    return [heading === "held" ? "Held" : "Held, estimated", "duration", lock.hold_ns];
}

/**
 * @param {Row} lock
 * @returns {Content} where it was held, or else by whom, if a deadlock tells; or nothing
 */
function holdersOf(lock) {
    if (lock.holders.length) return siteTable(lock.holders);
    const members = sectionOf("locks", "lock").rows.filter(({ group }) => group === lock.group).map((row) => row.lock);
    const stuck = sectionOf("locks").members.deadlocks.flatMap(({ threads }) => threads);
    const holders = stuck.filter((thread) => [lock.lock, ...members].includes(thread.waits_for)).map((thread) => thread.held_by_tid);
    return holders.length > 0 && make("p", null, `Thread ${Array.from(new Set(holders)).join(" and thread ")}, in the deadlock above.`);
}

/**
 * @param {Row} lock
 * @returns {HTMLElement}
 */
function lockDetail(lock) {
    const half = (heading, content) => content && make("div", null, make("h3", null, heading), content);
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
            half("Who held it meanwhile", holdersOf(lock)),
        ),
    );
}

/**
 * @param {Row} deadlock
 * @returns {HTMLElement}
 */
function deadlockCard(deadlock) {
    const frameItem = (frame) => make("li", null, functionLink(frame), " ", placeLink(frame));
    const awaited = ({ kind, waits_for: lock, held_by_tid: holder }) =>
        kind === "futex" ? `thread ${holder} to end.` : [`the ${kind} `, make("b.name", null, lock), `, which thread ${holder} holds.`];
    const member = (thread) => make(
        "div",
        null,
        make("p", null, make("b", null, `${thread.thread} (${thread.tid})`), " waits for ", awaited(thread)),
        make("ol.stack", null, thread.frames.filter((frame) => frame.function).map(frameItem)),
    );
    const element = card("Deadlock", `seen at ${format("duration", deadlock.time_ns)}`, make("div.halves", null, deadlock.threads.map(member)));
    element.classList.add("deadlock");
    return element;
}

/**
 * @param {string} name - of the measure
 * @param {string} start - of the command of its view
 * @param {Column} subject - what the measure's labels name
 * @returns {Content} while the page is narrowed: the waits of that part, and a notice on what follows them
 */
function waitsInPart(name, start, subject) {
    const measure = measureNamed(name);
    if (!isNarrowed(currentPart())) return null;
    const draw = (costs) => {
        const table = (keyOf, columns) => {
            const rows = costs
                .groups("labels", (label) => keyOf(measure.labels[label]))
                .map(({ example, weight }) => ({ ...measure.labels[example], place: placeOf(measure.labels[example]) || null, self: weight, self_pct: costs.pct(weight) }));
            return new DataTable(rows, { columns: [...costColumns(measure, "Share"), subject, ...columns], limit: 8, quiet: true }).element;
        };
        const site = [{ key: "function", heading: "Function", type: "function" }, { key: "place", heading: "Source", type: "path" }];
        return card(
            `In the chosen part: ${costs.caption}`,
            link(routeTo("flame", { weight: name }), "Show the stacks"),
            make("div.subjects", null, table((label) => label.subject, [])),
            make("h3", null, "Who waited"),
            make("div.sites", null, table((label) => JSON.stringify(label), site)),
        );
    };
    return [measure && withCosts(measure, "kreport hotspots", draw), wholeReportNotice("What follows", start)];
}

/**
 * As in the text, what waits for work or for a result is not ranked among the locks.
 * @param {string} by - "group" or "lock"
 * @returns {Content}
 */
function lockCards(by) {
    const section = sectionOf("locks", by);
    const { rows } = section;
    const detail = make("div", null);
    const select = (lock) => {
        tables.forEach((table) => table.highlight(lock));
        fill(detail, lockDetail(lock));
    };
    const tableOf = (name, limit, isIn) => {
        const part = Object.assign(rows.filter(isIn), { columns: rows.columns });
        return new DataTable(part, { name, limit, quiet: true, select, address: (lock) => ({ lock: null, [by === "lock" ? "single" : "group"]: rows.indexOf(lock) + 1 }) });
    };
    const tables = [
        tableOf("ranked", 8, ({ idle }) => !idle),
        tableOf("dependency", 5, ({ idle, role }) => idle && role === "dependency"),
        tableOf("idle", 5, ({ idle, role }) => idle && role !== "dependency"),
    ];
    const single = sectionOf("locks", "lock").rows.find(({ lock }) => lock === parameter("lock"));
    const named = rows.find(({ group }) => group === (single ? single.group : parameter("lock")));
    if (rows.length) select(named || rows[parameter(by === "lock" ? "single" : "group") - 1] || rows[0]);
    const [ranked, ...others] = tables;
    const headings = ["Dependencies: waiting for a result", "Idle: waiting for work, not for a lock"];
    for (const { body } of others) body.addEventListener("click", () => detail.scrollIntoView({ block: "nearest" }));
    return [
        make("div.ranked", null, card(section.title, null, ranked.rows.length > 0 && ranked.element, remarks(section))),
        detail,
        others.map((table, index) => table.rows.length > 0 && card(headings[index], "Not contention", table.element)),
    ];
}

/**
 * @returns {Panel}
 */
function locksPanel() {
    const { members, missing, warnings } = sectionOf("locks");
    if (missing) return { content: absence("No locks were recorded", missing) };
    const plain = (by) => card(sectionOf("locks", by).title, null, sectionTable(sectionOf("locks", by), { name: by }));
    const { buttons, body } = chooser([
        ["By group", () => lockCards("group")],
        ["By lock", () => lockCards("lock")],
        ["By call site", () => plain("site")],
        ["By lock function", () => plain("function")],
        ["By thread", () => plain("thread")],
    ]);
    const narrowed = waitsInPart("lock", "kreport locks", { key: "subject", heading: "Lock", type: "function" });
    return { content: [notices(warnings), narrowed, members.deadlocks.map(deadlockCard), make("div.toolbar", null, buttons), body] };
}
