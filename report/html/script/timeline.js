/* Curves over the time of the recording, one under the other, with one cursor. */
/* global report, make, fill, card, note, format, present, functionLink */
/* exported timelineCard, curvePicture, columnOfTimeline */
"use strict";

/* Each is left out if it is flat at zero. */
const CURVES = [
    ["cpus_busy", "Target's CPUs", "cpu"],
    ["lock_wait_ns", "Lock wait", "wait"],
    ["target_waiting_threads", "Waiting for a CPU", "wait"],
    ["throttled_cpus", "Held by quota", "wait"],
    ["gc_pause_ns", "GC pauses", "wait"],
    ["gc_after_bytes", "Heap after GC", "other"],
    ["heap_bytes", "Heap", "other"],
    ["target_rss_bytes", "Resident memory", "other"],
    ["machine_busy_pct", "Machine busy", "other"],
];
const TICK_LIMIT = 8;

/**
 * @param {string} key
 * @returns {(Column|undefined)}
 */
function columnOfTimeline(key) {
    return (report.timeline.rows || { columns: [] }).columns.find((column) => column.key === key);
}

/**
 * @param {string} key
 * @returns {number}
 */
function peakOf(key) {
    return Math.max(...report.timeline.rows.map((row) => row[key] || 0));
}

/**
 * Steps, with gaps where nothing was measured.
 * @param {string} key - of a column of the timeline
 * @param {string} tone
 * @returns {SVGSVGElement}
 */
function curvePicture(key, tone) {
    const { rows } = report.timeline;
    const top = columnOfTimeline(key).type === "percent" ? 100 : peakOf(key) || 1;
    let area = "";
    let edge = "";
    rows.forEach((row, index) => {
        if (!present(row[key])) return;
        const y = (100 - (96 * row[key]) / top).toFixed(1);
        area += `M${index} 100V${y}h1V100z`;
        edge += index && present(rows[index - 1][key]) ? `V${y}h1` : `M${index} ${y}h1`;
    });
    const shape = (tag, attributes) => {
        const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
        for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
        return element;
    };
    const frame = { class: `curve ${tone}`, viewBox: `0 0 ${rows.length} 100`, preserveAspectRatio: "none" };
    return fill(shape("svg", frame), shape("path", { class: "area", d: area }), shape("path", { class: "edge", d: edge }));
}

/**
 * @param {Table} rows
 * @returns {HTMLElement}
 */
function timeAxis(rows) {
    const stride = [1, 2, 5, 10, 20, 25, 50].find((steps) => rows.length / steps <= TICK_LIMIT) || 100;
    const ticks = rows.map((row, index) => {
        const style = `left:${(100 * index) / rows.length}%`;
        const fits = index % stride === 0 && index < 0.96 * rows.length;
        return fits && make("span", { style }, format("duration", row.time_ns));
    });
    return make("div.axis", null, ticks);
}

/**
 * @param {Row} first
 * @param {Row} last
 * @returns {Content} what the cursor is on
 */
function describeSpan(first, last) {
    const endNs = last.time_ns + last.duration_ns;
    const span = make("b", null, `${format("duration", first.time_ns)} to ${format("duration", endNs)}`);
    if (first !== last) {
        const command = `kreport html --time ${first.time_ns / 1e9}s..${endNs / 1e9}s -o part.html`;
        return [span, ". For a report of this part alone: ", make("code", null, command)];
    }
    const waiting = first.top_wait_function && ["; lock waits mostly in ", functionLink({ function: first.top_wait_function })];
    if (!first.top_function) return [span, ": no samples", waiting];
    const share = format("percent", first.top_function_pct);
    return [span, `: ${share} in `, functionLink({ function: first.top_function }), waiting];
}

/**
 * Calls `mark` with the two ends of what the pointer or the keyboard is on.
 * @param {HTMLElement} plot
 * @param {number} count - of steps
 * @param {function(number, number)} mark
 */
function followCursor(plot, count, mark) {
    let anchor = -1;
    let at = -1;
    const move = (step, extend) => {
        at = Math.max(0, Math.min(count - 1, step));
        if (!extend || anchor < 0) anchor = at;
        mark(Math.min(anchor, at), Math.max(anchor, at));
    };
    const stepAt = ({ clientX }) => {
        const { left, width } = plot.getBoundingClientRect();
        return Math.floor(((clientX - left) / width) * count);
    };
    plot.addEventListener("pointerdown", (event) => move(stepAt(event), false));
    plot.addEventListener("pointermove", (event) => {
        if (event.buttons || anchor === at) move(stepAt(event), event.buttons !== 0);
    });
    plot.addEventListener("keydown", (event) => {
        const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
        if (!step) return;
        event.preventDefault();
        move(at + step, event.shiftKey);
    });
}

/**
 * @returns {HTMLElement}
 */
function timelineCard() {
    const { rows, missing, title } = report.timeline;
    if (missing) return card("Timeline", null, note(`No timeline: ${missing}.`));
    const curves = CURVES.filter(([key]) => peakOf(key) >= 0.01);
    if (!present(rows[0].cpus_busy)) curves.unshift(["samples", "Samples", "cpu"]);
    const spell = (key, value) => format(columnOfTimeline(key).type, value);
    const peakText = (key) => `up to ${spell(key, peakOf(key))}`;
    const values = curves.map(([key]) => make("span.dim", null, peakText(key)));
    const labels = curves.map(([, label], index) => make("div", null, make("b", null, label), values[index]));
    const cursor = make("div.cursor", { hidden: "" });
    const readout = make("p.readout", { "aria-live": "polite" }, "Point at a moment, or drag across a span.");
    const plot = make(
        "div.plot",
        { tabindex: 0, role: "group", "aria-label": "Timeline. Arrow keys move; Shift selects." },
        curves.map(([key, , tone]) => curvePicture(key, tone)),
        cursor,
    );
    followCursor(plot, rows.length, (first, last) => {
        cursor.hidden = false;
        cursor.style.left = `${(100 * first) / rows.length}%`;
        cursor.style.width = `${(100 * (last - first + 1)) / rows.length}%`;
        curves.forEach(([key], index) => {
            fill(values[index], first === last ? spell(key, rows[first][key]) : peakText(key));
        });
        fill(readout, describeSpan(rows[first], rows[last]));
    });
    const spike = rows.find((row) => row.time_ns === report.timeline.members.most_contended_time_ns);
    const chart = make("div.timeline", null, make("div.labels", null, labels), plot, timeAxis(rows));
    return card("Timeline", title, chart, readout, spike && note("Most contended: ", describeSpan(spike, spike)));
}
