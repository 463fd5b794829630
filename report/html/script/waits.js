/* The tab of time off the CPU. */
/* global sectionOf, parameter, make, card, notices, chooser, absence, remarks, stackList, format, roleNote,
   sharesStrip, waitsInPart, DataTable, tableWithDetail, sectionTable */
/* exported waitsPanel */
"use strict";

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
    const section = sectionOf("waits", "event");
    if (section.missing) return absence("No single waits", section.missing);
    const describe = (wait) => card(
        "This wait",
        wait.clock,
        roleNote(wait),
        stackList(wait.stack),
        wait.waker_stack && wait.waker_stack.length > 0 && [make("h3", null, `Woken by thread ${wait.waker_tid}`), stackList(wait.waker_stack)],
    );
    return tableWithDetail(section.rows, "wait", (table) => card("The longest single waits", null, table, remarks(section)), describe);
}

/**
 * @returns {Content}
 */
function waitSites() {
    const section = sectionOf("waits", "site");
    const named = section.rows.filter((row) => row.function === parameter("name"));
    const wanted = named.find(({ line }) => `${line}` === parameter("line")) || named[0];
    return tableWithDetail(section.rows, "site", (table) => card("Where threads waited", null, table, remarks(section)), siteDetail, wanted);
}

/**
 * @returns {Panel}
 */
function waitsPanel() {
    const { members, missing, warnings } = sectionOf("waits");
    if (missing) return { content: absence("No waits were recorded", missing) };
    const { buttons, body } = chooser([
        ["By call site", waitSites],
        ["Longest", longestWaits],
        ["By thread", () => card("Which threads waited", null, sectionTable(sectionOf("waits", "thread"), { name: "thread" }))],
    ]);
    const reasons = card(
        `Threads spent ${format("duration", members.wait_ns)} off the CPU`,
        `${members.mode} mode`,
        sharesStrip(members.reasons.map((row) => [`${row.reason} (${format("percent", row.wait_pct)})`, row.wait_ns]), members.wait_ns),
    );
    const narrowed = waitsInPart("wait", "kreport waits", { key: "subject", heading: "Reason", type: "text" });
    return { content: [notices(warnings), narrowed, reasons, make("div.toolbar", null, buttons), body] };
}
