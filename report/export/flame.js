/* Zoom and search for the SVG that flame.c draws. Names only ever pass through textContent. */
/* exported flameGraph */
"use strict";

/** @param {SVGSVGElement} root */
function flameGraph(root) {
    const SVG = "http://www.w3.org/2000/svg";
    const HTML = "http://www.w3.org/1999/xhtml";
    const SLACK_PCT = 1e-4; // positions are rounded
    const NARROWEST_LABEL_PX = 21;
    const HINT = "Click a frame to zoom; Esc resets; / searches.";
    const standalone = root === document.documentElement;
    const inverted = root.getAttribute("data-inverted") === "1";
    const area = root.querySelector(".frames");
    const frames = Array.from(area.children, (element) => {
        const [name, figures] = element.querySelector("title").textContent.split("\n");
        const number = (attribute) => parseFloat(element.getAttribute(attribute));
        const depth = inverted ? number("y") : -number("y");
        return { element, name, figures, depth, x: number("x"), width: number("width") };
    });
    let zoomed = frames[0];

    /** @returns {Element} */
    function add(parent, namespace, tag, attributes) {
        const element = document.createElementNS(namespace, tag);
        for (const [key, value] of Object.entries(attributes)) element.setAttribute(key, value);
        return parent.appendChild(element);
    }

    const status = add(root, SVG, "text", {
        class: "note status",
        x: "1%",
        y: parseFloat(root.getAttribute("height")) - 12,
    });
    const corner = add(root, SVG, "svg", { x: "99%", overflow: "visible" });
    const matched = add(corner, SVG, "text", { class: "note matched", y: 65, "text-anchor": "end" });
    const search = add(
        add(corner, SVG, "foreignObject", { x: -220, y: 26, width: 220, height: 26 }),
        HTML,
        "input",
        {
            type: "search",
            placeholder: "Search (regular expression)",
            "aria-label": "Search the flame graph",
            style: "box-sizing:border-box;width:100%;height:24px;font:inherit",
        },
    );

    function holds(outer, inner) {
        return (
            inner.x >= outer.x - SLACK_PCT &&
            inner.x + inner.width <= outer.x + outer.width + SLACK_PCT
        );
    }

    function zoom(target) {
        zoomed = target;
        const pixels = root.getBoundingClientRect().width || 1200;
        for (const frame of frames) {
            const ancestor = frame.depth < target.depth && holds(frame, target);
            const inside = frame.depth >= target.depth && holds(target, frame);
            const width = ancestor ? 100 : (frame.width / target.width) * 100;
            const { element } = frame;
            element.classList.toggle("hidden", !ancestor && !inside);
            element.classList.toggle("outside", ancestor);
            if (!ancestor && !inside) continue;
            element.setAttribute("x", `${ancestor ? 0 : ((frame.x - target.x) / target.width) * 100}%`);
            element.setAttribute("width", `${width}%`);
            element.lastChild.classList.toggle("hidden", (width / 100) * pixels < NARROWEST_LABEL_PX);
        }
    }

    /** What is not a regular expression, like "operator(", is looked for as it stands. */
    function matcher(text) {
        try {
            const pattern = new RegExp(text, "i");
            return (name) => pattern.test(name) || name.includes(text);
        } catch (error) {
            return (name) => name.includes(text);
        }
    }

    /** Frames come parents first and left to right, so one under a match is not counted again. */
    function highlight() {
        const matches = matcher(search.value);
        let coveredPct = 0;
        let coveredTo = 0;
        for (const frame of frames) {
            const hit = search.value !== "" && frame !== frames[0] && matches(frame.name);
            frame.element.classList.toggle("match", hit);
            if (hit && frame.x >= coveredTo - SLACK_PCT) {
                coveredPct += frame.width;
                coveredTo = frame.x + frame.width;
            }
        }
        matched.textContent = search.value ? `Matched: ${coveredPct.toFixed(1)}%` : "";
    }

    for (const frame of frames) {
        frame.element.addEventListener("click", () => zoom(frame));
        frame.element.addEventListener("mouseenter", () => {
            status.textContent = `${frame.figures}: ${frame.name}`;
        });
    }
    area.addEventListener("mouseleave", () => {
        status.textContent = HINT;
    });
    search.addEventListener("input", highlight);
    window.addEventListener("resize", () => zoom(zoomed));
    window.addEventListener("keydown", (event) => {
        if (!root.getBoundingClientRect().width) return; // on a page that shows something else
        if (event.key === "Escape") {
            search.value = "";
            highlight();
            zoom(frames[0]);
        } else if (event.key === "/" && event.target.localName !== "input") {
            event.preventDefault();
            search.focus();
        }
    });

    status.textContent = HINT;
    root.setAttribute("width", "100%");
    zoom(zoomed);
    if (standalone && !inverted) {
        window.addEventListener("load", () => frames[0].element.scrollIntoView());
    }
}
