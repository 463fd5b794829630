/* Tables that sort, search and select. */
/* global report, make, fill, note, bar, format, isNumeric, present, capitalised, counted, functionLink, placeLink,
   placeOf, remarks, roveWithArrows, parameter, remember, routeTo, NOT_MEASURED */
/* exported DataTable, tableWithDetail, tableAboveDetail, sectionTable */
"use strict";

const ROWS_AT_FIRST = 25;
const ROWS_ABOVE_DETAIL = 8;
const ROWS_A_STEP = 200;
/* A longer path loses its start, not its name. */
const PATH_WIDTH = 34;
/* So many figures can push the name that follows them out of a narrow window. */
const CROWDING_FIGURES = 3;
const NAME_ORDER = new Intl.Collator("en", { sensitivity: "accent", numeric: true });

/**
 * @typedef {Object} TableOptions
 * @property {Array<Column>} [columns] - by default those of the text view. One may have `draw`.
 * @property {number} [limit] - of the rows at first
 * @property {boolean} [quiet] - a column without values does not apply, and is not remarked on
 * @property {function(Row)} [select] - makes the rows selectable
 * @property {function(Row)} [open] - in its place: called by a click or Enter, but not by arrow keys
 * @property {string} [name] - under which the address keeps its order and how many rows it shows
 * @property {function(Row): Object<string, *>} [address] - the parameters that say the row is selected
 */

/**
 * @param {Column} column
 * @param {Row} row
 * @returns {HTMLElement}
 */
function tableCell(column, row) {
    const { key, type, draw } = column;
    const value = row[key];
    const kind = `td.${isNumeric(type) ? "number" : `of-${type}`}`;
    if (draw) return make(kind, null, draw(row));
    if (type === "bar") return make(kind, null, bar(value));
    if (!present(value)) {
        return make(`${kind}.dim`, { title: NOT_MEASURED, "aria-label": NOT_MEASURED }, "–");
    }
    if (type === "function" && key.endsWith("function")) {
        return make(kind, null, functionLink(key === "function" ? row : { function: value }));
    }
    if ((key === "pid" || key === "tid") && report.threads.some((thread) => thread[key] === value)) {
        const href = routeTo("processes", { pid: row.pid, tid: key === "tid" ? value : null });
        return make(kind, null, make("a", { href, title: "Narrow the page to it" }, `${value}`));
    }
    if (type === "path" && value === placeOf(row)) return make(kind, null, placeLink(row));
    if (type === "path" && value.length > PATH_WIDTH) return make(kind, { title: value }, `…${value.slice(1 - PATH_WIDTH)}`);
    return make(kind, { title: typeof value === "string" ? value : null }, format(type, value));
}

/**
 * @param {Array<Column>} columns
 * @returns {number} the index of the one that names the rows, if it needs pinning to stay in sight; else -1
 */
function pinnedColumn(columns) {
    const first = columns.findIndex(({ key, type }) => type === "function" || type === "path" || key === "thread");
    const before = columns.slice(0, Math.max(first, 0));
    const figures = before.filter(({ type }) => isNumeric(type)).length;
    const words = before.filter(({ type, heading }) => type === "text" && heading).length;
    return figures >= CROWDING_FIGURES && figures > words ? first : -1;
}

/** Shows some of a table's rows, in `element`. */
class DataTable {
    /**
     * @param {Table} rows
     * @param {TableOptions} [options]
     */
    constructor(rows, options = {}) {
        const wanted = options.columns || rows.columns.filter(({ heading }) => present(heading));
        const hasValues = ({ key, draw }) => draw || !rows.length || rows.some((row) => present(row[key]));
        this.columns = wanted.filter(hasValues);
        this.rows = rows.slice();
        this.options = options;
        this.limit = Number(this.kept("rows")) || options.limit || ROWS_AT_FIRST;
        this.isSelectable = Boolean(options.select || options.open);
        this.query = "";
        this.selected = null;
        this.headings = this.pin(this.columns.map((column) => this.heading(column)));
        this.body = make("tbody", null);
        this.foot = make("div.table-foot", null);
        const head = make("thead", null, make("tr", null, this.headings));
        this.element = make(
            "div.table",
            null,
            make("div.scroller", null, make(this.isSelectable ? "table.selectable" : "table", null, head, this.body)),
            this.foot,
            !options.quiet && this.unmeasured(wanted.filter((column) => !hasValues(column))),
        );
        roveWithArrows(this.body, "tr", ["ArrowUp", "ArrowDown"], !options.open);
        const [, sign, key] = /^(-?)(.*)/.exec(this.kept("sort") || "");
        const sorted = this.columns.find((column) => column.key === key);
        if (sorted) this.sortBy(sorted, sign === "-");
        this.draw();
    }

    /**
     * @param {Array<HTMLElement>} cells - of one row
     * @returns {Array<HTMLElement>} the same
     */
    pin(cells) {
        const index = pinnedColumn(this.columns);
        if (index >= 0) cells[index].classList.add("pinned");
        return cells;
    }

    /**
     * @param {string} what
     * @returns {?string} as the address has it for this table
     */
    kept(what) {
        return this.options.name ? parameter(`${this.options.name}-${what}`) : null;
    }

    /**
     * Puts a change in the address, and shows it.
     * @param {string} what
     * @param {(string|number)} value
     */
    keep(what, value) {
        if (this.options.name) remember({ [`${this.options.name}-${what}`]: value });
        this.draw();
    }

    /**
     * @param {Array<Column>} empty - the columns that were left out
     * @returns {Content}
     */
    unmeasured(empty) {
        const names = empty.filter(({ type }) => isNumeric(type) && type !== "id").map(({ heading }) => heading.toLowerCase());
        return names.length > 0 && note(`Not measured: ${names.join(", ")}.`);
    }

    /**
     * At its first click numbers fall and names rise; at the second it is the other way round.
     * @param {Column} column
     * @returns {HTMLElement}
     */
    heading(column) {
        const click = ({ target }) => {
            const before = target.parentNode.getAttribute("aria-sort");
            const falling = before ? before === "ascending" : isNumeric(column.type);
            this.sortBy(column, falling);
            this.keep("sort", (falling ? "-" : "") + column.key);
        };
        const button = column.heading && make("button", { type: "button", click }, capitalised(column.heading));
        return make(isNumeric(column.type) ? "th.number" : "th", { scope: "col" }, button);
    }

    /**
     * Nulls come last.
     * @param {Column} column
     * @param {boolean} falling
     */
    sortBy(column, falling) {
        const { key, type } = column;
        for (const other of this.headings) other.removeAttribute("aria-sort");
        this.headings[this.columns.indexOf(column)].setAttribute("aria-sort", falling ? "descending" : "ascending");
        const compare = (a, b) => {
            if (type === "address") return Number(BigInt(a) - BigInt(b));
            return typeof a === "number" ? a - b : NAME_ORDER.compare(format(type, a), format(type, b));
        };
        this.rows.sort((a, b) => {
            if (!present(a[key]) || !present(b[key])) return present(b[key]) - present(a[key]);
            return compare(a[key], b[key]) * (falling ? -1 : 1);
        });
    }

    /**
     * @param {string} query - words that a row's texts and ids must all contain
     */
    search(query) {
        this.query = query;
        this.draw();
    }

    /**
     * @returns {Array<Row>} those that the search leaves
     */
    matches() {
        const words = this.query.toLowerCase().split(" ").filter(Boolean);
        const textOf = (row) => Object.values(row).filter((value) => typeof value === "string").concat(row.pid, row.tid).join(" ");
        return this.rows.filter((row) => words.every((word) => textOf(row).toLowerCase().includes(word)));
    }

    /**
     * @param {?Row} row - to mark as the selected one
     */
    highlight(row) {
        this.selected = row;
        this.shown.forEach((other, index) => {
            this.body.children[index].setAttribute("aria-selected", other === row);
        });
    }

    /**
     * @param {Row} row
     */
    select(row) {
        this.highlight(row);
        (this.options.select || this.options.open)(row);
    }

    /**
     * @param {Row} row
     * @param {number} index
     * @returns {HTMLElement}
     */
    line(row, index) {
        const click = ({ target, currentTarget }) => {
            if (target.closest("a")) return;
            if (this.options.address) remember(this.options.address(row));
            this.select(row);
            currentTarget.scrollIntoView({ block: "nearest" }); // its description may have grown over it
        };
        const attributes = this.isSelectable && {
            tabindex: index ? -1 : 0,
            "aria-selected": `${row === this.selected}`,
            click,
        };
        return make("tr", attributes, this.pin(this.columns.map((column) => tableCell(column, row))));
    }

    /** Rebuilds the rows. */
    draw() {
        const matches = this.matches();
        const more = () => {
            this.limit += ROWS_A_STEP;
            this.keep("rows", this.limit);
        };
        this.shown = matches.slice(0, this.limit);
        fill(this.body, this.shown.map((row, index) => this.line(row, index)));
        fill(
            this.foot,
            !matches.length && note(this.query ? "Nothing matches." : "None."),
            matches.length > this.limit && [
                make("button", { type: "button", click: more }, "Show more"),
                `${format("count", this.limit)} of ${counted(matches.length, "row")}`,
            ],
        );
    }
}

/**
 * @param {Table} rows
 * @param {TableOptions} options - under their `name`, the address also keeps the selected row's number
 * @param {function(Row)} select
 * @param {Row} [first] - to select if the address names none
 * @returns {HTMLElement}
 */
function selectingTable(rows, options, select, first = rows[0]) {
    const address = (row) => ({ [options.name]: rows.indexOf(row) + 1 });
    const table = new DataTable(rows, { ...options, address, select, quiet: true });
    if (first) table.select(rows[parameter(options.name) - 1] || first);
    return table.element;
}

/**
 * @param {Table} rows
 * @param {string} name - in the address
 * @param {function(HTMLElement): HTMLElement} list - puts the table into a card
 * @param {function(Row): Content} describe
 * @param {Row} [first] - to select if the address names none
 * @returns {HTMLElement} the table, and in sight of it the selected row's description
 */
function tableWithDetail(rows, name, list, describe, first) {
    const detail = make("div.sticky", null);
    return make("div.split.narrow", null, list(selectingTable(rows, { name }, (row) => fill(detail, describe(row)), first)), detail);
}

/**
 * For a description that needs the whole width.
 * @param {Table} rows
 * @param {string} name - in the address
 * @param {function(HTMLElement): HTMLElement} list - puts the table into a card
 * @param {function(Row): Content} describe
 * @returns {Content} the first few rows, and under them the selected one's description
 */
function tableAboveDetail(rows, name, list, describe) {
    const detail = make("div", null);
    return [list(selectingTable(rows, { name, limit: ROWS_ABOVE_DETAIL }, (row) => fill(detail, describe(row)))), detail];
}

/**
 * @param {Section} section
 * @param {TableOptions} [options]
 * @returns {Content} its rows and footnotes, or why there are none
 */
function sectionTable(section, options) {
    if (section.missing) return note(capitalised(section.missing));
    return [new DataTable(section.rows, options).element, remarks(section)];
}
