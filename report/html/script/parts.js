/* What every tab is built from. Text only ever enters the page as text nodes and attributes. */
/* global report, format, present, shortName, sentence, capitalised, counted, placeOf, currentTab, parameter,
   remember, routeTo */
/* exported make, fill, card, prose, note, notices, remarks, bar, tiles, fields, segments, chooser, searchField, link,
   listingOf, functionLink, placeLink, stackList, absence, roveWithArrows */
"use strict";

/**
 * @typedef {(?Node|string|boolean|Array<*>)} Content - null and false stand for nothing
 * @typedef {{content: Content, shown: (function()|undefined)}} Panel - `shown` is called once it is in the page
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
        else if (present(value) && value !== false) element.setAttribute(key, value);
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
 * @param {Content} text
 * @returns {Content} in which no line ends within an option, as one would after the dashes of --locks
 */
function prose(text) {
    if (typeof text !== "string") return text;
    return text.split(/((?<![\w-])--?[a-z][\w-]{0,24})/i).map((piece, index) => (index % 2 ? make("span.option", null, piece) : piece));
}

/**
 * @param {...Content} children
 * @returns {HTMLElement}
 */
function note(...children) {
    return make("p.note", null, children.map(prose));
}

/**
 * @param {Array<Row>} warnings
 * @returns {Content}
 */
function notices(warnings) {
    return warnings.map((warning) => make("p.notice", null, prose(sentence(warning.message))));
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
    return make("div.absence", null, make("h2", null, heading), make("p", null, prose(sentence(reason))));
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
 * @param {Array<string>} labels
 * @param {number} pressed
 * @param {function(number)} choose
 * @returns {HTMLElement} a row of buttons, of which one is pressed
 */
function segments(labels, pressed, choose) {
    const press = (chosen) => buttons.forEach((button, index) => button.setAttribute("aria-pressed", index === chosen));
    const buttons = labels.map((label, index) => {
        const click = () => {
            press(index);
            choose(index);
        };
        return make("button", { type: "button", id: `choice-${choiceKey(label)}`, click }, label);
    });
    press(pressed);
    return make("div.segments", null, buttons);
}

/* "By call site" is "call-site" in the address. */
const choiceKey = (label) => label.toLowerCase().replace(/^by /, "").replace(/ /g, "-");

/**
 * Buttons, each of which shows something else in `body`. The address names the choice, as `by`.
 * @param {Array<(Array<*>|false)>} options - each a label, and a function that gives its Content
 * @returns {{buttons: Content, body: HTMLElement}}
 */
function chooser(options) {
    const offered = options.filter(Boolean);
    const labels = offered.map(([label]) => label);
    const first = Math.max(0, labels.map(choiceKey).indexOf(parameter("by")));
    const body = make("div.chosen", null, offered[first][1]());
    const choose = (index) => {
        remember({ by: index ? choiceKey(labels[index]) : null });
        fill(body, offered[index][1]());
    };
    return { buttons: offered.length > 1 && segments(labels, first, choose), body };
}

/**
 * @param {string} purpose
 * @param {function(string)} find
 * @returns {HTMLInputElement} whose text is in the address, as `search`
 */
function searchField(purpose, find) {
    const input = ({ target }) => {
        remember({ search: target.value });
        find(target.value);
    };
    return make("input", { type: "search", value: parameter("search"), placeholder: `${purpose}  ( / )`, "aria-label": purpose, input });
}

/**
 * Makes the container's items one stop of the Tab key; the arrow keys move and choose.
 * @param {HTMLElement} container
 * @param {string} selector - of its items
 * @param {Array<string>} keys - for back and forth
 * @param {boolean} [chooses] - if false, only Enter does
 */
function roveWithArrows(container, selector, keys, chooses = true) {
    container.addEventListener("keydown", (event) => {
        const items = Array.from(container.querySelectorAll(selector));
        const at = items.indexOf(event.target);
        const moves = { [keys[0]]: at - 1, [keys[1]]: at + 1, Home: 0, End: items.length - 1 };
        const next = items[event.key === "Enter" || event.key === " " ? at : moves[event.key]];
        if (at < 0 || !next || event.altKey) return;
        event.preventDefault();
        next.focus();
        if (chooses || next === event.target) next.click();
    });
    container.addEventListener("focusin", ({ target }) => {
        if (!target.matches(selector)) return;
        for (const item of container.querySelectorAll(`${selector}[tabindex="0"]`)) item.tabIndex = -1;
        target.tabIndex = 0;
    });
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

/* The measure in which to show a function that one of these tabs names. */
const TAB_WEIGHTS = { locks: "lock", waits: "wait", heap: "alloc", leaks: "leak", io: "io" };

const functionsByName = new Map();
for (const row of report.functions) {
    if (!functionsByName.has(row.function)) functionsByName.set(row.function, []);
    functionsByName.get(row.function).push(row);
}

/**
 * @param {Row} row
 * @returns {HTMLElement} its function's name, which leads to the function table if it is there
 */
function functionLink(row) {
    const found = sameFunction(functionsByName.get(row.function) || [], row);
    const href = found && routeTo("functions", { id: found.id, weight: parameter("weight") || TAB_WEIGHTS[currentTab()] });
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
