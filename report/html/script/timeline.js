/* Curves over the time of the recording, one under the other, with one cursor. Dragging narrows the page. */
/* global sectionOf, timeSteps, stackTree, functionRows, sampledMeasure, measureNamed, currentPart, hasThread,
   canNarrowByTime, timeOption, spanText, currentTab, parameter, routeHere, go, make, fill, card, note, format,
   present, functionLink */
/* exported timelineCard, timeStrip, curvePicture, columnOfTimeline, peakOf */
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
/* The page sums these itself for the chosen threads. */
const THREAD_CURVES = ["cpus_busy", "samples", "lock_wait_ns"];
const TICK_LIMIT = 8;

/**
 * @param {string} key
 * @returns {(Column|undefined)}
 */
function columnOfTimeline(key) {
    return (timeSteps.columns || []).find((column) => column.key === key);
}

/**
 * @param {string} key
 * @param {Array<Row>} [rows]
 * @returns {number}
 */
function peakOf(key, rows = timeSteps) {
    return Math.max(0, ...rows.map((row) => row[key] || 0));
}

/**
 * @returns {Array<Row>} the steps, with THREAD_CURVES as they are for the chosen threads
 */
function narrowedSteps() {
    const part = currentPart();
    if (!hasThread(part) || !canNarrowByTime) return timeSteps;
    const [running, waiting] = [sampledMeasure, measureNamed("lock")].map((measure) => measure && measure.by_time && measure.byStep(part));
    return timeSteps.map((row, step) => {
        const summed = (key, value) => ({ [key]: row[key] && (present(value) && value !== false ? value : null) });
        return {
            ...row,
            ...summed("samples", running && running.samples[step]),
            ...summed("cpus_busy", running && (row.cpus_busy * running.weights[step]) / row.cpu_ns),
            ...summed("lock_wait_ns", waiting && Math.round(waiting.weights[step])),
        };
    });
}

/**
 * Steps, with gaps where nothing was measured.
 * @param {string} key - of a column of the timeline
 * @param {string} tone
 * @param {Array<Row>} [rows]
 * @returns {SVGSVGElement}
 */
function curvePicture(key, tone, rows = timeSteps) {
    const top = columnOfTimeline(key).type === "percent" ? 100 : peakOf(key, rows) || 1;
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
        return fits && make(index > 0.8 * rows.length ? "span.late" : "span", { style }, format("duration", row.time_ns));
    });
    return make("div.axis", null, ticks);
}

/**
 * @param {number} step
 * @returns {Content} what the chosen threads did in it
 */
function describeStep(step) {
    const part = { ...currentPart(), steps: { first: step, last: step } };
    let row = timeSteps[step];
    if (hasThread(part) && canNarrowByTime) {
        const costs = sampledMeasure && sampledMeasure.by_time && sampledMeasure.glance(part);
        const [top] = costs ? costs.groups("nodes", (node) => stackTree.functionAt[node]) : [];
        row = top ? { top_function: functionRows.get(top.key).function, top_function_pct: (100 * top.weight) / costs.shown } : {};
    }
    const running = row.top_function ? [`: ${format("percent", row.top_function_pct)} in `, functionLink({ function: row.top_function })] : ": no samples";
    const waiting = row.top_wait_function && ["; lock waits mostly in ", functionLink({ function: row.top_wait_function })];
    return [make("b", null, spanText(part.steps)), running, waiting];
}

/** Curves with a cursor, and the chosen time lit. A drag, or Shift with the arrows and then Enter, chooses another. */
class TimePlot {
    /**
     * @param {Array<SVGSVGElement>} curves
     * @param {function({first: number, last: number})} describe - what the cursor is on
     */
    constructor(curves, describe) {
        const { steps } = currentPart();
        Object.assign(this, { describe, anchor: -1, at: steps ? steps.first : -1, isDragging: false });
        this.cursor = make("div.cursor", { hidden: "" });
        const shades = steps && [[0, steps.first - 1], [steps.last + 1, timeSteps.length - 1]].map(([first, last]) => make("div.shade", { style: this.styleOf({ first, last }) }));
        const listeners = {
            pointerdown: (event) => this.press(event),
            pointermove: (event) => this.move(this.stepUnder(event), this.isDragging),
            pointerup: () => this.release(),
            pointercancel: () => (this.isDragging = false),
            keydown: (event) => this.followKey(event),
        };
        const label = "Timeline. Arrow keys move, Shift selects, and Enter narrows the page.";
        this.element = make("div.plot", { id: "plot", tabindex: 0, role: "group", "aria-label": label, ...listeners }, curves, shades, this.cursor);
    }

    /**
     * @param {{first: number, last: number}} steps
     * @returns {string}
     */
    styleOf({ first, last }) {
        return `left:${(100 * first) / timeSteps.length}%;width:${(100 * (last - first + 1)) / timeSteps.length}%`;
    }

    /**
     * @param {PointerEvent} event
     * @returns {number}
     */
    stepUnder({ clientX }) {
        const { left, width } = this.element.getBoundingClientRect();
        return Math.floor(((clientX - left) / width) * timeSteps.length);
    }

    /**
     * @param {number} step
     * @param {boolean} extend - what the cursor covers
     */
    move(step, extend) {
        this.at = Math.max(0, Math.min(timeSteps.length - 1, step));
        if (!extend || this.anchor < 0) this.anchor = this.at;
        this.steps = { first: Math.min(this.anchor, this.at), last: Math.max(this.anchor, this.at) };
        this.cursor.hidden = false;
        this.cursor.style = this.styleOf(this.steps);
        this.describe(this.steps);
    }

    /**
     * @param {PointerEvent} event
     */
    press(event) {
        if (event.button) return;
        this.element.setPointerCapture(event.pointerId);
        this.isDragging = canNarrowByTime;
        this.move(this.stepUnder(event), false);
    }

    /** A mere click changes nothing. */
    release() {
        if (this.isDragging && this.anchor !== this.at) this.narrow();
        this.isDragging = false;
    }

    /** To what the cursor covers. */
    narrow() {
        if (canNarrowByTime && this.steps) go(routeHere({ time: timeOption(this.steps) }));
    }

    /**
     * @param {KeyboardEvent} event
     */
    followKey(event) {
        const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
        if (event.key === "Enter") this.narrow();
        if (!step || event.altKey) return;
        event.preventDefault();
        this.move(this.at + step, event.shiftKey && canNarrowByTime);
    }
}

const firstCurve = () => (timeSteps.some((row) => present(row.cpus_busy)) ? CURVES[0] : ["samples", "Samples", "cpu"]);

/**
 * @returns {Content} one low curve, to narrow by from any tab that follows
 */
function timeStrip() {
    if (!canNarrowByTime) return null;
    const isWaiting = ["locks", "waits"].includes(currentTab()) || ["lock", "wait"].includes(parameter("weight"));
    const [key, label, tone] = isWaiting && peakOf(CURVES[1][0]) ? CURVES[1] : firstCurve();
    const readout = make("span.dim", null, "Drag to narrow");
    const plot = new TimePlot([curvePicture(key, tone, narrowedSteps())], (steps) => fill(readout, spanText(steps)));
    return make("div.timeline.low", null, make("div.labels", null, make("div", null, make("b", null, label), readout)), plot.element);
}

/**
 * @returns {HTMLElement}
 */
function timelineCard() {
    const { missing, title, members } = sectionOf("timeline");
    if (missing) return card("Timeline", null, note(`No timeline: ${missing}.`));
    const rows = narrowedSteps();
    const curves = [firstCurve(), ...CURVES.slice(1)].filter(([key]) => peakOf(key) > (key === firstCurve()[0] ? 0 : 0.01));
    if (!curves.length) return card("Timeline", title, note("Nothing was sampled."));
    const spell = (key, value) => format(columnOfTimeline(key).type, value);
    const peakText = (key) => `up to ${spell(key, peakOf(key, rows))}`;
    const values = curves.map(([key]) => make("span.dim", null, peakText(key)));
    const labels = curves.map(([, label], index) => make("div", null, make("b", null, label), values[index]));
    const readout = make("p.readout", { "aria-live": "polite" }, `Point at a moment${canNarrowByTime ? ", or drag across a span to narrow the page to it" : ""}.`);
    const plot = new TimePlot(curves.map(([key, , tone]) => curvePicture(key, tone, rows)), (steps) => {
        const isOne = steps.first === steps.last;
        curves.forEach(([key], index) => fill(values[index], isOne ? spell(key, rows[steps.first][key]) : peakText(key)));
        fill(readout, isOne ? describeStep(steps.first) : make("b", null, spanText(steps)));
    });
    const spike = rows === timeSteps ? rows.findIndex((row) => row.time_ns === members.most_contended_time_ns) : -1;
    const whole = curves.filter(([key]) => hasThread(currentPart()) && !(canNarrowByTime && THREAD_CURVES.includes(key))).map(([, label]) => label);
    return card(
        "Timeline",
        title,
        make("div.timeline", null, make("div.labels", null, labels), plot.element, timeAxis(rows)),
        readout,
        spike >= 0 && note("Most contended: ", describeStep(spike)),
        whole.length > 0 && note(`Not narrowed to the chosen process or thread: ${whole.join("; ")}.`),
    );
}
