/* Tables that sort, search and select. */
/* global make, fill, note, bar, format, isNumeric, present, capitalised, counted, functionLink,
   placeLink, placeOf, remarks, roveWithArrows, NOT_MEASURED */
/* exported DataTable, sectionTable */
"use strict";

const ROWS_AT_FIRST = 25;
const ROWS_A_STEP = 200;

/**
 * @typedef {Object} TableOptions
 * @property {Array<Column>} [columns] - by default those of the text view. One may have `draw`.
 * @property {number} [limit] - of the rows at first
 * @property {boolean} [quiet] - a column without values does not apply, and is not remarked on
 * @property {function(Row)} [select] - makes the rows selectable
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
    if (type === "path" && value === placeOf(row)) return make(kind, null, placeLink(row));
    return make(kind, { title: typeof value === "string" ? value : null }, format(type, value));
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
        this.limit = options.limit || ROWS_AT_FIRST;
        this.onSelect = options.select;
        this.query = "";
        this.selected = null;
        this.headings = this.columns.map((column) => this.heading(column));
        this.body = make("tbody", null);
        this.foot = make("div.table-foot", null);
        const head = make("thead", null, make("tr", null, this.headings));
        this.element = make(
            "div.table",
            null,
            make("div.scroller", null, make(this.onSelect ? "table.selectable" : "table", null, head, this.body)),
            this.foot,
            !options.quiet && this.unmeasured(wanted.filter((column) => !hasValues(column))),
        );
        roveWithArrows(this.body, "tr", ["ArrowUp", "ArrowDown"]);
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
     * @param {Column} column
     * @returns {HTMLElement}
     */
    heading(column) {
        const click = () => this.sortBy(column);
        const button = column.heading && make("button", { type: "button", click }, capitalised(column.heading));
        return make(isNumeric(column.type) ? "th.number" : "th", { scope: "col" }, button);
    }

    /**
     * Numbers fall and names rise; the second time it is the other way round. Nulls come last.
     * @param {Column} column
     */
    sortBy(column) {
        const heading = this.headings[this.columns.indexOf(column)];
        const before = heading.getAttribute("aria-sort");
        const falling = before ? before === "ascending" : isNumeric(column.type);
        for (const other of this.headings) other.removeAttribute("aria-sort");
        heading.setAttribute("aria-sort", falling ? "descending" : "ascending");
        const valueOf = (row) => (column.type === "address" ? BigInt(row[column.key]) : row[column.key]);
        this.rows.sort((a, b) => {
            const known = [a, b].map((row) => present(row[column.key]));
            if (!known[0] || !known[1]) return known[1] - known[0];
            return ((valueOf(a) > valueOf(b)) - (valueOf(a) < valueOf(b))) * (falling ? -1 : 1);
        });
        this.draw();
    }

    /**
     * @param {string} query - words that a row's texts must all contain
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
        const textOf = (row) => Object.values(row).filter((value) => typeof value === "string").join(" ");
        return this.rows.filter((row) => words.every((word) => textOf(row).toLowerCase().includes(word)));
    }

    /**
     * @param {Row} row
     */
    select(row) {
        this.selected = row;
        this.shown.forEach((other, index) => {
            this.body.children[index].setAttribute("aria-selected", other === row);
        });
        this.onSelect(row);
    }

    /** Leaves no row selected. */
    deselect() {
        this.selected = null;
        for (const line of this.body.children) line.setAttribute("aria-selected", false);
    }

    /**
     * @param {Row} row
     * @param {number} index
     * @returns {HTMLElement}
     */
    line(row, index) {
        const attributes = this.onSelect && {
            tabindex: index ? -1 : 0,
            "aria-selected": row === this.selected,
            click: ({ target }) => target.closest("a") || this.select(row),
        };
        return make("tr", attributes, this.columns.map((column) => tableCell(column, row)));
    }

    /** Rebuilds the rows. */
    draw() {
        const matches = this.matches();
        const more = () => {
            this.limit += ROWS_A_STEP;
            this.draw();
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
 * @param {Section} section
 * @param {TableOptions} [options]
 * @returns {Content} its rows and footnotes, or why there are none
 */
function sectionTable(section, options) {
    if (section.missing) return note(capitalised(section.missing));
    return [new DataTable(section.rows, options).element, remarks(section)];
}
