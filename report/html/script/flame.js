/* The flame graph. It is drawn from all the stacks, so zooming finds ever finer frames, and a search misses none. */
/* global stackTree, functionRows, coveredBy, NO_FUNCTION, report, sectionOf, chosenMeasure, withCosts, measureMenu,
   commandNote, parameter, remember, routeHere, routeTo, go, make, fill, absence, segments, searchField, shortName, fixed,
   nameMatcher */
/* exported flamePanel */
"use strict";

const FLAME_ROW_PX = 18;
/* Narrower frames are only painted. */
const FLAME_LABELLED_PX = 24;
const FLAME_MATCH_COLOUR = "#d982f0";
const FLAME_HINT = "Click a frame to zoom; arrow keys and Enter do too. Esc resets; / searches.";

/** A frame: the nodes that have the same functions on their way from the graph's root. */
class Call {
    /**
     * @param {?Call} parent
     * @param {number} id - of its function
     */
    constructor(parent, id) {
        Object.assign(this, { parent, id, depth: parent ? parent.depth + 1 : 0, left: 0, weight: 0, inlined: true });
        this.nodes = [];
        this.weights = []; // of each node; upside down, that of the stack which climbed to it
        this.children = null;
    }

    /**
     * @returns {string}
     */
    get name() {
        return this.parent ? functionRows.get(this.id).function : "all";
    }

    /**
     * @returns {Row} its kind, of report.frame_kinds
     */
    get kind() {
        const row = functionRows.get(this.id);
        return report.frame_kinds[row ? row[this.inlined ? "inlined_kind" : "kind"] : 0];
    }

    /**
     * @returns {string} between its kind's two colours, by its name
     */
    get colour() {
        const { kind: { light, dark }, name } = this;
        let hash = 0;
        for (let at = Math.max(0, name.length - 24); at < name.length; at++) hash = (31 * hash + name.charCodeAt(at)) % 251;
        const channel = (shift) => Math.round(((light >> shift) & 255) * (1 - hash / 250) + ((dark >> shift) & 255) * (hash / 250));
        return `rgb(${channel(16)} ${channel(8)} ${channel(0)})`;
    }
}

/** The calls of some costs, each made when it is first needed. */
class CallTree {
    /**
     * @param {Costs} costs
     * @param {boolean} inverted
     */
    constructor(costs, inverted) {
        this.sums = costs.byNode;
        this.inverted = inverted;
        this.root = Object.assign(new Call(null, NO_FUNCTION), { weight: costs.shown, nodes: [0] });
    }

    /**
     * @param {Call} call
     * @param {function(number, number)} visit - gets each node that comes next, and its weight
     */
    eachNext(call, visit) {
        const { parentOf, firstChild, nextSibling } = stackTree;
        if (this.inverted && !call.parent) this.sums.self.forEach((weight, node) => visit(node, weight));
        else if (this.inverted) call.nodes.forEach((node, index) => visit(parentOf[node], call.weights[index]));
        else for (const node of call.nodes) for (let child = firstChild[node]; child; child = nextSibling[child]) visit(child, this.sums.total[child]);
    }

    /**
     * @param {Call} call
     * @returns {Array<Call>} widest first
     */
    childrenOf(call) {
        if (call.children) return call.children;
        const { places, placeAt, functionAt } = stackTree;
        const byFunction = new Map();
        this.eachNext(call, (node, weight) => {
            if (!node || !weight) return;
            if (!byFunction.has(functionAt[node])) byFunction.set(functionAt[node], new Call(call, functionAt[node]));
            const child = byFunction.get(functionAt[node]);
            child.nodes.push(node);
            child.weights.push(weight);
            child.weight += weight;
            child.inlined = child.inlined && places[placeAt[node]].inlined;
        });
        call.children = Array.from(byFunction.values()).sort((a, b) => b.weight - a.weight || a.id - b.id);
        call.children.reduce((left, child) => (child.left = left) + child.weight, call.left);
        call.nodes = call.weights = null;
        return call.children;
    }

    /**
     * @param {string} path - the ids of functions, with dots between
     * @returns {Call} as far along it as there are any
     */
    follow(path) {
        let call = this.root;
        for (const id of path.split(".")) {
            const child = this.childrenOf(call).find((each) => `${each.id}` === id);
            if (!child) break;
            call = child;
        }
        return call;
    }
}

/** One graph. A canvas has a pixel's row for each level, and elements with names lie over it. */
class Flame {
    /**
     * @param {Costs} costs
     * @param {boolean} inverted
     */
    constructor(costs, inverted) {
        Object.assign(this, { costs, inverted, tree: new CallTree(costs, inverted), matches: new Set(), rows: [] });
        this.current = this.zoomed = this.tree.follow(parameter("zoom") || "");
        this.canvas = make("canvas", null);
        this.labels = make("div", null);
        this.outline = make("div.outline", null);
        this.area = make(inverted ? "div.frames.inverted" : "div.frames", null, this.canvas, this.labels, this.outline);
        const listeners = {
            click: (event) => this.zoom(this.pointedAt(event)),
            mousemove: (event) => this.point(this.pointedAt(event)),
            keydown: (event) => this.walk(event),
        };
        this.window = make("div.flame-window.keeps-scroll", { id: "frames", tabindex: 0, "aria-label": FLAME_HINT, ...listeners }, this.area);
        this.window.classList.toggle("inverted", inverted);
        this.status = make("p.status", { "aria-live": "polite" }, FLAME_HINT);
        this.matched = make("b.matched", null);
        this.legend = make("ul.legend", null);
        new ResizeObserver(() => this.widthPx !== this.area.clientWidth && this.draw()).observe(this.area);
    }

    /**
     * @param {Call} call
     * @returns {Array<number>} the pixels at which it starts and ends
     */
    edgesOf(call) {
        const pixelAt = (weight) => Math.round(((weight - this.zoomed.left) / this.zoomed.weight) * this.widthPx);
        return [Math.max(0, pixelAt(call.left)), Math.min(this.widthPx, pixelAt(call.left + call.weight))];
    }

    /**
     * @param {Call} call
     * @returns {string} where it lies, as a style
     */
    boxOf(call) {
        const [from, to] = this.edgesOf(call);
        return `left:${from}px;width:${to - from}px;${this.inverted ? "top" : "bottom"}:${call.depth * FLAME_ROW_PX}px`;
    }

    /** Of the frames that share a pixel, the one in its middle stands for all. */
    layOut() {
        this.rows = [];
        for (let row = [this.tree.root]; row.length; ) {
            this.rows.push(row);
            row = row.flatMap((call) => this.tree.childrenOf(call)).filter((call) => {
                const [from, to] = this.edgesOf(call);
                return to > from;
            });
        }
    }

    /** Does nothing until it is on the screen. */
    draw() {
        this.widthPx = this.area.clientWidth;
        if (!this.widthPx) return;
        this.layOut();
        Object.assign(this.canvas, { width: this.widthPx, height: this.rows.length });
        this.area.style.height = `${this.rows.length * FLAME_ROW_PX}px`;
        const pen = this.canvas.getContext("2d");
        const labels = [];
        const kinds = new Set();
        for (const call of this.rows.flat()) {
            const [from, to] = this.edgesOf(call);
            const matches = this.matches.has(call.id);
            pen.fillStyle = matches ? FLAME_MATCH_COLOUR : call.colour;
            pen.globalAlpha = call.depth < this.zoomed.depth ? 0.6 : 1;
            pen.fillRect(from, this.inverted ? call.depth : this.rows.length - 1 - call.depth, to - from - (to - from > 3), 1);
            if (call.parent) kinds.add(call.kind);
            if (to - from >= FLAME_LABELLED_PX) labels.push(make(matches ? "div.frame.match" : "div.frame", { style: this.boxOf(call) }, shortName(call.name)));
        }
        fill(this.labels, labels);
        const entry = ({ legend, dark }) => make("li", null, make("i", { style: `background:#${dark.toString(16).padStart(6, "0")}` }), legend);
        fill(this.legend, report.frame_kinds.filter((kind) => kinds.has(kind)).map(entry));
        this.outline.style = this.boxOf(this.current);
    }

    /**
     * @param {MouseEvent} event
     * @returns {(Call|undefined)}
     */
    pointedAt({ clientX, clientY }) {
        const { left, top, bottom } = this.area.getBoundingClientRect();
        const row = this.rows[Math.floor((this.inverted ? clientY - top : bottom - clientY) / FLAME_ROW_PX)] || [];
        return row.find((call) => clientX - left >= this.edgesOf(call)[0] && clientX - left < this.edgesOf(call)[1]);
    }

    /**
     * @param {(Call|undefined)} call - to outline and describe
     */
    point(call) {
        if (!call) return;
        const { measure } = this.costs;
        const { module } = functionRows.get(call.id) || {};
        const figures = `${fixed(this.costs.pct(call.weight), 2)}%, ${measure.spell(call.weight)}`;
        const where = module ? `, ${call.inlined ? "inlined in" : "in"} ${module}` : "";
        const href = call.parent && routeTo("functions", { id: call.id, weight: parameter("weight") });
        this.current = call;
        this.outline.style = this.boxOf(call);
        this.window.title = `${call.name}\n${figures}${where}`;
        fill(this.status, `${figures}${where}: `, make("a.name", { href }, call.name));
    }

    /**
     * @param {(Call|undefined)} call - to fill the width
     */
    zoom(call) {
        if (!call) return;
        const path = [];
        for (let step = call; step.parent; step = step.parent) path.push(step.id);
        remember({ zoom: path.reverse().join(".") });
        this.zoomed = call;
        this.draw();
        this.point(call);
    }

    /**
     * @param {KeyboardEvent} event
     */
    walk(event) {
        const { parent, depth } = this.current;
        const row = this.rows[depth] || [];
        const next = {
            [this.inverted ? "ArrowDown" : "ArrowUp"]: (this.rows[depth + 1] || []).find((call) => call.parent === this.current),
            [this.inverted ? "ArrowUp" : "ArrowDown"]: parent,
            ArrowLeft: row[row.indexOf(this.current) - 1],
            ArrowRight: row[row.indexOf(this.current) + 1],
        }[event.key];
        if (event.key === "Enter") this.zoom(this.current);
        if (!next || event.altKey) return;
        event.preventDefault();
        this.point(next);
        this.outline.scrollIntoView({ block: "nearest" });
    }

    /**
     * @param {string} text - a regular expression, or a part of a name
     */
    search(text) {
        const isMatch = nameMatcher(text);
        this.matches = new Set(text ? report.functions.filter((row) => isMatch(row.function)).map(({ id }) => id) : []);
        fill(this.matched, text && `Matched: ${fixed(this.costs.pct(coveredBy(this.tree.sums, this.matches)), 1)}%`);
        this.draw();
    }
}

/**
 * @returns {Panel}
 */
function flamePanel() {
    const measure = chosenMeasure();
    if (!measure) return { content: absence("No flame graph", sectionOf("hotspots").missing) };
    const inverted = parameter("by") === "callers";
    const command = `kreport flamegraph${inverted ? " --inverted" : ""} -o flame.svg`;
    const ways = segments(["From the roots", "Inverted"], Number(inverted), (index) => go(routeHere({ by: index ? "callers" : null, zoom: null })));
    const toolbar = make("div.toolbar", null, measureMenu(), ways);
    let flame = null;
    const body = withCosts(measure, command, (costs) => {
        flame = new Flame(costs, inverted);
        const head = make("div.flame-head", null, make("span.caption", null, costs.caption), flame.legend);
        return [make("div.card.flame.fills", null, head, flame.window, flame.status), commandNote(command, measure)];
    });
    if (!flame) return { content: [toolbar, body] };
    const search = searchField("Search, by regular expression", (text) => flame.search(text));
    const reset = () => {
        search.value = "";
        remember({ search: null });
        flame.search("");
        flame.zoom(flame.tree.root);
    };
    toolbar.append(search, make("button.reset", { type: "button", click: reset }, "Reset"), flame.matched);
    return { content: [toolbar, body], shown: () => flame.search(search.value) };
}
