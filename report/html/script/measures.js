/* What each measure comes to in a part of the recording, from the sums that pieces.h describes. */
/* global report, sectionOf, digitReader, stackTree, parameter, format, counted, fixed, present */
/* exported timeSteps, threadRows, measures, measureNamed, sampledMeasure, chosenMeasure, currentPart,
   isNarrowed, hasThread, stepAt */
"use strict";

/**
 * @typedef {Object} Part - of the report, as --time, --pid and --tid would choose it
 * @property {?{first: number, last: number}} steps
 * @property {?number} pid
 * @property {?number} tid
 */

const timeSteps = sectionOf("timeline").rows || [];
const threadRows = new Map(report.threads.map((row) => [row.id, row]));

/**
 * @param {number} ns
 * @returns {number} a time outside the steps falls into the first or the last
 */
function stepAt(ns) {
    const after = timeSteps.findIndex((step) => step.time_ns > ns);
    return after < 0 ? timeSteps.length - 1 : Math.max(0, after - 1);
}

/**
 * @param {?string} text - like "2s..3.5s"; either end may be missing
 * @returns {?{first: number, last: number}} those that it touches, unless that is all of them
 */
function stepsOf(text) {
    const [, from, to] = /^(?:(\d+(?:\.\d+)?)s?)?\.\.(?:(\d+(?:\.\d+)?)s?)?$/.exec(text) || [];
    const first = stepAt(Math.round((from || 0) * 1e9));
    const last = Math.max(first, stepAt(Math.round((to || Infinity) * 1e9) - 1));
    return first > 0 || last < timeSteps.length - 1 ? { first, last } : null;
}

/**
 * @returns {Part} what the address names
 */
function currentPart() {
    const idOf = (key) => (/^\d+$/.test(parameter(key)) ? Number(parameter(key)) : null);
    return { steps: timeSteps.length ? stepsOf(parameter("time")) : null, pid: idOf("pid"), tid: idOf("tid") };
}

const hasThread = ({ pid, tid }) => present(pid) || present(tid);
const isNarrowed = (part) => present(part.steps) || hasThread(part);

/** A measure within one part. */
class Costs {
    /**
     * @param {Measure} measure
     * @param {Part} part
     */
    constructor(measure, part) {
        Object.assign(this, { measure, part, base: 0, shown: 0, samples: 0, shownSamples: 0, stitched: 0 });
        const { nodes, samples, stitched } = measure.sums;
        /* What was counted over a span cannot be shared out as the text views do it. */
        this.isCounted = measure.is_counted;
        measure.each(part, (sum, weight, share) => {
            this.base += weight;
            this.samples += samples[sum];
            if (share < 1) this.isCounted = false;
            if (stitched[sum]) this.stitched += weight;
            if (!nodes[sum]) return;
            this.shown += weight;
            this.shownSamples += samples[sum];
        });
    }

    /**
     * @param {number} weight
     * @returns {number}
     */
    pct(weight) {
        return (100 * weight) / this.base;
    }

    /**
     * @returns {NodeSums}
     */
    get byNode() {
        if (this.nodeSums) return this.nodeSums;
        const { parentOf } = stackTree;
        const { nodes } = this.measure.sums;
        const self = new Float64Array(parentOf.length);
        this.measure.each(this.part, (sum, weight) => (self[nodes[sum]] += weight));
        self[0] = 0;
        const total = self.slice();
        for (let node = total.length - 1; node > 0; node--) total[parentOf[node]] += total[node];
        this.nodeSums = { self, total };
        return this.nodeSums;
    }

    /**
     * @param {string} field - of the sums: "nodes", "threads" or "labels"
     * @param {function(number): *} keyOf - that field's value
     * @returns {Array<{key: *, example: number, weight: number}>} of what is shown, heaviest first
     */
    groups(field, keyOf) {
        const { nodes, [field]: values } = this.measure.sums;
        const byValue = new Map();
        this.measure.each(this.part, (sum, weight) => {
            if (nodes[sum] && weight) byValue.set(values[sum], (byValue.get(values[sum]) || 0) + weight);
        });
        const groups = new Map();
        for (const [example, weight] of byValue) {
            const key = keyOf(example);
            if (!groups.has(key)) groups.set(key, { key, example, weight: 0 });
            groups.get(key).weight += weight;
        }
        return Array.from(groups.values()).sort((a, b) => b.weight - a.weight || a.example - b.example);
    }

    /**
     * @returns {string} the title of the text views
     */
    get caption() {
        const { measure } = this;
        const named = !measure.is_amount && measure.event && measure.event !== measure.items;
        const count = this.isCounted &&
            `${counted(this.samples, measure.items.replace(/s$/, ""), measure.items)}${named ? ` of ${measure.event}` : ""}`;
        const stitchedPct = this.pct(this.stitched);
        return [
            [measure.is_stated && `${measure.spell(this.base)} ${measure.phrase}`, count].filter(Boolean).join(" in "),
            (report.words.narrows || isNarrowed(this.part)) && ", after the filters",
            this.shownSamples !== this.samples && `; --focus and --ignore leave ${fixed(this.pct(this.shown), 1)}%`,
            measure.unsampled && `; ${measure.unsampled}`,
            stitchedPct > 0 && `; ${stitchedPct < 0.1 ? "under 0.1" : fixed(stitchedPct, 1)}% has stitched callers`,
        ].filter(Boolean).join("");
    }
}

/** Something that --weight takes. It has the members of page_measure in stacks.c. */
class Measure {
    /**
     * @param {Row} row
     * @param {number} index
     */
    constructor(row, index) {
        Object.assign(this, row, { index, type: row.columns.find(({ key }) => key === "amount").type });
    }

    /**
     * @param {number} weight
     * @returns {string}
     */
    spell(weight) {
        return format(this.type, Math.round(weight)) + this.unit;
    }

    /**
     * @returns {Object<string, *>} an array for each field of the sums. Node 0 is what is not shown
     */
    get sums() {
        if (this.unpacked) return this.unpacked;
        const next = digitReader(`sums-${this.index}`);
        const spans = Array.from({ length: next() }, () => ({ fromNs: next(), lengthNs: next() }));
        const count = next();
        const [nodes, stitched, threads, whens, labels] = Array.from({ length: 5 }, () => new Int32Array(count));
        const [samples, weights] = [new Float64Array(count), new Float64Array(count)];
        for (let sum = 0, stack = 0, single = 0; sum < count; sum++) {
            const head = next();
            stack += Math.floor(head / 4);
            nodes[sum] = stackTree.nodeOfStack[stack];
            stitched[sum] = head & 2;
            threads[sum] = next();
            if (this.by_time) whens[sum] = next();
            if (this.labels.length) labels[sum] = next() - 1;
            samples[sum] = next();
            weights[sum] = head & 1 ? samples[sum] * single : next();
            if (samples[sum] === 1) single = weights[sum];
        }
        this.unpacked = { spans, nodes, stitched, threads, whens, labels, samples, weights };
        return this.unpacked;
    }

    /**
     * @param {Part} part
     * @returns {boolean}
     */
    canNarrowTo(part) {
        return (this.by_time || !part.steps) && (this.by_thread || !hasThread(part));
    }

    /**
     * @param {{first: number, last: number}} steps
     * @returns {Array<number>} for each step and then each span, how much of it lies in them
     */
    shares({ first, last }) {
        const fromNs = timeSteps[first].time_ns;
        const toNs = last + 1 < timeSteps.length ? timeSteps[last + 1].time_ns : Infinity;
        const ofSpan = (span) => Math.max(0, Math.min(toNs, span.fromNs + span.lengthNs) - Math.max(fromNs, span.fromNs)) / span.lengthNs;
        return timeSteps.map((step, index) => Number(index >= first && index <= last)).concat(this.sums.spans.map(ofSpan));
    }

    /**
     * @param {Part} part
     * @param {function(number, number, number)} visit - gets a sum's index, its weight in the part, and that share
     */
    each({ steps, pid, tid }, visit) {
        const { threads, whens, weights } = this.sums;
        const shares = steps && this.shares(steps);
        const chosen = [];
        for (const row of report.threads) chosen[row.id] = (pid === null || row.pid === pid) && (tid === null || row.tid === tid);
        for (let sum = 0; sum < weights.length; sum++) {
            const share = shares ? shares[whens[sum]] : 1;
            if (share && chosen[threads[sum]]) visit(sum, share < 1 ? Math.round(weights[sum] * share) : weights[sum], share);
        }
    }

    /**
     * @param {Part} part - its steps do not matter
     * @returns {{weights: Array<number>, samples: Array<number>}} of what is shown, by step
     */
    byStep(part) {
        const { nodes, whens, spans, samples: counts } = this.sums;
        const [weights, samples] = [timeSteps.map(() => 0), timeSteps.map(() => 0)];
        this.each({ ...part, steps: null }, (sum, weight) => {
            const span = spans[whens[sum] - timeSteps.length];
            if (!nodes[sum]) return;
            if (!span) {
                weights[whens[sum]] += weight;
                samples[whens[sum]] += counts[sum];
                return;
            }
            const endNs = span.fromNs + span.lengthNs;
            for (let step = stepAt(span.fromNs); step < timeSteps.length && timeSteps[step].time_ns < endNs; step++) {
                const { time_ns: fromNs, duration_ns: lengthNs } = timeSteps[step];
                const overlapNs = Math.min(endNs, fromNs + lengthNs) - Math.max(span.fromNs, fromNs);
                weights[step] += (weight * Math.max(0, overlapNs)) / span.lengthNs;
            }
        });
        return { weights, samples };
    }

    /**
     * @param {Part} part
     * @returns {Costs} kept until another part is asked for
     */
    within(part) {
        if (!this.kept || JSON.stringify(this.kept.part) !== JSON.stringify(part)) this.kept = new Costs(this, part);
        return this.kept;
    }

    /**
     * @param {Part} part
     * @returns {Costs} without displacing what within() keeps
     */
    glance(part) {
        return new Costs(this, part);
    }
}

const measures = report.measures.map((row, index) => new Measure(row, index));
const sampledMeasure = measures.find((measure) => measure.is_sampled);
const measureNamed = (name) => measures.find((measure) => measure.name === name);
const chosenMeasure = () => measureNamed(parameter("weight")) || sampledMeasure || measures[0];
