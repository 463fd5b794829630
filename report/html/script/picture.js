/* The graphs that Graphviz drew. */
/* global report, sectionOf, sampledMeasure, hotspotRows, make, card, absence, routeTo, go */
/* exported GraphViewer, pictureOf, whyNoGraphs, bringToMiddle, callGraphPanel */
"use strict";

const ZOOM_STEP = 1.3;
const DRAG_SLACK_PX = 4;

/**
 * @param {string} id - of a template
 * @returns {?SVGSVGElement} a copy of its picture
 */
function pictureOf(id) {
    const template = document.getElementById(id);
    return template && document.importNode(template.content.firstElementChild, true);
}

/**
 * @returns {string}
 */
function whyNoGraphs() {
    const warning = report.warnings.find(({ code }) => code === "graphs-missing");
    return warning ? warning.message : sectionOf("hotspots").missing;
}

/** A graph that can be dragged and zoomed, and whose nodes can be chosen. */
class GraphViewer {
    /**
     * @param {SVGSVGElement} picture
     * @param {number} leastScale - at first it is shown no smaller, even if it then does not fit
     * @param {function(number)} choose - gets the number that ends the id of a node
     */
    constructor(picture, leastScale, choose) {
        this.picture = picture;
        this.leastScale = leastScale;
        this.scale = null;
        this.startAt = null; // the number of the node that is in sight at first; by default, the top one
        this.nodes = new Map();
        this.window = make("div.graph-window", null, picture);
        const button = (label, text, click) => make("button", { type: "button", "aria-label": label, click }, text);
        const controls = [
            button("Zoom out", "−", () => this.zoom(this.scale / ZOOM_STEP)),
            button("Zoom in", "+", () => this.zoom(this.scale * ZOOM_STEP)),
            button("Fit", "Fit", () => this.zoom(this.fittingScale())),
        ];
        this.element = make("div.graph-viewer", null, this.window, make("div.segments", null, controls));
        for (const title of picture.querySelectorAll("title")) title.remove(); // Graphviz's own names
        for (const node of picture.querySelectorAll(".node")) this.offer(node, choose);
        this.followDrags();
        new ResizeObserver(() => this.place()).observe(this.element);
    }

    /**
     * @param {SVGGElement} node
     * @param {function(number)} choose
     */
    offer(node, choose) {
        const match = /(?:block|function)-(\d+)$/.exec(node.id);
        if (!match) return;
        const number = Number(match[1]);
        this.nodes.set(number, node);
        node.setAttribute("tabindex", 0);
        node.setAttribute("role", "button");
        node.addEventListener("click", () => this.draggedPx > DRAG_SLACK_PX || choose(number));
        node.addEventListener("keydown", ({ key }) => key === "Enter" && choose(number));
    }

    /** Dragging scrolls, and the wheel with Ctrl zooms. */
    followDrags() {
        this.window.addEventListener("pointerdown", () => {
            this.draggedPx = 0;
        });
        this.window.addEventListener("pointermove", ({ buttons, movementX, movementY }) => {
            if (buttons !== 1) return;
            this.draggedPx += Math.abs(movementX) + Math.abs(movementY);
            this.window.scrollBy(-movementX, -movementY);
        });
        this.window.addEventListener("wheel", (event) => {
            if (!event.ctrlKey) return;
            event.preventDefault();
            this.zoom(this.scale * ZOOM_STEP ** -Math.sign(event.deltaY));
        });
    }

    /**
     * @returns {number} at which all of it is in sight
     */
    fittingScale() {
        const { width, height } = this.picture.viewBox.baseVal;
        const across = (this.element.clientWidth - 20) / width;
        return Math.min(1.1, across, (this.element.clientHeight - 20) / height);
    }

    /** Its size is known only once it is on the screen. */
    place() {
        if (this.scale !== null || !this.element.clientWidth) return;
        this.zoom(Math.max(this.leastScale, this.fittingScale()));
        this.window.scrollTo(0, 0);
        const nodes = Array.from(this.picture.querySelectorAll(".node"));
        const topOf = (node) => node.getBoundingClientRect().top;
        const start = this.nodes.get(this.startAt) || nodes.sort((a, b) => topOf(a) - topOf(b))[0];
        if (start) bringToMiddle(start, this.window);
        this.mark(this.marked || [], true);
    }

    /**
     * Keeps the middle where it is.
     * @param {number} scale
     */
    zoom(scale) {
        const { scrollLeft, scrollTop, clientWidth, clientHeight } = this.window;
        const bounded = Math.max(0.05, Math.min(4, scale));
        const growth = bounded / (this.scale || bounded);
        this.scale = bounded;
        this.picture.setAttribute("width", this.picture.viewBox.baseVal.width * bounded);
        this.picture.setAttribute("height", this.picture.viewBox.baseVal.height * bounded);
        this.window.scrollTo(
            (scrollLeft + clientWidth / 2) * growth - clientWidth / 2,
            (scrollTop + clientHeight / 2) * growth - clientHeight / 2,
        );
    }

    /**
     * @param {Array<number>} numbers - of the nodes to mark
     * @param {boolean} scroll - to the first of them
     */
    mark(numbers, scroll) {
        this.marked = numbers;
        for (const [number, node] of this.nodes) node.classList.toggle("marked", numbers.includes(number));
        const first = numbers.map((number) => this.nodes.get(number)).find(Boolean);
        if (scroll && first) bringToMiddle(first, this.window);
    }
}

/**
 * Scrolls the container alone, and only if the element is out of its sight.
 * @param {Element} element
 * @param {Element} container
 */
function bringToMiddle(element, container) {
    const inner = element.getBoundingClientRect();
    const outer = container.getBoundingClientRect();
    const shift = (start, end, margin) =>
        inner[start] < outer[start] + margin || inner[end] > outer[end]
            ? (inner[start] + inner[end] - outer[start] - outer[end]) / 2
            : 0;
    container.scrollBy(element instanceof SVGElement ? shift("left", "right", 0) : 0, shift("top", "bottom", 32));
}

/**
 * @returns {Panel}
 */
function callGraphPanel() {
    const picture = pictureOf("call-graph");
    if (!picture) return { content: absence("No call graph", whyNoGraphs()) };
    const viewer = new GraphViewer(picture, 0.8, (id) => go(routeTo("functions", { id })));
    const hottest = sampledMeasure ? hotspotRows(sampledMeasure.glance({ steps: null, pid: null, tid: null }), "function") : [];
    viewer.startAt = hottest.map(({ id }) => id).find((id) => viewer.nodes.has(id));
    viewer.element.classList.add("fills");
    return { content: card("Call graph", "Drag to move. Click a function for its callers and callees.", viewer.element) };
}
