/* Zoom and search for the SVG that flame.c draws. Names only ever pass through textContent. */
/* global nameMatcher */
/* exported flameGraph */
"use strict";

/**
 * @typedef {Object} Frame
 * @property {SVGSVGElement} element
 * @property {string} name
 * @property {string} label - the name, shortened
 * @property {string} figures
 * @property {?Frame} parent
 * @property {Array<Frame>} children
 * @property {number} x - in percent of the whole graph, as is the width
 * @property {number} width
 */

const FLAME_HINT = "Click a frame to zoom; arrow keys and Enter do too. Esc resets; / searches.";
const FLAME_STATUS_PX = 28;
const FLAME_LABEL_MARGIN_PX = 6;
const FLAME_SHORTEST_LABEL = 3;

/**
 * @param {Element} parent
 * @param {string} tag
 * @param {Object<string, *>} attributes
 * @returns {Element}
 */
function addFlameElement(parent, tag, attributes) {
    const language = tag === "input" ? "1999/xhtml" : "2000/svg";
    const element = document.createElementNS(`http://www.w3.org/${language}`, tag);
    for (const [key, value] of Object.entries(attributes)) element.setAttribute(key, value);
    return parent.appendChild(element);
}

/**
 * Frames come parents first and left to right, and a child is one row from its parent.
 * @param {Element} area
 * @returns {Array<Frame>}
 */
function readFrames(area) {
    const number = (element, attribute) => parseFloat(element.getAttribute(attribute));
    const rootY = number(area.firstElementChild, "y");
    const path = [];
    return Array.from(area.children, (element) => {
        const [name, figures] = element.querySelector("title").textContent.split("\n");
        const depth = Math.abs(number(element, "y") - rootY) / number(element, "height");
        const frame = { element, name, figures, parent: path[depth - 1], children: [] };
        frame.label = element.lastChild.textContent;
        frame.x = number(element, "x");
        frame.width = number(element, "width");
        if (frame.parent) frame.parent.children.push(frame);
        path[depth] = frame;
        return frame;
    });
}

/** The behaviour of one picture. */
class FlameGraph {
    /**
     * @param {SVGSVGElement} root - already in the document
     */
    constructor(root) {
        this.root = root;
        this.inverted = root.getAttribute("data-inverted") === "1";
        this.area = root.querySelector(".frames");
        this.header = root.querySelector(".header");
        this.frames = readFrames(this.area);
        this.current = this.frames[0];
        this.ruler = document.createElementNS("http://www.w3.org/1999/xhtml", "canvas").getContext("2d");
        this.ruler.font = `12px ${getComputedStyle(root).fontFamily}`;
        root.setAttribute("width", "100%");
        this.addControls();
        this.listen();
        this.zoom(this.frames[0]);
    }

    /** Adds the search field to the header, and a status line under the frames. */
    addControls() {
        const add = addFlameElement;
        const y = this.root.height.baseVal.value - FLAME_STATUS_PX;
        this.footer = add(this.root, "g", {});
        add(this.footer, "rect", { class: "ground", y, width: "100%", height: FLAME_STATUS_PX });
        this.status = add(this.footer, "text", { class: "note status", x: "1%", y: y + 18, "aria-live": "polite" });
        this.status.textContent = FLAME_HINT;
        const corner = add(this.header, "svg", { x: "1%", overflow: "visible" });
        this.matched = add(corner, "text", { class: "matched", x: 226, y: 91 });
        const field = (x, width, attributes) =>
            add(add(corner, "foreignObject", { x, y: 74, width, height: 26 }), "input", attributes);
        this.search = field(0, 154, { type: "search", placeholder: "Search (regex)", "aria-label": "Search the flame graph" });
        this.resetButton = field(160, 58, { type: "button", value: "Reset" });
        this.area.setAttribute("tabindex", 0);
        this.area.setAttribute("aria-label", FLAME_HINT);
    }

    /** Connects the mouse, the keyboard and the window. */
    listen() {
        const frameOf = new Map(this.frames.map((frame) => [frame.element, frame]));
        const pointedAt = ({ target }) => frameOf.get(target.closest(".frame"));
        this.area.addEventListener("click", (event) => pointedAt(event) && this.zoom(pointedAt(event)));
        this.area.addEventListener("mouseover", (event) => this.describe(pointedAt(event)));
        this.area.addEventListener("mouseleave", () => this.describe(null));
        this.area.addEventListener("keydown", (event) => this.walk(event));
        this.search.addEventListener("input", () => this.highlight());
        this.resetButton.addEventListener("click", () => this.reset());
        window.addEventListener("scroll", () => this.pin());
        window.addEventListener("resize", () => this.zoom(this.zoomed));
        window.addEventListener("keydown", (event) => {
            if (event.key === "Escape") this.reset();
            if (event.key !== "/" || event.target === this.search) return;
            event.preventDefault();
            this.search.focus();
        });
    }

    /** Keeps the header and the status line in sight when the picture is taller than the window. */
    pin() {
        const height = this.area.height.baseVal.value;
        const rootTop = this.root.getScreenCTM().f;
        const overhang = rootTop + this.root.height.baseVal.value - window.innerHeight;
        const within = (pixels) => Math.max(0, Math.min(pixels, height));
        this.header.setAttribute("transform", `translate(0 ${within(-rootTop)})`);
        this.footer.setAttribute("transform", `translate(0 ${-within(overhang)})`);
    }

    /**
     * @param {?Frame} frame
     */
    describe(frame) {
        this.status.textContent = frame ? `${frame.figures}: ${frame.name}` : FLAME_HINT;
    }

    /**
     * @param {Frame} frame
     * @param {number} roomPx
     * @returns {string} the longest of its whole name, its label and the label's start that fits
     */
    fitting(frame, roomPx) {
        const widthOf = (text) => this.ruler.measureText(text).width;
        if (roomPx < FLAME_SHORTEST_LABEL * FLAME_LABEL_MARGIN_PX) return "";
        if (frame.name.length < roomPx && widthOf(frame.name) <= roomPx) return frame.name;
        if (widthOf(frame.label) <= roomPx) return frame.label;
        let length = Math.ceil((frame.label.length * roomPx) / widthOf(frame.label));
        while (length > 0 && widthOf(`${frame.label.slice(0, length)}…`) > roomPx) length--;
        return length < FLAME_SHORTEST_LABEL ? "" : `${frame.label.slice(0, length)}…`;
    }

    /**
     * @param {Frame} target - to fill the width
     */
    zoom(target) {
        const areaPx = this.area.width.baseVal.value;
        const outside = new Set();
        for (let frame = target.parent; frame; frame = frame.parent) outside.add(frame);
        this.zoomed = target;
        this.inside = new Set([target]);
        for (const frame of this.frames) {
            const { element } = frame;
            if (this.inside.has(frame.parent)) this.inside.add(frame);
            const inside = this.inside.has(frame);
            element.classList.toggle("outside", outside.has(frame));
            if (element.classList.toggle("hidden", !inside && !outside.has(frame))) continue;
            const share = inside ? frame.width / target.width : 1;
            element.setAttribute("x", `${inside ? (100 * (frame.x - target.x)) / target.width : 0}%`);
            element.setAttribute("width", `${100 * share}%`);
            element.lastChild.classList.remove("hidden");
            element.lastChild.textContent = this.fitting(frame, share * areaPx - FLAME_LABEL_MARGIN_PX);
        }
        this.moveTo(target);
        this.pin();
    }

    /**
     * @param {Frame} frame - for the keyboard to be on
     */
    moveTo(frame) {
        this.current.element.classList.remove("current");
        this.current = frame;
        frame.element.classList.add("current");
    }

    /**
     * @param {KeyboardEvent} event
     */
    walk(event) {
        const { parent, children } = this.current;
        const isShown = (frame) => !frame.element.classList.contains("hidden");
        const row = this.frames.filter((frame) => frame.element.getAttribute("y") === this.current.element.getAttribute("y") && isShown(frame));
        const next = {
            [this.inverted ? "ArrowDown" : "ArrowUp"]: children.find(isShown),
            [this.inverted ? "ArrowUp" : "ArrowDown"]: parent,
            ArrowLeft: row[row.indexOf(this.current) - 1],
            ArrowRight: row[row.indexOf(this.current) + 1],
        }[event.key];
        if (event.key === "Enter") this.zoom(this.current);
        if (!next || event.altKey) return;
        event.preventDefault();
        this.moveTo(next);
        this.describe(next);
        next.element.scrollIntoView({ block: "center" });
    }

    /** A frame under a match is not counted again, and one that was left out cannot be. */
    highlight() {
        const matches = nameMatcher(this.search.value);
        const covered = new Set();
        let coveredPct = 0;
        for (const frame of this.frames.slice(1)) {
            const hit = frame.element.classList.toggle("match", this.search.value !== "" && matches(frame.name));
            if (hit && !covered.has(frame.parent)) coveredPct += frame.width;
            if (hit || covered.has(frame.parent)) covered.add(frame);
        }
        const { pruned, shownPct } = this.root.dataset;
        const share = `${pruned === "1" ? "at least " : ""}${((coveredPct * shownPct) / 100).toFixed(1)}%`;
        this.matched.textContent = this.search.value ? `Matched: ${share}` : "";
    }

    /** Ends the zoom and the search. */
    reset() {
        this.search.value = "";
        this.highlight();
        this.zoom(this.frames[0]);
    }
}

/**
 * Brings the picture to life, and scrolls to its root, where the wide frames are.
 * @param {SVGSVGElement} root - already in the document
 */
function flameGraph(root) {
    const graph = new FlameGraph(root);
    requestAnimationFrame(() => {
        graph.zoom(graph.zoomed); // only now is its width certain
        if (!graph.inverted) graph.frames[0].element.scrollIntoView({ block: "center" });
    });
}
