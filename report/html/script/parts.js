/* What every tab is built from. Text only ever enters the page as text nodes and attributes. */
/* global report, format, present, shortName, sentence, capitalised, counted, placeOf */
/* exported make, fill, card, note, notices, remarks, bar, tiles, fields, chooser, routeTo, link,
   listingOf, functionLink, placeLink, stackList, absence, roveWithArrows */
"use strict";

/**
 * @typedef {(?Node|string|boolean|Array<*>)} Content - null and false stand for nothing
 * @typedef {{content: Content, show: (function(URLSearchParams)|undefined)}} Panel
 */

/**
 * Replaces the element's children.
 * @param {Element} element
 * @param {...Content} children
 * @returns {Element}
 */
function fill(element, ...children) {
    element.textContent = "";
    for (const child of children.flat(Infinity)) if (child) element.append(child);
    return element;
}

/**
 * @param {string} selector - like "td.number.dim"
 * @param {?Object<string, *>} attributes - a function listens for the event of that name
 * @param {...Content} children
 * @returns {HTMLElement}
 */
function make(selector, attributes, ...children) {
    const [tag, ...classes] = selector.split(".");
    const element = document.createElement(tag);
    if (classes.length) element.className = classes.join(" ");
    for (const [key, value] of Object.entries(attributes || {})) {
        if (typeof value === "function") element.addEventListener(key, value);
        else if (present(value)) element.setAttribute(key, value);
    }
    return fill(element, children);
}

/**
 * @param {Content} heading
 * @param {Content} aside - at the other end of the heading's line
 * @param {...Content} children
 * @returns {HTMLElement}
 */
function card(heading, aside, ...children) {
    const head = make("div.card-head", null, make("h2", null, heading), make("div.aside", null, aside));
    return make("section.card", null, head, children);
}

/**
 * @param {...Content} children
 * @returns {HTMLElement}
 */
function note(...children) {
    return make("p.note", null, children);
}

/**
 * @param {Array<Row>} warnings
 * @returns {Content}
 */
function notices(warnings) {
    return warnings.map((warning) => make("p.notice", null, sentence(warning.message)));
}

/**
 * @param {Section} section
 * @returns {Content} what the text view says under its rows
 */
function remarks(section) {
    return [
        section.omitted_rows > 0 &&
            note(`The report leaves out ${counted(section.omitted_rows, "smaller row")}.`),
        section.footnotes.map((footnote) => note(footnote)),
    ];
}

/**
 * @param {string} heading
 * @param {string} reason - with the remedy
 * @returns {HTMLElement}
 */
function absence(heading, reason) {
    return make("div.absence", null, make("h2", null, heading), make("p", null, sentence(reason)));
}

/**
 * @param {?number} pct
 * @returns {HTMLElement}
 */
function bar(pct) {
    const style = `width:${Math.min(pct || 0, 100)}%`;
    return make("span.bar", { "aria-hidden": true }, pct > 0 && make("span", { style }));
}

/**
 * @param {Array<Array<*>>} figures - each a label, a type, a value and perhaps what it means
 * @returns {HTMLElement}
 */
function tiles(figures) {
    const tile = ([label, type, value, meaning]) => [
        make("dt", null, label),
        make(present(value) ? "dd" : "dd.unmeasured", null, format(type, value)),
        meaning && make("dd.meaning", null, meaning),
    ];
    return make("dl.tiles", null, figures.map((figure) => make("div", null, tile(figure))));
}

/**
 * @param {Array<Column>} columns
 * @param {Row} row
 * @returns {HTMLElement} the values that have a heading and exist, one a line
 */
function fields(columns, row) {
    const lines = columns
        .filter(({ key, heading }) => heading && present(row[key]))
        .map(({ key, heading, type }) => [heading, format(type, row[key])])
        .filter(([, text]) => text)
        .map(([heading, text]) => [make("dt", null, capitalised(heading)), make("dd", null, text)]);
    return make("dl.fields", null, lines);
}

/**
 * A row of buttons, each of which shows something else in `body`. Each is built on first use.
 * @param {Array<(Array<*>|false)>} options - each a label, and a function that gives its Content
 * @returns {{buttons: Content, body: HTMLElement, choose: function(number)}}
 */
function chooser(options) {
    const offered = options.filter(Boolean);
    const body = make("div.chosen", null);
    const built = [];
    const buttons = offered.map(([label], index) =>
        make("button", { type: "button", click: () => choose(index) }, label),
    );
    const choose = (chosen) => {
        if (!built[chosen]) {
            built[chosen] = body.appendChild(make("div", null));
            fill(built[chosen], offered[chosen][1]());
        }
        built.forEach((element, index) => element.toggleAttribute("hidden", index !== chosen));
        buttons.forEach((button, index) => button.setAttribute("aria-pressed", index === chosen));
    };
    choose(0);
    return { buttons: buttons.length > 1 && make("div.segments", null, buttons), body, choose };
}

/**
 * Makes the container's items one stop of the Tab key; the arrow keys move and choose.
 * @param {HTMLElement} container
 * @param {string} selector - of its items
 * @param {Array<string>} keys - for back and forth
 */
function roveWithArrows(container, selector, keys) {
    container.addEventListener("keydown", (event) => {
        const items = Array.from(container.querySelectorAll(selector));
        const at = items.indexOf(event.target);
        const moves = { [keys[0]]: at - 1, [keys[1]]: at + 1, Home: 0, End: items.length - 1 };
        const next = items[event.key === "Enter" || event.key === " " ? at : moves[event.key]];
        if (at < 0 || !next || event.altKey) return;
        event.preventDefault();
        next.focus();
        next.click();
    });
    container.addEventListener("focusin", ({ target }) => {
        if (!target.matches(selector)) return;
        for (const item of container.querySelectorAll(`${selector}[tabindex="0"]`)) item.tabIndex = -1;
        target.tabIndex = 0;
    });
}

/**
 * @param {string} tab
 * @param {Object<string, *>} [parameters]
 * @returns {string} a fragment that main.js follows
 */
function routeTo(tab, parameters = {}) {
    const query = new URLSearchParams(Object.entries(parameters).filter(([, value]) => present(value)));
    return `#${tab}${query.toString() ? "?" : ""}${query}`;
}

/**
 * @param {string} href
 * @param {string} text
 * @returns {HTMLElement}
 */
function link(href, text) {
    return make("a", { href }, text);
}

/**
 * @param {Array<Row>} candidates
 * @param {Row} row - names a function, perhaps with its id or its module
 * @returns {(Row|undefined)}
 */
function sameFunction(candidates, row) {
    if (present(row.id)) return candidates.find(({ id }) => id === row.id);
    const named = candidates.filter(
        (other) => other.function === row.function && (!row.module || other.module === row.module),
    );
    return named.find(({ file }) => file === row.file) || named[0];
}

/**
 * @param {Row} row
 * @returns {(Row|undefined)} the members of its function's listing
 */
function listingOf(row) {
    return sameFunction(report.listings.map(({ members }) => members), row);
}

/**
 * @param {Row} row
 * @returns {HTMLElement} its function's name, which leads to the function table if it is there
 */
function functionLink(row) {
    const found = sameFunction(report.functions.rows || [], row);
    const href = found && routeTo("functions", { id: found.id });
    return make(found ? "a.name" : "span.name", { href, title: row.function }, shortName(row.function));
}

/**
 * @param {Row} row
 * @param {string} [text]
 * @returns {HTMLElement} its file and line, which lead to the code if the report has it
 */
function placeLink(row, text = placeOf(row)) {
    const listing = listingOf(row);
    const href = listing && routeTo("code", { id: listing.id, file: row.file, line: row.line });
    return make(listing ? "a" : "span.dim", { href, title: row.file }, text);
}

/**
 * @param {?Array<string>} stack - root first
 * @returns {HTMLElement}
 */
function stackList(stack) {
    if (!stack || !stack.length) return note("No stack was taken.");
    const frames = stack.map((name) => make("li", null, functionLink({ function: name })));
    return make("ol.stack", null, frames.reverse());
}
