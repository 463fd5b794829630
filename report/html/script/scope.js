/* Says which part of the recording the page shows, and how to ask kreport for the same. */
/* global report, timeSteps, measures, sampledMeasure, chosenMeasure, currentPart, isNarrowed, routeHere, go, make,
   absence, prose, format, present */
/* exported timeOption, spanText, commandFor, commandNote, scopeChips, wholeReportNotice, measureMenu, withCosts,
   canNarrowByTime */
"use strict";

const NS_PER_S = 1000000000n;

const canNarrowByTime = measures.some((measure) => measure.by_time);

/**
 * @param {{first: number, last: number}} steps
 * @param {function(number): string} [spell] - a time on the axis
 * @returns {string} as --time takes it
 */
function timeOption({ first, last }, spell = (ns) => `${fixedSeconds(ns)}s`) {
    const endNs = last + 1 < timeSteps.length ? timeSteps[last + 1].time_ns : report.words.end_ns;
    return `${spell(timeSteps[first].time_ns)}..${present(endNs) ? spell(endNs) : ""}`;
}

const fixedSeconds = (ns) => (ns / 1e9).toFixed(9).replace(/\.?0+$/, "");

/**
 * @param {number} ns - on the axis
 * @returns {string} in ISO 8601
 */
function clockTime(ns) {
    const unixNs = BigInt(report.words.clock_origin_ns) + BigInt(ns);
    const whole = new Date(Number(unixNs / NS_PER_S) * 1000).toISOString().replace(/\..*/, "");
    return `${whole}.${`${unixNs % NS_PER_S}`.padStart(9, "0")}Z`;
}

/**
 * @param {{first: number, last: number}} steps
 * @returns {string}
 */
function spanText({ first, last }) {
    const endNs = timeSteps[last].time_ns + timeSteps[last].duration_ns;
    const decimals = (fixedSeconds(timeSteps[0].duration_ns).split(".")[1] || "").length;
    return [timeSteps[first].time_ns, endNs].map((ns) => `${(ns / 1e9).toFixed(Math.min(decimals, 3))} s`).join(" to ");
}

/**
 * @param {string} start - like "kreport locks"
 * @param {Measure} [measure] - for a view that takes one
 * @returns {string} for the part that the page is narrowed to
 */
function commandFor(start, measure) {
    const { words } = report;
    const { steps, pid, tid } = currentPart();
    const quoted = (word) => (/^[\w.:/-]+$/.test(word) ? word : `'${word.replace(/'/g, "'\\''")}'`);
    return [
        start,
        words.inputs,
        measure && (measure === sampledMeasure ? words.measure : ` --weight ${quoted(measure.name)}`),
        present(pid) ? ` --pid ${pid}` : words.pid,
        present(tid) ? ` --tid ${tid}` : words.tid,
        words.other_filters,
        steps ? ` --time ${timeOption(steps, words.clock_origin_ns ? clockTime : undefined)}` : words.time,
    ].join("");
}

/**
 * @param {string} start
 * @param {Measure} [measure]
 * @returns {HTMLElement}
 */
function commandNote(start, measure) {
    return make("p.note", null, "In a terminal: ", make("code.command", null, prose(commandFor(start, measure))));
}

/**
 * @param {string} what - has the figures of the whole report, like "This tab"
 * @param {string} start - of the command that would narrow them
 * @returns {Content}
 */
function wholeReportNotice(what, start) {
    return isNarrowed(currentPart()) && make(
        "p.notice.whole",
        null,
        make("b", null, `${what} is not narrowed:`),
        " its figures are of the whole report. For the chosen part, run ",
        make("code.command", null, prose(commandFor(start))),
    );
}

/**
 * @returns {Content} the filters that the report was written with, and those of the address
 */
function scopeChips() {
    const { words } = report;
    const { steps, pid, tid } = currentPart();
    const written = [words.pid, words.tid, words.other_filters, words.time].join("").trim();
    /* The last name is the one after exec. */
    const nameOf = (key, id, name) => (report.threads.filter((row) => row[key] === id).pop() || {})[name] || "";
    const chip = (key, text) => make("a.chip", { href: routeHere({ [key]: null }), title: "Remove this filter" }, text, make("span", { "aria-hidden": true }, "×"));
    const chips = [
        steps && chip("time", spanText(steps)),
        present(pid) && chip("pid", `process ${format("id", pid)} ${nameOf("pid", pid, "process")}`),
        present(tid) && chip("tid", `thread ${format("id", tid)} ${nameOf("tid", tid, "thread")}`),
    ].filter(Boolean);
    return [
        written && make("span", null, "Written with ", make("code", null, written)),
        chips.length > 0 && [make("span", null, "Narrowed to"), chips],
    ];
}

/**
 * @returns {Content}
 */
function measureMenu() {
    const option = (measure) => make("option", { value: measure.name, selected: measure === chosenMeasure() ? "" : null }, measure.title);
    const change = ({ target }) => go(routeHere({ weight: target.value, zoom: null }));
    return measures.length > 1 && make("select", { id: "measure", "aria-label": "Measure", change }, measures.map(option));
}

/**
 * @param {Measure} measure
 * @param {string} start - of the command that shows the same
 * @param {function(Costs): Content} draw
 * @returns {Content} or why the part has none
 */
function withCosts(measure, start, draw) {
    const part = currentPart();
    if (!measure.canNarrowTo(part)) {
        const way = part.steps && !measure.by_time ? "time" : "thread";
        return [absence(`The page cannot narrow this measure by ${way}`, "remove that filter, or run the command below"), commandNote(start, measure)];
    }
    const costs = measure.within(part);
    if (costs.shown) return draw(costs);
    return [absence("Nothing in this part", `it has no ${measure.items}. Remove a filter, or choose another measure`), commandNote(start, measure)];
}
