/* Strips of shares, and histograms. */
/* global make, format, counted */
/* exported strip, sharesStrip, barChart, histogram */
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
 * @param {number} [leastNs] - of the whole; what the parts leave of it stays blank
 * @returns {Content}
 */
function strip(parts, leastNs = 0) {
    const shown = tonedParts(parts);
    const wholeNs = Math.max(leastNs, shown.reduce((sum, { ns }) => sum + ns, 0));
    const piece = ({ label, ns, tone }) => make(`span.${tone}`, { style: `width:${(100 * ns) / wholeNs}%`, title: label });
    return shown.length > 0 && make("div.strip", null, shown.map(piece));
}

/**
 * @param {Array<Array<*>>} parts - as for tonedParts()
 * @param {number} [leastNs] - as for strip()
 * @returns {Content} their strip and its legend
 */
function sharesStrip(parts, leastNs) {
    const entry = ({ label, ns, tone }) => make("li", null, make(`i.${tone}`, null), make("b", null, format("duration", ns)), ` ${label}`);
    const entries = tonedParts(parts).map(entry);
    return entries.length > 0 && [strip(parts, leastNs), make("ul.legend", null, entries)];
}

/**
 * @param {Array<{value: number, label: string, title: string}>} bars
 * @param {string} type - of their values
 * @param {string} [end] - labels where the last one ends
 * @returns {HTMLElement}
 */
function barChart(bars, type, end) {
    const most = Math.max(...bars.map(({ value }) => value));
    const labelEvery = Math.ceil(bars.length / 5);
    const columns = bars.map(({ value, label, title }, index) => {
        const figure = (value === most || bars.length <= 6) && make("em", null, format(type, value));
        return make(
            "div",
            { title, role: "img", "aria-label": title },
            value > 0 && make("span", { style: `height:${(100 * value) / most}%` }, figure),
            index % labelEvery === 0 && (!end || index + labelEvery <= bars.length) && make("small", null, label),
            end && index === bars.length - 1 && make("small.end", null, end),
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
    return barChart(bars, type, format("duration", buckets[buckets.length - 1].to_ns));
}
